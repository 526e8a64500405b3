"""`sum_losses`, against closed forms, quadrature and simulation."""

import numpy as np
import pytest
from loss_peers import buildings, shapes, simulated_sums
from pytest import approx  # noqa: PT013
from scipy import special, stats

from outof import Beta, InputError, Loss, sum_losses

LEVELS = np.array([0.5, 0.9, 0.99, 0.995, 0.999])
SCORES = np.linspace(-8, 8, 8001)
WEIGHTS = stats.norm.pdf(SCORES) / stats.norm.pdf(SCORES).sum()


def test_ten_buildings():
    ten = [Beta(0.3, 2.7)] * 10
    assert sum_losses(ten, correlation=0).ppf(0.995) == approx(2.49, abs=0.005)
    assert sum_losses(ten, correlation=1).ppf(0.995) == approx(7.38, abs=0.005)


def test_independent_uniform_losses_follow_irwin_and_hall():
    total, peer = sum_losses([Beta(1, 1)] * 6, correlation=0), stats.irwinhall(6)
    x = np.array([0.5, 2, 3, 4.5, 5.5])
    assert total.cdf(x) == approx(peer.cdf(x), rel=1e-4)
    assert total.sf(x) == approx(peer.sf(x), rel=1e-4)
    assert (total.mean(), total.median(), total.var()) == approx((3, 3, 0.5), rel=1e-5)
    assert total.interval(0.9) == approx(peer.interval(0.9), rel=1e-5)
    assert total.tail_mean(0.99) == approx(peer.expect(lb=peer.ppf(0.99), conditional=True), rel=1e-5)
    assert total.mean_after(3, 1) == approx(peer.expect(lambda x: np.clip(x - 3, 0, 1)), rel=1e-5)
    assert total.ppf([0, 1]).tolist() == [0, 6]
    assert total.cdf([-1, 7]).tolist() == [0, 1]
    assert stats.kstest(total.rvs(300, rng=1), peer.cdf).pvalue > 0.01


@pytest.mark.parametrize("correlation", [1 - 1e-9, 1])
def test_losses_that_move_as_one_add_their_quantiles_and_tail_means(correlation):
    moments = buildings(20, seed=1)
    total, (alpha, beta), value = (
        sum_losses(Loss(*moments), correlation=correlation),
        shapes(*moments),
        moments[2],
    )
    ratios = special.betaincinv(alpha, beta, LEVELS[:, None])
    assert total.ppf(LEVELS) == approx(ratios @ value, rel=1e-3)
    beyond = special.betaincc(alpha + 1, beta, ratios) @ moments[0]
    assert total.tail_mean(LEVELS) == approx(beyond / (1 - LEVELS), rel=1e-3)


@pytest.mark.parametrize("correlation", [0, 1e-9, 0.3, 0.9, 0.999])
@pytest.mark.parametrize(
    ("alpha", "beta", "value"),
    [((0.3, 2), (2.7, 5), (1, 2)), ((0.02, 0.05), (3, 0.5), (1, 1)), ((300, 0.5), (500, 50), (1, 1000))],
    ids=["ordinary", "heavy tails", "unlike sizes"],
)
def test_two_losses_match_an_integral_over_the_first(alpha, beta, value, correlation):
    total = sum_losses(Loss.from_beta(Beta(alpha, beta), value), correlation=correlation)
    first = value[0] * special.betaincinv(alpha[0], beta[0], special.ndtr(SCORES))
    rest = np.clip((total.ppf(LEVELS[1:])[:, None] - first) / value[1], 0, 1)
    needed = special.ndtri(special.betainc(alpha[1], beta[1], rest))
    above = special.ndtr((correlation * SCORES - needed) / (1 - correlation**2) ** 0.5) @ WEIGHTS
    assert above == approx(1 - LEVELS[1:], rel=5e-3)
    assert total.mean_after(0) == approx(np.dot(value, np.divide(alpha, np.add(alpha, beta))), rel=1e-4)


@pytest.mark.parametrize(("count", "correlation"), [(10, 0.3), (60, 0), (60, 0.02), (60, 0.9)])
def test_many_losses_are_inside_the_error_of_a_simulation(count, correlation):
    moments, draws = buildings(count, seed=2), 100_000
    total, sample = (
        sum_losses(Loss(*moments), correlation=correlation),
        simulated_sums(*moments, correlation, draws, 3),
    )
    below = (sample[:, None] <= total.ppf(LEVELS)).mean(axis=0)
    assert (abs(below - LEVELS) < 4 * np.sqrt(LEVELS * (1 - LEVELS) / draws)).all()
    assert total.std() == approx(sample.std(), rel=0.015)


@pytest.mark.parametrize("count", [10, 1000])
@pytest.mark.parametrize("correlation", [0, 0.2, 0.9, 0.999])
def test_all_or_nothing_losses_are_a_mixture_of_binomials(count, correlation):
    total = sum_losses(Loss(np.full(count, 0.125), 9, 2.5, cap=True), correlation=correlation)
    lost = np.array([0, count // 20, count // 10, count // 2])
    chance = special.ndtr((special.ndtri(0.05) + correlation**0.5 * SCORES) / (1 - correlation) ** 0.5)
    expected = special.bdtrc(lost[:, None], count, chance) @ WEIGHTS
    assert total.sf(2.5 * lost) == approx(expected, rel=5e-3, abs=1e-10)
    assert total.ppf(0.99) % 2.5 == 0


@pytest.mark.parametrize("count", [2, 40, 1000])
@pytest.mark.parametrize("correlation", [0.01, 0.5, 0.99])
def test_losses_that_are_as_good_as_gaussian_add_up_to_one_far_into_both_tails(count, correlation):
    value, chances = np.linspace(1, 3, count), np.array([1e-6, 1e-3, 0.5, 1 - 1e-3, 1 - 1e-6])
    std = value / 200
    total = sum_losses(Loss(value / 2, std, value), correlation=correlation)
    spread = ((1 - correlation) * (std @ std) + correlation * std.sum() ** 2) ** 0.5
    assert total.ppf(chances) == approx(value.sum() / 2 + spread * special.ndtri(chances), rel=1e-4)


def test_chances_of_none_and_of_all_are_steps():
    total = sum_losses([Loss.from_beta(Beta(2, 5), 10, p_zero=0.5, p_total=0.1)] * 3, correlation=0)
    assert (total.cdf(0), total.sf(29.999), total.sf(30)) == approx((0.5**3, 0.1**3, 0))
    assert total.ppf([0.12, 0.9995]).tolist() == [0, 30]


@pytest.mark.parametrize("correlation", [0, 0.5, 1])
def test_fixed_losses_shift_the_sum(correlation):
    total = sum_losses([Loss([7, 0], 0, 10), Beta(2, 5)], correlation=correlation)
    assert total.ppf(LEVELS) - 7 == approx(stats.beta(2, 5).ppf(LEVELS), rel=1e-4)
    fixed = sum_losses(Loss([0.1, 0.2]), correlation=correlation)
    assert fixed.cdf([0.29, 0.3]).tolist() == [0, 1]
    assert (fixed.ppf(0.9), fixed.tail_mean(0.9), fixed.mean_after(0.1), fixed.std()) == approx(
        (0.3, 0.3, 0.2, 0)
    )


def test_no_losses_add_up_to_nothing():
    total = sum_losses([], correlation=0.5)
    assert (total.mean(), total.ppf(0.99), total.cdf(0), total.tail_mean(0.5)) == (0, 0, 1, 0)


@pytest.mark.parametrize("unit", [1e-30, 1e30])
def test_the_unit_of_money_does_not_matter(unit):
    moments = np.array(buildings(5, seed=4))
    plain, scaled = (sum_losses(Loss(*moments * scale), correlation=0.4).ppf(LEVELS) for scale in (1, unit))
    assert scaled / unit == approx(plain, rel=1e-4)


def test_the_tail_mean_rises_with_the_correlation():
    loss = Loss(*buildings(8, seed=5))
    means = [sum_losses(loss, correlation=c).tail_mean(0.99) for c in (0, 0.001, 0.1, 0.5, 0.9, 0.99, 1)]
    assert (np.diff(means) > 0).all()


@pytest.mark.parametrize("correlation", [-0.1, 30, np.nan, [0.1, 0.2], "high", None])
def test_a_correlation_is_one_number_from_0_to_1(correlation):
    with pytest.raises(InputError, match="correlation"):
        sum_losses(Beta(1, 2), correlation=correlation)


def test_refusals():
    with pytest.raises(TypeError, match="correlation"):
        sum_losses(Beta(1, 2))
    with pytest.raises(InputError, match="holds a float"):
        sum_losses([0.1, 0.2], correlation=0)
    with pytest.raises(InputError, match="at most 50,000"):
        sum_losses(Loss(np.full(50_001, 0.1), 0.1), correlation=0)
