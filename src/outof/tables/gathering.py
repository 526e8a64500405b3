"""From the caller's table to groups with their counts, and from finished columns back to the caller."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from outof.checks import InputError
from outof.tables.arrays import Integers, Mask
from outof.tables.columns import folded
from outof.tables.counting import Counting, Counts, count_rows
from outof.tables.engines import (
    Frame,
    hand_back,
    in_memory,
    select,
    to_arrow,
    with_numbers,
)
from outof.tables.forecasts import forecast_rows
from outof.tables.groups import Groups, add, number_groups, pool
from outof.tables.history import earlier_groups
from outof.tables.labels import note_look_alikes
from outof.tables.loading import load_rows
from outof.tables.opening import Choosing, find_keys, open_previous, open_table
from outof.tables.sizes import TOTAL, Size
from outof.tables.sources import Rows, Source
from outof.tables.wording import counted, option, quoted


@dataclass(frozen=True)
class Gathered:
    """The groups of a table, ready for estimates."""

    source: Source
    groups: Groups
    size: Size
    # The columns that the result takes from the input: each one's new name, and its old one.
    kept: Mapping[str, str]
    # Says where a group is, for a message.
    place: Callable[[int], str]
    # A row of labels for each group, under the input's names, and the columns of those that name its level.
    labels: Frame
    within: Sequence[str]

    @cached_property
    def levels(self) -> Integers:
        """Each group's level, numbered from 0."""
        if not self.within:
            return np.zeros(len(self.groups.counts.count), np.int64)
        return number_groups(self.labels, self.within)

    def name_level(self, level: int) -> str:
        return Rows(self.source, self.labels, self.within).labels(int(np.argmax(self.levels == level)))

    def report(self, faulty: Mask) -> str:
        """The first faulty groups with their counts, a line each, and how many more there are."""
        count, total, _ = self.groups.counts
        found = np.flatnonzero(faulty)
        lines = "\n".join(
            f"{self.place(at)}: {self.size.describe(count[at], total[at])}." for at in found[:3].tolist()
        )
        more = len(found) - 3
        return (
            f"{lines} {counted(more, 'more group is', 'more groups are')} like them." if more > 0 else lines
        )

    def refuse_above(self, values: NDArray[Any], size: Size, name: str) -> None:
        """Rows that are each sound may still add up to too much."""
        if (too_large := values > size.largest).any():
            raise InputError(
                f"{self.report(too_large)}\nA group's {name} can be at most {size.largest:,.16g}."
            )

    def finish(self, columns: Mapping[str, NDArray[Any] | pa.Array]) -> Any:
        """The keys and then `columns`, as the caller's kind of dataframe."""
        return hand_back(with_numbers(self.groups.keys, columns), self.source.frame, self.kept)


def gather(
    table: object,
    by: object,
    counting: Counting,
    previous: object,
    outputs: Sequence[str],
    choosing: Choosing,
) -> Gathered:
    """Group a table's counts `by` its keys and add those of a `previous` result.

    `outputs` are the columns that the result will have, which the input's must not clash with.
    """
    wanted = choosing.dating.keys(by), choosing.dating.renamed(choosing.within)
    source = open_table(table, choosing, [*wanted[0], *wanted[1], *counting.all_columns.values()])
    keys, within = (find_keys(source, some) for some in wanted)
    counting = counting.resolved(lambda name: find_keys(source, [name])[0])
    if keys or counting.outcome is not None or counting.is_sampled:
        if within and set(keys) <= set(within):
            raise InputError(
                f"Each level of {option('within')} would hold one group. Name the groups to compare in "
                f"{option('by')}."
            )
        keys += [name for name in within if name not in keys]
        refuse_clashes(source, keys, outputs)
        gathered = _by_keys(source, keys, within, counting, previous, choosing)
    elif previous is None:
        gathered = _by_row(source, within, counting, outputs)
    else:
        raise InputError(f"{option('previous')} needs {option('by')}, to say which rows belong together.")
    if choosing.compared and not choosing.allow_totals and counting.outcome is None:
        from outof.tables.total_rows import check_compared

        check_compared(
            source.name, gathered.labels, within, gathered.levels, gathered.groups.counts, counting
        )
    gathered.refuse_above(gathered.groups.counts.total, counting.size, counting.size.name)
    gathered.refuse_above(gathered.groups.counts.count, TOTAL, "count")
    return gathered


def refuse_clashes(source: Source, keys: Sequence[str], outputs: Sequence[str]) -> None:
    for key in keys:
        # DuckDB, and any reader of the result as `previous`, would take "Total" for "total".
        if folded(key) in outputs:
            raise InputError(
                f"{source.name}: the key {quoted(key)} is named like a column of the result "
                f"({', '.join(outputs)}). Rename it."
            )


def _row_amounts(rows: Rows, counting: Counting, counts: Counts) -> tuple[Counts, dict[str, Any]]:
    """The counts of the rows that can be used, and what else each adds to its group."""
    sums = dict(forecast_rows(rows, counting))
    if counting.expected is not None:
        from outof.tables.expectations import expected_rows

        counts, sums["expected"] = expected_rows(rows, counting, counting.expected, counts)
    return counts, sums


def _pooled(
    rows: Rows, counting: Counting, continuing: bool, choosing: Choosing, within: Sequence[str]
) -> Groups:
    as_given = count_rows(rows, counting, continuing=continuing)
    counts, sums = _row_amounts(rows, counting, as_given)
    if counting.is_sampled:
        from outof.tables.sampling import pool_sample

        groups = pool_sample(rows, counting, counts, sums.get("expected"))
    else:
        groups = pool(Groups(select(rows.frame, rows.keys), counts, sums))
    source_rows = len(counts.count) if rows.members is None else rows.members.sum()
    # A total and the rows that it sums are at least three rows in one group.
    may_hide = source_rows >= len(groups.counts.count) + 2
    if counting.outcome is None and not choosing.allow_totals and (may_hide or choosing.compared):
        from outof.tables.total_rows import check_rows

        if may_hide:
            check_rows(rows, as_given, counting)
        if choosing.compared and source_rows >= 3:
            check_rows(rows, as_given, counting, within)
    return groups


def _by_keys(
    source: Source,
    keys: Sequence[str],
    within: Sequence[str],
    counting: Counting,
    previous: object,
    choosing: Choosing,
) -> Gathered:
    if counting.cluster in keys:
        raise InputError(
            f"{quoted(counting.cluster)} names both the groups and the clusters, so each group would be one "
            f"cluster. Give {option('cluster')} a column that divides the groups."
        )
    groups = _pooled(load_rows(source, keys, counting), counting, previous is not None, choosing, within)
    if previous is not None:
        earlier = open_previous(previous, choosing, keys)
        groups = add(groups, earlier_groups(earlier, keys, counting), earlier.name)
    for key in groups.keys.iter_columns():
        note_look_alikes(key.name, to_arrow(key), all_distinct=len(keys) == 1)
    labels = Rows(source, groups.keys, keys).labels
    return Gathered(
        source,
        groups,
        counting.size,
        {key: key for key in keys},
        lambda group: f"{source.name}, where {labels(group)}" if keys else source.name,
        groups.keys,
        within,
    )


def _by_row(source: Source, within: Sequence[str], counting: Counting, outputs: Sequence[str]) -> Gathered:
    """Each row as its own group, with its other columns kept."""
    rows = Rows(source, in_memory(source.frame), [])
    counts = Counts(*(values.astype(float, copy=False) for values in count_rows(rows, counting)))
    counts, sums = _row_amounts(rows, counting, counts)
    keys, kept = other_columns(rows.frame, counting, outputs)
    return Gathered(source, Groups(keys, counts, sums), counting.size, kept, rows.place, rows.frame, within)


def other_columns(frame: Frame, counting: Counting, outputs: Sequence[str]) -> tuple[Frame, dict[str, str]]:
    """The columns without counts, renamed where they clash with `outputs`, and each new name's old one."""
    others = [name for name in frame.columns if name not in counting.columns.values()]
    taken = {*outputs, *map(folded, others)}
    kept = {}
    for name in others:
        new_name = name
        if folded(name) in outputs:
            while folded(new_name) in taken:
                new_name += "_input"
            taken.add(folded(new_name))
        kept[new_name] = name
    return select(frame, others).rename({old: new for new, old in kept.items() if new != old}), kept
