"""The data from which a page draws the density of a chosen row."""

import math
from itertools import pairwise

import numpy as np

from outof.checks import FloatArray, Integers
from outof.distributions.mixture import Belief, Mixture
from outof.distributions.mixture_parts import runs
from outof.views.charts.marks import Spec
from outof.views.page.figures import empty_chart
from outof.views.result import Result
from outof.views.summary import Densities, Summary

# A part of a mixture with less weight than this cannot be seen.
_LIGHTEST = 1e-6
# With fewer votes than this, the prior's included, the page's integral for a rating converges too slowly.
_FEWEST_VOTES = 1.3
_UNKNOWN = (
    "There is no density, because the posterior did not come with this table and is not in its columns."
)


def density_data(summary: Summary, rows: Integers) -> tuple[Spec, list[object]]:
    """What is the same for every row, and each row's own numbers or None."""
    if summary.densities is None or not summary.result.known.any():
        return {"lacking": ""}, [None] * len(rows)
    if (densities := summary.densities()) is None:
        return {"lacking": _UNKNOWN}, [None] * len(rows)
    return _common(summary.result, densities), _entries(summary.result, densities, rows)


def _common(result: Result, densities: Densities) -> Spec:
    scale = densities.scale
    reach = {"lower": "range above the ", "upper": "range below the "}.get(result.side, "")
    shaded = f"The {reach}{result.interval_title} is shaded."
    return {
        "chart": empty_chart(densities.names, densities.title, scale),
        "names": densities.names,
        "family": densities.family,
        "about": f"The higher the curve, the likelier the value. {shaded} {densities.remark}".strip(),
        "per": scale.per,
        "sign": "%" if scale.is_percent else "",
        "decimals": scale.decimals + 1,
    } | ({} if densities.scores is None else {"scores": densities.scores.tolist()})


def _entries(result: Result, densities: Densities, rows: Integers) -> list[object]:
    """For each row `[parts, lower, upper, reference, unit, partner]`, or None if it has no density."""
    entries: list[object] = [None] * len(rows)
    places = np.flatnonzero(result.known[rows] & ~np.isnan(result[densities.estimate][rows]))
    if not len(rows := rows[places]):
        return entries
    beliefs = densities.beliefs(rows)
    if isinstance(beliefs, np.ndarray):
        values, starts = beliefs.ravel(), beliefs.shape[1] * np.arange(len(rows) + 1)
        places[beliefs.sum(axis=1) < _FEWEST_VOTES] = -1
    else:
        values, starts = _parts(beliefs)
    # Rounding must not move a peak by a visible share of its width, which falls as the root of the shapes.
    digits = min(6 + math.ceil(math.log10(max(values.max(), 1)) / 2), 17)
    figures = (*result.limits(densities.estimate), densities.reference, densities.unit)
    columns = [_rounded(np.broadcast_to(column, len(result))[rows], digits) for column in figures]
    partners, parts = np.broadcast_to(densities.partners, len(result))[rows], _rounded(values, digits)
    for place, (start, stop), *others in zip(
        places.tolist(), pairwise(starts.tolist()), *columns, partners.tolist(), strict=True
    ):
        if place >= 0:
            entries[place] = [parts[start:stop], *others]
    return entries


def _parts(beliefs: Belief) -> tuple[FloatArray, Integers]:
    """Weight, alpha and beta for each part of each mixture, and where each mixture's numbers start."""
    mixture = beliefs if isinstance(beliefs, Mixture) else Mixture.of(beliefs)
    owners, chosen = runs(mixture.starts, mixture.blends)
    owners, chosen = (values[mixture.weights[chosen] > _LIGHTEST] for values in (owners, chosen))
    columns = np.broadcast_arrays(mixture.weights, mixture.parts.alpha, mixture.parts.beta)
    starts = 3 * np.searchsorted(owners, np.arange(len(mixture) + 1))
    return np.column_stack([column[chosen] for column in columns]).ravel(), starts


def _rounded(values: FloatArray, digits: int) -> list[float | None]:
    numbers = (float(f"{value:.{digits}g}") for value in values.tolist())
    return [None if not math.isfinite(x) else int(x) if x.is_integer() and x < 1e15 else x for x in numbers]
