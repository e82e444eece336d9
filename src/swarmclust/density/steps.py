"""The numbers of clusters and of noise rows as step functions of `eps`, and an `eps` in a step."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from swarmclust.density.index import DBSCANIndex

RELATIVE_ROUNDING = 1e-9  # Far above float64's rounding, and far below a difference that matters.
Range = tuple[float, float]


class Steps(NamedTuple):
    """Step i holds from radii[i] up to radii[i + 1]."""

    radii: NDArray[np.float64]  # (n_steps,) Rising from 0.
    n_clusters: NDArray[np.intp]  # (n_steps,)
    n_noise: NDArray[np.float64]  # (n_steps,) In rows.
    by_entry: NDArray[np.intp]  # (n_points,) The points, in the order that they leave the noise.

    def at(self, radius: float) -> int:
        """The step that holds this radius."""
        return int(self.radii.searchsorted(radius, "right")) - 1


class Gaps(NamedTuple):
    """The steps that are worth trying, each with an `eps` in it and its width on a log scale."""

    step: NDArray[np.intp]  # (n_gaps,)
    eps: NDArray[np.float64]  # (n_gaps,)
    width: NDArray[np.float64]  # (n_gaps,)


def count_steps(index: DBSCANIndex, min_samples: int, *, split_at_cores: bool = False) -> Steps:
    """A step starts wherever a point leaves the noise or two clusters merge.

    `split_at_cores` also starts one wherever a point turns core.
    """
    tree = index.tree(min_samples)
    core, _, entry, peaks = tree.basins
    by_entry = np.argsort(entry)
    # The events are radius 0, the entries, the merges, and perhaps the core distances.
    cores = np.sort(core) if split_at_cores else np.empty(0)
    radii = np.concatenate([[0.0], entry[by_entry], tree.merge_distances, cores])
    entries = slice(1, 1 + len(entry))
    merges = slice(entries.stop, entries.stop + len(tree.children))

    is_peak = np.zeros(len(entry), np.intp)
    is_peak[peaks] = 1
    new_clusters = np.zeros(len(radii), np.intp)
    new_clusters[entries] = is_peak[by_entry]  # A peak's entry is a cluster's birth.
    new_clusters[merges] = -1
    new_rows = np.zeros(len(radii))
    new_rows[entries] = index.copies[by_entry]

    order = np.argsort(radii, kind="stable")  # It only has to merge the sorted runs.
    radii = radii[order]
    is_last = np.append(radii[1:] > radii[:-1], True)  # Of the events at one radius.
    n_clusters = np.cumsum(new_clusters[order])[is_last]
    n_clustered = np.cumsum(new_rows[order])[is_last]
    return Steps(radii[is_last], n_clusters, n_clustered[-1] - n_clustered, by_entry)


def rounding_of(index: DBSCANIndex, eps: Any) -> Any:
    """Distances this close to `eps` may differ from it by rounding alone."""
    return np.maximum(RELATIVE_ROUNDING * eps, index.metric.rounding)


def real_gaps(index: DBSCANIndex, steps: Steps, eps_range: Range) -> Gaps:
    """The steps within `eps_range` that are more than rounding slivers."""
    lowest, highest = eps_range
    starts = index.eps(steps.radii)
    stops = np.append(starts[1:], np.inf)
    widths = stops - starts
    rounding = rounding_of(index, starts)
    is_wide = widths > rounding
    # Large data can crowd many radii together. A run of narrow steps that is far longer than
    # rounding cannot be one tied value, so its steps stay.
    run = np.cumsum(is_wide)
    run_widths = np.bincount(run, np.where(is_wide, 0, widths))
    is_crowded = run_widths[run] > 8 * rounding
    is_real = is_wide | (is_crowded & (widths > RELATIVE_ROUNDING * starts))

    lows = np.maximum(starts, lowest)
    highs = np.minimum(stops, highest)
    step = np.flatnonzero(is_real & (lows < highs))
    if not len(step):  # The range is a single value, or lies in a sliver.
        step = np.array([steps.at(index.radius(lowest))])
        lows[step] = highs[step] = lowest
    log_widths = np.log(highs[step]) - np.log(lows[step])
    # Off the middle, where data on a grid can have another critical distance.
    return Gaps(step, lows[step] * np.exp(0.47 * log_widths), log_widths)


def default_eps_range(index: DBSCANIndex) -> Range:
    """From half the smallest real distance to twice the `eps` that makes everything one cluster."""
    tree = index.tree(index.hierarchy.most)
    rounding = index.metric.to_euclidean(4 * index.metric.rounding)
    listed = index.hierarchy.neighbours.distances
    nearest = listed[:, :2][:, -1]  # The rest of a list matters only if this one is not real.
    smallest = np.inf
    for distances in (nearest, listed[nearest <= rounding], tree.birth):
        smallest = distances.min(where=distances > rounding, initial=smallest)
    if smallest == np.inf:
        return 0.5, 2.0  # The rows are identical, so every `eps` is the same.
    whole = max(tree.basins.entry.max(), tree.birth.max(), smallest)
    return float(index.eps(smallest)) / 2, 2 * float(index.eps(whole))


def readable_eps(index: DBSCANIndex, min_samples: int, interval: Range, box: Range) -> float:
    """A short decimal well inside both ranges, and on no row's core distance."""
    low = max(interval[0], box[0])
    # Far past the low end, `predict` would accept anything.
    high = min(interval[1], box[1], 3 * low)
    cores = index.eps(index.tree(min_samples).basins.core)
    margin = (high - low) / 8
    for digits in range(4, 17):
        for share in (0.5, 0.4, 0.6):
            eps = float(f"{low + share * (high - low):.{digits}g}")
            clearance = min(rounding_of(index, eps), margin / len(cores))
            if low + margin < eps < high - margin and np.abs(cores - eps).min() > clearance:
                return eps
    return float(low + (high - low) / 2)
