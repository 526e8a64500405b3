"""A column of predicted chances: what they are the chances of, and the labels that they predict."""

from dataclasses import replace

import numpy as np

from outof.analyses.metrics.options import MetricsOptions
from outof.analyses.slices.predictions import Predictions
from outof.checks import FloatArray, Mask
from outof.data.clean.numbers import read_numbers
from outof.data.clean.untidy import COUNTED_AS_MISSING, note_set_aside, refuse_invalid
from outof.data.rows import Rows
from outof.errors import InputError
from outof.notes import note
from outof.wording import option, quoted, quoted_list


def read_chances(rows: Rows, options: MetricsOptions, name: str) -> FloatArray:
    """NaN is for a row that is set aside."""
    values, blank, _ = read_numbers(rows, name, options.decimal, whole=False)
    invalid = ~blank & ~((values >= 0) & (values <= 1))
    if invalid.any() and not options.skip_invalid:
        refuse_invalid(
            rows,
            invalid,
            lambda row: f"{quoted(name)} is {rows.cell(name, row, number=True)}, but a chance is from 0 to 1",
        )
    for chosen, reason in ((blank, "no"), (invalid, "an impossible")):
        note_set_aside(rows, chosen, f"{reason} {quoted(name)}", f"added to no figure. {COUNTED_AS_MISSING}")
    return np.where(invalid, np.nan, values)


def with_predicted(table_name: str, truth: Predictions, chances: FloatArray) -> Predictions:
    """Where no labels were predicted, the likelier of two classes is."""
    if len(truth.classes) != 2 or truth.event is None:
        which = (
            f"{option('event')}, the class that it is the chance of"
            if len(truth.classes) == 2
            else option("predicted")
        )
        raise InputError(
            f"{table_name} has the classes {quoted_list(truth.classes)}, so {option('probability')} needs "
            f"{which}."
        )
    predicted = np.where(chances >= 0.5, truth.event, 1 - truth.event)
    return replace(truth, columns=[*truth.columns, predicted])


def chance_of(
    table_name: str, options: MetricsOptions, predictions: Predictions, chances: FloatArray, used: Mask
) -> int | None:
    """The class that the chances are of, or None if each is that of its row's predicted label."""
    event, predicted, chances = predictions.event, predictions.columns[1][used], chances[used]
    if len(predictions.classes) > 2 and event is None:
        return None
    # A threshold on an event's chance separates the predictions. The chance of the likelier label does not.
    first, others = chances[predicted == predicted[0]], chances[predicted != predicted[0]]
    overlap = len(others) and first.min() < others.max() and others.min() < first.max()
    if overlap and chances.min() >= 0.5:
        template = "{column:q} is never below 0.5, so it was taken for the chance of the predicted label."
        note("chance_of_predicted", template, column=options.probability)
        return None
    if event is None:
        raise InputError(
            f"{table_name}: {quoted(options.probability)} could be the chance of either of "
            f"{quoted_list(predictions.classes)}. Name that class in {option('event')}."
        )
    return event
