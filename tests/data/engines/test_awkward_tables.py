"""Jobs that strain an engine's parser, its permissions or its names."""

import duckdb
import pandas as pd
import pyarrow as pa
import pytest

import outof

pytestmark = pytest.mark.filterwarnings("ignore::outof.Note")
COUNTS = {"count": "k", "total": "n"}


@pytest.fixture(params=["sqlite", "postgres", "duckdb"])
def stored(request, stored_in):
    def store(table):
        address, name = stored_in(request.param, pa.table(table))
        return outof.read(address, table=name)

    return store


def test_many_columns_to_drop_beside_dates_as_text(stored, cells):
    rows = range(60)
    labels = {f"c{at}": ["x" if row == at else "y" for row in rows] for at in range(12)}
    days = [f"{13 + row % 15}/0{1 + row % 2}/2025 10:30" for row in rows]
    table = stored(labels | {"day": days, "k": [1] * 60, "n": [3] * 60})
    result = outof.rates(table, date="day", period="month", drop=dict.fromkeys(labels, "x"), **COUNTS)
    assert cells(result, "count", "total") == {"count": [24, 24], "total": [72, 72]}


@pytest.mark.parametrize("label", [int, "ward {}".format])
def test_thousands_of_labels_to_keep(stored, cells, label):
    wards = list(map(label, range(5000)))
    table = stored({"year": [2025] * 5000, "ward": wards, "k": [1] * 5000, "n": [3] * 5000})
    result = outof.rates(table, by="year", keep={"ward": wards[:2400]}, **COUNTS)
    assert cells(result, "count", "total") == {"count": [2400], "total": [7200]}


def test_a_role_needs_only_the_columns_that_it_uses(postgres, cells):
    rows = {"patient": ["p", "q", "r"], "ward": ["a", "a", "b"], "k": [1, 0, 1], "n": [1, 2, 4]}
    name = postgres.store(pa.table(rows))
    with postgres.connect() as connection:
        connection.execute(f'CREATE ROLE analyst; GRANT SELECT (ward, k, n) ON "{name}" TO analyst')
    table = outof.read(postgres.url() + "&options=-c%20role%3Danalyst", table=name)
    assert cells(outof.rates(table, by="ward", **COUNTS), "total") == {"total": [3, 4]}
    with pytest.raises(outof.InputError, match='may not read "patient"'):
        outof.rates(table, by="patient", **COUNTS)


@pytest.mark.parametrize("where", ["true", "false"])
def test_duckdb_without_external_access(cells, where):
    rows = f"""
        FROM (VALUES ('it''s "a"', DATE '2025-01-02', 1, 3), ('\\b', NULL, 0, 0), (NULL, NULL, 2, 7))
        AS t(ward, day, k, n) WHERE {where}
    """
    options = {"by": ["ward", "day"], "threshold": 0.1, **COUNTS}
    closed = outof.rates(duckdb.connect(config={"enable_external_access": False}).sql(rows), **options)
    usual = outof.rates(duckdb.connect().sql(rows), **options)
    assert (closed.types, cells(closed)) == (usual.types, cells(usual))


def _named_like_syntax(name):
    return {"ab": ["x", "y", "z"], name: ["a", "b", "a"], "k": [1, 2, 3], "n": [4, 5, 6]}


NAMES_LIKE_SYNTAX = pytest.mark.parametrize("name", ["*", "^a.*$", "c0", "a`b.c", "#1"])


@NAMES_LIKE_SYNTAX
def test_a_name_that_reads_as_syntax_in_a_database(stored, cells, name):
    table = stored(_named_like_syntax(name))
    assert cells(outof.rates(table, by=name, **COUNTS), name, "count") == {name: ["a", "b"], "count": [4, 2]}
    assert cells(outof.rates(table, by="ab", **COUNTS), "count") == {"count": [1, 2, 3]}


@NAMES_LIKE_SYNTAX
def test_a_name_that_reads_as_syntax_in_a_dataframe(frame, cells, name):
    table = frame(**_named_like_syntax(name))
    assert cells(outof.rates(table, by=name, **COUNTS), name, "count") == {name: ["a", "b"], "count": [4, 2]}
    assert cells(outof.rates(table, by="ab", **COUNTS), "count") == {"count": [1, 2, 3]}
    assert cells(outof.rates(table, **COUNTS), name) == {name: ["a", "b", "a"]}


@pytest.mark.filterwarnings("ignore::FutureWarning")
def test_a_column_named_with_a_star_on_spark(spark):
    result = outof.rates(spark.createDataFrame(pd.DataFrame(_named_like_syntax("*"))), by="*", **COUNTS)
    assert (result.columns[0], [tuple(row[:2]) for row in result.collect()]) == ("*", [("a", 4), ("b", 2)])
    assert outof.about(result).table["count"].to_pylist() == [4, 2]
