"""Small seeded runs of the simulations in benchmarks/monitor_simulations.py."""

import numpy as np
import pytest
from monitor_simulations import WORLDS, World, first_day, watched
from scipy import stats
from scipy.special import expit, logit

from outof.inference.changes.estimates import rates_of, snapshot, visible_rise
from outof.inference.changes.state import Rules


@pytest.mark.parametrize("name", WORLDS)
def test_false_alarms_stay_within_the_budget_from_ten_periods_of_history(name):
    world, groups, days, quiet = WORLDS[name], 500, 50, 300
    raised = watched(*world.counts(np.random.default_rng(4), groups, days), quiet, world)[0] != 0
    assert not raised[:10].any()
    budget = groups * (days - 10) / quiet * (3 if world.correlation else 1)
    assert raised.sum() <= stats.poisson.ppf(0.95, budget)


def test_the_default_budget_is_one_a_year_and_one_in_500_periods():
    rules = Rules()
    a_year = 365.25 * (
        1000 / rules.quiet_periods(1000, is_whole=False) + 1 / rules.quiet_periods(1000, is_whole=True)
    )
    assert a_year == pytest.approx(1)
    assert Rules(periods_a_year=12).quiet_periods(3, is_whole=False) == 500


def test_a_change_is_seen_soon_and_the_interval_follows_it():
    world, shift = World(), np.zeros((180, 3000))
    shift[150:, ::15] = np.log(3)
    raised, watch = watched(*world.counts(np.random.default_rng(5), 3000, 180, shift))
    # A CUSUM that is told the baseline and the shift takes 7 days.
    assert np.median(first_day(raised[150:, ::15] > 0)) <= 1.5 * 7
    rates = rates_of(snapshot(watch.state, 1.0, watch.shared.latest, watch.rules), 0.95, watch.rules)
    truth = expit(logit(world.rate) + shift[-1])
    holds = (rates.lower <= truth) & (truth <= rates.upper)
    assert holds[::15].mean() >= 0.9
    assert holds[shift[-1] == 0].mean() >= 0.93
    # Doubled odds take about 25 days.
    assert np.median(visible_rise(watch.state, 25, watch.shared.latest, watch.rules)) == pytest.approx(
        2, rel=0.2
    )


def test_wobble_and_its_autocorrelation_are_learned():
    world = World(2000, wobble=0.3, correlation=0.4)
    learned = watched(*world.counts(np.random.default_rng(6), 300, 80), world=world)[1].shared.latest
    assert learned.correlation == pytest.approx(0.4, abs=0.07)
    assert learned.wobble == pytest.approx(0.3**2 * (1 - 0.4**2), rel=0.12)
