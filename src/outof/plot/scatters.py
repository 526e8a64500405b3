"""Pictures of rates against the size of their groups: the funnel, and raw against learned rates."""

from typing import Any, NamedTuple

import numpy as np

from outof.errors import InputError
from outof.inference.testing.funnel_limits import funnel_limits
from outof.plot import marks
from outof.plot.ladders import FLAG_LOOKS, point_looks
from outof.plot.marks import BLUE, GREY, INK, PLAIN, Spec, layer, number, picture, records
from outof.plot.recovering import Model
from outof.plot.results import first_rows, highest
from outof.wording import counted

MOST_FUNNELS = 24
# Over all the funnels of a table, and in one. Past this a browser slows down, and the points hide each other.
_MOST_POINTS, _MOST_IN_ONE = 6000, 2000
_COLUMNS, _ROWS = 48, 30
_SIZES, _MOST_ARROWS = 48, 250
_LUCK, _LONGEST_TIP = 0.05, 80


class _Cloud(NamedTuple):
    """Each group's place in a funnel."""

    size: Any
    rate: Any
    x_title: str
    y: Spec
    show: Any


def _cloud(model: Model) -> _Cloud:
    result, (count, size) = model.result, model.result.evidence
    sampled = "effective_count" in result
    if "expected" in result:
        size = size * result.expected_rate
        ratio = count / np.where(size > 0, size, np.nan)
        title = "Effective expected events" if sampled else "Expected events"
        return _Cloud(size, ratio, title, number("y", "Observed over expected", PLAIN), PLAIN.show)
    title = "cases" if result.size.whole else "exposure"
    title = f"Effective {title}" if sampled else title.capitalize()
    y = number("y", result.rate_title.replace("Rate", "Observed rate", result.size.whole), result.scale)
    return _Cloud(size, result["observed"], title, y, result.scale.show)


def funnels(model: Model, most: int = MOST_FUNNELS) -> tuple[list[Spec], str, str]:
    """A funnel for each level, how to read them, and a sentence on any levels that were left out."""
    result, levels, cloud = model.result, model.levels, _cloud(model)
    placed = cloud.size > 0
    members = np.bincount(levels, placed)
    chosen = highest(np.bincount(levels, result.flagged) * (len(result) + 1) + members, most, members > 0)
    if not len(chosen):
        return [], "", ""
    groups = [np.flatnonzero(placed & (levels == level)) for level in chosen]
    sizes = np.array(
        [np.geomspace(cloud.size[r].min() / 1.15, cloud.size[r].max() * 1.15, _SIZES) for r in groups]
    )
    centre = model.centres[chosen]
    lines = {"Luck: 95% fall inside": _LUCK}
    if model.standard is not None:
        lines["Flagged beyond this"] = model.flag_cutoff
    share: Any = 0.0
    if model.standard in ("rest", None):
        share = np.minimum(sizes / np.array([[cloud.size[rows].sum()] for rows in groups]), 1)
    whole, p_values = result.size.whole and "expected" not in result, np.array(list(lines.values()))
    lower, upper = funnel_limits(sizes, centre[:, None], p_values[:, None, None], whole=whole, share=share)

    names = result.labels(first_rows(levels)[chosen], model.within)
    budget = min(_MOST_POINTS // len(chosen), _MOST_IN_ONE)
    pictures = []
    for at, rows in enumerate(groups):
        limits = [
            row
            for line, name in enumerate(lines)
            for side, y in enumerate((lower[line, at], upper[line, at]))
            for row in records(kind=[name] * _SIZES, side=[side] * _SIZES, x=sizes[at], y=y)
        ]
        title = names[at] if model.within else "Each group against its size"
        pictures.append(_funnel(model, cloud, rows, title, (centre[at], list(lines), limits), budget))
    about = f"Small groups, on the left, scatter widely by luck alone. The level line is {model.centre_name}."
    if model.standard == "rest":
        about += " Each group is tested against the others, which the curves follow closely but not exactly."
    more = int(np.count_nonzero(members)) - len(chosen)
    left_out = f"Not drawn: {counted(more, 'more level')}, with no more flags than these." if more else ""
    return pictures, about, left_out if "flag" in result else left_out.replace("flags", "groups")


def _funnel(model: Model, cloud: _Cloud, rows: Any, title: str, guides: Any, budget: int) -> Spec:
    result, (centre, names, limits) = model.result, guides
    size, rate, flagged = cloud.size[rows], cloud.rate[rows], result.flagged[rows]
    x = marks.logarithmic("x", f"{cloud.x_title} (log scale)", size.min() / 1.15, size.max() * 1.15)
    # Tiny groups at extreme rates would flatten everything else, so the axis may stop short of them.
    highest_rate = max(float(rate.max()), centre)
    usual = max(2 * np.quantile(rate, 0.98), 1.2 * rate[flagged].max(initial=0), 2 * centre)
    top = min(1.06 * highest_rate, usual) or 1.0
    top = min(top, 1.0) if result.size.whole and "expected" not in result else top
    least = min(float(rate.min()), centre)
    bottom = 0.0 if least < top / 2 else least - 0.06 * (top - least)
    top = min(top, highest_rate + 0.3 * (highest_rate - bottom)) if bottom < least < highest_rate else top
    y = cloud.y | {"scale": {"domain": [bottom, top], "nice": False, "zero": False}}
    y["axis"]["tickCount"] = 5

    about = counted(len(rows), "group") + (
        f", {np.count_nonzero(flagged):,} flagged." if "flag" in result else "."
    )
    drawn, layers = np.ones(len(rows), bool), []
    if len(rows) > budget:
        drawn[:] = False
        drawn[highest(-result["p_value"][rows], budget, flagged) if flagged.any() else []] = True
        layers.append(_bins(size[~drawn], rate[~drawn], x["scale"]["domain"], (bottom, top)))
        some = "the surest flags" if np.any(flagged & ~drawn) else "the flagged"
        about += f" Only {some} are points; {np.count_nonzero(~drawn):,} others" if drawn.any() else " They"
        about += " are counted in cells, darker for more."
    if beyond := int(np.count_nonzero(rate > top)):
        about += (
            f" {counted(beyond, 'small group lies', 'small groups lie')} above the top, drawn on its edge."
        )
    # The flagged come last, to lie on top.
    shown = rows[drawn][np.argsort(flagged[drawn], kind="stable")]
    states = result.flag_states(shown) or ["Not flagged"] * len(shown)
    points = records(
        row=shown,
        x=cloud.size[shown],
        y=np.minimum(cloud.rate[shown], top),
        kind=states,
        label=[marks.shortened(label, _LONGEST_TIP) for label in result.labels(shown)],
        details=result.counts(shown),
        shown=map(cloud.show, cloud.rate[shown]),
    )
    plain = "datum.kind == 'Not flagged'"
    few = len(shown) < 60
    dot = {"type": "point", "filled": True, "size": {"expr": f"{plain} ? {60 if few else 18} : 110"}}
    dot |= {"opacity": {"expr": f"{plain} ? {0.8 if few else 0.45} : 1"}, "aria": few}
    key: Spec = {"symbolType": "stroke", "symbolSize": 600, "symbolStrokeWidth": 1.3}
    stroke, dash = marks.kinds(names, [GREY, INK], **key), marks.kinds(names, [[4, 3], [1, 0]], **key)
    if len(names) == 1:
        about += " By luck alone, 95% would fall between the dashed curves."
    tooltip = marks.tips({"label": "title", "details": "From", "shown": "Observed"})
    layers += [
        layer([{"y": centre}], {"type": "rule", "color": INK, "opacity": 0.6}, y=number("y")),
        layer(
            limits,
            {"type": "line", "strokeWidth": 1.2, "clip": True, "aria": False},
            **{
                "x": x,
                "y": y,
                "stroke": stroke,
                "strokeDash": dash,
                "detail": {"field": "side", "type": "nominal"},
            },
        ),
    ]
    if points:
        looks = point_looks([*states, "Not flagged"], FLAG_LOOKS)
        layers.append(layer(points, dot, x=number("x"), y=number("y"), tooltip=tooltip, **looks))
    return picture(title, about, layers, 260)


def _bins(size: Any, rate: Any, sizes: list[float], rates: tuple[float, float]) -> Spec:
    across, up = np.geomspace(sizes[0], sizes[1], _COLUMNS + 1), np.linspace(*rates, _ROWS + 1)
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


def raw_and_learned(model: Model) -> Spec:
    result = model.result
    size = result.evidence[1]
    rows = np.flatnonzero((size > 0) & result.known)
    if not len(rows):
        raise InputError("No group has a case, so there is no raw rate to draw.")
    word = "learned" if "prior_strength" in result else "estimated"
    about = (
        f"A ring is a raw rate, and its dot the {word} one. The smaller the group, the further it is moved."
    )
    if len(rows) > _MOST_ARROWS:
        about += f" These are {_MOST_ARROWS} of {len(rows):,} groups, taken at even steps of size."
        rows = rows[
            np.argsort(size[rows], kind="stable")[np.linspace(0, len(rows) - 1, _MOST_ARROWS).astype(int)]
        ]
    raw, mean, show = result["observed"][rows], result["mean"][rows], result.scale.show
    data = records(
        **{"row": rows, "x": size[rows], "raw": raw, "y": mean, "label": result.labels(rows)},
        **{"details": result.counts(rows), "before": map(show, raw), "shown": map(show, mean)},
    )
    title = f"{'Cases' if result.size.whole else 'Exposure'} (log scale)"
    x = marks.logarithmic("x", title, size[rows].min() / 1.15, size[rows].max() * 1.15)
    y = number("y", result.rate_title, result.scale, zero=bool(raw.min() < raw.max() / 2))
    tooltip = marks.tips({"label": "title", "details": "From", "before": "Raw", "shown": word.capitalize()})
    ring = {"type": "point", "color": GREY, "size": 26, "strokeWidth": 1, "aria": False}
    dot = {"type": "circle", "color": BLUE, "size": 30, "opacity": 0.9, "aria": False}
    layers = [
        layer(None, {"type": "rule", "color": marks.PALE, "aria": False}, x=x, y=y, y2={"field": "raw"}),
        layer(None, ring, x=number("x"), y=number("raw"), tooltip=tooltip),
        layer(None, dot, x=number("x"), y=number("y"), tooltip=tooltip),
    ]
    return picture(f"Raw against {word} rates", about, layers, data={"values": data})
