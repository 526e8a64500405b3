"""What was counted and for whom, in the user's own column names."""

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from outof.checks import Integers
from outof.data.names import as_names
from outof.views.formatting import and_list, shortened
from outof.views.result import Result
from outof.wording import counted

_MOST_NAMED, _LONGEST = 4, 60
# A column's name may be an abbreviation or in any language, so only these are ever put in the plural.
_NOUNS = (
    "agent airline airport area arm author authority borough branch brand business campaign carrier category "
    "center centre channel city class client clinic clinician company country county course customer day "
    "department device district doctor driver experiment facility factory hospital item lab line location "
    "machine manager market measure model month office operator organisation organization page physician "
    "plant player portfolio practice procedure product provider province quarter region route school segment "
    "seller service shift shop site state station store supplier surgeon teacher team town trust unit vendor "
    "ward week year"
)
_NAMED = re.compile(rf"({'|'.join(_NOUNS.split())})(?:[ _.-]?(?:name|id|code|number))?", re.IGNORECASE)


class Noun(NamedTuple):
    """What the groups are called."""

    one: str = "group"
    many: str = "groups"
    # The keys whose combinations the groups are, if there are several.
    keys: str = ""

    def counted(self, number: int) -> str:
        return counted(number, self.one, self.many)

    def in_full(self, number: int) -> str:
        """For a headline: `516 hospitals`, or `516 combinations of hospital and year`."""
        return f"{counted(number, 'combination')} of {self.keys}" if self.keys else self.counted(number)


def noun_of(result: Result, keys: Sequence[str], rows: Integers | None = None) -> Noun:
    """`hospital`, if a key with a name like `Hospital Name` alone tells apart the groups of these keys."""
    named = [(key, found[1].lower()) for key in keys if (found := _NAMED.fullmatch(key.strip()))]
    groups = result.distinct(keys, rows) if named and len(keys) > 1 else None
    for key, word in reversed(named):
        if groups is None or (groups > 1 and result.distinct([key], rows) == groups):
            return Noun(word, re.sub("(?<=[^aeiou])y$", "ie", re.sub("(s|ch)$", r"\1e", word)) + "s")
    varying = [shortened(key) for key in result.varying(keys, rows)] if len(keys) > 1 else []
    names = and_list(varying, _MOST_NAMED)
    return Noun(keys=names if len(varying) > 1 and len(names) <= _LONGEST else "")


def subject_of(
    result: Result,
    what: str | None = None,
    keys: Sequence[str] | None = None,
    *,
    rows: Integers | None = None,
    dates: str = "",
) -> str:
    """`Counted: deaths out of cases, by hospital. Only procedure = TAVR; year = 2019.`

    Args:
        result: Its options say which rows were kept and dropped.
        what: What was counted, if it is not a count out of a total or in an exposure.
        keys: Those that name the groups, if they are not all of the result's.
        rows: The rows that are groups, if some are not.
        dates: The time covered, if no key holds the periods.
    """
    keys = result.chosen_keys if keys is None else keys
    rows = np.arange(len(result)) if rows is None else rows
    varying = result.varying(keys, rows)
    fixed = {key: result.texts(key, rows[:1], "(blank)") for key in keys if key not in varying and len(rows)}
    what = result.counted if what is None else what
    by = f"by {and_list([shortened(key, _LONGEST) for key in varying], _MOST_NAMED)}" if varying else ""
    span = dates or next((_span(result, key, rows) for key in varying if result.holds_periods(key)), "")
    opening = ", ".join(filter(None, [what, by, span]))
    sentences = [f"Counted: {opening}" if what else f"Counted {opening}"] if opening else []
    kept = {
        name: labels for name, labels in _chosen(result, "keep") if name.lower() not in map(str.lower, fixed)
    }
    for lead, chosen in (("Only", kept | fixed), ("Without", dict(_chosen(result, "drop")))):
        sentences += [f"{lead} {_conditions(chosen)}"] if chosen else []
    return " ".join(f"{sentence}." for sentence in sentences)


def _span(result: Result, key: str, rows: Integers) -> str:
    days = result.days(key)[rows]
    return "from " + " to ".join(result.texts(key, rows[[np.nanargmin(days), np.nanargmax(days)]]))


def _chosen(result: Result, option: str) -> Iterator[tuple[str, list[str]]]:
    given = result.options.get(option)
    for name, labels in given.items() if isinstance(given, Mapping) else ():
        yield str(name), [shortened(str(label), _LONGEST) or "(blank)" for label in as_names(labels)]


def _conditions(chosen: Mapping[str, Sequence[str]]) -> str:
    return "; ".join(
        f"{shortened(name, _LONGEST)} = {and_list(labels, _MOST_NAMED, 'or')}"
        for name, labels in chosen.items()
    )
