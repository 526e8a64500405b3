"""From rows, in any layout, to a confusion matrix for each group."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TypeVar

import narwhals as nw
import numpy as np
from numpy.typing import NDArray

from outof.analyses.labels import read_labels
from outof.analyses.metrics.matrices import SAYS_TOTAL, read_counts, read_matrix
from outof.analyses.metrics.options import MetricsOptions
from outof.analyses.metrics.probabilities import chance_of, read_chances, with_predicted
from outof.analyses.slices.predictions import Predictions, read_predictions
from outof.checks import Integers
from outof.data.aggregate.aggregates import Aggregates, number_groups
from outof.data.frames import Frame, select, take
from outof.data.rows import Rows
from outof.errors import InputError
from outof.inference.metrics.calibration import Forecasts
from outof.inference.metrics.confusion import Confusion
from outof.views.result import first_rows
from outof.wording import counted, option, quoted, selection

Number = TypeVar("Number", bound=np.generic)

# Groups times classes. Each makes five rows of the result, and takes about a kilobyte on the way.
MOST_CLASSES_IN_ALL = 5_000_000


@dataclass(frozen=True, slots=True)
class Cases:
    """`keys` and `missing` have an element for each group."""

    keys: Frame
    missing: Integers
    classes: list[str]
    # The one class that was asked for, if any.
    event: int | None
    cells: Confusion
    forecasts: Forecasts | None
    # The class that the forecasts are of, unless each is of its own predicted label.
    forecast_class: int | None


def read_cases(rows: Rows, options: MetricsOptions, matrix: Sequence[str]) -> Cases:
    """`matrix` names the columns of cells, if the table has them side by side."""
    name, size, chances = rows.source.name, len(rows.frame), None
    if matrix:
        predictions, cases, left_out = read_matrix(rows, options, matrix)
    else:
        labels = [each for each in (options.truth, options.predicted) if each is not None]
        predictions = read_predictions(rows, labels, options.event)
        cases, left_out = rows.repeated(np.ones(size)), np.zeros(size, bool)
        if options.count is not None:
            (cases,), left_out = read_counts(rows, options, [options.count])
        if options.probability is not None:
            chances = read_chances(rows, options, options.probability)
            left_out |= np.isnan(chances)
            if options.predicted is None:
                predictions = with_predicted(name, predictions, chances)
    left_out |= predictions.missing[:size]
    used = (cases > 0) & ~np.tile(left_out, len(cases) // size)
    if not used.any():
        raise InputError(f"{name} has no cases. Check the columns' names, and the export.")

    def chosen(values: NDArray[Number]) -> NDArray[Number]:
        """A row's value stands for each of its cells."""
        values = values if len(values) == len(used) else np.tile(values, len(used) // size)
        return values if used.all() else values[used]

    keys, group = _groups(rows)
    groups, classes = max(len(keys), 1), len(predictions.classes)
    if groups * classes > MOST_CLASSES_IN_ALL:
        raise InputError(
            f"{name} has {counted(groups, 'group')} of {classes:,} classes, and the limit is "
            f"{MOST_CLASSES_IN_ALL:,} groups times classes. Name fewer groups in {option('by')}."
        )
    cluster = None if options.cluster is None else chosen(read_labels(rows, options.cluster).codes)
    truth, predicted = map(chosen, predictions.columns)
    each = Confusion(groups, classes, chosen(group), truth, predicted, chosen(cases), cluster)
    cells, forecasts, of = each.pooled(), None, None
    if (matrix or options.count is not None) and not options.allow_totals:
        _refuse_margins(name, options, predictions, cells)
    if chances is not None:
        of = chance_of(name, options, predictions, chances, used)
        happened = truth == (predicted if of is None else of)
        forecasts = Forecasts(groups, each.group, chosen(chances), happened, each.cases, cluster)
    weights = None if rows.repeats is None else rows.repeats[left_out]
    missing = np.bincount(group[left_out], weights, groups).astype(np.int64)
    event = None if options.event is None else predictions.event
    return Cases(keys, missing, predictions.classes, event, cells, forecasts, of)


def _groups(rows: Rows) -> tuple[Frame, Integers]:
    """The groups' tidied keys in sorted order, and each row's group."""
    group = number_groups(rows.frame, rows.keys)
    if not rows.keys:
        return nw.from_dict({}, backend=rows.frame.implementation), group
    groups = Aggregates(take(select(rows.frame, rows.keys), first_rows(group)), {}).pooled()
    groups.note_look_alikes()
    return groups.keys, group


def _refuse_margins(name: str, options: MetricsOptions, predictions: Predictions, cells: Confusion) -> None:
    """The totals round a confusion matrix look like one more class, which holds half of all the cases."""
    _, *margins = cells.margins()
    for at, label in enumerate(predictions.classes):
        if SAYS_TOTAL.fullmatch(label) and cells.classes > 2:
            sides = zip((options.truth, options.predicted), margins, strict=True)
            columns = [column for column, sums in sides if (2 * sums[:, at] == sums.sum(axis=1)).all()]
            if drops := [selection("drop", column, label) for column in columns if column is not None]:
                raise InputError(
                    f"{name}: {quoted(label)} is the total of the other classes, so every case would count "
                    f"twice.\nPass {' and '.join(drops)}, or {option('allow_totals', True)} if it is a class."
                )
