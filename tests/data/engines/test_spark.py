"""On a real Spark, whose every table here is worked on in several parts."""

import re
import sys
import warnings
from datetime import date, datetime
from pathlib import Path

import numpy as np
import pyarrow as pa
import pytest

import outof
from outof import InputError, rates

pytestmark = pytest.mark.filterwarnings("ignore::outof.Note")
COUNTS = {"by": "ward", "count": "k", "total": "n"}


@pytest.fixture(scope="module")
def wards():
    rng, rows = np.random.default_rng(5), 400
    ward, n = rng.integers(0, 60, rows), rng.integers(0, 200, rows)
    columns = {
        "ward": [f"{each}{' ' * (at % 2)}" for at, each in enumerate(ward)],
        "the `region` a.b": ward % 3,
        "k": rng.binomial(n, np.where(ward < 6, 0.3, 0.1)),
        "n": pa.array(n, mask=rng.random(rows) < 0.05),
        "risk": rng.uniform(0.08, 0.14, rows),
        "years": rng.uniform(1, 2, rows),
        "user": rng.integers(0, 5, rows),
    }
    return pa.table(columns)


def with_notes(function, table, **options):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        result = function(table, **options)
    return result, sorted(
        str(each.message).partition("\nSee ")[0] for each in caught if each.category is outof.Note
    )


@pytest.mark.parametrize(
    "options",
    [
        {"threshold": 0.1, "prior": (2, 20), "forecast": "n"},
        {"prior": "learn", "rank": True, "threshold": "rest", "within": "the `region` a.b"},
        {"expected": "risk", "expected_as": "rate", "weight": "years"},
        {"cluster": "user", "weight": "years", "threshold": "rest"},
        {"total": None, "exposure": "years", "by": None, "threshold": 20, "drop": {"user": [1, 2]}},
    ],
    ids=["flags", "learned", "case mix", "clusters", "by row"],
)
def test_rates_and_notes_are_those_of_one_table(spark, wards, assert_same, options):
    expected, notes = with_notes(rates, wards, **COUNTS | options)
    found, own_notes = with_notes(rates, spark.createDataFrame(wards), **COUNTS | options)
    assert found.sparkSession is spark
    assert_same(found.toArrow(), expected)
    assert expected["flag"].null_count not in (0, len(expected))
    assert [note for note in own_notes if "Learned" not in note] == [n for n in notes if "Learned" not in n]


def test_no_row_reaches_the_driver_and_no_kernel_runs_there(spark, monkeypatch):
    from outof.analyses.rates import columns as rate_columns

    table = spark.range(300_000).selectExpr("id % 3000 AS ward", "hash(id) % 7 = 0 AS y")
    sizes = []
    for name in ("collect", "toArrow"):
        fetch = getattr(type(table), name)
        monkeypatch.setattr(
            type(table), name, lambda frame, f=fetch: sizes.append(len(got := f(frame))) or got
        )
    monkeypatch.setattr(rate_columns, "_beliefs", lambda *given: pytest.fail("estimated on the driver"))
    result = rates(table, by="ward", outcome="y", prior="learn", threshold=0.1)
    assert max(sizes) <= 3
    assert result.selectExpr("count(*)", "sum(total)", "count(q_value)").first()[:] == (3000, 300_000, 3000)


def test_a_rare_event_is_not_missed_by_the_parts_that_lack_it(spark):
    status = "CASE WHEN id = 7 THEN 'Died' WHEN id % 2 = 0 THEN 'home' ELSE 'moved' END AS status"
    table = spark.range(200).selectExpr("id % 20 AS ward", status)
    assert rates(table, by="ward", outcome="status", event="died").toArrow()["count"].to_pylist() == [
        int(ward == 7) for ward in range(20)
    ]
    with pytest.raises(InputError, match='no row has the event "dead"'):
        rates(table, by="ward", outcome="status", event="dead")


def test_one_cell_settles_the_decimal_mark_for_every_part(spark):
    table = pa.table({"ward": range(12), "k": [1] * 12, "years": ["1,5", *["2,000"] * 11]})
    found = rates(spark.createDataFrame(table), by="ward", count="k", exposure="years", allow_totals=True)
    assert found.toArrow()["exposure"].to_pylist() == [1.5, *[2] * 11]


def test_refusals_come_back_as_they_are(spark, monkeypatch):
    with pytest.raises(InputError, match=r'^The table, where "ward" is "b": "k" is 9 but "n" is 4.\nCorrect'):
        rates(spark.createDataFrame([("a", 1, 5), ("b", 9, 4)], "ward string, k int, n int"), **COUNTS)
    monkeypatch.setattr("outof.analyses.on_spark.GROUPS_CHECKED", 10)
    rows = [(ward, "a", 1, 3) for ward in range(99)] + [(77, "b", 6, 57), (77, "Total", 7, 60)]
    with pytest.raises(InputError, match='"kind" is "Total"'):
        rates(spark.createDataFrame(rows, "ward int, kind string, k int, n int"), **COUNTS)


def test_an_earlier_result_is_added_from_spark_or_from_memory(spark):
    table = spark.createDataFrame(
        [(datetime(2024, 5, 31, 23), 1, 1, 5)], "at timestamp, ward short, k int, n int"
    )
    options = COUNTS | {"date": "at", "period": "month", "allow_totals": True, "allow_repeats": True}
    earlier = pa.table({"ward": ["1", "2"], "month": ["2024-05-01"] * 2, "count": [1, 0], "total": [2, 3]})
    twice = rates(table, previous=rates(table, previous=earlier, **options), **options)
    assert twice.dtypes[:2] == [("ward", "smallint"), ("month", "date")]
    assert [(row.ward, str(row.month), row.total) for row in twice.collect()] == [
        (1, "2024-05-01", 12),
        (2, "2024-05-01", 3),
    ]


def test_a_timestamp_falls_on_the_sessions_day(spark, request):
    request.addfinalizer(lambda: spark.conf.set("spark.sql.session.timeZone", "UTC"))
    spark.conf.set("spark.sql.session.timeZone", "Asia/Tokyo")
    table = spark.sql(
        "SELECT timestamp '2024-03-31 23:00:00Z' AS at, timestamp_ntz '2024-03-31 23:00' AS own, 1 AS y"
    )
    found = rates(table, by="own", outcome="y", date="at", period="week")
    assert found.dtypes[:2] == [("own", "timestamp_ntz"), ("week", "date")]
    assert found.first()[:2] == (datetime(2024, 3, 31, 23), date(2024, 4, 1))


def test_a_table_without_rows(spark, assert_same):
    empty = pa.schema({"ward": pa.string(), "y": pa.bool_()}).empty_table()
    table = spark.createDataFrame([], "ward string, y boolean")
    for by in ("ward", None):
        assert_same(rates(table, by=by, outcome="y").toArrow(), rates(empty, by=by, outcome="y"))


def test_ratings_and_wide_shares(spark, assert_same):
    table = pa.table({"item": [3, 1, 2, 1], "no.": [1, 5, 0, 2], "yes": ["7", "1,200", "0", "4"]})
    frame = spark.createDataFrame(table)
    earlier = outof.shares(frame, by="item", columns=["no.", "yes"])
    for options in ({}, {"by": "item", "scores": [0, 1], "prior": "learn", "previous": earlier}):
        found, expected = (outof.shares(each, columns=["no.", "yes"], **options) for each in (frame, table))
        assert_same(found.toArrow(), expected)


def test_a_stream_is_refused(spark):
    with pytest.raises(InputError, match="is a stream"):
        rates(spark.readStream.format("rate").load(), outcome="value")


def test_the_manuals_script(spark, tmp_path, monkeypatch):
    page = (Path(__file__).parents[3] / "docs" / "spark.md").read_text("utf-8")
    clicks = {
        "ad": ["a", "a", "b"],
        "clicked": [1, 0, 0],
        "shown": [date(2025, 1, day) for day in (7, 8, 14)],
    }
    outof.write(pa.table(clicks), tmp_path / "clicks.parquet")
    monkeypatch.setattr(sys, "argv", ["job.py", str(tmp_path / "clicks.parquet"), str(tmp_path / "rates")])
    exec(re.search(r"```python\n(.*?)```", page, re.DOTALL)[1], {})
    written = outof.read(tmp_path / "rates").sort_by("ad").select(["week", "count", "total"]).to_pydict()
    assert written == {"week": [date(2025, 1, 6), date(2025, 1, 13)], "count": [1, 0], "total": [2, 1]}


def test_labels_are_merged(spark):
    table = spark.createDataFrame([("01", 1, 5), ("1", 2, 7), ("1", 0, 1)], "ward string, k int, n int")
    assert rates(table, **COUNTS, merge_labels="ward").first()[:3] == ("1", 3, 13)
