import pandas as pd
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

from outof import InputError, Note, rates

COUNTS = {"by": "ward", "count": "deaths", "total": "cases"}


def limits(columns):
    return list(zip(columns["next_lower"], columns["next_upper"], strict=True))


def expected(count, total, ahead):
    return stats.betabinom(ahead, 1 + count, 1 + total - count).interval(0.95)


def test_a_number_serves_every_group(frame, cells):
    found = cells(rates(frame(ward=["a", "b"], deaths=[3, 0], cases=[10, 50]), **COUNTS, forecast=200))
    assert limits(found) == [expected(3, 10, 200), expected(0, 50, 200)]
    assert {type(limit) for pair in limits(found) for limit in pair} == {int}


@settings(max_examples=15)
@given(st.lists(st.tuples(st.sampled_from("abc"), *[st.integers(0, 60)] * 3), min_size=1, max_size=8))
def test_a_column_is_summed_like_the_total(frame, cells, rows):
    table = pd.DataFrame(rows, columns=["ward", "deaths", "cases", "plan"])
    table["cases"] += table["deaths"]
    # An odd level, so that no tail equals it exactly.
    found = cells(rates(frame(**table.to_dict("list")), **COUNTS, forecast="plan", level=0.9137))
    sums = table.groupby("ward").sum().itertuples(index=False)
    assert limits(found) == [stats.betabinom(m, 1 + k, 1 + n - k).interval(0.9137) for k, n, m in sums]


def test_repeated_outcomes_each_add_to_the_forecast(frame, cells):
    table = frame(ward=["a"] * 4, died=[1, 0, 0, 0], plan=[25] * 4)
    assert limits(cells(rates(table, by="ward", outcome="died", forecast="plan"))) == [expected(1, 4, 100)]


def test_the_total_may_be_the_forecast_too(frame, cells):
    table = frame(ward=["a", "a"], deaths=[1, 2], cases=[40, 60])
    assert limits(cells(rates(table, **COUNTS, forecast="cases"))) == [expected(3, 100, 100)]


def test_a_blank_adds_nothing_but_its_counts_stay(frame, cells):
    table = frame(ward=list("aaab"), deaths=[1, 1, 1, 2], cases=[5, 5, 10, 9], plan=[None, None, 70, None])
    with pytest.warns(Note, match='3 rows with no "plan"'):
        found = cells(rates(table, **COUNTS, forecast="plan"))
    assert (found["total"], found["missing"]) == ([20, 9], [0, 0])
    assert limits(found) == [expected(3, 20, 70), (None, None)]
    assert type(found["next_upper"][0]) is int


@pytest.mark.parametrize(
    ("plan", "message", "way_out"),
    [
        ([-1, 70], "negative", {"skip_invalid": True}),
        ([2.5, 70], "not a whole number", {"skip_invalid": True}),
        (["<11", "70"], 'missing="skip"', {"missing": "skip"}),
    ],
)
def test_untidy_values_are_refused_or_set_aside(frame, cells, plan, message, way_out):
    table = frame(ward=["a", "a"], deaths=[1, 2], cases=[5, 15], plan=plan)
    with pytest.raises(InputError, match=message):
        rates(table, **COUNTS, forecast="plan")
    with pytest.warns(Note, match="added nothing to the forecast"):
        assert limits(cells(rates(table, **COUNTS, forecast="plan", **way_out))) == [expected(3, 20, 70)]


def test_only_new_rows_give_the_forecast(frame, cells):
    earlier = pa.table({"ward": ["a", "b"], "count": [2, 1], "total": [15, 5]})
    today = frame(ward=["a"], deaths=[1], cases=[5], plan=[70])
    found = cells(rates(today, **COUNTS, forecast="plan", previous=earlier))
    assert limits(found) == [expected(3, 20, 70), (None, None)]


def test_each_row_keeps_its_own_forecast_and_index():
    table = pd.DataFrame({"deaths": [3, 0], "cases": [10, 50], "plan": [200, 70]}, index=[7, 3])
    result = rates(table, count="deaths", total="cases", forecast="plan")
    assert limits(result.loc[[3, 7]]) == [expected(0, 50, 70), expected(3, 10, 200)]


def test_the_side_holds_for_the_forecast():
    table = pa.table({"ward": ["a"], "deaths": [3], "cases": [10]})
    found = rates(table, **COUNTS, forecast=200, side="upper").to_pydict()
    assert limits(found) == [(0, stats.betabinom(200, 4, 8).ppf(0.95))]


@pytest.mark.parametrize("forecast", [-1, 2.5, float("nan"), float("inf"), True, [1, 2]])
def test_a_bad_number_is_refused(forecast):
    with pytest.raises(InputError, match="forecast"):
        rates(pa.table({"ward": ["a"], "deaths": [3], "cases": [10]}), **COUNTS, forecast=forecast)
