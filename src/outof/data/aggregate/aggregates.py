"""Groups and their counts: pooling rows into them, and adding two sets of them together."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, TypeAlias

import narwhals as nw
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from outof.checks import Integers
from outof.data.aggregate.sorting import group_rows
from outof.data.arrays import as_text, decoded, without_nan
from outof.data.clean.counts import Counts
from outof.data.clean.labels import tidy_any
from outof.data.frames import Frame, take
from outof.data.series import Series, same_kind, to_arrow
from outof.errors import InputError
from outof.wording import quoted

Sums: TypeAlias = Mapping[str, NDArray[Any]]


@dataclass(frozen=True, slots=True)
class Groups:
    """One row of `keys` for each element of `counts`. The keys stay in the caller's engine and types."""

    keys: Frame
    counts: Counts
    # Further amounts that are added up as the counts are, and are 0 where an earlier result lacks them.
    sums: Sums = field(default_factory=dict)

    def summed(self, keys: Frame, add_up: Callable[[NDArray[Any]], NDArray[Any]]) -> "Groups":
        """Fewer groups, with these keys."""
        sums = {name: add_up(values) for name, values in self.sums.items()}
        return Groups(keys, Counts(*map(add_up, self.counts)), sums)


def pool(rows: Groups) -> Groups:
    """One row for each distinct set of tidied keys, in sorted order."""
    if not rows.keys.columns:
        return rows.summed(rows.keys.head(0), lambda values: np.array([values.sum(dtype=float)]))
    groups = _sum_by_keys(rows)
    # Tidying comes second so that it works on the groups, which may be far fewer than the rows.
    tidied = [series for key in groups.keys.iter_columns() if (series := _tidied(key)) is not None]
    return _sum_by_keys(replace(groups, keys=groups.keys.with_columns(tidied))) if tidied else groups


def add(groups: Groups, earlier: Groups, earlier_name: str) -> Groups:
    """The groups of both, pooled. Keys are paired in order, and take the names and types of the first."""
    keys = groups.keys
    pairs = zip(keys.iter_columns(), earlier.keys.iter_columns(), strict=True)
    stacked = [_stacked(new, old, earlier_name) for new, old in pairs]
    if stacked:
        keys = stacked[0].to_frame().with_columns(stacked[1:])
    counts = Counts(*map(np.concatenate, zip(groups.counts, earlier.counts, strict=True)))
    nothing = np.zeros(len(earlier.counts.count))
    sums = {name: np.append(values, earlier.sums.get(name, nothing)) for name, values in groups.sums.items()}
    return pool(Groups(keys, counts, sums))


def number_groups(frame: Frame, keys: Sequence[str]) -> Integers:
    """The group that each row would join, numbered from 0 without gaps."""
    if not keys:
        return np.zeros(len(frame), np.int64)
    return group_rows([tidy_any(to_arrow(frame.get_column(key))) for key in keys]).group_of_row


def _sum_by_keys(rows: Groups) -> Groups:
    columns = [to_arrow(key) for key in rows.keys.iter_columns()]
    group_of_row, row_of_group = group_rows(columns)
    size = len(row_of_group)

    def sums(values: np.ndarray) -> np.ndarray:
        if not values.any():
            return np.zeros(size)
        if size == len(values):
            return values[row_of_group].astype(float, copy=False)
        return np.bincount(group_of_row, values, size)

    return rows.summed(take(rows.keys, row_of_group), sums)


def _tidied(key: Series) -> Series | None:
    """The key column tidied, if that changes it."""
    labels = decoded(to_arrow(key))
    clean = tidy_any(labels)
    return None if clean is labels else same_kind(clean, key)


def _stacked(new: Series, old: Series, earlier_name: str) -> Series:
    """One key column above another, which may have come from another engine or back from a text file."""
    if new.implementation is old.implementation and _same_type(new, old):
        both = nw.concat([new.to_frame(), old.alias(new.name).to_frame()])
        return nw.maybe_reset_index(both).get_column(new.name)
    first, second = (without_nan(decoded(to_arrow(series))) for series in (new, old))
    try:
        second = _as_type(second, first.type)
    except (pa.ArrowInvalid, pa.ArrowNotImplementedError):
        # Bands and the like cannot be parsed, but can be recognised among the new column's own labels.
        labels = to_arrow(new)
        labels = labels.dictionary if pa.types.is_dictionary(labels.type) else labels
        places = pc.index_in(as_text(second), as_text(labels))
        if places.null_count == second.null_count:
            second = labels.take(places)
        elif first.null_count < len(first):
            raise InputError(
                f"{earlier_name}: the labels in {quoted(old.name)} do not fit the type that the key has in "
                f"the new rows, {new.dtype}. Give the key the same type in both."
            ) from None
        else:
            # A column of nothing but blanks has no type worth keeping.
            first = pa.nulls(len(first), second.type)
    return same_kind(pa.concat_arrays([first, second]), new)


def _same_type(new: Series, old: Series) -> bool:
    first, second = new.to_native(), old.to_native()
    return bool(first.type == second.type if new.implementation.is_pyarrow() else first.dtype == second.dtype)


def _as_type(labels: pa.Array, kind: pa.DataType) -> pa.Array:
    if labels.null_count == len(labels):
        return pa.nulls(len(labels), kind)
    return as_text(labels) if pa.types.is_large_string(kind) else labels.cast(kind)
