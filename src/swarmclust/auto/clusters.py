"""Every cluster of every candidate in one list, with the counts and sums that measures need."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.spatial.distance import cdist

from swarmclust._runtime import kernel
from swarmclust.auto.agreement import agreement_between
from swarmclust.auto.candidates import Pool
from swarmclust.auto.summary import Summary

PROFILE_AXES = 32  # The leading axes on which profiles are taken, which bounds their cost.
NEAR = 0.25  # An observation counts less and less towards a place, up to this far from it.


class Profiles(NamedTuple):
    """Means over each cluster's observations. Every field is (n_clusters,).

    The radius is the distance from the cluster's centre. The place is along the line to the nearest
    other centre: 0 at the cluster's own, and 1 at the other.
    """

    silhouette: NDArray
    squared_place: NDArray
    radius: NDArray
    squared_radius: NDArray
    radius_to_the_fourth: NDArray
    radius_times_density: NDArray
    at_centre: NDArray  # The share whose place is near 0,
    at_midpoint: NDArray  # and near ½.


class Clusters:
    """The clusters of the first candidate, then those of the second, and so on.

    `total`, `mean`, `least` and `most` turn a value for each cluster into one for each candidate.

    Attributes
    ----------
    counts : (n_candidates,)
        How many clusters each candidate has.
    agreement : (n_candidates, n_candidates)
        The adjusted Rand index of each two.
    members : sparse (n_clusters, n_observations)
    centres : (n_clusters, n_axes)
    candidate, nearest : (n_clusters,)
        The candidate that the cluster is part of, and its cluster with the nearest centre.
    sizes, shares, variances : (n_clusters,)
    densities, density_spreads, saddles : (n_clusters,)
        The log density's mean and standard deviation, and its highest value on the border.
    volumes, cuts : (n_clusters,)
        The weight of all the cluster's links, and of those that lead to another cluster.
    """

    def __init__(self, summary: Summary, pool: Pool) -> None:
        self.summary, self.pool = summary, pool
        self.agreement = agreement_between(pool.labels)
        self.counts = pool.labels.max(axis=1) + 1
        self.candidate = np.repeat(np.arange(len(self.counts)), self.counts)
        self._starts = np.cumsum(self.counts) - self.counts
        is_clustered = pool.labels >= 0
        self._cluster_of = np.where(is_clustered, pool.labels + self._starts[:, None], -1)

        clusters = self._cluster_of[is_clustered]
        _, observations = np.nonzero(is_clustered)
        shape = len(self.candidate), len(summary)
        self.members = sparse.csr_array((np.ones(len(clusters)), (clusters, observations)), shape)
        self.sizes = self.members.sum(axis=1)
        self.shares = self.sizes / self.total(self.sizes)[self.candidate]

        axes, density, graph = summary.axes, summary.log_density, summary.graph
        self.centres = self.average(axes)
        mean_squares = self.average((axes**2).sum(axis=1))
        self.variances = (mean_squares - (self.centres**2).sum(axis=1)).clip(1e-14)
        self.densities = self.average(density)
        self.density_spreads = np.sqrt((self.average(density**2) - self.densities**2).clip(0))
        self.volumes = self.members @ graph.sum(axis=1)
        self.cuts = np.zeros(len(self.sizes))
        self.saddles = np.full(len(self.sizes), -np.inf)
        links = graph.indptr, graph.indices, graph.data
        _survey_borders(self._cluster_of.T.copy(), links, density, self.cuts, self.saddles)

        centres = self.centres[:, :PROFILE_AXES].copy()
        nearest = [_nearest_other(own) for own in np.split(centres, self._starts[1:])]
        self.nearest = np.concatenate(nearest) + self._starts[self.candidate]
        starts, members = self.members.indptr, self.members.indices
        sums = np.zeros((len(centres), len(Profiles._fields)))
        _sum_profiles(starts, members, axes, centres, self.nearest, self.variances, density, sums)
        self.profiles = Profiles(*sums.T / self.sizes)

    def average(self, values: NDArray) -> NDArray:
        """For each cluster, the mean of its observations' values."""
        return ((self.members @ values).T / self.sizes).T

    def total(self, values: NDArray) -> NDArray:
        return np.add.reduceat(values, self._starts)

    def mean(self, values: NDArray) -> NDArray:
        """Weighted by the clusters' sizes."""
        return self.total(values * self.shares)

    def least(self, values: NDArray) -> NDArray:
        return np.minimum.reduceat(values, self._starts)

    def most(self, values: NDArray) -> NDArray:
        return np.maximum.reduceat(values, self._starts)

    def peak_masses(self, tree: int) -> tuple[NDArray, NDArray]:
        """The masses of each cluster's greatest and second peak, in one of the pool's trees."""
        peaks = self.pool.peaks[tree]
        greatest, second = np.zeros((2, len(self.sizes) + 1))  # The last place is for noise.
        holders = self._cluster_of[:, peaks.observations].T
        masses = peaks.masses.clip(max=1e5)
        for holder, mass in zip(holders[::-1], masses[::-1], strict=True):
            second[holder] = greatest[holder]
            greatest[holder] = mass
        return greatest[:-1], second[:-1]


def _nearest_other(centres: NDArray) -> NDArray:
    distances = cdist(centres, centres)
    np.fill_diagonal(distances, np.inf)
    return distances.argmin(axis=1)


@kernel()
def _survey_borders(
    cluster_of: NDArray, links: tuple, density: NDArray, cuts: NDArray, saddles: NDArray
) -> None:
    """Add the links out of each cluster to its `cuts`, and raise its `saddles` to their density.

    `cluster_of` is (n_observations, n_candidates), so that a link is tested for all at once.
    """
    starts, heads, weights = links
    leaving = np.empty(cluster_of.shape[1])
    highest = np.empty(cluster_of.shape[1])
    for tail, ours in enumerate(cluster_of):
        leaving[:] = 0
        highest[:] = -np.inf
        for link in range(starts[tail], starts[tail + 1]):
            theirs, weight = cluster_of[heads[link]], weights[link]
            height = min(density[tail], density[heads[link]])
            for candidate in range(len(ours)):
                crosses = (theirs[candidate] != ours[candidate]) & (theirs[candidate] >= 0)
                leaving[candidate] += weight * crosses
                highest[candidate] = max(highest[candidate], height if crosses else -np.inf)
        for candidate, own in enumerate(ours):
            if own >= 0:
                cuts[own] += leaving[candidate]
                saddles[own] = max(saddles[own], highest[candidate])


@kernel(fastmath=True)
def _sum_profiles(
    starts: NDArray,
    members: NDArray,
    points: NDArray,
    centres: NDArray,
    nearest: NDArray,
    variances: NDArray,
    density: NDArray,
    sums: NDArray,
) -> None:
    """Add up the `sums` (n_clusters, n_fields) behind `Profiles`, in the order of its fields."""
    for own, other in enumerate(nearest):
        squared_length = 1e-30
        for column in range(centres.shape[1]):
            squared_length += (centres[own, column] - centres[other, column]) ** 2
        size = starts[own + 1] - starts[own]
        for i in members[starts[own] : starts[own + 1]]:
            home = away = 0.0  # The squared distances to the two centres.
            for column in range(centres.shape[1]):
                home += (points[i, column] - centres[own, column]) ** 2
                away += (points[i, column] - centres[other, column]) ** 2
            inside = np.sqrt(home + variances[own])
            outside = np.sqrt(away + variances[other])
            silhouette = (outside - inside) / max(inside, outside)
            # A row pulls its own centre towards itself, which the factor makes up for.
            place = (home * (1 + 2 / size) - away) / (2 * squared_length) + 0.5
            radius = np.sqrt(home)
            at_centre = max(1 - abs(place) / NEAR, 0.0)
            at_midpoint = max(1 - abs(place - 0.5) / NEAR, 0.0)
            moments = place**2, radius, home, home * home, radius * density[i]
            for field, term in enumerate((silhouette, *moments, at_centre, at_midpoint)):
                sums[own, field] += term
