"""Where results may go: never over a file that an earlier run on the same input did not write.

The report's last line holds a stamp for each result: a checksum of its input, name and contents. So
a folder of results needs no file of its own for that, and names none of the user's folders.
"""

import hashlib
import os
import re
from contextlib import suppress
from itertools import count
from pathlib import Path

import pandas as pd

from swarmclust.tables.messages import option
from swarmclust.tables.reading.table import Table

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


def record(table: Table, folder: Path, files: list[Path]) -> None:
    """Note in the report, which is the last of `files`, that they are this table's results."""
    stamps = " ".join(_stamp(table, folder, file) for file in files)
    with files[-1].open("ab") as report:
        report.write(f"\n<!-- swarmclust {stamps} -->\n".encode())


def earlier_results(table: Table, folder: Path, other: Table | None = None) -> list[Path]:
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


def replace_results(folder: Path, earlier: list[Path], files: list[Path]) -> None:
    """Move `files`, whose last is the report, into the folder in place of the `earlier` results.

    The old tables go before the report changes and the new ones come after. So even if the process
    is killed, each table there belongs to the report beside it, and the next run knows it.
    """
    try:
        for path in earlier if files[-1].exists() else ():
            if path.name != REPORT:
                path.unlink(missing_ok=True)
        for file in filter(Path.exists, reversed(files)):
            file.replace(folder / file.name)
    except KeyboardInterrupt:
        replace_results(folder, earlier, files)  # The old results are partly gone, so finish.
        raise


def default_folder(table: Table, other: Table | None = None) -> Path:
    """results/NAME, or else results/NAME-2 and so on: the first with nothing in the way."""
    stem = re.sub(r"(?i)(?<=.)(\.\w+)?(\.gz|\.bz2|\.xz|\.zip)?$", "", table.name, count=1)
    for folder in (Path("results", f"{stem}-{n}" if n > 1 else stem) for n in count(1)):
        with suppress(ValueError):
            if folder.is_dir() or not os.path.lexists(folder):
                earlier_results(table, folder, other)
                break
    return folder
