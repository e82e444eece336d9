"""Measures: what can be said of each candidate without labels.

Each returns a value for every candidate, on a scale that suits a small network: most are logs, or
an arcsinh, which is linear near 0 and a log further out. `explain()` prints their names.
"""

from collections.abc import Callable
from functools import partial

import numpy as np
from numpy.typing import NDArray

from swarmclust.auto.candidates import FAMILIES
from swarmclust.auto.clusters import Clusters
from swarmclust.auto.mixture import moments_of, quadratic_terms

Measure = Callable[[Clusters], NDArray]


def entropy(c: Clusters) -> NDArray:
    return -c.mean(np.log(c.shares))


def pairs_apart(c: Clusters) -> NDArray:
    return 1 - c.mean(c.shares)


def smallest_size(c: Clusters) -> NDArray:
    return np.log(c.least(c.sizes))


def evenness_of_sizes(c: Clusters) -> NDArray:
    return np.log(c.least(c.shares) * c.counts)


def share_of_noise(c: Clusters) -> NDArray:
    return np.sqrt(np.mean(c.pool.labels < 0, axis=1))


def conductance(c: Clusters, worst: bool = False) -> NDArray:
    return np.arcsinh(100 * (c.most if worst else c.mean)(c.cuts / c.volumes))


def modularity(c: Clusters) -> NDArray:
    volume = c.total(c.volumes)
    return 1 - c.total(c.cuts) / volume - c.total(c.volumes**2) / volume**2


def eigengap(c: Clusters) -> NDArray:
    logs = np.log(1.0001 - c.pool.eigenvalues)
    return logs.take(c.counts, mode="clip") - logs.take(c.counts - 1, mode="clip")


def valley_depth(c: Clusters, worst: bool = False) -> NDArray:
    """How far the log density falls from a cluster's dense rows to its highest saddle."""
    return (c.least if worst else c.mean)((c.densities + c.density_spreads - c.saddles).clip(-2, 4))


def density_within_clusters(c: Clusters) -> NDArray:
    return np.log1p(c.mean(c.density_spreads))


def density_between_clusters(c: Clusters) -> NDArray:
    return np.log1p(np.sqrt((c.mean(c.densities**2) - c.mean(c.densities) ** 2).clip(0)))


def excess_of_mass(c: Clusters) -> NDArray:
    return np.arcsinh(20 * c.mean((c.peak_masses(1)[0] / c.sizes).clip(max=8)))


def weakest_peak(c: Clusters) -> NDArray:
    return np.log1p(c.least(c.peak_masses(0)[0]))


def missed_peak(c: Clusters, tree: int) -> NDArray:
    """The greatest density peak that has no cluster of its own."""
    return np.log1p(c.most(c.peak_masses(tree)[1]))


def explained_variance(c: Clusters) -> NDArray:
    return 1 - c.mean(c.variances)


def silhouette(c: Clusters) -> NDArray:
    """Against the nearest cluster, with root-mean-square distances."""
    return c.mean(c.silhouettes)


def separation(c: Clusters) -> NDArray:
    """Of the closest two centres, in units of the clusters' spreads along the line between them."""
    spreads = np.sqrt(c.line_spreads)
    return -np.log(c.most(spreads + spreads[c.nearest]).clip(0.1, 3))


def peakedness(c: Clusters) -> NDArray:
    """How density falls with the distance from the centre. It does not in a slice of a plateau."""
    radius, square, _, product = c.radial_moments
    spreads = np.sqrt((square - radius**2).clip(0)) * c.density_spreads + 1e-15
    return c.mean(((radius * c.densities - product) / spreads).clip(-1, 1))


def kurtosis(c: Clusters) -> NDArray:
    return c.mean(np.log((c.radial_moments[2] / (c.radial_moments[1] ** 2 + 1e-100)).clip(1)))


def separation_by_flags(c: Clusters) -> NDArray:
    """The share of the variance between clusters that lies in columns with few values."""
    in_flags = ((c.centres @ c.summary.flag_loadings.T) ** 2).sum(axis=1)
    return c.mean(in_flags) / (c.mean((c.centres**2).sum(axis=1)) + 1e-9)


def bic(c: Clusters, tied: bool) -> NDArray:
    """The gain for each row over a single Gaussian, on the four leading axes."""
    axes = c.summary.axes[:, :4]
    width, n_rows = axes.shape[1], c.total(c.sizes)
    scatters = moments_of(c.members @ quadratic_terms(axes).T, width)[1]
    common = c.total(scatters) / n_rows[:, None, None]
    common += np.eye(width) * (1e-4 * np.einsum("kdd->k", common)[:, None, None] + 1e-12)
    shapes = common[c.candidate]
    if not tied:
        shapes = (scatters + width * shapes) / (c.sizes + width)[:, None, None]
    n_parameters = c.counts * (width + 1) * (1 if tied else (width + 2) / 2)
    fit = c.mean(np.log(c.shares) - np.linalg.slogdet(shapes)[1] / 2)
    fit -= n_parameters * np.log(n_rows) / (2 * n_rows)
    return np.arcsinh(20 * (fit - fit[0]))


def agreement_with(c: Clusters, family: int) -> NDArray:
    return c.agreement[:, c.pool.found_by[:, family]].max(axis=1, initial=0)


def agreement_with_all(c: Clusters) -> NDArray:
    return c.agreement.mean(axis=1)


def agreement_at_the_same_count(c: Clusters) -> NDArray:
    votes = (c.counts[:, None] == c.counts) * (c.pool.found_by.sum(axis=1) + 1e-9)
    return (c.agreement * votes).sum(axis=1) / votes.sum(axis=1)


def _named(*measures: Measure, **variants: Measure) -> dict[str, Measure]:
    named = {measure.__name__: measure for measure in measures} | variants
    return {name.replace("_", " "): measure for name, measure in named.items()}


MEASURES: dict[str, dict[str, Measure]] = {
    "sizes": _named(entropy, pairs_apart, smallest_size, evenness_of_sizes, share_of_noise),
    "neighbour graph": _named(conductance, modularity, eigengap)
    | _named(worst_conductance=partial(conductance, worst=True)),
    "density": _named(valley_depth, density_within_clusters, excess_of_mass, weakest_peak)
    | _named(density_between_clusters, shallowest_valley=partial(valley_depth, worst=True))
    | _named(missed_broad_peak=partial(missed_peak, tree=0))
    | _named(missed_narrow_peak=partial(missed_peak, tree=1)),
    "centres": _named(explained_variance, silhouette, separation, peakedness, kurtosis)
    | _named(separation_by_flags, BIC=partial(bic, tied=False), tied_BIC=partial(bic, tied=True)),
    "agreement": _named(agreement_with_all, agreement_at_the_same_count)
    | {f"agreement with {f}": partial(agreement_with, family=i) for i, f in enumerate(FAMILIES)},
}
NAMES = [name for family in MEASURES.values() for name in family]
CONTEXT = ["single cluster", "rows", "intrinsic dimension", "linear dimension", "ties"]


def measure(c: Clusters) -> NDArray:
    """A row for each candidate: its measures, and then the `CONTEXT` in which to read them."""
    summary, variances = c.summary, c.summary.axes.var(axis=0)
    ties = 1 - (summary.anchor_of.max() + 1) / len(summary)
    about = [*np.log([len(summary), summary.dimension, 1 / (variances**2).sum()]), ties]
    columns = [function(c) for family in MEASURES.values() for function in family.values()]
    return np.column_stack([*columns, c.counts == 1, np.tile(about, (len(c.counts), 1))])
