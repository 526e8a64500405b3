"""The forest plot: a line for each row, with its label, its estimate and its interval."""

from collections.abc import Mapping, Sequence
from typing import TypeAlias

import numpy as np

from outof.checks import FloatArray
from outof.views.charts import marks
from outof.views.charts.marks import BLUE, GREY, INK, NARROW, RED, Chart, Spec, layer, number, records
from outof.views.result import Estimates

# The colour and the shape of a point, by the word for its state.
Looks: TypeAlias = Mapping[str, tuple[str, str]]

MOST_LINES, LINE_HEIGHT = 20, 40
UNMARKED = GREY, "circle"
# No triangles: the better rate may be the higher or the lower.
BETTER_LOOK, WORSE_LOOK = (BLUE, "diamond"), (RED, "cross")
FLAG_LOOKS = {"Above": (RED, "triangle-up"), "Below": (BLUE, "triangle-down"), "Not flagged": UNMARKED}


def point_looks(states: Sequence[str], looks: Looks) -> dict[str, Spec]:
    names = [name for name in looks if name in states]
    colours, shapes = ([looks[name][part] for name in names] for part in (0, 1))
    key: Spec = {"symbolOpacity": 1, "symbolSize": 90}
    return {"fill": marks.kinds(names, colours, **key), "shape": marks.kinds(names, shapes, **key)}


def forest_plot(
    title: str,
    about: str,
    estimates: Estimates,
    x: Spec,
    *,
    states: Sequence[str] = (),
    looks: Looks = FLAG_LOOKS,
    reference: FloatArray | float = np.nan,
    raw: FloatArray | float = np.nan,
) -> Chart:
    """`reference` is drawn as a tick and `raw` as a ring. Labels stand above their lines, to fit a phone."""
    size = len(estimates.rows)
    if not states:
        states, looks = ["Estimate"] * size, {"Estimate": (BLUE, "circle")}
    ticks, rings = np.broadcast_to(reference, size), np.broadcast_to(raw, size)
    drawn = np.concatenate([estimates.value, estimates.lower, estimates.upper, ticks, rings])
    drawn = drawn[np.isfinite(drawn)] if np.isfinite(drawn).any() else np.array([0.0, 1.0])
    start, stop = float(drawn.min()), float(drawn.max())
    margin = 0.04 * (stop - start or abs(stop) or 1)
    start, stop = (0.0 if 0 <= start < stop / 3 else start - margin), stop + margin
    x = x | {"scale": {"domain": [start, stop], "nice": False, "zero": False}}
    data = records(
        row=estimates.rows,
        at=range(size),
        label=estimates.labels,
        colour=[looks.get(state, UNMARKED)[0] for state in states],
        kind=states,
        x=estimates.value,
        lower=estimates.lower,
        upper=np.minimum(estimates.upper, stop),
        reference=ticks,
        raw=rings,
        shown=estimates.shown,
        limits=estimates.limits,
        details=estimates.sources,
    )
    y, at = number("at", domain=[size - 0.7, -0.7], nice=False, zero=False) | {"axis": None}, number("at")
    tooltip = marks.tips({"label": "title", "details": "From", "shown": "Estimate", "limits": "Limits"})
    text = {"type": "text", "dy": -15, "fontSize": 12.5, "aria": False}
    name = {"x": 0, "align": "left", "color": INK, "limit": {"expr": f"width - ({NARROW} ? 56 : 190)"}}
    both = f"{NARROW} || !datum.limits ? datum.shown : datum.shown + '  (' + datum.limits + ')'"
    figures = {"x": "width", "align": "right", "color": GREY, "text": {"expr": both}}
    line = {"type": "rule", "strokeWidth": 2.5}
    tick = {"type": "tick", "color": INK, "size": 13, "thickness": 1.5, "opacity": 1, "orient": "vertical"}
    ring = {"type": "point", "color": GREY, "size": 45, "strokeWidth": 1.3, "opacity": 1}
    point = {"type": "point", "filled": True, "size": 140, "opacity": 1}
    layers = [
        layer(None, line, x=number("lower"), x2={"field": "upper"}, y=y, stroke=marks.OWN_COLOUR),
        *([layer(None, tick, x=number("reference"), y=at)] if np.isfinite(ticks).any() else []),
        *([layer(None, ring, x=number("raw"), y=at)] if np.isfinite(rings).any() else []),
        layer(None, text | name, y=at, text=marks.text("label"), tooltip=tooltip),
        layer(None, text | figures, y=at),
        layer(None, point, x=x, y=at, tooltip=tooltip, **point_looks(states, looks)),
    ]
    return Chart(title, about, layers, LINE_HEIGHT * max(size, 1), rows=data)
