import math

import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

import outof
from outof import InputError, Note, rates

EVENTS = {"by": "ward", "count": "falls", "exposure": "years"}


def test_rates_are_those_of_a_gamma(frame, cells):
    table = frame(ward=list("aba"), falls=[5, 0, 2], years=[0.25, 3.5, 1.125])
    found = cells(rates(table, **EVENTS, forecast=2.5))
    belief = stats.gamma([8, 1], scale=[1 / 1.375, 1 / 3.5])
    assert list(found)[:4] == ["ward", "count", "exposure", "missing"]
    assert (found["count"], found["exposure"], found["observed"]) == ([7, 0], [1.375, 3.5], [7 / 1.375, 0])
    assert found["mean"] + found["std"] == pytest.approx([*belief.mean(), *belief.std()])
    assert found["lower"] + found["upper"] == pytest.approx([belief.ppf(0.025)[0], 0, *belief.ppf(0.975)])
    assert (found["next_lower"][0], found["next_upper"][0]) == stats.nbinom(8, 1.375 / 3.875).interval(0.95)


def test_exact_limits_are_garwoods(frame, cells):
    found = cells(rates(frame(ward=["a"], falls=[10], years=[2]), **EVENTS, method="clopper-pearson"))
    assert found["lower"] + found["upper"] == pytest.approx([4.7954 / 2, 18.3904 / 2], abs=1e-4)


def test_a_lower_limit_has_no_upper_one(frame, cells):
    found = cells(rates(frame(ward=["a"], falls=[10], years=[2.0]), **EVENTS, side="lower", forecast=1))
    assert (found["upper"], found["next_upper"]) == ([math.inf], [None])


def test_no_exposure_gives_a_stated_prior_or_nothing(frame, cells):
    table = frame(ward=["a", "b"], falls=[0, 1], years=[0.0, 2.0])
    with pytest.warns(Note, match="1 group has no exposure"):
        assert cells(rates(table, **EVENTS))["mean"] == [None, 1]
    found = cells(rates(table, **EVENTS, prior=outof.Gamma(2, 8), method="wilson"))
    assert (found["mean"], found["observed"], found["upper"][0]) == ([0.25, 0.3], [None, 0.5], None)


@pytest.mark.parametrize(
    ("falls", "years", "message"),
    [
        (2, 0.0, '"falls" is 2 but "years" is 0'),
        (2, -1.5, "negative"),
        (2, math.inf, "above"),
        (0.5, 1.0, "whole"),
    ],
)
def test_impossible_rows_are_refused_or_set_aside(frame, cells, falls, years, message):
    table = frame(ward=["a", "a"], falls=[falls, 1], years=[years, 2.5])
    with pytest.raises(InputError, match=message):
        rates(table, **EVENTS)
    with pytest.warns(Note, match="the count or the exposure"):
        found = cells(rates(table, **EVENTS, skip_invalid=True), "count", "exposure", "missing")
    assert found == {"count": [1], "exposure": [2.5], "missing": [1]}


@pytest.mark.parametrize(
    ("options", "message"),
    [({"prior": "haldane"}, "0 in an exposure of 2.5"), ({"prior": outof.Beta(1, 2)}, "or a Gamma")],
)
def test_priors_that_do_not_fit_are_refused(options, message):
    with pytest.raises(InputError, match=message):
        rates(pa.table({"ward": ["a"], "falls": [0], "years": [2.5]}), **EVENTS, **options)


def exposures(texts, **options):
    table = pa.table({"falls": [0] * len(texts), "years": texts})
    return rates(table, count="falls", exposure="years", **options)["exposure"].to_pylist()


@pytest.mark.parametrize(
    "texts", [["1.125", "1250.5"], ["1,125", "1.250,5"], ["1.125", "1,250.5"], ["1.125", " 1.2505e3"]]
)
def test_the_column_settles_the_decimal_mark(texts):
    assert exposures(texts) == [1.125, 1250.5]


@pytest.mark.parametrize(
    ("text", "with_point", "with_comma"), [("1.125", 1.125, 1125), ("1,125", 1125, 1.125)]
)
def test_an_exposure_is_not_assumed_to_be_whole(text, with_point, with_comma):
    with pytest.raises(InputError, match="decimal="):
        exposures([text])
    assert exposures([text], decimal=".") + exposures([text], decimal=",") == [with_point, with_comma]


rows = st.tuples(st.sampled_from("abc"), st.integers(0, 50), st.floats(0.001, 1e4))


@settings(max_examples=15)
@given(st.lists(st.lists(rows, min_size=1, max_size=4), min_size=2, max_size=3))
def test_day_by_day_adds_up(frame, cells, days):
    result = None
    for day in days:
        wards, falls, years = zip(*day, strict=True)
        result = rates(frame(ward=wards, falls=falls, years=years), **EVENTS, prior=(2, 8), previous=result)
    for ward, alpha, beta in zip(*cells(result, "ward", "alpha", "beta").values(), strict=True):
        own = [row for day in days for row in day if row[0] == ward]
        assert (alpha, beta) == pytest.approx(
            (2 + sum(row[1] for row in own), 8 + sum(row[2] for row in own))
        )


def test_a_saved_result_keeps_its_decimal_point(tmp_path):
    table = pa.table({"ward": ["a"], "falls": [1], "years": [1.125]})
    outof.write(rates(table, **EVENTS), tmp_path / "state.csv")
    assert rates(table, **EVENTS, previous=outof.read(tmp_path / "state.csv"))["exposure"].to_pylist() == [
        2.25
    ]


def test_results_of_the_two_kinds_do_not_mix(frame):
    table = frame(ward=["a"], exposure=[7], falls=[1], years=[4])
    shares = {"count": "falls", "total": "years"}
    with pytest.raises(InputError, match="cannot be added"):
        rates(table, by="ward", **shares, previous=rates(table, **EVENTS))
    # Not even where a key is named like the column that is looked for.
    for by in ("ward", ["ward", "exposure"]):
        with pytest.raises(InputError, match="cannot be added"):
            rates(table, **EVENTS, previous=rates(table, by=by, **shares))
