import pandas as pd
import pyarrow as pa
import pytest
from scipy import stats

from outof import Beta, InputError, Note, rates, read

COUNTS = {"count": "deaths", "total": "cases"}
OUTPUTS = ["count", "total", "missing", "observed", "mean", "std", "lower", "upper", "alpha", "beta"]


def test_groups_are_summed_sorted_and_estimated(frame, cells):
    table = frame(ward=["b", "a", "b", "a"], year=[1, 2, 1, 1], deaths=[1, 5, 2, 4], cases=[4, 50, 6, 9])
    result = rates(table, by=["ward", "year"], **COUNTS)
    found = cells(result)
    belief = stats.beta([5, 6, 4], [6, 46, 8])
    assert type(result) is type(table)
    assert list(found) == ["ward", "year", *OUTPUTS]
    assert (found["ward"], found["year"]) == (["a", "a", "b"], [1, 2, 1])
    assert (found["count"], found["total"], found["missing"]) == ([4, 5, 3], [9, 50, 10], [0, 0, 0])
    assert {type(value) for value in found["count"] + found["total"] + found["missing"]} == {int}
    assert found["observed"] == [4 / 9, 0.1, 0.3]
    assert (found["alpha"], found["beta"]) == ([5, 6, 4], [6, 46, 8])
    expected = [belief.mean(), belief.std(), *belief.interval(0.95)]
    for name, values in zip(["mean", "std", "lower", "upper"], expected, strict=True):
        assert found[name] == pytest.approx(values, rel=1e-12)


def test_the_three_ways_of_giving_counts_agree(frame, cells):
    counts = frame(ward=["a", "b"], deaths=[1, 0], cases=[3, 2], survivors=[2, 2])
    cases = frame(ward=list("ababa"), died=[False, False, True, False, False])
    expected = cells(rates(counts, by="ward", **COUNTS))
    assert cells(rates(counts, by="ward", count="deaths", failures="survivors")) == expected
    assert cells(rates(cases, by="ward", outcome="died")) == expected


@pytest.mark.parametrize(
    ("prior", "shapes"),
    [("jeffreys", (3.5, 7.5)), ("haldane", (3, 7)), ((20, 20), (23, 27)), (Beta(30, 10), (33, 17))],
)
def test_prior_and_level(prior, shapes):
    [row] = rates(pa.table({"deaths": [3], "cases": [10]}), prior=prior, level=0.8, **COUNTS).to_pylist()
    assert (row["alpha"], row["beta"]) == shapes
    assert (row["lower"], row["upper"]) == pytest.approx(stats.beta(*shapes).interval(0.8), rel=1e-12)


def test_no_events_or_no_failures_reach_the_end(frame, cells):
    found = cells(rates(frame(deaths=[0, 50], cases=[50, 50]), **COUNTS))
    assert found["lower"] == [0, pytest.approx(0.025 ** (1 / 51))]
    assert found["upper"] == [pytest.approx(0.0698, abs=5e-5), 1]


def test_a_total_of_zero_gives_the_prior(frame, cells):
    found = cells(rates(frame(ward=["a"], deaths=[0], cases=[0]), by="ward", prior=(2, 6), **COUNTS))
    assert (found["observed"], found["mean"], found["alpha"], found["beta"]) == ([None], [0.25], [2], [6])


def test_haldane_names_the_groups_that_have_no_posterior(frame):
    table = frame(ward=list("abc"), deaths=[0, 1, 9], cases=[5, 5, 9])
    with pytest.raises(InputError, match=r'(?s)"a": 0 out of 5.*"c": 9 out of 9.*"jeffreys"'):
        rates(table, by="ward", prior="haldane", **COUNTS)


def test_without_keys_each_row_keeps_its_place_and_other_columns(frame, cells):
    table = frame(ward=["b", "a", "b"], mean=[7, 8, 9], mean_input=[0, 0, 0], deaths=[1, 2, 3], cases=[9] * 3)
    found = cells(rates(table, **COUNTS))
    assert list(found) == ["ward", "mean_input_input", "mean_input", *OUTPUTS]
    assert (found["ward"], found["mean_input_input"], found["count"]) == (
        ["b", "a", "b"],
        [7, 8, 9],
        [1, 2, 3],
    )


def test_without_keys_outcomes_give_one_row(frame, cells):
    found = cells(rates(frame(ward=list("abc"), died=[1, 0, 1]), outcome="died"))
    assert list(found) == OUTPUTS
    assert (found["count"], found["total"]) == ([2], [3])


def test_a_table_without_rows_gives_one_without_rows(frame, cells):
    empty = frame(
        ward=pa.array([], pa.string()), deaths=pa.array([], pa.int64()), cases=pa.array([], pa.int64())
    )
    assert cells(rates(empty, by="ward", **COUNTS)) == {name: [] for name in ["ward", *OUTPUTS]}
    assert cells(rates(empty, outcome="deaths"), "total") == {"total": [0]}


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "one of these ways: count= and total=; count= and failures=; outcome="),
        ({"count": "deaths"}, "You gave count="),
        (COUNTS | {"failures": "cases"}, "one of these ways"),
        (COUNTS | {"event": "died"}, "outcome=, which was not given"),
        (COUNTS | {"level": 95}, "give 0.95"),
        (COUNTS | {"prior": "flat-ish"}, '"jeffreys"'),
        (COUNTS | {"prior": ([1, 2], [3, 4])}, "the same for every group"),
        (COUNTS | {"missing": "drop"}, 'Give one of "error", "skip"'),
        (COUNTS | {"decimal": ";"}, 'Give one of ".", ","'),
        (COUNTS | {"by": "wrad"}, 'no column "wrad". Did you mean "ward"'),
        (COUNTS | {"by": "Mean"}, 'the key "Mean" is named like a column of the result'),
        (COUNTS | {"by": "ID"}, '2 columns that match "ID"'),
    ],
)
def test_bad_options_are_refused(options, message):
    table = pa.table({"ward": ["a"], "Mean": [1], "id": [1], "Id": [2], "deaths": [1], "cases": [2]})
    with pytest.raises(InputError, match=message):
        rates(table, **options)


def test_column_names_match_exactly_before_they_match_loosely(cells):
    table = pa.table({" Ward ": ["a"], "Deaths": [9], "deaths": [1], "CASES": [20]})
    found = cells(rates(table, by="ward", **COUNTS))
    assert (found[" Ward "], found["count"], found["total"]) == (["a"], [1], [20])


def test_a_path_is_not_a_table():
    with pytest.raises(InputError, match=r"outof\.read"):
        rates("deaths.csv", **COUNTS)


def test_new_york_cardiac_surgery_matches_pandas_and_scipy(data):
    by = ["Hospital Name", "Procedure", "Year of Hospital Discharge"]
    k, n = "Number of Deaths", "Number of Cases"
    result = rates(read(data / "ny-cardiac.csv"), by=by, count=k, total=n).to_pandas()
    source = pd.read_csv(data / "ny-cardiac.csv", dtype=dict.fromkeys(by, str))
    expected = source.groupby([source[key].str.strip() for key in by])[[k, n]].sum().reset_index()
    assert result[[*by, "count", "total"]].to_numpy().tolist() == expected.to_numpy().tolist()
    upper = stats.beta.ppf(0.975, expected[k] + 1, expected[n] - expected[k] + 1)
    assert result["upper"].to_numpy() == pytest.approx(upper, rel=1e-9)


def test_medicare_readmissions_account_for_every_row(data):
    table = read(data / "cms-readmissions.csv")
    options = {"by": "State", "count": "Number of Readmissions", "total": "Number of Discharges"}
    with pytest.raises(InputError, match="Too Few to Report"):
        rates(table, **options)
    with pytest.warns(Note):
        result = rates(table, missing="skip", **options).to_pandas()
    numbers = table.to_pandas()[[options["count"], options["total"]]].apply(pd.to_numeric, errors="coerce")
    assert result[["count", "total"]].sum().tolist() == numbers.dropna().sum().tolist()
    assert result["missing"].sum() == len(numbers) - len(numbers.dropna())
