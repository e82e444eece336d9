"""A long table is written as Python's own CSV writer would write it."""

import csv
import io

import pandas as pd
import pytest

from swarmclust.tables.reading import formats
from swarmclust.tables.reading.table import read_table
from swarmclust.tables.reporting import writing


@pytest.mark.parametrize("delimiter", ",;\t")
@pytest.mark.parametrize("cell", ["plain", " é ", "", "a,b;c\td", 'a "b"', "a\nb", "a\rb"])
def test_only_cells_that_need_quotes_get_them(tmp_path, monkeypatch, delimiter, cell):
    for module in formats, writing:
        monkeypatch.setattr(module, "BLOCK_ROWS", 2)

    def as_text(rows):
        text = io.StringIO()
        csv.writer(text, delimiter=delimiter).writerows(rows)
        return text.getvalue().encode()

    rows = [["x", "note"], ["1.5", "a"], ["-2.5", cell], ["3.5", "b"], ["4.5", ""], ["5.5", "c"]]
    (tmp_path / "in.csv").write_bytes(as_text(rows))
    table = read_table(tmp_path / "in.csv", delimiter=delimiter, encoding="utf-8")
    added = {"has_blanks": [0, 1, 0, None, 0], "confidence": [1.0, 0.25, 0, None, 0.001]}
    added = pd.DataFrame(added, table.cells.index).astype({"has_blanks": "Int64"})
    writing.write_table(table, added, tmp_path / "out.csv")

    ends = [list(added), ["0", "1.0"], ["1", "0.25"], ["0", "0.0"], ["", ""], ["0", "0.001"]]
    expected = as_text(row + end for row, end in zip(rows, ends, strict=True))
    assert (tmp_path / "out.csv").read_bytes() == expected
