"""Communities of the neighbour graph, by the Louvain method."""

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from swarmclust._runtime import kernel

MAX_SWEEPS = 10


def between(graph: sparse.csr_array, labels: NDArray) -> sparse.csr_array:
    """The graph with each cluster as one node."""
    members = sparse.csr_array((np.ones(len(labels)), labels, np.arange(len(labels) + 1)))
    return (members.T @ (graph @ members)).tocsr()


def communities(graph: sparse.csr_array, resolution: float) -> NDArray:
    """Move nodes while modularity rises, make each community a node, and repeat."""
    labels = np.arange(graph.shape[0])
    while True:
        starts, heads = graph.indptr.astype(np.int64), graph.indices.astype(np.int64)
        moved = _moved(starts, heads, graph.data, graph.sum(axis=1), resolution)
        kept, moved = np.unique(moved, return_inverse=True)
        if len(kept) == len(moved):
            return labels
        labels, graph = moved[labels], between(graph, moved)


@kernel()
def _moved(
    starts: NDArray, heads: NDArray, weights: NDArray, degrees: NDArray, resolution: float
) -> NDArray:
    labels, volumes, pull = np.arange(len(degrees)), degrees.copy(), np.zeros(len(degrees))
    price = resolution / degrees.sum()
    for _ in range(MAX_SWEEPS):
        for node in range(len(degrees)):
            best, links = labels[node], range(starts[node], starts[node + 1])
            volumes[best] -= degrees[node]
            for link in links:
                pull[labels[heads[link]]] += weights[link] * (heads[link] != node)
            most = pull[best] - price * degrees[node] * volumes[best]
            for link in links:
                other = labels[heads[link]]
                gain = pull[other] - price * degrees[node] * volumes[other]
                if gain > most:
                    best, most = other, gain
            for link in links:
                pull[labels[heads[link]]] = 0
            labels[node] = best
            volumes[best] += degrees[node]
    return labels
