"""The summary of `shares`: the category with the largest share, or the group with the best rating."""

from functools import partial

import numpy as np
import pyarrow as pa

from outof.analyses.analysis import Analysis
from outof.analyses.shares.charts import rating_charts, share_charts
from outof.analyses.shares.previous import COUNT_PREFIX
from outof.checks import FloatArray, Integers
from outof.data.arrays import distinct
from outof.data.sizes import EXPOSURE
from outof.distributions.beta import Beta
from outof.distributions.categories import others_of
from outof.views.columns import DETAIL, Columns
from outof.views.formatting import Scale, exact, shortened
from outof.views.result import Estimates, Result, Schema, first_rows, highest, how_many
from outof.views.summary import (
    MOST_FINDINGS,
    MOST_LISTED,
    NO_ANSWER,
    Answer,
    Densities,
    Listing,
    Order,
    SetAside,
    Summary,
    ends,
    table_order,
)
from outof.wording import counted

_RATINGS = Schema("total observed rating rating_lower rating_upper rank", "rating")
SCHEMAS = [Schema("count total observed mean lower upper", "mean", "category"), _RATINGS]
_BEST, _WORST, _MOST_CATEGORIES = 20, 5, 12


def summarise(result: Result, analysis: Analysis | None) -> Summary:
    return (_ratings if result.schema == _RATINGS else _shares)(result, analysis)


def _method(result: Result, first: str) -> list[str]:
    learned = "The prior was learned from the groups, and a small group leans on it the most."
    return [first, learned] if "prior_strength" in result else [first]


def _has_groups(result: Result) -> bool:
    return not result.is_original or any(map(result.options.get, ("by", "date")))


def _shares(result: Result, analysis: Analysis | None) -> Summary:
    keys, categories = [key for key in result.keys if key != "category"], result.codes(["category"])
    size = int(categories.max(initial=0)) + 1
    groups = np.arange(len(result)) // size if result.is_original else _groups(result, keys)
    add, show = Columns(result, has_groups=_has_groups(result)), result.scale.show
    add.counts(spare=1)
    add.number("observed", "Observed", show, 2)
    add.number("mean", "Estimate", show)
    add.limits("", result.interval_title.capitalize(), show)
    method = "The counts update a prior over the shares. An interval is for one category against the rest."
    return Summary(
        name="shares",
        result=result,
        answer=_largest_share(result, groups, categories) if result.known.any() else NO_ANSWER,
        columns=add,
        order=table_order(result, "one for each category of each group"),
        listing=lambda: Listing(
            ends(np.arange(len(result)), MOST_LISTED // size * size or MOST_LISTED), "mean"
        ),
        charts=share_charts(result, keys, groups, categories),
        densities=partial(_share_densities, result, analysis, categories),
        method=_method(result, method),
        # Every category of a group repeats the same rows.
        set_aside=SetAside(first_rows(groups), keys),
    )


def _groups(result: Result, keys: list[str]) -> Integers:
    """The rows numbered by group. Those of a wide table may have the same keys."""
    cells = result.codes(result.keys)
    order, repeats = np.argsort(cells, kind="stable"), np.zeros(len(result), np.int64)
    repeats[order] = np.arange(len(result)) - np.searchsorted(cells[order], cells[order])
    return distinct(pa.array(result.codes(keys) * len(result) + repeats))[1].astype(np.int64)


def _largest_share(result: Result, groups: Integers, categories: Integers) -> Answer:
    meaning = "Each share is estimated from the counts, and its interval says how far off that may be."
    mean, show = np.nan_to_num(result["mean"]), result.scale.show
    largest = np.zeros(groups.max() + 1)
    np.maximum.at(largest, groups, mean)
    if ((largest > 0) & (largest < 1 - np.bincount(groups, mean))).any():
        return Answer("This table holds only some of the shares", meaning)
    leads = (mean == largest[groups]) & (result["total"] > 0)
    leads &= np.bincount(groups, leads)[groups] == 1
    if not leads.any():
        return Answer("No one category has the largest share", meaning)
    wins = np.bincount(categories, leads)
    claim = (
        f"“{result.labels(first_rows(categories)[[wins.argmax()]], ['category'])[0]}” has the largest share"
    )
    if len(largest) > 1:
        return Answer(f"{claim} in {wins.max():,.0f} of {len(largest):,} groups", meaning)
    findings = result.estimates(highest(mean, MOST_FINDINGS), "mean", show).sentences(result.interval_title)
    return Answer(f"{claim}, about {show(mean.max())}", meaning, findings)


def _share_densities(result: Result, analysis: Analysis | None, categories: Integers) -> Densities | None:
    if analysis is None:
        return None
    posterior, shapes = analysis.model.posterior, analysis.model.shapes
    if posterior is not None:
        return Densities(result.beliefs(posterior), "beta", "mean", "Share", result.scale)
    if shapes is None and result.options.get("prior") is not None:
        return None

    def against_rest(rows: Integers) -> Beta:
        count, others = result["count"][rows], result["total"][rows] - result["count"][rows]
        if shapes is None:
            return Beta(count + 1, others + 1)
        return Beta(count + shapes[categories[rows]], others + others_of(shapes)[categories[rows]])

    return Densities(against_rest, "beta", "mean", "Share", result.scale)


def _ratings(result: Result, analysis: Analysis | None) -> Summary:
    scale = result.typical_scale(EXPOSURE, "rating")
    order = Order("by rank", partial(highest, -result["rank"]))
    votes = [name for name in result.own if name.startswith(COUNT_PREFIX)]
    add = Columns(result, has_groups=_has_groups(result))
    add.positions()
    add.number("rank", "Rank", exact)
    add.counts(spare=1)
    add.number("observed", "Plain average", scale.show, 2)
    add.number("rating", "Rating", scale.show)
    add.limits("rating_", result.interval_title.capitalize(), scale.show)
    for name in votes[:_MOST_CATEGORIES]:
        add.number(name, f"Votes for {shortened(name.removeprefix(COUNT_PREFIX), 60)}", exact, DETAIL)

    def estimates(rows: Integers) -> Estimates:
        sources = [counted(int(total), "vote") for total in result["total"][rows]]
        return result.estimates(rows, "rating", scale.show, sources)

    method = "A rating is the mean score once the votes have updated a prior. Its lower limit ranks it."
    return Summary(
        name="shares",
        result=result,
        answer=_best_rated(result, estimates(highest(-result["rank"], MOST_FINDINGS, result.known))),
        columns=add,
        order=order,
        listing=lambda: Listing(ends(order.first(len(result)), _BEST, _WORST)),
        charts=rating_charts(result, lambda most: estimates(order.first(most)), scale),
        densities=partial(_rating_densities, result, analysis, votes, scale),
        method=_method(result, method),
    )


def _best_rated(result: Result, best: Estimates) -> Answer:
    if not len(best.rows) or np.isnan(result["rank"]).all():
        return NO_ANSWER
    among = f"{'' if result.is_original else 'these '}{how_many(result.known):,}"
    return Answer(
        f"The rating is about {best.shown[0]}"
        if len(result) == 1
        else f"“{best.labels[0]}” ranks first of {among}",
        "Ranks follow the lower limit, so that a few lucky votes cannot win. Where intervals overlap, the "
        "order is not settled.",
        best.sentences(result.interval_title),
    )


def _rating_densities(
    result: Result, analysis: Analysis | None, votes: list[str], scale: Scale
) -> Densities | None:
    if analysis is None or (scores := analysis.model.scores) is None:
        return None
    posterior, shapes, distinct_scores = analysis.model.posterior, analysis.model.shapes, np.unique(scores)
    if posterior is not None:
        beliefs, unit = result.beliefs(posterior), 1 / float(np.ptp(scores))
        return Densities(beliefs, "beta", "rating", "Rating", scale, unit=unit, scores=distinct_scores)
    if shapes is None:
        return None

    def dirichlets(rows: Integers) -> FloatArray:
        """Categories with the same score count as one."""
        alpha = np.column_stack([result[name][rows] for name in votes]) + shapes
        merged: FloatArray = alpha @ np.equal.outer(scores, distinct_scores)
        return merged

    return Densities(dirichlets, "rating", "rating", "Rating", scale, scores=distinct_scores)
