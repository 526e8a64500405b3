"""What a result of `rates` says: which groups are unusual or stand out, or else how far the rates range."""

import numpy as np

from outof.analyses.rates.comparator import SIGNIFICANT, Comparator
from outof.analyses.rates.result import RatesResult
from outof.checks import FloatArray, Integers, Mask
from outof.views.formatting import PLAIN, significance
from outof.views.result import Estimates, highest, how_many
from outof.views.summary import MOST_FINDINGS, NO_ANSWER, Answer, Order, and_more, tie
from outof.wording import counted

_NO_CAUSE = "is a reason to look closer, and says nothing of the cause."


def answer_of(comparator: Comparator, order: Order) -> Answer:
    result = comparator.result
    if not result.known.any():
        return NO_ANSWER
    if not comparator.tested:
        answer = _range(result, comparator.estimate)
    elif not result.flagged.any():
        answer = _no_flags(comparator, order)
    else:
        answer = (_unusual if comparator.is_overdispersed else _flags)(comparator, order)
    if "adjusted" in result:
        answer = answer._replace(meaning=answer.meaning + _adjustment(comparator))
    return answer


def _adjustment(comparator: Comparator) -> str:
    from outof.analyses.rates.case_mix_views import adjusted_for, standard_title

    result, rates = comparator.result, comparator.result["adjusted"]
    if comparator.estimate != "adjusted":
        return f" The expected counts allow for {adjusted_for(result)} (risk adjustment)."
    standard = standard_title(result.options["standard"])
    words = f" Adjusted rates are standardised by {adjusted_for(result)} to {standard}"
    if not comparator.tested or how_many(rates >= 0) < 2:
        return f"{words}."
    lowest, top = float(np.nanmin(rates)), float(np.nanmax(rates))
    return f"{words}, and run from {result.scale.show(lowest)} to {result.rate(top)}."


def _range(result: RatesResult, estimate: str) -> Answer:
    name = estimate if estimate == "adjusted" and (result[estimate] >= 0).any() else "mean"
    values, known = telling_estimates(result, name), how_many(result[name] >= 0)
    rows = np.array([np.nanargmax(values), len(values) - 1 - np.nanargmin(values[::-1])])[:known]
    estimates = result.estimates(rows, name, result.scale.show)
    top, lowest, noun = result.rate(estimates.value[0]), estimates.shown[-1], result.noun
    limits = "interval" if result.side == "both" else "limit"
    if known == 1:
        return Answer(
            f"The {'adjusted ' * (name != 'mean')}rate is about {top}",
            f"The {result.interval_title} shows how far the true rate may be from this estimate.",
            estimates.sentences(result.interval_title),
        )
    luck = (
        "Each is moved toward the typical rate, the more so the fewer its cases (shrinkage). Read"
        if result.is_shrunken and name == "mean"
        else "Those from few cases reach the extremes by luck, so read"
    )
    return Answer(
        f"Rates run from {lowest} to {top} in {noun.in_full(known)}",
        f"These are estimates of the true rates. {luck} each with its {limits}. "
        f"No {noun.one} was tested, so none is flagged.",
        as_ends(estimates, values).sentences(result.interval_title),
    )


def as_ends(estimates: Estimates, values: FloatArray) -> Estimates:
    """Two rows, labelled as the highest of the values and the lowest."""
    ends = zip(("highest", "lowest"), estimates.labels, estimates.rows, strict=True)
    return estimates._replace(labels=[f"The {end} is {label}{tie(values, row)}" for end, label, row in ends])


def telling_estimates(result: RatesResult, name: str) -> FloatArray:
    """With NaN for groups without cases, whose estimate is only the prior's, if any other has one."""
    values = np.where(result[result.size.name] > 0, result[name], np.nan)
    return values if (values >= 0).any() else result[name]


def _standard(comparator: Comparator) -> str:
    result = comparator.result
    if isinstance(comparator.standard, float):
        return f"the threshold of {result.scale.tick(comparator.standard, 9)}{result.rate_unit}"
    if comparator.standard == "rest":
        same = f" with the same {comparator.stratum_name}" * bool(comparator.within)
        return f"the other {result.noun.many}{same}"
    return "the standard" if comparator.standard is None else comparator.centre_name


def _sides(result: RatesResult, column: str, chosen: Mask) -> str:
    above = how_many(result.holds(column, "above"))
    sides = [(above, "higher"), (how_many(chosen) - above, "lower")]
    return " and ".join(
        f"{result.noun.counted(number)} {'is' if number == 1 else 'are'} {side}"
        for number, side in sides
        if number
    )


def _no_flags(comparator: Comparator, order: Order) -> Answer:
    result, noun = comparator.result, comparator.result.noun
    tested, standard, p_value = comparator.tested, _standard(comparator), comparator.table_p_value
    headline = (
        f"None of {noun.in_full(tested)} stands out" if tested > 1 else f"The {noun.one} does not stand out"
    )
    if p_value is None or p_value >= SIGNIFICANT:
        claim = (
            f"No {noun.one} is shown to differ" if p_value is None else "Luck could explain every difference"
        )
        meaning = (
            f"{claim} from {standard}. A real difference may still be too small to show in these counts."
        )
        rows = order.first(min(tested, MOST_FINDINGS))
        if tested > 1 and result["p_value"][rows[0]] < 1:
            meaning += (
                f" The nearest to a flag is “{result.labels(rows)[0]}”{tie(result['p_value'], rows[0])}."
            )
        return Answer(headline, meaning, and_more(_findings(comparator, rows), tested, "not flagged"))
    shown, rows = significance(p_value), _ends(comparator)
    return Answer(
        f"{headline}, but together they differ",
        f"No one {noun.one} is shown to differ from {standard}, but taken together they differ by more than "
        f"luck explains (p {shown.replace('<', '< ') if '<' in shown else '= ' + shown})."
        f"{_spread(comparator)}{_extremes(comparator, rows)}",
        _findings(comparator, rows),
    )


def _flags(comparator: Comparator, order: Order) -> Answer:
    result = comparator.result
    flags = how_many(result.flagged)
    return Answer(
        f"{flags:,} of {result.noun.in_full(comparator.tested)} {'stands' if flags == 1 else 'stand'} out",
        f"{_sides(result, 'flag', result.flagged)} than {_standard(comparator)}, by more than luck "
        f"explains. On average, {result.false_share} of such flags are false (the false discovery rate). "
        f"A flag {_NO_CAUSE}",
        and_more(_findings(comparator, order.first(min(flags, MOST_FINDINGS))), flags, "flagged"),
    )


def _unusual(comparator: Comparator, order: Order) -> Answer:
    result, noun = comparator.result, comparator.result.noun
    unusual, flags = how_many(comparator.leading), how_many(result.flagged)
    groups = noun.in_full(comparator.tested)
    flagged = f"{counted(flags, 'is', 'are')} flagged"
    differ = (
        f"{'differs' if flags == 1 else 'differ'} from {_standard(comparator)} by more than luck explains"
    )
    spread = f"But ordinary {noun.many} differ too (overdispersion).{_spread(comparator)}"
    if not unusual:
        rows = _ends(comparator)
        others = flags - how_many(result.flagged[rows])
        return Answer(
            f"None of {groups} is unusual, though {flagged}",
            f"The flagged {noun.one if flags == 1 else noun.many} {differ}. {spread} Unusual means clearly "
            f"beyond that ordinary spread, and none is shown to be.{_extremes(comparator, rows)}",
            and_more(_findings(comparator, rows), len(rows) + others, "flagged"),
        )
    if flags > unusual:
        spread = f"In all, {flagged}: they {differ}. {spread}"
    else:
        spread = f"The others differ by more than luck explains too (overdispersion).{_spread(comparator)}"
    return Answer(
        f"{unusual:,} of {groups} {'is' if unusual == 1 else 'are'} unusual",
        f"{_sides(result, 'unusual', comparator.leading)} than the ordinary spread between {noun.many} "
        f"explains. {spread} On average, {result.false_share} of those called unusual are false findings. "
        f"Each {_NO_CAUSE}",
        and_more(_findings(comparator, order.first(min(unusual, MOST_FINDINGS))), unusual, "unusual"),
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
    where = f" for “{result.labels(row, comparator.within)[0]}”" if strata.any() else ""
    if risk is None:
        what = f"rates from {result.scale.show(ends[0])} to {result.rate(ends[1])}"
    else:
        what = f"from {PLAIN.show(ends[0])} to {PLAIN.show(ends[1])} times the expected rate"
    return f" With luck taken out, nine in ten ordinary {result.noun.many}{where} have {what}."


def _ends(comparator: Comparator) -> Integers:
    """The most clearly high row and the most clearly low. Limits choose them, lest tiny groups win."""
    tested, (lower, upper) = comparator.result["p_value"] >= 0, _limits(comparator)
    top = highest(lower, 1, tested)
    return np.append(top, highest(-upper, 1, tested & (np.arange(len(tested)) != top)))


def _limits(comparator: Comparator) -> tuple[FloatArray, FloatArray]:
    result, has_ratio = comparator.result, "ratio" in comparator.result
    if result.side == "both":
        return result.limits("ratio" if has_ratio else "mean")
    seen = result.likely_rates / (comparator.expected_rate if has_ratio else 1)
    return seen, seen


def _extremes(comparator: Comparator, rows: Integers) -> str:
    result = comparator.result

    def observed(row: int) -> str:
        if result.is_hidden[row]:
            return "its count hidden"
        if "ratio" in result:
            return f"{PLAIN.show(comparator.observed_ratio[row])} times the expected count"
        return result.rate(result["observed"][row])

    parts = zip(result.labels(rows), _limits(comparator), rows.tolist(), strict=True)
    high, low = (f"“{label}” ({observed(row)}){tie(limits, row)}" for label, limits, row in parts)
    return f" The most clearly high is {high}, and the most clearly low is {low}."


def _findings(comparator: Comparator, rows: Integers) -> list[str]:
    result = comparator.result
    states = [
        {"above": "unusually high", "below": "unusually low"}.get(unusual)
        or {"above": "flagged high", "below": "flagged low"}.get(flag, "not flagged")
        for flag, unusual in zip(
            result.texts("flag", rows),
            result.texts("unusual", rows) if comparator.is_overdispersed else [""] * len(rows),
            strict=True,
        )
    ]
    parts = zip(result.labels(rows), states, comparator.counts(rows), rows.tolist(), strict=True)
    return [
        f"{label} is {state}: {counts}{_against(comparator, row)}." for label, state, counts, row in parts
    ]


def _against(comparator: Comparator, row: int) -> str:
    """What follows a row's counts: its rate, and the same figures for what it is set against."""
    result = comparator.result

    def bracketed(rate: float) -> str:
        return "" if comparator.has_no_sizes or np.isnan(rate) else f" ({result.rate(rate)})"

    words = bracketed(result["observed"][row])
    if "expected" in result:
        expected = expectation(result["expected"][row]) + bracketed(comparator.expected_rate[row])
        words += f", where {expected} were expected"
    elif comparator.standard == "rest" and comparator.has_all_groups:
        where = f"for that {comparator.stratum_name}" if comparator.strata.any() else "overall"
        words += f", against {result.rate(comparator.standards[row])} {where}"
    if "adjusted" in result and result["adjusted"][row] >= 0:
        words += f". Its adjusted rate is {result.rate(result['adjusted'][row])}"
    return words


def expectation(count: float) -> str:
    return f"{count:,.1f}" if count >= 1 else f"{count:.2g}"
