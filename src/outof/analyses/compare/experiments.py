"""Each experiment's arms, its control, and whether its traffic was split as planned."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from outof.analyses.rates.group_counts import GroupCounts
from outof.checks import FloatArray, Integers, Mask
from outof.data.arrays import distinct
from outof.data.clean.labels import label_texts, spelled
from outof.data.names import folded, matching_labels
from outof.errors import InputError
from outof.kernels.special.arithmetic import sums_by
from outof.notes import note
from outof.wording import option, quoted, quoted_list

# The likeliest name for a control comes first.
CONTROL_NAMES = ("control", "ctrl", "baseline", "placebo", "holdout", "original", "old")


@dataclass(frozen=True, slots=True)
class Layout:
    """The groups are sorted by their keys with the arm last, so each experiment's arms lie together."""

    # Each experiment's first group and number of arms, and each group's experiment.
    starts: Integers
    sizes: Integers
    owner: Integers

    def sums(self, values: FloatArray) -> FloatArray:
        """For each group, the sum over its experiment."""
        return sums_by(self.owner, values)[self.owner]

    def alike(self, chosen: Mask) -> Iterator[Integers]:
        """The groups of the chosen experiments, a row for each, in one array for each number of arms."""
        for size in np.unique(self.sizes[chosen]):
            yield self.starts[chosen & (self.sizes == size), None] + np.arange(size)


@dataclass(frozen=True, slots=True)
class Experiments(Layout):
    groups: GroupCounts
    # The column of arms, its distinct labels in order, and each group's position in those.
    arm: str
    labels: Sequence[str]
    label_of: Integers

    def place(self, experiment: int) -> str:
        groups = self.groups
        if not groups.within:
            return groups.name
        return groups.name + f", where {groups.name_stratum(groups.strata[self.starts[experiment]])}"

    def note(self, chosen: Mask, code: str, template: str, **fields: object) -> None:
        """A note on the first of the chosen experiments, if there are any."""
        if len(found := np.flatnonzero(chosen)):
            more = " (and in {others:more experiment|more experiments})" * (len(found) > 1)
            note(
                code,
                f"{{place}}{more}: {template}",
                place=self.place(found[0]),
                others=len(found) - 1,
                **fields,
            )

    def find(self, label: object, name: str) -> int:
        """The position of the label that the option `name` gives."""
        found = matching_labels(spelled(label), self.labels)
        if len(found) != 1:
            raise InputError(
                f"{self.groups.name}: {option(name)} names {quoted(label)}, but the arms in "
                f"{quoted(self.arm)} are {quoted_list(self.labels)}. "
                "Give one of them exactly."
            )
        return self.labels.index(found[0])

    def controls(self, control: object) -> Integers:
        """For each group, the group that is its control, or -1 if its experiment has none."""
        if not len(self.owner):
            return self.owner
        if control is not None:
            rank = np.arange(len(self.labels)) != self.find(control, "control")
        else:
            places = {name: place for place, name in enumerate(CONTROL_NAMES)}
            rank = np.array([places.get(folded(label), len(places)) for label in self.labels])
        chosen: Integers = np.lexsort((rank[self.label_of], self.owner))[self.starts]
        if control is not None:
            lacking = rank[self.label_of[chosen]]
            template = "there is no arm {control:q}, so no arm is compared with a control."
            self.note(lacking, "no_control", template, control=str(control))
            return np.where(lacking, -1, chosen)[self.owner]
        self.note(
            np.isin(self.label_of[chosen], np.delete(self.label_of, chosen)) & (self.sizes > 1),
            "different_controls",
            "the arm taken for the control is not the control of other experiments that have it. "
            "To use one throughout, pass {@control}.",
        )
        return chosen[self.owner]


def layout_of(numbers: Integers | FloatArray) -> Layout:
    """`numbers` are from 0 up, and equal for the arms of one experiment."""
    is_first = np.diff(numbers, prepend=-1) != 0
    owner = np.cumsum(is_first) - 1
    return Layout(np.flatnonzero(is_first), np.bincount(owner), owner)


def find_experiments(groups: GroupCounts) -> Experiments:
    arm, layout = groups.labels.keys[-1], layout_of(groups.strata)
    labels, label_of = distinct(groups.labels.column(arm))
    return Experiments(layout.starts, layout.sizes, layout.owner, groups, arm, label_texts(labels), label_of)
