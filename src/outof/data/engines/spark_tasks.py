"""Running a function of an Arrow table on each part of a Spark dataframe, with its notes and refusals.

A task's result is kept on its executor in Arrow's own format, so its columns need not be known beforehand.
The driver gets only a small report.
"""

import os
import pickle
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, TypeAlias

import numpy as np
import pyarrow as pa
from pyspark import TaskContext
from pyspark.sql import DataFrame
from pyspark.sql import functions as sql
from pyspark.sql.pandas.types import to_arrow_schema

from outof.data.aggregate.sorting import has_words
from outof.data.arrays import contiguous, is_text
from outof.data.engines.dataframes import inner
from outof.data.engines.spark import POSITION, SparkTable, from_arrow, mapped
from outof.errors import InputError
from outof.notes import Note, give_as_one, recording
from outof.wording import counted

Work: TypeAlias = Callable[[pa.Table], pa.Table]

_ROWS_AT_ONCE = 2**16
_PIECES = pa.schema({"is_report": pa.bool_(), "content": pa.binary()})
# The column of each row's place in the result of its task.
_PLACE = "_outof_place"


class Report(NamedTuple):
    notes: list[Note]
    error: str | None = None
    schema: pa.Schema = None
    rows_in: int = 0
    # The columns of text with a label that is no whole number.
    worded: frozenset[str] = frozenset()
    # What the driver asked to know of the result, and of the part.
    summary: Any = None
    seen: pa.Table | None = None


@dataclass(frozen=True, slots=True)
class Parts:
    """The results of the tasks, where they were made."""

    pieces: DataFrame
    reports: Sequence[Report]

    @property
    def schema(self) -> pa.Schema:
        return pa.unify_schemas([report.schema for report in self.reports], promote_options="permissive")

    def table(self) -> SparkTable:
        return SparkTable.named(self._frame(None).drop(_PLACE), self.schema.names)

    def result(self, keys: Sequence[str], amend: Work | None) -> DataFrame:
        """For the caller: sorted by the keys as any result is, and otherwise as the tasks left the rows."""
        schema, worded = self.schema, frozenset().union(*(report.worded for report in self.reports))
        column = {name: sql.col(inner(at)) for at, name in enumerate(schema.names)}
        by_value = {field.name for field in schema if field.type == pa.string()} - worded
        order = [
            (column[key].cast("long") if key in by_value else column[key]).asc_nulls_last() for key in keys
        ]
        order += [column.pop(POSITION)] if POSITION in column else []
        return self._frame(amend).orderBy(*order, _PLACE).select(*column.values()).toDF(*column)

    def _frame(self, amend: Work | None) -> DataFrame:
        fields = (field.with_name(inner(at)) for at, field in enumerate(self.schema))
        schema = pa.schema([*fields, pa.field(_PLACE, pa.int64())])

        def unpack(batches: Iterator[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
            for piece in (piece for batch in batches for piece in batch["content"]):
                table = pa.ipc.open_stream(piece.as_buffer()).read_all()
                yield from (
                    (amend(table) if amend else table).rename_columns(schema.names).cast(schema).to_batches()
                )

        return mapped(self.pieces.filter("NOT is_report"), unpack, schema)


def on_executors(
    table: SparkTable, work: Work, summarise: Callable[[pa.Table], object] = len, look: Work | None = None
) -> Parts:
    """Run `work` now. The driver learns what `summarise` says of each result, and `look` of each part."""
    frame, names = table.native, list(table.columns)

    def run(part: pa.Table) -> Iterator[pa.RecordBatch]:
        part = part.rename_columns(names)
        with recording(warn=False) as notes:
            try:
                result = work(part)
            except InputError as refusal:
                yield _piece(True, pickle.dumps(Report(notes, str(refusal))))
                return
        columns = dict(zip(result.column_names, map(contiguous, result.columns), strict=True))
        worded = frozenset(name for name, column in columns.items() if has_words(column))
        # Spark takes the narrower kind of text.
        schema = pa.schema(
            {name: pa.string() if is_text(each) else each.type for name, each in columns.items()}
        )
        seen = look(part) if look and len(part) else None
        yield _piece(
            True, pickle.dumps(Report(notes, None, schema, len(part), worded, summarise(result), seen))
        )
        for batch in result.append_column(_PLACE, pa.array(np.arange(len(result)))).to_batches(_ROWS_AT_ONCE):
            with pa.ipc.new_stream(sink := pa.BufferOutputStream(), batch.schema) as stream:
                stream.write(batch)
            yield _piece(False, sink.getvalue().to_pybytes())

    def task(batches: Iterator[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        if context := TaskContext.get():
            os.environ.setdefault("OUTOF_THREADS", str(context.cpus()))
        if sum(map(len, rows := list(batches))):
            yield from run(pa.Table.from_batches(rows))

    # Unlike a cache, a checkpoint is freed once the caller lets go of the result.
    pieces = mapped(frame, task, _PIECES).localCheckpoint(eager=False)
    if not (found := pieces.filter("is_report").collect()):
        # No rows may still have a result, or deserve a refusal.
        pieces = from_arrow(pa.Table.from_batches(run(to_arrow_schema(frame.schema).empty_table())), frame)
        found = pieces.filter("is_report").collect()
    reports: list[Report] = [pickle.loads(row.content) for row in found]
    if errors := [report.error for report in reports if report.error]:
        others = counted(len(errors) - 1, "other part of the table was", "other parts of the table were")
        raise InputError(errors[0] + (f"\n{others} refused too." if len(set(errors)) > 1 else ""))
    give_as_one([given for report in reports for given in report.notes])
    return Parts(pieces, reports)


def _piece(is_report: bool, content: bytes) -> pa.RecordBatch:
    return pa.record_batch([[is_report], [content]], _PIECES)
