"""The metrics of a whole matrix: balanced accuracy, macro-F1 and Matthews' correlation.

The jackknife gives each one's variance and its bias, which in macro-F1 does not fade as small classes grow in
number. It cannot see a kind of case that the sample lacks. So, as in Clopper and Pearson's limits and in Fay
and Feuer's, the lower limit allows for one more mistake where that costs most, and the upper for one more
right answer where that gains most. Each is then read off the Beta with the resulting mean and variance.
"""

import numpy as np

from outof.checks import FloatArray
from outof.inference.experiments.units import student_inflation
from outof.inference.leaderboard.scores import beta_lower_limit
from outof.inference.metrics.confusion import Confusion, Margins, Units
from outof.inference.metrics.shares import Figures, Sample
from outof.inference.slices.metrics import METRICS, share
from outof.kernels.special.arithmetic import sums_by

AVERAGES = ("balanced_accuracy", "macro_f1", "mcc")


def averages(cells: Confusion, accuracy: Sample, level: float) -> dict[str, Figures]:
    margins = cells.margins()
    sums = _terms(margins).sum(axis=2)
    observed = _metrics(sums)

    def changes(units: Units, sign: int) -> FloatArray:
        """What adding each unit does to its group's metrics, or with a `sign` of -1 taking it away."""
        before = np.array(margins)[:, units.group[units.unit], units.label]
        moved = _terms(Margins(*(before + sign * np.array(units.margins)))) - _terms(Margins(*before))
        by_unit = np.array([sums_by(units.unit, each, len(units.group)) for each in moved])
        return _metrics(sums[:, units.group] + by_unit) - observed[:, units.group]

    if cells.cluster is None:
        units, repeats = cells.units(np.arange(len(cells.cases)), np.ones(len(cells.cases))), cells.cases
    else:
        units = cells.units(cells.cluster, cells.cases)
        repeats = np.ones(len(units.group))
    bias, variance = _jackknife(changes(units, -1), units, repeats, cells.groups)
    if cells.cluster is not None:
        cases, squares = (sums_by(units.group, units.sizes**power, cells.groups) for power in (1, 2))
        variance *= student_inflation(np.maximum(share(cases**2, squares, 0) - 1, 1), level)

    # Where cases come in clusters, one more independent case is so many real ones.
    worth = share(accuracy.total, accuracy.effective_total, 1)
    shape = len(AVERAGES), cells.groups, cells.classes
    loss, gain = (
        np.maximum(sign * changes(_one_more(margins, worth, right=sign > 0), 1), 0).reshape(shape).max(axis=2)
        for sign in (-1, 1)
    )
    # The bias only ever widens the limits, since it is overstated where each class's size was fixed.
    lower = beta_lower_limit(observed - np.maximum(bias, 0) - loss, variance + loss**2, level)
    upper = 1 - beta_lower_limit(1 - observed + np.minimum(bias, 0) - gain, variance + gain**2, level)
    # With one true class there is nothing to correlate.
    is_alone = np.count_nonzero(margins.actual, axis=1) < 2
    lower[2, is_alone], upper[2, is_alone] = 0, 1
    found = np.where(accuracy.total > 0, [observed, lower, upper], np.nan)
    found[:, 2] = 2 * found[:, 2] - 1
    blank = np.full(cells.groups, np.nan)
    return {name: Figures(blank, accuracy.total, *found[:, at]) for at, name in enumerate(AVERAGES)}


def _terms(margins: Margins) -> FloatArray:
    """What each class adds to the sums from which all three metrics follow."""
    hits, actual, predicted = margins
    recall = METRICS["recall"].value(hits, actual - hits)
    f1 = METRICS["f1"].value(hits, actual + predicted - 2 * hits)
    means = np.fmax(recall, 0), ~np.isnan(recall), np.fmax(f1, 0), ~np.isnan(f1)
    return np.array([*means, hits, actual, actual * predicted, actual**2, predicted**2])


def _metrics(sums: FloatArray) -> FloatArray:
    """As scikit-learn defines them, but with the correlation moved onto the scale from 0 to 1."""
    recalls, true_classes, f1s, classes, hits, cases, crossed, actual, predicted = sums
    spread = np.sqrt(np.maximum((cases**2 - actual) * (cases**2 - predicted), 0))
    correlation = share(hits * cases - crossed, spread, 0)
    return np.array([share(recalls, true_classes, 0), share(f1s, classes, 0), (1 + correlation) / 2])


def _jackknife(
    changes: FloatArray, units: Units, repeats: FloatArray, groups: int
) -> tuple[FloatArray, FloatArray]:
    """The bias and the variance, from the changes on leaving out each unit, of which there are `repeats`."""
    number = sums_by(units.group, repeats, groups)
    first, second = (
        share(np.array([sums_by(units.group, repeats * each, groups) for each in changes**power]), number, 0)
        for power in (1, 2)
    )
    # Among very many cases, what is left of the changes' mean is rounding error.
    first = np.where(np.abs(first) > 1e-15, first, 0)
    # One unit says nothing of the spread, and no Beta has a variance of 1.
    return (number - 1) * first, np.where(number > 1, (number - 1) * np.maximum(second - first**2, 0), 1)


def _one_more(margins: Margins, cases: FloatArray, *, right: bool) -> Units:
    """For each class of each group, more of its cases: all right, or all taken for the rarest other class."""
    groups, classes = margins.hits.shape
    group, truth = np.divmod(np.arange(groups * classes), classes)
    seen = margins.actual + margins.predicted
    rarest = np.argsort(np.where(seen > 0, seen, np.inf), axis=1, kind="stable")[group, :2]
    predicted = truth if right else np.where(rarest[:, 0] == truth, rarest[:, -1], rarest[:, 0])
    added = cases[group] * (seen.ravel() > 0)
    return Confusion(groups, classes, group, truth, predicted, added).units(np.arange(len(group)), added)
