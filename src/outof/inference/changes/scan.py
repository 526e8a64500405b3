"""Taking groups through their periods in order. One run over many periods is many runs over one."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from outof.checks import FloatArray, Integers, Mask
from outof.inference.changes.alarms import restart, review
from outof.inference.changes.shared import PANEL, Shared
from outof.inference.changes.state import STANDING, Cells, Conditions, Rules, State, of_groups, on_lanes
from outof.kernels.changes import against_own, against_target


class Totals(NamedTuple):
    """The whole table's cells, as those of group 0, and how many groups each period has."""

    cells: Cells
    groups: Integers

    @classmethod
    def of(cls, cells: Cells, groups: Integers | None = None) -> "Totals":
        """With `groups`, each cell is already the sum of so many."""
        starts = cells.starts()
        count, size, expected = (
            None if each is None else np.add.reduceat(each, starts) for each in cells[2:]
        )
        whole = Cells._make([cells.period[starts], np.zeros(len(starts), np.int64), count, size, expected])
        sizes = (
            np.diff(starts, append=len(cells.period)) if groups is None else np.add.reduceat(groups, starts)
        )
        return cls(whole, sizes)

    def on_panel(self, cells: Cells, lots: FloatArray) -> Mask:
        """Which cells bear on what the groups share. Each group has a lot from 0 to 1."""
        return lots[cells.group] * self.groups[np.searchsorted(self.cells.period, cells.period)] < PANEL


@dataclass(slots=True)
class Watch:
    """Some groups on their way through the periods. It keeps each period's conditions, for a replay."""

    state: State
    rules: Rules
    shared: Shared = field(default_factory=Shared)
    conditions: dict[int, Conditions] = field(default_factory=dict)

    def learning(self, totals: Totals, lots: FloatArray | None) -> Callable[[Cells], Conditions]:
        """Conditions that are learned as the periods come. The whole table's watch has no `lots`."""
        sizes = dict(zip(totals.cells.period.tolist(), totals.groups.tolist(), strict=True))

        def learn(cells: Cells) -> Conditions:
            period, shared = int(cells.period[0]), self.shared
            if period not in self.conditions:
                shared.most_groups = max(shared.most_groups, sizes[period])
                quiet = self.rules.quiet_periods(shared.most_groups, is_whole=lots is None)
                if lots is not None and sizes[period] > PANEL:
                    cells = cells.of(np.flatnonzero(lots[cells.group] * sizes[period] < PANEL))
                self.conditions[period] = shared.learn(self.state, cells, self.rules, quiet)
            return self.conditions[period]

        return learn

    def steps(self, cells: Cells, learn: Callable[[Cells], Conditions] | None = None) -> Iterator[Cells]:
        """Take each period in turn, and give its cells. Without `learn`, its conditions are known."""
        for today in cells.by_period():
            conditions = learn(today) if learn else self.conditions[int(today.period[0])]
            advance(self.state, today, conditions, self.rules)
            yield today


def advance(state: State, cells: Cells, conditions: Conditions, rules: Rules) -> None:
    """Count one period. Arrays are written in place only if they may be, as a stored result's may not."""
    period, is_all = int(cells.period[0]), len(cells.group) == len(state["periods"])
    kernel = against_own if rules.target is None else against_target
    rows = slice(None) if is_all else cells.group
    before = of_groups(state, rows, [name for name in kernel.inputs if name in state])
    factor = cells.case_mix(rules) * np.exp(conditions.shift)
    before |= {
        "count": cells.count,
        "size": cells.size,
        "factor": factor,
        "gap": period - state["as_of"][rows],
    }
    is_first = before["periods"] == 0
    after: State
    if is_first.all():
        after = {name: np.zeros(len(factor)) for name in kernel.outputs}
    else:
        outputs = on_lanes(kernel, [before[name] for name in kernel.inputs], conditions.settings(rules))
        after = dict(zip(kernel.outputs, outputs, strict=True))
    if is_first.any():
        _begin(after, np.flatnonzero(is_first), before, rules)
        _store(state, cells.group[is_first], {"first": np.array(period, float)})
    evidence = after.pop("evidence")
    after |= {"as_of": np.full(len(factor), float(period)), "shared": np.full(len(factor), conditions.shift)}
    after |= {"last_count": cells.count.copy(), "last_total": cells.size.copy()}
    if is_all:
        state |= after
    else:
        _store(state, cells.group, after)

    has_crossed = np.abs(evidence) >= rules.threshold(conditions.quiet_periods)
    if len(standing := cells.group[(state["stage"][rows] == STANDING) & ~has_crossed]):
        groups = of_groups(state, standing)
        as_given = dict(groups)
        review(groups, period, conditions, rules)
        _store(state, standing, {name: new for name, new in groups.items() if new is not as_given[name]})
    if len(crossed := np.flatnonzero(has_crossed)):
        groups = of_groups(state, cells.group[crossed]) | {"evidence": evidence[crossed]}
        restart(groups, of_groups(before, crossed), period, conditions, rules)
        del groups["evidence"]
        _store(state, cells.group[crossed], groups)


def _begin(after: State, new: Integers, before: State, rules: Rules) -> None:
    """A group's first period gives its level, under Jeffreys's prior."""
    count, size, factor = (before[name][new] for name in ("count", "size", "factor"))
    events, others = count + 0.5, size - count + 0.5 if rules.is_bounded else size
    information = events * others / (size + 1) if rules.is_bounded else events
    first: dict[str, FloatArray | int] = {
        "periods": 1,
        "odds": events / (others * factor),
        "information": information,
        "concentration": 1,
    }
    for name, values in after.items():
        values[new] = first.get(name, 0)


def _store(state: State, groups: Integers, values: State) -> None:
    for name, value in values.items():
        if not state[name].flags.writeable:
            state[name] = state[name].copy()
        state[name][groups] = value
