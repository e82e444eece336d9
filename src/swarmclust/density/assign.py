"""Labels for rows that DBSCAN does not label: its noise, and new rows."""

from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from swarmclust._runtime import kernel, spans
from swarmclust.density.index import DBSCANIndex
from swarmclust.graph.kdtree import TreeSearch
from swarmclust.graph.neighbours import NeighbourSearch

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
            search, asking = self._search, queries[start:stop]
            listed = self._labels[search.order].astype(np.int32)
            if isinstance(search, TreeSearch):
                # With equal core distances all points in reach tie, so the first one ends a search.
                core, limits = np.full(len(listed), radius), np.full(len(asking), radius)
                near, distances = search.first_to_reach(core, listed, asking, limits)
            else:  # A row that is not core has fewer points than this in reach.
                near, distances = search.nearest(asking, count)
            lowest = listed[near].min(axis=1, where=distances <= radius, initial=len(listed))
            labels[start:stop] = np.where(distances[:, 0] <= radius, lowest, -1)
        return labels

    @cached_property
    def _search(self) -> NeighbourSearch:
        return self._everyone.among(self._chosen)


def nearest_core_labels(index: DBSCANIndex, eps: float, min_samples: int) -> NDArray:
    """Every point in its nearest core point's cluster."""
    labels, is_core = index.point_labels(eps, min_samples), index.is_core(eps, min_samples)
    if is_core.any():
        labels = _nearest_listed(*index.hierarchy.neighbours, is_core, labels)
        if len(rest := np.flatnonzero(labels < 0)):
            labels[rest] = LabelledPoints(index, is_core, labels).nearest(index.points[rest])[0]
    return labels


@kernel()
def _nearest_listed(near: NDArray, lengths: NDArray, is_core: NDArray, labels: NDArray) -> NDArray:
    """−1 where the neighbour list does not settle it. Of two equally near, the lower label."""
    found = np.full(len(near), -1)
    for i in range(len(near)):
        for slot, j in enumerate(near[i]):
            if found[i] >= 0 and lengths[i, slot] > lengths[i, slot - 1]:
                break
            if is_core[j] and not 0 <= found[i] < labels[j]:
                found[i] = labels[j]
    return found


def flooded_labels(index: DBSCANIndex, eps: float, min_samples: int) -> NDArray:
    """DBSCAN's labels, with each noise point in the first cluster to reach it as `eps` grows."""
    labels, tree = index.point_labels(eps, min_samples), index.tree(min_samples)
    peaks = tree.basins.peaks
    of_basin = tree.flood(np.where(index.is_core(eps, min_samples)[peaks], labels[peaks], -1))
    return np.where(labels >= 0, labels, of_basin[tree.basins.basin])
