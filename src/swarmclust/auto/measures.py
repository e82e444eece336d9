"""Measures: what can be said of each candidate without labels.

Each returns a value for every candidate, on a scale that suits a small network: most are logs, or
an arcsinh, which is linear near 0 and a log further out. `explain()` prints their names.
"""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from swarmclust.auto.candidates import BROAD_TREE, FAMILIES, NARROW_TREE
from swarmclust.auto.clusters import Clusters
from swarmclust.auto.mixture import moments_of, quadratic_terms

BIC_AXES = 4  # Few enough for the covariance of a small cluster.


class Measures(NamedTuple):
    """All that the fitness and the choice know of a pool."""

    values: NDArray  # (n_candidates, len(NAMES) + len(CONTEXT))
    counts: NDArray  # (n_candidates,): the number of clusters.
    smallest: NDArray  # (n_candidates,): the observations in the smallest cluster.
    n_noise: NDArray  # (n_candidates,): the observations in no cluster.
    agreement: NDArray  # (n_candidates, n_candidates): the adjusted Rand index.
    found_by: NDArray  # (n_candidates, n_families)


def entropy(clusters: Clusters) -> NDArray:
    return -clusters.mean(np.log(clusters.shares))


def pairs_apart(clusters: Clusters) -> NDArray:
    return 1 - clusters.mean(clusters.shares)


def smallest_size(clusters: Clusters) -> NDArray:
    return np.log(clusters.least(clusters.sizes))


def evenness_of_sizes(clusters: Clusters) -> NDArray:
    return np.log(clusters.least(clusters.shares) * clusters.counts)


def share_of_noise(clusters: Clusters) -> NDArray:
    return np.sqrt(np.mean(clusters.pool.labels < 0, axis=1))


def conductance(clusters: Clusters, worst: bool = False) -> NDArray:
    """The share of a cluster's links that lead to another."""
    combine = clusters.most if worst else clusters.mean
    return np.arcsinh(100 * combine(clusters.cuts / clusters.volumes))


def modularity(clusters: Clusters) -> NDArray:
    volume = clusters.total(clusters.volumes)
    inside = 1 - clusters.total(clusters.cuts) / volume
    return inside - clusters.total(clusters.volumes**2) / volume**2


def eigengap(clusters: Clusters) -> NDArray:
    """The step in the random walk's spectrum at the candidate's number of clusters."""
    logs = np.log(1.0001 - clusters.pool.eigenvalues)
    return logs.take(clusters.counts, mode="clip") - logs.take(clusters.counts - 1, mode="clip")


def valley_depth(clusters: Clusters, worst: bool = False) -> NDArray:
    """How far the log density falls from a cluster's dense rows to its highest saddle."""
    combine = clusters.least if worst else clusters.mean
    depths = clusters.densities + clusters.density_spreads - clusters.saddles
    return combine(depths.clip(-2, 4))


def density_within_clusters(clusters: Clusters) -> NDArray:
    return np.log1p(clusters.mean(clusters.density_spreads))


def density_between_clusters(clusters: Clusters) -> NDArray:
    variance = clusters.mean(clusters.densities**2) - clusters.mean(clusters.densities) ** 2
    return np.log1p(np.sqrt(variance.clip(0)))


def excess_of_mass(clusters: Clusters) -> NDArray:
    greatest, _ = clusters.peak_masses(NARROW_TREE)
    return np.arcsinh(20 * clusters.mean((greatest / clusters.sizes).clip(max=8)))


def weakest_peak(clusters: Clusters) -> NDArray:
    greatest, _ = clusters.peak_masses(BROAD_TREE)
    return np.log1p(clusters.least(greatest))


def missed_peak(clusters: Clusters, tree: int) -> NDArray:
    """The greatest density peak that has no cluster of its own."""
    _, second = clusters.peak_masses(tree)
    return np.log1p(clusters.most(second))


def explained_variance(clusters: Clusters) -> NDArray:
    return 1 - clusters.mean(clusters.variances)


def silhouette(clusters: Clusters) -> NDArray:
    """Against the nearest cluster, with root-mean-square distances."""
    return clusters.mean(clusters.profiles.silhouette)


def separation(clusters: Clusters) -> NDArray:
    """Of the closest two centres, in units of the clusters' spreads along the line between them."""
    spreads = np.sqrt(clusters.profiles.squared_place)
    overlap = clusters.most(spreads + spreads[clusters.nearest])
    return -np.log(overlap.clip(0.1, 3))


def dip(clusters: Clusters, worst: bool = False) -> NDArray:
    """How many fewer rows lie half-way between two centres than at the lesser, in standard errors.

    It counts along the line between them, so it sees a valley that is too shallow for neighbours.
    """
    at_centre = clusters.profiles.at_centre * clusters.sizes
    at_midpoint = clusters.profiles.at_midpoint * clusters.sizes
    peak = np.minimum(at_centre, at_centre[clusters.nearest])
    valley = at_midpoint + at_midpoint[clusters.nearest]
    combine = clusters.least if worst else clusters.mean
    return combine(np.arcsinh((peak - valley) / np.sqrt(peak + valley + 1)))


def peakedness(clusters: Clusters) -> NDArray:
    """How density falls with the distance from the centre. It does not in a slice of a plateau."""
    profiles = clusters.profiles
    radius_spreads = np.sqrt((profiles.squared_radius - profiles.radius**2).clip(0))
    covariances = profiles.radius_times_density - profiles.radius * clusters.densities
    correlations = covariances / (radius_spreads * clusters.density_spreads + 1e-15)
    return clusters.mean(-correlations.clip(-1, 1))


def kurtosis(clusters: Clusters) -> NDArray:
    profiles = clusters.profiles
    ratios = profiles.radius_to_the_fourth / (profiles.squared_radius**2 + 1e-100)
    return clusters.mean(np.log(ratios.clip(1)))


def separation_by_flags(clusters: Clusters) -> NDArray:
    """The share of the variance between clusters that lies in columns with few values."""
    in_flags = ((clusters.centres @ clusters.summary.flag_loadings.T) ** 2).sum(axis=1)
    in_all = (clusters.centres**2).sum(axis=1)
    return clusters.mean(in_flags) / (clusters.mean(in_all) + 1e-9)


def bic(clusters: Clusters, tied: bool) -> NDArray:
    """The gain for each row over a single Gaussian. `tied` clusters share one covariance."""
    axes = clusters.summary.axes[:, :BIC_AXES]
    width = axes.shape[1]
    n_rows = clusters.total(clusters.sizes)
    _, scatters = moments_of(clusters.members @ quadratic_terms(axes).T, width)
    common = clusters.total(scatters) / n_rows[:, None, None]
    ridge = 1e-4 * np.einsum("kdd->k", common) + 1e-12
    common += np.eye(width) * ridge[:, None, None]
    covariances = common[clusters.candidate]
    if not tied:
        covariances = (scatters + width * covariances) / (clusters.sizes + width)[:, None, None]
    n_parameters = clusters.counts * (width + 1) * (1 if tied else (width + 2) / 2)
    fit = clusters.mean(np.log(clusters.shares) - np.linalg.slogdet(covariances)[1] / 2)
    fit -= n_parameters * np.log(n_rows) / (2 * n_rows)
    return np.arcsinh(20 * (fit - fit[0]))


def agreement_with(clusters: Clusters, family: int) -> NDArray:
    """With the family's most similar candidate."""
    return clusters.agreement[:, clusters.pool.found_by[:, family]].max(axis=1, initial=0)


def agreement_with_all(clusters: Clusters) -> NDArray:
    return clusters.agreement.mean(axis=1)


def agreement_at_the_same_count(clusters: Clusters) -> NDArray:
    has_as_many = clusters.counts[:, None] == clusters.counts
    votes = has_as_many * (clusters.pool.found_by.sum(axis=1) + 1e-9)
    return (clusters.agreement * votes).sum(axis=1) / votes.sum(axis=1)


MEASURES: dict[str, dict[str, Callable[[Clusters], NDArray]]] = {
    "sizes": {
        "entropy": entropy,
        "pairs apart": pairs_apart,
        "smallest size": smallest_size,
        "evenness of sizes": evenness_of_sizes,
        "share of noise": share_of_noise,
    },
    "neighbour graph": {
        "conductance": conductance,
        "modularity": modularity,
        "eigengap": eigengap,
        "worst conductance": partial(conductance, worst=True),
    },
    "density": {
        "valley depth": valley_depth,
        "density within clusters": density_within_clusters,
        "excess of mass": excess_of_mass,
        "weakest peak": weakest_peak,
        "density between clusters": density_between_clusters,
        "shallowest valley": partial(valley_depth, worst=True),
        "missed broad peak": partial(missed_peak, tree=BROAD_TREE),
        "missed narrow peak": partial(missed_peak, tree=NARROW_TREE),
    },
    "centres": {
        "explained variance": explained_variance,
        "silhouette": silhouette,
        "separation": separation,
        "dip": dip,
        "shallowest dip": partial(dip, worst=True),
        "peakedness": peakedness,
        "kurtosis": kurtosis,
        "separation by flags": separation_by_flags,
        "BIC": partial(bic, tied=False),
        "tied BIC": partial(bic, tied=True),
    },
    "agreement": {
        "agreement with all": agreement_with_all,
        "agreement at the same count": agreement_at_the_same_count,
        **{
            f"agreement with {name}": partial(agreement_with, family=family)
            for family, name in enumerate(FAMILIES)
        },
    },
}
NAMES = [name for family in MEASURES.values() for name in family]
# What the network needs to know in order to read the measures.
CONTEXT = ["single cluster", "rows", "intrinsic dimension", "linear dimension", "ties", "blur"]


def measure(clusters: Clusters) -> Measures:
    """Every measure of every candidate, followed by the `CONTEXT`."""
    summary = clusters.summary
    linear_dimension = 1 / (summary.axes.var(axis=0) ** 2).sum()
    ties = 1 - (summary.anchor_of.max() + 1) / len(summary)
    log_sizes = np.log([len(summary), summary.dimension, linear_dimension])
    context = clusters.counts == 1, *log_sizes, ties, np.sqrt(summary.blur)
    columns = [function(clusters) for family in MEASURES.values() for function in family.values()]
    values = np.column_stack(np.broadcast_arrays(*columns, *context))
    smallest = clusters.least(clusters.sizes)
    n_noise = len(summary) - clusters.total(clusters.sizes)
    found_by = clusters.pool.found_by
    return Measures(values, clusters.counts, smallest, n_noise, clusters.agreement, found_by)
