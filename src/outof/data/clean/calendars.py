"""From a column's distinct dates to their periods, in the one order of day and month that fits them all."""

from collections.abc import Callable, Sequence
from typing import TypeAlias, get_args

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from outof.checks import Mask
from outof.data.clean.dates import Reading, read_date
from outof.data.clean.numbers import BLANKS, plain
from outof.data.options import DateOrder, Period
from outof.errors import InputError
from outof.notes import note
from outof.wording import option

PERIODS, ORDERS = get_args(Period), get_args(DateOrder)
Days: TypeAlias = NDArray[np.datetime64]
Report: TypeAlias = Callable[[Mask, Callable[[int], str]], str]


def period_starts(
    texts: list[str | None], period: str, date_order: str | None, report: Report, column: str
) -> pa.Array:
    """The first day of each text's period. `report` quotes the rows of some texts, each with its fault."""
    cells = list(map(plain, texts))
    readings = list(map(read_date, cells))
    known = np.array([cell not in BLANKS and cell != "nat" for cell in cells], bool)
    days = {order: np.array([getattr(each, order) for each in readings], "M8[D]") for order in ORDERS}
    unfit = {order: known & np.isnat(days[order]) for order in ORDERS}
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
    order = date_order or min(ORDERS, key=lambda order: unfit[order].sum())
    if unfit[order].any():
        first = "day" if order == "dmy" else "month"
        why = option("date_order", order) + " says" if date_order else "other rows have it"
        fault = report(unfit[order], lambda at: f"which is no date with the {first} first, as {why}")
        raise InputError(f"{fault}\nWrite every date in one order, best as in 2024-12-31.")
    starts = _first_days(days[order], period)
    if date_order is None:
        _refuse_year_first(readings, days[order], report)
        if order == "dmy" and not unfit["mdy"].any():
            _refuse_ambiguous(known & (starts != _first_days(days["mdy"], period)), days, report)
    for assumed in sorted({each.assumed for each in readings if each.assumed}):
        found = days[order][[each.assumed == assumed for each in readings]]
        template = "{column} holds numbers, which were read as {assumed}: {first} to {last}."
        note(
            "numbers_as_dates", template, column=column, assumed=assumed, first=found.min(), last=found.max()
        )
    return pa.array(starts, pa.date32(), from_pandas=True)


def _within(period: str) -> Sequence[str]:
    """The spans that lie wholly in such a period. A week may straddle two months."""
    return ["week"] if period == "week" else PERIODS[2 : PERIODS.index(period) + 1]


def _first_days(days: Days, period: str) -> Days:
    if period == "week":
        # Weeks start on Monday, as in ISO 8601. Day 0 was a Thursday.
        return days - (days.astype(np.int64) + 3) % 7
    starts = days.astype({"day": "M8[D]", "year": "M8[Y]"}.get(period, "M8[M]"))
    return (starts - starts.astype(np.int64) % 3 if period == "quarter" else starts).astype("M8[D]")


def _refuse_ambiguous(in_doubt: Mask, days: dict[str, Days], report: Report) -> None:
    if in_doubt.any():
        fault = report(in_doubt, lambda at: f"which is {days['dmy'][at]} or {days['mdy'][at]}")
        raise InputError(
            f"{fault}\nNo date in the column shows which comes first. Pass {option('date_order', 'dmy')} "
            f"for the day or {option('date_order', 'mdy')} for the month."
        )


def _refuse_year_first(readings: Sequence[Reading], days: Days, report: Report) -> None:
    """Read day first, a month of 24-01-31 and the like would spread over thirty years."""
    other = np.array([each.ymd for each in readings], "M8[D]")
    known = ~np.isnat(days)
    if np.isnat(other[known]).any() or (other == days)[known].all():
        return
    if np.ptp(other[known]) <= np.ptp(days[known]):
        fault = report(known, lambda at: f"which is {days[at]}, or with the year first {other[at]}")
        raise InputError(
            f"{fault}\nIf the year comes first, write it in four digits. If it comes last, pass "
            f"{option('date_order', 'dmy')} or {option('date_order', 'mdy')}."
        )
