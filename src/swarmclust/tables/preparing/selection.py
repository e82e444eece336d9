"""Which columns make the clusters. The others only describe them.

A column can bear on groups if it has modes or depends on other columns. Two tests for that leave a
few ways to prepare the table, and `AutoCluster`'s learned fitness chooses among them.
"""

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.special import bdtr, chdtri

from swarmclust.auto import AutoCluster
from swarmclust.tables.preparing.kinds import FEW_VALUES, Kind
from swarmclust.tables.preparing.pipeline import MANY_COLUMNS, fit_preparation, knees_of, take_logs

SIGNIFICANCE = 0.01
MOST_ROWS_TESTED = 5000
MOST_ROWS_FITTED = 2000
# With fewer rows the tests find too little for their silence to count against a column.
FEWEST_ROWS_TESTED = 30
# No rating scale in common use has more points.
MOST_POINTS = 7
# Fewer columns always look a little cleaner, so the first choice stands unless it loses by this.
MARGIN = 0.1
BINS = 128
# A value that is this many times as common as the next stands out from its column.
SPIKE = 3
# Degrees 1 to 4 of a column's ranks follow a trend, a bend, and up to five groups in any order.
TERMS = 4
# Each column is compared with this many, which keeps the cost linear in the columns.
MOST_PARTNERS = 500
# Above this correlation of ranks, two columns are one quantity in two units.
SAME_QUANTITY = 0.995


def select(
    columns: pd.DataFrame, kinds: dict[str, Kind], required: list[str], only: bool, metric: str
) -> tuple[list[str], dict[str, float]]:
    """The features, `required` or `only` those, and the knees of any that go on a log scale."""
    names = required if only else [n for n in columns if kinds[n] != Kind.YEAR] or list(columns)
    rows = columns[names].sample(min(len(columns), MOST_ROWS_TESTED), random_state=0).sort_index()
    measured = [name for name in rows if kinds[name] == Kind.MEASUREMENT]
    if metric != "euclidean":  # Dropping or bending a column would turn the directions.
        return names if only else measured or names, {}
    knees = knees_of(rows[measured])
    choices = [names] if only else _choices(take_logs(rows, knees), measured, set(required))
    rows = rows.sample(min(len(rows), MOST_ROWS_FITTED), random_state=0).sort_index()
    scores = [_score(rows[chosen], knees) for chosen in choices] if len(choices) > 1 else []
    at = np.argmax([scores[0] + MARGIN, *scores[1:]]) if scores else 0
    if knees := {name: knees[name] for name in choices[at] if name in knees}:
        # Without logs a long tail can pass for a group, so groups must show with them as well.
        logged = scores[at] if scores else _score(rows[choices[at]], knees)
        knees = {} if 0 < logged < _score(rows[choices[at]], {}) else knees
    return choices[at], knees


def _score(rows: pd.DataFrame, knees: dict[str, float]) -> float:
    """The expected ARI of the groups in these columns, or below 0 if there seem to be none."""
    knees = {name: knees[name] for name in rows if name in knees}
    X = fit_preparation(rows, "auto", "euclidean", knees)[0].transform(rows)
    model = AutoCluster().fit(X)
    return model.confidence_ if model.n_clusters_ > 1 else model.structure_ - 1


def _choices(rows: pd.DataFrame, measured: list[str], required: set[str]) -> list[list[str]]:
    """The measurements that bear on groups, then any categories that agree, then both."""
    n_values = rows[measured].nunique().reindex(rows.columns, fill_value=0)
    continuous = rows.columns[n_values > FEW_VALUES]
    valleys = pd.Series({name: chance_of_valley(rows[name]) for name in continuous}, dtype=float)
    multimodal = set(valleys.index[valleys * len(valleys) < SIGNIFICANCE])
    # In a very wide table only the first columns are compared with all, so the likeliest lead.
    order = valleys.sort_values().index.append(rows.columns.drop(continuous))
    # With few rows, missing a relation is likelier and costlier than seeing a false one.
    tied = dependent_pairs(rows[order], max(SIGNIFICANCE, FEWEST_ROWS_TESTED / len(rows) / 2))
    # Two coarse columns that go together, such as city and state, are one fact and no grouping.
    # So it takes three of them, two with finer steps, or one beside a continuous column.
    votes = 1 + (n_values > MOST_POINTS) / 2 + (n_values > FEW_VALUES) / 2

    def related(names: pd.Index) -> set[str]:
        """Those that have modes, or that depend on enough of the others."""
        links = tied.loc[names, tied.columns.isin(names)]
        # Where several columns agree on modes, those that do not depend on them are noise.
        agreeing = links.loc[names.isin(multimodal), links.columns.isin(multimodal)].any()
        links = links[agreeing.index[agreeing]] if agreeing.any() else links
        passes = links @ votes[links.columns] + votes[names] >= 3
        return multimodal.intersection(names).union(names[passes])

    numbers, categories = related(order[order.isin(measured)]), related(order.drop(measured))
    found = [numbers, categories, related(order) if categories else set()]
    # A few others may do no harm. Among few columns, one with many zeros would cut like a flag.
    is_wide = len(numbers) >= MANY_COLUMNS
    others = {name for name in set(continuous) - numbers if is_wide or not _has_spike(rows[name])}
    if len(others) <= len(numbers) > 0:
        found.insert(0, numbers | others)
    if len(rows) < FEWEST_ROWS_TESTED or not any(found):
        found = [set(continuous) or set(measured) or set(rows)]
    distinct = dict.fromkeys(frozenset(names | required) for names in found if names)
    return [[name for name in rows if name in names] for names in distinct]


def _has_spike(column: pd.Series) -> bool:
    """Whether one value is far commoner than any other."""
    commonest, second = column.value_counts().iloc[:2]
    return bool(commonest > SPIKE * second)


def chance_of_valley(column: pd.Series) -> float:
    """The p-value of the stretch of values that is most surely emptier than one on each side.

    Counts in windows of several widths are compared as coin tosses. Unlike Hartigan's dip, this
    sees a small far group as well as a large near one.
    """
    distinct, counts = np.unique(column.dropna(), return_counts=True)
    # One repeated value, such as the zeros of an amount, is no mode, nor are rounding's steps.
    counts = np.where(counts > SPIKE * np.sort(counts)[-2], 1, counts)
    # In a price list, neighbours' counts differ by more than chance (3/2 here), so rows weigh less.
    overdispersion = np.mean(np.diff(np.sqrt(counts), 2) ** 2) / 1.5
    values = np.repeat(distinct, counts)[:: max(int(overdispersion), 1)]
    shake = np.median(np.diff(distinct)) * np.random.default_rng(0).uniform(-0.5, 0.5, len(values))
    values, best = np.sort(values + shake), 1.0
    for trim in {len(values) // 500, len(values) // 40}:
        below = np.searchsorted(values, np.linspace(values[trim], values[-1 - trim], BINS + 1))
        for width in (3, 6, 12, 24, 40):
            inside = below[width:] - below[:-width]
            left, right = np.maximum.accumulate(inside), np.maximum.accumulate(inside[::-1])[::-1]
            peak = np.minimum(left, right)
            at = np.argmax((peak - inside) / np.sqrt(peak + inside + 1))
            # Few rows leave few windows that can differ. Set so that flat data keeps its p-value.
            windows_compared = 2 * (BINS / width) ** 2 * min(len(values) / 1000, 1) ** 0.5
            best = min(best, windows_compared * bdtr(inside[at], inside[at] + peak[at], 0.5))
    return best


def _terms(column: pd.Series) -> NDArray[np.float32]:
    """Uncorrelated functions of a column with mean 0 and variance at most 1, and 0 at blanks."""
    known, terms = column.notna().to_numpy(), np.zeros((len(column), TERMS), np.float32)
    values = (column if column.dtype == float else column.cat.codes).to_numpy()[known]
    _, level, counts = np.unique(values, return_inverse=True, return_counts=True)
    if (n_terms := min(TERMS, len(counts) - 1)) > 0:
        ranks = (2 * counts.cumsum() - counts)[level] / len(level) - 1
        found = np.linalg.qr(np.polynomial.legendre.legvander(ranks, n_terms))[0][:, 1:]
        # Clipped, so that two rare values meeting in one row prove nothing.
        found = (found * np.sqrt(len(ranks))).clip(-3, 3)
        terms[known, :n_terms] = found - found.mean(axis=0)
    return terms


def dependent_pairs(rows: pd.DataFrame, significance: float) -> pd.DataFrame:
    """Whether each column depends on each of the first columns, allowing for the number of pairs.

    A pair passes by a trend in its ranks, or by a relation of any shape (Neyman's smooth test).
    """
    terms = np.stack([_terms(column) for _, column in rows.items()], axis=1)
    n_terms, first = terms.any(axis=0).sum(axis=1), slice(MOST_PARTNERS)
    squares = np.tensordot(terms, terms[:, first] / len(rows) ** 0.5, (0, 0))
    squares **= 2
    trend, freedom = squares[:, 0, :, 0], np.outer(n_terms, n_terms[first]).clip(1)
    bars = chdtri(np.arange(TERMS**2 + 1), significance / trend.size)
    tied = (trend > bars[1]) | (squares.sum(axis=(1, 3)) > bars[freedom])
    # A column, its copy, and the flags that spell out one category go together by construction.
    is_set = (terms[:, :, 0] * (terms[:, :, 0] ** 3).sum(axis=0) > 0).astype(np.float32)
    tied &= (freedom > 1) | (is_set.T @ is_set[:, first] > 0)
    tied &= (trend < SAME_QUANTITY**2 * len(rows)) | (freedom < TERMS**2)
    np.fill_diagonal(tied, False)
    return pd.DataFrame(tied, rows.columns, rows.columns[first])
