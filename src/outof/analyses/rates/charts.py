"""The charts of `rates`: intervals, a funnel for each stratum, and raw against learned rates."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from outof.analyses.rates.comparator import Comparator
from outof.analyses.rates.result import RAW_RATIO, RatesResult
from outof.analyses.rates.timelines import in_time_order, period_key, timelines
from outof.checks import FloatArray, Integers
from outof.errors import InputError
from outof.inference.testing.funnel_limits import funnel_limits
from outof.views.charts.forest_plot import FLAG_LOOKS, MOST_LINES, UNMARKED, Looks, forest_plot
from outof.views.charts.funnel_plot import MOST_FUNNELS, Cloud, funnel_plot, shrinkage_plot, size_range
from outof.views.charts.marks import Chart, Panels, number
from outof.views.formatting import PLAIN, part_shown
from outof.views.result import first_rows, highest, how_many
from outof.views.summary import Charts, Order
from outof.wording import counted

if TYPE_CHECKING:
    from outof.analyses.rates.case_mix import CaseMix

# Over all the funnels of a table, and in one. Past this a browser slows down, and the points hide each other.
_MOST_POINTS, _MOST_IN_ONE = 6000, 2000
# A funnel of fewer groups shows nothing that their intervals do not.
_FEWEST_IN_FUNNEL = 5
_POINTS_IN_CURVE, _MOST_ARROWS = 48, 250
_UNUSUAL_LOOKS = {
    "Unusually high": FLAG_LOOKS["Above"],
    "Unusually low": FLAG_LOOKS["Below"],
    "Not unusual": UNMARKED,
}


def charts_of(comparator: Comparator, order: Order, case_mix: "CaseMix | None") -> Charts:
    result, intervals = comparator.result, partial(_intervals, comparator, order)

    def on_page() -> list[Chart | Panels]:
        if period_key(result) is not None and not (result.flagged.any() or comparator.within or case_mix):
            return [timelines(result)]
        charts: list[Chart | Panels] = [intervals()]
        charts += [] if period_key(result) is None else [timelines(result)]
        if how_many(_cloud(comparator).size > 0) >= _FEWEST_IN_FUNNEL:
            charts += filter(None, [_funnels(comparator, MOST_FUNNELS)])
            charts += [_shrinkage(comparator)] if result.is_shrunken else []
        if case_mix is not None:
            from outof.analyses.rates.case_mix_views import model_charts

            charts += model_charts(case_mix, result.scale, f"Rate{result.per}")
        return charts

    funnel, shrinkage = partial(_funnel, comparator), partial(_shrinkage, comparator)
    named: dict[str, Callable[..., Chart | Panels]] = {
        "intervals": intervals,
        "funnel": funnel,
        "shrinkage": shrinkage,
    }
    return Charts(named | {"timeline": partial(timelines, result)}, on_page)


def _looks(comparator: Comparator) -> Looks:
    return _UNUSUAL_LOOKS if comparator.is_overdispersed else FLAG_LOOKS


def _states(comparator: Comparator, rows: Integers) -> list[str]:
    if "flag" not in comparator.result:
        return []
    high, low, plain = _looks(comparator)
    sides = comparator.result.texts("unusual" if comparator.is_overdispersed else "flag", rows)
    return [{"above": high, "below": low}.get(side, plain) for side in sides]


def _intervals(comparator: Comparator, order: Order, most: int = MOST_LINES, within: object = None) -> Chart:
    comparator = comparator.divided(within)
    result, rows, estimate = comparator.result, order.first(most), comparator.estimate
    noun = result.noun
    title, which = f"The {noun.many} with the highest estimates", "the highest"
    if len(rows) == len(result):
        title = f"Each {noun.one}"
    elif comparator.is_overdispersed and result.flagged.any() and not comparator.leading.any():
        rows = comparator.high_to_low()
        rows = rows[result.flagged[rows]]
        rows = np.delete(rows, slice(most - most // 2, max(len(rows) - most // 2, 0)))
        title, which = f"The flagged {noun.many}: the highest and the lowest", "the flagged at each end"
    elif leading := how_many(comparator.leading):
        word = "unusual" if comparator.is_overdispersed else "flagged"
        title = (
            f"The unusual {noun.many}" if comparator.is_overdispersed else f"The {noun.many} that stand out"
        )
        rows = rows[comparator.leading[rows]]
        which = f"the {word} with the strongest evidence" if leading > len(rows) else f"all that are {word}"
    elif comparator.tested:
        title, which = f"The {noun.many} nearest to being flagged", "those with the smallest p-values"
    rows = rows[np.argsort(-result[estimate][rows], kind="stable")]
    rows = in_time_order(result, rows)
    ratio = "shrunken ratio" if result.is_shrunken else "ratio of observed to expected"
    what = {"mean": "estimated rate", "adjusted": "adjusted rate"}.get(estimate, ratio)
    about = f"Each point is the {what}, with its {result.interval_title}."
    if result.side != "both":
        about += " The line has no limit on its other side."
    extras = {}
    if estimate != "adjusted" and (
        comparator.standard is not None or (len(result) > 1 and comparator.within)
    ):
        extras["reference"] = comparator.centres[comparator.strata[rows]]
        about += f" The upright tick is {comparator.centre_name}."
    about = f"{about} {comparator.unflagged_remark(rows)}".strip()
    about += part_shown(len(rows), len(result), noun.many, which)
    if estimate != "adjusted" and result.is_shrunken:
        extras["raw"] = (comparator.observed_ratio if estimate == "ratio" else result["observed"])[rows]
        raw = RAW_RATIO.lower() if estimate == "ratio" else "the observed rate"
        about += f" A ring is {raw}, before shrinkage."
    axis, scale = (
        (_of_count(result, result.ratio_title), PLAIN)
        if estimate == "ratio"
        else (result.title_of("Adjusted rate" if estimate == "adjusted" else "Rate"), result.scale)
    )
    return forest_plot(
        title,
        about,
        result.estimates(rows, estimate, scale.show, comparator.counts(rows)),
        number("x", axis, scale),
        states=_states(comparator, rows),
        looks=_looks(comparator),
        reference=extras.get("reference", np.nan),
        raw=extras.get("raw", np.nan),
    )


def _of_count(result: RatesResult, title: str) -> str:
    return ": ".join(filter(None, [title, result.count_names[0]]))


def _cloud(comparator: Comparator) -> Cloud:
    """The observed rates against the sizes."""
    result = comparator.result
    return Cloud(
        comparator.evidence.size * ~result.is_hidden,
        result["observed"],
        comparator.leading,
        result["p_value"] if "flag" in result else None,
        lambda rows: (result.labels(rows), comparator.counts(rows), _states(comparator, rows)),
        result.count_titles[1] if result.count_names[1] or not result.size.whole else "Cases",
        result.rate_title,
        result.scale,
        "unusual" if comparator.is_overdispersed else "flagged",
        _looks(comparator),
        result.noun,
    )


def _funnel_cloud(comparator: Comparator) -> Cloud:
    result, cloud = comparator.result, _cloud(comparator)
    if "expected" in result:
        size = cloud.size * comparator.expected_rate
        ratio = comparator.evidence.count / np.where(size > 0, size, np.nan)
        cloud = cloud._replace(
            size=size,
            rate=ratio,
            size_title=_of_count(result, "Expected count"),
            rate_title=RAW_RATIO,
            scale=PLAIN,
        )
    else:
        cloud = cloud._replace(rate_title=result.title_of("Observed rate"))
    is_sampled = "effective_count" in result
    return cloud._replace(size_title=f"{cloud.size_title}, effective") if is_sampled else cloud


def _curves(
    comparator: Comparator, chosen: Integers, sizes: FloatArray, totals: FloatArray
) -> list[dict[str, FloatArray]]:
    """For each chosen stratum, the pairs of limits by name, at its row of `sizes`."""
    result, model, levels = comparator.result, comparator.model, {"By luck alone, 95% fall inside": 0.05}
    if (cutoff := comparator.flag_cutoff) is not None:
        levels["Flagged beyond this"] = cutoff
    # Ratios are drawn as for groups with their stratum's mean risk.
    risk = comparator.mean_risks[chosen, None] if "expected" in result else np.ones((len(chosen), 1))
    rate, whole = comparator.centres[chosen, None] * risk, result.size.whole
    p_values, share = np.array(list(levels.values()))[:, None, None], np.minimum(sizes / totals[:, None], 1)
    limits = funnel_limits(
        sizes / risk, np.minimum(rate, 1) if whole else rate, p_values, whole=whole, share=share
    )
    # A stratum, a pair of curves, a side and a size.
    curves = [dict(zip(levels, pairs, strict=True)) for pairs in np.transpose(limits / risk, (2, 1, 0, 3))]
    if model is None or not comparator.is_overdispersed:
        return curves
    strata = model.strata[first_rows(comparator.strata)[chosen]]
    fitted = np.flatnonzero(model.spread.covers(strata))
    wide = (
        model.spread.limits(
            (sizes / risk)[fitted].ravel(),
            strata[fitted].repeat(_POINTS_IN_CURVE),
            risk[fitted].repeat(_POINTS_IN_CURVE) if "expected" in result else None,
            comparator.cutoff(how_many(comparator.leading)),
        ).reshape(2, -1, _POINTS_IN_CURVE)
        / risk[fitted]
    )
    for at, lower, upper in zip(fitted, *wide, strict=True):
        # Only a flagged group can be unusual.
        below, above = curves[at]["Flagged beyond this"]
        curves[at]["Unusual beyond this"] = np.array([np.minimum(lower, below), np.maximum(upper, above)])
    return curves


def _funnels(comparator: Comparator, most: int) -> Panels | None:
    """A funnel for each stratum, those with the most flags first. None if no group has a case."""
    result, strata, cloud = comparator.result, comparator.strata, _funnel_cloud(comparator)
    placed, noun = cloud.size > 0, result.noun
    members = np.bincount(strata, placed)
    chosen = highest(np.bincount(strata, cloud.flagged) * (len(result) + 1) + members, most, members > 0)
    if not len(chosen):
        return None
    groups = [np.flatnonzero(placed & (strata == stratum)) for stratum in chosen]
    sizes = np.array([np.geomspace(*size_range(cloud.size[rows]), _POINTS_IN_CURVE) for rows in groups])
    totals = np.array([np.inf if comparator.is_fixed else cloud.size[rows].sum() for rows in groups])
    centres, curves = comparator.centres[chosen], _curves(comparator, chosen, sizes, totals)
    names = (
        result.labels(first_rows(strata)[chosen], comparator.within)
        if comparator.within
        else [f"All {noun.many}"]
    )
    points = min(_MOST_POINTS // len(chosen), _MOST_IN_ONE)
    charts = [
        funnel_plot(name, cloud, rows, centre, own_sizes, own, points)
        for name, rows, centre, own_sizes, own in zip(names, groups, centres, sizes, curves, strict=True)
    ]
    about = f"A funnel plot: {noun.many} with few cases, on the left, scatter widely by luck alone."
    about += f" The horizontal line is {comparator.centre_name}."
    if any("Unusual beyond this" in own for own in curves):
        about += f" The outer curves allow for the ordinary spread between {noun.many} too."
    if hidden := how_many(result.is_hidden):
        about += (
            f" {counted(hidden, 'group with a hidden count is', 'groups with hidden counts are')} not drawn."
        )
    if "expected" in result and result.size.whole:
        about += f" The curves are for {noun.many} with the average risk."
    if comparator.standard == "rest" and comparator.flag_cutoff is not None:
        about += " Each is tested against the others, so the curves are close to the test but not exact."
    more, what = how_many(members > 0) - len(chosen), f"{cloud.word} " * ("flag" in result) + noun.many
    left_out = f"Not drawn: {counted(more, 'more funnel')}, none with more {what} than these." if more else ""
    return Panels(f"All the {noun.many}, from few cases to many", about, charts, left_out)


def _funnel(comparator: Comparator, most: int = MOST_FUNNELS, within: object = None) -> Chart | Panels:
    comparator = comparator.divided(within)
    if (panels := _funnels(comparator, most)) is None:
        raise InputError("No group has a case, so there is no funnel to draw.")
    if len(panels.charts) > 1 or panels.left_out:
        return panels
    (only,) = panels.charts
    title = only.title if comparator.within else panels.title
    return replace(only, title=title, about=f"{only.about} {panels.about}")


def _shrinkage(comparator: Comparator) -> Chart:
    result, cloud = comparator.result, _cloud(comparator)
    rows = np.flatnonzero((cloud.size > 0) & result.known)
    if not len(rows):
        raise InputError("No group has a case, so there is no raw rate to draw.")
    noun = result.noun
    about = (
        "A ring is a raw (observed) rate, and its dot the estimated one. The fewer the cases, the further "
        "the rate is moved (shrinkage)."
    )
    if len(rows) > _MOST_ARROWS:
        about += f" These are {_MOST_ARROWS} of {noun.counted(len(rows))}, taken at even steps of size."
        steps = np.linspace(0, len(rows) - 1, _MOST_ARROWS).astype(int)
        rows = rows[np.argsort(cloud.size[rows], kind="stable")[steps]]
    return shrinkage_plot(about, cloud, rows, result["mean"][rows], "estimated")
