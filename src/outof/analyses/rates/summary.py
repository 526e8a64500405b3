"""The summary of `rates`: which groups stand out, or else how far the rates range."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from outof.analyses.analysis import Analysis
from outof.analyses.rates.charts import charts_of
from outof.analyses.rates.comparator import Comparator
from outof.checks import Integers
from outof.distributions.beta import Beta
from outof.distributions.gamma import Gamma
from outof.views.columns import DETAIL, ESSENTIAL, EXTRA, Columns
from outof.views.formatting import PLAIN, amount, chance, exact, shortened, significance
from outof.views.result import Result, Schema, highest, how_many
from outof.views.summary import (
    MOST_FINDINGS,
    MOST_LISTED,
    NO_ANSWER,
    Answer,
    Densities,
    Listing,
    Order,
    Summary,
    ends,
)
from outof.wording import counted

SCHEMAS = [
    Schema(f"count {size} missing observed mean std lower upper alpha beta", "mean")
    for size in ("total", "exposure")
]
_ROWS_AT_EACH_END = 10


def summarise(result: Result, analysis: Analysis | None) -> Summary:
    comparator = Comparator.of(result, analysis.strata if analysis else result.options.get("within"))
    if comparator.tested:
        order = Order("flagged first, by p-value", lambda most: highest(-result["p_value"], most))
    else:
        order = Order("the highest first", lambda most: highest(result[comparator.estimate], most))

    is_learned = "prior_strength" in result
    return Summary(
        name="rates",
        result=result,
        answer=_answer(comparator, order),
        columns=_columns(result),
        order=order,
        listing=partial(_listing, result),
        charts=charts_of(comparator, order),
        densities=partial(_densities, comparator, analysis),
        method=list(_method(result)),
        applies={"fdr": "flag" in result, "trend": is_learned, "outliers": is_learned},
    )


def _answer(comparator: Comparator, order: Order) -> Answer:
    result = comparator.result
    if not result.known.any():
        return NO_ANSWER
    headline, meaning, findings = _flags(comparator, order) if comparator.tested else _range(result)
    unit = "" if result.size.whole else f" Rates are {result.rate_title.replace('Events', 'events', 1)}."
    return Answer(headline, meaning + unit, findings)


def _range(result: Result) -> Answer:
    mean, known = result["mean"], how_many(result.known)
    rows = np.array([np.nanargmax(mean), len(mean) - 1 - np.nanargmin(mean[::-1])])[:known]
    estimates = result.estimates(rows, "mean", result.scale.show)
    findings = estimates.sentences(result.interval_title)
    top, lowest = estimates.shown[0], estimates.shown[-1]
    limits = "interval" if result.side == "both" else "limit"
    if known == 1:
        return Answer(f"The rate is about {top}", f"The {limits} says how far off that may be.", findings)
    return Answer(
        f"Rates run from {lowest} to {top} in {known:,} groups",
        "No group was tested, so none is flagged. Small groups reach the extremes by luck, so read each "
        f"estimate with its {limits}.",
        findings,
    )


def _flags(comparator: Comparator, order: Order) -> Answer:
    result, tested = comparator.result, comparator.tested
    standard = comparator.centre_name if comparator.standard is not None else "the standard"
    if isinstance(comparator.standard, float):
        standard += f" of {result.scale.tick(comparator.standard, 9)}"
    elif comparator.standard == "rest":
        standard = "the other groups" + f" with the same {comparator.stratum_name}" * bool(comparator.within)
    flags, above = how_many(result.flagged), how_many(result.holds("flag", "above"))
    if not flags:
        return Answer(
            f"None of {tested:,} groups stands out" if tested > 1 else "The group does not stand out",
            f"Luck could explain every difference from {standard}. That does not show that there is none.",
        )
    sides = [(above, "higher"), (flags - above, "lower")]
    which = " and ".join(f"{counted(number, 'is', 'are')} {side}" for number, side in sides if number)
    return Answer(
        f"{flags:,} of {counted(tested, 'group')} {'stands' if flags == 1 else 'stand'} out",
        f"{which} than {standard}, by more than luck explains. On average, {result.false_share} of such "
        "flags are false. A flag is a reason to look closer, and says nothing of the cause.",
        _findings(comparator, order.first(min(flags, MOST_FINDINGS))),
    )


def _findings(comparator: Comparator, rows: Integers) -> list[str]:
    result, show = comparator.result, comparator.result.scale.show
    if "expected" in result:
        against = [f", where {_expectation(count)} were expected" for count in result["expected"][rows]]
    elif comparator.standard == "rest" and comparator.has_all_groups:
        against = [f", against {show(rate)} overall" for rate in comparator.centres[comparator.strata[rows]]]
    else:
        against = [""] * len(rows)
    parts = zip(result.labels(rows), result.counts(rows), result["observed"][rows], against, strict=True)
    return [f"{label}: {counts} ({show(rate)}){other}." for label, counts, rate, other in parts]


def _expectation(count: float) -> str:
    return f"{count:,.1f}" if count >= 1 else f"{count:.2g}"


def _columns(result: Result) -> Columns:
    show, interval, side = result.scale.show, result.interval_title.capitalize(), result.side
    has_ratio = "ratio" in result
    has_groups = not result.is_original or any(map(result.options.get, ("by", "within", "date")))
    add = Columns(result, has_groups=has_groups)
    add.positions()
    add.words("flag", "Flag")
    add.counts(spare=2)
    add.number("observed", f"Observed{result.per}", show, 6)
    add.number("mean", f"Estimate{result.per}", show, EXTRA + 1 if has_ratio else ESSENTIAL)
    add.limits("", interval + " of the rate" * has_ratio, show, DETAIL if has_ratio else ESSENTIAL, side)
    add.number("expected", "Expected", _expectation, 4)
    add.number("ratio", "Ratio", PLAIN.show)
    add.limits("ratio_", interval, PLAIN.show, side=side)
    add.number("rank", "Rank", exact, 1)
    add.limits("rank_", "Likely ranks", exact, 3)
    bound = {"lower": "at least ", "upper": "at most "}.get(side, "")
    add.limits("next_", "Next count", lambda count: bound + exact(count), 1, side)
    add.number("q_value", "q-value", significance, 7)
    add.number("p_value", "p-value", significance, DETAIL)
    add.number("p_above", "Chance above", chance, EXTRA + 2)
    add.number("effective_count", "Effective count", amount, DETAIL)
    add.number(f"effective_{result.size.name}", f"Effective {result.size.name}", amount, EXTRA)
    return add


def _listing(result: Result) -> Listing:
    """Flags lead, those above before those below and the surest first. Then come any ranks."""
    order = np.argsort(result["rank"], kind="stable") if "rank" in result else np.arange(len(result))
    flagged = np.flatnonzero(result.flagged)
    if len(flagged):
        flagged = flagged[np.lexsort((result["p_value"][flagged], result.holds("flag", "below")[flagged]))]
        order = np.append(flagged, order[~result.flagged[order]])
    first = min(max(len(flagged), _ROWS_AT_EACH_END), MOST_LISTED - _ROWS_AT_EACH_END)
    unseen = min(len(flagged), len(result) - _ROWS_AT_EACH_END) - first
    lines = ends(order, first, _ROWS_AT_EACH_END, f", {unseen:,} of them flagged" if unseen > 0 else "")
    return Listing(lines, bars="mean", captions=_method_of_limits(result))


def _method_of_limits(result: Result) -> list[str]:
    method = shortened(str(result.options.get("method", "equal-tailed")))
    return [] if method == "equal-tailed" else [f"The limits are by the {method} method."]


def _method(result: Result) -> Iterator[str]:
    if "prior_strength" in result:
        yield (
            "An estimate is the mean of the group's posterior under a prior learned from many groups. The "
            "fewer its cases, the more it leans on the others."
        )
    else:
        family = "Beta" if result.size.whole else "Gamma"
        yield f"An estimate is the mean of a {family} posterior, from the prior and the group's own counts."
    yield from _method_of_limits(result)
    if "effective_count" in result:
        yield "With weights or clusters, limits and tests rest on effective counts."
    if "expected" in result:
        yield "A ratio sets a group's events against those that its case mix predicts: 1 is as expected."
    if "flag" in result:
        yield (
            "A flag comes from an exact two-sided test, which no prior affects. The Benjamini-Hochberg "
            "procedure allows for the number of groups tested. A q-value is the lowest false discovery rate "
            "that flags a group."
        )
    if "rank" in result:
        yield "Rank 1 is the highest. The likely ranks allow for the doubt about every group."


def _densities(comparator: Comparator, analysis: Analysis | None) -> Densities | None:
    result, posterior = comparator.result, analysis.model.posterior if analysis else None
    is_learned = "prior_strength" in result
    if posterior is None and is_learned:
        # The columns `alpha` and `beta` only match a mixture's moments, and can be far off in the tails.
        return None
    if posterior is None:
        shapes = result["alpha"][result.known], result["beta"][result.known]
        posterior = Beta(*shapes) if result.size.whole else Gamma(*shapes)
    common = partial(Densities, result.beliefs(posterior), "beta" if result.size.whole else "gamma")
    # Under a learned prior the ratio is the rate over the expected rate. Otherwise it has no posterior.
    if "ratio" in result and is_learned:
        remark = "The upright line is as expected."
        return common("ratio", "Rate over expected rate", PLAIN, remark, 1.0, comparator.expected_rate)
    of_rate = partial(common, "mean", result.rate_title, result.scale)
    if "expected" in result:
        remark = "The upright line is the expected rate. The ratio's own limits come from an exact test."
        return of_rate(remark, comparator.expected_rate)
    if comparator.standard is None:
        return of_rate()
    return of_rate(f"The upright line is {comparator.centre_name}.", comparator.centres[comparator.strata])
