"""One pool from the candidates of several views, so that a single choice is made among them."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import log_softmax, logsumexp, softmax

from swarmclust.auto.agreement import agreement_between
from swarmclust.auto.fitness import Scores
from swarmclust.auto.measures import Measures

# Each further view is one more chance to see groups that are not there. So its log odds of groups
# count for this much less than the raw view's, with which generated rows without groups stay whole
# about as often as in the raw view alone.
CAUTION = 4.0
TRUST = 5  # A view whose answers are expected to have 0.2 more ARI has e times the say.
HEAD_START = 0.5  # The user's own distance has about 1.6 times the say.


class Judged(NamedTuple):
    """Candidates, with what is known of them. The first is the single cluster."""

    labels: NDArray  # (n_candidates, n_observations), in the first view's order.
    view_of: NDArray  # (n_candidates,): the number of the view that each comes from.
    measures: Measures
    scores: Scores


def pooled(parts: Sequence[Judged]) -> Judged:
    """The candidates of all parts, with the single cluster only once.

    A view's say grows with its cautious belief in groups, and with the ARI that it expects of them.
    """
    if len(parts) == 1:
        return parts[0]

    def joined(arrays: Sequence[NDArray]) -> NDArray:
        return np.concatenate([arrays[0], *(array[1:] for array in arrays[1:])])

    scored = [parts[0].scores, *(_cautious(part.scores) for part in parts[1:])]
    log_odds = max(logsumexp(scores.logits[1:]) - scores.logits[0] for scores in scored)
    log_says = list(map(_log_say, scored))
    log_says[0] += HEAD_START
    log_beliefs = joined(log_says)
    log_beliefs[0] = logsumexp(log_beliefs[1:]) - log_odds

    all_labels, all_views, all_measures, all_scores = zip(*parts, strict=True)
    labels = joined(all_labels)
    fields = {
        name: joined([getattr(measures, name) for measures in all_measures])
        for name in set(Measures._fields) - {"agreement"}
    }
    measures = Measures(**fields, agreement=agreement_between(labels))
    scores = Scores(*map(joined, zip(*all_scores, strict=True)))._replace(logits=log_beliefs)
    return Judged(labels, joined(all_views), measures, scores)


def _cautious(scores: Scores) -> Scores:
    return scores._replace(logits=np.r_[scores.logits[0] + CAUTION, scores.logits[1:]])


def _log_say(scores: Scores) -> NDArray:
    """The log beliefs of one view's candidates, on a scale that all views share."""
    expected_ari = softmax(scores.logits[1:]) @ scores.expected_ari[1:]
    return log_softmax(scores.logits) + TRUST * expected_ari
