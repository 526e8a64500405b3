"""The metrics that are a share of some cases, with Clopper and Pearson's exact limits."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from outof.checks import FloatArray, Integers
from outof.inference.grouping import distinct_codes
from outof.inference.metrics.confusion import Confusion, Margins, Units
from outof.inference.rates.effective_counts import ClusterMoments, Moments, effective_counts
from outof.inference.rates.intervals import effective_interval
from outof.inference.slices.metrics import BAD, GOOD, METRICS, OUTSIDE, Metric, share
from outof.kernels.special.arithmetic import sums_by

BY_CLASS = {
    "precision": METRICS["precision"],
    "recall": METRICS["recall"],
    "specificity": Metric("specificity", (GOOD, BAD, OUTSIDE, OUTSIDE), True),
    "f1": METRICS["f1"],
    "selection_rate": Metric("selection rate", (BAD, GOOD, BAD, GOOD), True),
}


class Figures(NamedTuple):
    """A metric in each group, or for each class of each group. It is NaN where no case bears on it."""

    count: FloatArray  # type: ignore[assignment]
    total: FloatArray
    observed: FloatArray
    lower: FloatArray
    upper: FloatArray


class Sample(NamedTuple):
    """Counts, and the independent cases that would say as much."""

    count: FloatArray  # type: ignore[assignment]
    total: FloatArray
    effective_count: FloatArray
    effective_total: FloatArray

    @classmethod
    def of(
        cls, count: FloatArray, total: FloatArray, clusters: ClusterMoments | None, level: float
    ) -> "Sample":
        if clusters is None:
            return cls(count, total, count, total)
        found = effective_counts(Moments(count, total, count, total, total), clusters, level=max(level, 0.95))
        return cls(count, total, found.count, found.size)

    @classmethod
    def of_rows(
        cls,
        group: Integers,
        groups: int,
        count: FloatArray,
        total: FloatArray,
        cluster: Integers | None,
        level: float,
    ) -> "Sample":
        """Each group's rows added up."""
        clusters = None
        if cluster is not None:
            pairs, unit = distinct_codes(cluster * groups + group)
            products = ClusterMoments.of_clusters(
                *(sums_by(unit, each, len(pairs)) for each in (count, total))
            )
            clusters = ClusterMoments(*(sums_by(pairs % groups, each, groups) for each in products))
        return cls.of(sums_by(group, count, groups), sums_by(group, total, groups), clusters, level)

    def figures(self, level: float) -> Figures:
        lower, upper = np.full((2, *self.total.shape), np.nan)
        if (known := self.total > 0).any():
            lower[known], upper[known] = effective_interval(
                self.effective_count[known],
                self.effective_total[known],
                level=level,
                method="clopper-pearson",
            )
        return Figures(self.count, self.total, share(self.count, self.total), lower, upper)


def accuracy(cells: Confusion, level: float) -> Sample:
    right = cells.cases * (cells.truth == cells.predicted)
    return Sample.of_rows(cells.group, cells.groups, right, cells.cases, cells.cluster, level)


def by_class(cells: Confusion, level: float) -> dict[str, Figures]:
    """Each group's classes in turn. F1 is 2J / (1 + J), where J is the share tp / (tp + fp + fn)."""
    margins, samples, found = cells.margins(), [], {}
    table = margins.table(margins.actual.sum(axis=1, keepdims=True))
    units = None if cells.cluster is None else cells.units(cells.cluster, cells.cases)
    for metric in BY_CLASS.values():
        good, total = (each.ravel() for each in _good_and_total(metric, table))
        clusters = None if units is None else _cluster_moments(cells, units, metric)
        samples.append(Sample.of(good, total, clusters, level))
    # On a small table, each call for limits costs more than its arithmetic, so they share one.
    figures = zip(*Sample(*np.array(samples).swapaxes(0, 1)).figures(level), strict=True)
    for (name, metric), (good, total, _, lower, upper) in zip(BY_CLASS.items(), figures, strict=True):
        if metric.is_f1:
            lower, upper = 2 * lower / (1 + lower), 2 * upper / (1 + upper)
        count, total = metric.fraction(good, total - good)
        found[name] = Figures(count, total, share(count, total), lower, upper)
    return found


def _good_and_total(metric: Metric, table: Sequence[FloatArray]) -> tuple[FloatArray, FloatArray]:
    states, counts = np.array(metric.states), np.array(table)
    return counts[states == GOOD].sum(axis=0), counts[states != OUTSIDE].sum(axis=0)


def _cluster_moments(cells: Confusion, units: Units, metric: Metric) -> ClusterMoments:
    """A cluster is all true negatives for a class that it does not touch, so only the others are visited."""
    sizes, places = units.sizes, units.group[units.unit] * cells.classes + units.label
    nothing = Margins(*np.zeros((3, len(sizes))))
    untouched = ClusterMoments.of_clusters(*_good_and_total(metric, nothing.table(sizes)))
    touched = ClusterMoments.of_clusters(*_good_and_total(metric, units.margins.table(sizes[units.unit])))
    return ClusterMoments(
        *(
            sums_by(units.group, usual, cells.groups).repeat(cells.classes)
            + sums_by(places, own - usual[units.unit], cells.groups * cells.classes)
            for usual, own in zip(untouched, touched, strict=True)
        )
    )
