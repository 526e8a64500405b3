"""The columns of a result: what each group's state says, either now or after each period."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np
import pyarrow as pa

from outof.analyses.analysis import Model
from outof.analyses.monitor.options import MonitorOptions
from outof.analyses.monitor.periods import period_starts
from outof.checks import FloatArray, Integers, Mask
from outof.inference.changes.estimates import Rates, rates_of, snapshot
from outof.inference.changes.scan import Watch
from outof.inference.changes.state import STANDING, Cells, Conditions, Rules, State, case_mix, of_groups
from outof.inference.grouping import sort_codes

Columns: TypeAlias = dict[str, "np.ndarray | pa.Array"]

ANSWER = ("as_of", "baseline", "mean", "lower", "upper", "alarm", "since", "new", "whole")
_ALARMS = pa.array([None, "rising", "falling"], pa.large_string())


@dataclass(frozen=True, slots=True, eq=False)
class Replay(Model):
    """`history` gives this run's periods of the leading groups: each one's row in the result, and columns."""

    history: Callable[[], tuple[Integers, Columns]] | None = None


def usual_mix(state: State, rules: Rules, *, has_expected: bool) -> FloatArray:
    """The expected odds of each group's cases so far, at which its rates are given."""
    if not has_expected:
        return np.broadcast_to(1.0, len(state["total"]))
    return case_mix(state["expected"], np.where(state["total"] > 0, state["total"], 1), rules)


def standing_of(
    state: State, mix: FloatArray, conditions: Conditions, rules: Rules, after: FloatArray | float
) -> State:
    """The levels and alarms of some groups. One raised later than the period `after` is new."""
    is_watched = state["side"] != -rules.side if rules.side else True
    side = state["side"] * ((state["stage"] == STANDING) & is_watched)
    return snapshot(state, mix, conditions, rules) | {
        "as_of": state["as_of"],
        "side": side,
        "since": np.where(side != 0, state["changed"], np.nan),
        "new": (state["raised"] > np.nan_to_num(after, nan=-np.inf)) & is_watched,
    }


def each_period(watch: Watch, steps: Iterable[Cells], mix: FloatArray, first: int = 0) -> list[State]:
    """As `standing_of`, after each step, with the cells. The groups are numbered from `first`."""
    parts = []
    for today in steps:
        period, groups = int(today.period[0]), today.group
        state = of_groups(watch.state, groups)
        part = standing_of(state, mix[groups], watch.conditions[period], watch.rules, period - 1)
        parts.append(part | {"group": groups + float(first), "count": today.count, "total": today.size})
    return parts


def stacked(parts: list[State]) -> State:
    return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}


def answer_columns(standing: State, is_whole: Mask, options: MonitorOptions) -> Columns:
    known = ~np.isnan(standing["as_of"])
    if known.all():
        rates = rates_of(standing, options.level, options.rules)
    else:
        rates = Rates(*np.full((4, len(known)), np.nan))
        for column, values in zip(
            rates, rates_of(of_groups(standing, known), options.level, options.rules), strict=True
        ):
            column[known] = values
    return {
        "as_of": period_starts(standing["as_of"], options.period),
        **rates._asdict(),
        "alarm": _ALARMS.take(standing["side"].astype(np.int8) % 3),
        "since": period_starts(standing["since"], options.period),
        "new": standing["new"].astype(bool),
        "whole": is_whole,
    }


def history_columns(parts: list[State], whole: int, options: MonitorOptions) -> tuple[Integers, Columns]:
    """Each row's group and the columns, by group and then by period. The group `whole` is the whole table."""
    names = "group as_of baseline now variance side since new count total"
    cells = stacked(parts or [dict.fromkeys(names.split(), np.zeros(0))])
    order, groups = sort_codes(cells["group"].astype(np.int64))
    cells = of_groups(cells, order)
    count, total = cells["count"], cells["total"]
    size = total.astype(np.int64) if options.size.whole else total
    counts = {"count": count.astype(np.int64), options.size.name: size, "observed": count / total}
    return groups, answer_columns(cells, groups == whole, options) | counts


def urgency(
    column: Callable[[str], FloatArray], is_standing: Mask, is_new: Mask, has_changed: Mask, is_whole: Mask
) -> FloatArray:
    """The order of reading: the whole table, new alarms, older ones, past ones. Then the surest departure."""
    distance = np.abs(column("mean") - column("baseline"))
    sureness = np.nan_to_num(distance / (distance + column("upper") - column("lower") + 1e-300))
    return 8 * is_whole + 4 * is_standing + 2 * is_new + has_changed + sureness
