"""A rate corrected for the errors of the judge or the test that measured it.

If the true rate is x, the checker passes x sensitivity + (1 - x)(1 - specificity) of the cases, and solving
that for x gives Rogan and Gladen's estimate. The limits are Fieller's: they hold every x from 0 to 1 for
which the rate seen is near enough to that share. How near follows from the three rates' own limits, by Zou
and Donner's method of variance estimates recovery (MOVER), so their skew near 0 and 1 is kept.
"""

from typing import NamedTuple, TypeAlias

import numpy as np

from outof.checks import FloatArray, Side
from outof.inference.rates.intervals import interval

# A share that is taken as known, or the count and total of the cases that measured it.
Accuracy: TypeAlias = float | tuple[float, float]


class Estimate(NamedTuple):
    value: FloatArray
    lower: FloatArray
    upper: FloatArray

    @classmethod
    def of(cls, accuracy: Accuracy, level: float) -> "Estimate":
        if not isinstance(accuracy, tuple):
            return cls(*np.full((3, 1), accuracy))
        count, total = np.array(accuracy, float)[:, None]
        return cls(count / total, *interval(count, total, level=level, method="clopper-pearson"))

    def complement(self) -> "Estimate":
        return Estimate(1 - self.value, 1 - self.upper, 1 - self.lower)


def as_share(accuracy: Accuracy) -> float:
    return accuracy[0] / accuracy[1] if isinstance(accuracy, tuple) else accuracy


def corrected_rate(
    seen: Estimate, sensitivity: Accuracy, specificity: Accuracy, level: float, side: Side = "both"
) -> Estimate:
    """For a checker that is better than chance. The limits of `seen` are at this `level` and `side`."""
    # A one-sided limit is one end of a two-sided interval, which cannot have a level of 0 or less.
    both = level if side == "both" else max(2 * level - 1, 1e-9)
    hits, rejections = Estimate.of(sensitivity, both), Estimate.of(specificity, both)
    alarms = rejections.complement()
    value = np.clip((seen.value - alarms.value) / (hits.value - alarms.value), 0, 1)
    lower = _lower_limit(seen, hits, alarms)
    # The share of failures is seen through a checker whose two accuracies have changed places.
    upper = 1 - _lower_limit(seen.complement(), rejections, hits.complement())
    lower, upper = (0 * value if side == "upper" else lower), (0 * value + 1 if side == "lower" else upper)
    return Estimate(value, np.minimum(lower, value), np.maximum(upper, value))


def _lower_limit(seen: Estimate, hits: Estimate, alarms: Estimate) -> FloatArray:
    # No true rate gives more than the sensitivity. A rate seen above it would otherwise have no interval.
    rate, reach = np.minimum(seen.value, hits.value), np.maximum(seen.value - seen.lower, 0)
    above, gap = rate - alarms.value, hits.value - alarms.value
    of_hits, of_alarms = (hits.upper - hits.value) ** 2, (alarms.upper - alarms.value) ** 2
    # The smaller root of (above - gap x)^2 = reach^2 + x^2 of_hits + (1 - x)^2 of_alarms.
    a, b, c = gap**2 - of_hits - of_alarms, above * gap - of_alarms, above**2 - reach**2 - of_alarms
    excludes_zero = (above > 0) & (c > 0)
    denominator = b + np.sqrt(np.maximum(b * b - a * c, 0))
    return np.divide(c, denominator, out=np.zeros(len(rate)), where=excludes_zero)
