"""From a column's distinct dates, however they are spelled, to their periods."""

import re
import unicodedata
from collections.abc import Callable, Iterable, Sequence
from datetime import date, timedelta
from itertools import chain
from typing import NamedTuple, TypeAlias, get_args

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from outof.checks import Mask
from outof.data.clean.numbers import BLANKS, plain
from outof.data.engines.lazy import UNIX_DAY
from outof.data.options import DateOrder, Period
from outof.errors import InputError
from outof.notes import note
from outof.wording import option

# In English, German, French, Spanish, Italian, Dutch and Portuguese. Three letters or more of one will do.
_MONTHS = (
    "january januar janner janvier enero gennaio januari janeiro",
    "february februar fevrier febrero febbraio februari fevereiro",
    "march marz maerz mrz mars marzo maart mrt marco",
    "april avril abril aprile",
    "may mai mayo maggio mei maio",
    "june juni juin junio giugno junho",
    "july juli juillet julio luglio julho",
    "august aout agosto augustus",
    "september septembre septiembre settembre setembro",
    "october oktober octobre octubre ottobre outubro",
    "november novembre noviembre novembro",
    "december dezember decembre diciembre dicembre dezembro",
)
_FILLER = re.compile(
    r"^(mon|tue|wed|thu|fri|sat|sun)[a-z]*|(?<=\d)(st|nd|rd|th|er)\b|\b(of|de)\b|[年月日년월일]"
)
_ISO = re.compile(r"(\d{4})-(\d\d)-(\d\d)")
_YEAR_LAST = re.compile(r"([0-9][0-9]?)[-./]([0-9][0-9]?)[-./]([0-9]{4})")
_COMPACT = re.compile(r"((?:19|20)\d\d)(\d\d)(\d\d)(?:t?\d{4}(?:\d\d)?z?)?")
# A spreadsheet counts days from here. Five digits cover 1927 to 2173.
_DAY_ZERO = date(1899, 12, 30)
PERIODS, ORDERS = get_args(Period), get_args(DateOrder)
Days: TypeAlias = NDArray[np.datetime64]
Report: TypeAlias = Callable[[Mask, Callable[[int], str]], str]


class Reading(NamedTuple):
    """The first day that a cell can mean in each order, or None where there is no such day."""

    dmy: date | None
    mdy: date | None
    # How long a time the cell names: one of the periods.
    span: str = "day"
    # For three numbers of two digits, the day if the year comes first.
    ymd: date | None = None
    # What was assumed of a bare number.
    assumed: str | None = None


NO_DATE = Reading(None, None)


def read_date(cell: str) -> Reading:
    """`cell` is in lower case, and has no time of day."""
    if found := _ISO.fullmatch(cell):
        return _plainly(*found.groups())
    if found := _YEAR_LAST.fullmatch(cell):
        return _by_shape("nnY", list(found.groups()))
    if found := re.fullmatch(UNIX_DAY + r"(\d{1,6})", cell):
        day = date(1970, 1, 1) + timedelta(int(found[1]))
        return Reading(day, day, assumed="Unix times, in UTC")
    if found := re.fullmatch(r"([1-9]\d{4})([.,]\d+)?", cell):
        day = _DAY_ZERO + timedelta(int(found[1]))
        return Reading(day, day, assumed="a spreadsheet's days since 1900")
    cell = re.sub(r"^(\d+)\.0$", r"\1", cell)
    if found := _COMPACT.fullmatch(cell):
        return _plainly(*found.groups())
    if found := re.fullmatch(r"((?:19|20)\d\d)(\d\d)", cell):
        return _plainly(found[1], found[2], "1", "month")
    # A spreadsheet shows January 2025 as Jan-25. With a space between, 25 would be the day.
    if (found := re.fullmatch(r"([^\W\d]+)\.?(?:-| ?')(\d\d)", cell)) and _month(_unaccented(found[1])):
        return _plainly(found[2], _unaccented(found[1]), "1", "month")
    words = re.findall(r"[0-9]+|[^\W0-9]+|[^\s,./'-]", _FILLER.sub(" ", _unaccented(cell)))
    return _by_shape("".join(map(_shape, words)), words)


def _unaccented(text: str) -> str:
    letters = (c for c in unicodedata.normalize("NFD", text) if not unicodedata.combining(c))
    return unicodedata.normalize("NFC", "".join(letters))


def _shape(word: str) -> str:
    """Y for a full year, n for a small number, M for a month's name, and q and w as themselves."""
    if word.isascii() and word.isdecimal():
        return {1: "n", 2: "n", 4: "Y"}.get(len(word), "?")
    return word if word in ("q", "w") else "M" if _month(word) else "?"


def _month(word: str) -> int | None:
    found = [at for at, names in enumerate(_MONTHS, 1) if f" {word}" in f" {names}"]
    return found[0] if len(found) == 1 and len(word) >= 3 else None


def _by_shape(shape: str, words: list[str]) -> Reading:
    match shape, words:
        case "Ynn" | "YMn", [year, month, day]:
            return _plainly(year, month, day)
        case ("nMY" | "nMn", [day, month, year]) | ("MnY" | "Mnn", [month, day, year]):
            return _plainly(year, month, day)
        case "nnY" | "nnn", [first, second, year]:
            year_first = _day(first, second, year) if shape == "nnn" else None
            return Reading(_day(year, second, first), _day(year, first, second), ymd=year_first)
        case ("Yn" | "YM", [year, month]) | ("nY" | "MY", [month, year]):
            return _plainly(year, month, "1", "month")
        case ("Yqn", [year, _, quarter]) | ("qnY", [_, quarter, year]):
            return _plainly(year, str(3 * int(quarter) - 2), "1", "quarter")
        case "Y", [year] if "1800" <= year < "2200":
            return _plainly(year, "1", "1", "year")
        case "Ywn" | "Ywnn", [year, _, week, *weekday]:
            try:
                first_day = date.fromisocalendar(int(year), int(week), int(weekday[0]) if weekday else 1)
            except ValueError:
                return NO_DATE
            return Reading(first_day, first_day, "day" if weekday else "week")
    return NO_DATE


def _plainly(year: str, month: str, day: str, span: str = "day") -> Reading:
    found = _day(year, month, day)
    return Reading(found, found, span)


def _day(year: str, month: str, day: str) -> date | None:
    # As in X.509 certificates, a year of two digits lies from 1950 to 2049.
    century = 0 if len(year) == 4 else 1900 if int(year) >= 50 else 2000
    try:
        return (
            date(century + int(year), int(month) if month.isdecimal() else _month(month) or 0, int(day))
            if len(year) > 1
            else None
        )
    except ValueError:
        return None


def period_starts(
    texts: list[str | None],
    period: str,
    date_order: str | None,
    report: Report,
    column: str,
    files: Iterable[Mask] = (),
) -> pa.Array:
    """The first day of each text's period. `report` quotes the rows of some texts, each with its fault.

    If they come from several `files`, those say which texts each holds.
    """
    cells = list(map(plain, texts))
    readings = list(map(read_date, cells))
    known = np.array([cell not in BLANKS and cell != "nat" for cell in cells], bool)
    days = {order: _as_days([getattr(each, order) for each in readings]) for order in ORDERS}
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
        other = "mdy" if order == "dmy" else "dmy"
        in_doubt = known & ~unfit[other] & (starts != _first_days(days[other], period))
        for own in chain([known], files) if in_doubt.any() else ():
            if not (own & unfit[other]).any():
                _refuse_ambiguous(own & in_doubt, days, report)
    for assumed in sorted({each.assumed for each in readings if each.assumed}):
        found = days[order][[each.assumed == assumed for each in readings]]
        template = "{column} holds numbers, which were read as {assumed}: {first} to {last}."
        note(
            "numbers_as_dates", template, column=column, assumed=assumed, first=found.min(), last=found.max()
        )
    return pa.array(starts, pa.date32(), from_pandas=True)


def _as_days(dates: list[date | None]) -> Days:
    """Arrow takes Python's dates several times as fast as NumPy does."""
    days: Days = pa.array(dates, pa.date32()).to_numpy(zero_copy_only=False)
    return days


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
            f"{fault}\nNo date in that column of the same file or table shows which comes first. "
            f"Pass {option('date_order', 'dmy')} for the day or {option('date_order', 'mdy')} for the month."
        )


def _refuse_year_first(readings: Sequence[Reading], days: Days, report: Report) -> None:
    """Read day first, a month of 24-01-31 and the like would spread over thirty years."""
    other = _as_days([each.ymd for each in readings])
    known = ~np.isnat(days)
    if np.isnat(other[known]).any() or (other == days)[known].all():
        return
    if np.ptp(other[known]) <= np.ptp(days[known]):
        fault = report(known, lambda at: f"which is {days[at]}, or with the year first {other[at]}")
        raise InputError(
            f"{fault}\nIf the year comes first, write it in four digits. If it comes last, pass "
            f"{option('date_order', 'dmy')} or {option('date_order', 'mdy')}."
        )
