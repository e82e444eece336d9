"""The adjusted Rand index (ARI), for many partitions at once.

A hundred candidates make 5,000 pairs, and scikit-learn takes about a millisecond for each.
"""

import numpy as np
from numpy.typing import NDArray

from swarmclust._runtime import kernel
from swarmclust._sampling import even_sample

COMPARED_ROWS = 550  # Enough to give an ARI to about 0.02.


def adjusted_rand_index(both: NDArray, first: NDArray, second: NDArray) -> NDArray:
    """From the shares of pairs of rows that are together in both partitions, and in each."""
    chance = first * second
    return (both - chance + 1e-14) / ((first + second) / 2 - chance + 1e-14)


def agreement_between(partitions: NDArray) -> NDArray:
    """(n_partitions, n_rows) to the ARI of each two, with noise as one more label."""
    compared = partitions[:, even_sample(partitions.shape[1], COMPARED_ROWS)] + 1
    n_rows = compared.shape[1]
    counts = compared.max(axis=1) + 1
    stops = np.cumsum(counts)
    is_member = np.zeros((n_rows, stops[-1]), np.int8)
    is_member[np.arange(n_rows), compared + (stops - counts)[:, None]] = 1

    squares = np.zeros((len(compared), stops[-1]), np.int32)
    tables = np.empty((counts.max(), stops[-1]), np.int16)
    _sum_squared_cells(np.ascontiguousarray(compared), is_member, stops, tables, squares)
    lower = np.add.reduceat(squares, stops - counts, axis=1)
    together = (np.maximum(lower, lower.T) - n_rows) / (n_rows * (n_rows - 1))
    own = together.diagonal()
    return adjusted_rand_index(together, own, own[:, None])


@kernel()
def _sum_squared_cells(
    partitions: NDArray, is_member: NDArray, stops: NDArray, tables: NDArray, squares: NDArray
) -> None:
    """Enter the `squares` of each partition's contingency tables, summed down each column.

    `is_member` has a column for each cluster of each partition, and those of one partition end at
    its entry in `stops`. Adding up its rows fills the `tables` with all earlier partitions at once,
    which the processor does for many cells in one step.
    """
    for number, labels in enumerate(partitions):
        width = stops[number]
        n_labels = width - (stops[number - 1] if number else 0)
        tables[:n_labels, :width] = 0
        for row, label in enumerate(labels):
            cells, memberships = tables[label], is_member[row]
            for cluster in range(width):
                cells[cluster] += memberships[cluster]
        sums = squares[number]
        for cells in tables[:n_labels]:
            for cluster in range(width):
                sums[cluster] += cells[cluster] * cells[cluster]
