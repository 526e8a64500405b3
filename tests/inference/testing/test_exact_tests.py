import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from outof.inference.testing.exact_tests import (
    binomial_test,
    conditional_test,
    fisher_test,
    poisson_test,
    sum_of_rest,
)
from outof.inference.testing.fdr import q_values


def doubled(distribution, count):
    return np.minimum(1, 2 * np.minimum(distribution.cdf(count), distribution.sf(count - 1)))


def some_counts(seed, size=300):
    rng = np.random.default_rng(seed)
    total = np.ceil(10 ** rng.uniform(0, 5, size))
    rate = rng.beta(0.5, 0.5, size)
    return 1.0 * rng.binomial(total.astype(int), rate), total, rate


def test_binomial_and_poisson_match_scipy():
    k, n, rate = some_counts(1)
    assert binomial_test(k, n, rate).p_value == pytest.approx(doubled(stats.binom(n, rate), k), rel=1e-9)
    assert poisson_test(k, n * rate).p_value == pytest.approx(doubled(stats.poisson(n * rate), k), rel=1e-9)


def test_rates_of_0_and_1():
    k, n = np.array([0.0, 1, 5]), np.full(3, 5.0)
    assert binomial_test(k, n, 0.0).p_value.tolist() == [1, 0, 0]
    assert binomial_test(k, n, 1.0).p_value.tolist() == [0, 0, 1]
    assert poisson_test(k, 0.0).p_value.tolist() == [1, 0, 0]


def test_fisher_matches_scipy_on_every_small_table():
    tables = [
        (k, n, j, m) for n in range(1, 8) for m in range(1, 8) for k in range(n + 1) for j in range(m + 1)
    ]
    k, n, j, m = np.array(tables, float).T
    found = fisher_test(k, n, j, m)
    assert found.p_value == pytest.approx(doubled(stats.hypergeom(n + m, k + j, n), k), rel=1e-11)
    assert found.above.tolist() == (k / n > j / m).tolist()


def test_fisher_matches_scipy_on_large_tables():
    k, n, rate = some_counts(2, 100)
    m = 7 * n + 1000
    j = np.round(m * rate)
    assert fisher_test(k, n, j, m).p_value == pytest.approx(
        doubled(stats.hypergeom(n + m, k + j, n), k), rel=1e-7
    )


def test_fractional_counts_are_rounded_against_the_finding():
    found = fisher_test(np.array([7.9, 0.1]), np.array([20.0, 30.0]), 100.0, 1000.0).p_value
    tables = ([[7, 13], [100, 900]], "greater"), ([[1, 29], [100, 900]], "less")
    assert found == pytest.approx([2 * stats.fisher_exact(*table).pvalue for table in tables])


def test_the_conditional_test_is_binomial():
    rng = np.random.default_rng(3)
    t, u = rng.lognormal(2, 2, (2, 300))
    k, j = 1.0 * rng.poisson([t, u])
    found = conditional_test(k, t, j, u)
    assert found.p_value == pytest.approx(doubled(stats.binom(k + j, t / (t + u)), k), rel=1e-9)
    assert found.above.tolist() == (k / t > j / u).tolist()


def test_the_rest_of_a_dominant_group_keeps_its_digits():
    assert sum_of_rest(np.array([1e20, 1, 2, 5]), np.array([0, 0, 0, 1])).tolist() == [3, 1e20, 1e20, 0]


@given(st.lists(st.floats(0, 1) | st.sampled_from([0.01, 1.0]), min_size=1, max_size=30))
def test_q_values_match_scipy(p_values):
    assert q_values(np.array(p_values)) == pytest.approx(stats.false_discovery_control(p_values))
