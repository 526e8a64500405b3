"""What the groups have in common in each period: a shift, a wobble, and that wobble's autocorrelation.

It is learned from a panel of about a thousand groups, chosen by lot. That is precise enough beside any one
group's luck, costs the same for any table, and lets Spark's tasks watch their groups apart.
"""

import math
from dataclasses import dataclass, field
from types import SimpleNamespace
from typing import NamedTuple

import numpy as np

from outof.checks import FloatArray
from outof.inference.changes.state import LEARNED, Cells, Conditions, Rules, State, of_groups
from outof.kernels.changes import JUDGED_FROM, SCALES, Score, calm, score, wobble_of

PANEL, FEWEST_NETTED = 1000, 5
# Groups differ in their wobble about as much as estimates from so many periods do (emergency departments).
_BORROWED = 4.0
# The prior autocorrelation and its worth in periods, and the most that is believed.
_CORRELATION, _CORRELATION_PERIODS, _MOST_CORRELATION = 0.3, 10.0, 0.7
# A group this many standard deviations from the others has no say in what they share.
_OUTLYING = 4.0
# The median of the square of a standard normal.
_MEDIAN_SQUARE = 0.455
_NEEDED = [*LEARNED, *(f"{scale}_{side}" for scale in SCALES for side in ("rise", "fall"))]


class _Panel(NamedTuple):
    cells: Cells
    odds: FloatArray
    spread: FloatArray
    is_bounded: bool

    def scores(self, shift: float) -> Score:
        odds = self.odds * math.exp(shift)
        return score(self.cells.count, self.cells.size, odds, self.spread, float(self.is_bounded))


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
        cells = cells.of(state["periods"][cells.group] > 0)
        groups = SimpleNamespace(**of_groups(state, cells.group, _NEEDED))
        is_many = len(cells.group) >= FEWEST_NETTED
        pooled, borrowed = (_pooled_wobble(groups), _BORROWED) if is_many else (0.0, 0.0)
        products = self.lag_products + _CORRELATION * _CORRELATION_PERIODS
        correlation = min(max(products / (self.lag_squares + _CORRELATION_PERIODS), 0.0), _MOST_CORRELATION)
        spread = wobble_of(groups, pooled, borrowed) * (1 + groups.concentration) + 1 / groups.information
        odds = groups.odds * cells.case_mix(rules) * np.exp(correlation * groups.residual)
        panel, shift, doubt = _Panel(cells, odds, spread, rules.is_bounded), self.centre, 0.0
        if is_many and rules.target is None:
            shift, doubt, scores = self._net(panel, calm(groups), is_settled=groups.periods.mean() >= JUDGED_FROM)
        else:
            scores = panel.scores(shift)
        root = np.sqrt(scores.information / (1 + doubt * scores.information))
        last = np.clip(groups.residual * root, -3, 3)
        fresh = np.clip(scores.value / scores.information * root, -3, 3)
        self.lag_products += float((last * (fresh + correlation * last)).sum())
        self.lag_squares += float((last * last).sum())
        self.latest = Conditions(shift, doubt, pooled, borrowed, correlation, quiet_periods)
        return self.latest

    def for_late_rows(self) -> Conditions:
        """For a period before the latest, whose own shift was not kept."""
        unknown = (self.latest.shift - self.centre) ** 2
        return self.latest._replace(shift=self.centre, doubt=self.latest.doubt + unknown)

    def _net(self, panel: _Panel, heed: FloatArray, *, is_settled: bool) -> tuple[float, float, Score]:
        """The shift that most groups share, shrunk to the centre as far as luck explains it."""
        scores = panel.scores(self.centre)
        # No group has more say than the fifth largest, or a giant's own change would pass for everyone's.
        fifth = np.partition(scores.information, -FEWEST_NETTED)[-FEWEST_NETTED]
        say = heed * np.minimum(fifth / scores.information, 1)
        at_centre = _precision(say, scores.information)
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
        # An outage strikes groups unevenly, and that is no news of any one of them.
        if is_settled and square > _OUTLYING**2 and disorder > 1 + 8 / math.sqrt(len(squares)):
            doubt += disorder / float(np.median(scores.information))
        self.centre += 0.25 * (shift - self.centre)
        return shift, doubt, scores


def _pooled_wobble(groups: SimpleNamespace) -> float:
    # Past about 20 events a period, a larger group shows a wobble no better.
    weights = np.minimum(groups.information * groups.concentration, 20) ** 2
    return max(float((weights * groups.wobble_sum).sum() / ((weights * groups.wobble_weight).sum() + 5)), 0.0)


def _precision(weights: FloatArray, information: FloatArray) -> float:
    weighted = weights * information
    return float(weighted.sum() ** 2 / (weights * weighted).sum())


def _weighted_median(values: FloatArray, weights: FloatArray) -> float:
    order = np.argsort(values)
    running = np.cumsum(weights[order])
    return float(values[order[np.searchsorted(running, running[-1] / 2)]])
