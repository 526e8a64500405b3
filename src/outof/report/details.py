"""What a page needs to draw the density of a chosen row: the parts of its posterior, and an empty chart."""

import math
from collections.abc import Sequence
from itertools import pairwise
from typing import Any, cast

import numpy as np

from outof.data.sizes import EXPOSURE
from outof.distributions.mixture_parts import runs
from outof.plot import marks
from outof.plot.listings import control_rows, metric_title
from outof.plot.marks import BLUE, INK, PLAIN, Spec, layer, number, picture
from outof.plot.recovering import Model
from outof.plot.results import Result
from outof.plot.votes import Found
from outof.report.gallery import fitted
from outof.views.formatting import Scale

# A part of a mixture with less weight than this cannot be seen.
_LIGHTEST = 1e-6
# With fewer votes than this, the prior's included, the page's integral for a rating converges too slowly.
_FEWEST_VOTES = 1.3


def _is_ratio(result: Result) -> bool:
    """Under a learned prior the ratio is the rate over the expected rate. Otherwise it has no posterior."""
    return "ratio" in result and "prior_strength" in result


def beliefs(model: Model, rows: Any) -> list[Any]:
    """For each row `[parts, lower, upper, reference, unit, control]`, or None if it has no density.

    A rate is drawn as a multiple of `unit`. `control` is the row of an arm's control, or -1.
    """
    result = model.result
    entries: list[Any] = [None] * len(rows)
    drawn = result.known[rows] & (result["ratio"][rows] >= 0 if _is_ratio(result) else True)
    rows, places = rows[drawn], np.flatnonzero(drawn)
    if not len(rows) or not _has_densities(model):
        return entries
    prefix, references, units = "", _references(model)[rows], np.ones(len(rows))
    if result.kind != "ratings":
        numbers = _parts(model.posteriors.of(rows))
        if _is_ratio(result):
            prefix, references, units = "ratio_", units, result.expected_rate[rows]
    elif (found := _votes(model)).learned is None:
        prefix, numbers = "rating_", _shapes(model, rows)
    else:
        prefix, numbers = "rating_", _parts(found.learned[(np.cumsum(result.known) - 1)[rows]])
        units /= np.ptp(found.scores)
    values, starts = numbers
    # Rounding must not move a peak by a visible share of its width, which falls as the root of the shapes.
    digits = min(6 + math.ceil(math.log10(max(values.max(), 1)) / 2), 17)
    figures = [*result.figures(rows, f"{prefix}lower", f"{prefix}upper"), references, units]
    controls = control_rows(result)[rows] if result.kind == "compare" else np.full(len(rows), -1)
    rest = zip(*(_rounded(column, digits) for column in figures), controls.tolist(), strict=True)
    parts, ends = _rounded(values, digits), pairwise(starts.tolist())
    for place, (start, stop), others in zip(places.tolist(), ends, rest, strict=True):
        if prefix != "rating_" or found.shapes is None or sum(parts[start:stop]) >= _FEWEST_VOTES:
            entries[place] = [parts[start:stop], *others]
    return entries


def _has_densities(model: Model) -> bool:
    if model.result.kind == "ratings":
        return model.votes.found is not None
    return model.posteriors.of(np.flatnonzero(model.result.known)[:1]) is not None


def _votes(model: Model) -> Found:
    return cast(Found, model.votes.found)


def _parts(found: Any) -> tuple[Any, Any]:
    """Weight, alpha and beta for each part of each mixture, and where each mixture's numbers start."""
    owners, chosen = runs(found.starts, found.blends)
    owners, chosen = (values[found.weights[chosen] > _LIGHTEST] for values in (owners, chosen))
    columns = np.broadcast_arrays(found.weights, found.parts.alpha, found.parts.beta)
    starts = 3 * np.searchsorted(owners, np.arange(len(found) + 1))
    return np.column_stack([column[chosen] for column in columns]).ravel(), starts


def _shapes(model: Model, rows: Any) -> tuple[Any, Any]:
    """The same for Dirichlets: a shape for each distinct score, from the lowest."""
    found = _votes(model)
    merging = np.equal.outer(found.scores, np.unique(found.scores))
    shapes = (model.votes.counts(rows).T + found.shapes) @ merging
    return shapes.ravel(), shapes.shape[1] * np.arange(len(rows) + 1)


def _rounded(values: Any, digits: int) -> list[Any]:
    numbers = (float(f"{value:.{digits}g}") for value in values.tolist())
    return [None if not math.isfinite(x) else int(x) if x.is_integer() and x < 1e15 else x for x in numbers]


def _references(model: Model) -> Any:
    result = model.result
    if result.kind == "slices":
        return result["versus" if "versus" in result else "rest"]
    if "expected" in result:
        return result.expected_rate
    return model.centres[model.levels] if model.standard else np.full(len(result), np.nan)


def layout(model: Model) -> Spec:
    """What is the same for every row."""
    result = model.result
    if result.kind == "losses" or not result.known.any():
        return {"lacking": ""}
    if not _has_densities(model):
        return {
            "lacking": "The density cannot be worked out from this table alone, as when rows were taken out "
            "of it or its prior is not known."
        }
    title, scale, names = result.rate_title, result.scale, ["Belief"]
    about = f"The higher the curve, the likelier the value. The {model.interval_title} is shaded."
    if _is_ratio(result):
        title, scale, about = "Rate over expected rate", PLAIN, f"{about} The upright line is as expected."
    elif "expected" in result:
        about += " The upright line is the expected rate. The ratio's own limits come from an exact test."
    elif result.kind == "slices":
        title = metric_title(result)[0].upper() + metric_title(result)[1:]
        about += f" The upright line is {'the other model' if 'versus' in result else 'the rest'}."
    elif model.standard:
        about += f" The upright line is {model.centre_name}."
    elif result.kind == "compare":
        names = ["This arm", "Its control"]
    elif result.kind == "shares":
        title = "Share"
    family = "f1" if model.posteriors.is_f1 else "beta" if result.size.whole else "gamma"
    more = {}
    if result.kind == "ratings":
        title, scale = "Rating", result.typical_scale(EXPOSURE, "rating")
        family = "beta" if _votes(model).shapes is None else "rating"
        more = {"scores": np.unique(_votes(model).scores).tolist()}
    shown = more | {"per": scale.per, "sign": "%" if scale.is_percent else "", "decimals": scale.decimals + 1}
    return {
        "chart": empty_chart(names, title, scale),
        "names": names,
        "family": family,
        "about": about,
    } | shown


def empty_chart(names: Sequence[str], title: str, scale: Scale, height: int = 220) -> Spec:
    """The page fills the data `curves`, `shade`, `impossible` and `guides`, and sets `span` and `top`."""
    x = number("x", title, scale, domain={"expr": "span"}, nice=False, zero=False)
    is_rescaled = not scale.is_percent and scale.per != 1
    y = number(
        "y", "Density of events per 1" if is_rescaled else "Density", domain={"expr": "[0, top]"}, nice=False
    )
    y["axis"] |= {"labelExpr": marks.SHORT_NUMBER, "tickCount": 4}
    area: Spec = {"type": "area", "opacity": 0.28, "clip": True, "aria": False}
    under = {"x": number("x"), "y": number("y") | {"stack": None}}
    tooltip = marks.tips({"kind": "title", "rate": title if scale.is_percent else "At", "density": "Density"})
    layers = [
        ("shade", layer(None, area | {"color": BLUE}, **under)),
        ("impossible", layer(None, area | {"color": marks.ORANGE}, **under, detail=marks.text("side"))),
        ("guides", layer(None, {"type": "rule", "color": INK, "strokeWidth": 1.3}, x=number("x"))),
        ("curves", marks.lines(None, names, x, y)),
        ("curves", marks.hover(None, x, y, tooltip)),
    ]
    named = [part | {"data": {"name": name}} for name, part in layers]
    params = [{"name": "span", "value": [0, 1]}, {"name": "top", "value": 1}]
    return fitted(picture("", "", named, height, params=params))
