"""A finished table with what is known of it, read for a summary."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from outof.checks import FloatArray, Integers, Mask
from outof.data.arrays import as_doubles, as_mask, as_text, contiguous, decoded, distinct, is_text
from outof.data.names import as_names
from outof.data.sizes import EXPOSURE, TOTAL, Size
from outof.errors import InputError
from outof.notes import Note
from outof.views.formatting import (
    Scale,
    Show,
    and_list,
    interval_title,
    period_name,
    scale_for,
    shortened,
    span,
)
from outof.wording import quoted

if TYPE_CHECKING:
    from outof.distributions.mixture import Belief

# The keys in a row's label, and in a table. One made without `by` may keep many more, which would be clutter.
_MOST_IN_LABEL, MOST_KEYS = 4, 8
_LONGEST_NAME, _ALL_CASES = 60, "all cases"
# Each period begins on the first day of one of NumPy's units, and lasts for so many of them.
_PERIODS = {"day": ("D", 1), "week": ("D", 1), "month": ("M", 1), "quarter": ("M", 3), "year": ("Y", 1)}


class Schema(NamedTuple):
    """The columns by which a kind of result is recognised.

    Attributes:
        columns: Those that it always has, with spaces between them. The first is the one after the keys.
        estimate: The one that is empty just where a row has no figures.
        key: A key that it always has, if any.
    """

    columns: str
    estimate: str
    key: str | None = None

    def fits(self, names: Sequence[str]) -> bool:
        own = self.columns.split()
        if own[0] not in names or (self.key and self.key not in names):
            return False
        return set(own) <= set(names[names.index(own[0]) :])


class Estimates(NamedTuple):
    """Some rows' estimates and limits, as numbers and as text. `sources` says what each was made from."""

    rows: Integers
    labels: list[str]
    value: FloatArray
    lower: FloatArray
    upper: FloatArray
    shown: list[str]
    limits: list[str]
    sources: list[str]

    def sentences(self, interval: str) -> list[str]:
        """`North: 33.3% (95% interval 10.9% to 61.0%), from 3 out of 10.`"""
        return [
            f"{label}: {shown} ({interval} {limits or 'unknown'}), from {source}."
            for label, shown, limits, source in zip(
                self.labels, self.shown, self.limits, self.sources, strict=True
            )
        ]


@dataclass(frozen=True, eq=False)
class Result:
    """A table of figures, with whichever of its options and notes are known.

    `is_original` says that it is the table that its function returned. Any other may have lost rows or its
    order, and an option that is absent is then unknown, not at its default.
    """

    table: pa.Table
    schema: Schema
    options: Mapping[str, object] = field(default_factory=dict)
    notes: Sequence[Note | str] = ()
    is_original: bool = False
    _numbers: dict[str, FloatArray] = field(default_factory=dict, init=False, repr=False)
    _periods: dict[str, bool] = field(default_factory=dict, init=False, repr=False)

    def __len__(self) -> int:
        return len(self.table)

    def __contains__(self, name: str) -> bool:
        return name in self.own

    def __getitem__(self, name: str) -> FloatArray:
        """A column of numbers, with NaN for none. A result read back from a text file holds them as text."""
        if name not in self._numbers:
            column = decoded(contiguous(self.table[name]))
            if is_text(column):
                column = pc.if_else(pc.equal(column, ""), None, column)
            try:
                self._numbers[name] = as_doubles(column)
            except (pa.ArrowInvalid, pa.ArrowNotImplementedError):
                raise InputError(f"The result's column {quoted(name)} must hold numbers.") from None
        return self._numbers[name]

    @cached_property
    def keys(self) -> list[str]:
        names: list[str] = self.table.column_names
        return names[: names.index(self.schema.columns.split()[0])]

    @property
    def shown_keys(self) -> list[str]:
        return self.keys[:MOST_KEYS]

    @cached_property
    def own(self) -> list[str]:
        """The columns after the keys."""
        return list(self.table.column_names[len(self.keys) :])

    @cached_property
    def size(self) -> Size:
        return EXPOSURE if "exposure" in self else TOTAL

    @cached_property
    def known(self) -> Mask:
        """The rows that have estimates."""
        return np.logical_not(np.isnan(self[self.schema.estimate]))

    @cached_property
    def flagged(self) -> Mask:
        return self.is_filled("flag") if "flag" in self else np.zeros(len(self), bool)

    def stated(self, option: str) -> float | None:
        """An option's value, if it is known and is a number."""
        value = self.options.get(option)
        return float(value) if isinstance(value, int | float | np.floating) else None

    @property
    def side(self) -> str:
        return str(self.options.get("side", "both"))

    @property
    def interval_title(self) -> str:
        return interval_title(self.stated("level"), self.side)

    @property
    def false_share(self) -> str:
        """How many of the flags are false, in words."""
        fdr = self.stated("fdr")
        return "a small share" if fdr is None else f"at most {100 * fdr:.12g}%"

    def holds(self, name: str, *words: str) -> Mask:
        """Where a column of text has one of these words."""
        text = as_text(contiguous(self.table[name]))
        return as_mask(pc.is_in(text, pa.array(words, text.type)))

    def is_filled(self, name: str) -> Mask:
        return as_mask(pc.not_equal(as_text(contiguous(self.table[name])), ""))

    def texts(self, name: str, rows: Integers, blank: str = "") -> list[str]:
        cells = as_text(contiguous(self.table[name]).take(rows)).to_pylist()
        if self.holds_periods(name):
            cells = [cell and period_name(cell, name) for cell in cells]
        return [shortened(cell) if cell else blank for cell in cells]

    def days(self, key: str) -> FloatArray:
        """Since 1970. They are all NaN for a column of anything but dates."""
        column = decoded(contiguous(self.table[key]))
        try:
            dates = column if pa.types.is_temporal(column.type) else as_text(column).cast(pa.timestamp("us"))
            return as_doubles(dates.cast(pa.date32()).cast(pa.int32()))
        except (pa.ArrowInvalid, pa.ArrowNotImplementedError):
            return np.full(len(column), np.nan)

    def holds_periods(self, key: str) -> bool:
        """Whether the key is named for a period, such as `month`, and holds those periods' first days."""
        if key in _PERIODS and key not in self._periods:
            days, (unit, length) = self.days(key), _PERIODS[key]
            dates = days[~np.isnan(days)].astype(np.int64).astype("datetime64[D]")
            starts = dates.astype(f"datetime64[{length}{unit}]").astype(dates.dtype)
            self._periods[key] = bool(len(dates)) and np.array_equal(dates, starts)
        return self._periods.get(key, False)

    @cached_property
    def chosen_keys(self) -> list[str]:
        """The keys that the user chose to group by. Any others were only carried over from the input."""
        if not self.is_original:
            return self.keys[:MOST_KEYS]
        named = [name for option in ("by", "within", "period") for name in as_names(self.options.get(option))]
        return [key for key in self.keys if key in named]

    def distinct(self, keys: Sequence[str], rows: Integers | None = None) -> int:
        """How many different groups these keys make."""
        return int(np.count_nonzero(np.bincount(self.codes(keys)[slice(None) if rows is None else rows])))

    def varying(self, keys: Sequence[str], rows: Integers | None = None) -> list[str]:
        """Those of the keys that have several values. Mostly the first and last rows show that."""
        ends = np.array([0, len(self) - 1])[: len(self)] if rows is None else np.append(rows[:1], rows[-1:])
        return [
            key
            for key in keys
            if len(as_text(contiguous(self.table[key]).take(ends)).unique()) > 1
            or self.distinct([key], rows) > 1
        ]

    def labels(self, rows: Integers, keys: Sequence[str] | None = None) -> list[str]:
        """What each row is called."""
        names = (self.shown_keys if keys is None else keys)[:_MOST_IN_LABEL]
        if not names:
            return ["All" if len(self) == 1 or keys is not None else f"Row {row + 1:,}" for row in rows]
        columns = (self.texts(name, rows, "(blank)") for name in names)
        return [" · ".join(cells) for cells in zip(*columns, strict=True)]

    def codes(self, keys: Sequence[str]) -> Integers:
        """The rows numbered from 0 by these keys, in order of appearance."""
        codes = np.zeros(len(self), np.int64)
        for key in keys:
            labels, places = distinct(as_text(contiguous(self.table[key])))
            codes = distinct(pa.array(codes * len(labels) + places))[1].astype(np.int64)
        return codes

    @cached_property
    def scale(self) -> Scale:
        """For the rates, with the decimals that nine in ten intervals need, flagged or not."""
        rates = self[self.schema.estimate]
        widths = 4 * self["std"] if "std" in self else self["upper"] - self["lower"]
        some = [widths[chosen] for chosen in (widths > 0, self.flagged & (widths > 0))]
        typical = [float(np.median(rates[rates > 0]))] if not self.size.whole and (rates > 0).any() else []
        return scale_for(self.size, typical, [float(np.quantile(part, 0.1)) for part in some if len(part)])

    def typical_scale(self, size: Size, name: str) -> Scale:
        """For the column `name`, with the decimals that its middling interval needs."""
        widths = self[f"{name}_upper"] - self[f"{name}_lower"]
        return scale_for(size, [], [float(np.median(widths[widths > 0]))] if (widths > 0).any() else [])

    @property
    def per(self) -> str:
        """What follows the title of a column of rates."""
        return "" if self.size.whole else f" per {self.scale.per:,.0f}"

    def named(self, option: str) -> str:
        """The column or label that an option gave, if it is known."""
        names = [shortened(str(name), _LONGEST_NAME) for name in as_names(self.options.get(option))]
        return and_list(names, _MOST_IN_LABEL)

    @cached_property
    def count_names(self) -> tuple[str, str]:
        """What the user calls the events and their total or exposure. Each is empty if it is not known."""
        count, outcome, event = map(self.named, ("count", "outcome", "event"))
        if count and (size := self.named("total") or self.named("exposure")):
            return count, size
        if count and (failures := self.named("failures")):
            return count, f"{count} + {failures}"
        if outcome and ("exposure" in self.options or not self.is_original):
            return f"{outcome} = {event}" if event else outcome, _ALL_CASES
        return "", ""

    @property
    def count_titles(self) -> tuple[str, str]:
        count, size = self.count_names
        return count or "Count", "Cases" if size == _ALL_CASES else size or self.size.name.capitalize()

    @property
    def counted(self) -> str:
        """`deaths out of cases` or `falls per 1,000 bed_days`. It is empty for unnamed counts of a total."""
        count, size = self.count_names
        if not self.per:
            return f"{count} out of {size}" if count else ""
        per = (
            " per unit of" if self.per == " per 1" else self.per + " of" * (not size and not self.size.whole)
        )
        unit = "cases" if self.size.whole and size in ("", _ALL_CASES) else size or "exposure"
        return f"{count or 'events'}{per} {unit}"

    @property
    def rate_title(self) -> str:
        return self.title_of("Rate")

    def title_of(self, figure: str) -> str:
        """`Adjusted rate: deaths out of cases`."""
        return f"{figure}: {self.counted}" if self.counted else figure

    def counts(self, rows: Integers) -> list[str]:
        """`3 out of 10` for each row."""
        return list(map(self.size.describe, self["count"][rows], self[self.size.name][rows]))

    def limits(self, name: str) -> tuple[FloatArray, FloatArray]:
        """Those of the column `name`: its own if it has any, or else `lower` and `upper`."""
        prefix = f"{name}_" if f"{name}_lower" in self else ""
        return self[f"{prefix}lower"], self[f"{prefix}upper"]

    def beliefs(self, posterior: "Belief") -> "Callable[[Integers], Belief]":
        """A function for any rows' beliefs, out of a posterior that has one for each row with estimates."""
        return lambda rows: posterior[(np.cumsum(self.known) - 1)[rows]]

    def estimates(self, rows: Integers, name: str, show: Show, sources: list[str] | None = None) -> Estimates:
        value, lower, upper = (values[rows] for values in (self[name], *self.limits(name)))
        limits = [span(show, low, high, self.side) for low, high in zip(lower, upper, strict=True)]
        sources = self.counts(rows) if sources is None else sources
        return Estimates(rows, self.labels(rows), value, lower, upper, [*map(show, value)], limits, sources)


def how_many(chosen: Mask) -> int:
    return int(np.count_nonzero(chosen))


def is_tied(values: FloatArray | Integers, value: float) -> Mask:
    """Which values equal this one, up to rounding error."""
    return np.isclose(values, value, rtol=1e-9, atol=0)


def first_rows(codes: Integers) -> Integers:
    """The first row with each code."""
    first = np.zeros(int(codes.max(initial=-1)) + 1, np.int64)
    first[codes[::-1]] = np.arange(len(codes))[::-1]
    return first


def highest(values: FloatArray | Integers, most: int, among: Mask | None = None) -> Integers:
    """The rows with the highest values, highest first. NaN is last, and ties keep the table's order."""
    rows = np.arange(len(values)) if among is None else np.flatnonzero(among)
    costs = np.where(np.isnan(values[rows]), np.inf, -values[rows])
    if 0 < most < len(rows):
        kept = costs <= np.partition(costs, most - 1)[most - 1]
        rows, costs = rows[kept], costs[kept]
    return rows[np.argsort(costs, kind="stable")[: max(most, 0)]]
