"""`shares` on Spark: it pools the rows, and each task gets whole groups, or all of them if need be."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, TypeAlias

import narwhals as nw
import pyarrow as pa

from outof.analyses.shares.categories import Categories, categories_in
from outof.analyses.shares.counts import Tallies, Tallying, tally, tally_by_row, tally_rows
from outof.analyses.spark.frames import brought_together, lazy, own_name
from outof.analyses.spark.rows import row_by_row
from outof.analyses.spark.settling import label_rows, some_groups, with_decimal
from outof.analyses.spark.tasks import on_executors
from outof.data.aggregate.pooling import pooled_rows
from outof.data.sources import Source
from outof.notes import quietly

# From the groups' counts and the columns kept from the input to the result.
Estimate: TypeAlias = Callable[[Source, Tallies, Mapping[str, str]], pa.Table]


def shares_on_spark(
    source: Source,
    keys: Sequence[str],
    tallying: Tallying,
    estimate: Estimate,
    *,
    whole: bool,
    allow_totals: bool,
) -> Any:
    name, (cells, counting) = source.name, tallying.loading(keys)
    lazily, pooling = pooled_rows(lazy(source.frame.to_native()), cells, counting)
    pooled = lazily.to_native().localCheckpoint(eager=False)
    tallying = with_decimal(source, pooled, tallying, pooling.as_given)
    categories = None
    if tallying.category is not None:
        labels = label_rows(source, pooled, tallying.category, pooling.members)
        categories, _ = categories_in(labels, tallying.category)

    def task(part: pa.Table) -> pa.Table:
        rows = pooling.rows(Source(frame := nw.from_native(part), name), frame)
        tallies = tally_rows(rows, keys, tallying, allow_totals=True)
        # A part may lack some of the categories.
        tallies = _named(tallies) if categories is None else tallies.over(categories)
        return estimate(rows.source, tallies, {key: key for key in keys})

    parts = on_executors(brought_together(pooled, [] if whole else keys, tidied=False), task)
    if tallying.columns and not allow_totals:
        size = list(tallying.columns.values())[-1]
        with quietly():
            tally(some_groups(source, keys, pooled, pooled.count(), size), keys, tallying, allow_totals=False)
    return parts.result(keys)


def shares_by_row(
    source: Source, tallying: Tallying, outputs: Sequence[str], estimate: Estimate, *, whole: bool
) -> Any:
    frame = source.frame.to_native()
    tallying = with_decimal(source, frame, tallying, {})
    # Rows without another column are numbered, from the table's first.
    whole = whole or len(frame.columns) == len(tallying.parts)

    def work(rows: Source) -> pa.Table:
        tallies, kept = tally_by_row(rows, tallying, outputs)
        return estimate(rows, _named(tallies), kept)

    return row_by_row(source, work, [] if whole else None).result([])


def _named(tallies: Tallies) -> Tallies:
    return tallies._replace(categories=Categories.of_columns(map(own_name, tallies.categories.labels)))
