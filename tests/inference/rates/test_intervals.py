import numpy as np
import pytest
import reference
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats
from statsmodels.stats.proportion import proportion_confint
from statsmodels.stats.rates import confint_poisson

from outof import Beta, Gamma, InputError, coverage, interval, posterior
from outof.inference.rates.intervals import METHODS
from outof.kernels.compiler.jobs import MEDIUM_JOB

TOTAL = np.random.default_rng(0).integers(1, 60, 200)
COUNT = np.random.default_rng(1).integers(0, TOTAL + 1)


@pytest.mark.parametrize(
    ("count", "total", "options", "expected"),
    [
        (40, 100, {"prior": "haldane"}, ("0.307", "0.497")),
        (1, 100, {"prior": "haldane"}, ("0.0003", "0.037")),
        (40, 100, {"method": "wald"}, ("0.304", "0.496")),
        (1, 100, {"method": "wald"}, ("-0.010", "0.030")),
        (0, 50, {}, ("0.0000000000", "0.0698")),
        # Newcombe (1998).
        (81, 263, {"method": "wilson"}, ("0.2553", "0.3662")),
        (81, 263, {"method": "clopper-pearson"}, ("0.2527", "0.3676")),
    ],
)
def test_published_intervals(count, total, options, expected):
    for limit, text in zip(interval(count, total, **options), expected, strict=True):
        assert type(limit) is float
        assert f"{limit:.{len(text.partition('.')[2])}f}" == text


def test_priors():
    means = [posterior(3, 10, prior=prior).mean() for prior in [(1, 1), [20, 20], Beta(30, 10)]]
    assert np.round(means, 2).tolist() == [0.33, 0.46, 0.66]
    named = [posterior(3, 10, prior=name) for name in ("uniform", "Jeffreys", "haldane")]
    assert named == [Beta(4, 8), Beta(3.5, 7.5), Beta(3, 7)]
    exposed = [
        posterior(3, exposure=2.5, prior=prior) for prior in ("uniform", "jeffreys", "haldane", (2, 10))
    ]
    assert exposed == [Gamma(4, 2.5), Gamma(3.5, 2.5), Gamma(3, 2.5), Gamma(5, 12.5)]


@pytest.mark.parametrize(("prior", "shape"), [("uniform", 1), ("jeffreys", 0.5)])
def test_limits_match_arbitrary_precision_for_counts_up_to_1e12(prior, shape):
    rng = np.random.default_rng(2)
    total = np.floor(10 ** rng.uniform(0.4, 12, 150))
    count = np.clip(np.floor(total ** rng.random(150)), 1, total - 1)
    count[::3] = total[::3] - count[::3]
    for upper, limit in enumerate(interval(count, total, prior=prior)):
        shapes = count + shape, total - count + shape
        assert max(map(reference.quantile_error, *shapes, [0.025] * 150, limit, [upper] * 150)) < 5e-14


@pytest.mark.parametrize("method", ["equal-tailed", "shortest"])
@pytest.mark.parametrize("prior", ["uniform", "jeffreys"])
def test_named_priors_reach_the_ends(prior, method):
    lower, upper = interval([0, 20, 0, 7], [20, 20, 0, 20], prior=prior, method=method)
    assert ((lower == 0).tolist(), (upper == 1).tolist()) == (
        [True, False, True, False],
        [False, True, True, False],
    )


def test_a_stated_prior_does_not_reach_the_ends():
    assert interval(0, 20, prior=(1, 1)) == pytest.approx(stats.beta(1, 21).interval(0.95))


def test_each_group_may_have_its_own_prior():
    expected = stats.beta([4, 23], [8, 27]).interval(0.95)
    assert_allclose(interval(3, 10, prior=Beta([1, 20], [1, 20])), expected)


@pytest.mark.parametrize(("method", "theirs"), [("wilson", "wilson"), ("clopper-pearson", "beta")])
def test_methods_match_statsmodels(method, theirs):
    expected = proportion_confint(COUNT, TOTAL, alpha=0.1, method=theirs)
    assert_allclose(interval(COUNT, TOTAL, level=0.9, method=method), expected, rtol=1e-12, atol=1e-16)


@pytest.mark.parametrize(
    ("options", "theirs"),
    [
        ({"method": "wilson"}, "score"),
        ({"method": "clopper-pearson"}, "exact-c"),
        ({"prior": "jeffreys"}, "jeff"),
    ],
)
def test_exposure_methods_match_statsmodels(options, theirs):
    expected = confint_poisson(COUNT + 1, TOTAL / 7, method=theirs)
    assert_allclose(interval(COUNT + 1, exposure=TOTAL / 7, **options), expected, rtol=1e-11)


def test_no_events_in_an_exposure():
    assert interval(0, exposure=100) == pytest.approx((0, -np.log(0.025) / 100))


@pytest.mark.parametrize("method", sorted(set(METHODS) - {"shortest"}))
@pytest.mark.parametrize(("name", "end"), [("total", 1), ("exposure", np.inf)])
def test_a_one_sided_limit_is_a_limit_of_the_wider_interval(method, name, end):
    options = {name: TOTAL, "method": method}
    lower, upper = interval(COUNT, level=0.9, **options)
    assert_allclose(interval(COUNT, side="upper", **options), (0 * lower, upper), rtol=1e-13)
    assert_allclose(interval(COUNT, side="lower", **options), (lower, 0 * upper + end), rtol=1e-13)


@pytest.mark.parametrize("method", METHODS)
def test_no_cases_leave_every_rate_open(method):
    assert interval(0, 0, method=method) == (0, 1)
    assert interval([], [], method=method)[0].shape == (0,)


@pytest.mark.parametrize("kind", [np.int64, np.uint32, np.float64, np.float32])
def test_sparing_repeats_changes_nothing(kind):
    rng = np.random.default_rng(3)
    total = np.rint(rng.lognormal(4, 2.5, (MEDIUM_JOB, 2))).clip(0, 1e6).astype(np.int64)
    count = rng.binomial(total, 0.03)
    total.flags.writeable = False
    found = np.array(interval(count.astype(kind), total.astype(kind, copy=False)))
    assert_array_equal(
        found,
        np.concatenate(
            [interval(count[part], total[part]) for part in np.split(np.arange(MEDIUM_JOB), 4)], axis=1
        ),
    )


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize(
    ("bad", "message"),
    [
        (11, "count is 11 but total is 10"),
        (-1, "count is -1"),
        (2.5, "count is 2.5"),
        (np.inf, "count is inf"),
    ],
)
def test_one_bad_count_in_a_large_job_is_found(method, bad, message):
    count = np.full(MEDIUM_JOB, 2, type(bad))
    count[150_000] = bad
    with pytest.raises(InputError, match=f"At index 150000: {message}"):
        interval(count, 10, method=method)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: interval(11, 10), "count is 11 but total is 10"),
        (lambda: interval(1, np.inf), "total is inf"),
        (lambda: interval(1, 2**60), "total is 1.15"),
        (lambda: interval(["1", "x"], 10), "not '1'"),
        (lambda: interval(1, 10, level=95), "For 95%, give 0.95"),
        (lambda: interval(1, 10, method="exact"), '"clopper-pearson"'),
        (lambda: interval(1, 10, prior="flat"), '"uniform", "jeffreys", "haldane"'),
        (lambda: interval(1, 10, prior=Gamma(1, 2)), "or a Beta"),
        (lambda: interval(1, 10, method="wilson", prior=(2, 2)), "takes no prior"),
        (lambda: interval(1, 10, method="shortest", side="upper"), "no one-sided"),
        (lambda: interval([1, 0], 10, prior="haldane"), 'At index 1: 0 out of 10.*"jeffreys"'),
        (lambda: posterior(10, 10, prior="haldane"), "no posterior"),
        (lambda: posterior(1), "either a total"),
        (lambda: posterior(0, exposure=0), "no posterior"),
        (lambda: posterior(1, exposure=-2), "exposure is -2"),
        (lambda: coverage(0.1, 10, prior="haldane"), "no coverage"),
        (lambda: coverage(5, 10), "rate is 5"),
    ],
)
def test_bad_input_is_refused(call, message):
    with pytest.raises(InputError, match=message):
        call()


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("total", [0, 1, 13, 200])
def test_coverage_is_the_sum_over_the_counts_that_cover(method, total):
    rate, count = np.array([0, 1e-9, 0.003, 0.11, 0.5, 0.97, 1]), np.arange(total + 1)[:, None]
    lower, upper = interval(count, total, method=method)
    expected = (stats.binom.pmf(count, total, rate) * ((lower <= rate) & (rate <= upper))).sum(axis=0)
    for totals in (total, np.full(len(rate), total)):
        assert_allclose(coverage(rate, totals, method=method), expected, rtol=1e-11)


def test_clopper_pearson_never_undercovers_and_huge_totals_reach_the_level():
    assert coverage(np.linspace(0, 1, 500), [[7], [50]], method="clopper-pearson").min() >= 0.95
    assert coverage(0.3, 10**12) == pytest.approx(0.95, abs=1e-5)
