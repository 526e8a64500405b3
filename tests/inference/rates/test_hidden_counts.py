import numpy as np
import pytest
from scipy import integrate, special, stats

from outof import Beta, Gamma, Mixture
from outof.inference.rates.hidden_counts import Bounds, bounded_evidence, updated_within


def test_the_evidence_follows_the_beta_binomial_when_censored_and_when_truncated():
    least, most, floor, total = np.array(
        [[0, 3, 14, 14, 0], [10, 23, 14, 14, 400], [0, 0, 0, 11, 0], [80, 200, 90, 90, 4000.0]]
    )

    def theirs(mean, strength):
        counts = stats.betabinom(total, mean * strength, (1 - mean) * strength)
        return np.log((counts.cdf(most) - counts.cdf(least - 1)) / counts.sf(floor - 1))

    def ours(mean, strength):
        return bounded_evidence(Bounds(least, most, floor), total, special.logit(mean), strength)

    assert ours(0.1, 30) - ours(0.2, 8) == pytest.approx(theirs(0.1, 30) - theirs(0.2, 8), abs=2e-4)


@pytest.mark.parametrize("exposure", [False, True])
def test_a_range_updates_a_mixture_as_bayes_rule_does(exposure):
    parts = (Gamma if exposure else Beta)([2.0, 30.0], [20.0, 100.0])
    prior = Mixture(np.array([0, 0]), np.array([0, 2]), np.array([0.3, 0.7]), parts)
    found = updated_within(
        prior, Bounds(np.array([1.0, 5]), np.array([10.0, 5]), np.zeros(2)), np.array([60.0, 60])
    )
    rate = np.linspace(0, 1, 20_001)
    counts = stats.poisson(60 * rate) if exposure else stats.binom(60, rate)
    density = prior[0].pdf(rate) * (counts.cdf(10) - counts.cdf(0))
    density /= integrate.simpson(density, x=rate)
    assert found[0].pdf(rate[::500]) == pytest.approx(density[::500], rel=1e-5, abs=1e-9)
    assert found.mean()[1] == pytest.approx(prior.mean()[1])
