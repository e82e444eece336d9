"""What all formats share, and the formats whose columns have types: Parquet and NumPy's."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

MOST_ROWS = 2_000_000
MOST_CELLS = 20_000_000
MOST_MEGABYTES = 500
MOST_WORKBOOK_MEGABYTES = 200
SAMPLE_ROWS = 100
BLOCK_ROWS = 20_000


@dataclass(frozen=True, repr=False)
class Source:
    """What it takes to write a table back in the format that it came in."""

    output: str = "csv"  # Or tsv, xlsx or parquet.
    delimiter: str = ","
    encoding: str = "utf-8"
    sheet: str = ""
    # By (row, column). An ID stored as 7 may owe its zeros to the format 000.
    number_formats: dict[tuple[int, int], str] = field(default_factory=dict)
    arrow: pa.Table = None
    is_arff: bool = False  # Its specification fixes the decimal mark and the sign for a blank.


class Refusal(ValueError):
    """A message that already names the file and the remedy."""


@contextmanager
def opening(path: Path, fault: str, remedy: str = "Save it again.") -> Iterator[None]:
    """Name the file when a library fails on it. Each has many exceptions of its own."""
    try:
        yield
    except (Refusal, ImportError, MemoryError):
        raise
    except Exception as error:
        raise ValueError(f"{path.name} {fault} ({error}). {remedy}") from error


def check_size(path: Path, amount: float, limit: int, unit: str) -> None:
    if amount > limit:
        raise Refusal(
            f"{path.name} is past the limit of {limit:,} {unit}. Save fewer rows or columns, "
            "or pass the numbers to an estimator in Python."
        )


def check_shape(path: Path, n_rows: int, n_cells: int) -> None:
    check_size(path, n_rows, MOST_ROWS, "rows")
    check_size(path, n_cells, MOST_CELLS, "cells")


def collect(path: Path, rows: Iterable[Sequence[Any]], all_text: bool = False) -> pd.DataFrame:
    """The rows that have cells, numbered from 1 as a spreadsheet shows them, and padded."""
    blocks, block, numbers, width = list[pd.DataFrame](), list[tuple](), list[int](), 0

    def padded(dtype: Any) -> pd.DataFrame:
        return pd.DataFrame([row + (None,) * (width - len(row)) for row in block], dtype=dtype)

    for number, row in enumerate(rows, 1):
        if row:
            width = max(width, len(row))
            check_shape(path, len(numbers), len(numbers) * width)
            block.append(tuple(row))  # Unlike lists, tuples cost the garbage collector nothing.
            numbers.append(number)
        if all_text and len(block) == BLOCK_ROWS:
            # A long table takes a fifth of the memory as Arrow's text, but a wide one is slower.
            blocks.append(padded("string[pyarrow]"))
            block.clear()
    return pd.concat([*blocks, padded("string[pyarrow]" if blocks else object)]).set_axis(numbers)


def read_npy(path: Path) -> np.ndarray:
    with opening(path, "is not an array of numbers", "Use numpy.save(name, X.astype(float))."):
        # Mapping reads the shape before the data, and cannot unpickle.
        array = np.lib.format.open_memmap(path, mode="r")
    check_shape(path, sum(array.shape[:1]), array.size * len(array.dtype.names or [""]))
    return np.array(array, array.dtype.newbyteorder("="))


def read_parquet(path: Path) -> tuple[pd.DataFrame, list[str], list[str], Source]:
    """The cells as numbers or text, each column's name and declared kind, and the source."""
    # Spark's INT96 times reach year 9999, which fits in microseconds but not nanoseconds.
    with (
        opening(path, "is not a Parquet file"),
        pq.ParquetFile(path, coerce_int96_timestamp_unit="us") as file,
    ):
        groups = map(file.metadata.row_group, range(file.num_row_groups))
        n_cells = sum(g.column(i).num_values for g in groups for i in range(g.num_columns))
        check_shape(path, file.metadata.num_rows, n_cells)
        table = file.read()
        old_times = {column.path for column in file.schema if column.physical_type == "INT96"}
    for name in old_times.intersection(table.column_names):
        finer = pq.read_table(path, columns=[name])[0]
        if np.array_equal(finer.to_numpy().astype("M8[us]"), table[name], equal_nan=True):
            table = table.set_column(table.column_names.index(name), name, finer)

    about = table.schema.pandas_metadata or {}
    saved = {column.get("field_name"): column for column in about.get("columns", [])}
    columns, kinds = [], []
    for name, column in zip(table.column_names, table.columns, strict=True):
        types = [str(column.type), *map(saved.get(name, {}).get, ("pandas_type", "numpy_type"))]
        kinds.append("index" if name in about.get("index_columns", []) else declared_kind(types))
        if pa.types.is_decimal(column.type):
            column = column.cast("string").cast("f8")  # The direct cast may be off by a digit.
        elif not (pa.types.is_integer(column.type) or pa.types.is_floating(column.type)):
            try:
                column = column.cast("large_string")  # Python's dates end before Parquet's do.
            except pa.ArrowException:
                column = pa.repeat(f"<{column.type}>", len(column))
        is_float = column.type == pa.float64()  # pandas handles many columns of NumPy's faster.
        columns.append(column.to_numpy() if is_float else pd.arrays.ArrowExtensionArray(column))
    cells = pd.DataFrame(dict(enumerate(columns)), range(1, len(table) + 1))
    return cells, table.column_names, kinds, Source("parquet", arrow=table)


def declared_kind(types: list[Any]) -> str:
    """The kind that goes with the names that pandas or Arrow has for a column's type, if any."""
    starts = {"date": ("date", "time", "period", "duration"), "category": ("categor", "dictionary")}
    return next((k for k in starts for t in types if str(t).lower().startswith(starts[k])), "")
