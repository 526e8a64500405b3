"""From a table of predictions to the classes and features that are searched, within the limits."""

from collections.abc import Callable, Sequence
from dataclasses import KW_ONLY, dataclass, replace
from typing import Any

import narwhals as nw
import numpy as np

from outof.analyses.slices.feature_choice import searchable
from outof.analyses.slices.features import FEW_VALUES, Feature, read_feature
from outof.analyses.slices.options import MOST_CROSSINGS, Slicing, TooManySlicesError
from outof.analyses.slices.predictions import Predictions, read_predictions
from outof.data.frames import Frame, LazyFrame, column_names, grouped, in_database, in_memory, select, take
from outof.data.series import to_arrow
from outof.data.sources import Rows, Source
from outof.errors import InputError
from outof.notes import quietly
from outof.wording import option

# Rows times columns, where an engine's tallies are made into rows again. They take about 10 bytes each.
MOST_CELLS = 1_000_000_000
_FIRST_ROWS, _FIRST_CELLS = 5_000, 2_000_000
# A feature may yet be left out for what its later rows hold, so the first rows must pass a limit this far.
_MARGIN = 2


@dataclass(frozen=True, slots=True)
class Searching:
    slicing: Slicing
    # The columns of the truth and the models, those that may be features, and those of them that are labels.
    answers: Sequence[str]
    candidates: Sequence[str]
    as_codes: Sequence[str]
    event: object
    _: KW_ONLY
    named: bool

    def predictions(self, rows: Rows) -> tuple[Predictions, list[int | None]]:
        """The classes of the rows, and the positive class of each search."""
        found = read_predictions(rows, self.answers, self.event)
        per_class = self.slicing.metric != "error" and found.event is None
        return found, list(range(len(found.classes))) if per_class else [found.event]

    def features(
        self, rows: Rows, predictions: Predictions, check: Callable[[list[Feature]], None]
    ) -> list[Feature]:
        bins, decimal = self.slicing.bins, self.slicing.decimal
        read = (
            read_feature(rows, name, bins=bins, decimal=decimal, as_labels=name in self.as_codes)
            for name in self.candidates
        )
        return searchable(read, predictions, check, named=self.named)

    def refuse_early(self, source: Source) -> None:
        """Refuse a search that a long table's first rows show to be too large, without reading the rest."""
        frame, some = source.frame, replace(self, candidates=self.candidates[: 3 * MOST_CROSSINGS])
        if not some.candidates or (isinstance(frame, nw.DataFrame) and len(frame) < 20 * _FIRST_ROWS):
            return
        first = select(frame, list(dict.fromkeys([*some.answers, *some.candidates])))
        first = in_memory(first.head(min(_FIRST_ROWS, _FIRST_CELLS // len(some.candidates))))
        rows = Rows(Source(first, source.name), first, [])

        def check(features: list[Feature]) -> None:
            # Later rows may turn a few values into a few ranges.
            last = features[-1]
            if last.labels is not None and last.span <= FEW_VALUES + 1:
                features[-1] = replace(last, labels=last.labels[: self.slicing.bins])
            self.slicing.check_size(features, len(events), _MARGIN)

        try:
            with quietly():
                predictions, events = some.predictions(rows) if len(first) else (None, [])
                if predictions is not None:
                    some.features(rows, predictions, check)
        except TooManySlicesError:
            raise
        except InputError:
            # Whether it is a fault of the whole table is for all the rows to show.
            return


def case_rows(source: Source) -> Rows:
    """A row for each prediction. A database sends equal rows once."""
    frame = source.frame
    if isinstance(frame, nw.DataFrame) or not in_database(frame):
        return Rows(source, in_memory(frame), [])
    return untallied(source, in_memory(tallied(frame)))


def tallied(frame: Any) -> LazyFrame:
    """The distinct rows, with how many there are of each in a last column."""
    names = column_names(frame)
    found: LazyFrame = grouped(frame, names, nw.len().alias(nw.generate_temporary_column_name(8, names)))
    return found


def untallied(source: Source, tallies: Frame) -> Rows:
    *names, last = tallies.columns
    repeats = to_arrow(tallies.get_column(last)).to_numpy()
    if repeats.sum() * len(names) > MOST_CELLS:
        raise InputError(
            f"{source.name} has {repeats.sum():,} rows of {len(names):,} columns to search, and the limit is "
            f"{MOST_CELLS:,} cells. Search a sample of the rows, or name fewer features in {option('by')}."
        )
    rows = take(select(tallies, names), np.repeat(np.arange(len(repeats)), repeats))
    # Such a row has no position to be named by.
    return Rows(replace(source, place=lambda row: source.name), rows, [])
