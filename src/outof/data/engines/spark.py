"""Spark's dataframes, and how their rows are shared out among tasks."""

import re
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any, Self

import narwhals as nw
import pyarrow as pa
from pyspark.sql import DataFrame
from pyspark.sql import functions as sql
from pyspark.sql.pandas.types import from_arrow_schema, to_arrow_schema

from outof.data.arrays import as_text, contiguous
from outof.data.clean.labels import tidy_any
from outof.data.engines.dataframes import DataFrameTable, inner
from outof.data.frames import Frame
from outof.errors import InputError

# The column of each row's place in the order to be kept.
POSITION = "_outof_position"


@dataclass(frozen=True, eq=False)
class SparkTable(DataFrameTable):
    # The groups are dealt into so many lots, of which one is searched for totals.
    lots: int = 1
    is_remote = is_distributed = True

    @classmethod
    def of_batch(cls, frame: nw.LazyFrame[Any], name: str) -> Self:
        if frame.to_native().isStreaming:
            raise InputError(
                f"{name} is a stream, which has no end. Pass each batch from foreachBatch, with the last "
                "result as previous=."
            )
        return cls.of(frame)

    @classmethod
    def named(cls, frame: DataFrame, names: Sequence[str]) -> Self:
        table = cls.of(nw.from_native(frame))
        return replace(table, columns=dict(zip(names, table.columns.values(), strict=True)))

    @classmethod
    def _numbered(cls, frame: nw.LazyFrame[Any], names: Sequence[str]) -> nw.LazyFrame[Any]:
        numbered: nw.LazyFrame[Any] = nw.from_native(frame.to_native().toDF(*map(inner, range(len(names)))))
        return numbered

    @property
    def native(self) -> DataFrame:
        """The table's columns, named by their positions."""
        frame: DataFrame = self.selected().to_native()
        return frame

    def _inner(self, name: str) -> str:
        return inner(list(self.columns).index(name))

    def _like(self, frame: DataFrame, *added: str) -> Self:
        return replace(self.named(frame, [*self.columns, *added]), lots=self.lots)

    def kept(self) -> Self:
        """Worked out once, however often it is used. Unlike a cache, it is freed with its last user."""
        return self._like(self.native.localCheckpoint(eager=False))

    def numbered(self) -> Self:
        return self._like(self.native.withColumn(POSITION, sql.monotonically_increasing_id()), POSITION)

    def above(self, other: "SparkTable | pa.Table") -> Self:
        """With the rows of a table that has the same columns."""
        frame = self.native
        return self._like(
            frame.union(other.native if isinstance(other, SparkTable) else from_arrow(other, frame))
        )

    def near(self, keys: Sequence[str], row: Frame) -> Self:
        """A total is judged by most of the groups that hold it, so a sample of them will do."""
        if self.lots == 1 or not keys:
            return self
        frame, names = self.native, list(map(self._inner, keys))
        own = from_arrow(row.to_native().select(keys), frame)
        typed = (own[at].cast(frame.schema[name].dataType) for at, name in enumerate(names))
        lot = own.select(sql.pmod(sql.xxhash64(*typed), sql.lit(self.lots))).collect()[0][0]
        return self._like(frame.filter(sql.pmod(sql.xxhash64(*names), sql.lit(self.lots)) == lot))

    def spellings(self, name: str, most: int) -> pa.Array:
        """An example of each way in which a column's numbers are written with a point or a comma."""
        cell = sql.regexp_replace(self._inner(name), r"\s*%\s*$", "")
        # Only a cell's shape bears on the mark, and whether its last digits are zeros.
        shape = sql.regexp_replace(sql.regexp_replace(cell, r"\d{4,}", "1111"), "[1-9]", "1")
        examples = self.native.filter(cell.rlike(r"\d[.,]|[.,]\d")).groupBy(shape).agg(sql.min(cell))
        return contiguous(examples.limit(most).toArrow().column(1))

    def brought_together(self, keys: Sequence[str] | None, *, tidied: bool) -> Self:
        """In parts that hold every row with their labels. No keys make one part, and None any."""
        if not keys:
            # A coalesce would leave the steps before it one task too.
            return self if keys is None else self._like(self.native.repartition(1))
        frame, kinds = self.native, {self._inner(key): self.schema[key] for key in keys}
        texts = {name: name for name, kind in kinds.items() if kind == nw.String}
        if texts and not tidied:
            texts = {name: f"tidy_{name}" for name in texts}

            def with_tidy(batches: Iterator[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
                for batch in batches:
                    tidy = (as_text(tidy_any(contiguous(batch[name]))).cast(pa.string()) for name in texts)
                    yield pa.record_batch([*batch.columns, *tidy], [*batch.column_names, *texts.values()])

            added = [pa.field(name, pa.string()) for name in texts.values()]
            frame = mapped(frame, with_tidy, pa.schema([*to_arrow_schema(frame.schema), *added]))
        labels = (
            # Labels that look alike meet too, so that they can be pointed out.
            sql.regexp_replace(sql.lower(texts[name]), r"^0+|\.+$", "") if name in texts
            else sql.nanvl(name, sql.lit(None)) + 0.0 if kind.is_float()
            else sql.col(name)
            for name, kind in kinds.items()
        )  # fmt: skip
        return self._like(frame.repartition(*labels).select(*map(inner, range(len(self.columns)))))

    def _with_monday(self, days: str, new: str) -> object:
        return self.frame.to_native().selectExpr("*", f"CAST(date_trunc('week', {days}) AS DATE) AS {new}")

    def _with_looked_up(self, name: str, new: str, texts: pa.Array, days: pa.Array) -> object:
        rows = self.frame.to_native()
        return rows.join(sql.broadcast(from_arrow(pa.table([texts, days], [name, new]), rows)), name, "left")


def from_arrow(table: pa.Table, like: DataFrame) -> DataFrame:
    with _without_pandas():
        return like.sparkSession.createDataFrame(table, from_arrow_schema(table.schema, True))


def mapped(
    frame: DataFrame,
    function: Callable[[Iterator[pa.RecordBatch]], Iterator[pa.RecordBatch]],
    schema: pa.Schema,
) -> DataFrame:
    with _without_pandas():
        return frame.mapInArrow(function, from_arrow_schema(schema, prefer_timestamp_ntz=True))


@contextmanager
def _without_pandas() -> Iterator[None]:
    """PySpark warns about pandas' version even where, as here, it has no use for pandas."""
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", re.escape("PySpark does not yet fully support pandas"))
        yield
