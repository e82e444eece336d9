"""A cluster tree cut at one radius: scikit-learn's labels, and how far the radius may move."""

import numpy as np
from numpy.typing import NDArray

from swarmclust._runtime import kernel
from swarmclust.graph.linkage import ClusterTree
from swarmclust.graph.neighbours import Neighbours


@kernel()
def labels_at(neighbours: Neighbours, tree: ClusterTree, rank: NDArray, radius: float) -> NDArray:
    """A label per point. Clusters are numbered by the `rank` of their first core point."""
    (near, distances), ((core, basin, entry, peaks), _, _, parent, birth, death) = neighbours, tree
    n, n_basins = len(core), len(peaks)
    # The node that holds each basin at this radius.
    holder = np.arange(n_basins + np.searchsorted(birth[n_basins:], radius, side="right"))
    for node in range(len(holder) - 1, -1, -1):
        holder[node] = holder[parent[node]] if death[node] <= radius else node
    first_core = np.full(len(holder), n)
    for i in range(n):
        node = holder[basin[i]]
        first_core[node] = min(first_core[node], rank[i] if core[i] <= radius else n)
    # Marking and counting sorts the clusters in linear time.
    number, count = np.zeros(n + 1, np.int64), 0
    number[first_core] = 1
    for place in range(n):
        number[place], count = count, count + number[place]
    number[n] = -1
    cluster, meets = number[first_core[holder[:n_basins]]], death[holder[:n_basins]]

    labels = np.empty(n, np.int64)
    for i in range(n):
        label = cluster[basin[i]] if entry[i] <= radius else -1
        # Two clusters that share a border point have met by the time that it turns core.
        if (core[i] >= meets[basin[i]]) & (label > 0):  # It goes to the lowest number in reach.
            for slot in range(near.shape[1]):
                if distances[i, slot] > radius:
                    break
                j = near[i, slot]
                label = min(label, cluster[basin[j]] if core[j] <= radius else label)
        labels[i] = label
    return labels


def steady_radii(
    neighbours: Neighbours, tree: ClusterTree, by_rank: NDArray, radius: float, labels: NDArray
) -> tuple[float, float]:
    """The widest [low, high) around `radius` over which its `labels` do not change."""
    # A merge with a basin that is born at that very radius changes nothing.
    first_birth = -tree.highest(-tree.birth)
    merges = tree.merge_distances[first_birth[tree.children].max(axis=1) < tree.merge_distances]
    events = np.concatenate([tree.basins.entry, merges])
    low, high = events[events <= radius].max(initial=0), events[events > radius].min(initial=np.inf)
    return _narrow(neighbours, tree.basins.core, labels, by_rank, (low, radius, high))


@kernel()
def _narrow(
    neighbours: Neighbours, core: NDArray, labels: NDArray, by_rank: NDArray, radii: tuple
) -> tuple[float, float]:
    """With the same clusters and noise, stop where numbers swap or a border point changes side."""
    (near, distances), (low, radius, high) = neighbours, radii
    lowest_so_far = np.full(len(labels), np.inf)
    for i in by_rank:
        label = labels[i]
        if label < 0:
            continue
        if label > 0 and core[i] < lowest_so_far[label - 1]:
            # Between these two radii, this cluster would have the earlier first core row.
            if core[i] > radius:
                high = min(high, core[i])
            else:
                low = max(low, lowest_so_far[label - 1])
        lowest_so_far[label] = min(lowest_so_far[label], core[i])
        if core[i] > radius:
            held = np.inf
            for slot in range(near.shape[1]):
                j = near[i, slot]
                reached = max(distances[i, slot], core[j])
                if labels[j] == label:
                    held = min(held, reached)
                elif 0 <= labels[j] < label:
                    high = min(high, reached)
            low = max(low, held)
    return low, high
