import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import optimize, special, stats
from verdict_simulations import false_winners, price

from outof.inference.experiments.sequential_test import SHIFTS, WEIGHTS, direction, is_higher


@st.composite
def counts(draw):
    total = draw(st.integers(1, 10 ** draw(st.integers(1, 9))))
    return draw(st.integers(0, total)), total


def least_evidence(k, n, j, m):
    """The definition, from binomial likelihoods and a general minimiser."""

    def log_ratio(count, total, logit, shifts):
        def likelihood(x):
            return count * special.log_expit(x) + (total - count) * special.log_expit(-x)

        return likelihood(logit + shifts) - likelihood(logit)

    def evidence(logit):
        logs = log_ratio(k, n, logit, SHIFTS)[:, None] + log_ratio(j, m, logit, -SHIFTS)
        return special.logsumexp(logs, b=WEIGHTS)

    return optimize.minimize_scalar(evidence, bounds=(-25, 25), options={"xatol": 1e-10}).fun


@pytest.mark.parametrize(
    "table",
    [(30, 50, 10, 50), (9, 9, 0, 12), (60, 10**8, 20, 10**8), (40, 200, 900, 9000), (5200, 9999, 4900, 9999)],
)
def test_the_verdict_turns_where_the_least_evidence_says(table):
    risk = np.exp(-least_evidence(*table))
    assert is_higher(*table, risk * np.array([1.001, 0.999])).tolist() == [True, False]


@pytest.mark.parametrize(("rate", "other_rate"), [(0.03, 0.03), (0.5, 0.5), (0.9, 0.9), (0.3, 0.32)])
@pytest.mark.parametrize("turn", [1, 4])
def test_exact_chance_of_a_false_winner_with_a_look_after_every_case(rate, other_rate, turn):
    # The chance of each pair of counts, among the tests that have not stopped.
    going, risk = np.ones((1, 1)), 0.2
    for case in range(150):
        axis = int(case % (turn + 1) > 0)
        chance, before, after = (rate, other_rate)[axis], [(0, 0), (0, 0)], [(0, 0), (0, 0)]
        before[axis], after[axis] = (1, 0), (0, 1)
        going = chance * np.pad(going, before) + (1 - chance) * np.pad(going, after)
        k, j = np.nonzero(going > 1e-9)
        stops = is_higher(k, going.shape[0] - 1, j, going.shape[1] - 1, risk)
        going[k[stops], j[stops]] = 0
    assert 0 < 1 - going.sum() <= risk


@given(counts(), counts())
def test_swapping_the_arms_or_the_outcomes_turns_the_verdict(first, second):
    (k, n), (j, m) = first, second
    sign = direction(k, n, j, m, 0.05)
    assert direction(j, m, k, n, 0.05) == direction(n - k, n, m - j, m, 0.05) == -sign
    assert sign in (0, np.sign(k * m - j * n))


def test_a_verdict_is_never_easier_than_fishers_test():
    k, j = np.indices((31, 21)).reshape(2, -1)
    shown = is_higher(k, 30, j, 20, 0.025)
    assert shown.sum() > 50
    assert stats.hypergeom.sf(k - 1, 50, k + j, 30)[shown].max() < 0.025


def test_extreme_counts_and_empty_arms():
    assert direction(4e15, 9e15, 3e15, 9e15, 0.05) == direction(90, 9e15, 10, 9e15, 0.05) == 1
    assert direction(4e15, 9e15, 4e15 + 1e7, 9e15, 0.05) == direction(0, 0, 5, 5, 0.05) == 0


@pytest.mark.parametrize("unit", [1e-30, 1, 1e30])
def test_exposures_are_the_limit_of_large_totals_in_any_unit(unit):
    k = np.arange(120)
    signs = direction(k, 2 * unit, 20, unit, 0.05, exposure=True)
    assert set(signs) == {-1, 0, 1}
    assert (signs == direction(k, 2e8, 20, 1e8, 0.05)).all()


@pytest.mark.parametrize("rate", [0.002, 0.05, 0.5])
def test_identical_arms_seldom_win_in_20_looks_at_12_segments(rate):
    assert false_winners(np.random.default_rng(0), 500, rate, np.full((20, 2), 1000), 12) <= 0.05


def test_nor_when_traffic_follows_the_leader():
    assert false_winners(np.random.default_rng(0), 500, 0.1, np.full((60, 3), 100), greedy=True) <= 0.05


@pytest.mark.parametrize(("rate", "lift"), [(0.001, 0.05), (0.001, 1), (0.2, 0.01), (0.2, 1), (0.9, -0.1)])
def test_a_real_lift_is_found_within_twice_the_fixed_sample(rate, lift):
    assert 1 < price(np.random.default_rng(0), 500, rate, lift) < 2
