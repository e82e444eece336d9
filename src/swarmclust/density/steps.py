"""The numbers of clusters and of noise rows as step functions of `eps`, and an `eps` in a step."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from swarmclust.density.index import DBSCANIndex

RELATIVE_ROUNDING = 1e-9
Range = tuple[float, float]


class Steps(NamedTuple):
    """Step i holds from radii[i] up to radii[i + 1]."""

    radii: NDArray[np.float64]
    n_clusters: NDArray[np.intp]
    n_noise: NDArray[np.float64]
    by_entry: NDArray[np.intp]  # The points, in the order in which they leave the noise.

    def at(self, radius: float) -> int:
        return int(self.radii.searchsorted(radius, "right")) - 1


class Gaps(NamedTuple):
    """The steps that are worth trying, each with an `eps` in it and its width on a log scale."""

    step: NDArray[np.intp]
    eps: NDArray[np.float64]
    width: NDArray[np.float64]


def count_steps(index: DBSCANIndex, min_samples: int, *, split_at_cores: bool = False) -> Steps:
    """`split_at_cores` also starts a step wherever a row turns core."""
    tree = index.tree(min_samples)
    core, entry, merges = tree.basins.core, tree.basins.entry, tree.merge_distances
    by_entry = np.argsort(entry)
    # A peak's entry is a cluster's birth. A stable sort only has to merge these sorted runs.
    cores = np.sort(core) if split_at_cores else core[:0]
    events = np.concatenate([[0.0], entry[by_entry], merges, cores])
    order = np.argsort(events, kind="stable")
    events = events[order]
    last = np.append(events[1:] > events[:-1], True)

    is_peak = np.zeros(len(entry), np.intp)
    is_peak[tree.basins.peaks] = 1
    clusters, rows, entries = np.zeros(len(events), np.intp), np.zeros(len(events)), len(entry) + 1
    clusters[1:entries], clusters[entries : entries + len(merges)] = is_peak[by_entry], -1
    rows[1:entries] = index.copies[by_entry]
    taken = np.cumsum(rows[order])[last]
    return Steps(events[last], np.cumsum(clusters[order])[last], taken[-1] - taken, by_entry)


def rounding_of(index: DBSCANIndex, eps: Any) -> Any:
    """Distances this close to `eps` may differ from it by rounding alone."""
    return np.maximum(RELATIVE_ROUNDING * eps, index.metric.rounding)


def real_gaps(index: DBSCANIndex, steps: Steps, eps_range: Range) -> Gaps:
    """The steps within `eps_range` that are more than rounding slivers."""
    ends = np.append(index.eps(steps.radii), np.inf)
    widths, rounding = np.diff(ends), rounding_of(index, ends[:-1])
    is_wide = widths > rounding
    # Large data can crowd many radii together. A run of narrow steps that is far longer than
    # rounding cannot be one tied value, so its steps stay.
    run = np.cumsum(is_wide)
    is_crowded = np.bincount(run, np.where(is_wide, 0, widths))[run] > 8 * rounding
    is_real = is_wide | (is_crowded & (widths > RELATIVE_ROUNDING * ends[:-1]))
    lows, highs = np.maximum(ends[:-1], eps_range[0]), np.minimum(ends[1:], eps_range[1])
    step = np.flatnonzero(is_real & (lows < highs))
    if not len(step):  # The range is a single value, or lies in a sliver.
        step = np.array([steps.at(index.radius(eps_range[0]))])
        lows[step] = highs[step] = eps_range[0]
    widths = np.log(highs[step]) - np.log(lows[step])
    # Off the middle, where data on a grid can have another critical distance.
    return Gaps(step, lows[step] * np.exp(0.47 * widths), widths)


def default_eps_range(index: DBSCANIndex) -> Range:
    """From half the smallest real distance to twice the `eps` that makes everything one cluster."""
    tree, distances = index.tree(index.hierarchy.most), index.hierarchy.neighbours.distances
    rounding = index.metric.to_euclidean(4 * index.metric.rounding)
    smallest = min(d.min(where=d > rounding, initial=np.inf) for d in (distances, tree.birth))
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
            clear = min(rounding_of(index, eps), margin / len(cores))
            if low + margin < eps < high - margin and np.abs(cores - eps).min() > clear:
                return eps
    return float(low + (high - low) / 2)
