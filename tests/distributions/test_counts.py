import mpmath as mp
import numpy as np
import pytest
import reference
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats

from outof import Beta, BetaBinomial, Gamma, GammaPoisson, InputError

RNG = np.random.default_rng(0)
(A, B), N, P = 10 ** RNG.uniform(-0.5, 2, (2, 40)), RNG.integers(1, 80, 40), RNG.uniform(0.01, 0.99, 40)
PAIRS = [
    (Beta(A, B).predict(N), stats.betabinom(N, A, B)),
    (Gamma(A, B).predict(N / 3), stats.nbinom(A, B / (B + N / 3))),
]
KINDS = ["BetaBinomial", "GammaPoisson"]


def test_cases_that_break_other_libraries():
    assert BetaBinomial(100, 2, 200).sf(60) == pytest.approx(1.0523283186722538e-35, rel=1e-13, abs=0)
    assert BetaBinomial(20, 5e18, 5e18).logpmf(7) == pytest.approx(-2.6046523646342583, rel=1e-15)


@pytest.mark.parametrize(("ours", "theirs"), PAIRS, ids=KINDS)
def test_each_of_scipys_methods_has_its_meaning(ours, theirs):
    k = np.minimum(theirs.ppf(P), N - 1)
    calls = dict.fromkeys(["pmf", "logpmf", "cdf", "logcdf", "sf"], (k,))
    calls |= dict.fromkeys(["mean", "median", "var", "std", "support"], ())
    calls |= {"ppf": (P,), "isf": (P,), "interval": (0.9,), "stats": ("mvsk",)}
    for name, arguments in calls.items():
        expected = getattr(theirs, name)(*arguments)
        assert_allclose(getattr(ours, name)(*arguments), expected, rtol=1e-8, atol=1e-12, err_msg=name)
        one = getattr(ours[3], name)(*(value[3] if np.ndim(value) else value for value in arguments))
        assert_allclose(one, np.asarray(expected)[..., 3], rtol=1e-8, err_msg=name)
    assert_allclose(ours.to_scipy().pmf(k), theirs.pmf(k))
    assert_array_equal(ours.mode(), theirs.pmf(np.arange(5000)[:, None]).argmax(axis=0))
    errors = (ours.rvs((4000, 40), rng=0).mean(axis=0) - theirs.mean()) / theirs.std() * np.sqrt(4000)
    assert np.abs(errors).max() < 4


@pytest.mark.parametrize(("ours", "theirs"), PAIRS, ids=KINDS)
def test_counts_outside_the_support(ours, theirs):
    k = np.array([-np.inf, -1, 0.5, 1e6, np.nan])[:, None]
    for name in ("pmf", "cdf", "sf"):
        assert_allclose(getattr(ours, name)(k), getattr(theirs, name)(k), rtol=1e-8, atol=1e-14, err_msg=name)
    assert_array_equal(ours.ppf([[0], [1], [np.nan]]), [*theirs.support(), np.nan * N])
    assert (ours[0].pmf(np.inf), ours[0].cdf(np.inf)) == (0, 1)


@pytest.mark.parametrize("nothing", [BetaBinomial(0, 2, 3), GammaPoisson(0, 2, 3)], ids=KINDS)
def test_no_cases_give_no_events(nothing):
    assert nothing.pmf([0, 1]).tolist() == pytest.approx([1, 0])
    assert (nothing.cdf(0), nothing.interval(), nothing.mode(), nothing.rvs()) == (1, (0, 0), 0, 0)


@pytest.mark.parametrize(
    ("least", "most", "largest", "size"), [(-1, 3, 300, 150), (-5, 13, 300, 150), (-3, 20, 20_000, 40)]
)
def test_beta_binomial_matches_arbitrary_precision(least, most, largest, size):
    rng = np.random.default_rng(1)
    (a, b), n = 10 ** rng.uniform(least, most, (2, size)), rng.integers(1, largest, size)
    a[::2] = b[::2] * rng.uniform(0.2, 5, len(a[::2]))
    k = np.minimum(
        np.where(rng.random(size) < 0.7, rng.binomial(n, rng.beta(a, b)), rng.integers(0, n)), n - 1
    )
    ours, point = BetaBinomial(n, a, b), [values.tolist() for values in (n, a, b, k)]
    cdf, sf = zip(*map(reference.beta_binomial_tails, *point), strict=True)
    for values, exact in (
        (ours.pmf(k), map(reference.beta_binomial_pmf, *point)),
        (ours.cdf(k), cdf),
        (ours.sf(k), sf),
        (ours.logsf(k), map(reference.log_tail, sf, cdf)),
    ):
        assert max(map(reference.relative_error, values, exact)) < 3e-13


def test_a_huge_total_has_its_closed_form():
    """Under Beta(2, 1) the mass at k is in proportion to k + 1."""
    n, k = 10**15, np.array([3, 1e4, 1e9, 7e14])
    assert_allclose(BetaBinomial(n, 2, 1).cdf(k), (k + 1) * (k + 2) / (n + 1) / (n + 2), rtol=1e-12)


@pytest.mark.parametrize(("least", "most"), [(-1, 4), (-100, 100)])
def test_a_quantile_is_the_first_count_to_reach_p(least, most):
    rng = np.random.default_rng(2)
    (a, b), p = 10 ** rng.uniform(least, most, (2, 300)), reference.probabilities(300, rng)
    near = 10 ** rng.uniform(-2, 4, (3, 300))
    for ours in (BetaBinomial(np.floor(10 ** rng.uniform(0, 15, 300)), a, b), GammaPoisson(*near)):
        below, above = ours.ppf(p), ours.isf(p)
        assert np.all((ours.cdf(below - 1) < p) & (p <= ours.cdf(below)))
        assert np.all((ours.sf(above - 1) > p) & (p >= ours.sf(above)))


def test_a_count_too_large_to_hold_is_refused():
    with pytest.raises(InputError, match=r"2\^53"):
        GammaPoisson(1e30, 5, 1).median()


def test_gamma_matches_arbitrary_precision():
    rng = np.random.default_rng(3)
    a, p = 10 ** rng.uniform(-4, 3.5, 150), reference.probabilities(150, rng)
    belief = Gamma(a, 1)
    t = np.maximum(
        np.where(rng.random(150) < 0.5, belief.ppf(p), belief.isf(p)), 10 ** rng.uniform(-307, -200, 150)
    )
    with mp.workdps(30):
        cdf = [mp.gammainc(shape, 0, x, regularized=True) for shape, x in zip(a, t, strict=True)]
        sf = [mp.gammainc(shape, x, regularized=True) for shape, x in zip(a, t, strict=True)]
    for values, exact in (
        (belief.cdf(t), cdf),
        (belief.sf(t), sf),
        (belief.logsf(t), map(reference.log_tail, sf, cdf)),
    ):
        assert max(map(reference.relative_error, values, exact)) < 2e-13
    assert Gamma(1, 1).ppf([1e-300, 0.5]) == pytest.approx([1e-300, np.log(2)], rel=2e-13, abs=0)
    assert Gamma(1, 1).logsf([1e5, 1e300]) == pytest.approx([-1e5, -1e300], rel=1e-15)


@pytest.mark.parametrize("size", [500, 50_000])
def test_gamma_draws_follow_their_own_shapes_and_rates(size):
    alpha = np.random.default_rng(0).choice([0.02, 0.6, 1, 3.5, 1e7], size)
    draws = Gamma(alpha, 4).rvs(rng=1)
    assert stats.kstest(stats.gamma.cdf(draws, alpha, scale=1 / 4), "uniform").pvalue > 1e-3


@pytest.mark.parametrize("count", [4000, 4600, 4850, 4910, 4990])
def test_a_wide_distributions_tail_is_right_on_both_sides_of_where_the_sum_takes_over(count):
    n, a, b = 100_000, mp.mpf(50_000_000), mp.mpf(950_000_000)
    with mp.workdps(40):
        total = term = mp.binomial(n, count) * mp.beta(a + count, b + n - count) / mp.beta(a, b)
        for k in range(count, count - 900, -1):
            term *= k * (b + n - k) / ((a + k - 1) * (n - k + 1))
            total += term
    assert BetaBinomial(n, float(a), float(b)).cdf(count) == pytest.approx(float(total), rel=5e-14, abs=0)


def _chance_of_fit(draws, law):
    """Pearson's test on up to 60 ranges of counts, of which the outermost are thin."""
    edges = np.unique(law.ppf(stats.norm.cdf(np.linspace(-3.7, 3.7, 59))))
    edges = edges[edges < law.support()[1]]
    seen = np.bincount(np.searchsorted(edges, draws), minlength=len(edges) + 1)
    return stats.chisquare(seen, len(draws) * np.diff(law.cdf(edges), prepend=0, append=1)).pvalue


@pytest.mark.parametrize(
    ("total", "rate"), [(1, 0.3), (19, 0.5), (21, 0.49), (100, 0.0999), (101, 0.1), (100, 0.93), (10**9, 0.7)]
)
def test_draws_at_a_known_rate_are_binomial(total, rate):
    draws = BetaBinomial(total, 1e30 * rate, 1e30 * (1 - rate)).rvs(300_000, rng=2)
    assert draws.dtype == np.int64
    assert _chance_of_fit(draws, stats.binom(total, rate)) > 1e-3


@pytest.mark.parametrize("mean", [0.02, 9.99, 10.01, 55.5, 1e6])
def test_draws_at_a_known_rate_of_events_are_poisson(mean):
    assert _chance_of_fit(GammaPoisson(mean, 1e30, 1e30).rvs(300_000, rng=2), stats.poisson(mean)) > 1e-3


@pytest.mark.parametrize(("ours", "theirs"), PAIRS, ids=KINDS)
def test_draws_follow_each_elements_own_distribution(ours, theirs):
    draws, rng = ours.rvs((200, 40), rng=3), np.random.default_rng(4)
    for counts in (draws, np.array([[each.rvs(rng=rng) for each in ours] for _ in range(50)])):
        spread = theirs.cdf(counts) - rng.random(counts.shape) * theirs.pmf(counts)
        assert stats.kstest(spread.ravel(), "uniform").pvalue > 1e-3


def test_draws_at_the_ends_of_the_range():
    assert_array_equal(BetaBinomial([0, 7, 7], [1, 1e-100, 1e100], 1).rvs(rng=0), [0, 0, 7])
    assert_array_equal(GammaPoisson([0, 1e-100], 2, 3).rvs(rng=0), [0, 0])
    for huge in (BetaBinomial(2**53 - 1, 1e40, 1e40), GammaPoisson(1e18, 1e40, 1e40)):
        assert stats.kstest((huge.rvs(20_000, rng=0) - huge.mean()) / huge.std(), "norm").pvalue > 1e-3
    for size in (None, 3):
        with pytest.raises(InputError, match="too large for an integer"):
            GammaPoisson(1e30, 50, 1).rvs(size)


@pytest.mark.parametrize(("ours", "theirs"), PAIRS, ids=KINDS)
@pytest.mark.parametrize("order", [0, 1, 3, 9])
def test_moments_are_sums_over_the_masses(ours, theirs, order):
    counts = np.arange(theirs.isf(1e-15).max() * 4)[:, None]
    assert_allclose(ours.moment(order), (theirs.pmf(counts) * counts**order).sum(axis=0), rtol=1e-10)


def test_a_high_moment_of_a_single_case_is_its_mean():
    assert BetaBinomial(1, 2, 6).moment(500) == 0.25


def test_the_moments_of_a_large_grid_agree_with_scipy():
    rng = np.random.default_rng(1)
    a, b, total = rng.uniform(0.5, 50, (400, 1)), rng.uniform(0.5, 50, 250), 30
    ours, theirs = Beta(a, b).predict(total), stats.betabinom(total, a, b)
    mean, variance, *shape = theirs.stats("mvsk")
    assert_allclose(ours.stats("sk"), shape, rtol=1e-8, atol=1e-10)
    assert_allclose(ours.moment(2), variance + mean**2, rtol=1e-12)
    assert_allclose(ours.rate.var(), stats.beta(a, b).var(), rtol=1e-13)
