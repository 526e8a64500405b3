import learning_simulations as simulate
import numpy as np
import pytest
from numpy.testing import assert_array_equal
from scipy import stats

from outof import Beta, Gamma, posterior
from outof.inference.empirical_bayes.ranking import ranks


@pytest.mark.parametrize("groups", [8, 60, 600])
@pytest.mark.parametrize("with_expected", [False, True])
def test_limits_are_the_quantiles_of_simulated_ranks(groups, with_expected):
    rng = np.random.default_rng(groups)
    total = np.ceil(rng.lognormal(4.5, 1.5, groups))
    belief = posterior(rng.binomial(total.astype(int), rng.beta(3, 30, groups)), total, prior="learn")
    expected = rng.uniform(0.05, 0.2, groups) if with_expected else np.ones(groups)
    drawn = stats.rankdata(-belief.rvs((15_000, groups), rng) / expected, axis=1)
    rank, *limits = ranks(belief, expected=expected if with_expected else None)
    assert_array_equal(rank, stats.rankdata(-belief.mean() / expected, method="min"))
    truth = np.quantile(drawn, [0.025, 0.975], axis=0)
    truth = np.array([np.minimum(truth[0], rank), np.maximum(truth[1], rank)])
    assert np.all(np.abs(limits - truth) <= 1.5 + 0.06 * (truth[1] - truth[0]))


def test_many_large_groups_have_the_limits_of_simulated_ranks():
    rng = np.random.default_rng(0)
    total = rng.integers(1000, 5000, 3000)
    count = rng.binomial(total, rng.beta(20, 180, 3000))
    belief = Beta(count + 1, total - count + 1)
    drawn = (-belief.rvs((1500, 3000), rng)).argsort(axis=1).argsort(axis=1) + 1
    truth, limits = np.quantile(drawn, [0.025, 0.975], axis=0), np.array(ranks(belief)[1:])
    assert np.all(np.abs(limits - truth) <= 2 + 0.15 * (truth[1] - truth[0]))
    assert np.all(np.abs((limits - truth).mean(axis=1)) < 2)


def test_rank_intervals_cover():
    assert simulate.coverage_of_ranks("rare", 100, 50) >= 0.93


@pytest.mark.parametrize("kind", [Beta, Gamma])
def test_certain_rates_have_certain_ranks_within_their_levels(kind):
    belief = kind(np.array([1, 3, 2, 5, 4, 7]) * 1e11, 1e13)
    assert_array_equal(ranks(belief, strata=[0, 0, 0, 1, 1, 2]), [[3, 1, 2, 1, 2, 1]] * 3)


def test_identical_groups_tie_and_could_be_anywhere():
    rank, lower, upper = ranks(posterior([5] * 1000, 100, prior="learn"))
    assert (set(rank), set(lower), upper[0]) == ({1}, {1}, pytest.approx(975, abs=6))
