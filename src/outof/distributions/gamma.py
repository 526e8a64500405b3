"""The Gamma distribution of events per unit of exposure, and the negative binomial that it predicts."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, overload

import numpy as np
from numpy.typing import ArrayLike

from outof.checks import (
    FloatArray,
    Floats,
    Index,
    Integers,
    Numbers,
    Side,
    as_events,
    as_exposure,
    as_level,
    as_order,
    as_shape,
    common_shape,
    require_aligned,
    tail_of,
)
from outof.distributions.batch import Integrable, Seed, Size, draw_shape, plain, scipy_stats
from outof.distributions.counts import CountDistribution
from outof.distributions.result_types import One, Value, drawing, limiting, pointwise
from outof.kernels.beta_binomial.draws import poisson_draws
from outof.kernels.gamma import probabilities as standard
from outof.kernels.gamma.draws import gamma_draws
from outof.kernels.gamma.negative_binomial import LOG_MASS, TAIL, chances
from outof.kernels.special.arithmetic import larger, where
from outof.kernels.special.gamma_functions import entropy_rest

if TYPE_CHECKING:
    from scipy.stats.distributions import rv_frozen


@dataclass(frozen=True, slots=True, eq=False, init=False, repr=False)
class Gamma(Integrable[Value]):
    """The Gamma distribution of events per unit of exposure, worth `alpha` events in an exposure of `beta`.

    `beta` is a rate: SciPy's `scale` is `1 / beta`. Each method means what `Beta`'s does.
    """

    alpha: Value
    beta: Value

    @overload
    def __init__(self: "Gamma[float]", alpha: One, beta: One) -> None: ...
    @overload
    def __init__(self: "Gamma[FloatArray]", alpha: ArrayLike, beta: ArrayLike) -> None: ...
    def __init__(self, alpha: ArrayLike, beta: ArrayLike) -> None:
        if type(alpha) is not float:
            require_aligned(alpha=alpha, beta=beta)
        self._set(standard.as_gamma_shape(alpha), as_shape("beta", beta))

    def _at(self, x: ArrayLike) -> tuple[Numbers, Numbers, Numbers]:
        return self.alpha, self.beta, self._argument("x", x)

    if TYPE_CHECKING:
        # An index may pick one of many.
        def __getitem__(self, index: Index | tuple[Index, ...]) -> "Gamma": ...
        def __iter__(self) -> Iterator["Gamma"]: ...

    @pointwise
    def pdf(self, x: ArrayLike) -> Floats:
        """The density."""
        return plain(standard.density(*self._at(x), log=False))

    @pointwise
    def logpdf(self, x: ArrayLike) -> Floats:
        """The density's logarithm."""
        return plain(standard.density(*self._at(x), log=True))

    @pointwise
    def cdf(self, x: ArrayLike) -> Floats:
        """The chance of a rate at or below `x`."""
        return plain(standard.tail(*self._at(x), upper=False, log=False))

    @pointwise
    def logcdf(self, x: ArrayLike) -> Floats:
        """The logarithm of `cdf`."""
        return plain(standard.tail(*self._at(x), upper=False, log=True))

    @pointwise
    def sf(self, x: ArrayLike) -> Floats:
        """The chance of a rate above `x`."""
        return plain(standard.tail(*self._at(x), upper=True, log=False))

    @pointwise
    def logsf(self, x: ArrayLike) -> Floats:
        """The logarithm of `sf`."""
        return plain(standard.tail(*self._at(x), upper=True, log=True))

    def _quantile(self, p: Numbers, upper: bool) -> Numbers:
        return plain(standard.quantile(self.alpha, p, upper) / self.beta)

    @limiting
    def interval(self, level: ArrayLike = 0.95, *, side: Side = "both") -> tuple[Floats, Floats]:
        """Equal-tailed limits that hold the rate with probability `level`, or one limit with `side`."""
        lower, upper = standard.limits(self.alpha, tail_of(self._argument("level", level), side), side)
        return plain(lower / self.beta), plain(upper / self.beta)

    def shortest(self, level: float = 0.95) -> tuple[Value, Value]:
        """The highest-density interval. It starts at 0 where `alpha` is 1 or less."""
        lower, upper = standard.shortest(self.alpha, as_level(level))
        return plain(lower / self.beta), plain(upper / self.beta)

    def support(self) -> tuple[Value, Value]:
        """The smallest and largest possible values."""
        return self.alpha * 0.0, self.alpha * np.inf

    def mean(self) -> Value:
        """The expected rate."""
        return self.alpha / self.beta

    def mode(self) -> Value:
        """The most likely rate."""
        return plain(larger(self.alpha - 1, 0.0) / self.beta)

    def var(self) -> Value:
        """The variance."""
        return self.alpha / self.beta / self.beta

    def skewness(self) -> Value:
        """Positive where the longer tail is the upper one."""
        return 2 / self.alpha**0.5

    def kurtosis(self) -> Value:
        """The excess kurtosis."""
        return self.alpha**-1 * 6

    def moment(self, order: int) -> Value:
        """The mean of the rate to the power `order`."""
        return math.prod(((self.alpha + k) / self.beta for k in range(as_order(order))), start=self.alpha**0)

    def entropy(self) -> Value:
        """The differential entropy, in nats."""
        return plain(0.5 * np.log(2 * np.pi * self.alpha) - np.log(self.beta) + entropy_rest(self.alpha, 1))

    @drawing
    def rvs(self, size: Size = None, rng: Seed = None) -> Floats:
        """Random draws, of the shape `size`. `rng` is a seed or a `Generator`."""
        values = gamma_draws(self.alpha, draw_shape(size, self.shape), np.random.default_rng(rng))
        values /= self.beta
        return plain(values)

    @overload
    def update(self, count: One, exposure: One, *, fractional: bool = False) -> "Gamma[Value]": ...
    @overload
    def update(self, count: ArrayLike, exposure: ArrayLike, *, fractional: bool = False) -> "Gamma": ...
    def update(self, count: ArrayLike, exposure: ArrayLike, *, fractional: bool = False) -> "Gamma":
        """The belief after seeing `count` more events in `exposure`. Weighted counts need `fractional`."""
        k, t = as_events(count, exposure, fractional)
        common_shape(**{"the Gamma": self.alpha}, count=k, exposure=t)
        return Gamma(self.alpha + k, self.beta + t)

    @overload
    def predict(self: "Gamma[float]", exposure: One) -> "GammaPoisson[float]": ...
    @overload
    def predict(self, exposure: ArrayLike) -> "GammaPoisson": ...
    def predict(self, exposure: ArrayLike) -> "GammaPoisson":
        """The distribution of the count of events in the next `exposure`."""
        return GammaPoisson(exposure, self.alpha, self.beta)

    def to_scipy(self) -> "rv_frozen":
        """The same distribution as a frozen `scipy.stats.gamma`."""
        return scipy_stats().gamma(self.alpha, scale=1 / self.beta)


@dataclass(frozen=True, slots=True, eq=False, init=False, repr=False)
class GammaPoisson(CountDistribution[Value]):
    """The count of events in `exposure`, at a rate drawn from Gamma(alpha, beta): a negative binomial."""

    exposure: Value
    alpha: Value
    beta: Value

    @overload
    def __init__(self: "GammaPoisson[float]", exposure: One, alpha: One, beta: One) -> None: ...
    @overload
    def __init__(
        self: "GammaPoisson[Floats]", exposure: ArrayLike, alpha: ArrayLike, beta: ArrayLike
    ) -> None: ...
    def __init__(self, exposure: ArrayLike, alpha: ArrayLike, beta: ArrayLike) -> None:
        require_aligned(exposure=exposure, alpha=alpha, beta=beta)
        self._set(as_exposure(exposure) + 0.0, standard.as_gamma_shape(alpha), as_shape("beta", beta))

    @property
    def rate(self) -> Gamma:
        """The belief about the rate."""
        return Gamma._of(self.alpha, self.beta)

    def support(self) -> tuple[Value, Value]:
        """The smallest and largest possible counts."""
        return self.exposure * 0.0, plain(where(self.exposure > 0, np.inf, 0.0))

    def mean(self) -> Value:
        """The expected count."""
        return self.alpha * self.exposure / self.beta

    def mode(self) -> Value:
        """The most likely count; of two that tie, the smaller."""
        return plain(larger(np.ceil((self.alpha - 1) * self.exposure / self.beta) - 1, 0.0))

    def var(self) -> Value:
        """The variance."""
        return self.mean() * (1 + self.exposure / self.beta)

    def skewness(self) -> Value:
        """NaN for an exposure of 0."""
        return plain((1 + 2 * self.exposure / self.beta) / where(self.exposure > 0, self.std(), np.nan))

    def kurtosis(self) -> Value:
        """The excess kurtosis; NaN for an exposure of 0."""
        return plain(6 / self.alpha + 1 / where(self.exposure > 0, self.var(), np.nan))

    def rvs(self, size: Size = None, rng: Seed = None) -> int | Integers:
        """Random counts, as integers. `size` and `rng` are as in NumPy."""
        generator = np.random.default_rng(rng)
        means = gamma_draws(self.alpha, draw_shape(size, self.shape), generator)
        means *= self.exposure / self.beta
        return poisson_draws(means, generator)

    def to_scipy(self) -> "rv_frozen":
        """The same distribution as a frozen `scipy.stats.nbinom`."""
        return scipy_stats().nbinom(self.alpha, self.beta / (self.beta + self.exposure))

    def _factorial_ratio(self, k: int) -> Numbers:
        return (self.alpha + k) * self.exposure / self.beta

    def _log_mass(self, count: Numbers) -> Numbers:
        return chances(self.exposure, self.alpha, self.beta, count, settings=LOG_MASS)[0]

    def _tail(self, count: Numbers, upper: bool, log: bool) -> Numbers:
        return chances(self.exposure, self.alpha, self.beta, count, settings=TAIL[upper][log])[0]

    def _rough_quantile(self, p: Numbers, upper: bool) -> Numbers:
        """From the shifted Gamma with the count's first three moments."""
        odds = self.exposure / self.beta
        scale = odds + 0.5
        part = self.alpha * (odds / scale)
        shape = larger(part * ((odds + 1) / scale), 1e-50)
        return np.floor(standard.quantile(shape, p, upper) * scale - part / 2)
