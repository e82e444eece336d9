"""Cells as numbers, in the ways that people write them. Each cell is judged on its own.

For speed, all the cells of a table are matched at once, as one Arrow array that holds column after
column (NumPy's order "F"). So the patterns are RE2's, in which \\pL is any letter, \\pZ any space,
\\pN any numeral and \\p{Sc} any currency sign.
"""

from collections.abc import Callable
from dataclasses import dataclass
from decimal import Decimal
from functools import partial
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from swarmclust._runtime import in_threads, spans

# Dashes, the words of R, pandas and databases, and a spreadsheet's errors such as #DIV/0!.
MISSING = r"(?i)--?|[–—.?]|n[./]?a\.?|-?nan|none|null|<na>|\\n|#n/?[av]|#[\pL/0_]+[!?]"
# What may part thousands, besides a point or comma.
GROUP_MARKS = " \u00a0\u202f'’"
OTHER_MARK = {".": ",", ",": "."}  # For each decimal mark, the one that parts thousands.
EXPONENT = "(?:[eE][-+−]?[0-9]+)?"
# Any letters after a number are its unit, but most letters before one make a code, as in SKU 12.
CURRENCIES = (
    "AED AFN AMD AOA ARS AUD AZN BAM BDT BGN BHD BOB BRL BWP BYN CAD CDF CHF CLP CNY COP CRC CZK "
    "DKK DOP DZD EGP ETB EUR GBP GEL GHS GTQ HKD HNL HRK HUF IDR ILS INR IQD IRR ISK JMD JOD JPY "
    "KES KGS KHR KRW KWD KZT LAK LBP LKR LYD MAD MDL MKD MMK MNT MUR MWK MXN MYR MZN NAD NGN NIO "
    "NOK NPR NZD OMR PEN PHP PKR PLN PYG QAR RMB RON RSD RUB RWF SAR SDG SEK SGD THB TND TRY TTD "
    "TWD TZS UAH UGX USD UYU UZS VES VND XAF XOF ZAR ZMW Fr Ft KSh Ksh Kč RM Rp Rs S/ Tk kr lei zł"
)
# What a sign such as £ or ° becomes after a wrong encoding: Ł, Â£, â‚¬ or a question mark.
GARBLED = r"(?:Â|â.)?[^\x00-\x7f−–—\pZ\pN]|\?"
# The usual cell: digits with at most a minus, one mark and an exponent.
PLAIN = r"-?(\d+[.,]?\d*|[.,]\d+)([eE][-+]?\d+)?"
DIGITS = rf"[.,]?\d(?:[\d.,{GROUP_MARKS}]*\d)?[.,]?{EXPONENT}"
CURRENCY = rf"[A-Z]{{0,3}}\p{{Sc}}|(?:{'|'.join(CURRENCIES.split())})\.?|R\pZ|{GARBLED}"
UNIT = rf"(?:[\pL$%\"'/]|{GARBLED})(?:[\pL\pM\p{{Sc}}°²³/·.^]|/100 ?)*(?: \pL+)?[23]?"
# Its three groups are the currency, the digits and the unit.
AMOUNT = rf"[-+−(]?\pZ*({CURRENCY})?\pZ*[-+−(]?({DIGITS})-?\)?\pZ*({UNIT})?\)?"
NEGATIVE = r"\D*[-−(].*|.*\d-\D*"  # −5, and the accountants' (5) and 5-.
ORDINAL = r"\d+(?i:st|nd|rd|th)"
ACCOUNTING_ZERO = r"[^\w\s.?-]\s*-|-\s*[^\w\s.?-]"  # Excel's accounting format shows 0 as $ -.
# 1:23:45.6 or 23:45, also after the days that Python and pandas put first, as in -1 days +23:00:00.
DURATION = (
    r"(?:(?P<days>-?\d+) days?,? \+?)?(?P<minus>-)?"
    r"(?:(?P<hours>\d+):)?(?P<minutes>\d+):(?P<seconds>[0-5]\d(?:[.,]\d+)?)"
)
DURATION_UNIT = "h:mm:ss"  # The values are in seconds.
CELLS_PER_TASK = 2**17  # Fewer are too little work for a thread.
Mask = NDArray[np.bool_]


@dataclass(frozen=True)
class Scan:
    """What every cell holds. `text` is flat, and the other arrays are (n_rows, n_columns)."""

    text: pa.Array  # As `flat_text` gives it, but empty for a cell that is stored as a number.
    values: dict[str, NDArray[np.float64]]  # For each decimal mark; NaN where it does not fit.
    units: NDArray[np.object_]  # Such as "kg" or "$", or "".
    is_number: Mask  # With at least one of the decimal marks.
    is_word: Mask  # Neither a number nor missing.
    is_plain: Mask  # Stored as a number, empty, or written as `PLAIN`.


def as_text(cells: pd.Series) -> pd.Series:
    """Any cells as text without spaces at its ends. A blank becomes the empty text."""
    is_mixed = cells.dtype == object and pd.api.types.infer_dtype(cells) != "string"
    # pandas would try to decode bytes, and write durations of whole days in another way.
    if is_mixed or cells.dtype.kind == "m":
        cells = cells.map(str, na_action="ignore")
    return cells.astype("string[pyarrow]").fillna("").str.strip()


def flat_text(cells: pd.DataFrame) -> pa.Array:
    """All the cells as one array of text, column after column."""
    if len(cells) > cells.shape[1] > 0:
        columns = (column for _, column in cells.items())
        texts = in_threads(as_text, columns, serial=cells.size < CELLS_PER_TASK)
        text = pd.concat(texts, ignore_index=True)
    else:  # For a wide table, a call for each column would be slow.
        text = as_text(pd.Series(cells.to_numpy(object).ravel("F"), dtype=object))
    return pa.chunked_array(text).combine_chunks()


def has_text(text: pa.Array) -> Mask:
    return pc.binary_length(text).to_numpy() > 0


def matches(text: pa.Array, pattern: str, among: Mask) -> Mask:
    """The cells of the mask `among`, flat or not, whose `text` fits the pattern throughout."""
    found = among.flatten("F")
    fits = partial(pc.match_substring_regex, pattern=f"^(?:{pattern})$")
    found[found] = _of_cells(fits, text, found)
    return found.reshape(among.shape, order="F")


def _of_cells(function: Callable[[pa.Array], Any], text: pa.Array, among: Mask) -> NDArray:
    """A function's values for the cells of a flat mask. Arrow alone would use only one core."""

    def of_span(span: tuple[int, int]) -> Any:
        cells = slice(*span)
        return function(text[cells].filter(among[cells]))

    tasks = spans(max(len(text), 1), CELLS_PER_TASK)
    return np.concatenate(list(in_threads(of_span, tasks)))


def scan(table: pd.DataFrame, missing: str = MISSING) -> Scan:
    """Read each cell as a number, a word, or a blank, which is empty or fits `missing`."""

    def shaped(flat: NDArray) -> NDArray:
        return flat.reshape(table.shape, order="F")

    stored, text = _stored_and_written(table)
    written = has_text(text)
    plain = matches(text, PLAIN, written)
    timed = matches(text, DURATION, written & ~plain)
    other = written & ~plain & ~timed
    stored[timed] = _seconds(text.filter(timed))
    units = np.full(len(text), "", dtype=object)
    units[timed] = DURATION_UNIT
    digits, units[other] = _digits_and_units(text.filter(other))

    values = {}
    by_mark = _of_cells(_plain_values, text, plain).T
    for mark, plain_values in zip(OTHER_MARK, by_mark, strict=True):
        numbers = stored.copy()  # Stored numbers and durations need no decimal mark.
        numbers[plain] = plain_values
        numbers[other] = _value(digits, mark)
        numbers[np.isinf(numbers)] = np.nan
        values[mark] = shaped(numbers)

    is_number = np.isfinite(values["."]) | np.isfinite(values[","])
    is_word = shaped(written | np.isinf(stored)) & ~is_number
    is_word &= ~matches(text, missing, is_word)
    return Scan(text, values, shaped(units), is_number, is_word, is_plain=shaped(plain | ~written))


def _stored_and_written(table: pd.DataFrame) -> tuple[NDArray[np.float64], pa.Array]:
    """Two flat arrays: the numbers that are stored as such, and the text of the other cells."""
    stored = np.full(table.shape, np.nan, order="F")
    typed = np.array([dtype.kind in "iuf" for dtype in table.dtypes], dtype=bool)
    stored[:, typed] = table.loc[:, typed].to_numpy(float, na_value=np.nan)

    # A workbook's column may mix numbers and text.
    mixed = np.array(table.dtypes == "object", dtype=bool)
    cells = table.loc[:, mixed].to_numpy()
    cell_types = set(map(type, cells.flat)) - {bool}
    number_types = {cell_type for cell_type in cell_types if issubclass(cell_type, Real | Decimal)}
    if number_types:
        is_numeric = np.vectorize(lambda cell: type(cell) in number_types)(cells)
        stored[:, mixed] = np.where(is_numeric, cells, np.nan)
    numbers = stored.ravel("F")

    # Turning typed columns into text would be slow, so they get empty cells afterwards.
    text = flat_text(table.loc[:, ~typed])
    if typed.any() or number_types:
        untyped = np.repeat(~typed, len(table))
        is_text = untyped & np.isnan(numbers)
        positions = pa.array(untyped.cumsum() - 1, mask=~is_text)
        text = text.take(positions).fill_null("")
    return numbers, text


def _plain_values(numbers: pa.Array) -> NDArray[np.float64]:
    """(n_cells, 2): what `_value` gives for each decimal mark, but faster, for the usual cell."""
    as_decimal = pc.replace_substring(numbers, ",", ".").cast("f8").to_numpy()
    lengths = pc.binary_length(numbers).to_numpy()
    values = np.empty((len(numbers), len(OTHER_MARK)))
    for column, group_mark in enumerate(OTHER_MARK.values()):
        mark_at = pc.find_substring(numbers, group_mark).to_numpy()  # −1 if there is none.
        before_three_digits = (mark_at > 0) & (mark_at == lengths - 4)
        grouped = matches(numbers, r"-?[1-9]\d{0,2}[.,]\d{3}", before_three_digits)
        values[:, column] = np.where(mark_at < 0, as_decimal, np.nan)
        values[grouped, column] = (as_decimal[grouped] * 1000).round()
    return values


def _seconds(durations: pa.Array) -> NDArray[np.float64]:
    """The length of each text that fits `DURATION`."""
    parts = pc.extract_regex(durations, f"^{DURATION}$")

    def amount(name: str) -> NDArray[np.float64]:
        digits = pc.utf8_lpad(parts.field(name), 1, "0")  # A part that is left out is 0.
        return pc.replace_substring(digits, ",", ".").cast("f8").to_numpy()

    seconds = 3600 * amount("hours") + 60 * amount("minutes") + amount("seconds")
    signed = np.where(has_text(parts.field("minus")), -seconds, seconds)
    return 86_400 * amount("days") + signed


def _digits_and_units(text: pa.Array) -> tuple[pa.Array, NDArray[np.object_]]:
    """($5.00) becomes -5.00 and $. A cell that is no amount stays as it is."""
    worded = ~matches(text, f"-?{DIGITS}|{ORDINAL}", has_text(text))
    text = pc.if_else(matches(text, ACCOUNTING_ZERO, worded), "0", text)
    is_amount = matches(text, AMOUNT, worded)
    amounts = text.filter(is_amount)

    units = np.full(len(text), "", dtype=object)
    named = pc.utf8_trim_whitespace(pc.replace_substring_regex(amounts, f"^{AMOUNT}$", r"\1\3"))
    # lbs is lb, but ms is not m.
    units[is_amount] = pc.replace_substring_regex(named, r"^(\pL{2,})s\.?$", r"\1")

    digits = pc.replace_substring_regex(amounts, f"^{AMOUNT}$", r"\2")
    is_negative = matches(text, NEGATIVE, is_amount)[is_amount]
    signed = pc.if_else(is_negative, pc.utf8_replace_slice(digits, 0, 0, "-"), digits)
    return pc.replace_with_mask(text, is_amount, signed), units


def _value(digits: pa.Array, decimal: str) -> NDArray[np.float64]:
    """NaN where the marks do not fit this decimal mark. India groups by two, as in 1,23,456."""
    group = f"[{OTHER_MARK[decimal]}{GROUP_MARKS}]"
    whole = rf"\d+|[1-9]\d{{0,2}}(?:{group}\d{{3}})+"
    if decimal == ".":
        whole += r"|[1-9]\d?(?:,\d\d)+,\d{3}"
    number = rf"-?((?:{whole})(?:[{decimal}]\d*)?|[{decimal}]\d+){EXPONENT}"
    fits = matches(digits, number, has_text(digits))
    ungrouped = pc.replace_substring_regex(digits.filter(fits), group, "")
    with_point = pc.replace_substring(ungrouped, ",", ".")
    values = np.full(len(fits), np.nan)
    values[fits] = pc.replace_substring(with_point, "−", "-").cast("f8")
    return values
