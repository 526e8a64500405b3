"""The summary of `rates`: its order, columns, listing, method and densities."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from outof.analyses.analysis import Analysis
from outof.analyses.rates.answer import answer_of, expectation
from outof.analyses.rates.charts import charts_of
from outof.analyses.rates.comparator import Comparator
from outof.analyses.rates.corrected import with_correction
from outof.analyses.rates.model import RatesModel
from outof.analyses.rates.result import RatesResult
from outof.analyses.rates.timelines import in_time_order, period_key
from outof.checks import Integers
from outof.distributions.beta import Beta
from outof.distributions.gamma import Gamma
from outof.inference.testing.overdispersion import FEWEST_GROUPS
from outof.views.columns import DETAIL, ESSENTIAL, EXTRA, Columns
from outof.views.formatting import PLAIN, amount, chance, exact, shortened, significance
from outof.views.result import Result, Schema, highest
from outof.views.subject import subject_of
from outof.views.summary import (
    MOST_LISTED,
    Densities,
    Listing,
    Order,
    Summary,
    ends,
)

if TYPE_CHECKING:
    from outof.analyses.rates.case_mix import CaseMix

SCHEMAS = [
    Schema(f"count {size} missing observed mean std lower upper alpha beta", "mean")
    for size in ("total", "exposure")
]
_ROWS_AT_EACH_END = 10


def summarise(result: Result, analysis: Analysis | None) -> Summary:
    result = RatesResult.of(result)
    comparator = Comparator.of(result, analysis)
    case_mix = analysis.model.case_mix if analysis and isinstance(analysis.model, RatesModel) else None
    if comparator.is_overdispersed and comparator.leading.any():
        # No p-value above 0 is below e^-745.
        surest = 1000 * comparator.leading - np.log(np.maximum(result["p_value"], 5e-324))
        order = Order("unusual first, then by p-value", partial(highest, surest))
    elif comparator.tested:
        order = Order("flagged first, by p-value", lambda most: highest(-result["p_value"], most))
    elif period_key(result) is not None and "rank" not in result:
        order = Order("in time order", lambda most: in_time_order(result, np.arange(len(result)))[:most])
    else:
        order = Order("the highest first", lambda most: highest(result[comparator.estimate], most))

    is_learned = "prior_strength" in result
    summary = Summary(
        name="rates",
        result=result,
        subject=subject_of(result),
        answer=answer_of(comparator, order),
        columns=_columns(comparator),
        order=order,
        listing=partial(_listing, comparator),
        charts=charts_of(comparator, order, case_mix),
        densities=partial(_densities, comparator, analysis),
        method=list(_method(result, case_mix)),
        applies={
            "fdr": "flag" in result,
            "trend": is_learned,
            "outliers": is_learned,
            "exposure": not comparator.has_no_sizes,
        },
    )
    return with_correction(summary)


def _columns(comparator: Comparator) -> Columns:
    result = comparator.result
    show, interval, side = result.scale.show, result.interval_title.capitalize(), result.side
    has_ratio = "ratio" in result
    has_groups = not result.is_original or any(map(result.options.get, ("by", "within", "date")))
    add = Columns(result, has_groups=has_groups)
    add.positions()
    if "unusual" in result:
        add.words("unusual", "Unusual", ESSENTIAL if comparator.is_overdispersed else DETAIL)
    add.words("flag", "Flag", 5 if comparator.is_overdispersed and comparator.leading.any() else ESSENTIAL)
    if comparator.has_no_sizes:
        add.number("count", "Count", exact, 2)
        if result["missing"].any():
            add.number("missing", "Rows set aside", exact, EXTRA)
    else:
        add.counts(spare=2)
        add.number("observed", f"Observed{result.per}", show, 6)
        spare = DETAIL if "adjusted" in result else EXTRA + 1 if has_ratio else ESSENTIAL
        add.number("mean", f"Estimate{result.per}", show, spare)
        add.limits("", interval + " of the rate" * has_ratio, show, DETAIL if has_ratio else ESSENTIAL, side)
    if result.is_hidden.any():
        at = [column.is_key for column in add].count(True) + sum(
            name in result for name in ("unusual", "flag")
        )
        add[at] = replace(add[at], cells=result.count_texts)
    is_direct = comparator.estimate == "adjusted"
    add.number("expected", "Expected", expectation, EXTRA if is_direct else 4)
    add.number("ratio", "Ratio", PLAIN.show, 5 if is_direct else ESSENTIAL)
    add.limits(
        "ratio_", interval + " of the ratio" * is_direct, PLAIN.show, DETAIL if is_direct else ESSENTIAL, side
    )
    add.number("adjusted", f"Adjusted{result.per}", show, ESSENTIAL if is_direct else 3)
    add.limits(
        "adjusted_", interval + ", adjusted" * (not is_direct), show, ESSENTIAL if is_direct else DETAIL, side
    )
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


def _listing(comparator: Comparator) -> Listing:
    """The leading groups come first, those above before those below and the surest first.

    The others follow by rank, or where the spread is real from high to low, so that its ends are seen.
    In any other long table of tests, they follow by p-value.
    """
    result, leading = comparator.result, np.flatnonzero(comparator.leading)
    order: Integers = np.arange(len(result))
    last = _ROWS_AT_EACH_END
    if "rank" in result:
        order = np.argsort(result["rank"], kind="stable")
    elif comparator.is_overdispersed and period_key(result) is None:
        order = comparator.high_to_low()
    elif comparator.tested and len(result) > MOST_LISTED and period_key(result) is None:
        # Where rows must be left out, the nearest misses say more than the ends of the alphabet.
        order, last = highest(-result["p_value"], len(result)), 0
    if len(leading):
        leading = leading[np.lexsort((result["p_value"][leading], result.holds("flag", "below")[leading]))]
        order = np.append(leading, order[~comparator.leading[order]])
    first = min(max(len(leading), 2 * _ROWS_AT_EACH_END - last), MOST_LISTED - _ROWS_AT_EACH_END)
    unseen = min(len(leading), len(result) - last) - first
    remark = f", {unseen:,} of them {'unusual' if comparator.is_overdispersed else 'flagged'}" * (unseen > 0)
    bars = None if comparator.has_no_sizes else "adjusted" if "adjusted" in result else "mean"
    return Listing(ends(order, first, last, remark), bars, captions=_method_of_limits(result))


def _method_of_limits(result: Result) -> list[str]:
    method = shortened(str(result.options.get("method", "equal-tailed")))
    return [] if method == "equal-tailed" else [f"The limits are by the {method} method."]


def _method(result: RatesResult, case_mix: "CaseMix | None") -> Iterator[str]:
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
    if "adjusted" in result:
        from outof.analyses.rates.case_mix_views import model_method

        yield from model_method(result, case_mix)
    if result.is_hidden.any():
        yield (
            "A hidden count is known only to lie in a range. The estimate averages over that range, and a "
            "test takes the count in it that is least surprising."
        )
    if "flag" in result:
        yield (
            "A flag comes from an exact two-sided test, which no prior affects. The Benjamini-Hochberg "
            "procedure allows for the number of groups tested. A q-value is the lowest false discovery rate "
            "that flags a group."
        )
    if "unusual" in result:
        yield (
            "A flagged group is unusual if it also lies beyond the ordinary spread between groups "
            "(overdispersion), whether true rates follow a Beta or a logit-normal distribution. That spread "
            f"is estimated without the outliers, from {FEWEST_GROUPS} groups or more."
        )
    if "rank" in result:
        yield "Rank 1 is the highest. The likely ranks allow for the doubt about every group."


def _densities(comparator: Comparator, analysis: Analysis | None) -> Densities | None:
    result, posterior = comparator.result, analysis.model.posterior if analysis else None
    is_learned = "prior_strength" in result
    if posterior is None and (is_learned or result.is_hidden.any()):
        # The columns `alpha` and `beta` only match a mixture's moments, and can be far off in the tails.
        return None
    if posterior is None:
        shapes = result["alpha"][result.known], result["beta"][result.known]
        posterior = Beta(*shapes) if result.size.whole else Gamma(*shapes)
    common = partial(Densities, result.beliefs(posterior), "beta" if result.size.whole else "gamma")
    # Under a learned prior the ratio is the rate over the expected rate. Otherwise it has no posterior.
    if "ratio" in result and is_learned:
        remark = "The upright line is as expected."
        return common(
            "ratio", "Rate over expected rate", PLAIN, remark, 1.0, result["mean"] / result["ratio"]
        )
    of_rate = partial(common, "mean", result.rate_title, result.scale)
    if comparator.has_no_sizes:
        return common("mean", "Rate over expected rate", PLAIN, "The upright line is as expected.", 1.0)
    if "expected" in result:
        remark = "The upright line is the expected rate. The ratio's own limits come from an exact test."
        return of_rate(remark, comparator.expected_rate)
    if comparator.standard is None:
        return of_rate()
    return of_rate(f"The upright line is {comparator.centre_name}.", comparator.centres[comparator.strata])
