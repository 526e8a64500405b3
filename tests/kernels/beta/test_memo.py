import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import special

from outof import Beta, interval
from outof.kernels.beta.limits import limits
from outof.kernels.beta.memo import FEW, MANY
from outof.kernels.compiler.lanes import CHUNK


def counts(size, seed):
    """Repeats at both ends, pairs on each edge of the table, and pairs beyond it."""
    rng = np.random.default_rng(seed)
    few = rng.choice([0, 1, 2, 7, FEW - 1, FEW, 500], size)
    many = rng.choice([0, 1, 5, FEW - 1, FEW, MANY - 1, MANY, 10**6, *rng.integers(0, 2 * MANY, 50)], size)
    return np.where(rng.random(size) < 0.5, few, many), few + many


def in_small_pieces(function, *arrays):
    pieces = zip(*(np.array_split(array, 20) for array in arrays), strict=True)
    return np.hstack([function(*piece) for piece in pieces])


@pytest.mark.parametrize("compiled", [True, False])
@pytest.mark.parametrize("prior", ["uniform", "jeffreys", (0.3, 41.7)])
def test_recalling_changes_no_bit(prior, compiled, monkeypatch):
    count, total = counts(2 * CHUNK + CHUNK // 3, seed=1)
    expected = in_small_pieces(lambda k, n: interval(k, n, prior=prior), count, total)
    if not compiled:
        monkeypatch.setenv("NUMBA_DISABLE_JIT", "1")
        monkeypatch.setattr(limits, "code", None)
    assert_array_equal(interval(count, total, prior=prior), expected)


def test_shapes_near_whole_ones_are_not_taken_for_them():
    count, total = counts(2 * CHUNK, seed=2)
    alpha, beta = count + np.tile([1, 1, 1 + 1e-9, 0.5], CHUNK // 2), total - count + 1.0
    expected = in_small_pieces(lambda a, b: Beta(a, b).interval(), alpha, beta)
    assert_array_equal(Beta(alpha, beta).interval(), expected)


def test_one_job_recalls_nothing_from_the_last():
    count, total = counts(CHUNK, seed=3)
    alpha, beta = count + 1.0, total - count + 1.0
    for level in (0.5, 0.99):
        upper = Beta(alpha, beta).interval(level)[1]
        assert_allclose(upper[:500], special.betaincinv(alpha, beta, (1 + level) / 2)[:500], rtol=1e-9)
