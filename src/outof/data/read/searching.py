"""Finding in a stream the rows that were pooled, so that a message can say where they stand."""

from collections.abc import Callable, Iterable, Iterator
from typing import Generic, NamedTuple, TypeVar

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from outof.data.arrays import as_mask, as_text, contiguous

Some = TypeVar("Some")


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
