"""A job on Spark: it pools the rows, and its executors take the job's steps on a part each."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial, reduce
from typing import Any, TypeAlias, cast

import narwhals as nw
import numpy as np
import pyarrow as pa
from pyspark.sql import DataFrame

from outof.analyses.discoveries import tally_tests, with_discoveries
from outof.analyses.job import Job, Output
from outof.data.aggregate.aggregates import Aggregates
from outof.data.clean.numbers import DECIMAL_MARKS, read_numbers
from outof.data.engines.lazy import GIVEN
from outof.data.engines.spark import POSITION, SparkTable
from outof.data.engines.spark_tasks import Parts, on_executors
from outof.data.frames import column_of, take, with_numbers
from outof.data.rows import Rows, is_pooled, pooled_rows
from outof.data.sources import Source, arrow_table
from outof.errors import InputError
from outof.wording import quoted

Step: TypeAlias = Callable[[Any], Any]

MOST_LABELS = 100_000
# Totals are looked for among about this many groups.
GROUPS_CHECKED = 10_000
_COLUMNS_SHOWN = 3
# Sums travel beside the keys under names that no key has.
_SUM = "_outof_sum_"


def on_spark(job: Job[Any, Any], source: Source, earlier: Source | None) -> DataFrame:
    """Steps share a round of tasks wherever they can, since each round passes the data through Python."""
    job.is_part, request = True, job.request
    table, rows_of = _rows(job, source)
    rounds = Rounds(job, source, table, rows_of)
    if (own := job.on_spark(rounds, earlier)) is not None:
        return own
    steps: list[Step] = [rows_of, job.aggregate]
    arrival: list[Step] = [partial(_as_sums, job.keys), Aggregates.pooled]
    has_many_rows = request.pooling == "tallies" and bool(request.numbers or request.others)
    if job.adds_up and (has_many_rows or earlier is not None):
        # A group's many rows are added up wherever they lie. Only a cluster's must meet.
        together = None if has_many_rows and not request.others else [*job.keys, *request.others]
        parts, steps = rounds.run(together, [*steps, _as_table]), arrival
        rounds.table = (
            parts.table() if earlier is None else parts.table().above(_earlier(job, parts, earlier))
        )
    elif earlier is not None:
        steps = [*steps, partial(job.add, earlier=Source(nw.from_native(arrow_table(earlier)), earlier.name))]
    if type(job).overall is not Job.overall:
        rounds.table, steps = rounds.run([], [*steps, job.overall, _as_table]).table(), arrival
    parts = rounds.run(
        job.together, [*steps, job.analyse, _as_result], len if job.fdr is None else tally_tests
    )
    tests = [report.summary for report in parts.reports]
    return parts.result(job.keys, None if job.fdr is None else with_discoveries(tests, job.fdr))


@dataclass
class Rounds:
    job: Job[Any, Any]
    source: Source
    # What the next round gets.
    table: SparkTable
    rows_of: Callable[[pa.Table], Rows]
    is_first: bool = True

    def run(
        self,
        together: Sequence[str] | None,
        steps: Sequence[Step],
        summarise: Callable[[pa.Table], object] = len,
    ) -> Parts:
        """Take these steps on each part. The first round also finds where to look for total rows."""
        rows_of, by_row = self.rows_of, self.job.by_row
        totals = self.job.totals if self.is_first and not by_row else None

        def work(part: pa.Table) -> pa.Table:
            result = reduce(lambda value, step: step(value), steps, part)
            if not by_row:
                return result
            positions = np.sort(part[POSITION].to_numpy()).repeat(len(result) // max(len(part), 1))
            return result.append_column(POSITION, pa.array(positions))

        def look(part: pa.Table) -> pa.Table:
            assert totals is not None
            return take(nw.from_native(part), totals.largest_group(rows_of(part))).to_native()

        table = self.table.brought_together(together, tidied=not self.is_first)
        parts = on_executors(table, work, summarise, look if totals else None)
        self.is_first = False
        if totals and (seen := [report.seen for report in parts.reports if report.seen is not None]):
            lots = math.ceil(sum(report.rows_in for report in parts.reports) / GROUPS_CHECKED)
            sampled = replace(self.source, frame=replace(cast(SparkTable, self.source.frame), lots=lots))
            totals.run_on_largest(replace(rows_of(pa.concat_tables(seen)), source=sampled))
        return parts


def _rows(job: Job[Any, Any], source: Source) -> tuple[SparkTable, Callable[[pa.Table], Rows]]:
    """What the tasks get, and how one reads its part: with what only the whole columns can show."""
    name, request, table = source.name, job.request, cast(SparkTable, source.frame)
    are_pooled = is_pooled(request, table.is_remote)
    table = table.pooled(request) if are_pooled else table.select(request.columns).numbered()
    texts = {column: size for column, size in request.numbers if source.frame.schema[column] == nw.String}
    texts = {} if job.options.decimal else texts
    if are_pooled and (texts or request.labels):
        table = table.kept()
    decimals = {column: _decimal_mark(source, table, column, size.whole) for column, size in texts.items()}
    labels = {column: _all_labels(name, table, column) for column in request.labels}

    def rows_of(part: pa.Table) -> Rows:
        if are_pooled:
            rows = pooled_rows(Source(frame := nw.from_native(part), name), frame, request)
        else:
            frame = nw.from_native(part.sort_by(POSITION).drop_columns(POSITION))
            # A row's place in its part would tell the user nothing.
            where = Rows(Source(frame, name), frame, frame.columns[:_COLUMNS_SHOWN]).where
            rows = Rows(Source(frame, name, where), frame, request.keys)
        return replace(rows, decimals=decimals, all_labels=labels)

    return table, rows_of


def _all_labels(table_name: str, table: SparkTable, name: str) -> pa.Array:
    if len(found := table.tallied([name]).collect(MOST_LABELS + 1)) > MOST_LABELS:
        raise InputError(
            f"{table_name}: {quoted(name)} has more than {MOST_LABELS:,} different labels. "
            "Check that this is the right column."
        )
    return column_of(found, name)


def _decimal_mark(source: Source, table: SparkTable, name: str, whole: bool) -> str | None:
    examples = table.spellings(GIVEN + name if GIVEN + name in table.columns else name, MOST_LABELS)
    rows = Rows(source, nw.from_native(pa.table({name: examples})), [], np.ones(len(examples), np.int64))
    found, *readings = (read_numbers(rows, name, mark, whole=whole).values for mark in (None, *DECIMAL_MARKS))
    pairs = zip(DECIMAL_MARKS, readings, strict=True)
    return next((mark for mark, values in pairs if np.array_equal(found, values, equal_nan=True)), None)


def _as_result(output: Output) -> pa.Table:
    return with_numbers(output.keys, output.columns).to_native()


def _as_table(sums: Aggregates) -> pa.Table:
    amounts = {_SUM + name: pa.array(values, pa.float64()) for name, values in sums.sums.items()}
    return with_numbers(sums.keys, amounts).to_native()


def _as_sums(keys: Sequence[str], part: pa.Table) -> Aggregates:
    sums = {name.removeprefix(_SUM): part[name].to_numpy() for name in part.column_names if name not in keys}
    return Aggregates(nw.from_native(part.select(keys)), sums)


def _earlier(job: Job[Any, Aggregates], today: Parts, earlier: Source) -> SparkTable | pa.Table:
    """With the keys' types and the sums that today's parts have."""
    nothing, name, table = today.schema.empty_table(), earlier.name, earlier.frame

    def like_today(rows: Source) -> pa.Table:
        return _as_table(job.add(_as_sums(job.keys, nothing), rows))

    if not isinstance(table, SparkTable):
        return like_today(earlier)
    table = table.brought_together([key for key in job.keys if key in table.columns], tidied=True)
    return on_executors(table, lambda part: like_today(Source(nw.from_native(part), name))).table()
