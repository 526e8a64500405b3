"""The columns that set each group against a threshold, the rest, or what was expected of it."""

import numpy as np
import pyarrow as pa

from outof.analyses.discoveries import SIDES, note_flags
from outof.analyses.rates.group_counts import Evidence, spread
from outof.analyses.rates.options import REST, RatesOptions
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
from outof.notes import note


def flag_columns(
    evidence: Evidence, options: RatesOptions, *, is_part: bool
) -> tuple[dict[str, FloatArray | pa.Array], FloatArray]:
    """`p_value`, `q_value` and `flag`, and the rate that each group was tested against, or NaN.

    A part of a table cannot know its q-values, so there every test has a flag that only gives its side.
    """
    tested: Mask = evidence.size > 0
    if evidence.expected_rate is not None:
        tested &= evidence.expected_rate > 0
    if options.threshold == REST:
        alone = tested & (np.bincount(evidence.stratum, tested)[evidence.stratum] < 2)
        if number := int(np.count_nonzero(alone)):
            note("no_rest", "{groups:group has|groups have} no rest to be tested against.", groups=number)
        tested &= ~alone
    (p_value, above), standard = _tested(evidence.of(tested), options)
    q_value = np.zeros(len(p_value)) if is_part else q_values(p_value)
    flagged = q_value <= options.fdr
    if not is_part:
        note_flags(p_value, flagged, above, options.fdr)

    codes = np.full(len(tested), -1, np.int8)
    codes[tested] = np.where(flagged, above, -1)
    flag = pa.array(SIDES, pa.large_string()).take(pa.array(codes, mask=codes < 0))
    columns = {"p_value": spread(p_value, tested), "q_value": spread(q_value, tested), "flag": flag}
    return columns, spread(np.broadcast_to(standard, len(p_value)), tested)


def _tested(groups: Evidence, options: RatesOptions) -> tuple[Tested, FloatArray | float]:
    count, size, expected = groups.count, groups.size, groups.expected_rate
    is_binomial = options.size.whole and expected is None
    if options.threshold != REST:
        rate = float(options.threshold or 0) if expected is None else expected
        return binomial_test(count, size, rate) if is_binomial else poisson_test(count, size * rate), rate
    # The expected count serves as an exposure, so that it is the ratios that are compared.
    scale = 1.0 if expected is None else expected
    size = size * scale
    if groups.weight is None:
        other_count, other_size = sum_of_rest(count, groups.stratum), sum_of_rest(size, groups.stratum)
    else:
        other_count, other_size = _weighted_rest(count, size, groups.weight * scale, groups.stratum)
        other_count = np.minimum(other_count, other_size) if is_binomial else other_count
    test = fisher_test if is_binomial else conditional_test
    return test(count, size, other_count, other_size), scale * other_count / other_size


def _weighted_rest(
    count: FloatArray, size: FloatArray, weight: FloatArray, strata: Integers
) -> tuple[FloatArray, FloatArray]:
    """The effective counts of the other groups together, each weighing what its cases do."""
    others = sum_of_rest(weight, strata)
    other_size = others**2 / sum_of_rest(weight**2 / size, strata)
    return other_size * (sum_of_rest(weight * (count / size), strata) / others), other_size
