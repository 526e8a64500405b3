"""What the groups have in common in each period: a shift, a wobble, and that wobble's autocorrelation.

It is learned from a panel of about a thousand groups, chosen by lot. That is precise enough beside any one
group's luck, costs the same for any table, and lets Spark's tasks watch their groups apart.
"""

import math
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from outof.checks import FloatArray
from outof.inference.changes.state import Cells, Conditions, Rules, State, of_groups, on_lanes
from outof.kernels.changes import JUDGED_FROM, predict, score_counts

PANEL, FEWEST_NETTED = 1000, 5
# Groups differ in their wobble about as much as estimates from so many periods do (emergency departments).
_BORROWED = 4.0
# The prior autocorrelation, its worth in periods, and the most that is believed. Lasting changes raise the
# estimate too, and would hide themselves: in emergency departments it is 0.69, which leaves 2 alarms of 10.
_CORRELATION, _CORRELATION_PERIODS, _MOST_CORRELATION = 0.3, 10.0, 0.5
# A group this many standard deviations from the others has no say in what they share.
_OUTLYING = 4.0
# The median of the square of a standard normal.
_MEDIAN_SQUARE = 0.455


class _Scores(NamedTuple):
    value: FloatArray
    information: FloatArray
    shift: FloatArray


class _Panel(NamedTuple):
    cells: Cells
    odds: FloatArray
    spread: FloatArray
    # How far each group is from showing a change of its own.
    calm: FloatArray
    bounded: FloatArray

    def scores(self, shift: float) -> _Scores:
        odds = self.odds * math.exp(shift)
        return _Scores._make(
            on_lanes(score_counts, [self.cells.count, self.cells.size, odds, self.spread, self.bounded])
        )


@dataclass(slots=True)
class Shared:
    """What has been learned across the groups so far.

    Attributes:
        centre: Where the shared shift has lately been.
        scatter: The mean square of its departures from there, in standard errors.
        lag_products: With `lag_squares`, the regression of each period's wobble on the last.
        most_groups: The most that any period has had, among which the budget is divided.
    """

    centre: float = 0.0
    scatter: float = 1.0
    lag_products: float = 0.0
    lag_squares: float = 0.0
    most_groups: int = 0
    latest: Conditions = field(default_factory=Conditions)

    def learn(self, state: State, cells: Cells, rules: Rules, quiet_periods: float) -> Conditions:
        """The conditions of a period, from the panel's cells in it and the state before it."""
        if not (periods := state["periods"][cells.group]).all():
            cells, periods = cells.of(periods > 0), periods[periods > 0]
        groups = of_groups(state, cells.group, predict.inputs[:-1])
        is_many = len(cells.group) >= FEWEST_NETTED
        pooled, borrowed = (_pooled_wobble(groups), _BORROWED) if is_many else (0.0, 0.0)
        products = self.lag_products + _CORRELATION * _CORRELATION_PERIODS
        correlation = min(max(products / (self.lag_squares + _CORRELATION_PERIODS), 0.0), _MOST_CORRELATION)
        told = Conditions(self.centre, 0.0, pooled, borrowed, correlation, quiet_periods)
        odds, spread, calm = on_lanes(
            predict, [*groups.values(), cells.case_mix(rules)], told.settings(rules)
        )
        panel = _Panel(cells, odds, spread, calm, np.full(len(odds), float(rules.is_bounded)))
        shift, doubt = self.centre, 0.0
        if is_many and rules.target is None:
            shift, doubt, scores = self._net(panel, is_settled=periods.sum() >= JUDGED_FROM * len(periods))
        else:
            scores = panel.scores(shift)
        root = np.sqrt(scores.information / (1 + doubt * scores.information))
        last = (groups["residual"] * root).clip(-3, 3)
        fresh = (scores.value / scores.information * root).clip(-3, 3)
        self.lag_products += float((last * (fresh + correlation * last)).sum())
        self.lag_squares += float((last * last).sum())
        self.latest = told._replace(shift=shift, doubt=doubt)
        return self.latest

    def for_late_rows(self) -> Conditions:
        """For a period before the latest, whose own shift was not kept."""
        unknown = (self.latest.shift - self.centre) ** 2
        return self.latest._replace(shift=self.centre, doubt=self.latest.doubt + unknown)

    def _net(self, panel: _Panel, *, is_settled: bool) -> tuple[float, float, _Scores]:
        """The shift that most groups share, shrunk to the centre as far as luck explains it."""
        scores = panel.scores(self.centre)
        # No group has more say than the fifth largest, or a giant's own change would pass for everyone's.
        fifth = np.partition(scores.information, -FEWEST_NETTED)[-FEWEST_NETTED]
        say = panel.calm * np.minimum(fifth / scores.information, 1)
        at_centre, before = _precision(say, scores.information), scores.information
        shift = self.centre + _weighted_median(scores.shift, np.sqrt(say * scores.information))
        for _ in range(2):
            scores = panel.scores(shift)
            squares = scores.value**2 / (scores.information + 0.5)
            disorder = float(np.partition(squares, len(squares) // 2)[len(squares) // 2]) / _MEDIAN_SQUARE
            weights = say * (squares <= _OUTLYING**2 * max(disorder, 1))
            # Newton's step, damped where the whole panel has few events.
            shift += math.asinh((weights * scores.value).sum() / ((weights * scores.information).sum() + 1))
        precision, step = _precision(weights, scores.information), shift - self.centre
        square = step**2 * max(precision, at_centre)
        self.scatter += 0.05 * (min(square, 50 * self.scatter) - self.scatter)
        gain = 1 - 1 / max(self.scatter, square / 4, 1)
        shift, doubt = self.centre + gain * step, gain / (precision + 1)
        # An outage strikes groups unevenly, and that is no news of any one of them. It is one if the middle
        # group has moved by two standard deviations, and they scatter more than a few outliers explain.
        if is_settled and square > _OUTLYING**2 and disorder > 1.5 + 8 / math.sqrt(len(squares)):
            middle = float(np.median(scores.information))
            doubt += disorder / middle * (step**2 * max(middle, float(np.median(before))) > 4)
        self.centre += 0.25 * (shift - self.centre)
        return shift, doubt, scores


def _pooled_wobble(groups: State) -> float:
    # Past about 20 events a period, a larger group shows a wobble no better.
    weights = np.minimum(groups["information"] * groups["concentration"], 20) ** 2
    return max(
        float((weights * groups["wobble_sum"]).sum() / ((weights * groups["wobble_weight"]).sum() + 5)), 0.0
    )


def _precision(weights: FloatArray, information: FloatArray) -> float:
    weighted = weights * information
    return float(weighted.sum() ** 2 / (weights * weighted).sum())


def _weighted_median(values: FloatArray, weights: FloatArray) -> float:
    order = np.argsort(values)
    running = np.cumsum(weights[order])
    return float(values[order[np.searchsorted(running, running[-1] / 2)]])
