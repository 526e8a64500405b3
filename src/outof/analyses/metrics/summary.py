"""The summary of `metrics`: the accuracy beside a constant guess, the weak classes and the calibration."""

from functools import partial

import numpy as np

from outof.analyses.analysis import Analysis
from outof.analyses.metrics import charts
from outof.analyses.metrics.rows import MetricRows
from outof.analyses.metrics.table import OVERALL
from outof.views.columns import DETAIL, EXTRA, Column, Columns
from outof.views.formatting import exact, significance
from outof.views.result import Result, Schema, first_rows, highest, how_many
from outof.views.summary import (
    NO_ANSWER,
    Answer,
    Charts,
    Listing,
    SetAside,
    Summary,
    ends,
    table_order,
)
from outof.wording import counted, quoted

SCHEMAS = [Schema("metric class count total observed lower upper", "observed")]
_METHOD = (
    "Accuracy, precision, recall, specificity and the selection rate have Clopper and Pearson's exact "
    "limits. So has F1, through the share of true positives among them and the mistakes.",
    "Balanced accuracy, macro-F1 and Matthews' correlation have limits from the jackknife, which allow for "
    "its bias and for one more mistake or right answer where that would matter most.",
)
_OF_CLUSTERS = "The limits rest on effective counts, and the jackknife leaves out a whole cluster at a time."
_OF_CALIBRATION = (
    "Each tenth of the predicted chances is tested against its mean chance by the exact binomial test, with "
    "the false discovery rate controlled over all the bins."
)
# The rows that a terminal lists, and the classes among them where not all fit.
_MOST_ROWS, _WEAKEST = 60, 5


def summarise(result: Result, analysis: Analysis | None) -> Summary:
    rows = MetricRows(result)
    has_bins = bool(rows.is_bin.any())
    named = {"intervals": partial(charts.intervals, rows)}
    return Summary(
        name="metrics",
        result=result,
        answer=_answer(rows) if result.known.any() else NO_ANSWER,
        columns=_columns(rows),
        order=table_order(result, "with each class's metrics after those of the whole"),
        listing=partial(_listing, rows),
        charts=Charts(
            named | ({"calibration": partial(charts.calibration, rows)} if has_bins else {}),
            partial(charts.on_page, rows),
        ),
        method=[
            *_METHOD,
            *[_OF_CLUSTERS] * bool(result.options.get("cluster")),
            *[_OF_CALIBRATION] * has_bins,
        ],
        set_aside=SetAside(first_rows(rows.group), result.keys),
        applies={"fdr": has_bins},
    )


def _answer(rows: MetricRows) -> Answer:
    result, accuracy = rows.result, rows.of("accuracy")
    if not len(accuracy):
        first = rows.estimates(np.flatnonzero(result.known)[:3])
        return Answer("Some of a classifier's metrics", "", first.sentences(result.interval_title))
    cases = counted(int(result["total"][accuracy].sum()), "case")
    if len(accuracy) > 1:
        order = accuracy[highest(result["observed"][accuracy], len(accuracy))]
        extremes = rows.estimates(order[[-1, 0]], result.keys)
        meaning = f"They hold {cases}. "
        if result["upper"][accuracy].min() >= result["lower"][accuracy].max():
            meaning += "All their intervals for it overlap. "
        meaning += _calibration(rows)
        if result.options.get("predicted") and not result.options.get("count"):
            meaning += "To test whether a group really does worse, use slices."
        low, high = extremes.shown
        spread = f"is {low} in each of" if low == high else f"runs from {low} to {high} in"
        return Answer(
            f"The accuracy {spread} {len(accuracy):,} groups",
            meaning,
            extremes.sentences(result.interval_title),
        )
    found = rows.estimates(accuracy)
    findings = rows.estimates(
        np.concatenate([rows.of("balanced_accuracy"), rows.of("macro_f1"), rows.of("mcc")])
    )
    return Answer(
        f"The accuracy is {found.shown[0]} ({result.interval_title} {found.limits[0]})",
        f"It rests on {cases}. {_classes(rows, accuracy[0])}{_calibration(rows)}",
        findings.sentences(result.interval_title),
    )


def _classes(rows: MetricRows, accuracy: int) -> str:
    """What a constant guess would score, and the class that is missed most."""
    result, recalls, show = rows.result, rows.of("recall"), rows.result.scale.show
    sizes, total = result["total"][recalls], result["total"][accuracy]
    if len(recalls) < 2 or sizes.sum() != total:
        return ""
    commonest, weakest = recalls[[sizes.argmax()]], recalls[[result["observed"][recalls].argmin()]]
    constant = sizes.max() / total
    words = f"Always answering {quoted(result.texts('class', commonest)[0])} would score {show(constant)}"
    words += ". " if result["lower"][accuracy] > constant else ", and the model is not shown to do better. "
    if np.ptp(result["observed"][recalls]):
        found = rows.estimates(weakest)
        label = quoted(result.texts("class", weakest)[0])
        words += f"The lowest recall is that of {label}: {found.shown[0]} ({found.limits[0]}). "
    return words


def _calibration(rows: MetricRows) -> str:
    if not (bins := how_many(rows.is_bin)):
        return ""
    if not (flags := how_many(rows.result.flagged)):
        return f"The predicted chances are not shown to be off in any of {counted(bins, 'bin')}. "
    return f"The predicted chances are off in {flags:,} of {counted(bins, 'bin')}, so recalibrate them. "


def _columns(rows: MetricRows) -> Columns:
    result, add = rows.result, Columns(rows.result)
    add.append(Column("Metric", rows.titles, is_key=True))
    add.words("class", "Class")
    add.append(Column("Observed", lambda some: rows.estimates(some).shown, result["observed"]))
    add.append(
        Column(
            result.interval_title.capitalize(), lambda some: rows.estimates(some).limits, result["lower"], 1
        )
    )
    add.number("expected", "Predicted", result.scale.show, 2)
    add.words("flag", "Flag", 2)
    add.number("count", "Count", exact, 3)
    add.number("total", "Total", exact, 3)
    add.number("q_value", "q-value", significance, EXTRA + 1)
    add.number("p_value", "p-value", significance, DETAIL)
    return add


def _listing(rows: MetricRows) -> Listing:
    """Every row if they are few. Otherwise the groups' main figures, or the whole and the weakest classes."""
    result, is_long = rows.result, len(rows.result) > _MOST_ROWS
    is_shown, captions = np.ones(len(result), bool), []
    if (groups := len(rows.of("accuracy"))) > 1:
        if is_long:
            is_shown = result.holds("metric", *OVERALL[: len(OVERALL) if 4 * groups <= _MOST_ROWS else 1])
            is_shown |= result.flagged
            captions = ["Not shown: each class's metrics."]
        # The groups stand side by side for each metric.
        order = np.argsort(result.codes(["class", "metric"]), kind="stable")
        return Listing(ends(order[is_shown[order]], _MOST_ROWS - 10, 10), "observed", captions=captions)
    if is_long and len(f1 := rows.of("f1")) > _WEAKEST:
        label = result.codes(["class"])
        is_shown = np.isin(label, label[f1[highest(-result["observed"][f1], _WEAKEST)]])
        is_shown |= rows.is_bin | result.holds("metric", *OVERALL)
        captions = [f"These are the {_WEAKEST} classes with the lowest F1, of {len(f1):,}."]
    return Listing(ends(np.flatnonzero(is_shown), _MOST_ROWS), "observed", captions=captions)
