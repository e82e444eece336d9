"""The search for many columns. float32 matrix products bound every squared distance, and the pairs
that could matter are measured exactly."""

from functools import partial
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from swarmclust._runtime import kernel, progress, spans
from swarmclust.graph.neighbours import (
    Edges,
    Neighbours,
    NeighbourSearch,
    edges_between,
    in_spans,
    one_blas_thread,
    take_roots,
)

WIDTH = 32_768  # Columns of one product. The more, the fewer pairs have to be measured exactly.


class Rows(NamedTuple):
    exact: NDArray[np.float64]
    rough: NDArray[np.float32]  # Centred, and in the `unit`.
    lower: NDArray[np.float64]  # Squared norms, less and plus the worst rounding of a product.
    upper: NDArray[np.float64]
    unit: float


class ProductSearch(NeighbourSearch):
    def __init__(self, points: NDArray[np.float64]) -> None:
        self.order, self.points = np.arange(len(points)), points
        self._centre = np.median(points[:: max(1, len(points) // 1000)], axis=0)
        self._unit = float(np.abs(points - self._centre).max()) or 1.0
        self._rows = self._roughen(points)

    def _roughen(self, points: NDArray) -> Rows:
        rough = ((points - self._centre) / self._unit).clip(-1e15, 1e15).astype(np.float32)
        norms = np.einsum("ij,ij->i", rough, rough, dtype=float)
        error = norms * (points.shape[1] + 8) * np.finfo(np.float32).eps + 1e-35
        return Rows(points, rough, norms - error, norms + error, self._unit)

    def _fill(self, queries: NDArray, indices: NDArray, distances: NDArray) -> None:
        rows, asking, core = self._roughen(queries), np.arange(len(queries)), np.zeros(WIDTH)
        for start, stop in spans(len(self.points), WIDTH):
            products = rows.rough @ self._rows.rough[start:stop].T
            pairs = products, rows, asking, self._rows, self.order[start:stop], core
            _improve(*pairs, Neighbours(indices, distances))
        take_roots(distances)

    @one_blas_thread
    def bridges(self, core: NDArray, component: NDArray) -> Edges:
        """Prim's algorithm, a whole component at a time, so that a pair meets at most once."""
        core, rows, best = core * core, self._rows, Neighbours.empty(len(core), 1)
        outside, joining, tails = self.order, 0, []

        def approach(asking: NDArray, offered: NDArray, rough: NDArray, span: slice) -> None:
            products = rows.rough[asking[span]] @ rough.T
            _improve(products, rows, asking[span], rows, offered, core[offered], best)

        for _ in progress(range(component.max()), label="spanning tree"):
            joins = component[outside] == component[joining]
            offered, outside = outside[joins], outside[~joins]
            floor = np.maximum(core[outside], core[offered].min())
            asking = outside[best.distances[outside, 0] > floor]
            task = partial(approach, asking, offered, rows.rough[offered])
            in_spans(task, len(asking), 1 + 16 * WIDTH // min(len(offered), 2048), "spanning tree")
            joining = outside[np.maximum(best.distances[outside, 0], floor).argmin()]
            tails.append(joining)
        return edges_between(self.points, np.array(tails, np.int32), best.indices[tails, 0])


@kernel()
def _insert(indices: NDArray, squares: NDArray, j: int, square: float) -> None:
    """Put point j into a sorted list, unless it would fall off the end."""
    slot = len(squares) - 1
    if square < squares[slot]:
        while slot > 0 and squares[slot - 1] > square:
            indices[slot], squares[slot] = indices[slot - 1], squares[slot - 1]
            slot -= 1
        indices[slot], squares[slot] = j, square


@kernel()
def _improve(
    products: NDArray,
    queries: Rows,
    asking: NDArray,
    points: Rows,
    offered: NDArray,
    core: NDArray,
    found: Neighbours,
) -> None:
    """Enter the `offered` points in the lists of the `asking` queries, by squared distance.

    None counts as nearer than its `core` distance. They are ranked by upper bounds first, and only
    those that could beat the last of these are measured.
    """
    lower, upper, unit = points.lower[offered], points.upper[offered], points.unit**2
    for a, i in enumerate(asking):
        row, indices, squares = products[a], found.indices[i], found.distances[i]
        ranked, uppers = indices.copy(), squares / unit - queries.upper[i]
        limit = uppers[-1]
        for b in range(len(row)):
            bound = upper[b] - 2.0 * row[b]
            if bound < limit:
                _insert(ranked, uppers, b, max(bound, core[b] / unit - queries.lower[i]))
                limit = uppers[-1]
        limit += queries.upper[i] - queries.lower[i]
        for b in range(len(row)):
            if lower[b] - 2.0 * row[b] <= limit and core[b] < squares[-1]:
                square = 0.0
                for column in range(points.exact.shape[1]):
                    square += (queries.exact[i, column] - points.exact[offered[b], column]) ** 2
                _insert(indices, squares, offered[b], max(square, core[b]))
