"""The user's table with a cluster column, in the format it came in, and the report beside it.

A run never overwrites a file that an earlier run on the same input did not write. The report's last
line holds a stamp for each result: a checksum of its input, name and contents. So a folder of
results needs no file of its own for that, and names none of the user's folders.
"""

import csv
import hashlib
import json
import os
import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import count
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from swarmclust._staging import staged
from swarmclust.tables.clustering import Clustering
from swarmclust.tables.messages import option
from swarmclust.tables.reading.columns import read_columns
from swarmclust.tables.reading.formats import BLOCK_ROWS
from swarmclust.tables.reading.numbers import are_formulas
from swarmclust.tables.reading.table import Table, as_table
from swarmclust.tables.reading.workbooks import write_workbook
from swarmclust.tables.reporting.report import render_report

REPORT = "report.html"
RECORD = re.compile(rb"\n<!-- swarmclust [0-9a-f ]+ -->\n\Z")
RESULT_NAME = re.compile(r"(?i)(clusters|predicted)\.(csv|tsv|xlsx|parquet)|report\.html")


def _stamp(table: Table, folder: Path, file: Path) -> str:
    """A file is the same input after an edit, and after a move together with its results."""
    if table.path is None:
        identity = table.header, pd.util.hash_pandas_object(table.cells.astype(str)).sum()
    else:
        path, folder = table.path.resolve(), folder.resolve()
        place = os.path.relpath(path, folder) if path.drive == folder.drive else str(path)
        identity = [place], table.source.sheet
    stamp = hashlib.sha256(ascii((identity, file.name)).encode())
    stamp.update(RECORD.sub(b"", file.read_bytes()) if file.name == REPORT else file.read_bytes())
    return stamp.hexdigest()


def earlier_results(table: Table, folder: Path, other: Table | None) -> list[Path]:
    """The files that a run may replace or remove. Raises ValueError if others are in the way."""
    parent = next(path for path in (folder, *folder.absolute().parents) if os.path.lexists(path))
    remedy = f"Give another {option('output_folder')}"
    if not parent.is_dir() or not os.access(parent, os.W_OK):
        raise PermissionError(f"{parent} is not a folder that can be written to. {remedy}.")
    page = (folder / REPORT).read_bytes() if (folder / REPORT).is_file() else b""
    inputs = [t.path.resolve() for t in (table, other) if t is not None and t.path]
    paths = sorted(path for path in folder.glob("*") if RESULT_NAME.fullmatch(path.name))
    for path in paths:
        is_ours = path.is_file() and _stamp(table, folder, path).encode() in page
        if (is_input := path.resolve() in inputs) or not is_ours:
            why = "is the input" if is_input else "was edited, or is not a result of this input"
            raise ValueError(f"The output would overwrite {path}, which {why}. {remedy}.")
    return paths


def publish(table: Table, folder: Path, other: Table | None, files: list[Path]) -> None:
    """Stamp `files`, whose last is the report, and move them in place of the earlier results.

    The old tables go before the report changes and the new ones come after. So even if the process
    is killed, each table there belongs to the report beside it, and the next run knows it.
    """
    stamps = " ".join(_stamp(table, folder, file) for file in files)
    with files[-1].open("ab") as report:
        report.write(f"\n<!-- swarmclust {stamps} -->\n".encode())
    # Another run may have finished meanwhile, so look again.
    stale = [path for path in earlier_results(table, folder, other) if path.name != REPORT]

    def replace() -> None:
        for path in stale if files[-1].exists() else ():
            path.unlink(missing_ok=True)
        for file in filter(Path.exists, reversed(files)):
            file.replace(folder / file.name)

    try:
        replace()
    except KeyboardInterrupt:
        replace()  # The old results are partly gone, so finish.
        raise


def choose_folder(given: str | Path | None, table: Table, other: Table | None = None) -> Path:
    """The folder given, or the first of results/NAME, results/NAME-2... with nothing in the way."""
    if given:
        earlier_results(table, folder := Path(given).expanduser(), other)
        return folder
    stem = re.sub(r"(?i)(?<=.)(\.\w+)?(\.gz|\.bz2|\.xz|\.zip)?$", "", table.name, count=1)
    for folder in (Path("results", f"{stem}-{n}" if n > 1 else stem) for n in count(1)):
        with suppress(ValueError):
            if folder.is_dir() or not os.path.lexists(folder):
                earlier_results(table, folder, other)
                break
    return folder


def write_results(
    result: Clustering, output_folder: str | Path, *, predict: Any = None
) -> list[Path]:
    """Write the table with its clusters, and report.html. Returns their paths, the report last.

    Only earlier results for the same input are replaced, and only once the new ones are complete.

    Parameters
    ----------
    result : Clustering
    output_folder : str or Path
    predict : Table, path or DataFrame, optional
        More rows to label, which are written as predicted.csv or in their own format.

    Raises
    ------
    ValueError
        If any other file is in the way. Nothing is written.
    """
    table = result.features.table
    other = None if predict is None else as_table(predict, like=table)
    folder = choose_folder(output_folder, table, other)
    with staged(folder) as stage:
        files, decimal = [stage / f"clusters.{table.source.output}"], result.features.parsed.decimal
        write_table(table, result.added, files[-1], decimal)
        if other is not None:
            files.append(stage / f"predicted.{other.source.output}")
            decimal = read_columns(other, expected_decimal=decimal).decimal
            write_table(other, result.added_for(other), files[-1], decimal)
        files.append(stage / REPORT)
        files[-1].write_text(render_report(result), "utf-8", "replace")
        publish(table, folder, other, files)
    return [folder / file.name for file in files]


def write_table(table: Table, added: pd.DataFrame, path: Path, decimal: str = "") -> None:
    if (source := table.source).output in ("csv", "tsv"):
        if decimal == ",":  # There, 0.958 would be read as 958.
            added = added.astype("string").replace(r"\.", ",", regex=True)
        with path.open("w", encoding=source.encoding, newline="") as file:
            csv.writer(file, delimiter=source.delimiter).writerows(_rows(table, added))
    elif source.output == "xlsx":
        write_workbook(path, source, [0, *table.cells.index], _rows(table, added))
    else:
        if about := (arrow := source.arrow).schema.pandas_metadata:
            # If the columns were numbered, pandas would try to read the new names as numbers.
            about = json.dumps(about | {"column_indexes": []})
            arrow = arrow.replace_schema_metadata(arrow.schema.metadata | {b"pandas": about})
        for name, column in added.items():
            arrow = arrow.append_column(name, pa.array(column))
        pq.write_table(arrow, path)


def _rows(table: Table, added: pd.DataFrame) -> Iterator[list[Any]]:
    """The header, then each row. A block at a time, since Python's text takes much memory."""
    cells, starts = pd.concat([table.cells, added], axis=1), range(0, len(added), BLOCK_ROWS)
    header = pd.DataFrame([[*table.header, *added]], dtype=object)
    for block in [header, *(cells.iloc[start : start + BLOCK_ROWS] for start in starts)]:
        rows = np.array(block.astype(object), dtype=object)
        rows[block.isna().to_numpy()] = None
        if table.n_formulas:
            found = are_formulas(block)
            rows[found] = [f"'{cell}" for cell in rows[found]]
        yield from rows.tolist()
