"""Pooling the equal rows of a long table in memory, as an engine would. Most users' rows have a twin."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

import narwhals as nw
import numpy as np
import pyarrow as pa

from outof.checks import Mask
from outof.data.aggregate.sorting import Grouping, group_rows
from outof.data.arrays import as_mask
from outof.data.frames import Frame, column_of, select, take, to_arrow
from outof.data.rows import Rows
from outof.data.sources import Source
from outof.kernels.special.arithmetic import sums_by

# So many rows stay in cache, and so many show whether pooling pays.
_STRETCH, _SAMPLE = 250_000, 10_000
# Polars compares text with this many labels in the time that handing it to Arrow for hashing takes.
_FEW_LABELS = 4


@dataclass(frozen=True, slots=True, kw_only=True)
class _Alike(Rows):
    """Pooled rows, whose notes name the rows as they were `given`."""

    given: Rows
    # From a choice among these rows to the same among those given.
    unpooled: Callable[[Mask], Mask]

    def places(self, chosen: Mask, most: int) -> list[str]:
        return self.given.places(self.unpooled(chosen), most)


def pooled_alike(rows: Rows, names: Sequence[str]) -> Rows | None:
    """One row for all that are equal in these columns, or None where that would not pay."""
    if rows.repeats is not None or len(rows.frame) < _STRETCH:
        return None
    frame = select(rows.frame, names)
    sample = take(frame, np.arange(0, len(frame), len(frame) // _SAMPLE))
    if 2 * len(_kinds(sample, {}).row_of_group) > len(sample):
        return None
    texts = {
        name: column_of(sample, name).unique().drop_null()
        for name in names
        if frame.schema[name] == nw.String
    }
    most = _FEW_LABELS if frame.implementation.is_polars() else 0
    labels = {name: found.to_pylist() for name, found in texts.items() if len(found) <= most}
    found, stretches = [], []
    for start in range(0, len(frame), _STRETCH):
        own, example = _kinds(frame[start : start + _STRETCH], labels)
        found.append((start + example, np.bincount(own)))
        stretches.append(own.astype(np.min_scalar_type(len(example))))
    positions, repeats = map(np.concatenate, zip(*found, strict=True))
    kind, example = _kinds(take(frame, positions), {})

    def unpooled(chosen: Mask) -> Mask:
        choices = np.split(chosen[kind], np.cumsum([len(examples) for examples, _ in found])[:-1])
        return np.concatenate([choice.take(own) for choice, own in zip(choices, stretches, strict=True)])

    pooled, repeats = take(rows.frame, positions[example]), sums_by(kind, repeats).astype(np.int64)
    source = Source(pooled, rows.source.name)
    return _Alike(source, pooled, rows.keys, repeats, repeats, given=rows, unpooled=unpooled)


def _kinds(frame: Frame, labels: Mapping[str, Sequence[str]]) -> Grouping:
    """`labels` are those that some columns probably hold, and no others."""

    def codes(name: str) -> pa.Array:
        place = np.zeros(len(frame), np.uint8)
        for at, label in enumerate(labels.get(name, ()), 1):
            place += as_mask(to_arrow(frame.get_column(name) == label)) * np.uint8(at)
        return pa.array(place) if place.all() else column_of(frame, name)

    return group_rows([codes(name) for name in frame.columns])
