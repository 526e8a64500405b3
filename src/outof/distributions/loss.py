"""A loss as a value times a Beta damage ratio, with chances of no loss and of total loss."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Self, overload

import numpy as np
from numpy.typing import ArrayLike

from outof.checks import Floats, Mask, Numbers, Side, as_probability, common_shape, require_aligned
from outof.distributions.batch import Batch, Seed, Size, draw_shape, plain
from outof.distributions.beta import Beta
from outof.distributions.loss_moments import ROUNDING, as_amount, as_chances, from_moments, layer_ends
from outof.distributions.result_types import One, Value, drawing, limiting, pointwise
from outof.errors import InputError
from outof.kernels.beta.excess import beta_excess
from outof.kernels.special.arithmetic import anywhere, where


@dataclass(frozen=True, slots=True, eq=False, init=False, repr=False)
class Loss(Batch[Value]):
    """The distribution of one loss: an exposed `value` times a damage ratio that is 0, 1 or a Beta.

    `mean` and `std` are in the unit of `value`, and are those of the whole loss, with its chances `p_zero`
    of none and `p_total` of all. A `std` of 0 is a fixed loss. One too large for any Beta is refused, unless
    `cap` lowers it to the largest possible, that of all or nothing. Arrays give one loss per element.
    """

    value: Value
    # The mean damage ratio of a partial loss, and its Beta's shapes, which are infinite where it is fixed.
    ratio: Numbers
    alpha: Numbers
    beta: Numbers
    p_zero: Numbers
    p_total: Numbers
    # Where every loss is its value times a Beta and nothing else: that Beta.
    _only: Beta | None = field(init=False)

    @overload
    def __init__(
        self: "Loss[float]",
        mean: One,
        std: One = 0,
        value: One = 1,
        *,
        p_zero: One = 0,
        p_total: One = 0,
        cap: bool = False,
    ) -> None: ...
    @overload
    def __init__(
        self: "Loss[Floats]",
        mean: ArrayLike,
        std: ArrayLike = 0,
        value: ArrayLike = 1,
        *,
        p_zero: ArrayLike = 0,
        p_total: ArrayLike = 0,
        cap: bool = False,
    ) -> None: ...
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
        require_aligned(mean=mean, std=std, value=value, p_zero=p_zero, p_total=p_total)
        m, s, v = as_amount("mean", mean), as_amount("std", std), as_amount("value", value)
        self._set(v + 0.0, *from_moments(m, s, v, *as_chances(p_zero, p_total), cap))

    @classmethod
    def from_beta(
        cls, ratio: Beta, value: ArrayLike = 1, *, p_zero: ArrayLike = 0, p_total: ArrayLike = 0
    ) -> "Loss":
        """The loss whose damage ratio, when it is neither none nor all, is this Beta."""
        if not isinstance(ratio, Beta):
            raise InputError(f"ratio must be an outof.Beta, not {type(ratio).__name__}.")
        v, (none, total) = as_amount("value", value) + 0.0, as_chances(p_zero, p_total)
        common_shape(ratio=ratio.alpha, value=v, p_zero=none, p_total=total)
        has_beta = (v > 0) & (1 - none - total > ROUNDING)
        alpha, beta = (plain(np.where(has_beta, shape, np.inf)) for shape in (ratio.alpha, ratio.beta))
        return cls._of(v, ratio.mean(), alpha, beta, none, total)

    def _set(self, *values: Numbers) -> Self:
        Batch._set(self, *values)
        alpha, (none, total) = self.alpha, values[-2:]
        if type(alpha) is float:
            is_only = alpha < math.inf and not (none or total)
        else:
            is_only = not (np.count_nonzero(none) or np.count_nonzero(total)) and bool(
                np.isfinite(alpha).all()
            )
        object.__setattr__(self, "_only", Beta._of(alpha, self.beta) if is_only else None)
        return self

    def __reduce__(self) -> tuple[Callable[..., Self], tuple[Numbers, ...]]:
        return self._of, self._values()

    @property
    def p_partial(self) -> Value:
        """The chance of a loss that is drawn from the Beta, or is the fixed one."""
        rest: Floats = 1 - self.p_zero - self.p_total
        return rest * (rest > ROUNDING) + 0.0

    @property
    def is_spread(self) -> np.bool_ | Mask:
        """Whether there is a Beta: false for a fixed loss, and for all or nothing."""
        return np.isfinite(self.alpha)

    def _partial(self) -> Beta:
        """The damage ratio, with a harmless stand-in where there is none."""
        if self._only:
            return self._only
        return Beta._of(*(plain(np.where(self.is_spread, shape, 1.0)) for shape in (self.alpha, self.beta)))

    def _share(self, x: Numbers) -> Numbers:
        return x / (self.value if self._only else np.where(self.value > 0, self.value, 1.0))

    def mean(self) -> Value:
        """The expected loss."""
        return self.value * (self.ratio if self._only else self.p_total + self.p_partial * self.ratio)

    def support(self) -> tuple[Value, Value]:
        """The smallest and largest possible losses."""
        return (self.value * 0.0, self.value) if self._only else Batch.support(self)

    def _central(self, order: int) -> Numbers:
        """A central moment of the whole damage ratio, of order 2 to 4."""
        beta, share = self._partial(), self.p_total + self.p_partial * self.ratio
        gap, var = self.ratio - share, beta.var() * self.is_spread
        within = gap**order + math.comb(order, 2) * gap ** (order - 2) * var
        if order > 2:
            within = within + math.comb(order, 3) * gap ** (order - 3) * beta.skewness() * var**1.5
        if order > 3:
            within = within + (beta.kurtosis() + 3) * var**2
        return self.p_zero * (-share) ** order + self.p_total * (1 - share) ** order + self.p_partial * within

    def var(self) -> Value:
        """The variance."""
        return plain(self.value**2 * (self._only.var() if self._only else self._central(2)))

    def skewness(self) -> Value:
        """The skewness, or NaN for a fixed loss."""
        with np.errstate(invalid="ignore"):
            return plain(self._only.skewness() if self._only else self._central(3) / self._central(2) ** 1.5)

    def kurtosis(self) -> Value:
        """The excess kurtosis, or NaN for a fixed loss."""
        with np.errstate(invalid="ignore"):
            return plain(
                self._only.kurtosis() if self._only else self._central(4) / self._central(2) ** 2 - 3
            )

    def _tail(self, x: ArrayLike, upper: bool) -> Numbers:
        loss, beta = self._argument("x", x), self._partial()
        spread = (beta.sf if upper else beta.cdf)(self._share(loss))
        if self._only:
            return spread
        # A fixed loss comes back from its ratio with a rounding error, and must still be at or below itself.
        partial = np.where(self.is_spread, spread, (self.ratio * self.value * (1 - 1e-15) > loss) == upper)
        ends = self.p_zero * ((loss < 0) == upper) + self.p_total * ((loss < self.value) == upper)
        return plain(np.where(np.isnan(loss), np.nan, np.minimum(ends + self.p_partial * partial, 1)))

    @pointwise
    def cdf(self, x: ArrayLike) -> Floats:
        """The chance of a loss at or below `x`."""
        return self._tail(x, False)

    @pointwise
    def sf(self, x: ArrayLike) -> Floats:
        """The chance of a loss above `x`."""
        return self._tail(x, True)

    def _quantile(self, tail: Numbers, upper: bool) -> Numbers:
        beta = self._partial()
        if self._only:
            return self.value * beta._quantile(tail, upper)
        near, far = (self.p_total, self.p_zero) if upper else (self.p_zero, self.p_total)
        inner = np.clip((tail - near) / np.where(self.p_partial > 0, self.p_partial, 1.0), 0, 1)
        share = np.where(self.is_spread, (beta.isf if upper else beta.ppf)(inner), self.ratio)
        if upper:
            is_none, is_all = tail >= 1 - far, (tail < near) | (self.p_partial == 0)
        else:
            is_none, is_all = tail <= near, (tail > 1 - far) | (self.p_partial == 0)
        share = np.where(is_all & (self.p_total > 0), 1.0, share) * ~np.logical_and(is_none, self.p_zero > 0)
        return plain(np.where(np.isnan(tail), np.nan, share * self.value))

    @limiting
    def interval(self, level: ArrayLike = 0.95, *, side: Side = "both") -> tuple[Floats, Floats]:
        """Limits that hold the loss with at least the probability `level`."""
        if self._only:
            lower, upper = self._only.interval(level, side=side)
            return self.value * lower, self.value * upper
        return Batch.interval(self, level, side=side)

    def _excess(self, loss: Numbers) -> Numbers:
        """E max(L - loss, 0), for a loss from 0 up."""
        if type(loss) is float and loss in (0, math.inf):
            return self.mean() * (loss == 0)
        if self._only and type(x := loss / self.value) is float and 1e-300 < x < 1:
            return self.value * max(beta_excess(self.alpha, self.beta, x)[0], 0.0)
        beta, x = self._partial(), plain(self._share(np.minimum(loss, self.value)))
        inside = self.is_spread & (x > 1e-300)
        spread = beta_excess(beta.alpha, beta.beta, x)[0] if anywhere(inside) else 0.0
        partial = np.maximum(np.where(inside, spread, self.ratio - x), 0)
        return self.value * (partial if self._only else self.p_total * (1 - x) + self.p_partial * partial)

    def mean_after(self, deductible: ArrayLike = 0, limit: ArrayLike = np.inf) -> Floats:
        """The expected payment, where the loss above `deductible` is paid, up to a payment of `limit`."""
        start, stop = layer_ends(self._argument("deductible", deductible), self._argument("limit", limit))
        payment = self._excess(start) - self._excess(stop)
        return max(payment, 0.0) if type(payment) is float else plain(np.maximum(payment, 0))

    @pointwise
    def tail_mean(self, p: ArrayLike) -> Floats:
        """The mean of the worst `1 - p` of outcomes: the tail value at risk."""
        level = self._argument("p", p)
        loss = self._quantile(as_probability("p", level), False)
        return plain(loss + self._excess(loss) / where(level < 1, 1 - level, np.inf))

    @drawing
    def rvs(self, size: Size = None, rng: Seed = None) -> Floats:
        """Random draws. As in NumPy, `size` is the result's shape, and `rng` a seed or a `Generator`."""
        shape, generator = draw_shape(size, self.shape), np.random.default_rng(rng)
        share = self._partial().rvs(shape or None, generator)
        if not self._only:
            luck = generator.random(shape)
            partial = np.where(self.is_spread, share, self.ratio)
            share = np.where(luck < self.p_total, 1.0, partial * (1 - luck > self.p_zero))
        return plain(self.value * share)
