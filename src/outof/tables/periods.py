"""`date` and `period`: a column of each row's day, week, month, quarter or year, to group by."""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal, TypeAlias, get_args

import narwhals as nw
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from outof.checks import InputError, as_choice
from outof.tables.arrays import Mask, as_text, decoded, distinct
from outof.tables.columns import as_names, find_column, folded, matches
from outof.tables.dates import CLOCK, UNIX_DAY, Reading, read_date
from outof.tables.engines import Frame, LazyFrame, from_arrow, in_memory, in_spark, to_arrow, with_looked_up
from outof.tables.numbers import BLANKS, plain
from outof.tables.sources import Rows, Source
from outof.tables.wording import note, option, quoted

Period: TypeAlias = Literal["day", "week", "month", "quarter", "year"]
DateOrder: TypeAlias = Literal["dmy", "mdy"]
PERIODS: tuple[str, ...] = get_args(Period)
_ORDERS: tuple[str, ...] = get_args(DateOrder)
_TRUNCATIONS = {"day": "1d", "month": "1mo", "quarter": "1q", "year": "1y"}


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
            as_choice("date_order", self.date_order, _ORDERS)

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
    names = frame.collect_schema().names()
    name = find_column(dating.date, names, source.name)
    # Some engines take names that differ in case for the same.
    namesakes = [other for other in names if folded(other) == period]
    if others := [other for other in namesakes if other != name]:
        note(f"{source.name}: the {period} of {quoted(name)} replaces the column {quoted(others[0])}.")
    made = nw.generate_temporary_column_name(8, names)
    if isinstance(frame, nw.DataFrame):
        frame = _in_memory(Rows(source, frame, []), name, made, dating)
    else:
        frame = _in_engine(source, frame, name, made, dating)
    return replace(source, frame=frame.drop(namesakes).rename({made: period}))


def _in_memory(rows: Rows, name: str, made: str, dating: Dating) -> Frame:
    column = rows.column(name)
    if getattr(column.type, "extension_name", None) == "pandas.period":
        # Each prints as its days, its month, its quarter or its year, and a week as its first and last days.
        texts = rows.frame.get_column(name).to_native().astype(str)
        column = pc.replace_substring_regex(pa.array(texts, pa.large_string(), from_pandas=True), "/.*", "")
    elif pa.types.is_timestamp(kind := decoded(column).type):
        column = (pc.local_timestamp(decoded(column)) if kind.tz else decoded(column)).cast(pa.date32())
    cells, positions = distinct(column)
    days = nw.from_native(pa.table({"cell": as_text(cells)})).select(_without_time(nw.col("cell")))
    days, day_of_cell = distinct(to_arrow(days.to_dict().popitem()[1]))

    def report(faulty: Mask, fault: Callable[[int], str]) -> str:
        day_of_row = day_of_cell[positions]
        return rows.report(
            faulty[day_of_row],
            lambda row: f"{quoted(name)} is {rows.cell(name, row)}, {fault(day_of_row[row])}",
        )

    starts = _starts(days.to_pylist(), dating, report, f"{rows.source.name}: {quoted(name)}")
    if rows.frame.implementation.is_pandas_like():
        starts = starts.cast(pa.timestamp("us"))
    return rows.frame.with_columns(from_arrow(made, starts.take(day_of_cell).take(positions), rows.frame))


def _in_engine(source: Source, frame: LazyFrame, name: str, made: str, dating: Dating) -> LazyFrame:
    """The engine finds the distinct days, which are read here, and then looks each row's up."""
    kind, column = frame.collect_schema()[name], nw.col(name)
    if kind in (nw.Date, nw.Datetime):
        column = column.cast(nw.Date)
        if dating.period in _TRUNCATIONS:
            return frame.with_columns(
                column.dt.truncate(_TRUNCATIONS[dating.period]).cast(nw.Date).alias(made)
            )
        day = column.cast(nw.String)
    elif kind.is_float():
        day = _without_time(column.fill_nan(None).floor().cast(nw.Int64).cast(nw.String))
    else:
        day = _without_time(column.cast(nw.String))
    frame = frame.with_columns(day.alias(made))
    seen = in_memory(frame.group_by(made).agg(nw.len().alias("rows")).sort(made))
    tallies = to_arrow(seen.get_column("rows")).to_numpy()
    rows = Rows(source, seen.select(nw.col(made).alias(name)), [], tallies)

    def report(faulty: Mask, fault: Callable[[int], str]) -> str:
        return rows.report(faulty, lambda row: f"{quoted(name)} is {rows.cell(name, row)}, {fault(row)}")

    days = as_text(rows.column(name))
    starts = _starts(days.to_pylist(), dating, report, f"{source.name}: {quoted(name)}")
    days, starts = days.filter(starts.is_valid()), starts.drop_null()
    if in_spark(frame):
        from outof.tables.spark.frames import with_days

        return with_days(frame, made, days, starts)
    return with_looked_up(frame, made, days, starts)


def _without_time(text: nw.Expr) -> nw.Expr:
    """One text for all the moments of a day, so that few are left to read."""
    number = nw.when(text.str.contains(r"^([1-9]\d{8,9}|1\d{12})(\.\d+)?$")).then(text).cast(nw.Float64)
    days = (number / nw.when(number < 1e12).then(86_400).otherwise(86_400_000)).floor().cast(nw.Int64)
    unix = nw.concat_str(nw.lit(UNIX_DAY), days.cast(nw.String))
    return nw.when(number.is_null()).then(text.str.replace_all(CLOCK, " ")).otherwise(unix)


def _starts(
    texts: list[str | None], dating: Dating, report: Callable[[Mask, Callable[[int], str]], str], column: str
) -> pa.Array:
    """The first day of each text's period. `report` quotes the rows of some texts, each with its fault."""
    cells = list(map(plain, texts))
    readings, period = list(map(read_date, cells)), dating.period
    known = np.array([cell not in BLANKS and cell != "nat" for cell in cells], bool)
    days = {order: np.array([getattr(each, order) for each in readings], "M8[D]") for order in _ORDERS}
    unfit = {order: known & np.isnat(days[order]) for order in _ORDERS}
    if (no_date := unfit["dmy"] & unfit["mdy"]).any():
        raise InputError(
            f"{report(no_date, lambda at: 'which is not a date')}\nWrite dates as in 2024-12-31, or leave "
            f"such rows out with {option('drop')}."
        )
    if (
        coarse := known & np.array([each.span not in ("day", *_within(period)) for each in readings], bool)
    ).any():
        fault = report(coarse, lambda at: f"a whole {readings[at].span}, which lies in no one {period}")
        raise InputError(f"{fault}\nChoose another {option('period')}, or give each row its day.")
    order = dating.date_order or min(_ORDERS, key=lambda order: unfit[order].sum())
    if unfit[order].any():
        first = "day" if order == "dmy" else "month"
        why = option("date_order", order) + " says" if dating.date_order else "other rows have it"
        fault = report(unfit[order], lambda at: f"which is no date with the {first} first, as {why}")
        raise InputError(f"{fault}\nWrite every date in one order, best as in 2024-12-31.")
    starts = _first_days(days[order], period)
    if dating.date_order is None:
        _refuse_year_first(readings, days[order], report)
        if order == "dmy" and not unfit["mdy"].any():
            _refuse_ambiguous(known & (starts != _first_days(days["mdy"], period)), days, report)
    for assumed in sorted({each.assumed for each in readings if each.assumed}):
        found = days[order][[each.assumed == assumed for each in readings]]
        note(f"{column} holds numbers, which were read as {assumed}: {found.min()} to {found.max()}.")
    return pa.array(starts, pa.date32(), from_pandas=True)


def _within(period: str | None) -> Sequence[str]:
    """The spans that lie wholly in such a period. A week may straddle two months."""
    return ["week"] if period == "week" else PERIODS[2 : PERIODS.index(period) + 1]


def _first_days(days: Any, period: str | None) -> Any:
    if period == "week":
        # Weeks start on Monday, as in ISO 8601. Day 0 was a Thursday.
        return days - (days.astype(np.int64) + 3) % 7
    starts = days.astype({"day": "M8[D]", "year": "M8[Y]"}.get(str(period), "M8[M]"))
    return (starts - starts.astype(np.int64) % 3 if period == "quarter" else starts).astype("M8[D]")


def _refuse_ambiguous(in_doubt: Mask, days: dict[str, Any], report: Callable[..., str]) -> None:
    if in_doubt.any():
        fault = report(in_doubt, lambda at: f"which is {days['dmy'][at]} or {days['mdy'][at]}")
        raise InputError(
            f"{fault}\nNo date in the column shows which comes first. Pass {option('date_order', 'dmy')} "
            f"for the day or {option('date_order', 'mdy')} for the month."
        )


def _refuse_year_first(readings: Sequence[Reading], days: Any, report: Callable[..., str]) -> None:
    """Read day first, a month of 24-01-31 and the like would spread over thirty years."""
    other = np.array([each.ymd for each in readings], "M8[D]")
    known = ~np.isnat(days)
    if known.any() and not np.isnat(other[known]).any() and np.ptp(other[known]) < np.ptp(days[known]):
        fault = report(known, lambda at: f"which is {days[at]}, or with the year first {other[at]}")
        raise InputError(
            f"{fault}\nIf the year comes first, write it in four digits. If it comes last, pass "
            f"{option('date_order', 'dmy')} or {option('date_order', 'mdy')}."
        )
