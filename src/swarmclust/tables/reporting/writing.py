"""The user's table with a cluster column, in the format it came in, and the report beside it."""

import csv
import io
import json
from collections.abc import Iterator
from contextlib import suppress
from itertools import chain
from pathlib import Path
from typing import Any, TextIO

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
from pyarrow import csv as arrow_csv

from swarmclust._staging import staged
from swarmclust.tables.clustering import Clustering
from swarmclust.tables.preparing.names import ADDED_COLUMNS, Names
from swarmclust.tables.reading.columns import read_columns
from swarmclust.tables.reading.formats import BLOCK_ROWS
from swarmclust.tables.reading.formulas import are_formulas
from swarmclust.tables.reading.table import Table, as_table
from swarmclust.tables.reading.text_files import DELIMITERS
from swarmclust.tables.reporting.folders import REPORT, choose_folder, publish
from swarmclust.tables.reporting.report import render_report


def write_results(
    result: Clustering, output_folder: str | Path, *, predict: Any = None, show: Names = ""
) -> list[Path]:
    """Write the table with its clusters, and report.html. Returns their paths, the report last.

    Only earlier results for the same input are replaced, and only once the new ones are complete.

    Parameters
    ----------
    result : Clustering
    output_folder : str or Path
    predict : Table, path or DataFrame, optional
        More rows to label, which are written as predicted.csv or in their own format.
    show : str or list of str
        Columns to add to the report's typical rows, which otherwise have no names or free text.

    Raises
    ------
    ValueError
        If any other file is in the way. Nothing is written.
    """
    table = result.features.table
    other = None if predict is None else as_table(predict, like=table)
    folder = choose_folder(output_folder, table, other)
    decimal = result.features.parsed.decimal
    with staged(folder) as stage:
        files = [stage / f"clusters.{table.source.output}"]
        write_table(table, result.added, files[-1], decimal)
        if other is not None:
            files.append(stage / f"predicted.{other.source.output}")
            decimal = read_columns(other, expected_decimal=decimal).decimal
            write_table(other, result.added_for(other), files[-1], decimal)
        files.append(stage / REPORT)
        files[-1].write_text(render_report(result, show=show), "utf-8", errors="replace")
        publish(table, folder, other, files)
    return [folder / file.name for file in files]


def write_table(table: Table, added: pd.DataFrame, path: Path, decimal: str = "") -> None:
    """Write the table's cells as they were read, and the `added` columns after them."""
    source = table.source
    if source.is_text:
        added = added.apply(_spelled)
        if decimal == ",":  # There, 0.958 would be read as 958.
            confidence = added.columns[-2]
            added[confidence] = added[confidence].str.replace(".", ",")
        with path.open("w", encoding=source.encoding, newline="") as file:
            for block in _blocks(table, added):
                _write_text(block, file, source.delimiter)
    elif source.output == "xlsx":
        from swarmclust.tables.reading.workbooks import write_workbook  # Slow to import.

        rows = chain.from_iterable(map(_rows, _blocks(table, added)))
        write_workbook(path, source, [0, *table.cells.index], rows)
    else:
        _write_parquet(source.arrow, added, path)


def _write_parquet(arrow: pa.Table, added: pd.DataFrame, path: Path) -> None:
    about = arrow.schema.pandas_metadata
    if about:
        # If the columns were numbered, pandas would try to read the new names as numbers.
        about = json.dumps(about | {"column_indexes": []})
        arrow = arrow.replace_schema_metadata(arrow.schema.metadata | {b"pandas": about})
    for name, column in added.items():
        arrow = arrow.append_column(name, pa.array(column))
    pq.write_table(arrow, path)


def _spelled(column: pd.Series) -> pd.Series:
    """As text. There are few distinct values, and each is spelled only once."""
    codes, values = column.factorize()
    return pd.Series(values.astype("string").array.take(codes, allow_fill=True), column.index)


def _write_text(block: pd.DataFrame, file: TextIO, delimiter: str) -> None:
    """Arrow is far quicker than Python's writer, but it would quote all text or none."""
    if all(dtype == "string" for dtype in block.dtypes) and delimiter in DELIMITERS:
        options = arrow_csv.WriteOptions(
            include_header=False, delimiter=delimiter, quoting_style="none"
        )
        lines = io.BytesIO()
        with suppress(pa.ArrowInvalid):  # A cell needs quotes.
            arrow_csv.write_csv(pa.Table.from_pandas(block, preserve_index=False), lines, options)
            file.write(lines.getvalue().decode().replace("\n", "\r\n"))
            return
    csv.writer(file, delimiter=delimiter).writerows(_rows(block))


def _blocks(table: Table, added: pd.DataFrame) -> Iterator[pd.DataFrame]:
    """The header, then a block of rows at a time, since Python's text takes much memory."""
    header = pd.DataFrame([[*table.header, *added]], dtype=object)
    cells = pd.concat([table.cells, added], axis=1)
    blocks = (cells.iloc[start : start + BLOCK_ROWS] for start in range(0, len(cells), BLOCK_ROWS))
    # The clusters' names may come from another table, whose formulas this one has not counted.
    disarms = table.source.is_text and table.options.get("formulas") != "keep"
    has_formulas = table.n_formulas or (disarms and added.shape[1] > len(ADDED_COLUMNS))
    for block in [header, *blocks]:
        yield _disarmed(block) if has_formulas else block


def _disarmed(block: pd.DataFrame) -> pd.DataFrame:
    cells = np.array(block.astype(object), dtype=object)
    is_formula = are_formulas(block)
    cells[is_formula] = [f"'{cell}" for cell in cells[is_formula]]
    return pd.DataFrame(cells, dtype=object)


def _rows(block: pd.DataFrame) -> list[list[Any]]:
    rows = np.array(block.astype(object), dtype=object)
    rows[block.isna().to_numpy()] = None
    return rows.tolist()
