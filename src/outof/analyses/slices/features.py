"""Reading a column as a feature: a few named values, and the one that each row has."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from outof.checks import FloatArray, Integers, Mask
from outof.data.aggregate.sorting import group_rows
from outof.data.arrays import (
    as_doubles,
    as_mask,
    as_text,
    contiguous,
    distinct,
    holds_any,
    is_ascii,
    is_text,
    text_bytes,
)
from outof.data.clean.labels import note_look_alikes, tidy_any
from outof.data.clean.numbers import BLANKS, read_numbers
from outof.data.rows import Rows

# Up to this many numbers are each a value of their own, as ratings and months are.
FEW_VALUES = 20
# So many words among numbers, such as "unknown", still leave it a column of numbers.
_FEW_WORDS = 10
_SAMPLE = 2000
_NUMBER = "^[-+\u2212]?[.,]?[0-9][0-9.,' \xa0\u202f\u2019]*([eE][-+]?[0-9]+)?$"
_MAYBE_THOUSANDS = r"^-?[1-9][0-9]{0,2}\.[0-9]{3}$|^[^.]*$"
_DATE = r"^[0-9]{4}-[0-9]{2}-[0-9]{2}"
_NAME_OF_CODES = re.compile(r"(?i:(^|[\W_])(id|code|zip|zipcode|postcode|key))$|[a-z](Id|ID|Code)$")
_SECONDS_IN = (86_400, 3_600, 60, 1)


@dataclass(frozen=True, slots=True)
class Feature:
    name: str
    # What each code says of a row, such as `sex = Male`. None for ids, of which most rows have their own.
    labels: pa.Array | None
    codes: Integers
    # The numbers behind the codes, where those are ranges.
    numbers: FloatArray | None = None

    @property
    def span(self) -> int:
        return 0 if self.labels is None else len(self.labels)


def values_of(column: pa.Array) -> tuple[pa.Array, Integers]:
    """As `distinct`, but sparing the hashing of categories and small whole numbers. Values may repeat."""
    if pa.types.is_dictionary(column.type):
        used, positions = values_of(column.indices)
        return contiguous(column.dictionary).take(used), positions
    if not column.null_count and len(column):
        if pa.types.is_boolean(column.type):
            used, positions = values_of(column.cast(pa.uint8()))
            return used.cast(pa.bool_()), positions
        if pa.types.is_integer(column.type):
            values = column.to_numpy()
            low, high = values.min(), values.max()
            # A run of numbers, all seen in the first rows, are their own positions.
            if len(run := np.unique(values[:_SAMPLE])) == int(high) - int(low) + 1 <= 256:
                positions = values.astype(np.uint8)
                positions -= int(low) % 256
                return pa.array(run), positions
    if pa.types.is_nested(column.type) or isinstance(column.type, pa.BaseExtensionType):
        column = as_text(column)
    return distinct(column)


def read_feature(rows: Rows, name: str, *, bins: int, decimal: str | None, as_labels: bool) -> Feature:
    """Many numbers or times are cut into ranges, unless they are codes. A blank is a value."""
    column = rows.column(name)
    as_labels = as_labels or pa.types.is_dictionary(column.type) or bool(_NAME_OF_CODES.search(str(name)))
    # Where the first rows show many numbers already, finding all the distinct ones can be spared.
    if not as_labels and (is_text(column) or _is_quantity(column)):
        first = tidy_any(column[:_SAMPLE]).unique().drop_null()
        if len(first) > FEW_VALUES:
            numbers = _plain_numbers(column, decimal) if is_text(column) else _as_numbers(column)
            if numbers is not None and len(np.unique(numbers[:_SAMPLE])) > FEW_VALUES + 1:
                return _in_ranges(name, numbers, bins, times=_is_time(column))
    values, positions = values_of(column)
    values = tidy_any(values)
    if not as_labels and len(values) - values.null_count > FEW_VALUES:
        if _is_quantity(values):
            return _in_ranges(name, _as_numbers(values)[positions], bins, times=_is_time(values))
        if is_text(values) and (feature := _text_in_ranges(rows, name, values, positions, bins, decimal)):
            return feature
    if len(values) > max(FEW_VALUES, len(column) / 2):
        return Feature(name, None, positions)
    note_look_alikes(name, values, all_distinct=False)
    return Feature(name, *_as_categories(name, values, positions))


def _is_time(column: pa.Array) -> bool:
    return bool(pa.types.is_timestamp(column.type) or pa.types.is_date(column.type))


def _is_quantity(column: pa.Array) -> bool:
    tests = (pa.types.is_integer, pa.types.is_floating, pa.types.is_decimal)
    return _is_time(column) or any(test(column.type) for test in tests)


def _as_numbers(column: pa.Array) -> FloatArray:
    """Doubles, with NaN for a blank. Times are seconds on their own clock."""
    if _is_time(column):
        local = pc.local_timestamp(column) if getattr(column.type, "tz", None) else column
        column = local.cast(pa.timestamp("s"), safe=False).cast(pa.int64())
    elif pa.types.is_decimal(column.type):
        # Arrow's own cast can miss the nearest double, and so put 0.3 below an edge of 0.3.
        column = as_text(column)
    return as_doubles(column)


def _as_categories(name: str, values: pa.Array, positions: Integers) -> tuple[pa.Array, Integers]:
    if pa.types.is_timestamp(values.type) and not values.type.tz:
        # pandas holds a date as the midnight that starts it.
        days = values.cast(pa.date32())
        values = days if days.cast(values.type).equals(values) else values
    code_of_value, value_of_code = group_rows([values])
    parts = pa.scalar(f"{name} = ", pa.large_string()), as_text(values.take(value_of_code))
    labels = pc.binary_join_element_wise(*parts, pa.scalar("", pa.large_string()))
    narrow = np.min_scalar_type(len(labels))
    in_order = np.array_equal(code_of_value, np.arange(len(values)))
    codes = positions.astype(narrow, copy=False) if in_order else code_of_value.astype(narrow).take(positions)
    return labels.fill_null(f"{name} is blank"), codes


def _in_ranges(
    name: str, numbers: FloatArray, bins: int, *, times: bool, words: pa.Array | None = None
) -> Feature:
    """`words` has the text of each row that has no number."""
    in_order = np.sort(numbers)
    finite = in_order[np.searchsorted(in_order, -np.inf, side="right") : np.searchsorted(in_order, np.inf)]
    edges = bin_edges(finite, bins, times=times) if len(finite) else []
    labels = pa.array(bin_labels(name, edges, times=times), pa.large_string())
    codes = bin_codes(numbers, edges)
    if np.isnan(in_order[-1]):
        others = np.flatnonzero(np.isnan(numbers))
        words = pa.nulls(len(others), pa.large_string()) if words is None else words
        more, other_codes = _as_categories(name, *distinct(words))
        codes = codes.astype(np.min_scalar_type(len(labels) + len(more)), copy=False)
        codes[others] = other_codes.astype(codes.dtype) + len(labels)
        labels = pa.concat_arrays([labels, more])
    return Feature(name, labels, codes, numbers)


def _text_in_ranges(
    rows: Rows, name: str, texts: pa.Array, positions: Integers, bins: int, decimal: str | None
) -> Feature | None:
    """Ranges, if the distinct `texts` are numbers or ISO dates, but for a few."""

    # Full-width digits are digits.
    as_typed, texts = texts, texts if is_ascii(texts) else pc.utf8_normalize(texts, "NFKC")

    def like(pattern: str, cells: pa.Array = texts) -> Mask:
        return as_mask(pc.match_substring_regex(cells, pattern))

    times = np.count_nonzero(like(_DATE, texts[:_SAMPLE])) > _FEW_WORDS
    fits = like(_DATE if times else _NUMBER)
    others = np.flatnonzero(~fits)
    if len(others) > _SAMPLE or fits.sum() <= FEW_VALUES:
        return None
    words = as_typed.take(others)
    words = pc.if_else(pc.is_in(pc.utf8_lower(words), pa.array(BLANKS, words.type)), None, words)
    cells, numbers = texts.filter(fits), np.full(len(texts), np.nan)
    if len(words.drop_null().unique()) > _FEW_WORDS or (not times and _has_leading_zeros(cells)):
        return None
    if times:
        if (parsed := _parsed_times(cells)) is None:
            return None
        numbers[fits] = _as_numbers(parsed)
    elif (plain := _plain_numbers(cells, decimal)) is not None:
        numbers[fits] = plain
    else:
        numbers[positions] = read_numbers(rows, name, decimal, whole=False).values
        numbers[others] = np.nan
        if np.isnan(numbers[fits]).any():
            return None
    numbers = numbers[positions]
    words = words.take(np.searchsorted(others, positions[np.isnan(numbers)]))
    return _in_ranges(name, numbers, bins, times=bool(times), words=words)


def _plain_numbers(text: pa.Array, decimal: str | None) -> FloatArray | None:
    """The numbers, if every cell is blank or spells one as a program would. Otherwise None."""
    try:
        # A failed cast is slow, so the first rows go ahead.
        _as_numbers(tidy_any(text[:_SAMPLE]))
        numbers = _as_numbers(text := tidy_any(text))
    except pa.ArrowInvalid:
        return None
    return (
        numbers
        if decimal != "," and _has_one_reading(text, decimal) and not _has_leading_zeros(text)
        else None
    )


def _has_leading_zeros(text: pa.Array) -> bool:
    data, offsets = text_bytes(text)
    starts = offsets[:-1][np.diff(offsets) > 1]
    second = data[starts[data[starts] == ord("0")] + 1]
    return bool(((second >= ord("0")) & (second <= ord("9"))).any())


def _has_one_reading(cells: pa.Array, decimal: str | None) -> bool:
    """Whether plain numbers have no point, or one that cannot be marking thousands."""
    if decimal == "." or not holds_any(cells, "."):
        return True
    parts = cells[:_SAMPLE], cells
    return not all(pc.all(pc.match_substring_regex(part, _MAYBE_THOUSANDS)).as_py() for part in parts)


def _parsed_times(cells: pa.Array) -> pa.Array | None:
    for zone in (None, "UTC"):
        try:
            return cells.cast(pa.timestamp("us", zone))
        except pa.ArrowInvalid:
            continue
    return None


def bin_edges(in_order: FloatArray, bins: int, *, times: bool) -> list[float]:
    """The edges between ranges of these sorted, finite values. A range holds its lower edge."""
    # An edge may move past a tenth of a range's rows to reach a rounder number.
    size, slack = len(in_order), len(in_order) // (10 * bins)
    edges = [float(in_order[0])]
    for step in range(1, min(bins, size)):
        at = step * size // min(bins, size)
        low, value, high = in_order[[at - slack, at, at + slack]].tolist()
        if value <= edges[-1]:
            # A value that fills a range, as 0 often does, gets one to itself.
            after = np.searchsorted(in_order, value, side="right")
            if after == size or in_order[after] <= edges[-1]:
                continue
            low = value = high = float(in_order[after])
        near = (edge for edge in _rounded(value, times) if low <= edge <= high and edge > edges[-1])
        edges.append(next(near, value))
    return edges[1:]


def _rounded(value: float, times: bool) -> Iterator[float]:
    """The value, ever less coarsely."""
    if times:
        return (float(round(value / unit) * unit) for unit in _SECONDS_IN)
    return iter([0.0, *(float(f"{value:.{digits}g}") for digits in range(1, 16))])


def bin_codes(values: FloatArray, edges: list[float]) -> Integers:
    """Each value's range, in a type with room for a hundred more codes."""
    codes = np.zeros(len(values), np.min_scalar_type(len(edges) + 100))
    for edge in edges:
        codes += values >= edge
    return codes


def bin_labels(name: str, edges: list[float], *, times: bool) -> list[str]:
    if not edges:
        return [f"{name} is given"]
    shown = [_time(edge) if times else repr(edge + 0.0).removesuffix(".0") for edge in edges]
    between = (f"{low} <= {name} < {high}" for low, high in pairwise(shown))
    return [f"{name} < {shown[0]}", *between, f"{name} >= {shown[-1]}"]


def _time(seconds: float) -> str:
    return str(np.datetime64(int(seconds), "s")).removesuffix("T00:00:00")
