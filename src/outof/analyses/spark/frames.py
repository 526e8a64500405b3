"""Small tools for Spark's dataframes."""

import re
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import Any, cast

import narwhals as nw
import pyarrow as pa
from pyspark.sql import functions as sql
from pyspark.sql.pandas.types import from_arrow_schema, to_arrow_schema

from outof.data.arrays import as_text, contiguous
from outof.data.clean.labels import tidy_any
from outof.data.frames import LazyFrame
from outof.data.sources import Source
from outof.errors import InputError

# The column of each row's place in the order to be kept.
POSITION = "_outof_position"
# And that of its place in the result of its task.
PLACE = "_outof_place"
_PART = "_outof_part"
# Spark reads a point or a backtick in a name as syntax. Names are matched as if these two were the same.
_SYNTAX, _LOOK_ALIKES = ".`", "\u2024\uff40"


def with_plain_names(source: Source) -> Source:
    frame = source.frame.to_native()
    if frame.isStreaming:
        raise InputError(
            f"{source.name} is a stream, which has no end. Pass each batch from foreachBatch, with the last "
            "result as previous=."
        )
    return replace(source, frame=lazy(_renamed(frame, _SYNTAX, _LOOK_ALIKES)))


def with_own_names(frame: Any) -> Any:
    return _renamed(frame, _LOOK_ALIKES, _SYNTAX)


def own_name(name: str) -> str:
    """For a column's name that goes into a result's cells."""
    return name.translate(str.maketrans(_LOOK_ALIKES, _SYNTAX))


def plain_schema(schema: pa.Schema) -> pa.Schema:
    plain = str.maketrans(_SYNTAX, _LOOK_ALIKES)
    return pa.schema(field.with_name(field.name.translate(plain)) for field in schema)


def _renamed(frame: Any, old: str, new: str) -> Any:
    return frame.toDF(*(name.translate(str.maketrans(old, new)) for name in frame.columns))


def lazy(frame: Any) -> LazyFrame:
    return cast(LazyFrame, nw.from_native(frame))


def arrow_schema(frame: Any) -> pa.Schema:
    return to_arrow_schema(frame.schema)


def from_arrow(table: pa.Table, like: Any) -> Any:
    with _without_pandas():
        return like.sparkSession.createDataFrame(table, from_arrow_schema(table.schema, True))


def mapped(frame: Any, function: Callable[[Iterator[Any]], Iterator[Any]], schema: pa.Schema) -> Any:
    with _without_pandas():
        return frame.mapInArrow(function, from_arrow_schema(schema, prefer_timestamp_ntz=True))


@contextmanager
def _without_pandas() -> Iterator[None]:
    """PySpark warns about pandas' version even where, as here, it has no use for pandas."""
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", re.escape("PySpark does not yet fully support pandas"))
        yield


def numbered(frame: Any) -> Any:
    return frame.withColumn(POSITION, sql.monotonically_increasing_id())


def brought_together(frame: Any, keys: Sequence[str], *, tidied: bool) -> Any:
    """The frame in parts that each hold every row with their labels. Without keys, it is one part."""
    if not keys:
        # A coalesce would leave the steps before it one task too.
        return frame.repartition(1)
    texts = [key for key in keys if lazy(frame).collect_schema()[key] == nw.String]
    labels = {key: sql.col(key) for key in keys}
    added = [] if tidied else [f"{_PART}_{at}" for at in range(len(texts))]
    if added:

        def with_tidy(batches: Iterator[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
            for batch in batches:
                tidy = (as_text(tidy_any(contiguous(batch[key]))).cast(pa.string()) for key in texts)
                yield pa.record_batch([*batch.columns, *tidy], [*batch.column_names, *added])

        schema = pa.schema([*arrow_schema(frame), *(pa.field(name, pa.string()) for name in added)])
        frame = mapped(frame, with_tidy, schema)
        labels |= {key: sql.col(name) for key, name in zip(texts, added, strict=True)}
    for key, kind in frame.select(*keys).dtypes:
        if key in texts:
            # Labels that look alike meet too, so that they can be pointed out.
            labels[key] = sql.regexp_replace(sql.lower(labels[key]), r"^0+|\.+$", "")
        elif kind in ("float", "double"):
            labels[key] = sql.nanvl(labels[key], sql.lit(None)) + 0.0
    return frame.repartition(*labels.values()).drop(*added)


def with_days(frame: LazyFrame, name: str, texts: pa.Array, days: pa.Array) -> LazyFrame:
    """As `with_looked_up`."""
    rows = frame.to_native()
    known = from_arrow(pa.table({name: texts, _PART: days}), rows)
    found = rows.join(sql.broadcast(known), name, "left")
    return lazy(
        found.select(*(sql.col(_PART).alias(name) if each == name else each for each in rows.columns))
    )
