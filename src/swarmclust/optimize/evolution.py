"""The thesis's other optimizers in their textbook forms, then baselines from neither source."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from swarmclust.optimize.interface import (
    Array,
    Positive,
    Search,
    Settings,
    Share,
    Size,
    Task,
    Weight,
    confine,
    others,
)


@dataclass(frozen=True, kw_only=True)
class GA(Settings):
    """Real-coded and elitist: binary tournaments, blend crossover (BLX-α), Gaussian mutation."""

    crossover_rate: Share = 0.9
    alpha: Weight = 0.5
    mutation_rate: Share = 0.1
    mutation_scale: Weight = 0.1

    def search(self, task: Task) -> Search:
        x = task.first_positions(self.size)
        fitness = yield x
        while True:
            elite = fitness.argmin()
            children = self.children(x, fitness, task.rng)
            fitness = np.append(fitness[elite], (yield children))
            x = np.vstack([x[elite], children])

    def children(self, x: Array, fitness: Array, rng: Generator) -> Array:
        first, second = rng.integers(0, self.size, (2, 2, self.size - 1))
        mother, father = x[np.where(fitness[first] <= fitness[second], first, second)]
        blend = (1 + 2 * self.alpha) * rng.random(mother.shape) - self.alpha
        crosses = rng.random((len(mother), 1)) < self.crossover_rate
        mutates = rng.random(mother.shape) < self.mutation_rate
        mutation = self.mutation_scale * rng.standard_normal(mother.shape)
        return confine(mother + crosses * blend * (father - mother) + mutates * mutation, mother)


@dataclass(frozen=True, kw_only=True)
class DE(Settings):
    """Differential evolution, rand/1/bin (Storn and Price 1997), with F as `weight`."""

    weight: Positive = 0.5
    crossover_rate: Share = 0.9
    smallest_size: ClassVar[int] = 4

    def search(self, task: Task) -> Search:
        x = task.first_positions(self.size)
        fitness = yield x
        while True:
            trials = self.trials(x, task.rng)
            x, fitness = survivors(x, fitness, trials, (yield trials))

    def trials(self, x: Array, rng: Generator) -> Array:
        own = np.arange(self.size)
        offsets = 1 + np.argsort(rng.random((self.size, self.size - 1)), axis=1)[:, :3]
        a, b, c = x[(own + offsets.T) % self.size]
        crosses = crossings(rng, x.shape, self.crossover_rate)
        return confine(np.where(crosses, a + self.weight * (b - c), x), x)


def crossings(rng: np.random.Generator, shape: tuple[int, ...], rate: float | Array) -> NDArray:
    """Binomial crossover: which coordinates come from the mutant. Each member has at least one."""
    crosses = rng.random(shape) < rate
    crosses[np.arange(shape[0]), rng.integers(0, shape[1], shape[0])] = True
    return crosses


def survivors(x: Array, fitness: Array, trials: Array, trial_fitness: Array) -> tuple[Array, Array]:
    """A trial replaces its parent unless it is worse. Accepting ties lets DE cross plateaus."""
    kept = np.where((trial_fitness <= fitness)[:, None], trials, x)
    return kept, np.minimum(trial_fitness, fitness)


@dataclass(frozen=True, kw_only=True)
class ABC(Settings):
    """Artificial bee colony (Karaboga and Basturk 2007): `size` food sources, twice as many bees.

    A source is abandoned after `limit` · `size` · n_dims visits that did not improve it.
    """

    size: int = 20
    limit: Weight = 1.0

    def search(self, task: Task) -> Search:
        x = task.first_positions(self.size)
        fitness = yield x.copy()
        failures = np.zeros(self.size, dtype=int)

        def visit(sources: NDArray[np.intp]) -> Search:
            points = self.neighbours(x, sources, task.rng)
            for i, point, value in zip(sources, points, (yield points), strict=True):
                failures[i] += 1
                if value < fitness[i]:
                    x[i], fitness[i], failures[i] = point, value, 0

        while True:
            yield from visit(np.arange(self.size))  # Employed bees.
            onlookers = task.rng.choice(self.size, self.size, p=self.attraction(fitness))
            yield from visit(onlookers)
            if failures.max() > self.limit * x.size:
                spent, scout = failures.argmax(), task.rng.random((1, task.n_dims))
                x[spent], fitness[spent], failures[spent] = scout[0], (yield scout)[0], 0

    def neighbours(self, x: Array, sources: NDArray[np.intp], rng: Generator) -> Array:
        """Move one coordinate of each source towards or away from another source."""
        points, partners = x[sources], others(rng, sources, self.size)
        column = rng.integers(0, x.shape[1], len(sources))
        phi = 2 * rng.random(len(sources)) - 1
        points[np.arange(len(sources)), column] += phi * (x[sources, column] - x[partners, column])
        return confine(points, x[sources])

    @staticmethod
    def attraction(fitness: Array) -> Array:
        """Each source's chance of an onlooker: in proportion to 1/(1 + f), or 1 + |f| if f < 0."""
        magnitude = 1 + np.minimum(np.abs(fitness), 1e150)  # Infinite values must not give NaN.
        quality = np.where(fitness < 0, magnitude, 1 / magnitude)
        return quality / quality.sum()


@dataclass(frozen=True, kw_only=True)
class RandomSearch(Settings):
    """Uniform draws, `size` at a time."""

    smallest_size: ClassVar[int] = 1

    def search(self, task: Task) -> Search:
        yield task.first_positions(self.size)
        while True:
            yield task.rng.random((self.size, task.n_dims))


@dataclass(frozen=True, kw_only=True)
class CMAES(Settings):
    """CMA-ES from the `cmaes` library, restarted with twice the population (IPOP).

    `size` is 4 + 3 ln d by default, and `sigma` is the first step as a share of the box.
    """

    size: int | None = None  # type: ignore[assignment]
    sigma: Positive = 0.2
    smallest_size: ClassVar[int] = 4

    def search(self, task: Task) -> Search:
        from cmaes import CMA  # It imports scipy.stats, which takes a second.

        x = task.first_positions(self.size or 4 + int(3 * np.log(task.n_dims)))
        while True:
            mean, seed = x[(yield x).argmin()], int(task.rng.integers(2**32))
            strategy = CMA(mean, self.sigma, seed=seed, population_size=len(x))
            while not strategy.generation or not strategy.should_stop():
                x = np.array([strategy.ask() for _ in x])
                # Mirrored at the walls, since the library would draw again up to a hundred times.
                fitness = yield np.abs((x + 1) % 2 - 1)
                # With ranks, neither the objective's unit nor an infinite value causes a restart.
                strategy.tell(list(zip(x, np.sort(fitness).searchsorted(fitness), strict=True)))
            x = task.rng.random((2 * len(x), task.n_dims))


@dataclass(frozen=True, kw_only=True)
class LSHADE(Settings):
    """DE that learns F and CR from its successes as it shrinks (Tanabe and Fukunaga 2014).

    The defaults are the paper's, with a first `size` of 18 d. They suit budgets near 10,000 d.
    """

    size: int | None = None  # type: ignore[assignment]
    memory: Size = 6
    best_share: Share = 0.11
    archive_ratio: Weight = 2.6
    smallest_size: ClassVar[int] = 4

    def search(self, task: Task) -> Search:
        first_size, rng = self.size or 18 * task.n_dims, task.rng
        x = task.first_positions(first_size)
        fitness = yield x
        archive, means, slot = x[:0], np.full((self.memory, 2), 0.5), 0
        while True:
            size = round(first_size + (self.smallest_size - first_size) * task.spent)
            best_first = np.argsort(fitness, kind="stable")[:size]
            x, fitness = x[best_first], fitness[best_first]
            archive = rng.permutation(archive)[: round(self.archive_ratio * size)]
            F, CR = self.rates(means[rng.integers(self.memory, size=size)], rng)
            trials = self.trials(x, archive, F, CR, rng)
            trial_fitness = yield trials
            if (won := trial_fitness < fitness).any():
                gain = np.minimum(fitness[won] - trial_fitness[won], 1e300)
                means[slot] = lehmer_means(np.column_stack([F, CR])[won], gain / gain.max())
                archive, slot = np.vstack([archive, x[won]]), (slot + 1) % self.memory
            x, fitness = survivors(x, fitness, trials, trial_fitness)

    @staticmethod
    def rates(means: Array, rng: Generator) -> tuple[Array, Array]:
        """F is Cauchy and CR normal, around remembered means. A mean CR of 0 gives exactly 0."""
        F = np.zeros(len(means))
        while (again := F <= 0).any():
            F[again] = means[again, 0] + 0.1 * rng.standard_cauchy(again.sum())
        return np.minimum(F, 1), rng.normal(means[:, 1], 0.1).clip(0, 1) * (means[:, 1] > 0)

    def trials(self, x: Array, archive: Array, F: Array, CR: Array, rng: Generator) -> Array:
        """current-to-pbest/1/bin, for a population that is sorted best first."""
        own, pool = np.arange(len(x)), np.vstack([x, archive])
        pbest = rng.integers(max(2, round(self.best_share * len(x))), size=len(x))
        r1, r2 = others(rng, own, len(x)), own.copy()
        while (again := (r2 == own) | (r2 == r1)).any():
            r2[again] = rng.integers(len(pool), size=again.sum())
        mutants = x + F[:, None] * (x[pbest] - x + x[r1] - pool[r2])
        return confine(np.where(crossings(rng, x.shape, CR[:, None]), mutants, x), x)


def lehmer_means(values: Array, weights: Array) -> Array:
    """Σ w v² / Σ w v for each column, and 0 for a column of zeros."""
    return weights @ values**2 / np.maximum(weights @ values, 1e-300)
