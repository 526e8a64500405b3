"""A group's rates in time order, with their band, any baseline, and the changes marked."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from outof.checks import FloatArray, Mask
from outof.views.charts import marks
from outof.views.charts.marks import BLUE, GREEN, GREY, INK, NARROW, RED, Chart, Spec, layer, number, records
from outof.views.formatting import Scale, span

MOST_TIMELINES, _HEIGHT = 12, 170
_FEW_POINTS = 12
# The part of a phone's axis that one and a half words such as "rise" take up.
_WORD_SHARE = 0.25
_MILLISECONDS_A_DAY = 86_400_000


class Course(NamedTuple):
    """An element for each point. `time` is in days since 1970, or else numbers the periods."""

    time: FloatArray
    names: Sequence[str]
    sources: Sequence[str]
    observed: FloatArray
    estimate: FloatArray
    lower: FloatArray
    upper: FloatArray
    baseline: FloatArray | None = None
    flagged: Mask | None = None


class Change(NamedTuple):
    """When a change began, when its alarm was raised, and whether it is a rise."""

    since: float
    raised: float
    is_rise: bool


def timeline(
    title: str,
    about: str,
    course: Course,
    axis: tuple[str, Scale],
    *,
    has_dates: bool = True,
    changes: Sequence[Change] = (),
) -> Chart:
    """`axis` is the title and the scale of the rates."""
    (rate_title, scale), unit = axis, _MILLISECONDS_A_DAY if has_dates else 1
    baseline = np.full(len(course.time), np.nan) if course.baseline is None else course.baseline
    bottom, top = _range(course, baseline)
    show = scale.show
    rows = records(
        x=course.time * unit,
        observed=course.observed,
        y=course.estimate,
        lower=np.maximum(course.lower, bottom),
        upper=np.minimum(course.upper, top),
        baseline=baseline,
        when=course.names,
        details=[
            f"{source} ({show(rate)})" for source, rate in zip(course.sources, course.observed, strict=True)
        ],
        shown=[
            f"{show(value)} ({span(show, low, high)})"
            for value, low, high in zip(course.estimate, course.lower, course.upper, strict=True)
        ],
    )
    x = _time_axis(course.time * unit, has_dates)
    at: Spec = {"field": "x", "type": x["type"]}
    rates: Spec = {"tickCount": 4, "title": marks.title_lines(rate_title, _HEIGHT + 20)}
    y = number("y", rate_title, scale, rates, domain=[bottom, top], nice=False, zero=False)
    tooltip = marks.tips({"when": "title", "details": "Observed", "shown": "Estimate"})
    dot = {"type": "circle", "color": INK, "opacity": 0.75, "size": 26 if len(rows) <= 60 else 12}
    dashed = {"type": "line", "color": GREY, "strokeWidth": 1.6, "strokeDash": [6, 3], "clip": True}
    layers = [
        layer(
            None,
            {"type": "area", "color": BLUE, "opacity": 0.16},
            x=x,
            y=number("lower"),
            y2={"field": "upper"},
        ),
        *([layer(None, dashed, x=at, y=number("baseline"))] if course.baseline is not None else []),
        layer(None, {"type": "line", "color": BLUE, "strokeWidth": 2, "clip": True}, x=at, y=y),
        layer(None, dot, x=at, y=number("observed"), tooltip=tooltip),
        *_marks(changes, at, unit, course.time),
    ]
    if course.flagged is not None and course.flagged.any():
        rings = records(x=course.time[course.flagged] * unit, observed=course.observed[course.flagged])
        layers.append(layer(rings, {"type": "point", "color": RED, "size": 110}, x=at, y=number("observed")))
    return Chart(title, about, layers, _HEIGHT, rows=rows)


def _range(course: Course, baseline: FloatArray) -> tuple[float, float]:
    """It holds every point. A band from a few cases would flatten them, and so may run off the chart."""
    later = slice(len(course.time) // 4, None)
    drawn = np.concatenate(
        [course.observed, course.estimate, baseline, course.lower[later], course.upper[later]]
    )
    low, high = (float(end(drawn[np.isfinite(drawn)])) for end in (np.min, np.max))
    margin = 0.06 * (high - low or high or 1)
    return 0.0 if low < high / 4 else low - margin, high + margin


def _time_axis(time: FloatArray, has_dates: bool) -> Spec:
    margin = 0.01 * float(np.ptp(time)) or 1
    scale: Spec = {"domain": [float(time[0]) - margin, float(time[-1]) + margin], "nice": False}
    axis: Spec = {
        "title": None,
        "grid": False,
        "tickCount": {"expr": f"{NARROW} ? 4 : 7"},
        "labelOverlap": "greedy",
        "labelSeparation": 8,
    }
    if not has_dates:
        return number("x") | {
            "scale": scale | {"zero": False},
            "axis": axis | {"title": "Period", "format": "d", "tickMinStep": 1},
        }
    days = np.ptp(time) / _MILLISECONDS_A_DAY
    step = np.diff(time).min(initial=np.inf) / _MILLISECONDS_A_DAY
    spelling = "%Y" if days > 2200 or step >= 365 else "%b %Y" if days > 200 or step >= 28 else "%-d %b"
    if step >= 28 and len(time) <= _FEW_POINTS:
        # Round ticks would fall between a few months or years, and name one of them twice.
        axis["values"] = time.tolist()
    return {
        "field": "x",
        "type": "temporal",
        "scale": scale | {"type": "utc"},
        "axis": axis | {"format": spelling},
    }


def _marks(changes: Sequence[Change], at: Spec, unit: int, time: FloatArray) -> Iterator[Spec]:
    """A shaded stretch from each change to its alarm, which is a rule with a word if there is room."""
    raised, worded = at | {"field": "raised"}, -np.inf
    for change in changes:
        colour, word = (RED, "▲ rise") if change.is_rise else (GREEN, "▼ fall")
        rows = records(x=[max(change.since, time[0]) * unit], raised=[change.raised * unit])
        label = {"type": "text", "text": word[0], "color": colour, "y": 7, "fontSize": 12, "aria": False}
        if change.raised > worded + _WORD_SHARE * np.ptp(time):
            worded, is_late = change.raised, change.raised > time[0] + 0.85 * np.ptp(time)
            label |= {"text": word, "y": -7, "align": "right" if is_late else "center"}
        yield layer(rows, {"type": "rect", "color": colour, "opacity": 0.1}, x=at, x2={"field": "raised"})
        yield layer(rows, {"type": "rule", "color": colour, "strokeWidth": 1.5}, x=raised)
        yield layer(rows, label, x=raised)
