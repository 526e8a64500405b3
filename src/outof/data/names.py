"""Finding the columns and labels that the user names."""

import re
import unicodedata
from collections.abc import Hashable, Iterable, Sequence
from typing import TypeVar, cast

from outof.errors import InputError
from outof.wording import did_you_mean, listed, quoted

Name = TypeVar("Name", bound=Hashable)
# Three zeros are left alone, since 2.000 may be two thousand.
WHOLE_AS_FLOAT = re.compile(r"(-?[0-9]+)\.(?:0{1,2}|0{4,})")


def _is_column(given: object) -> bool:
    """Whether it is a series or an expression. Asking Narwhals would cost a search for its plug-ins."""
    return hasattr(given, "iloc") or hasattr(given, "alias")


def as_names(given: object) -> list[Hashable]:
    """No name, one or several, as a list."""
    if given is None:
        return []
    several = isinstance(given, Iterable) and not isinstance(given, str) and not _is_column(given)
    return list(cast(Iterable[Hashable], given)) if several else [given]


def folded(name: object) -> str:
    """A name without what a reader would overlook: case, outer spaces and the kind of space or accent."""
    return unicodedata.normalize("NFKC", str(name)).strip().casefold()


def matches(wanted: object, names: Sequence[Name]) -> list[Name]:
    """The names equal to `wanted` or, failing that, equal but for case and outer spaces."""
    if not isinstance(wanted, Hashable) or _is_column(wanted):
        raise InputError(f"Give a column's name, as text, and not a {type(wanted).__name__}.")
    return [name for name in names if name == wanted] or [
        name for name in names if folded(name) == folded(wanted)
    ]


def without_point(label: str) -> str:
    """`2` for `2.0`, which is how a column of whole numbers is saved once it has held a blank."""
    whole = WHOLE_AS_FLOAT.fullmatch(label)
    return whole[1] if whole else label


def matching_labels(wanted: str, labels: Sequence[str]) -> list[str]:
    """The labels that `matches` finds or, failing that, those that spell the same whole number."""
    number = without_point(wanted)
    return matches(wanted, labels) or [label for label in labels if without_point(label) == number]


def nearest(wanted: object, names: Sequence[Name]) -> list[Name]:
    """Up to three names that `wanted` may be a slip for, the likeliest first."""
    from difflib import get_close_matches

    by_folded = {folded(name): name for name in names}
    close = get_close_matches(folded(wanted), by_folded)
    close += [name for name in by_folded if folded(wanted) in name and name not in close]
    return [by_folded[name] for name in close[:3]]


def find_column(wanted: object, names: Sequence[str], table_name: str) -> str:
    """The one column that `wanted` stands for."""
    found = matches(wanted, names)
    if len(found) == 1:
        return found[0]
    if found:
        raise InputError(
            f"{table_name} has {len(found)} columns that match {quoted(wanted)}: "
            f"{', '.join(map(quoted, found))}. Give one name exactly, or rename them so that they differ."
        )
    close = nearest(wanted, names)
    hint = did_you_mean(close)
    columns = listed(map(quoted, names), len(names), most=20) or "none"
    raise InputError(f"{table_name} has no column {quoted(wanted)}.{hint} Its columns are {columns}.")
