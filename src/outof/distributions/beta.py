"""The Beta distribution."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Literal

import numpy as np
from numpy.typing import ArrayLike

from outof.checks import Floats, Numbers, Side, as_counts, as_level, as_order, as_shape, common_shape, tail_of
from outof.distributions import beta_shapes, fitting
from outof.distributions.batch import Batch, Seed, Size, draw_shape, expectation, plain, scipy_stats
from outof.kernels.beta.draws import draws
from outof.kernels.beta.limits import find_limits, find_quantile
from outof.kernels.beta.probabilities import LOG, LOG_UPPER, PLAIN, UPPER, densities, tails
from outof.kernels.beta.shortest import shortest_limits
from outof.kernels.compiler.jobs import elementwise
from outof.kernels.special import gamma_functions as rests
from outof.kernels.special.arithmetic import where

if TYPE_CHECKING:
    from outof.distributions.beta_binomial import BetaBinomial
    from outof.distributions.gaussian import Gaussian
    from outof.distributions.ranged_beta import RangedBeta


@dataclass(frozen=True, slots=True, eq=False, init=False, repr=False)
class Beta(Batch):
    """A belief about a rate between 0 and 1. With arrays as shapes, it is one belief per element.

    Methods have the names and meanings of a frozen `scipy.stats.beta`. Their arguments broadcast against the
    shapes, and NaN gives NaN.
    """

    alpha: Floats
    beta: Floats

    def __init__(self, alpha: ArrayLike, beta: ArrayLike) -> None:
        self._set(as_shape("alpha", alpha), as_shape("beta", beta))

    @classmethod
    def from_mean_var(cls, mean: ArrayLike, var: ArrayLike) -> "Beta":
        """The Beta with this mean and variance."""
        return cls(*beta_shapes.from_spread(mean, "var", var))

    @classmethod
    def from_mean_std(cls, mean: ArrayLike, std: ArrayLike) -> "Beta":
        """The Beta with this mean and standard deviation."""
        return cls(*beta_shapes.from_spread(mean, "std", std))

    @classmethod
    def from_mean_strength(cls, mean: ArrayLike, strength: ArrayLike) -> "Beta":
        """The Beta with this mean and `alpha + beta = strength`: a belief worth that many cases."""
        return cls(*beta_shapes.from_mean_strength(mean, strength))

    @classmethod
    def from_mode_strength(cls, mode: ArrayLike, strength: ArrayLike) -> "Beta":
        """The Beta with this most likely value and `alpha + beta = strength`, which must exceed 2."""
        return cls(*beta_shapes.from_mode_strength(mode, strength))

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
        return cls(*fitting.fit_shapes(proportions, method))

    def pdf(self, x: ArrayLike) -> Floats:
        """The density."""
        return densities(self.alpha, self.beta, self._argument("x", x), settings=PLAIN)[0]

    def logpdf(self, x: ArrayLike) -> Floats:
        """The density's logarithm."""
        return densities(self.alpha, self.beta, self._argument("x", x), settings=LOG)[0]

    def cdf(self, x: ArrayLike) -> Floats:
        """The chance of a rate at or below `x`."""
        return tails(self.alpha, self.beta, self._argument("x", x), settings=PLAIN)[0]

    def logcdf(self, x: ArrayLike) -> Floats:
        """The logarithm of `cdf`, finite even where that underflows."""
        return tails(self.alpha, self.beta, self._argument("x", x), settings=LOG)[0]

    def sf(self, x: ArrayLike) -> Floats:
        """The chance of a rate above `x`."""
        return tails(self.alpha, self.beta, self._argument("x", x), settings=UPPER)[0]

    def logsf(self, x: ArrayLike) -> Floats:
        """The logarithm of `sf`, finite even where that underflows."""
        return tails(self.alpha, self.beta, self._argument("x", x), settings=LOG_UPPER)[0]

    def _quantile(self, p: Numbers, upper: bool) -> Floats:
        return find_quantile(self.alpha, self.beta, p, upper=upper)

    def interval(self, level: ArrayLike = 0.95, *, side: Side = "both") -> tuple[Floats, Floats]:
        """Limits that hold the rate with probability `level`, leaving the same chance on each side.

        `side="upper"` gives a one-sided upper limit, as `(0, upper)`, and `side="lower"` gives `(lower, 1)`.
        """
        return find_limits(self.alpha, self.beta, tail_of(self._argument("level", level), side), side)

    def shortest(self, level: float = 0.95) -> tuple[Floats, Floats]:
        """The shortest interval that holds the rate with probability `level`.

        For a bell it is the highest-density interval. Where the density only falls it starts at 0, and where
        it only rises it ends at 1. For a U it lies against the end with the smaller shape, or 0 if they are
        equal. For the flat density, where all are as short, it is the central one.
        """
        lower, upper = shortest_limits(self.alpha, self.beta, as_level(level))
        return plain(lower), plain(upper)

    def support(self) -> tuple[Floats, Floats]:
        """The smallest and largest possible values."""
        return 0.0 * self.alpha, 0.0 * self.alpha + 1.0

    def mean(self) -> Floats:
        """The expected rate."""
        return self.alpha / (self.alpha + self.beta)

    def mode(self) -> Floats:
        """The most likely rate.

        It is 0 where the density only falls, and 1 where it only rises. A U has two: this is the end with
        the smaller shape, or 0 if they are equal. The flat density has none, and gives its centre, 1/2.
        """
        a, b = self.alpha, self.beta
        bell = (a > 1) & (b > 1)
        end = where((a == 1) & (b == 1), 0.5, where(a <= b, 0.0, 1.0))
        return plain(where(bell, (a - 1) / where(bell, (a - 1) + (b - 1), 1.0), end))

    def var(self) -> Floats:
        """The variance."""
        total = self.alpha + self.beta
        return self.alpha * self.beta / (total * total * (total + 1))

    def skewness(self) -> Floats:
        """Positive where the longer tail is the upper one."""
        a, b = self.alpha, self.beta
        return 2 * (b - a) / (a + b + 2) * ((a + b + 1) / (a * b)) ** 0.5

    def kurtosis(self) -> Floats:
        """The excess kurtosis: 0 for a Gaussian."""
        a, b = self.alpha, self.beta
        return 6 * ((a - b) / a * (a - b) / b * ((a + b + 1) / (a + b + 2)) - 1) / (a + b + 3)

    def moment(self, order: int) -> Floats:
        """The mean of the rate to the power `order`, a whole number up to 10,000."""
        a, total = self.alpha, self.alpha + self.beta
        return math.prod(((a + k) / (total + k) for k in range(as_order(order))), start=self.support()[1])

    def entropy(self) -> Floats:
        """The differential entropy, in nats."""

        def of(a: Floats, b: Floats) -> tuple[Floats]:
            total, rest = a + b, rests.entropy_rest
            gaussian = 0.5 * (np.log(2 * np.pi * (a / total) * (b / total)) - np.log(total))
            return (gaussian + rest(a, 1) + rest(b, 1) - rest(total, 2),)

        shapes = self.alpha, self.beta
        return plain((elementwise(of, *shapes, outputs=1) if self.shape else of(*shapes))[0])

    def expect(self, function: Callable[[Any], ArrayLike]) -> Floats:
        """The mean of a smooth function of the rate. It is called once, on an array with a new first axis."""
        return expectation(self, function)

    def rvs(self, size: Size = None, rng: Seed = None) -> Floats:
        """Random draws. As in NumPy, `size` is the result's shape, and `rng` a seed or a `Generator`."""
        uniform = np.random.default_rng(rng).random
        if size is None:
            return draws(self.alpha, self.beta, uniform(), uniform())[0]
        alpha = np.broadcast_to(self.alpha, draw_shape(size, self.shape))
        return plain(draws(alpha, self.beta, uniform(), uniform())[0])

    def update(self, count: ArrayLike, total: ArrayLike) -> "Beta":
        """The belief after seeing `count` more out of `total`."""
        k, n = as_counts(count, total)
        if type(self.alpha) is not float:
            common_shape(**{"the Beta": self.alpha}, count=k, total=n)
        return self._of(self.alpha + k, self.beta + (n - k))

    def predict(self, total: ArrayLike) -> "BetaBinomial":
        """The distribution of the count among the next `total` cases."""
        from outof.distributions.beta_binomial import BetaBinomial

        return BetaBinomial(total, self.alpha, self.beta)

    def on_range(self, lower: ArrayLike, upper: ArrayLike) -> "RangedBeta":
        """The same shape stretched from `lower` to `upper`."""
        from outof.distributions.ranged_beta import RangedBeta

        return RangedBeta(self.alpha, self.beta, lower, upper)

    def gaussian(self) -> "Gaussian":
        """The Gaussian with the same mean and deviation, which can say how far off it is."""
        from outof.distributions.gaussian import Gaussian

        return Gaussian(self)

    def to_scipy(self) -> Any:
        """The same distribution as a frozen `scipy.stats.beta`."""
        return scipy_stats().beta(self.alpha, self.beta)
