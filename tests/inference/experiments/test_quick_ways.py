"""The quick ways to a contrast's limits and chances, against the general integrals and exact sums."""

import mpmath
import numpy as np
import pytest

import outof
from outof.kernels.comparisons.beta_difference import difference_tail
from outof.kernels.comparisons.probability_best import chances_and_loss
from outof.kernels.comparisons.sinc_difference import quick_quantile


def shapes(size, arms=2):
    rng = np.random.default_rng(0)
    total = np.exp(rng.uniform(1, 14, (size, arms))).astype(int)
    count = rng.binomial(total, rng.beta(0.5, 1, (size, 1)) * rng.uniform(0.8, 1, (size, arms)))
    return count + 1 / 3, total - count + 1 / 3


@pytest.mark.parametrize("relative", [False, True])
def test_quick_limits_have_their_tails(relative):
    (a, b), tail = shapes(60), np.tile([0.001, 0.025, 0.4], 20)
    gap = quick_quantile(a, b, tail, relative)
    found = ~np.isnan(gap)
    assert found.mean() > 0.8
    assert difference_tail(a[found], b[found], gap[found], relative)[0] == pytest.approx(
        tail[found], abs=1e-9
    )


@pytest.mark.parametrize("number", [2, 3, 7])
def test_chances_and_losses_match_the_general_integrals(number):
    a, b = shapes(40, number)
    (chances, loss, leader), arms = chances_and_loss(a, b), outof.Beta(a, b)
    assert outof.p_best(arms) == pytest.approx(chances, abs=1e-9)
    assert outof.expected_loss(arms)[np.arange(40), leader] == pytest.approx(loss, rel=1e-7, abs=1e-12)


@pytest.mark.parametrize("c", [7.25, 60.5, 400.75])
def test_a_small_chance_keeps_its_digits(c):
    a, b, d = 4, 900.5, 700.25
    with mpmath.workdps(30):
        terms = (mpmath.beta(c + i, b + d) / (b + i) / mpmath.beta(1 + i, b) for i in range(a))
        expected = float(sum(terms) / mpmath.beta(c, d))
    assert outof.p_greater(outof.Beta(a, b), outof.Beta(c, d)) == pytest.approx(expected, rel=1e-11, abs=0)
