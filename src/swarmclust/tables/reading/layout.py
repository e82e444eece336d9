"""Which row of a grid is the header, and which rows lie below it."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from swarmclust.tables.messages import option
from swarmclust.tables.reading.formats import SAMPLE_ROWS
from swarmclust.tables.reading.numbers import flat_text, has_text, matches, scan

SAMPLE_COLUMNS = 100


def lay_out(
    path: Path, grid: pd.DataFrame, header_row: int | None, delimiter: str = ""
) -> tuple[pd.DataFrame, list[Any] | None, list[str]]:
    """The rows below the header, the header, and notes. A workbook has no delimiter."""
    notes, spaced = [], delimiter == " "
    filled = has_text(flat_text(grid), grid.shape)
    used = filled.any(axis=1)
    grid, filled = grid[used], filled[used]
    if grid.empty:
        raise ValueError(f"{path.name} is empty. Check that it was saved completely.")
    # numpy.savetxt and many instruments put comments at the ends.
    first, is_alone = flat_text(grid[[0]]), filled.sum(axis=1) == 1
    marked = matches(first, "#[ #].*", filled[:, 0]) | matches(first, "#", is_alone)
    start, end = int(marked.argmin()) * bool(delimiter), len(grid) - spaced * marked[::-1].argmin()
    if header_row is None:
        top = slice(start, min(end, start + SAMPLE_ROWS))
        header_row = _find_header(path, grid[top], filled[top], spaced)
        if not header_row and start and grid.iloc[start - 1].count() == grid.iloc[start].count():
            header_row = grid.index[start - 1]  # The last comment names the columns.
    elif header_row and header_row not in grid.index:
        raise ValueError(f"Row {header_row} of {path.name} is empty. Check {option('header_row')}.")
    below = slice(grid.index.get_loc(header_row) + 1 if header_row else start, end)
    body = grid[below]

    if delimiter and len(body):
        lengths = body.notna().sum(axis=1)
        width = int(grid.loc[header_row].count() if header_row else lengths.mode().max())
        if (spilled := body.index[filled[below, width:].any(axis=1)]).size:
            raise ValueError(
                f"Row {spilled[0]} of {path.name} has {lengths[spilled[0]]} cells where {width} "
                "are expected. Quote the cells that contain the delimiter, or give "
                f"{option('delimiter')} or {option('header_row')}."
            )
        if (short := lengths.index[lengths < width]).size:
            notes.append(f"Rows that end early: {len(short):,}, the first being row {short[0]}.")
        grid, body = grid.iloc[:, :width], body.iloc[:, :width]

    notes.append(f"Row {header_row} is the header." if header_row else "There is no header.")
    if n_outside := grid.index[-1] - len(body) - bool(header_row):
        notes.append(f"Titles, comments and empty rows, left out: {n_outside:,}.")
    header = list(grid.loc[header_row]) if header_row else None
    if header and spaced:
        header[0] = header[0].removeprefix("# ")
    return body, header, notes


def _find_header(path: Path, top: pd.DataFrame, filled: NDArray[np.bool_], spaced: bool) -> int:
    """The row of words that best covers the columns, above the first row of numbers; or 0."""
    found, lower = scan(top.iloc[:, :SAMPLE_COLUMNS]), slice(len(top) // 2, None)
    # Above plain numbers, a cell such as 5 km is a name.
    is_word = found.is_word | ((found.units != "") & (found.units[lower] == "").all(axis=0))
    is_number = found.is_number & ~is_word
    numeric = is_number[lower].sum(axis=0) > is_word[lower].sum(axis=0)
    n_numbers, n_words = is_number[:, numeric].sum(axis=1), is_word[:, numeric].sum(axis=1)
    cells, used = top.to_numpy(), filled[lower].any(axis=0)
    lengths, n_filled = pd.notna(cells).sum(axis=1), filled.sum(axis=1)
    fits, full = lengths == np.median(lengths), 2 * n_filled > np.median(n_filled)
    first = int(full.argmax())
    if not numeric.any():
        # Among words alone, a header is known by cells that do not come again below it.
        return 0 if (cells[first + 1 :] == cells[first]).any(axis=0).all() else top.index[first]

    def rank(i: int) -> tuple[int, ...]:
        """A title names fewer columns, has spaces between its cells, or an empty row below it."""
        names = np.where(filled[i], cells[i], "")[used].astype(str)
        is_prose = not fits[i] if spaced else np.char.startswith(names, " ").any()
        n_names = len({names[0], *names[names != ""]})  # An index may have no name.
        return n_names, not is_prose, top.index[i] - i, -i

    wordy = (n_words > n_numbers) | (n_words > 1)
    is_data = (2 * n_numbers > np.median(n_numbers)) & (n_numbers > n_words) & ~wordy
    start = int(is_data.argmax())
    n_signs = _signs_of_names(np.fmin(*found.values.values())[start:, numeric & is_number[start]])
    if n_signs > 1:
        return top.index[start]
    if candidates := np.flatnonzero((full & wordy)[:start]).tolist():
        return top.index[max(candidates, key=rank)]
    if n_signs or n_words[first : start + 1].any() or is_word[:first].any():
        row = int(top.index[first])
        commas = f" For one column with decimal commas, give {option('delimiter', ';')}."
        raise ValueError(
            f"Row {row} of {path.name} may be data or a header. Give {option('header_row', row)}, "
            f"or {option('header_row', 0)} if no row names the columns.{commas * bool(first)}"
        )
    return 0


def _signs_of_names(values: NDArray[np.float64]) -> int:
    """How many signs a first row of numbers shows of being names, such as years or 0 1 2."""
    first, rest = values[0], values[1:][~np.isnan(values[1:]).any(axis=1)]
    if not rest.size:
        return 0
    low, high = rest.min(axis=0), rest.max(axis=0)
    is_outside = ((first < low - (high - low) / 2) | (first > high + (high - low) / 2)).all()
    counts = len(first) > 1 and (np.diff(first) == 1).all()
    is_whole_above_decimals = first[0] % 1 == 0 and (rest % 1 != 0).mean() > 0.5
    return int(is_outside) + int(counts) * (1 + int(is_whole_above_decimals))
