"""The caller's kind of dataframe: recognising it, choosing from it, and handing a result back in it."""

import os
from collections.abc import Mapping, Sequence
from typing import Any, TypeAlias, TypeVar, cast

import narwhals as nw
import numpy as np
import pyarrow as pa
from narwhals.exceptions import DuplicateError
from numpy.typing import NDArray

from outof.checks import Integers
from outof.data.arrays import contiguous, decoded, is_text, without_nan
from outof.data.engines.interrupts import interruptibly, restoring
from outof.data.engines.relations import on_connection_of, with_days
from outof.data.series import as_ordered, from_arrow, to_arrow
from outof.errors import InputError
from outof.wording import in_command, printable

Frame: TypeAlias = nw.DataFrame[Any]
LazyFrame: TypeAlias = nw.LazyFrame[Any]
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
            rows: Frame = interruptibly(frame.collect)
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
            rows = rows.with_columns(from_arrow(name, as_ordered(to_arrow(rows.get_column(name))), rows))
    return rows


def arrow_table(table: object) -> pa.Table:
    """All the rows of any kind of table, with the named levels of a pandas index as columns."""
    frame = in_memory(with_index_as_columns(as_frame(table, "The table")))
    return pa.table([to_arrow(column) for column in frame.iter_columns()], list(map(str, frame.columns)))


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
