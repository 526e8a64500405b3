"""The standard populations by age, and matching them to age bands as people write them."""

import math
import re
from collections.abc import Callable, Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from outof.checks import FloatArray, Integers
from outof.errors import InputError
from outof.wording import quoted


class AgeStandard(NamedTuple):
    """The age at which each band starts, and its people. The last band has no end."""

    title: str
    starts: Sequence[float]
    people: Sequence[float]


STANDARDS = {
    # The standard million of the National Center for Health Statistics.
    "us2000": AgeStandard(
        "the US 2000 standard population",
        (0, 1, *range(5, 90, 5)),
        (
            *(13818, 55317, 72533, 73032, 72169, 66478, 64529, 71044, 80762, 81851),
            *(72118, 62716, 48454, 38793, 34264, 31773, 26999, 17842, 15508),
        ),
    ),
    # Eurostat's revision, out of 100,000.
    "europe2013": AgeStandard(
        "the European standard population of 2013",
        (0, 1, *range(5, 100, 5)),
        (
            *(1000, 4000, 5500, 5500, 5500, 6000, 6000, 6500, 7000, 7000, 7000),
            *(7000, 6500, 6000, 5500, 5000, 4000, 2500, 1500, 800, 200),
        ),
    ),
    # Ahmad et al. (2001), in percent. As published, they add up to 100.035.
    "who": AgeStandard(
        "the WHO world standard population",
        tuple(range(0, 105, 5)),
        (
            *(8.86, 8.69, 8.60, 8.47, 8.22, 7.93, 7.61, 7.15, 6.59, 6.04, 5.37),
            *(4.55, 3.72, 2.96, 2.21, 1.52, 0.91, 0.44, 0.15, 0.04, 0.005),
        ),
    ),
}
_OLDEST = 130
_FILLER = re.compile(r"(?<![a-z])(age[ds]?|years?|yrs?|y|old|of|group)(?![a-z])")
_AGE, _GAP = r"(\d{1,3})", r"[ ._]*"
# Each way to write a band, with the years that it spans, from the first to just past the last.
_FORMS: dict[str, Callable[..., tuple[float, float]]] = {
    rf"{_AGE}{_GAP}(?:[-\u2010-\u2015\u2212]|to|through){_GAP}{_AGE}": lambda a, b: (a, b + 1),
    rf"{_AGE}{_GAP}(?:(?:-|to){_GAP})?(?:<|under){_GAP}{_AGE}": lambda a, b: (a, b),
    rf"{_AGE}[ ._]+{_AGE}": lambda a, b: (a, b + 1),
    rf"\[{_AGE}(?:\.0)?, *{_AGE}(?:\.0)?\)": lambda a, b: (a, b),
    rf"\[{_AGE}(?:\.0)?, *{_AGE}(?:\.0)?\]": lambda a, b: (a, b + 1),
    rf"\({_AGE}(?:\.0)?, *{_AGE}(?:\.0)?\]": lambda a, b: (a + 1, b + 1),
    rf"(?:<|lt|under|below|(?:less|younger){_GAP}than){_GAP}{_AGE}": lambda b: (0, b),
    rf"(?:<=|\u2264|le|up{_GAP}to){_GAP}{_AGE}": lambda b: (0, b + 1),
    rf"{_AGE}{_GAP}(?:and|or|&){_GAP}(?:under|younger|below|less)": lambda b: (0, b + 1),
    rf"{_AGE}{_GAP}(?:\+|plus|(?:and|or|&){_GAP}(?:over|older|above|more|up))": lambda a: (a, math.inf),
    rf"(?:>=|\u2265|ge){_GAP}{_AGE}": lambda a: (a, math.inf),
    rf"\[{_AGE}(?:\.0)?, *inf[\])]": lambda a: (a, math.inf),
    # Whether "over 65" holds 65 is settled by the band before it.
    rf"(?:>|gt|over|above|(?:more|older){_GAP}than){_GAP}{_AGE}": lambda a: (a + 0.5, math.inf),
    rf"\({_AGE}(?:\.0)?, *inf[\])]": lambda a: (a + 1, math.inf),
    _AGE: lambda a: (a, a + 1),
}


class Matched(NamedTuple):
    """Each label's band, and each band's people. Labels within one band of the standard share a band.

    `covered` is the share of the standard that the labels span, and `divided` the ages at which one of its
    bands had to be divided, in proportion to the years.
    """

    band: Integers
    people: FloatArray
    covered: float
    divided: list[int]


def parse_band(label: str) -> tuple[float, float] | None:
    """The years that a label spans, from the first to just past the last, if it is an age or a band."""
    text = _FILLER.sub("", label.casefold()).strip(" ._")
    for pattern, span in _FORMS.items():
        if found := re.fullmatch(pattern, text):
            low, high = span(*map(int, found.groups()))
            return (low, high) if low < high and low <= _OLDEST else None
    return None


def match_bands(labels: Sequence[str], standard: AgeStandard) -> Matched:
    """The labels are distinct. They may be bands, ages, or the ages at which bands start."""
    starts = np.array(standard.starts, float)
    low, high = _ages(labels, starts) if all(map(_is_age, labels)) else _bands(labels)
    # The last band's people are spread over ten years, in case the labels begin or end within it.
    ages, below = np.append(starts, starts[-1] + 10), np.append(0, np.cumsum(standard.people))
    first, last = np.searchsorted(starts, low, "right") - 1, np.searchsorted(starts, high) - 1
    keys = np.where(first == last, first, len(starts) + low)
    _, band = np.unique(keys, return_inverse=True)
    _, distinct = np.unique(low, return_index=True)
    spanned = np.interp(high, ages, below) - np.interp(low, ages, below)
    people = np.bincount(band[distinct], spanned[distinct]).astype(float)
    lowest, highest = np.full(len(people), np.inf), np.zeros(len(people))
    np.minimum.at(lowest, band, low)
    np.maximum.at(highest, band, high)
    edges = np.setdiff1d([lowest, highest], starts)
    return Matched(band, people, people.sum() / below[-1], edges[edges < ages[-1]].astype(int).tolist())


def _is_age(label: str) -> bool:
    return bool(re.fullmatch(r"\d+(\.\d+)?", label)) and float(label) <= _OLDEST


def _ages(labels: Sequence[str], starts: FloatArray) -> tuple[FloatArray, FloatArray]:
    if all("." in label for label in labels) and _follow_on(bands := list(map(parse_band, labels))):
        # R writes the band 40-59 as 40.59.
        return np.array([band[0] for band in bands if band]), np.array([band[1] for band in bands if band])
    ages = np.floor(np.array(labels, float))
    seen = np.unique(ages)
    if len(seen) > 1 and ((seen % 5 == 0) | (seen == 1)).all():
        return ages, np.append(seen, np.inf)[np.searchsorted(seen, ages, "right")]
    place = np.searchsorted(starts, ages, "right")
    return np.maximum(starts[place - 1], seen[0]), np.append(starts, np.inf)[place]


def _follow_on(bands: Sequence[tuple[float, float] | None]) -> bool:
    known = sorted(band for band in bands if band)
    return len(known) == len(bands) and all(before[1] == after[0] for before, after in pairwise(known))


def _bands(labels: Sequence[str]) -> tuple[FloatArray, FloatArray]:
    spans = []
    for label in labels:
        if (span := parse_band(label)) is None:
            raise InputError(
                f"{quoted(label) if label else 'A blank'} is not an age in years, or a band such as 0-4, "
                "Under 40 or 85+."
            )
        spans.append(span)
    ordered = sorted(set(spans))
    mended = {span: list(span) for span in ordered}
    shares_ends = False
    for before, after in pairwise(ordered):
        if after[0] % 1:
            mended[before][1] -= shares_ends and before[1] > after[0]
            mended[after][0] = mended[before][1] if abs(before[1] - after[0]) < 1 else math.floor(after[0])
        elif before[1] == after[0] + 1 and before[0] < after[0] and after[1] > before[1]:
            # In 0-5 and 5-10, the first ends where the second starts.
            mended[before][1], shares_ends = after[0], True
        if mended[before][1] > mended[after][0]:
            first, second = (quoted(labels[spans.index(span)]) for span in (before, after))
            raise InputError(f"The age bands {first} and {second} overlap, so some cases would count twice.")
    low, high = np.array([mended[span] for span in spans], float).T
    return np.floor(low), high
