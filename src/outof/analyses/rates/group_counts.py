"""The groups of a table with their counts, ready for estimates."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from outof.checks import FloatArray, Integers, Mask
from outof.data.aggregate.aggregates import Aggregates, number_groups
from outof.data.clean.counts import Counts
from outof.data.clean.totals import TotalCheck
from outof.data.rows import Rows
from outof.data.sizes import TOTAL, Size
from outof.data.sources import Source
from outof.errors import InputError
from outof.wording import counted, joined


@dataclass(frozen=True)
class GroupCounts:
    name: str
    sums: Aggregates
    size: Size
    # The columns that name a group's stratum.
    within: Sequence[str]

    @property
    def counts(self) -> Counts:
        return Counts(*(self.sums[name] for name in Counts._fields))

    @cached_property
    def labels(self) -> Rows:
        """A row for each group, under the input's names."""
        keys = self.sums.keys
        return self.sums.rows or Rows(Source(keys, self.name), keys, keys.columns)

    @cached_property
    def strata(self) -> Integers:
        """Each group's stratum, numbered from 0."""
        return (
            number_groups(self.labels.frame, self.within)
            if self.within
            else np.zeros(len(self.sums), np.int64)
        )

    def name_stratum(self, stratum: int) -> str:
        return Rows(self.labels.source, self.labels.frame, self.within).labels(
            int(np.argmax(self.strata == stratum))
        )

    def report(self, faulty: Mask) -> str:
        """The first faulty groups with their counts, a line each, and how many more there are."""
        (count, total, _), found = self.counts, np.flatnonzero(faulty)
        place = self.labels.place if self.sums.rows else self.labels.where
        lines = joined(
            "\n", (place(at) + f": {self.size.describe(count[at], total[at])}." for at in found[:3].tolist())
        )
        more = len(found) - 3
        return (
            lines + f" {counted(more, 'more group is', 'more groups are')} like them." if more > 0 else lines
        )

    def check(self, totals: TotalCheck | None, *, by_row: bool = False) -> None:
        """Note labels that look alike, and refuse groups that are totals of others or are too large."""
        if not by_row:
            self.sums.note_look_alikes()
        if totals and totals.strata is not None:
            totals.run_on_groups(self.name, self.labels.frame, self.strata, self.counts)
        self.refuse_above(self.sums["total"], self.size, self.size.name)
        self.refuse_above(self.sums["count"], TOTAL, "count")

    def refuse_above(self, values: FloatArray, size: Size, name: str) -> None:
        """Rows that are each sound may still add up to too much."""
        if (too_large := values > size.largest).any():
            raise InputError(
                f"{self.report(too_large)}\nA group's {name} can be at most {size.largest:,.16g}."
            )


class Evidence(NamedTuple):
    """What each group's estimates and tests rest on. With weights or clusters, the effective counts."""

    count: FloatArray  # type: ignore[assignment]
    size: FloatArray
    stratum: Integers
    # These are None where they were not asked for.
    expected_rate: FloatArray | None
    weight: FloatArray | None

    def of(self, chosen: Mask) -> "Evidence":
        if chosen.all():
            return self
        return Evidence._make(None if values is None else values[chosen] for values in self)


def spread(values: FloatArray | Integers, chosen: Mask) -> FloatArray:
    """The chosen groups' values, with NaN for the other groups."""
    if chosen.all():
        return values.astype(float, copy=False)
    result = np.full(len(chosen), np.nan)
    result[chosen] = values
    return result
