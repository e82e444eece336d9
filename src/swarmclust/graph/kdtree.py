"""The search for few columns: a k-d tree.

scikit-learn builds the tree, and the kernels here walk it. No library's walk knows of core
distances or components, and SciPy's takes about half as long again to list the neighbours.

Inside the kernels every distance is squared. Each walk is depth first, with the nodes that are
still to visit in `stack[:top]`.
"""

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
LUCKY_GUESSES = 8  # Interpolation seldom needs more. After that, every other guess bisects.
STACK_SIZE = 64  # A walk holds one node for each level, and no tree in memory is this deep.
RING_SLACK = 1e-9  # Widens a ring by far more than its radii are rounded.


class Boxes(NamedTuple):
    """The tree. Node v covers points[starts[v]:stops[v]], and has children 2v + 1 and 2v + 2."""

    points: NDArray[np.float64]  # (n_points, n_columns)
    starts: NDArray[np.intp]  # (n_nodes,)
    stops: NDArray[np.intp]  # (n_nodes,)
    lows: NDArray[np.float64]  # (n_nodes, n_columns) One corner of the node's box,
    highs: NDArray[np.float64]  # (n_nodes, n_columns) and the opposite one.
    axes: NDArray[np.intp]  # (n_nodes,) The column in which the node is split.


class Parts(NamedTuple):
    """Core distances and components, with the summaries that let a walk pass over a node."""

    core: NDArray[np.float64]  # (n_points,) The squared core distance.
    component: NDArray[np.int32]  # (n_points,)
    lowest_core: NDArray[np.float64]  # (n_nodes,) The lowest `core` in the node.
    sole_component: NDArray[np.int32]  # (n_nodes,) −1 if the node holds several.


class Ring(NamedTuple):
    """Room for the points near a sphere, laid out so that the processor can take many at once."""

    columns: NDArray[np.float64]  # (n_columns, n_points)
    copies: NDArray[np.float64]  # (n_points,)
    squares: NDArray[np.float64]  # (n_points,)


class TreeSearch(NeighbourSearch):
    """Its `points` are in the order of the leaves, so successive ones tend to be close."""

    queries_per_task = 2048

    def __init__(self, points: NDArray[np.float64]) -> None:
        _, order, nodes, corners = KDTree(points, leaf_size=LEAF_SIZE).get_arrays()
        # The copies are contiguous and writable, so each kernel is compiled for one array type.
        self.order = np.array(order)
        self.points = points[order]
        starts = np.array(nodes["idx_start"])
        stops = np.array(nodes["idx_end"])
        lows, highs = np.array(corners)
        widest = (highs - lows).argmax(axis=1)
        self.boxes = Boxes(self.points, starts, stops, lows, highs, widest)

    def _fill(self, queries: NDArray, indices: NDArray, distances: NDArray) -> None:
        _nearest(self.boxes, queries, indices, distances)
        take_roots(distances)

    def bridges(self, core: NDArray, component: NDArray) -> Edges:
        """Borůvka's algorithm: every component takes its shortest exit, until one is left."""
        rounds = []
        floor = core * core  # No exit from a point is shorter, now or later.
        count = int(component.max()) + 1
        while count > 1:
            exits = partial(_find_exits, self.boxes, self._parts(core, component), count, floor)
            partner = np.concatenate(in_spans(exits, len(core), LONG_TASK, "spanning tree"))
            # The floor of a point that has a partner is now the length of its exit.
            leaving = np.flatnonzero(partner >= 0)
            by_length = leaving[np.argsort(floor[leaving])]
            _, shortest = np.unique(component[by_length], return_index=True)
            tails = by_length[shortest]
            heads = partner[tails]
            rounds.append(edges_between(self.points, tails, heads))

            ends = component[tails], component[heads]
            links = coo_array((np.ones(count), ends), shape=(count, count))
            count, merged = connected_components(links, directed=False)
            component = merged[component]
        return Edges.joined(rounds)

    def core_distances(self, copies: NDArray, min_samples: int) -> NDArray[np.float64]:
        """Each point's core distance, where `min_samples` is too large to list the neighbours."""
        copies_before = np.append(0, np.cumsum(copies))
        find = partial(_core_squares, self.boxes, copies_before, min_samples)
        n_leaves = (len(self.boxes.starts) + 1) // 2
        squares = in_spans(find, n_leaves, LONG_TASK // LEAF_SIZE, "densities")
        return take_roots(np.concatenate(squares))

    def first_to_reach(
        self, core: NDArray, component: NDArray, queries: NDArray, limits: NDArray
    ) -> Neighbours:
        """From each component, the point that reaches a query first, if it does within its limit.

        A point reaches a query at the larger of their distance and its own core distance. Unused
        slots have an infinite distance.
        """
        parts = self._parts(core, component)
        width = min(4, component.max() + 1)  # A guess. If it is short, the search is run again.
        while True:
            found = Neighbours.empty(len(queries), width)
            fill = partial(_first_to_reach, self.boxes, parts, queries, limits**2, found)
            needed = max(in_spans(fill, len(queries), LONG_TASK, "borders"))
            if needed <= width:
                take_roots(found.distances)
                return found
            width = needed

    def _parts(self, core: NDArray, component: NDArray) -> Parts:
        lowest = self._lowest_in_nodes(component)
        highest = -self._lowest_in_nodes(-component)
        sole_component = np.where(lowest == highest, lowest, -1)
        return Parts(core * core, component, self._lowest_in_nodes(core) ** 2, sole_component)

    def _lowest_in_nodes(self, values: NDArray) -> NDArray:
        """From a value for each point to the lowest in each node, a level at a time."""
        starts = self.boxes.starts
        level = np.minimum.reduceat(values, starts[len(starts) // 2 :])  # The leaves.
        levels = [level]
        while len(level) > 1:
            level = np.minimum(level[::2], level[1::2])
            levels.append(level)
        return np.concatenate(levels[::-1])


@kernel(inline="always")
def _square(these: NDArray, i: int, those: NDArray, j: int) -> float:
    """The squared distance between these[i] and those[j]."""
    total = 0.0
    for column in range(these.shape[1]):
        total += (these[i, column] - those[j, column]) ** 2
    return total


@kernel(inline="always")
def _to_box(
    lows: NDArray, highs: NDArray, node: int, queries: NDArray, query: int
) -> tuple[float, float]:
    """From a query to the nearest and furthest places in a node's box."""
    nearest = furthest = 0.0
    for column in range(queries.shape[1]):
        below = lows[node, column] - queries[query, column]
        above = queries[query, column] - highs[node, column]
        nearest += max(below, above, 0.0) ** 2
        furthest += min(below, above) ** 2
    return nearest, furthest


@kernel(inline="always")
def _push_children(stack: NDArray, top: int, left: int, is_right_nearer: bool) -> int:
    """Push a left child and its sibling, the nearer one last, and return the new top."""
    stack[top] = left + 1 - is_right_nearer
    stack[top + 1] = left + is_right_nearer
    return top + 2


@kernel(inline="always")
def _insert(
    indices: NDArray, squares: NDArray, query: int, slot: int, point: int, square: float
) -> None:
    """Put a point into the sorted list of a query, which is free from `slot` on."""
    while slot > 0 and squares[query, slot - 1] > square:
        indices[query, slot] = indices[query, slot - 1]
        squares[query, slot] = squares[query, slot - 1]
        slot -= 1
    indices[query, slot] = point
    squares[query, slot] = square


@kernel()
def _nearest(boxes: Boxes, queries: NDArray, indices: NDArray, squares: NDArray) -> None:
    """Fill `indices` and `squares`, of shape (n_queries, count), with the nearest points."""
    points, starts, stops, lows, highs, axes = boxes
    stack = np.empty(STACK_SIZE, np.int64)
    last_slot = indices.shape[1] - 1
    # The points within the bound wait here, since they are quicker to list in a rough order.
    most_waiting = 3 * last_slot
    waiting, order, tally = np.empty((3, most_waiting + 4 * LEAF_SIZE), np.int32)
    waiting_squares = np.empty(len(waiting))
    for query in range(len(queries)):
        # Successive queries tend to be close, so the last one's neighbours give a first bound.
        bound = 0.0
        for slot in range(last_slot + 1):
            point = indices[query - 1, slot] if query else slot
            bound = max(bound, _square(queries, query, points, point))
        n_filled = n_waiting = 0
        stack[0] = 0
        top = 1
        while top:
            top -= 1
            node = stack[top]
            left = 2 * node + 1
            if _to_box(lows, highs, node, queries, query)[0] > bound:
                pass
            elif left < len(starts):
                axis = axes[node]
                top = _push_children(stack, top, left, queries[query, axis] > highs[left, axis])
            else:
                for point in range(starts[node], stops[node]):
                    waiting[n_waiting] = point
                    waiting_squares[n_waiting] = square = _square(queries, query, points, point)
                    n_waiting += square <= bound
            if n_waiting > (most_waiting if top else 0):
                _rough_order(waiting_squares, n_waiting, tally, order)
                for place in range(n_waiting):
                    square = waiting_squares[order[place]]
                    if square <= bound:
                        slot = min(n_filled, last_slot)
                        _insert(indices, squares, query, slot, waiting[order[place]], square)
                        n_filled += 1
                        bound = min(bound, squares[query, last_slot])
                n_waiting = 0


@kernel(inline="always")
def _rough_order(values: NDArray, count: int, tally: NDArray, order: NDArray) -> None:
    """Counting sort of the first `count` values, in as many equal steps from 0 to the highest."""
    highest = 1e-300
    for item in range(count):
        highest = max(highest, values[item])
    scale = count / highest
    for step in range(count + 2):
        tally[step] = 0
    for item in range(count):
        tally[np.uint32(values[item] * scale) + 1] += 1
    for step in range(count + 1):  # Now each is the place of its step's first value.
        tally[step + 1] += tally[step]
    for item in range(count):
        own_step = np.uint32(values[item] * scale)
        order[tally[own_step]] = item
        tally[own_step] += 1


@kernel()
def _find_exits(
    boxes: Boxes, parts: Parts, n_components: int, floor: NDArray, span: slice
) -> NDArray:
    """A partner for each point in `span` that beats its component's shortest exit so far, or −1.

    An exit is an edge to another component. Each point's `floor` is raised to what is now known.
    """
    points, starts, stops, lows, highs, axes = boxes
    core, component, lowest_core, sole_component = parts
    stack = np.empty(STACK_SIZE, np.int64)
    shortest = np.empty(n_components)
    shortest[:] = np.inf
    partner = np.empty(span.stop - span.start, np.int64)
    partner[:] = -1
    for point in range(span.start, span.stop):
        own = component[point]
        bound = shortest[own]
        stack[0] = 0
        top = 1
        while top and floor[point] < bound:
            top -= 1
            node = stack[top]
            if sole_component[node] == own:
                continue
            if max(_to_box(lows, highs, node, points, point)[0], lowest_core[node]) >= bound:
                continue
            left = 2 * node + 1
            if left < len(starts):
                axis = axes[node]
                top = _push_children(stack, top, left, points[point, axis] > highs[left, axis])
                continue
            for other in range(starts[node], stops[node]):
                if component[other] != own and core[other] < bound:
                    reach = max(_square(points, point, points, other), core[point], core[other])
                    if reach < bound:
                        bound = reach
                        partner[point - span.start] = other
        shortest[own] = bound
        floor[point] = max(floor[point], bound)
    return partner


@kernel()
def _first_to_reach(
    boxes: Boxes, parts: Parts, queries: NDArray, limits: NDArray, found: Neighbours, span: slice
) -> int:
    """Fill the lists of the queries in `span`, and return the length that the longest needs."""
    points, starts, stops, lows, highs, axes = boxes
    core, component, lowest_core, sole_component = parts
    indices, squares = found
    stack = np.empty(STACK_SIZE, np.int64)
    # Each component's first point so far, and its reach. Only the `touched` ones need a reset.
    n_components = component.max() + 1
    first_point = np.empty(n_components, np.int64)
    best = np.full(n_components, np.inf)
    touched = np.empty(n_components, np.int64)
    longest = last_leaf = 0
    for query in range(span.start, span.stop):
        n_touched = 0
        # The leaf that answered the last query goes first, since it rules out most of the boxes.
        stack[0] = 0
        stack[1] = last_leaf
        top = 2
        while top:
            top -= 1
            node = stack[top]
            reach = max(_to_box(lows, highs, node, queries, query)[0], lowest_core[node])
            sole = sole_component[node]
            if reach > limits[query] or (sole >= 0 and reach >= best[sole]):
                continue
            left = 2 * node + 1
            if left < len(starts):
                axis = axes[node]
                top = _push_children(stack, top, left, queries[query, axis] > highs[left, axis])
                continue
            for point in range(starts[node], stops[node]):
                reach = max(_square(queries, query, points, point), core[point])
                own = component[point]
                if reach <= limits[query] and reach < best[own]:
                    if best[own] == np.inf:
                        touched[n_touched] = own
                        n_touched += 1
                    best[own] = reach
                    first_point[own] = point
                    last_leaf = node
        for n_filled in range(n_touched):
            own = touched[n_filled]
            best[own] = np.inf
            point = first_point[own]
            slot = min(n_filled, indices.shape[1] - 1)
            _insert(indices, squares, query, slot, point, _square(queries, query, points, point))
        longest = max(longest, n_touched)
    return longest


@kernel()
def _core_squares(boxes: Boxes, copies_before: NDArray, min_samples: int, span: slice) -> NDArray:
    """The squared core distances of the points in a `span` of leaves.

    Two places' core distances differ by at most the step between them. So a leaf's centre gets its
    own from the last centre's, and the leaf's points get theirs from the centre's. Each time, only
    the points on a ring are in doubt. `copies_before` is the running total of the copies, with
    shape (n_points + 1,).
    """
    points, starts, stops, lows, highs, _ = boxes
    leaves = range(len(starts) // 2 + span.start, len(starts) // 2 + span.stop)
    first_point = starts[leaves.start]
    found = np.empty(stops[leaves.stop - 1] - first_point)
    ring = Ring(np.empty(points.shape[::-1]), np.empty(len(points)), np.empty(len(points)))
    centres = np.zeros((2, points.shape[1]))  # This leaf's, and the last one's.
    core = 0.0
    for leaf in leaves:
        for column in range(points.shape[1]):
            centres[1, column] = centres[0, column]
            centres[0, column] = (lows[leaf, column] + highs[leaf, column]) / 2
        step = np.sqrt(_square(centres, 0, centres, 1)) if leaf > leaves.start else np.inf
        size, rows_inside = _gather(boxes, copies_before, centres, core, step, ring)
        core = np.sqrt(_core_square(centres[0], ring, size, min_samples - rows_inside))

        # A point's sphere lies this far off at most, and its radius differs by as much again.
        to_corner = np.sqrt(_to_box(lows, highs, leaf, centres, 0)[1])
        size, rows_inside = _gather(boxes, copies_before, centres, core, 2 * to_corner, ring)
        for point in range(starts[leaf], stops[leaf]):
            square = _core_square(points[point], ring, size, min_samples - rows_inside)
            found[point - first_point] = square
    return found


@kernel()
def _gather(
    boxes: Boxes, copies_before: NDArray, centres: NDArray, radius: float, reach: float, ring: Ring
) -> tuple[int, float]:
    """Fill the `ring` with the points that are within `reach` of a sphere around `centres[0]`.

    It returns how many they are, and how many rows lie further in.
    """
    points, starts, stops, lows, highs, _ = boxes
    slack = RING_SLACK * (radius + reach)
    inner = max(radius - reach - slack, 0.0) ** 2
    outer = (radius + reach + slack) ** 2
    size = 0
    rows_inside = 0.0
    stack = np.empty(STACK_SIZE, np.int64)
    stack[0] = 0
    top = 1
    while top:
        top -= 1
        node = stack[top]
        nearest, furthest = _to_box(lows, highs, node, centres, 0)
        if nearest > outer:
            continue
        left = 2 * node + 1
        if furthest < inner:
            rows_inside += copies_before[stops[node]] - copies_before[starts[node]]
        elif left < len(starts):
            top = _push_children(stack, top, left, True)
        else:
            for point in range(starts[node], stops[node]):
                square = _square(centres, 0, points, point)
                copies = copies_before[point + 1] - copies_before[point]
                # To avoid a branch, every point is written, and one off the ring overwritten.
                for column in range(points.shape[1]):
                    ring.columns[column, size] = points[point, column]
                ring.copies[size] = copies
                size += (inner <= square) & (square <= outer)
                rows_inside += copies * (square < inner)
    return size, rows_inside


@kernel()
def _core_square(place: NDArray, ring: Ring, size: int, needed: float) -> float:
    """The squared distance from a place within which the ring has the rows that are `needed`."""
    squares = ring.squares[:size]
    squares[:] = 0
    for column, coordinate in enumerate(place):
        values = ring.columns[column]
        for item in range(size):
            squares[item] += (values[item] - coordinate) ** 2
    return _select(squares, ring.copies, needed)


@kernel(fastmath=True)
def _select(values: NDArray, weights: NDArray, needed: float) -> float:
    """The least value up to which the weights add up to `needed`, by interpolation search.

    Positive floats are ordered as their bits are, and the processor compares many of those at once.
    """
    bits = values.view(np.int64)
    low = high = bits[0]
    before = through = 0.0  # The weight of the values under `low`, and of those up to `high`.
    for item in range(len(bits)):
        low = min(low, bits[item])
        high = max(high, bits[item])
        through += weights[item]
    n_guesses = 0
    while low < high:
        n_guesses += 1
        guess = low + (high - low) // 2
        if n_guesses <= LUCKY_GUESSES or n_guesses % 2:
            share = (needed - before) / (through - before)
            value = np.float64((1 - share) * _as_float(low) + share * _as_float(high))
            guess = max(low, min(value.view(np.int64), high - 1))
        total, below, above = 0.0, low, high
        for item in range(len(bits)):
            is_below = bits[item] <= guess
            total += weights[item] * is_below
            below = max(below, bits[item] if is_below else low)
            above = min(above, high if is_below else bits[item])
        if total == needed:
            return _as_float(below)
        if total > needed:
            high, through = below, total
        else:
            low, before = above, total
    return _as_float(high)


@kernel(inline="always")
def _as_float(bits: int) -> float:
    return np.int64(bits).view(np.float64)
