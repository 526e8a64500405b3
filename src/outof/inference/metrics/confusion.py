"""Confusion matrices, held as the cells that have cases, and each class's margins in them."""

import math
from typing import NamedTuple

import numpy as np

from outof.checks import FloatArray, Integers
from outof.inference.grouping import distinct_codes
from outof.kernels.special.arithmetic import sums_by


class Margins(NamedTuple):
    """For a class: its cases that were predicted rightly, all its cases, and all the predictions of it."""

    hits: FloatArray
    actual: FloatArray
    predicted: FloatArray

    def table(self, cases: FloatArray) -> tuple[FloatArray, FloatArray, FloatArray, FloatArray]:
        """The true negatives, false positives, false negatives and true positives among so many cases."""
        missed = self.actual - self.hits
        return cases - self.predicted - missed, self.predicted - self.hits, missed, self.hits


class Units(NamedTuple):
    """Sets of cases. There is an entry of `unit`, `label` and `margins` for each class that a set touches."""

    group: Integers
    unit: Integers
    label: Integers
    margins: Margins

    @property
    def sizes(self) -> FloatArray:
        return sums_by(self.unit, self.margins.actual, len(self.group))


class Confusion(NamedTuple):
    """The cells of a matrix for each group, or for each of its clusters."""

    groups: int
    classes: int
    group: Integers
    truth: Integers
    predicted: Integers
    cases: FloatArray
    cluster: Integers | None = None

    def pooled(self) -> "Confusion":
        """With equal cells added up, and each group's clusters given numbers of their own, without gaps."""
        owners: Integers = np.arange(self.groups)
        owner = self.group
        if self.cluster is not None:
            owners, owner = distinct_codes(self.cluster * self.groups + self.group)
        shape = len(owners), self.classes, self.classes
        codes = (owner * self.classes + self.truth) * self.classes + self.predicted
        if math.prod(shape) <= 4 * len(codes):
            cases = sums_by(codes, self.cases, 0)
            filled: Integers = np.flatnonzero(cases)
            cases = cases[filled]
        else:
            filled, places = distinct_codes(codes)
            cases = sums_by(places, self.cases, 0)
        owner, truth, predicted = np.unravel_index(filled, shape)
        cluster = None if self.cluster is None else owner
        return Confusion(
            self.groups, self.classes, owners[owner] % self.groups, truth, predicted, cases, cluster
        )

    def margins(self) -> Margins:
        """With a row for each group and a column for each class."""
        own, other = (self.group * self.classes + label for label in (self.truth, self.predicted))
        margins = _margins(own, other, self.cases, self.groups * self.classes)
        return Margins(*(each.reshape(self.groups, self.classes) for each in margins))

    def units(self, unit: Integers, cases: FloatArray) -> Units:
        """The sets that so many `cases` of each cell make, where `unit` numbers each cell's set."""
        group = np.zeros(unit.max(initial=-1) + 1, np.int64)
        group[unit] = self.group
        touched = np.concatenate([unit * self.classes + label for label in (self.truth, self.predicted)])
        entries, places = distinct_codes(touched)
        own, other = np.split(places, 2)
        margins = _margins(own, other, cases, len(entries))
        return Units(group, entries // self.classes, entries % self.classes, margins)


def _margins(own: Integers, other: Integers, cases: FloatArray, size: int) -> Margins:
    """Cases add to the places of their `own` class and of the one predicted."""
    return Margins(
        sums_by(own, cases * (own == other), size), sums_by(own, cases, size), sums_by(other, cases, size)
    )
