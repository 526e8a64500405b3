"""Slips that would otherwise give a wrong table in silence, or a library's own error."""

import datetime

import pandas as pd
import polars as pl
import pytest

import outof
from outof import InputError, Note

COUNTS = {"count": "k", "total": "n"}
TABLE = pd.DataFrame({"h": ["a", "b"], "k": [1, 2], "n": [10, 20]})


def test_a_duration_has_no_unit(frame):
    table = frame(h=["a"], k=[1], stay=[datetime.timedelta(days=2)])
    with pytest.raises(InputError, match='"stay" holds times or durations'):
        outof.rates(table, by="h", count="k", exposure="stay")


@pytest.mark.parametrize(
    "slip", [{"count": TABLE.k}, {"by": TABLE.h}, {"by": pl.col("h")}, {"total": [10, 20]}]
)
def test_a_column_in_place_of_its_name(slip):
    with pytest.raises(InputError, match="Give a column's name"):
        outof.rates(TABLE, **{"by": "h", **COUNTS, **slip})


def test_a_finer_previous_result_is_not_pooled(frame):
    table = frame(h=["a", "b"], s=["x", "x"], k=[1, 2], n=[10, 20])
    with pytest.raises(InputError, match='also divided by "h"'):
        outof.rates(table, by="s", **COUNTS, previous=outof.rates(table, by=["h", "s"], **COUNTS))


@pytest.mark.filterwarnings("ignore::outof.Note")
def test_expected_counts_are_not_lost_by_an_update_without_them():
    earlier = outof.rates(TABLE.assign(e=[1.0, 2.5]), by="h", **COUNTS, expected="e")
    with pytest.raises(InputError, match="would lose its expected counts"):
        outof.rates(TABLE, by="h", **COUNTS, previous=earlier)


@pytest.mark.filterwarnings("ignore::outof.Note")
def test_totals_named_outside_the_keys_are_not_compared(frame):
    table = frame(
        id=["1", "2", "0", "1", "2", "00"],
        name=["North", "South", "All hospitals"] * 2,
        k=[3, 4, 7, 5, 6, 11],
        n=[31, 42, 73, 53, 64, 117],
    )
    with pytest.raises(InputError, match=r'"All hospitals".*compared with'):
        outof.rates(table, by="id", **COUNTS, threshold="rest")


@pytest.mark.parametrize("suffix", ["csv", "parquet"])
@pytest.mark.parametrize("labels", [pd.cut([1, 7], [0, 5, 10]), pd.to_timedelta([1, 2], unit="D")])
def test_bands_and_durations_come_back_as_previous(labels, suffix, tmp_path):
    table, path = TABLE.assign(h=labels), tmp_path / f"so-far.{suffix}"
    outof.write(outof.rates(table, by="h", **COUNTS), path)
    twice = outof.rates(table, by="h", **COUNTS, previous=outof.read(path))
    assert (twice.h.tolist(), twice.total.tolist()) == (list(labels), [20, 40])


def test_bands_are_written_as_they_read(tmp_path):
    outof.write(TABLE.assign(h=pd.cut([1, 7], [0, 5, 10])), tmp_path / "bands.csv")
    assert pd.read_csv(tmp_path / "bands.csv").h.tolist() == ["(0, 5]", "(5, 10]"]


@pytest.mark.parametrize("day", ["2024-01-01", datetime.date(2024, 1, 1)])
def test_a_date_names_its_timestamp(day):
    table = TABLE.assign(h=pd.to_datetime(["2024-01-01", "2024-01-02"]))
    with pytest.warns(Note, match="left out 1 row"):
        assert outof.rates(table, by="h", **COUNTS, drop={"h": day}).total.tolist() == [20]


def test_learning_after_skipping_hidden_counts_warns_of_the_trend():
    table = pd.DataFrame({"h": list("abcd"), "k": ["12", "<11", "30", "15"], "n": [90, 50, 400, 200]})
    with pytest.warns(Note) as notes:
        outof.rates(table, by="h", **COUNTS, prior="learn", missing="skip", trend=True)
    assert "leave out trend=True" in str(notes[-1].message)
