"""Pictures of beliefs and of results. Each is an Altair chart, to restyle, show in a notebook or `save`.

Altair is loaded with the first picture, and comes with the `plot` extra.
"""

import os
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, TypeAlias

from outof.analyses.summaries import summary_of
from outof.checks import as_count
from outof.distributions.beta import Beta
from outof.errors import InputError
from outof.inference.rates.intervals import Method
from outof.inference.rates.priors import PriorLike
from outof.plot import belief_charts, simplex_chart
from outof.views.charts.forest_plot import MOST_LINES
from outof.views.charts.funnel_plot import MOST_FUNNELS
from outof.views.charts.marks import MOST_CURVES, Spec
from outof.views.charts.timeline import MOST_TIMELINES

if TYPE_CHECKING:
    import altair

__all__ = [
    *("calibration", "pairs", "ranks"),
    *("cdf", "coverage", "densities", "exceedance", "funnel", "gaussian", "intervals", "lifts", "priors"),
    *("save", "shaded", "shapes", "shares", "shrinkage", "simplex", "slices", "timeline", "updates"),
]

Chart: TypeAlias = "altair.LayerChart | altair.ConcatChart"
_MOST_OF_ANYTHING = 500


def _chart(spec: Spec) -> Chart:
    from outof.plot.altair_charts import as_chart

    return as_chart(spec)


def _of_result(
    table: object, name: str, stated: Mapping[str, object] | None = None, **options: object
) -> Chart:
    """The chart of this name in the table's summary. `stated` are options of the function that made it."""
    summary = summary_of(table, {name: value for name, value in (stated or {}).items() if value is not None})
    charts = summary.charts.named
    if name not in charts:
        others = " or ".join(f"plot.{other}" for other in charts) or "outof.write"
        raise InputError(f"plot.{name} has no picture of this result of {summary.name}. Use {others}.")
    if not len(summary.result):
        raise InputError("The table has no rows, so there is nothing to draw.")
    return _chart(charts[name](**options).spec())


def _most(most: int) -> int:
    number = as_count("most", most)
    if type(number) is not float or not 1 <= number <= _MOST_OF_ANYTHING:
        raise InputError(f"most is {most!r}. Give a whole number from 1 to {_MOST_OF_ANYTHING}.")
    return int(number)


def save(chart: "altair.TopLevelMixin", path: str | os.PathLike[str]) -> None:
    """Write any Altair chart to a `.html`, `.svg`, `.png` or `.pdf` file, which needs no network."""
    from outof.plot import altair_charts

    altair_charts.save(chart, path)


def densities(beliefs: object) -> Chart:
    """The densities of one distribution, a list or array of them, or a dict of them by label."""
    return _chart(belief_charts.densities(beliefs))


def priors(count: int, total: int, priors: Mapping[str, PriorLike] | Sequence[PriorLike]) -> Chart:
    """Several priors, above their posteriors after the same `count` out of `total`."""
    return _chart(belief_charts.priors(count, total, priors))


def updates(counts: Sequence[tuple[int, int]], *, prior: "PriorLike | None" = None) -> Chart:
    """A posterior as the counts come in. Each `(count, total)` is added to those before it."""
    return _chart(belief_charts.updates(counts, prior))


def shapes(values: Sequence[float] = (0.5, 2, 5, 10)) -> Chart:
    """A grid of Betas, with `alpha` changing down the rows and `beta` along the columns."""
    return _chart(belief_charts.shapes(values))


def cdf(beliefs: object) -> Chart:
    """The cumulative distribution function (CDF), for distributions as in `densities`."""
    return _chart(belief_charts.cdf(beliefs))


def shaded(
    belief: object, *, level: float | None = None, above: float | None = None, below: float | None = None
) -> Chart:
    """A density with a part shaded, and that part's probability.

    The part is the equal-tailed interval at `level` (0.95), or the rates `above` one value, `below` one, or
    between the two.
    """
    return _chart(belief_charts.shaded(belief, level, above, below))


def gaussian(belief: Beta) -> Chart:
    """A Beta beside the Gaussian with its mean and deviation, whose impossible part is shaded."""
    return _chart(belief_charts.gaussian(belief))


def coverage(
    total: int,
    *,
    level: float = 0.95,
    methods: Sequence[Method] = ("equal-tailed", "wilson", "clopper-pearson", "wald"),
    up_to: float = 0.5,
) -> Chart:
    """How often each method's interval from `total` cases holds the true rate, for rates from 0 `up_to`."""
    return _chart(belief_charts.coverage(total, level, methods, up_to))


def intervals(table: object, *, most: int = MOST_LINES, within: str | Sequence[str] | None = None) -> Chart:
    """A forest plot of the estimates and intervals from `rates`, `compare`, `leaderboard` or `metrics`."""
    return _of_result(table, "intervals", most=_most(most), within=within)


def funnel(table: object, *, most: int = MOST_FUNNELS, within: str | Sequence[str] | None = None) -> Chart:
    """A funnel plot: each group of `rates` against its size, with control limits. Each stratum has its own.

    The strata are those of the analysis, unless `within` names other columns. A table that was read back,
    sorted or edited has one funnel without it.
    """
    return _of_result(table, "funnel", most=_most(most), within=within)


def shrinkage(table: object) -> Chart:
    """Raw against learned rates, from `rates`: how far the prior moved groups of each size."""
    return _of_result(table, "shrinkage")


def timeline(table: object, *, most: int = MOST_TIMELINES) -> Chart:
    """Each group's rates in time order: from `monitor`, alarms first, or from `rates` by period."""
    return _of_result(table, "timeline", most=_most(most))


def lifts(table: object, *, most: int = MOST_LINES) -> Chart:
    """Each arm's lift over its control, with its limits and verdict, from `compare`."""
    return _of_result(table, "lifts", most=_most(most))


def slices(table: object, *, most: int = MOST_LINES, metric: str | None = None) -> Chart:
    """The worst slices beside the other rows, from `slices`. `metric` is for a table that was read back."""
    return _of_result(table, "slices", {"metric": metric}, most=_most(most))


def ranks(table: object, *, most: int = MOST_LINES) -> Chart:
    """Where each model could rank, from `leaderboard`."""
    return _of_result(table, "ranks", most=_most(most))


def pairs(table: object, *, most: int = MOST_LINES) -> Chart:
    """The grid of verdicts among the first models, from `leaderboard` with `pairs`."""
    return _of_result(table, "pairs", most=_most(most))


def calibration(table: object, *, most: int = MOST_CURVES) -> Chart:
    """A reliability diagram: predicted against observed rates, from `metrics` with `probability`."""
    return _of_result(table, "calibration", most=_most(most))


def shares(table: object, *, most: int = MOST_LINES) -> Chart:
    """From `shares`: one group's shares with their limits, a bar for each of several, or the best ratings."""
    return _of_result(table, "shares", most=_most(most))


def simplex(beliefs: object, *, labels: Sequence[str] | None = None, level: float = 0.95) -> Chart:
    """The triangle of three shares: a `Dirichlet`, a list or dict of them, or the groups of `shares`.

    For Dirichlets, `labels` names the three categories, and an outline holds `level` of the probability.
    """
    if isinstance(beliefs, Mapping | list | tuple) or not hasattr(beliefs, "columns"):
        return _chart(simplex_chart.simplex(beliefs, labels, level).spec())
    return _of_result(beliefs, "simplex")


def exceedance(table: object, *, curve: str | None = None, most: int = MOST_CURVES) -> Chart:
    """The exceedance probability curve, from `losses`. `curve` is one of its four columns of losses."""
    return _of_result(table, "exceedance", curve=curve, most=_most(most))
