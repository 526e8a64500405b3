"""Which cells a run may count: none twice, and none left out in silence."""

from dataclasses import replace

import numpy as np

from outof.analyses.monitor.counting import Counted, lots_of, new_state
from outof.analyses.monitor.options import MonitorOptions
from outof.analyses.monitor.periods import period_name
from outof.checks import FloatArray, Mask
from outof.data.rows import Rows
from outof.data.sources import Source
from outof.errors import InputError
from outof.inference.changes.state import State
from outof.kernels.special.arithmetic import sums_by
from outof.notes import note
from outof.wording import counted, option

_REMEDY = "run again from a result of before then, or on all the rows without"


def with_state(given: Counted) -> Counted:
    """With a state for every group, in which a new one has drawn its lot."""
    state = dict(given.state or new_state(given.groups))
    if len(new := np.flatnonzero(state["periods"] == 0)):
        state["lot"] = state["lot"].copy()
        state["lot"][new] = lots_of(given.keys, new)
    return replace(given, state=state)


def admitted(table: str, given: Counted, options: MonitorOptions, closed: float) -> Counted:
    """The cells to count, with a state for every group. The earlier run ended with the period `closed`."""
    given = with_state(given)
    state = given.state or {}
    if not len(given.period) or not given.period[0] <= closed:
        return given
    is_old, has_cases = given.period <= state["as_of"][given.group], given.sums["total"] > 0
    is_late = (given.period <= closed) & ~is_old & has_cases
    _check_repeats(table, given.only(is_old), state, options)
    if is_late.any():
        note(
            "late_rows",
            "{table}: {rows:row|rows} of {groups:group|groups} came late, for {last} or before. Each counts "
            "for its group, but not in the whole table's past periods.",
            table=table,
            rows=int(given.sums["rows"][is_late].sum()),
            groups=len(np.unique(given.group[is_late])),
            last=period_name(closed, options.period),
        )
    return given.only(is_late | (given.period > closed))


def _check_repeats(table: str, old: Counted, state: State, options: MonitorOptions) -> None:
    """A state can tell whether a group's latest period is as it was, and whether its whole past is."""
    if not len(old.period):
        return
    size, group = old.groups, old.group
    is_latest = old.period == state["as_of"][group]
    has_latest, has_first = (
        sums_by(group, each, size) > 0 for each in (is_latest, old.period <= state["first"][group])
    )
    # Both ends, and as many periods as were counted: so these rows mean to be the group's whole past.
    is_whole = has_latest & has_first & (sums_by(group, old.sums["total"] > 0, size) >= state["periods"])
    latest = [sums_by(group, old.sums[name] * is_latest, size) for name in ("count", "total")]
    overall = [sums_by(group, old.sums[name], size) for name in ("count", "total")]
    at_end = has_latest & _differ(latest, [state["last_count"], state["last_total"]])
    differs = at_end | (is_whole & _differ(overall, [state["count"], state["total"]]))
    if differs.any() and not options.skip_invalid:
        at, describe = int(np.argmax(differs)), options.size.describe
        now, prefix, when = (latest, "last_", "in") if at_end[at] else (overall, "", "up to")
        others = int(differs.sum()) - 1
        raise InputError(
            Rows(Source(old.keys, table), old.keys, old.keys.columns).where(at)
            + f": the rows give {describe(now[0][at], now[1][at])} {when} "
            f"{period_name(state['as_of'][at], options.period)}, but the earlier run counted "
            f"{describe(state[prefix + 'count'][at], state[prefix + 'total'][at])}."
            + f" {counted(others, 'more group differs', 'more groups differ')} too."
            * bool(others)
            + f"\nA period is counted once, so it must be finished first. To take in corrections or further "
            f"rows, {_REMEDY} {option('previous')}. To go on without them, pass "
            f"{option('skip_invalid', True)}."
        )
    is_changed = differs[group] & (is_latest | is_whole[group])
    is_same = ~is_changed & (is_latest | is_whole[group])
    kinds = {
        "already_counted": (is_same, "repeat what was counted before, and were not counted again."),
        "corrections_ignored": (
            is_changed,
            f"differ from what was counted, and were left out. To take them in, {_REMEDY} {{@previous}}.",
        ),
        "closed_periods": (
            ~is_same & ~is_changed,
            "are for periods that their groups have passed, and were left out. If they are late rows or "
            f"corrections, and no repeats, {_REMEDY} {{@previous}}.",
        ),
    }
    for code, (chosen, words) in kinds.items():
        if rows := int(old.sums["rows"][chosen].sum()):
            note(code, f"{{table}}: the counts in {{rows:row|rows}} {words}", table=table, rows=rows)


def _differ(given: list[FloatArray], stored: list[FloatArray]) -> Mask:
    # Exposures are added in another order, and a spreadsheet keeps 15 digits.
    return np.asarray(~np.isclose(given, stored, rtol=1e-12, atol=0).all(axis=0))
