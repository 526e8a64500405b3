"""The summary of `losses`: how bad a year can be, or which portfolio loses most."""

from functools import partial

import numpy as np

from outof.analyses.analysis import Analysis
from outof.checks import Integers
from outof.views.columns import Columns
from outof.views.formatting import amount, exact, rough_amount, shortened
from outof.views.result import Result, Schema, highest, how_many
from outof.views.summary import (
    MOST_FINDINGS,
    MOST_LISTED,
    NO_ANSWER,
    Answer,
    Charts,
    Listing,
    Summary,
    ends,
    table_order,
)

SCHEMAS = [Schema("return_period oep aep oep_tvar aep_tvar annual_mean", "oep")]
_METHOD = (
    "Events arrive independently at their stated frequencies (a Poisson process). A return period of "
    "100 years is a chance of 1 in 100 in any year. A mean beyond (TVaR) is that of the years at least "
    "so bad."
)


def summarise(result: Result, analysis: Analysis | None) -> Summary:
    portfolios, add = result.codes(result.keys), Columns(result)
    add.number("return_period", "Once in years", exact)
    add.number("aep", "Year's total (aep)", rough_amount)
    add.number("oep", "Largest event (oep)", rough_amount)
    add.number("aep_tvar", "Mean total beyond", rough_amount, 3)
    add.number("oep_tvar", "Mean largest beyond", rough_amount, 4)
    # The answer for a single portfolio already gives these two.
    add.number("annual_mean", "Annual mean", amount, 2 if portfolios.any() else 5)
    add.number("layer_loss", "Layer's annual mean", amount, 1 if portfolios.any() else 5)

    def charts() -> Charts:
        from outof.analyses.losses.charts import exceedance_curves

        chart, curves = partial(exceedance_curves, result, portfolios), ["aep", "oep"]
        return Charts({"exceedance": chart}, lambda: [*map(chart, curves)] if portfolios.any() else [chart()])

    return Summary(
        name="losses",
        result=result,
        answer=_answer(result, portfolios) if result.known.any() else NO_ANSWER,
        columns=add,
        order=table_order(result, "each curve from its shortest return period"),
        listing=partial(_listing, result, portfolios),
        charts=charts,
        method=[_METHOD],
    )


def _answer(result: Result, portfolios: Integers) -> Answer:
    period, mean = result["return_period"], result["annual_mean"]
    years = period[np.argmin(np.where(result.known, np.abs(np.log(period / 100)), np.inf))]
    rows = highest(mean, MOST_FINDINGS, result.known & (period == years))
    once, first = f"in {years:,.7g} years", rows[0]
    caution = "These figures are only as good as the events' frequencies and losses."
    if not portfolios.any():
        layer = (
            f", of which the layer takes {amount(result['layer_loss'][first])}"
            if "layer_loss" in result
            else ""
        )
        return Answer(
            f"Once {once}, a year's losses pass {rough_amount(result['aep'][first])}",
            f"The average year loses {amount(mean[first])}{layer}. Once {once}, a single event passes "
            f"{rough_amount(result['oep'][first])}. {caution}",
        )
    parts = zip(
        result.labels(rows), map(amount, mean[rows]), map(rough_amount, result["aep"][rows]), strict=True
    )
    return Answer(
        f"“{result.labels(rows)[0]}” has the highest average loss of {portfolios.max() + 1:,} portfolios",
        f"Average losses can be added up across portfolios, but those of bad years cannot. {caution}",
        [f"{label}: {usual} a year, and over {bad} once {once}." for label, usual, bad in parts],
    )


def _listing(result: Result, portfolios: Integers) -> Listing:
    """As many whole portfolios as fit, and one at least."""
    periods = max(how_many(portfolios == 0), 1)
    captions = ["A mean beyond (TVaR) is that of the years that are at least so bad."]
    match result.options.get("layer"):
        case str(layer):
            captions.append(f"The layer is {shortened(layer)}.")
        case (int() | float() as limit, start):
            captions.append(
                f"The layer is {'unlimited' if np.isinf(limit) else f'{limit:,.15g}'} xs {start:,.15g}."
            )
    return Listing(ends(np.arange(len(result)), max(MOST_LISTED // periods, 1) * periods), captions=captions)
