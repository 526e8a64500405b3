"""The rate corrected for a checker's errors: its columns, and its place in the summary."""

from dataclasses import replace
from functools import partial

import numpy as np

from outof.analyses.rates.answer import as_ends
from outof.analyses.rates.checker import Checker
from outof.checks import FloatArray, Side
from outof.inference.rates.misclassification import Estimate, as_share, corrected_rate
from outof.notes import note
from outof.views.charts.forest_plot import MOST_LINES, forest_plot
from outof.views.charts.marks import Chart, number
from outof.views.columns import DETAIL, Columns
from outof.views.formatting import part_shown
from outof.views.result import Result, highest, how_many
from outof.views.subject import noun_of
from outof.views.summary import Answer, Charts, Summary

_METHOD = (
    "The corrected rate is Rogan and Gladen's, from the checker's sensitivity and specificity. Where those "
    "were given as counts, its limits carry the doubt about them too, and every group shares that doubt."
)


def corrected_rates(
    rate: FloatArray, lower: FloatArray, upper: FloatArray, checker: Checker, level: float, side: Side
) -> Estimate:
    """From the rates that the checker saw, and their limits."""
    assert checker.sensitivity is not None
    assert checker.specificity is not None
    least, most = 1 - as_share(checker.specificity), as_share(checker.sensitivity)
    if groups := how_many((upper < least) | (lower > most)):
        template = (
            "Such a checker passes from {least:.1%} to {most:.1%} of the cases whatever the true rate, but "
            "{groups:group lies|groups lie} outside that. Its accuracy may have been measured on other kinds "
            "of case."
        )
        note("beyond_checker", template, least=least, most=most, groups=groups)
    return corrected_rate(Estimate(rate, lower, upper), checker.sensitivity, checker.specificity, level, side)


def with_correction(summary: Summary) -> Summary:
    """The corrected rate takes the place of the estimate, if the result has one."""
    result = summary.result
    if "corrected" not in result or np.isnan(result["corrected"]).all():
        return summary
    interval, chart, add = result.interval_title.capitalize(), partial(_chart, result), Columns(result)
    add.number("corrected", f"Corrected{result.per or ' rate'}", result.scale.show)
    add.limits("corrected_", interval, result.scale.show, side=result.side)
    titles = {
        f"Estimated{result.per or ' rate'}": "Estimate before correction",
        interval: f"{interval} before correction",
    }
    lesser = [
        replace(each, title=titles[each.title], spare=DETAIL)
        for each in summary.columns
        if each.title in titles
    ]
    kept = [each for each in summary.columns if each.title not in titles]
    return replace(
        summary,
        answer=summary.answer if "flag" in result else _answer(result),
        columns=[*kept, *add[-2:], *lesser],
        listing=lambda: replace(
            summary.listing(), bars="corrected", scale=None, reference=np.nan, reference_name=""
        ),
        charts=Charts(
            {**summary.charts.named, "intervals": chart}, lambda: [chart(), *summary.charts.on_page()[1:]]
        ),
        densities=None,
        method=[*summary.method, _METHOD],
    )


def _answer(result: Result) -> Answer:
    groups, show = how_many(~np.isnan(result["corrected"])), result.scale.show
    rows = highest(result["corrected"], groups)[[0, -1]][:groups]
    found = result.estimates(rows, "corrected", show)
    headline, seen = f"The corrected rate is about {found.shown[0]}", show(result["observed"][rows[0]])
    meaning = f"The checker passed {seen}. The corrected rate allows for its errors in both directions."
    if groups > 1:
        named = noun_of(result, result.chosen_keys).in_full(groups)
        headline = f"Corrected rates run from {found.shown[-1]} to {found.shown[0]} in {named}"
        found = as_ends(found, result["corrected"])
        meaning = "Each allows for the checker's errors in both directions."
    if not all(isinstance(result.options.get(name, ()), tuple) for name in ("sensitivity", "specificity")):
        meaning += (
            " An accuracy given as a share is taken as certain. Give its counts to allow for the doubt."
        )
    return Answer(headline, meaning, found.sentences(result.interval_title))


def _chart(result: Result, most: int = MOST_LINES, within: object = None) -> Chart:
    rows = highest(result["corrected"], most, ~np.isnan(result["corrected"]))
    return forest_plot(
        "Corrected for the checker's errors",
        f"Each corrected rate with its {result.interval_title}. A ring is the rate that the checker saw."
        + part_shown(len(rows), len(result), "groups", "the highest"),
        result.estimates(rows, "corrected", result.scale.show),
        number("x", "Corrected rate", result.scale),
        raw=result["observed"][rows],
    )
