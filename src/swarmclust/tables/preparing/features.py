"""Which columns and rows of a table are clustered, and why the others are not."""

import csv
import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from swarmclust._checks import check_choice
from swarmclust.tables.messages import listed, option, printable
from swarmclust.tables.preparing.kinds import ADVICE, Kind, content, content_like, notes_on
from swarmclust.tables.preparing.places import check_degrees, choose_place
from swarmclust.tables.preparing.selection import select
from swarmclust.tables.reading.columns import Parsed, read_columns
from swarmclust.tables.reading.numbers import as_text
from swarmclust.tables.reading.table import Table, as_table, tidy

METRICS = ("auto", "euclidean", "cosine", "haversine")
ADDED_COLUMNS = ("has_blanks", "confidence", "cluster")
Names = str | Sequence[str]


@dataclass(frozen=True, repr=False)
class Features:
    """The columns and rows to cluster."""

    table: Table
    parsed: Parsed
    kinds: dict[str, Kind]
    # The usable rows of the features, as floats in their own units or as categoricals, with NaN
    # for blanks. For "haversine" these are latitude and longitude, in that order and in degrees.
    values: pd.DataFrame
    described: pd.DataFrame  # The same rows of every column that can describe a cluster.
    knees: dict[str, float]  # The features that are best put on a log scale.
    metric: str
    roles: pd.Series  # For every column, what it is used for or why it is not.
    skipped: pd.Series  # For every row that cannot be clustered, the reason.
    truth: pd.Series | None  # The label column, where it is filled in.
    notes: list[str]  # Every row and value that was set aside, and what the user should check.
    missing: list[str]  # The user's words for a blank.
    measurements: list[str]  # The columns whose every value the user vouches for.

    def uses(self) -> dict[str, pd.Index]:
        """The columns put to each use, the features first."""
        uses = sorted(set(self.roles), key=lambda role: (not role.startswith("feature"), role))
        return {use: self.roles.index[self.roles == use] for use in uses}

    def summary(self) -> str:
        """A line for each use that columns are put to, then the notes."""
        lines = [
            f"{listed(names, len(names) if use.startswith('feature') else 30)}: {use}"
            for use, names in self.uses().items()
        ]
        return printable(*lines, *self.notes)

    def values_in(self, table: Table) -> tuple[pd.DataFrame, list[str]]:
        """The same features of another table's usable rows, and notes on what was set aside."""
        parsed = read_columns(table, missing=self.missing, expected_decimal=self.parsed.decimal)
        names, values = _find(table, "predict", list(self.values)), {}
        for own, (name, usual) in zip(names, self.values.items(), strict=True):
            unit, is_literal = self.parsed.columns[name].unit, name in self.measurements
            values[own] = content_like(table, parsed, own, usual, unit, is_literal)
        found = pd.DataFrame(values, parsed.rows)
        unusable = _unusable(found, self.metric)
        notes = notes_on(table, parsed, found, unusable, {})
        return found.drop(unusable.index).set_axis(self.values.columns, axis=1), notes


def choose_features(
    table: Any,
    *,
    features: Names = "",
    ignore: Names = "",
    measurements: Names = "",
    categories: Names = "",
    label: str = "",
    metric: str = "auto",
    latitude: str = "",
    longitude: str = "",
    decimal: str = "",
    missing: Names = "",
) -> Features:
    """Choose the columns and rows to cluster.

    Parameters
    ----------
    table : Table, DataFrame or path
    features : str or list of str
        Column names, in a list or separated by commas; all of them are used. By default, latitude
        and longitude if the table has them, and otherwise the columns that bear on its groups.
    ignore : str or list of str
        Columns that neither make nor describe the clusters.
    measurements : str or list of str
        Columns to cluster on as numbers, every value as it stands. The others are still chosen.
    categories : str or list of str
        Columns whose values are names, even if they are written as numbers.
    label : str
        A column of known classes. It is scored against and never clustered.
    metric : {"auto", "euclidean", "cosine", "haversine"}
        "auto" is "haversine" for latitude and longitude, and otherwise "euclidean".
    latitude, longitude : str
        Columns in degrees whose names are not recognised.
    decimal : {"", ".", ","}
        Needed when the file's numbers fit both.
    missing : str or list of str
        Further words or numbers that stand for a missing value.
    """
    check_choice(option("metric"), metric, METRICS)
    table, missing = as_table(table), _split("missing", missing)
    named, labels = _find(table, "features", features), _find(table, "label", [label])
    measured = _find(table, "measurements", measurements)
    declared = dict.fromkeys(_find(table, "categories", categories), Kind.CATEGORY)
    role = dict.fromkeys(_find(table, "ignore", ignore), f"left out: in {option('ignore')}")
    role |= dict.fromkeys(labels, "label to score against")
    if both := {*named, *measured} & role.keys() or declared.keys() & measured:
        raise ValueError(f"{min(both)!r} is in two options that exclude each other. Keep one.")
    declared |= dict.fromkeys(measured, Kind.MEASUREMENT)
    for name in _added_earlier(table).difference([*named, *declared, *role]):
        role[name] = "left out: added by an earlier run"

    parsed = read_columns(table, decimal=decimal, missing=missing)
    free = [name for name in table.cells if name not in role]
    north, east = _find(table, "latitude", [latitude]), _find(table, "longitude", [longitude])
    numeric = [name for name in free if parsed.columns[name].kind == "number"]
    place = choose_place(numeric, named + measured, metric, north, east)
    metric = "haversine" if place else metric.replace("auto", "euclidean")
    required = dict.fromkeys(place or [*named, *measured])
    read = {n: content(table, parsed, n, declared.get(n), n in required) for n in free + place}
    kinds = {name: kind for name, (_, kind) in read.items()}
    columns = pd.DataFrame({n: c for n, (c, _) in read.items() if c is not None}, parsed.rows)
    if columns.empty:
        found = listed([f"{name[:40]!r} is {kind}" for name, kind in kinds.items()], 5)
        advice = ADVICE * (Kind.TEXT in kinds.values())
        raise ValueError(f"{table.name} has no column to cluster: {found}.{advice}")
    used, knees = select(columns, kinds, list(required), bool(place or named), metric)
    for name in columns[used].select_dtypes(float):
        if problem := parsed.columns[name].problem:
            raise ValueError(problem)

    for name, kind in kinds.items():
        role[name] = f"{'describes the clusters' if name in columns else 'left out'}: {kind}"
    role |= dict.fromkeys(used, "feature")
    role |= dict(zip(place, ["feature (latitude)", "feature (longitude)"], strict=False))
    unusable = _unusable(columns[used], metric)
    if len(unusable) == len(columns):
        raise ValueError(f"No row can be clustered ({unusable.iloc[0]}). Check the features.")
    notes = notes_on(table, parsed, columns, unusable, kinds)
    columns, roles = columns.drop(unusable.index), pd.Series(role)[table.cells.columns]
    skipped = pd.concat([parsed.skipped, unusable]).sort_index()
    truth = None
    for name in labels:  # "None" and "NA" may well be classes, so only the user's words are blank.
        truth = as_text(table.cells[name].loc[columns.index]).map(tidy)
        columns[name] = truth = truth[~truth.isin(["", *missing])].astype("category")
        if truth.empty:
            raise ValueError(f"Column {name!r} is empty. Name another in {option('label')}.")
    chosen = columns[used], columns, knees, metric, roles
    return Features(table, parsed, kinds, *chosen, skipped, truth, notes, missing, measured)


def _added_earlier(table: Table) -> set[str]:
    """The three columns that each run appends. A second run's are cluster_2 and so on."""
    stems = tuple(re.sub(r"_\d+$", "", name) for name in table.cells)
    starts = [at for at in range(len(stems)) if stems[at : at + 3] == ADDED_COLUMNS]
    return {name for at in starts for name in table.cells.columns[at : at + 3]}


def _split(parameter: str, names: Names) -> list[str]:
    if not np.iterable(names):
        raise ValueError(f"{option(parameter)} takes text or a list, not {names!r}.")
    parts = next(csv.reader([names], skipinitialspace=True)) if isinstance(names, str) else names
    return [tidy(part) for part in parts if tidy(part)]


def _find(table: Table, parameter: str, names: Names) -> list[str]:
    """The columns with these names, whatever their case."""
    known = {name.casefold(): name for name in table.cells} | {name: name for name in table.cells}
    found = []
    for name in [names] if isinstance(names, str) and names in known else _split(parameter, names):
        if name not in known and name.casefold() not in known:
            fault = f"{table.name} has no column {name!r} for {option(parameter)}"
            raise ValueError(f"{fault}: {listed(table.cells.columns.map(repr), 30)}.")
        found.append(known.get(name) or known[name.casefold()])
    return list(dict.fromkeys(found))


def _unusable(values: pd.DataFrame, metric: str) -> pd.Series:
    """The reason for each row that cannot be placed."""
    reasons = pd.Series("", values.index)
    blank = values.isna().mean(axis=1)
    if metric == "cosine":
        reasons[((values == 0) | values.isna()).all(axis=1)] = "all zeros, so no direction"
    if metric == "haversine":
        check_degrees(values)
        reasons[blank > 0] = "no place"
    reasons[blank > 0.5] = "mostly blank"
    return reasons[reasons != ""]
