"""The rows that a sentence singles out, with any that tie with them, and what it calls them."""

from collections.abc import Sequence

import numpy as np

from outof.checks import FloatArray, Integers, Mask
from outof.views.formatting import and_list, shortened
from outof.views.result import Result, highest, is_tied
from outof.views.summary import MOST_FINDINGS

# More keys than this are the input's own columns, carried over, and their names would swamp a sentence.
_MOST_KEYS = 3


def leaders(values: FloatArray | Integers, among: Mask | None = None) -> Integers:
    """Every row that has the highest value, up to rounding error."""
    top = values[highest(values, 1, among)[0]]
    is_top = np.isnan(values) if np.isnan(top) else is_tied(values, top)
    return np.flatnonzero(is_top if among is None else is_top & among)


def called(result: Result, rows: Integers, keys: Sequence[str] | None = None) -> list[str]:
    """Labels for a sentence, where a bare number would be taken for a figure: `test 522 · arm 3`."""
    keys = result.keys if keys is None else keys
    if not 0 < len(keys) <= _MOST_KEYS:
        return result.labels(rows, keys or None)
    columns = (
        [
            f"{shortened(key, 60)} {cell}" if cell.isdecimal() and not result.holds_periods(key) else cell
            for cell in result.labels(rows, [key])
        ]
        for key in keys
    )
    return list(map(" · ".join, zip(*columns, strict=True)))


def some_of(result: Result, rows: Integers, keys: Sequence[str] | None = None, joint: str = "and") -> str:
    """`“a”, “b”, “c” and 4 more`."""
    names = [f"“{name}”" for name in called(result, rows[:MOST_FINDINGS], keys)]
    return and_list([*names, *[""] * (len(rows) - len(names))], MOST_FINDINGS, joint)
