"""The columns that set each group against a threshold, the rest, or what was expected of it."""

from typing import Any

import numpy as np
import pyarrow as pa

from outof.analyses.rates.comparing import REST, Comparing
from outof.analyses.rates.evidence import Evidence, spread
from outof.checks import Mask
from outof.inference.testing.exact_tests import (
    Tested,
    binomial_test,
    conditional_test,
    fisher_test,
    poisson_test,
    sum_of_rest,
)
from outof.inference.testing.fdr import q_values
from outof.notes import tell
from outof.wording import counted

_PLAIN_TEST = 0.05


def flag_columns(evidence: Evidence, comparing: Comparing, *, is_part: bool) -> tuple[dict[str, Any], Any]:
    """`p_value`, `q_value` and `flag`, and the rate that each group was tested against, or NaN.

    A part of a table cannot know its q-values, so there every test has a flag that only gives its side.
    """
    tested: Mask = evidence.size > 0
    if evidence.expected_rate is not None:
        tested &= evidence.expected_rate > 0
    if comparing.threshold == REST:
        alone = tested & (np.bincount(evidence.level, tested)[evidence.level] < 2)
        if number := int(np.count_nonzero(alone)):
            tell(f"{counted(number, 'group has', 'groups have')} no rest to be tested against.")
        tested &= ~alone
    (p_value, above), standard = _tested(evidence.of(tested), comparing)
    q_value = np.zeros(len(p_value)) if is_part else q_values(p_value)
    flagged = q_value <= comparing.fdr
    if not is_part:
        note_flags(p_value, flagged, above, comparing.fdr)

    codes = np.full(len(tested), -1, np.int8)
    codes[tested] = np.where(flagged, above, -1)
    flag = pa.array(["below", "above"], pa.large_string()).take(pa.array(codes, mask=codes < 0))
    columns = {"p_value": spread(p_value, tested), "q_value": spread(q_value, tested), "flag": flag}
    return columns, spread(np.broadcast_to(standard, len(p_value)), tested)


def _tested(groups: Evidence, comparing: Comparing) -> tuple[Tested, Any]:
    count, size, expected = groups.count, groups.size, groups.expected_rate
    is_binomial = comparing.counting.size.whole and expected is None
    if comparing.threshold != REST:
        rate = comparing.threshold if expected is None else expected
        return binomial_test(count, size, rate) if is_binomial else poisson_test(count, size * rate), rate
    # The expected count serves as an exposure, so that it is the ratios that are compared.
    scale = 1.0 if expected is None else expected
    size = size * scale
    if groups.weight is None:
        other_count, other_size = sum_of_rest(count, groups.level), sum_of_rest(size, groups.level)
    else:
        other_count, other_size = _weighted_rest(count, size, groups.weight * scale, groups.level)
        other_count = np.minimum(other_count, other_size) if is_binomial else other_count
    test = fisher_test if is_binomial else conditional_test
    return test(count, size, other_count, other_size), scale * other_count / other_size


def _weighted_rest(count: Any, size: Any, weight: Any, levels: Any) -> tuple[Any, Any]:
    """The effective counts of the other groups together, each weighing what its cases do."""
    others = sum_of_rest(weight, levels)
    other_size = others**2 / sum_of_rest(weight**2 / size, levels)
    return other_size * (sum_of_rest(weight * (count / size), levels) / others), other_size


def note_flags(p_value: Any, flagged: Mask, above: Mask, fdr: float) -> None:
    if not len(p_value):
        return
    number, high = np.count_nonzero(flagged), np.count_nonzero(flagged & above)
    sides = f" ({high:,} above, {number - high:,} below)" if number else ""
    luck = _PLAIN_TEST * len(p_value)
    tell(
        f"Flagged {number:,} of {counted(len(p_value), 'group')}{sides} at a false discovery rate of "
        f"{100 * fdr:.12g}%. A plain 5% test would flag {np.count_nonzero(p_value < _PLAIN_TEST):,}, "
        f"and up to {f'{luck:,.0f}' if luck >= 10 else f'{luck:.2g}'} on average by luck alone."
    )
