import numpy as np
import pytest
from scipy import stats

from outof.inference.shares.ratings import rating_limits

STARS = np.arange(1.0, 6.0)


def chance_below(alpha, scores, rating):
    """Gil-Pelaez's inversion of the characteristic function, on a fine grid of logarithms."""
    logs, step = np.linspace(-22, 25, 12_000, retstep=True)
    exponent = -(alpha[:, None] * np.log(1 - 1j * np.outer(scores - rating, np.exp(logs)))).sum(axis=0)
    return 0.5 - np.exp(exponent).imag.sum() * step / np.pi


@pytest.mark.parametrize("tail", [0.25, 0.025, 1e-4])
@pytest.mark.parametrize("scores", [STARS, np.array([10.0, -1, 0, 0, 3])])
def test_limits_leave_the_right_tails(tail, scores):
    rng = np.random.default_rng(0)
    counts = rng.multinomial(np.geomspace(1, 3000, 16).astype(int) - 1, rng.dirichlet([0.4] * 5, 16))
    for alpha, lower, upper in zip(counts + 0.4, *rating_limits(counts.T + 0.4, scores, tail), strict=True):
        tails = chance_below(alpha, scores, lower), 1 - chance_below(alpha, scores, upper)
        assert stats.norm.ppf(tails) == pytest.approx(stats.norm.ppf(tail), abs=0.01)


def test_limits_match_a_simulation():
    alpha = np.array([0.4, 0.4, 0.4, 0.4, 2.4])
    simulated = np.quantile(np.random.default_rng(1).dirichlet(alpha, 400_000) @ STARS, [0.025, 0.975])
    assert np.ravel(rating_limits(alpha[:, None], STARS, 0.025)) == pytest.approx(simulated, abs=0.012)


def test_huge_counts_are_gaussian():
    alpha = np.array([1, 2, 3, 4, 5]) * 1e13
    mean = np.average(STARS, weights=alpha)
    spread = np.sqrt(np.cov(STARS, aweights=alpha, ddof=0) / alpha.sum())
    scores = (np.ravel(rating_limits(alpha[:, None], STARS, 0.025)) - mean) / spread
    assert scores == pytest.approx([-1.959964, 1.959964], abs=1e-4)


@pytest.mark.parametrize("prior", [1e-6, 0.01, 100])
def test_any_prior_gives_limits_in_order(prior):
    rng = np.random.default_rng(2)
    counts = rng.multinomial(np.geomspace(1, 1e14, 40).astype(int) - 1, rng.dirichlet([0.1] * 5, 40))
    lower, upper = rating_limits(counts.T + prior, STARS, 0.025)
    assert ((lower >= 1) & (lower <= upper) & (upper <= 5)).all()


def test_repeated_groups_get_their_own_limits():
    alpha = np.random.default_rng(3).integers(1, 3, (5, 200)).astype(float)
    alone = [np.ravel(rating_limits(column[:, None], STARS, 0.05)) for column in alpha.T[:10]]
    assert np.transpose(rating_limits(alpha, STARS, 0.05))[:10] == pytest.approx(np.array(alone), rel=1e-12)
