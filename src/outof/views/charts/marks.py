"""The pieces that every picture is made of, as Vega-Lite's plain dictionaries.

A report needs only these, and so does not wait for Altair to load. Fields have names of our own, and users'
text is only ever data or a quoted string: Vega-Lite reads a dot or a bracket in a field's name as a path.
"""

import json
import math
import textwrap
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, TypeAlias

import numpy as np

from outof.views.charts.wrapping import FONT_SIZE, text_width, wrapped
from outof.views.formatting import Scale, shortened

Spec: TypeAlias = dict[str, object]

# From Okabe and Ito's palette. No colour stands alone: each comes with a shape, a dash or a word.
BLUE, RED, GREEN, ORANGE, PINK, SKY = "#0072b2", "#d55e00", "#009e73", "#e69f00", "#cc79a7", "#56b4e9"
INK, GREY, PALE, FAINT = "#1f2933", "#66727f", "#c3cad2", "#e3e7eb"
COLOURS = (BLUE, RED, GREEN, INK, PINK, ORANGE, SKY, GREY)
DASHES = ([1, 0], [7, 3], [2, 2], [9, 3, 2, 3], [4, 4], [12, 4], [1, 4], [6, 2, 1, 2, 1, 2], [3, 7])
WIDTH, HEIGHT = 640, 280
# What a phone of 360 pixels leaves for a chart, and for a name in a key or the title of an axis beside it.
PHONE_WIDTH, _NAME_WIDTH = 320, 240
# The curves that a chart has unless more are asked for.
MOST_CURVES = 6
UNSEEN = {"type": "circle", "opacity": 0, "size": 160, "clip": True, "aria": False}
# The colour that a row's own field names, with no key.
OWN_COLOUR = {"field": "colour", "type": "nominal", "scale": None}
# An expression that is true on a phone.
NARROW = "width < 480"
# A chart that is fitted to a page changes its width after its key is measured, so the key goes by the window.
_KEY_WIDTH = f"(windowSize()[0] ? min(windowSize()[0] - 100, {WIDTH}) : width)"

_STACKED = {"top": {"direction": "vertical", "margin": 4}, "offset": 10}
THEME: Spec = {
    "font": "Helvetica, Arial, Liberation Sans, sans-serif",
    "view": {"stroke": None},
    "title": {"anchor": "start", "color": INK, "fontSize": 16, "offset": 12, "subtitleColor": GREY},
    "axis": {
        **{"domainColor": PALE, "tickColor": PALE, "gridColor": "#edf0f3", "labelColor": GREY},
        **{"labelFontSize": 12, "titleColor": INK, "titleFontSize": 12, "titleFontWeight": "normal"},
    },
    "legend": {"labelColor": INK, "labelFontSize": 12, "layout": _STACKED},
}


@dataclass(frozen=True, slots=True)
class Chart:
    """`about` says how to read it, and `rows` are the data of any layer that has none of its own.

    A page draws `narrow` instead, if there is one, where it has less room than `width`.
    """

    title: str
    about: str
    layers: Sequence[Spec]
    height: int = HEIGHT
    width: int = WIDTH
    rows: Sequence[Spec] | None = None
    narrow: "Chart | None" = None

    def untitled(self) -> Spec:
        data = {} if self.rows is None else {"data": {"values": self.rows}}
        return {"width": self.width, "height": self.height, "layer": list(self.layers), **data}

    def spec(self, **title: object) -> Spec:
        """The whole chart, with any further settings of its title."""
        return {"title": heading(self.title, self.about, self.width) | title} | self.untitled()


class Panels(NamedTuple):
    """Charts of one kind under one title. `left_out` is a sentence on any that are not drawn."""

    title: str
    about: str
    charts: Sequence[Chart]
    left_out: str = ""

    def spec(self) -> Spec:
        title = heading(self.title, f"{self.about} {self.left_out}")
        return {"title": title, "concat": [chart.spec(fontSize=14) for chart in self.charts], "columns": 1}


def for_each_screen(laid_out: Callable[[int], Chart]) -> Chart:
    """A chart whose labels are wrapped for the width that it is given."""
    return replace(laid_out(WIDTH), narrow=laid_out(PHONE_WIDTH))


def records(**columns: Iterable[object]) -> list[Spec]:
    """Rows from columns. JSON has no NaN or infinity, so those become no value."""
    lists = (values.tolist() if isinstance(values, np.ndarray) else values for values in columns.values())
    return [dict(zip(columns, map(_finite, row), strict=True)) for row in zip(*lists, strict=True)]


def _finite(value: object) -> object:
    return None if isinstance(value, float) and not math.isfinite(value) else value


def layer(rows: Sequence[Spec] | None, mark: Mapping[str, object], **encoding: object) -> Spec:
    """Without `rows`, a layer draws those of its picture."""
    return ({} if rows is None else {"data": {"values": rows}}) | {"mark": mark, "encoding": encoding}


def heading(title: str, about: str, width: int = WIDTH) -> Spec:
    lines = textwrap.wrap(about, 112 * width // WIDTH, break_on_hyphens=False)
    # A title is bold, which is as wide as a font an eighth larger.
    return {"text": title_lines(title, max(width, WIDTH), 18)} | ({"subtitle": lines} if lines else {})


def title_lines(words: str, room: float, font_size: float = FONT_SIZE) -> str | list[str]:
    lines = wrapped(words, room, font_size)
    return lines if len(lines) > 1 else words


def number(
    field: str, title: str | None = None, scale: Scale | None = None, axis: Spec | None = None, **span: object
) -> Spec:
    """A position. With a `title` it has an axis, whose ticks are written in `scale` unless `axis` says."""
    channel: Spec = {"field": field, "type": "quantitative"}
    if title is not None:
        labels = {} if scale is None else {"labelExpr": tick_text(scale)}
        usual = {"title": title_lines(title, _NAME_WIDTH) or None, "tickCount": {"expr": f"{NARROW} ? 4 : 7"}}
        channel["axis"] = {**usual, **labels, **(axis or {})}
    return channel | ({"scale": span} if span else {})


def tick_text(scale: Scale) -> str:
    return f"format(datum.value * {scale.per!r}, ',.12~r') + '{'%' if scale.is_percent else ''}'"


def logarithmic(field: str, title: str, low: float, high: float) -> Spec:
    """A position on a log scale, with round ticks that are never crowded."""
    steps = (1, 1.5, 2, 3, 4, 5, 7) if high < 12 * low else (1, 2, 5) if high < 300 * low else (1,)
    powers = range(math.floor(math.log10(low)), math.ceil(math.log10(high)) + 1)
    ticks = [tick for power in powers for step in steps if low <= (tick := step * 10.0**power) <= high]
    axis: Spec = {"title": title_lines(title, _NAME_WIDTH), "labelExpr": SHORT_NUMBER}
    axis |= {"labelOverlap": "greedy", "labelSeparation": 6}
    channel = number(field, type="log", domain=[low, high], nice=False)
    return channel | {"axis": axis | ({"values": ticks} if len(ticks) > 1 else {"tickCount": 4})}


SHORT_NUMBER = (
    "abs(datum.value) < 1e4 ? format(datum.value, ',.6~r') : replace(format(datum.value, '~s'), 'G', 'B')"
)


def kinds(names: Sequence[str], looks: Sequence[object], **settings: object) -> Spec:
    """The field `kind`, with a look for each of its values."""
    texts = [wrapped(name, _NAME_WIDTH) for name in names]
    room = 45 + round(max((text_width(line) for own in texts for line in own), default=0))
    key: Spec = {"title": None, "orient": "top", "labelLimit": 0}
    key["columns"] = {"expr": f"max(1, floor({_KEY_WIDTH} / {room}))"}
    if any(len(own) > 1 for own in texts):
        key["labelExpr"] = f"{json.dumps(texts)}[datum.index]"
    scale = {"domain": list(names), "range": [looks[at % len(looks)] for at in range(len(names))]}
    shown = key | settings if len(names) > 1 else None
    return {"field": "kind", "type": "nominal", "scale": scale, "legend": shown}


def told_apart(names: Iterable[str]) -> list[str]:
    """Names for a key, with a number after any that repeats."""
    seen: list[str] = []
    for name in map(shortened, names):
        seen.append(f"{name} ({len(seen) + 1})" if name in seen else name)
    return seen


def text(field: str) -> Spec:
    return {"field": field, "type": "nominal"}


def lines(
    rows: Sequence[Spec] | None, names: Sequence[str], x: Spec, y: Spec, columns: int = 0, **more: object
) -> Spec:
    """A line for each `kind`, told apart by both colour and dash."""
    key: Spec = {"symbolType": "stroke", "symbolSize": 700, "symbolStrokeWidth": 2}
    key |= {"columns": columns} if columns else {}
    looks = {"stroke": kinds(names, COLOURS, **key), "strokeDash": kinds(names, DASHES, **key)}
    return layer(rows, {"type": "line", "strokeWidth": 2, "clip": True}, x=x, y=y, **looks, **more)


def hover(rows: Sequence[Spec] | None, x: Spec, y: Spec, tooltip: list[Spec]) -> Spec:
    """Unseen points that give a line its tooltips."""
    return layer(rows, UNSEEN, x=bare(x), y=bare(y), tooltip=tooltip)


def bare(channel: Spec) -> Spec:
    """The same position, leaving its scale and axis to another layer."""
    return number(str(channel["field"]))


def tips(fields: Mapping[str, str]) -> list[Spec]:
    """A tooltip of texts by their titles. The one titled `title` is its heading."""
    return [text(field) | {"title": title} for field, title in fields.items()]


def density_axis(title: str, domain: object) -> Spec:
    return number("y", title, axis={"labelExpr": SHORT_NUMBER, "tickCount": 4}, domain=domain, nice=False)
