"""A mixture of Student's t, whose heavy tails spend no components on outliers and skew.

A fit runs dozens of them on a few thousand rows, where a library call's overhead would dominate.
"""

from functools import cache

import numpy as np
from numpy.typing import NDArray

ITERATIONS = 20
DEGREES_OF_FREEDOM = 5
RIDGE = 1e-3  # Of the mean variance, so that a constant column cannot collapse a component.
TOLERANCE = 1e-3  # Nats for each row and column.

_lower_triangle = cache(np.tril_indices)


def quadratic_terms(points: NDArray) -> NDArray:
    """A row for each product of two of (1, x₁, x₂, …). Those of the leading columns come first."""
    columns = np.vstack([np.ones(len(points)), points.T])
    i, j = _lower_triangle(len(columns))
    return columns[i] * columns[j]


def t_mixture(terms: NDArray, start: NDArray, width: int, step: int) -> NDArray:
    """Each row's component on the first `width` axes, by expectation-maximisation from `start`.

    It fits every `step`-th row. Given the `quadratic_terms`, the moments and the Mahalanobis
    distances are one matrix product each.
    """
    terms = terms[: (width + 1) * (width + 2) // 2]
    fitted = np.ascontiguousarray(terms[:, ::step])
    shares = weights = (start[::step] == np.unique(start[::step])[:, None]).astype(float)
    previous = -np.inf
    for _ in range(ITERATIONS):
        forms, peaks = _components(weights @ fitted.T, shares.sum(axis=1) + 1e-9, width)
        closeness = DEGREES_OF_FREEDOM / (DEGREES_OF_FREEDOM + (forms @ fitted).clip(0))
        logs = peaks + (DEGREES_OF_FREEDOM + width) / 2 * np.log(closeness)
        shares = np.exp(logs - (best := logs.max(axis=0)))
        shares /= (total := shares.sum(axis=0))
        weights = shares * closeness * (1 + width / DEGREES_OF_FREEDOM)
        if abs(previous - (previous := np.mean(best + np.log(total)))) < TOLERANCE * width:
            break
    distances = (forms @ terms).clip(0) / DEGREES_OF_FREEDOM
    return (peaks - (DEGREES_OF_FREEDOM + width) / 2 * np.log1p(distances)).argmax(axis=0)


def moments_of(sums: NDArray, width: int) -> tuple[NDArray, NDArray]:
    """Each cluster's centre and scatter matrix, from its sums of the `quadratic_terms`."""
    i, j = _lower_triangle(width + 1)
    moments = np.empty((len(sums), width + 1, width + 1))
    moments[:, i, j] = moments[:, j, i] = sums[:, : len(i)]
    centres = moments[:, 0, 1:] / (moments[:, 0, :1] + 1e-300)
    return centres, moments[:, 1:, 1:] - centres[:, :, None] * moments[:, None, 0, 1:]


def _components(sums: NDArray, sizes: NDArray, width: int) -> tuple[NDArray, NDArray]:
    """The coefficients of each component's squared distance, and its log density at the centre."""
    centres, scatters = moments_of(sums, width)
    common = scatters.sum(axis=0) / sizes.sum()
    # Each entry of the common shape counts as one more row, or a small cluster would overfit.
    shapes = (scatters + common.size * common) / (sizes + common.size)[:, None, None]
    shapes += np.eye(width) * (RIDGE * np.trace(common) / width + 1e-12)
    whiten = np.linalg.inv(np.linalg.cholesky(shapes))
    affine = np.concatenate([-whiten @ centres[:, :, None], whiten], axis=2)
    i, j = _lower_triangle(width + 1)
    forms = (affine.transpose(0, 2, 1) @ affine)[:, i, j] * np.where(i == j, 1, 2)
    peaks = np.log(sizes) + np.log(np.einsum("kdd->kd", whiten)).sum(axis=1)
    return forms, peaks[:, None]
