"""The forest plot: a line for each row, with its label, its estimate and its interval."""

from collections.abc import Mapping, Sequence
from typing import TypeAlias

import numpy as np

from outof.checks import FloatArray
from outof.views.charts import marks
from outof.views.charts.marks import BLUE, FAINT, GREY, INK, RED, WIDTH, Chart, Spec, layer, number, records
from outof.views.charts.row_labels import TEXT, row_labels
from outof.views.charts.wrapping import LINE_HEIGHT, text_width
from outof.views.result import Estimates

# The colour and the shape of a point, by the word for its state.
Looks: TypeAlias = Mapping[str, tuple[str, str]]

MOST_LINES = 20
# In pixels: the strip under a label that holds its line, and the gaps above the label and before its figures.
_STRIP, _ABOVE, _GAP = 22, 4, 14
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
    tooltip = marks.tips({"label": "title", "details": "From", "shown": "Estimate", "limits": "Limits"})
    y = number("y")
    line = {"type": "rule", "strokeWidth": 2.5}
    divider = {"type": "rule", "color": FAINT, "aria": False}
    tick = {"type": "tick", "color": INK, "size": 13, "thickness": 1.5, "opacity": 1, "orient": "vertical"}
    ring = {"type": "point", "color": GREY, "size": 45, "strokeWidth": 1.3, "opacity": 1}
    point = {"type": "point", "filled": True, "size": 140, "opacity": 1}
    figure = TEXT | {"x": "width", "align": "right", "color": GREY}
    layers = [
        layer(None, divider, y=number("top")),
        layer(None, line, x=number("lower"), x2={"field": "upper"}, y=y, stroke=marks.OWN_COLOUR),
        *([layer(None, tick, x=number("reference"), y=y)] if np.isfinite(ticks).any() else []),
        *([layer(None, ring, x=number("raw"), y=y)] if np.isfinite(rings).any() else []),
        layer(None, figure, y=number("last"), text=marks.text("figures"), tooltip=tooltip),
        layer(None, point, x=x, y=y, tooltip=tooltip, **point_looks(states, looks)),
    ]

    def laid_out(width: int) -> Chart:
        figures = [
            f"{shown} ({limits})" if limits and width == WIDTH else shown
            for shown, limits in zip(estimates.shown, estimates.limits, strict=True)
        ]
        room = max(width - max(map(text_width, figures), default=0) - _GAP, width / 3)
        labels = row_labels(estimates.labels, room, _ABOVE, _STRIP, estimates.rows.tolist())
        middle = labels.last + (LINE_HEIGHT + _STRIP) / 2
        places = records(figures=figures, top=labels.top, last=labels.last, y=middle)
        rows = [row | place for row, place in zip(data, places, strict=True)]
        return Chart(title, about, [labels.drawn(x=0, align="left"), *layers], labels.height, rows=rows)

    return marks.for_each_screen(laid_out)
