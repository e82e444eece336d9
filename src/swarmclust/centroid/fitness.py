"""Paper A's fitness functions with their arguments checked. `papers.paper_a` has the formulas.

Each takes `centres` of shape (K, A) and returns a float, or a whole swarm of shape (m, K, A) and
returns m values. The keyword options are those of `SwarmKMeans`.
"""

from collections.abc import Callable
from functools import partial

import numpy as np
from numpy.typing import ArrayLike

from swarmclust._checks import check_count, check_flag, check_memory, check_rows
from swarmclust.centroid.kernels import Array
from swarmclust.centroid.objective import Formula, Objective, check_classes, separation
from swarmclust.centroid.rows import Rows
from swarmclust.papers import paper_a


def centre_pairs(n_clusters: int, *, as_printed: bool = False) -> list[tuple[int, int]]:
    """Algorithm 1: each pair of centres once, or `as_printed`, none with the last centre."""
    K = check_count("n_clusters", n_clusters)
    check_memory(64 * K**2, f"Listing the pairs of {K:,} centres", "Ask for fewer centres.")
    return paper_a.algorithm_1(K, as_printed=check_flag("as_printed", as_printed))


def basic_fitness(
    X: ArrayLike, centres: ArrayLike, weights: ArrayLike | None = None, *, squared: bool = True
) -> Array | float:
    """Eq. 7, Σ_j Σ_i w_ij ‖o_i − z_j‖², with `weights` of shape (N, K) or else w = 1."""
    return _evaluate(partial(_weighted, Formula("basic", squared=squared), weights), X, centres)


def kmeans_fitness(
    X: ArrayLike, centres: ArrayLike, weights: ArrayLike | None = None, *, squared: bool = True
) -> Array | float:
    """Eq. 8 without its penalty, Σ_i min_j w_ij ‖o_i − z_j‖², with `weights` as for Eq. 7."""
    return _evaluate(partial(_weighted, Formula("kmeans", squared=squared), weights), X, centres)


def fuzzy_fitness(X: ArrayLike, centres: ArrayLike, *, squared: bool = True) -> Array | float:
    """Eq. 7 weighted by the squared fuzzy c-means memberships (m = 2) of these centres."""
    return _evaluate(Formula("fuzzy", squared=squared).objective, X, centres)


def separation_penalty(
    X: ArrayLike, centres: ArrayLike, *, as_printed: bool = False
) -> Array | float:
    """Penalty 1 (Eq. 9): how far pairs of centres fall short of being r_a/K apart."""
    as_printed = check_flag("as_printed", as_printed)
    return _evaluate(partial(separation, as_printed=as_printed), X, centres)


def separated_fitness(
    X: ArrayLike,
    centres: ArrayLike,
    *,
    penalty_weight: float = 1.0,
    squared: bool = True,
    as_printed: bool = False,
) -> Array | float:
    """Eq. 8 plus `penalty_weight` times penalty 1."""
    formula = Formula("separated", penalty_weight, squared=squared, as_printed=as_printed)
    return _evaluate(formula.objective, X, centres)


def supervised_fitness(
    X: ArrayLike,
    centres: ArrayLike,
    y: ArrayLike,
    *,
    squared: bool = True,
    supervised_scale: str = "relative",
) -> Array | float:
    """0.25 · Eq. 8 + 0.75 · penalty 2 (the error rate on classes `y`), each on its scale."""
    formula = Formula("supervised", squared=squared, supervised_scale=supervised_scale)
    return _evaluate(
        lambda rows, K: formula.objective(rows, K, check_classes(y, len(rows.X))), X, centres
    )


def _weighted(formula: Formula, weights: ArrayLike | None, rows: Rows, K: int) -> Objective:
    if weights is None:
        return formula.objective(rows, K)
    w = np.asarray(weights, dtype=np.float64)
    if w.shape not in ((), (len(rows.X), K)) or not (np.isfinite(w) & (w >= 0)).all():
        raise ValueError(f"weights must be of shape {len(rows.X), K}, finite and not negative.")
    equation = paper_a.eq_7 if formula.name == "basic" else paper_a.eq_8
    return lambda swarm: np.array([equation(rows.X, z, w, squared=formula.squared) for z in swarm])


def _evaluate(
    make_objective: Callable[[Rows, int], Objective], X: ArrayLike, centres: ArrayLike
) -> Array | float:
    rows, z = Rows(check_rows(X)), np.asarray(centres)
    A = rows.X.shape[1]
    if z.ndim not in (2, 3) or z.shape[-1] != A or z.size == 0:
        raise ValueError(f"centres must have shape (K, {A}) or (m, K, {A}), not {z.shape}.")
    swarm = np.array(check_rows(z.reshape(-1, A), name="centres"), np.float64)
    values = make_objective(rows, z.shape[-2])(swarm.reshape(-1, *z.shape[-2:]))
    return values if z.ndim == 3 else float(values[0])
