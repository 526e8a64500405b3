import math

import pandas as pd
import pyarrow as pa
import pytest

from outof import InputError, Note, rates

OPTIONS = {"by": "ward", "count": "deaths", "total": "cases"}
SUMS = ("count", "total", "missing")


@pytest.mark.parametrize("blank", [None, "", " ", "NA", "n/a", "null", ".", "NaN"])
def test_a_blank_total_adds_to_missing_alone(frame, cells, blank):
    table = frame(ward=list("aaab"), deaths=["1", "2", "2", blank], cases=["5", blank, blank, blank])
    with pytest.warns(Note, match='3 rows with no "cases"'):
        found = cells(rates(table, **OPTIONS))
    assert [found[name] for name in SUMS] == [[1, 0], [5, 0], [2, 1]]
    assert {found[name][1] for name in found if name not in ("ward", *SUMS)} == {None}


def test_nan_and_null_are_both_blank(frame, cells):
    table = frame(ward=list("aaa"), deaths=[1.0, math.nan, None], cases=[5.0, math.nan, None])
    with pytest.warns(Note, match="2 rows"):
        assert cells(rates(table, **OPTIONS), *SUMS) == {"count": [1], "total": [5], "missing": [2]}


def test_a_note_points_at_the_caller():
    with pytest.warns(Note) as notes:
        rates(pa.table({"died": [1, None]}), outcome="died")
    assert notes[0].filename == __file__


@pytest.mark.parametrize(
    ("deaths", "shown"), [([1, None], "blank"), (["1", "<11"], '"<11"'), (["1", "Too Few"], '"Too Few"')]
)
def test_a_hidden_count_needs_a_decision(frame, cells, deaths, shown):
    table = frame(ward=["a", "a"], deaths=deaths, cases=[5, 30])
    with pytest.raises(InputError, match=f'(?s)"deaths" is {shown}.*missing="skip".*missing="zero"'):
        rates(table, **OPTIONS)
    with pytest.warns(Note, match="1 row with a blank or text"):
        assert list(cells(rates(table, missing="skip", **OPTIONS), *SUMS).values()) == [[1], [5], [1]]
    with pytest.warns(Note, match="taken for 0 in 1 row"):
        assert list(cells(rates(table, missing="zero", **OPTIONS), *SUMS).values()) == [[1], [35], [0]]


def test_a_hidden_total_is_never_taken_for_zero(cells):
    table = pa.table({"ward": ["a", "a"], "deaths": [1, 2], "cases": ["5", "<11"]})
    with pytest.warns(Note):
        assert list(cells(rates(table, missing="zero", **OPTIONS), *SUMS).values()) == [[1], [5], [1]]


def test_blank_failures_are_as_ambiguous_as_a_blank_count(frame, cells):
    table = frame(ward=list("aaa"), deaths=[7, 2, None], lived=[5, None, None])
    options = {"by": "ward", "count": "deaths", "failures": "lived"}
    with pytest.raises(InputError, match='"lived" is blank'):
        rates(table, **options)
    with pytest.warns(Note):
        assert list(cells(rates(table, missing="zero", **options), *SUMS).values()) == [[9], [14], [1]]


@pytest.mark.parametrize(
    ("deaths", "cases", "message"),
    [
        (14, 9, '"deaths" is 14 but "cases" is 9'),
        (-1, 9, '"deaths" is -1, which is negative'),
        (0, -9, '"cases" is -9, which is negative'),
        (2.7, 9, '"deaths" is 2.7, which is not a whole number'),
        (1, math.inf, '"cases" is inf, which is not a whole number'),
    ],
)
def test_impossible_rows_are_refused_even_where_their_group_adds_up(frame, cells, deaths, cases, message):
    table = frame(ward=["a"] * 6, deaths=[20] + [deaths] * 5, cases=[1000] + [cases] * 5)
    with pytest.raises(InputError, match=f"(?s){message}.*[24] more rows are like.*skip_invalid=True"):
        rates(table, **OPTIONS)
    with pytest.warns(Note, match="5 rows with impossible counts"):
        found = cells(rates(table, skip_invalid=True, **OPTIONS), *SUMS)
    assert list(found.values()) == [[20], [1000], [5]]


@pytest.mark.parametrize("cases", [[2**53 + 1, 1], [2**52, 2**52]])
def test_counts_too_large_to_hold_exactly_are_refused(frame, cases):
    with pytest.raises(InputError, match="at most 9,007,199,254,740,991"):
        rates(frame(ward=["a", "a"], deaths=[1, 1], cases=cases), skip_invalid=True, **OPTIONS)


def totals(texts, **options):
    table = pa.table({"deaths": [0] * len(texts), "cases": texts})
    return rates(table, count="deaths", total="cases", **options)["total"].to_pylist()


@pytest.mark.parametrize(
    ("texts", "expected"),
    [
        (["2629.0", "7", " 12 ", "+3", "007"], [2629, 7, 12, 3, 7]),
        (["1,234", "2,000", "5"], [1234, 2000, 5]),
        (["1,234,567", "2,000", "1,23,456"], [1234567, 2000, 123456]),
        (["1 234", "1\xa0234", "1\u202f234,0", "1'234"], [1234] * 4),
        (["1.234,0", "2.000"], [1234, 2000]),
        (["2.000", "0.000"], [2, 0]),
        (["1.200e3", "1E+02", "\uff11\uff12"], [1200, 100, 12]),
    ],
)
def test_numbers_are_read_per_column(texts, expected):
    assert totals(texts) == expected


def test_a_point_is_not_taken_for_thousands_unasked():
    with pytest.raises(InputError, match="decimal="):
        totals(["1.234", "56"])
    assert totals(["1.234", "56"], decimal=",") == [1234, 56]


def test_a_column_that_reads_two_ways_needs_decimal():
    with pytest.raises(InputError, match=r'(?s)row 1 .*"2.000", which is 2 .* and 2000 .*decimal=","'):
        totals(["5", "2.000"])
    assert totals(["5", "2.000"], decimal=".") == [5, 2]
    assert totals(["5", "2.000"], decimal=",") == [5, 2000]


@pytest.mark.parametrize("texts", [["1.234,5"], ["1.234", "2.5"], ["0.125"]])
def test_a_true_fraction_is_never_rounded(texts):
    with pytest.raises(InputError, match="not a whole number"):
        totals(texts)


def test_a_number_in_the_other_spelling_is_never_taken_for_zero():
    with pytest.raises(InputError, match="does not fit the column's decimal mark"):
        totals(["1.0", "2.0", "1.234,0"], missing="zero")


def test_a_spreadsheet_column_that_mixes_numbers_and_text():
    table = pd.DataFrame({"ward": [1, "x", 1], "deaths": [1, "<11", 2.0], "cases": [5, 30, "6"]})
    with pytest.warns(Note):
        result = rates(table, missing="skip", **OPTIONS)
    assert result[["ward", *SUMS]].to_numpy().tolist() == [[1, 3, 11, 0], ["x", 0, 0, 1]]


def test_an_impossible_count_is_refused_in_the_last_of_many_rows():
    table = pa.table({"ward": [1] * 70_001, "k": [1] * 70_000 + [3], "n": [2] * 70_001})
    with pytest.raises(InputError, match="row 70000"):
        rates(table, by="ward", count="k", total="n")
