"""Whether two columns are a latitude and a longitude, which only their names can tell."""

import re
from itertools import product

import pandas as pd

from swarmclust.tables.messages import option
from swarmclust.tables.preparing.kinds import words_of

NORTH = re.compile("lat|(latitud|breitengrad).*")
EAST = re.compile("lo?ng?|(longitud|längengrad).*")


def _find_place(names: list[str]) -> list[str]:
    """A pair such as pickup_lat and pickup_lon, if any. `lat pulldown` and `long jump` are none."""
    # Single letters only give the axis or the direction.
    words = {name: {w for w in words_of(name) if w[1:] or w.isdigit()} for name in names}
    axes = ([n for n in names if any(map(axis.fullmatch, words[n]))] for axis in (NORTH, EAST))
    n_differences = {(a, b): len(words[a] ^ words[b]) for a, b in product(*axes) if a != b}
    for pair in sorted(n_differences, key=n_differences.__getitem__):
        if n_differences[pair] == 2 or all(re.search("(?i)itud|grad", name) for name in pair):
            return list(pair)
    return []


def choose_place(
    numeric: list[str], named: list[str], metric: str, north: list[str], east: list[str]
) -> list[str]:
    """The latitude and longitude, if the rows are to be clustered by place.

    `named` holds the features that the user named, if any, and `north` and `east` the coordinates.
    """
    found = _find_place(named or numeric)
    pair = (north or found[:1]) + (east or found[1:])
    fits = metric in ("auto", "haversine") and len(set(pair)) == 2 and set(named) <= set(pair)
    if not fits and (north or east or metric == "haversine"):
        raise ValueError(
            f"To cluster by place, name the two columns in {option('latitude')} and "
            f"{option('longitude')}, and give no other features or metric."
        )
    return pair if fits else []


def check_degrees(values: pd.DataFrame) -> None:
    for name, (low, high) in zip(values, [(-90, 90), (-180, 360)], strict=True):
        if (outside := values[name][(values[name] < low) | (values[name] > high)]).size:
            raise ValueError(
                f"{name!r} has {outside.iloc[0]:.12g} in row {outside.index[0]}, outside {low} to "
                f"{high} degrees. A spreadsheet may have dropped its decimal mark. Correct it, or "
                f"give {option('metric', 'euclidean')} if the columns are not meant as degrees."
            )
