"""What `adjust` adds to `rates`: each group's expected count, the doubt about that, and its adjusted rate."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from outof.analyses.rates.adjusting import Mix, crossed_bands, fit_case_mix, pooled_rates, read_mix
from outof.analyses.rates.case_mix import CaseMix, as_factors
from outof.analyses.rates.group_counts import Evidence, GroupCounts
from outof.analyses.rates.options import REST, RatesOptions
from outof.analyses.rates.standard import POOLED, direct_rates, standard_bands
from outof.checks import FloatArray, Integers
from outof.data.clean.counts import Counts
from outof.data.rows import Rows
from outof.inference.adjustment.risk_model import Cases, RiskModel
from outof.kernels.special.arithmetic import sums_by
from outof.notes import note

# A variance that is less than this many times the test's own is not worth giving up whole counts for.
_NEGLIGIBLE = 1.02


class Adjusted(NamedTuple):
    """The rows' counts, and figures for each group, in sorted order, that cannot be added up any further."""

    counts: Counts
    figures: dict[str, FloatArray]
    model: CaseMix


def adjust_rows(
    rows: Rows, options: RatesOptions, within: Sequence[str], counts: Counts, group: Integers
) -> Adjusted:
    names, standard = options.adjust, options.standard
    counts, mix = read_mix(
        rows, options, within, counts, group, as_labels=options.indirect or standard is not None
    )
    figures, bands = {}, None
    if standard is not None:
        assert isinstance(standard, str | Mapping)
        bands, people = standard_bands(mix, names, standard)
        figures = direct_rates(mix, bands, people, options.level, options.side)
    if isinstance(model := options.reference, CaseMix):
        rate, doubt = model.expect(mix.traits, mix.outcomes, mix.group)
    else:
        bands = crossed_bands(mix, names) if options.indirect or standard == POOLED else bands
        model, (rate, doubt) = fit_case_mix(mix, names, within, options.level, bands)
    # In a stratum without events the rate is only as near to 0 as a logarithm can take it.
    rate[rate < 1e-100] = 0
    overall = np.array([model.overall[each] for each in mix.traits.strata[1]])
    if doubt.any():
        variance = sums_by(mix.group, mix.outcomes.variance(rate))
        doubt = doubt / np.where(variance > 0, variance, np.inf)
    figures |= {
        "expected": mix.sums(mix.outcomes.size * rate),
        "overall": mix.each_group(overall[mix.stratum_of_group]),
        "doubt": mix.each_group(doubt),
    }
    if options.learns and within and options.reference is None:
        figures["expected_anywhere"] = mix.sums(mix.outcomes.size * _rate_anywhere(model, mix, bands))
    return Adjusted(counts, figures, model)


def _rate_anywhere(model: CaseMix, mix: Mix, bands: Integers | None) -> FloatArray:
    """Each row's rate at the level of the whole table, against which strata can be compared and borrow."""
    if not isinstance(model.risk, RiskModel):
        assert bands is not None
        return pooled_rates(mix.by_cell, bands)[mix.traits.cells[0]]
    factors = as_factors(model.columns, model.levels, mix.traits)
    return model.risk.expect(Cases(mix.outcomes, factors, mix.group, np.full(mix.group.max() + 1, -1))).rate


def allowing_for_model(evidence: Evidence, doubt: FloatArray, options: RatesOptions) -> Evidence:
    """Counts that are worth less by the `doubt` about their expectation, as a share of their variance.

    A group that is alone with the model's own rows has nothing to be compared with, and no expected rate.
    """
    count, size, stratum, expected_rate, _ = evidence
    assert expected_rate is not None
    if options.threshold == REST:
        # An error in the model moves the rest's expectation the other way.
        expected = np.nan_to_num(expected_rate * size)
        doubt = doubt / np.maximum(
            1 - expected / np.maximum(sums_by(stratum, expected), 1e-300)[stratum], 0.01
        )
    if options.reference is None:
        alone = (size > 0) & (sums_by(stratum, size > 0)[stratum] < 2)
        expected_rate = np.where(alone, np.nan, expected_rate)
        if (number := int(np.count_nonzero(alone))) and (options.by or options.period):
            template = "{groups:group has|groups have} no other to be compared with, and so no ratio or test."
            note("no_rest", template, groups=number)
    worth = np.where(1 + doubt > _NEGLIGIBLE, 1 / (1 + doubt), 1)
    return evidence._replace(count=count * worth, size=size * worth, expected_rate=expected_rate)


def prior_offsets(groups: GroupCounts) -> FloatArray:
    """The expected rates for a prior to be learned against. It takes their logs, so none may be 0."""
    expected, cases = groups.sums.sums.get("expected_anywhere", groups.sums["expected"]), groups.counts.total
    least = 1e-3 * (expected.sum() + 0.5) / cases.sum()
    return np.where(expected > 0, expected / np.maximum(cases, 1e-300), least)


def learned_levels(groups: GroupCounts, mean: FloatArray) -> FloatArray:
    """For each group, its stratum's estimated events over the expected, which are the observed.

    A thin stratum's estimates lean on the others. Its ratios must not show that as a fault of its groups.
    """
    estimated = sums_by(groups.strata, np.nan_to_num(mean) * groups.counts.total)
    expected = sums_by(groups.strata, groups.sums["expected"])
    return (estimated / np.where(expected > 0, expected, np.nan))[groups.strata]


def indirect_rates(
    ratios: Sequence[FloatArray], expected_rate: FloatArray, overall: FloatArray, *, whole: bool
) -> list[FloatArray]:
    """Each ratio times the overall rate. Where most cases have the event, the other outcome is scaled."""
    if not whole:
        return [ratio * overall for ratio in ratios]
    scale = (1 - overall) / np.maximum(1 - expected_rate, 1e-300)
    return [
        np.clip(np.where(overall <= 0.5, ratio * overall, 1 - (1 - ratio * expected_rate) * scale), 0, 1)
        for ratio in ratios
    ]
