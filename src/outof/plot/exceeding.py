"""Exceedance curves: the loss that is passed once in so many years."""

from typing import Any

import numpy as np

from outof.checks import as_choice
from outof.plot import marks
from outof.plot.listings import part
from outof.plot.marks import Spec, layer, number, picture, records
from outof.plot.results import Result, first_rows, highest

CURVES = {
    "aep": "A year's total",
    "oep": "Its largest event",
    "aep_tvar": "Mean total beyond",
    "oep_tvar": "Mean largest beyond",
}
MOST_PORTFOLIOS = 6


def exceedance(result: Result, curve: str | None = None, most: int = MOST_PORTFOLIOS) -> Spec:
    """For one portfolio its two curves, and for several one curve each."""
    if curve is not None:
        as_choice("curve", curve, list(CURVES))
    portfolios, period = result.codes(result.keys), result["return_period"]
    firsts = first_rows(portfolios)
    about = "The loss that is passed once in so many years, on average. Lines only join the points."
    lines: list[tuple[str, Any]]
    if len(firsts) > 1:
        curve = curve or "aep"
        chosen = highest(result["annual_mean"][firsts], most, result.known[firsts])
        names = marks.told_apart(result.labels(firsts[chosen]))
        lines = [(curve, np.flatnonzero(portfolios == portfolio)) for portfolio in chosen]
        about += part(len(chosen), len(firsts), "portfolios", "those with the highest annual means")
    else:
        lines = [(name, np.flatnonzero(result.known)) for name in ([curve] if curve else ["aep", "oep"])]
        names = [f"{CURVES[name]} ({name})" for name, _ in lines]
    data = [
        row
        for name, (column, rows) in zip(names, lines, strict=True)
        for row in records(
            **{"row": rows, "kind": [name] * len(rows), "x": period[rows], "y": result[column][rows]},
            years=[f"{years:,.7g} years" for years in period[rows]],
            shown=map(marks.loss, result[column][rows]),
        )
    ]
    for row in data:
        row["colour"] = marks.COLOURS[names.index(row["kind"]) % len(marks.COLOURS)]
    ends = (period.min() / 1.1, period.max() * 1.1) if len(period) else (1, 1000)
    x = marks.logarithmic("x", "Return period in years (log scale)", *ends)
    y = number("y", f"{CURVES[curve]} ({curve})" if curve else "Loss")
    y["axis"] |= {"labelExpr": marks.SHORT_NUMBER, "tickCount": 5}
    tooltip = marks.tips({"kind": "title", "years": "Once in", "shown": "Loss"})
    dots = {"type": "circle", "size": 45, "opacity": 1}
    layers = [
        marks.lines(data, names, x, y),
        layer(data, dots, x=number("x"), y=number("y"), fill=marks.OWN_COLOUR, tooltip=tooltip),
    ]
    return picture(
        f"How bad {'one event' if curve in ('oep', 'oep_tvar') else 'a year'} can be", about, layers
    )
