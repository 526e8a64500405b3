"""How often a year an event loss table's events exceed each loss."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from outof.checks import FloatArray, Integers, Numbers
from outof.distributions.loss import Loss
from outof.kernels.beta.excess import beta_excess
from outof.kernels.compiler.jobs import elementwise

# Outside its range, an event has a probability under exp(-30) = 1e-13 on each side.
_LOG_OUTSIDE = 30
# Memory holds this many events' bookkeeping, and this many pairs of an event and a loss, at a time.
_EVENTS, _PAIRS = 16_384, 16_000
# From this many events on, sorting them by their bits repays its extra steps.
_MANY = 10_000


def _by_size(sizes: FloatArray, frequency: FloatArray) -> tuple[FloatArray, FloatArray]:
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

    def __init__(self, sizes: FloatArray, frequency: FloatArray) -> None:
        used = (sizes > 0) & (frequency > 0)
        self.sizes, frequency = _by_size(sizes[used], frequency[used])
        self._rates = np.append(np.cumsum(frequency[::-1])[::-1], 0.0)
        self._knots = np.append(0.0, self.sizes)
        self._limited = np.append(0.0, np.cumsum(np.diff(self._knots) * self._rates[:-1]))

    @classmethod
    def of(cls, loss: Loss, frequency: FloatArray) -> "FixedEvents":
        """The total losses, and the partial ones that have no deviation."""
        total, fixed = np.flatnonzero(loss.p_total), ~loss.is_spread
        sizes = np.append(np.take(loss.value, total), np.multiply(loss.value, loss.ratio)[fixed])
        rates = np.append(
            frequency[total] * np.take(loss.p_total, total), (frequency * loss.p_partial)[fixed]
        )
        return cls(sizes, rates)

    def rate(self, x: Numbers, *, or_at: bool = False) -> FloatArray:
        """The frequency of losses above x."""
        return self._rates[np.searchsorted(self.sizes, x, "left" if or_at else "right")]

    def limited(self, x: Numbers) -> FloatArray:
        """The annual mean with each loss limited to x."""
        return np.interp(x, self._knots, self._limited)


def _ranges(value: FloatArray, a: FloatArray, b: FloatArray) -> tuple[FloatArray, FloatArray]:
    """Bernstein's inequality for the Beta (Skorski 2023): Gaussian, but for a term on the skewed side."""
    strength = a + b
    ratio = a / strength
    reach = np.sqrt(2 * _LOG_OUTSIDE * ratio * (b / strength) / (strength + 1))
    skew = 4 / 3 * _LOG_OUTSIDE * (b - a) / strength / (strength + 2)
    low, high = ratio - reach + np.minimum(skew, 0), ratio + reach + np.maximum(skew, 0)
    return value * np.maximum(low, 0), value * np.minimum(high, 1)


@dataclass(frozen=True, slots=True)
class SpreadEvents:
    """Losses that are a value times a Beta, each with its frequency and the range that it stays in."""

    frequency: FloatArray
    value: FloatArray
    alpha: FloatArray
    beta: FloatArray
    low: FloatArray
    high: FloatArray
    # In rising order: 0 for a smooth curve, 1 or 2 for a corner at the value, and 3 for a step at the mean.
    sharpness: Integers

    @classmethod
    def of(cls, loss: Loss, frequency: FloatArray) -> "SpreadEvents":
        used = np.flatnonzero(loss.is_spread & (frequency > 0))
        sharpness = np.where(loss.beta < 8, 1 + (loss.beta < 1.5), 3 * (loss.alpha > 8)).astype(np.int8)
        used = used[np.argsort(sharpness[used], kind="stable")]
        value, alpha, beta = (np.take(field, used) for field in (loss.value, loss.alpha, loss.beta))
        low, high = elementwise(_ranges, value, alpha, beta, outputs=2)
        return cls((frequency * loss.p_partial)[used], value, alpha, beta, low, high, sharpness[used])

    def __len__(self) -> int:
        return len(self.value)

    def __getitem__(self, some: slice) -> "SpreadEvents":
        return SpreadEvents(*(getattr(self, name)[some] for name in self.__match_args__))

    def annual_means(self) -> FloatArray:
        return self.alpha / (self.alpha + self.beta) * self.value * self.frequency

    def kinds(self) -> list["SpreadEvents"]:
        """The events parted by their sharpness, so that a few sharp ones do not slow the rest."""
        ends = np.searchsorted(self.sharpness, np.arange(5, dtype=np.int8))
        return [self[start:stop] for start, stop in pairwise(ends) if start < stop]

    def at(self, x: FloatArray) -> FloatArray:
        """For positive losses x, three rows: the annual mean above x, the frequency above x, its density."""
        order = np.argsort(x)
        sums = np.zeros((3, len(x)))
        for start in range(0, len(self), _EVENTS):
            sums[:, order] += self[start : start + _EVENTS]._at_rising(x[order])
        return sums

    def _at_rising(self, x: FloatArray) -> FloatArray:
        frequency, value, alpha, beta = self.frequency, self.value, self.alpha, self.beta
        first = np.searchsorted(x, self.low, "right")
        counts = np.maximum(np.searchsorted(x, self.high) - first, 0)
        # Below its range an event is sure to exceed x, and above it adds nothing.
        rate, mean = (
            np.cumsum(np.bincount(first, weights, len(x) + 1)[::-1])[-2::-1]
            for weights in (frequency, self.annual_means())
        )
        sums, ends = np.array([mean - x * rate, rate, np.zeros(len(x))]), np.cumsum(counts)
        # With the pairs laid end to end, an event's offset takes a pair's place to that of its loss.
        offsets = first - (ends - counts)
        cuts = sorted({*np.searchsorted(ends, np.arange(0, ends[-1], _PAIRS), "right").tolist()})
        for start, stop in zip(cuts, [*cuts[1:], len(counts)], strict=False):
            some = slice(start, stop)
            f, v, a, b = (each[some].repeat(counts[some]) for each in (frequency, value, alpha, beta))
            pairs = np.arange(ends[start] - counts[start], ends[stop - 1])
            point = pairs + offsets[some].repeat(counts[some])
            excess, above, density = beta_excess(a, b, x[point] / v)
            for row, terms in zip(sums, (f * v * excess, f * above, f / v * density), strict=True):
                row += np.bincount(point, terms, len(x))
        return sums
