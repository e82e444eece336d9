"""A fitness as a search needs it: a fast function of a whole swarm, of shape (m, K, A)."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache, partial

import numpy as np
from numpy.typing import ArrayLike

from swarmclust._checks import check_choice, check_flag, check_number
from swarmclust._runtime import in_threads, spans
from swarmclust.auto.learned import LearnedFitness
from swarmclust.centroid.kernels import FUZZY, NEAREST, SUM, Array, Indices
from swarmclust.centroid.rows import Rows
from swarmclust.papers import paper_a

FITNESSES = ("basic", "fuzzy", "kmeans", "separated", "supervised")  # Paper A's.
SUPERVISED_SCALES = ("relative", "code", "none")
PAIR_BYTES = 64  # Times K², the memory of Algorithm 1's list of pairs.
FEWEST_FOR_THREADS = 10_000  # Rows. With fewer, labelling them is too little work for a thread.

Objective = Callable[[Array], Array]


@dataclass(frozen=True)
class Formula:
    """One of `FITNESSES` as we interpret it, or "learned". `SwarmKMeans` describes the fields."""

    name: str
    penalty_weight: float = 1.0
    squared: bool = True
    as_printed: bool = False
    supervised_scale: str = "relative"

    def __post_init__(self) -> None:
        check_choice("fitness", self.name, (*FITNESSES, "learned"))
        check_number("penalty_weight", self.penalty_weight, 0)
        check_flag("squared", self.squared)
        check_flag("as_printed", self.as_printed)
        check_choice("supervised_scale", self.supervised_scale, SUPERVISED_SCALES)

    def objective(self, rows: Rows, n_centres: int, classes: Indices | None = None) -> Objective:
        """The fitness on these rows, with all that depends only on them done once."""
        if self.name == "learned":
            return _learned(rows, n_centres)
        rule = {"basic": SUM, "fuzzy": FUZZY}.get(self.name, NEAREST)
        distances = partial(rows.distance_sums, rule=rule, squared=bool(self.squared))
        if self.name == "separated":
            penalty = separation(rows, n_centres, self.as_printed)
            return lambda swarm: distances(swarm) + self.penalty_weight * penalty(swarm)
        if self.name == "supervised":
            assert classes is not None
            return _supervised(rows, classes, distances, self.supervised_scale)
        return distances


def _learned(rows: Rows, n_centres: int) -> Objective:
    learned = LearnedFitness(rows.X, rows.weights, n_centres)
    is_small = len(rows.X) < FEWEST_FOR_THREADS

    def fitness(centres: Array) -> float:
        return learned(rows.labels(centres))

    return lambda swarm: np.array(list(in_threads(fitness, swarm, serial=is_small)))


def separation(rows: Rows, n_centres: int, as_printed: bool) -> Objective:
    """Penalty 1 (Eq. 9) on these rows."""
    pairs = np.array(paper_a.algorithm_1(n_centres, as_printed=as_printed))
    ranges = np.ptp(rows.X, axis=0)

    def penalty(swarm: Array) -> Array:
        # A few pairs at a time, since all of them would take m·K²·A values.
        pairs_at_once = 1 + 2**14 // swarm[:, 0].size
        total = np.zeros(len(swarm))
        for start, stop in spans(len(pairs), pairs_at_once):
            total += paper_a.penalty_1(swarm, ranges, pairs[start:stop])
        return total

    return penalty


def check_classes(y: ArrayLike | None, n_rows: int) -> Indices:
    """Classes numbered from 0, in sorted order."""
    if y is None:
        raise ValueError("fitness='supervised' needs the rows' classes. Call fit(X, y).")
    y = np.asarray(y)
    if y.shape != (n_rows,):
        raise ValueError(f"y has shape {y.shape} but X has {n_rows} rows. Give each a class.")
    try:
        if np.any(y != y):
            raise ValueError("y contains NaN. Drop those rows, or give them a class.")
        return np.unique(y, return_inverse=True)[1]
    except TypeError as error:
        raise ValueError(f"y has missing classes, or mixes text and numbers: {error}") from error


def _supervised(rows: Rows, classes: Indices, distances: Objective, scale: str) -> Objective:
    """Eq. 8 with penalty 2. The print gives their weights, but not their units."""
    distance_unit = distances(rows.mean[None, None])[0] if scale == "relative" else 1.0
    error_factor = 2 * np.ptp(rows.X, axis=0).sum() if scale == "code" else 1.0
    count = rows.class_counter(classes)
    n_rows = rows.weights.sum()

    @lru_cache(256)  # Near an optimum, many particles divide the rows alike.
    def error(counts: bytes, n_centres: int) -> float:
        return paper_a.penalty_2(np.frombuffer(counts).reshape(n_centres, -1), n_rows)

    def fitness(swarm: Array) -> Array:
        errors = np.array([error(counts.tobytes(), len(counts)) for counts in count(swarm)])
        sums = distances(swarm)
        with np.errstate(divide="ignore", invalid="ignore"):
            sums = np.where(sums > 0, sums / distance_unit, 0.0)  # 0/0 counts as 0.
        return paper_a.weighted_sum(sums, error_factor * errors)

    return fitness
