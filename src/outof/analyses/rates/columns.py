"""The columns of `rates`, from the gathered groups."""

from typing import Any

import numpy as np

from outof.analyses.rates.comparing import Comparing
from outof.analyses.rates.estimates import Estimating
from outof.analyses.rates.evidence import Evidence, evidence_of, spread
from outof.analyses.rates.forecasts import forecast_sizes
from outof.analyses.rates.gathered import Gathered
from outof.analyses.remembering import fitted
from outof.checks import Mask
from outof.data.arrays import whole_numbers
from outof.errors import InputError
from outof.inference.rates.intervals import effective_interval
from outof.inference.rates.priors import NAMED, NO_POSTERIOR_ADVICE, is_learned
from outof.notes import tell
from outof.wording import counted, option, quoted

_BELIEFS = ("mean", "std", "lower", "upper", "alpha", "beta")
_PRIORS = ("prior_mean", "prior_strength")
_RATIOS = ("ratio", "ratio_lower", "ratio_upper")
_RANKS = ("rank", "rank_lower", "rank_upper")
_FORECASTS = ("next_lower", "next_upper")


def output_names(comparing: Comparing, *, has_forecast: bool) -> list[str]:
    counting, size = comparing.counting, comparing.counting.size.name
    parts = [
        (("count", size, "missing"), True),
        (("effective_count", f"effective_{size}"), counting.is_sampled),
        (("observed", *_BELIEFS), True),
        (_PRIORS, is_learned(comparing.chosen_prior)),
        (("expected", *_RATIOS), counting.expected is not None),
        (("p_above",), comparing.gives_p_above),
        (("p_value", "q_value", "flag"), comparing.tests),
        (_RANKS, comparing.rank),
        (_FORECASTS, has_forecast),
    ]
    return [name for names, wanted in parts if wanted for name in names]


def rate_columns(
    gathered: Gathered, estimating: Estimating, comparing: Comparing, forecast: float | str | None
) -> dict[str, Any]:
    """At least the columns that `output_names` lists."""
    size, (count, amount, missing) = estimating.size, gathered.groups.counts
    evidence = evidence_of(gathered, comparing.counting, estimating.level)
    with np.errstate(invalid="ignore"):
        observed = evidence.count / evidence.size
    columns = {
        "count": count.astype(np.int64),
        size.name: amount.astype(np.int64 if size.whole else float),
        "missing": missing.astype(np.int64),
        "effective_count": evidence.count,
        f"effective_{size.name}": evidence.size,
        "observed": observed,
    }
    known, comparable = _known(gathered, evidence, estimating), _comparable(gathered, evidence, comparing)
    belief, estimates = _beliefs(gathered, evidence.of(known), estimating, comparing)
    fitted(posterior=belief, strata=list(gathered.within))
    columns |= {name: spread(values, known) for name, values in estimates.items()}

    def beliefs_of(chosen: Mask) -> Any:
        return belief if chosen[known].all() else belief[chosen[known]]

    if evidence.expected_rate is not None:
        columns["expected"] = gathered.groups.sums["expected"]
        ratios = _ratios(evidence, comparable, estimating, columns)
        columns |= {name: spread(values, comparable) for name, values in zip(_RATIOS, ratios, strict=True)}
    if comparing.tests:
        from outof.analyses.rates.flags import flag_columns

        flags, standard = flag_columns(evidence, comparing, is_part=gathered.is_part)
        columns |= flags
        if comparing.gives_p_above:
            chosen = known & ~np.isnan(standard)
            rate = comparing.threshold if isinstance(comparing.threshold, float) else standard[chosen]
            columns["p_above"] = spread(beliefs_of(chosen).sf(rate), chosen)
    if comparing.rank:
        from outof.inference.empirical_bayes.ranking import ranks

        groups = evidence.of(comparable)
        options = {"levels": groups.level, "expected": groups.expected_rate, "level": estimating.level}
        for name, values in zip(_RANKS, ranks(beliefs_of(comparable), **options), strict=True):
            columns[name] = whole_numbers(spread(values, comparable))
    if forecast is not None:
        sizes = (
            forecast_sizes(gathered.groups) if isinstance(forecast, str) else np.full(len(known), forecast)
        )
        gathered.refuse_above(sizes, size, "forecast")
        chosen = known & ~np.isnan(sizes)
        limits = estimating.forecast(beliefs_of(chosen), sizes[chosen])
        for name, values in zip(_FORECASTS, limits, strict=True):
            columns[name] = whole_numbers(spread(values, chosen))
    return columns


def _known(gathered: Gathered, evidence: Evidence, estimating: Estimating) -> Mask:
    """The groups that have a posterior."""
    count, size = evidence.count, evidence.size
    # A group whose rows were all left out is unknown. One that truly had no case gets the prior.
    counted_at_all: Mask = (size > 0) | (gathered.groups.counts.missing == 0)
    if is_learned(estimating.prior):
        return counted_at_all
    known: Mask = counted_at_all & estimating.can_estimate(size)
    if number := int(np.count_nonzero(counted_at_all) - np.count_nonzero(known)):
        tell(
            f"{gathered.source.name}: {counted(number, 'group has', 'groups have')} no exposure, so no "
            "estimates. A prior stated as two shapes would give some."
        )
    improper = known & ~estimating.has_posterior(count, size)
    if improper.any():
        raise InputError(f"{gathered.report(improper)}\n{NO_POSTERIOR_ADVICE}")
    return known


def _comparable(gathered: Gathered, evidence: Evidence, comparing: Comparing) -> Mask:
    """The groups that can have a ratio or a rank."""
    has_cases: Mask = evidence.size > 0
    if evidence.expected_rate is None:
        return has_cases
    unexpected: Mask = has_cases & (evidence.expected_rate == 0)
    if unexpected.any():
        found = f"{gathered.report(unexpected)}\n{quoted(comparing.counting.expected)} expects no event there"
        if comparing.learns:
            raise InputError(
                f"{found}, which no learned prior can fit. Give it more digits, or use {option('drop')}."
            )
        tell(f"{found}, so there is no ratio and no test.")
    return has_cases & ~unexpected


def _beliefs(
    gathered: Gathered, groups: Evidence, estimating: Estimating, comparing: Comparing
) -> tuple[Any, dict[str, Any]]:
    """The one posterior that every estimate comes from, and its own columns."""
    count, size = groups.count, groups.size
    if not is_learned(estimating.prior):
        belief = matched = estimating.posterior(count, size)
        limits = estimating.limits(count, size, effective=comparing.counting.is_sampled)
        priors = {}
    elif len(count):
        from outof.analyses.rates.learned import learned_beliefs

        belief, *shapes, learned = learned_beliefs(groups, comparing, gathered.name_level)
        fitted(learned=learned)
        matched, limits = belief.matched(), belief.interval(estimating.level, side=estimating.side)
        priors = dict(zip(_PRIORS, shapes, strict=True))
    else:
        return NAMED["uniform"].update(count, count), {name: np.zeros(0) for name in (*_BELIEFS, *_PRIORS)}
    # The shapes are read-only, and pandas would pass that on to the caller.
    values = matched.mean(), matched.std(), *limits, matched.alpha.copy(), matched.beta.copy()
    return belief, dict(zip(_BELIEFS, values, strict=True)) | priors


def _ratios(evidence: Evidence, chosen: Mask, estimating: Estimating, columns: dict[str, Any]) -> list[Any]:
    """The rate over the expected one: by a learned posterior, or else as observed, with exact limits."""
    groups = evidence.of(chosen)
    if is_learned(estimating.prior):
        return [columns[name][chosen] / groups.expected_rate for name in ("mean", "lower", "upper")]
    expected = groups.expected_rate * groups.size
    options: dict[str, Any] = {
        "level": estimating.level,
        "side": estimating.side,
        "method": "clopper-pearson",
    }
    return [groups.count / expected, *effective_interval(groups.count, expected, exposure=True, **options)]
