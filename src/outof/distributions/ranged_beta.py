"""A Beta stretched to another range."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from outof.checks import Floats, Numbers, Side, as_floats, as_order, as_shape, common_shape, require
from outof.distributions.batch import Batch, Seed, Size, expectation, plain, scipy_stats
from outof.distributions.beta import Beta
from outof.kernels.special.arithmetic import swapped, where


def _as_range(lower: ArrayLike, upper: ArrayLike) -> tuple[Floats, Floats]:
    low, high = as_floats("lower", lower) + 0.0, as_floats("upper", upper) + 0.0
    common_shape(lower=low, upper=high)
    message = "lower is {low} and upper is {high}. Both must be finite, and lower the smaller."
    require((low < high) & (low > -1e300) & (high < 1e300), message, low=low, high=high)
    return low, high


@dataclass(frozen=True, slots=True, eq=False, init=False, repr=False)
class RangedBeta(Batch):
    """`lower + (upper - lower) * X` for X ~ Beta(alpha, beta). Each method means what `Beta`'s does."""

    alpha: Floats
    beta: Floats
    lower: Floats
    upper: Floats

    def __init__(self, alpha: ArrayLike, beta: ArrayLike, lower: ArrayLike, upper: ArrayLike) -> None:
        self._set(as_shape("alpha", alpha), as_shape("beta", beta), *_as_range(lower, upper))

    @classmethod
    def pert(
        cls, lower: ArrayLike, mode: ArrayLike, upper: ArrayLike, *, strength: ArrayLike = 6
    ) -> "RangedBeta":
        """A three-point estimate. At the usual strength its mean is (lower + 4 mode + upper) / 6."""
        (low, high), peak = _as_range(lower, upper), as_floats("mode", mode)
        common_shape(lower=low, mode=peak, upper=high)
        message = "mode is {mode}. It must be from lower, {low}, to upper, {high}."
        require((low <= peak) & (peak <= high), message, mode=peak, low=low, high=high)
        return Beta.from_mode_strength((peak - low) / (high - low), strength).on_range(low, high)

    @property
    def unit(self) -> Beta:
        """The same shape from 0 to 1."""
        return Beta._of(self.alpha, self.beta)

    @property
    def width(self) -> Floats:
        """The length of the range."""
        return self.upper - self.lower

    def _stretch(self, x: Floats) -> Floats:
        return plain(where(x == 1, self.upper, self.lower + self.width * x))

    def _from_nearer_end(
        self, x: ArrayLike, method: Callable[..., Any], mirrored: Callable[..., Any]
    ) -> Floats:
        """Measuring from the nearer end keeps the digits of the tail there."""
        value = self._argument("x", x)
        up, down = (value - self.lower) / self.width, (self.upper - value) / self.width
        mirror = down < up
        unit, distance = Beta._of(*swapped(mirror, self.alpha, self.beta)), where(mirror, down, up)
        result = method(unit, distance)
        return plain(result if mirrored is method else where(mirror, mirrored(unit, distance), result))

    def pdf(self, x: ArrayLike) -> Floats:
        """The density."""
        return self._from_nearer_end(x, Beta.pdf, Beta.pdf) / self.width

    def logpdf(self, x: ArrayLike) -> Floats:
        """The density's logarithm."""
        return plain(self._from_nearer_end(x, Beta.logpdf, Beta.logpdf) - np.log(self.width))

    def cdf(self, x: ArrayLike) -> Floats:
        """The chance of a value at or below `x`."""
        return self._from_nearer_end(x, Beta.cdf, Beta.sf)

    def logcdf(self, x: ArrayLike) -> Floats:
        """The logarithm of `cdf`."""
        return self._from_nearer_end(x, Beta.logcdf, Beta.logsf)

    def sf(self, x: ArrayLike) -> Floats:
        """The chance of a value above `x`."""
        return self._from_nearer_end(x, Beta.sf, Beta.cdf)

    def logsf(self, x: ArrayLike) -> Floats:
        """The logarithm of `sf`."""
        return self._from_nearer_end(x, Beta.logsf, Beta.logcdf)

    def _quantile(self, p: Numbers, upper: bool) -> Floats:
        return self._stretch(self.unit._quantile(p, upper))

    def interval(self, level: ArrayLike = 0.95, *, side: Side = "both") -> tuple[Floats, Floats]:
        """Equal-tailed limits that hold the value with probability `level`, or one limit with `side`."""
        lower, upper = self.unit.interval(level, side=side)
        return self._stretch(lower), self._stretch(upper)

    def shortest(self, level: float = 0.95) -> tuple[Floats, ...]:
        """The shortest interval that holds the value with probability `level`."""
        return tuple(map(self._stretch, self.unit.shortest(level)))

    def support(self) -> tuple[Floats, Floats]:
        """The smallest and largest possible values."""
        return self.lower, self.upper

    def mean(self) -> Floats:
        """The expected value."""
        return self._stretch(self.unit.mean())

    def mode(self) -> Floats:
        """The most likely value."""
        return self._stretch(self.unit.mode())

    def var(self) -> Floats:
        """The variance."""
        return self.unit.var() * self.width * self.width

    def skewness(self) -> Floats:
        """Positive where the longer tail is the upper one."""
        return self.unit.skewness()

    def kurtosis(self) -> Floats:
        """The excess kurtosis."""
        return self.unit.kurtosis()

    def moment(self, order: int) -> Floats:
        """By the recurrence that integrating the density by parts gives."""
        before, moment = 0.0, self.unit.moment(0)
        for k in range(as_order(order)):
            pull = (self.alpha + k) * self.upper + (self.beta + k) * self.lower
            step = pull * moment - k * self.lower * self.upper * before
            before, moment = moment, step / (self.alpha + self.beta + k)
        return moment

    def entropy(self) -> Floats:
        """The differential entropy, in nats."""
        return plain(self.unit.entropy() + np.log(self.width))

    def expect(self, function: Callable[[Any], ArrayLike]) -> Floats:
        """The mean of a smooth function of the value."""
        return expectation(self, function)

    def rvs(self, size: Size = None, rng: Seed = None) -> Floats:
        """Random draws, of the shape `size`. `rng` is a seed or a `Generator`."""
        return self._stretch(self.unit.rvs(size, rng))

    def to_scipy(self) -> Any:
        """The same distribution as a frozen `scipy.stats.beta`."""
        return scipy_stats().beta(self.alpha, self.beta, loc=self.lower, scale=self.width)
