"""`slices`: where a classifier fails."""

from collections.abc import Iterator, Sequence
from typing import Any, Literal

import narwhals as nw
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from outof.analyses.remembering import remembered
from outof.analyses.slices.features import Feature
from outof.analyses.slices.options import Slicing
from outof.analyses.slices.predictions import Predictions
from outof.analyses.slices.reading import Searching, case_rows
from outof.data.clean.filters import Selection, as_labels
from outof.data.clean.periods import DateOrder, Dating, Period
from outof.data.frames import column_names, hand_back, in_spark
from outof.data.names import as_names, find_column, matches
from outof.data.opening import Choosing, open_table
from outof.data.sources import Rows
from outof.errors import InputError
from outof.inference.slices.crossings import Crossings
from outof.inference.slices.echoes import MOST_FINDINGS, UNEXPLAINED
from outof.inference.slices.metrics import BAD, GOOD, METRICS, MetricName
from outof.inference.slices.search import Found, search
from outof.notes import tell
from outof.wording import option, quoted

OVERALL = "overall"
_TEXT = pa.large_string()


@remembered
def slices(
    table: Any,
    *,
    truth: str,
    predicted: str,
    by: str | Sequence[str] | None = None,
    date: str | None = None,
    period: Period | None = None,
    date_order: DateOrder | None = None,
    depth: int = 2,
    metric: MetricName = "error",
    event: object = None,
    versus: str | None = None,
    fdr: float = 0.05,
    level: float = 0.95,
    bins: int = 5,
    categorical: str | Sequence[str] | None = None,
    drop: Selection = None,
    keep: Selection = None,
    decimal: Literal[".", ","] | None = None,
) -> Any:
    """A classifier's metric on every slice of its rows, with those flagged that are really worse.

    Args:
        table: Any table that `rates` takes, with one row per prediction.
        truth: The column of true labels.
        predicted: The column of predicted labels.
        by: The features to search. Left out, they are the other columns, but for ids and scores.
        date: A column of dates, whose `period` is searched as a feature. These and `date_order` are as in
            `rates`.
        depth: How many features a slice may combine. With 0 there is only the overall row.
        metric: `"error"`, `"precision"`, `"recall"`, `"fpr"` (the false-positive rate), `"fnr"` or `"f1"`.
        event: The positive class, unless the labels are 1/0, true/false or yes/no. Without one, a metric
            other than the error is given for each class against the others.
        versus: The column of another model's predictions, to compare with on the same rows.
        fdr: The share of the flags that may be false, on average.
        level: The probability that the interval holds.
        bins: How many ranges a feature of many numbers or times is cut into.
        categorical: Features whose numbers are labels, and must not be cut into ranges.
        drop: Rows to leave out, as `{column: label}` or `{column: [labels]}`.
        keep: The only rows to use, in the same form.
        decimal: The decimal mark of numbers held as text, for a column that fits both.

    Returns:
        The same kind of dataframe: the findings, strongest first, then their echoes, the other slices and
        last `"overall"`. Its columns are `slice`, `count`, `total`, `observed`, `lower`, `upper`, `rest`
        (the metric on the other rows), `excess` (the mistakes beyond those at the rest's rate), `q_value`,
        `flag`, `explained_by` and `missing`. With `versus`, that model's metric replaces `rest`, and `wins`,
        `losses` and `p_better` follow `excess`. A result for each class starts with `class`.

    Raises:
        InputError: The input cannot be used. Anything less is a warning of the class `outof.Note`.
    """
    slicing = Slicing(depth=depth, metric=metric, fdr=fdr, level=level, bins=bins, decimal=decimal)
    answers = [truth, predicted] if versus is None else [truth, predicted, versus]
    dating = Dating(date, period, date_order)
    wanted = answers, dating.keys(by) if as_names(by) else [], dating.keys(categorical)
    choosing = Choosing(drop=as_labels("drop", drop), keep=as_labels("keep", keep), dating=dating)
    source = open_table(table, choosing, [name for some in wanted for name in some])
    names = column_names(source.frame)
    answers, named, as_codes = ([find_column(name, names, source.name) for name in some] for some in wanted)
    if len(set(answers)) < len(answers):
        raise InputError(
            f"{quoted(max(answers, key=answers.count))} is named twice. The truth and each model's "
            "predictions need a column of their own."
        )
    used = answers if date in (None, period) else [*answers, *matches(date, names)]
    candidates = list(dict.fromkeys(named)) or [name for name in names if name not in used or name == period]
    candidates = candidates if depth else []
    searching = Searching(slicing, answers, candidates, as_codes, event, named=bool(named))
    source = source.narrowed(list(dict.fromkeys([*answers, *candidates])))
    if in_spark(source.frame):
        from outof.analyses.spark.slices import slices_on_spark

        return slices_on_spark(source, searching, _table)
    searching.refuse_early(source)
    rows = case_rows(source)
    result = nw.from_arrow(_table(rows, searching), backend=rows.frame.implementation)
    return hand_back(result, source.frame, {})


def _table(rows: Rows, searching: Searching) -> pa.Table:
    if not len(rows.frame):
        raise InputError(f"{rows.source.name} has no rows. It needs one for each prediction.")
    slicing, metric = searching.slicing, searching.slicing.metric
    predictions, events = searching.predictions(rows)
    features = searching.features(rows, predictions, lambda so_far: slicing.check_size(so_far, len(events)))
    crossings = Crossings([feature.span for feature in features], slicing.depth)
    found = search(
        crossings,
        [feature.codes for feature in features],
        lambda at: list(_states(predictions, metric, events[at])),
        len(events),
        predictions.missing,
        metric=METRICS[metric],
        level=slicing.level,
        fdr=slicing.fdr,
    )
    _note_gaps(found, metric)
    per_class = metric != "error" and predictions.event is None
    columns = {"class": pa.array(predictions.classes, _TEXT).take(found.class_of)} if per_class else {}
    return pa.table(columns | _columns(found, _slice_names(crossings, features)))


def _states(predictions: Predictions, metric: str, event: int | None) -> Iterator[Any]:
    truth, *models = predictions.columns
    for model in models:
        if event is None:
            yield np.where(truth == model, np.uint8(GOOD), np.uint8(BAD))
        else:
            yield METRICS[metric].judge(truth == event, model == event)


def _slice_names(crossings: Crossings, features: Sequence[Feature]) -> pa.Array:
    names = [pa.array([OVERALL], _TEXT)]
    for chosen in crossings.sets[1:]:
        codes = np.indices(crossings.shape(chosen)).reshape(len(chosen), -1)
        parts = (pc.take(features[at].labels, some) for at, some in zip(chosen, codes, strict=True))
        names.append(pc.binary_join_element_wise(*parts, pa.scalar(" & ", _TEXT)))
    return pa.concat_arrays(names)


def _columns(found: Found, names: pa.Array) -> dict[str, pa.Array]:
    numbers = found.columns | {"q_value": found.q_value}
    return {
        "slice": names.take(found.cell),
        **{name: pa.array(values, from_pandas=True) for name, values in numbers.items()},
        "flag": pa.array(["better", None, "worse"], _TEXT).take(found.sign + 1),
        "explained_by": names.take(pa.array(found.cause, mask=found.cause == UNEXPLAINED)),
        "missing": pa.array(found.missing),
    }


def _note_gaps(found: Found, metric: str) -> None:
    if not found.columns["total"].any():
        tell(f"No row counts towards the {METRICS[metric].title}. Check {option('event')}.")
    findings = (found.sign != 0) & (found.cause == UNEXPLAINED) & (found.cell > 0)
    if np.bincount(found.class_of, findings).max() > MOST_FINDINGS:
        tell(
            f"Only the {MOST_FINDINGS} strongest findings were tried as explanations, so some weaker ones "
            "may be echoes of each other."
        )
