"""`monitor` on Spark and in databases gives what it gives in memory."""

import numpy as np
import pyarrow as pa
import pytest

import outof

OPTIONS = {"by": "shop", "count": "k", "total": "n", "date": "week"}


@pytest.fixture(scope="module")
def weeks():
    """More groups than the panel holds. One has a change, and one opens in the last week."""
    week, shop = np.divmod(np.arange(13 * 1100 + 1), 1100)
    week[-1], shop[-1] = 12, 1100
    rate = np.where((shop == 3) & (week > 10), 0.5, 0.05 + 0.02 * (week % 2))
    return pa.table(
        {
            "shop": shop,
            "week": week,
            "k": np.random.default_rng(0).binomial(300, rate),
            "n": [300] * len(week),
        }
    )


def test_spark_goes_on_from_its_own_state(spark, weeks, assert_same):
    first, later = weeks[: 12 * 1100], weeks[12 * 1100 :]
    state = outof.monitor(spark.createDataFrame(first), **OPTIONS)
    found = outof.monitor(spark.createDataFrame(later), previous=state, **OPTIONS).toArrow()
    expected = outof.monitor(later, previous=outof.monitor(first, **OPTIONS), **OPTIONS)
    assert expected["alarm"][3].as_py() == "rising"
    assert_same(found, expected)


def test_a_database_pools_its_rows_first(stored_in, weeks, assert_same):
    twice = pa.concat_tables([weeks[:2200]] * 2)
    address, name = stored_in("sqlite", twice)
    found = outof.monitor(outof.read(address, table=name), **OPTIONS)
    assert_same(found, outof.monitor(twice, **OPTIONS))


def test_rates_on_spark_adds_no_day_twice(spark):
    days = pa.table({"day": ["2026-01-31", "2026-02-01"], "k": [1, 2], "n": [10, 20]})
    monthly = {"count": "k", "total": "n", "date": "day", "period": "month"}
    with pytest.warns(outof.Note, match="were not added again"):
        found = outof.rates(spark.createDataFrame(days), previous=outof.rates(days[:1], **monthly), **monthly)
    assert found.toArrow()["total"].to_pylist() == [10, 20]
