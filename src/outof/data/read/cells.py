"""One type for a column whose cells, or whose files, each have their own."""

import json
from collections.abc import Iterable, Sequence
from contextlib import suppress
from datetime import date, datetime
from types import NoneType

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from outof.data.arrays import as_text, contiguous, decoded
from outof.data.clean.labels import tidy

_TEXT = pa.large_string()
# Past this, a double may not be the whole number that was typed.
EXACT_UP_TO = 2**53


def as_column(cells: Sequence[object]) -> pa.Array:
    """Numbers, truths or dates if all the cells are of one such kind, and otherwise text."""
    kinds = set(map(type, cells)) - {NoneType}
    with suppress(OverflowError, pa.ArrowInvalid):
        if kinds <= {int, float} or kinds in ({bool}, {date}, {str}):
            return normalized(pa.array(cells, from_pandas=True))
    if kinds <= {date, datetime}:
        moments = [datetime(*cell.timetuple()[:3]) if type(cell) is date else cell for cell in cells]
        return pa.array(moments, pa.timestamp("us"))
    text = pa.array([cell if cell is None or type(cell) is str else _spelled(cell) for cell in cells], _TEXT)
    if float in kinds:
        is_float = np.array([type(cell) is float for cell in cells])
        floats = pa.array([cell for cell in cells if type(cell) is float], pa.float64())
        text = pc.replace_with_mask(text, is_float, _as_text(floats))
    return tidy(text)


def normalized(column: pa.Array) -> pa.Array:
    """Text tidied, and numbers as integers if all are whole."""
    column = contiguous(column)
    if pa.types.is_floating(column.type):
        values = column.fill_null(0).to_numpy()
        if (abs(values) <= EXACT_UP_TO).all() and (values == np.floor(values)).all():
            return column.cast(pa.int64())
    return tidy(column) if column.type == _TEXT else column


def _spelled(cell: object) -> str:
    return json.dumps(cell, ensure_ascii=False) if isinstance(cell, bool | list | dict) else str(cell)


def _as_text(column: pa.Array) -> pa.Array:
    text = as_text(column)
    if not pa.types.is_floating(column.type) and not pa.types.is_decimal(column.type):
        return text
    # As text, 1.125 might be taken for a thousand and more. 1.1250 cannot.
    return pc.replace_substring_regex(text, r"^(-?[1-9]\d{0,2}\.\d{3})$", r"\10")


def common_type(kinds: Iterable[pa.DataType]) -> pa.DataType:
    """The narrowest type that holds them all, which at worst is text."""
    distinct = set(kinds) - {pa.null()}
    if len(distinct) <= 1:
        return next(iter(distinct), pa.null())
    schemas = [
        pa.schema({"": kind.value_type if pa.types.is_dictionary(kind) else kind}) for kind in distinct
    ]
    try:
        return pa.unify_schemas(schemas, promote_options="permissive").field(0).type
    except pa.ArrowException:
        return _TEXT


def as_type(column: pa.ChunkedArray, kind: pa.DataType) -> pa.Array | pa.ChunkedArray:
    if column.type == kind:
        return column
    if column.null_count == len(column):
        return pa.nulls(len(column), kind)
    values = decoded(contiguous(column))
    return _as_text(values) if kind == _TEXT else values.cast(kind)
