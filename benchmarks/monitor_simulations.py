"""The simulations that docs/monitor-method.md quotes: false alarms, delays and coverage of `monitor`.

python benchmarks/monitor_simulations.py [budget] [delay] [coverage]
"""

import sys
from typing import NamedTuple

import numpy as np
from scipy import stats
from scipy.special import expit, logit

from outof.inference.changes.estimates import rates_of, snapshot
from outof.inference.changes.scan import Totals, Watch
from outof.inference.changes.state import Cells, Rules, blank_state

# One false alarm in so many group-days, and the days of history before a change.
QUIET, HISTORY = 10_000, 150


class World(NamedTuple):
    """`uneven` and `unlike` are the deviations of the logarithms of the totals and of the groups' wobble."""

    cases: float = 20
    rate: float = 0.05
    wobble: float = 0
    correlation: float = 0
    uneven: float = 0
    gaps: float = 0
    unlike: float = 0
    weekday: float = 0
    is_exposure: bool = False
    has_target: bool = False

    def counts(self, rng, groups, days, shift=0.0):
        """Matrices of a row for each day. `shift` is added to the log odds."""
        size = np.ceil(self.cases * rng.lognormal(0, self.uneven, (days, groups)))
        size *= rng.random(size.shape) >= self.gaps
        wobble = rng.standard_normal(size.shape)
        for day in range(1, days):
            wobble[day] = self.correlation * wobble[day - 1] + np.sqrt(1 - self.correlation**2) * wobble[day]
        shared = self.weekday * (np.arange(days) % 7 > 4)[:, None]
        level = (
            logit(self.rate) + shift + shared + wobble * self.wobble * rng.lognormal(0, self.unlike, groups)
        )
        if self.is_exposure:
            return rng.poisson(size * np.exp(level)).astype(float), size
        return rng.binomial(size.astype(int), expit(level)).astype(float), size


def watched(count, size, quiet=QUIET, world=World()):  # noqa: B008
    """Whether each day raised an alarm in each group, as 1 or -1, and the watch at the end."""
    (days, groups), (day, group) = size.shape, np.nonzero(size)
    target = count.sum() / size.sum() if world.has_target else None
    rules = Rules(not world.is_exposure, target, 365.25 * groups / quiet)
    cells, watch = Cells(day, group, count[day, group], size[day, group]), Watch(blank_state(groups), rules)
    raised, learn = np.zeros((days, groups)), watch.learning(Totals.of(cells), np.arange(groups) / groups)
    for today in watch.steps(cells, learn):
        raised[today.period[0]] = (watch.state["raised"] == today.period[0]) * watch.state["side"]
    return raised, watch


WORLDS = {
    "20 cases at 5%": World(),
    "rare: 20 cases at 0.1%": World(rate=0.001),
    "1 case at 30%": World(1, 0.3),
    "10,000 cases at 95%": World(10_000, 0.95),
    "uneven totals and gaps": World(uneven=1.2, gaps=0.3),
    "exposures": World(is_exposure=True, uneven=0.7),
    "weekends at twice the odds": World(200, weekday=0.7),
    "wobble 0.5, 20 cases": World(wobble=0.5),
    "wobble 0.3, 200 cases": World(200, wobble=0.3),
    "wobble 0.3, 10,000 cases": World(10_000, wobble=0.3),
    "wobble that differs by group": World(2000, wobble=0.2, unlike=0.5),
    "wobble, uneven totals and gaps": World(200, wobble=0.3, uneven=1.2, gaps=0.3),
    "a target": World(has_target=True),
    "a target, wobble 0.3": World(2000, wobble=0.3, has_target=True),
    "autocorrelation 0.5, 200 cases": World(200, wobble=0.3, correlation=0.5),
    "autocorrelation 0.5, 10,000 cases": World(10_000, wobble=0.3, correlation=0.5),
    "autocorrelation 0.5, a target": World(2000, wobble=0.3, correlation=0.5, has_target=True),
}


def budget(groups=2000, days=250):
    print("False alarms over the budget: periods 11 to 40 and all, at one in 500 and one in 10,000")
    for name, world in WORLDS.items():
        count, size = world.counts(np.random.default_rng(1), groups, days)
        shares = []
        for quiet in (500, QUIET):
            raised = watched(count, size, quiet, world)[0] != 0
            shares += [quiet * raised[10:40].mean(), quiet * raised[10:].mean()]
        print(f"{name:36}", *(f"{share:6.2f}" for share in shares), flush=True)


def first_day(crossed):
    return np.where(crossed.any(axis=0), crossed.argmax(axis=0) + 1, np.inf)


def cusum(count, ratio, world):
    """Page's statistic for each day, told the baseline and the shift."""
    steps = count * np.log(ratio) - world.cases * np.log1p(world.rate * (ratio - 1))
    running = np.cumsum(steps, axis=0)
    return running - np.minimum(np.minimum.accumulate(running, axis=0), 0)


def cusum_threshold(ratio, world, rng, groups=2000, days=1000):
    """The level that is first crossed once in `QUIET` days."""
    highest = cusum(world.counts(rng, groups, days)[0], ratio, world).max(axis=0)
    return np.quantile(highest, np.exp(-days / QUIET))


def changed(world, rng, ratio, days, groups=8000, every=16):
    """Counts in which every sixteenth group's odds change after the history."""
    shift = np.zeros((HISTORY + days, groups))
    shift[HISTORY:, ::every] = np.log(ratio)
    return (*world.counts(rng, groups, HISTORY + days, shift), slice(None, None, every))


def delay():
    print("Median delay in days: ours, a CUSUM told the baseline and shift, a p-chart; and since's error")
    rng, changes = np.random.default_rng(2), {20: (2, 2.5, 3, 4, 6, 10, 20), 2000: (1.3, 1.42)}
    for world, ratio in ((World(cases), ratio) for cases, ratios in changes.items() for ratio in ratios):
        count, size, some = changed(world, rng, ratio, 40)
        raised, watch = watched(count, size)
        ours, off = (
            first_day(raised[HISTORY:, some] > 0),
            np.nanmedian(watch.state["changed"][some]) - HISTORY,
        )
        ideal = first_day(cusum(count[:, some], ratio, world)[HISTORY:] > cusum_threshold(ratio, world, rng))
        limit = stats.binom.isf(1 / QUIET, world.cases, world.rate)
        chance = stats.binom.sf(limit, world.cases, expit(logit(world.rate) + np.log(ratio)))
        print(
            f"{world.cases} cases, odds x{ratio:<4}",
            np.median(ours),
            np.median(ideal),
            stats.geom.median(chance),
            off,
            flush=True,
        )


def coverage():
    print(
        "Coverage of the 95% interval a month on, at one false alarm in 10,000 group-days and at one a year"
    )
    world, rng = World(), np.random.default_rng(3)
    for ratio in (1, 0.5, 2, 3, 4):
        count, size, some = changed(world, rng, ratio, 30)
        truth, found = expit(logit(world.rate) + np.log(ratio)), []
        for quiet in (QUIET, 365.25 * size.shape[1]):
            watch = watched(count, size, quiet)[1]
            rates = rates_of(snapshot(watch.state, 1.0, watch.shared.latest, watch.rules), 0.95, watch.rules)
            lower, upper = rates.lower[some], rates.upper[some]
            held = np.mean((lower <= truth) & (truth <= upper))
            found.append(f"{held:.1%} (median width {np.median(upper - lower):.1%})")
        print(f"odds x{ratio:<4}", *found, flush=True)


if __name__ == "__main__":
    for part in sys.argv[1:] or ("budget", "delay", "coverage"):
        {"budget": budget, "delay": delay, "coverage": coverage}[part]()
