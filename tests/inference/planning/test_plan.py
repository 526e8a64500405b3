import math

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats
from statsmodels.stats.proportion import samplesize_proportions_2indep_onetail

import outof
from outof import InputError, plan
from outof.inference.experiments.sequential_test import direction


@pytest.mark.parametrize("level", [0.9, 0.95, 0.999])
@pytest.mark.parametrize("limit", [0.3, 0.01, 1e-6])
def test_clean_runs_follow_the_closed_form(limit, level):
    runs = math.ceil(math.log(1 - level) / math.log1p(-limit))
    assert plan(below=limit, level=level).total == plan(above=1 - limit, level=level).total == runs
    assert plan(below=limit, level=level, prior="uniform").total == runs - 1


def test_allowed_failures_match_enumeration():
    totals, allowed = np.arange(1, 3000)[:, None], np.arange(12)
    expected = (stats.binom.cdf(allowed, totals, 0.01) < 0.05).argmax(axis=0) + 1
    assert plan(below=0.01, allow=allowed).total.tolist() == expected.tolist()


@pytest.mark.parametrize(
    ("limit", "rate", "power"), [(0.01, 0.005, 0.8), (0.5, 0.45, 0.9), (0.9, 0.87, 0.8), (0.05, 0, 0.8)]
)
def test_an_expected_rate_gives_the_least_total_with_the_power(limit, rate, power):
    totals = np.arange(1, 4000)
    allowed = stats.binom.ppf(0.05, totals, limit) - 1
    powers = stats.binom.cdf(allowed, totals, rate)
    first = (powers >= power).argmax()
    found, mirrored = (
        plan(below=limit, rate=rate, power=power),
        plan(above=1 - limit, rate=1 - rate, power=power),
    )
    assert (found.total, found.count) == (totals[first], allowed[first])
    assert (mirrored.total, mirrored.count) == (totals[first], totals[first] - allowed[first])
    assert found.power == pytest.approx(powers[first])


methods = st.sampled_from(["equal-tailed", "wilson", "clopper-pearson"])


@settings(max_examples=25)
@given(st.floats(1e-5, 0.5), st.integers(0, 50), methods, st.sampled_from(["upper", "both"]))
def test_interval_clears_the_limit_at_the_total_and_not_before(limit, allow, method, side):
    total = plan(below=limit, allow=allow, method=method, side=side).total
    _, upper = outof.interval(allow, [total, total - 1], method=method, side=side)
    assert upper[0] < limit <= upper[1]


@settings(max_examples=25)
@given(st.floats(1e-3, 0.5), st.floats(0, 1), methods)
def test_interval_has_the_width_at_the_total_and_not_just_before(width, rate, method):
    totals = plan(width=width, rate=rate, method=method).total - np.arange(2)
    lower, upper = outof.interval(np.round(rate * totals), totals, method=method)
    assert (upper - lower)[0] <= width < (upper - lower)[1]


@pytest.mark.parametrize("prior", [(1, 1), (3, 60)])
def test_a_width_without_a_rate_holds_for_every_count(prior):
    def widest(total):
        k = np.arange(total + 1)
        return np.ptp(stats.beta.interval(0.95, prior[0] + k, prior[1] + total - k), axis=0).max()

    total = plan(width=0.1, prior=prior).total
    assert widest(total) <= 0.1 < widest(total - 1)


@pytest.mark.parametrize(("rate", "lift"), [(0.05, 0.1), (0.5, -0.3), (0.001, 2)])
@pytest.mark.parametrize(("arms", "segments", "power"), [(2, 1, 0.8), (4, 12, 0.95)])
def test_the_fixed_sample_matches_statsmodels(rate, lift, arms, segments, power):
    alpha = 0.05 / (arms - 1) / segments
    expected = math.ceil(samplesize_proportions_2indep_onetail(rate * lift, rate, power, alpha=alpha))
    design = {"rate": rate, "arms": arms, "segments": segments, "power": power}
    assert plan(lift=lift, **design).total == plan(difference=rate * lift, **design).total == expected


@pytest.mark.parametrize(("rate", "lift"), [(0.05, 0.1), (0.001, 1), (0.5, -0.4)])
def test_verdicts_come_as_often_as_planned(rate, lift):
    planned, rng = plan(rate=rate, lift=lift), np.random.default_rng(0)
    for total, chance in ((planned.verdict_typical, 0.5), (planned.verdict_total, 0.8)):
        control, arm = rng.binomial(total, [rate, rate * (1 + lift)], (4000, 2)).T
        assert np.abs(direction(arm, total, control, total, 0.05)).mean() == pytest.approx(chance, abs=0.04)


@pytest.mark.filterwarnings("ignore:If the test has ended")
def test_compare_turns_at_the_typical_total():
    typical = plan(rate=0.1, lift=0.1, segments=2).verdict_typical
    totals = np.repeat([typical * 0.98, typical * 1.02], 2).round()
    counts = (totals * [0.1, 0.11, 0.1, 0.11]).round()
    table = pa.table({"g": [1, 1, 2, 2], "arm": list("abab"), "k": counts, "n": totals})
    verdicts = outof.compare(table, arm="arm", by="g", count="k", total="n")["verdict"].to_pylist()
    assert verdicts[1::2] == ["undecided", "better than control"]


@pytest.mark.parametrize(
    ("name", "values"), [("width", [0.02, 0.1]), ("below", [0.03, 0.1]), ("lift", [-0.2, 0.5])]
)
def test_arrays_broadcast_to_the_single_answers(name, values):
    rates = [0.01, 0.015, 0.02]
    found = plan(**{name: np.array(values)[:, None]}, rate=rates).total
    assert found.tolist() == [[plan(**{name: value}, rate=rate).total for rate in rates] for value in values]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "Give one of"),
        ({"width": 0.1, "below": 0.1}, "not width and below"),
        ({"width": 5}, "For 5%, give 0.05"),
        ({"width": math.nan}, "between 0 and 1"),
        ({"width": 1e-9}, "more than 1e15"),
        ({"width": 0.1, "arms": 3}, "no bearing"),
        ({"width": 0.1, "method": "wald"}, "method is 'wald'"),
        ({"width": 0.1, "prior": "learn"}, "takes the prior"),
        ({"below": 0.01, "rate": 0.02}, "no number of cases"),
        ({"below": 0.01, "allow": 1.5}, "whole number"),
        ({"below": 0.01, "power": 0.9}, "Give rate"),
        ({"below": 0.01, "side": "lower"}, "side is"),
        ({"lift": 0.1}, "needs rate"),
        ({"lift": 10, "rate": 0.2}, "for 10%, give 0.1"),
        ({"lift": 0, "rate": 0.2}, "another rate"),
        ({"lift": math.inf, "rate": 0}, "lift is inf"),
        ({"lift": 0.1, "rate": 0.2, "arms": 1}, "2 or more"),
        ({"lift": [0.1, 0.2], "rate": [0.1, 0.2, 0.3]}, "do not line up"),
    ],
)
def test_unclear_or_hopeless_questions_are_refused(options, message):
    with pytest.raises(InputError, match=message):
        plan(**options)


def test_clusters_multiply_the_cases_by_the_design_effect():
    # Eldridge, Ashby and Kerry's formula: 1 + ((1 + 0.5^2) * 20 - 1) * 0.05 = 2.2.
    found = plan(rate=0.05, lift=0.1, cluster_size=20, correlation=0.05, size_variation=0.5)
    assert (found.total, found.clusters) == (68_715, 3436)
    assert plan(width=0.06, cluster_size=5, correlation=1).clusters == plan(width=0.06).total
    with pytest.raises(outof.InputError, match="needs cluster_size and correlation"):
        plan(width=0.06, cluster_size=5)


def test_a_plan_for_clusters_has_its_power():
    rng, users = np.random.default_rng(0), plan(rate=0.2, lift=0.3, cluster_size=10, correlation=0.1).clusters
    rates = np.array([0.2, 0.26])[:, None]
    clicks = rng.binomial(10, rng.beta(9 * rates, 9 * (1 - rates), (400, 2, users)))
    test, arm, _ = np.indices(clicks.shape).reshape(3, -1)
    table = pa.table({"test": test, "arm": arm, "k": clicks.ravel(), "n": np.full(len(arm), 10)})
    with pytest.warns(outof.Note):
        result = outof.compare(table, arm="arm", by="test", count="k", total="n")
    assert np.mean(result["p_value"].drop_null().to_numpy() < 0.05) == pytest.approx(0.8, abs=0.06)
