"""`date` and `period`: a column of each row's day, week, month, quarter or year, to group by."""

from collections.abc import Callable, Hashable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any, Literal, TypeAlias, cast

import narwhals as nw
import pyarrow as pa
import pyarrow.compute as pc

from outof.checks import Mask, as_choice
from outof.data.arrays import as_text, decoded, distinct, holds_any, is_text
from outof.data.clean.calendars import ORDERS, PERIODS, period_starts
from outof.data.clean.dates import CLOCK, UNIX_DAY
from outof.data.frames import (
    Frame,
    LazyFrame,
    column_names,
    grouped,
    in_database,
    in_memory,
    in_spark,
    with_looked_up,
)
from outof.data.names import as_names, find_column, folded, matches
from outof.data.series import from_arrow, to_arrow
from outof.data.sources import Rows, Source
from outof.errors import InputError
from outof.notes import tell
from outof.wording import option, quoted

Period: TypeAlias = Literal["day", "week", "month", "quarter", "year"]
DateOrder: TypeAlias = Literal["dmy", "mdy"]
# Seconds from 1973 on, or milliseconds from 2001 to 2033.
_UNIX_TIME = r"^([1-9][0-9]{8,9}|1[0-9]{12})(\.[0-9]+)?$"
_FIRST_ROWS = 100
_TRUNCATIONS = {"day": "1d", "week": "1w", "month": "1mo", "quarter": "1q", "year": "1y"}


@dataclass(frozen=True, slots=True)
class Dating:
    """The column of dates, if any, and the period to group by. The new column is named as the period is."""

    date: str | None = None
    period: str | None = None
    date_order: str | None = None

    def __post_init__(self) -> None:
        if self.date is None:
            if self.period is not None or self.date_order is not None:
                given = option("date_order" if self.period is None else "period")
                raise InputError(f"{given} needs {option('date')}, the column that holds the dates.")
            return
        if self.period is None:
            raise InputError(f"{option('date')} needs {option('period')}: {', '.join(PERIODS)}.")
        as_choice("period", self.period, PERIODS)
        if self.date_order is not None:
            as_choice("date_order", self.date_order, ORDERS)

    def keys(self, by: object) -> list[Hashable]:
        """The keys with the period among them: last, unless `by` names it or the dates."""
        keys = self.renamed(by)
        return keys if self.period is None or self.period in keys else [*keys, self.period]

    def renamed(self, given: object) -> list[Hashable]:
        """Names of keys, among which the dates stand for their period."""
        own = [] if self.date is None else [self.date, self.period]
        return [self.period if matches(name, own) else name for name in as_names(given)]

    def undated(self, by: object) -> list[Any]:
        """The keys that both the input and its result have."""
        return [name for name in self.renamed(by) if name != self.period]

    def columns(self, names: Sequence[Any]) -> list[Any]:
        """The columns that the input must have, given those that the other options name."""
        if self.date is None:
            return list(names)
        return [*(name for name in names if not matches(name, [self.period])), self.date]

    def of_result(self) -> "Dating":
        """For an earlier result, whose periods a spreadsheet may have spelled anew."""
        return replace(self, date=self.period)


def with_periods(source: Source, dating: Dating) -> Source:
    """The source with a column of the first day of each row's period, which is null for a blank date."""
    frame, period = source.frame, dating.period
    if period is None:
        return source
    names = column_names(frame)
    name = find_column(dating.date, names, source.name)
    # Some engines take names that differ in case for the same.
    namesakes = [other for other in names if folded(other) == period]
    if others := [other for other in namesakes if other != name]:
        tell(f"{source.name}: the {period} of {quoted(name)} replaces the column {quoted(others[0])}.")
    made = nw.generate_temporary_column_name(8, names)
    if isinstance(frame, nw.DataFrame):
        frame = _in_memory(Rows(source, frame, []), name, made, dating)
    else:
        frame = _in_engine(source, frame, name, made, dating)
    return replace(source, frame=frame.drop(namesakes).rename({made: period}))


def _in_memory(rows: Rows, name: str, made: str, dating: Dating) -> Frame:
    starts = _row_starts(rows, name, dating)
    if rows.frame.implementation.is_pandas_like():
        starts = starts.cast(pa.timestamp("us"))
    return rows.frame.with_columns(from_arrow(made, starts, rows.frame))


def _in_engine(source: Source, frame: LazyFrame, name: str, made: str, dating: Dating) -> LazyFrame:
    """Of spelled dates, the engine finds the distinct days, which are read here, and looks them up."""
    kind, column = frame.collect_schema()[name], nw.col(name)
    if kind in (nw.Date, nw.Datetime):
        # A cast in Polars would give the day in UTC.
        days = column.dt.date() if kind == nw.Datetime else column
        return _truncated(frame.with_columns(days.alias(made)), made, str(dating.period))
    if kind.is_float():
        column = column.fill_nan(None).floor().cast(nw.Int64)
    frame = frame.with_columns(column.cast(nw.String).alias(made))
    first = in_memory(frame.select(made).drop_nulls(made).head(_FIRST_ROWS)).get_column(made)
    frame = frame.with_columns(_without_time(nw.col(made), as_text(to_arrow(first))).alias(made))
    seen = in_memory(grouped(frame, [made], nw.len().alias("rows")).sort(made))
    tallies = to_arrow(seen.get_column("rows")).to_numpy()
    rows = Rows(source, seen.select(nw.col(made).alias(name)), [], tallies)
    starts = _row_starts(rows, name, dating)
    texts, days = as_text(rows.column(name)).filter(starts.is_valid()), starts.drop_null()
    if in_spark(frame):
        from outof.analyses.spark.frames import with_days

        return with_days(frame, made, texts, days)
    return with_looked_up(frame, made, texts, days)


def _truncated(frame: LazyFrame, name: str, period: str) -> LazyFrame:
    """`name` is a plain word. Narwhals has no weeks, though every engine does, and starts them on Monday."""
    if period != "week" or in_database(frame):
        return frame.with_columns(nw.col(name).dt.truncate(_TRUNCATIONS[period]).cast(nw.Date))
    rows, monday = frame.to_native(), f"CAST(date_trunc('week', {name}) AS DATE)"
    if in_spark(frame):
        rows = rows.selectExpr(
            *(f"{monday} AS {name}" if each == name else f"`{each}`" for each in rows.columns)
        )
    elif frame.implementation.is_duckdb():
        rows = rows.project(f"* REPLACE ({monday} AS {name})")
    else:
        rows = rows.with_columns(frame.implementation.to_native_namespace().col(name).dt.truncate("1w"))
    return cast(LazyFrame, nw.from_native(rows))


def _row_starts(rows: Rows, name: str, dating: Dating) -> pa.Array:
    cells, positions = distinct(_as_days(rows, name))
    texts = as_text(cells)
    shorter = nw.from_native(pa.table({"cell": texts})).select(cell=_without_time(nw.col("cell"), texts))
    days, day_of_cell = distinct(to_arrow(shorter.get_column("cell")))

    def report(faulty: Mask, fault: Callable[[int], str]) -> str:
        day_of_row = day_of_cell[positions]
        return rows.report(
            faulty[day_of_row],
            lambda row: f"{quoted(name)} is {rows.cell(name, row)}, {fault(day_of_row[row])}",
        )

    starts = period_starts(
        days.to_pylist(), str(dating.period), dating.date_order, report, f"{rows.source.name}: {quoted(name)}"
    )
    return starts.take(day_of_cell).take(positions)


def _as_days(rows: Rows, name: str) -> pa.Array:
    """The column, with dates in place of times where Arrow can find those by itself."""
    column = rows.column(name)
    if getattr(column.type, "extension_name", None) == "pandas.period":
        # Each prints as its day, its month, its quarter or its year, and a week as its first and last days.
        texts = pa.array(rows.frame.get_column(name).to_native().astype(str), from_pandas=True)
        return pc.replace_substring_regex(texts, "/.*", "")
    column = decoded(column)
    if is_text(column):
        with suppress(pa.ArrowInvalid):
            # A failed cast is slow, so the first rows go ahead.
            column[:_FIRST_ROWS].cast(pa.timestamp("us"))
            column = column.cast(pa.timestamp("us"))
    if not pa.types.is_timestamp(column.type):
        return column
    return (pc.local_timestamp(column) if column.type.tz else column).cast(pa.date32())


def _without_time(text: nw.Expr, examples: pa.Array) -> nw.Expr:
    """One text for all the moments of a day, so that few are left to read. Examples show what to try."""
    day = text.str.replace_all(CLOCK, " ") if holds_any(examples, ":") else text
    if not pc.any(pc.match_substring_regex(examples, _UNIX_TIME)).as_py():
        return day
    number = nw.when(text.str.contains(_UNIX_TIME)).then(text).cast(nw.Float64)
    days = (number / nw.when(number < 1e12).then(86_400.0).otherwise(86_400_000.0)).floor().cast(nw.Int64)
    unix = nw.concat_str(nw.lit(UNIX_DAY), days.cast(nw.String))
    return nw.when(number.is_null()).then(day).otherwise(unix)
