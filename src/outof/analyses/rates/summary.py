"""The summary of `rates`: its order, columns, listing, method and densities."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from outof.analyses.analysis import Analysis
from outof.analyses.rates.answer import answer_of, expectation, telling_estimates
from outof.analyses.rates.charts import charts_of
from outof.analyses.rates.comparator import Comparator
from outof.analyses.rates.corrected import with_correction
from outof.analyses.rates.model import RatesModel
from outof.analyses.rates.result import RAW_RATIO, RatesResult
from outof.analyses.rates.timelines import in_time_order, period_key
from outof.checks import Integers
from outof.distributions.beta import Beta
from outof.distributions.gamma import Gamma
from outof.inference.testing.overdispersion import FEWEST_GROUPS
from outof.views.columns import DETAIL, ESSENTIAL, EXTRA, Column, Columns
from outof.views.formatting import PLAIN, amount, chance, exact, shortened, significance
from outof.views.result import Result, Schema, highest, how_many
from outof.views.subject import subject_of
from outof.views.summary import (
    MOST_LISTED,
    Densities,
    Line,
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
_AT_ONE = "The upright line is at 1, which is as expected."


def summarise(result: Result, analysis: Analysis | None) -> Summary:
    result = RatesResult.of(result)
    comparator = Comparator.of(result, analysis)
    case_mix = analysis.model.case_mix if analysis and isinstance(analysis.model, RatesModel) else None
    if comparator.is_overdispersed and comparator.leading.any():
        surest = 1000 * comparator.leading + comparator.sureness
        order = Order("the unusual first, then by strength of evidence (p-value)", partial(highest, surest))
    elif comparator.tested:
        order = Order(
            "the strongest evidence of a difference (smallest p-value) first",
            partial(highest, comparator.sureness),
        )
    elif period_key(result) is not None and "rank" not in result:
        order = Order("in time order", lambda most: in_time_order(result, np.arange(len(result)))[:most])
    else:
        order = Order("the highest first", lambda most: highest(result[comparator.estimate], most))

    summary = Summary(
        name="rates",
        result=result,
        subject=subject_of(result, _against_expected(result) if comparator.has_no_sizes else None),
        answer=answer_of(comparator, order),
        columns=_columns(comparator),
        order=order,
        listing=partial(_listing, comparator),
        charts=charts_of(comparator, order, case_mix),
        densities=partial(_densities, comparator, analysis),
        method=list(_method(result, case_mix)),
        applies={
            "fdr": "flag" in result,
            "trend": result.is_shrunken,
            "outliers": result.is_shrunken,
            "exposure": not comparator.has_no_sizes,
        },
    )
    return with_correction(summary)


def _against_expected(result: Result) -> str:
    count, expected = result.count_names
    return f"{count or 'events'} against {expected or 'those expected'}"


def _columns(comparator: Comparator) -> Columns:
    result = comparator.result
    show, interval, side = result.scale.show, result.interval_title.capitalize(), result.side
    has_ratio, is_direct, rate = "ratio" in result, comparator.estimate == "adjusted", result.per or " rate"
    has_groups = not result.is_original or any(map(result.options.get, ("by", "within", "date")))
    add = Columns(result, has_groups=has_groups)
    add.positions()
    if "unusual" in result:
        add.words("unusual", "Unusual", ESSENTIAL if comparator.is_overdispersed else DETAIL)
    add.words("flag", "Flag", 3 if comparator.is_overdispersed and comparator.leading.any() else ESSENTIAL)
    # A count stands beside the expected count, and a rate beside the expected rate.
    count, size = result.count_titles
    add.append(Column(count, result.count_texts, result["count"], 2))
    add.number("expected", "Expected count", expectation, EXTRA if is_direct else 2)
    if not comparator.has_no_sizes:
        add.number(result.size.name, size, amount, 3 if has_ratio and not is_direct else 2)
    add.set_aside()
    if not comparator.has_no_sizes:
        add.number("observed", f"Observed{rate}", show, 6)
        if "expected" in result:
            add.values(comparator.expected_rate, f"Expected{rate}", show, EXTRA if is_direct else 6)
        spare = DETAIL if has_ratio else ESSENTIAL
        add.number("mean", f"Estimated{rate}", show, spare)
        add.limits("", interval + " of the rate" * has_ratio, show, spare, side)
    if has_ratio and result.is_shrunken:
        add.values(comparator.observed_ratio, RAW_RATIO, PLAIN.show, 5)
    add.number("ratio", result.ratio_title, PLAIN.show, 5 if is_direct else ESSENTIAL)
    add.limits(
        "ratio_", interval + " of the ratio" * is_direct, PLAIN.show, DETAIL if is_direct else ESSENTIAL, side
    )
    add.number("adjusted", f"Adjusted{rate}", show, ESSENTIAL if is_direct else 5)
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
    result, bars = comparator.result, comparator.estimate
    lines, is_ratio = _lines(comparator), bars == "ratio"
    rows = np.array([line.row for line in lines if isinstance(line, Line)], np.int64)
    captions = [
        _ratio_meaning(result) * is_ratio,
        comparator.unflagged_remark(rows),
        *_method_of_limits(result),
    ]
    listing = Listing(lines, bars, captions=[*filter(None, captions)], scale=PLAIN if is_ratio else None)
    if bars == "adjusted" or (comparator.standard is None and not is_ratio):
        return listing
    if comparator.standard is None:
        return replace(listing, reference=1.0, reference_name="what was expected")
    return replace(
        listing, reference=comparator.centres[comparator.strata], reference_name=comparator.centre_name
    )


def _lines(comparator: Comparator) -> list[Line | str]:
    """The leading groups come first, those above before those below and the surest first."""
    result, leading = comparator.result, np.flatnonzero(comparator.leading)
    order, last = _order_of_others(comparator)
    first = min(max(len(leading), 2 * _ROWS_AT_EACH_END - last), MOST_LISTED - _ROWS_AT_EACH_END)
    if len(leading):
        leading = leading[highest(comparator.sureness[leading], len(leading))]
        is_below = result.holds("flag", "below")[leading]
        # Where not all fit, the two sides take turns for the places.
        turns = np.where(is_below, np.cumsum(is_below), np.cumsum(~is_below))
        is_late = (np.argsort(np.argsort(turns, kind="stable")) >= first) & (len(result) > MOST_LISTED)
        order = np.append(leading[np.lexsort((is_below, is_late))], order[~comparator.leading[order]])
    unseen = order[first : len(order) - last]
    marks = {"flagged": result.flagged, "unusual": comparator.leading & comparator.is_overdispersed}
    hidden = {word: how_many(chosen[unseen]) for word, chosen in marks.items()}
    remark = "".join(f", {number:,} of them {word}" for word, number in hidden.items() if number)
    return ends(order, first, last, remark)


def _order_of_others(comparator: Comparator) -> tuple[Integers, int]:
    """Also how many to show from its far end, if the table is long."""
    result = comparator.result
    size, has_periods = len(result), period_key(result) is not None
    if "rank" in result:
        return np.argsort(result["rank"], kind="stable"), _ROWS_AT_EACH_END
    if comparator.is_overdispersed and not has_periods:
        return comparator.high_to_low(), _ROWS_AT_EACH_END
    # Where rows must be left out, the nearest misses say more than the ends of the alphabet.
    if size > MOST_LISTED and comparator.tested and not (has_periods and len(result.shown_keys) == 1):
        return highest(comparator.sureness, size), 0
    if size <= MOST_LISTED or has_periods:
        return np.arange(size), _ROWS_AT_EACH_END
    # Rows without an estimate go in the middle, where they hide neither end.
    values = telling_estimates(result, comparator.estimate)
    middle = np.median(values[values >= 0]) if (values >= 0).any() else 0
    return highest(np.where(np.isnan(values), middle, values), size), _ROWS_AT_EACH_END


def _ratio_meaning(result: RatesResult) -> str:
    if not result.is_shrunken:
        return f"{RAW_RATIO} is a ratio: 1 is as expected, and 1.20 is 20% more than expected."
    return (
        f"The shrunken ratio is {RAW_RATIO.lower()}, moved toward the typical ratio, the more so the fewer "
        "the cases (empirical Bayes). 1 is as expected. The flags test the observed counts."
    )


def _method_of_limits(result: Result) -> list[str]:
    method = shortened(str(result.options.get("method", "equal-tailed")))
    return [] if method == "equal-tailed" else [f"The limits are by the {method} method."]


def _method(result: RatesResult, case_mix: "CaseMix | None") -> Iterator[str]:
    if result.is_shrunken:
        yield (
            "An estimated rate lies between the group's observed rate and the typical one. The fewer its "
            "cases, the nearer it is to the typical (shrinkage). It is the mean of the group's posterior "
            "under a prior learned from many groups (empirical Bayes)."
        )
    else:
        family = "Beta" if result.size.whole else "Gamma"
        yield (
            f"An estimated rate is the mean of a {family} posterior, from the prior and the group's own "
            "counts. It differs from the observed rate most where there are few cases."
        )
    yield from _method_of_limits(result)
    if "effective_count" in result:
        yield "With weights or clusters, limits and tests rest on effective counts."
    if "expected" in result:
        yield f"The expected count is what a group's mix of cases predicts. {_ratio_meaning(result)}"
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
    if posterior is None and (result.is_shrunken or result.is_hidden.any()):
        # The columns `alpha` and `beta` only match a mixture's moments, and can be far off in the tails.
        return None
    if posterior is None:
        shapes = result["alpha"][result.known], result["beta"][result.known]
        posterior = Beta(*shapes) if result.size.whole else Gamma(*shapes)
    common = partial(Densities, result.beliefs(posterior), "beta" if result.size.whole else "gamma")
    # Under a learned prior the ratio is the rate over the expected rate. Otherwise it has no posterior.
    if "ratio" in result and result.is_shrunken:
        return common("ratio", result.ratio_title, PLAIN, _AT_ONE, 1.0, result["mean"] / result["ratio"])
    of_rate = partial(common, "mean", result.rate_title, result.scale)
    if comparator.has_no_sizes:
        return common("mean", "Estimated ratio to expected", PLAIN, _AT_ONE, 1.0)
    if "expected" in result:
        remark = "The upright line is the expected rate. The ratio's own limits come from an exact test."
        return of_rate(remark, comparator.expected_rate)
    if comparator.standard is None:
        return of_rate()
    return of_rate(f"The upright line is {comparator.centre_name}.", comparator.centres[comparator.strata])
