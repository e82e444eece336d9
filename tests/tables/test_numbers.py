"""Cells as numbers, and which rows are data."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from swarmclust.tables.reading.columns import read_columns
from swarmclust.tables.reading.numbers import scan
from swarmclust.tables.reading.table import as_table

NAN = np.nan
X = np.random.default_rng(0).normal(50, 9, (20, 2)).round(1)


def parse(columns, **options):
    return read_columns(as_table(pd.DataFrame(columns, dtype=object)), **options)


@pytest.mark.parametrize(
    ("cell", "point", "comma", "unit"),
    [
        ("1,234.5", 1234.5, NAN, ""),
        ("1.234,5", NAN, 1234.5, ""),
        ("1\u00a0234,5", NAN, 1234.5, ""),
        ("1,234", 1234, 1.234, ""),
        ("0,234", NAN, 0.234, ""),
        (" −2e3 ", -2000, -2000, ""),
        ("12.5-", -12.5, NAN, ""),
        ("(7)", -7, -7, ""),
        (" $1,200.50 ", 1200.5, NAN, "$"),
        ("($5.00)", -5, NAN, "$"),
        (" $ (5.00)", -5, NAN, "$"),
        ("-£.50", -0.5, NAN, "£"),
        ("$-5", -5, -5, "$"),
        (" $-   ", 0, 0, ""),
        ("R$ 1.200,50", NAN, 1200.5, "R$"),
        ("₹1,23,456.5", 123456.5, NAN, "₹"),
        ("Rs.500", 500, 500, "Rs."),
        ("CHF 1'200.50", 1200.5, NAN, "CHF"),
        ("(12,50 €)", NAN, -12.5, "€"),
        ("12EUR", 12, 12, "EUR"),
        ("12,5 zł", NAN, 12.5, "zł"),
        ("500円", 500, 500, "円"),
        ("12 %", 12, 12, "%"),
        ("-3.5 °C", -3.5, NAN, "°C"),
        ("80 m2", 80, 80, "m2"),
        ("1.5e-3 mg/dL", 0.0015, NAN, "mg/dL"),
        ("31.01.2024", NAN, NAN, ""),
        ("SKU 12", NAN, NAN, ""),
        ("Q1", NAN, NAN, ""),
        ("4th", NAN, NAN, ""),
        ("10-20", NAN, NAN, ""),
        ("1_000", NAN, NAN, ""),
        ("1e999", NAN, NAN, ""),
        (2.5, 2.5, 2.5, ""),
        ("1.5e3", 1500, NAN, ""),
        ("-12.345", -12.345, -12345, ""),
        ("+5", 5, 5, ""),
        ("Ł49.60", 49.6, NAN, "Ł"),
        ("Â£49.60", 49.6, NAN, "Â£"),
        ("?49.60", 49.6, NAN, "?"),
        ("21.5\ufffdC", 21.5, NAN, "\ufffdC"),
        ("4.5★", 4.5, NAN, "★"),
    ],
)
def test_numbers_as_written(cell, point, comma, unit):
    cells = pd.DataFrame([cell], dtype=object)
    found = scan(cells)
    assert found.units.item() == unit
    for mark, value in {".": point, ",": comma}.items():
        np.testing.assert_equal(found.values[mark].item(), value)


@settings(max_examples=20, derandomize=True, deadline=None)
@given(st.lists(st.floats(allow_nan=False, allow_infinity=False), min_size=1))
def test_no_digit_is_lost(numbers):
    for mark in ".,":
        for unit in ("", " kg"):
            cells = [repr(number).replace(".", mark) + unit for number in numbers]
            assert scan(pd.DataFrame(cells)).values[mark].ravel().tolist() == numbers


@pytest.mark.parametrize(
    ("cells", "kind"),
    [
        (["1 year", "2 years", "0"], "number"),
        (["1 kg", "2 KG", "3 Kg"], "number"),
        ([b"\xff", [1], {"a": 1}], "text"),
        (["1 Elm Road", "2 Oak Lane", "3 Ash Way"], "text"),
        ([True, False, None], "text"),
        (["2024-01-31", "2024-02-01 10:00", "?"], "date"),
        (["28-Jul-25", "3 March 2024", "Mon, Jan 1, 2024 10:00"], "date"),
        (["", "N/A", "#CALC!"], "empty"),
    ],
)
def test_kinds(cells, kind):
    column = parse({"x": X[:3, 0], "y": cells}).columns["y"]
    assert column.kind == kind
    assert bool(column.problem) == (kind in ("text", "date"))


@pytest.mark.parametrize("stray", ["unknown", "3 lb", "3", "inf", "n. (é) #*", "1,5 kg", "true"])
def test_a_cell_in_another_unit_is_named_and_never_converted(stray):
    columns = {"x": X[:5, 0], "y": ["1.5 kg", "2.5 kg", stray, "4 kg", "5 kg"]}
    assert f"{stray!r} in row 3" in parse(columns).columns["y"].problem
    column = parse(columns, missing=[stray]).columns["y"]
    np.testing.assert_equal(column.values, [1.5, 2.5, NAN, 4, 5])
    assert (column.problem, column.unit) == ("", "kg")


def test_a_number_named_as_missing_is_so_however_it_is_written():
    column = parse({"x": ["-999.0", -999, "4.5"]}, missing=["-999"]).columns["x"]
    assert column.missing.tolist() == [True, True, False]


def test_thousands_or_decimals_is_asked_unless_another_cell_tells():
    columns = {"x": ["1,234", "2,500"], "y": ["1", "2"]}
    assert "`decimal=','`" in parse(columns).columns["x"].problem
    assert parse(columns, decimal=",").columns["x"].values.tolist() == [1.234, 2.5]
    assert parse(columns | {"z": ["0.5", "1"]}).columns["x"].values.tolist() == [1234, 2500]


SUMS, MEANS = X.sum(axis=0).round(1), X.mean(axis=0)


@pytest.mark.parametrize(
    ("above", "below", "reasons"),
    [
        ([["Total", *SUMS]], [], ["rows"]),
        ([["All regions", *SUMS]], [], ["rows"]),
        ([], [["Insgesamt", SUMS[0], MEANS[1]]], ["rows"]),
        ([["", "[cm]", "kg"], ["", *SUMS]], [["", "Source: us", ""]], ["units", "rows", "data"]),
        ([], [["name", "x", "y"]], ["header"]),
        ([], [], []),
    ],
)
def test_rows_that_are_not_data(above, below, reasons):
    rows = [*above, *(["Jo", *row] for row in X), *below]
    parsed = parse(pd.DataFrame(rows, columns=["name", "x", "y"]))
    assert [reason.split()[-1] for reason in parsed.skipped] == reasons
    assert np.array_equal(np.c_[parsed.columns["x"].values, parsed.columns["y"].values], X)
    assert parsed.columns["x"].unit == ("cm" if "units" in reasons else "")


@pytest.mark.parametrize("name", ["Subtotal", "Total", "{} Total", "Total: {}", "{} Ergebnis", ""])
def test_subtotals_between_rows(name):
    rows = []
    for region, part in {"North": X[:7], "South": X[7:8], "West": X[8:]}.items():
        rows += [*([region, *row] for row in part), [name.format(region), *part.sum(0).round(1)]]
    parsed = parse(
        pd.DataFrame([*rows, [name.format("Grand"), *SUMS]], columns=["region", "x", "y"])
    )
    assert list(parsed.skipped.index) == [8, 10, 23, 24]
    assert np.array_equal(parsed.columns["x"].values, X[:, 0])


def test_a_brand_called_total_is_data_even_where_it_happens_to_be_a_sum():
    ratings = np.random.default_rng(0).integers(1, 4, (200, 2))
    brands = ["Shell", "Total"] * 100
    assert parse({"brand": brands, "x": ratings[:, 0], "y": ratings[:, 1]}).skipped.empty
    assert parse({"brand": ["Total"] * 200, "price": np.linspace(1.5, 1.6, 200)}).skipped.empty


@pytest.mark.parametrize("name", ["Average", "Total", "Sum"])
@pytest.mark.parametrize("at", [0, -1])
def test_a_name_alone_makes_no_total(name, at):
    names = np.array([f"brand {number}" for number in range(len(X))])
    names[at] = name
    assert parse({"name": names, "x": X[:, 0], "y": X[:, 1]}).skipped.empty


def test_a_total_is_found_above_a_row_of_means():
    rows = [*(["Jo", *row] for row in X), ["", *SUMS], ["Average", *MEANS]]
    assert list(parse(pd.DataFrame(rows)).skipped.index) == [21]


def test_a_row_of_small_signed_numbers_that_is_the_sum_by_chance_is_data():
    assert parse({"x": [2, -2, 1, -1] * 5 + [2, 2], "y": [1, -1] * 10 + [1, 1]}).skipped.empty


def test_a_rating_or_a_rare_flag_is_no_total():
    assert parse({"x": X[:, 0], "rating": ["Average", "Good"] * 10}).skipped.empty
    assert parse({"rare": [1, *[0] * 18, 1], "other": [0, 1] * 9 + [0, 0]}).skipped.empty
