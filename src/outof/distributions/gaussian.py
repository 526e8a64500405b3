"""A Beta's Gaussian approximation, and how wrong it is."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from outof.checks import Floats, as_level
from outof.distributions.batch import plain
from outof.distributions.beta import Beta
from outof.kernels.compiler.jobs import elementwise
from outof.kernels.special.normal import normal_cdf, normal_quantile


@dataclass(frozen=True, slots=True)
class Gaussian:
    """The Gaussian with the mean and deviation of `exact`."""

    exact: Beta

    def mean(self) -> Floats:
        """The expected value."""
        return self.exact.mean()

    def std(self) -> Floats:
        """The standard deviation."""
        return self.exact.std()

    def _score(self, x: ArrayLike) -> Floats:
        return (self.exact._argument("x", x) - self.mean()) / self.std()

    def pdf(self, x: ArrayLike) -> Floats:
        """The density."""
        return plain(np.exp(-0.5 * self._score(x) ** 2) / (math.sqrt(2 * math.pi) * self.std()))

    def cdf(self, x: ArrayLike) -> Floats:
        """The chance of a value at or below `x`."""
        return plain(normal_cdf(self._score(x)))

    def sf(self, x: ArrayLike) -> Floats:
        """The chance of a value above `x`."""
        return plain(normal_cdf(-self._score(x)))

    def interval(self, level: float = 0.95) -> tuple[Floats, Floats]:
        """The mean, give or take so many deviations. Not clipped, so it may leave the range from 0 to 1."""
        reach = normal_quantile((1 - as_level(level)) / 2) * self.std()
        return self.mean() - reach, self.mean() + reach

    def impossible(self) -> Floats:
        """The probability that it gives to rates below 0 or above 1."""
        return self.cdf(0.0) + self.sf(1.0)

    def error(self) -> Floats:
        """The most by which its `cdf` is ever wrong (the Kolmogorov distance), to about three digits."""
        return plain(elementwise(_largest_gap, self.exact.alpha, self.exact.beta, outputs=1)[0])


def _largest_gap(a: Any, b: Any) -> tuple[Any]:
    """Search over the Beta's own probability, on which even a spike at an end is spread out."""
    exact = Beta._of(np.minimum(a, b), np.maximum(a, b))
    grid, largest = np.linspace(0, 1, 33)[:, None], np.zeros(len(a))

    def gaps(p: Any) -> Any:
        return p - Gaussian(exact).cdf(exact.ppf(p))

    coarse = gaps(grid)
    for sign in (-1, 1):
        best, spacing = grid[np.argmax(sign * coarse, axis=0), 0], 1 / 32
        for _ in range(6):
            spacing /= 3
            p = np.clip(best + spacing * np.arange(-2, 3)[:, None], 0, 1)
            found = sign * gaps(p)
            best = np.take_along_axis(p, found.argmax(axis=0)[None], axis=0)[0]
        largest = np.maximum(largest, found.max(axis=0))
    return (largest,)
