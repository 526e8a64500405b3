"""Arms beside their controls, as the counts of independent cases that would say as much."""

from typing import NamedTuple

import numpy as np

from outof.checks import FloatArray, Integers, Mask
from outof.inference.experiments.units import Design, ratio, spread_of, student_inflation


class Pairs(NamedTuple):
    """`count` and `size` have a row for the arms and one for their controls. A size may be an exposure."""

    count: FloatArray  # type: ignore[assignment]
    size: FloatArray
    # Whether the sizes are totals of cases.
    whole: bool
    # Where the variance is estimated from units, its degrees of freedom.
    freedom: FloatArray | None = None

    @property
    def rates(self) -> FloatArray:
        return ratio(self.count, self.size, np.nan)

    def of(self, chosen: Mask) -> "Pairs":
        freedom = None if self.freedom is None else self.freedom[chosen]
        return Pairs(self.count[:, chosen], self.size[:, chosen], self.whole, freedom)

    def for_tests(self) -> "Pairs":
        """Shrunk so that the normal tail of the observed gap is Student's."""
        if self.freedom is None:
            return self
        pooled = spread_of(self.count.sum(axis=0) / self.size.sum(axis=0), self.whole)
        t_squared = ratio(np.diff(self.rates, axis=0)[0] ** 2, pooled * (1 / self.size).sum(axis=0))
        # Wallace's approximation: z^2 = (d - 1/2) log(1 + t^2 / d), for d degrees of freedom.
        return self._scaled(ratio((self.freedom - 0.5) * np.log1p(t_squared / self.freedom), t_squared, 1))

    def for_limits(self, level: float) -> "Pairs":
        """Shrunk so that normal limits are Student's."""
        if self.freedom is None:
            return self
        return self._scaled(1 / student_inflation(self.freedom, level))

    def _scaled(self, share: FloatArray) -> "Pairs":
        return Pairs(self.count * share, self.size * share, self.whole)


def pairs_of_units(
    count: FloatArray, size: FloatArray, design: Design, both: Integers, *, whole: bool
) -> Pairs:
    """`both` has a row of arms and one of controls. One unit shows no spread, and gets no size."""
    effect, freedom = design
    shares = ratio(effect, size)[both]
    welch = ratio(shares.sum(axis=0) ** 2, ratio(shares**2, freedom[both]).sum(axis=0))
    return Pairs((count / effect)[both], (size / effect * (freedom > 0))[both], whole, np.maximum(welch, 1))
