"""The learned fitness: a few small networks that turn a pool's measures into beliefs.

Notebook 11 trains them on generated data, and writes weights.npz.
"""

from collections.abc import Mapping
from functools import cache
from importlib.resources import files

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit

from swarmclust.auto.measures import NAMES

Weights = Mapping[str, NDArray]
N_LAYERS = 3


@cache
def shipped_weights() -> Weights:
    with files(__package__).joinpath("weights.npz").open("rb") as file:
        return dict(np.load(file))


def network_inputs(
    weights: Weights, measures: NDArray, counts: NDArray, agreement: NDArray
) -> NDArray:
    """A candidate's standardised measures, and how they compare with those of other candidates.

    The others are the similar candidates with more clusters, those with fewer, and the highest of
    the pool. A small lag behind the highest often decides, so an arcsinh magnifies it.
    """
    scores = ((measures - weights["mean"]) / weights["scale"]).clip(-4, 4)
    own, more = scores[:, : len(NAMES)], counts - counts[:, None]
    similarity = (agreement.clip(0) ** 4 + 1e-6) / (1 + np.abs(more)) ** 2
    others = similarity * np.array([more > 0, more < 0]) + 1e-12 * np.eye(len(counts))
    finer, coarser = own - others @ own / others.sum(axis=2, keepdims=True)
    return np.hstack([scores, finer, coarser, np.arcsinh(20 * (own.max(axis=0) - own)) / 2 - 1.5])


def evaluate(weights: Weights, inputs: NDArray) -> tuple[NDArray, ...]:
    """Each candidate's score, its expected ARI with the true groups, and its borders' soundness.

    The soundness is 1 if no border cuts through a true group. The networks' logits are averaged.
    """
    for layer in range(N_LAYERS):
        inputs = inputs.clip(0) if layer else inputs
        inputs = inputs @ weights[f"w{layer}"] + weights[f"b{layer}"][:, None]
    return inputs.mean(axis=0)[:, 0], *expit(inputs.mean(axis=0)[:, 1:].T)
