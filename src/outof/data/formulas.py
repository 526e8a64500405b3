"""Keeping labels in text files from running as spreadsheet formulas.

A label that could run is written behind an apostrophe, and reading takes that apostrophe off again. A label
that only looks guarded gets one more, so the two steps undo each other exactly.
"""

import pyarrow as pa
import pyarrow.compute as pc

from outof.data.arrays import holds_any

_SIGNS = "=+-@"
_FORMULA = r"(?s)^['\s]*[=+\-@]."
_PLAIN_NUMBER = r"^[+-]?(\d+([.,]\d*)?|[.,]\d+)([eE][+-]?\d+)?$"


def _could_run(text: pa.Array) -> pa.Array:
    return pc.and_not(pc.match_substring_regex(text, _FORMULA), pc.match_substring_regex(text, _PLAIN_NUMBER))


def guarded(text: pa.Array) -> pa.Array:
    if not holds_any(text, _SIGNS + "' \t\n\f\r", at_start=True):
        return text
    return pc.if_else(_could_run(text), pc.binary_replace_slice(text, 0, 0, "'"), text)


def unguarded(text: pa.Array) -> pa.Array:
    if not holds_any(text, "'", at_start=True):
        return text
    rest = pc.utf8_slice_codeunits(text, 1)
    return pc.if_else(pc.and_(pc.starts_with(text, "'"), _could_run(rest)), rest, text)
