"""Charts of several shares: stacked bars, and the triangle of three (a ternary plot)."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from outof.checks import FloatArray, Integers
from outof.views.charts import marks
from outof.views.charts.marks import BLUE, INK, PALE, Chart, Spec, layer, number, records
from outof.views.charts.row_labels import TEXT, row_labels
from outof.views.charts.wrapping import LINE_HEIGHT, wrapped
from outof.views.formatting import PERCENT, Show, shortened
from outof.views.result import Estimates

# From dark to light, so that the order of the categories survives a grey print.
_SHADES = ("#08306b", "#0f5aa3", "#3787c0", "#6aaed6", "#a3cce3", "#d3e4f3")
MOST_CATEGORIES = len(_SHADES)
_OTHERS, _OTHERS_SHADE = "(all others)", "#eeeeee"
_RISE, _SIDE = 3**0.5 / 2, 320
# In pixels: a bar, and the gaps above and below its label.
_BAR, _ABOVE, _BELOW = 20, 8, 3


class Bar(NamedTuple):
    """`kinds` gives each piece's place among the named categories. `rest` is the share of any others."""

    label: str
    pieces: Estimates
    kinds: Integers
    rest: float | None


def stacked_bars(title: str, about: str, bars: Sequence[Bar], names: Sequence[str], show: Show) -> Chart:
    shades = np.linspace(0, len(_SHADES) - 1, len(names)).round().astype(int)
    pieces: list[list[Spec]] = []
    for label, own, kinds, rest in bars:
        shares = np.nan_to_num(own.value)
        ends, start = np.cumsum(shares), float(shares.sum())
        some = records(
            row=own.rows,
            kind=[names[kind] for kind in kinds],
            x=ends - shares,
            x2=ends,
            middle=ends - shares / 2,
            shown=own.shown,
            details=own.sources,
            limits=own.limits,
            dark=shades[kinds] < 3,
        )
        if rest is not None:
            place = {"x": start, "x2": start + rest, "middle": start + rest / 2}
            some.append({"kind": _OTHERS, "shown": show(rest), "details": "", "limits": "", **place})
        pieces.append([piece | {"label": label} for piece in some])
    fills = [_SHADES[shade] for shade in shades]
    if any(bar.rest is not None for bar in bars):
        names, fills = [*names, _OTHERS], [*fills, _OTHERS_SHADE]
    x = number("x", "Share", PERCENT, domain=[0, 1], nice=False)
    fields = {"label": "title", "kind": "Category", "details": "From", "shown": "Share", "limits": "Limits"}
    tooltip, spans = marks.tips(fields), {"x2": {"field": "x2"}, "y2": {"field": "bottom"}}
    inside = {
        "dy": 1,
        "color": {"expr": f"datum.dark ? 'white' : '{INK}'"},
        "text": {"expr": "(datum.x2 - datum.x) * width > 8 * length(datum.shown) ? datum.shown : ''"},
    }
    fill = marks.kinds(names, fills, symbolType="square", symbolStrokeColor=PALE)

    def laid_out(width: int) -> Chart:
        labels = row_labels([bar.label for bar in bars], width, _ABOVE, _BELOW + _BAR)
        tops = (labels.last + LINE_HEIGHT / 2 + _BELOW).tolist()
        data = [
            piece | {"top": top, "y": top + _BAR / 2, "bottom": top + _BAR}
            for own, top in zip(pieces, tops, strict=True)
            for piece in own
        ]
        box = {"x": x, "y": number("top"), **spans}
        layers = [
            labels.drawn(x=0, align="left"),
            layer(None, {"type": "rect", "stroke": "white"}, **box, fill=fill, tooltip=tooltip),
            layer(None, TEXT | inside, x=number("middle"), y=number("y"), tooltip=tooltip),
        ]
        return Chart(title, about, layers, labels.height, rows=data)

    return marks.for_each_screen(laid_out)


def places(shares: FloatArray) -> list[Spec]:
    """Where shares, with a row for each of three categories, lie in the triangle."""
    return records(x=shares[1] + shares[2] / 2, y=shares[2] * _RISE)


def simplex_plot(
    title: str,
    about: str,
    corners: Sequence[str],
    layers: list[Spec],
    means: FloatArray,
    names: Sequence[str],
) -> Chart:
    """The first category is at the left, the second at the right and the third on top."""
    ends = [[(t, 1 - t, 0), (t, 0, 1 - t)] for t in (0, 0.2, 0.4, 0.6, 0.8)]
    grid = [
        start | {"x2": stop["x"], "y2": stop["y"], "edge": pair[0][0] == 0}
        for turn in range(3)
        for pair in ends
        for start, stop in [places(np.roll(np.array(pair).T, turn, axis=0))]
    ]
    hidden = {"axis": None}
    x = number("x", domain=[-0.02, 1.02], nice=False) | hidden
    y = number("y", domain=[-0.08, 0.96], nice=False) | hidden
    rule = {
        "type": "rule",
        "color": {"expr": f"datum.edge ? '{marks.GREY}' : '{marks.FAINT}'"},
        "aria": False,
    }
    left, right, top = (wrapped(name, _SIDE / 2 - 12) for name in corners)
    words = [
        {"x": across, "y": up, "side": side, "line": line, "dy": LINE_HEIGHT * at}
        for across, up, side, own, first in [
            (0, -0.05, "left", left, 0),
            (1, -0.05, "right", right, 0),
            (0.5, _RISE + 0.04, "center", top, 1 - len(top)),
        ]
        for at, line in enumerate(own, first)
    ]
    word = TEXT | {"align": {"expr": "datum.side"}, "dy": {"expr": "datum.dy"}}
    shown = ["; ".join(map("{}: {}".format, corners, map(PERCENT.show, own))) for own in means.T]
    points = [
        place | {"label": name, "shown": shortened(text, 120)}
        for place, name, text in zip(places(means), names, shown, strict=True)
    ]
    is_few = len(points) < 60
    cross = {"type": "point", "shape": "cross", "color": INK, "size": 45, "opacity": 1}
    mark = cross if layers else {"type": "point", "color": BLUE, "size": 50 if is_few else 14, "opacity": 0.6}
    tooltip, at = marks.tips({"label": "title", "shown": "Mean"}), {"x": number("x"), "y": number("y")}
    layers = [
        layer(grid, rule, x=x, y=y, x2={"field": "x2"}, y2={"field": "y2"}),
        layer(words, word, **at, text=marks.text("line")),
        *layers,
        layer(points, mark | {"filled": True, "aria": is_few}, **at, tooltip=tooltip),
    ]
    return Chart(title, f"{about} The grid is in steps of 20%.", layers, _SIDE, _SIDE)
