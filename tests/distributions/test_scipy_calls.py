import math
import pickle
import re

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats
from sklearn.model_selection import ParameterSampler

import outof
from outof import (
    Beta,
    BetaBinomial,
    Dirichlet,
    DirichletMultinomial,
    Gamma,
    GammaPoisson,
    InputError,
    RangedBeta,
)

SAME = [
    (Beta, stats.beta, {"a": 2.5, "b": 7}),
    (Beta, stats.beta, {"a": 2.5, "b": 7, "loc": 0, "scale": 1}),
    (RangedBeta, stats.beta, {"a": 2.5, "b": 7, "loc": -1, "scale": 9}),
    (Gamma, stats.gamma, {"a": 3, "scale": 0.4}),
    (BetaBinomial, stats.betabinom, {"n": 20, "a": 2.5, "b": 7}),
    (GammaPoisson, stats.nbinom, {"n": 3, "p": 0.4}),
]
LEARNED = outof.posterior([3, 9, 0, 14], [20, 30, 10, 25], prior="learn")[1]
EVERY = [
    *(ours(**shapes) for ours, _, shapes in SAME),
    LEARNED,
    LEARNED.predict(10),
    outof.lift(Beta(5, 9), Beta(6, 7)),
    outof.Loss(3, 1, 10),
    outof.sum_losses(outof.Loss([3, 4], 1, 10), correlation=0),
]


@pytest.mark.parametrize(("ours", "theirs", "shapes"), SAME)
def test_each_call_gives_what_it_gives_in_scipy(ours, theirs, shapes):
    point = 2 if hasattr(theirs, "pmf") else 0.3
    calls = [
        *((name, {"k": point}) for name in ("pmf", "logpmf") if hasattr(theirs, name)),
        *((name, {"x": point}) for name in ("pdf", "logpdf") if hasattr(theirs, name)),
        *((name, {"x": point}) for name in ("cdf", "logcdf", "sf", "logsf")),
        *((name, {"q": [0.1, 0.7]}) for name in ("ppf", "isf")),
        *((name, {}) for name in ("mean", "median", "var", "std", "entropy", "support", "expect")),
        ("interval", {"confidence": 0.9}),
        ("moment", {"order": 3}),
        ("stats", {"moments": "mvsk"}),
        ("expect", {"func": np.cos}),
        ("expect", {"func": np.square, "lb": point}),
        ("expect", {"lb": point, "ub": 3 * point, "conditional": True}),
    ]
    for name, arguments in calls:
        found, expected = (getattr(kind(**shapes), name)(**arguments) for kind in (ours, theirs))
        assert_allclose(found, expected, rtol=1e-7, err_msg=f"{name} {arguments}")


def test_the_multivariate_ones_too():
    shapes, x = {"alpha": [2, 3, 4], "n": 6}, [1, 2, 3]
    assert DirichletMultinomial(**shapes).pmf(x=x) == pytest.approx(
        stats.dirichlet_multinomial(**shapes).pmf(x)
    )
    assert (
        Dirichlet(alpha=[2, 3]).rvs(size=4, random_state=1).tolist() == Dirichlet([2, 3]).rvs(4, 1).tolist()
    )


@pytest.mark.parametrize("own", EVERY, ids=lambda own: type(own).__name__)
def test_every_distribution_serves_parameter_sampler(own):
    first, again = ([each["x"] for each in ParameterSampler({"x": own}, 20, random_state=0)] for _ in "12")
    assert first == again
    assert len(set(first)) > 3
    assert own.interval(confidence=0.8) == pytest.approx((own.ppf(q=0.1), own.isf(q=0.1)))
    assert own.support()[0] <= min(first) <= max(first) <= own.support()[1]
    assert pickle.loads(pickle.dumps(own)).stats() == (own.mean(), own.var())


def test_the_gaussian_has_quantiles():
    own, p = Beta(3, 9).gaussian(), [0, 0.01, 0.5, 0.9, 1, np.nan]
    assert_allclose(own.ppf(q=p), own.to_scipy().ppf(p))
    assert_allclose(own.isf(p), own.to_scipy().isf(p))


def test_a_mean_within_a_far_tail_keeps_its_digits():
    # An exponential forgets its past.
    assert_allclose(Gamma(1, 2).expect(lb=[1, 200], conditional=True), [1.5, 200.5], rtol=1e-12)


@pytest.mark.parametrize(
    ("call", "advice"),
    [
        (lambda: Beta(2, 3, loc=1, scale=4), "RangedBeta(a, b, loc, loc + scale)"),
        (lambda: Beta(2, 3, 1, 4), "RangedBeta(a, b, loc, loc + scale)"),
        (lambda: Beta(a=2, alpha=2, b=3), "two names for one argument"),
        (lambda: Beta(2, 3).cdf(0.5, 2, 3), "Write cdf(x)"),
        (lambda: Gamma(2), "Gamma(a, scale=1)"),
        (lambda: Gamma(a=2, scale=1, loc=3), "Add loc to the results"),
        (lambda: GammaPoisson(3, 0.4), "GammaPoisson(n=n, p=p)"),
        (lambda: Beta(2, 3).interval(alpha=0.9), "Write interval(level=0.95, *, side='both')"),
        (lambda: Beta.fit([0.2, 0.4], floc=0, fscale=1), "always fits the range from 0 to 1"),
    ],
)
def test_a_call_that_cannot_work_says_what_to_write(call, advice):
    with pytest.raises(InputError, match=re.escape(advice)) as caught:
        call()
    assert isinstance(caught.value, TypeError)


@pytest.mark.parametrize(
    ("own", "name", "advice"),
    [
        (Beta(2, 3), "a", "write alpha and beta"),
        (Beta(2, 3), "args", "to_scipy().args"),
        (Beta(2, 3), "pmf", "Write pdf"),
        (outof.Loss(3, 1, 10), "entropy", "from the draws of rvs"),
        (Beta(2, 3), "meen", "no attribute 'meen'"),
    ],
)
def test_so_does_a_missing_attribute(own, name, advice):
    with pytest.raises(AttributeError, match=re.escape(advice)):
        getattr(own, name)


def test_a_function_of_one_number_is_explained():
    with pytest.raises(InputError, match=r"np\.log for math\.log"):
        Beta(2, 3).expect(func=math.log)


def test_an_endless_sum_is_refused():
    with pytest.raises(InputError, match="Estimate it from the draws"):
        GammaPoisson(1e9, 2, 1).entropy()
