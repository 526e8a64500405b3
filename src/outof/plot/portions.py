"""Pictures of several categories: shares, ratings, and the triangle of three."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from outof.checks import as_level
from outof.data.sizes import EXPOSURE
from outof.errors import InputError
from outof.inference.shares.regions import outline, spread_points
from outof.plot import marks
from outof.plot.ladders import LINE_HEIGHT, MOST_LINES, ladder
from outof.plot.listings import leading_rows, part
from outof.plot.marks import BLUE, INK, PALE, PERCENT, Spec, layer, number, picture, records, shortened
from outof.plot.recovering import Model
from outof.plot.results import Result, first_rows, highest
from outof.wording import counted

# From dark to light, so that the order of the categories survives a grey print.
_SHADES = ("#08306b", "#0f5aa3", "#3787c0", "#6aaed6", "#a3cce3", "#d3e4f3")
_OTHERS, _OTHERS_SHADE = "(all others)", "#eeeeee"
_RISE, _SIDE = 3**0.5 / 2, 320
_DOTS, _MOST_REGIONS, _MOST_GROUPS = 600, 8, 1500


def ratings(model: Model, most: int = MOST_LINES) -> Spec:
    result = model.result
    rows, scale = leading_rows(result, most), result.typical_scale(EXPOSURE, "rating")
    about = f"Each rating with its {model.interval_title}. A ring is the plain average of the votes."
    about += part(len(rows), len(result), "groups", "the first by rank")
    figures = result.figures(rows, "rating", "rating_lower", "rating_upper")
    votes = [counted(int(total), "vote") for total in result["total"][rows]]
    heading, x, raw = ("The best rated", about), number("x", "Rating", scale), result["observed"][rows]
    return ladder(heading, x, rows, result.labels(rows), figures, scale.show, votes, raw=raw)


def shares(model: Model, most: int = MOST_LINES) -> Spec:
    """One group's shares with their limits, or a bar for each of several groups."""
    result = model.result
    if result.kind == "ratings":
        return ratings(model, most)
    groups = result.groups
    if groups.any():
        return _bars(result, groups, most)
    rows = np.sort(highest(result["mean"], most))
    about = f"Each share with its {model.interval_title}."
    heading = "Each category's share", about + part(len(rows), len(result), "categories", "the largest")
    figures, x = result.figures(rows, "mean", "lower", "upper"), number("x", "Share", result.scale)
    labels = result.labels(rows, ["category"])
    return ladder(heading, x, rows, labels, figures, result.scale.show, result.counts(rows))


def _bars(result: Result, groups: Any, most: int) -> Spec:
    categories, mean, firsts = result.codes(["category"]), np.nan_to_num(result["mean"]), first_rows(groups)
    chosen = np.sort(highest(result["total"][firsts], most))
    named = np.sort(highest(np.bincount(categories, mean), len(_SHADES)))
    names = marks.told_apart(result.labels(first_rows(categories)[named], ["category"]))
    labels, show, pieces = result.labels(firsts[chosen], result.group_keys), result.scale.show, []
    for at, group in enumerate(chosen):
        own = np.flatnonzero(groups == group)
        rows = own[np.isin(categories[own], named)]
        rows = rows[np.argsort(categories[rows], kind="stable")]
        kinds, ends = np.searchsorted(named, categories[rows]), np.cumsum(mean[rows])
        shades = np.linspace(0, len(_SHADES) - 1, len(named)).round().astype(int)[kinds]
        limits = zip(*result.figures(rows, "lower", "upper"), strict=True)
        some = records(
            **{"row": rows, "kind": [names[kind] for kind in kinds], "x": ends - mean[rows], "x2": ends},
            **{"shown": map(show, mean[rows]), "details": result.counts(rows), "dark": shades < 3},
            limits=[marks.span(show, *pair) for pair in limits],
        )
        if len(rows) < len(own):
            start, rest = float(mean[rows].sum()), float(mean[own].sum() - mean[rows].sum())
            some.append({"kind": _OTHERS, "x": start, "x2": start + rest, "shown": show(rest)})
        common = {"label": labels[at], "at": at, "top": at - 0.2, "bottom": at + 0.25}
        pieces += [{"details": "", "limits": "", "middle": (p["x"] + p["x2"]) / 2} | p | common for p in some]
    fills = [_SHADES[round(at)] for at in np.linspace(0, len(_SHADES) - 1, len(named))]
    if categories.max() >= len(named):
        names, fills = [*names, _OTHERS], [*fills, _OTHERS_SHADE]
    x = number("x", "Share", PERCENT, domain=[0, 1], nice=False)
    y = number("top", domain=[len(chosen) - 0.6, -0.7], nice=False, zero=False) | {"axis": None}
    fields = {"label": "title", "kind": "Category", "details": "From", "shown": "Share", "limits": "Limits"}
    tooltip, spans = marks.tips(fields), {"x2": {"field": "x2"}, "y2": {"field": "bottom"}}
    text = {"type": "text", "fontSize": 12, "aria": False}
    name = text | {"x": 0, "dy": -15, "align": "left", "color": INK, "limit": {"expr": "width"}}
    inside = {
        "dy": 1,
        "color": {"expr": f"datum.dark ? 'white' : '{INK}'"},
        "text": {"expr": "(datum.x2 - datum.x) * width > 8 * length(datum.shown) ? datum.shown : ''"},
    }
    fill = marks.kinds(names, fills, symbolType="square", symbolStrokeColor=PALE)
    layers = [
        layer(pieces, {"type": "rect", "stroke": "white"}, x=x, y=y, **spans, fill=fill, tooltip=tooltip),
        layer(pieces, text | inside, x=number("middle"), y=number("at"), tooltip=tooltip),
        layer(records(at=range(len(chosen)), label=labels), name, y=number("at"), text=marks.text("label")),
    ]
    about = "Estimated shares, in the order of the key. A small group's are rough: see their limits."
    about += part(len(chosen), len(firsts), "groups", "the largest")
    return picture("Each group's shares", about, layers, (LINE_HEIGHT + 4) * len(chosen))


def simplex(beliefs: Any, labels: Sequence[str] | None, level: float) -> Spec:
    level, named = as_level(level), _dirichlets(beliefs)
    x, y = number("x"), number("y")
    borders = [
        row
        for name, alpha in named.items()
        for at, row in enumerate(_places(outline(alpha, level)))
        for row in [row | {"kind": name, "at": at}]
    ]
    layers = [marks.lines(borders, list(named), x, y, order=number("at"), columns=2)]
    about = f"Each outline holds {100 * level:.12g}% of the probability."
    if len(named) == 1:
        ((name, alpha),) = named.items()
        dot = {"type": "circle", "color": BLUE, "size": 9, "opacity": 0.45, "aria": False}
        layers.insert(0, layer(_places(spread_points(alpha, _DOTS)), dot, x=x, y=y))
        about = f"{name}. Each dot is an equal part of the probability, and the outline holds "
        about += f"{100 * level:.12g}% of it."
    means = np.array([alpha / alpha.sum() for alpha in named.values()]).T
    corners = ["First", "Second", "Third"] if labels is None else [shortened(str(name)) for name in labels]
    if len(corners) != 3:
        raise InputError("Give three labels, one for each category.")
    return _triangle("What to believe about the shares", about, corners, layers, means, list(named))


def _dirichlets(beliefs: Any) -> dict[str, Any]:
    if isinstance(beliefs, Mapping):
        pairs = list(beliefs.items())
    else:
        pairs = [("", belief) for belief in (beliefs if isinstance(beliefs, list | tuple) else [beliefs])]
    is_triple = (np.shape(getattr(b, "alpha", 0)) == (3,) and not hasattr(b, "beta") for _, b in pairs)
    if not 0 < len(pairs) <= _MOST_REGIONS or not all(is_triple):
        raise InputError(
            f"Give from 1 to {_MOST_REGIONS} Dirichlets of three categories each, or a result of shares."
        )
    names = [str(name) or f"Dirichlet({', '.join(f'{a:.6g}' for a in b.alpha)})" for name, b in pairs]
    return dict(zip(marks.told_apart(names), (belief.alpha for _, belief in pairs), strict=True))


def has_three(result: Result) -> bool:
    return result.kind == "shares" and result.codes(["category"]).max(initial=0) == 2


def groups_in_simplex(result: Result) -> Spec:
    if not has_three(result):
        raise InputError("The simplex is drawn for exactly three categories. For others, use plot.shares.")
    groups, categories = result.groups, result.codes(["category"])
    means = np.full((3, groups.max() + 1), np.nan)
    means[categories, groups] = result["mean"]
    firsts, is_whole = first_rows(groups), np.abs(means.sum(axis=0) - 1) < 1e-6
    chosen = np.sort(highest(result["total"][firsts], _MOST_GROUPS, is_whole))
    about = "Each mark is a group. The nearer it is to a corner, the larger that category's share."
    about += part(len(chosen), len(firsts), "groups", "the largest with all three shares")
    corners = result.labels(first_rows(categories), ["category"])
    names = [shortened(name, 80) for name in result.labels(firsts[chosen], result.group_keys)]
    return _triangle("The three shares", about, corners, [], means[:, chosen], names)


def _places(shares: Any) -> list[Spec]:
    return records(x=shares[1] + shares[2] / 2, y=shares[2] * _RISE)


def _triangle(
    title: str, about: str, corners: Sequence[str], layers: list[Spec], means: Any, names: Sequence[str]
) -> Spec:
    """The first category is at the left, the second at the right and the third on top."""
    ends = [[(t, 1 - t, 0), (t, 0, 1 - t)] for t in (0, 0.2, 0.4, 0.6, 0.8)]
    grid = [
        start | {"x2": stop["x"], "y2": stop["y"], "edge": pair[0][0] == 0}
        for turn in range(3)
        for pair in ends
        for start, stop in [_places(np.roll(np.array(pair).T, turn, axis=0))]
    ]
    hidden = {"axis": None}
    x = number("x", domain=[-0.02, 1.02], nice=False) | hidden
    y = number("y", domain=[-0.08, 0.96], nice=False) | hidden
    rule = {"type": "rule", "color": {"expr": f"datum.edge ? '{marks.GREY}' : '#e3e7eb'"}, "aria": False}
    words = records(
        x=[0, 1, 0.5], y=[-0.05, -0.05, _RISE + 0.04], label=corners, side=["left", "right", "center"]
    )
    word = {"type": "text", "color": INK, "fontSize": 13, "align": {"expr": "datum.side"}, "limit": 150}
    shown = ["; ".join(map("{}: {}".format, corners, map(PERCENT.show, own))) for own in means.T]
    points = [
        place | {"label": name, "shown": shortened(text, 120)}
        for place, name, text in zip(_places(means), names, shown, strict=True)
    ]
    is_few = len(points) < 60
    cross = {"type": "point", "shape": "cross", "color": INK, "size": 45, "opacity": 1}
    mark = cross if layers else {"type": "point", "color": BLUE, "size": 50 if is_few else 14, "opacity": 0.6}
    tooltip, at = marks.tips({"label": "title", "shown": "Mean"}), {"x": number("x"), "y": number("y")}
    layers = [
        layer(grid, rule, x=x, y=y, x2={"field": "x2"}, y2={"field": "y2"}),
        layer(words, word, **at, text=marks.text("label")),
        *layers,
        layer(points, mark | {"filled": True, "aria": is_few}, **at, tooltip=tooltip),
    ]
    heading = marks.heading(title, f"{about} The grid is in steps of 20%.", 56)
    return {"title": heading, "width": _SIDE, "height": _SIDE, "layer": layers}
