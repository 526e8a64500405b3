"""With `date` and `previous`, no day is counted twice.

A result by day names its days. With `previous`, one by a longer period gains `as_of`,
the last day that each row has taken in, so that further days can be told from the same ones again. What the
earlier result held travels beside the sums, and so the guard works wherever they are added up.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple, get_args

import numpy as np
import pyarrow as pa

from outof.analyses.rates.options import RatesOptions
from outof.checks import FloatArray
from outof.data.aggregate.aggregates import Aggregates
from outof.data.arrays import as_doubles
from outof.data.engines.lazy import LazyTable
from outof.data.frames import Columns, column_of, select
from outof.data.options import Period
from outof.data.rows import Rows
from outof.data.sources import Source
from outof.errors import InputError
from outof.notes import note, quietly
from outof.wording import counted, option

AS_OF, _EARLIER = "as_of", "earlier_"
_LONGEST = {"day": 0, "week": 6, "month": 31, "quarter": 92, "year": 366}


class Span(NamedTuple):
    """The first and the last day of the new rows, counted from 1970."""

    first: float = np.inf
    last: float = -np.inf


def span_of(source: Source, options: RatesOptions) -> Span:
    """By day, the keys say as much. A date that names a whole month or the like stands for its first day."""
    periods: tuple[str, ...] = get_args(Period)
    name = str(options.date if options.date in source.names else options.period)
    for period in periods[: periods.index(str(options.period)) + 1] if options.period != "day" else ():
        try:
            days = _days(source, name, period, options.date_order)
        except InputError:
            continue
        return Span(float(np.nanmin(days, initial=np.inf)), float(np.nanmax(days, initial=-np.inf)))
    return Span(-np.inf, np.inf)


def _days(source: Source, name: str, period: str, order: str | None) -> FloatArray:
    from outof.data.clean.periods import with_periods

    table = source.frame
    table = table.select([name]) if isinstance(table, LazyTable) else select(table, [name])
    with quietly():
        table = with_periods(replace(source, frame=table), name, period, order).frame
    return _numbers(
        column_of(table.tallied([period]).collect() if isinstance(table, LazyTable) else table, period)
    )


def _numbers(dates: pa.Array) -> FloatArray:
    return as_doubles(dates.cast(pa.date32()).cast(pa.int32()))


def marked_as_new(sums: Aggregates) -> Aggregates:
    """With the sums that an earlier result has, since Spark stacks only tables with the same columns."""
    names = [name for name in ("count", "total", "missing", "expected") if name in sums.sums]
    return sums.with_sums({_EARLIER + name: np.zeros(len(sums)) for name in (*names, AS_OF)})


def marked_as_earlier(
    sums: Aggregates, earlier: Source, keys: Sequence[str], options: RatesOptions
) -> Aggregates:
    """An earlier result's sums with a copy of each, and how many days of each period it had, or else 0."""
    days: FloatArray = np.zeros(len(sums))
    if AS_OF in earlier.names and options.period != "day":
        frame = earlier.collect([*keys, AS_OF])
        starts = _numbers(column_of(frame, str(options.period)))
        ends = _days(Source(frame, earlier.name), AS_OF, "day", options.date_order)
        days = Aggregates(select(frame, keys), {AS_OF: np.nan_to_num(ends - starts + 1)}).pooled()[AS_OF]
    return sums.with_sums({_EARLIER + name: values for name, values in {**sums.sums, AS_OF: days}.items()})


def without_repeats(
    table: str, sums: Aggregates, span: Span, options: RatesOptions
) -> tuple[Aggregates, Columns]:
    """The sums without any new rows that repeat earlier ones, and any column `as_of`."""
    period = str(options.period)
    starts = _numbers(column_of(sums.keys, period))
    earlier = {
        name.removeprefix(_EARLIER): each for name, each in sums.sums.items() if name.startswith(_EARLIER)
    }
    days = earlier.pop(AS_OF)
    before = np.where((days > 0) | (period == "day"), starts + days - 1, np.nan)
    count, total = (sums[name] - earlier[name] for name in ("count", "total"))
    # A part of an exposure is found by subtraction, which rounds.
    is_same = (count == earlier["count"]) & np.isclose(total, earlier["total"], rtol=1e-12, atol=0)
    in_both = (total > 0) & (earlier["total"] > 0) & (not options.allow_repeats)
    overlaps = in_both if period == "day" else in_both & (span.first <= before)
    # A first result has no `as_of`. The new rows may hold its days only if they reach its counts everywhere.
    unknown = in_both & np.isnan(before)
    has_grown = (count >= earlier["count"]) & (total >= earlier["total"]) & (span.first < span.last)
    if (is_same | has_grown)[unknown].all():
        overlaps = overlaps | unknown
    if (differs := overlaps & ~is_same).any():
        at, describe, others = int(np.argmax(differs)), options.size.describe, int(differs.sum()) - 1
        raise InputError(
            Rows(Source(sums.keys, table), sums.keys, sums.keys.columns).where(at)
            + f": the rows give {describe(count[at], total[at])}, from days for which the earlier result has "
            f"{describe(earlier['count'][at], earlier['total'][at])} already."
            + f" {counted(others, 'more row of the result is', 'more rows of the result are')} like it."
            * bool(others)
            + f"\nGive only the new days, or all the rows without {option('previous')}. If these are further "
            f"cases, and none was counted before, pass {option('allow_repeats', True)}."
        )
    if overlaps.any():
        note(
            "already_counted",
            "{table}: the counts for {rows:row|rows} of the result repeat those of the earlier one, and were "
            "not added again. If they are further cases, pass {@allow_repeats=True}.",
            table=table,
            rows=int(overlaps.sum()),
        )
        sums = sums.with_sums({name: np.where(overlaps, each, sums[name]) for name, each in earlier.items()})
    latest = np.where(total > 0, np.fmax(before, np.minimum(span.last, _ends(starts, period))), before)
    lacking = np.isnan(latest)
    dates = pa.array(np.where(lacking, 0, latest).astype(np.int32), mask=lacking).cast(pa.date32())
    return sums, {} if period == "day" else {AS_OF: dates.cast(column_of(sums.keys, period).type)}


def _ends(starts: FloatArray, period: str) -> FloatArray:
    """Each period's last day."""
    later = starts + _LONGEST[period]
    if period in ("day", "week"):
        return later
    return np.nan_to_num(later).astype("M8[D]").astype("M8[M]").astype("M8[D]").astype(float) - 1
