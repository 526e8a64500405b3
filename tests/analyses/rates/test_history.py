import datetime
from collections import defaultdict

import pandas as pd
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from outof import InputError, rates, read, write

OPTIONS = {"by": "key", "count": "k", "total": "n"}

rows = st.tuples(
    st.sampled_from(["a", " a", "A", "=1+1", "'=1+1", "007", "7", "10", 'x,"y"\nz', "NA", "", None]),
    st.sampled_from([1, 2, 10, None]),
    st.integers(0, 3),
    st.none() | st.integers(0, 10**12),
)


@pytest.mark.filterwarnings("ignore::outof.Note")
@settings(max_examples=20)
@given(
    days=st.lists(st.lists(rows, max_size=5), min_size=1, max_size=3),
    saved=st.sampled_from([None, "csv", "parquet"]),
)
def test_day_by_day_equals_one_run(frame, cells, tmp_path_factory, days, saved):
    def run(rows, previous=None):
        table = frame(
            ward=pa.array([row[0] for row in rows], pa.string()),
            year=pa.array([row[1] for row in rows], pa.int64()),
            k=pa.array([row[2] for row in rows], pa.int64()),
            n=pa.array([None if row[3] is None else row[2] + row[3] for row in rows], pa.int64()),
        )
        return rates(table, by=["ward", "year"], count="k", total="n", prior=(0.1, 3.3), previous=previous)

    result = previous = None
    for day in days:
        result = previous = run(day, previous)
        if saved:
            path = tmp_path_factory.getbasetemp() / f"state.{saved}"
            write(result, path)
            previous = read(path)
    every_row = [row for day in days for row in day]
    found = cells(result)
    assert found == cells(run(every_row))

    expected = defaultdict(lambda: (0, 0, 0))
    for ward, year, events, failures in every_row:
        key = (ward or "").strip() or None, year
        added = (0, 0, 1) if failures is None else (events, events + failures, 0)
        expected[key] = tuple(map(sum, zip(expected[key], added, strict=True)))
    assert {row[:2]: row[2:5] for row in zip(*found.values(), strict=True)} == expected


def test_only_the_counts_are_read_and_the_prior_is_applied_once(frame, cells):
    previous = pd.DataFrame({"KEY": ["gone", "a"], "count": [1, 2], "total": [4, 5], "alpha": [99, 99]})
    found = cells(rates(frame(key=["a"], k=[1], n=[5]), previous=previous, prior=(20, 20), **OPTIONS))
    assert (found["key"], found["total"], found["alpha"]) == (["a", "gone"], [10, 4], [23, 21])


@pytest.mark.parametrize("key", [7, 2.5, True, datetime.date(2024, 1, 5), datetime.datetime(2024, 1, 5, 12)])
def test_typed_keys_match_their_text(frame, cells, tmp_path, key):
    table = frame(key=[key], k=[1], n=[5])
    write(rates(table, **OPTIONS), tmp_path / "state.csv")
    found = cells(rates(table, previous=read(tmp_path / "state.csv"), **OPTIONS))
    assert (found["key"], found["total"]) == ([key], [10])


@pytest.mark.parametrize(
    ("previous", "message"),
    [
        ({"ward": [1], "count": [1], "total": [2]}, 'The previous result has no column "key"'),
        ({"key": [1], "k": [1], "n": [2]}, 'no column "count"'),
        ({"key": [1], "count": [3], "total": [2]}, "not the counts of a result"),
        ({"key": [1], "count": [None], "total": [2]}, '"count" is blank'),
        ({"key": ["x"], "count": [1], "total": [2]}, "the same type in both"),
    ],
)
def test_an_unsound_previous_is_refused_whatever_is_forgiven_today(previous, message):
    table = pa.table({"key": [1], "k": [1], "n": [5]})
    with pytest.raises(InputError, match=message):
        rates(table, previous=pa.table(previous), missing="zero", skip_invalid=True, **OPTIONS)


def test_counts_without_keys_cannot_be_matched():
    table = pa.table({"k": [1], "n": [5]})
    with pytest.raises(InputError, match="previous= needs by="):
        rates(table, count="k", total="n", previous=rates(table, count="k", total="n"))
