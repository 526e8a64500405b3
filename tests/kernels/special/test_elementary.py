import mpmath as mp
import numpy as np
import pytest
import reference
from scipy import special

from outof.kernels.beta.draws import threefry
from outof.kernels.special import elementary, gamma_functions
from outof.kernels.special.normal import normal_cdf, normal_quantile, normal_quantiles

RNG = np.random.default_rng(0)
SIGNED = RNG.choice([-1, 1], 300) * 10 ** RNG.uniform(-20, 2.8, 300)
SHAPES = 10 ** RNG.uniform(-8, 8, 300)


@pytest.mark.parametrize(
    ("ours", "exact", "points", "tolerance"),
    [
        (elementary.log, mp.log, 10 ** RNG.uniform(-323, 308, 300), 3e-16),
        (elementary.log, mp.log, RNG.uniform(0.5, 2, 300), 3e-16),
        (elementary.log1p, mp.log1p, SIGNED[SIGNED > -1], 4e-16),
        (elementary.exp, mp.exp, np.append(SIGNED, [-744, -800, 709]), 3e-16),
        (elementary.expm1, mp.expm1, SIGNED, 4e-16),
        (lambda a: gamma_functions.rests(a)[1], lambda a: mp.log(a) - mp.psi(0, a), SHAPES, 1e-14),
        (lambda a: gamma_functions.rests(a)[2], lambda a: mp.psi(1, a) - 1 / a, SHAPES, 1e-14),
        (normal_cdf, mp.ncdf, RNG.uniform(-37, 8, 300), 2e-13),
    ],
)
def test_functions_match_arbitrary_precision(ours, exact, points, tolerance):
    with mp.workdps(50), np.errstate(under="ignore"):
        errors = map(reference.relative_error, ours(points), (exact(mp.mpf(x)) for x in points))
        assert max(errors) < tolerance


@pytest.mark.parametrize("tail", [0.9, 0.4999, 0.25, 0.025, 1e-6, 1e-17])
def test_normal_quantile(tail):
    with mp.workdps(50):
        assert normal_quantile(tail) == pytest.approx(
            float(mp.sqrt(2) * mp.erfinv(1 - 2 * mp.mpf(tail))), abs=2e-15
        )


def test_normal_quantiles_of_arrays():
    tails = np.append(RNG.random(2000), 10 ** RNG.uniform(-320, 0, 2000))
    assert normal_quantiles(tails) == pytest.approx(-special.ndtri(tails), rel=2e-15, abs=2e-15)
    np.testing.assert_array_equal(
        normal_quantiles(np.array([0, 0.5, 1, np.nan])), [np.inf, 0, -np.inf, np.nan]
    )
    np.testing.assert_array_equal(normal_cdf(np.array([-np.inf, np.inf, np.nan])), [0, 1, np.nan])


def test_threefry_gives_its_published_answer():
    """Random123's known answer for 13 rounds on a zero counter and key."""
    zero = np.zeros(1, np.uint64)
    assert [int(word[0]) for word in threefry(zero, zero, [zero, zero])] == [
        0xF167B032C3B480BD,
        0xE91F9FEE4B7A6FB5,
    ]
