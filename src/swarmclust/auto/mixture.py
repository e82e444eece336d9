"""A mixture of Student's t, whose heavy tails spend no components on outliers and skew.

A fit runs dozens of mixtures on the same rows, where a library call's overhead would dominate. So
the products of the columns are formed once, as `quadratic_terms`. After that, the moments of all
components are one matrix product, and so are all Mahalanobis distances.
"""

from functools import cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from swarmclust._runtime import kernel

MOST_ITERATIONS = 20  # A candidate need not have converged to be worth scoring.
DEGREES_OF_FREEDOM = 5  # The fewest at which the kurtosis is finite.
RIDGE = 1e-3  # Of the mean variance, so that a constant column cannot collapse a component.

_lower_triangle = cache(np.tril_indices)


class Components(NamedTuple):
    coefficients: NDArray  # (n_components, n_terms), of the squared Mahalanobis distance.
    log_peaks: NDArray  # (n_components, 1): the log of the weighted density at the centre.

    def squared_distances(self, terms: NDArray) -> NDArray:
        """(n_components, n_rows)."""
        return (self.coefficients @ terms).clip(0)


def quadratic_terms(points: NDArray) -> NDArray:
    """(n_terms, n_rows): each product of two of (1, x₁, x₂, …), the leading columns' first."""
    columns = np.vstack([np.ones(len(points)), points.T])
    i, j = _lower_triangle(len(columns))
    return columns[i] * columns[j]


def t_mixture(
    terms: NDArray, start: NDArray, width: int, sample: NDArray, tolerance: float
) -> NDArray:
    """Each row's component, by expectation-maximisation from the labels in `start`.

    The mixture is fitted to the first `width` columns of the rows numbered in `sample`. It stops
    once the gain, in nats for each row and column, is below the `tolerance`.
    """
    n_terms = (width + 1) * (width + 2) // 2
    terms = terms[:n_terms]
    fitted = terms.take(sample, axis=1)
    start = start[sample]
    responsibilities = weights = (start == np.unique(start)[:, None]).astype(float)
    previous = -np.inf
    for _ in range(MOST_ITERATIONS):
        components = _m_step(fitted, responsibilities, weights, width)
        responsibilities, weights, log_likelihood = _e_step(fitted, components, width)
        if abs(log_likelihood - previous) < tolerance * width:
            break
        previous = log_likelihood
    falls = np.log1p(components.squared_distances(terms) / DEGREES_OF_FREEDOM)
    log_densities = components.log_peaks - (DEGREES_OF_FREEDOM + width) / 2 * falls
    return log_densities.argmax(axis=0)


def moments_of(sums: NDArray, width: int) -> tuple[NDArray, NDArray]:
    """Centres (n_clusters, width) and scatter matrices, from sums of the `quadratic_terms`."""
    i, j = _lower_triangle(width + 1)
    moments = np.empty((len(sums), width + 1, width + 1))
    moments[:, i, j] = moments[:, j, i] = sums[:, : len(i)]
    totals = moments[:, 0, 1:]
    centres = totals / (moments[:, 0, :1] + 1e-300)
    scatters = moments[:, 1:, 1:] - centres[:, :, None] * totals[:, None]
    return centres, scatters


def _e_step(terms: NDArray, components: Components, width: int) -> tuple[NDArray, NDArray, float]:
    """The responsibilities, the weights and the mean log likelihood.

    The first two are (n_components, n_rows). A weight is a responsibility that is lowered for a row
    far from the centre, which is all that sets this apart from a Gaussian mixture.
    """
    closeness = DEGREES_OF_FREEDOM / (DEGREES_OF_FREEDOM + components.squared_distances(terms))
    log_densities = components.log_peaks + (DEGREES_OF_FREEDOM + width) / 2 * np.log(closeness)
    highest = log_densities.max(axis=0)
    responsibilities = np.exp(log_densities - highest)
    totals = responsibilities.sum(axis=0)
    responsibilities /= totals
    weights = responsibilities * closeness * (1 + width / DEGREES_OF_FREEDOM)
    return responsibilities, weights, np.mean(highest + np.log(totals))


def _m_step(terms: NDArray, responsibilities: NDArray, weights: NDArray, width: int) -> Components:
    """The components that best fit the rows, with shapes drawn towards their common one."""
    sizes = responsibilities.sum(axis=1) + 1e-9
    centres, scatters = moments_of(weights @ terms.T, width)
    common = scatters.sum(axis=0) / sizes.sum()
    # Each entry of the common shape counts as one more row, or a small cluster would overfit.
    shapes = (scatters + common.size * common) / (sizes + common.size)[:, None, None]
    ridge = RIDGE * common.trace() / width + 1e-12

    coefficients = np.empty((len(sizes), len(terms)))
    log_peaks = np.log(sizes)
    _expand_distances(centres, shapes, ridge, coefficients, log_peaks)
    return Components(coefficients, log_peaks[:, None])


@kernel()
def _expand_distances(
    centres: NDArray, shapes: NDArray, ridge: float, coefficients: NDArray, log_peaks: NDArray
) -> None:
    """Enter each component's `coefficients`, and lower its log peak by half the log determinant.

    A shape Σ that is bordered by its centre μ, once swept, is the matrix of −(x − μ)ᵀ Σ⁻¹ (x − μ).
    NumPy's routines would take twice as long for such small matrices.
    """
    size = centres.shape[1] + 1
    bordered = np.empty((size, size))
    for component in range(len(centres)):
        bordered[0, 0] = 0
        for i in range(1, size):
            bordered[i, 0] = bordered[0, i] = centres[component, i - 1]
            for j in range(1, size):
                bordered[i, j] = shapes[component, i - 1, j - 1] + ridge * (i == j)
        for pivot in range(1, size):
            log_peaks[component] -= np.log(bordered[pivot, pivot]) / 2
            _sweep(bordered, pivot)
        term = 0
        for i in range(size):
            for j in range(i + 1):
                coefficients[component, term] = -bordered[i, j] * (1 if i == j else 2)
                term += 1


@kernel(inline="always")
def _sweep(matrix: NDArray, pivot: int) -> None:
    """Goodnight's sweep operator: one step of the inversion of a symmetric matrix, in place."""
    row = matrix[pivot]
    scale = 1 / row[pivot]
    for i in range(len(row)):
        if i != pivot:
            slope = row[i] * scale
            for j in range(len(row)):
                matrix[i, j] -= slope * row[j]
    for j in range(len(row)):
        matrix[pivot, j] = matrix[j, pivot] = row[j] * scale
    matrix[pivot, pivot] = -scale
