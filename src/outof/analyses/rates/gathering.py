"""From the caller's table to groups with their counts."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from outof.analyses.rates.forecasts import forecast_rows
from outof.analyses.rates.gathered import Gathered, Step
from outof.analyses.rates.history import earlier_groups
from outof.data.aggregate.aggregates import Groups, add, pool
from outof.data.aggregate.pooling import load_rows
from outof.data.clashes import other_columns, refuse_clashes
from outof.data.clean.counts import Counting, Counts, count_rows
from outof.data.clean.labels import note_look_alikes
from outof.data.frames import in_memory, in_spark, select
from outof.data.opening import Choosing, find_keys, open_previous, open_table, previous_needs_keys
from outof.data.series import to_arrow
from outof.data.sizes import TOTAL
from outof.data.sources import Rows, Source
from outof.errors import InputError
from outof.wording import option, quoted


@dataclass(frozen=True, slots=True)
class Gathering:
    """How a table's rows make groups, with each column spelled as in the table."""

    keys: Sequence[str]
    within: Sequence[str]
    counting: Counting
    choosing: Choosing
    # The columns that the result will have, which the input's must not clash with.
    outputs: Sequence[str]

    @property
    def by_row(self) -> bool:
        return not self.keys and self.counting.outcome is None and not self.counting.is_sampled

    def of_groups(self, source: Source, groups: Groups) -> Gathered:
        keys = self.keys
        if self.counting.is_sampled and self.counting.expected is not None:
            from outof.analyses.rates.sampling import with_expected_counts

            groups = with_expected_counts(groups)
        for key in groups.keys.iter_columns():
            note_look_alikes(key.name, to_arrow(key), all_distinct=len(keys) == 1)
        labels = Rows(source, groups.keys, keys).labels

        def place(group: int) -> str:
            return f"{source.name}, where {labels(group)}" if keys else source.name

        kept = {key: key for key in keys}
        return self._checked(
            Gathered(source, groups, self.counting.size, kept, place, groups.keys, self.within)
        )

    def of_rows(self, source: Source) -> Gathered:
        """Each row as its own group, with its other columns kept."""
        rows, counting = Rows(source, in_memory(source.frame), []), self.counting
        counts = Counts(*(values.astype(float, copy=False) for values in count_rows(rows, counting)))
        keys, kept = other_columns(rows.frame, counting, self.outputs)
        groups = Groups(keys, *_row_amounts(rows, counting, counts))
        return self._checked(
            Gathered(source, groups, counting.size, kept, rows.place, rows.frame, self.within)
        )

    def _checked(self, gathered: Gathered) -> Gathered:
        counting, counts = self.counting, gathered.groups.counts
        if self.choosing.compared and not self.choosing.allow_totals and counting.outcome is None:
            from outof.data.clean.totals import check_compared

            check_compared(
                gathered.source.name, gathered.labels, self.within, gathered.levels, counts, counting
            )
        gathered.refuse_above(counts.total, counting.size, counting.size.name)
        gathered.refuse_above(counts.count, TOTAL, "count")
        return gathered


def estimate(
    table: object,
    by: object,
    counting: Counting,
    previous: object,
    outputs: Sequence[str],
    choosing: Choosing,
    step: Step,
    *,
    overall: Step | None = None,
    fdr: float | None = None,
) -> Any:
    """Group a table's counts `by` its keys, add those of a `previous` result, and finish them with `step`.

    On Spark, `step` gets a part of the groups at a time, with whole levels if they are compared. What needs
    them all is for `overall`, whose columns `step` finds among the sums. `fdr` says that there are q-values.
    """
    wanted = choosing.dating.keys(by), choosing.dating.renamed(choosing.within)
    source = open_table(table, choosing, [*wanted[0], *wanted[1], *counting.all_columns.values()])
    keys, within = (find_keys(source, some) for some in wanted)
    counting = counting.resolved(lambda name: find_keys(source, [name])[0])
    plan = Gathering(keys, within, counting, choosing, outputs)
    if not plan.by_row:
        plan = replace(plan, keys=[*keys, *(name for name in within if name not in keys)])
        _check_keys(source, plan)
    elif previous is not None:
        raise previous_needs_keys()
    if in_spark(source.frame):
        from outof.analyses.spark.groups import estimate_on_spark

        return estimate_on_spark(source, previous, plan, overall, step, fdr)
    gathered = (
        plan.of_rows(source) if plan.by_row else plan.of_groups(source, _groups(source, previous, plan))
    )
    return gathered.finish(step(gathered if overall is None else gathered.after(overall)))


def _check_keys(source: Source, plan: Gathering) -> None:
    if plan.within and set(plan.keys) <= set(plan.within):
        raise InputError(
            f"Each level of {option('within')} would hold one group. Name the groups to compare in "
            f"{option('by')}."
        )
    refuse_clashes(source, plan.keys, plan.outputs)
    if (cluster := plan.counting.cluster) in plan.keys:
        raise InputError(
            f"{quoted(cluster)} names both the groups and the clusters, so each group would be one "
            f"cluster. Give {option('cluster')} a column that divides the groups."
        )


def _row_amounts(rows: Rows, counting: Counting, counts: Counts) -> tuple[Counts, dict[str, Any]]:
    """The counts of the rows that can be used, and what else each adds to its group."""
    sums = dict(forecast_rows(rows, counting))
    if counting.expected is not None:
        from outof.analyses.rates.expectations import expected_rows

        counts, sums["expected"] = expected_rows(rows, counting, counting.expected, counts)
    return counts, sums


def counted_groups(rows: Rows, counting: Counting, as_given: Counts, *, is_part: bool = False) -> Groups:
    counts, sums = _row_amounts(rows, counting, as_given)
    if not counting.is_sampled:
        return pool(Groups(select(rows.frame, rows.keys), counts, sums))
    from outof.analyses.rates.sampling import pool_sample

    return pool_sample(rows, counting, counts, sums.get("expected"), is_part=is_part)


def _groups(source: Source, previous: object, plan: Gathering) -> Groups:
    keys, counting = plan.keys, plan.counting
    rows = load_rows(source, keys, counting)
    as_given = count_rows(rows, counting, continuing=previous is not None)
    groups = counted_groups(rows, counting, as_given)
    if counting.outcome is None and not plan.choosing.allow_totals:
        _check_totals(rows, as_given, len(groups.counts.count), plan)
    if previous is None:
        return groups
    earlier = open_previous(previous, plan.choosing, keys)
    return add(groups, earlier_groups(earlier, keys, counting), earlier.name)


def _check_totals(rows: Rows, as_given: Counts, groups: int, plan: Gathering) -> None:
    # A total and the rows that it sums are at least three rows in one group.
    may_hide, compared = rows.source_rows >= groups + 2, plan.choosing.compared
    if may_hide or compared:
        from outof.data.clean.totals import check_rows

        if may_hide:
            check_rows(rows, as_given, plan.counting)
        if compared and rows.source_rows >= 3:
            check_rows(rows, as_given, plan.counting, plan.within)
