import numpy as np
import pytest
from adjustment_simulations import (
    counties,
    coverage_by_county,
    coverage_of_outlying_county,
    learned_by_county,
)

from outof.inference.empirical_bayes.learning import learn


def test_a_lone_hospital_leans_on_the_state():
    table, _ = counties(0.1, 0.2, np.random.default_rng(1))
    table["k"][0], table["n"][0] = 1, 5
    assert 0.06 < learned_by_county(table)["mean"][0] < 0.1


def test_it_leans_less_where_counties_differ_more():
    table, _ = counties(1.5, 0.2, np.random.default_rng(1))
    table["k"][0], table["n"][0] = 1, 5
    assert 0.11 < learned_by_county(table)["mean"][0] < 0.2


def test_rich_strata_keep_their_own_priors():
    rng, strata = np.random.default_rng(2), np.repeat(np.arange(3), 300)
    total = np.full(900, 200.0)
    count = rng.binomial(200, rng.beta(np.array([2, 20, 5])[strata], np.array([98, 80, 5])[strata])) * 1.0
    borrowing, alone = (learn(count, total, strata=strata, borrow=borrow) for borrow in (True, False))
    assert borrowing.summary.typical_rate == pytest.approx(alone.summary.typical_rate, rel=0.01)
    assert borrowing.summary.strength == pytest.approx(alone.summary.strength, rel=0.05)


def test_the_unit_of_exposure_does_not_matter():
    table, _ = counties(0.3, 0.3, np.random.default_rng(3), 12)
    days, years = (
        learn(
            table["k"] * 1.0, table["n"] / unit, exposure=True, strata=table["county"], borrow=True
        ).posterior.mean()
        for unit in (1, 365)
    )
    assert years == pytest.approx(365 * days, rel=1e-3)


def test_the_limits_cover():
    assert coverage_by_county(0.3, 0.3, tables=5) >= 0.93


def test_a_county_can_be_an_outlier():
    assert coverage_of_outlying_county(tables=1) >= 0.7
