"""Prepare: a sample of bounded size that stands for all the rows, with its neighbours and axes."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from swarmclust.auto import repeats
from swarmclust.auto.communities import communities
from swarmclust.graph.approximate import likely_neighbours
from swarmclust.graph.hierarchy import Hierarchy
from swarmclust.graph.metrics import distinct_rows, search_among
from swarmclust.graph.neighbours import Neighbours

NEIGHBOURS = 16  # A point's own included.
MOST_SEARCHED = 100_000  # Distinct rows among which small groups and outliers are looked for.
SUMMARY_SIZE, FEWEST_OBSERVATIONS = 5000, 4
RESOLUTION = 0.3  # So low that a small community has to be nearly isolated.
OUTLIER = 3  # Times the radius of its neighbours' neighbourhoods.


@dataclass
class Summary:
    """Observations, each drawn around a distinct row, and what candidates and measures need."""

    hierarchy: Hierarchy  # Of the observations, on their principal axes and with a spread of 1.
    unit: float  # That spread, in the unit of the rows.
    flag_loadings: NDArray  # Of each column with few values, on each axis.
    anchors: NDArray  # The rows that were drawn around, followed by the outliers.
    anchor_of: NDArray  # For each observation.

    @property
    def axes(self) -> NDArray:
        return self.hierarchy.points

    def at_anchors(self, values: NDArray, of_outliers: float) -> NDArray:
        """Values along the last axis, from each anchor's first observation."""
        firsts = np.unique(self.anchor_of, return_index=True)[1]
        taken = np.full((*values.shape[:-1], len(self.anchors)), of_outliers, values.dtype)
        taken[..., : len(firsts)] = values[..., firsts]
        return taken

    def __len__(self) -> int:
        return len(self.axes)

    @cached_property
    def neighbours(self) -> Neighbours:
        """The nearest few of each observation, itself first. A small table has fewer."""
        count = min(NEIGHBOURS, max(6, len(self) // 6))
        indices, distances = self.hierarchy.neighbours
        return Neighbours(indices[:, :count].copy(), distances[:, :count].copy())

    @cached_property
    def graph(self) -> sparse.csr_array:
        """Links that fade beyond each observation's nearest neighbour, as in UMAP."""
        indices, distances = (a[:, 1:] for a in self.neighbours)
        beyond = distances - distances[:, :1]
        links = _links(indices, np.exp(-2 * beyond / (beyond.mean(axis=1, keepdims=True) + 1e-300)))
        return links + links.T - links * links.T

    @cached_property
    def dimension(self) -> float:
        """The intrinsic dimension, by Levina and Bickel's estimate."""
        distances = self.neighbours.distances[:, 1:]
        return float(1 / np.log(distances[:, -1:] / distances).mean().clip(1 / 30, 2))

    @cached_property
    def log_density(self) -> NDArray:
        """From the distances to neighbours. In many dimensions that is too noisy to take whole."""
        indices, distances = self.neighbours
        own = -min(self.dimension, 4) * np.log(distances[:, 1:].mean(axis=1))
        smooth = (own + own[indices].mean(axis=1)) / 2
        return smooth - smooth.mean()


def summarise(points: NDArray, weights: NDArray, seed: int, size: int = 0) -> Summary:
    """Draw `SUMMARY_SIZE` observations or `size`, and more to keep small, isolated groups."""
    rng = np.random.default_rng(seed)
    points, weights = repeats.merge_copies(points, weights)
    kept = _draw(np.where(repeats.is_heavy(weights), 1, min(1, MOST_SEARCHED / len(points))), rng)
    kept = kept[distinct_rows(_standard_form(points[kept])[0])[0]]
    points, weights = points[kept], weights[kept]
    inliers, counts, blur, spacing, community = _survey(points, weights)

    rate = max(size, SUMMARY_SIZE) / counts.sum()
    quota = np.clip(SUMMARY_SIZE / (community.max() + 1), NEIGHBOURS, 4 * NEIGHBOURS)
    expected = counts * np.clip(quota / np.bincount(community, counts)[community], min(rate, 1), 1)
    scaled, unit = _standard_form(points[inliers])  # Again, so that outliers have no say in it.
    order = distinct_rows(scaled)[0]
    by_community = np.argsort(community[order], kind="stable")  # So that each gets its due.
    drawn = order[np.sort(by_community[_draw(expected[order[by_community]], rng)])]
    step = np.median(spacing[drawn]) / unit
    observed = repeats.spread_out(scaled[drawn], step, blur[drawn] / unit + 1e-8, rng)

    axes, loadings, spread = _principal_axes(observed)
    search = search_among(axes)
    sources, anchor_of = np.unique(drawn[search.order], return_inverse=True)
    return Summary(
        Hierarchy(search, np.ones(len(axes)), NEIGHBOURS, NEIGHBOURS),
        unit * spread,
        loadings[repeats.is_flag(scaled[drawn])],
        np.vstack([points[inliers[sources]], np.delete(points, inliers, axis=0)]),
        anchor_of,
    )


def _survey(points: NDArray, weights: NDArray) -> tuple[NDArray, ...]:
    """The inliers, and for each its count of observations, blur, spacing and community."""
    scaled, unit = _standard_form(points)
    near = likely_neighbours(scaled, min(NEIGHBOURS, len(points)))
    spacing, core, reach = (
        unit * np.linalg.norm(scaled - scaled[near[:, :rank][:, -1]], axis=1)
        for rank in (2, repeats.FEWEST, min(NEIGHBOURS, max(repeats.FEWEST, len(points) // 2)))
    )
    # A heavy row is a group by itself if it stands apart, or if the table is little else.
    is_heavy = repeats.is_heavy(weights)
    is_mass = is_heavy & (spacing > 1.5 * np.median(core[near], axis=1))
    is_mass |= (is_heavy.mean() >= 0.5) & (weights >= repeats.FEWEST)
    usual = np.quantile((reach * ~is_mass)[near], 0.75, axis=1, method="lower")
    inliers = np.flatnonzero(is_mass | (core <= OUTLIER * usual))

    room = [np.minimum(lengths, np.median(lengths[near], axis=1)) for lengths in (spacing, core)]
    counts, blur = repeats.count_observations(points, weights, near, *room)
    counts = np.maximum(counts, is_mass * NEIGHBOURS)
    counts *= np.ceil(FEWEST_OBSERVATIONS / counts[inliers].sum())
    # A point without copies moves only by a trace, which settles ties between distances.
    blur = np.where(counts >= 1.5, blur, 1e-3 * room[0])
    links = _links(near[:, : NEIGHBOURS // 2], counts[:, None])
    community = communities(links + links.T, RESOLUTION)
    return inliers, *(values[inliers] for values in (counts, blur, spacing, community))


def _standard_form(points: NDArray) -> tuple[NDArray, float]:
    """The points in a form that is the same for any unit, origin and order of the columns."""
    varying = points[:, np.ptp(points, axis=0) > 0] if len(points) > 1 else points[:, :1]
    quantiles = np.quantile(varying, [0.125, 0.5, 0.875], axis=0, method="lower")
    offsets = varying - quantiles[1]
    unit = np.abs(quantiles - quantiles[1]).max() or np.abs(offsets).max() or 1.0
    # A key that differs even between flags that are set equally often, and that no outlier rules.
    sizes = np.tanh(np.abs(offsets / unit))
    return offsets[:, np.argsort(-np.sqrt(sizes.sum(axis=1)) @ sizes, kind="stable")] / unit, unit


def _principal_axes(points: NDArray) -> tuple[NDArray, NDArray, float]:
    """The points on their axes in units of their spread, the axes' directions, and that spread."""
    centred = points - points.mean(axis=0)
    variances, directions = (part[..., ::-1] for part in np.linalg.eigh(centred.T @ centred))
    directions = directions[:, variances >= 1e-12 * variances[0]]
    spread = np.sqrt(variances.sum() / len(points))
    return centred @ directions / spread, directions, spread


def _draw(expected: NDArray, rng: np.random.Generator) -> NDArray:
    """Each index about as often as is expected of it, by systematic sampling."""
    totals = np.floor(np.cumsum(expected) + rng.uniform(0.01, 0.99))
    return np.repeat(np.arange(len(expected)), np.diff(totals, prepend=0).astype(np.intp))


def _links(heads: NDArray, weights: NDArray) -> sparse.csr_array:
    n_points, count = heads.shape
    values = np.broadcast_to(weights, heads.shape).flatten()
    starts = np.arange(n_points + 1) * count
    return sparse.csr_array((values, heads.flatten(), starts), (n_points, n_points))
