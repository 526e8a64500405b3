"""Which columns are searched for slices, within the limits, with a note for each kind that is not."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from outof.analyses.slices.features import FEW_VALUES, Feature, read_feature
from outof.analyses.slices.options import SlicesOptions
from outof.analyses.slices.predictions import Predictions, read_predictions
from outof.checks import FloatArray, Integers
from outof.data.engines.lazy import LazyTable
from outof.data.rows import Rows
from outof.data.sources import Source
from outof.errors import InputError
from outof.inference.slices.crossings import count_cells
from outof.notes import note, quietly
from outof.wording import listed, option, quoted

# The first bounds the memory and the second the passes over the rows.
MOST_SLICES, MOST_CROSSINGS = 1_000_000, 5_000
# A column with more labels is searched only if it is named: crossed, it would swamp the others.
MOST_LABELS = 100
# Among fewer rows, a column may part the classes by chance.
_ENOUGH_ROWS, _SAMPLE = 100, 2000
_FIRST_ROWS, _FIRST_CELLS = 5_000, 2_000_000
# A feature may yet be left out for what its later rows hold, so the first rows must pass a limit this far.
_MARGIN = 2


class TooManySlicesError(InputError):
    pass


@dataclass(frozen=True, slots=True)
class FeatureChoice:
    options: SlicesOptions
    candidates: Sequence[str]

    def read(self, rows: Rows, *, are_first: bool = False) -> tuple[Predictions, list[Feature]]:
        """The classes of the rows, and the features worth a search. Named ones are trusted more."""
        options = self.options
        predictions = read_predictions(rows, options.answers, options.event)
        as_codes, classes = options.with_period(*options.categorical), len(predictions.events(options.metric))
        chosen, left_out = [], defaultdict(list)
        for name in self.candidates:
            feature = read_feature(
                rows, name, bins=options.bins, decimal=options.decimal, as_labels=name in as_codes
            )
            if reason := _unusable(feature) or (not options.by and _unpromising(feature, predictions)):
                left_out[reason].append(name)
                continue
            labels = feature.labels
            if are_first and labels is not None and feature.span <= FEW_VALUES + 1:
                # Later rows may turn a few values into a few ranges.
                labels = labels[: options.bins]
            chosen.append(Feature(name, labels, feature.codes))
            self._check_size(chosen, classes, _MARGIN if are_first else 1)
        for reason, names in left_out.items():
            note("not_searched", "Not searched: {columns:q}, " + f"{reason}.", columns=names)
        return predictions, chosen

    def refuse_early(self, source: Source) -> None:
        """Refuse a search that a long table's first rows show to be too large, without reading the rest."""
        frame, some = source.frame, replace(self, candidates=self.candidates[: 3 * MOST_CROSSINGS])
        if not some.candidates or (
            frame.is_distributed if isinstance(frame, LazyTable) else len(frame) < 20 * _FIRST_ROWS
        ):
            return
        names = list(dict.fromkeys([*self.options.answers, *some.candidates]))
        first = source.collect(names, min(_FIRST_ROWS, _FIRST_CELLS // len(some.candidates)))
        try:
            with quietly():
                if len(first):
                    some.read(Rows(Source(first, source.name), first, []), are_first=True)
        except TooManySlicesError:
            raise
        except InputError:
            # Whether it is a fault of the whole table is for all the rows to show.
            return

    def _check_size(self, features: Sequence[Feature], classes: int, margin: int) -> None:
        """Refuse a search that is too large. More features only add to it, so some may be unread yet."""
        spans, depth = [feature.span for feature in features], self.options.depth
        cells, crossings = (classes * count_cells(some, depth) for some in (spans, [1] * len(spans)))
        if cells <= margin * MOST_SLICES and crossings <= margin * MOST_CROSSINGS:
            return
        size, most = (cells, MOST_SLICES) if cells > MOST_SLICES else (crossings, MOST_CROSSINGS)
        unit = "slices" if cells > MOST_SLICES else "sets of features"
        widest = sorted(features, key=lambda feature: -feature.span)
        names = listed((f"{quoted(each.name)} ({each.span:,})" for each in widest), len(widest), most=4)
        per_class = f", or pick one of the {classes:,} classes with {option('event')}" if classes > 1 else ""
        raise TooManySlicesError(
            f"A depth of {depth} gives at least {size:,} {unit}, and the limit is {most:,}. The features "
            f"with most values are {names}.\nName fewer in {option('by')}, or lower "
            f"{option('depth')}{per_class}."
        )


def _unusable(feature: Feature) -> str | None:
    if feature.labels is None:
        return "in which most rows have a label of their own, as with ids"
    return "with one value in every row" if feature.span == 1 else None


def _unpromising(feature: Feature, predictions: Predictions) -> str | None:
    override = "To search such a column, name it in {@by}"
    if feature.numbers is None and feature.span > MOST_LABELS:
        return f"with more than {MOST_LABELS} labels. {override}"
    if feature.numbers is not None and _numbers_rows(feature.numbers):
        return f"which only numbers the rows, as an id does. {override}"
    if any(_gives_away(feature, classes) for classes in predictions.columns):
        return f"from which the prediction or the truth follows, as from a model's score. {override}"
    return None


def _numbers_rows(numbers: FloatArray) -> bool:
    """Whether these are whole, all different, and fill most of their range."""
    first = numbers[:_SAMPLE]
    if not np.isfinite(first).all() or (first % 1).any() or len(np.unique(first)) < len(first):
        return False
    return bool(np.ptp(numbers) < 2 * len(numbers) and len(np.unique(numbers)) == len(numbers))


def _gives_away(feature: Feature, classes: Integers) -> bool:
    """Whether the class follows from the feature. The first rows mostly suffice to see that it does not."""
    values = feature.codes if feature.numbers is None else feature.numbers
    for end in (_SAMPLE, len(classes)):
        known = (classes[:end] >= 0) & ~np.isnan(values[:end])
        some, their_classes = values[:end][known], classes[:end][known]
        if not _parts(some, their_classes, in_ranges=feature.numbers is not None):
            return False
    return len(some) >= max(_ENOUGH_ROWS, 10 * feature.span) and bool(np.ptp(their_classes))


def _parts(values: Integers | FloatArray, classes: Integers, *, in_ranges: bool) -> bool:
    """Whether each value has one class and, for numbers, each class one range."""
    order = np.argsort(values, kind="stable")
    values, classes = values[order], classes[order]
    changes = classes[1:] != classes[:-1]
    if (changes & (values[1:] == values[:-1])).any():
        return False
    return not in_ranges or int(changes.sum()) < max(len(np.unique(classes)), 1)
