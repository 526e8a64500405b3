"""Pictures with a line for each row of a result: intervals, lifts, slices and ratings."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from outof.analyses.compare.columns import BETTER, CONTROL, WORSE, reading_order
from outof.data.sizes import TOTAL
from outof.inference.slices.metrics import METRICS
from outof.plot import marks
from outof.plot.ladders import FLAG_LOOKS, MOST_LINES, UNMARKED, ladder
from outof.plot.marks import BLUE, INK, PLAIN, RED, Spec, number
from outof.plot.recovering import Model
from outof.plot.results import Result, highest

# No triangles: the better rate may be the higher or the lower.
_BETTER, _WORSE = (BLUE, "diamond"), (RED, "cross")
_VERDICT_LOOKS = {
    "Better": _BETTER,
    "Worse": _WORSE,
    "Undecided": UNMARKED,
    "Control": (INK, "square"),
}
_SLICE_LOOKS = {"Worse": _WORSE, "Better": _BETTER, "Echo": (marks.ORANGE, "square")}


def part(shown: int, size: Any, what: str, which: str) -> str:
    return f" Shown: {shown:,} of {size:,} {what}, {which}." if shown < size else ""


def leading_rows(result: Result, most: int) -> Any:
    """The rows that matter most to a reader, in that order: the surest flags, decided experiments."""
    if result.kind == "compare":
        experiment, decided = result.codes(result.keys[:-1]), result.holds("verdict", BETTER, WORSE)
        return reading_order(experiment, decided, result.holds("verdict", CONTROL), MOST_LINES)[:most]
    if result.kind == "ratings":
        return highest(-result["rank"], most)
    if result.kind != "rates":
        return np.arange(min(len(result), most))
    return highest(-result["p_value"] if is_tested(result) else result[estimate_of(result)], most)


def is_tested(result: Result) -> bool:
    return "p_value" in result and not np.isnan(result["p_value"]).all()


def control_rows(result: Result) -> Any:
    """For each arm the row of its control, or -1."""
    experiment, rows = result.codes(result.keys[:-1]), np.flatnonzero(result.holds("verdict", CONTROL))
    controls = np.full(experiment.max(initial=0) + 1, -1)
    controls[experiment[rows]] = rows
    return controls[experiment]


def estimate_of(result: Result) -> str:
    return "ratio" if "ratio" in result else "mean"


def intervals(model: Model, most: int = MOST_LINES) -> Spec:
    result = model.result
    rows, estimate = leading_rows(result, most), estimate_of(result)
    about = f"Each estimate with its {model.interval_title}: the shorter the line, the surer."
    extras: dict[str, Any] = {}
    if result.kind == "compare":
        title, extras = "Each arm's rate", {"states": _verdicts(result, rows), "looks": _VERDICT_LOOKS}
        about += part(len(rows), len(result), "arms", "decided experiments first")
    else:
        title, which = "The highest", "those with the highest estimates"
        if len(rows) == len(result):
            title = "Each group"
        elif flags := np.count_nonzero(result.flagged):
            rows, title = rows[result.flagged[rows]], "The groups that stand out"
            which = "the surest flags" if flags > len(rows) else "all that are flagged"
        elif is_tested(result):
            title, which = "The nearest to being flagged", "those with the smallest p-values"
        rows = rows[np.argsort(-result[estimate][rows], kind="stable")]
        extras = {"states": result.flag_states(rows), "looks": FLAG_LOOKS}
        if model.standard or (len(result) > 1 and model.within):
            extras["reference"] = model.centres[model.levels[rows]]
            about += f" The upright tick is {model.centre_name}."
        about += part(len(rows), len(result), "groups", which)
    if estimate == "ratio":
        x, scale = number("x", "Observed over expected", PLAIN), PLAIN
        figures = result.figures(rows, "ratio", "ratio_lower", "ratio_upper")
    else:
        x, scale = number("x", result.rate_title, result.scale), result.scale
        figures = result.figures(rows, "mean", "lower", "upper")
        if "prior_strength" in result:
            extras["raw"] = result["observed"][rows]
            about += " A ring is the raw rate."
    labels = result.labels(rows)
    return ladder((title, about), x, rows, labels, figures, scale.show, result.counts(rows), **extras)


def _verdicts(result: Result, rows: Any) -> list[str]:
    words = {BETTER: "Better", WORSE: "Worse", CONTROL: "Control"}
    return [words.get(verdict, "Undecided") for verdict in result.texts("verdict", rows)]


def signed(result: Result) -> Callable[[float], str]:
    """How this result's lifts are written."""
    decimals = result.typical_scale(TOTAL, "lift").decimals
    return lambda lift: "" if math.isnan(lift) else f"{lift:+,.{decimals}%}"


def lifts(model: Model, most: int = MOST_LINES) -> Spec:
    result = model.result
    rows = leading_rows(result, len(result))
    rows = rows[~np.isnan(result["lift"][rows])]
    about = (
        f"How far each arm's rate is from its control's, as a share of that, with its {model.interval_title}."
        " The upright tick is no change. A line can clear it and still be undecided, since only the verdict "
        "allows for repeated looks."
    )
    about += part(min(most, len(rows)), len(rows), "comparisons", "the decided first")
    rows, x = rows[:most], number("x", "Lift over the control", marks.PERCENT)
    x["axis"]["labelExpr"] = f"(datum.value > 0 ? '+' : '') + {x['axis']['labelExpr']}"
    figures = result.figures(rows, "lift", "lift_lower", "lift_upper")
    extras: dict[str, Any] = {"states": _verdicts(result, rows), "looks": _VERDICT_LOOKS, "reference": 0.0}
    heading = "The lift of each arm", about
    return ladder(
        heading, x, rows, result.labels(rows), figures, signed(result), result.counts(rows), **extras
    )


def metric_title(result: Result) -> str:
    metric = METRICS.get(str(result.options.get("metric")))
    return metric.title if metric else "metric"


def echoes(result: Result) -> Any:
    has_cause = result.table["explained_by"].is_valid().to_numpy() & ~result.holds("explained_by", "")
    return result.flagged & has_cause


def worst_slices(model: Model, most: int = MOST_LINES) -> Spec:
    result = model.result
    is_overall, is_echo = result.holds("slice", "overall"), echoes(result)
    searched = ~is_overall & (result["total"] > 0)
    flagged = searched & result.flagged
    # Findings, then their echoes; with neither, the slices that came nearest.
    rows = highest(-is_echo.astype(float), most, flagged) if flagged.any() else np.flatnonzero(searched)[:5]
    rows = rows[: max(np.count_nonzero(flagged & ~is_echo) + 6, 5)][:most]
    shown = len(rows)
    if np.count_nonzero(is_overall) == 1 or not shown:
        rows = np.append(rows, np.flatnonzero(is_overall)[:most])
    flags = zip(result.texts("flag", rows, "not flagged"), is_echo[rows], strict=True)
    states = ["Echo" if echo else flag.capitalize() for flag, echo in flags]
    other, metric = "versus" if "versus" in result else "rest", metric_title(result)
    about = (
        f"Each slice's {metric} with its {model.interval_title}. The upright tick is "
        f"{'the other model on the same rows' if other == 'versus' else 'that of all the other rows'}."
        + (" An echo is flagged only for the rows that it shares with a finding." if "Echo" in states else "")
        + part(shown, np.count_nonzero(flagged), "flagged slices", "the strongest")
    )
    title = "Where the models differ" if other == "versus" else "The worst slices"
    return ladder(
        (title if flagged.any() else "The nearest to being flagged" if shown else "Overall", about),
        number("x", metric[0].upper() + metric[1:], result.scale),
        *(rows, result.labels(rows), result.figures(rows, "observed", "lower", "upper")),
        *(result.scale.show, result.counts(rows)),
        states=states,
        looks=_SLICE_LOOKS | {"Not flagged": UNMARKED},
        reference=result[other][rows],
    )
