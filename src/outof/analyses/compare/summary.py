"""The summary of `compare`: which arms are better or worse than their controls."""

import math
from functools import partial

import numpy as np

from outof.analyses.analysis import Analysis
from outof.analyses.compare.verdicts import BETTER, CONTROL, UNDECIDED, WORSE
from outof.checks import Integers
from outof.data.sizes import TOTAL
from outof.notes import Note
from outof.views.charts.forest_plot import BETTER_LOOK, MOST_LINES, UNMARKED, WORSE_LOOK, forest_plot
from outof.views.charts.marks import INK, Chart, number, tick_text
from outof.views.columns import DETAIL, EXTRA, Columns
from outof.views.formatting import PERCENT, Scale, Show, chance, part_shown
from outof.views.result import Result, Schema, highest, how_many
from outof.views.summary import (
    MOST_FINDINGS,
    MOST_LISTED,
    NO_ANSWER,
    Answer,
    Caution,
    Charts,
    Densities,
    Listing,
    Order,
    Summary,
    ends,
)

_COLUMNS = "missing observed mean lower upper lift lift_lower lift_upper p_better verdict"
SCHEMAS = [Schema(f"count {size} {_COLUMNS}", "mean") for size in ("total", "exposure")]
# In an experiment with more arms than a picture has lines, the decided arms follow the control.
_MOST_ARMS = 20
_UNEVEN = Caution(
    "Treat this with care.",
    "The arms did not get their planned shares of the cases, which can bias the result. See the notes.",
)
_METHOD = (
    "Each arm's rate has its own posterior, and the lifts and chances are integrals over those. They "
    "hold for one look. The verdict comes from an anytime-valid test, whose risk of error is shared "
    "among all the comparisons."
)
_STATES = {BETTER: "Better", WORSE: "Worse", CONTROL: "Control"}
_LOOKS = {"Better": BETTER_LOOK, "Worse": WORSE_LOOK, "Undecided": UNMARKED, "Control": (INK, "square")}


def summarise(result: Result, analysis: Analysis | None) -> Summary:
    experiments, decimals = result.codes(result.keys[:-1]), result.typical_scale(TOTAL, "lift").decimals
    order, controls = _reading_order(result, experiments), _controls(result, experiments)

    def signed(lift: float) -> str:
        return "" if math.isnan(lift) else f"{lift:+,.{decimals}%}"

    answer = _answer(result, controls, signed) if result.known.any() else NO_ANSWER
    is_uneven = any(isinstance(note, Note) and note.code == "uneven_split" for note in result.notes)
    return Summary(
        name="compare",
        result=result,
        answer=answer,
        columns=_columns(result, signed),
        order=Order("decided experiments first", lambda most: order[:most]),
        listing=lambda: Listing(ends(order, MOST_LISTED), None, answer.findings, _captions(result)),
        charts=_charts(result, order, signed),
        densities=partial(_densities, result, analysis, controls),
        cautions=[_UNEVEN] * is_uneven,
        method=[_METHOD],
    )


def _reading_order(result: Result, experiments: Integers) -> Integers:
    """Decided experiments lead, and in each the control is first."""
    is_decided, is_control = result.holds("verdict", BETTER, WORSE), result.holds("verdict", CONTROL)
    is_long, is_quiet = np.bincount(experiments) > _MOST_ARMS, np.bincount(experiments, is_decided) == 0
    return np.lexsort((~is_decided & is_long[experiments], ~is_control, experiments, is_quiet[experiments]))


def _controls(result: Result, experiments: Integers) -> Integers:
    """For each arm the row of its control, or -1."""
    rows = np.flatnonzero(result.holds("verdict", CONTROL))
    controls = np.full(experiments.max(initial=0) + 1, -1)
    controls[experiments[rows]] = rows
    return controls[experiments]


def _answer(result: Result, controls: Integers, signed: Show) -> Answer:
    better, worse, undecided = (result.holds("verdict", word) for word in (BETTER, WORSE, UNDECIDED))
    compared, decided = better | worse | undecided, better | worse
    if not compared.any():
        return Answer("There is nothing to compare yet", "A comparison needs cases in two arms.")
    lifts = result.estimates(highest(decided.astype(float), MOST_FINDINGS, compared), "lift", signed)
    lines = []
    for row, arm, lift, limits in zip(lifts.rows, lifts.labels, lifts.shown, lifts.limits, strict=True):
        control = result.labels(controls[[row]], result.keys[-1:])[0] if controls[row] >= 0 else "its control"
        claim = f"{arm} is {'better' if better[row] else 'worse'} than {control}"
        size = f"A lift of {lift} ({result.interval_title} {limits})." if lift else ""
        lines.append((claim if decided[row] else f"No verdict yet on {arm} against {control}", size))
    meaning = "A verdict holds however often the experiment was looked at."
    meaning += " Undecided does not mean equal." if undecided.any() else ""
    if direction := result.options.get("better"):
        meaning = f"A {direction} rate is better. {meaning}"
    if how_many(compared) == 1:
        return Answer(lines[0][0], f"{lines[0][1]} {meaning}")
    verdicts = how_many(decided)
    return Answer(
        f"{f'{verdicts:,}' if verdicts else 'None'} of {how_many(compared):,} comparisons "
        f"{'have' if verdicts > 1 else 'has'} a verdict",
        f"{how_many(better):,} better, {how_many(worse):,} worse and {how_many(undecided):,} undecided. "
        + meaning,
        [f"{claim}. {size}" for claim, size in lines],
    )


def _columns(result: Result, signed: Show) -> Columns:
    show, interval, add = result.scale.show, result.interval_title.capitalize(), Columns(result)
    points = Scale(result.scale.decimals, result.scale.per, is_percent=False)
    add.words("verdict", "Verdict")
    add.counts(spare=2)
    add.number("observed", f"Observed{result.per}", show, DETAIL)
    add.number("mean", f"Estimate{result.per}", show)
    add.limits("", f"{interval} of the rate", show, EXTRA + 2)
    add.number("lift", "Lift", signed)
    add.limits("lift_", f"{interval} of the lift", signed, 1)
    add.number("difference", f"Difference{result.per or ' in points'}", points.show, DETAIL)
    add.limits("difference_", f"{interval} of the difference", points.show, DETAIL)
    add.number("p_better", "Chance better", chance, 3)
    add.number("p_best", "Chance best", chance, 4)
    add.number("expected_loss", "Expected loss if chosen", show, EXTRA + 1)
    return add


def _captions(result: Result) -> list[str]:
    level = result.stated("level")
    risk = "" if level is None else f"The risk of any false verdict is at most {100 * (1 - level):.6g}%. "
    unit = [] if result.size.whole else [f"Rates are {result.rate_title.replace('Events', 'events', 1)}."]
    return [f"{risk}Intervals and chances hold for one look only.", *unit]


def _densities(result: Result, analysis: Analysis | None, controls: Integers) -> Densities | None:
    if analysis is None or analysis.model.posterior is None:
        return None
    return Densities(
        result.beliefs(analysis.model.posterior),
        "beta" if result.size.whole else "gamma",
        "mean",
        result.rate_title,
        result.scale,
        partners=controls,
        names=["This arm", "Its control"],
    )


def _charts(result: Result, order: Integers, signed: Show) -> Charts:
    """`order` is that in which to read the arms, and `signed` writes a lift."""
    compared = order[~np.isnan(result["lift"][order])]

    def states(rows: Integers) -> list[str]:
        return [_STATES.get(verdict, "Undecided") for verdict in result.texts("verdict", rows)]

    def intervals(most: int = MOST_LINES, within: object = None) -> Chart:
        """An arm has no reference for `within` to change."""
        rows, x = order[:most], number("x", result.rate_title, result.scale)
        about = f"Each estimate with its {result.interval_title}: the shorter the line, the surer."
        about += part_shown(len(rows), len(result), "arms", "decided experiments first")
        estimates = result.estimates(rows, "mean", result.scale.show)
        return forest_plot("Each arm's rate", about, estimates, x, states=states(rows), looks=_LOOKS)

    def lifts(most: int = MOST_LINES) -> Chart:
        rows, title = compared[:most], "The lift of each arm"
        about = (
            "How far each arm's rate is from its control's, as a share of that, with its "
            f"{result.interval_title}. The upright tick is no change. A line can clear it and still be "
            "undecided, since only the verdict allows for repeated looks."
        ) + part_shown(len(rows), len(compared), "comparisons", "the decided first")
        ticks = f"(datum.value > 0 ? '+' : '') + {tick_text(PERCENT)}"
        x = number("x", "Lift over the control", axis={"labelExpr": ticks})
        estimates = result.estimates(rows, "lift", signed)
        return forest_plot(title, about, estimates, x, states=states(rows), looks=_LOOKS, reference=0.0)

    return Charts(
        {"intervals": intervals, "lifts": lifts},
        lambda: [lifts(), intervals()] if len(compared) else [intervals()],
    )
