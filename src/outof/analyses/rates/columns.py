"""The columns of `rates`, from the groups' counts."""

from functools import partial
from typing import TYPE_CHECKING

import numpy as np
import pyarrow as pa

from outof.analyses.rates.estimator import Estimator
from outof.analyses.rates.group_counts import Evidence, GroupCounts, spread
from outof.analyses.rates.model import RatesModel
from outof.analyses.rates.options import RatesOptions
from outof.checks import FloatArray, Mask
from outof.data.arrays import whole_numbers
from outof.errors import InputError
from outof.inference.rates.intervals import effective_interval
from outof.inference.rates.priors import NAMED, NO_POSTERIOR_ADVICE
from outof.notes import note
from outof.wording import option, quoted

if TYPE_CHECKING:
    from outof.distributions.mixture import Belief
    from outof.inference.rates.hidden_counts import Bounds

_BELIEFS = ("mean", "std", "lower", "upper", "alpha", "beta")
_PRIORS = ("prior_mean", "prior_strength")
_RATIOS = ("ratio", "ratio_lower", "ratio_upper")
_CORRECTED = ("corrected", "corrected_lower", "corrected_upper")
_RANKS = ("rank", "rank_lower", "rank_upper")
_FORECASTS = ("next_lower", "next_upper")
_ADJUSTED = ("adjusted", "adjusted_lower", "adjusted_upper")
# The columns that `per` multiplies.
RATES = ("observed", "mean", "std", "lower", "upper", "prior_mean", *_ADJUSTED, *_CORRECTED)


def _gives_p_above(options: RatesOptions) -> bool:
    """No group is accused by a prior that nobody chose."""
    return options.tests and (options.prior is not None or options.learns)


def output_names(options: RatesOptions) -> list[str]:
    size = options.size.name
    parts = [
        (("count",), True),
        (("count_upper",), options.hidden is not None),
        ((size, "missing"), True),
        (("effective_count", f"effective_{size}"), options.is_sampled),
        (("observed", *_BELIEFS), True),
        (_CORRECTED, options.sensitivity is not None),
        (_PRIORS, options.has_learned_prior),
        (("expected", *_RATIOS), options.has_expected),
        (_ADJUSTED, bool(options.adjust)),
        (("p_above",), _gives_p_above(options)),
        (("p_value", "q_value", "flag"), options.tests),
        (("unusual",), options.finds_unusual),
        (_RANKS, options.rank),
        (_FORECASTS, options.forecast is not None),
        (("per",), options.per is not None),
    ]
    return [name for names, wanted in parts if wanted for name in names]


def rate_columns(
    groups: GroupCounts, options: RatesOptions, *, is_part: bool = False
) -> tuple[dict[str, FloatArray | pa.Array], RatesModel]:
    """At least the columns that `output_names` lists."""
    estimator, size, (count, amount, missing) = options.estimator(), options.size, groups.counts
    evidence, expected = _evidence(groups, options)
    with np.errstate(invalid="ignore"):
        observed = evidence.count / evidence.size
    kind = float if options.fractional else np.int64
    columns: dict[str, FloatArray | pa.Array] = {
        "count": count.astype(kind),
        size.name: amount.astype(kind if size.whole else float),
        "missing": missing.astype(np.int64),
        "effective_count": evidence.count,
        f"effective_{size.name}": evidence.size,
        "observed": observed,
        "expected": expected,
    }
    # A group's `own` evidence gives its rate. `evidence` is what sets it against its standard.
    bounds, own = None, evidence
    if options.hidden is not None:
        from outof.analyses.rates.hidden import bounds_of, least_accused

        bounds = bounds_of(groups, options)
        columns |= {"count": bounds.least.astype(kind), "count_upper": bounds.most.astype(kind)}
        observed[:] = np.where(bounds.is_hidden, np.nan, bounds.least / np.where(amount > 0, amount, np.nan))
        evidence = own = evidence._replace(count=(bounds.least + bounds.most) / 2)
    if options.adjust:
        from outof.analyses.rates.adjusted import (
            allowing_for_model,
            indirect_rates,
            learned_levels,
            prior_offsets,
        )

        evidence = allowing_for_model(evidence, groups.sums["doubt"], options)
        if options.learns:
            own = evidence._replace(expected_rate=prior_offsets(groups))
    known = _known(groups, own if bounds is None else own._replace(count=bounds.least), options, estimator)
    comparable = _comparable(groups, evidence, options)
    belief, model, estimates = _beliefs(
        groups, own.of(known), bounds and bounds.of(known), options, estimator
    )
    columns |= {name: spread(values, known) for name, values in estimates.items()}

    def beliefs_of(chosen: Mask) -> "Belief":
        return belief if chosen[known].all() else belief[chosen[known]]

    level = learned_levels(groups, columns["mean"]) if "expected_anywhere" in groups.sums.sums else 1.0
    if expected is not None:
        ratios = _ratios(evidence, bounds, comparable, options, columns)
        ratios = [values / np.broadcast_to(level, len(known))[comparable] for values in ratios]
        columns |= {name: spread(values, comparable) for name, values in zip(_RATIOS, ratios, strict=True)}
    if options.standard is not None:
        columns |= {name: groups.sums[name] for name in _ADJUSTED}
    elif options.adjust and evidence.expected_rate is not None:
        ratios, overall = [columns[name] for name in _RATIOS], groups.sums["overall"] * level
        found_rates = indirect_rates(ratios, evidence.expected_rate * level, overall, whole=size.whole)
        columns |= zip(_ADJUSTED, found_rates, strict=True)
    if options.tests:
        from outof.analyses.rates.flags import flag_columns
        from outof.analyses.rates.unusual import SpreadModel

        tested = evidence if bounds is None else least_accused(evidence, bounds, options)
        flags, standard, ordinary = flag_columns(
            tested, options, is_part=is_part, floor=bounds and bounds.floor
        )
        columns |= flags
        if ordinary is not None:
            model = SpreadModel(model.posterior, model.learned, spread=ordinary, strata=groups.strata)
        if _gives_p_above(options):
            chosen = known & ~np.isnan(standard)
            standard = standard if options.threshold is not None else standard * level
            rate = options.threshold if isinstance(options.threshold, float) else standard[chosen]
            columns["p_above"] = spread(beliefs_of(chosen).sf(rate), chosen)
    if options.sensitivity is not None:
        from outof.analyses.rates.corrected import corrected_rates

        # A prior that somebody chose has moved the limits, and so must move the rate.
        rate = observed if options.chosen_prior == "uniform" else columns["mean"]
        corrected = corrected_rates(
            rate, columns["lower"], columns["upper"], options, options.level, options.side
        )
        columns |= dict(zip(_CORRECTED, corrected, strict=True))
    if options.rank:
        from outof.inference.empirical_bayes.ranking import ranks

        some = evidence.of(comparable)
        found = ranks(
            beliefs_of(comparable), strata=some.stratum, expected=some.expected_rate, level=options.level
        )
        columns |= {
            name: whole_numbers(spread(each, comparable)) for name, each in zip(_RANKS, found, strict=True)
        }
    if options.forecast is not None:
        if isinstance(options.forecast, str):
            sizes = np.where(groups.sums["has_forecast"], groups.sums["forecast"], np.nan)
        else:
            sizes = np.full(len(known), estimator.next_size(options.forecast))
        groups.refuse_above(sizes, size, "forecast")
        chosen = known & ~np.isnan(sizes)
        for name, values in zip(
            _FORECASTS, estimator.forecast(beliefs_of(chosen), sizes[chosen]), strict=True
        ):
            columns[name] = whole_numbers(spread(values, chosen))
    return columns, model


def _evidence(groups: GroupCounts, options: RatesOptions) -> tuple[Evidence, FloatArray | None]:
    """Also each group's expected count."""
    (count, cases, _), expected, weight = groups.counts, groups.sums.sums.get("expected"), None
    size = cases
    if options.is_sampled:
        from outof.analyses.rates.sampling import effective_sample

        count, size, weight = effective_sample(groups.sums, options)
        # The weighted expected rate, applied to the cases as they were counted.
        expected = None if expected is None else expected * cases / np.where(weight > 0, weight, 1)
    expected_rate = None if expected is None else expected / np.where(cases > 0, cases, np.nan)
    if expected_rate is not None and options.size.whole:
        expected_rate = np.minimum(expected_rate, 1)
    return Evidence(count, size, groups.strata, expected_rate, weight), expected


def _known(groups: GroupCounts, evidence: Evidence, options: RatesOptions, estimator: Estimator) -> Mask:
    """The groups that have a posterior."""
    count, size = evidence.count, evidence.size
    # A group whose rows were all left out is unknown. One that truly had no case gets the prior.
    counted_at_all: Mask = (size > 0) | (groups.counts.missing == 0)
    if options.has_learned_prior:
        return counted_at_all
    known = counted_at_all & estimator.can_estimate(size)
    if number := int(np.count_nonzero(counted_at_all) - np.count_nonzero(known)):
        template = (
            "{table}: {groups:group has|groups have} no exposure, so no estimates. A prior stated as two "
            "shapes would give some."
        )
        note("no_exposure", template, table=groups.name, groups=number)
    improper = known & np.logical_not(estimator.has_posterior(count, size))
    if improper.any():
        raise InputError(f"{groups.report(improper)}\n{NO_POSTERIOR_ADVICE}")
    return known


def _comparable(groups: GroupCounts, evidence: Evidence, options: RatesOptions) -> Mask:
    """The groups that can have a ratio or a rank."""
    has_cases = evidence.size > 0
    if evidence.expected_rate is None:
        return has_cases
    unexpected: Mask = has_cases & (evidence.expected_rate == 0)
    if unexpected.any():
        found = (
            groups.report(unexpected)
            + f"\n{quoted(options.expected) if options.expected else 'The table'} expects no event there"
        )
        if options.learns and not options.adjust:
            raise InputError(
                f"{found}, which no learned prior can fit. Give it more digits, or use {option('drop')}."
            )
        note("nothing_expected", "{found}, so there is no ratio and no test.", found=found)
    return has_cases & (evidence.expected_rate > 0)


def _beliefs(
    groups: GroupCounts,
    evidence: Evidence,
    bounds: "Bounds | None",
    options: RatesOptions,
    estimator: Estimator,
) -> "tuple[Belief, RatesModel, dict[str, FloatArray]]":
    """The one posterior that every estimate comes from, and its own columns."""
    count, size = evidence.count, evidence.size
    belief: Belief
    priors: dict[str, FloatArray] = {}
    if not options.has_learned_prior and bounds is not None and bounds.is_hidden.any():
        from outof.analyses.rates.hidden import hidden_posterior

        belief = hidden_posterior(estimator, bounds, size)
        lower, upper = (estimator.limits(end, size, effective=options.fractional) for end in bounds[:2])
        matched, limits, model = belief.matched(), (lower[0], upper[1]), RatesModel(belief)
    elif not options.has_learned_prior:
        belief = matched = estimator.posterior(count, size)
        limits = estimator.limits(count, size, effective=options.is_sampled or options.fractional)
        model = RatesModel(belief)
    elif len(count):
        from outof.analyses.rates.learned import learned_beliefs

        belief, *shapes, learned = learned_beliefs(evidence, options, groups.name_stratum, bounds)
        matched, limits = belief.matched(), belief.interval(options.level, side=options.side)
        priors, model = dict(zip(_PRIORS, shapes, strict=True)), RatesModel(belief, learned)
    else:
        return (
            NAMED["uniform"].update(count, count),
            RatesModel(),
            {name: np.zeros(0) for name in (*_BELIEFS, *_PRIORS)},
        )
    # The shapes are read-only, and pandas would pass that on to the caller.
    values = matched.mean(), matched.std(), *limits, np.array(matched.alpha), np.array(matched.beta)
    return belief, model, dict(zip(_BELIEFS, values, strict=True)) | priors


def _ratios(
    evidence: Evidence,
    bounds: "Bounds | None",
    chosen: Mask,
    options: RatesOptions,
    columns: dict[str, FloatArray],
) -> list[FloatArray]:
    """The rate over the expected one: by a learned posterior, or else as observed, with exact limits."""
    count, size, _, expected_rate, _ = evidence.of(chosen)
    assert expected_rate is not None
    if options.has_learned_prior:
        return [columns[name][chosen] / expected_rate for name in ("mean", "lower", "upper")]
    exact = partial(
        effective_interval,
        exposure=not options.size.whole,
        level=options.level,
        side=options.side,
        method="clopper-pearson",
    )
    if bounds is None:
        return [rate / expected_rate for rate in (count / size, *exact(count, size))]
    # A hidden count has no observed rate. Its limits hold wherever in its range it lies.
    least, most, _ = bounds.of(chosen)
    rate = np.where(least < most, columns["mean"][chosen], count / size)
    return [each / expected_rate for each in (rate, exact(least, size)[0], exact(most, size)[1])]
