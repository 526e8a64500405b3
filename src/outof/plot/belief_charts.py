"""Pictures of beliefs: densities, tails, the cdf and the Gaussian shortcut."""

import math
from collections.abc import Mapping, Sequence
from typing import cast

import numpy as np

from outof.checks import as_floats, as_level
from outof.data.sizes import TOTAL
from outof.distributions.beta import Beta
from outof.errors import InputError
from outof.inference.rates.coverage import coverage as exact_coverage
from outof.inference.rates.intervals import Method
from outof.inference.rates.priors import PriorLike, as_prior, posterior
from outof.plot.curves import BEYOND, POINTS, Curves, area, density_axis, single
from outof.views.charts import marks
from outof.views.charts.marks import Chart, Spec, layer, number, records
from outof.views.formatting import PERCENT, chance, scale_for, span


def densities(beliefs: object, title: str = "What to believe about the rate") -> Spec:
    curves = Curves(beliefs)
    top, spikes = curves.height()
    about = spikes or (next(iter(curves.beliefs)) if len(curves.beliefs) == 1 else "")
    return Chart(title, about, curves.layers(curves.all_rows(top), density_axis(top))).spec()


def priors(count: int, total: int, priors: Mapping[str, PriorLike] | Sequence[PriorLike]) -> Spec:
    given = priors if isinstance(priors, Mapping) else [priors] if isinstance(priors, str) else priors
    before, after = {}, {}
    for name, prior in given.items() if isinstance(given, Mapping) else ((p, p) for p in given):
        shapes = as_prior(prior)
        name = name if isinstance(name, str) else f"Beta({shapes.alpha:g}, {shapes.beta:g})"
        if shapes.alpha == 0:
            raise InputError('The "haldane" prior has no density to draw. Give two small shapes instead.')
        before[name], after[name] = Beta(shapes.alpha, shapes.beta), posterior(count, total, prior=prior)
    # Both pictures share one axis.
    whole = Curves(before), Curves(after)
    reach, parts = [end for curves in whole for end in (curves.start, curves.stop)], []
    for title, beliefs in (("Before", before), (f"After {TOTAL.describe(count, total)}", after)):
        curves = Curves(beliefs, *reach)
        top, spikes = curves.height()
        parts.append(Chart(title, spikes, curves.layers(curves.all_rows(top), density_axis(top)), 180).spec())
    return {"concat": parts, "columns": 1}


def updates(counts: Sequence[tuple[int, int]], prior: "PriorLike | None") -> Spec:
    shapes, count, total = as_prior(prior), 0, 0
    beliefs: dict[str, object] = {"Prior": Beta(shapes.alpha, shapes.beta)} if shapes.alpha > 0 else {}
    for pair in counts:
        if np.shape(pair) != (2,):
            raise InputError(f"counts holds {pair!r}. Give pairs of count and total: [(3, 10), (32, 90)].")
        posterior(*pair)
        count, total = count + pair[0], total + pair[1]
        beliefs[TOTAL.describe(count, total)] = posterior(count, total, prior=prior)
    return densities(beliefs, title="The belief as the counts come in")


def shapes(values: Sequence[float]) -> Spec:
    if np.ndim(values) != 1 or not 0 < len(values) <= 8:
        raise InputError("Give a list of 1 to 8 shapes.")
    grid = [Curves(Beta(alpha, beta), 0.0, 1.0) for alpha in values for beta in values]
    heights = [curves.height()[0] for curves in grid]
    top = min(max(heights), 2 * float(np.median(heights)))
    y = number("y", "", axis={"labelExpr": marks.SHORT_NUMBER, "tickCount": 3}, domain=[0, top], nice=False)
    parts = []
    for curves in grid:
        rows = curves.all_rows(top)
        curves.x = number(
            "x", "", curves.scale, {"values": [0, 0.5, 1]}, domain=[0, 1], nice=False, zero=False
        )
        layers = [area(rows, marks.BLUE), *curves.layers(rows, y)]
        parts.append(Chart(next(iter(curves.beliefs)), "", layers, 90, 140).spec(fontSize=12))
    heading = {"text": "The shapes of the Beta", "subtitle": "A line that leaves the top is cut off there."}
    return {"title": heading, "concat": parts, "columns": len(values), "resolve": _EACH_ITS_OWN}


_EACH_ITS_OWN = {"scale": {"stroke": "independent", "strokeDash": "independent"}}


def cdf(beliefs: object) -> Spec:
    curves = Curves(beliefs)
    y = number("below", "Chance of this rate or less", PERCENT, domain=[0, 1])
    about = next(iter(curves.beliefs)) if len(curves.beliefs) == 1 else ""
    return Chart("How likely a lower rate is", about, curves.layers(curves.all_rows(), y)).spec()


def shaded(given: object, level: float | None, above: float | None, below: float | None) -> Spec:
    edges = {name: as_floats(name, x) for name, x in (("above", above), ("below", below)) if x is not None}
    if edges and level is not None:
        raise InputError("Give a level, or above and below, but not both.")
    if not all(type(edge) is float and math.isfinite(edge) for edge in edges.values()):
        raise InputError("above and below must each be one number.")
    curves, name, belief = single(given, *edges.values())
    start, stop = edges.get("above", curves.start), edges.get("below", curves.stop)
    if not edges:
        probability = as_level(0.95 if level is None else level)
        start, stop = belief.interval(probability)
        curves = Curves(belief, start, stop)
        title = f"{100 * probability:.12g}% chance of a rate from {span(curves.scale.show, start, stop)}"
    elif len(edges) == 1:
        ((side, edge),) = edges.items()
        tail = belief.sf(edge) if side == "above" else belief.cdf(edge)
        title = f"{chance(tail)} chance of a rate {side} {curves.scale.tick(edge, 12)}"
    elif start < stop:
        ends = " to ".join(curves.scale.tick(edge, 12) for edge in (start, stop))
        title = f"{chance(belief.cdf(stop) - belief.cdf(start))} chance of a rate from {ends}"
    else:
        raise InputError(f"No rate is above {start:g} and below {stop:g}. For two tails, draw each alone.")
    top, spikes = curves.height()
    x = np.union1d(curves.grid(0), [start, stop])
    part = area(curves.rows(name, belief, x[(x >= start) & (x <= stop)], top), marks.BLUE)
    line = curves.layers(curves.rows(name, belief, x, top), density_axis(top))
    return Chart(title, spikes or name, [part, *line]).spec()


def gaussian(belief: Beta) -> Spec:
    if not isinstance(belief, Beta) or belief.shape:
        raise InputError("The Gaussian shortcut is drawn for one Beta.")
    shortcut = belief.gaussian()
    curves, name, _ = single(belief, *shortcut.interval(1 - 2 * BEYOND))
    top, spikes = curves.height()
    top = max(top, 1.08 * shortcut.pdf(shortcut.mean()))
    x, wide = curves.grid(0), np.union1d(np.linspace(curves.start, curves.stop, 2 * POINTS), [0, 1])
    wide = wide[(wide >= curves.start) & (wide <= curves.stop)]
    rows = curves.rows(name, belief, x[(x >= 0) & (x <= 1)], top) + curves.rows("Gaussian", shortcut, wide)
    parts = [
        (wide[wide <= 0], shortcut.cdf(0.0), "below 0"),
        (wide[wide >= 1], shortcut.sf(1.0), "above 100%"),
    ]
    areas = [area(curves.rows("Gaussian", shortcut, x), marks.RED) for x, _, _ in parts if len(x) > 1]
    lost = " and ".join(f"{chance(mass)} {where}" for x, mass, where in parts if len(x) > 1)
    title = f"The Gaussian puts {lost}" if lost else "The Beta and its Gaussian shortcut"
    about = f"Its probabilities are off by up to {100 * shortcut.error():.2g} points in 100. {spikes}"
    return Chart(title, about, [*areas, *curves.layers(rows, density_axis(top), [name, "Gaussian"])]).spec()


def coverage(total: int, level: float, methods: Sequence[Method], up_to: float) -> Spec:
    if not 0 < up_to <= 1:
        raise InputError(f"up_to is {up_to!r}, but it is a rate: above 0, and at most 1.")
    rates, scale = (np.arange(400) + 0.5) * up_to / 400, scale_for(TOTAL, [], [up_to / 100])
    names = [cast(Method, methods)] if isinstance(methods, str) else methods
    held = {method: exact_coverage(rates, total, level=level, method=method) for method in names}
    if not held:
        raise InputError("Give at least one method.")
    floor = max(0.0, 1 - 5 * (1 - level))
    x = number("x", "True rate", scale, domain=[0, up_to], nice=False)
    y = number("y", "Coverage", PERCENT, {"tickCount": 4}, domain=[floor, 1], nice=False)
    parts = []
    for method, values in held.items():
        rows = records(x=rates, y=values, rate=map(scale.show, rates), held=map(PERCENT.show, values))
        lowest = f", and falls below {PERCENT.tick(floor, 6)}" if values.min() < floor else ""
        layers = [
            layer(rows, {"type": "line", "color": marks.BLUE, "strokeWidth": 1.3, "clip": True}, x=x, y=y),
            layer([{"y": level}], {"type": "rule", "color": marks.INK, "strokeDash": [5, 3]}, y=number("y")),
            marks.hover(rows, x, y, marks.tips({"rate": "True rate", "held": "Coverage"})),
        ]
        about = f"Averages {PERCENT.show(values.mean())}{lowest}"
        parts.append(Chart(method, "", layers, 150, 290).spec(subtitle=about, fontSize=13))
    title = f"How often a {100 * level:.12g}% interval from {total:,} cases holds the true rate"
    return {"title": {"text": title}, "concat": parts, "columns": 2}
