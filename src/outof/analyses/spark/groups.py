"""`rates` and `compare` on Spark: one round of tasks counts the rows, and the next estimates the groups."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import narwhals as nw
import pyarrow as pa

from outof.analyses.rates.gathered import Gathered, Step
from outof.analyses.rates.gathering import Gathering, counted_groups
from outof.analyses.rates.history import earlier_groups
from outof.analyses.spark.discoveries import tally_tests, with_discoveries
from outof.analyses.spark.frames import PLACE, brought_together, from_arrow, lazy
from outof.analyses.spark.rows import row_by_row
from outof.analyses.spark.settling import label_rows, some_groups, with_decimal, with_events
from outof.analyses.spark.tasks import Parts, on_executors
from outof.data.aggregate.aggregates import Groups, add, number_groups, pool
from outof.data.aggregate.pooling import load_rows, pooled_rows
from outof.data.clean.counts import Counts, count_rows
from outof.data.clean.totals import check_rows
from outof.data.frames import in_spark, with_numbers
from outof.data.opening import Choosing, open_previous
from outof.data.sources import Source
from outof.notes import quietly

# Counts and sums travel beside the keys under names that no key has.
_COUNTS, _SUM = [f"_outof_{name}" for name in Counts._fields], "_outof_sum_"


def estimate_on_spark(
    source: Source, previous: object, plan: Gathering, overall: Step | None, step: Step, fdr: float | None
) -> Any:
    """As `estimate`. With `fdr`, the q-values of the parts are replaced by those of the whole table."""
    name, meets = source.name, plan.within if plan.choosing.compared else None
    summarise = None if fdr is None else tally_tests
    if plan.by_row:
        parts = _by_row(source, plan, step, meets, summarise)
    else:
        groups = _counted(source, previous, plan)
        if overall is not None:

            def with_overall(part: pa.Table) -> pa.Table:
                return _as_table(_gathered(name, part, plan).after(overall).groups)

            groups = on_executors(brought_together(groups, [], tidied=True), with_overall).frame().drop(PLACE)

        def finish(part: pa.Table) -> pa.Table:
            if overall is None:
                gathered = _gathered(name, part, plan)
            else:
                # The groups themselves have been checked, all together.
                with quietly():
                    gathered = _gathered(name, part, replace(plan, choosing=Choosing()))
            return gathered.finish(step(gathered))

        # The clusters of all the groups show how alike a cluster's rows are.
        together = [] if plan.counting.cluster is not None else plan.keys if meets is None else meets
        parts = on_executors(brought_together(groups, together, tidied=True), finish, summarise)
    return parts.result(plan.keys, None if fdr is None else with_discoveries(parts, fdr))


def _as_table(groups: Groups) -> pa.Table:
    amounts = dict(zip(_COUNTS, groups.counts, strict=True))
    amounts |= {_SUM + name: values for name, values in groups.sums.items()}
    return with_numbers(
        groups.keys, {name: pa.array(values, pa.float64()) for name, values in amounts.items()}
    ).to_native()


def _as_groups(part: pa.Table, keys: Sequence[str]) -> Groups:
    names = [name for name in part.column_names if name.startswith(_SUM)]
    sums = {name.removeprefix(_SUM): part[name].to_numpy() for name in names}
    return Groups(
        nw.from_native(part.select(keys)), Counts(*(part[name].to_numpy() for name in _COUNTS)), sums
    )


def _gathered(name: str, part: pa.Table, plan: Gathering) -> Gathered:
    groups = pool(_as_groups(part, plan.keys))
    return replace(plan.of_groups(Source(groups.keys, name), groups), is_part=True)


def _counted(source: Source, previous: object, plan: Gathering) -> Any:
    """A row or a few for each group, with tidy keys."""
    name, keys, counting = source.name, plan.keys, plan.counting
    lazily, pooling = pooled_rows(lazy(source.frame.to_native()), keys, counting)
    pooled = lazily.to_native().localCheckpoint(eager=False)
    counting = with_decimal(source, pooled, counting, pooling.as_given)
    if counting.outcome is not None:
        labels = label_rows(source, pooled, counting.outcome, pooling.members)
        events = f"{counting.outcome}_event" if counting.outcome in keys else counting.outcome
        pooled = with_events(labels, pooled, counting, events, continuing=previous is not None)
        counting = replace(counting, outcome=events, event=None)
    if counting.cluster is not None:
        pooled = brought_together(pooled, [*keys, counting.cluster], tidied=False)

    def count(part: pa.Table) -> pa.Table:
        rows = pooling.rows(Source(frame := nw.from_native(part), name), frame)
        return _as_table(counted_groups(rows, counting, count_rows(rows, counting), is_part=True))

    parts = on_executors(pooled, count)
    groups = parts.frame().drop(PLACE)
    if counting.outcome is None and not plan.choosing.allow_totals:
        _check_totals(source, replace(plan, counting=counting), groups, parts.rows)
    if previous is None:
        return groups
    earlier, nothing = open_previous(previous, plan.choosing, keys), parts.schema.empty_table()

    def like_today(rows: Source) -> pa.Table:
        return _as_table(add(_as_groups(nothing, keys), earlier_groups(rows, keys, counting), rows.name))

    if not in_spark(earlier.frame):
        return groups.unionByName(from_arrow(like_today(earlier), groups))
    title, old = earlier.name, earlier.frame.to_native()
    old = brought_together(old, [key for key in keys if key in old.columns], tidied=True)
    added = on_executors(old, lambda part: like_today(Source(nw.from_native(part), title)))
    return groups.unionByName(added.frame().drop(PLACE))


def _check_totals(source: Source, plan: Gathering, groups: Any, number: int) -> None:
    """A total is judged by most of the groups that hold it, so a sample of them will do."""
    bare = replace(plan.counting, forecast=None, expected=None, expected_as=None, weight=None, cluster=None)
    for within in (None, plan.within)[: 1 + plan.choosing.compared]:
        keys = plan.keys if within is None else within
        rows = load_rows(some_groups(source, keys, groups, number, _COUNTS[1]), keys, bare)
        with quietly():
            counts = count_rows(rows, bare)
        if rows.source_rows > number_groups(rows.frame, keys).max(initial=0) + 2:
            check_rows(replace(rows, keys=plan.keys), counts, bare, within)


def _by_row(
    source: Source, plan: Gathering, step: Step, meets: Sequence[str] | None, summarise: Any
) -> Parts:
    frame = source.frame.to_native()
    plan = replace(plan, counting=with_decimal(source, frame, plan.counting, {}))

    def estimate(rows: Source) -> pa.Table:
        gathered = replace(plan.of_rows(rows), is_part=True)
        return gathered.finish(step(gathered))

    return row_by_row(source, estimate, meets, summarise)
