import functools

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import integrate, optimize, special, stats

from outof import Beta, Gamma, InputError, Mixture

WEIGHTS, A, B = np.array([0.7, 0.3]), np.array([30.0, 2.0]), np.array([70.0, 1.5])


def blend(kind, weights=WEIGHTS, a=A, b=B):
    return Mixture(np.array(0), np.array([0, len(a)]), np.array(weights), kind(a, b))


@functools.cache
def peer(kind):
    return stats.beta(A, B) if kind is Beta else stats.gamma(A, scale=1 / B)


@pytest.mark.parametrize("kind", [Beta, Gamma])
def test_summaries_match_integrals_of_the_density(kind):
    def density(x):
        return WEIGHTS @ peer(kind).pdf(x)

    def mean_of(function, lower=0.0):
        upper = 1 if kind is Beta else 60
        return integrate.quad(lambda x: function(x) * density(x), lower, upper, points=[0.45, 0.9])[0]

    own, mean = blend(kind), mean_of(lambda x: x)
    var, third, fourth = (mean_of(lambda x, k=k: (x - mean) ** k) for k in (2, 3, 4))
    assert_allclose(own.stats("mvsk"), [mean, var, third / var**1.5, fourth / var**2 - 3], rtol=1e-7)
    assert own.moment(3) == pytest.approx(mean_of(lambda x: x**3))
    assert own.expect(np.sqrt, lb=0.4) == pytest.approx(mean_of(np.sqrt, 0.4))
    assert own.entropy() == pytest.approx(-mean_of(lambda x: np.log(density(x))), abs=1e-4)
    for name in ("logpdf", "logcdf", "logsf"):
        expected = special.logsumexp(getattr(peer(kind), name)(0.2), b=WEIGHTS)
        assert getattr(own, name)(0.2) == pytest.approx(expected)


@pytest.mark.parametrize(("count", "total"), [(0, 0), (9, 10), (2.5, 7.25), (300_000, 1_000_000)])
def test_an_update_weighs_each_part_by_its_evidence(count, total):
    betas = special.betaln(A + count, B + total - count) - special.betaln(A, B)
    gammas = special.gammaln(A + count) - special.gammaln(A) + A * np.log(B) - (A + count) * np.log(B + total)
    for kind, logs, rest in ((Beta, betas, total - count), (Gamma, gammas, total)):
        found = blend(kind).update(count, total, fractional=True)
        assert_allclose(found.weights, special.softmax(logs + np.log(WEIGHTS)), rtol=1e-7)
        assert found.parts == kind(A + count, B + rest)


def test_updates_broadcast_and_add_up():
    twice = blend(Beta).update([1, 5], 6).update([[2], [0]], 4)
    assert_allclose(twice.sf(0.5), blend(Beta).update([[3, 7], [1, 5]], 10).sf(0.5))
    with pytest.raises(InputError, match="fractional=True"):
        twice.update(0.3, 10)


@pytest.mark.parametrize("level", [0.5, 0.95])
@pytest.mark.parametrize("kind", [Beta, Gamma])
def test_no_interval_is_shorter_than_the_shortest(kind, level):
    def quantile(p):
        return optimize.brentq(lambda x: WEIGHTS @ peer(kind).cdf(x) - p, 0, 99)

    lower, upper = blend(kind).shortest(level)
    assert WEIGHTS @ (peer(kind).cdf(upper) - peer(kind).cdf(lower)) == pytest.approx(level, abs=1e-9)
    assert upper - lower <= min(
        quantile(p + level) - quantile(p) for p in np.linspace(1e-6, 0.999 - level, 15)
    )
    assert WEIGHTS @ peer(kind).pdf(lower) == pytest.approx(WEIGHTS @ peer(kind).pdf(upper), rel=1e-4)


def test_one_part_has_the_shortest_interval_of_its_beta():
    plain = Beta([0.5, 1, 3, 9], [9, 4, 7, 1])
    assert_allclose(Mixture.of(plain).shortest(), plain.shortest(), rtol=1e-6)


def test_a_forecasts_variance_is_that_of_its_masses():
    counts, own = np.arange(13), blend(Beta).predict(12)
    masses = stats.betabinom.pmf(counts[:, None], 12, A, B) @ WEIGHTS
    assert own.var() == pytest.approx(masses @ counts**2 - (masses @ counts) ** 2)
