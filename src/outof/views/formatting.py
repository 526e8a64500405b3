"""Numbers as a person reads them: rates with as many digits as their uncertainty deserves."""

import math
import re
import unicodedata
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import TypeAlias

from outof.data.sizes import Size
from outof.wording import isolated, printable

Show: TypeAlias = Callable[[float], str]

_MOST_DECIMALS = 10
# The `calendar` module would give these in the machine's language.
_MONTHS = ("Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec")


@dataclass(frozen=True, slots=True)
class Scale:
    """Rates as percentages, or as events `per` so much exposure."""

    decimals: int
    per: float = 100
    is_percent: bool = True

    @property
    def _sign(self) -> str:
        return "%" if self.is_percent else ""

    def show(self, rate: float | None) -> str:
        """A rate, or nothing for none. Only 0 and 100% themselves show as such."""
        if rate is None or math.isnan(rate):
            return ""
        number, step = round(self.per * rate, self.decimals), 10.0**-self.decimals
        mark = ""
        if number == 0 and rate:
            mark, number = ("<", step) if rate > 0 else ("<", 0.0)
        elif self.is_percent and number == 100 and rate != 1:
            mark, number = (">", 100 - step) if rate < 1 else (">", 100)
        return f"{mark}{number:,.{self.decimals}f}{self._sign}"

    def resolving(self, *sizes: float) -> "Scale":
        """The same unit, with the decimals that the smallest of these rates or gaps needs."""
        smallest = min((self.per * size for size in sizes if size > 0), default=1)
        return replace(self, decimals=min(max(1, math.ceil(-math.log10(smallest) + 0.5)), _MOST_DECIMALS))

    def tick(self, rate: float, digits: int) -> str:
        """A rate to so many significant digits."""
        return f"{float(f'{self.per * rate:.{digits}g}'):,.15g}{self._sign}"


PERCENT, PLAIN = Scale(1), Scale(2, 1, is_percent=False)


def scale_for(size: Size, typical: Sequence[float], widths: Sequence[float]) -> Scale:
    """The scale for these rates, with the decimals to tell apart the ends of the narrowest of the widths."""
    per = 100.0
    if not size.whole:
        # The power of ten that gives the middle rate one digit before the point.
        middle = sorted(typical)[len(typical) // 2] if typical else 1
        per = 10.0 ** min(max(0, math.ceil(-math.log10(middle))), 15)
    return Scale(1, per, size.whole).resolving(*widths)


def interval_title(level: float | None, side: str = "both") -> str:
    name = "interval" if side == "both" else f"{side} limit"
    return name if level is None else f"{100 * level:.12g}% {name}"


def span(show: Show, lower: float, upper: float, side: str = "both") -> str:
    """An interval's limits, or the one limit of a one-sided interval."""
    if math.isnan(lower):
        return ""
    if side != "both":
        return show(lower if side == "lower" else upper)
    return f"{show(lower)} to {show(upper)}" if upper < math.inf else f"{show(lower)} or more"


def count_range(lower: float | None, upper: float | None, side: str) -> str:
    """The limits of a count to come."""
    if lower is None:
        return ""
    if side == "both":
        return f"{lower:,.0f} to {upper:,.0f}"
    return f"at least {lower:,.0f}" if side == "lower" else f"at most {upper:,.0f}"


def chance(probability: float | None) -> str:
    """A chance that has rounded to 0 or 1 is still no certainty."""
    if probability is None or math.isnan(probability):
        return ""
    return Scale(1).show(min(max(probability, 1e-9), 1 - 1e-9))


def exact(value: float) -> str:
    return f"{value:,.0f}" if value.is_integer() else f"{value:,.10g}"


def amount(value: float) -> str:
    """A sum of money or the like: every whole digit, and four at least."""
    if not math.isfinite(value):
        return ""
    return f"{value:,.0f}" if abs(value) >= 1000 else f"{value:.4g}"


def rough_amount(value: float) -> str:
    """An amount that is right to about four digits."""
    return amount(float(f"{value:.4g}"))


def significance(value: float) -> str:
    return "<0.0001" if value < 1e-4 else f"{value:.2g}"


def shortened(words: str, longest: int = 200) -> str:
    """Users' text, with nothing in it that would break a line or turn the direction of what follows."""
    words = printable(words if len(words) <= longest else words[:longest] + "…")
    if words.isascii():
        return words
    # A number that starts a Hebrew or Arabic label belongs on its right.
    kinds = list(map(unicodedata.bidirectional, words))
    first = next((kind for kind in kinds if kind in ("L", "R", "AL")), "L")
    return "\u200f" * (first not in ("L", kinds[0])) + isolated(words)


def capitalised(words: str) -> str:
    """Unlike `str.capitalize`, this leaves the other letters as they are."""
    return words[:1].upper() + words[1:]


def and_list(texts: Sequence[str], most: int, joint: str = "and") -> str:
    """`a, b and c`, or past `most` of them `a, b and 3 more`."""
    *others, last = [*texts[:most], f"{len(texts) - most:,} more"] if len(texts) > most else texts or [""]
    return f"{', '.join(others)} {joint} {last}" if others else last


def period_name(day: str, period: object) -> str:
    """A period from its first day in ISO form: `2019`, `2019 Q3` or `Jul 2019`. Any other keeps that day."""
    if not (found := re.match(r"(\d{4})-(0[1-9]|1[0-2])-\d\d", day)):
        return day
    year, month = found[1], int(found[2])
    names = {"year": year, "quarter": f"{year} Q{(month + 2) // 3}", "month": f"{_MONTHS[month - 1]} {year}"}
    return names.get(str(period), found[0])


def part_shown(shown: int, size: int, what: str, which: str) -> str:
    """A sentence to add where a picture leaves some out."""
    return f" Shown: {shown:,} of {size:,} {what}, {which}." if shown < size else ""
