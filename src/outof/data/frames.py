"""Dataframes in memory, of whichever kind the caller has: choosing from them, and adding columns."""

from collections.abc import Mapping, Sequence
from typing import Any, TypeAlias, cast

import narwhals as nw
import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from outof.checks import Integers, Mask
from outof.data.arrays import contiguous
from outof.data.series import from_arrow, to_arrow

Frame: TypeAlias = nw.DataFrame[Any]
Columns: TypeAlias = Mapping[str, NDArray[np.generic] | pa.Array]


def with_index_as_columns(frame: Frame) -> Frame:
    """The frame with the named levels of its pandas index as columns, where a group-by leaves its keys."""
    index = nw.maybe_get_index(frame)
    names = [] if index is None else [name for name in index.names if name not in (None, *frame.columns)]
    return cast(Frame, nw.from_native(frame.to_native().reset_index(names))) if names else frame


def column_of(frame: Frame, name: str) -> pa.Array:
    return to_arrow(frame.get_column(name))


def select(frame: Frame, names: Sequence[str]) -> Frame:
    """The named columns. pandas allows names that are not text, which Narwhals' `select` does not."""
    if frame.implementation.is_pandas_like():
        table = frame.to_native()
        return cast(Frame, nw.from_native(table.take(list(map(table.columns.get_loc, names)), axis=1)))
    if names and frame.implementation.is_polars():
        return cast(Frame, nw.from_native(frame.to_native()[:, list(map(frame.columns.index, names))]))
    return frame.select(names)


def take(frame: Frame, positions: Integers) -> Frame:
    """The rows at the given positions, as a new table."""
    if frame.implementation.is_polars():
        return cast(Frame, nw.from_native(frame.to_native()[positions]))
    # For the others, Narwhals would pass the positions through a Python list.
    table = frame.to_native()
    if frame.implementation.is_pandas_like():
        taken = table.reset_index(drop=True).take(positions)
        taken.index = frame.implementation.to_native_namespace().RangeIndex(len(taken))
        return cast(Frame, nw.from_native(taken))
    # Arrow cannot take from string views.
    taken = [
        contiguous(column).take(positions).cast(column.type)
        if pa.types.is_string_view(column.type)
        else column.take(positions)
        for column in table.columns
    ]
    return cast(Frame, nw.from_native(pa.table(taken, table.column_names)))


def subset(frame: Frame, positions: Integers) -> Frame:
    """As `take`, but the rows keep their pandas index."""
    if frame.implementation.is_pandas_like():
        return cast(Frame, nw.from_native(frame.to_native().take(positions)))
    return take(frame, positions)


def with_numbers(frame: Frame, columns: Columns) -> Frame:
    """The frame with more columns, in which NaN is the engine's own mark for no value."""
    table, backend = frame.to_native(), frame.implementation
    library = backend.to_native_namespace()
    # Each engine is handed all the columns at once. Narwhals would add them one by one, at twice the cost of
    # everything else on a small table.
    if backend.is_pandas_like():
        added = {
            name: from_arrow(name, values, frame).to_native().array
            if isinstance(values, pa.Array)
            else values
            for name, values in columns.items()
        }
        lined_up = len(table) == len(next(iter(added.values())))
        kept = {name: column.array for name, column in table.items()}
        both = library.DataFrame(kept | added, index=table.index if lined_up else None, copy=False)
        for name in kept:
            # Text held as objects would otherwise be given pandas' own type for it.
            if both.dtypes[name] != table.dtypes[name]:
                both[name] = table[name]
        return cast(Frame, nw.from_native(both))
    arrays = {
        name: values if isinstance(values, pa.Array) else pa.array(values, mask=_lacking(values))
        for name, values in columns.items()
    }
    if backend.is_pyarrow():
        return cast(
            Frame,
            nw.from_native(pa.table(dict(zip(table.column_names, table.columns, strict=True)) | arrays)),
        )
    return cast(Frame, nw.from_native(library.DataFrame([*table, *library.DataFrame(pa.table(arrays))])))


def _lacking(values: NDArray[np.generic]) -> Mask | None:
    return nan if values.dtype.kind == "f" and (nan := np.isnan(values)).any() else None
