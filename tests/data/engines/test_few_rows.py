"""A lazy table of few rows is fetched whole, and gives what its engine's pooling would."""

import duckdb
import polars as pl
import pyarrow as pa
import pytest

import outof
from outof.data.engines.lazy import LazyTable

COUNTS = {"by": "ward", "count": "k", "total": "n"}
ROWS = {"ward": ["b", "a", " b", "a", None], "k": [1, 2, 3, None, 5], "n": [10, 20, 30, None, 50]}


@pytest.fixture(params=["polars", "duckdb"])
def lazy(request):
    make = (
        duckdb.connect().from_arrow if request.param == "duckdb" else lambda rows: pl.from_arrow(rows).lazy()
    )
    return lambda **columns: make(pa.table(columns))


@pytest.fixture(autouse=True)
def _five_are_few(monkeypatch):
    monkeypatch.setattr("outof.data.rows.FEW_ROWS", 5)


@pytest.mark.parametrize(("few", "poolings"), [(5, 0), (4, 1)])
def test_no_row_is_lost_on_either_side_of_the_limit(few, poolings, lazy, cells, monkeypatch):
    pooled, pool = [], LazyTable.pool
    monkeypatch.setattr("outof.data.rows.FEW_ROWS", few)
    monkeypatch.setattr(LazyTable, "pool", lambda *given: pooled.append(given) or pool(*given))
    with pytest.warns(outof.Note, match='1 row with no "n"'):
        result = outof.rates(table := lazy(**ROWS), **COUNTS)
    assert type(result) is type(table)
    assert len(pooled) == poolings
    assert cells(result, "ward", "count", "total", "missing") == {
        "ward": ["a", "b", None],
        "count": [2, 4, 5],
        "total": [20, 40, 50],
        "missing": [1, 0, 0],
    }


def test_a_faulty_row_is_named_by_its_keys_since_an_engine_keeps_no_order(lazy):
    with pytest.raises(outof.InputError, match='where "ward" is "b": "k" is 7 but "n" is 5'):
        outof.rates(lazy(ward=["a", "b"], k=[1, 7], n=[5, 5]), **COUNTS)


def test_a_total_is_found_by_a_column_that_the_job_does_not_read(lazy):
    table = lazy(ward=["a"] * 3, sex=["F", "M", "Total"], k=[1, 2, 3], n=[10, 20, 30])
    with pytest.raises(outof.InputError, match='"sex" is "Total"'):
        outof.rates(table, **COUNTS)


def test_a_total_is_found_by_its_sums_alone(lazy):
    table = lazy(ward=["a"] * 4, k=[1013, 2047, 771, 3831], n=[10_141, 20_483, 9_007, 39_631])
    with pytest.raises(outof.InputError, match="count twice"):
        outof.rates(table, **COUNTS)


def test_categories_are_sorted_as_for_a_large_table(lazy, cells):
    result = outof.shares(lazy(said=["no", "maybe", "no"], k=[1, 1, 1]), category="said", count="k")
    assert cells(result, "category", "count") == {"category": ["maybe", "no"], "count": [1, 2]}


@pytest.mark.parametrize(("collation", "other"), [("NOCASE", "Cafe"), ("NOACCENT", "caf\xe9")])
def test_a_collation_in_duckdb_still_makes_two_spellings_one_group(collation, other, cells):
    rows = f"(VALUES ('cafe', 1, 10), ('{other}', 2, 20)) AS given(ward, k, n)"
    table = duckdb.connect().sql(f"SELECT ward COLLATE {collation} AS ward, k, n FROM {rows}")
    assert cells(outof.rates(table, **COUNTS), "count", "total") == {"count": [3], "total": [30]}


def test_a_column_of_json_comes_back_as_json():
    table = duckdb.connect().sql("SELECT '[1]'::JSON AS tags, 1 AS k, 10 AS n")
    assert str(outof.rates(table, count="k", total="n").types[0]) == "JSON"
