"""The beta-binomial distribution: how many of the next cases, when the rate itself is uncertain."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from outof.checks import Floats, as_count, as_shape
from outof.distributions.batch import Seed, Size, plain, scipy_stats
from outof.distributions.beta import Beta
from outof.distributions.counts import CountDistribution
from outof.kernels.beta.limits import find_quantile
from outof.kernels.beta_binomial.mass import MASS, logs
from outof.kernels.beta_binomial.tails import tail
from outof.kernels.special.arithmetic import clip, larger, where


@dataclass(frozen=True, slots=True, eq=False, init=False, repr=False)
class BetaBinomial(CountDistribution):
    """The count among `total` cases that share one rate, drawn from Beta(alpha, beta)."""

    total: Floats
    alpha: Floats
    beta: Floats

    def __init__(self, total: ArrayLike, alpha: ArrayLike, beta: ArrayLike) -> None:
        self._set(as_count("total", total) + 0.0, as_shape("alpha", alpha), as_shape("beta", beta))

    @property
    def rate(self) -> Beta:
        """The belief about the rate."""
        return Beta._of(self.alpha, self.beta)

    def support(self) -> tuple[Floats, Floats]:
        """The smallest and largest possible counts."""
        return 0.0 * self.total, self.total

    def mean(self) -> Floats:
        """The expected count."""
        return self.total * (self.alpha / (self.alpha + self.beta))

    def mode(self) -> Floats:
        """The most likely count; of two that tie, the smaller."""
        a, b = self.alpha, self.beta
        bell = (a > 1) & (b > 1)
        peak = np.ceil((self.total + 1) * (a - 1) / where(bell, (a - 1) + (b - 1), 1.0)) - 1
        return plain(where(bell, clip(peak, 0.0, self.total), where(a <= b, 0.0, self.total)))

    def var(self) -> Floats:
        """The variance."""
        n, strength = self.total, self.alpha + self.beta
        return n * (self.alpha / strength) * (self.beta / strength) * (strength + n) / (strength + 1)

    def skewness(self) -> Floats:
        """NaN for a total of 0."""
        n, strength = self.total, self.alpha + self.beta
        with np.errstate(all="ignore"):
            lean = (self.beta - self.alpha) / strength * (strength + 2 * n) / (strength + 2)
            return plain(where(n > 0, lean / np.sqrt(self.var()), np.nan))

    def kurtosis(self) -> Floats:
        """The excess kurtosis; NaN for a total of 0."""
        n, s = self.total, self.alpha + self.beta
        spread = (self.alpha / s) * (self.beta / s)
        pairs = n * (s + n)
        rest = (s * (s - 1) + 6 * pairs) - 6 * spread * (s * s + pairs * (5 * s + 6) / (s + 1))
        with np.errstate(all="ignore"):
            return plain(where(n > 0, np.divide(rest / ((s + 2) * (s + 3)), self.var()), np.nan))

    def rvs(self, size: Size = None, rng: Seed = None) -> Any:
        """Random counts, as integers. `size` and `rng` are as in NumPy."""
        generator = np.random.default_rng(rng)
        return generator.binomial(np.int64(self.total), self.rate.rvs(size, generator))

    def to_scipy(self) -> Any:
        """The same distribution as a frozen `scipy.stats.betabinom`."""
        return scipy_stats().betabinom(np.int64(self.total), self.alpha, self.beta)

    def _log_mass(self, count: Floats) -> Floats:
        return logs(self.total, self.alpha, self.beta, count, settings=MASS)[0]

    def _tail(self, count: Floats, upper: bool, log: bool) -> Floats:
        return tail(larger(self.total, 1.0), self.alpha, self.beta, count, upper, log)

    def _rough_quantile(self, p: Floats, upper: bool) -> Floats:
        """From the Beta with the moments of the count spread evenly over its cell of the range."""
        cells = self.total + 1
        below, above = self.mean() + 0.5, self.total * (self.beta / (self.alpha + self.beta)) + 0.5
        strength = larger(below * above / (self.var() + 1 / 12) - 1, 1e-50) / cells
        return np.floor(cells * find_quantile(below * strength, above * strength, p, upper=upper))
