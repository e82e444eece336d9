"""The whole method, in order: prepare, candidates, measures, fitness, and the choice."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import softmax

from swarmclust.auto import fitness
from swarmclust.auto.candidates import build_pool
from swarmclust.auto.clusters import Clusters
from swarmclust.auto.measures import measure
from swarmclust.auto.summary import Summary

# The belief in a single cluster from which that is the answer. It is under a half because groups
# that are not there mislead more than groups that are missed.
NO_STRUCTURE = 0.35
CLEAR = 0.9  # The soundness of the borders from which groups are clear.
TOO_FEW = 60  # With fewer rows, finding no groups says little.
SMALLEST_CLUSTER = 3  # Observations, unless K is given.
OWN_SCORE = 0.03  # Beside the expected agreement, which hardly notices a small cluster.


class Judgement(NamedTuple):
    """The scored pool. Each field has a row for each candidate, the single cluster first."""

    labels: NDArray
    found_by: NDArray
    agreement: NDArray
    smallest: NDArray  # The size of its smallest cluster.
    inputs: NDArray
    scores: NDArray
    expected_ari: NDArray
    soundness: NDArray

    @property
    def structure(self) -> float:
        """The belief that there is more than one group."""
        return float(1 - softmax(self.scores)[0])

    @property
    def has_groups(self) -> bool:
        return self.structure > 1 - NO_STRUCTURE and any(self.smallest[1:] >= SMALLEST_CLUSTER)

    def choose(
        self, counts: NDArray, wanted: int | None, is_allowed: NDArray | bool = True
    ) -> tuple[int, NDArray]:
        """The winner, and each candidate's chance of being the best, given the `wanted` count."""
        if wanted:
            misses = np.where(counts > wanted, 1e9 + counts, wanted - counts)
        else:
            misses = ((counts > 1) != self.has_groups) * 2.0 + (self.smallest < SMALLEST_CLUSTER)
        misses = np.where(counts > 0, misses, np.inf)
        beliefs = softmax(np.where(misses == misses.min(), self.scores, -np.inf))
        misses = np.where(is_allowed, misses, np.inf)
        # The best candidate is a consensus: it agrees most with those that are believed.
        values = self.agreement @ beliefs + OWN_SCORE * self.scores
        return int(np.argmax(np.where(misses == misses.min(), values, -np.inf))), beliefs

    def verdict(self, winner: int, n_rows: int) -> str:
        if not self.has_groups:
            return "too few rows" if n_rows < TOO_FEW else "none"
        is_clear = winner and self.soundness[winner] >= CLEAR
        return "clear groups" if is_clear else "overlapping groups"


def judge(summary: Summary, wanted: tuple[int, ...] = ()) -> Judgement:
    pool = build_pool(summary, wanted)
    clusters, weights = Clusters(summary, pool), fitness.shipped_weights()
    inputs = fitness.network_inputs(weights, measure(clusters), clusters.counts, clusters.agreement)
    outputs = fitness.evaluate(weights, inputs)
    smallest = clusters.least(clusters.sizes)
    return Judgement(pool.labels, pool.found_by, clusters.agreement, smallest, inputs, *outputs)
