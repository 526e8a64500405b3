"""Whether each experiment's traffic was split as planned: the check for a sample ratio mismatch."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import replace

import numpy as np

from outof.analyses.compare.experiments import Experiments
from outof.analyses.compare.options import ANY, Split
from outof.checks import FloatArray, Integers
from outof.data.clean.labels import spelled
from outof.data.names import matching_labels
from outof.errors import InputError
from outof.inference.testing.exact_tests import binomial_test
from outof.kernels.special.arithmetic import sums_by
from outof.notes import note
from outof.wording import listed, option, quoted

# The chance of a note on a table whose traffic was split as planned.
FALSE_ALARMS = 0.01
_UNEVEN = (
    "the split is uneven (p {p}): {arms}. A fault in assigning or logging cases can bias the result. If "
    "other shares were planned, give them in {@split}; if none, pass {@split=any}."
)


def _as_planned(
    experiments: Experiments, split: Mapping[Hashable, float], cases: FloatArray
) -> tuple[Experiments, FloatArray, FloatArray]:
    """With every planned arm in every experiment, though it got no case: those, their weights and cases."""
    labels, weights = list(experiments.labels), np.zeros(len(experiments.labels))
    absent = [label for label in split if not matching_labels(spelled(label), labels)]
    for label in (label for label in split if label not in absent):
        weights[experiments.find(label, "split")] = split[label]
    if not weights.all():
        for label in absent:
            experiments.find(label, "split")
        lacking = quoted(labels[int(weights.argmin())])
        raise InputError(
            f"{experiments.groups.name}: {option('split')} gives no share to the arm {lacking}. Add one."
        )
    labels, weights = [*labels, *map(spelled, absent)], np.append(weights, [split[each] for each in absent])
    filled = np.zeros((len(experiments.sizes), len(labels)))
    filled[experiments.owner, experiments.label_of] = cases
    owner, label_of = np.indices(filled.shape).reshape(2, -1)
    planned = replace(experiments, labels=labels, label_of=label_of, owner=owner, sizes=np.bincount(owner))
    return planned, weights[label_of], filled.ravel()


def _weights(experiments: Experiments, split: str | Sequence[float] | None) -> FloatArray:
    """Each group's planned weight."""
    if split is None or isinstance(split, str):
        return np.ones(len(experiments.owner))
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
    if isinstance(split, Mapping):
        experiments, weights, cases = _as_planned(experiments, split, cases)
    else:
        weights = _weights(experiments, split)
    label_of, sizes = experiments.label_of, experiments.sizes
    shares = weights / experiments.sums(weights)
    have_same_arms = len(sizes) > 1 and (sizes == len(experiments.labels)).all()
    tests = int(_tests(sizes).sum() + have_same_arms * _tests(sizes[0]))
    p_values = tests * binomial_test(cases, experiments.sums(cases), shares).p_value
    lowest = np.minimum.reduceat(p_values, np.cumsum(sizes) - sizes)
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
