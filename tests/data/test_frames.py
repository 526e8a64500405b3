import datetime
import decimal
import gc
import math

import duckdb
import narwhals as nw
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from outof import InputError, rates

OPTIONS = {"by": "key", "count": "k", "total": "n"}
DAYS = [datetime.date(2024, 2, 1), datetime.date(2024, 1, 1)]
KEYS = {
    "int8": pa.array([10, 2], pa.int8()),
    "float": pa.array([1.5, -2.0]),
    "bool": pa.array([True, False]),
    "date": pa.array(DAYS),
    "time": pa.array([datetime.datetime(2024, 1, 2), datetime.datetime(2024, 1, 1)]),
    "decimal": pa.array([decimal.Decimal("10.5"), decimal.Decimal("2.5")]),
    "text": pa.array(["b", "a"]),
    "view": pa.array(["b", "a"], pa.string_view()),
    "category": pa.array(["a", "b"]).dictionary_encode().take([1, 0]),
}


def dtype(table):
    return nw.from_native(table).collect_schema()["key"]


@pytest.mark.parametrize("keys", KEYS.values(), ids=KEYS)
def test_keys_keep_their_type_and_null_is_a_group(frame, cells, keys):
    high, low = keys.to_pylist()
    table = frame(key=pa.concat_arrays([pa.nulls(2, keys.type), keys]), k=[1, 1, 2, 3], n=[5] * 4)
    result = rates(table, **OPTIONS)
    assert dtype(result) == dtype(table)
    assert cells(result, "key", "count") == {"key": [low, high, None], "count": [3, 2, 2]}
    twice = rates(table, previous=result, **OPTIONS)
    assert dtype(twice) == dtype(table)
    assert cells(twice, "key", "count") == {"key": [low, high, None], "count": [6, 4, 4]}


def test_nan_and_null_keys_are_one_group(frame, cells):
    table = frame(key=[math.nan, None, 1.0, 0.0, -0.0], k=[1] * 5, n=[5] * 5)
    assert cells(rates(table, **OPTIONS), "key", "count") == {"key": [0, 1, None], "count": [2, 1, 2]}


def test_sums_of_small_integers_do_not_wrap(frame, cells):
    large = pa.array([2**31 - 1] * 3, pa.int32())
    assert cells(rates(frame(key=[1] * 3, k=large, n=large), **OPTIONS))["total"] == [3 * (2**31 - 1)]


def test_decimal_counts(frame, cells):
    counts = pa.array([decimal.Decimal("2.000")] * 2)
    assert cells(rates(frame(key=[1, 1], k=counts, n=counts), **OPTIONS))["total"] == [4]


def test_awkward_column_names(frame, cells):
    table = frame(**{'a.b "c"': ["x", "x"], "select": [1, 2], "n of cases": [5, 5]})
    found = cells(rates(table, by='a.b "c"', count="select", total="n of cases"))
    assert (found['a.b "c"'], found["count"]) == (["x"], [3])


def test_a_count_may_also_be_a_key(frame, cells):
    found = cells(rates(frame(k=[1, 2, 3], n=[5, 5, 9]), by="n", count="k", total="n"), "n", "total")
    assert found == {"n": [5, 9], "total": [10, 9]}


@pytest.mark.parametrize("dtype", ["object", "str", "string[python]", "category", pd.ArrowDtype(pa.string())])
def test_trimmed_pandas_labels_keep_their_type(dtype):
    table = pd.DataFrame({"key": pd.Series(["b ", "a", "b"], dtype=dtype), "k": 1, "n": 2})
    result = rates(table, **OPTIONS)
    assert result["key"].dtype.name == table["key"].dtype.name
    assert (result["key"].tolist(), result["count"].tolist()) == (["a", "b"], [1, 2])


def test_declared_orders_are_kept(cells):
    labels, order = ["high", "low", "high"], ["low", "unused", "high"]
    tables = [
        pd.DataFrame({"key": pd.Categorical(labels, order, ordered=True), "k": 1, "n": 2}),
        pl.DataFrame({"key": pl.Series(labels, dtype=pl.Enum(order)), "k": 1, "n": 2}),
        duckdb.sql(f"SELECT unnest({labels})::ENUM{tuple(order)} AS key, 1 AS k, 2 AS n"),
    ]
    for table in tables:
        result = rates(table, **OPTIONS)
        assert dtype(result) == dtype(table)
        assert cells(result, "key", "count") == {"key": ["low", "high"], "count": [1, 2]}
        more = rates(table, previous=pa.table({"key": ["extra"], "count": [0], "total": [1]}), **OPTIONS)
        assert cells(more)["key"] == ["low", "high", "extra"]


@pytest.mark.parametrize(
    "keys", [pd.cut([15, 5, 15], [0, 9, 20]), pd.PeriodIndex(["2024-10", "2024-09", "2024-10"], freq="M")]
)
def test_pandas_bins_and_periods(keys):
    table = pd.DataFrame({"key": keys, "k": 1, "n": 2})
    result = rates(table, previous=rates(table, **OPTIONS), **OPTIONS)
    assert (result["key"].tolist(), result["count"].tolist()) == ([keys[1], keys[0]], [2, 4])


def test_pandas_indexes():
    table = pd.DataFrame({"key": ["b", "a"], "k": [1, 2], "n": [5, 5]}, index=[7, 7])
    before = table.copy()
    assert rates(table, **OPTIONS).index.tolist() == [0, 1]
    assert rates(table.set_index("key"), **OPTIONS)["key"].tolist() == ["a", "b"]
    for columns in (["key", "k", "n"], ["k", "n"]):
        assert rates(table[columns], count="k", total="n").index.tolist() == [7, 7]
    pd.testing.assert_frame_equal(table, before)


def test_a_pandas_result_is_the_callers_to_change():
    table = pd.DataFrame({"key": ["a"], "k": [1.0], "n": [5.0]})
    result = rates(table, count="k", total="n")
    for name in result.columns[1:]:
        result.loc[0, name] = 0
    assert result.iloc[0, 1:].sum() == 0
    assert table.iloc[0].tolist() == ["a", 1, 5]


def test_pandas_columns_named_by_number():
    result = rates(pd.DataFrame([["a ", 1, 5], ["a", 2, 5]]), by=0, count=1, total=2)
    assert (result[0].tolist(), result["count"].tolist()) == (["a"], [3])


def test_pandas_whole_keys_with_a_null_are_quoted_as_whole():
    table = pd.DataFrame({"key": [1, None], "k": [0, 1], "n": [5, 5]})
    with pytest.raises(InputError, match='"key" is "1":'):
        rates(table, prior="haldane", **OPTIONS)


def test_a_duckdb_result_lives_on_the_callers_connection():
    connection = duckdb.connect()
    connection.sql("CREATE TABLE wards AS SELECT uuid() AS key, 1 AS k, 5::HUGEINT AS n FROM range(2)")
    wards = connection.table("wards")
    first, second = rates(wards, **OPTIONS), rates(wards, prior=(4, 6), **OPTIONS)
    gc.collect()
    assert first.types[0] == wards.types[0]
    assert first.join(wards, "key").select("alpha").fetchall() == [(2,), (2,)]
    assert second.select("alpha").fetchall() == [(5,), (5,)]
    assert connection.sql("SHOW TABLES").fetchall() == [("wards",)]
