"""The summary of `slices`: the overall figure, the findings, and the echoes of each."""

from functools import partial

import numpy as np

from outof.analyses.analysis import Analysis
from outof.analyses.slices.table import OVERALL
from outof.checks import Integers, Mask
from outof.distributions.beta import Beta
from outof.inference.slices.metrics import METRICS
from outof.views.charts.forest_plot import BETTER_LOOK, MOST_LINES, UNMARKED, WORSE_LOOK, forest_plot
from outof.views.charts.marks import ORANGE, Chart, number
from outof.views.columns import DETAIL, EXTRA, Column, Columns
from outof.views.formatting import capitalised, chance, exact, part_shown, significance
from outof.views.leaders import leaders, some_of
from outof.views.result import Result, Schema, highest, how_many
from outof.views.subject import subject_of
from outof.views.summary import (
    MOST_FINDINGS,
    NO_ANSWER,
    Answer,
    Charts,
    Densities,
    Line,
    Listing,
    SetAside,
    Summary,
    and_more,
    table_order,
)
from outof.wording import counted, quoted

SCHEMAS = [
    Schema(f"count total observed lower upper {other} excess q_value flag explained_by", "observed", "slice")
    for other in ("rest", "versus")
]
_MOST_LISTED, _MOST_ECHOES, _NEAREST, _MOST_CLASSES = 15, 2, 3, 20
_ECHO_OF = "Echo of"
_METHOD = (
    "Each slice is set against the other rows, or another model on the same rows, by an exact test. The"
    " false discovery rate is controlled over the whole search. The intervals are not shrunk, so those "
    "of the slices that were picked out tend to overstate."
)
_CLUSTERED = (
    "The counts of each test and interval are divided by a design effect, from how the clusters vary."
)
_LOOKS = {"Worse": WORSE_LOOK, "Better": BETTER_LOOK, "Echo": (ORANGE, "square"), "Not flagged": UNMARKED}
# What each metric's count and total are. Those of F1 count some rows twice, and have no such names.
_COUNTED = {
    "error": ("mistakes", "rows"),
    "precision": ("true positives", "predicted positives"),
    "recall": ("true positives", "real positives"),
    "fpr": ("false positives", "real negatives"),
    "fnr": ("missed positives", "real positives"),
}
_ECHO = "An echo is a slice that is flagged only because it shares rows with a stronger finding."


class _Search:
    """The rows of the result by their parts in the search."""

    def __init__(self, result: Result) -> None:
        self.result, self.metric = result, METRICS.get(str(result.options.get("metric")))
        self.title = self.metric.title if self.metric else "metric"
        self.counted = _COUNTED.get(str(result.options.get("metric")))
        self.is_paired = "versus" in result
        self.other, self.rival = ("rest", "the other rows")
        if self.is_paired:
            self.other, self.rival = "versus", result.named("versus") or "the other model"
        self.is_overall = result.holds("slice", OVERALL)
        self.tested: Mask = ~self.is_overall & (result["q_value"] >= 0)
        self.flagged: Mask = ~self.is_overall & result.flagged
        self.is_echo: Mask = self.flagged & result.is_filled("explained_by")
        self.findings = np.flatnonzero(self.flagged & ~self.is_echo)


def summarise(result: Result, analysis: Analysis | None) -> Summary:
    search = _Search(result)
    is_clustered = result.options.get("cluster") is not None
    chart = partial(_worst_slices, search)
    return Summary(
        name="slices",
        result=result,
        subject=_subject(search),
        answer=_answer(search) if result.known.any() else NO_ANSWER,
        columns=_columns(search),
        order=table_order(result, "the strongest findings first, and then their echoes"),
        listing=partial(_listing, search),
        charts=Charts({"slices": chart}, lambda: [chart()]),
        # The counts alone do not give the posterior of clustered rows.
        densities=None if is_clustered else partial(_densities, search),
        method=[_METHOD, *[_CLUSTERED] * is_clustered],
        # Every slice repeats some of the same rows.
        set_aside=SetAside(highest(result["missing"], 1), []) if "missing" in result else None,
    )


def _subject(search: _Search) -> str:
    result = search.result
    truth, predicted, event = map(result.named, ("truth", "predicted", "event"))
    what = " out of ".join(search.counted) if search.counted else f"the {search.title}"
    what += f", where {predicted} is checked against {truth}" * bool(truth and predicted)
    what += f" and {event} is positive" * bool(truth and predicted and event)
    return subject_of(result, what, result.keys[:-1]) if search.metric else ""


def _overall(search: _Search, rows: Integers) -> str:
    result, show = search.result, search.result.scale.show
    if len(rows) != 1:
        return ""
    words = f"The overall {search.title} is {show(result['observed'][rows[0]])}"
    if search.is_paired and (theirs := show(result["versus"][rows[0]])):
        verdict = result.texts("flag", rows)[0]
        words += f", and the other model's {theirs}: "
        words += f"this model is {verdict}" if verdict else "neither is shown to be better"
    return f"{words}. "


def _answer(search: _Search) -> Answer:
    result, show = search.result, search.result.scale.show
    overall = np.flatnonzero(search.is_overall & result.known)
    meaning = _overall(search, overall)
    if not search.tested.any():
        estimates = result.estimates(overall[:MOST_FINDINGS], "observed", show)
        findings = and_more(estimates.sentences(result.interval_title), len(overall), "classes")
        return Answer("No slice was tested", meaning, findings)
    claim = "really different between the models" if search.is_paired else "really worse than the rest"
    slices, flags = counted(how_many(search.tested), "slice"), how_many(search.flagged)
    meaning += "A slice is a subgroup of the rows, picked out by the values of their columns. "
    if not flags:
        advice = "Luck could explain each gap. To find smaller ones, test more rows."
        return Answer(f"None of {slices} is shown to be {claim}", meaning + advice)
    if echoes := how_many(search.is_echo):
        meaning += (
            f"There {'is' if flags - echoes == 1 else 'are'} {counted(flags - echoes, 'finding')}, and "
            f"{counted(echoes, 'echo', 'echoes')}. {_ECHO} "
        )
    meaning += f"On average, {result.false_share} of the flags are false."
    rows = search.findings[:MOST_FINDINGS]
    parts = zip(result.labels(rows), result["observed"][rows], result[search.other][rows], strict=True)
    findings = [
        f"{label}: the {search.title} is {show(own)}, against {show(theirs)} for {search.rival}."
        for label, own, theirs in parts
    ]
    return Answer(
        f"{flags:,} of {slices} {'is' if flags == 1 else 'are'} {claim}",
        meaning + _first_step(search),
        and_more(
            findings, len(search.findings), "finding" + "s" * (len(search.findings) > MOST_FINDINGS + 1)
        ),
    )


def _first_step(search: _Search) -> str:
    """The finding that costs the most mistakes."""
    result, excess = search.result, search.result["excess"]
    if not (costly := search.flagged & ~search.is_echo & (excess >= 1)).any():
        return " No finding costs this model any extra mistakes." * search.is_paired
    rows = leaders(excess, costly)
    rate = f"{search.rival} makes" if search.is_paired else "it would have at the other rows' rate"
    return (
        f" Look first at the costliest finding, {some_of(result, rows, joint='or')}, which has "
        f"{counted(round(excess[rows[0]]), 'more mistake')} than {rate}."
    )


def _columns(search: _Search) -> Columns:
    result, show, add = search.result, search.result.scale.show, Columns(search.result)

    def flags(rows: Integers) -> list[str]:
        """A phone has no room to say what a slice is an echo of, so its flag says that it is one."""
        marked = zip(result.texts("flag", rows), search.is_echo[rows], strict=True)
        return [f"{flag} (echo)" if is_echo else flag for flag, is_echo in marked]

    add.append(Column("Flag", flags))
    is_f1 = search.metric is not None and search.metric.is_f1
    count, total = search.counted or ("count", "total")
    add.counts(DETAIL if is_f1 else 2, (capitalised(count), capitalised(total)))
    add.number("observed", capitalised(search.title), show)
    add.limits("", result.interval_title.capitalize(), show, 1)
    add.number("rest", "In other rows", show)
    add.number("versus", "Other model", show)
    add.number("excess", "Extra mistakes", lambda excess: f"{round(excess):+,}", 3)
    add.number("wins", "Wins", exact, DETAIL)
    add.number("losses", "Losses", exact, DETAIL)
    add.number("p_better", "Chance of being better", chance, DETAIL)
    add.number("q_value", "q-value", significance, EXTRA + 1)
    add.words("explained_by", _ECHO_OF, 4)
    return add


def _listing(search: _Search) -> Listing:
    """The findings with their first echoes, or else the slices that came nearest; and the overall rows."""
    result, overall = search.result, np.flatnonzero(search.is_overall)[:_MOST_CLASSES]
    has_flags = search.flagged.any()
    leading = search.findings[:_MOST_LISTED] if has_flags else np.flatnonzero(search.tested)[:_NEAREST]
    classes, lines = result.codes(result.keys[:-1]), list[Line | str]()
    echoes = np.flatnonzero(search.is_echo)
    causes = np.array(result.table["explained_by"].take(echoes).to_pylist(), object)
    for row in [*leading.tolist(), *overall.tolist()]:
        own = echoes[(causes == result.table["slice"][row].as_py()) & (classes[echoes] == classes[row])]
        lines += [Line(row), *(Line(echo, "  echo: ") for echo in own[:_MOST_ECHOES].tolist())]
        if (more := len(own) - _MOST_ECHOES) > 0:
            lines.append(f"  and {counted(more, 'more echo', 'more echoes')}")
    captions = []
    if not result["total"].any():
        captions.append(f"No row counts towards the {search.title}.")
    elif not search.tested.any() and result.options.get("depth"):
        captions.append("There is no slice to test. Name features that divide the rows in --by.")
    elif len(leading) and not has_flags:
        captions.append("These slices came nearest to being flagged.")
    if (more := len(search.findings) - _MOST_LISTED) > 0:
        captions.append(f"Not shown: {counted(more, 'weaker finding')}.")
    # Against the rest, every flag says "worse".
    implied = [_ECHO_OF] if search.is_paired else [_ECHO_OF, "Flag"]
    return Listing(
        lines,
        "observed",
        _wins(result, overall),
        captions,
        implied,
        joint=" & ",
        reference=result[search.other],
        reference_name=f"the {search.title} of {search.rival}",
    )


def _wins(result: Result, overall: Integers) -> list[str]:
    if "wins" not in result or len(overall) != 1 or np.isnan(result["p_better"][overall[0]]):
        return []
    wins, losses, p_better = (result[name][overall[0]] for name in ("wins", "losses", "p_better"))
    model = quoted(result.options["predicted"]) if "predicted" in result.options else "this model"
    return [
        f"Row by row, {model} wins {wins:,.0f} and loses {losses:,.0f}; its chance of being the better is "
        f"{chance(p_better)}."
    ]


def _densities(search: _Search) -> Densities | None:
    """The counts give the posterior, once it is known whether the metric is F1."""
    if search.metric is None:
        return None
    result, is_f1 = search.result, search.metric.is_f1

    def beliefs(rows: Integers) -> Beta:
        count, others = result["count"][rows], result["total"][rows] - result["count"][rows]
        return Beta(count / 2 + 1, others + 2) if is_f1 else Beta(count + 1, others + 1)

    title, remark = capitalised(search.title), f"The upright line is {search.rival}."
    return Densities(
        beliefs, "f1" if is_f1 else "beta", "observed", title, result.scale, remark, result[search.other]
    )


def _worst_slices(search: _Search, most: int = MOST_LINES) -> Chart:
    result, metric, is_overall, is_echo = search.result, search.title, search.is_overall, search.is_echo
    searched, is_paired = ~is_overall & (result["total"] > 0), search.is_paired
    flagged = searched & result.flagged
    # Findings, then their echoes; with neither, the slices that came nearest.
    rows = highest(-is_echo.astype(float), most, flagged) if flagged.any() else np.flatnonzero(searched)[:5]
    rows = rows[: max(how_many(flagged & ~is_echo) + 6, 5)][:most]
    shown = len(rows)
    if how_many(is_overall) == 1 or not shown:
        rows = np.append(rows, np.flatnonzero(is_overall)[:most])
    flags = zip(result.texts("flag", rows, "not flagged"), is_echo[rows], strict=True)
    states = ["Echo" if echo else flag.capitalize() for flag, echo in flags]
    about = (
        f"Each slice's {metric} with its {result.interval_title}. The upright tick is "
        f"{'the other model on the same rows' if is_paired else 'that of all the other rows'}."
        + f" {_ECHO}" * ("Echo" in states)
        + part_shown(
            shown, how_many(flagged), "flagged slices", "the strongest" if result.is_original else "the first"
        )
    )
    title = f"Where the models' {metric} differs" if is_paired else f"Where the {metric} is worse"
    if not flagged.any():
        title = "The slices nearest to being flagged" if result.is_original else "The first slices"
    fraction = f": {' out of '.join(search.counted)}" if search.counted else ""
    return forest_plot(
        title if shown else "Overall",
        about,
        result.estimates(rows, "observed", result.scale.show),
        number("x", capitalised(metric) + fraction, result.scale),
        states=states,
        looks=_LOOKS,
        reference=result[search.other][rows],
    )
