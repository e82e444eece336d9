"""The search for many columns.

float32 matrix products bound every squared distance, and the pairs that could matter are measured
exactly. scikit-learn's brute search trusts the products, and so misorders near neighbours that lie
far from the origin.
"""

from functools import cached_property, partial
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from swarmclust._runtime import kernel, progress, spans
from swarmclust._sampling import even_sample
from swarmclust.graph.neighbours import (
    Edges,
    Neighbours,
    NeighbourSearch,
    edges_between,
    in_spans,
    one_blas_thread,
    squared_lengths,
    take_roots,
)

WIDTH = 32_768  # Columns of one product. The more, the fewer pairs have to be measured exactly.
LANES = 6  # For each neighbour that is sought, so that few of them share a lane.
FEWEST_LANES = 64  # The processor works on many at once.


class Rows(NamedTuple):
    """Points, with what bounds their distances: ‖x − y‖² = ‖x‖² + ‖y‖² − 2xy."""

    exact: NDArray[np.float64]  # (n_points, n_columns)
    rough: NDArray[np.float32]  # (n_points, n_columns) Centred, and in the `unit`.
    lower: NDArray[np.float64]  # (n_points,) The rough squared norm, less the worst rounding,
    upper: NDArray[np.float64]  # (n_points,) and plus it.
    unit: float


class ProductSearch(NeighbourSearch):
    """Compares every pair of points, and keeps them in the given order."""

    def __init__(self, points: NDArray[np.float64]) -> None:
        self.points = points
        self.order = np.arange(len(points))
        sample = points[even_sample(len(points), 1000)]
        self._centre = np.median(sample, axis=0)
        self._unit = float(np.abs(points - self._centre).max()) or 1.0
        self._rows = self._roughen(points)

    def _roughen(self, points: NDArray) -> Rows:
        scaled = (points - self._centre) / self._unit
        rough = scaled.clip(-1e15, 1e15).astype(np.float32)  # So that no product overflows.
        norms = np.einsum("ij,ij->i", rough, rough, dtype=float)
        # A product rounds once for each column. The last term covers underflow.
        error = norms * (points.shape[1] + 8) * np.finfo(np.float32).eps + 1e-35
        return Rows(points, rough, norms - error, norms + error, self._unit)

    def _fill(self, queries: NDArray, indices: NDArray, distances: NDArray) -> None:
        query_rows = self._roughen(queries)
        asking = np.arange(len(queries))
        found = Neighbours(indices, distances)
        if indices.shape[1] == 1 and len(self.points) <= WIDTH:
            asking = self._fill_clear_winners(query_rows, found)
        no_core = np.zeros(WIDTH)
        for start, stop in spans(len(self.points), WIDTH) if len(asking) else ():
            products = query_rows.rough[asking] @ self._rows.rough[start:stop].T
            offered = self.order[start:stop]
            _improve(products, query_rows, asking, self._rows, offered, no_core, found)
        take_roots(distances)

    @np.errstate(over="ignore", invalid="ignore")  # A query that is so far is never clear.
    def _fill_clear_winners(self, queries: Rows, found: Neighbours) -> NDArray:
        """Enter each query's nearest point if no other could be as near. Return the other queries.

        One product gives the lower bounds, so that `argmin` does all the ranking. faiss's flat
        index is slower once it has to find the runner-up too.
        """
        every = np.arange(len(queries.rough))
        bounds = np.insert(queries.rough, 0, 1, axis=1) @ self._bound_terms
        winners = bounds.argmin(axis=1)
        bounds[every, winners] = np.inf
        runner_up = bounds.min(axis=1) + queries.lower
        squares = squared_lengths(queries.exact - self.points[winners])
        is_clear = squares < runner_up * self._unit**2
        found.indices[is_clear, 0] = winners[is_clear]
        found.distances[is_clear, 0] = squares[is_clear]
        return every[~is_clear]

    @cached_property
    def _bound_terms(self) -> NDArray[np.float32]:
        """(1 + n_columns, n_points). Times (1, x), it bounds ‖y‖² − 2xy from below for each y."""
        rows = self._rows
        # The norm is now rounded with the product, so it gets its allowance once more.
        norms = rows.lower - (rows.upper - rows.lower) / 2
        return np.vstack([norms, -2 * rows.rough.T], dtype=np.float32).copy(order="C")

    @one_blas_thread
    def bridges(self, core: NDArray, component: NDArray) -> Edges:
        """Prim's algorithm, a whole component at a time, so that a pair meets at most once."""
        rows = self._rows
        core = core * core  # Distances are squared from here on.
        best = Neighbours.empty(len(core), 1)  # Each outside point's best partner in the tree.
        shortest = best.distances[:, 0]

        def approach(asking: NDArray, offered: NDArray, rough: NDArray, span: slice) -> None:
            products = rows.rough[asking[span]] @ rough.T
            _improve(products, rows, asking[span], rows, offered, core[offered], best)

        outside = self.order
        joining = 0
        tails = []
        for _ in progress(range(component.max()), label="spanning tree"):
            joins = component[outside] == component[joining]
            offered = outside[joins]
            outside = outside[~joins]
            # No edge to the offered points is shorter, so a point that has as good need not ask.
            floor = np.maximum(core[outside], core[offered].min())
            asking = outside[shortest[outside] > floor]
            task = partial(approach, asking, offered, rows.rough[offered])
            queries_per_task = 1 + 16 * WIDTH // min(len(offered), 2048)
            in_spans(task, len(asking), queries_per_task, "spanning tree")
            joining = outside[np.maximum(shortest[outside], floor).argmin()]
            tails.append(joining)
        return edges_between(self.points, np.array(tails, np.int32), best.indices[tails, 0])


@kernel()
def _insert(indices: NDArray, squares: NDArray, point: int, square: float) -> None:
    """Put a point into a sorted list, unless it would fall off the end."""
    slot = len(squares) - 1
    if square < squares[slot]:
        while slot > 0 and squares[slot - 1] > square:
            indices[slot] = indices[slot - 1]
            squares[slot] = squares[slot - 1]
            slot -= 1
        indices[slot] = point
        squares[slot] = square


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

    `products` has shape (n_asking, n_offered). No offered point counts as nearer than its squared
    `core` distance.
    """
    lower = points.lower[offered]
    upper = points.upper[offered]
    unit = points.unit**2
    floors = core[: len(offered)] / unit
    n_lanes = min(len(offered), max(LANES * found.indices.shape[1], FEWEST_LANES))
    lanes = np.empty(n_lanes)
    for row, query in enumerate(asking):
        dots = products[row]
        indices = found.indices[query]
        squares = found.distances[query]

        # Deal the offers into lanes, and rank each lane's least upper bound. The bounds leave out
        # the query's own norm, which is the same in all.
        lanes[:] = np.inf
        own_norm = queries.lower[query]
        for start in range(0, len(dots), n_lanes):
            uppers, dealt, lowest = upper[start:], dots[start:], floors[start:]
            for lane in range(min(n_lanes, len(uppers))):
                bound = max(uppers[lane] - 2.0 * dealt[lane], lowest[lane] - own_norm)
                lanes[lane] = min(lanes[lane], bound)
        ranked = indices.copy()
        bounds = squares / unit - queries.upper[query]
        for lane in range(n_lanes):
            if lanes[lane] < bounds[-1]:
                _insert(ranked, bounds, lane, lanes[lane])
        limit = bounds[-1]

        # Measure the points whose lower bound could beat the last of that ranking.
        limit += queries.upper[query] - queries.lower[query]
        for offer in range(len(dots)):
            if lower[offer] - 2.0 * dots[offer] <= limit and core[offer] < squares[-1]:
                point = offered[offer]
                square = 0.0
                for column in range(points.exact.shape[1]):
                    square += (queries.exact[query, column] - points.exact[point, column]) ** 2
                _insert(indices, squares, point, max(square, core[offer]))
