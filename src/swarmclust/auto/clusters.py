"""Every cluster of every candidate in one list, with the counts and sums that measures need."""

from functools import cached_property

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import sparse
from scipy.spatial.distance import cdist

from swarmclust._runtime import kernel
from swarmclust.auto.candidates import Pool
from swarmclust.auto.summary import Summary

COMPARED_ROWS, PROFILE_AXES = 600, 32


class Clusters:
    """Attributes have a value for each cluster. `mean`, `least` and `most` give one a candidate."""

    def __init__(self, summary: Summary, pool: Pool) -> None:
        self.summary, self.pool, self.counts = summary, pool, pool.labels.max(axis=1) + 1
        self._starts = np.cumsum(self.counts) - self.counts
        self.candidate = np.repeat(np.arange(len(self.counts)), self.counts)
        self._ids = ids = np.where(pool.labels < 0, -1, pool.labels + self._starts[:, None])
        ends, shape = (ids[ids >= 0], np.nonzero(ids >= 0)[1]), (ids.max() + 1, len(summary))
        self.members = sparse.csr_array((np.ones(len(ends[0])), ends), shape)
        self.sizes = self.members.sum(axis=1)
        self.shares = self.sizes / self.total(self.sizes)[self.candidate]

        axes, density, graph = summary.axes, summary.log_density, summary.graph
        self.centres = self.average(axes)
        self.variances = (self.average((axes**2).sum(1)) - (self.centres**2).sum(1)).clip(1e-14)
        self.densities = self.average(density)
        self.density_spreads = np.sqrt((self.average(density**2) - self.densities**2).clip(0))
        self.volumes = self.members @ graph.sum(axis=1)
        self.cuts, self.saddles = _borders(ids, graph.indptr, graph.indices, graph.data, density)

        # Each cluster is compared with the one whose centre is nearest.
        parts = np.split(centres := self.centres[:, :PROFILE_AXES], self._starts[1:])
        nearest = [(cdist(own, own) + 1e9 * np.eye(len(own))).argmin(axis=1) for own in parts]
        self.nearest = np.concatenate(nearest) + self._starts[self.candidate]
        places = axes, centres.copy(), self.nearest, self.variances, density
        sums = _profiles(self.members.indptr, self.members.indices, *places).T / self.sizes
        self.silhouettes, self.line_spreads, self.radial_moments = sums[0], sums[1], sums[2:]

    def average(self, values: NDArray) -> NDArray:
        """For each cluster, the mean of its observations' values."""
        return ((self.members @ values).T / self.sizes).T

    def total(self, values: NDArray) -> NDArray:
        return np.add.reduceat(values, self._starts)

    def mean(self, values: NDArray) -> NDArray:
        return self.total(values * self.shares)

    def least(self, values: NDArray) -> NDArray:
        return np.minimum.reduceat(values, self._starts)

    def most(self, values: NDArray) -> NDArray:
        return np.maximum.reduceat(values, self._starts)

    def peak_masses(self, tree: int) -> NDArray:
        """The masses of each cluster's greatest and second peak, in one of the pool's trees."""
        peaks, found = self.pool.peaks[tree], np.zeros((2, len(self.sizes) + 1))
        owners = self._ids[:, peaks.tree.basins.peaks[peaks.basins]].T
        for held, mass in zip(owners[::-1], peaks.masses[::-1].clip(max=1e5), strict=True):
            found[1, held], found[0, held] = found[0, held], mass
        return found[:, :-1]  # The last is for noise.

    @cached_property
    def agreement(self) -> NDArray:
        """The adjusted Rand index of each two candidates, with noise as one more label."""
        compared = self.pool.labels[:, :: 1 + len(self.summary) // COMPARED_ROWS]
        labels = np.array([pd.factorize(these)[0] for these in compared])
        both, n_pairs = _pairs_together(labels), labels.shape[1] * (labels.shape[1] - 1) / 2
        chance = np.outer(own := both.diagonal(), own) / n_pairs
        return (both - chance + 1e-9) / ((own + own[:, None]) / 2 - chance + 1e-9)


@kernel()
def _pairs_together(labels: NDArray) -> NDArray:
    """For each two partitions, the number of pairs of rows that share a cluster in both."""
    found = np.zeros((len(labels), len(labels)))
    table = np.zeros((labels.max() + 1, labels.max() + 1), np.int16)
    for a, these in enumerate(labels):
        for b, those in enumerate(labels[: a + 1]):
            both = 0
            for i in range(len(these)):
                both += table[these[i], those[i]]
                table[these[i], those[i]] += 1
            for i in range(len(these)):
                table[these[i], those[i]] = 0
            found[a, b] = found[b, a] = both
    return found


@kernel()
def _borders(
    ids: NDArray, starts: NDArray, heads: NDArray, weights: NDArray, density: NDArray
) -> tuple[NDArray, NDArray]:
    """The weight of the links out of each cluster, and the density at its highest saddle."""
    cuts, saddles = np.zeros(ids.max() + 1), np.full(ids.max() + 1, -np.inf)
    for row in ids:
        for i, own in enumerate(row):
            for link in range(starts[i], starts[i + 1] if own >= 0 else 0):
                if row[heads[link]] != own and row[heads[link]] >= 0:
                    cuts[own] += weights[link]
                    saddles[own] = max(saddles[own], min(density[i], density[heads[link]]))
    return cuts, saddles


@kernel(fastmath=True)
def _profiles(
    starts: NDArray,
    members: NDArray,
    points: NDArray,
    centres: NDArray,
    nearest: NDArray,
    variances: NDArray,
    density: NDArray,
) -> NDArray:
    """Each cluster's sums of silhouettes, of squared places on a line, and of powers of the radius.

    A row's place is 0 at its own centre and 1 at that of the `nearest` cluster.
    """
    sums = np.zeros((len(centres), 6))
    for a, b in enumerate(nearest):
        length = ((centres[a] - centres[b]) ** 2).sum() + 1e-30
        for i in members[starts[a] : starts[a + 1]]:
            home = away = 0.0
            for column in range(centres.shape[1]):
                home += (points[i, column] - centres[a, column]) ** 2
                away += (points[i, column] - centres[b, column]) ** 2
            inside, outside = np.sqrt(home + variances[a]), np.sqrt(away + variances[b])
            # A row pulls its own centre towards itself, which the factor makes up for.
            place = (home * (1 + 2 / (starts[a + 1] - starts[a])) - away) / (2 * length) + 0.5
            silhouette, radius = (outside - inside) / max(inside, outside), np.sqrt(home)
            terms = silhouette, place**2, radius, home, home * home, radius * density[i]
            for k, term in enumerate(terms):
                sums[a, k] += term
    return sums
