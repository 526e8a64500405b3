import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats
from statsmodels.stats.proportion import proportion_confint

import outof
from outof import Beta, Dirichlet, Gamma, InputError, interval, posterior
from outof.plot import belief_charts

COUNTS, TOTALS = [3, None, 8, 5, 1], [10, 20, 30, None, 12]


def test_pandas_gives_what_statsmodels_gives():
    count = pd.Series([3, None, 8], index=list("cab"))
    for given in (count, count.to_frame("k")):
        found, expected = interval(given, 30, method="wilson"), proportion_confint(given, 30, method="wilson")
        for ours, theirs in zip(found, expected, strict=True):
            assert (type(ours), ours.index.tolist()) == (type(theirs), list("cab"))
            assert_allclose(ours, theirs)
    assert interval(3, count + 10)[1].name == "upper"


@pytest.mark.parametrize(
    "make",
    [
        pd.Series,
        lambda values: pd.Series(values, dtype="Int64"),
        lambda values: pd.Series(values, dtype="int64[pyarrow]"),
        lambda values: pd.Series([pd.NA if value is None else value for value in values], dtype=object),
        pl.Series,
        pa.array,
        list,
        lambda values: np.ma.masked_invalid(np.array(values, float)),
    ],
)
@pytest.mark.parametrize("size", ["total", "exposure"])
@pytest.mark.parametrize(
    "options", [{}, {"method": "clopper-pearson", "side": "upper"}, {"prior": "haldane"}]
)
def test_a_missing_count_has_missing_limits_and_leaves_the_others_alone(make, size, options):
    found = interval(make(COUNTS), **{size: make(TOTALS)}, **options)
    assert_array_equal(np.array(found)[:, ::2], interval(COUNTS[::2], **{size: TOTALS[::2]}, **options))
    assert np.isnan(np.array(found)[:, 1::2]).all()


@pytest.mark.parametrize("size", ["total", "exposure"])
def test_a_missing_count_teaches_a_prior_nothing(size):
    found, expected = (interval(COUNTS[at], **{size: TOTALS[at]}, prior="learn") for at in np.s_[:, ::2])
    assert_allclose(np.array(found)[:, ::2], expected, rtol=1e-4)


def test_polars_gets_nulls_and_one_number_gets_nan():
    lower, _ = interval(pl.Series(COUNTS), pl.Series(TOTALS))
    assert (lower.name, lower.null_count()) == ("lower", 2)
    assert np.isnan(interval(np.nan, 10)).all()


def test_what_is_still_refused():
    with pytest.raises(InputError, match="At index 2: count is 8 but total is 5"):
        interval(COUNTS, 5)
    with pytest.raises(InputError, match="different indexes"):
        interval(pd.Series([1, None]), pd.Series([5, 9], index=[1, 0]))
    with pytest.raises(InputError, match="count is nan"):
        posterior(pd.Series(COUNTS), 30)
    with pytest.raises(InputError, match="alpha is nan"):
        Beta(pd.Series(COUNTS), 30)
    assert type(posterior(pd.Series([1, 2]), 30).mean()) is np.ndarray


def test_fractional_counts_give_the_same_formulas():
    k, n = np.array([0.75, 2.5]), np.array([3.25, 7.5])
    assert_allclose(interval(k, n, fractional=True), stats.beta(k + 1, n - k + 1).interval(0.95))
    assert_allclose(interval(2.5, exposure=4, fractional=True), stats.gamma(3.5, scale=0.25).interval(0.95))
    for ours, theirs in (("wilson", "wilson"), ("clopper-pearson", "beta")):
        assert_allclose(interval(k, n, method=ours, fractional=True), proportion_confint(k, n, method=theirs))
    assert (
        posterior(k, n, fractional=True) == Beta(1, 1).update(k, n, fractional=True) == Beta(k + 1, n - k + 1)
    )
    assert Gamma(1, 1).update(0.5, 2, fractional=True) == Gamma(1.5, 3)
    assert Dirichlet([1, 1]).update(k, fractional=True) == Dirichlet(k + 1)
    prior = outof.learn_prior(k, n, fractional=True)
    assert 0 < interval(k, n, prior=prior, fractional=True)[0][1] < 1 / 3


@pytest.mark.parametrize("method", ["equal-tailed", "shortest", "wilson", "clopper-pearson", "wald"])
def test_fractional_changes_nothing_for_whole_counts(method):
    for k in (0, 3, 10, [0, 3, 10]):
        found = interval(k, 10, method=method, fractional=True)
        assert_allclose(found, interval(k, 10, method=method), rtol=1e-12)


@pytest.mark.parametrize(
    "call", [interval, posterior, Beta(1, 1).update, Gamma(1, 1).update, outof.learn_prior]
)
def test_a_rate_passed_as_a_count_is_refused_without_fractional(call):
    with pytest.raises(InputError, match=r"count is 0\.3.*fractional=True"):
        call([0.3, 0.4], 100)
    for bad in (-0.5, np.inf):
        with pytest.raises(InputError, match="Give a number from 0"):
            call([bad, 1], 100, fractional=True)


def test_no_prior_is_each_functions_default():
    table = pa.table({"arm": ["a", "b"], "k": [3, 4], "n": [20, 20]})
    calls = [
        lambda **prior: interval(0, 10, method="wilson", **prior),
        lambda **prior: posterior(3, exposure=10, **prior),
        lambda **prior: outof.coverage(0.2, 10, **prior),
        lambda **prior: outof.plan(width=0.1, **prior).total,
        lambda **prior: outof.smooth([1, 2], **prior).tolist(),
        lambda **prior: belief_charts.updates([(1, 2)], prior.get("prior", "uniform")),
        lambda **prior: outof.rates(table, by="arm", count="k", total="n", **prior),
        lambda **prior: outof.compare(table, arm="arm", count="k", total="n", **prior),
    ]
    for call in calls:
        assert call(prior=None) == call()
    assert posterior(3, 10, prior=None) == Beta(4, 8)
