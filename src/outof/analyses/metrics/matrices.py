"""Confusion matrices as people write them: four columns of counts, or a column for each predicted class."""

import re
from collections.abc import Sequence
from dataclasses import replace

import narwhals as nw
import numpy as np
import pyarrow as pa

from outof.analyses.metrics.options import MetricsOptions
from outof.analyses.slices.predictions import Predictions, read_predictions
from outof.checks import FloatArray, Mask
from outof.data.arrays import as_text
from outof.data.clean.counts import meaning_of
from outof.data.clean.labels import label_texts
from outof.data.clean.numbers import read_numbers
from outof.data.clean.untidy import (
    COUNTED_AS_MISSING,
    describe_fault,
    note_set_aside,
    note_zeroed,
    refuse_ambiguous,
    refuse_invalid,
)
from outof.data.frames import column_of
from outof.data.names import folded
from outof.data.rows import Rows
from outof.data.sizes import TOTAL
from outof.data.sources import Source
from outof.errors import InputError
from outof.notes import note
from outof.wording import option, printable, quoted, quoted_list

SAYS_TOTAL = re.compile(r"\W*(grand )?(totals?|sum|all|support|n)\W*", re.IGNORECASE)
# The names of a cell's column, in the order of twice its truth plus its prediction.
_FOUR = [
    re.compile(rf"{right[0]}{side[0]}|{right}[ _-]?{side}s?")
    for right, side in (
        ("true", "negative"),
        ("false", "positive"),
        ("false", "negative"),
        ("true", "positive"),
    )
]
_PREDICTED = "the predicted class"


def matrix_columns(options: MetricsOptions, source: Source, others: Sequence[str]) -> list[str]:
    """Those of the `others` that hold the cells."""
    if options.truth is None:
        found = [[name for name in others if like.fullmatch(folded(name))] for like in _FOUR]
        if any(len(names) != 1 for names in found):
            raise InputError(
                f"Name the columns of labels in {option('truth')} and {option('predicted')}, or give a table "
                f"with one column each of tp, fp, fn and tn. {source.name} has {quoted_list(source.names)}."
            )
        cells = [names[0] for names in found]
        labels = [name for name in others if name not in cells and not SAYS_TOTAL.fullmatch(str(name))]
        is_divided = options.by or options.period or options.cluster
        if labels and not is_divided and len(source.collect(cells, 2)) > 1:
            raise InputError(
                f"{source.name} has several confusion matrices, which may be of different classifiers.\nName "
                f"the columns that tell them apart, as in {option('by', printable(str(labels[0])))}. To add "
                "them up instead, leave the table only its counts."
            )
        return cells
    labels = label_texts(column_of(source.collect([options.truth]), options.truth).unique())
    classes = set(map(meaning_of, labels))
    if sum(meaning_of(str(name)) in classes for name in others) < min(2, len(classes)):
        raise InputError(
            f"{source.name}: name the column of predictions in {option('predicted')}. Without it the table "
            f"must be a confusion matrix, with a column for each class in {quoted(options.truth)}: "
            f"{quoted_list(labels)}."
        )
    classes |= {meaning_of(label) for dropped in options.drop.values() for label in dropped}
    for name in map(str, others):
        if meaning_of(name) not in classes and not SAYS_TOTAL.fullmatch(name):
            raise InputError(
                f"{source.name}: the column {quoted(name)} is no class of {quoted(options.truth)}. If it "
                f"names groups, pass it as {option('by')}. If it is a class that was only predicted, give it "
                "a row of zeros. Otherwise remove it."
            )
    return list(others)


def read_matrix(
    rows: Rows, options: MetricsOptions, names: Sequence[str]
) -> tuple[Predictions, FloatArray, Mask]:
    """The cells of each column in turn, with their cases; and the rows that were set aside."""
    size, (counts, left_out) = len(rows.frame), read_counts(rows, options, names)
    if options.truth is None:
        if rows.source_rows > 1 and not rows.keys:
            note("matrices_added", "The {rows:matrix was|matrices were} added up.", rows=rows.source_rows)
        truth, labels = pa.array(np.repeat(["0", "0", "1", "1"], size)), ["0", "1", "0", "1"]
    else:
        labels = list(map(str, names))
        for at in reversed(range(len(labels))):
            if SAYS_TOTAL.fullmatch(labels[at]) and (2 * counts[at] == counts.sum(axis=0)).all():
                note("total_column", "{column:q} is the sum of each row, not a class.", column=labels.pop(at))
                counts = np.delete(counts, at, axis=0)
        truth = pa.concat_arrays([as_text(rows.column(options.truth))] * len(labels))
    columns = {options.truth or "the true class": truth, _PREDICTED: pa.array(np.repeat(labels, size))}
    frame = nw.from_native(pa.table(list(columns.values()), list(map(str, columns))))
    source = replace(rows.source, frame=frame, place=lambda row: rows.place(row % size), positions=None)
    return read_predictions(Rows(source, frame, []), frame.columns, options.event), counts.ravel(), left_out


def read_counts(rows: Rows, options: MetricsOptions, names: Sequence[str]) -> tuple[FloatArray, Mask]:
    """A row of counts for each column, and the rows that were set aside, whose counts are 0."""
    columns = {name: read_numbers(rows, name, options.decimal) for name in names}
    counts = np.array([numbers.values for numbers in columns.values()])
    unknown = np.array([numbers.blank | numbers.text for numbers in columns.values()])
    if unknown.any() and options.missing == "error":
        first = names[int(unknown.any(axis=1).argmax())]
        refuse_ambiguous(rows, {first: columns[first]}, columns[first].blank | columns[first].text)
    counts[unknown] = 0
    invalid: Mask = np.logical_or.reduce(~TOTAL.holds(counts))
    if invalid.any() and not options.skip_invalid:
        cells = list(zip(names, counts, strict=True))
        refuse_invalid(
            rows, invalid, lambda row: describe_fault(rows, row, [(name, TOTAL, k[row]) for name, k in cells])
        )
    gaps = np.logical_or.reduce(unknown) & ~invalid
    skipped = gaps & (options.missing == "skip")
    note_zeroed(rows, gaps & ~skipped)
    for chosen, reason in ((skipped, "a blank or text for a count"), (invalid, "an impossible count")):
        note_set_aside(rows, chosen, reason, f"added to no figure. {COUNTED_AS_MISSING}")
    counts[:, skipped | invalid] = 0
    return rows.repeated(counts), skipped | invalid
