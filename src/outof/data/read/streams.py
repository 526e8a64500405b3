"""Files too large to load, as a DuckDB relation that reads them afresh for each question.

The batches come from the same readers as those of small files. DuckDB only pools them.
"""

import os
import shutil
import tempfile
import weakref
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from contextvars import copy_context
from pathlib import Path
from types import SimpleNamespace
from typing import Generic, NamedTuple, TypeVar

import duckdb
import narwhals as nw
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.dataset

from outof.data.arrays import as_mask, as_text, contiguous
from outof.data.engines.duckdb import DuckDBTable, enum_type
from outof.data.engines.interrupts import CONNECTIONS, carried
from outof.data.engines.sql import identifier
from outof.data.engines.streamed_files import StreamedTable
from outof.data.prefetch import reader_count
from outof.data.read.joining import Joined
from outof.data.sources import Source
from outof.errors import InputError

# What DuckDB may hold before it moves groups to disk. It wants an eighth of this for each thread.
_MEMORY = "1GiB"
Some = TypeVar("Some")


class _Dataset(pyarrow.dataset.Dataset):  # type: ignore[misc]
    """DuckDB tells a dataset which columns a question needs, which it does not tell a plain stream."""

    def __init__(self, joined: Joined, progress: Callable[[float], None] | None) -> None:
        self._joined, self._progress = joined, progress
        # DuckDB calls from its own threads, which do not know how messages are to be spelled.
        self._context = copy_context()

    @property
    def schema(self) -> pa.Schema:
        return self._joined.schema

    def scanner(self, columns: Sequence[str] | None = None, filter: object = None) -> SimpleNamespace:
        if filter is not None:
            raise RuntimeError("A stream was asked to filter its rows, though DuckDB was told not to ask.")
        names = columns or self.schema.names
        schema = pa.schema({name: self.schema.field(name).type for name in names})
        return SimpleNamespace(to_reader=lambda: pa.RecordBatchReader.from_batches(schema, self._rows(names)))

    def _rows(self, columns: Sequence[str]) -> Iterator[pa.RecordBatch]:
        context, batches = self._context.copy(), self._joined.batches(columns, self._progress)
        with carried():
            while batch := context.run(next, batches, None):
                yield from batch.table.to_batches()


def streamed(
    joined: Joined, progress: Callable[[float], None] | None
) -> tuple[duckdb.DuckDBPyRelation, Source]:
    dataset, threads = _Dataset(joined, progress), reader_count()
    # DuckDB makes this folder only if it needs it. Its own choice would be in the working folder.
    spill = Path(tempfile.gettempdir(), f"outof-{os.urandom(8).hex()}")
    weakref.finalize(dataset, shutil.rmtree, spill, ignore_errors=True)
    connection = duckdb.connect(
        config={
            "threads": threads,
            "memory_limit": _MEMORY,
            "temp_directory": str(spill),
            "autoinstall_known_extensions": False,
            "disabled_optimizers": "filter_pushdown,join_filter_pushdown",
        }
    )
    CONNECTIONS.add(connection)
    connection.execute("SET enable_progress_bar = false")
    zone = _with_zone(connection, joined.schema)
    orders = {field.name: _order(joined, field.name) for field in joined.schema if _is_ordered(field.type)}
    joined.schema = pa.schema({field.name: _held_as(field.type, zone) for field in joined.schema})
    try:
        relation = connection.from_arrow(dataset)
        # DuckDB takes Arrow's categories for plain text, but keeps the order of an enum.
        if enums := [
            f"{identifier(name)}::{enum_type(order)} AS {identifier(name)}"
            for name, order in orders.items()
            if len(order)
        ]:
            relation = relation.project(f"* REPLACE ({', '.join(enums)})")
        whole = StreamedTable.of(nw.from_native(relation))
    except duckdb.Error as error:
        raise InputError(f"{joined.name} has a column of a type that cannot be streamed. {error}") from None

    def search(frame: DuckDBTable, cells: pa.Table, most: int) -> list[tuple[int, str]]:
        rows = list(range(len(cells)))
        if frame is not whole:
            # Rows were left out or columns added. A row equal in every column to one that stayed also stayed.
            batches = frame.selected().to_native().to_arrow_reader(2**16)
            tables = (pa.table(batch.columns, list(frame.columns)) for batch in batches)
            stayed = first_matches(tables, lambda table: table, cells, most)
            if not stayed:
                return []
            rows, cells = (
                [match.of for match in stayed],
                pa.concat_tables(m.batch.slice(m.at, 1) for m in stayed),
            )
        names = [name for name in cells.column_names if name in joined.schema.names]
        found = first_matches(joined.batches(names), lambda batch: batch.table, cells, most) if names else []
        return [(rows[match.of], match.batch.place(match.at)) for match in found]

    return relation, Source(whole, joined.name, search=search)


def _is_ordered(kind: pa.DataType) -> bool:
    return bool(pa.types.is_dictionary(kind) and kind.ordered)


def _order(joined: Joined, name: str) -> pa.Array:
    """A column's declared categories. Each row group lists its own."""
    chunks = (chunk for batch in joined.batches([name]) for chunk in batch.table[name].chunks)
    return (
        pa.chunked_array([as_text(chunk.dictionary) for chunk in chunks], pa.large_string())
        .unique()
        .drop_null()
    )


def _with_zone(connection: duckdb.DuckDBPyConnection, schema: pa.Schema) -> str | None:
    """Times come back in the connection's zone, so it takes that of the first, if it knows it."""
    if zone := next((kind.tz for kind in schema.types if getattr(kind, "tz", None)), None):
        with suppress(duckdb.Error):
            connection.execute("SET TimeZone = ?", [zone])
            return str(zone)
    return None


def _held_as(kind: pa.DataType, zone: str | None) -> pa.DataType:
    """What DuckDB would refuse, respell or move to another day goes to it as text."""
    is_foreign = pa.types.is_duration(kind) or pa.types.is_decimal256(kind) or pa.types.is_float16(kind)
    return pa.large_string() if is_foreign or getattr(kind, "tz", None) not in (None, zone) else kind


class Match(NamedTuple, Generic[Some]):
    """Row `at` of a batch equals row `of` of the cells that were looked for."""

    batch: Some
    at: int
    of: int


def first_matches(
    batches: Iterable[Some], table_of: Callable[[Some], pa.Table], cells: pa.Table, most: int
) -> list[Match[Some]]:
    """The first rows that equal one of `cells`, as text, in all the columns that both have."""
    wanted = {name: as_text(contiguous(cells[name])) for name in cells.column_names}
    found: list[Match[Some]] = []
    row_of: dict[tuple[str | None, ...], int] = {}
    for batch in batches:
        table = table_of(batch)
        names = [name for name in wanted if name in table.column_names]
        if not names:
            break
        row_of = row_of or {row: at for at, row in enumerate(_rows(wanted[name] for name in names))}
        # Each column rules out most rows, before the few that are left are compared whole.
        left = np.arange(len(table))
        for name in names:
            left = left[as_mask(pc.is_in(as_text(contiguous(table[name]).take(left)), wanted[name]))]
        candidates = _rows(as_text(contiguous(table[name]).take(left)) for name in names)
        for at, row in zip(left.tolist(), candidates, strict=True):
            if row in row_of:
                found.append(Match(batch, at, row_of[row]))
                if len(found) == most:
                    return found
    return found


def _rows(columns: Iterable[pa.Array]) -> Iterator[tuple[str | None, ...]]:
    return zip(*(column.to_pylist() for column in columns), strict=True)
