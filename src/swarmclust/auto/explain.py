"""`AutoCluster.explain`: the verdict, the winner, its nearest rival, and what decided."""

from itertools import compress

import numpy as np
from numpy.typing import NDArray

from swarmclust.auto import fitness
from swarmclust.auto.candidates import FAMILIES
from swarmclust.auto.judgement import Judgement
from swarmclust.auto.measures import CONTEXT, NAMES

VERDICTS = {
    "clear groups": "The borders between the clusters are unlikely to cut through any group.",
    "overlapping groups": "Some borders may cut through groups, so rows near them are uncertain.",
    "none": "The rows show no structure that a single group would not show.",
    "too few rows": "Groups that overlap would leave no sign in so few rows, so there may be some.",
}


def describe(judgement: Judgement, candidate: int) -> str:
    """Such as "3 clusters (from k-means)"."""
    count = judgement.labels[candidate].max() + 1
    families = ", ".join(compress(FAMILIES, judgement.found_by[candidate]))
    return f"{count:,} clusters (from {families})" if count > 1 else "a single cluster"


def deciding_measures(judgement: Judgement, winner: int, rival: int) -> list[str]:
    """The two measures that cost the winner most when it is given the rival's value instead."""
    own, other = judgement.inputs[winner], judgement.inputs[rival]
    measure_of = np.r_[: len(NAMES), [-1] * len(CONTEXT), np.tile(np.arange(len(NAMES)), 3)]
    swapped = np.where(measure_of == np.arange(len(NAMES))[:, None], other, own)
    scores = fitness.evaluate(fitness.shipped_weights(), swapped)[0]
    return [NAMES[measure] for measure in np.argsort(scores)[:2]]


def explanation(
    labels: NDArray, verdict: str, judgement: Judgement, winner: int, rival: int, is_close: bool
) -> str:
    sizes, n_noise = np.bincount(labels + 1)[1:], int((labels < 0).sum())
    sentences = [f"Verdict: {verdict}.", VERDICTS[verdict]]
    if len(sizes) > 1:
        span = f"{sizes.min():,}" + f" to {sizes.max():,}" * bool(np.ptp(sizes))
        sentences.append(f"There are {len(sizes):,} clusters of {span} rows.")
        if verdict == "none":
            sentences.append("They are only a way of slicing the rows.")
    if n_noise:
        sentences.append(f"Of {len(labels):,} rows, {n_noise:,} are noise.")
    choice = describe(judgement, winner)
    sentences.append(f"Of {len(judgement.scores)} candidates, the choice is {choice}.")
    if rival != winner:
        first, second = deciding_measures(judgement, winner, rival)
        sentences.append(
            f"The nearest rival, {describe(judgement, rival)}, is "
            f"{'nearly as likely' if is_close else 'less likely'}. "
            f"The measures that favour the choice most are {first} and {second}."
        )
    return " ".join(sentences)
