"""Candidates: partitions of the summary by several families of methods, at many numbers K."""

from collections.abc import Iterator
from itertools import chain
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.cluster.hierarchy import fcluster, ward
from scipy.cluster.vq import kmeans, vq

from swarmclust._runtime import in_threads
from swarmclust.auto.communities import between, communities
from swarmclust.auto.mixture import quadratic_terms, t_mixture
from swarmclust.auto.summary import Summary
from swarmclust.graph.linkage import ClusterTree

# Each family, and the value of `AutoCluster.method` that it belongs to.
FAMILIES = {
    "cluster tree": "density",
    "diffusion map": "density",
    "k-means": "centres",
    "t mixture": "centres",
}
LADDER = (*range(2, 12), *np.geomspace(12, 200, 21).round().astype(int).tolist())
# Each cluster tree's min_samples, and the power of a branch's size in its mass.
TREES = ((16, 1.0), (4, 1.0), (8, 0.3), (2, 0.5))
PATCH_RESOLUTION, MOST_PATCHES = 15.0, 400  # Patches are tiny communities that stand in for rows.
MIXTURE_AXES, MIXTURE_ROWS, WARD_ROWS = 20, 1500, 800
MOST_COMPONENTS = 32  # Of a mixture. In a few columns, twice as many are affordable.


class Pool(NamedTuple):
    """The first candidate is the single cluster."""

    labels: NDArray[np.int32]  # Candidates × observations. Noise is −1.
    found_by: NDArray[np.bool_]  # Candidates × families.
    eigenvalues: NDArray  # Of the random walk on the neighbour graph, from the largest.
    peaks: list["Peaks"]  # For each of the `TREES`.


class Peaks(NamedTuple):
    """The density peaks of a cluster tree, the one of most excess mass first."""

    tree: ClusterTree
    basins: NDArray
    masses: NDArray

    def cut(self, count: int) -> NDArray:
        """Grow a cluster from each of the first `count` peaks."""
        seeds = np.full(len(self.basins), -1)
        seeds[self.basins[:count]] = np.arange(len(self.basins[:count]))
        return self.tree.flood(seeds)[self.tree.basins.basin]

    @property
    def natural_count(self) -> int:
        """The number of peaks after which the mass falls most."""
        masses = np.append(self.masses[1:], 0) + 1
        return int(np.argmax(masses[:-1] / masses[1:])) + 2 if len(masses) > 1 else 1


def _ranked_peaks(summary: Summary, min_samples: int, power: float) -> Peaks:
    """A branch's mass is its size to the `power`, times its mean log height above the saddle."""
    tree = summary.hierarchy.tree(min(min_samples, summary.neighbours.indices.shape[1]))
    entered, count = tree.node_entered(), len(tree.parent)
    sizes = tree.totals(np.bincount(entered, minlength=count))
    logs = tree.totals(np.bincount(entered, np.log(tree.basins.entry), count))
    heights = np.log(tree.death) - logs / sizes.clip(1)
    masses = tree.highest(np.append(heights[:-1] * sizes[:-1] ** power, 0)).tolist()
    # At each merge the lesser branch ends, and its peak keeps the mass that it had then.
    peak, kept = list(range(len(tree.basins.peaks))), np.full(len(tree.basins.peaks), np.inf)
    for pair in tree.children.tolist():
        lesser, greater = sorted(pair, key=masses.__getitem__)
        kept[peak[lesser]] = masses[lesser]
        peak.append(peak[greater])
    order = np.argsort(-kept, kind="stable")
    return Peaks(tree, order, kept[order])


def build_pool(summary: Summary, wanted: tuple[int, ...] = ()) -> Pool:
    """The distinct candidates. Each family also tries the `wanted` numbers of clusters."""
    axes, n = summary.axes, len(summary)
    patch = communities(summary.graph, PATCH_RESOLUTION).clip(max=MOST_PATCHES)
    links = between(summary.graph, patch)
    root = np.sqrt(links.sum(axis=1))
    values, vectors = np.linalg.eigh(links.toarray() / np.outer(root, root))
    values, vectors = values[::-1].clip(0, 1), vectors[:, ::-1]

    trees = [_ranked_peaks(summary, *settings) for settings in TREES]
    backgrounds = list(_backgrounds(trees[0].tree))
    most = min(max(12, 1.5 * (communities(links, 1.5).max() + 1)), n / 4)
    counts = {count for count in LADDER if count <= most} | {tree.natural_count for tree in trees}
    step = 1 + n // max(WARD_ROWS, 3 * max(wanted, default=0))
    merges, terms = ward(axes[::step]), quadratic_terms(axes[:, :MIXTURE_AXES])

    def candidates_with(count: int) -> list[tuple[str, NDArray]]:
        cuts = [tree.cut(count) for tree in trees]
        cuts += [np.where(is_noise, -1, cuts[0]) for is_noise in backgrounds]
        made = [("cluster tree", labels) for labels in cuts]
        if count > LADDER[-1] and count not in wanted:
            return made
        is_member = (cut := fcluster(merges, count, "maxclust")) == np.unique(cut)[:, None]
        centres = is_member @ axes[::step] / is_member.sum(axis=1, keepdims=True)
        made.append(("k-means", by_centres := _k_means(axes, centres, 1 + step // 4)))
        starts = [(by_centres, width := min(count + 4, MIXTURE_AXES, axes.shape[1]))]
        if count < min(width, 8):  # Many axes of noise can trap k-means, so try the leading few.
            starts.append((_k_means(axes[:, :count], centres[:, :count], 1 + step // 4), count))
        if count < len(values):
            made.append(("diffusion map", _diffusion_cut(values, vectors, count)[patch]))
            starts.append((made[-1][1], width))
        if count <= (MOST_COMPONENTS if width > 6 else 2 * MOST_COMPONENTS):
            made += [("t mixture", t_mixture(terms, *s, 1 + n // MIXTURE_ROWS)) for s in starts]
        return made

    made = in_threads(candidates_with, sorted({*counts, *wanted} - {1}), serial=n < 1000)
    distinct: dict[bytes, set[str]] = {np.zeros(n, np.int32).tobytes(): set()}
    for family, labels in chain.from_iterable(made):
        numbered = pd.factorize(np.append(-1, labels))[0][1:].astype(np.int32) - 1
        distinct.setdefault(numbered.tobytes(), set()).add(family)
    labels = np.array([np.frombuffer(key, np.int32) for key in distinct])
    found_by = np.array([[family in these for family in FAMILIES] for these in distinct.values()])
    found_by[0] = False  # Whether a method happens to collapse is too chancy to learn from.
    return Pool(labels, found_by, values, trees)


def _k_means(points: NDArray, centres: NDArray, step: int) -> NDArray:
    return vq(points, kmeans(points[::step], centres, thresh=1e-4)[0])[0]


def _diffusion_cut(values: NDArray, vectors: NDArray, count: int) -> NDArray:
    """Ward's cut of the diffusion map, at the time when the walk has mixed in `count` clusters."""
    fading = values ** (1 / max(1 - values[count], 1e-3))
    places = (vectors * fading)[:, fading > 0.01]
    places /= np.linalg.norm(places, axis=1, keepdims=True) + 1e-300
    return fcluster(ward(places), count, "maxclust")


def _backgrounds(tree: ClusterTree) -> Iterator[NDArray]:
    """The sparsest observations, by Otsu's threshold, and then the sparsest of those."""
    logs = np.log(tree.basins.entry)
    rest = np.sort(logs)
    for _ in range(2):
        if len(rest) > 10:
            below = np.arange(1, len(rest))
            contrast = np.cumsum(rest - rest.mean())[:-1] ** 2 / (below * below[::-1])
            rest = rest[contrast.argmax() :]
            yield logs > rest[0]
