"""A column of the caller's engine as the Arrow array that the rules are written for, and back."""

from typing import Any, TypeAlias

import narwhals as nw
import pyarrow as pa
import pyarrow.compute as pc
from narwhals.typing import IntoSeries

from outof.data.arrays import as_text, contiguous, decoded

Series: TypeAlias = nw.Series[Any]


def to_arrow(series: Series) -> pa.Array:
    """A column as one Arrow array. One that mixes types, as a spreadsheet's may, comes as text."""
    native = series.to_native()
    try:
        column = contiguous(native if series.implementation.is_pyarrow() else series.to_arrow())
    except (pa.ArrowInvalid, pa.ArrowTypeError, OverflowError):
        cells = zip(series.to_list(), series.is_null().to_list(), strict=True)
        return pa.array([None if blank else str(cell) for cell, blank in cells], pa.large_string())
    # pandas sorts even an unordered categorical in the order of its categories.
    if pa.types.is_dictionary(column.type) and series.implementation.is_pandas_like():
        return as_ordered(column)
    return column


def from_arrow(name: str, column: pa.Array, like: nw.DataFrame[Any] | Series) -> Series:
    """An Arrow array as a column of the engine that holds `like`."""
    if like.implementation.is_pandas():
        # Left to itself, pandas turns whole numbers with a null among them into floats.
        whole = column.null_count and pa.types.is_integer(column.type)
        nullable = (
            {column.type: like.implementation.to_native_namespace().Int64Dtype()}.get if whole else None
        )
        return _series(column.to_pandas(types_mapper=nullable).rename(name))
    return nw.from_arrow(pa.table([column], [name]), backend=like.implementation).get_column(name)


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
    if pa.types.is_dictionary(column.type):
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
