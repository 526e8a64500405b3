from fractions import Fraction
from math import factorial

import mpmath as mp
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import integrate, stats

from outof import (
    Beta,
    Gamma,
    InputError,
    difference,
    expected_loss,
    lift,
    next_arm,
    p_best,
    p_greater,
    posterior,
    traffic_shares,
)

FLAT = Beta(1, 1)


def exact_p_greater(a, b, c, d):
    """P(Beta(a, b) > Beta(c, d)) as a finite sum, for a whole number a."""
    with mp.workdps(40):
        a, b, c, d = int(a), *map(mp.mpf, (b, c, d))
        terms = (mp.beta(c + i, b + d) / ((b + i) * mp.beta(1 + i, b)) for i in range(a))
        return float(mp.fsum(terms) / mp.beta(c, d))


def test_a_published_test_of_retention():
    arms = posterior([8502, 8279], [44_700, 45_489])
    control, variant = arms
    assert p_greater(variant, control) == pytest.approx(0.00077734, abs=5e-9)
    assert difference(variant, control).interval() == pytest.approx((-0.0132817, -0.0031212), abs=5e-8)
    assert lift(variant, control).interval() == pytest.approx((-0.0688902, -0.0166340), abs=5e-8)
    assert expected_loss(arms) == pytest.approx([5.47813e-7, 0.00820173], rel=1e-6)


def test_p_greater_matches_the_finite_sum_also_far_in_its_tail():
    rng = np.random.default_rng(0)
    a, (b, d) = rng.integers(1, 40, 80), 10 ** rng.uniform(-0.5, 9, (2, 80))
    d[::2] = b[::2] * rng.uniform(0.3, 3, 40)
    c = 10 ** rng.uniform(-1, 1.5, 80)
    exact = list(map(exact_p_greater, a, b, c, d))
    assert min(exact) < 1e-30
    assert_allclose(p_greater(Beta(a, b), Beta(c, d)), exact, rtol=1e-9, atol=1e-290)
    assert_allclose(p_best([Beta(a, b), Beta(c, d)])[:, 0], exact, rtol=0, atol=1e-10)
    assert_allclose(difference(Beta(a, b), Beta(c, d)).sf(0), exact, rtol=0, atol=1e-10)
    assert_allclose(lift(Beta(a, b), Beta(c, d)).sf(0), exact, rtol=0, atol=1e-10)


def test_a_billion_cases_are_gaussian_to_the_order_of_their_skew():
    x, y = posterior([499_990_000, 500_010_000], 10**9)
    normal = stats.norm(x.mean() - y.mean(), np.hypot(x.std(), y.std()))
    assert p_greater(x, y) == pytest.approx(normal.sf(0), abs=1e-9)
    assert difference(x, y).interval() == pytest.approx(normal.interval(0.95), rel=1e-8)


@pytest.mark.parametrize("shapes", [[1, 2, 3], [1e-3, 2e-3, 5e-4, 1e-3], [0.5, 30, 1e9, 2e9], [7.0] * 60])
def test_power_laws_have_closed_forms(shapes):
    """The highest of Beta(a_i, 1) variables is Beta(sum, 1), and is the i-th with chance a_i / sum."""
    a = np.array(shapes, float)
    losses = 1 / (a + 1) - 1 / (a.sum() + 1)
    for arms, better in ((Beta(a, 1), "higher"), (Beta(1, a), "lower")):
        assert_allclose(p_best(arms, better=better), a / a.sum(), rtol=0, atol=1e-9)
        assert_allclose(expected_loss(arms, better=better), losses, rtol=1e-8, atol=1e-15)


def test_wide_and_narrow_arms_together_match_direct_integration():
    arms = posterior([3, 52, 4900, 51_000_000, 0], [50, 1000, 10**5, 10**9, 0], prior="jeffreys")
    peers = [arm.to_scipy() for arm in arms]
    breaks = np.unique(
        [0, 1, *arms.ppf(np.array([1e-14, 1e-5, 0.1, 0.5, 0.9, 1 - 1e-5, 1 - 1e-14])[:, None]).flat]
    )

    def integral(function, edges):
        return integrate.tanhsinh(function, edges[:-1], edges[1:], atol=1e-13).integral.sum()

    for i, (chance, loss) in enumerate(zip(p_best(arms), expected_loss(arms), strict=True)):

        def others(x, i=i):
            return np.prod([peer.cdf(x) for j, peer in enumerate(peers) if j != i], axis=0)

        own = peers[i]
        assert chance == pytest.approx(
            integral(lambda p, own=own: others(own.ppf(p.clip(1e-20))), own.cdf(breaks)), abs=1e-9
        )
        assert loss == pytest.approx(
            integral(lambda x, own=own: own.cdf(x) * (1 - others(x)), breaks), abs=1e-9
        )


def test_arms_lie_along_the_last_axis():
    arms = Beta(np.arange(1, 25).reshape(2, 4, 3), 9)
    assert p_best(arms)[1, 2] == pytest.approx(p_best(arms[1, 2]), rel=1e-14)
    assert_array_equal(p_best([arms[..., 0], arms[..., 1], arms[..., 2]]), p_best(arms))
    assert (p_best(arms[:0]).shape, p_greater(arms, FLAT).shape) == ((0, 4, 3), (2, 4, 3))
    assert (p_best([FLAT]).tolist(), expected_loss([FLAT]).tolist()) == ([1], [0])


def test_two_flat_rates_have_closed_forms():
    gap, ratio = difference(FLAT, FLAT), lift(FLAT, FLAT)
    assert_allclose(gap.cdf([-2, -1, -0.5, 0, 0.5, 1, np.nan]), [0, 0, 0.125, 0.5, 0.875, 1, np.nan])
    assert_allclose(gap.pdf([-2, -0.5, 0.25]), [0, 0.5, 0.75])
    assert_allclose(gap.ppf([0, 0.125, 0.875, 1, np.nan]), [-1, -0.5, 0.5, 1, np.nan])
    assert_allclose(ratio.sf([-2, -1, -0.5, 1, np.inf]), [1, 1, 0.75, 0.25, 0])
    assert_allclose(ratio.pdf([-0.5, 1]), [0.5, 0.125])
    assert (ratio.interval(), ratio.mean()) == (pytest.approx((-0.95, 19)), np.inf)
    assert ratio.sf(1e8) == pytest.approx(0.5 / (1 + 1e8))
    assert expected_loss([FLAT, FLAT]) == pytest.approx([1 / 6, 1 / 6])


@pytest.mark.parametrize("make", [difference, lift])
def test_quantiles_match_direct_integration(make):
    rng = np.random.default_rng(1)
    total = np.floor(10 ** rng.uniform(0, 7, (2, 25)))
    x, y = posterior(rng.binomial(total.astype(int), rng.beta(0.5, 2, 25)), total, prior="jeffreys")
    for one, other, limit in zip(x, y, make(x, y).ppf(0.025), strict=True):
        peer, base = one.to_scipy(), other.to_scipy()
        # Y's probability where the bound on X passes each of X's own quantiles.
        marks = peer.ppf([0, 1e-12, 0.01, 0.5, 0.99, 1 - 1e-12, 1])
        edges = np.unique([0, 1, *base.cdf(marks - limit if make is difference else marks / (1 + limit))])

        def below(p, peer=peer, base=base, limit=limit):
            return peer.cdf(base.ppf(p) + limit if make is difference else base.ppf(p) * (1 + limit))

        assert np.nansum(
            integrate.tanhsinh(below, edges[:-1], edges[1:], atol=1e-12).integral
        ) == pytest.approx(0.025, abs=1e-9)


@pytest.mark.parametrize("make", [difference, lift])
def test_extreme_shapes_converge(make):
    rng = np.random.default_rng(2)
    x, y = (Beta(*10 ** rng.uniform(-3, 15, (2, 100))) for _ in "xy")
    lower, upper = make(x, y).interval()
    assert np.all((lower >= -1) & (lower <= upper))
    assert_allclose(make(x, y).sf(0), p_greater(x, y), atol=1e-8)


def test_a_lift_may_be_astronomical():
    """The log of a Beta(a, 1) variable is exponential, so the log of a ratio of two is Laplace."""
    assert lift(Beta(0.01, 1), Beta(0.01, 1)).isf(0.025) == pytest.approx(20.0**100, rel=1e-6)


def test_moments_and_draws():
    def moment(a, b, order):
        return Fraction(
            factorial(a + order - 1) * factorial(a + b - 1), factorial(a - 1) * factorial(a + b + order - 1)
        )

    x, y = Beta(5, 20), Beta(7, 30)
    first, second = (moment(5, 20, order) * moment(7, 30, -order) for order in (1, 2))
    assert (lift(x, y).mean(), lift(x, y).var()) == pytest.approx(
        (float(first - 1), float(second - first**2))
    )
    for contrast in (difference(x, y), lift(x, y)):
        draws = contrast.rvs(4000, rng=0)
        assert stats.kstest(draws, contrast.cdf).pvalue > 0.001
        assert (draws.mean(), draws.std()) == pytest.approx(
            (contrast.mean(), contrast.std()), abs=0.08 * contrast.std()
        )


def test_gammas_compare_through_the_f_distribution():
    x, y = Gamma(30, 1000), Gamma(50, 1200)
    ratio = stats.f(60, 100, loc=-1, scale=x.mean() / y.mean())
    assert (p_greater(x, y), *lift(x, y).interval()) == pytest.approx(
        (ratio.sf(0), *ratio.interval(0.95)), rel=1e-9
    )
    assert (lift(x, y).mean(), lift(x, y).var()) == pytest.approx(ratio.stats())
    exponentials = Gamma(1, [2, 3])
    assert expected_loss(exponentials, better="lower") == pytest.approx([1 / 2 - 1 / 5, 1 / 3 - 1 / 5])
    laplace = difference(exponentials[0], exponentials[0])
    assert laplace.ppf([0, 0.1, 0.8]) == pytest.approx(stats.laplace(scale=0.5).ppf([0, 0.1, 0.8]))


@pytest.mark.parametrize("better", ["higher", "lower"])
def test_thompson_choices_follow_the_shares(better):
    arms = posterior([3, 5, 40], [30, 30, 300])
    chosen = np.bincount(next_arm(arms, 20_000, rng=0, better=better))
    assert stats.chisquare(chosen, 20_000 * traffic_shares(arms, better=better)).pvalue > 0.001
    assert type(next_arm(arms)) is int
    assert_allclose(traffic_shares(posterior([0, 900], 1000), least=0.05), [0.05, 0.95])


def test_tied_draws_do_not_favour_the_first_arm():
    assert next_arm(Beta([1e-9, 1e-9], 1), 4000, rng=0).mean() == pytest.approx(0.5, abs=0.03)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: p_best(FLAT), "last axis"),
        (lambda: p_best([0.1, 0.2]), "last axis"),
        (lambda: p_greater(FLAT, Gamma(1, 1)), "all of one kind"),
        (lambda: p_greater(Beta([1, 2], 1), Beta([1, 2, 3], 1)), "do not line up"),
        (lambda: p_best([FLAT, FLAT], better="up"), '"higher", "lower"'),
        (lambda: difference(FLAT, Beta(1e20, 1e20)), "up to 1e18"),
        (lambda: traffic_shares([FLAT, FLAT], least=0.6), "1 / 2"),
    ],
)
def test_bad_input_is_refused(call, message):
    with pytest.raises(InputError, match=message):
        call()
