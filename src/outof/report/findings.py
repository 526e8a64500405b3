"""What a result says, in the plain words that open its report."""

from typing import Any, NamedTuple

import numpy as np

from outof.analyses.compare.columns import BETTER, UNDECIDED, WORSE
from outof.data.sizes import EXPOSURE
from outof.plot.listings import control_rows, echoes, estimate_of, leading_rows, metric_title, signed
from outof.plot.marks import PLAIN, amount, expectation, loss, span
from outof.plot.recovering import Model
from outof.plot.results import Result, first_rows, highest
from outof.wording import counted

_EXAMPLES = 3


class Finding(NamedTuple):
    headline: str
    meaning: str
    examples: list[str]


def finding_of(model: Model) -> Finding:
    result = model.result
    if not result.known.any() or (result.kind == "ratings" and np.isnan(result["rank"]).all()):
        return Finding("There is nothing to estimate", "No row of this table has figures.", [])
    return _BY_KIND[result.kind](model)


def _how_many(chosen: Any) -> int:
    return int(np.count_nonzero(chosen))


def _false_share(result: Result) -> str:
    fdr = result.options.get("fdr")
    return f"at most {100 * fdr:.12g}%" if isinstance(fdr, float) else "a small share"


def _estimates(model: Model, rows: Any, name: str, show: Any) -> list[str]:
    """`North: 33.3% (95% interval 10.9% to 61.0%), from 3 out of 10.`"""
    result, prefix = model.result, "" if name in ("mean", "observed") else f"{name}_"
    figures = zip(*result.figures(rows, name, f"{prefix}lower", f"{prefix}upper"), strict=True)
    if "count" in result:
        sources = result.counts(rows)
    else:
        sources = [counted(int(total), "vote") for total in result["total"][rows]]
    return [
        f"{label}: {show(value)} ({model.interval_title} {span(show, *ends) or 'unknown'}), from {source}."
        for label, (value, *ends), source in zip(result.labels(rows), figures, sources, strict=True)
    ]


def _rates(model: Model) -> Finding:
    result, name = model.result, estimate_of(model.result)
    show = PLAIN.show if name == "ratio" else result.scale.show
    unit = "" if result.size.whole else f" Rates are {result.rate_title.replace('Events', 'events', 1)}."
    tested = _how_many(result["p_value"] >= 0) if "p_value" in result else 0
    if not tested:
        name, show, known = "mean", result.scale.show, _how_many(result.known)
        rows = highest(result["mean"], known)[[0, -1]] if known > 1 else np.flatnonzero(result.known)
        lowest, top = show(result["mean"][rows[-1]]), show(result["mean"][rows[0]])
        if known == 1:
            meaning = f"The interval says how far off that may be.{unit}"
            return Finding(f"The rate is about {top}", meaning, _estimates(model, rows, name, show))
        return Finding(
            f"Rates run from {lowest} to {top} in {known:,} groups",
            "No group was tested, so none is flagged. Small groups reach the extremes by luck, so read each "
            f"estimate with its interval.{unit}",
            _estimates(model, rows, name, show),
        )
    standard = model.centre_name if model.standard else "the standard"
    if isinstance(model.standard, float):
        standard += f" of {result.scale.tick(model.standard, 9)}"
    elif model.standard == "rest":
        standard = "the other groups" + (f" with the same {model.level_name}" if model.within else "")
    flags, above = _how_many(result.flagged), _how_many(result.holds("flag", "above"))
    if not flags:
        headline = f"None of {tested:,} groups stands out" if tested > 1 else "The group does not stand out"
        meaning = (
            f"Luck could explain every difference from {standard}. That does not show that there is none."
        )
        return Finding(headline, meaning + unit, [])
    sides = [(above, "higher"), (flags - above, "lower")]
    which = " and ".join(f"{counted(number, 'is', 'are')} {side}" for number, side in sides if number)
    rows = leading_rows(result, min(flags, _EXAMPLES))
    return Finding(
        f"{flags:,} of {counted(tested, 'group')} {'stands' if flags == 1 else 'stand'} out",
        f"{which} than {standard}, by more than luck explains. On average, {_false_share(result)} of such "
        f"flags are false. A flag is a reason to look closer, and says nothing of the cause.{unit}",
        _flagged(model, rows),
    )


def _flagged(model: Model, rows: Any) -> list[str]:
    result, show = model.result, model.result.scale.show
    if "expected" in result:
        against = [f", where {expectation(count)} were expected" for count in result["expected"][rows]]
    elif model.standard == "rest":
        against = [f", against {show(rate)} overall" for rate in model.centres[model.levels[rows]]]
    else:
        against = [""] * len(rows)
    parts = zip(result.labels(rows), result.counts(rows), result["observed"][rows], against, strict=True)
    return [f"{label}: {counts} ({show(rate)}){other}." for label, counts, rate, other in parts]


def _compare(model: Model) -> Finding:
    result, controls = model.result, control_rows(model.result)
    better, worse, undecided = (result.holds("verdict", word) for word in (BETTER, WORSE, UNDECIDED))
    compared, decided = better | worse | undecided, better | worse
    if not compared.any():
        return Finding("There is nothing to compare yet", "A comparison needs cases in two arms.", [])
    rows = highest(decided.astype(float), _EXAMPLES, compared)
    arms, show, lines = result.labels(rows), signed(result), []
    for arm, row in zip(arms, rows, strict=True):
        control = result.labels([controls[row]], result.keys[-1:])[0] if controls[row] >= 0 else "its control"
        claim = f"{arm} is {'better' if better[row] else 'worse'} than {control}"
        lift, *ends = result.figures(row, "lift", "lift_lower", "lift_upper")
        size = f"A lift of {show(lift)} ({model.interval_title} {span(show, *ends)})." if lift == lift else ""
        lines.append((claim if decided[row] else f"No verdict yet on {arm} against {control}", size))
    meaning = "A verdict holds however often the experiment was looked at."
    meaning += " Undecided does not mean equal." if undecided.any() else ""
    if direction := result.options.get("better"):
        meaning = f"A {direction} rate is better. {meaning}"
    if _how_many(compared) == 1:
        return Finding(lines[0][0], f"{lines[0][1]} {meaning}", [])
    tally = (
        f"{_how_many(better):,} better, {_how_many(worse):,} worse and {_how_many(undecided):,} undecided."
    )
    return Finding(
        f"{f'{_how_many(decided):,}' if decided.any() else 'None'} of {_how_many(compared):,} comparisons "
        f"{'have' if _how_many(decided) > 1 else 'has'} a verdict",
        f"{tally} {meaning}",
        [f"{claim}. {size}" for claim, size in lines],
    )


def _slices(model: Model) -> Finding:
    result, show, metric = model.result, model.result.scale.show, metric_title(model.result)
    is_overall = result.holds("slice", "overall")
    tested, flagged = ~is_overall & (result["q_value"] >= 0), ~is_overall & result.flagged
    findings, other = flagged & ~echoes(result), "versus" if "versus" in result else "rest"
    overall = np.flatnonzero(is_overall & result.known)
    meaning = ""
    if len(overall) == 1:
        meaning = f"The overall {metric} is {show(result['observed'][overall[0]])}"
        if other == "versus" and (theirs := show(result[other][overall[0]])):
            verdict = result.texts("flag", overall)[0]
            meaning += f", and the other model's {theirs}: "
            meaning += f"this model is {verdict}" if verdict else "neither is shown to be better"
        meaning += ". "
    if not tested.any():
        return Finding(
            "No slice was tested", meaning, _estimates(model, overall[:_EXAMPLES], "observed", show)
        )
    claim = "really different between the models" if other == "versus" else "really worse than the rest"
    slices, flags = counted(_how_many(tested), "slice"), _how_many(flagged)
    if not flags:
        return Finding(
            f"None of {slices} is shown to be {claim}", f"{meaning}Luck could explain each gap.", []
        )
    if repeats := flags - _how_many(findings):
        meaning += (
            f"There {'is' if flags - repeats == 1 else 'are'} {counted(flags - repeats, 'finding')}, and "
        )
        meaning += (
            f"{counted(repeats, 'echo', 'echoes')}: slices flagged only for rows shared with a finding. "
        )
    rows, whom = np.flatnonzero(findings)[:_EXAMPLES], "the other model" if other == "versus" else "the rest"
    parts = zip(result.labels(rows), *result.figures(rows, "observed", other), strict=True)
    return Finding(
        f"{flags:,} of {slices} {'is' if flags == 1 else 'are'} {claim}",
        f"{meaning}On average, {_false_share(result)} of such flags are false.",
        [f"{label}: {show(own)}, against {show(theirs)} for {whom}." for label, own, theirs in parts],
    )


def _shares(model: Model) -> Finding:
    result, show = model.result, model.result.scale.show
    groups, categories = result.groups, result.codes(["category"])
    meaning = "Each share is estimated from the counts, and its interval says how far off that may be."
    mean, names = np.nan_to_num(result["mean"]), first_rows(categories)
    largest = np.zeros(groups.max() + 1)
    np.maximum.at(largest, groups, mean)
    leads = (mean == largest[groups]) & (result["total"] > 0)
    leads &= np.bincount(groups, leads)[groups] == 1
    if not leads.any():
        return Finding("No one category has the largest share", meaning, [])
    wins = np.bincount(categories, leads)
    leader = f"“{result.labels(names[[wins.argmax()]], ['category'])[0]}”"
    if len(largest) > 1:
        return Finding(
            f"{leader} has the largest share in {wins.max():,.0f} of {len(largest):,} groups", meaning, []
        )
    examples = _estimates(model, highest(mean, _EXAMPLES), "mean", show)
    return Finding(f"{leader} has the largest share, about {show(mean.max())}", meaning, examples)


def _ratings(model: Model) -> Finding:
    result = model.result
    rows, show = (
        highest(-result["rank"], _EXAMPLES, result.known),
        result.typical_scale(EXPOSURE, "rating").show,
    )
    meaning = (
        "Ranks follow the lower limit, so that a few lucky votes cannot win. Where intervals overlap, the "
        "order is not settled."
    )
    headline = f"“{result.labels(rows)[0]}” ranks first of {_how_many(result.known):,}"
    if len(result) == 1:
        headline = f"The rating is about {show(result['rating'][0])}"
    return Finding(headline, meaning, _estimates(model, rows, "rating", show))


def _losses(model: Model) -> Finding:
    result = model.result
    portfolios, period, mean = result.codes(result.keys), result["return_period"], result["annual_mean"]
    years = period[np.argmin(np.where(result.known, np.abs(np.log(period / 100)), np.inf))]
    rows = highest(mean, _EXAMPLES, result.known & (period == years))
    once, first = f"in {years:,.7g} years", rows[0]
    caution = "These figures are only as good as the events' frequencies and losses."
    if not portfolios.any():
        layer = (
            f", of which the layer takes {amount(result['layer_loss'][first])}"
            if "layer_loss" in result
            else ""
        )
        return Finding(
            f"Once {once}, a year's losses pass {loss(result['aep'][first])}",
            f"The average year loses {amount(mean[first])}{layer}. Once {once}, a single event passes "
            f"{loss(result['oep'][first])}. {caution}",
            [],
        )
    parts = zip(result.labels(rows), *result.figures(rows, "annual_mean", "aep"), strict=True)
    return Finding(
        f"“{result.labels(rows)[0]}” has the highest average loss of {portfolios.max() + 1:,} portfolios",
        f"Average losses can be added up across portfolios, but those of bad years cannot. {caution}",
        [
            f"{label}: {amount(usual)} a year, and over {loss(bad)} once {once}."
            for label, usual, bad in parts
        ],
    )


_BY_KIND = {
    "rates": _rates,
    "compare": _compare,
    "slices": _slices,
    "shares": _shares,
    "ratings": _ratings,
    "losses": _losses,
}
