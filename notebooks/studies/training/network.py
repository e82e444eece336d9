"""Train the fitness's networks on examples, by backpropagation and AdamW."""

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit, softmax
from threadpoolctl import threadpool_limits

from studies.training.examples import Example
from swarmclust._runtime import in_threads, progress
from swarmclust.auto import fitness
from swarmclust.auto.measures import CONTEXT, NAMES

HIDDEN_UNITS = (96, 48)  # Eight such networks fit in a file of 260 kB.
N_OUTPUTS = 3  # The logits of the belief, the ARI and the soundness.
EPOCHS = 16
BATCH = 16  # Sets, each with all its candidates.
LEARNING_RATE = 3e-3  # At its highest. It rises for `WARM_UP` steps, and falls to 0 at the end.
WARM_UP = 30
WEIGHT_DECAY = 0.05
TEMPERATURE = 0.04  # A candidate that is this much worse is wanted e times less.
WORST_GROUP = 0.15  # The weight of the worst-matched group, which ARI hardly sees if it is small.
SHIFT = 0.4  # Each set's inputs are moved at random by this much, so that choices are steady.
HOPELESS = 0.25  # A set whose best candidate has a lower ARI teaches nothing.
SETS_FOR_SCALE = 2000  # Enough for the measures' means and standard deviations.


class Layer(NamedTuple):
    matrix: NDArray  # (n_inputs, n_outputs)
    bias: NDArray  # (n_outputs,)


class Lesson(NamedTuple):
    """What a network sees and should say, for the candidates of one set or of several in turn."""

    inputs: NDArray  # (n_candidates, n_inputs)
    beliefs: NDArray  # (n_candidates,). A set's add up to 1.
    beliefs_given_k: NDArray  # (n_candidates,), over those that are nearest to the true K.
    has_k: NDArray  # (n_candidates,): 1 for those.
    estimates: NDArray  # (n_candidates, 2): the ARI and the soundness.


def train(
    examples: Sequence[Example], n_networks: int, seed: int, without: Sequence[str] = ()
) -> dict[str, NDArray]:
    """The weights of `n_networks` networks, which do not see the measures named in `without`."""
    examples = [example for example in examples if example.quality.ari.max() > HOPELESS]
    names = np.array(NAMES + CONTEXT)
    values = np.vstack([e.precise_measures().values for e in examples[:SETS_FOR_SCALE]])
    scale = np.where(np.isin(names, without), np.inf, values.std(axis=0) + 1e-6)
    weights = {"names": names, "mean": values.mean(axis=0), "scale": scale}
    lessons = [lesson_from(example, weights) for example in examples]

    rngs = np.random.default_rng(seed).spawn(n_networks)
    fits = in_threads(lambda rng: _fit(lessons, rng), rngs)
    with threadpool_limits(1):  # The last bits of a product depend on the number of threads.
        networks = list(progress(fits, label="networks", total=n_networks))
    for depth in range(fitness.N_LAYERS):
        weights[f"w{depth}"] = np.array([layers[depth].matrix for layers in networks], np.float16)
        weights[f"b{depth}"] = np.array([layers[depth].bias for layers in networks], np.float16)
    return weights


def lesson_from(example: Example, weights: fitness.Weights) -> Lesson:
    ari, soundness, worst_match = np.array(example.quality, float)
    merit = (ari + WORST_GROUP * worst_match**2) / TEMPERATURE
    misses = np.abs(example.measures.counts - example.n_groups)
    has_k = misses == misses.min()
    merit_given_k = np.where(has_k, merit, -np.inf)
    inputs = fitness.network_inputs(example.precise_measures(), weights)
    estimates = np.column_stack([ari, soundness]).clip(0, 1)
    lesson = Lesson(inputs, softmax(merit), softmax(merit_given_k), has_k, estimates)
    return Lesson(*(field.astype(np.float32) for field in lesson))


def gradients(layers: list[Layer], batch: Lesson, sizes: NDArray) -> list[Layer]:
    """Of the mean loss over sets that have `sizes` candidates, with respect to each layer."""
    activations = [batch.inputs]
    for matrix, bias in layers[:-1]:
        activations.append((activations[-1] @ matrix + bias).clip(0))
    outputs = activations[-1] @ layers[-1].matrix + layers[-1].bias

    slopes = _output_slopes(outputs, batch, sizes)
    found: list[Layer] = []
    for depth in reversed(range(len(layers))):
        found.insert(0, Layer(activations[depth].T @ slopes, slopes.sum(axis=0)))
        if depth:
            slopes = slopes @ layers[depth].matrix.T * (activations[depth] > 0)
    return found


def _output_slopes(outputs: NDArray, batch: Lesson, sizes: NDArray) -> NDArray:
    """The loss's derivative with respect to the outputs (n_candidates, N_OUTPUTS).

    The loss is a sum of cross-entropies: of the beliefs, half that of the beliefs given K, and
    those of the two estimates.
    """
    starts = np.cumsum(sizes) - sizes

    def softmax_by_set(logits: NDArray) -> NDArray:
        odds = np.exp(logits - np.maximum.reduceat(logits, starts).repeat(sizes))
        return odds / np.add.reduceat(odds, starts).repeat(sizes)

    logits = outputs[:, 0]
    beliefs = softmax_by_set(logits)
    beliefs_given_k = softmax_by_set(logits - 1e4 * (1 - batch.has_k))
    of_ranking = beliefs - batch.beliefs + (beliefs_given_k - batch.beliefs_given_k) / 2
    # The estimates matter most for the candidates that will be chosen. This is held constant.
    importance = beliefs + 1 / sizes.repeat(sizes)
    of_estimates = (expit(outputs[:, 1:]) - batch.estimates) * importance[:, None]
    return np.column_stack([of_ranking, of_estimates]).astype(outputs.dtype) / len(sizes)


def _fit(lessons: Sequence[Lesson], rng: np.random.Generator) -> list[Layer]:
    """One network."""
    n_inputs = lessons[0].inputs.shape[1]
    layers = []
    for n_in, n_out in pairwise((n_inputs, *HIDDEN_UNITS, N_OUTPUTS)):
        matrix = rng.standard_normal((n_in, n_out), np.float32) / n_in**0.5
        layers.append(Layer(matrix, np.zeros(n_out, np.float32)))
    optimizers = [_AdamW(parameters) for layer in layers for parameters in layer]

    order = np.concatenate([rng.permutation(len(lessons)) for _ in range(EPOCHS)])
    batches = np.array_split(order, max(1, len(order) // BATCH))
    for step, numbers in enumerate(batches, start=1):
        drawn = [lessons[number] for number in numbers]
        sizes = np.array([len(lesson.inputs) for lesson in drawn])
        batch = Lesson(*map(np.concatenate, zip(*drawn, strict=True)))
        shifts = SHIFT * rng.standard_normal((len(drawn), n_inputs), np.float32)
        batch.inputs[:] += shifts.repeat(sizes, axis=0)

        rate = LEARNING_RATE * min(step / WARM_UP, 1) * (1 - step / (len(batches) + 1))
        slopes = [part for layer in gradients(layers, batch, sizes) for part in layer]
        for optimizer, gradient in zip(optimizers, slopes, strict=True):
            optimizer.update(gradient, rate, step)
    return layers


class _AdamW:
    """Loshchilov and Hutter's rule for one array, which it changes in place."""

    def __init__(self, parameters: NDArray) -> None:
        self.parameters = parameters
        self.mean = np.zeros_like(parameters)
        self.square = np.zeros_like(parameters)

    def update(self, gradient: NDArray, rate: float, step: int) -> None:
        self.mean += 0.1 * (gradient - self.mean)
        self.square += 0.01 * (gradient**2 - self.square)
        size = np.sqrt(self.square / (1 - 0.99**step)) + 1e-7
        self.parameters -= rate * (self.mean / size + WEIGHT_DECAY * self.parameters)
