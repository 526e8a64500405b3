"""The groups of a table with their counts, and the way from finished columns back to the caller."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, TypeAlias

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from outof.checks import Integers, Mask
from outof.data.aggregate.aggregates import Groups, number_groups
from outof.data.frames import Frame, hand_back, with_numbers
from outof.data.sizes import Size
from outof.data.sources import Rows, Source
from outof.errors import InputError
from outof.wording import counted


@dataclass(frozen=True)
class Gathered:
    """The groups of a table, ready for estimates."""

    source: Source
    groups: Groups
    size: Size
    # The columns that the result takes from the input: each one's new name, and its old one.
    kept: Mapping[str, str]
    # Says where a group is, for a message.
    place: Callable[[int], str]
    # A row of labels for each group, under the input's names, and the columns of those that name its level.
    labels: Frame
    within: Sequence[str]
    # Whether other groups of the table are being estimated elsewhere.
    is_part: bool = False

    @cached_property
    def levels(self) -> Integers:
        """Each group's level, numbered from 0."""
        if not self.within:
            return np.zeros(len(self.groups.counts.count), np.int64)
        return number_groups(self.labels, self.within)

    def name_level(self, level: int) -> str:
        return Rows(self.source, self.labels, self.within).labels(int(np.argmax(self.levels == level)))

    def report(self, faulty: Mask) -> str:
        """The first faulty groups with their counts, a line each, and how many more there are."""
        count, total, _ = self.groups.counts
        found = np.flatnonzero(faulty)
        lines = "\n".join(
            f"{self.place(at)}: {self.size.describe(count[at], total[at])}." for at in found[:3].tolist()
        )
        more = len(found) - 3
        return (
            f"{lines} {counted(more, 'more group is', 'more groups are')} like them." if more > 0 else lines
        )

    def refuse_above(self, values: NDArray[Any], size: Size, name: str) -> None:
        """Rows that are each sound may still add up to too much."""
        if (too_large := values > size.largest).any():
            raise InputError(
                f"{self.report(too_large)}\nA group's {name} can be at most {size.largest:,.16g}."
            )

    def after(self, step: "Step") -> "Gathered":
        """With the step's columns among the groups' sums."""
        return replace(self, groups=replace(self.groups, sums={**self.groups.sums, **step(self)}))

    def finish(self, columns: Mapping[str, NDArray[Any] | pa.Array]) -> Any:
        """The keys and then `columns`, as the caller's kind of dataframe."""
        return hand_back(with_numbers(self.groups.keys, columns), self.source.frame, self.kept)


# Finds columns with an element for each group.
Step: TypeAlias = Callable[[Gathered], Mapping[str, Any]]
