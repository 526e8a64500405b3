"""Running a function of an Arrow table on each part of a Spark dataframe, with its notes and refusals.

A task's result is kept on its executor in Arrow's own format, so its columns need not be known beforehand.
The driver gets only a report of a few bytes.
"""

import os
import pickle
import re
import warnings
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyspark import TaskContext
from pyspark.sql import functions as sql

from outof.analyses.spark.frames import PLACE, POSITION, arrow_schema, mapped, plain_schema, with_own_names
from outof.data.aggregate.sorting import WHOLE_NUMBER
from outof.data.arrays import contiguous, is_text
from outof.errors import InputError
from outof.notes import Note, tell
from outof.wording import counted

Work = Callable[[pa.Table], pa.Table]

_ROWS_AT_ONCE, _NOTES_OF_A_KIND = 2**16, 3
_PIECES = pa.schema({"is_report": pa.bool_(), "content": pa.binary()})
# The first number of rows or groups in a note, which is the sum of the parts' numbers.
_TALLY = re.compile(r"(?<![\w\".])(\d[\d,]*) (row|group)s?( has| have)?\b")


class Report(NamedTuple):
    notes: list[str]
    error: str | None = None
    schema: pa.Schema = None
    rows: int = 0
    # The columns of text with a label that is no whole number.
    worded: frozenset[str] = frozenset()
    summary: Any = None


@dataclass(frozen=True, slots=True)
class Parts:
    """The results of the tasks, where they were made."""

    pieces: Any
    reports: Sequence[Report]

    @property
    def rows(self) -> int:
        return sum(report.rows for report in self.reports)

    @property
    def schema(self) -> pa.Schema:
        schemas = [report.schema for report in self.reports]
        return plain_schema(pa.unify_schemas(schemas, promote_options="permissive"))

    def frame(self, amend: Work | None = None) -> Any:
        schema = self.schema

        def unpack(batches: Iterator[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
            for piece in (piece for batch in batches for piece in batch["content"]):
                table = pa.ipc.open_stream(piece.as_buffer()).read_all().rename_columns(schema.names)
                yield from (amend(table) if amend else table).cast(schema).to_batches()

        return mapped(self.pieces.filter("NOT is_report"), unpack, schema)

    def result(self, keys: Sequence[str], amend: Work | None = None) -> Any:
        """For the caller: sorted by the keys as any result is, and otherwise as the tasks left the rows."""
        frame = self.frame(amend)
        worded = frozenset().union(*(report.worded for report in self.reports))
        by_value = {name for name, kind in frame.dtypes if kind == "string"} - worded
        order = (sql.col(key).cast("long") if key in by_value else sql.col(key) for key in keys)
        ties = [name for name in (POSITION, PLACE) if name in frame.columns]
        return with_own_names(frame.orderBy(*(key.asc_nulls_last() for key in order), *ties).drop(*ties))


def on_executors(frame: Any, work: Work, summarise: Callable[[pa.Table], Any] | None = None) -> Parts:
    """Run `work` now. `summarise` says what the driver needs to know of a part's result."""

    def task(batches: Iterator[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        if context := TaskContext.get():
            os.environ.setdefault("OUTOF_THREADS", str(context.cpus()))
        if not sum(map(len, rows := list(batches))):
            return
        result, report = _run(work, pa.Table.from_batches(rows), summarise)
        del rows
        yield pa.record_batch([[True], [pickle.dumps(report)]], _PIECES)
        for batch in [] if result is None else result.to_batches(_ROWS_AT_ONCE):
            with pa.ipc.new_stream(sink := pa.BufferOutputStream(), batch.schema) as stream:
                stream.write(batch)
            yield pa.record_batch([[False], [sink.getvalue().to_pybytes()]], _PIECES)

    # Unlike a cache, a checkpoint is freed once the caller lets go of the result.
    pieces = mapped(frame, task, _PIECES).localCheckpoint(eager=False)
    reports = [pickle.loads(row.content) for row in pieces.filter("is_report").collect()]
    if not reports:
        # No rows may still have a result, or deserve a refusal.
        result, report = _run(work, arrow_schema(frame).empty_table(), summarise)
        reports = [report]
        if report.rows:
            single = frame.sparkSession.range(1, numPartitions=1)
            _pass_on(reports)
            return on_executors(single, lambda _: result.drop_columns(PLACE), summarise)
    _pass_on(reports)
    return Parts(pieces, reports)


def _run(work: Work, part: pa.Table, summarise: Callable[[pa.Table], Any] | None) -> tuple[Any, Report]:
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", Note)
        try:
            result, error = work(part), None
        except InputError as refusal:
            result, error = None, str(refusal)
    notes = [str(each.message) for each in caught if issubclass(each.category, Note)]
    if result is None:
        return None, Report(notes, error)
    result = result.append_column(PLACE, pa.array(np.arange(len(result))))
    columns = dict(zip(result.column_names, map(contiguous, result.columns), strict=True))
    worded = frozenset(name for name, column in columns.items() if is_text(column) and _has_words(column))
    # Spark takes the narrower kind of text.
    schema = pa.schema({name: pa.string() if is_text(each) else each.type for name, each in columns.items()})
    return result, Report(notes, None, schema, len(result), worded, summarise and summarise(result))


def _has_words(labels: pa.Array) -> bool:
    parts = labels[:100], labels
    return any(pc.all(pc.match_substring_regex(part, WHOLE_NUMBER)).as_py() is False for part in parts)


def _pass_on(reports: Sequence[Report]) -> None:
    """Raise the first refusal, or give the parts' notes as those of one table."""
    if errors := [report.error for report in reports if report.error]:
        others = counted(len(errors) - 1, "other part of the table was", "other parts of the table were")
        raise InputError(errors[0] + (f"\n{others} refused too." if len(set(errors)) > 1 else ""))
    same: dict[tuple[str, ...], list[str]] = defaultdict(list)
    for text in (text for report in reports for text in report.notes):
        # Each part names its own rows, and those of the first will do.
        gist = text.partition("\nSee ")[0]
        found = None if gist.startswith("Learned") else _TALLY.search(gist)
        same[(gist[: found.start()], found[2], gist[found.end() :]) if found else (text,)].append(text)
    kinds = defaultdict(list)
    for words, texts in same.items():
        kinds[re.sub(r'"[^"]*"|[\d,.]+', "", texts[0])[:40]].append(_added(texts) if words[1:] else texts[0])
    for texts in kinds.values():
        for text in texts[:_NOTES_OF_A_KIND]:
            tell(text)
        if more := len(texts[_NOTES_OF_A_KIND:]):
            tell(f"Other parts of the table have {counted(more, 'more note')} like that.")


def _added(texts: Sequence[str]) -> str:
    found = [match for text in texts if (match := _TALLY.search(text))]
    number, (noun, verb) = sum(int(match[1].replace(",", "")) for match in found), found[0].group(2, 3)
    words = counted(number, f"{noun} has", f"{noun}s have") if verb else counted(number, noun)
    return _TALLY.sub(words, texts[0], count=1)
