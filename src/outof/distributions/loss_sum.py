"""The distribution of a sum of losses."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from outof.checks import FloatArray, Floats, Numbers, as_floats
from outof.distributions.batch import Quantiles, Seed, Size, draw_shape, plain
from outof.distributions.loss_moments import layer_ends
from outof.distributions.result_types import drawing, pointwise
from outof.kernels.compiler.jobs import elementwise
from outof.kernels.special.arithmetic import where


def _read(values: Numbers, x: FloatArray, y: FloatArray) -> Floats:
    """As `np.interp`, whose search is several times quicker for values in rising order."""

    def in_order(some: FloatArray) -> tuple[FloatArray]:
        found, order = np.empty(len(some)), some.argsort()
        found[order] = np.interp(some[order], x, y)
        return (found,)

    return plain(
        elementwise(in_order, values, outputs=1)[0] if np.size(values) > 1 else np.interp(values, x, y)
    )


@dataclass(frozen=True, slots=True, eq=False, repr=False)
class LossSum(Quantiles[float]):
    """What `sum_losses` returns. Each method means what `Loss`'s does, and takes a number or an array."""

    # The chance `above` each of the `losses`, with straight lines between. A loss that is listed twice is a
    # step. The first chance is 1, and the last 0.
    losses: FloatArray
    above: FloatArray
    _mean: float
    _largest: float

    def __repr__(self) -> str:
        return f"LossSum(mean={self.mean():.6g}, std={self.std():.4g})"

    def mean(self) -> float:
        """The expected sum."""
        return self._mean

    def var(self) -> float:
        """The variance."""
        middle, width = (self.losses[1:] + self.losses[:-1]) / 2, np.diff(self.losses)
        return float((-np.diff(self.above) * ((middle - self._mean) ** 2 + width**2 / 12)).sum())

    @pointwise
    def sf(self, x: ArrayLike) -> Floats:
        """The chance of a sum above `x`."""
        # A step at 0.1 + 0.2 belongs at or below 0.3.
        loss = as_floats("x", x) * (1 + 1e-14)
        return _read(loss, self.losses, self.above)

    @pointwise
    def cdf(self, x: ArrayLike) -> Floats:
        """The chance of a sum at or below `x`."""
        return 1 - self.sf(x)

    def _quantile(self, p: Numbers, upper: bool) -> Numbers:
        tail = p if upper else 1 - p
        return plain(where(tail == 0, self._largest, _read(tail, self.above[::-1], self.losses[::-1])))

    def _excess(self, loss: Numbers) -> Numbers:
        """E max(S - loss, 0)."""
        areas = np.diff(self.losses) * (self.above[1:] + self.above[:-1]) / 2
        beyond = np.append(np.cumsum(areas[::-1])[::-1], 0.0)
        loss = np.minimum(loss, self.losses[-1])
        at = np.minimum(np.searchsorted(self.losses, loss), len(beyond) - 1)
        here = np.interp(loss, self.losses, self.above, left=1.0)
        return beyond[at] + (self.losses[at] - loss) * (here + self.above[at]) / 2

    def mean_after(self, deductible: ArrayLike = 0, limit: ArrayLike = np.inf) -> Floats:
        """The expected payment, where the sum above `deductible` is paid, up to a payment of `limit`."""
        start, stop = layer_ends(deductible, limit)
        return plain(self._excess(start) - self._excess(stop))

    @pointwise
    def tail_mean(self, p: ArrayLike) -> Floats:
        """The mean of the worst `1 - p` of outcomes: the tail value at risk."""
        level = as_floats("p", p)
        loss = self.ppf(level)
        return plain(loss + self._excess(loss) / np.where(level < 1, 1 - level, np.inf))

    @drawing
    def rvs(self, size: Size = None, rng: Seed = None) -> Floats:
        """Random draws. As in NumPy, `size` is the result's shape, and `rng` a seed or a `Generator`."""
        return self._quantile(np.random.default_rng(rng).random(draw_shape(size, ())), True)
