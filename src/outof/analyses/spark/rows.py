"""Work on Spark that needs each row of a portfolio, or of a table without keys."""

from collections.abc import Callable, Sequence
from typing import Any

import narwhals as nw
import numpy as np
import pyarrow as pa

from outof.analyses.spark.frames import POSITION, brought_together, numbered
from outof.analyses.spark.tasks import Parts, on_executors
from outof.data.sources import Rows, Source

_COLUMNS_SHOWN = 3


def row_by_row(
    source: Source, work: Callable[[Source], pa.Table], together: Sequence[str] | None, summarise: Any = None
) -> Parts:
    """For work whose result has the same number of rows for each row, which keep their order."""

    def placed(rows: Source, positions: Any) -> pa.Table:
        result = work(rows)
        each = len(result) // max(len(positions), 1)
        return result.append_column(POSITION, pa.array(np.repeat(positions, each)))

    return _in_order(source, placed, together, summarise)


def key_by_key(source: Source, work: Callable[[Source], pa.Table], keys: Sequence[str]) -> Any:
    """The result of work that takes each set of keys on its own."""
    return _in_order(source, lambda rows, positions: work(rows), keys, None).result(keys)


def _in_order(
    source: Source, work: Callable[[Source, Any], pa.Table], together: Sequence[str] | None, summarise: Any
) -> Parts:
    name, frame = source.name, numbered(source.frame.to_native())

    def task(part: pa.Table) -> pa.Table:
        part = part.sort_by(POSITION)
        rows = nw.from_native(part.drop_columns(POSITION))
        # A row's place in its part would tell the user nothing.
        labels = Rows(Source(rows, name), rows, rows.columns[:_COLUMNS_SHOWN]).labels
        return work(Source(rows, name, lambda row: f"{name}, where {labels(row)}"), part[POSITION].to_numpy())

    frame = frame if together is None else brought_together(frame, together, tidied=False)
    return on_executors(frame, task, summarise)
