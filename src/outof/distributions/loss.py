"""A loss as a value times a Beta damage ratio, with chances of no loss and of total loss."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from outof.checks import (
    LARGEST_SHAPE,
    SMALLEST_SHAPE,
    Floats,
    InputError,
    Side,
    as_floats,
    as_probability,
    common_shape,
    require,
)
from outof.distributions.batch import Batch, Seed, Size, draw_shape, equal_tailed, plain
from outof.distributions.beta import Beta

# Squares of amounts, and their sums, must stay doubles.
LARGEST_AMOUNT = 1e100
# Moments that were worked out in doubles may miss a bound by this share.
_ROUNDING = 1e-12
# A deviation under this share of the mean is far below what any curve resolves, and counts as none.
_NO_SPREAD = 1e-10


def is_amount(value: Floats) -> Any:
    return (value >= 0) & (value <= LARGEST_AMOUNT)


def as_amount(name: str, values: ArrayLike) -> Floats:
    amount = as_floats(name, values) + 0.0
    require(is_amount(amount), name + " is {value}. It must be from 0 to 1e100.", value=amount)
    return amount


def largest_std(mean: Floats, value: Floats) -> Floats:
    """The deviation of a loss that is all or nothing. Every Beta with that mean has less."""
    return np.sqrt(mean * (value - mean))


def is_too_wide(mean: Floats, std: Floats, value: Floats) -> Any:
    return (std > 0) & (std >= largest_std(mean, value))


def layer_ends(deductible: ArrayLike, limit: ArrayLike) -> tuple[Floats, Floats]:
    """The losses at which payment starts and stops growing."""
    start, width = as_amount("deductible", deductible), as_floats("limit", limit)
    common_shape(deductible=start, limit=width)
    require(width >= 0, "limit is {value}. It must be 0 or more.", value=width)
    return start, start + width


def beta_excess(alpha: Any, beta: Any, x: Any) -> tuple[Any, Any, Any]:
    """E max(X - x, 0), the chance above x and the density at x, for x strictly between 0 and 1."""
    ratio = Beta._of(alpha, beta)
    above, density = ratio.sf(x), ratio.pdf(x)
    # From I(x; a + 1, b) = I(x; a, b) - x^a (1 - x)^b / (a B(a, b)), DLMF 8.17.20.
    return (alpha * above + x * (1 - x) * density) / (alpha + beta) - x * above, above, density


def _as_chances(p_zero: ArrayLike, p_total: ArrayLike) -> tuple[Floats, Floats]:
    none, total = as_floats("p_zero", p_zero) + 0.0, as_floats("p_total", p_total) + 0.0
    common_shape(p_zero=none, p_total=total)
    require(
        (none >= 0) & (total >= 0) & (none + total <= 1 + _ROUNDING),
        "p_zero is {none} and p_total is {total}. Each must be 0 or more, and their sum at most 1.",
        none=none,
        total=total,
    )
    return none, total


@dataclass(frozen=True, slots=True, eq=False, init=False, repr=False)
class Loss(Batch):
    """What an event destroys of a `value`: none of it, all of it, or else a share that follows a Beta.

    `mean` and `std` are in the unit of `value`, and are those of the whole loss, with its chances `p_zero`
    of none and `p_total` of all. A `std` of 0 is a fixed loss. One too large for any Beta is refused, unless
    `cap` lowers it to the largest possible, that of all or nothing. Arrays give one loss per element.
    """

    value: Floats
    # The mean damage ratio of a partial loss, and its alpha + beta, which is infinite for a fixed one.
    ratio: Floats
    strength: Floats
    p_zero: Floats
    p_total: Floats

    def __init__(
        self,
        mean: ArrayLike,
        std: ArrayLike = 0,
        value: ArrayLike = 1,
        *,
        p_zero: ArrayLike = 0,
        p_total: ArrayLike = 0,
        cap: bool = False,
    ) -> None:
        m, s, v = as_amount("mean", mean), as_amount("std", std), as_amount("value", value)
        none, total = _as_chances(p_zero, p_total)
        common_shape(mean=m, std=s, value=v, p_zero=none, p_total=total)
        m, s, v, none, total = np.broadcast_arrays(m, s, v, none, total)
        require(m <= v, "mean is {m} but value is {v}. A loss cannot exceed the value.", m=m, v=v)
        partial, widest = 1 - none - total, largest_std(m, v)
        has_beta = partial > _ROUNDING
        too_wide = np.where(has_beta, is_too_wide(m, s, v), s > widest * (1 + 1e-9))
        require(
            ~too_wide | bool(cap),
            "No Beta with mean {m} and value {v} has std {s}. The largest possible deviation is "
            "{widest:.6g}, that of all or nothing. Correct it, or pass cap=True to lower it to that.",
            m=m,
            v=v,
            s=s,
            widest=widest,
        )
        unit, partial = np.where(v > 0, v, 1.0), np.where(has_beta, partial, 1.0)
        share = m / unit
        require(
            (v == 0) | ((share >= total * (1 - _ROUNDING)) & (share <= 1 - none + _ROUNDING)),
            "mean is {m}, but with that p_zero and p_total it must be from {low:.6g} to {high:.6g}.",
            m=m,
            low=total * v,
            high=(1 - none) * v,
        )
        ratio = np.clip((share - total) / partial, 0, 1) * has_beta
        between = none * share**2 + total * (1 - share) ** 2 + has_beta * partial * (ratio - share) ** 2
        within = ((s / unit) ** 2 - between) / partial
        require(
            (v == 0) | too_wide | (within * partial >= -1e-9 * between),
            "std is {s}, but with that p_zero and p_total it must be at least {least:.6g}.",
            s=s,
            least=np.sqrt(between) * v,
        )
        spreads = has_beta & ~too_wide & (within > np.maximum((_NO_SPREAD * ratio) ** 2, _ROUNDING * between))
        with np.errstate(all="ignore"):
            strength = np.where(spreads, np.maximum(ratio * (1 - ratio) / within - 1, 1e-16), np.inf)
        self._set(
            v.copy(), ratio, strength, np.where(too_wide, 1 - share, none), np.where(too_wide, share, total)
        )

    @classmethod
    def from_beta(
        cls, ratio: Beta, value: ArrayLike = 1, *, p_zero: ArrayLike = 0, p_total: ArrayLike = 0
    ) -> "Loss":
        """The loss whose damage ratio, when it is neither none nor all, is this Beta."""
        if not isinstance(ratio, Beta):
            raise InputError(f"ratio must be an outof.Beta, not {type(ratio).__name__}.")
        v, (none, total) = as_amount("value", value), _as_chances(p_zero, p_total)
        common_shape(ratio=ratio.alpha, value=v, p_zero=none, p_total=total)
        return cls._of(v, ratio.mean(), ratio.alpha + ratio.beta, none, total)

    def __reduce__(self) -> tuple[Any, ...]:
        return self._of, self._values()

    @property
    def p_partial(self) -> Floats:
        """The chance of a loss that is drawn from the Beta, or is the fixed one."""
        rest = 1 - self.p_zero - self.p_total
        return plain(np.where(rest > _ROUNDING, rest, 0.0))

    @property
    def is_spread(self) -> Any:
        """Whether there is a Beta: false for a fixed loss, and for all or nothing."""
        inside = (self.ratio > 0) & (self.ratio < 1)
        return np.isfinite(self.strength) & inside & (self.p_partial > 0) & (self.value > 0)

    @property
    def alpha(self) -> Floats:
        """The damage ratio's first shape, or infinity where there is no Beta."""
        return self._shape(self.ratio, np.inf)

    @property
    def beta(self) -> Floats:
        """The damage ratio's second shape, or infinity where there is no Beta."""
        return self._shape(1 - self.ratio, np.inf)

    def _shape(self, share: Floats, otherwise: float) -> Floats:
        shape = np.clip(share * np.minimum(self.strength, LARGEST_SHAPE), SMALLEST_SHAPE, None)
        return plain(np.where(self.is_spread, shape, otherwise))

    def _partial(self) -> Beta:
        """The damage ratio, with a harmless stand-in where there is none."""
        return Beta._of(self._shape(self.ratio, 1.0), self._shape(1 - self.ratio, 1.0))

    def _share(self, x: Floats) -> Floats:
        return x / np.where(self.value > 0, self.value, 1.0)

    def mean(self) -> Floats:
        """The expected loss."""
        return plain(self.value * (self.p_total + self.p_partial * self.ratio))

    def var(self) -> Floats:
        """The variance."""
        share = self.p_total + self.p_partial * self.ratio
        within = self.ratio * (1 - self.ratio) / (self.strength + 1) + (self.ratio - share) ** 2
        ends = self.p_zero * share**2 + self.p_total * (1 - share) ** 2
        return plain(self.value**2 * (ends + self.p_partial * within))

    def _tail(self, x: ArrayLike, upper: bool) -> Floats:
        loss, beta = self._argument("x", x), self._partial()
        # A fixed loss comes back from its ratio with a rounding error, and must still be at or below itself.
        fixed = (self.ratio * self.value * (1 - 1e-15) > loss) == upper
        partial = np.where(self.is_spread, (beta.sf if upper else beta.cdf)(self._share(loss)), fixed)
        ends = self.p_zero * ((loss < 0) == upper) + self.p_total * ((loss < self.value) == upper)
        return plain(np.where(np.isnan(loss), np.nan, np.minimum(ends + self.p_partial * partial, 1)))

    def cdf(self, x: ArrayLike) -> Floats:
        """The chance of a loss at or below `x`."""
        return self._tail(x, False)

    def sf(self, x: ArrayLike) -> Floats:
        """The chance of a loss above `x`."""
        return self._tail(x, True)

    def _quantile(self, p: ArrayLike, upper: bool) -> Floats:
        tail, beta = as_probability("p", self._argument("p", p)), self._partial()
        near, far = (self.p_total, self.p_zero) if upper else (self.p_zero, self.p_total)
        inner = np.clip((tail - near) / np.where(self.p_partial > 0, self.p_partial, 1.0), 0, 1)
        share: Any = np.where(self.is_spread, (beta.isf if upper else beta.ppf)(inner), self.ratio)
        if upper:
            is_none, is_all = tail >= 1 - far, (tail < near) | (self.p_partial == 0)
        else:
            is_none, is_all = tail <= near, (tail > 1 - far) | (self.p_partial == 0)
        share = np.where(is_all & (self.p_total > 0), 1.0, share) * ~np.logical_and(is_none, self.p_zero > 0)
        return plain(np.where(np.isnan(tail), np.nan, share * self.value))

    def ppf(self, p: ArrayLike) -> Floats:
        """The least loss with at least the probability `p` at or below it."""
        return self._quantile(p, False)

    def isf(self, p: ArrayLike) -> Floats:
        """The least loss with at most the probability `p` above it."""
        return self._quantile(p, True)

    def interval(self, level: ArrayLike = 0.95, *, side: Side = "both") -> tuple[Floats, Floats]:
        """Limits that hold the loss with at least the probability `level`."""
        return equal_tailed(self, level, side)

    def _excess(self, loss: Floats) -> Floats:
        """E max(L - loss, 0), for a loss from 0 up."""
        beta, x = self._partial(), self._share(np.minimum(loss, self.value))
        inside = self.is_spread & (x > 1e-300) & (x < 1)
        spread = beta_excess(beta.alpha, beta.beta, np.where(inside, x, 0.5))[0]
        partial = np.maximum(np.where(inside, spread, self.ratio - x), 0)
        return self.value * (self.p_total * (1 - x) + self.p_partial * partial)

    def mean_after(self, deductible: ArrayLike = 0, limit: ArrayLike = np.inf) -> Floats:
        """The expected payment, where the loss above `deductible` is paid, up to a payment of `limit`."""
        start, stop = layer_ends(self._argument("deductible", deductible), self._argument("limit", limit))
        return plain(np.maximum(self._excess(start) - self._excess(stop), 0))

    def tail_mean(self, p: ArrayLike) -> Floats:
        """The mean of the worst `1 - p` of outcomes: the tail value at risk."""
        level = self._argument("p", p)
        loss = self.ppf(level)
        return plain(loss + self._excess(loss) / np.where(level < 1, 1 - level, np.inf))

    def rvs(self, size: Size = None, rng: Seed = None) -> Floats:
        """Random draws. As in NumPy, `size` is the result's shape, and `rng` a seed or a `Generator`."""
        return self.isf(np.random.default_rng(rng).random(draw_shape(size, self.shape)))
