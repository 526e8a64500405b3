"""From rows to a cell for each group and period, beside what is known of those groups already."""

from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from outof.analyses.monitor.options import MonitorOptions
from outof.analyses.monitor.periods import period_numbers
from outof.checks import FloatArray, Integers, Mask
from outof.data.aggregate.aggregates import Aggregates
from outof.data.aggregate.keys import groups_of
from outof.data.aggregate.sorting import group_rows
from outof.data.arrays import as_doubles, as_mask, as_text, distinct, text_bytes
from outof.data.clean.labels import tidy_any
from outof.data.clean.untidy import note_set_aside
from outof.data.frames import Frame, to_arrow
from outof.data.rows import Rows
from outof.errors import InputError
from outof.inference.changes.state import Cells, State, blank_state
from outof.kernels.special.arithmetic import sums_by
from outof.wording import option, quoted

# What a group's state holds beside the chart's own fields. All but the lot are sums over its periods.
TALLIES = ("count", "total", "missing", "expected", "lot")
_WHOLE_NUMBER = r"^\s*-?[0-9]{1,9}(\.0*)?\s*$"


def new_state(size: int) -> State:
    return blank_state(size) | {name: np.zeros(size) for name in TALLIES}


@dataclass(frozen=True, slots=True)
class Counted:
    """Groups in the order of their `keys`, and their cells by period and then by group.

    The `sums` are each cell's `count`, `total`, `missing` and `rows`, and any `expected`.
    """

    keys: Frame
    period: Integers
    group: Integers
    sums: dict[str, FloatArray]
    # That of an earlier run, for each group.
    state: State | None = None

    @property
    def groups(self) -> int:
        return len(self.keys) if self.keys.columns else 1

    @property
    def cells(self) -> Cells:
        """Those that have cases."""
        sums = self.sums
        cells = Cells(self.period, self.group, sums["count"], sums["total"], sums.get("expected"))
        return cells if cells.size.all() else cells.of(cells.size > 0)

    def by_group(self, name: str) -> FloatArray:
        values = self.sums[name]
        return sums_by(self.group, values, self.groups) if values.any() else np.zeros(self.groups)

    def only(self, chosen: Mask) -> "Counted":
        if chosen.all():
            return self
        sums = {name: values[chosen] for name, values in self.sums.items()}
        return replace(self, period=self.period[chosen], group=self.group[chosen], sums=sums)

    def with_earlier(self, keys: Frame, state: State, name: str) -> "Counted":
        """With the groups of an earlier result, whose keys may be of another type."""
        if not keys.columns or _are_same(self.keys, keys):
            return replace(self, state=state)
        places = np.arange(1.0, len(keys) + 1)
        earlier = Aggregates(keys, {"earlier": places, "times": np.ones(len(keys))})
        both = Aggregates(self.keys, {"today": np.arange(1.0, len(self.keys) + 1)}).plus(earlier, name)
        if (both["times"] > 1).any():
            where = " and ".join(map(quoted, both.keys.row(int(np.argmax(both["times"])))))
            raise InputError(
                f"{name} has several rows for the group {where}. Pass one run's result, unchanged, as "
                f"{option('previous')}."
            )
        today, old = np.flatnonzero(both["today"]), np.flatnonzero(both["earlier"])
        moved, sources = np.empty(len(today), np.int64), both["earlier"][old].astype(np.int64) - 1
        moved[both["today"][today].astype(np.int64) - 1] = today
        if len(old) < len(both) or (np.diff(sources) < 0).any():
            given, state = state, new_state(len(both))
            for field, values in given.items():
                state[field][old] = values[sources]
        return replace(in_cells(both.keys, self.period, moved[self.group], self.sums), state=state)


def _are_same(first: Frame, second: Frame) -> bool:
    """As on most days. The engine's own test spares a sort of both."""
    is_alike = first.implementation is second.implementation and first.schema == second.schema
    return is_alike and bool(first.to_native().equals(second.to_native()))


def in_cells(keys: Frame, period: Integers, group: Integers, sums: dict[str, FloatArray]) -> Counted:
    """Rows that share a period and a group are added up."""
    codes = period * max(len(keys), 1)
    codes += group
    if (codes[1:] > codes[:-1]).all():
        return Counted(keys, period, group, sums)
    cell_of_row, row_of_cell = group_rows([pa.array(codes)])
    size = len(row_of_cell)
    sums = {
        name: values if size == len(values) and values.strides == (0,)
        else values[row_of_cell] if size == len(values)
        else sums_by(cell_of_row, values, size)
        for name, values in sums.items()
    }  # fmt: skip
    return Counted(keys, period[row_of_cell], group[row_of_cell], sums)


def count_cells(rows: Rows, options: MonitorOptions, sums: dict[str, FloatArray]) -> Counted:
    """`sums` are what each row adds."""
    group, keys = groups_of(rows.frame, options.by)
    period = _periods(rows, options)
    # A column of one value takes no memory.
    zeros, ones = (np.broadcast_to(value, len(group)) for value in (0.0, 1.0))
    sums = {name: each.astype(float, copy=False) if each.any() else zeros for name, each in sums.items()}
    sums["rows"] = ones if rows.members is None else rows.members.astype(float)
    if (undated := np.isnan(period)).any():
        _set_undated_aside(rows, options, undated & (sums["total"] > 0))
        sums = {name: values[~undated] for name, values in sums.items()}
        period, group = period[~undated], group[~undated]
    return in_cells(keys, period.astype(np.int64), group, sums)


def _periods(rows: Rows, options: MonitorOptions) -> FloatArray:
    if options.period is not None:
        return period_numbers(rows.column(options.period), options.period)
    name = str(options.date)
    labels, positions = distinct(rows.column(name))
    texts = tidy_any(as_text(labels))
    if (others := as_mask(pc.invert(pc.match_substring_regex(texts, _WHOLE_NUMBER)))).any():
        raise InputError(
            f"{rows.report(others[positions], lambda row: f'{quoted(name)} is {rows.cell(name, row)}')}\n"
            f"Dates need {option('period')}: day, week, month, quarter or year. Without it, "
            f"{option('date')} numbers the periods, as in 1, 2, 3."
        )
    return as_doubles(texts)[positions]


def _set_undated_aside(rows: Rows, options: MonitorOptions, undated: Mask) -> None:
    name = quoted(options.date)
    if undated.any() and options.missing == "error":
        raise InputError(
            f"{rows.report(undated, lambda row: f'{name} is blank')}\nGive each row its date, or pass "
            f"{option('missing', 'skip')} to leave such rows out."
        )
    note_set_aside(rows, undated, f"no {name}", "could be placed in no period, and added nothing.")


def lots_of(keys: Frame, groups: Integers) -> FloatArray:
    """A number from 0 to 1 for each of these groups, which depends on its labels alone and looks random."""
    hashes = np.zeros(len(groups), np.uint64)
    for key in keys.iter_columns():
        data, offsets = text_bytes(as_text(to_arrow(key).take(groups)).fill_null(""))
        places = np.arange(len(data)) - np.repeat(offsets[:-1], np.diff(offsets))
        running = np.cumsum(np.append(np.uint64(0), _mixed((places * 256 + data).astype(np.uint64))))
        hashes = _mixed(hashes + running[offsets[1:]] - running[offsets[:-1]])
    return (hashes >> 40) / 2**24


def _mixed(words: NDArray[np.uint64]) -> NDArray[np.uint64]:
    """The finaliser of SplitMix64."""
    words = (words ^ words >> 30) * np.uint64(0xBF58476D1CE4E5B9)
    words = (words ^ words >> 27) * np.uint64(0x94D049BB133111EB)
    return (words ^ words >> 31).astype(np.uint64, copy=False)
