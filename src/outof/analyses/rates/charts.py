"""The charts of `rates`: intervals, a funnel for each stratum, and raw against learned rates."""

from dataclasses import replace
from functools import partial

import numpy as np

from outof.analyses.rates.comparator import Comparator
from outof.checks import FloatArray, Integers
from outof.errors import InputError
from outof.inference.testing.funnel_limits import funnel_limits
from outof.views.charts.forest_plot import MOST_LINES, forest_plot
from outof.views.charts.funnel_plot import MOST_FUNNELS, Cloud, funnel_plot, shrinkage_plot, size_range
from outof.views.charts.marks import Chart, Panels, number
from outof.views.formatting import PLAIN, part_shown
from outof.views.result import Result, first_rows, highest, how_many
from outof.views.summary import Charts, Order
from outof.wording import counted

# Over all the funnels of a table, and in one. Past this a browser slows down, and the points hide each other.
_MOST_POINTS, _MOST_IN_ONE = 6000, 2000
# A funnel of fewer groups shows nothing that their intervals do not.
_FEWEST_IN_FUNNEL = 5
_POINTS_IN_CURVE, _MOST_ARROWS = 48, 250
_RATIO = "Observed over expected"


def charts_of(comparator: Comparator, order: Order) -> Charts:
    result, intervals = comparator.result, partial(_intervals, comparator, order)

    def on_page() -> list[Chart | Panels]:
        charts: list[Chart | Panels] = [intervals()]
        if how_many(_evidence(result, result.size.name) > 0) >= _FEWEST_IN_FUNNEL:
            charts += filter(None, [_funnels(comparator, MOST_FUNNELS)])
            charts += [_shrinkage(result)] if "prior_strength" in result else []
        return charts

    funnel, shrinkage = partial(_funnel, comparator), partial(_shrinkage, result)
    return Charts({"intervals": intervals, "funnel": funnel, "shrinkage": shrinkage}, on_page)


def _evidence(result: Result, name: str) -> FloatArray:
    """The counts or sizes that the limits rest on."""
    return result[f"effective_{name}" if "effective_count" in result else name]


def _states(result: Result, rows: Integers) -> list[str]:
    return (
        [flag.capitalize() for flag in result.texts("flag", rows, "not flagged")] if "flag" in result else []
    )


def _intervals(comparator: Comparator, order: Order, most: int = MOST_LINES, within: object = None) -> Chart:
    comparator = comparator.divided(within)
    result, rows, estimate = comparator.result, order.first(most), comparator.estimate
    title, which = "The highest", "those with the highest estimates"
    if len(rows) == len(result):
        title = "Each group"
    elif flags := how_many(result.flagged):
        rows, title = rows[result.flagged[rows]], "The groups that stand out"
        which = "the surest flags" if flags > len(rows) else "all that are flagged"
    elif comparator.tested:
        title, which = "The nearest to being flagged", "those with the smallest p-values"
    rows = rows[np.argsort(-result[estimate][rows], kind="stable")]
    about = f"Each estimate with its {result.interval_title}: the shorter the line, the surer."
    if result.side != "both":
        about = f"Each estimate with its {result.interval_title}. The line has no limit on its other side."
    extras = {}
    if comparator.standard is not None or (len(result) > 1 and comparator.within):
        extras["reference"] = comparator.centres[comparator.strata[rows]]
        about += f" The upright tick is {comparator.centre_name}."
    about += part_shown(len(rows), len(result), "groups", which)
    if estimate == "mean" and "prior_strength" in result:
        extras["raw"] = result["observed"][rows]
        about += " A ring is the raw rate."
    axis, scale = (_RATIO, PLAIN) if estimate == "ratio" else (result.rate_title, result.scale)
    return forest_plot(
        title,
        about,
        result.estimates(rows, estimate, scale.show),
        number("x", axis, scale),
        states=_states(result, rows),
        reference=extras.get("reference", np.nan),
        raw=extras.get("raw", np.nan),
    )


def _cloud(result: Result) -> Cloud:
    """The observed rates against the sizes."""
    return Cloud(
        _evidence(result, result.size.name),
        result["observed"],
        result.flagged,
        result["p_value"] if "flag" in result else None,
        lambda rows: (result.labels(rows), result.counts(rows), _states(result, rows)),
        "Cases" if result.size.whole else "Exposure",
        result.rate_title,
        result.scale,
    )


def _funnel_cloud(comparator: Comparator) -> Cloud:
    result, cloud = comparator.result, _cloud(comparator.result)
    if "expected" in result:
        size = cloud.size * comparator.expected_rate
        ratio = _evidence(result, "count") / np.where(size > 0, size, np.nan)
        cloud = cloud._replace(
            size=size, rate=ratio, size_title="Expected events", rate_title=_RATIO, scale=PLAIN
        )
    elif result.size.whole:
        cloud = cloud._replace(rate_title="Observed rate")
    is_sampled = "effective_count" in result
    return cloud._replace(size_title=f"Effective {cloud.size_title.lower()}") if is_sampled else cloud


def _funnels(comparator: Comparator, most: int) -> Panels | None:
    """A funnel for each stratum, those with the most flags first. None if no group has a case."""
    result, strata, cloud = comparator.result, comparator.strata, _funnel_cloud(comparator)
    placed = cloud.size > 0
    members = np.bincount(strata, placed)
    chosen = highest(np.bincount(strata, result.flagged) * (len(result) + 1) + members, most, members > 0)
    if not len(chosen):
        return None
    groups = [np.flatnonzero(placed & (strata == stratum)) for stratum in chosen]
    sizes = np.array([np.geomspace(*size_range(cloud.size[rows]), _POINTS_IN_CURVE) for rows in groups])
    centres, curves = comparator.centres[chosen], {"Luck: 95% fall inside": 0.05}
    if (cutoff := comparator.flag_cutoff) is not None:
        curves["Flagged beyond this"] = cutoff
    totals = np.array([[np.inf if comparator.is_fixed else cloud.size[rows].sum()] for rows in groups])
    p_values, share = np.array(list(curves.values()))[:, None, None], np.minimum(sizes / totals, 1)
    limits = funnel_limits(sizes, centres[:, None], p_values, whole=cloud.scale.is_percent, share=share)
    # A stratum, a pair of curves, a side and a size.
    pairs = np.transpose(limits, (2, 1, 0, 3))
    names = (
        result.labels(first_rows(strata)[chosen], comparator.within) if comparator.within else ["All groups"]
    )
    points = min(_MOST_POINTS // len(chosen), _MOST_IN_ONE)
    charts = [
        funnel_plot(name, cloud, rows, centre, own_sizes, dict(zip(curves, own, strict=True)), points)
        for name, rows, centre, own_sizes, own in zip(names, groups, centres, sizes, pairs, strict=True)
    ]
    about = "Small groups, on the left, scatter widely by luck alone."
    about += f" The level line is {comparator.centre_name}."
    if comparator.standard == "rest" and cutoff is not None:
        about += " Each group is tested against the others, which the curves follow closely but not exactly."
    more, what = how_many(members > 0) - len(chosen), "flags" if "flag" in result else "groups"
    left_out = f"Not drawn: {counted(more, 'more level')}, with no more {what} than these." if more else ""
    return Panels("Each group against its size", about, charts, left_out)


def _funnel(comparator: Comparator, most: int = MOST_FUNNELS, within: object = None) -> Chart | Panels:
    comparator = comparator.divided(within)
    if (panels := _funnels(comparator, most)) is None:
        raise InputError("No group has a case, so there is no funnel to draw.")
    if len(panels.charts) > 1 or panels.left_out:
        return panels
    (only,) = panels.charts
    title = only.title if comparator.within else panels.title
    return replace(only, title=title, about=f"{only.about} {panels.about}")


def _shrinkage(result: Result) -> Chart:
    cloud = _cloud(result)
    rows = np.flatnonzero((cloud.size > 0) & result.known)
    if not len(rows):
        raise InputError("No group has a case, so there is no raw rate to draw.")
    word = "learned" if "prior_strength" in result else "estimated"
    about = (
        f"A ring is a raw rate, and its dot the {word} one. The smaller the group, the further it is moved."
    )
    if len(rows) > _MOST_ARROWS:
        about += f" These are {_MOST_ARROWS} of {len(rows):,} groups, taken at even steps of size."
        steps = np.linspace(0, len(rows) - 1, _MOST_ARROWS).astype(int)
        rows = rows[np.argsort(cloud.size[rows], kind="stable")[steps]]
    return shrinkage_plot(about, cloud, rows, result["mean"][rows], word)
