"""The chart of `losses`: exceedance curves, the loss that is passed once in so many years."""

import numpy as np

from outof.checks import Integers
from outof.errors import as_choice
from outof.views.charts import marks
from outof.views.charts.marks import Chart, layer, number, records
from outof.views.formatting import part_shown, rough_amount
from outof.views.result import Result, first_rows, highest

_CURVES = {
    "aep": "A year's total",
    "oep": "Its largest event",
    "aep_tvar": "Mean total beyond",
    "oep_tvar": "Mean largest beyond",
}


def exceedance_curves(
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
