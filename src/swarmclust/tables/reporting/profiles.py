"""What sets each cluster apart from the other rows, in numbers and in words."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.metrics.pairwise import haversine_distances

from swarmclust.tables.messages import counted
from swarmclust.tables.methods import EARTH_RADIUS_METRES
from swarmclust.tables.preparing.features import Features
from swarmclust.tables.preparing.kinds import Kind

MOST_TRAITS = 3
MOST_CLUSTERS_DESCRIBED = 40
LEAST_DIFFERENCE_MENTIONED = 0.15
# Above this correlation of ranks, a second column would only say the same again.
SAME_MEASURE = 0.9


def readable(value: Any, difference: float = 0) -> str:
    """Three or four digits of a number, or as many as show two digits of the `difference`."""
    if isinstance(value, str) or pd.isna(value):
        return "–" if pd.isna(value) else value
    digits = 4 if abs(value) >= 10 else 3
    if value and difference > 0:
        needed = np.floor(np.log10(abs(value))) - np.floor(np.log10(difference)) + 2
        digits = int(np.clip(needed, digits, 15))
    if 10**digits <= abs(value) < 1e15:
        return f"{value:,.0f}"
    return f"{value:{',' * bool(abs(value) >= 10_000)}.{digits}g}"


def percent(share: float) -> str:
    """Only none is 0%, and only all is 100%."""
    if 0 < share < 0.01:
        return f"{100 * share:.1g}%"
    return f"{min(share, 0.99) if share < 1 else 1:.0%}"


def some_rows(labels: NDArray[np.int64], count: int) -> NDArray[np.intp]:
    """About `count` random rows, and a few more so that no cluster is missed."""
    chances = np.maximum(count / len(labels), 30 / np.bincount(labels + 1)[labels + 1])
    return np.flatnonzero(np.random.default_rng(0).random(len(labels)) < chances)


@dataclass(frozen=True, repr=False)
class Profiles:
    """Tables with a row per cluster and a column per described column, the most telling first."""

    sizes: pd.Series
    difference: pd.Series  # For each column, from 0 to 1, how much the clusters differ in it.
    typical: pd.DataFrame  # The median or the commonest category.
    lean: pd.DataFrame  # For numbers, from −1 (below all other rows) to 1 (above them).
    shares: dict[str, tuple[pd.DataFrame, pd.DataFrame]]  # For categories; see `_shares`.
    phrases: dict[int, str]  # A sentence for each of the largest clusters.


def describe(features: Features, labels: NDArray[np.int64]) -> Profiles:
    """Compare each cluster with all other rows, noise included, in every described column."""
    columns = features.described
    if features.metric == "haversine":
        columns = columns.drop(columns=features.values.columns)  # The map shows these better.
    sizes = pd.Series(np.bincount(labels + 1)[1:]).rename_axis("cluster")
    numbers = columns.select_dtypes(float)
    numbers = numbers[[name for name in numbers if features.kinds[name] != Kind.CLASS]]
    rows = some_rows(labels, 50_000)
    ranks = numbers.iloc[rows].rank()
    ranks = (ranks - 0.5) / ranks.count() - 0.5
    lean = 2 * _excess(ranks, labels[rows])
    # A cluster in the middle of a column hardly leans, but its ranks lie near the median.
    middling = (-4 * _excess(ranks.abs(), labels[rows])).where(lambda found: found > lean.abs())
    typical = numbers.groupby(labels).median().reindex(sizes.index)

    shares = {name: _shares(columns[name], labels) for name in columns if name not in numbers}
    excess = pd.DataFrame({n: (a - b).max(axis=1) for n, (a, b) in shares.items()}, sizes.index)
    commonest = pd.DataFrame({n: a.idxmax(axis=1) for n, (a, _) in shares.items()}, sizes.index)
    chance = 1 / np.sqrt(np.minimum(sizes, len(labels) - sizes).clip(1))
    # "High" and "low" tell a reader more than "middling" does.
    apart = (middling / 2).fillna(lean.abs()).join(excess).sub(chance, axis=0).clip(0).fillna(0)

    def wording(cluster: int, name: str) -> str:
        if name in shares:
            inside, outside = (side.loc[cluster] for side in shares[name])
            top = (inside - outside).idxmax()
            return f"{name} = {top} in {percent(inside[top])} (others {percent(outside[top])})"
        sides = numbers[name][labels == cluster], numbers[name][labels != cluster]
        how, (own, other) = "typically", (side.median() for side in sides)
        is_middling = middling.at[cluster, name] > 0
        # Medians can hide a difference, as when most of an amount is zero.
        if not ((own - other) * lean.at[cluster, name] > 0 or is_middling):
            how, (own, other) = "on average", (side.mean() for side in sides)
        gap = abs(own - other)
        text = f"{how} {readable(own, gap)} {features.parsed.columns[name].unit}".strip()
        if is_middling:
            return f"middling {name} ({text}, with others on both sides)"
        return f"{'high' if own > other else 'low'} {name} ({text}, others {readable(other, gap)})"

    phrases = {}
    for cluster, size in sizes.nlargest(MOST_CLUSTERS_DESCRIBED).sort_index().items():
        start = f"{counted(size, 'row')} ({percent(size / len(labels))})"
        if features.metric == "haversine":
            start += _where(features.values[labels == cluster])
        names = _traits(apart.loc[cluster].filter(features.kinds), ranks)  # Never the known labels.
        traits = "; ".join(wording(cluster, name) for name in names)
        phrases[cluster] = f"{start}, with {traits}." if traits else f"{start}."
    order = (sizes @ apart / max(sizes.sum(), 1)).sort_values(ascending=False, kind="stable")
    return Profiles(sizes, order, typical.join(commonest)[order.index], lean, shares, phrases)


def _excess(values: pd.DataFrame, labels: NDArray[np.int64]) -> pd.DataFrame:
    """Each cluster's means, less those of all other rows."""
    sums, counts = values.groupby(labels).sum(), values.groupby(labels).count()
    others = (sums.sum() - sums) / (counts.sum() - counts)
    return (sums / counts - others).drop(-1, errors="ignore").fillna(0)


def _shares(column: pd.Series, labels: NDArray[np.int64]) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Each value's share of each cluster's rows, blank ones included, and of all other rows."""
    counts = column.groupby(labels).value_counts(dropna=False).unstack(fill_value=0)
    counts.columns = ["(blank)" if pd.isna(v) else str(v).removesuffix(".0") for v in counts]
    counts = counts.T.groupby(level=0, sort=False).sum().T
    others = counts.sum() - counts
    return counts.div(counts.sum(axis=1), axis=0), others.div(others.sum(axis=1), axis=0)


def _traits(apart: pd.Series, ranks: pd.DataFrame) -> list[str]:
    """The columns that most set a cluster apart, without copies of one another."""
    apart = apart[apart >= LEAST_DIFFERENCE_MENTIONED].sort_values(ascending=False, kind="stable")
    copies = ranks[:: len(ranks) // 2000 + 1].reindex(columns=apart.index[:30]).corr().abs()
    traits: list[str] = []
    for name in copies:
        traits += [] if copies.loc[name, traits].max() > SAME_MEASURE else [name]
    return traits[:MOST_TRAITS]


def _where(degrees: pd.DataFrame) -> str:
    middle = degrees.quantile([0.5], interpolation="lower")  # A mean fails at the 180th meridian.
    angle = np.quantile(haversine_distances(np.radians(degrees), np.radians(middle)), 0.9)
    reach = f"{m:.0f} m" if (m := angle * EARTH_RADIUS_METRES) < 1000 else f"{m / 1000:,.1f} km"
    return " mostly within {} of {:.4f}, {:.4f}".format(reach, *middle.iloc[0])
