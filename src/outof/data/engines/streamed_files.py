"""Streamed files in DuckDB, which is not asked to pool rows that are nearly all in groups of their own."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import narwhals as nw
import pyarrow as pa

from outof.data.engines.dataframes import inner
from outof.data.engines.duckdb import DuckDBTable, executed
from outof.data.engines.lazy import MEMBERS, Request
from outof.data.frames import Frame

# Rows are fetched as they are while they number at most 1.5 for each group so far, and this many besides.
SPARE_ROWS = 2**15
# The groups are counted from the one in so many that has the lowest hashes.
_ONE_IN = 128
_BATCH = 2**16


@dataclass(frozen=True, eq=False)
class StreamedTable(DuckDBTable):
    def if_few(self, most: int) -> None:
        """A file that is streamed is large."""

    def pool(self, request: Request) -> Frame:
        """A row for each group takes DuckDB several times as long to pool as to read, and more memory."""
        if request.pooling == "sums" and request.keys:
            table = self.select(request.columns)._named(MEMBERS, nw.lit(1), nw.Int64())
            if (rows := executed(partial(table._while_distinct, request.keys))) is not None:
                return table._with_enums(nw.from_native(rows))
        return super().pool(request)

    def _while_distinct(self, keys: Sequence[str]) -> pa.Table | None:
        """All the rows, or None as soon as they are seen to repeat their keys."""
        names = list(self.columns)
        hashed = f"hash({', '.join(inner(names.index(key)) for key in keys)})"
        batches, rows, sampled = [], 0, set[int]()
        with self.selected().to_native().project(f"*, {hashed}").to_arrow_reader(_BATCH) as reader:
            for batch in reader:
                hashes = batch.column(len(names)).to_numpy()
                sampled.update(hashes[hashes < 2**64 // _ONE_IN].tolist())
                if (rows := rows + len(batch)) > 1.5 * _ONE_IN * len(sampled) + SPARE_ROWS:
                    return None
                batches.append(pa.record_batch(batch.columns[:-1], names))
        return pa.Table.from_batches(batches) if batches else None
