"""What a result of `rates` says: which groups are unusual or stand out, or else how far the rates range."""

import numpy as np

from outof.analyses.rates.comparator import SIGNIFICANT, Comparator
from outof.checks import Integers, Mask
from outof.views.formatting import PLAIN, significance
from outof.views.result import Result, highest, how_many
from outof.views.summary import MOST_FINDINGS, NO_ANSWER, Answer, Order
from outof.wording import counted

_NO_CAUSE = "is a reason to look closer, and says nothing of the cause."


def answer_of(comparator: Comparator, order: Order) -> Answer:
    result = comparator.result
    if not result.known.any():
        return NO_ANSWER
    if not comparator.tested:
        answer = _range(result, comparator.estimate)
    elif not result.flagged.any():
        answer = _no_flags(comparator)
    else:
        answer = (_unusual if comparator.is_overdispersed else _flags)(comparator, order)
    if "adjusted" in result:
        answer = answer._replace(meaning=answer.meaning + _adjustment(comparator))
    return answer


def _adjustment(comparator: Comparator) -> str:
    from outof.analyses.rates.case_mix_views import adjusted_for, standard_title

    result, rates = comparator.result, comparator.result["adjusted"]
    if comparator.estimate != "adjusted":
        return f" What was expected allows for {adjusted_for(result)}."
    standard = standard_title(result.options["standard"])
    words = f" Adjusted rates are standardised by {adjusted_for(result)} to {standard}"
    if not comparator.tested or how_many(rates >= 0) < 2:
        return f"{words}."
    lowest, highest_rate = (result.scale.show(float(end(rates))) for end in (np.nanmin, np.nanmax))
    return f"{words}, and run from {lowest} to {highest_rate}."


def _range(result: Result, estimate: str) -> Answer:
    name = estimate if estimate == "adjusted" and (result[estimate] >= 0).any() else "mean"
    mean, known = result[name], how_many(result[name] >= 0)
    rows = np.array([np.nanargmax(mean), len(mean) - 1 - np.nanargmin(mean[::-1])])[:known]
    estimates = result.estimates(rows, name, result.scale.show)
    findings = estimates.sentences(result.interval_title)
    top, lowest = estimates.shown[0], estimates.shown[-1]
    limits = "interval" if result.side == "both" else "limit"
    if known == 1:
        return Answer(
            f"The {'adjusted ' * (name != 'mean')}rate is about {top}",
            f"The {limits} says how far off that may be.",
            findings,
        )
    return Answer(
        f"Rates run from {lowest} to {top} in {known:,} groups",
        "No group was tested, so none is flagged. Small groups reach the extremes by luck, so read each "
        f"estimate with its {limits}.",
        findings,
    )


def _standard(comparator: Comparator) -> str:
    if isinstance(comparator.standard, float):
        return f"the threshold of {comparator.result.scale.tick(comparator.standard, 9)}"
    if comparator.standard == "rest":
        return "the other groups" + f" with the same {comparator.stratum_name}" * bool(comparator.within)
    return "the standard" if comparator.standard is None else comparator.centre_name


def _sides(result: Result, column: str, chosen: Mask) -> str:
    above = how_many(result.holds(column, "above"))
    sides = [(above, "higher"), (how_many(chosen) - above, "lower")]
    return " and ".join(f"{counted(number, 'is', 'are')} {side}" for number, side in sides if number)


def _no_flags(comparator: Comparator) -> Answer:
    tested, standard, p_value = comparator.tested, _standard(comparator), comparator.table_p_value
    headline = f"None of {tested:,} groups stands out" if tested > 1 else "The group does not stand out"
    if p_value is None or p_value >= SIGNIFICANT:
        claim = "No group is shown to differ" if p_value is None else "Luck could explain every difference"
        return Answer(headline, f"{claim} from {standard}. That does not show that there is none.")
    shown = significance(p_value)
    extremes, findings = _extremes(comparator)
    return Answer(
        f"{headline}, but together they differ",
        f"No one group is shown to differ from {standard}, but luck does not explain the table as a whole "
        f"(p {shown.replace('<', '< ') if '<' in shown else '= ' + shown}).{_spread(comparator)}{extremes}",
        findings,
    )


def _flags(comparator: Comparator, order: Order) -> Answer:
    result = comparator.result
    flags = how_many(result.flagged)
    return Answer(
        f"{flags:,} of {counted(comparator.tested, 'group')} {'stands' if flags == 1 else 'stand'} out",
        f"{_sides(result, 'flag', result.flagged)} than {_standard(comparator)}, by more than luck "
        f"explains. On average, {result.false_share} of such flags are false. A flag {_NO_CAUSE}",
        _findings(comparator, order.first(min(flags, MOST_FINDINGS))),
    )


def _unusual(comparator: Comparator, order: Order) -> Answer:
    result, groups, unusual = comparator.result, f"{comparator.tested:,} groups", how_many(comparator.leading)
    context = (
        f"The groups differ by more than luck explains, and {counted(how_many(result.flagged), 'is', 'are')} "
        f"flagged against {_standard(comparator)}.{_spread(comparator)}"
    )
    if not unusual:
        extremes, findings = _extremes(comparator)
        return Answer(
            f"None of {groups} is unusual",
            f"{context} None is shown to lie beyond that spread.{extremes}",
            findings,
        )
    return Answer(
        f"{unusual:,} of {groups} {'is' if unusual == 1 else 'are'} unusual",
        f"{_sides(result, 'unusual', comparator.leading)} than the ordinary spread between groups explains. "
        f"{context} On average, {result.false_share} of such findings are false. Each {_NO_CAUSE}",
        _findings(comparator, order.first(min(unusual, MOST_FINDINGS))),
    )


def _spread(comparator: Comparator) -> str:
    """How large the ordinary spread is, in the stratum with the most flags. It is empty if unknown."""
    result, model, strata = comparator.result, comparator.model, comparator.strata
    if model is None or not comparator.is_overdispersed:
        return ""
    fitted = model.spread.covers(model.strata) & (result["p_value"] >= 0)
    row = highest(np.bincount(strata, result.flagged)[strata], 1, fitted)
    risk = comparator.mean_risks[strata[row]] if "expected" in result else None
    ends = np.ravel(model.spread.ordinary_range(model.strata[row], risk, 0.9)) / (1 if risk is None else risk)
    lower, upper = map(result.scale.show if risk is None else PLAIN.show, ends)
    where = f" for “{result.labels(row, comparator.within)[0]}”" if strata.any() else ""
    what = "rates" if risk is None else "ratios"
    return f" With luck taken out, nine in ten ordinary groups{where} have {what} from {lower} to {upper}."


def _extremes(comparator: Comparator) -> tuple[str, list[str]]:
    """A sentence on the range, and findings for its ends. Limits choose those, lest tiny groups win."""
    result, has_ratio = comparator.result, "ratio" in comparator.result
    tested, seen = (
        result["p_value"] >= 0,
        result.likely_rates / (comparator.expected_rate if has_ratio else 1),
    )
    lower, upper = result.limits("ratio" if has_ratio else "mean") if result.side == "both" else (seen, seen)
    top = highest(lower, 1, tested)
    rows = np.append(top, highest(-upper, 1, tested & (np.arange(len(result)) != top)))
    show, what = (PLAIN.show, "ratios") if has_ratio else (result.scale.show, "rates")
    values = (
        "its count hidden" if hidden else show(value)
        for hidden, value in zip(result.is_hidden[rows], seen[rows], strict=True)
    )
    high, low = (f"“{label}” ({value})" for label, value in zip(result.labels(rows), values, strict=True))
    seen = seen[tested & ~result.is_hidden]
    span = f" Observed {what} run from {show(seen.min())} to {show(seen.max())}." if len(seen) else ""
    return (
        f"{span} The most clearly high is {high}, and the most clearly low is {low}.",
        _findings(comparator, rows),
    )


def _findings(comparator: Comparator, rows: Integers) -> list[str]:
    result, show = comparator.result, comparator.result.scale.show
    if "expected" in result:
        against = [f", where {expectation(count)} were expected" for count in result["expected"][rows]]
    elif comparator.standard == "rest" and comparator.has_all_groups:
        against = [f", against {show(rate)} overall" for rate in comparator.centres[comparator.strata[rows]]]
    else:
        against = [""] * len(rows)
    rates = [
        "" if comparator.has_no_sizes or np.isnan(rate) else f" ({show(rate)})"
        for rate in result["observed"][rows]
    ]
    if "adjusted" in result:
        adjusted = [f"; adjusted, {show(rate)}" * bool(rate >= 0) for rate in result["adjusted"][rows]]
        against = [first + second for first, second in zip(against, adjusted, strict=True)]
    parts = zip(result.labels(rows), comparator.counts(rows), rates, against, strict=True)
    return [f"{label}: {counts}{rate}{other}." for label, counts, rate, other in parts]


def expectation(count: float) -> str:
    return f"{count:,.1f}" if count >= 1 else f"{count:.2g}"
