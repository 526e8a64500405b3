"""The Beta distribution and its derived forms: the beta-binomial, another range, and a Gaussian's fit.

They share a module because each is made by a `Beta` and gives that `Beta` back.
"""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Literal, overload

import numpy as np
from numpy.typing import ArrayLike

from outof.checks import (
    FloatArray,
    Floats,
    Index,
    Integers,
    Numbers,
    Side,
    as_count,
    as_counts,
    as_floats,
    as_level,
    as_order,
    as_shape,
    common_shape,
    require,
    require_aligned,
    tail_of,
)
from outof.distributions import beta_shapes
from outof.distributions.batch import (
    Integrable,
    Quantiles,
    Seed,
    Size,
    by_chunks,
    draw_shape,
    frozen,
    plain,
    scipy_stats,
)
from outof.distributions.counts import CountDistribution
from outof.distributions.result_types import One, Value, drawing, limiting, pointwise
from outof.kernels.beta.draws import draws
from outof.kernels.beta.limits import find_limits, find_quantile
from outof.kernels.beta.probabilities import LOG, LOG_UPPER, PLAIN, UPPER, densities, tails
from outof.kernels.beta.shortest import shortest_limits
from outof.kernels.beta_binomial.draws import binomial_draws
from outof.kernels.beta_binomial.mass import MASS, logs
from outof.kernels.beta_binomial.tails import tail
from outof.kernels.compiler.jobs import elementwise
from outof.kernels.special.arithmetic import clip, larger, swapped, where
from outof.kernels.special.gamma_functions import entropy_rest
from outof.kernels.special.normal import normal_cdf, normal_quantiles

if TYPE_CHECKING:
    from scipy.stats.distributions import rv_frozen


def _draws(alpha: Numbers, beta: Numbers, size: Size, rng: "np.random.Generator") -> Floats:
    if size is not None:
        alpha = frozen(alpha, draw_shape(size, getattr(alpha, "shape", ())))
    elif type(alpha) is float:
        # NumPy makes one draw in less time than a kernel takes to call.
        return rng.beta(alpha, beta)
    return plain(draws(alpha, beta, rng.random(), rng.random())[0])


@dataclass(frozen=True, slots=True, eq=False, init=False, repr=False)
class Beta(Integrable[Value]):
    """The Beta distribution of a rate between 0 and 1. Arrays as shapes give one distribution per element.

    Methods have the names and meanings of a frozen `scipy.stats.beta`. Their arguments broadcast against the
    shapes, and NaN gives NaN.
    """

    alpha: Value
    beta: Value

    @overload
    def __init__(self: "Beta[float]", alpha: One, beta: One) -> None: ...
    @overload
    def __init__(self: "Beta[FloatArray]", alpha: ArrayLike, beta: ArrayLike) -> None: ...
    def __init__(self, alpha: ArrayLike, beta: ArrayLike) -> None:
        if type(alpha) is not float and type(alpha) is not int:
            require_aligned(alpha=alpha, beta=beta)
        self._set(as_shape("alpha", alpha), as_shape("beta", beta))

    @overload
    @classmethod
    def from_mean_var(cls, mean: One, var: One) -> "Beta[float]": ...
    @overload
    @classmethod
    def from_mean_var(cls, mean: ArrayLike, var: ArrayLike) -> "Beta": ...
    @classmethod
    def from_mean_var(cls, mean: ArrayLike, var: ArrayLike) -> "Beta":
        """The Beta with this mean and variance."""
        return cls(*beta_shapes.from_spread(mean, "var", var))

    @overload
    @classmethod
    def from_mean_std(cls, mean: One, std: One) -> "Beta[float]": ...
    @overload
    @classmethod
    def from_mean_std(cls, mean: ArrayLike, std: ArrayLike) -> "Beta": ...
    @classmethod
    def from_mean_std(cls, mean: ArrayLike, std: ArrayLike) -> "Beta":
        """The Beta with this mean and standard deviation."""
        return cls(*beta_shapes.from_spread(mean, "std", std))

    @overload
    @classmethod
    def from_mean_strength(cls, mean: One, strength: One) -> "Beta[float]": ...
    @overload
    @classmethod
    def from_mean_strength(cls, mean: ArrayLike, strength: ArrayLike) -> "Beta": ...
    @classmethod
    def from_mean_strength(cls, mean: ArrayLike, strength: ArrayLike) -> "Beta":
        """The Beta with this mean and `alpha + beta = strength`: a belief worth that many cases."""
        return cls(*beta_shapes.from_mean_strength(mean, strength))

    @overload
    @classmethod
    def from_mode_strength(cls, mode: One, strength: One) -> "Beta[float]": ...
    @overload
    @classmethod
    def from_mode_strength(cls, mode: ArrayLike, strength: ArrayLike) -> "Beta": ...
    @classmethod
    def from_mode_strength(cls, mode: ArrayLike, strength: ArrayLike) -> "Beta":
        """The Beta with this most likely value and `alpha + beta = strength`, which must exceed 2."""
        return cls(*beta_shapes.from_mode_strength(mode, strength))

    @overload
    @classmethod
    def from_interval(cls, lower: One, upper: One, level: float = 0.95) -> "Beta[float]": ...
    @overload
    @classmethod
    def from_interval(cls, lower: ArrayLike, upper: ArrayLike, level: float = 0.95) -> "Beta": ...
    @classmethod
    def from_interval(cls, lower: ArrayLike, upper: ArrayLike, level: float = 0.95) -> "Beta":
        """The Beta whose `interval(level)` is this: "I am 90% sure that it is between 2% and 10%"."""
        return cls(*beta_shapes.from_interval(lower, upper, level))

    @classmethod
    def fit(cls, proportions: ArrayLike, *, method: Literal["mle", "moments"] = "mle") -> "Beta":
        """The Beta that fits observed proportions, or one for each column of a table of them.

        `method` is maximum likelihood or the method of moments. Maximum likelihood cannot take an exact 0 or
        1, so it moves each halfway to the column's nearest other value, and says so in a `Note`.
        """
        # Imported here to keep it out of the start-up of every other job.
        from outof.distributions.fitting import fit_shapes

        return cls(*fit_shapes(proportions, method))

    if TYPE_CHECKING:
        # An index may pick one of many.
        def __getitem__(self, index: Index | tuple[Index, ...]) -> "Beta": ...
        def __iter__(self) -> Iterator["Beta"]: ...

    @pointwise
    def pdf(self, x: ArrayLike) -> Floats:
        """The density."""
        return densities(self.alpha, self.beta, self._argument("x", x), settings=PLAIN)[0]

    @pointwise
    def logpdf(self, x: ArrayLike) -> Floats:
        """The density's logarithm."""
        return densities(self.alpha, self.beta, self._argument("x", x), settings=LOG)[0]

    @pointwise
    def cdf(self, x: ArrayLike) -> Floats:
        """The chance of a rate at or below `x`."""
        return tails(self.alpha, self.beta, self._argument("x", x), settings=PLAIN)[0]

    @pointwise
    def logcdf(self, x: ArrayLike) -> Floats:
        """The logarithm of `cdf`, finite even where that underflows."""
        return tails(self.alpha, self.beta, self._argument("x", x), settings=LOG)[0]

    @pointwise
    def sf(self, x: ArrayLike) -> Floats:
        """The chance of a rate above `x`."""
        return tails(self.alpha, self.beta, self._argument("x", x), settings=UPPER)[0]

    @pointwise
    def logsf(self, x: ArrayLike) -> Floats:
        """The logarithm of `sf`, finite even where that underflows."""
        return tails(self.alpha, self.beta, self._argument("x", x), settings=LOG_UPPER)[0]

    def _quantile(self, p: Numbers, upper: bool) -> Numbers:
        return find_quantile(self.alpha, self.beta, p, upper=upper)

    @limiting
    def interval(self, level: ArrayLike = 0.95, *, side: Side = "both") -> tuple[Floats, Floats]:
        """Limits that hold the rate with probability `level`, leaving the same chance on each side.

        `side="upper"` gives a one-sided upper limit, as `(0, upper)`, and `side="lower"` gives `(lower, 1)`.
        """
        return find_limits(self.alpha, self.beta, tail_of(self._argument("level", level), side), side)

    def shortest(self, level: float = 0.95) -> tuple[Value, Value]:
        """The shortest interval that holds the rate with probability `level`.

        For a bell it is the highest-density interval. Where the density only falls it starts at 0, and where
        it only rises it ends at 1. For a U it lies against the end with the smaller shape, or 0 if they are
        equal. For the flat density, where all are as short, it is the central one.
        """
        lower, upper = shortest_limits(self.alpha, self.beta, as_level(level))
        return plain(lower), plain(upper)

    def support(self) -> tuple[Value, Value]:
        """The smallest and largest possible values."""
        return self.alpha * 0.0, self.alpha * 0.0 + 1.0

    def mean(self) -> Value:
        """The expected rate."""
        return self.alpha / (self.alpha + self.beta)

    def mode(self) -> Value:
        """The most likely rate.

        It is 0 where the density only falls, and 1 where it only rises. A U has two: this is the end with
        the smaller shape, or 0 if they are equal. The flat density has none, and gives its centre, 1/2.
        """
        a, b = self.alpha, self.beta
        bell = (a > 1) & (b > 1)
        end = where((a == 1) & (b == 1), 0.5, where(a <= b, 0.0, 1.0))
        return plain(where(bell, (a - 1) / where(bell, (a - 1) + (b - 1), 1.0), end))

    @by_chunks
    def var(self) -> Value:
        """The variance."""
        total = self.alpha + self.beta
        return self.alpha * self.beta / (total * total * (total + 1))

    def skewness(self) -> Value:
        """Positive where the longer tail is the upper one."""
        a, b = self.alpha, self.beta
        return 2 * (b - a) / (a + b + 2) * ((a + b + 1) / (a * b)) ** 0.5

    def kurtosis(self) -> Value:
        """The excess kurtosis: 0 for a Gaussian."""
        a, b = self.alpha, self.beta
        return 6 * ((a - b) / a * (a - b) / b * ((a + b + 1) / (a + b + 2)) - 1) / (a + b + 3)

    def moment(self, order: int) -> Value:
        """The mean of the rate to the power `order`, a whole number up to 10,000."""
        a, total = self.alpha, self.alpha + self.beta
        return math.prod(((a + k) / (total + k) for k in range(as_order(order))), start=self.support()[1])

    @by_chunks
    def entropy(self) -> Value:
        """The differential entropy, in nats."""
        a, b, total = self.alpha, self.beta, self.alpha + self.beta
        gaussian = 0.5 * (np.log(2 * np.pi * (a / total) * (b / total)) - np.log(total))
        return plain(gaussian + entropy_rest(a, 1) + entropy_rest(b, 1) - entropy_rest(total, 2))

    @drawing
    def rvs(self, size: Size = None, rng: Seed = None) -> Floats:
        """Random draws. As in NumPy, `size` is the result's shape, and `rng` a seed or a `Generator`."""
        return _draws(self.alpha, self.beta, size, np.random.default_rng(rng))

    @overload
    def update(self, count: One, total: One, *, fractional: bool = False) -> "Beta[Value]": ...
    @overload
    def update(self, count: ArrayLike, total: ArrayLike, *, fractional: bool = False) -> "Beta": ...
    def update(self, count: ArrayLike, total: ArrayLike, *, fractional: bool = False) -> "Beta":
        """The belief after seeing `count` more out of `total`. Weighted counts need `fractional`."""
        k, n = as_counts(count, total, fractional)
        if type(self.alpha) is not float:
            common_shape(**{"the Beta": self.alpha}, count=k, total=n)
        return self._of(self.alpha + k, self.beta + (n - k))

    @overload
    def predict(self: "Beta[float]", total: One) -> "BetaBinomial[float]": ...
    @overload
    def predict(self, total: ArrayLike) -> "BetaBinomial": ...
    def predict(self, total: ArrayLike) -> "BetaBinomial":
        """The distribution of the count among the next `total` cases."""
        return BetaBinomial(total, self.alpha, self.beta)

    @overload
    def on_range(self: "Beta[float]", lower: One, upper: One) -> "RangedBeta[float]": ...
    @overload
    def on_range(self, lower: ArrayLike, upper: ArrayLike) -> "RangedBeta": ...
    def on_range(self, lower: ArrayLike, upper: ArrayLike) -> "RangedBeta":
        """The same shape stretched from `lower` to `upper`."""
        return RangedBeta(self.alpha, self.beta, lower, upper)

    def gaussian(self) -> "Gaussian[Value]":
        """The Gaussian with the same mean and deviation, which can say how far off it is."""
        return Gaussian(self)

    def to_scipy(self) -> "rv_frozen":
        """The same distribution as a frozen `scipy.stats.beta`."""
        return scipy_stats().beta(self.alpha, self.beta)


@dataclass(frozen=True, slots=True, eq=False, init=False, repr=False)
class BetaBinomial(CountDistribution[Value]):
    """The beta-binomial distribution: the count in `total` cases at one rate from Beta(alpha, beta)."""

    total: Value
    alpha: Value
    beta: Value

    @overload
    def __init__(self: "BetaBinomial[float]", total: One, alpha: One, beta: One) -> None: ...
    @overload
    def __init__(
        self: "BetaBinomial[Floats]", total: ArrayLike, alpha: ArrayLike, beta: ArrayLike
    ) -> None: ...
    def __init__(self, total: ArrayLike, alpha: ArrayLike, beta: ArrayLike) -> None:
        require_aligned(total=total, alpha=alpha, beta=beta)
        self._set(as_count("total", total) + 0.0, as_shape("alpha", alpha), as_shape("beta", beta))

    @property
    def rate(self) -> Beta:
        """The belief about the rate."""
        return Beta._of(self.alpha, self.beta)

    def support(self) -> tuple[Value, Value]:
        """The smallest and largest possible counts."""
        return self.total * 0.0, self.total

    def mean(self) -> Value:
        """The expected count."""
        return self.total * (self.alpha / (self.alpha + self.beta))

    def mode(self) -> Value:
        """The most likely count; of two that tie, the smaller."""
        a, b = self.alpha, self.beta
        bell = (a > 1) & (b > 1)
        peak = np.ceil((self.total + 1) * (a - 1) / where(bell, (a - 1) + (b - 1), 1.0)) - 1
        return plain(where(bell, clip(peak, 0.0, self.total), where(a <= b, 0.0, self.total)))

    def var(self) -> Value:
        """The variance."""
        n, strength = self.total, self.alpha + self.beta
        return n * (self.alpha / strength) * (self.beta / strength) * (strength + n) / (strength + 1)

    @by_chunks
    def skewness(self) -> Value:
        """NaN for a total of 0."""
        n, strength = self.total, self.alpha + self.beta
        with np.errstate(all="ignore"):
            lean = (self.beta - self.alpha) / strength * (strength + 2 * n) / (strength + 2)
            return plain(where(n > 0, lean / np.sqrt(self.var()), np.nan))

    @by_chunks
    def kurtosis(self) -> Value:
        """The excess kurtosis; NaN for a total of 0."""
        n, s = self.total, self.alpha + self.beta
        spread = (self.alpha / s) * (self.beta / s)
        pairs = n * (s + n)
        rest = (s * (s - 1) + 6 * pairs) - 6 * spread * (s * s + pairs * (5 * s + 6) / (s + 1))
        with np.errstate(all="ignore"):
            return plain(where(n > 0, np.divide(rest / ((s + 2) * (s + 3)), self.var()), np.nan))

    def rvs(self, size: Size = None, rng: Seed = None) -> int | Integers:
        """Random counts, as integers. `size` and `rng` are as in NumPy."""
        generator = np.random.default_rng(rng)
        return binomial_draws(self.total, _draws(self.alpha, self.beta, size, generator), generator)

    def to_scipy(self) -> "rv_frozen":
        """The same distribution as a frozen `scipy.stats.betabinom`."""
        return scipy_stats().betabinom(np.int64(self.total), self.alpha, self.beta)

    def _factorial_ratio(self, k: int) -> Numbers:
        return (self.total - k) * ((self.alpha + k) / (self.alpha + self.beta + k))

    def _log_mass(self, count: Numbers) -> Numbers:
        return logs(self.total, self.alpha, self.beta, count, settings=MASS)[0]

    def _tail(self, count: Numbers, upper: bool, log: bool) -> Numbers:
        return tail(larger(self.total, 1.0), self.alpha, self.beta, count, upper, log)

    def _rough_quantile(self, p: Numbers, upper: bool) -> Numbers:
        """From the Beta with the moments of the count spread evenly over its cell of the range."""
        cells = self.total + 1
        below, above = self.mean() + 0.5, self.total * (self.beta / (self.alpha + self.beta)) + 0.5
        strength = larger(below * above / (self.var() + 1 / 12) - 1, 1e-50) / cells
        return np.floor(cells * find_quantile(below * strength, above * strength, p, upper=upper))


def _as_range(lower: ArrayLike, upper: ArrayLike) -> tuple[Floats, Floats]:
    low, high = as_floats("lower", lower) + 0.0, as_floats("upper", upper) + 0.0
    common_shape(lower=low, upper=high)
    message = "lower is {low} and upper is {high}. Both must be finite, and lower the smaller."
    require((low < high) & (low > -1e300) & (high < 1e300), message, low=low, high=high)
    return low, high


@dataclass(frozen=True, slots=True, eq=False, init=False, repr=False)
class RangedBeta(Integrable[Value]):
    """`lower + (upper - lower) * X` for X ~ Beta(alpha, beta). Each method means what `Beta`'s does."""

    alpha: Value
    beta: Value
    lower: Value
    upper: Value

    @overload
    def __init__(self: "RangedBeta[float]", alpha: One, beta: One, lower: One, upper: One) -> None: ...
    @overload
    def __init__(
        self: "RangedBeta[Floats]", alpha: ArrayLike, beta: ArrayLike, lower: ArrayLike, upper: ArrayLike
    ) -> None: ...
    def __init__(self, alpha: ArrayLike, beta: ArrayLike, lower: ArrayLike, upper: ArrayLike) -> None:
        require_aligned(alpha=alpha, beta=beta, lower=lower, upper=upper)
        self._set(as_shape("alpha", alpha), as_shape("beta", beta), *_as_range(lower, upper))

    @overload
    @classmethod
    def pert(cls, lower: One, mode: One, upper: One, *, strength: One = 6) -> "RangedBeta[float]": ...
    @overload
    @classmethod
    def pert(
        cls, lower: ArrayLike, mode: ArrayLike, upper: ArrayLike, *, strength: ArrayLike = 6
    ) -> "RangedBeta": ...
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
    def width(self) -> Value:
        """The length of the range."""
        return self.upper - self.lower

    def _stretch(self, x: Numbers) -> Floats:
        return plain(where(x == 1, self.upper, self.lower + self.width * x))

    def _from_nearer_end(
        self,
        x: ArrayLike,
        method: Callable[[Beta, Numbers], Numbers],
        mirrored: Callable[[Beta, Numbers], Numbers],
    ) -> Numbers:
        """Measuring from the nearer end keeps the digits of the tail there."""
        value = self._argument("x", x)
        up, down = (value - self.lower) / self.width, (self.upper - value) / self.width
        mirror = down < up
        unit, distance = Beta._of(*swapped(mirror, self.alpha, self.beta)), where(mirror, down, up)
        result = method(unit, distance)
        return plain(result if mirrored is method else where(mirror, mirrored(unit, distance), result))

    @pointwise
    def pdf(self, x: ArrayLike) -> Floats:
        """The density."""
        return self._from_nearer_end(x, Beta.pdf, Beta.pdf) / self.width

    @pointwise
    def logpdf(self, x: ArrayLike) -> Floats:
        """The density's logarithm."""
        return plain(self._from_nearer_end(x, Beta.logpdf, Beta.logpdf) - np.log(self.width))

    @pointwise
    def cdf(self, x: ArrayLike) -> Floats:
        """The chance of a value at or below `x`."""
        return self._from_nearer_end(x, Beta.cdf, Beta.sf)

    @pointwise
    def logcdf(self, x: ArrayLike) -> Floats:
        """The logarithm of `cdf`."""
        return self._from_nearer_end(x, Beta.logcdf, Beta.logsf)

    @pointwise
    def sf(self, x: ArrayLike) -> Floats:
        """The chance of a value above `x`."""
        return self._from_nearer_end(x, Beta.sf, Beta.cdf)

    @pointwise
    def logsf(self, x: ArrayLike) -> Floats:
        """The logarithm of `sf`."""
        return self._from_nearer_end(x, Beta.logsf, Beta.logcdf)

    def _quantile(self, p: Numbers, upper: bool) -> Numbers:
        return self._stretch(self.unit._quantile(p, upper))

    @limiting
    def interval(self, level: ArrayLike = 0.95, *, side: Side = "both") -> tuple[Floats, Floats]:
        """Equal-tailed limits that hold the value with probability `level`, or one limit with `side`."""
        lower, upper = self.unit.interval(level, side=side)
        return self._stretch(lower), self._stretch(upper)

    def shortest(self, level: float = 0.95) -> tuple[Value, Value]:
        """The shortest interval that holds the value with probability `level`."""
        lower, upper = self.unit.shortest(level)
        return self._stretch(lower), self._stretch(upper)

    def support(self) -> tuple[Value, Value]:
        """The smallest and largest possible values."""
        return self.lower, self.upper

    def mean(self) -> Value:
        """The expected value."""
        return self._stretch(self.unit.mean())

    def mode(self) -> Value:
        """The most likely value."""
        return self._stretch(self.unit.mode())

    def var(self) -> Value:
        """The variance."""
        return self.unit.var() * self.width * self.width

    def skewness(self) -> Value:
        """Positive where the longer tail is the upper one."""
        return self.unit.skewness()

    def kurtosis(self) -> Value:
        """The excess kurtosis."""
        return self.unit.kurtosis()

    def moment(self, order: int) -> Value:
        """By the recurrence that integrating the density by parts gives."""
        before, moment = 0.0, self.unit.moment(0)
        for k in range(as_order(order)):
            pull = (self.alpha + k) * self.upper + (self.beta + k) * self.lower
            step = pull * moment - k * self.lower * self.upper * before
            before, moment = moment, step / (self.alpha + self.beta + k)
        return moment

    def entropy(self) -> Value:
        """The differential entropy, in nats."""
        return plain(self.unit.entropy() + np.log(self.width))

    @drawing
    def rvs(self, size: Size = None, rng: Seed = None) -> Floats:
        """Random draws, of the shape `size`. `rng` is a seed or a `Generator`."""
        return self._stretch(self.unit.rvs(size, rng))

    def to_scipy(self) -> "rv_frozen":
        """The same distribution as a frozen `scipy.stats.beta`."""
        return scipy_stats().beta(self.alpha, self.beta, loc=self.lower, scale=self.width)


@dataclass(frozen=True, slots=True)
class Gaussian(Quantiles[Value]):
    """The normal approximation of `exact`, with the same mean and standard deviation."""

    exact: Beta[Value]
    _mean: Numbers = field(init=False, repr=False, compare=False)
    _std: Numbers = field(init=False, repr=False, compare=False)

    def __post_init__(self) -> None:
        object.__setattr__(self, "_mean", self.mean())
        object.__setattr__(self, "_std", self.std())

    def support(self) -> tuple[Value, Value]:
        """Minus and plus infinity."""
        return plain(self._mean - np.inf), plain(self._mean + np.inf)

    def mean(self) -> Value:
        """The expected value."""
        return self.exact.mean()

    def var(self) -> Value:
        """The variance."""
        return self.exact.var()

    def _score(self, x: ArrayLike) -> Numbers:
        return (self.exact._argument("x", x) - self._mean) / self._std

    @pointwise
    def pdf(self, x: ArrayLike) -> Floats:
        """The density."""
        return plain(np.exp(-0.5 * self._score(x) ** 2) / (math.sqrt(2 * math.pi) * self._std))

    @pointwise
    def cdf(self, x: ArrayLike) -> Floats:
        """The chance of a value at or below `x`."""
        return plain(normal_cdf(self._score(x)))

    @pointwise
    def sf(self, x: ArrayLike) -> Floats:
        """The chance of a value above `x`."""
        return plain(normal_cdf(-self._score(x)))

    def _quantile(self, p: Numbers, upper: bool) -> Numbers:
        """It is not clipped, so it may leave the range from 0 to 1."""
        scores = normal_quantiles(p)
        return plain(self._mean + scores * self._std if upper else self._mean - scores * self._std)

    def __getitem__(self, index: Index | tuple[Index, ...]) -> "Gaussian":
        return Gaussian(self.exact[index])

    @property
    def shape(self) -> tuple[int, ...]:
        """The shape of the array that it holds; `()` for one."""
        return self.exact.shape

    def to_scipy(self) -> "rv_frozen":
        """The same distribution as a frozen `scipy.stats.norm`."""
        return scipy_stats().norm(self.mean(), self.std())

    def impossible(self) -> Value:
        """The probability that it gives to rates below 0 or above 1."""
        return self.cdf(0.0) + self.sf(1.0)

    def error(self) -> Value:
        """The most by which its `cdf` is ever wrong (the Kolmogorov distance), to about three digits."""
        return plain(elementwise(_largest_gap, self.exact.alpha, self.exact.beta, outputs=1)[0])


def _largest_gap(a: FloatArray, b: FloatArray) -> tuple[FloatArray]:
    """Search over the Beta's own probability, on which even a spike at an end is spread out."""
    exact = Beta._of(np.minimum(a, b), np.maximum(a, b))
    grid, largest = np.linspace(0, 1, 33)[:, None], np.zeros(len(a))

    def gaps(p: FloatArray) -> FloatArray:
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
