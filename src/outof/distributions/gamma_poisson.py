"""The negative binomial distribution, as the count of future events when their rate is uncertain."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from outof.checks import Floats, as_exposure, as_shape
from outof.distributions.batch import Seed, Size, plain, scipy_stats
from outof.distributions.counts import CountDistribution
from outof.distributions.gamma import Gamma
from outof.kernels.beta.probabilities import LOG, densities, either_tail
from outof.kernels.gamma import probabilities as standard
from outof.kernels.special.arithmetic import larger, smaller, swapped, where


@dataclass(frozen=True, slots=True, eq=False, init=False, repr=False)
class GammaPoisson(CountDistribution):
    """The count of events in `exposure`, at a rate drawn from Gamma(alpha, beta): a negative binomial."""

    exposure: Floats
    alpha: Floats
    beta: Floats

    def __init__(self, exposure: ArrayLike, alpha: ArrayLike, beta: ArrayLike) -> None:
        self._set(as_exposure(exposure) + 0.0, standard.as_gamma_shape(alpha), as_shape("beta", beta))

    @property
    def rate(self) -> Gamma:
        """The belief about the rate."""
        return Gamma._of(self.alpha, self.beta)

    def support(self) -> tuple[Floats, Floats]:
        """The smallest and largest possible counts."""
        return 0.0 * self.exposure, plain(where(self.exposure > 0, np.inf, 0.0))

    def mean(self) -> Floats:
        """The expected count."""
        return self.alpha * self.exposure / self.beta

    def mode(self) -> Floats:
        """The most likely count; of two that tie, the smaller."""
        return plain(larger(np.ceil((self.alpha - 1) * self.exposure / self.beta) - 1, 0.0))

    def var(self) -> Floats:
        """The variance."""
        return self.mean() * (1 + self.exposure / self.beta)

    def skewness(self) -> Floats:
        """NaN for an exposure of 0."""
        return plain((1 + 2 * self.exposure / self.beta) / where(self.exposure > 0, self.std(), np.nan))

    def kurtosis(self) -> Floats:
        """The excess kurtosis; NaN for an exposure of 0."""
        return plain(6 / self.alpha + 1 / where(self.exposure > 0, self.var(), np.nan))

    def rvs(self, size: Size = None, rng: Seed = None) -> Any:
        """Random counts, as integers. `size` and `rng` are as in NumPy."""
        generator = np.random.default_rng(rng)
        return generator.poisson(self.rate.rvs(size, generator) * self.exposure)

    def to_scipy(self) -> Any:
        """The same distribution as a frozen `scipy.stats.nbinom`."""
        return scipy_stats().nbinom(self.alpha, self.beta / (self.beta + self.exposure))

    def _as_beta(self, count: Floats) -> tuple[Any, tuple[Floats, Floats, Floats]]:
        """The cdf is Beta(alpha, count + 1)'s at beta / (beta + exposure), mirrored if that is near 1."""
        mirror = self.exposure < self.beta
        x = smaller(self.exposure, self.beta) / (self.exposure + self.beta)
        return mirror, (*swapped(mirror, self.alpha, count + 1), x)

    def _log_mass(self, count: Floats) -> Floats:
        (density,) = densities(*self._as_beta(count)[1], settings=LOG)
        mass = density - np.log1p(self.exposure / self.beta) - np.log(self.alpha + count)
        return smaller(mass, 0.0)

    def _tail(self, count: Floats, upper: bool, log: bool) -> Floats:
        mirror, point = self._as_beta(count)
        return either_tail(*point, mirror ^ upper, log)

    def _rough_quantile(self, p: Floats, upper: bool) -> Floats:
        """From the Gamma with the moments of the count spread evenly over its cell."""
        mean, variance = self.mean() + 0.5, smaller(self.var() + 1 / 12, 1e200)
        shape = smaller(larger(mean / variance * mean, 1e-50), 1e50)
        return np.floor(standard.quantile(shape, p, upper) * (variance / mean))
