"""The summary of `losses`: how bad a year can be, or which portfolio loses most."""

from functools import partial

import numpy as np

from outof.analyses.analysis import Analysis
from outof.analyses.losses.options import LAYER_LOSS
from outof.checks import Integers
from outof.errors import as_choice
from outof.views.charts import marks
from outof.views.charts.marks import Chart, layer, number, records
from outof.views.columns import DETAIL, Columns
from outof.views.formatting import PERCENT, amount, and_list, exact, part_shown, rough_amount, shortened
from outof.views.leaders import called, leaders, some_of
from outof.views.result import Result, Schema, first_rows, highest, how_many
from outof.views.subject import Noun, noun_of, subject_of
from outof.views.summary import (
    MOST_FINDINGS,
    MOST_LISTED,
    NO_ANSWER,
    Answer,
    Charts,
    Listing,
    Summary,
    and_more,
    ends,
    table_order,
    tie,
)

SCHEMAS = [Schema("return_period oep aep oep_tvar aep_tvar annual_mean", "oep")]
_METHOD = (
    "Events arrive independently at their stated frequencies (a Poisson process). A return period of "
    "100 years is an exceedance probability of 1% in any one year. It does not mean that such years come "
    "100 years apart."
)
_TERMS = (
    "AEP (aggregate exceedance probability) is for the total of a year's events, and OEP (occurrence "
    "exceedance probability) for its largest event. The loss at a return period is the value at risk (VaR). "
    "The tail value at risk (TVaR) is the average over the years that are at least that bad."
)
_CLOSING = (
    "Budget for the average, and hold reserves or cover for the return period that you must withstand. "
    "Losses at return periods are rounded to four significant digits, and every figure is only as good as "
    "the events' frequencies and losses."
)
_CURVES = {
    "aep": "Year's total (AEP)",
    "oep": "Largest event (OEP)",
    "aep_tvar": "Tail average of total (AEP TVaR)",
    "oep_tvar": "Tail average of largest (OEP TVaR)",
}


def summarise(result: Result, analysis: Analysis | None) -> Summary:
    portfolios, loss = result.codes(result.keys), result.named("mean")
    chart, curves = partial(_exceedance_curves, result, portfolios), ["aep", "oep"]
    return Summary(
        name="losses",
        result=result,
        subject=subject_of(result, "the losses in a year" + f", from each event's “{loss}”" * bool(loss)),
        answer=_answer(result, portfolios) if result.known.any() else NO_ANSWER,
        columns=_columns(result, portfolios),
        order=table_order(result, "from the shortest return period to the longest"),
        listing=partial(_listing, result, portfolios),
        charts=Charts(
            {"exceedance": chart}, lambda: [*map(chart, curves)] if portfolios.any() else [chart()]
        ),
        method=[_METHOD, _TERMS],
    )


def _columns(result: Result, portfolios: Integers) -> Columns:
    add, period = Columns(result), result["return_period"]
    add.number("return_period", "Return period (years)", exact)
    add.values(1 / period, "Chance in a year", _chance, 5)
    for name, spare in zip(_CURVES, (0, 0, 3, 4), strict=True):
        add.number(name, _CURVES[name], rough_amount, spare)
    # The answer for a single portfolio already gives these, which are the same on every row.
    add.number("annual_mean", "Average annual loss (AAL)", amount, 2 if portfolios.any() else DETAIL)
    for name, terms in _layers(result).items():
        add.number(name, f"AAL of layer {terms}".strip(), amount, 1 if portfolios.any() else DETAIL)
    return add


def _chance(probability: float) -> str:
    return PERCENT.tick(probability, 3)


def _layers(result: Result) -> dict[str, str]:
    """The columns of layers, each with its terms, such as `50 xs 100`, if those are known."""
    terms = {name: name[len(LAYER_LOSS) + 1 :] for name in result.own if name.startswith(LAYER_LOSS)}
    match result.options.get("layer") if LAYER_LOSS in terms else None:
        case str(given) | [str(given)]:
            terms[LAYER_LOSS] = given
        case (int() | float() as limit, start) | [(int() | float() as limit, start)]:
            terms[LAYER_LOSS] = f"{'unlimited' if np.isinf(limit) else f'{limit:.15g}'}xs{start:.15g}"
    return {
        name: " xs ".join(
            f"{int(part):,}" if part.isdecimal() else part
            for part in map(str.strip, shortened(text).split("xs"))
        )
        for name, text in terms.items()
    }


def _answer(result: Result, portfolios: Integers) -> Answer:
    period, mean = result["return_period"], result["annual_mean"]
    years = period[np.argmin(np.where(result.known, np.abs(np.log(period / 100)), np.inf))]
    chosen = result.known & (period == years)
    rows, once = highest(mean, MOST_FINDINGS, chosen), f"in {years:,.7g} years"
    risk = (
        f"a return period of {years:,.7g} years, or an exceedance probability of {_chance(1 / years)} a year"
    )
    if not portfolios.any():
        return _of_one(result, rows[0], once, risk)
    noun, top, means = noun_of(result, result.keys), leaders(mean, chosen), np.where(chosen, mean, np.nan)
    noun = Noun("portfolio", "portfolios") if noun.one == Noun().one else noun
    findings = [
        f"{label}{tie(means, row)}: {amount(mean[row])} a year on average, and over "
        f"{rough_amount(result['aep'][row])} once {once}."
        for label, row in zip(called(result, rows), rows, strict=True)
    ]
    return Answer(
        f"{some_of(result, top)} {'has' if len(top) == 1 else 'tie for'} the highest average annual loss "
        f"(AAL) of {noun.counted(portfolios.max() + 1)}",
        f"That is {amount(mean[top[0]])} a year. “Once {once}” is {risk}. Average losses can be added up "
        f"across {noun.many}, but those of bad years (VaR and TVaR) cannot. {_CLOSING}",
        and_more(findings, how_many(chosen), "with no higher average"),
    )


def _of_one(result: Result, row: int, once: str, risk: str) -> Answer:
    total, largest, tail = (rough_amount(result[name][row]) for name in ("aep", "oep", "aep_tvar"))
    costs = [
        f"the layer {terms}".strip() + f" pays {amount(result[name][row])}"
        for name, terms in _layers(result).items()
    ]
    cover = f", of which {and_list(costs, len(costs))}" if costs else ""
    average = f"The average annual loss (AAL) is {amount(result['annual_mean'][row])}{cover}. {_CLOSING}"
    if not result["aep"][row]:
        return Answer(
            f"A year with any loss comes at most once {once}",
            f"So the value at risk (VaR) is 0 at {risk}. Only longer return periods show the losses. "
            f"{average}",
        )
    return Answer(
        f"Once {once}, a year's total loss exceeds {total}",
        f"That is the value at risk (VaR) at {risk}. Such years lose {tail} on average (TVaR), and a single "
        f"event exceeds {largest} equally often (OEP). {average}",
    )


def _listing(result: Result, portfolios: Integers) -> Listing:
    """As many whole portfolios as fit, and one at least. If any is left out, the costliest come first."""
    periods, rows = max(how_many(portfolios == 0), 1), np.arange(len(result))
    if len(result) > MOST_LISTED:
        rows = np.lexsort((portfolios, -result["annual_mean"]))
    remark = ", with no higher average annual loss" * bool(portfolios.any())
    return Listing(ends(rows, max(MOST_LISTED // periods, 1) * periods, remark=remark), captions=[_TERMS])


def _exceedance_curves(
    result: Result, portfolios: Integers, curve: str | None = None, most: int = marks.MOST_CURVES
) -> Chart:
    """For one portfolio its two curves, and for several one curve each."""
    if curve is not None:
        as_choice("curve", curve, list(_CURVES))
    period, firsts = result["return_period"], first_rows(portfolios)
    about = (
        "The loss that is exceeded once in so many years, on average: the exceedance probability (EP) curve. "
        "The lines only join the points."
    )
    if len(firsts) > 1:
        curve = curve or "aep"
        chosen = highest(result["annual_mean"][firsts], most, result.known[firsts])
        names = marks.told_apart(result.labels(firsts[chosen]))
        lines = [(curve, np.flatnonzero(portfolios == portfolio)) for portfolio in chosen]
        about += part_shown(
            len(chosen), len(firsts), "portfolios", "those with the highest average annual loss"
        )
    else:
        lines = [(name, np.flatnonzero(result.known)) for name in ([curve] if curve else ["aep", "oep"])]
        names = [_CURVES[name] for name, _ in lines]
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
    y_title = _CURVES[curve] if curve else result.named("mean") or "Loss"
    y = number("y", y_title, axis={"labelExpr": marks.SHORT_NUMBER, "tickCount": 5})
    tooltip = marks.tips({"kind": "title", "years": "Return period", "shown": "Loss"})
    dots = {"type": "circle", "size": 45, "opacity": 1}
    layers = [
        marks.lines(data, names, x, y),
        layer(data, dots, x=number("x"), y=number("y"), fill=marks.OWN_COLOUR, tooltip=tooltip),
    ]
    return Chart(f"How bad {'one event' if curve in ('oep', 'oep_tvar') else 'a year'} can be", about, layers)
