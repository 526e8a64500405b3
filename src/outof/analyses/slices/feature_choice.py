"""Which columns are searched for slices, with a note for each kind that is not."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np

from outof.analyses.slices.features import Feature
from outof.analyses.slices.predictions import Predictions
from outof.notes import tell
from outof.wording import listed, option, quoted

# A column with more labels is searched only if it is named: crossed, it would swamp the others.
MOST_LABELS = 100
# Among fewer rows, a column may part the classes by chance.
_ENOUGH_ROWS, _SAMPLE = 100, 2000


def searchable(
    features: Iterable[Feature],
    predictions: Predictions,
    check: Callable[[list[Feature]], None],
    *,
    named: bool,
) -> list[Feature]:
    """The features worth a search, with more trust in `named` ones. `check` sees them as they are added."""
    chosen, left_out = [], defaultdict(list)
    for feature in features:
        if reason := _unusable(feature) or (not named and _unpromising(feature, predictions)):
            left_out[reason].append(quoted(feature.name))
        else:
            chosen.append(Feature(feature.name, feature.labels, feature.codes))
            check(chosen)
    for reason, names in left_out.items():
        tell(f"Not searched: {listed(names, len(names))}, {reason}.")
    return chosen


def _unusable(feature: Feature) -> str | None:
    if feature.labels is None:
        return "in which most rows have a label of their own, as with ids"
    return "with one value in every row" if feature.span == 1 else None


def _unpromising(feature: Feature, predictions: Predictions) -> str | None:
    override = f"To search such a column, name it in {option('by')}"
    if feature.numbers is None and feature.span > MOST_LABELS:
        return f"with more than {MOST_LABELS} labels. {override}"
    if feature.numbers is not None and _numbers_rows(feature.numbers):
        return f"which only numbers the rows, as an id does. {override}"
    if any(_gives_away(feature, classes) for classes in predictions.columns):
        return f"from which the prediction or the truth follows, as from a model's score. {override}"
    return None


def _numbers_rows(numbers: Any) -> bool:
    """Whether these are whole, all different, and fill most of their range."""
    first = numbers[:_SAMPLE]
    if not np.isfinite(first).all() or (first % 1).any() or len(np.unique(first)) < len(first):
        return False
    return bool(np.ptp(numbers) < 2 * len(numbers) and len(np.unique(numbers)) == len(numbers))


def _gives_away(feature: Feature, classes: Any) -> bool:
    """Whether the class follows from the feature. The first rows mostly suffice to see that it does not."""
    values = feature.codes if feature.numbers is None else feature.numbers
    for end in (_SAMPLE, len(classes)):
        known = (classes[:end] >= 0) & ~np.isnan(values[:end])
        some, their_classes = values[:end][known], classes[:end][known]
        if not _parts(some, their_classes, in_ranges=feature.numbers is not None):
            return False
    return len(some) >= max(_ENOUGH_ROWS, 10 * feature.span) and bool(np.ptp(their_classes))


def _parts(values: Any, classes: Any, *, in_ranges: bool) -> bool:
    """Whether each value has one class and, for numbers, each class one range."""
    order = np.argsort(values, kind="stable")
    values, classes = values[order], classes[order]
    changes = classes[1:] != classes[:-1]
    if (changes & (values[1:] == values[:-1])).any():
        return False
    return not in_ranges or int(changes.sum()) < max(len(np.unique(classes)), 1)
