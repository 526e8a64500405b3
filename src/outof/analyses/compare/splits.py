"""Checking that the arms got the shares of the traffic that were planned."""

import math
from collections.abc import Iterable, Mapping, Sequence
from numbers import Real
from typing import Any, TypeAlias

import numpy as np

from outof.analyses.compare.experiments import Experiments
from outof.errors import InputError
from outof.inference.testing.exact_tests import binomial_test
from outof.notes import note
from outof.wording import counted, listed, option, quoted

Split: TypeAlias = str | Sequence[float] | Mapping[Any, float]
EQUAL, ANY = "equal", "any"
# The chance of a note on a table whose traffic was split as planned.
FALSE_ALARMS = 0.01
# The words by which a report knows the note.
UNEVEN = "the split is uneven"


def as_split(given: object) -> Split:
    """`"equal"`, `"any"`, a weight for each arm in order, or one for each label. Text may spell these."""
    split: Any = EQUAL if given is None else given
    if isinstance(split, str):
        if split.strip().lower() in (EQUAL, ANY):
            return split.strip().lower()
        split = _parsed(split)
    if isinstance(split, Iterable):
        split = split if isinstance(split, Mapping) else list(split)
        weights = list(split.values()) if isinstance(split, Mapping) else split
        if len(weights) > 1 and all(isinstance(w, Real) and 0 < float(w) < math.inf for w in weights):
            checked: Split = split
            return checked
    raise InputError(
        f"split is {given!r}. Give each arm's planned share, above 0, as in {option('split', '90,10')} or "
        f"{option('split', 'old=90,new=10')}; or {option('split', EQUAL)}; or {option('split', ANY)}."
    )


def _parsed(text: str) -> Split | None:
    parts = [part.rpartition("=") for part in text.split(",")]
    try:
        if not any(sign for _, sign, _ in parts):
            return [float(part.strip(" %")) for part in text.replace("/", ",").replace(":", ",").split(",")]
        named = {label: float(weight.strip(" %")) for label, sign, weight in parts if sign}
    except ValueError:
        return None
    return named if len(named) == len(parts) else None


def _weights(experiments: Experiments, split: Split) -> Any:
    """Each group's planned weight."""
    labels, name = experiments.labels, experiments.gathered.source.name
    if isinstance(split, str):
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


def check_split(experiments: Experiments, split: Split, cases: Any) -> None:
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
        more = np.count_nonzero(uneven) - 1
        where = experiments.place(first) + (
            f" (and in {counted(int(more), 'more experiment')})" if more else ""
        )
        note(
            "uneven_split",
            "{text}",
            text=f"{where}: {_message(labels, cases[own], shares[own], lowest[first])}",
        )
    elif tests and have_same_arms:
        cases, shares = np.bincount(label_of, cases), shares[: sizes[0]]
        p_value = tests * binomial_test(cases, cases.sum(), shares).p_value.min()
        if p_value < FALSE_ALARMS:
            message = _message(experiments.labels, cases, shares, p_value)
            note(
                "uneven_split",
                "{text}",
                text=f"{experiments.gathered.source.name}, over all experiments: {message}",
            )


def _tests(arms: Any) -> Any:
    """Each arm is tested against its share, but with two arms both tests are the same."""
    return np.where(arms > 2, arms, arms - 1)


def _message(labels: Sequence[str], cases: Any, shares: Any, p_value: float) -> str:
    arms = (
        f"{quoted(label)} has {number:,.0f} ({100 * number / cases.sum():.3g}%, planned {100 * share:.3g}%)"
        for label, number, share in zip(labels, cases, shares, strict=True)
    )
    return (
        f"{UNEVEN} ({'p < 1e-10' if p_value < 1e-10 else f'p = {p_value:.2g}'}): "
        f"{listed(arms, len(labels), most=5)}. A fault in assigning or logging cases can bias the result. "
        f"If other shares were planned, give them in {option('split')}; if none, pass {option('split', ANY)}."
    )
