"""The tails and quantiles of a difference or a lift, where an arm is a mixture or has a range of its own."""

import numpy as np

from outof.checks import FloatArray, Numbers, common_shape, unconverged
from outof.distributions.batch import plain
from outof.inference.experiments.blended_arms import Arm, as_blends, contrast_at
from outof.kernels.roots import safeguard

MOST_ROUNDS = 200


class BlendedContrast:
    """Flat arrays of tests, one for each element of an argument."""

    def __init__(self, x: Arm, y: Arm, relative: bool, name: str, argument: Numbers) -> None:
        self.x, self.y, self.relative = x, y, relative
        self.shape = common_shape(**{"the comparison": x.mean() + y.mean(), name: argument})
        self.blends, self.given = as_blends([x, y], self.shape), self._flat(argument)
        self.spread = self._flat(np.hypot(x.std(), y.std()) / (y.mean() if relative else 1))
        self.least, self.most = self._between(np.zeros(1), False), self._between(np.zeros(1), True)

    def _flat(self, values: Numbers) -> FloatArray:
        return np.broadcast_to(values, self.shape).ravel()

    def _between(self, tail: FloatArray, upper: bool) -> FloatArray:
        """The contrast of the arms' own quantiles, each with `tail` beyond it in the same direction."""
        p = tail.reshape(self.shape) if tail.size > 1 else float(tail.sum())
        x, y = (self.x.isf(p), self.y.ppf(p)) if upper else (self.x.ppf(p), self.y.isf(p))
        with np.errstate(all="ignore"):
            return self._flat(np.where(x == 0, 0, np.divide(x, y)) - 1 if self.relative else x - y)

    def at(self, upper: bool) -> tuple[Numbers, Numbers]:
        """The tail and the density."""
        gap = self.given
        inside = np.flatnonzero((gap > self.least) & (gap < self.most))
        found = np.where(np.isnan(gap), np.nan, [gap >= self.most, gap < self.most, np.zeros(len(gap))])
        found[:, inside] = contrast_at(
            self.blends.of(inside), gap[inside], self.relative, self.spread[inside]
        )
        return plain(found[int(upper)].reshape(self.shape)), plain(found[2].reshape(self.shape))

    def quantile(self, upper: bool) -> Numbers:
        """Newton's method on the log of the smaller tail; for a lift, in the log of the ratio."""
        is_high, tail = (self.given > 0.5) != upper, np.minimum(self.given, 1 - self.given)
        result = np.where(tail == 0, np.where(is_high, self.most, self.least), np.nan)
        live = np.flatnonzero(tail > 0)
        # With a quarter of the tail beyond each arm's own quantile, at most half of it is beyond these.
        low, high = (self._scaled(self._between(tail / 4, side)[live]) for side in (False, True))
        inner = [
            self._scaled(self._between(np.minimum(tail**0.6, 0.5), side)[live]) for side in (False, True)
        ]
        sign, tail = np.where(is_high[live], -1, 1), tail[live]
        w = np.where(sign > 0, *inner)
        for attempt in range(MOST_ROUNDS):
            if not len(live):
                return plain(result.reshape(self.shape))
            gap = np.expm1(w) if self.relative else w
            below, above, density = contrast_at(self.blends.of(live), gap, self.relative, self.spread[live])
            found = np.where(sign > 0, below, above)
            with np.errstate(all="ignore"):
                miss = sign * np.log(tail / found)
                proposed = w + miss * found / (density * (1 + gap * self.relative))
            low, high, trusted = safeguard(w, proposed, miss > 0, low, high, attempt)
            w = np.where(miss == 0, w, np.where(trusted, proposed, (low + high) / 2))
            result[live] = np.expm1(w) if self.relative else w
            # A Newton step squares the miss, or nearly.
            going = (np.abs(miss) > np.where(trusted, 1e-5, 1e-10)) & (high - low > 1e-14 * np.abs(w) + 1e-50)
            live, w, low, high, sign, tail = (values[going] for values in (live, w, low, high, sign, tail))
        raise unconverged("A quantile")

    def _scaled(self, gap: FloatArray) -> FloatArray:
        """A ratio below 1e-15 cannot be told from a lift of -1."""
        return np.log1p(np.clip(gap, 1e-15 - 1, 1e200)) if self.relative else gap
