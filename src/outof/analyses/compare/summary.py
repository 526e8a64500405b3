"""The summary of `compare`: the advice, and the arms behind it."""

from functools import partial

import numpy as np

from outof.analyses.analysis import Analysis
from outof.analyses.compare.advice import Arms, answer
from outof.analyses.compare.verdicts import BETTER, CONTROL, WORSE
from outof.checks import Integers
from outof.views.charts.forest_plot import BETTER_LOOK, MOST_LINES, UNMARKED, WORSE_LOOK, forest_plot
from outof.views.charts.marks import INK, Chart, number, tick_text
from outof.views.columns import DETAIL, EXTRA, Columns
from outof.views.formatting import (
    PERCENT,
    Scale,
    chance,
    exact,
    part_shown,
    shortened,
    significance,
)
from outof.views.leaders import called
from outof.views.result import Result, Schema, how_many
from outof.views.subject import subject_of
from outof.views.summary import (
    MOST_LISTED,
    NO_ANSWER,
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
# In an experiment with more arms than a picture has lines, the decided arms and the control lead.
_MOST_ARMS = 20
_ORDER = "the experiments with the largest proven gains first, and in each the best arm first"
_LIFT = "A lift is the change from the control's rate, as a share of that rate: from 5% to 6% is +20%."
_STATES = {BETTER: "Better", WORSE: "Worse", CONTROL: "Control"}
_LOOKS = {"Better": BETTER_LOOK, "Worse": WORSE_LOOK, "Undecided": UNMARKED, "Control": (INK, "square")}


def summarise(result: Result, analysis: Analysis | None) -> Summary:
    arms = Arms(result)
    order, advice = _reading_order(arms), answer(arms) if result.known.any() else NO_ANSWER
    return Summary(
        name="compare",
        result=result,
        subject=_subject(arms),
        answer=advice,
        columns=_columns(arms),
        order=Order(_ORDER if arms.experiments.any() else "the best arm first", lambda most: order[:most]),
        listing=lambda: Listing(ends(order, MOST_LISTED), None, advice.findings, _captions(arms)),
        charts=_charts(arms, order),
        densities=partial(_densities, result, analysis, arms.controls),
        cautions=_cautions(arms),
        method=_method(arms),
    )


def _subject(arms: Arms) -> str:
    result = arms.result
    keys = result.keys[:-2] + result.keys[-1:] if arms.has_metrics else result.keys
    better = f" A {result.options['better']} rate is better." if "better" in result.options else ""
    return subject_of(result, keys=keys) + better


def _cautions(arms: Arms) -> list[Caution]:
    cautions = []
    if note := arms.notes.get("uneven_split"):
        more = note.fields.get("others")
        where = f"In {more + 1:,} experiments, the" if isinstance(more, int) and more else "The"
        cautions.append(
            Caution(
                "Treat this with care.",
                f"{where} arms did not get their planned shares of the cases (a sample ratio mismatch), "
                "which can bias the result. Check how cases were assigned and logged.",
            )
        )
    if "unit_in_two_arms" in arms.notes:
        text = "Some users or other units were in more than one arm, which can hide a difference."
        cautions.append(Caution("Check the assignment.", text))
    return cautions


def _reading_order(arms: Arms) -> Integers:
    """Decided experiments lead, by their best comparison, and in each the best arm is first."""
    result, experiments, decided = arms.result, arms.experiments, arms.ranked[: how_many(arms.decided)]
    is_long = np.bincount(experiments) > _MOST_ARMS
    place = np.full(len(is_long), len(decided))
    np.minimum.at(place, experiments[decided], np.arange(len(decided)))
    # The chance of being best is often 0 for several arms, and their rates then decide.
    rates = result["mean"] * (1 if result.options.get("better") == "lower" else -1)
    best = -np.nan_to_num(result["p_best"]).round(3) if "p_best" in result else np.zeros(len(result))
    can_wait = ~arms.decided & ~arms.is_control & is_long[experiments] & (best > -0.1)
    return np.lexsort((rates, best, can_wait, experiments, place[experiments]))


def _method(arms: Arms) -> list[str]:
    result = arms.result
    look = "one final look at a mid-p value" if arms.is_final else "a sequential (anytime-valid) test"
    sentences = ["The intervals and chances are Bayesian, and hold for one look at the results."]
    if result.is_original:
        sentences += [f"The verdict comes from {look}, under one error rate for all the comparisons."]
    if "design_effect" in result:
        sentences += ["The variance is that between units, by the delta method."]
    if "mh_weight" in result:
        sentences += ["The strata have Mantel and Haenszel's weights, and each estimate is for the same mix."]
    if arms.is_shrunk:
        sentences += ["The lifts and estimates are shrunk by a prior on how large real lifts are."]
    return [" ".join(sentences), _LIFT]


def _columns(arms: Arms) -> Columns:
    result, signed = arms.result, arms.signed
    show, interval, add = result.scale.show, result.interval_title.capitalize(), Columns(result)
    points = Scale(result.scale.decimals, result.scale.per, is_percent=False)
    is_adjusted = list(map(show, result["mean"][:MOST_LISTED])) != list(
        map(show, result["observed"][:MOST_LISTED])
    )
    add.words("verdict", "Verdict")
    add.counts(2, ("Events", "Cases") if arms.has_metrics else None)
    add.number("observed", f"Observed rate{result.per}", show, 5 if is_adjusted else DETAIL)
    add.number("mean", f"{'Estimated rate' if is_adjusted else 'Rate'}{result.per}", show)
    add.limits("", f"{interval} of the rate", show, EXTRA + 2)
    add.number("lift", "Lift", signed)
    add.limits("lift_", f"{interval} of the lift", signed, 1)
    add.number("difference", f"Difference{result.per or ' in points'}", points.show, DETAIL)
    add.limits("difference_", f"{interval} of the difference", points.show, DETAIL)
    add.number("p_better", "Chance of beating control", chance, 3)
    add.number("p_best", "Chance of being best", chance, 4)
    add.number("expected_loss", "Expected loss if chosen", show, EXTRA + 1)
    add.number("p_value", "p-value", significance, 3 if arms.is_final else DETAIL)
    add.number("q_value", "q-value", significance, 3 if arms.is_final and result.stated("fdr") else DETAIL)
    if "design_effect" in result:
        add.number("units", "Units", exact, 2)
        add.number("design_effect", "Design effect", "{:,.2f}".format, EXTRA + 3)
    return add


def _captions(arms: Arms) -> list[str]:
    result, level = arms.result, arms.result.stated("level")
    more = [_LIFT, *_for_planning(result)]
    if result.stated("fdr"):
        risk = f"On average, {result.false_share} of the verdicts are false"
    elif level is not None:
        risk = f"The risk of any false verdict is at most {100 * (1 - level):.6g}%"
    else:
        return more
    if arms.is_final:
        return [f"{risk}, if the results are judged only this once.", *more]
    return [
        f"{risk}, however often you check. So stop on the verdict, not on an interval or a chance.",
        *more,
    ]


def _for_planning(result: Result) -> list[str]:
    """What `plan` needs to know of these units, with the correlation that gives their design effect."""
    if "design_effect" not in result or "sum_nn" not in result or not result.size.whole:
        return []
    units, cases, squares = (result[name].sum() for name in ("units", "total", "sum_nn"))
    if squares <= cases:
        return []
    size, typical = cases / units, squares / cases
    correlation = min((np.average(result["design_effect"], weights=result["total"]) - 1) / (typical - 1), 1)
    return [
        f"To plan a test on such units: --cluster-size {size:.4g} --correlation {correlation:.3g} "
        f"--size-variation {max(typical / size - 1, 0) ** 0.5:.3g}"
    ]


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


def _charts(arms: Arms, order: Integers) -> Charts:
    """`order` is that in which to read the arms."""
    result, signed = arms.result, arms.signed
    compared = order if len(order) <= MOST_LINES else arms.ranked
    compared = compared[~np.isnan(result["lift"][compared])]
    arm = f"each {shortened(result.keys[-1], 60)}" if result.keys else "each arm"

    def states(rows: Integers) -> list[str]:
        return [_STATES.get(verdict, "Undecided") for verdict in result.texts("verdict", rows)]

    def intervals(most: int = MOST_LINES, within: object = None) -> Chart:
        """An arm has no reference for `within` to change."""
        rows, x = order[:most], number("x", result.rate_title, result.scale)
        about = f"Each estimate with its {result.interval_title}: the shorter the line, the surer."
        about += part_shown(len(rows), len(result), "arms", "the best first")
        estimates = result.estimates(rows, "mean", result.scale.show)._replace(labels=called(result, rows))
        return forest_plot(f"The rate of {arm}", about, estimates, x, states=states(rows), looks=_LOOKS)

    def lifts(most: int = MOST_LINES) -> Chart:
        rows, title = compared[:most], f"The lift of {arm} over the control"
        about = (
            f"{_LIFT} The line is its {result.interval_title}, and the upright tick is no change. A line can "
            "miss the tick and still be undecided, since a verdict also allows for the number of comparisons"
            f"{'' if arms.is_final else ' and for repeated checks'}."
        ) + part_shown(len(rows), len(compared), "lifts", "the largest proven gains first")
        ticks = f"(datum.value > 0 ? '+' : '') + {tick_text(PERCENT)}"
        x = number("x", f"Lift in {result.counted or 'the rate'}", axis={"labelExpr": ticks})
        estimates = result.estimates(rows, "lift", signed)._replace(labels=called(result, rows))
        return forest_plot(title, about, estimates, x, states=states(rows), looks=_LOOKS, reference=0.0)

    return Charts(
        {"intervals": intervals, "lifts": lifts},
        lambda: [lifts(), intervals()] if len(compared) else [intervals()],
    )
