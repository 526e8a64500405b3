"""What labels say of their rows: that they are totals, or that their years overlap."""

import re
from collections.abc import Sequence
from enum import IntEnum

_TOTAL = r"(?:sub-?|grand )?totals?|totale|totaal|(?:ins)?gesamt(?:ergebnis|summe)?|(?:zwischen)?summe"
_EVERYONE = (
    r"cohort|population|sample|persons|people|students|pupils|patients|cases|respondents|g[eé]n[eé]ral"
)
HINTS_AT_TOTAL = re.compile(
    rf"\b({_TOTAL}|sum|all|both|overall|(state|nation|city|county)wide|nation(al)?)\b", re.IGNORECASE
)
# Every hint holds one of these, which are found far sooner than the pattern.
_STEMS = ("tota", "gesamt", "sum", "all", "both", "wide", "nation")
_STEM = re.compile("|".join(_STEMS))
# After a comma, as in "Hysterectomy, total", the word is an adjective.
_NAMES_TOTAL = re.compile(rf"([^,]*[^\w,])?({_TOTAL})\W*|({_TOTAL})( for | of | ?[-:(] ?).*", re.IGNORECASE)
_NAMES_ALL = re.compile(
    rf"\W*(all|overall|(state|city|county)wide|both (sexes|genders)|total ({_EVERYONE}))\W*"
    r"|.*\ball (?!saints|souls|hallows|stars|blacks)\w+s\W*",
    re.IGNORECASE,
)
_YEAR = r"((?:18|19|20)\d\d)"
_YEARS = re.compile(
    rf"(?:[a-z]+ ?)?{_YEAR}(?:\s*(?:[-/\u2010-\u2015]|to)\s*(?:{_YEAR}|(\d\d)))?", re.IGNORECASE
)


class Claim(IntEnum):
    """How plainly a label says that it is a total."""

    # "Total hip" or "National": only where the sums nearly agree.
    HINT = 1
    # "All" or "All ages": where it is also the largest.
    ALL = 2
    # "Total" or "North subtotal".
    TOTAL = 3


def claims(texts: Sequence[str]) -> dict[int, Claim]:
    """The positions of the labels that may name totals."""
    whole = "\n".join(texts).lower().replace("_", " ") + "\n"
    if not any(stem in whole for stem in _STEMS):
        return {}
    spaced = ((at, text.replace("_", " ")) for at, text in enumerate(texts) if _STEM.search(text.lower()))
    return {at: _claim(text, whole) for at, text in spaced if HINTS_AT_TOTAL.search(text)}


def _claim(text: str, others: str) -> Claim:
    if _NAMES_TOTAL.fullmatch(text):
        return Claim.TOTAL
    # "All PCI" beside "Emergency PCI".
    has_kinds = text.lower().startswith("all ") and others.count(text[3:].lower() + "\n") > 1
    return Claim.ALL if has_kinds or _NAMES_ALL.fullmatch(text) else Claim.HINT


def year_spans(texts: Sequence[str]) -> dict[int, tuple[int, int]]:
    """The first and last year of each label that names years, if any runs over three or more."""
    if not any(map(_YEARS.fullmatch, texts[:20])):
        return {}
    found = {at: match for at, text in enumerate(texts) if (match := _YEARS.fullmatch(text))}
    # 2001-03 is a month, unless another label shows otherwise.
    are_months = all(int(match[3]) <= 12 for match in found.values() if match[3])
    spans = {}
    for at, match in found.items():
        first = int(match[1])
        if not match[3]:
            spans[at] = first, int(match[2] or first)
        elif not are_months:
            spans[at] = first, first + (int(match[3]) - first) % 100
    return spans if any(last - first > 1 for first, last in spans.values()) else {}
