"""Choose: from the fitness's beliefs to one candidate."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import softmax

from swarmclust.auto.fitness import Scores
from swarmclust.auto.measures import Measures

# The belief in a single cluster from which that is the answer. It is under a half because groups
# that are not there mislead more than groups that are missed.
NO_STRUCTURE = 0.35
SMALLEST_CLUSTER = 3  # Observations, unless K is given.
OWN_SCORE = 0.01  # Beside the expected agreement, which hardly notices a small cluster.


class Choice(NamedTuple):
    winner: int
    beliefs: NDArray  # (n_candidates,): each one's chance of being the best, given K if it is.


def choose(
    measures: Measures,
    scores: Scores,
    n_clusters: int | None = None,
    counts: NDArray | None = None,
    is_allowed: NDArray | bool = True,
) -> Choice:
    """The consensus: the candidate that agrees most with those that are believed.

    Parameters
    ----------
    measures, scores
        Those of a `ScoredCandidates`.
    n_clusters : int, optional
        If no candidate has this many, those with the next fewer take part.
    counts : ndarray of shape (n_candidates,), optional
        The candidates' numbers of clusters, if small ones are not to count.
    is_allowed : ndarray of shape (n_candidates,), optional
        Which may win. The others still have their say.
    """
    counts = measures.counts if counts is None else counts
    if n_clusters:
        misses = np.where(counts > n_clusters, 1e9 + counts, n_clusters - counts)
        misses = misses + 0.5 * _drops_a_group(measures, scores, n_clusters)
    else:
        is_wrong_kind = (counts > 1) != has_groups(measures, scores)
        misses = 2.0 * is_wrong_kind + (measures.smallest < SMALLEST_CLUSTER)
    misses = np.where(counts > 0, misses, np.inf)
    beliefs = softmax(_among_nearest(scores.logits, misses))
    merits = measures.agreement @ beliefs + OWN_SCORE * scores.logits
    winner = _among_nearest(merits, np.where(is_allowed, misses, np.inf)).argmax()
    return Choice(int(winner), beliefs)


def has_groups(measures: Measures, scores: Scores) -> bool:
    return scores.structure > 1 - NO_STRUCTURE and any(measures.smallest[1:] >= SMALLEST_CLUSTER)


def _drops_a_group(measures: Measures, scores: Scores, n_clusters: int) -> NDArray[np.bool_]:
    """Which candidates get down to a K that is too small by calling a group noise."""
    natural = choose(measures, scores).winner
    extra_noise = measures.n_noise - measures.n_noise[natural]
    return (n_clusters < measures.counts[natural]) & (extra_noise > measures.smallest[natural] / 2)


def _among_nearest(values: NDArray, misses: NDArray) -> NDArray:
    """The values of the candidates that miss the request least, and −∞ for the others."""
    return np.where(misses == misses.min(), values, -np.inf)
