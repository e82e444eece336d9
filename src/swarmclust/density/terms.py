"""The thesis's terms as checked functions of a labelling, in linear memory. Noise is −1.

The formulas are in `swarmclust.papers.thesis`. Where `copies` is given, row i counts `copies[i]`
times. The thesis does not say how an index scores a single cluster, so `one_cluster` is a choice:

- "worst": noise is left out, and fewer than two clusters get the worst value;
- "best": noise is one more group, and a single group gets the best value.
"""

from functools import partial

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from swarmclust._checks import check_choice, check_count, check_flag, check_rows
from swarmclust._runtime import kernel, spans
from swarmclust.graph.neighbours import in_spans
from swarmclust.papers import thesis

ONE_CLUSTER = ("worst", "best")


def f_k(labels: ArrayLike, target_clusters: int) -> float:
    """Eq. 3.7: |k − K| / K."""
    found = int(np.count_nonzero(pd.unique(_whole_numbers("labels", labels)) >= 0))
    return thesis.f_k(found, check_count("target_clusters", target_clusters))


def f_noise(labels: ArrayLike) -> float:
    """Eq. 3.8: the share of rows that are noise."""
    is_noise = _whole_numbers("labels", labels) < 0
    return thesis.f_noise(int(np.count_nonzero(is_noise)), len(is_noise))


def f_nk(labels: ArrayLike, target_clusters: int) -> float:
    """Eq. 3.6: f_K + f_Noise."""
    return f_k(labels, target_clusters) + f_noise(labels)


def f_db(
    X: ArrayLike,
    labels: ArrayLike,
    *,
    squared: bool = True,
    one_cluster: str = "worst",
    copies: ArrayLike | None = None,
) -> float:
    """Eq. 3.2, the Davies-Bouldin index, from 0 (best) to infinity.

    `squared=False` gives scikit-learn's score. Two clusters with one centroid make it infinite.
    """
    check_flag("squared", squared)
    columns, weights, starts = _by_cluster(X, labels, copies, one_cluster)
    if len(starts) < 3:
        return np.inf if one_cluster == "worst" else 0.0
    sizes, counts = np.add.reduceat(weights, starts[:-1]), np.diff(starts)
    columns -= columns[:, :1].copy()  # Sums far from the origin would lose digits.
    centroids = np.add.reduceat(columns * weights, starts[:-1], axis=1) / sizes
    errors = ((columns - np.repeat(centroids, counts, axis=1)) ** 2).sum(axis=0)
    errors = errors if squared else np.sqrt(errors)
    mean_errors = np.add.reduceat(errors * weights, starts[:-1]) / sizes
    blocks = (np.arange(*span) for span in spans(len(sizes), max(1, 2**15 // len(sizes))))
    worst = [thesis.worst_overlaps(mean_errors, centroids.T, i, squared=squared) for i in blocks]
    return float(np.concatenate(worst).mean())


def f_sil(
    X: ArrayLike,
    labels: ArrayLike,
    *,
    per_cluster: bool = True,
    one_cluster: str = "worst",
    copies: ArrayLike | None = None,
) -> float:
    """Eq. 3.3 to 3.5, the silhouette, from −1 to 1 (best).

    `per_cluster=False` averages over rows instead of clusters, as scikit-learn does.
    """
    check_flag("per_cluster", per_cluster)
    columns, weights, starts = _by_cluster(X, labels, copies, one_cluster)
    if len(starts) < 3:
        return -1.0 if one_cluster == "worst" else 1.0
    sizes = np.add.reduceat(weights, starts[:-1])
    score = partial(_silhouettes, columns, weights, starts, sizes)
    parts = in_spans(score, len(weights), max(1, 2**23 // columns.size), "silhouette")
    totals = np.add.reduceat(np.concatenate(parts) * weights, starts[:-1])
    return float((totals / sizes).mean() if per_cluster else totals.sum() / sizes.sum())


def f_dbcv(
    X: ArrayLike, labels: ArrayLike, *, squared: bool = True, copies: ArrayLike | None = None
) -> float:
    """DBCV (Moulavi et al. 2014), from −1 to 1 (best). It is a baseline, and not in the thesis.

    A cluster scores well if the widest gap inside it is narrower than the gap to any other cluster.
    Noise scores 0, as does a cluster of one row. Fewer than two clusters score −1. Ties in a
    cluster's spanning tree go to the earlier row, so the value depends on the order of the rows.
    Its authors' program takes `squared` distances, and the hdbscan library plain ones.
    """
    power = 2 if check_flag("squared", squared) else 1
    columns, weights, starts = _by_cluster(X, labels, copies, "worst")
    if len(starts) < 3:
        return -1.0
    sizes = np.add.reduceat(weights, starts[:-1])
    cluster = np.repeat(np.arange(len(sizes)), np.diff(starts))
    core, inner, inside = np.empty(len(weights)), np.empty(len(weights), bool), np.empty(len(sizes))
    for c, own in enumerate(map(slice, starts, starts[1:])):
        core[own], parent, edge = _reachability_tree(columns[:, own].copy(), weights[own], power)
        # A tree's leaves are left out, unless that leaves nothing. Row 0 is the root.
        kept = np.bincount(parent[1:], minlength=len(edge)) > (edge == np.inf)
        inner[own] = kept = kept | (len(edge) < 3)
        inside[c] = edge[1:][(kept & kept[parent])[1:] | (kept.sum() < 2)].max(initial=0)
    apart = _separations(columns[:, inner].copy(), core[inner], cluster[inner])
    apart, inside = apart**power, inside**power
    validity = (apart - inside) / np.maximum(apart, inside).clip(1e-300) * (sizes > 1)
    return float(sizes @ validity / _check_copies(copies, np.size(labels)).sum())


def f_cd(labels: ArrayLike, y: ArrayLike, *, copies: ArrayLike | None = None) -> float:
    """Eq. 3.10, the Czekanowski-Dice index, from 0 to 1 (best), in linear time.

    A noise row is together with no other row. Every value of `y` is a class, −1 included.
    """
    if np.ndim(y) != 1:
        raise ValueError(f"y must be one class per row, not an array of shape {np.shape(y)}.")
    classes = pd.factorize(np.asarray(y), use_na_sentinel=False)[0]
    given = _whole_numbers("labels", labels, len(classes))
    weights, kept = _check_copies(copies, len(given)), given >= 0
    clusters = pd.factorize(given[kept])[0]
    cells = pd.factorize(clusters * len(classes) + classes[kept])[0]
    aa = _pairs(cells, weights[kept])
    return thesis.f_cd(aa, _pairs(clusters, weights[kept]) - aa, _pairs(classes, weights) - aa)


def _pairs(groups: NDArray, weights: NDArray) -> float:
    """How many pairs of rows share a group. The groups' sizes tell, so no pair is visited."""
    sizes = np.bincount(groups, weights)
    return float((sizes * (sizes - 1)).sum() / 2)


def _whole_numbers(name: str, values: ArrayLike, n_rows: int | None = None) -> NDArray:
    given = np.asarray(values)
    is_whole = given.dtype.kind in "iub"
    if given.dtype.kind == "f":
        is_whole = bool(((np.abs(given) < 2.0**63) & (given == np.floor(given))).all())
    if given.ndim != 1 or not given.size or not is_whole:
        raise ValueError(f"{name} must be one whole number per row.")
    if n_rows not in (None, len(given)):
        raise ValueError(f"There are {len(given)} {name} for {n_rows} rows. Pass one per row.")
    return given.astype(np.int64, copy=False)


def _check_copies(copies: ArrayLike | None, n_rows: int) -> NDArray[np.float64]:
    given = np.ones(n_rows) if copies is None else _whole_numbers("copies", copies, n_rows)
    if given.min() < 1:
        raise ValueError("copies must be at least 1.")
    return given.astype(float)


def _by_cluster(
    X: ArrayLike, labels: ArrayLike, copies: ArrayLike | None, one_cluster: str
) -> tuple[NDArray, NDArray, NDArray]:
    """The scored rows as columns, group after group; their weights; where each group starts."""
    noise_is_a_group = check_choice("one_cluster", one_cluster, ONE_CLUSTER) == "best"
    rows = check_rows(X)
    given = _whole_numbers("labels", labels, len(rows))
    kept = np.flatnonzero((given >= 0) | noise_is_a_group)
    groups, names = pd.factorize(np.maximum(given[kept], -1))
    # numpy sorts 16-bit keys by radix, which keeps f_DB linear.
    order = kept[np.argsort(groups.astype(np.min_scalar_type(len(names))), kind="stable")]
    weights = _check_copies(copies, len(rows))[order]
    starts = np.concatenate([[0], np.cumsum(np.bincount(groups))])
    return np.ascontiguousarray(rows.take(order, axis=0).T, dtype=float), weights, starts


@kernel()
def _distances_from(columns: NDArray, i: int) -> NDArray:
    squares = np.zeros(columns.shape[1])
    for column in columns:
        value = column[i]
        for j in range(len(squares)):
            squares[j] += (column[j] - value) ** 2
    return np.sqrt(squares, squares)


@kernel(fastmath={"reassoc", "contract"})
def _silhouettes(
    columns: NDArray, weights: NDArray, starts: NDArray, sizes: NDArray, span: slice
) -> NDArray:
    """The compiled twin of `thesis.silhouettes`, for a span of the rows."""
    scores = np.zeros(span.stop - span.start)
    for i in range(span.start, span.stop):
        distances, a, b, alone = _distances_from(columns, i), 0.0, np.inf, False
        for cluster in range(len(sizes)):
            first, last = starts[cluster], starts[cluster + 1]
            members, counts, total = distances[first:last], weights[first:last], 0.0
            for j in range(len(members)):
                total += counts[j] * members[j]
            if first <= i < last:
                a, alone = total / (sizes[cluster] - 1), sizes[cluster] == 1
            else:
                b = min(b, total / sizes[cluster])
        if not alone and max(a, b) > 0:
            scores[i - span.start] = (b - a) / max(a, b)
    return scores


@kernel()
def _reachability_tree(columns: NDArray, weights: NDArray, power: int) -> tuple[NDArray, ...]:
    """One cluster's all-points core distances, and each row's parent and edge in its tree."""
    core, n, d = np.zeros(len(weights)), len(weights), power * len(columns)
    for i in range(n):
        away = _distances_from(columns, i)
        away[away == 0] = np.inf
        nearest = away.min()  # As a unit, it keeps the powers from overflowing.
        if nearest < np.inf:
            density = (weights * (nearest / away) ** d).sum() / (weights.sum() - 1)
            core[i] = nearest / density ** (1 / d)
    parent, edge, waiting, i = np.zeros(n, np.intp), np.full(n, np.inf), list(range(1, n)), 0
    while waiting:  # Prim's algorithm.
        away, following = _distances_from(columns, i), waiting[0]
        for j in waiting:
            reach = max(away[j], core[i], core[j])
            if (reach, i) < (edge[j], parent[j]):
                edge[j], parent[j] = reach, i
            following = j if edge[j] < edge[following] else following
        waiting.remove(i := following)
    return core, parent, edge


@kernel()
def _separations(columns: NDArray, core: NDArray, cluster: NDArray) -> NDArray:
    """Each cluster's least mutual reachability to a row of another."""
    apart = np.full(cluster.max() + 1, np.inf)
    for i, home in enumerate(cluster):
        reach = np.maximum(_distances_from(columns, i), core)[cluster != home].min()
        apart[home] = min(apart[home], max(reach, core[i]))
    return apart
