"""How a column enters a risk model: a category by its levels, and a number by a line that may bend."""

from dataclasses import dataclass
from typing import NamedTuple, TypeAlias

import numpy as np

from outof.checks import FloatArray, Integers
from outof.kernels.special.normal import normal_cdf

# The quantiles, as normal scores, at which a line may bend. Each set is tried if the one before was needed.
_KNOT_SCORES = (
    (-1, 0, 1, 2),
    (-2, -0.5, 0.5, 1.5, 2.6),
    (-2.6, -1.5, -0.75, -0.25, 0.25, 0.75, 1.25, 1.75, 2.3, 3.1),
    tuple(np.arange(-3.125, 3.7, 0.25)),
)
_KNOT_SHARES = [normal_cdf(np.array(scores, float)) for scores in _KNOT_SCORES]
# A number with so few values may bend at each, so that codes such as 1 to 6 fit as well as a category.
_FEW_VALUES = 12
_SHOWN = (0.05, 0.25, 0.5, 0.75, 0.95)
# Beyond this many deviations from the median, a number's square would swamp the others' digits.
_FARTHEST = 1e4


class Category(NamedTuple):
    """Each case's level, from 0 to below `levels`."""

    codes: Integers
    levels: int


# A number is NaN where it is blank.
Factor: TypeAlias = Category | FloatArray


@dataclass(frozen=True, slots=True, eq=False)
class Number:
    """What a column of numbers was like. `knots` are in deviations from the median, and the rest as given."""

    median: float
    deviation: float
    least: float
    most: float
    has_blanks: bool
    knots: list[FloatArray]
    # The values at which a curve is described.
    landmarks: FloatArray

    @classmethod
    def of(cls, values: FloatArray, size: FloatArray | None) -> "Number":
        """`size` weighs the rows, so that equal cases give one answer whether or not they share a row."""
        if size is None:
            ordered, below = np.sort(values), None
        else:
            order = np.argsort(values)
            ordered, below = values[order], np.append(0, np.cumsum(size[order]))
        known = int(np.searchsorted(ordered, np.nan))
        if not known:
            return cls(0.0, 1.0, 0.0, 0.0, True, [], np.zeros(1))
        least, most = ordered[0], ordered[known - 1]

        def quantiles(shares: FloatArray, start: int = 0, stop: int = known) -> FloatArray:
            if below is None:
                return ordered[(start + shares * (stop - start)).astype(int)]
            wanted = below[start] + shares * (below[stop] - below[start])
            return ordered[np.minimum(np.searchsorted(below, wanted, "right") - 1, stop - 1)]

        low, median, high = quantiles(np.array([0.16, 0.5, 0.84]))
        # Knots come from the values between the extremes, since most cases may share one of those.
        start, stop = int(np.searchsorted(ordered, least, "right")), int(np.searchsorted(ordered, most))
        usual = quantiles(np.array([0.5]), start, stop)[0] if start < stop else most
        deviation = (high - low) / 2 or abs(usual - median) or most - least or 1.0
        knots: list[FloatArray] = []
        if start < stop:
            steps = ordered[start:stop] != ordered[start - 1 : stop - 1]
            if np.count_nonzero(steps) + 2 <= _FEW_VALUES:
                knots = [ordered[start:stop][steps]]
            taken: set[float] = set()
            for shares in () if knots else _KNOT_SHARES:
                knots.append(np.array(sorted(set(quantiles(shares, start, stop).tolist()) - taken)))
                taken.update(knots[-1].tolist())
        knots = [(each - median) / deviation for each in knots if len(each)]
        landmarks = np.unique(quantiles(np.array(_SHOWN)))
        landmarks = landmarks if len(landmarks) > 2 else np.unique([least, median, usual, most])
        return cls(median, deviation, least, most, known < len(values), knots, landmarks)

    def scaled(self, values: FloatArray) -> FloatArray:
        """In deviations from the median, and 0 for a blank. No line is followed beyond the values seen."""
        reach = _FARTHEST * self.deviation
        scaled = np.clip(values, max(self.least, self.median - reach), min(self.most, self.median + reach))
        scaled -= self.median
        scaled /= self.deviation
        scaled[np.isnan(scaled)] = 0
        return scaled
