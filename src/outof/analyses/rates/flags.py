"""The columns that set each group against a threshold, the rest, or what was expected of it."""

from typing import NamedTuple

import numpy as np
import pyarrow as pa

from outof.analyses.discoveries import SIDES, note_flags
from outof.analyses.rates.group_counts import Evidence, spread
from outof.analyses.rates.options import REST, RatesOptions
from outof.analyses.rates.unusual import unusual_p_values
from outof.checks import FloatArray, Integers, Mask
from outof.inference.testing.exact_tests import (
    Tested,
    binomial_test,
    conditional_test,
    fisher_test,
    poisson_test,
    sum_of_rest,
)
from outof.inference.testing.fdr import q_values
from outof.inference.testing.homogeneity import recalibrated
from outof.inference.testing.overdispersion import Spread
from outof.notes import note


class Flags(NamedTuple):
    columns: dict[str, FloatArray | pa.Array]
    # The rate that each group was tested against, or NaN.
    standard: FloatArray
    spread: Spread | None


def flag_columns(
    evidence: Evidence, options: RatesOptions, *, is_part: bool, floor: FloatArray | None = None
) -> Flags:
    """`p_value`, `q_value`, `flag` and `unusual`. Below any `floor`, a group would not have been published.

    A part of a table cannot know its q-values. There, every test has a flag that only gives its side, and
    `q_value` holds the p-value for `unusual`, until `with_discoveries` settles them all.
    """
    tested: Mask = evidence.size > 0
    if evidence.expected_rate is not None:
        tested &= evidence.expected_rate > 0
    if options.threshold == REST:
        alone = tested & (np.bincount(evidence.stratum, tested)[evidence.stratum] < 2)
        if number := int(np.count_nonzero(alone)):
            note("no_rest", "{groups:group has|groups have} no rest to be tested against.", groups=number)
        tested &= ~alone
    groups, fdr = evidence.of(tested), options.fdr
    exact, standard = _tested(groups, options)
    unselected = np.ones(len(groups.size), bool)
    if floor is not None:
        from outof.analyses.rates.hidden import SURELY_SHOWN, chance_of_showing

        rate = np.broadcast_to(standard, len(groups.size))
        shown = chance_of_showing(floor[tested], groups.size, rate, whole=options.size.whole)
        exact = exact._replace(p_value=np.minimum(exact.p_value / shown, 1))
        unselected = shown > SURELY_SHOWN
    (p_value, above), ordinary = exact, None
    q_value = p_value if is_part else q_values(p_value)
    flagged = q_value <= fdr
    beyond: FloatArray = np.ones(len(p_value))
    if options.finds_unusual:
        ordinary = Spread.of(
            *groups.of(unselected)[:4], exposure=not options.size.whole, needed=flagged[unselected]
        )
    if ordinary is not None and flagged.any():
        beyond = unusual_p_values(groups, exact, flagged, ordinary, fdr)
    unusual = q_values(beyond) <= fdr
    if is_part:
        q_value, flagged = beyond, np.ones(len(p_value), bool)
    else:
        note_flags(p_value, flagged, above, fdr, unusual if options.finds_unusual else None)

    def sides(chosen: Mask) -> pa.Array:
        codes = np.full(len(tested), -1, np.int8)
        codes[tested] = np.where(chosen, above, -1)
        return pa.array(SIDES, pa.large_string()).take(pa.array(codes, mask=codes < 0))

    columns = {"p_value": spread(p_value, tested), "q_value": spread(q_value, tested), "flag": sides(flagged)}
    if options.finds_unusual:
        columns["unusual"] = sides(unusual)
    return Flags(columns, spread(np.broadcast_to(standard, len(p_value)), tested), ordinary)


def _tested(groups: Evidence, options: RatesOptions) -> tuple[Tested, FloatArray | float]:
    count, size, stratum, expected, weight = groups
    whole = options.size.whole
    if options.threshold != REST:
        # Cases of unequal risk vary less than the binomial at their mean risk does (Hoeffding 1956).
        rate = float(options.threshold or 0) if expected is None else expected
        return binomial_test(count, size, rate) if whole else poisson_test(count, size * rate), rate
    # An expected count serves as the exposure, so that it is the ratios that are compared.
    scale = 1.0 if expected is None or whole else expected
    size = size * scale
    if weight is None:
        other_count, other_size = sum_of_rest(count, stratum), sum_of_rest(size, stratum)
    else:
        other_count, other_size = _weighted_rest(count, size, weight * scale, stratum)
        other_count = np.minimum(other_count, other_size) if whole else other_count
    if whole and expected is not None:
        cases = size if weight is None else weight
        other_count, other_size = _rest_at_own_risk(
            other_count,
            other_size,
            cases,
            stratum,
            recalibrated(count * cases / size, cases, stratum, expected),
        )
    test = fisher_test if whole else conditional_test
    return test(count, size, other_count, other_size), scale * other_count / other_size


def _rest_at_own_risk(
    count: FloatArray, total: FloatArray, cases: FloatArray, strata: Integers, risk: FloatArray
) -> tuple[FloatArray, FloatArray]:
    """The rest's `count` and `total`, moved to each group's case mix on the scale of odds.

    There no risk can pass 1, and the rest's log odds stay as well known as its own mix of risks allows.
    """
    events, failures, information = (
        sum_of_rest(cases * share, strata) for share in (risk, 1 - risk, risk * (1 - risk))
    )
    factor = risk / (1 - risk) * failures / events
    scale = (total - count + factor * count) / total * information * (1 / events + 1 / failures)
    return count * scale, (count + (total - count) / factor) * scale


def _weighted_rest(
    count: FloatArray, size: FloatArray, weight: FloatArray, strata: Integers
) -> tuple[FloatArray, FloatArray]:
    """The effective counts of the other groups together, each weighing what its cases do."""
    others = sum_of_rest(weight, strata)
    other_size = others**2 / sum_of_rest(weight**2 / size, strata)
    return other_size * (sum_of_rest(weight * (count / size), strata) / others), other_size
