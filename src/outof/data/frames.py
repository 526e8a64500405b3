"""The caller's kind of dataframe in memory, and its columns as the Arrow arrays that the rules take."""

from collections.abc import Mapping, Sequence
from itertools import starmap
from types import ModuleType
from typing import TYPE_CHECKING, Any, TypeAlias, cast

import narwhals as nw
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from narwhals.typing import IntoSeries
from numpy.typing import NDArray

from outof.checks import Integers, Mask
from outof.data.arrays import as_text, contiguous, decoded

if TYPE_CHECKING:
    import pandas as pd

Frame: TypeAlias = nw.DataFrame[Any]
Columns: TypeAlias = Mapping[str, NDArray[np.generic] | pa.Array]
Series: TypeAlias = nw.Series[Any]


def with_index_as_columns(frame: Frame) -> Frame:
    """The frame with the named levels of its pandas index as columns, where a group-by leaves its keys."""
    index = nw.maybe_get_index(frame)
    names = [] if index is None else [name for name in index.names if name not in (None, *frame.columns)]
    return cast(Frame, nw.from_native(frame.to_native().reset_index(names))) if names else frame


def column_of(frame: Frame, name: str) -> pa.Array:
    """Past Narwhals, whose series costs more to make than a small column does to convert."""
    return _as_array(frame.to_native()[name], frame.implementation)


def select(frame: Frame, names: Sequence[str]) -> Frame:
    """The named columns. pandas allows names that are not text, which Narwhals' `select` does not."""
    if (own := frame.columns) == names:
        return frame
    if frame.implementation.is_pandas_like():
        return cast(Frame, nw.from_native(frame.to_native().take(list(map(own.index, names)), axis=1)))
    if names and frame.implementation.is_polars():
        return cast(Frame, nw.from_native(frame.to_native()[:, list(map(own.index, names))]))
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
    if len(positions):
        # Arrow first joins a column's pieces, so it is given only the stretch that holds these rows.
        start = int(positions.min())
        table, positions = table[start : int(positions.max()) + 1], positions - start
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
            name: _in_pandas(values, library).array if isinstance(values, pa.Array) else values
            for name, values in columns.items()
        }
        lined_up = len(table) == len(next(iter(added.values())))
        # Outside its series, text held as objects would be given pandas' own type for it.
        kept = {name: column if column.dtype == object else column.array for name, column in table.items()}
        both = library.DataFrame(kept | added, index=table.index if lined_up else None, copy=False)
        return cast(Frame, nw.from_native(both))
    arrays = {
        name: pa.array(values, mask=nan) if (nan := _lacking(values)) is not None else values
        for name, values in columns.items()
    }
    if backend.is_pyarrow():
        both = pa.table(dict(zip(table.column_names, table.columns, strict=True)) | arrays)
    else:
        both = library.DataFrame([*table.get_columns(), *starmap(library.Series, arrays.items())])
    return cast(Frame, nw.from_native(both))


def _lacking(values: NDArray[np.generic] | pa.Array) -> Mask | None:
    is_float = isinstance(values, np.ndarray) and values.dtype.kind == "f"
    return nan if is_float and np.count_nonzero(nan := np.isnan(values)) else None


def to_arrow(series: Series) -> pa.Array:
    return _as_array(series.to_native(), series.implementation)


def _as_array(native: Any, backend: nw.Implementation) -> pa.Array:
    """A column as one Arrow array. One that mixes types, as a spreadsheet's may, comes as text."""
    if isinstance(native, pa.ChunkedArray):
        return contiguous(native)
    try:
        column = contiguous(pa.Array.from_pandas(native) if backend.is_pandas_like() else native.to_arrow())
    except (pa.ArrowInvalid, pa.ArrowTypeError, OverflowError):
        series = _series(native)
        cells = zip(series.to_list(), series.is_null().to_list(), strict=True)
        return pa.array([None if blank else str(cell) for cell, blank in cells], pa.large_string())
    # Older versions of Polars do not tell Arrow that an enum is ordered.
    is_enum = backend.is_polars() and pa.types.is_dictionary(column.type) and _series(native).dtype == nw.Enum
    return as_ordered(column) if is_enum else column


def from_arrow(name: str, column: pa.Array, like: nw.DataFrame[Any] | Series) -> Series:
    """An Arrow array as a column of the engine that holds `like`."""
    if like.implementation.is_pandas():
        return _series(_in_pandas(column, like.implementation.to_native_namespace()).rename(name))
    return nw.from_arrow(pa.table([column], [name]), backend=like.implementation).get_column(name)


def _in_pandas(column: pa.Array, pandas: ModuleType) -> "pd.Series[Any]":
    """Left to itself, pandas turns whole numbers with a null among them into floats."""
    whole = column.null_count and pa.types.is_integer(column.type)
    series: pd.Series[Any] = column.to_pandas(
        types_mapper={column.type: pandas.Int64Dtype()}.get if whole else None
    )
    return series


def same_kind(column: pa.Array, like: Series) -> Series:
    """New values for the column `like`, of its type as far as that can hold them."""
    old = to_arrow(like)
    if pa.types.is_dictionary(old.type):
        column = _categorical(column, old)
    native = like.to_native()
    if like.implementation.is_pyarrow():
        keeps_type = column.type == old.type and not pa.types.is_dictionary(old.type)
        return from_arrow(like.name, column.cast(native.type) if keeps_type else column, like)
    if like.implementation.is_polars():
        series = from_arrow(like.name, decoded(column), like)
        if like.dtype == nw.Enum:
            return series.cast(nw.Enum(column.dictionary.to_pylist()))
        return series.cast(like.dtype) if like.dtype == nw.Categorical else series
    pandas = like.implementation.to_native_namespace()
    if pa.types.is_dictionary(column.type) and isinstance(native.dtype, pandas.ArrowDtype):
        values = pandas.arrays.ArrowExtensionArray(column)
    elif pa.types.is_dictionary(column.type):
        codes = column.indices.cast(pa.int64()).fill_null(-1).to_numpy()
        values = pandas.Categorical.from_codes(codes, column.dictionary.to_pandas(), native.cat.ordered)
    elif column.type == old.type and hasattr(native.dtype, "__from_arrow__"):
        values = native.dtype.__from_arrow__(column)
    else:
        values = from_arrow(like.name, column, like).to_native()
    dtype = object if native.dtype == object and column.type == old.type else None
    return _series(pandas.Series(values, name=like.name, dtype=dtype))


def _series(native: IntoSeries) -> Series:
    return nw.from_native(native, series_only=True)


def as_ordered(column: pa.DictionaryArray) -> pa.DictionaryArray:
    return pa.DictionaryArray.from_arrays(column.indices, column.dictionary, ordered=True, safe=False)


def _categorical(values: pa.Array, like: pa.DictionaryArray) -> pa.DictionaryArray:
    """The values in the categories of `like`, with any new ones after those."""
    known = contiguous(like.dictionary).cast(values.type)
    both = pa.concat_arrays([known, values])
    if isinstance(both.type, pa.BaseExtensionType):
        # Arrow cannot hash pandas' bands, but their texts are as distinct as they are.
        texts = as_text(both)
        encoded = texts.dictionary_encode()
        categories = both.take(pc.index_in(encoded.dictionary, texts))
    else:
        encoded = both.dictionary_encode()
        categories = encoded.dictionary
    return pa.DictionaryArray.from_arrays(
        encoded.indices[len(known) :], categories, ordered=like.type.ordered
    )
