"""The summary of `losses`: how bad a year can be, or which portfolio loses most."""

from functools import partial

import numpy as np

from outof.analyses.analysis import Analysis
from outof.analyses.losses.options import LAYER_LOSS
from outof.checks import Integers
from outof.errors import as_choice
from outof.views.charts import marks
from outof.views.charts.marks import Chart, layer, number, records
from outof.views.columns import Columns
from outof.views.formatting import amount, exact, part_shown, rough_amount, shortened
from outof.views.result import Result, Schema, first_rows, highest, how_many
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
_CURVES = {
    "aep": "A year's total",
    "oep": "Its largest event",
    "aep_tvar": "Mean total beyond",
    "oep_tvar": "Mean largest beyond",
}


def summarise(result: Result, analysis: Analysis | None) -> Summary:
    portfolios, add = result.codes(result.keys), Columns(result)
    add.number("return_period", "Once in years", exact)
    add.number("aep", "Year's total (aep)", rough_amount)
    add.number("oep", "Largest event (oep)", rough_amount)
    add.number("aep_tvar", "Mean total beyond", rough_amount, 3)
    add.number("oep_tvar", "Mean largest beyond", rough_amount, 4)
    # The answer for a single portfolio already gives these two.
    add.number("annual_mean", "Annual mean", amount, 2 if portfolios.any() else 5)
    for name, terms in _layers(result).items():
        add.number(
            name, f"Layer {terms}" if terms else "Layer's annual mean", amount, 1 if portfolios.any() else 5
        )
    chart, curves = partial(_exceedance_curves, result, portfolios), ["aep", "oep"]
    return Summary(
        name="losses",
        result=result,
        answer=_answer(result, portfolios) if result.known.any() else NO_ANSWER,
        columns=add,
        order=table_order(result, "each curve from its shortest return period"),
        listing=partial(_listing, result, portfolios),
        charts=Charts(
            {"exceedance": chart}, lambda: [*map(chart, curves)] if portfolios.any() else [chart()]
        ),
        method=[_METHOD],
    )


def _layers(result: Result) -> dict[str, str]:
    """The columns of layers, each with its terms if its name gives them."""
    names = (name for name in result.own if name.startswith(LAYER_LOSS))
    return {name: name[len(LAYER_LOSS) + 1 :].replace("xs", " xs ") for name in names}


def _answer(result: Result, portfolios: Integers) -> Answer:
    period, mean = result["return_period"], result["annual_mean"]
    years = period[np.argmin(np.where(result.known, np.abs(np.log(period / 100)), np.inf))]
    rows = highest(mean, MOST_FINDINGS, result.known & (period == years))
    once, first = f"in {years:,.7g} years", rows[0]
    caution = "These figures are only as good as the events' frequencies and losses."
    if not portfolios.any():
        costs = [
            f"the layer {terms}".strip() + f" takes {amount(result[name][first])}"
            for name, terms in _layers(result).items()
        ]
        cover = f", of which {' and '.join(costs)}" if costs else ""
        return Answer(
            f"Once {once}, a year's losses pass {rough_amount(result['aep'][first])}",
            f"The average year loses {amount(mean[first])}{cover}. Once {once}, a single event passes "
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
        case str(terms) | [str(terms)]:
            captions.append(f"The layer is {shortened(terms)}.")
        case (int() | float() as limit, start) | [(int() | float() as limit, start)]:
            captions.append(
                f"The layer is {'unlimited' if np.isinf(limit) else f'{limit:,.15g}'} xs {start:,.15g}."
            )
    return Listing(ends(np.arange(len(result)), max(MOST_LISTED // periods, 1) * periods), captions=captions)


def _exceedance_curves(
    result: Result, portfolios: Integers, curve: str | None = None, most: int = marks.MOST_CURVES
) -> Chart:
    """For one portfolio its two curves, and for several one curve each."""
    if curve is not None:
        as_choice("curve", curve, list(_CURVES))
    period, firsts = result["return_period"], first_rows(portfolios)
    about = "The loss that is passed once in so many years, on average. Lines only join the points."
    if len(firsts) > 1:
        curve = curve or "aep"
        chosen = highest(result["annual_mean"][firsts], most, result.known[firsts])
        names = marks.told_apart(result.labels(firsts[chosen]))
        lines = [(curve, np.flatnonzero(portfolios == portfolio)) for portfolio in chosen]
        about += part_shown(len(chosen), len(firsts), "portfolios", "those with the highest annual means")
    else:
        lines = [(name, np.flatnonzero(result.known)) for name in ([curve] if curve else ["aep", "oep"])]
        names = [f"{_CURVES[name]} ({name})" for name, _ in lines]
    data = [
        point | {"kind": names[at], "colour": marks.COLOURS[at % len(marks.COLOURS)]}
        for at, (column, rows) in enumerate(lines)
        for point in records(
            row=rows,
            x=period[rows],
            y=result[column][rows],
            years=[f"{years:,.7g} years" for years in period[rows]],
            shown=map(rough_amount, result[column][rows]),
        )
    ]
    x = marks.logarithmic("x", "Return period in years (log scale)", period.min() / 1.1, period.max() * 1.1)
    y_title = f"{_CURVES[curve]} ({curve})" if curve else "Loss"
    y = number("y", y_title, axis={"labelExpr": marks.SHORT_NUMBER, "tickCount": 5})
    tooltip = marks.tips({"kind": "title", "years": "Once in", "shown": "Loss"})
    dots = {"type": "circle", "size": 45, "opacity": 1}
    layers = [
        marks.lines(data, names, x, y),
        layer(data, dots, x=number("x"), y=number("y"), fill=marks.OWN_COLOUR, tooltip=tooltip),
    ]
    return Chart(f"How bad {'one event' if curve in ('oep', 'oep_tvar') else 'a year'} can be", about, layers)
