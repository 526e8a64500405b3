"""The summary of `shares`: the category with the largest share, or the group with the best rating."""

from dataclasses import replace
from functools import partial

import numpy as np
import pyarrow as pa

from outof.analyses.analysis import Analysis
from outof.analyses.shares.charts import rating_charts, share_charts
from outof.analyses.shares.previous import COUNT_PREFIX
from outof.checks import FloatArray, Integers, Mask
from outof.data.arrays import distinct
from outof.data.names import as_names
from outof.data.sizes import EXPOSURE
from outof.distributions.beta import Beta
from outof.distributions.categories import others_of
from outof.views.columns import DETAIL, Columns
from outof.views.formatting import Scale, and_list, exact, shortened
from outof.views.leaders import called, leaders, some_of
from outof.views.result import Estimates, Result, Schema, first_rows, highest, how_many
from outof.views.subject import noun_of, subject_of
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
    and_more,
    ends,
    table_order,
)
from outof.wording import counted

_RATINGS = Schema("total observed rating rating_lower rating_upper rank", "rating")
SCHEMAS = [Schema("count total observed mean lower upper", "mean", "category"), _RATINGS]
_BEST, _WORST, _MOST_CATEGORIES, _MOST_NAMED = 20, 5, 12, 5
_QUOTE = "Quote each share with its interval, which says how far off the estimate may be."


def summarise(result: Result, analysis: Analysis | None) -> Summary:
    return (_ratings if result.schema == _RATINGS else _shares)(result, analysis)


def _method(result: Result, first: str) -> list[str]:
    learned = "The prior was learned from the groups, and a small group leans on it the most."
    return [first, learned] if "prior_strength" in result else [first]


def _subject(result: Result, what: str) -> str:
    if columns := [shortened(str(name), 60) for name in as_names(result.options.get("columns"))]:
        where = f"in the columns {and_list(columns, _MOST_NAMED)}"
    else:
        where = "in each category" + f" of {result.named('category')}" * ("category" in result.options)
    keys = [key for key in result.chosen_keys if key != "category"]
    return subject_of(result, f"{result.named('count') or what} {where}", keys)


def _has_groups(result: Result) -> bool:
    return not result.is_original or any(map(result.options.get, ("by", "date")))


def _shares(result: Result, analysis: Analysis | None) -> Summary:
    keys, categories = [key for key in result.keys if key != "category"], result.codes(["category"])
    size = int(categories.max(initial=0)) + 1
    groups = np.arange(len(result)) // size if result.is_original else _groups(result, keys)
    add, show = Columns(result, has_groups=_has_groups(result)), result.scale.show
    if title := result.named("category"):
        add[:] = [replace(key, title=title) if key.title == "category" else key for key in add]
    add.counts(1, (result.named("count") or "Cases", "Out of"))
    add.number("observed", "Observed share", show, 2)
    add.number("mean", "Estimated share", show)
    add.limits("", result.interval_title.capitalize(), show)
    method = (
        "The counts update a Dirichlet prior over the shares, which pulls an estimate from few cases a "
        "little away from the observed share. An interval is for one category against the rest."
    )
    return Summary(
        name="shares",
        result=result,
        subject=_subject(result, "cases"),
        answer=_largest_share(result, keys, groups, categories) if result.known.any() else NO_ANSWER,
        columns=add,
        order=table_order(result, "one for each category of each group"),
        listing=partial(_shares_listing, result, groups, categories, size),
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


def _shares_listing(result: Result, groups: Integers, categories: Integers, size: int) -> Listing:
    """Where some must be left out, the largest shares of the largest category come first."""
    rows, mean = np.arange(len(result)), np.nan_to_num(result["mean"])
    if len(result) > MOST_LISTED:
        is_largest = categories == np.bincount(categories, mean).argmax()
        rows = np.lexsort(
            (-mean * (size > MOST_LISTED), groups, -np.bincount(groups, mean * is_largest)[groups])
        )
    return Listing(ends(rows, MOST_LISTED // size * size or MOST_LISTED), "mean")


def _largest_share(result: Result, keys: list[str], groups: Integers, categories: Integers) -> Answer:
    mean = np.nan_to_num(result["mean"])
    largest = np.zeros(groups.max() + 1)
    np.maximum.at(largest, groups, mean)
    if ((largest > 0) & (largest < 1 - np.bincount(groups, mean))).any():
        return Answer("This table holds only some of the shares", _QUOTE)
    leads = (mean == largest[groups]) & (result["total"] > 0)
    if len(largest) == 1 and leads.any():
        return _of_one_group(result, np.flatnonzero(leads))
    level = first_rows(categories)[np.unique(categories[leads])]
    leads &= np.bincount(groups, leads)[groups] == 1
    if not leads.any():
        ties = (
            f"The lead is always tied, among {some_of(result, level, ['category'])}. " if len(level) else ""
        )
        return Answer("No one category has the largest share", ties + _QUOTE)
    wins = np.bincount(categories, leads)
    winners, noun = leaders(wins), noun_of(result, keys)
    name = some_of(result, first_rows(categories)[winners], ["category"])
    where = "each of" if wins.max() == len(largest) else f"{wins.max():,.0f} of"
    headline = (
        f"{name} {'has' if len(winners) == 1 else 'each have'} the largest share in {where} "
        f"{noun.in_full(len(largest))}"
    )
    return Answer(headline, *_spread(result, keys, (categories == winners[0]) & (result["total"] > 0)))


def _of_one_group(result: Result, first: Integers) -> Answer:
    """`first` are the rows with the largest share."""
    best = result.estimates(highest(result["mean"], MOST_FINDINGS), "mean", result.scale.show)
    best = best._replace(labels=called(result, best.rows, ["category"]))
    claim = "has the largest share, about" if len(first) == 1 else "tie for the largest share, each about"
    return Answer(
        f"{some_of(result, first, ['category'])} {claim} {best.shown[0]}",
        f"That is from {best.sources[0]} cases. {_rivals(result, 'mean', first, ['category'])}{_QUOTE}",
        and_more(best.sentences(result.interval_title), len(result), "with no larger share"),
    )


def _spread(result: Result, keys: list[str], own: Mask) -> tuple[str, list[str]]:
    """A paragraph and findings on how one category's share, in the rows `own`, varies between the groups."""
    mean, show = result["mean"], result.scale.show
    high, low = leaders(mean, own), leaders(-mean, own)
    name, pooled = (
        some_of(result, high[:1], ["category"]),
        result["count"][own].sum() / result["total"][own].sum(),
    )
    meaning = f"{name} has {show(pooled)} of all {result['total'][own].sum():,.0f} cases. "
    if len(high) < how_many(own):
        meaning += (
            f"Its estimated share runs from {show(mean[high[0]])} in {some_of(result, high, keys)} down to "
            f"{show(mean[low[0]])} in {some_of(result, low, keys)}. "
        )
    best = result.estimates(highest(mean, MOST_FINDINGS, own), "mean", show)
    best = best._replace(labels=[f"{name} in {label}" for label in called(result, best.rows, keys)])
    return meaning + _QUOTE, and_more(
        best.sentences(result.interval_title), how_many(own), "with no larger share"
    )


def _rivals(result: Result, name: str, first: Integers, keys: list[str]) -> str:
    """Whether the intervals of any other rows reach that of the first."""
    lower, upper = result.limits(name)
    close = (upper >= lower[first[0]]) & (result["total"] > 0)
    close[first] = False
    if not close.any():
        has_others = len(first) < how_many(result["total"] > 0)
        return "No other interval reaches this one, so the lead is clear. " * has_others
    rivals = some_of(result, highest(result[name], len(result), close), keys)
    return f"The lead is not settled, since {rivals} could be as high: the intervals overlap. "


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
    order = Order("the best rated first", partial(highest, -result["rank"]))
    votes = [name for name in result.own if name.startswith(COUNT_PREFIX)]
    add = Columns(result, has_groups=_has_groups(result))
    add.positions()
    add.number("rank", "Rank", exact)
    add.counts(1, ("", "Votes"))
    add.number("observed", "Plain average", scale.show, 2)
    add.number("rating", "Rating", scale.show)
    add.limits("rating_", result.interval_title.capitalize(), scale.show)
    for name in votes[:_MOST_CATEGORIES]:
        add.number(name, f"Votes for {shortened(name.removeprefix(COUNT_PREFIX), 60)}", exact, DETAIL)

    def estimates(rows: Integers) -> Estimates:
        sources = [counted(int(total), "vote") for total in result["total"][rows]]
        return result.estimates(rows, "rating", scale.show, sources)

    method = (
        "A rating is the average score once the votes have updated a prior (a Bayesian average). Ranks "
        "follow the lower end of its interval."
    )
    return Summary(
        name="shares",
        result=result,
        subject=_subject(result, "votes"),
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
    findings = best.sentences(result.interval_title)
    if len(result) == 1:
        meaning = (
            f"It rests on {best.sources[0]}. Quote it with its {result.interval_title}: {best.limits[0]}."
        )
        return Answer(f"The rating is about {best.shown[0]}", meaning)
    first, among = leaders(-result["rank"], result.known), how_many(result["rank"] > 0)
    claim = "ranks first" if len(first) == 1 else "tie for first"
    return Answer(
        f"{some_of(result, first)} {claim} of {'these ' * (not result.is_original)}{among:,}",
        f"The rating is {best.shown[0]}. {_rivals(result, 'rating', first, result.keys)}Choose by rank, "
        "which follows the lower end of each interval, so that a few lucky votes cannot win.",
        and_more(findings, among, "ranked no higher"),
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
