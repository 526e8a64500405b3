"""Bringing a table's rows into memory, after a lazy engine has pooled what it can."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import narwhals as nw
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from outof.data.arrays import as_text, decoded, is_text
from outof.data.clean.counts import Counting
from outof.data.frames import Frame, LazyFrame, grouped, in_memory
from outof.data.series import from_arrow, to_arrow
from outof.data.sizes import TOTAL
from outof.data.sources import Rows, Source

# Text that is the same number under either decimal mark, and that a double holds exactly.
_PLAIN_NUMBER = "^[0-9]{1,15}$"


@dataclass(frozen=True, slots=True)
class Pooling:
    """How to read the rows that an engine has pooled."""

    keys: Sequence[str]
    # The column of how many rows each stands for.
    members: str
    # For each column that was summed, the one that holds its cell instead, in rows that were only tallied.
    as_given: Mapping[str, str]
    is_sum: str

    def rows(self, source: Source, pooled: Frame) -> Rows:
        members = to_arrow(pooled.get_column(self.members)).to_numpy().astype(np.int64)
        if not self.as_given:
            return Rows(source, pooled.drop(self.members), self.keys, members, members)
        is_sum = to_arrow(pooled.get_column(self.is_sum)).cast(pa.bool_())
        if is_sum.false_count:
            for name, given in self.as_given.items():
                sums, cells = (decoded(to_arrow(pooled.get_column(each))) for each in (name, given))
                if is_text(cells):
                    merged = pc.if_else(is_sum, as_text(sums), cells)
                else:
                    exact = as_text(cells) if pa.types.is_decimal(cells.type) else cells
                    merged = pc.if_else(
                        is_sum, *(part.cast(pa.float64(), safe=False) for part in (sums, exact))
                    )
                pooled = pooled.with_columns(from_arrow(name, merged, pooled))
        repeats = np.where(is_sum.to_numpy(zero_copy_only=False), 1, members)
        rows = pooled.drop(self.members, self.is_sum, *self.as_given.values())
        return Rows(source, rows, self.keys, repeats, members)


def load_rows(source: Source, keys: Sequence[str], counting: Counting) -> Rows:
    """The rows to be grouped by `keys`. From a lazy engine only a few per group travel, not all of them."""
    if isinstance(source.frame, nw.DataFrame):
        return Rows(source, source.frame, keys)
    pooled, pooling = pooled_rows(source.frame, keys, counting)
    return pooling.rows(source, in_memory(pooled))


def pooled_rows(frame: LazyFrame, keys: Sequence[str], counting: Counting) -> tuple[LazyFrame, Pooling]:
    """Each group's sound counts added into one row, and its other rows tallied for the rules to judge."""
    values = list(dict.fromkeys(counting.all_columns.values()))
    names = list(dict.fromkeys([*keys, *values]))
    stem = nw.generate_temporary_column_name(8, names)
    members, is_sum = f"{stem}_members", f"{stem}_is_sum"
    frame, schema = frame.select(names), frame.collect_schema()
    row_by_row = counting.outcome is not None or counting.expected is not None or counting.is_sampled
    are_numbers = all(schema[name].is_numeric() or schema[name] == nw.String for name in values)
    if row_by_row or not are_numbers or len(names) < len(keys) + len(values):
        return grouped(frame, names, nw.len().alias(members)), Pooling(keys, members, {}, is_sum)
    as_given = {name: f"{stem}_{at}" for at, name in enumerate(values)}
    frame = frame.select(
        *keys,
        *(nw.col(name).alias(given) for name, given in as_given.items()),
        *(_as_double(name, schema[name]) for name in values),
    )
    frame = frame.with_columns(_is_sound(counting, schema).fill_null(False).alias(is_sum)).with_columns(
        nw.when(~nw.col(is_sum)).then(nw.col(given)).alias(given) for given in as_given.values()
    )
    pooled = grouped(
        frame,
        [*keys, is_sum, *as_given.values()],
        *(nw.col(name).sum() for name in values),
        nw.len().alias(members),
    )
    return pooled, Pooling(keys, members, as_given, is_sum)


def _as_double(name: str, kind: Any) -> nw.Expr:
    """Sums of small integers wrap in Polars and turn into decimals in DuckDB; doubles do neither."""
    column = nw.col(name)
    return (nw.when(column.str.contains(_PLAIN_NUMBER)).then(column) if kind == nw.String else column).cast(
        nw.Float64
    )


def _is_sound(counting: Counting, schema: Mapping[str, Any]) -> nw.Expr:
    """Whether a row needs none of the rules for untidy values. In any engine, NaN fails a bound."""
    tests = []
    if counting.total is not None or counting.exposure is not None:
        tests.append(counting.size.allows(*map(nw.col, counting.columns.values())))
    for role, name in counting.all_columns.items():
        size, column = TOTAL if role == "count" else counting.size, nw.col(name)
        tests.append((column >= 0) & (column <= size.largest) if size.whole else size.in_range(column))
        if size.whole and not (schema[name].is_integer() or schema[name] == nw.String):
            tests.append(column.floor() == column)
    return nw.all_horizontal(tests, ignore_nulls=False)
