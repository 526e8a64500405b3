"""Sums per group. Pooling rows, adding an earlier result and joining Spark's parts are all one addition."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import narwhals as nw
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from outof.checks import FloatArray, Integers
from outof.data.aggregate.sorting import group_rows
from outof.data.arrays import as_text, decoded, without_nan
from outof.data.clean.labels import note_look_alikes, tidy_any
from outof.data.frames import Frame, Series, column_of, same_kind, take, to_arrow
from outof.data.rows import Rows
from outof.errors import InputError
from outof.kernels.special.arithmetic import sums_by
from outof.wording import quoted


@dataclass(frozen=True, slots=True)
class Aggregates:
    """One row of `keys` for each element of the `sums`. The keys stay in the caller's engine and types."""

    keys: Frame
    sums: Mapping[str, FloatArray]
    # Where each row of the input is a group of its own, and its other columns are the keys: those rows.
    rows: Rows | None = None
    # For each row that was pooled into these: a number shared by those whose keys are spelled alike.
    key_codes: Integers | None = None

    def __getitem__(self, name: str) -> FloatArray:
        return self.sums[name]

    def __len__(self) -> int:
        return len(next(iter(self.sums.values()), self.keys))

    def with_sums(self, more: Mapping[str, FloatArray]) -> "Aggregates":
        return replace(self, sums={**self.sums, **more})

    def pooled(self) -> "Aggregates":
        """One group for each distinct set of tidied keys, in sorted order. Without keys there is one."""
        if not self.keys.columns:
            sums = {name: np.array([values.sum(dtype=float)]) for name, values in self.sums.items()}
            return Aggregates(self.keys.head(0), sums)
        groups = self._by_keys()
        # Tidying comes second so that it works on the groups, which may be far fewer than the rows.
        tidied = [series for key in groups.keys.columns if (series := _tidied(groups.keys, key)) is not None]
        if not tidied:
            return groups
        merged = Aggregates(groups.keys.with_columns(tidied), groups.sums)._by_keys()
        return replace(merged, key_codes=groups.key_codes)

    def plus(self, earlier: "Aggregates", earlier_name: str) -> "Aggregates":
        """The groups of both. Keys are paired in order and take these types. An absent sum is 0."""
        keys, pairs = self.keys, zip(self.keys.iter_columns(), earlier.keys.iter_columns(), strict=True)
        if stacked := [_stacked(new, old, earlier_name) for new, old in pairs]:
            keys = stacked[0].to_frame().with_columns(stacked[1:])
        sums = {
            name: np.concatenate([each.sums.get(name, np.zeros(len(each))) for each in (self, earlier)])
            for name in {**self.sums, **earlier.sums}
        }
        return Aggregates(keys, sums).pooled()

    def note_look_alikes(self) -> None:
        for key in (names := self.keys.columns):
            note_look_alikes(key, column_of(self.keys, key), all_distinct=len(names) == 1)

    def _by_keys(self) -> "Aggregates":
        group_of_row, row_of_group = group_rows([column_of(self.keys, key) for key in self.keys.columns])
        size = len(row_of_group)

        def added(values: FloatArray) -> FloatArray:
            if not values.any():
                return np.zeros(size)
            if size == len(values):
                return values[row_of_group].astype(float, copy=False)
            return sums_by(group_of_row, values, size)

        sums = {name: added(each) for name, each in self.sums.items()}
        return Aggregates(take(self.keys, row_of_group), sums, key_codes=group_of_row)


def number_groups(frame: Frame, keys: Sequence[str]) -> Integers:
    """The group that each row would join, numbered from 0 without gaps."""
    if not keys:
        return np.zeros(len(frame), np.int64)
    return group_rows([tidy_any(column_of(frame, key)) for key in keys]).group_of_row


def _tidied(keys: Frame, name: str) -> Series | None:
    """The key column tidied, if that changes it."""
    labels = decoded(column_of(keys, name))
    clean = tidy_any(labels)
    return None if clean is labels else same_kind(clean, keys.get_column(name))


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
