"""From finished watches to a result, which remembers enough to draw its leading groups."""

from collections.abc import Callable, Sequence
from copy import deepcopy
from dataclasses import dataclass
from functools import partial

import narwhals as nw
import numpy as np
import pyarrow as pa

from outof.analyses.job import Output
from outof.analyses.monitor.columns import (
    Columns,
    Replay,
    answer_columns,
    each_period,
    history_columns,
    stacked,
    standing_of,
    urgency,
    usual_mix,
)
from outof.analyses.monitor.options import MonitorOptions
from outof.analyses.monitor.stored import RECORD, Record, state_columns
from outof.checks import Integers
from outof.data.arrays import decoded
from outof.data.frames import Frame, same_kind, take, to_arrow
from outof.inference.changes.scan import Watch
from outof.inference.changes.state import Cells, State, of_groups
from outof.views.result import highest

# The groups whose periods are kept for the pictures, in the order of reading.
MOST_DRAWN = 50


@dataclass(slots=True)
class Run:
    """A watch, with the state that it began from and the cells that it takes. Its rows start at `first`."""

    watch: Watch
    began: State
    cells: Cells
    first: int
    periods: list[State]

    def replay(self, groups: Integers, options: MonitorOptions) -> Callable[[], list[State]]:
        """It holds on to these groups' cells alone."""
        places = np.full(len(self.began["periods"]), -1)
        places[groups] = np.arange(len(groups))
        cells = self.cells.of(np.flatnonzero((places >= 0)[self.cells.group]))
        cells, began = cells._replace(group=places[cells.group]), of_groups(self.began, groups)
        rules, conditions, first = self.watch.rules, self.watch.conditions, self.first
        mix = usual_mix(of_groups(self.watch.state, groups), rules, has_expected=options.has_expected)

        def periods() -> list[State]:
            watch = Watch(deepcopy(began), rules, conditions=conditions)
            parts = each_period(watch, watch.steps(cells), mix)
            return [
                part | {"group": first + groups[part["group"].astype(np.int64)].astype(float)}
                for part in parts
            ]

        return periods


def output_of(
    keys: Frame, runs: Sequence[Run], record: Record | None, options: MonitorOptions, *, is_part: bool
) -> Output:
    """With a `record`, the last of the runs is the whole table's."""
    size = sum(len(each.began["periods"]) for each in runs)
    whole = size - 1 if record else -1
    keys = _with_blank_row(keys) if record else keys
    if options.history:
        rows, columns = history_columns([part for each in runs for part in each.periods], whole, options)
        return Output(take(keys, rows) if options.by else keys, _for_engine(columns, keys))
    standing = stacked([_standing(each, options) for each in runs])
    state = stacked([each.watch.state for each in runs])
    columns = answer_columns(standing, np.arange(size) == whole, options) | state_columns(state, options)
    texts = pa.array([record.to_json()] if record else [], pa.large_string())
    columns[RECORD] = pa.concat_arrays([pa.nulls(size - len(texts), texts.type), texts])
    if is_part:
        return Output(keys, columns)
    order = urgency(
        columns.__getitem__, standing["side"] != 0, columns["new"], state["side"] != 0, columns["whole"]
    )
    drawn = np.sort(highest(order, MOST_DRAWN))
    replays = []
    for run in runs:
        own = drawn - run.first
        replays.append(run.replay(own[(own >= 0) & (own < len(run.began["periods"]))], options))
    return Output(
        keys, _for_engine(columns, keys), Replay(history=partial(_replayed, replays, whole, options))
    )


def _standing(run: Run, options: MonitorOptions) -> State:
    watch = run.watch
    mix = usual_mix(watch.state, watch.rules, has_expected=options.has_expected)
    return standing_of(watch.state, mix, watch.shared.latest, watch.rules, run.began["as_of"])


def _replayed(
    replays: Sequence[Callable[[], list[State]]], whole: int, options: MonitorOptions
) -> tuple[Integers, Columns]:
    return history_columns([part for replay in replays for part in replay()], whole, options)


def _with_blank_row(keys: Frame) -> Frame:
    if keys.implementation.is_polars():
        return nw.concat([keys, nw.from_native(keys.to_native().clear(1))])
    labels = ((key, decoded(to_arrow(key))) for key in keys.iter_columns())
    longer = [same_kind(pa.concat_arrays([own, pa.nulls(1, own.type)]), key) for key, own in labels]
    return longer[0].to_frame().with_columns(longer[1:]) if longer else keys


def _for_engine(columns: Columns, keys: Frame) -> Columns:
    """pandas has no type for dates but that of moments."""
    if not keys.implementation.is_pandas_like():
        return columns
    return {
        name: values.cast(pa.timestamp("us"))
        if isinstance(values, pa.Array) and values.type == pa.date32()
        else values
        for name, values in columns.items()
    }
