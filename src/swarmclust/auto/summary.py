"""A sample of bounded size that stands for all the rows, with its neighbours and axes."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import sparse
from sklearn.preprocessing import normalize

from swarmclust._sampling import even_sample
from swarmclust.auto import repeats
from swarmclust.auto.communities import communities
from swarmclust.graph.approximate import likely_neighbours
from swarmclust.graph.hierarchy import Hierarchy
from swarmclust.graph.metrics import distinct_rows, search_among
from swarmclust.graph.neighbours import Neighbours

NEIGHBOURS = 16  # A point itself and 15 others, the usual size of a neighbour graph.
SUMMARY_SIZE = 5000  # A hundred candidates of this many observations take about half a second.
MOST_SEARCHED = 100_000  # Distinct rows among which small groups and outliers are looked for.
FEWEST_OBSERVATIONS = 4  # So that every observation has neighbours.
RESOLUTION = 0.3  # Of the communities. So low that a small one has to be nearly isolated.
OUTLIER = 3  # An outlier's neighbourhood is this many times as wide as its neighbours'.
MOST_EMPTY = 100  # How many times longer the voids along a column may be than its filled parts.


@dataclass(frozen=True)
class Summary:
    """Observations, and what candidates and measures need to know of them.

    An *anchor* is a distinct row. An *observation* is drawn around an anchor, at a distance that
    undoes rounding, and an anchor that stands for many rows may have several.
    """

    hierarchy: Hierarchy  # Of the observations, on their principal axes and with a spread of 1.
    unit: float  # That spread, in the unit of `rows @ directions`.
    directions: NDArray  # (n_columns, n_axes): the linear map from the rows' columns to the axes.
    is_flag: NDArray  # (n_columns,): which have two or three values.
    blur: float  # The observations' mean distance from their anchors, over the rows' spread.
    anchors: NDArray  # (n_anchors, n_columns). The last are outliers, which have no observation.
    anchor_of: NDArray  # (n_observations,)
    closest: NDArray  # (n_anchors − n_outliers,): the observation that lies closest to each.

    def __len__(self) -> int:
        return len(self.axes)

    @property
    def axes(self) -> NDArray:
        """(n_observations, n_axes), the axis of most variance first."""
        return self.hierarchy.points

    @property
    def flag_loadings(self) -> NDArray:
        """(n_flags, n_axes): the unit direction of each flag among the axes."""
        return normalize(self.directions)[self.is_flag]

    def transformed(self, matrix: NDArray) -> tuple[Self, NDArray]:
        """The summary of `axes @ matrix`, and the place there of each of these observations."""
        axes, rotation, spread = _principal_axes(self.axes @ matrix)
        hierarchy = _hierarchy_of(axes)
        order = hierarchy.search.order
        places = np.argsort(order)
        directions = self.directions @ matrix @ rotation
        other = replace(
            self,
            hierarchy=hierarchy,
            unit=self.unit * spread,
            directions=directions,
            anchor_of=self.anchor_of[order],
            closest=places[self.closest],
        )
        return other, places

    def at_anchors(self, values: NDArray, of_outliers: float) -> NDArray:
        """(…, n_observations) to (…, n_anchors), by each anchor's closest observation."""
        taken = np.full((*values.shape[:-1], len(self.anchors)), of_outliers, values.dtype)
        taken[..., : len(self.closest)] = values[..., self.closest]
        return taken

    @cached_property
    def neighbours(self) -> Neighbours:
        """The nearest few of each observation, itself first. A small table has fewer."""
        count = min(NEIGHBOURS, max(6, len(self) // 6))
        indices, distances = self.hierarchy.neighbours
        return Neighbours(indices[:, :count].copy(), distances[:, :count].copy())

    @cached_property
    def graph(self) -> sparse.csr_array:
        """Symmetric links that fade beyond each observation's nearest neighbour, as in UMAP."""
        distances = self.neighbours.distances[:, 1:]
        beyond = distances - distances[:, :1]
        strengths = np.exp(-2 * beyond / (beyond.mean(axis=1, keepdims=True) + 1e-300))
        links = _links(self.neighbours.indices[:, 1:], strengths)
        return links + links.T - links * links.T

    @cached_property
    def dimension(self) -> float:
        """The intrinsic dimension, by Levina and Bickel's estimate."""
        distances = self.neighbours.distances[:, 1:]
        log_ratios = np.log(distances[:, -1:] / distances)
        return float(1 / log_ratios.mean().clip(1 / 30, 2))

    @cached_property
    def log_density(self) -> NDArray:
        """(n_observations,), from the distances to neighbours and with a mean of 0."""
        indices, distances = self.neighbours
        exponent = min(self.dimension, 4)  # A higher one would mostly magnify noise.
        own = -exponent * np.log(distances[:, 1:].mean(axis=1))
        smooth = (own + own[indices].mean(axis=1)) / 2
        return smooth - smooth.mean()


class Survey(NamedTuple):
    """What its neighbours say of each point that is no outlier. Every field is (n_inliers,)."""

    inliers: NDArray  # The points' numbers.
    counts: NDArray  # How many observations each stands for.
    blur: NDArray  # How widely those lie around it.
    spacing: NDArray  # The distance to its nearest neighbour.
    room: NDArray  # The distance to its fourth.
    community: NDArray


class StandardForm(NamedTuple):
    """Points in a form that is the same for any unit, origin and order of the columns."""

    scaled: NDArray  # (n_points, n_varying_columns)
    unit: float  # The length, in the points' own unit, that is 1 here.
    columns: NDArray  # (n_varying_columns,): which of the points' columns each is.


def summarise(points: NDArray, weights: NDArray, seed: int, size: int = 0) -> Summary:
    """From weighted points to `SUMMARY_SIZE` observations, or `size` if that is more.

    Small, isolated groups get more than their share, so that they are not lost.
    """
    rng = np.random.default_rng(seed)
    points, weights = repeats.merge_copies(points, weights)
    searched = _draw_for_search(points, weights, rng)
    points = points[searched]
    survey = _survey(points, weights[searched])

    inliers = points[survey.inliers]
    scaled, unit, columns = _standard_form(inliers)  # Afresh, so that outliers have no say in it.
    drawn = _draw_observations(scaled, survey, max(size, SUMMARY_SIZE), rng)
    spacing = np.median(survey.spacing[drawn]) / unit
    blur = survey.blur[drawn] / unit + 1e-15
    observed = repeats.spread_out(scaled[drawn], spacing, blur, rng)
    displacements = np.linalg.norm(observed - scaled[drawn], axis=1)
    observed = _shrink_voids(observed, survey.room[drawn] / unit + blur)

    axes, loadings, spread = _principal_axes(observed)
    hierarchy = _hierarchy_of(axes)
    order = hierarchy.search.order
    drawn_around, anchor_of = np.unique(drawn[order], return_inverse=True)
    closest = pd.Series(displacements[order]).groupby(anchor_of).idxmin().to_numpy()
    outliers = np.delete(points, survey.inliers, axis=0)
    directions = np.zeros((points.shape[1], axes.shape[1]))
    directions[columns] = loadings
    is_flag = repeats.is_flag(inliers[drawn])
    anchors = np.vstack([inliers[drawn_around], outliers])
    mean_blur = float(displacements.mean() / spread)
    return Summary(
        hierarchy, unit * spread, directions, is_flag, mean_blur, anchors, anchor_of, closest
    )


def _draw_for_search(points: NDArray, weights: NDArray, rng: np.random.Generator) -> NDArray:
    """The numbers of up to `MOST_SEARCHED` points and the much repeated, in a standard order."""
    sample = even_sample(len(points), MOST_SEARCHED, start=rng.random())
    drawn = np.union1d(sample, np.flatnonzero(repeats.is_much_repeated(weights)))
    scaled = _standard_form(points[drawn]).scaled
    return drawn[distinct_rows(scaled)[0]]


def _survey(points: NDArray, weights: NDArray) -> Survey:
    """One search for neighbours, which finds the outliers, the copies' worth and the groups."""
    scaled, unit, _ = _standard_form(points)
    near = likely_neighbours(scaled, min(NEIGHBOURS, len(points)))

    def radius_holding(n_points: int) -> NDArray:
        farthest = near[:, :n_points][:, -1]
        return unit * np.linalg.norm(scaled - scaled[farthest], axis=1)

    def usual(lengths: NDArray) -> NDArray:
        return np.median(lengths[near], axis=1)

    spacing = radius_holding(2)
    core = radius_holding(repeats.FEWEST)
    reach = radius_holding(min(NEIGHBOURS, max(repeats.FEWEST, len(points) // 2)))
    # A heavy row is a group by itself if it stands apart, or if the table is little else.
    is_heavy = repeats.is_heavy(weights)
    is_point_mass = is_heavy & (spacing > 1.5 * usual(core))
    if is_heavy.mean() >= 0.5:
        is_point_mass |= weights >= repeats.FEWEST
    usual_reach = np.quantile((reach * ~is_point_mass)[near], 0.75, axis=1, method="lower")
    # So is a row of many copies that would otherwise be an outlier.
    is_repeated = repeats.is_much_repeated(weights)
    ordinary_reach = np.median(np.where(is_repeated, np.median(reach), reach)[near], axis=1)
    is_point_mass |= is_repeated & (core > OUTLIER * ordinary_reach)
    inliers = np.flatnonzero(is_point_mass | (core <= OUTLIER * usual_reach))

    room = np.minimum(spacing, usual(spacing))
    core_room = np.minimum(core, usual(core))
    counts, blur = repeats.count_observations(points, weights, near, room, core_room)
    counts = np.maximum(counts, is_point_mass * NEIGHBOURS)
    counts *= np.ceil(FEWEST_OBSERVATIONS / counts[inliers].sum())
    # A point without copies moves only by a trace, which settles ties between distances.
    blur = np.where(counts >= 1.5, blur, 1e-3 * room)

    links = _links(near[:, : NEIGHBOURS // 2], counts[:, None])
    community = communities(links + links.T, RESOLUTION)
    community[is_point_mass] = community.max() + 1 + np.arange(is_point_mass.sum())
    fields = counts, blur, spacing, core_room, community
    return Survey(inliers, *(field[inliers] for field in fields))


def _draw_observations(
    scaled: NDArray, survey: Survey, size: int, rng: np.random.Generator
) -> NDArray:
    """For each of about `size` observations, the inlier that it is drawn around."""
    community = survey.community
    overall_rate = min(size / survey.counts.sum(), 1)
    # However small its share, a community keeps one to four neighbourhoods.
    quota = np.clip(SUMMARY_SIZE / (community.max() + 1), NEIGHBOURS, 4 * NEIGHBOURS)
    rates = np.clip(quota / np.bincount(community, survey.counts)[community], overall_rate, 1)
    expected = survey.counts * rates

    order = distinct_rows(scaled)[0]
    by_community = np.argsort(community[order], kind="stable")  # So that each gets its due.
    drawn = by_community[_draw(expected[order[by_community]], rng)]
    return order[np.sort(drawn)]


def _standard_form(points: NDArray) -> StandardForm:
    columns = np.flatnonzero(np.ptp(points, axis=0) > 0) if len(points) > 1 else np.arange(1)
    varying = points[:, columns]
    quantiles = np.quantile(varying, [0.125, 0.5, 0.875], axis=0, method="lower")
    offsets = varying - quantiles[1]
    unit = np.abs(quantiles - quantiles[1]).max() or np.abs(offsets).max() or 1.0
    # A key that differs even between flags that are set equally often, and that no outlier rules.
    sizes = np.tanh(np.abs(offsets / unit))
    key_of_column = -np.sqrt(sizes.sum(axis=1)) @ sizes
    order = np.argsort(key_of_column, kind="stable")
    return StandardForm(offsets[:, order] / unit, unit, columns[order])


def _shrink_voids(points: NDArray, room: NDArray) -> NDArray:
    """Move groups that lie very far apart towards each other, each as a whole.

    They stay far apart. But sums of squares no longer round their shapes away, and moving them
    further changes nothing. `room` is the length that each point fills.
    """
    order = np.argsort(points, axis=0)
    gaps = np.diff(np.take_along_axis(points, order, axis=0), axis=0)
    filled = np.minimum(gaps, room[order[1:]]).sum(axis=0).max()
    voids = (gaps - filled).clip(0)
    empty = voids.sum(axis=0).max()
    if empty <= MOST_EMPTY * filled:
        return points
    gaps = np.minimum(gaps, filled) + voids * (MOST_EMPTY * filled / empty)
    moved = np.zeros_like(points)
    np.put_along_axis(moved, order[1:], gaps.cumsum(axis=0), axis=0)
    return moved


def _principal_axes(points: NDArray) -> tuple[NDArray, NDArray, float]:
    """The points on their axes in units of their spread, the axes' directions, and that spread."""
    centred = points - points.mean(axis=0)
    variances, directions = np.linalg.eigh(centred.T @ centred)
    variances, directions = variances[::-1], directions[:, ::-1]
    directions = directions[:, variances >= 1e-12 * variances[0]]
    spread = np.sqrt(variances.sum() / len(points))
    return centred @ directions / spread, directions, spread


def _hierarchy_of(axes: NDArray) -> Hierarchy:
    """It holds the observations in its search's order, and counts each once."""
    return Hierarchy(search_among(axes), np.ones(len(axes)), NEIGHBOURS, NEIGHBOURS)


def _draw(expected: NDArray, rng: np.random.Generator) -> NDArray:
    """Each index about as often as is expected of it, by systematic sampling."""
    totals = np.floor(np.cumsum(expected) + rng.uniform(0.01, 0.99))
    times = np.diff(totals, prepend=0).astype(np.intp)
    return np.repeat(np.arange(len(expected)), times)


def _links(heads: NDArray, weights: NDArray) -> sparse.csr_array:
    """The directed graph from each point to its row of `heads`."""
    n_points, count = heads.shape
    values = np.broadcast_to(weights, heads.shape).flatten()
    starts = np.arange(n_points + 1) * count
    return sparse.csr_array((values, heads.flatten(), starts), (n_points, n_points))
