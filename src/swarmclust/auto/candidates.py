"""Candidates: partitions of the summary by several families of methods, at many numbers K."""

from collections.abc import Collection, Iterator
from itertools import chain
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.cluster.hierarchy import fcluster, ward
from scipy.cluster.vq import kmeans, vq

from swarmclust._runtime import in_threads
from swarmclust._sampling import even_sample
from swarmclust.auto.communities import between, communities
from swarmclust.auto.mixture import quadratic_terms, t_mixture
from swarmclust.auto.peaks import Peaks, backgrounds, rank_peaks
from swarmclust.auto.summary import Summary

# Each family, and the value of `AutoCluster.method` that it belongs to.
FAMILIES = {
    "cluster tree": "density",
    "diffusion map": "density",
    "k-means": "centres",
    "t mixture": "centres",
}
# The numbers of clusters that are tried: each small one, and then steps of 15%.
LADDER = (*range(2, 12), *np.geomspace(12, 200, 21).round().astype(int).tolist())
# Each cluster tree's min_samples, and the power of a branch's size in its mass. They range from
# broad, heavy peaks to narrow, well-parted ones.
TREES = ((16, 1.0), (4, 1.0), (8, 0.3), (2, 0.5))
BROAD_TREE, NARROW_TREE = 0, 1
PATCH_RESOLUTION = 15.0  # Patches are communities so tiny that they can stand in for their rows.
# These bound the cost of the steps that grow faster than the rows.
MOST_PATCHES = 400
WARD_ROWS = 750
K_MEANS_ROWS = 2500
MIXTURE_ROWS = 1250
MIXTURE_AXES = 20
MOST_COMPONENTS = 32  # In a few columns, twice as many are affordable.


class Effort(NamedTuple):
    """How thoroughly the families search."""

    n_trees: int  # The first so many of the `TREES`.
    tolerance: float  # Of the mixtures.
    highest_rung: int  # Of the `LADDER`.


THOROUGH = Effort(n_trees=len(TREES), tolerance=1e-3, highest_rung=LADDER[-1])
# For the later views. Fewer starts of the mixtures, or fewer steps, would cost real accuracy.
QUICK = Effort(n_trees=2, tolerance=5e-3, highest_rung=11)


class Pool(NamedTuple):
    """The distinct candidates. The first is the single cluster."""

    labels: NDArray[np.int32]  # (n_candidates, n_observations). Noise is −1.
    found_by: NDArray[np.bool_]  # (n_candidates, n_families)
    eigenvalues: NDArray  # (n_patches,), of the random walk on the graph, from the largest.
    peaks: list[Peaks]  # For each of the trees.


class DiffusionMap:
    """The random walk between patches of the neighbour graph."""

    def __init__(self, summary: Summary) -> None:
        self.patch_of = communities(summary.graph, PATCH_RESOLUTION).clip(max=MOST_PATCHES)
        self.links = between(summary.graph, self.patch_of)
        root_degrees = np.sqrt(self.links.sum(axis=1))
        walk = self.links.toarray() / np.outer(root_degrees, root_degrees)
        values, vectors = np.linalg.eigh(walk)
        self.eigenvalues = values[::-1].clip(0, 1)
        self.eigenvectors = vectors[:, ::-1]

    def cut(self, count: int) -> NDArray:
        """Ward's cut of the map, at the time when the walk has mixed within `count` clusters."""
        time = 1 / max(1 - self.eigenvalues[count], 1e-3)
        fading = self.eigenvalues**time
        places = (self.eigenvectors * fading)[:, fading > 0.01]
        places /= np.linalg.norm(places, axis=1, keepdims=True) + 1e-300
        return fcluster(ward(places), count, "maxclust")[self.patch_of]


class Families:
    """What the families work out once for a summary, and their partitions at any K."""

    def __init__(self, summary: Summary, wanted: Collection[int], effort: Effort) -> None:
        self.axes, self.wanted, self.effort = summary.axes, wanted, effort
        self.peaks = [rank_peaks(summary, *settings) for settings in TREES[: effort.n_trees]]
        self.backgrounds = list(backgrounds(self.peaks[BROAD_TREE].tree))
        self.diffusion = DiffusionMap(summary)
        n_ward_rows = max(WARD_ROWS, 3 * max(wanted, default=0))
        self.ward_rows = self.axes[even_sample(len(summary), n_ward_rows)]
        self.ward_tree = ward(self.ward_rows)
        self.k_means_rows = self.axes[even_sample(len(summary), max(K_MEANS_ROWS, 3 * n_ward_rows))]
        self.mixture_sample = even_sample(len(summary), MIXTURE_ROWS)
        self.terms = quadratic_terms(self.axes[:, :MIXTURE_AXES])
        single_cluster = np.zeros(len(summary), np.int32)
        self._finders: dict[bytes, set[str]] = {single_cluster.tobytes(): set()}

    def pool(self, counts: list[int]) -> Pool:
        """The distinct partitions with these numbers of clusters, after those made before."""
        is_small = len(self.axes) < 1000  # Threads would cost more than they save.
        batches = in_threads(lambda count: list(self.partitions(count)), counts, serial=is_small)
        for family, labels in chain.from_iterable(batches):
            self._finders.setdefault(_renumbered(labels).tobytes(), set()).add(family)
        labels = np.array([np.frombuffer(key, np.int32) for key in self._finders])
        found_by = np.array([[f in names for f in FAMILIES] for names in self._finders.values()])
        found_by[0] = False  # Whether a method happens to collapse is too chancy to learn from.
        return Pool(labels, found_by, self.diffusion.eigenvalues, self.peaks)

    def counts(self) -> list[int]:
        """The numbers of clusters to try. They end a little above what the graph suggests."""
        n_communities = communities(self.diffusion.links, resolution=1.5).max() + 1
        most = min(max(12, 1.5 * n_communities), len(self.axes) / 4, self.effort.highest_rung)
        rungs = [count for count in LADDER if count <= most]
        natural = [peaks.natural_count for peaks in self.peaks]
        return sorted({*rungs, *natural, *self.wanted} - {1})

    def partitions(self, count: int) -> Iterator[tuple[str, NDArray]]:
        """Each family's name with its labels (n_observations,), for about `count` clusters."""
        cuts = [peaks.cut(count) for peaks in self.peaks]
        cuts += [np.where(is_noise, -1, cuts[BROAD_TREE]) for is_noise in self.backgrounds]
        for labels in cuts:
            yield "cluster tree", labels
        if count > LADDER[-1] and count not in self.wanted:
            return

        # The other families' partitions are also where the mixtures start.
        width = min(count + 4, MIXTURE_AXES, self.axes.shape[1])
        centres = self._ward_centres(count)
        by_k_means = self._k_means(centres)
        yield "k-means", by_k_means
        starts = [(by_k_means, width)]
        if count < min(width, 8):  # Many axes of noise can trap k-means, so try the leading few.
            starts.append((self._k_means(centres[:, :count]), count))
        if count < len(self.diffusion.eigenvalues):
            by_diffusion = self.diffusion.cut(count)
            yield "diffusion map", by_diffusion
            starts.append((by_diffusion, width))
        if count <= (MOST_COMPONENTS if width > 6 else 2 * MOST_COMPONENTS):
            sample, tolerance = self.mixture_sample, self.effort.tolerance
            for start, n_axes in starts:
                yield "t mixture", t_mixture(self.terms, start, n_axes, sample, tolerance)

    def _ward_centres(self, count: int) -> NDArray:
        labels = fcluster(self.ward_tree, count, "maxclust")
        is_member = labels == np.unique(labels)[:, None]
        return is_member @ self.ward_rows / is_member.sum(axis=1, keepdims=True)

    def _k_means(self, centres: NDArray) -> NDArray:
        """Lloyd's algorithm from these centres, on as many leading axes as they have."""
        width = centres.shape[1]
        centres, _ = kmeans(self.k_means_rows[:, :width], centres, thresh=1e-4)
        return vq(self.axes[:, :width], centres)[0]


def counts_around(count: int) -> list[int]:
    """A few numbers of clusters between the rungs of the `LADDER` on either side of this one."""
    if not LADDER[0] < count < LADDER[-1]:
        return []
    below = max(rung for rung in LADDER if rung < count)
    above = min(rung for rung in LADDER if rung > count)
    steps = np.linspace(below, above, 9).round().astype(int)
    return sorted({*steps.tolist()} - {*LADDER, count})


def _renumbered(labels: NDArray) -> NDArray[np.int32]:
    """Clusters in the order in which they first appear, so that equal partitions look equal."""
    first_rows = np.full(labels.max() + 2, len(labels))
    np.minimum.at(first_rows, labels, np.arange(len(labels)))
    first_rows[-1] = -1  # Noise stays −1.
    return (first_rows.argsort().argsort() - 1).astype(np.int32)[labels]
