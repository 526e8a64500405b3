"""A class of small groups with a rate of its own, beside large ones that hold nearly all the cases."""

import numpy as np
import pytest

import outof


@pytest.mark.parametrize("times", [0.25, 0.5, 2, 4])
def test_they_are_covered_though_the_large_groups_show_no_trend(times):
    rng, covered = np.random.default_rng(0), []
    for _ in range(6):
        total = np.r_[rng.integers(20, 80, 40), rng.integers(500, 3000, 160)]
        rate = np.r_[[0.04 * times] * 40, [0.04] * 160] * rng.lognormal(0, 0.1, 200)
        lower, upper = outof.interval(rng.binomial(total, rate), total, prior="learn")
        covered.append(((lower <= rate) & (rate <= upper))[:40])
    assert np.mean(covered) >= 0.93


def test_widening_does_not_give_a_group_with_many_events_a_lower_limit_of_nothing():
    lower, _ = outof.interval([50] * 30 + [10], [1000] * 30 + [40], prior="learn")
    # At a rate of 1%, ten events in forty cases have a chance of under one in a hundred billion.
    assert lower[-1] > 0.01
