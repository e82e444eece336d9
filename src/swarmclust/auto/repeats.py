"""From rows to independent observations.

A repeated row is no new evidence of a group, and rounding leaves gaps that are none either.
"""

import numpy as np
from numpy.typing import NDArray

from swarmclust._sampling import even_sample
from swarmclust.graph.metrics import distinct_rows

# Of the spread. Rows that are closer than one of these may be copies. The last is nearly rounding.
RESOLUTIONS = 10.0 ** -np.arange(5, 14)
FEWEST = 5  # The fewest rows that can make a group.
POINT_MASS = 0.05  # A row with this share of the weight may be a group by itself.
FEWEST_LEVELS = 4  # A column with fewer values names categories, and is not a rounded measurement.
MOST_STEPS = 10  # Of a rating, which may run from 0 to 10.
SAMPLE_SIZE = 10_000  # Enough rows for a median.
# How widely a point's observations lie, as a share of the room around it. Counted copies must
# overlap their neighbours' to form one density, and a copy that counts once may stay apart.
WIDE_BLUR, NARROW_BLUR = 0.55, 0.05


def merge_copies(points: NDArray, weights: NDArray) -> tuple[NDArray, NDArray]:
    """The distinct points in sorted order, and the total weight of each."""
    first_rows, point_of_row = distinct_rows(points)
    points = points.take(first_rows, axis=0)
    weights = np.bincount(point_of_row, weights)

    cell_of_point = _cells_of_near_copies(points)
    _, firsts = np.unique(cell_of_point, return_index=True)
    order = np.argsort(firsts)
    return points.take(firsts[order], axis=0), np.bincount(cell_of_point, weights)[order]


def _cells_of_near_copies(points: NDArray) -> NDArray:
    """Each point's cell, in the coarsest grid that joins only copies.

    Groups that lie very far apart look like copies too. So a grid is too coarse if it leaves only a
    few cells, or if its cells have close neighbours, as the pieces of a group do.
    """
    sample = points[even_sample(len(points), SAMPLE_SIZE)]
    centre = np.median(sample, axis=0)
    offsets = np.abs(sample - centre).max(axis=1)
    wide = np.quantile(offsets, 0.95, method="lower")
    spread = max(np.median(offsets), wide / 300) or 1.0  # Most rows may be near copies of one.
    # One number for each cell is far quicker to sort than rows that often tie in a column.
    mixture = np.random.default_rng(0).uniform(1, 2, points.shape[1])

    def cells_at(resolution: float) -> NDArray:
        corners = np.round((points - centre) / (resolution * spread))
        return np.unique(np.einsum("ij,j->i", corners, mixture), return_inverse=True)[1]

    for resolution in RESOLUTIONS:
        cells = cells_at(resolution)
        n_cells = cells.max() + 1
        if n_cells > 0.99 * len(points):
            break
        if n_cells > 1 / POINT_MASS and cells_at(10 * resolution).max() + 1 > 0.9 * n_cells:
            break
    return cells


def is_heavy(weights: NDArray) -> NDArray[np.bool_]:
    return weights >= max(POINT_MASS * weights.sum(), FEWEST)


def is_much_repeated(weights: NDArray) -> NDArray[np.bool_]:
    """Which points have enough copies for a group, beyond the copies that are common."""
    return weights >= FEWEST * np.quantile(weights, 0.9, method="lower")


def is_flag(points: NDArray) -> NDArray[np.bool_]:
    """Which columns have so few values that they name categories."""
    steps = np.diff(np.sort(points, axis=0), axis=0)
    return 1 + np.count_nonzero(steps, axis=0) < FEWEST_LEVELS


def are_ratings(points: NDArray) -> bool:
    """Whether every column is a few equal steps long, and not all of them are flags."""
    for values in points.T:
        levels = np.unique(values)
        steps = (levels - levels[0]) / np.diff(levels).min(initial=np.inf)
        if steps[-1] > MOST_STEPS + 0.5 or not np.allclose(steps, steps.round(), atol=0.01):
            return False
    return not is_flag(points).all()


def count_observations(
    points: NDArray, weights: NDArray, near: NDArray, spacing: NDArray, core: NDArray
) -> tuple[NDArray, NDArray]:
    """How many observations each point stands for, and how widely they lie around it.

    Weight is density where rows tie by chance, on a grid or in a table of categories, and where
    neighbours have similar weights. Otherwise a repeated row counts once.

    `near` is (n_points, n_neighbours), each point itself first. `spacing` and `core` are the
    distances to its first and fourth neighbour.
    """
    if are_ratings(points):
        # A group may fill a single cell, so even a far row can bear its count out.
        counts = weights / max(np.gcd.reduce(weights.astype(int)), min(weights.min(), 1))
        return np.minimum(counts, np.e * np.sort(counts)[-2]), NARROW_BLUR * spacing
    log_weights = np.log(weights / weights.min())
    if is_heavy(weights).mean() >= 0.5 or log_weights.std() < 1e-9:
        return np.ones(len(points)), NARROW_BLUR * spacing
    if is_flag(points[even_sample(len(points), SAMPLE_SIZE)]).all():
        return np.exp(log_weights), WIDE_BLUR * spacing

    # A point counts only as far as its neighbours bear it out.
    heaviest_neighbour = log_weights[near[:, 1:FEWEST]].max(axis=1)
    borne_out = np.minimum(log_weights, heaviest_neighbour + 1)
    is_grid = np.median(spacing) < 1.01 * spacing.min()
    if is_grid:
        return np.exp(borne_out), WIDE_BLUR * spacing

    beside = log_weights[near[:, 1:3]].mean(axis=1)
    correlation = np.corrcoef(log_weights, beside)[0, 1] if beside.std() > 1e-9 else 0
    beyond_chance = correlation - 2 / np.sqrt(len(points))
    as_density = np.clip(4 * beyond_chance, 0, 1)
    blur = np.maximum(NARROW_BLUR * spacing, WIDE_BLUR * as_density * core)
    return np.exp(as_density * borne_out), blur


def rounding_cells(values: NDArray) -> tuple[NDArray, NDArray]:
    """How far below and above each value the true one may lie, if this column was rounded.

    A cell reaches half-way to the next value, unless that gap is over twice the adjacent ones.
    """
    levels, level = np.unique(values, return_inverse=True)
    if len(levels) < FEWEST_LEVELS or len(levels) == len(values):
        return np.zeros(len(values)), np.zeros(len(values))
    gaps = np.diff(levels)
    padded = np.pad(gaps, 1, constant_values=np.inf)
    adjacent = np.minimum(padded[:-2], padded[2:])
    steps = np.where(gaps > 1.99 * adjacent, adjacent, gaps)
    halves = np.pad(steps / 2, 1, mode="edge")
    return halves[level], halves[level + 1]


def spread_out(points: NDArray, spacing: float, blur: NDArray, rng: np.random.Generator) -> NDArray:
    """The points as they might have been before rounding, each moved by about its `blur` too."""
    observed = rng.normal(points, blur[:, None] / np.sqrt(points.shape[1]))
    for column, values in enumerate(points.T):
        below, above = rounding_cells(values)
        # A step that is finer than the points' spacing leaves no stripes, so it needs no noise.
        if np.mean(below + above) > 0.6 * spacing:
            # Two draws make the cells overlap, or their edges would pass for the edges of groups.
            observed[:, column] += rng.uniform(-below, above, (2, len(values))).sum(axis=0)
    return observed
