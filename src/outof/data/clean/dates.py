"""Reading one date, however it is spelled. A column's order of day and month is settled elsewhere."""

import re
import unicodedata
from datetime import date, timedelta
from typing import NamedTuple

from outof.data.engines.lazy import UNIX_DAY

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
_COMPACT = re.compile(r"((?:19|20)\d\d)(\d\d)(\d\d)(?:t?\d{4}(?:\d\d)?z?)?")
# A spreadsheet counts days from here. Five digits cover 1927 to 2173.
_DAY_ZERO = date(1899, 12, 30)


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
    letters = "".join(c for c in unicodedata.normalize("NFD", cell) if not unicodedata.combining(c))
    words = re.findall(
        r"[0-9]+|[^\W0-9]+|[^\s,./'-]", _FILLER.sub(" ", unicodedata.normalize("NFC", letters))
    )
    return _by_shape("".join(map(_shape, words)), words)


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
    # As in POSIX, a year of two digits lies from 1969 to 2068.
    century = 0 if len(year) == 4 else 1900 if int(year) >= 69 else 2000
    try:
        return (
            date(century + int(year), int(month) if month.isdecimal() else _month(month) or 0, int(day))
            if len(year) > 1
            else None
        )
    except ValueError:
        return None
