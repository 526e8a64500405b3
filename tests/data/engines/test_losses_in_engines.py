"""`losses` in databases and on Spark gives what it gives in memory."""

import pyarrow as pa
import pytest

import outof

EVENTS = pa.table(
    {
        "the.book": ["a", "b", "a ", None, "b"],
        "rate": [0.1, 0.05, 0.02, 0.01, 0.002],
        "loss": [2, 5, 15, 40, 120],
        "sd": [3, 0, 15, 30, 70],
        "worth": [50, 100, 200, 300, 500],
    }
)
OPTIONS = {"frequency": "rate", "mean": "loss", "std": "sd", "value": "worth", "layer": "5xs5"}


@pytest.mark.parametrize("kind", ["sqlite", "duckdb", "postgres"])
def test_in_a_database(stored_in, assert_same, kind):
    address, name = stored_in(kind, EVENTS)
    found = outof.losses(outof.read(address, table=name), **OPTIONS, by="the.book")
    assert_same(pa.table(found), outof.losses(EVENTS, **OPTIONS, by="the.book"))


def test_on_spark(spark, assert_same):
    found = outof.losses(spark.createDataFrame(EVENTS), **OPTIONS, by="the.book")
    assert_same(found.toArrow(), outof.losses(EVENTS, **OPTIONS, by="the.book"))
