"""A result of `monitor`, read for its summary: each group's latest row, its alarm and its periods."""

from dataclasses import dataclass
from functools import cached_property

import narwhals as nw
import numpy as np
import pyarrow as pa

from outof.analyses.analysis import Analysis
from outof.analyses.monitor.columns import Replay, urgency
from outof.analyses.monitor.stored import PREFIX, RECORD, Record, read_periods
from outof.checks import FloatArray, Integers, Mask
from outof.data.arrays import as_text, contiguous
from outof.data.frames import with_numbers
from outof.data.rows import Rows
from outof.data.sources import Source
from outof.inference.changes.shared import FEWEST_NETTED
from outof.inference.changes.state import PASSED, SETTLED
from outof.views.formatting import period_name, shortened
from outof.views.result import Result, Schema, highest, how_many
from outof.views.subject import Noun, noun_of

_ANSWER = "as_of baseline mean lower upper alarm since new whole count"
STATES = [Schema(f"{_ANSWER} {size} missing periods {RECORD}", "mean") for size in ("total", "exposure")]
HISTORIES = [Schema(f"{_ANSWER} {size} observed", "mean") for size in ("total", "exposure")]
WHOLE = "Whole table"


def marked(result: Result, name: str) -> Mask:
    """A column of truths, which a result that was read back may hold as text."""
    return result.holds(name, "true", "True", "TRUE", "1")


def sides(result: Result) -> FloatArray:
    return 1.0 * result.holds("alarm", "rising") - result.holds("alarm", "falling")


def times(result: Result, name: str) -> FloatArray:
    """A column of dates as days since 1970, or of periods' numbers as they are."""
    frame = nw.from_native(result.table.select([name]))
    return read_periods(
        Rows(Source(frame, "The result"), frame, []), name, "day" if has_dates(result) else None, None
    )


def has_dates(result: Result) -> bool:
    first = as_text(contiguous(result.table["as_of"]).drop_null()[:1]).to_pylist()
    return not (first and first[0].lstrip("-").isdecimal())


@dataclass(frozen=True, eq=False)
class Reading:
    result: Result
    analysis: Analysis | None

    @property
    def is_history(self) -> bool:
        return "observed" in self.result

    @cached_property
    def record(self) -> Record | None:
        if self.is_history or not (is_filled := self.result.is_filled(RECORD)).any():
            return None
        return Record.from_json(self.result.table[RECORD][int(is_filled.argmax())].as_py(), "The result")

    def option(self, name: str) -> object:
        return self.result.options.get(name, self.record.options.get(name) if self.record else None)

    @property
    def unit(self) -> str:
        return str(self.option("period") or "period")

    @cached_property
    def is_whole(self) -> Mask:
        return marked(self.result, "whole")

    @cached_property
    def side(self) -> FloatArray:
        """1 or -1 where an alarm stands."""
        return sides(self.result)

    @cached_property
    def as_of(self) -> FloatArray:
        return times(self.result, "as_of")

    @cached_property
    def groups(self) -> Integers:
        """Each row's group, numbered from 0."""
        if not self.is_history:
            return np.arange(len(self.result))
        return 2 * self.result.codes(self.result.keys) + self.is_whole

    @cached_property
    def is_latest(self) -> Mask:
        if not self.is_history:
            return np.ones(len(self.result), bool)
        latest = np.full(self.groups.max(initial=0) + 1, -np.inf)
        np.fmax.at(latest, self.groups, self.as_of)
        return self.as_of == latest[self.groups]

    @cached_property
    def is_netted(self) -> bool:
        return how_many(self.is_latest & ~self.is_whole) >= FEWEST_NETTED and self.option("target") is None

    @cached_property
    def is_new(self) -> Mask:
        """Of a history's latest rows, those of groups that raised any alarm in it."""
        new = marked(self.result, "new")
        return (np.bincount(self.groups, new) > 0)[self.groups] & self.is_latest if self.is_history else new

    @cached_property
    def has_changed(self) -> Mask:
        if self.is_history:
            return self.is_new
        side = self.result[PREFIX + "side"]
        return (side != 0) & (side != {"rising": -1, "falling": 1}.get(str(self.option("direction")), 0))

    @cached_property
    def _urgency(self) -> FloatArray:
        order = urgency(self.result.__getitem__, self.side != 0, self.is_new, self.has_changed, self.is_whole)
        return np.where(self.is_latest, order, -1.0)

    def first(self, most: int) -> Integers:
        """The groups' latest rows in the order of reading, and then any earlier ones."""
        return highest(self._urgency, most)

    def leading(self, most: int) -> Integers:
        return highest(self._urgency, most, self.is_latest & self.result.known)

    def labels(self, rows: Integers) -> list[str]:
        named = zip(self.result.labels(rows), self.is_whole[rows], strict=True)
        # A bare number makes a poor title.
        key = shortened(self.result.keys[0]) if self.result.keys else ""
        return [
            WHOLE if is_whole else f"{key} {label}" if label.isdecimal() else label
            for label, is_whole in named
        ]

    def alarms(self, rows: Integers) -> list[str]:
        """Each row's alarm in a word or two, or what became of its last one."""
        words, is_new = self.result.texts("alarm", rows), marked(self.result, "new")[rows]
        if self.is_history:
            return [word or "ended" * bool(past) for word, past in zip(words, self.is_new[rows], strict=True)]
        side, stage = (self.result[PREFIX + name][rows] for name in ("side", "stage"))
        past = {
            (1, SETTLED): "rose, settled",
            (-1, SETTLED): "fell, settled",
            (1, PASSED): "rose, back",
            (-1, PASSED): "fell, back",
        }
        return [
            word + ", new" * bool(new) if word else past.get(pair, "") * bool(shown)
            for word, new, pair, shown in zip(
                words, is_new, zip(side, stage, strict=True), self.has_changed[rows], strict=True
            )
        ]

    def since(self, rows: Integers) -> list[str]:
        """When the latest change began, whether or not its alarm still stands."""
        dates = self.dates("since" if self.is_history else PREFIX + "changed", rows)
        return [
            date * bool(shown or self.is_history)
            for date, shown in zip(dates, self.has_changed[rows], strict=True)
        ]

    @cached_property
    def noun(self) -> Noun:
        return noun_of(self.result, self.result.keys, np.flatnonzero(~self.is_whole))

    def dates(self, name: str, rows: Integers) -> list[str]:
        return [period_name(text, self.unit) for text in self.result.texts(name, rows)]

    @cached_property
    def _periods(self) -> tuple[Integers, Result] | None:
        if self.is_history:
            return self.groups, self.result
        model = self.analysis.model if self.analysis else None
        if not isinstance(model, Replay) or model.history is None:
            return None
        groups, columns = model.history()
        table = with_numbers(nw.from_native(pa.table({})), columns).to_native()
        return groups, Result(table, HISTORIES[not self.result.size.whole])

    @cached_property
    def whole_periods(self) -> Result | None:
        rows = np.flatnonzero(self.is_whole)
        return self.periods(int(rows[0])) if len(rows) else None

    def periods(self, row: int) -> Result | None:
        """The periods of a row's group in time order, as far as they are known."""
        if self._periods is None:
            return None
        groups, history = self._periods
        own = Result(history.table.take(np.flatnonzero(groups == self.groups[row])), history.schema)
        return Result(own.table.take(np.argsort(times(own, "as_of"))), own.schema) if len(own) else None
