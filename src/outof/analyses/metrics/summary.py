"""The summary of `metrics`: the accuracy beside a constant guess, the weak classes and the calibration."""

from functools import partial

import numpy as np

from outof.analyses.analysis import Analysis
from outof.analyses.metrics import charts
from outof.analyses.metrics.rows import MEANINGS, MetricRows
from outof.analyses.metrics.table import OVERALL
from outof.checks import Integers
from outof.views.columns import DETAIL, EXTRA, Column, Columns
from outof.views.formatting import significance
from outof.views.leaders import called, leaders, some_of
from outof.views.result import Result, Schema, first_rows, highest, how_many
from outof.views.subject import noun_of, subject_of
from outof.views.summary import (
    NO_ANSWER,
    Answer,
    Charts,
    Listing,
    SetAside,
    Summary,
    and_more,
    ends,
    table_order,
)
from outof.wording import counted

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
        subject=_subject(result),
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


def _subject(result: Result) -> str:
    truth, predicted = result.named("truth"), result.named("predicted") or result.named("probability")
    checked = f", where {predicted} is checked against {truth}" * bool(truth and predicted)
    return subject_of(result, f"right and wrong predictions{checked}", result.keys)


def _answer(rows: MetricRows) -> Answer:
    result, accuracy = rows.result, rows.of("accuracy")
    if not len(accuracy):
        first = rows.estimates(np.flatnonzero(result.known)[:3]).sentences(result.interval_title)
        return Answer(
            "Some of a classifier's metrics", "", and_more(first, how_many(result.known), "metrics")
        )
    if len(accuracy) > 1:
        return _of_groups(rows, accuracy)
    found = rows.estimates(accuracy)
    findings = rows.estimates(np.concatenate([rows.of(name) for name in OVERALL[1:]]))
    advice = "Quote each figure with its interval, which more cases would narrow."
    if _has_cases(result):
        advice = "To find the kinds of case in which it fails most, run “slices”."
    right = f"{found.sources[0]} predictions were right. "
    return Answer(
        f"The accuracy is {found.shown[0]} ({result.interval_title} {found.limits[0]})",
        f"{right}{_classes(rows, accuracy[0])}{_calibration(rows)}{advice}",
        findings.sentences(result.interval_title),
    )


def _has_cases(result: Result) -> bool:
    """Whether the input had a row for each case, as `slices` needs."""
    return bool(result.options.get("predicted")) and not result.options.get("count")


def _of_groups(rows: MetricRows, accuracy: Integers) -> Answer:
    result, noun = rows.result, noun_of(rows.result, rows.result.keys)
    best, worst = (accuracy[leaders(sign * result["observed"][accuracy])] for sign in (1, -1))
    extremes = rows.estimates(np.array([best[0], worst[0]]))
    (high, low), groups = extremes.shown, noun.in_full(len(accuracy))
    meaning = f"There are {result['total'][accuracy].sum():,.0f} cases. Accuracy is {MEANINGS['accuracy']}. "
    if len(best) == len(accuracy):
        return Answer(f"The accuracy is {high} in each of {groups}", meaning + _calibration(rows))
    labels = [some_of(result, tied) for tied in (best, worst)]
    meaning += f"It is highest for {labels[0]}, and lowest for {labels[1]}. "
    if result["upper"][accuracy].min() >= result["lower"][accuracy].max():
        meaning += "All its intervals overlap, so luck may explain these gaps. "
    else:
        meaning += f"A small {noun.one}'s figure is rough, so compare the intervals. "
    meaning += _widest_gap(rows) + _calibration(rows)
    meaning += f"To test whether one {noun.one} really does worse, run “slices”." * _has_cases(result)
    named = extremes._replace(labels=called(result, extremes.rows))
    findings = and_more(named.sentences(result.interval_title), len(accuracy), "within that range")
    spread = f"is {low} in each of" if low == high else f"runs from {low} to {high} in"
    return Answer(f"The accuracy {spread} {groups}", meaning, findings)


def _widest_gap(rows: MetricRows) -> str:
    """Groups of like accuracy may make unlike mistakes. This names the intervals that lie furthest apart."""
    result = rows.result
    own = np.concatenate([rows.of(name) for name in ("recall", "specificity", "precision")])
    kinds, (lower, upper) = result.codes(["metric", "class"])[own], result.limits("observed")
    floors = np.zeros(kinds.max(initial=0) + 1)
    np.maximum.at(floors, kinds, lower[own])
    if not ((gaps := floors[kinds] - upper[own]) > 0).any():
        return ""
    low, alike = own[gaps.argmax()], own[kinds == kinds[gaps.argmax()]]
    pair = rows.estimates(np.array([alike[lower[alike].argmax()], low]))
    names = called(result, pair.rows)
    return (
        f"The kinds of mistake differ most clearly in the {pair.labels[0].lower()} of "
        f"{some_of(result, pair.rows[:1], ['class'])}: {pair.shown[0]} for “{names[0]}” against "
        f"{pair.shown[1]} for “{names[1]}”. "
    )


def _classes(rows: MetricRows, accuracy: int) -> str:
    """What a constant guess would score, and the class that is missed most."""
    result, recalls, show = rows.result, rows.of("recall"), rows.result.scale.show
    sizes, total = result["total"][recalls], result["total"][accuracy]
    if len(recalls) < 2 or sizes.sum() != total:
        return ""
    commonest, weakest = recalls[[sizes.argmax()]], recalls[leaders(-result["observed"][recalls])]
    constant = sizes.max() / total
    words = f"Always answering “{result.texts('class', commonest)[0]}” would score {show(constant)}"
    words += ". " if result["lower"][accuracy] > constant else ", and the model is not shown to do better. "
    if np.ptp(result["observed"][recalls]):
        found = rows.estimates(weakest[:1])
        words += (
            f"The model does worst on {some_of(result, weakest, ['class'])}, where it finds {found.shown[0]} "
            "of the real cases (the recall). "
        )
    return words


def _calibration(rows: MetricRows) -> str:
    if not (bins := how_many(rows.is_bin)):
        return ""
    bands = counted(bins, "band")
    if not (flags := how_many(rows.result.flagged)):
        return f"The predicted chances are not shown to be too high or low in any of {bands}. "
    return f"The predicted chances are too high or low in {flags:,} of {bands}, so recalibrate them. "


def _columns(rows: MetricRows) -> Columns:
    result, add = rows.result, Columns(rows.result)
    add.append(Column("Metric", rows.titles, is_key=True))
    add.words("class", "Class")
    add.append(Column("Value", lambda some: rows.estimates(some).shown, result["observed"]))
    add.append(
        Column(
            result.interval_title.capitalize(), lambda some: rows.estimates(some).limits, result["lower"], 1
        )
    )
    add.number("expected", "Predicted chance", result.scale.show, 2)
    add.words("flag", "Flag", 2)
    # An average has no count, and that of F1 takes some cases twice.
    is_share = ~np.isnan(result["count"]) & ~result.holds("metric", "f1")

    def cases(some: Integers) -> list[str]:
        sources = zip(rows.estimates(some).sources, is_share[some], strict=True)
        return [source if is_shown else "" for source, is_shown in sources]

    add.append(Column("Cases", cases, np.where(is_share, result["total"], np.nan), 3))
    add.append(
        Column(
            "Meaning", lambda some: [MEANINGS.get(n, "") for n in result.texts("metric", some)], spare=DETAIL
        )
    )
    add.number("q_value", "q-value", significance, EXTRA + 1)
    add.number("p_value", "p-value", significance, DETAIL)
    return add


def _listing(rows: MetricRows) -> Listing:
    """Every row if they are few. Otherwise the groups' main figures, or the whole and the weakest classes."""
    result, is_long = rows.result, len(rows.result) > _MOST_ROWS
    is_shown, captions = np.ones(len(result), bool), []
    barless = result.holds("metric", "mcc")  # A correlation is no percentage.
    if (groups := len(rows.of("accuracy"))) > 1:
        if is_long:
            is_shown = result.holds("metric", *OVERALL[: len(OVERALL) if 4 * groups <= _MOST_ROWS else 1])
            is_shown |= result.flagged
            captions = ["Not shown: each class's metrics."]
        # The groups stand side by side for each metric.
        order = np.argsort(result.codes(["class", "metric"]), kind="stable")
        if how_many(is_shown) > _MOST_ROWS:
            order = np.lexsort((-result["observed"], result.codes(["class", "metric"])))
        shown = order[is_shown[order]]
        return Listing(
            ends(shown, _MOST_ROWS - 10, 10),
            "observed",
            captions=rows.meanings(shown) + captions,
            barless=barless,
        )
    if is_long and len(f1 := rows.of("f1")) > _WEAKEST:
        label = result.codes(["class"])
        is_shown = np.isin(label, label[f1[highest(-result["observed"][f1], _WEAKEST)]])
        is_shown |= rows.is_bin | result.holds("metric", *OVERALL)
        captions = [f"These are the {_WEAKEST} classes with the lowest F1, of {len(f1):,}."]
    shown = np.flatnonzero(is_shown)
    return Listing(
        ends(shown, _MOST_ROWS), "observed", captions=rows.meanings(shown) + captions, barless=barless
    )
