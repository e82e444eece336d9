"""From a table to its rows of data, and to each column's numbers and unit."""

import re
from collections.abc import Collection
from dataclasses import dataclass
from functools import partial
from itertools import pairwise

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from swarmclust.tables.messages import option
from swarmclust.tables.reading.numbers import MISSING, Mask, Scan, as_text, matches, scan
from swarmclust.tables.reading.table import Table

MONTH = r"(jan|feb|m[aä]r|apr|ma[iy]|ju[nl]|aug|sep|o[ck]t|nov|de[cz])\pL*\.?"
DAY = rf"\d{{1,4}}[-/.]\d\d?[-/.]\d{{1,4}}|(\d\d?\.?[-/ ]?)?{MONTH}[-/ ]?(\d\d?,? )?\d\d(\d\d)?"
DATE = rf"(?i)(\pL+,? )?({DAY})([ t].*)?|\d\d?:\d\d(:\d\d)?( ?[ap]m)?"
SUM = r"total(s|e|es)?|sub-?total|\pL*summ[ea]|suma?|\pL*gesamt\pL*|ergebnis|totaal|итого|.[计計]"
# With fewer rows, one that has no such name may be the sum of the others by chance.
FEWEST_ROWS_TO_SUM = 10


@dataclass(frozen=True)
class Column:
    """One column, with an entry in each array for every row of data."""

    kind: str  # number, text, date or empty; or category or index, if the file declares it.
    values: NDArray[np.float64]  # NaN where the cell is missing or not a number.
    missing: Mask
    unit: str
    has_leading_zeros: bool
    is_plain: bool  # Whether `float` reads every number as it is written.
    problem: str  # A message for the user, if the column cannot be used as numbers.


@dataclass(frozen=True, repr=False)
class Parsed:
    columns: dict[str, Column]
    rows: pd.Index  # The rows of data.
    skipped: pd.Series  # For each other row, what it is.
    decimal: str  # Empty if no cell shows it.


def read_columns(
    table: Table, *, decimal: str = "", missing: Collection[str] = (), expected_decimal: str = ""
) -> Parsed:
    """Read every column. `missing` holds further words or numbers that mean a missing value.

    `expected_decimal` is the mark of an earlier file, which holds unless the cells rule it out.
    """
    if decimal not in ("", ".", ","):
        raise ValueError(f"{option('decimal')} is . or , and not {decimal!r}.")
    words = [r"(?i)\?" if table.source.is_arff else MISSING, *map(re.escape, missing)]
    found = scan(table.cells, "|".join(words))
    codes = pd.to_numeric(pd.Series(list(missing), dtype=object), errors="coerce")
    named = matches(found.text, "|".join(words), found.is_number & bool(missing))
    named |= np.isin(np.fmax(*found.values.values()), codes)
    units, is_number = _in_usual_unit(found, found.is_number & ~named)
    filled = (found.is_number | found.is_word) & ~named
    numeric = _most(is_number, filled) & ~table.cells.columns.isin(table.kinds)
    decimal = "." if table.source.is_arff else decimal
    decimal, doubts = _decimal_mark(table, found, is_number & numeric, decimal, expected_decimal)
    values = np.where(is_number, found.values[decimal or "."], np.nan)

    skipped = _other_rows(table, found, values[:, numeric], numeric)
    data = ~table.cells.index.isin(skipped.index)
    rows, filled = table.cells.index[data], filled & data[:, None]
    dates = matches(found.text, DATE, found.is_word & filled)
    tests = [~filled.any(axis=0), _most(is_number & filled, filled), _most(dates, filled)]
    kinds = map(table.kinds.get, table.cells, np.select(tests, ["empty", "number", "date"], "text"))
    strays, doubts = np.isnan(values) & filled, doubts & filled
    zeros = matches(found.text, "0[0-9]+", filled & (values == np.floor(values)))
    # `float` reads neither a decimal comma nor the comma of 1,234.
    has_comma = (decimal == ",") | (np.abs(values) > np.abs(found.values[","]))
    dressed = np.any(filled & (has_comma | ~found.is_plain), axis=0)
    for row in skipped.index[skipped == "a row of units"][:1]:
        stated = as_text(table.cells.loc[row]).str.strip("()[]")
        units = [unit or word for unit, word in zip(units, stated, strict=True)]
    problems = map(partial(_problem, table, decimal or "."), table.cells, strays.T, doubts.T)
    values, blank = (cells.T.compress(data, axis=1) for cells in (values, ~filled))
    columns = map(Column, kinds, values, blank, units, np.any(zeros, 0), ~dressed, problems)
    return Parsed(dict(zip(table.cells, columns, strict=True)), rows, skipped, decimal)


def _most(found: Mask, filled: Mask) -> Mask:
    return (2 * found.sum(axis=0) >= filled.sum(axis=0)) & found.any(axis=0)


def _in_usual_unit(found: Scan, is_number: Mask) -> tuple[list[str], Mask]:
    """Each column's commonest unit, and its numbers in that unit. Zero is the same in any."""
    units = [""] * is_number.shape[1]
    for j in np.flatnonzero((is_number & ~found.is_plain).any(axis=0)).tolist():
        counted = is_number[:, j] & (found.values["."][:, j] != 0)
        written = pd.Series(found.units[counted, j], dtype="string")
        units[j] = next(iter(written.mode()), "")
        is_number[counted, j] = written.str.lower() == units[j].lower()
    return units, is_number


def _decimal_mark(
    table: Table, found: Scan, numbers: Mask, given: str, expected: str
) -> tuple[str, Mask]:
    """The mark that fits most cells. If none tells, those such as 1,234 are left in doubt."""
    misfits = {mark: (np.isnan(found.values[mark]) & numbers).sum() for mark in expected + ".,"}
    if given or expected or any(misfits.values()):
        return given or min(misfits, key=misfits.__getitem__), np.zeros_like(numbers)
    point, comma = np.abs(found.values["."]), np.abs(found.values[","])
    # Without other signs, a column that is 1.234 throughout has three decimals.
    has_decimals = ((found.is_plain & (point < comma)) == found.is_number).all(axis=0)
    has_decimals &= table.source.delimiter != ";"
    return "." * bool((numbers & has_decimals).any()), numbers & (point != comma) & ~has_decimals


def _problem(table: Table, decimal: str, name: str, strays: Mask, doubts: Mask) -> str:
    if not (strays.any() or doubts.any()):
        return ""
    at = strays.argmax() if strays.any() else doubts.argmax()
    cell = str(table.cells[name].iloc[at])[:40]
    place = f"Column {name!r} has {cell!r} in row {table.cells.index[at]}"
    if not strays.any():
        marks = " or ".join(option("decimal", mark) for mark in ".,")
        return f"{place}, which could have decimals or thousands. Give the decimal mark: {marks}."
    remedy = "Save the file from a spreadsheet to calculate" if cell[:1] == "=" else "Correct"
    header = f", give {option('header_row')} if this row is the header" * bool(at < 3)
    return (
        f"{place}, which is not a number in the column's unit with the decimal mark {decimal!r} "
        f"({strays.sum():,} of {len(strays):,} cells are not). {remedy} it{header}, name it in "
        f"{option('missing')}, or leave the column out with {option('ignore')}."
    )


def _other_rows(table: Table, found: Scan, values: NDArray[np.float64], numeric: Mask) -> pd.Series:
    """Units, notes, totals and repeats of the header, judged by the columns of numbers."""
    reasons = dict.fromkeys(_totals(found, np.nan_to_num(values), numeric), "a sum of other rows")
    has_numbers = ~np.isnan(values).all(axis=1)
    inner, has_words = np.flatnonzero(has_numbers), found.is_word[:, numeric].any(axis=1)
    for i in np.flatnonzero(~has_numbers & has_words).tolist() if len(inner) else ():
        if [str(cell) for cell in table.cells.iloc[i]] == [str(cell) for cell in table.header]:
            reasons[i] = "a repeat of the header"
        elif not inner[0] < i < inner[-1]:
            reasons[i] = "a row of units" if i < inner[0] else "a note below the data"
    return pd.Series({table.cells.index[i]: reasons[i] for i in sorted(reasons)}, dtype=object)


def _totals(found: Scan, values: NDArray[np.float64], numeric: Mask) -> list[int]:
    """The positions of totals and subtotals. A name is never enough: the numbers must add up."""
    named = matches(found.text, rf"(?i)(.*\PL)?({SUM})(\PL.*)?", found.is_word).sum(axis=1) > 0
    totals: list[int] = []
    # A subtotal has a name such as North Total, or a blank label, and sums the rows since the last.
    for marked in [named, *~found.is_word[:, ~numeric].T[:3]]:
        ends = [-1, *np.flatnonzero(marked).tolist()]
        trial = [_is_sum(values[i], values[last + 1 : i], 2) for last, i in pairwise(ends[:21])]
        if not totals and 2 * sum(trial) >= len(trial) > 1:  # One alone may be a sum by chance.
            totals = [
                i for last, i in pairwise(ends) if _is_sum(values[i], values[last + 1 : i], 1)
            ]
    values[totals] = 0
    # A grand total is the last row, the one above a last row such as the mean, or the first.
    rows = np.flatnonzero(values.any(axis=1))
    for i in rows[[-1, -2, 0]] if len(rows) > 2 else ():
        others = values[:i] if i > rows[0] else values[i + 1 :]
        if _is_sum(values[i], others, 2 if named[i] else FEWEST_ROWS_TO_SUM):
            totals, values[i] = [*totals, i], 0
    return totals


def _is_sum(row: NDArray[np.float64], others: NDArray[np.float64], fewest: int) -> bool:
    """Whether the row sums the others in most columns, allowing for their rounding."""
    sums = np.isclose(row, others.sum(axis=0), rtol=0.002, atol=0)
    sums &= np.abs(np.sign(others).sum(axis=0)) >= fewest  # Mixed signs can cancel to anything.
    return bool(2 * sums.sum() >= np.count_nonzero(row) > 0)
