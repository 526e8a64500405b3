"""How often a year an event loss table's events exceed each loss."""

from typing import Any

import numpy as np

from outof.distributions.lattice import runs
from outof.distributions.loss import Loss, beta_excess

# Outside its range, an event has a probability under exp(-30) = 1e-13 on each side.
_LOG_OUTSIDE = 30
# Memory holds this many events' bookkeeping, and this many pairs of an event and a loss, at a time.
_EVENTS, _PAIRS = 16_384, 16_000
# From this many events on, sorting them by their bits repays its extra steps.
_MANY = 10_000


def _by_size(sizes: Any, frequency: Any) -> tuple[Any, Any]:
    """Positive sizes and their frequencies, from the smallest up."""
    if len(sizes) >= _MANY:
        # Sorting is many times quicker than finding an order. With each position in place of its size's last
        # bits, it gives an order so nearly right that a stable sort ends in one pass.
        last_bits = (1 << len(sizes).bit_length()) - 1
        order = np.sort(sizes.view(np.int64) & ~last_bits | np.arange(len(sizes))) & last_bits
        sizes, frequency = sizes[order], frequency[order]
    order = np.argsort(sizes, kind="stable")
    return sizes[order], frequency[order]


class FixedEvents:
    """Losses of known sizes, each with its frequency."""

    def __init__(self, sizes: Any, frequency: Any) -> None:
        used = (sizes > 0) & (frequency > 0)
        self.sizes, frequency = _by_size(sizes[used], frequency[used])
        self._rates = np.append(np.cumsum(frequency[::-1])[::-1], 0.0)
        self._knots = np.append(0.0, self.sizes)
        self._limited = np.append(0.0, np.cumsum(np.diff(self._knots) * self._rates[:-1]))

    @classmethod
    def of(cls, loss: Loss, frequency: Any) -> "FixedEvents":
        """The total losses, and the partial ones that have no deviation."""
        total = np.flatnonzero(loss.p_total)
        sizes = np.append(loss.value[total], loss.value * loss.ratio * ~loss.is_spread)
        return cls(sizes, np.append(frequency[total] * loss.p_total[total], frequency * loss.p_partial))

    def rate(self, x: Any, *, or_at: bool = False) -> Any:
        """The frequency of losses above x."""
        return self._rates[np.searchsorted(self.sizes, x, "left" if or_at else "right")]

    def limited(self, x: Any) -> Any:
        """The annual mean with each loss limited to x."""
        return np.interp(x, self._knots, self._limited)


class SpreadEvents:
    """Losses that are a value times a Beta, each with its frequency."""

    def __init__(self, frequency: Any, value: Any, a: Any, b: Any) -> None:
        self.frequency, self.value, self.alpha, self.beta = frequency, value, a, b
        strength = a + b
        ratio = a / strength
        self.mean = self.value * ratio
        # Bernstein's inequality for the Beta (Skorski 2023): Gaussian, but for a term on the skewed side.
        reach = np.sqrt(2 * _LOG_OUTSIDE * ratio * (b / strength) / (strength + 1))
        skew = 4 / 3 * _LOG_OUTSIDE * (b - a) / strength / (strength + 2)
        self.low = self.value * np.maximum(ratio - reach + np.minimum(skew, 0), 0)
        self.high = self.value * np.minimum(ratio + reach + np.maximum(skew, 0), 1)

    @classmethod
    def of(cls, loss: Loss, frequency: Any) -> "SpreadEvents":
        used = np.flatnonzero(loss.is_spread & (frequency > 0))
        loss = loss[used]
        return cls(frequency[used] * loss.p_partial, loss.value, loss.alpha, loss.beta)

    def __len__(self) -> int:
        return len(self.value)

    def sharpness(self) -> Any:
        """0 for a smooth curve, 1 or 2 for a corner at the value, and 3 for a step at the mean."""
        return np.where(self.beta < 8, 1 + (self.beta < 1.5), 3 * (self.alpha > 8))

    def kinds(self) -> list["SpreadEvents"]:
        """The events parted by their sharpness, so that a few sharp ones do not slow the rest."""
        kind = self.sharpness()
        fields = self.frequency, self.value, self.alpha, self.beta
        return [SpreadEvents(*(field[kind == each] for field in fields)) for each in np.unique(kind)]

    def at(self, x: Any) -> Any:
        """For positive losses x, three rows: the annual mean above x, the frequency above x, its density."""
        order = np.argsort(x)
        sums = np.zeros((3, len(x)))
        for start in range(0, len(self), _EVENTS):
            sums[:, order] += self._of_some(slice(start, start + _EVENTS), x[order])
        return sums

    def _of_some(self, some: slice, x: Any) -> Any:
        frequency, value, alpha, beta = (v[some] for v in (self.frequency, self.value, self.alpha, self.beta))
        first = np.searchsorted(x, self.low[some], "right")
        counts = np.maximum(np.searchsorted(x, self.high[some]) - first, 0)
        # Below its range an event is sure to exceed x, and above it adds nothing.
        rate, mean = (
            np.cumsum(np.bincount(first, weights, len(x) + 1)[::-1])[-2::-1]
            for weights in (frequency, frequency * self.mean[some])
        )
        sums, ends = np.array([mean - x * rate, rate, np.zeros(len(x))]), np.cumsum(counts)
        cuts = np.searchsorted(ends, np.arange(0, ends[-1], _PAIRS), "right").tolist()
        for start, stop in zip(cuts, [*cuts[1:], len(counts)], strict=False):
            event, point = runs(counts[start:stop])
            event += start
            point += first[event]
            f, v = frequency[event], value[event]
            excess, above, density = beta_excess(alpha[event], beta[event], x[point] / v)
            for row, terms in zip(sums, (f * v * excess, f * above, f / v * density), strict=True):
                row += np.bincount(point, terms, len(x))
        return sums
