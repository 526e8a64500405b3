import numpy as np
import pytest
from scipy import optimize, stats

import outof
from outof.inference.rates.misclassification import Estimate, corrected_rate


def test_the_limits_are_where_the_rate_seen_is_just_explained():
    counts = (2056, 2400), (31, 34), (10, 12)
    found = corrected_rate(Estimate.of(counts[0], 0.95), *counts[1:], 0.95)
    shares, limits = [k / n for k, n in counts], [stats.binomtest(*each).proportion_ci() for each in counts]

    def excess(rate):
        reach = (
            shares[0] - limits[0].low,
            rate * (limits[1].high - shares[1]),
            (1 - rate) * (shares[2] - limits[2].low),
        )
        return shares[0] - rate * shares[1] - (1 - rate) * (1 - shares[2]) - np.linalg.norm(reach)

    assert found.value == pytest.approx(0.92605, abs=5e-6)
    assert (found.lower, found.upper) == (pytest.approx(optimize.brentq(excess, 0, 0.926)), 1)


def test_a_checker_of_known_accuracy_only_rescales_the_limits():
    seen = Estimate.of((40, 100), 0.95)
    assert np.array(corrected_rate(seen, 0.9, 0.8, 0.95)) == pytest.approx((np.array(seen) - 0.2) / 0.7)
    assert np.array(corrected_rate(seen, 1.0, 1.0, 0.95)) == pytest.approx(np.array(seen))


def test_a_rate_below_the_false_alarms_still_has_an_interval():
    found = corrected_rate(Estimate.of((1, 1000), 0.95), (45, 50), (95, 100), 0.95)
    assert (found.value, found.lower) == (0, 0)
    assert 0 < found.upper < 0.1


@pytest.mark.parametrize("rate", [0.01, 0.5, 0.93])
@pytest.mark.parametrize("sizes", [(2400, 34, 12), (50, 200, 200)])
def test_the_true_rate_is_covered(rate, sizes):
    rng, held = np.random.default_rng(1), []
    for hits, rejections in rng.binomial(sizes[1:], [0.91, 0.83], (150, 2)).tolist():
        counts = rng.binomial(sizes[0], 0.91 * rate + 0.17 * (1 - rate), 20)
        seen = Estimate(counts / sizes[0], *outof.interval(counts, sizes[0]))
        _, lower, upper = corrected_rate(seen, (hits, sizes[1]), (rejections, sizes[2]), 0.95)
        assert ((lower >= 0) & (upper <= 1)).all()
        held.append((lower <= rate) & (rate <= upper))
    assert np.mean(held) >= 0.93
