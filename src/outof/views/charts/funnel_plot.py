"""Rates against the size of their groups: the funnel plot, and raw against estimated rates."""

from collections.abc import Callable, Mapping
from typing import NamedTuple

import numpy as np

from outof.checks import FloatArray, Integers, Mask
from outof.views.charts import marks
from outof.views.charts.forest_plot import FLAG_LOOKS, Looks, point_looks
from outof.views.charts.marks import BLUE, GREY, INK, ORANGE, Chart, Spec, layer, number, records
from outof.views.formatting import Scale, shortened
from outof.views.result import highest, how_many
from outof.views.subject import Noun
from outof.wording import counted

MOST_FUNNELS = 24
# The cells in which the points of a crowded funnel are counted.
_COLUMNS, _ROWS = 48, 30
_LONGEST_TIP = 80


class Cloud(NamedTuple):
    """Every group's place, and the axes. Without tests there is no `p_value`, and nothing is `flagged`.

    `describe` gives the labels, the counts in words and the states of any rows. `word` is what the flagged
    are called, and the last of the `looks` is that of the others.
    """

    size: FloatArray
    rate: FloatArray
    flagged: Mask
    p_value: FloatArray | None
    describe: Callable[[Integers], tuple[list[str], list[str], list[str]]]
    size_title: str
    rate_title: str
    scale: Scale
    word: str = "flagged"
    looks: Looks = FLAG_LOOKS
    noun: Noun = Noun()


def size_range(size: FloatArray) -> tuple[float, float]:
    return float(size.min()) / 1.15, float(size.max()) * 1.15


def funnel_plot(
    title: str,
    cloud: Cloud,
    rows: Integers,
    centre: float,
    sizes: FloatArray,
    limits: Mapping[str, FloatArray],
    most_points: int,
) -> Chart:
    """`limits` holds by name a dashed pair of curves at `sizes`, then any solid pair and wider pair."""
    size, rate, flagged = cloud.size[rows], cloud.rate[rows], cloud.flagged[rows]
    # The outermost curves are in view at least where they are narrowest.
    ends = list(limits.values())[-1][:, -1]
    shown = np.append(rate, ends[np.isfinite(ends)] if len(limits) > 2 else [])
    needed = np.append(flagged, np.ones(len(shown) - len(rate), bool))
    bottom, top = _rate_range(shown, needed, centre, 1.0 if cloud.scale.is_percent else np.inf)
    x = marks.logarithmic("x", f"{cloud.size_title} (log scale)", *size_range(size))
    y = number(
        "y", cloud.rate_title, cloud.scale, {"tickCount": 5}, domain=[bottom, top], nice=False, zero=False
    )
    about = cloud.noun.counted(len(rows)) + (
        "." if cloud.p_value is None else f", {how_many(flagged):,} {cloud.word}."
    )
    drawn, layers = np.full(len(rows), len(rows) <= most_points), []
    if not drawn.all():
        if cloud.p_value is not None:
            drawn[highest(-cloud.p_value[rows], most_points, flagged)] = True
        layers.append(_cells(size[~drawn], rate[~drawn], size_range(size), (bottom, top)))
        some = f"the surest of the {cloud.word}" if np.any(flagged & ~drawn) else f"the {cloud.word}"
        about += f" Only {some} are points; {how_many(~drawn):,} others" if drawn.any() else " They"
        about += " are counted in cells, darker for more."
    if beyond := how_many(rate > top):
        one, many, _ = cloud.noun
        about += (
            f" {counted(beyond, f'small {one} lies', f'small {many} lie')} above the top, drawn on its edge."
        )
    if len(limits) == 1:
        about += " By luck alone, 95% would fall between the dashed curves."
    layers.append(layer([{"y": centre}], {"type": "rule", "color": INK, "opacity": 0.6}, y=number("y")))
    layers.append(_curves(sizes, limits, x, y))
    if drawn.any():
        # The flagged come last, to lie on top.
        layers.append(_points(cloud, rows[drawn][np.argsort(flagged[drawn], kind="stable")], top))
    return Chart(title, about, layers, 260)


def _rate_range(rate: FloatArray, flagged: Mask, centre: float, ceiling: float) -> tuple[float, float]:
    """Tiny groups at extreme rates would flatten everything else, so the axis may stop short of them."""
    least, most = min(float(rate.min()), centre), max(float(rate.max()), centre)
    usual = max(2 * float(np.quantile(rate, 0.98)), 1.2 * float(rate[flagged].max(initial=0)), 2 * centre)
    top = min(min(1.06 * most, usual) or 1.0, ceiling)
    bottom = 0.0 if least < top / 2 else least - 0.06 * (top - least)
    return bottom, min(top, most + 0.3 * (most - bottom)) if bottom < least < most else top


def _curves(sizes: FloatArray, limits: Mapping[str, FloatArray], x: Spec, y: Spec) -> Spec:
    data = [
        row | {"kind": name, "side": side}
        for name, pair in limits.items()
        for side, rates in enumerate(pair)
        for row in records(x=sizes, y=rates)
    ]
    key: Spec = {"symbolType": "stroke", "symbolSize": 600, "symbolStrokeWidth": 1.3}
    stroke, dash = (
        marks.kinds(list(limits), looks, **key) for looks in ([GREY, INK, ORANGE], [[4, 3], [1, 0], [10, 2]])
    )
    line = {"type": "line", "strokeWidth": 1.2, "clip": True, "aria": False}
    return layer(data, line, x=x, y=y, stroke=stroke, strokeDash=dash, detail=marks.text("side"))


def _points(cloud: Cloud, rows: Integers, top: float) -> Spec:
    (labels, counts, states), unmarked = cloud.describe(rows), list(cloud.looks)[-1]
    data = records(
        row=rows,
        x=cloud.size[rows],
        y=np.minimum(cloud.rate[rows], top),
        kind=states or [unmarked] * len(rows),
        label=[shortened(label, _LONGEST_TIP) for label in labels],
        details=counts,
        shown=map(cloud.scale.show, cloud.rate[rows]),
    )
    plain, few = f"datum.kind == '{unmarked}'", len(rows) < 60
    dot = {"type": "point", "filled": True, "size": {"expr": f"{plain} ? {60 if few else 18} : 110"}}
    dot |= {"opacity": {"expr": f"{plain} ? {0.8 if few else 0.45} : 1"}, "aria": few}
    tooltip = marks.tips({"label": "title", "details": "From", "shown": "Observed"})
    looks = point_looks([*states, unmarked], cloud.looks)
    return layer(data, dot, x=number("x"), y=number("y"), tooltip=tooltip, **looks)


def _cells(
    size: FloatArray, rate: FloatArray, sizes: tuple[float, float], rates: tuple[float, float]
) -> Spec:
    across, up = np.geomspace(*sizes, _COLUMNS + 1), np.linspace(*rates, _ROWS + 1)
    column = (np.log(size / sizes[0]) * (_COLUMNS / np.log(sizes[1] / sizes[0]))).astype(int)
    row = np.minimum((rate - rates[0]) * (_ROWS / (rates[1] - rates[0])), _ROWS - 1).astype(int)
    tally = np.bincount(column * _ROWS + row)
    cells = np.flatnonzero(tally)
    column, row = np.divmod(cells, _ROWS)
    data = records(x=across[column], x2=across[column + 1], y=up[row], y2=up[row + 1], groups=tally[cells])
    shade = f"0.14 + 0.7 * log(datum.groups) / log({max(int(tally.max(initial=0)), 2)})"
    mark = {"type": "rect", "color": GREY, "opacity": {"expr": shade}, "aria": False}
    tooltip = [number("groups") | {"title": "Groups", "format": ","}]
    return layer(
        data, mark, x=number("x"), x2={"field": "x2"}, y=number("y"), y2={"field": "y2"}, tooltip=tooltip
    )


def shrinkage_plot(about: str, cloud: Cloud, rows: Integers, estimate: FloatArray, word: str) -> Chart:
    """Each row's raw rate, joined to its `estimate`. `word` says what kind of estimate that is."""
    size, raw, show = cloud.size[rows], cloud.rate[rows], cloud.scale.show
    labels, counts, _ = cloud.describe(rows)
    texts = {"label": labels, "details": counts, "before": map(show, raw), "shown": map(show, estimate)}
    data = records(row=rows, x=size, raw=raw, y=estimate, **texts)
    x = marks.logarithmic("x", f"{cloud.size_title} (log scale)", *size_range(size))
    y = number("y", cloud.rate_title, cloud.scale, zero=bool(raw.min() < raw.max() / 2))
    tooltip = marks.tips({"label": "title", "details": "From", "before": "Raw", "shown": word.capitalize()})
    ring = {"type": "point", "color": GREY, "size": 26, "strokeWidth": 1, "aria": False}
    dot = {"type": "circle", "color": BLUE, "size": 30, "opacity": 0.9, "aria": False}
    layers = [
        layer(None, {"type": "rule", "color": marks.PALE, "aria": False}, x=x, y=y, y2={"field": "raw"}),
        layer(None, ring, x=number("x"), y=number("raw"), tooltip=tooltip),
        layer(None, dot, x=number("x"), y=number("y"), tooltip=tooltip),
    ]
    return Chart(f"Raw against {word} rates", about, layers, rows=data)
