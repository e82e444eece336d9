"""The cluster tree at one `min_samples`: single linkage of the basins, by mutual reachability."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from swarmclust._runtime import kernel
from swarmclust.graph.basins import Basins
from swarmclust.graph.neighbours import Edges


class ClusterTree(NamedTuple):
    """The first nodes are the basins. Each later one merges two earlier ones; the last is the root.

    A node is a cluster at every radius from its birth up to its death.
    """

    basins: Basins
    spanning_tree: Edges  # The edge behind each merge.
    children: NDArray[np.int32]  # The two nodes of each merge.
    parent: NDArray[np.int32]  # Per node. The root is its own parent.
    birth: NDArray[np.float64]
    death: NDArray[np.float64]

    @property
    def merge_distances(self) -> NDArray[np.float64]:
        """In rising order."""
        return self.birth[len(self.basins.peaks) :]

    def node_entered(self) -> NDArray[np.int32]:
        """For each point, the node that it is first part of."""
        return _nodes_at(self.parent, self.birth, self.basins.basin, self.basins.entry)

    def totals(self, values: NDArray) -> NDArray[np.float64]:
        """For each node, the sum of its own value and its descendants'."""
        return _fold(self.parent, values.astype(np.float64), True)

    def highest(self, values: NDArray) -> NDArray[np.float64]:
        """For each node, the highest of its own value and its descendants'."""
        return _fold(self.parent, values.astype(np.float64), False)

    def flood(self, labels: NDArray) -> NDArray:
        """Give each basin whose label is −1 that of the first labelled cluster to reach it."""
        basin, edges = self.basins.basin, self.spanning_tree
        return _flood(labels.copy(), basin[edges.tails], basin[edges.heads])


def single_linkage(basins: Basins, edges: Edges) -> ClusterTree:
    """Kruskal's algorithm over edges that hold a minimum spanning tree of the basins."""
    core, basin = basins.core, basins.basin
    reach = np.maximum(edges.distances, np.maximum(core[edges.tails], core[edges.heads]))
    order = np.argsort(reach)
    tails, heads = basin[edges.tails[order]], basin[edges.heads[order]]
    used, children, parent = _kruskal(tails, heads, len(basins.peaks))
    birth = np.concatenate([core[basins.peaks], reach[order[used]]])
    death = np.append(birth[parent[:-1]], np.inf)
    spanning_tree = Edges._make(part[order[used]] for part in edges)
    return ClusterTree(basins, spanning_tree, children, parent, birth, death)


@kernel(inline="always")
def _find(sets: NDArray, member: int) -> int:
    """The representative in a disjoint set, with path halving."""
    node = np.int64(member)
    while sets[node] != node:
        sets[node] = sets[sets[node]]
        node = sets[node]
    return node  # type: ignore[return-value]


@kernel()
def _kruskal(tails: NDArray, heads: NDArray, n_basins: int) -> tuple[NDArray, NDArray, NDArray]:
    sets, parent = np.arange(2 * n_basins - 1), np.arange(2 * n_basins - 1).astype(np.int32)
    used, children = np.empty(n_basins - 1, np.int64), np.empty((n_basins - 1, 2), np.int32)
    merge = 0
    for edge in range(len(tails)):
        a, b = _find(sets, tails[edge]), _find(sets, heads[edge])
        if a != b:
            sets[a] = sets[b] = parent[a] = parent[b] = n_basins + merge
            used[merge], children[merge, 0], children[merge, 1] = edge, a, b
            merge += 1
    return used, children, parent


@kernel()
def _flood(labels: NDArray, tails: NDArray, heads: NDArray) -> NDArray:
    sets = np.arange(len(labels))
    for edge in range(len(tails)):
        a, b = _find(sets, tails[edge]), _find(sets, heads[edge])
        if labels[b] < 0:
            sets[b] = a
        elif labels[a] < 0:
            sets[a] = b
    for basin in range(len(labels)):
        labels[basin] = labels[_find(sets, basin)]
    return labels


@kernel()
def _nodes_at(parent: NDArray, birth: NDArray, starts: NDArray, radii: NDArray) -> NDArray:
    """Climb from each start to the node that is alive at its radius, by skew-binary jumps."""
    root = len(parent) - 1
    jump, depth = np.full(root + 1, root), np.zeros(root + 1, np.int64)
    for node in range(root - 1, -1, -1):
        up = parent[node]
        is_even = depth[up] - depth[jump[up]] == depth[jump[up]] - depth[jump[jump[up]]]
        jump[node], depth[node] = jump[jump[up]] if is_even else up, depth[up] + 1
    nodes = np.empty(len(starts), np.int32)
    for i in range(len(starts)):
        node = starts[i] + 0  # As 64 bits.
        while node != root and birth[parent[node]] <= radii[i]:
            node = jump[node] if birth[jump[node]] <= radii[i] else parent[node]
        nodes[i] = node
    return nodes


@kernel()
def _fold(parent: NDArray, values: NDArray, adds: bool) -> NDArray:
    for node, up in enumerate(parent[:-1]):
        values[up] = values[up] + values[node] if adds else max(values[up], values[node])
    return values
