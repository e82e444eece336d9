"""What each column holds, as floats or categories. Numbers are measurements if they can be."""

import re
from collections import defaultdict
from enum import StrEnum

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from swarmclust.tables.messages import counted, listed, option
from swarmclust.tables.reading.columns import Parsed
from swarmclust.tables.reading.numbers import as_text
from swarmclust.tables.reading.table import Table

MOST_CLASSES = 3
# Enough for months, or for a rating from 0 to 10.
FEW_VALUES = 12
MOST_CATEGORIES = 30
# With fewer rows, measurements fall into a pattern by chance.
FEWEST_ROWS_FOR_A_PATTERN = 20
NINES = [10.0**digits - less for digits in range(2, 10) for less in (1, 2, 3, 0.1, 0.01)]
NEGATIVE_CODES = np.array([-1, -9, -999.25, *np.negative(NINES)])
CODE_NAME = re.compile(r"\b(id|code|zip5?|zipcode|postcode|postal|plz|phone|sku|nr| no)$")
YEAR_NAME = re.compile(r"(?<!per )\b(year|yr|jahr|année|año|anno|ano)\b")
ADVICE = " Turn free text into numbers first, for example with a sentence-embedding model."


class Kind(StrEnum):
    MEASUREMENT = "a measurement"
    CLASS = "a flag or class"
    CATEGORY = "a category"
    YEAR = "a year"
    CODE = "a code"
    DATE = "a date"
    IDENTIFIER = "a row number or identifier"
    TEXT = "names or free text"
    CONSTANT = "the same in every row"
    SPARSE = "blank in most rows"


def words_of(name: str) -> list[str]:
    """pickupLat and pickup_lat both give pickup and lat."""
    return re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower())


def kind_of_numbers(name: str, column: NDArray[np.float64], has_leading_zeros: bool) -> Kind:
    """`column` is in the file's order, with NaN for blanks.

    Values alone cannot tell a year from a weight in grams, or a postcode from a price, so the name
    must agree.
    """
    values = column[~np.isnan(column)]
    if 2 * len(values) < len(column):
        return Kind.SPARSE
    distinct, words = np.unique(values), " ".join(words_of(name))
    if len(distinct) == 1:
        return Kind.CONSTANT
    if (distinct == distinct.round()).all():
        is_code = has_leading_zeros or CODE_NAME.search(words)
        if _counts_rows(values, distinct) or (is_code and 2 * len(distinct) > len(values)):
            return Kind.IDENTIFIER
        if _are_dates(distinct):
            return Kind.DATE
        if YEAR_NAME.search(words) and 1800 <= distinct[0] < distinct[-1] <= 2100:
            return Kind.YEAR
        if is_code:
            return Kind.CODE
    return Kind.CLASS if len(distinct) <= min(MOST_CLASSES, len(values) / 2) else Kind.MEASUREMENT


def kind_of_text(column: pd.Series) -> Kind:
    counts = column.value_counts()
    if 2 * counts.sum() < len(column):
        return Kind.SPARSE
    if len(counts) == 1:
        return Kind.CONSTANT
    common = counts[counts > 1].iloc[:MOST_CATEGORIES]
    return Kind.CATEGORY if 2 * common.sum() > counts.sum() else Kind.TEXT


def odd_character(column: pd.Series) -> str:
    """The one character, if any, that keeps this text from being numbers, as in 12·5 or L4.60."""
    # Whole numbers with a letter or dash, such as A12 and 555-0100, are identifiers.
    pattern = r"^-?[\d.,]+ ?([^\x00-\x7f]{1,3}|[^\w\s.,:/-]|_$) ?[\d.,]*$|^(\D)\d+[.,]\d+$"
    odd = column.dropna()[:1000].str.extract(pattern).fillna("").sum(axis=1)
    return odd.mode()[0] if odd.value_counts(normalize=True).iloc[0] > 0.5 else ""


def _counts_rows(values: NDArray[np.float64], distinct: NDArray[np.float64]) -> bool:
    steps, gaps = np.diff(values), np.diff(distinct)
    if len(values) < FEWEST_ROWS_FOR_A_PATTERN:
        return len(values) > 2 and bool((steps == 1).all())
    # Tables that were stacked start counting again.
    is_counting = len(distinct) > FEW_VALUES and np.mean(np.abs(steps) == 1) > 0.75
    # Sorting a table shuffles its row numbers, and filtering it leaves gaps.
    return is_counting or (len(distinct) == len(values) and np.mean(gaps == gaps.min()) > 0.5)


def _are_dates(distinct: NDArray[np.float64]) -> bool:
    """Whether all read as 202401, 20240131, or that with the time of day after it."""
    digits = len(f"{distinct[0]:.0f}")
    days = distinct * 100 + 1 if digits == 6 else distinct // 10.0 ** (digits - 8)
    parts = [(days // 10_000, 1900, 2100), (days // 100 % 100, 1, 12), (days % 100, 1, 31)]
    return digits in (6, 8, 12, 14) and all(a <= n.min() <= n.max() <= b for n, a, b in parts)


def without_codes(values: NDArray[np.float64], usual: NDArray[np.float64]) -> NDArray[np.float64]:
    """NaN in place of a code such as −999 that cannot be one of the column's `usual` values."""
    suspects = np.isin(values, NEGATIVE_CODES)
    rest = usual[~np.isin(usual, NEGATIVE_CODES) & ~np.isnan(usual)]
    if not suspects.any() or len(rest := np.unique(rest)) < 2:
        return values
    # Among amounts it must be well below the rest, for −1 may be the end of a scale, or a frost.
    step, span = np.median(np.diff(rest)), np.ptp(rest)
    gap = min(max(10 * step, span / 4), 98) if rest[0] >= 0 else max(10 * span, 50)
    return np.where(suspects & (rest[0] - values > gap), np.nan, values)


def content(
    table: Table, parsed: Parsed, name: str, declared: Kind | None, is_required: bool
) -> tuple[np.ndarray | pd.Categorical | None, Kind]:
    """A column's values, unless they can neither make nor describe a cluster, and its kind."""
    column, kind = parsed.columns[name], declared
    if declared == Kind.MEASUREMENT:
        return column.values, declared
    if not declared and (column.kind == "number" or (column.kind == "index" and is_required)):
        values = without_codes(column.values, column.values)
        # A rating with answers such as "10+" or "don't know" is a category.
        has_words = (np.isnan(column.values) & ~column.missing).any()
        if not has_words or len(np.unique(values)) > FEW_VALUES:
            kind = kind_of_numbers(name, values, column.has_leading_zeros)
            if is_required or kind != Kind.CODE:
                is_kept = is_required or kind in (Kind.MEASUREMENT, Kind.CLASS, Kind.YEAR)
                return values if is_kept else None, kind
    text = as_text(table.cells[name].loc[parsed.rows])
    # None is an answer, and NA a region or country, at least among other capitals.
    has_codes = declared or column.kind == "category" or text.str.upper().equals(text)
    text = text.mask(column.missing & ~text.str.fullmatch("(?i)none" + "|NA" * bool(has_codes)))
    kind = kind or {"date": Kind.DATE, "index": Kind.IDENTIFIER}.get(column.kind)
    kind = kind or kind_of_text(text)
    if kind == Kind.TEXT and name not in table.kinds and (odd := odd_character(text)):
        raise ValueError(
            f"Column {name!r} would be numbers but for {odd!r}, as in {text.dropna().iloc[0]!r}. "
            f"Correct it, check {option('encoding')}, or leave it out with {option('ignore')}."
        )
    if is_required and kind in (Kind.DATE, Kind.TEXT, Kind.SPARSE):
        advice = ADVICE * (kind == Kind.TEXT)
        raise ValueError(f"{name!r} cannot be clustered: it is {kind}.{advice}")
    return _categories(text) if kind in (Kind.CATEGORY, Kind.CODE) or is_required else None, kind


def content_like(
    table: Table, parsed: Parsed, name: str, usual: pd.Series, unit: str, is_literal: bool
) -> np.ndarray | pd.Categorical:
    """A later table's column, read as the first table's `usual` values in `unit` were."""
    column = parsed.columns[name]
    if isinstance(usual.dtype, pd.CategoricalDtype):
        return _categories(as_text(table.cells[name].loc[parsed.rows]), usual.cat.categories)
    if column.unit.lower() not in ("", unit.lower()):
        raise ValueError(
            f"Column {name!r} of {table.name} is in {column.unit!r}, and the clusters were found "
            f"in {repr(unit) if unit else 'plain numbers'}. Convert it."
        )
    if column.problem:
        raise ValueError(f"In {table.name}: {column.problem}")
    return column.values if is_literal else without_codes(column.values, usual.to_numpy())


def blank_cells(table: Table, values: pd.DataFrame) -> dict[str, pd.Series]:
    """For each column with blanks among its `values`, the cells that were read as missing."""
    blank = values.isna().loc[:, lambda found: found.any()]
    return {name: table.cells[name].loc[blank.index[blank[name]]].dropna() for name in blank}


def notes_on(
    table: Table, parsed: Parsed, values: pd.DataFrame, unusable: pd.Series, found: dict[str, Kind]
) -> list[str]:
    """Lines that name every row and value that was set aside, and say if the table is a log."""
    skipped, spellings = pd.concat([parsed.skipped, unusable]), defaultdict(list)
    lines = ["The decimal mark is a comma."] * (parsed.decimal == ",")
    for reason, rows in skipped.groupby(skipped).groups.items():
        lines.append(f"Not clustered ({reason}): row{'s' * (len(rows) > 1)} {listed(rows)}.")
    for name, cells in blank_cells(table, values).items():
        for text, count in as_text(cells).value_counts().drop("", errors="ignore")[:5].items():
            spellings[text].append(f"{name} ({counted(count, 'cell')})")
    lines += [f"Read as missing: {text!r} in {listed(at)}." for text, at in spellings.items()]
    for name in found if Kind.DATE in found.values() else ():
        is_key = found[name] in (Kind.TEXT, Kind.CODE, Kind.CATEGORY)
        if is_key and MOST_CATEGORIES < table.cells[name].nunique() < len(values) / 2:
            advice = f"To cluster by {name}, first make a table with one row for each."
            return [*lines, f"Rows repeat for each {name}, and are clustered one by one. {advice}"]
    return lines


def _categories(text: pd.Series, known: pd.Index | None = None) -> pd.Categorical:
    """Text whatever its case, the commonest value first. One that is not `known` is a blank."""

    def key(words: pd.Series | pd.Index) -> pd.Index:
        return pd.Index(words.str.lower().str.removesuffix(".0"))  # pandas writes 3 as 3.0.

    if known is None:
        spellings = text.value_counts().index
        known = spellings[~key(spellings).duplicated()]
    return pd.Categorical.from_codes(key(known).get_indexer(key(text)), known)
