"""`date` and `period`: a column of each row's day, week, month, quarter or year, to group by."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace

import narwhals as nw
import pyarrow as pa
import pyarrow.compute as pc

from outof.checks import Mask
from outof.data.arrays import as_mask, as_text, decoded, distinct, holds_any, is_text
from outof.data.clean.dates import period_starts
from outof.data.engines.dataframes import without_time
from outof.data.engines.lazy import MEMBERS, UNIX_TIME, Lazy, LazyTable
from outof.data.frames import column_of, select, with_numbers
from outof.data.names import folded
from outof.data.rows import Rows
from outof.data.sources import Source
from outof.notes import note
from outof.wording import quoted

_FIRST_ROWS = 100


def with_periods(source: Source, name: str, period: str, order: str | None) -> Source:
    """The source with a column of the first day of each row's period, which is null for a blank date."""
    # Some engines take names that differ in case for the same.
    frame, namesakes = source.frame, [other for other in source.names if folded(other) == period]
    for other in [other for other in namesakes if other != name][:1]:
        template = "{table}: the {period} of {column:q} replaces the column {replaced:q}."
        note("column_replaced", template, table=source.name, period=period, column=name, replaced=other)
    others = [other for other in source.names if other not in namesakes]
    if isinstance(frame, LazyTable):
        return replace(source, frame=_in_engine(source, frame, name, period, order).select([*others, period]))
    starts = _row_starts(Rows(source, frame, []), name, period, order)
    if frame.implementation.is_pandas_like():
        starts = starts.cast(pa.timestamp("us"))
    return replace(source, frame=with_numbers(select(frame, others), {period: starts}))


def _in_engine(source: Source, table: Lazy, name: str, period: str, order: str | None) -> Lazy:
    """Of spelled dates, the engine finds the distinct days, which are read here, and looks them up."""
    if table.schema[name] in (nw.Date, nw.Datetime):
        return table.with_period(period, name, period)
    table = table.with_text(period, name)
    first = table.select([period]).where(period, pa.nulls(1), keep=False).collect(_FIRST_ROWS)
    table = table.without_time(period, **_spellings(as_text(column_of(first, period))))
    seen = table.tallied([period]).collect().sort(period)
    rows = Rows(source, seen.select(period).rename({period: name}), [], column_of(seen, MEMBERS).to_numpy())
    starts = _row_starts(rows, name, period, order)
    return table.with_days(period, as_text(rows.column(name)).filter(starts.is_valid()), starts.drop_null())


def _spellings(examples: pa.Array) -> dict[str, bool]:
    """Which kinds of time are worth taking off, so that few distinct texts are left to read."""
    has_unix = pc.any(pc.match_substring_regex(examples, UNIX_TIME)).as_py()
    return {"clock": holds_any(examples, ":"), "unix": bool(has_unix)}


def _row_starts(rows: Rows, name: str, period: str, order: str | None) -> pa.Array:
    cells, positions = distinct(_as_days(rows, name))
    days, day_of_cell = distinct(_without_times(as_text(cells)))
    files = rows.source.origin.files
    in_files = (
        as_mask(pc.is_in(days, _without_times(file.labels(name)))) for file in files if len(files) > 1
    )

    def report(faulty: Mask, fault: Callable[[int], str]) -> str:
        day_of_row = day_of_cell[positions]
        return rows.report(
            faulty[day_of_row],
            lambda row: f"{quoted(name)} is {rows.cell(name, row)}, {fault(day_of_row[row])}",
        )

    starts = period_starts(
        days.to_pylist(), period, order, report, rows.source.name + f": {quoted(name)}", in_files
    )
    return starts.take(day_of_cell).take(positions)


def _without_times(texts: pa.Array) -> pa.Array:
    if not any((spellings := _spellings(texts)).values()):
        return texts
    shorter = without_time(nw.col("cell"), **spellings)
    return column_of(nw.from_native(pa.table({"cell": texts})).select(cell=shorter), "cell")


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
    return _local_days(column) if column.type.tz else column.cast(pa.date32())


def _local_days(times: pa.Array) -> pa.Array:
    try:
        return pc.local_timestamp(times).cast(pa.date32())
    except pa.ArrowInvalid:
        # On Windows, Arrow may find no time zones, though Python does. Days start on a quarter of an hour.
        in_utc = times.cast(pa.timestamp(times.type.unit))
        quarters, positions = distinct(pc.floor_temporal(in_utc, 15, "minute"))
        moments = quarters.cast(times.type).to_pylist()
        return pa.array([moment and moment.date() for moment in moments], pa.date32()).take(positions)
