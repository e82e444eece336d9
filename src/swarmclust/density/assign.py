"""Labels for rows that DBSCAN does not label: its noise, and new rows."""

from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from swarmclust._runtime import kernel, spans
from swarmclust.density.index import DBSCANIndex
from swarmclust.graph.kdtree import TreeSearch
from swarmclust.graph.neighbours import Neighbours, NeighbourSearch

QUERIES_AT_ONCE = 2**16


class LabelledPoints:
    """The `chosen` points of an index, which lend their labels to the queries near them."""

    def __init__(self, index: DBSCANIndex, chosen: NDArray[np.bool_], labels: NDArray) -> None:
        self._everyone, self._chosen, self._labels = index.hierarchy.search, chosen, labels[chosen]
        self._n_listed = index.hierarchy.n_listed

    def nearest(self, queries: NDArray) -> tuple[NDArray, NDArray]:
        """The label of each query's nearest point, and the distance to it."""
        found = self._search.nearest(queries, 1)
        return self._labels[self._search.order[found.indices[:, 0]]], found.distances[:, 0]

    def lowest_within(self, queries: NDArray, radius: float) -> NDArray:
        """The lowest label among the core points within `radius`, or −1."""
        labels, count = np.full(len(queries), -1), min(self._n_listed, len(self._labels))
        for start, stop in spans(len(queries), QUERIES_AT_ONCE) if count else []:
            found = self._candidates(queries[start:stop], radius, count)
            near, within = (
                self._labels[self._search.order[found.indices]],
                found.distances <= radius,
            )
            lowest = near.min(axis=1, where=within, initial=len(self._labels))
            labels[start:stop] = np.where(within[:, 0], lowest, -1)
        return labels

    def _candidates(self, queries: NDArray, radius: float, count: int) -> Neighbours:
        search = self._search
        if not isinstance(search, TreeSearch):
            return search.nearest(queries, count)  # More than a row that is not core can reach.
        # With that as every core distance all points in reach tie, so the first one ends a search.
        core = np.full(len(self._labels), radius)
        labels = self._labels[search.order].astype(np.int32)
        return search.first_to_reach(core, labels, queries, np.full(len(queries), radius))

    @cached_property
    def _search(self) -> NeighbourSearch:
        return self._everyone.among(self._chosen)


def nearest_core_labels(index: DBSCANIndex, eps: float, min_samples: int) -> NDArray:
    """Every point in its nearest core point's cluster."""
    labels, is_core = index.point_labels(eps, min_samples), index.is_core(eps, min_samples)
    if is_core.any():
        labels = _nearest_listed(index.hierarchy.neighbours, is_core, labels)
        if len(rest := np.flatnonzero(labels < 0)):
            labels[rest] = LabelledPoints(index, is_core, labels).nearest(index.points[rest])[0]
    return labels


@kernel()
def _nearest_listed(neighbours: Neighbours, is_core: NDArray, labels: NDArray) -> NDArray:
    """−1 where the neighbour list does not settle it. Of two equally near, the lower label."""
    near, distances = neighbours.indices, neighbours.distances
    found = np.full(len(near), -1)
    for i in range(len(near)):
        nearest = np.inf
        for slot in range(near.shape[1]):
            j = near[i, slot]
            if distances[i, slot] > nearest:
                break
            if is_core[j] and (found[i] < 0 or labels[j] < found[i]):
                found[i], nearest = labels[j], distances[i, slot]
    return found


def flooded_labels(index: DBSCANIndex, eps: float, min_samples: int) -> NDArray:
    """DBSCAN's labels, with each noise point in the first cluster to reach it as `eps` grows."""
    labels, tree = index.point_labels(eps, min_samples), index.tree(min_samples)
    peaks = tree.basins.peaks
    of_basin = tree.flood(np.where(index.is_core(eps, min_samples)[peaks], labels[peaks], -1))
    return np.where(labels >= 0, labels, of_basin[tree.basins.basin])
