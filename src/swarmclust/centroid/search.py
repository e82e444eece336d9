"""From an estimator's fitness and optimizer to the search that is run."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from math import ceil
from typing import Any

import numpy as np
from numpy.random import Generator
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted

from swarmclust._checks import (
    check_choice,
    check_count,
    check_memory,
    check_rows,
    check_seed,
    with_n_clusters,
)
from swarmclust._runtime import progress, spans
from swarmclust.centroid.kernels import Array, Indices, move_to_means
from swarmclust.centroid.memetic import Memetic
from swarmclust.centroid.objective import Formula, Objective
from swarmclust.centroid.rows import Rows
from swarmclust.optimize import OPTIMIZERS, Optimizer, minimize
from swarmclust.papers import paper_a

PLAIN_EVALUATIONS = 4000
SEEDED_EVALUATIONS = 10_000
# The rest of the first population is uniform, in case the fitness wants something else entirely.
N_SCATTERED = 12


@dataclass(kw_only=True, eq=False, repr=False)
class CentreSearch(BaseEstimator):
    """What both estimators do: search for centres, and record how the search went."""

    fitness: str | Callable[..., float] = "kmeans"
    optimizer: Any = "memetic"
    max_evaluations: int | None = None
    patience: int | None = None
    penalty_weight: float = 1.0
    squared: bool = True
    as_printed: bool = False
    supervised_scale: str = "relative"
    random_state: Any = None

    def _search(
        self, rows: Rows, K: int, classes: Indices | None, init: Array | None, **arguments: NDArray
    ) -> Array:
        """The best K centres found. A custom fitness is also given `arguments`."""
        for name in ("max_evaluations", "patience"):
            if getattr(self, name) is not None:
                check_count(name, getattr(self, name))
        n, d = rows.X.shape
        # Copies of the rows and each thread's row state; the pairs of centres; the population.
        needed = n * (56 * d + 200) + 64 * K**2 + 2000 * K * d
        job = f"A search for {K:,} centres among {n:,} × {d:,} values"
        check_memory(needed, job, "Fit on a sample and predict the rest, or ask for fewer centres.")
        objective = self._objective(rows, K, classes, arguments)
        memetic, rng = self._memetic(), check_seed(self.random_state)

        if memetic and self._is_kmeans():
            result = memetic.run(rows, K, rng, init, self.max_evaluations, self.patience)
            # Far from the origin the centres are rounded on their way back, so score them again.
            value = float(objective(result.x[None])[0])
            history = np.append(np.maximum(result.history[:-1], value), value)
            result = replace(result, fitness=value, history=history)
        else:
            optimizer, budget = self.optimizer, PLAIN_EVALUATIONS
            starts = np.empty((0, K, d)) if init is None else init[None]
            if memetic:
                # Its local search minimises only k-means's sum, so here it just suggests starts.
                kmeans = replace(memetic, effort=memetic.effort / 4).run(rows, K, rng, init).x
                starts = np.concatenate([starts, _guesses(rows, kmeans, self.fitness, classes)])
                starts = starts[np.argsort(objective(starts), kind="stable")]
                starts = np.concatenate([starts, _scatter(starts[0], rows, rng)])
                # DE accepts ties, which carries it over the plateaus of an error rate.
                optimizer = "de" if self.fitness == "supervised" else "pso"
                budget = ceil(memetic.effort * SEEDED_EVALUATIONS)
            result = minimize(
                lambda points: objective(points.reshape(len(points), K, -1)),
                np.tile(rows.X.min(axis=0), K),
                np.tile(rows.X.max(axis=0), K),
                optimizer=optimizer,
                max_evaluations=self.max_evaluations or budget,
                random_state=rng,
                patience=self.patience,
                starts=starts.reshape(len(starts), K * d),
            )
        self.fitness_, self.history_ = result.fitness, result.history
        self.n_evaluations_, self.stop_reason_ = result.n_evaluations, result.stop_reason
        return result.x.reshape(K, -1)

    def _objective(
        self, rows: Rows, K: int, classes: Indices | None, arguments: dict[str, NDArray]
    ) -> Objective:
        options = self.penalty_weight, self.squared, self.as_printed, self.supervised_scale
        if not callable(self.fitness):
            return Formula(self.fitness, *options).objective(rows, K, classes)
        X, fitness = rows.X.view(), with_n_clusters(self.fitness, K)
        X.flags.writeable = False
        return lambda swarm: np.array([float(fitness(X, z, **arguments)) for z in swarm])

    def _is_kmeans(self) -> bool:
        return self.fitness == "kmeans" and self.squared

    def _memetic(self) -> Memetic | None:
        """The memetic search that `optimizer` stands for, or None for a plain optimizer."""
        if not isinstance(self.optimizer, Memetic | Optimizer):
            check_choice("optimizer", self.optimizer, ["memetic", *OPTIMIZERS])
        chosen = Memetic() if self.optimizer == "memetic" else self.optimizer
        return chosen if isinstance(chosen, Memetic) else None

    def _check_new_rows(self, X: ArrayLike) -> NDArray[np.floating]:
        check_is_fitted(self, "cluster_centers_")
        return check_rows(X, self, reset=False)


def _guesses(rows: Rows, kmeans: Array, fitness: object, classes: Indices | None) -> list[Array]:
    """The optima of Eq. 8 and Eq. 7, and the class means or fuzzy c-means where they apply."""
    guesses = [kmeans, np.tile(rows.mean, (len(kmeans), 1))]
    if fitness == "fuzzy":
        guesses.append(_fuzzy_c_means(rows, kmeans))
    if classes is not None and classes.max() < len(kmeans):
        guesses.append(kmeans.copy())
        move_to_means(rows.X, rows.weights, guesses[-1], classes)
    return guesses


def _scatter(centres: Array, rows: Rows, rng: Generator) -> Array:
    """Variations on a good guess, each centre moved part of the way to a random row."""
    targets = rows.X[rng.integers(len(rows.X), size=(N_SCATTERED, len(centres)))]
    return centres + rng.random((N_SCATTERED, 1, 1)) ** 2 * (targets - centres)


def _fuzzy_c_means(rows: Rows, centres: Array) -> Array:
    """Bezdek's alternating updates with m = 2, each of which lowers the fuzzy fitness."""
    reach = 1e-7 * np.ptp(rows.X, axis=0)
    for _ in progress(range(300), label="Fuzzy c-means"):
        shift, mass = np.zeros_like(centres), np.zeros((len(centres), 1))
        for start, stop in spans(len(rows.X), 1 + 2**20 // centres.size):
            offsets = rows.X[start:stop, None] - centres
            distances = np.einsum("ika,ika->ik", offsets, offsets)
            pull = rows.weights[start:stop, None] * paper_a.fuzzy_weights(distances)
            shift += np.einsum("ik,ika->ka", pull, offsets)
            mass[:, 0] += pull.sum(axis=0)
        step = np.divide(shift, mass, out=np.zeros_like(shift), where=mass > 0)
        centres = centres + step
        if (np.abs(step) <= reach).all():
            break
    return centres
