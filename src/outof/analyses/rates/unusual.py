"""The column `unusual`: the flags that lie beyond the ordinary spread of their stratum."""

from dataclasses import dataclass

import numpy as np

from outof.analyses.rates.group_counts import Evidence
from outof.analyses.rates.model import RatesModel
from outof.checks import FloatArray, Integers, Mask
from outof.inference.testing.exact_tests import Tested
from outof.inference.testing.overdispersion import Spread


@dataclass(frozen=True, slots=True, eq=False, kw_only=True)
class SpreadModel(RatesModel):
    """With the ordinary `spread` that was fitted, and the number there of each row's stratum."""

    spread: Spread
    strata: Integers


def unusual_p_values(
    groups: Evidence, exact: Tested, candidates: Mask, spread: Spread, fdr: float
) -> FloatArray:
    """Never less than the exact test's, so that an unusual group is a flagged one, and on the same side."""
    chosen = candidates & spread.covers(groups.stratum)
    count, size, stratum, expected_rate, _ = groups.of(chosen)
    beyond, p_value = spread.test(count, size, stratum, expected_rate, fdr), np.ones(len(chosen))
    p_value[chosen] = np.where(beyond.above == exact.above[chosen], beyond.p_value, 1)
    return np.maximum(p_value, exact.p_value)
