"""Pictures of beliefs and of results. Each is an Altair chart, to restyle, show in a notebook or `save`.

Altair is loaded with the first picture, and comes with the `plot` extra.
"""

import os
from collections.abc import Mapping, Sequence
from importlib import import_module
from typing import Any, TypeAlias

from outof.checks import as_count
from outof.distributions.beta import Beta
from outof.errors import InputError
from outof.inference.rates.intervals import Method
from outof.inference.rates.priors import PriorLike
from outof.plot import curves, exceeding, listings, portions, scatters
from outof.plot.ladders import MOST_LINES
from outof.plot.marks import Spec, heading
from outof.plot.recovering import Model
from outof.plot.results import Result

__all__ = [
    *("cdf", "coverage", "densities", "exceedance", "funnel", "gaussian", "intervals", "lifts", "priors"),
    *("save", "shaded", "shapes", "shares", "shrinkage", "simplex", "slices", "updates"),
]

Chart: TypeAlias = Any
_MOST_OF_ANYTHING = 500


def _chart(spec: Spec) -> Chart:
    return import_module("outof.plot.charts").as_chart(spec)


def _model(table: Any, *kinds: str, **options: object) -> Model:
    stated = {name: value for name, value in options.items() if value is not None}
    result = Result(table, stated).require(*kinds)
    if not len(result):
        raise InputError("The table has no rows, so there is nothing to draw.")
    return Model(result)


def _most(most: int) -> int:
    number = as_count("most", most)
    if type(number) is not float or not 1 <= number <= _MOST_OF_ANYTHING:
        raise InputError(f"most is {most!r}. Give a whole number from 1 to {_MOST_OF_ANYTHING}.")
    return int(number)


def save(chart: Chart, path: str | os.PathLike[str]) -> None:
    """Write any Altair chart to a `.html`, `.svg`, `.png` or `.pdf` file, which needs no network."""
    import_module("outof.plot.charts").save(chart, path)


def densities(beliefs: Any) -> Chart:
    """Densities laid over one another: one belief, a list or array of them, or a dict of them by label."""
    return _chart(curves.densities(beliefs))


def priors(count: int, total: int, priors: Mapping[str, PriorLike] | Sequence[PriorLike]) -> Chart:
    """Several priors, above their posteriors after the same `count` out of `total`."""
    return _chart(curves.priors(count, total, priors))


def updates(counts: Sequence[tuple[int, int]], *, prior: PriorLike = "uniform") -> Chart:
    """One belief as the counts come in. Each `(count, total)` is added to those before it."""
    return _chart(curves.updates(counts, prior))


def shapes(values: Sequence[float] = (0.5, 2, 5, 10)) -> Chart:
    """A grid of Betas, with `alpha` changing down the rows and `beta` along the columns."""
    return _chart(curves.shapes(values))


def cdf(beliefs: Any) -> Chart:
    """The chance of a rate at or below each value, for beliefs as in `densities`."""
    return _chart(curves.cdf(beliefs))


def shaded(
    belief: Any, *, level: float | None = None, above: float | None = None, below: float | None = None
) -> Chart:
    """A density with a part shaded, and that part's probability.

    The part is the equal-tailed interval at `level` (0.95), or the rates `above` one value, `below` one, or
    between the two.
    """
    return _chart(curves.shaded(belief, level, above, below))


def gaussian(belief: Beta) -> Chart:
    """A Beta beside the Gaussian with its mean and deviation, whose impossible part is shaded."""
    return _chart(curves.gaussian(belief))


def coverage(
    total: int,
    *,
    level: float = 0.95,
    methods: Sequence[Method] = ("equal-tailed", "wilson", "clopper-pearson", "wald"),
    up_to: float = 0.5,
) -> Chart:
    """How often each method's interval from `total` cases holds the true rate, for rates from 0 `up_to`."""
    return _chart(curves.coverage(total, level, methods, up_to))


def intervals(table: Any, *, most: int = MOST_LINES, within: str | Sequence[str] | None = None) -> Chart:
    """Each group's estimate and limits, from `rates` or `compare`. In a long table, flags come first."""
    return _chart(listings.intervals(_model(table, "rates", "compare", within=within), _most(most)))


def funnel(
    table: Any, *, most: int = scatters.MOST_FUNNELS, within: str | Sequence[str] | None = None
) -> Chart:
    """Each group of `rates` against its size, with the limits of luck: a funnel for each level.

    The levels are worked out from the table's figures, unless `within` names their columns.
    """
    parts, about, left_out = scatters.funnels(_model(table, "rates", within=within), _most(most))
    if not parts:
        raise InputError("No group has a case, so there is no funnel to draw.")
    if len(parts) == 1 and not left_out:
        own = parts[0]["title"]
        return _chart(parts[0] | {"title": heading(own["text"], " ".join([*own["subtitle"], about]))})
    for part in parts:
        part["title"]["fontSize"] = 14
    title = heading("Each group against its size", f"{about} {left_out}")
    return _chart({"title": title, "concat": parts, "columns": 1})


def shrinkage(table: Any) -> Chart:
    """Raw against learned rates, from `rates`: how far the prior moved groups of each size."""
    return _chart(scatters.raw_and_learned(_model(table, "rates")))


def lifts(table: Any, *, most: int = MOST_LINES) -> Chart:
    """Each arm's lift over its control, with its limits and verdict, from `compare`."""
    return _chart(listings.lifts(_model(table, "compare"), _most(most)))


def slices(table: Any, *, most: int = MOST_LINES, metric: str | None = None) -> Chart:
    """The worst slices beside the other rows, from `slices`. Name its `metric`, for the axis."""
    return _chart(listings.worst_slices(_model(table, "slices", metric=metric), _most(most)))


def shares(table: Any, *, most: int = MOST_LINES) -> Chart:
    """From `shares`: one group's shares with their limits, a bar for each of several, or the best ratings."""
    return _chart(portions.shares(_model(table, "shares", "ratings"), _most(most)))


def simplex(beliefs: Any, *, labels: Sequence[str] | None = None, level: float = 0.95) -> Chart:
    """The triangle of three shares: a `Dirichlet`, a list or dict of them, or the groups of `shares`.

    For Dirichlets, `labels` names the three categories, and an outline holds `level` of the probability.
    """
    if isinstance(beliefs, Mapping | list | tuple) or not hasattr(beliefs, "columns"):
        return _chart(portions.simplex(beliefs, labels, level))
    return _chart(portions.groups_in_simplex(_model(beliefs, "shares").result))


def exceedance(table: Any, *, curve: str | None = None, most: int = exceeding.MOST_PORTFOLIOS) -> Chart:
    """The losses at each return period, from `losses`. `curve` is one of its four columns of losses."""
    return _chart(exceeding.exceedance(_model(table, "losses").result, curve, _most(most)))
