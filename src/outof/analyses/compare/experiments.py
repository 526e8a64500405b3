"""Each experiment's arms, its control, and whether its traffic was split as planned."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from outof.analyses.compare.options import ANY, Split
from outof.analyses.rates.group_counts import GroupCounts
from outof.checks import FloatArray, Integers, Mask
from outof.data.arrays import distinct, sums_by
from outof.data.clean.labels import label_texts, spelled
from outof.data.names import folded, matching_labels
from outof.errors import InputError
from outof.inference.testing.exact_tests import binomial_test
from outof.notes import note
from outof.wording import listed, option, quoted, quoted_list

# The likeliest name for a control comes first.
CONTROL_NAMES = ("control", "ctrl", "baseline", "placebo", "holdout", "original", "old")
# The chance of a note on a table whose traffic was split as planned.
FALSE_ALARMS = 0.01
_UNEVEN = (
    "the split is uneven (p {p}): {arms}. A fault in assigning or logging cases can bias the result. If "
    "other shares were planned, give them in {@split}; if none, pass {@split=any}."
)


@dataclass(frozen=True, slots=True)
class Experiments:
    """The groups are sorted by their keys with the arm last, so each experiment's arms lie together."""

    groups: GroupCounts
    # The column of arms, its distinct labels in order, and each group's position in those.
    arm: str
    labels: Sequence[str]
    label_of: Integers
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


def find_experiments(groups: GroupCounts) -> Experiments:
    arm = groups.labels.keys[-1]
    labels, label_of = distinct(groups.labels.column(arm))
    is_first = np.diff(groups.strata, prepend=-1) != 0
    starts, owner = np.flatnonzero(is_first), np.cumsum(is_first) - 1
    return Experiments(
        groups, arm, label_texts(labels), label_of, starts, np.diff(starts, append=len(owner)), owner
    )


def _weights(experiments: Experiments, split: Split | None) -> FloatArray:
    """Each group's planned weight."""
    labels, name = experiments.labels, experiments.groups.name
    if split is None or isinstance(split, str):
        return np.ones(len(experiments.owner))
    if isinstance(split, Mapping):
        weights = np.zeros(len(labels))
        for label, weight in split.items():
            weights[experiments.find(label, "split")] = weight
        if not weights.all():
            lacking = quoted(labels[int(weights.argmin())])
            raise InputError(f"{name}: {option('split')} gives no share to the arm {lacking}. Add one.")
        return weights[experiments.label_of]
    if (odd := experiments.sizes != len(split)).any():
        first = int(odd.argmax())
        raise InputError(
            f"{experiments.place(first)}: {option('split')} has {len(split)} shares, but the number of arms "
            f"is {experiments.sizes[first]}. Give each arm's, as in {option('split', 'old=90,new=10')}."
        )
    return np.tile(np.array(split, float), len(experiments.sizes))


def check_split(experiments: Experiments, split: Split | None, cases: FloatArray) -> None:
    """Note a split too far from the plan for chance, in one experiment or else in all of them together."""
    if split == ANY or not len(experiments.owner):
        return
    label_of, sizes, weights = experiments.label_of, experiments.sizes, _weights(experiments, split)
    shares = weights / experiments.sums(weights)
    have_same_arms = len(sizes) > 1 and (sizes == len(experiments.labels)).all()
    tests = int(_tests(sizes).sum() + have_same_arms * _tests(sizes[0]))
    p_values = tests * binomial_test(cases, experiments.sums(cases), shares).p_value
    lowest = np.minimum.reduceat(p_values, experiments.starts)
    if tests and (uneven := lowest < FALSE_ALARMS).any():
        first = int(uneven.argmax())
        own = experiments.owner == first
        labels = [experiments.labels[label] for label in label_of[own]]
        experiments.note(
            uneven, "uneven_split", _UNEVEN, **_facts(labels, cases[own], shares[own], lowest[first])
        )
    elif tests and have_same_arms:
        cases, shares = sums_by(label_of, cases), shares[: sizes[0]]
        p_value = tests * binomial_test(cases, cases.sum(), shares).p_value.min()
        if p_value < FALSE_ALARMS:
            facts = _facts(experiments.labels, cases, shares, p_value)
            note(
                "uneven_split",
                "{place}, over all experiments: " + _UNEVEN,
                place=experiments.groups.name,
                **facts,
            )


def _tests(arms: Integers) -> Integers:
    """Each arm is tested against its share, but with two arms both tests are the same."""
    return np.where(arms > 2, arms, arms - 1)


def _facts(labels: Sequence[str], cases: FloatArray, shares: FloatArray, p_value: float) -> dict[str, object]:
    arms = (
        f"{quoted(label)} has {number:,.0f} ({100 * number / cases.sum():.3g}%, planned {100 * share:.3g}%)"
        for label, number, share in zip(labels, cases, shares, strict=True)
    )
    p = "< 1e-10" if p_value < 1e-10 else f"= {p_value:.2g}"
    return {"p_value": float(p_value), "p": p, "arms": listed(arms, len(labels), most=5)}
