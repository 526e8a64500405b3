"""`monitor` on Spark. The driver sees each period's totals and the panel, and the tasks watch the groups."""

from copy import deepcopy
from dataclasses import replace
from typing import TYPE_CHECKING

import narwhals as nw
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyspark.sql import DataFrame

from outof.analyses.monitor.admission import with_state
from outof.analyses.monitor.counting import Counted, in_cells, new_state
from outof.analyses.monitor.output import output_of
from outof.analyses.monitor.stored import read_groups, read_whole
from outof.analyses.on_spark import Rounds
from outof.data.aggregate.keys import groups_of
from outof.data.arrays import as_doubles, contiguous
from outof.data.engines.spark import SparkTable
from outof.data.engines.spark_tasks import on_executors
from outof.data.frames import take, with_numbers
from outof.data.sources import Source, arrow_table
from outof.inference.changes.scan import Totals
from outof.inference.changes.state import Cells

if TYPE_CHECKING:
    from outof.analyses.monitor.table import MonitorJob

# Between rounds, a row is a cell or a group's state. Their columns start so, and the other kind's are null.
_CELL, _STATE = "_outof_cell_", "_outof_state_"
_PERIOD, _IS_STATE = _CELL + "period", "_outof_is_state"


def monitor_on_spark(job: "MonitorJob", rounds: Rounds, earlier: Source | None) -> DataFrame:
    keys, rows_of, has_state = job.keys, rounds.rows_of, earlier is not None

    def unpacked(part: pa.Table) -> Counted:
        return _unpacked(part, list(keys))

    parts = rounds.run(keys, [rows_of, job.aggregate, lambda given: _packed(given, has_state)])
    table, nothing = parts.table(), parts.schema.empty_table()
    if earlier is not None:
        name, (job.record, job.whole) = earlier.name, read_whole(earlier, job.options)

        def states(rows: pa.Table) -> pa.Table:
            groups = read_groups(Source(nw.from_native(rows), name), job.options)
            return _packed(unpacked(nothing).with_earlier(*groups, name), True)

        stored = earlier.frame
        both = (
            on_executors(stored, states).table()
            if isinstance(stored, SparkTable)
            else states(arrow_table(earlier))
        )
        table = table.above(both).brought_together(keys, tidied=True)
    parts = on_executors(
        table,
        lambda part: _packed(job.admit(unpacked(part)), has_state),
        lambda part: _totals(unpacked(part)),
    )
    totals, missing = _added([report.summary for report in parts.reports])
    table, nothing = parts.table(), parts.schema.empty_table()

    def admitted(part: pa.Table) -> Counted:
        return with_state(unpacked(part))

    def panel(part: pa.Table) -> pa.Table:
        given = admitted(part)
        assert given.state is not None
        cells, chosen = given.cells, np.zeros(given.groups, bool)
        chosen[cells.group[totals.on_panel(cells, given.state["lot"])]] = True
        return part.filter(chosen[groups_of(nw.from_native(part), keys).group_of_row])

    record = deepcopy(job.record)
    members = admitted(on_executors(table, panel).table().collect().to_native())
    conditions = job.watch_groups(members, record, totals).watch.conditions
    whole = output_of(
        unpacked(nothing).keys,
        [job.watch_whole(record, totals, missing, 0)],
        record,
        job.options,
        is_part=True,
    )
    whole_row = with_numbers(whole.keys, whole.columns).to_native()

    def watched(part: pa.Table) -> pa.Table:
        if part[_IS_STATE].null_count:
            return whole_row
        given = admitted(part)
        output = output_of(
            given.keys, [job.watch_groups(given, record, totals, conditions)], None, job.options, is_part=True
        )
        return with_numbers(output.keys, output.columns).to_native()

    # A row of nulls becomes a part of its own, whose result is the whole table's.
    marker = pa.table([pa.nulls(1, field.type) for field in nothing.schema], nothing.schema)
    return on_executors(table.above(marker), watched).result(keys, None)


def _packed(given: Counted, has_state: bool) -> pa.Table:
    """Each group has a row for its state, even without one, so that a group with no cell is kept."""
    cells, groups = len(given.period), np.arange(len(given.keys))
    state = (given.state or new_state(len(groups))) if has_state else {}
    no_cells, no_states = pa.nulls(len(groups), pa.float64()), pa.nulls(cells, pa.float64())
    columns = {_IS_STATE: pa.array(np.arange(cells + len(groups)) >= cells)}
    for name, values in {"period": given.period, **given.sums}.items():
        columns[_CELL + name] = pa.concat_arrays([pa.array(values.astype(float)), no_cells])
    for name in sorted(state):
        columns[_STATE + name] = pa.concat_arrays([no_states, pa.array(state[name])])
    return with_numbers(take(given.keys, np.append(given.group, groups)), columns).to_native()


def _unpacked(part: pa.Table, by: list[str]) -> Counted:
    group, keys = groups_of(nw.from_native(part), by)
    is_cell = pc.is_valid(part[_PERIOD]).to_numpy()

    def columns(prefix: str, rows: pa.Table) -> dict[str, np.ndarray]:
        names = [name for name in part.column_names if name.startswith(prefix)]
        return {name.removeprefix(prefix): as_doubles(contiguous(rows[name])) for name in names}

    sums = columns(_CELL, part.filter(is_cell))
    given = in_cells(keys, sums.pop("period").astype(np.int64), group[is_cell], sums)
    if not (stored := columns(_STATE, part.filter(~is_cell))):
        return given
    # A group of both today and the earlier run has a blank state beside its own.
    state, has_begun = new_state(len(keys)), (stored["periods"] > 0) | (stored["missing"] > 0)
    for name, values in stored.items():
        state[name][group[~is_cell][has_begun]] = values[has_begun]
    return replace(given, state=state)


def _totals(given: Counted) -> tuple[Totals, float]:
    return Totals.of(given.cells), float(given.sums["missing"].sum())


def _added(parts: list[tuple[Totals, float]]) -> tuple[Totals, float]:
    fields = zip(*(totals.cells for totals, _ in parts), strict=True)
    cells = Cells._make(None if values[0] is None else np.concatenate(values) for values in fields)
    order, groups = (
        np.argsort(cells.period, kind="stable"),
        np.concatenate([each.groups for each, _ in parts]),
    )
    return Totals.of(cells.of(order), groups[order]), sum(missing for _, missing in parts)
