"""Which of the gathered groups form an experiment, and which arm of each is its control."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from outof.analyses.rates.gathered import Gathered
from outof.checks import Integers, Mask
from outof.data.arrays import distinct
from outof.data.clean.filters import label_texts, spelled
from outof.data.names import folded, matching_labels
from outof.data.series import to_arrow
from outof.errors import InputError
from outof.notes import tell
from outof.wording import counted, listed, option, quoted

# The likeliest name for a control comes first.
CONTROL_NAMES = ("control", "ctrl", "baseline", "placebo", "holdout", "original", "old")


@dataclass(frozen=True, slots=True)
class Experiments:
    """The groups are sorted by their keys with the arm last, so each experiment's arms lie together."""

    gathered: Gathered
    # The column of arms, its distinct labels in order, and each group's position in those.
    arm: str
    labels: Sequence[str]
    label_of: Integers
    # Each experiment's first group and number of arms, and each group's experiment.
    starts: Integers
    sizes: Integers
    owner: Integers

    def sums(self, values: Any) -> Any:
        """For each group, the sum over its experiment."""
        return np.bincount(self.owner, values)[self.owner]

    def alike(self, chosen: Mask) -> Iterator[Integers]:
        """The groups of the chosen experiments, a row for each, in one array for each number of arms."""
        for size in np.unique(self.sizes[chosen]):
            yield self.starts[chosen & (self.sizes == size), None] + np.arange(size)

    def place(self, experiment: int) -> str:
        gathered = self.gathered
        if not gathered.within:
            return gathered.source.name
        level = gathered.levels[self.starts[experiment]]
        return f"{gathered.source.name}, where {gathered.name_level(level)}"

    def tell(self, chosen: Mask, message: str) -> None:
        """A note on the first of the chosen experiments, if there are any."""
        if len(found := np.flatnonzero(chosen)):
            more = f" (and in {counted(len(found) - 1, 'more experiment')})" if len(found) > 1 else ""
            tell(f"{self.place(found[0])}{more}: {message}")

    def find(self, label: object, name: str) -> int:
        """The position of the label that the option `name` gives."""
        found = matching_labels(spelled(label), self.labels)
        if len(found) != 1:
            raise InputError(
                f"{self.gathered.source.name}: {option(name)} names {quoted(label)}, but the arms in "
                f"{quoted(self.arm)} are {listed(map(quoted, self.labels), len(self.labels))}. "
                "Give one of them exactly."
            )
        return self.labels.index(found[0])

    def controls(self, control: object) -> Integers:
        """For each group, the group that is its control, or -1 if its experiment has none."""
        groups = len(self.owner)
        if not groups:
            return self.owner
        if control is not None:
            rank = np.arange(len(self.labels)) != self.find(control, "control")
        else:
            places = {name: place for place, name in enumerate(CONTROL_NAMES)}
            rank = np.array([places.get(folded(label), len(places)) for label in self.labels])
        chosen: Integers = np.lexsort((rank[self.label_of], self.owner))[self.starts]
        if control is not None:
            lacking = rank[self.label_of[chosen]]
            self.tell(lacking, f"there is no arm {quoted(control)}, so no arm is compared with a control.")
            return np.where(lacking, -1, chosen)[self.owner]
        self.tell(
            np.isin(self.label_of[chosen], np.delete(self.label_of, chosen)) & (self.sizes > 1),
            "the arm taken for the control is not the control of other experiments that have it. "
            f"To use one throughout, pass {option('control')}.",
        )
        return chosen[self.owner]


def find_experiments(gathered: Gathered) -> Experiments:
    arm = gathered.labels.columns[-1]
    labels, label_of = distinct(to_arrow(gathered.labels.get_column(arm)))
    is_first = np.diff(gathered.levels, prepend=-1) != 0
    starts, owner = np.flatnonzero(is_first), np.cumsum(is_first) - 1
    sizes = np.diff(starts, append=len(owner))
    experiments = Experiments(gathered, arm, label_texts(labels), label_of, starts, sizes, owner)
    experiments.tell(sizes == 1, f"{quoted(arm)} has only one arm, so there is nothing to compare.")
    return experiments
