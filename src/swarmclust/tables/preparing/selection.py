"""Which columns make the clusters. The others only describe them.

Two tests set aside the columns that cannot bear on groups. That leaves a few ways to prepare the
table, and `AutoCluster`'s learned fitness chooses among them.
"""

import numpy as np
import pandas as pd

from swarmclust.auto import AutoCluster
from swarmclust.tables.preparing.evidence import chance_of_valley, dependent_pairs
from swarmclust.tables.preparing.kinds import FEW_VALUES, Kind
from swarmclust.tables.preparing.pipeline import fit_preparation, knees_of, prepare, take_logs

SIGNIFICANCE = 0.01
MOST_ROWS_TESTED = 5000
MOST_ROWS_FITTED = 2000
# With fewer rows the tests find too little for their silence to count against a column.
FEWEST_ROWS_TESTED = 30
# No rating scale in common use has more points.
MOST_POINTS = 7
# Fewer columns always look a little cleaner, so the first choice stands unless it loses by this.
MARGIN = 0.1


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
    best = choices[at]
    if knees := {name: knees[name] for name in best if name in knees}:
        # Without logs a long tail can pass for a group, so groups must show with them as well.
        logged = scores[at] if scores else _score(rows[best], knees)
        knees = {} if 0 < logged < _score(rows[best], {}) else knees
    return best, knees


def _score(rows: pd.DataFrame, knees: dict[str, float]) -> float:
    """The expected ARI of the groups in these columns, or below 0 if there seem to be none."""
    knees = {name: knees[name] for name in rows if name in knees}
    X = prepare(fit_preparation(rows, "auto", "euclidean", knees)[0], rows)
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
    if len(set(continuous) - numbers) <= len(numbers) > 0:  # A few others may do no harm.
        found.insert(0, numbers.union(continuous))
    if len(rows) < FEWEST_ROWS_TESTED or not any(found):
        found = [set(continuous) or set(measured) or set(rows)]
    distinct = dict.fromkeys(frozenset(names | required) for names in found if names)
    return [[name for name in rows if name in names] for names in distinct]
