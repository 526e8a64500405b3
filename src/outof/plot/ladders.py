"""The frame of a picture with a line for each row: its label, its estimate and its interval."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from outof.plot import marks
from outof.plot.marks import BLUE, GREY, INK, NARROW, RED, Spec, layer, number, picture, records

MOST_LINES, LINE_HEIGHT = 20, 40
UP, DOWN, UNMARKED = "triangle-up", "triangle-down", (GREY, "circle")
FLAG_LOOKS = {"Above": (RED, UP), "Below": (BLUE, DOWN), "Not flagged": UNMARKED}


def point_looks(states: Sequence[str], looks: Mapping[str, tuple[str, str]]) -> dict[str, Spec]:
    names = [name for name in looks if name in states]
    colours, shapes = ([looks[name][part] for name in names] for part in (0, 1))
    key: Spec = {"symbolOpacity": 1, "symbolSize": 90}
    return {"fill": marks.kinds(names, colours, **key), "shape": marks.kinds(names, shapes, **key)}


def ladder(
    heading: tuple[str, str],
    x: Spec,
    rows: Any,
    labels: Sequence[str],
    figures: Sequence[Any],
    show: Callable[[float], str],
    details: Sequence[str],
    *,
    states: Sequence[str] = (),
    looks: Mapping[str, tuple[str, str]] | None = None,
    reference: Any = None,
    raw: Any = None,
) -> Spec:
    """`figures` are the estimates and their two limits. Labels stand above their lines, to fit a phone."""
    value, lower, upper = figures
    reference, raw = (np.broadcast_to(np.nan if v is None else v, len(rows)) for v in (reference, raw))
    drawn = np.concatenate([value, lower, upper, reference, raw])
    drawn = drawn[np.isfinite(drawn)] if np.isfinite(drawn).any() else np.array([0.0, 1.0])
    start, stop = float(drawn.min()), float(drawn.max())
    margin = 0.04 * (stop - start or abs(stop) or 1)
    start, stop = (0.0 if 0 <= start < stop / 3 else start - margin), stop + margin
    x = x | {"scale": {"domain": [start, stop], "nice": False, "zero": False}}
    data = records(
        row=rows,
        at=range(len(rows)),
        label=labels,
        colour=[looks[state][0] for state in states] if states and looks else [BLUE] * len(rows),
        kind=states or ["Estimate"] * len(rows),
        x=value,
        lower=lower,
        upper=np.minimum(upper, stop),
        reference=reference,
        raw=raw,
        shown=map(show, value),
        limits=[marks.span(show, *ends) for ends in zip(lower, upper, strict=True)],
        details=details,
    )
    y = number("at", domain=[len(rows) - 0.7, -0.7], nice=False, zero=False) | {"axis": None}
    at, tooltip = number("at"), {"label": "title", "details": "From", "shown": "Estimate", "limits": "Limits"}
    point = point_looks(states or ["Estimate"], looks if states and looks else {"Estimate": (BLUE, "circle")})
    text = {"type": "text", "dy": -15, "fontSize": 12.5, "aria": False}
    name = {"x": 0, "align": "left", "color": INK, "limit": {"expr": f"width - ({NARROW} ? 56 : 190)"}}
    both = f"{NARROW} || !datum.limits ? datum.shown : datum.shown + '  (' + datum.limits + ')'"
    summary = {"x": "width", "align": "right", "color": GREY, "text": {"expr": both}}
    tick = {"type": "tick", "color": INK, "size": 13, "thickness": 1.5, "opacity": 1, "orient": "vertical"}
    ring = {"type": "point", "color": GREY, "size": 45, "strokeWidth": 1.3, "opacity": 1}
    layers = [
        layer(
            None,
            {"type": "rule", "strokeWidth": 2.5},
            x=number("lower"),
            x2={"field": "upper"},
            y=y,
            stroke=marks.OWN_COLOUR,
        ),
        *([layer(None, tick, x=number("reference"), y=at)] if np.isfinite(reference).any() else []),
        *([layer(None, ring, x=number("raw"), y=at)] if np.isfinite(raw).any() else []),
        layer(
            None, text | name, y=at, text={"field": "label", "type": "nominal"}, tooltip=marks.tips(tooltip)
        ),
        layer(None, text | summary, y=at),
        layer(
            None,
            {"type": "point", "filled": True, "size": 140, "opacity": 1},
            **{"x": x, "y": at, "tooltip": marks.tips(tooltip), **point},
        ),
    ]
    return picture(*heading, layers, LINE_HEIGHT * max(len(rows), 1), data={"values": data})
