"""Cases that come in units, such as one user's views: whether that matters, and what the cases are worth.

The design effect is the variance of an arm's rate over what independent cases would give. The delta method
finds it without assumptions, but comes out too small when a few busy units hold most of the cases, since they
pull the rate towards their own. The correlation within units, to which every unit contributes, then predicts
it better. So the two are averaged, and the delta method takes over as the units grow in number.
"""

from typing import NamedTuple

import numpy as np

from outof.checks import FloatArray, Integers, Numbers
from outof.distributions.gamma import Gamma
from outof.kernels.special.arithmetic import sums_by
from outof.kernels.special.normal import normal_quantile

# The correlation's prediction counts for this many equal units. Of 5, 10, 20 and 40, it kept simulated
# coverage nearest to the level.
_WEIGHT_OF_PREDICTION = 10
# The chance that either of two tests takes rows of independent cases for units is about twice this.
_FALSE_ALARMS = 0.01


class UnitSums(NamedTuple):
    """Sums over an arm's units, each with k events in a size of n: of 1, k^2, k n, n^2, k / n and k^2 / n."""

    units: FloatArray
    sum_kk: FloatArray
    sum_kn: FloatArray
    sum_nn: FloatArray
    sum_r: FloatArray
    sum_kr: FloatArray

    @classmethod
    def of_units(cls, count: FloatArray, size: FloatArray) -> "UnitSums":
        rate = ratio(count, size)
        return cls(1.0 * (size > 0), count * count, count * size, size * size, rate, count * rate)


class Design(NamedTuple):
    """Each arm's design effect, and its degrees of freedom."""

    effect: FloatArray
    freedom: FloatArray


def ratio(part: Numbers, whole: Numbers, otherwise: float = 0.0) -> FloatArray:
    """`part / whole`, or `otherwise` where the whole is not above 0."""
    filled = np.full(np.broadcast(part, whole).shape, otherwise, float)
    return np.divide(part, whole, out=filled, where=np.greater(whole, 0))


def spread_of(rate: FloatArray, whole: bool) -> FloatArray:
    """The variance of the events in one case, or in one unit of exposure."""
    return rate * (1 - rate) if whole else rate


def _scatter(
    count: FloatArray, size: FloatArray, sums: UnitSums, whole: bool
) -> tuple[FloatArray, FloatArray]:
    """The units' squared residuals; and the products of residuals within each unit, over its size."""
    rate = ratio(count, size)
    squares = np.maximum(sums.sum_kk - 2 * rate * sums.sum_kn + rate**2 * sums.sum_nn, 0)
    own = (1 - 2 * rate) * sums.sum_r + rate**2 * sums.units if whole else sums.sum_r
    return squares, sums.sum_kr - rate * count - own


def are_overdispersed(count: FloatArray, size: FloatArray, sums: UnitSums, *, whole: bool) -> bool:
    """Whether the units of these groups vary more than chance allows.

    Tarone's test rests on the large units, and Potthoff and Whittinghill's on all of them alike.
    """
    spread = spread_of(ratio(count, size), whole)
    telling = (sums.units > 1) & (spread > 0) & (sums.sum_nn > whole * size)
    if not telling.any():
        return False
    count, size, spread, sums = (
        count[telling],
        size[telling],
        spread[telling],
        UnitSums._make(s[telling] for s in sums),
    )
    squares, products = _scatter(count, size, sums, whole)
    freedom = np.maximum(size**2 / sums.sum_nn - 1, 1)
    expected = spread * (size - sums.sum_nn / size) * (size / (size - 1) if whole else 1)
    seen = np.array([np.sum(ratio(squares, expected, 1) * freedom), np.sum(products / spread + sums.units)])
    chi_squared = Gamma(np.array([np.sum(freedom), np.sum(sums.units - 1)]) / 2, 0.5)
    return bool((chi_squared.sf(seen) < _FALSE_ALARMS).any())


def design_effects(
    count: FloatArray, size: FloatArray, sums: UnitSums, experiment: Integers, *, whole: bool
) -> Design:
    """No effect is below 1. Arms of one `experiment` share a correlation."""
    spread, typical = spread_of(ratio(count, size), whole), ratio(sums.sum_nn, size)
    squares, products = _scatter(count, size, sums, whole)
    pairs = size - typical - whole * (sums.units - 1)
    seen, possible = (sums_by(experiment, each)[experiment] for each in (products + spread, spread * pairs))
    # With nothing to go by, a unit is worth one case.
    correlation = np.clip(ratio(seen, possible, float(whole)), 0, 1 if whole else np.inf)
    predicted = 1 + correlation * (typical - whole)
    # Units of unequal size say as much of their spread as this many equal ones, less one.
    weight = np.where(spread > 0, np.maximum(ratio(size, typical) - 1, 0), 0)
    measured = ratio(squares, spread * (size - typical))
    effect = (weight * measured + _WEIGHT_OF_PREDICTION * predicted) / (weight + _WEIGHT_OF_PREDICTION)
    freedom = np.minimum(sums.units - 1, weight + _WEIGHT_OF_PREDICTION)
    return Design(np.maximum(effect, 1), np.maximum(freedom, 0))


def student_inflation(freedom: FloatArray, level: float) -> FloatArray:
    """The square of Student's two-sided quantile over the normal one, by Wallace's approximation."""
    z_squared = normal_quantile((1 - level) / 2) ** 2
    return freedom * np.expm1(z_squared / (freedom - 0.5)) / z_squared
