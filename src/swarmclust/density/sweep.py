"""`optimizer="sweep"`: a deterministic search along the step functions of `eps`.

If the fitness needs labels, only the most promising gaps between the steps are labelled.
"""

import heapq
from collections.abc import Iterator
from itertools import cycle, islice

import numpy as np
from numpy.typing import NDArray

from swarmclust._runtime import in_threads, progress
from swarmclust.density.agreement import Agreement
from swarmclust.density.fitness import Fitness, Terms
from swarmclust.density.steps import Range, real_gaps, rounding_of
from swarmclust.graph.hierarchy import FEWEST_FOR_THREADS

COUNTS_PER_TREE = 3
FEWEST_TRIALS_PER_TREE = 10
SLOPES = (0.0, 0.03, 0.1, 0.3, 1.0, 3.0)
HOPELESS = 1e3  # Stands in for an infinite label part, so that longer stretches still go first.
SHARE_FOR_BORDERS = 0.1


def sweep(fitness: Fitness, eps_range: Range, low: int, high: int, budget: int) -> list[Terms]:
    """The trials. Where several tie for the best, the first of them is the one to take."""
    visited = fitness.index.distinct_min_samples(low, high)
    if isinstance(fitness, Agreement):
        visited = fitness.thinned(visited)
    if fitness.needs_labels:
        # A budget spread over too many trees would get past the first guess on none.
        count = min(len(visited), max(2, budget // FEWEST_TRIALS_PER_TREE))
        visited = [visited[round(i)] for i in np.linspace(0, len(visited) - 1, count)]
    fitness.index.hierarchy.prepare(visited)
    if fitness.needs_labels:
        trials = _by_labelling(fitness, eps_range, visited, budget)
        return list(progress(trials, label="sweep", total=budget))
    serial = len(fitness.index.points) < FEWEST_FOR_THREADS
    lists = in_threads(lambda m: _shortlist(fitness, eps_range, m), visited, serial=serial)
    ranked = [e for part in progress(lists, label="sweep", total=len(visited)) for e in part]
    return [trial for *_, trial in sorted(ranked, key=lambda entry: entry[:2])][:budget]


def _shortlist(fitness: Fitness, eps_range: Range, min_samples: int) -> list[tuple]:
    """A tree's exact optimum, then the best gap for a few other numbers of clusters."""
    steps, terms = fitness.profile(min_samples)
    gaps = real_gaps(fitness.index, steps, eps_range)
    # Rounded, so that the last bits of a sum cannot choose between equals. Width does instead.
    values, counts = terms["fitness"][gaps.step].round(10), steps.n_clusters[gaps.step]
    entries: list[tuple] = []
    while len(entries) < COUNTS_PER_TREE and (best := values.min()) < np.inf:
        gap = np.argmax(np.where(values == best, widths := gaps.width.round(6), -1))
        entries.append((best, -widths[gap], fitness.trial(float(gaps.eps[gap]), min_samples)))
        values[counts == counts[gap]] = np.inf
    del fitness.profiles[min_samples]  # They are large, and each is needed once.
    return entries


def _by_labelling(
    fitness: Fitness, eps_range: Range, visited: list[int], budget: int
) -> Iterator[Terms]:
    """Search the gaps, then the changes within the best of them that no step function shows."""
    trials = []
    main_budget = budget - int(SHARE_FOR_BORDERS * budget)
    for trial in islice(_best_first(fitness, eps_range, visited), main_budget):
        trials.append(trial)
        yield trial
    ranked = (trials[i] for i in np.argsort([trial["fitness"] for trial in trials], kind="stable"))
    others = (
        fitness.trial(eps, int(trial["min_samples"]))
        for trial in islice(ranked, budget - main_budget)
        for eps in _rest_of_gap(fitness, eps_range, trial["eps"], int(trial["min_samples"]))
    )
    yield from islice(others, budget - len(trials))


def _rest_of_gap(
    fitness: Fitness, eps_range: Range, eps: float, min_samples: int
) -> Iterator[float]:
    """An `eps` for each other labelling in this gap. They differ in contested border rows."""
    index, steps = fitness.index, fitness.profile(min_samples)[0]
    step = steps.at(index.radius(eps))
    ends = index.eps(np.append(steps.radii[step : step + 2], np.inf)[:2]).clip(*eps_range)
    start = index.eps_interval(eps, min_samples)
    for side, direction in enumerate((-1, 1)):
        edge = start[side]
        while 0 < edge < np.inf:
            beyond = edge + 2 * direction * rounding_of(index, edge)
            if not ends[0] < beyond < ends[1]:
                break
            yield beyond
            edge = index.eps_interval(beyond, min_samples)[side]


class _Line:
    """One tree's gaps, in order of `eps`, and the label part of the fitness where it is known."""

    def __init__(self, fitness: Fitness, eps_range: Range, m: int) -> None:
        steps, terms = fitness.profile(m)
        gaps = real_gaps(fitness.index, steps, eps_range)
        self.min_samples, self.eps, self.known = m, gaps.eps, terms["fitness"][gaps.step]
        # How far the clustering has changed: rows taken in, and clusters gained or lost.
        counts = steps.n_clusters[gaps.step]
        changes = np.abs(np.diff(np.log1p(counts), prepend=0)) + 1 / (len(counts) + 1)
        self.travel: NDArray = np.cumsum(changes) - terms["f_noise"][gaps.step]
        self.label_part: dict[int, float] = {}


def _best_first(fitness: Fitness, eps_range: Range, visited: list[int]) -> Iterator[Terms]:
    """Branch and bound over the stretches of each line that lie between scored gaps.

    A stretch could hold its lowest step part, plus the better label part of its two ends, less a
    slope times its length. No one slope suits all data, so several take turns, as in DIRECT. A
    stretch is dropped only when it provably cannot win.
    """
    lines = [_Line(fitness, eps_range, m) for m in visited]
    queues: list[list[tuple]] = [[] for _ in SLOPES]
    split: set[tuple[int, int, int]] = set()
    best = np.inf

    def offer(number: int, left: int, right: int) -> None:
        """Queue the gaps strictly between `left` and `right`."""
        if right - left < 2:
            return
        line = lines[number]
        lowest = line.known[left + 1 : right].min()
        ends = [line.label_part[end] for end in (left, right) if end in line.label_part]
        hope = min(min(ends), HOPELESS) if ends else -np.inf
        length = line.travel[min(right, len(line.eps) - 1)] - line.travel[max(left, 0)]
        for slope, queue in zip(SLOPES, queues, strict=True):
            priority = lowest + max(hope - slope * length, fitness.lowest_label_part)
            heapq.heappush(queue, (priority, -length, lowest, number, left, right))

    for number, line in enumerate(lines):
        offer(number, -1, len(line.eps))
    for queue in cycle(queues):
        while queue:
            *_, lowest, number, left, right = heapq.heappop(queue)
            can_win = best == np.inf or lowest + fitness.lowest_label_part < best
            if can_win and (number, left, right) not in split:
                break
        else:
            return
        split.add((number, left, right))
        line = lines[number]
        gap = _next_gap(line, left, right)
        yield (trial := fitness.trial(line.eps[gap], line.min_samples))
        value = np.fmin(trial["fitness"], np.inf)  # NaN ranks last.
        best = min(best, value)
        line.label_part[gap] = value - line.known[gap] if value < np.inf else np.inf
        offer(number, left, gap)
        offer(number, gap, right)


def _next_gap(line: _Line, left: int, right: int) -> int:
    """The lowest step part in the middle half of a stretch; of equals, the most central."""
    travel, known = line.travel[left + 1 : right], line.known[left + 1 : right]
    off_centre = np.abs(travel - (travel[0] + travel[-1]) / 2)
    allowed = off_centre <= max(off_centre.min(), (travel[-1] - travel[0]) / 4)
    if left < 0 and right == len(line.eps):
        allowed[:] = True
    choices = np.flatnonzero(allowed & (known == known[allowed].min()))
    return left + 1 + int(choices[off_centre[choices].argmin()])
