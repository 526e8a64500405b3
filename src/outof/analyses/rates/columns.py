"""The columns of `rates`, from the groups' counts."""

from typing import TYPE_CHECKING

import numpy as np
import pyarrow as pa

from outof.analyses.analysis import Model
from outof.analyses.rates.estimator import Estimator
from outof.analyses.rates.group_counts import Evidence, GroupCounts, spread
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

_BELIEFS = ("mean", "std", "lower", "upper", "alpha", "beta")
_PRIORS = ("prior_mean", "prior_strength")
_RATIOS = ("ratio", "ratio_lower", "ratio_upper")
_CORRECTED = ("corrected", "corrected_lower", "corrected_upper")
_RANKS = ("rank", "rank_lower", "rank_upper")
_FORECASTS = ("next_lower", "next_upper")


def _gives_p_above(options: RatesOptions) -> bool:
    """No group is accused by a prior that nobody chose."""
    return options.tests and (options.prior is not None or options.learns)


def output_names(options: RatesOptions) -> list[str]:
    size = options.size.name
    parts = [
        (("count", size, "missing"), True),
        (("effective_count", f"effective_{size}"), options.is_sampled),
        (("observed", *_BELIEFS), True),
        (_CORRECTED, options.sensitivity is not None),
        (_PRIORS, options.has_learned_prior),
        (("expected", *_RATIOS), options.expected is not None),
        (("p_above",), _gives_p_above(options)),
        (("p_value", "q_value", "flag"), options.tests),
        (("unusual",), options.finds_unusual),
        (_RANKS, options.rank),
        (_FORECASTS, options.forecast is not None),
    ]
    return [name for names, wanted in parts if wanted for name in names]


def rate_columns(
    groups: GroupCounts, options: RatesOptions, *, is_part: bool = False
) -> tuple[dict[str, FloatArray | pa.Array], Model]:
    """At least the columns that `output_names` lists."""
    estimator, size, (count, amount, missing) = options.estimator(), options.size, groups.counts
    evidence, expected = _evidence(groups, options)
    with np.errstate(invalid="ignore"):
        observed = evidence.count / evidence.size
    columns: dict[str, FloatArray | pa.Array] = {
        "count": count.astype(np.int64),
        size.name: amount.astype(np.int64 if size.whole else float),
        "missing": missing.astype(np.int64),
        "effective_count": evidence.count,
        f"effective_{size.name}": evidence.size,
        "observed": observed,
        "expected": expected,
    }
    known, comparable = _known(groups, evidence, options, estimator), _comparable(groups, evidence, options)
    belief, model, estimates = _beliefs(groups, evidence.of(known), options, estimator)
    columns |= {name: spread(values, known) for name, values in estimates.items()}

    def beliefs_of(chosen: Mask) -> "Belief":
        return belief if chosen[known].all() else belief[chosen[known]]

    if expected is not None:
        ratios = _ratios(evidence, comparable, options, columns)
        columns |= {name: spread(values, comparable) for name, values in zip(_RATIOS, ratios, strict=True)}
    if options.tests:
        from outof.analyses.rates.flags import flag_columns
        from outof.analyses.rates.unusual import SpreadModel

        flags, standard, ordinary = flag_columns(evidence, options, is_part=is_part)
        columns |= flags
        if ordinary is not None:
            model = SpreadModel(model.posterior, model.learned, spread=ordinary, strata=groups.strata)
        if _gives_p_above(options):
            chosen = known & ~np.isnan(standard)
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
        found = groups.report(unexpected) + f"\n{quoted(options.expected)} expects no event there"
        if options.learns:
            raise InputError(
                f"{found}, which no learned prior can fit. Give it more digits, or use {option('drop')}."
            )
        note("nothing_expected", "{found}, so there is no ratio and no test.", found=found)
    return has_cases & ~unexpected


def _beliefs(
    groups: GroupCounts, evidence: Evidence, options: RatesOptions, estimator: Estimator
) -> "tuple[Belief, Model, dict[str, FloatArray]]":
    """The one posterior that every estimate comes from, and its own columns."""
    count, size = evidence.count, evidence.size
    belief: Belief
    if not options.has_learned_prior:
        belief = matched = estimator.posterior(count, size)
        limits, priors, model = estimator.limits(count, size, effective=options.is_sampled), {}, Model(belief)
    elif len(count):
        from outof.analyses.rates.learned import learned_beliefs

        belief, *shapes, learned = learned_beliefs(evidence, options, groups.name_stratum)
        matched, limits = belief.matched(), belief.interval(options.level, side=options.side)
        priors, model = dict(zip(_PRIORS, shapes, strict=True)), Model(belief, learned)
    else:
        return (
            NAMED["uniform"].update(count, count),
            Model(),
            {name: np.zeros(0) for name in (*_BELIEFS, *_PRIORS)},
        )
    # The shapes are read-only, and pandas would pass that on to the caller.
    values = matched.mean(), matched.std(), *limits, np.array(matched.alpha), np.array(matched.beta)
    return belief, model, dict(zip(_BELIEFS, values, strict=True)) | priors


def _ratios(
    evidence: Evidence, chosen: Mask, options: RatesOptions, columns: dict[str, FloatArray]
) -> list[FloatArray]:
    """The rate over the expected one: by a learned posterior, or else as observed, with exact limits."""
    count, size, _, expected_rate, _ = evidence.of(chosen)
    assert expected_rate is not None
    if options.has_learned_prior:
        return [columns[name][chosen] / expected_rate for name in ("mean", "lower", "upper")]
    limits = effective_interval(
        count,
        size,
        exposure=not options.size.whole,
        level=options.level,
        side=options.side,
        method="clopper-pearson",
    )
    return [rate / expected_rate for rate in (count / size, *limits)]
