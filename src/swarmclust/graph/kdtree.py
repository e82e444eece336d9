"""The search for few columns: a k-d tree. Distances are squared inside the kernels."""

from functools import partial
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from sklearn.neighbors import KDTree

from swarmclust._runtime import kernel
from swarmclust.graph.neighbours import (
    Edges,
    Neighbours,
    NeighbourSearch,
    edges_between,
    in_spans,
    take_roots,
)

LEAF_SIZE = 16  # A leaf holds up to twice as many points.
LONG_TASK = 16_384  # Points, for the searches in which each one learns from those before it.
BUCKETS = 64


class Boxes(NamedTuple):
    """Node v covers points[starts[v]:stops[v]], and has children 2v + 1 and 2v + 2."""

    points: NDArray[np.float64]
    starts: NDArray[np.intp]
    stops: NDArray[np.intp]
    lows: NDArray[np.float64]
    highs: NDArray[np.float64]
    axes: NDArray[np.intp]  # The column in which a node is split.


class Parts(NamedTuple):
    core: NDArray[np.float64]  # Per point: its core distance,
    component: NDArray[np.int32]  # and its component.
    lowest: NDArray[np.float64]  # Per node: its lowest core distance,
    sole: NDArray[np.int32]  # and its component if it has only one, or else −1.


class TreeSearch(NeighbourSearch):
    queries_per_task = 2048

    def __init__(self, points: NDArray[np.float64]) -> None:
        _, order, nodes, (lows, highs) = KDTree(points, leaf_size=LEAF_SIZE).get_arrays()
        self.order, self.points = np.array(order), points[order]
        bounds = map(np.array, (nodes["idx_start"], nodes["idx_end"], lows, highs))
        self.boxes = Boxes._make([self.points, *bounds, (highs - lows).argmax(axis=1)])

    def _fill(self, queries: NDArray, indices: NDArray, distances: NDArray) -> None:
        _nearest(self.boxes, queries, indices, distances)
        take_roots(distances)

    def bridges(self, core: NDArray, component: NDArray) -> Edges:
        """Borůvka's algorithm: every component takes its shortest exit, until one is left."""
        rounds, floor = [], core * core  # No exit from a point is shorter, now or later.
        while (count := int(component.max()) + 1) > 1:
            exits = partial(_find_exits, self.boxes, self._parts(core, component), count, floor)
            partner = np.concatenate(in_spans(exits, len(core), LONG_TASK, "spanning tree"))
            tails = np.flatnonzero(partner >= 0)
            tails = tails[np.argsort(floor[tails])]
            tails = tails[np.unique(component[tails], return_index=True)[1]]
            rounds.append(edges_between(self.points, tails, partner[tails]))
            ends = component[tails], component[partner[tails]]
            links = coo_array((np.ones(count), ends), shape=(count, count))
            component = connected_components(links, directed=False)[1].astype(np.int32)[component]
        return Edges.joined(rounds)

    def core_distances(self, copies: NDArray, min_samples: int) -> NDArray[np.float64]:
        """For a `min_samples` that is too large to list so many neighbours."""
        find = partial(_core_squares, self.boxes, np.append(0, np.cumsum(copies)), min_samples)
        return take_roots(np.concatenate(in_spans(find, len(copies), LONG_TASK, "densities")))

    def first_to_reach(
        self, core: NDArray, component: NDArray, queries: NDArray, limits: NDArray
    ) -> Neighbours:
        """From each component, the point that reaches a query first, if it does within its limit.

        A point reaches a query at the larger of their distance and its own core distance. Unused
        slots have an infinite distance.
        """
        parts, width, needed = self._parts(core, component), 0, min(4, component.max() + 1)
        while needed > width:
            width = needed
            found = Neighbours.empty(len(queries), width)
            fill = partial(_first_to_reach, self.boxes, parts, queries, limits**2, found)
            needed = max(in_spans(fill, len(queries), LONG_TASK, "borders"))
        take_roots(found.distances)
        return found

    def _parts(self, core: NDArray, component: NDArray) -> Parts:
        def lowest(values: NDArray) -> NDArray:
            levels = [np.minimum.reduceat(values, self.boxes.starts[len(self.boxes.starts) // 2 :])]
            while len(levels[-1]) > 1:
                levels.append(np.minimum(levels[-1][::2], levels[-1][1::2]))
            return np.concatenate(levels[::-1])

        sole = np.where((first := lowest(component)) == -lowest(-component), first, -1)
        return Parts(core * core, component, lowest(core) ** 2, sole)


@kernel(inline="always")
def _square(these: NDArray, i: int, those: NDArray, j: int) -> float:
    total = 0.0
    for column in range(these.shape[1]):
        total += (these[i, column] - those[j, column]) ** 2
    return total


@kernel(inline="always")
def _span(lows: NDArray, highs: NDArray, v: int, queries: NDArray, i: int) -> tuple[float, float]:
    """From a query to the nearest and furthest places in the box of node v."""
    nearest = furthest = 0.0
    for column in range(queries.shape[1]):
        below, above = lows[v, column] - queries[i, column], queries[i, column] - highs[v, column]
        nearest += max(below, above, 0.0) ** 2
        furthest += min(below, above) ** 2
    return nearest, furthest


@kernel(inline="always")
def _push_children(stack: NDArray, top: int, v: int, is_right_nearer: bool) -> int:
    stack[top], stack[top + 1] = 2 * v + 2 - is_right_nearer, 2 * v + 1 + is_right_nearer
    return top + 2


@kernel(inline="always")
def _insert(indices: NDArray, squares: NDArray, i: int, slot: int, j: int, square: float) -> None:
    """Put point j into the sorted list of query i, which is free from `slot` on."""
    while slot > 0 and squares[i, slot - 1] > square:
        indices[i, slot], squares[i, slot] = indices[i, slot - 1], squares[i, slot - 1]
        slot -= 1
    indices[i, slot], squares[i, slot] = j, square


@kernel()
def _nearest(boxes: Boxes, queries: NDArray, indices: NDArray, squares: NDArray) -> None:
    points, starts, stops, lows, highs, axes = boxes
    stack, last = np.empty(64, np.int64), indices.shape[1] - 1
    for i in range(len(queries)):
        # Successive queries tend to be close, so the last one's neighbours give a first bound.
        stack[0], top, filled, bound = 0, 1, 0, 0.0
        for slot in range(last + 1):
            j = indices[i - 1, slot] if i else slot
            bound = max(bound, _square(queries, i, points, j))
        while top:
            v, top = stack[top - 1], top - 1
            if _span(lows, highs, v, queries, i)[0] > bound:
                continue
            if 2 * v + 1 < len(starts):
                top = _push_children(stack, top, v, queries[i, axes[v]] > highs[2 * v + 1, axes[v]])
                continue
            for j in range(starts[v], stops[v]):
                square = _square(queries, i, points, j)
                if square <= bound:
                    _insert(indices, squares, i, min(filled, last), j, square)
                    filled, bound = filled + 1, min(bound, squares[i, last])


@kernel()
def _find_exits(boxes: Boxes, parts: Parts, count: int, floor: NDArray, span: slice) -> NDArray:
    """A partner for each point that beats its component's shortest exit so far, or else −1."""
    (points, starts, stops, lows, highs, axes), (core, component, lowest, sole) = boxes, parts
    stack, shortest = np.empty(64, np.int64), np.full(count, np.inf)
    partner = np.full(span.stop - span.start, -1)
    for i in range(span.start, span.stop):
        own = component[i]
        stack[0], top, bound = 0, 1, shortest[own]
        while top and floor[i] < bound:
            v, top = stack[top - 1], top - 1
            if sole[v] == own or max(_span(lows, highs, v, points, i)[0], lowest[v]) >= bound:
                continue
            if 2 * v + 1 < len(starts):
                top = _push_children(stack, top, v, points[i, axes[v]] > highs[2 * v + 1, axes[v]])
                continue
            for j in range(starts[v], stops[v]):
                if component[j] != own and core[j] < bound:
                    reach = max(_square(points, i, points, j), core[i], core[j])
                    if reach < bound:
                        bound, partner[i - span.start] = reach, j
        shortest[own], floor[i] = bound, max(floor[i], bound)
    return partner


@kernel()
def _first_to_reach(
    boxes: Boxes, parts: Parts, queries: NDArray, limits: NDArray, found: Neighbours, span: slice
) -> int:
    """Fill the lists, nearest first, and return the length that the longest needs."""
    (points, starts, stops, lows, highs, axes), (core, component, lowest, sole) = boxes, parts
    (indices, squares), stack, most, leaf = found, np.empty(64, np.int64), 0, 0
    best = np.full(component.max() + 1, np.inf)
    first, touched = np.empty(len(best), np.int64), np.empty(len(best), np.int64)
    for i in range(span.start, span.stop):
        # The leaf that answered the last query goes first, since it rules out most of the boxes.
        stack[0], stack[1], top, count = 0, leaf, 2, 0
        while top:
            v, top = stack[top - 1], top - 1
            reach = max(_span(lows, highs, v, queries, i)[0], lowest[v])
            if reach > limits[i] or (sole[v] >= 0 and reach >= best[sole[v]]):
                continue
            if 2 * v + 1 < len(starts):
                top = _push_children(stack, top, v, queries[i, axes[v]] > highs[2 * v + 1, axes[v]])
                continue
            for j in range(starts[v], stops[v]):
                reach, own = max(_square(queries, i, points, j), core[j]), component[j]
                if reach <= limits[i] and reach < best[own]:
                    if best[own] == np.inf:
                        touched[count], count = own, count + 1
                    best[own], first[own], leaf = reach, j, v
        for k in range(count):
            j, slot, best[touched[k]] = first[touched[k]], min(k, indices.shape[1] - 1), np.inf
            _insert(indices, squares, i, slot, j, _square(queries, i, points, j))
        most = max(most, count)
    return most


@kernel()
def _core_squares(boxes: Boxes, copies_before: NDArray, min_samples: int, span: slice) -> NDArray:
    """A core distance differs from the last point's by at most the step between the two.

    So whole boxes are counted within that ring, and only the points on it are looked at.
    """
    points, starts, stops, lows, highs, _ = boxes
    found, stack = np.empty(span.stop - span.start), np.empty(64, np.int64)
    ring, weights, last = np.empty(len(points) + 1), np.empty(len(points) + 1), 0.0
    for i in range(span.start, span.stop):
        step = np.sqrt(_square(points, i, points, i - 1)) if i > span.start else np.inf
        inner, outer = max(last - step, 0) ** 2 * (1 - 1e-9), (last + step) ** 2 * (1 + 1e-9)
        stack[0], top, count, held = 0, 1, 0.0, 0
        while top:
            v, top = stack[top - 1], top - 1
            nearest, furthest = _span(lows, highs, v, points, i)
            if furthest < inner:
                count += copies_before[stops[v]] - copies_before[starts[v]]
            elif nearest <= outer and 2 * v + 1 < len(starts):
                top = _push_children(stack, top, v, True)
            elif nearest <= outer:
                for j in range(starts[v], stops[v]):
                    square = _square(points, i, points, j)
                    ring[held], weights[held] = square, copies_before[j + 1] - copies_before[j]
                    count += weights[held] * (square < inner)
                    held += (inner <= square) & (square <= outer)
        found[i - span.start] = _select(ring, weights, held, min_samples - count)
        last = np.sqrt(found[i - span.start])
    return found


@kernel(inline="always")
def _select(values: NDArray, weights: NDArray, held: int, needed: float) -> float:
    """The least of the first `held` values up to which the weights add up to `needed`."""
    totals = np.empty(BUCKETS + 1)
    while True:
        low, high = np.inf, 0.0
        for k in range(held):
            low, high = min(low, values[k]), max(high, values[k])
        if high - low < 1e-300:
            return high
        totals[:], per_bucket, bucket, kept = 0.0, BUCKETS / (high - low), 0, 0
        for k in range(held):
            totals[np.uint64((values[k] - low) * per_bucket)] += weights[k]
        while bucket < int((high - low) * per_bucket) and totals[bucket] < needed:
            needed, bucket = needed - totals[bucket], bucket + 1
        for k in range(held):
            if int((values[k] - low) * per_bucket) == bucket:
                values[kept], weights[kept], kept = values[k], weights[k], kept + 1
        held = kept
