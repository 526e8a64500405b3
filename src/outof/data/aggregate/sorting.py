"""Sorting rows into groups.

Arrow hashes keys that repeat often, and sorts few labels. Many distinct keys are packed, in order, into one
integer each for NumPy's vectorised sort, which is several times faster than Arrow's sort or DuckDB's.
benchmarks/jobs/sorting.py compares them.
"""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from outof.checks import Integers
from outof.data.arrays import as_mask, as_text, contiguous, distinct, is_text, text_bytes, without_nan
from outof.inference.grouping import group_codes, room_for

# Labels that agree for longer than this are left to Arrow's sort.
_LONGEST_PREFIX = 64
_SAMPLE, _MOST_SORTS = 4096, 3
# From 0 to 1. The squares' multiples of the golden ratio fall as near each other as random numbers do.
_SCATTERED = np.sort(np.modf(np.arange(_SAMPLE) ** 2 * (1 + 5**0.5) / 2)[0])
# So few labels are sorted sooner than their bytes are packed.
_FEW = 1000
# For a word read from a label with 0 to 8 bytes left, the bytes that belong to the label.
_OWN_BYTES = np.array([2 ** (8 * size) - 1 for size in range(9)], "<u8")
_WHOLE_NUMBER = "^(0|-?[1-9][0-9]{0,17})$"


class Codes(NamedTuple):
    """Integers from 0 to below `span` that sort and tie exactly as the rows do."""

    values: Integers
    span: int


class Grouping(NamedTuple):
    """Each row's group, numbered in sorted order, and one row from each group."""

    group_of_row: Integers
    row_of_group: Integers

    @property
    def codes(self) -> Codes:
        return Codes(self.group_of_row, len(self.row_of_group))


def group_rows(columns: Sequence[pa.Array]) -> Grouping:
    """Group rows by one or more columns, sorted by the first, then the second. Nulls come last."""
    codes = _column_codes(columns[0])
    for column in columns[1:]:
        codes = _then(codes, _column_codes(column))
    return _grouped(codes)


def has_words(labels: pa.Array) -> bool:
    """Whether it is text with a label that is no whole number. The first label mostly suffices to see one."""
    if not is_text(labels) or not len(labels):
        return False
    if not re.search(_WHOLE_NUMBER, labels[0].as_py() or "0"):
        return True
    return pc.all(pc.match_substring_regex(labels, _WHOLE_NUMBER)).as_py() is False


def _grouped(codes: Codes) -> Grouping:
    return Grouping(*group_codes(*codes))


def _then(first: Codes, second: Codes) -> Codes:
    """Codes that sort by `first`, and by `second` where that ties."""
    room = room_for(len(first.values))
    if first.span * second.span > room:
        first = _grouped(first).codes
    if first.span * second.span > room:
        second = _grouped(second).codes
    values = np.multiply(first.values, second.span, dtype=np.int64)
    values += second.values
    return Codes(values, first.span * second.span)


def _column_codes(column: pa.Array) -> Codes:
    column = without_nan(column)
    if column.null_count == len(column):
        return Codes(np.zeros(len(column), np.int64), 1)
    if column.null_count:
        known = _column_codes(column.drop_null())
        values = np.full(len(column), known.span)
        values[as_mask(column.is_valid())] = known.values
        return Codes(values, known.span + 1)
    kind = column.type
    if pa.types.is_dictionary(kind):
        positions = column.indices.to_numpy().astype(np.int64)
        if kind.ordered:
            return Codes(positions, len(column.dictionary))
        return _through(_column_codes(contiguous(column.dictionary)), positions)
    if is_text(column):
        return _text_codes(column)
    if pa.types.is_integer(kind):
        values = column.to_numpy()
        low, high = int(values.min()), int(values.max())
        # Close integers are counted without a sort. Those far apart are hashed if the groups are few.
        is_packable = high < 2**63 and high - low < 2**62
        if is_packable and (high - low < 2 * len(column) or _sample_repeats(column) <= _SAMPLE / 4):
            return Codes(np.subtract(values, low, dtype=np.int64), high - low + 1)
    if pa.types.is_nested(kind) or pa.types.is_interval(kind) or isinstance(kind, pa.BaseExtensionType):
        return _text_codes(as_text(column))
    labels, positions = distinct(column)
    return _through(_ranks(labels), positions)


def _through(labels: Codes, positions: NDArray[np.integer]) -> Codes:
    """The rows' codes, from those of the distinct labels that they point to."""
    labels = _grouped(labels).codes
    return Codes(labels.values[positions], labels.span)


def _ranks(column: pa.Array) -> Codes:
    return Codes(pc.rank(column, tiebreaker="dense").to_numpy().astype(np.int64), len(column) + 1)


def _text_codes(text: pa.Array) -> Codes:
    # If each label has r of the n rows, a sample of s holds s^2 (r - 1) / (2 n) equal pairs. Hashing the
    # labels first pays from about r = 3.
    if _sample_repeats(text) <= min(_SAMPLE**2 / len(text), _SAMPLE / 4):
        return _label_codes(text)
    labels, positions = distinct(text)
    return _through(_label_codes(labels), positions)


def _sample_repeats(column: pa.Array) -> int:
    """How many rows of a random sample repeat another. This picks a method, and never changes the order."""
    if len(column) <= _SAMPLE:
        return 0
    places = (_SCATTERED * len(column)).astype(np.int64)
    sample = places[np.append(True, places[1:] > places[:-1])]
    return len(sample) - len(column.take(sample).unique())


def _label_codes(text: pa.Array) -> Codes:
    """Labels sort by code point, unless all are whole numbers, as a file's months or ages are."""
    if not has_words(text):
        return _column_codes(text.cast(pa.int64()))
    if len(text) <= _FEW:
        return _ranks(text)
    data, offsets = text_bytes(text)
    longest = int(np.diff(offsets).max())
    # Short labels are padded with zeros, so a label's own zero bytes can hide a difference.
    settled = longest <= _LONGEST_PREFIX and bool(data.all())
    values: Integers
    values, span, sorts = np.zeros(len(text), np.int64), 1, 0
    for byte in _byte_columns(data, offsets, min(longest, _LONGEST_PREFIX)):
        digits, base = _narrowed(byte)
        if span * base > room_for(len(text)):
            # Numbering the prefixes so far makes room for more bytes, which pays while many are tied.
            prefixes, sorts = _grouped(Codes(values, span)).codes, sorts + 1
            if prefixes.span > 0.97 * len(text) or sorts == _MOST_SORTS:
                return _break_ties(prefixes, text)
            values, span = prefixes
        if base > 1:
            values *= base
            values += digits
            span *= base
    return Codes(values, span) if settled else _break_ties(_grouped(Codes(values, span)).codes, text)


def _byte_columns(data: NDArray[np.uint8], offsets: Integers, width: int) -> Iterator[NDArray[np.uint8]]:
    """Every label's first byte, then every label's second, with zero past a label's end."""
    padded = np.concatenate([data, np.zeros(width + 8, np.uint8)])
    lengths = np.diff(offsets)
    for depth in range(0, width, 8):
        word_at = np.ndarray(len(data) + 1, "<u8", padded, depth, strides=(1,))
        words = word_at[offsets[:-1]]
        words &= _OWN_BYTES.take(lengths - depth, mode="clip")
        for byte in words.view(np.uint8).reshape(-1, 8).T[: width - depth]:
            yield byte.copy()


def _narrowed(byte: NDArray[np.uint8]) -> tuple[NDArray[np.uint8], int]:
    """Bytes as digits in a small base, and that base: ten or eleven for decimal digits."""
    low, high = int(byte.min()), int(byte.max())
    if low == 0 < high:
        # Zero wraps round to 255 here, which leaves the lowest real byte, less one.
        low = int((byte - np.uint8(1)).min())
        byte = np.maximum(byte, np.uint8(low))
    return byte - np.uint8(low), high - low + 1


def _break_ties(prefixes: Codes, text: pa.Array) -> Codes:
    """Order in full just those labels whose first bytes they share with another."""
    if prefixes.span == len(text):
        return prefixes
    tied = np.flatnonzero(np.bincount(prefixes.values)[prefixes.values] > 1)
    ranks = _ranks(text.take(tied))
    values = np.zeros(len(text), np.int64)
    values[tied] = ranks.values
    return _then(prefixes, Codes(values, ranks.span))
