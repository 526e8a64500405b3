"""The edge between the caller's kind of dataframe and the Arrow columns that the rules are written for."""

import os
from collections.abc import Mapping, Sequence
from typing import Any, TypeAlias, TypeVar, cast

import narwhals as nw
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from narwhals.exceptions import DuplicateError
from numpy.typing import NDArray

from outof.checks import InputError
from outof.tables.arrays import Integers, as_text, contiguous, decoded, is_text, without_nan
from outof.tables.failures import restoring
from outof.tables.relations import on_connection_of, with_days
from outof.tables.wording import in_command, printable

Frame: TypeAlias = nw.DataFrame[Any]
LazyFrame: TypeAlias = nw.LazyFrame[Any]
Series: TypeAlias = nw.Series[Any]
AnyFrame = TypeVar("AnyFrame", bound=Frame | LazyFrame)


def as_frame(table: object, name: str) -> Frame | LazyFrame:
    """Any supported dataframe behind Narwhals' one interface."""
    try:
        frame = nw.from_native(table, pass_through=True)
    except DuplicateError:
        raise InputError(f"{name} has two columns of the same name. Rename one of them.") from None
    if isinstance(frame, nw.DataFrame | nw.LazyFrame):
        return frame
    hint = " To read a file, call outof.read(path) first." if isinstance(table, str | os.PathLike) else ""
    raise InputError(
        f"{name} must be a pandas, Polars, Arrow, DuckDB or Spark table, not {type(table).__name__}.{hint}"
    )


def with_index_as_columns(frame: Frame | LazyFrame) -> Frame | LazyFrame:
    """The frame with the named levels of its pandas index as columns, where a group-by leaves its keys."""
    index = nw.maybe_get_index(frame)
    names = [] if index is None else [name for name in index.names if name not in (None, *frame.columns)]
    return as_frame(frame.to_native().reset_index(names), "The table") if names else frame


def column_names(frame: Frame | LazyFrame) -> list[str]:
    """Working out the types as well takes longer, but a lazy frame warns unless it is asked for them."""
    return frame.columns if isinstance(frame, nw.DataFrame) else frame.collect_schema().names()


def in_database(frame: Frame | LazyFrame) -> bool:
    """Whether it is a table of SQLite or PostgreSQL, the only engines that Narwhals does not know."""
    return frame.implementation.name == "UNKNOWN"


def in_spark(frame: Frame | LazyFrame) -> bool:
    return frame.implementation.is_pyspark() or frame.implementation.is_pyspark_connect()


def in_memory(frame: Frame | LazyFrame) -> Frame:
    """The frame itself, or the rows of a lazy one."""
    if isinstance(frame, nw.DataFrame):
        return frame
    if not frame.implementation.is_duckdb():
        return frame.collect()
    import duckdb

    try:
        with restoring():
            rows = frame.collect()
    except duckdb.Error as error:
        raise InputError(f"DuckDB could not read the rows. {printable(str(error).splitlines()[0])}") from None
    except RuntimeError as error:
        # DuckDB swallows Ctrl-C, and raises this in its place.
        if str(error) == "Query interrupted":
            raise KeyboardInterrupt from None
        raise
    # DuckDB sorts an enum in its declared order, but does not tell Arrow so.
    for name, dtype in frame.collect_schema().items():
        if dtype == nw.Enum:
            rows = rows.with_columns(from_arrow(name, _ordered(to_arrow(rows.get_column(name))), rows))
    return rows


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
        return _ordered(column)
    return column


def _series(native: Any) -> Series:
    return cast(Series, nw.from_native(native, series_only=True))


def _ordered(column: pa.DictionaryArray) -> pa.DictionaryArray:
    return pa.DictionaryArray.from_arrays(column.indices, column.dictionary, ordered=True, safe=False)


def from_arrow(name: str, column: pa.Array, like: Frame | Series) -> Series:
    """An Arrow array as a column of the engine that holds `like`."""
    if like.implementation.is_pandas():
        # Left to itself, pandas turns whole numbers with a null among them into floats.
        whole = column.null_count and pa.types.is_integer(column.type)
        nullable = {column.type: like.implementation.to_native_namespace().Int64Dtype()} if whole else {}
        native = column.to_pandas(types_mapper=nullable.get).rename(name)
        return _series(native)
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


def select(frame: AnyFrame, names: Sequence[str]) -> AnyFrame:
    """The named columns. pandas allows names that are not text, which Narwhals' `select` does not."""
    if frame.implementation.is_pandas_like():
        table = frame.to_native()
        return cast(AnyFrame, nw.from_native(table.take(list(map(table.columns.get_loc, names)), axis=1)))
    if isinstance(frame, nw.DataFrame) and names and frame.implementation.is_polars():
        return cast(AnyFrame, nw.from_native(frame.to_native()[:, list(map(frame.columns.index, names))]))
    return cast(AnyFrame, frame.select(names))


def grouped(frame: LazyFrame, keys: Sequence[str], *amounts: nw.Expr) -> LazyFrame:
    """A group-by. Narwhals would hand DuckDB a key such as `user.plan` as a column of a table `user`."""
    if not frame.implementation.is_duckdb() or not any("." in key for key in keys):
        return frame.group_by(*keys).agg(*amounts)
    stem = nw.generate_temporary_column_name(8, column_names(frame))
    plain = {f"{stem}_{at}": key for at, key in enumerate(keys)}
    frame = frame.with_columns(nw.col(key).alias(name) for name, key in plain.items())
    return frame.group_by(*plain).agg(*amounts).rename(plain)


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


def holds_one_of(name: str, labels: pa.Array) -> nw.Expr:
    """For a lazy engine: whether a column holds one of these labels of its own, which may include null."""
    labels, column = without_nan(decoded(labels)), nw.col(name)
    if pa.types.is_floating(labels.type):
        column = column.fill_nan(None)
    values = labels.drop_null().to_pylist()
    if not values:
        return column.is_null() & bool(labels.null_count)
    # DuckDB looks only in a list of the column's very type, and it gives a UUID to Arrow as text.
    if is_text(labels):
        found = column.cast(nw.String).is_in(values)
    elif pa.types.is_signed_integer(labels.type):
        found = column.cast(nw.Int64).is_in(values)
    else:
        found = nw.any_horizontal(*(column == value for value in values), ignore_nulls=False)
    return found.fill_null(bool(labels.null_count))


def with_looked_up(frame: LazyFrame, name: str, texts: pa.Array, days: pa.Array) -> LazyFrame:
    """The frame with the day of each of these texts in its place, and null for any other."""
    if not len(texts):
        return frame.with_columns(nw.lit(None, nw.Date).alias(name))
    if frame.implementation.is_duckdb():
        return cast(LazyFrame, nw.from_native(with_days(frame.to_native(), name, texts, days)))
    found = nw.col(name).replace_strict(
        texts.to_pylist(), days.to_pylist(), default=None, return_dtype=nw.Date
    )
    return frame.with_columns(found)


def with_numbers(frame: Frame, columns: Mapping[str, NDArray[Any] | pa.Array]) -> Frame:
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


def _lacking(values: NDArray[Any]) -> Any:
    return nan if values.dtype.kind == "f" and (nan := np.isnan(values)).any() else None


def hand_back(result: Frame, original: Frame | LazyFrame, kept: Mapping[str, str]) -> Any:
    """The result as the caller's kind of dataframe. `kept` maps its columns to the original's."""
    # A database's result is not put back into it, and a command has only to write its own.
    if isinstance(original, nw.DataFrame) or in_database(original) or in_command():
        return result.to_native()
    if not original.implementation.is_duckdb():
        return result.lazy(backend=original.implementation).to_native()
    return on_connection_of(original.to_native(), result.to_arrow(), kept)
