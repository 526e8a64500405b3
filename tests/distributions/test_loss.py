"""`Loss`, against SciPy and against integrals in arbitrary precision."""

import pickle

import mpmath
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx  # noqa: PT013
from scipy import stats

from outof import Beta, InputError, Loss

shares = st.floats(1e-4, 0.9999)
MIXED = Loss.from_beta(Beta(2, 5), 100, p_zero=0.3, p_total=0.1)


@given(shares, shares, st.floats(1e-3, 1e12), st.booleans())
def test_the_beta_has_the_moments_given(ratio, width, value, as_array):
    mean, std = ratio * value, width * value * (ratio * (1 - ratio)) ** 0.5
    loss = Loss([mean, 0], [std, 0], value)[0] if as_array else Loss(mean, std, value)
    peer = stats.beta(loss.alpha, loss.beta, scale=value)
    assert (peer.mean(), peer.std()) == approx((mean, std), rel=1e-9)
    assert (loss.mean(), loss.std()) == approx((mean, std), rel=1e-9)


@pytest.mark.parametrize("beside_a_fixed_loss", [False, True])
def test_methods_match_scipy(beside_a_fixed_loss):
    loss = Loss([10, 30], [15, 0 if beside_a_fixed_loss else 5], 100)
    peer, x, p = stats.beta(0.3, 2.7, scale=100), np.array([-1, 0, 3, 50, 100, 200.0]), np.linspace(0, 1, 9)
    for method, points in (("cdf", x), ("sf", x), ("ppf", p), ("isf", p)):
        assert getattr(loss, method)(points[:, None])[:, 0] == approx(
            getattr(peer, method)(points), rel=1e-11
        )
    assert [limit[0] for limit in loss.interval(0.9)] == approx(peer.interval(0.9))
    assert [moment[0] for moment in loss.stats("mvsk")] == approx(peer.stats("mvsk"))
    assert np.isnan([loss.cdf(np.nan), loss.ppf(np.nan)]).all()


def test_a_large_array_is_its_elements():
    mean = np.linspace(1, 60, 30_000)
    loss = Loss(mean, 5, 100)
    assert [loss[at] for at in (0, 17_000, -1)] == [Loss(mean[at], 5, 100) for at in (0, 17_000, -1)]


def test_no_deviation_is_a_fixed_loss():
    loss = Loss(0.7, 0, 3)
    assert loss.cdf([0.69, 0.7, 3]).tolist() == [0, 1, 1]
    assert loss.ppf([0, 0.5, 1]) == approx([0.7] * 3)
    assert loss.rvs(3, rng=1) == approx([0.7] * 3)
    assert (loss.std(), loss.mean_after(0.2, 0.3), loss.mean_after(0.5)) == approx((0, 0.3, 0.2))
    assert np.isnan(loss.skewness())


@pytest.mark.parametrize(("mean", "value"), [(0, 0), (0, 5), (5, 5)])
def test_a_loss_at_an_end_of_its_range(mean, value):
    loss = Loss(mean, 0, value)
    assert (loss.mean(), loss.median(), loss.tail_mean(0.9), loss.mean_after(0, 9)) == (mean,) * 4
    assert (loss.cdf(mean), loss.cdf(mean - 1e-9)) == (1, 0)


def test_impossible_moments_name_the_rows_and_the_largest_deviation():
    message = r"index 1 \(and 2 more\).*std 31\. The largest possible deviation is 30,.*cap=True.*: 3, 4\."
    with pytest.raises(InputError, match=message):
        Loss(10, [5, 31, 29, 30, 99], 100)


def test_cap_makes_it_all_or_nothing_and_keeps_the_mean():
    loss = Loss(10, [5, 99], 100, cap=True)
    assert (loss.mean(), loss.std()) == (approx([10, 10]), approx([5, 30]))
    assert (loss[1].cdf(0), loss[1].cdf(99), loss[1].ppf(0.95)) == approx((0.9, 0.9, 100))


def test_chances_of_none_and_of_all():
    peer = stats.beta(2, 5, scale=100)
    assert MIXED.cdf([-1, 0, 40, 100]) == approx([0, 0.3, 0.3 + 0.6 * peer.cdf(40), 1])
    assert MIXED.ppf([0.2, 0.6, 0.95]) == approx([0, peer.median(), 100])
    assert MIXED.isf([0.8, 0.4, 0.05]) == approx([0, peer.median(), 100])
    mean = 10 + 0.6 * peer.mean()
    second, third, fourth = (
        0.3 * (-mean) ** k + 0.1 * (100 - mean) ** k + 0.6 * peer.expect(lambda x, k=k: (x - mean) ** k)
        for k in (2, 3, 4)
    )
    assert MIXED.stats("mvsk") == approx((mean, second, third / second**1.5, fourth / second**2 - 3))
    again = Loss(mean, second**0.5, 100, p_zero=0.3, p_total=0.1)
    assert (again.alpha, again.beta) == approx((2, 5))


@pytest.mark.parametrize(("alpha", "beta"), [(0.3, 2.7), (0.01, 40), (50, 0.2), (900, 4000)])
@pytest.mark.parametrize(("deductible", "limit"), [(0, 10), (5, 20), (18, np.inf), (20, 500), (100, 1)])
def test_payment_is_the_integral_of_the_tail(alpha, beta, deductible, limit):
    def excess(loss):
        x = min(mpmath.mpf(loss) / 100, 1)
        above, weighted = (mpmath.betainc(beta, a, 0, 1 - x, regularized=True) for a in (alpha, alpha + 1))
        return 100 * (mpmath.mpf(alpha) / (mpmath.mpf(alpha) + beta) * weighted - x * above)

    with mpmath.workdps(40):
        expected = float(excess(deductible) - excess(deductible + limit))
    loss = Loss.from_beta(Beta(alpha, beta), 100)
    assert loss.mean_after(deductible, limit) == approx(expected, rel=1e-9, abs=1e-13)
    assert loss.mean_after([deductible], limit) == approx([expected], rel=1e-9, abs=1e-13)


@given(st.floats(0, 120), st.floats(0, 120))
def test_layers_add_up_to_the_mean(first, second):
    parts = MIXED.mean_after([0, first, first + second], [first, second, np.inf])
    assert parts.sum() == approx(MIXED.mean(), rel=1e-12)


def test_tail_mean_counts_part_of_a_step():
    assert Loss(10, 99, 100, cap=True).tail_mean([0, 0.8, 0.95, 1]) == approx([10, 50, 100, 100])
    peer = stats.beta(0.3, 2.7, scale=100)
    assert Loss(10, 15, 100).tail_mean(0.99) == approx(peer.expect(lb=peer.ppf(0.99), conditional=True))


def test_draws_follow_the_distribution():
    draws = MIXED.rvs(20_000, rng=1)
    assert ((draws == 0).mean(), (draws == 100).mean()) == approx((0.3, 0.1), abs=0.01)
    assert stats.kstest(draws[(draws > 0) & (draws < 100)], stats.beta(2, 5, scale=100).cdf).pvalue > 0.01
    assert Loss([1, 2], 1, 10).rvs((5, 2), rng=1).shape == (5, 2)
    assert type(MIXED.rvs(rng=1)) is type(Loss(1, 1, 10).rvs(rng=1)) is float


def test_it_is_a_value_that_the_callers_arrays_cannot_alter():
    value = np.array([10.0, 20.0])
    losses = Loss(1, 1, value), Loss.from_beta(Beta(1, 9), value)
    value[:] = 0
    assert [loss.value.tolist() for loss in losses] == [[10, 20]] * 2
    assert pickle.loads(pickle.dumps(MIXED)).cdf(40) == MIXED.cdf(40)
    assert Loss([], [], []).mean_after(1, 2).shape == (0,)


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: Loss(-1), "mean is -1"),
        (lambda: Loss([0.1, 0.2], [0.1, np.nan]), "index 1: std is nan"),
        (lambda: Loss(5, 1), "mean is 5 but value is 1"),
        (lambda: Loss([5, 20], 1, 10), "index 1: mean is 20 but value is 10"),
        (lambda: Loss([1, 2], [1, 2, 3], 9), "do not line up"),
        (lambda: Loss(0, 1, 9), "largest possible deviation is 0"),
        (lambda: Loss(0.5, 0.1, p_zero=0.7, p_total=0.4), "their sum at most 1"),
        (lambda: Loss(0.5, 0.4, p_zero=0.7), "must be from 0 to 0.3"),
        (lambda: Loss(0.2, 0.01, p_zero=0.5), "must be at least 0.2"),
        (lambda: Loss.from_beta((1, 2)), "must be an outof.Beta"),
        (lambda: MIXED.mean_after(-1), "deductible is -1"),
        (lambda: MIXED.mean_after(1, -1), "limit is -1"),
        (lambda: MIXED.tail_mean(99), "for 5%, give 0.05"),
    ],
)
def test_refusals(make, message):
    with pytest.raises(InputError, match=message):
        make()
