"""The frequency with which events exceed each loss, as a curve that is cheap to read anywhere.

Summing over the events at every point of a fine grid would be slow. So the sum is taken at a few knots, with
its integral and its slope, and a quintic through those fills each gap. Gaps are halved until the quintic
foretells their middles. The integral is exact at each knot, so the curve keeps the annual mean.
"""

from collections.abc import Callable

import numpy as np

from outof.checks import FloatArray, Integers
from outof.inference.losses.event_rates import SpreadEvents

# Below the smallest loss asked about by this factor, losses matter only through their mean.
_MARGIN = 32
# No knot lies under this share of an event's mean loss.
_DEEPEST = 1e-12
# A gap with this share of the integral beyond it would have six digits of its own.
_BURIED = 1e-9
_LARGE_TABLE = 64
# How well a quintic must foretell the frequency, in a large table and in a small one.
_LOOSE, _TIGHT = 4e-4, 2e-5


def _quintics(width: FloatArray, left: FloatArray, right: FloatArray) -> FloatArray:
    """The frequency's integral from a gap's left end, as coefficients of t to t^5, with t from 0 to 1."""
    first, second = left[1] * width, -left[2] * width * width / 2
    # Far below the mean loss, a difference of the integral is mostly rounding, and a cubic's area is nearer.
    cubic = width * ((left[1] + right[1]) / 2 + width * (right[2] - left[2]) / 12)
    area = np.where(first < _BURIED * left[0], cubic, left[0] - right[0]) - first - second
    slope = right[1] * width - first - 2 * second
    bend = -right[2] * width * width - 2 * second
    third, fourth = 10 * area - 4 * slope + bend / 2, -15 * area + 7 * slope - bend
    return np.array([first, second, third, fourth, area - third - fourth])


def _integral(c: FloatArray, t: FloatArray) -> FloatArray:
    return t * (c[0] + t * (c[1] + t * (c[2] + t * (c[3] + t * c[4]))))


def _slope(c: FloatArray, t: FloatArray) -> FloatArray:
    return c[0] + t * (2 * c[1] + t * (3 * c[2] + t * (4 * c[3] + t * 5 * c[4])))


def _bend(c: FloatArray, t: FloatArray) -> FloatArray:
    return 2 * c[1] + t * (6 * c[2] + t * (12 * c[3] + t * 20 * c[4]))


class EventCurve:
    """The curve of some spread events, resolved where the frequency is from `rarest` to `commonest`."""

    def __init__(
        self,
        events: SpreadEvents,
        rarest: float,
        commonest: float,
        others: Callable[[FloatArray], FloatArray],
    ) -> None:
        """`others` gives the frequency above a loss of the events that are not among these."""
        self.events = events
        self.mean, self.frequency = float(events.annual_means().sum()), events.frequency.sum()
        # In a small table a call costs more than its points, so it takes more of them, and is held to more.
        self.is_large = len(events) > _LARGE_TABLE
        self._kinds = events.kinds() if self.is_large else [events]
        if len(events):
            x, sums = self._refine(*self._descend(commonest, others), rarest, commonest)
        else:
            x, sums = np.ones(1), np.zeros((3, 1))
        self.knots = np.append(0.0, x)
        sums = np.column_stack([(self.mean, self.frequency, 0.0), sums])
        self._width, self._rates = np.diff(self.knots), np.maximum(np.minimum.accumulate(sums[1]), 0)
        self._quintics = _quintics(self._width, sums[:, :-1], sums[:, 1:])
        # The density may be infinite at 0. So the first gap is level, at the height that keeps its integral.
        area = np.clip(self.mean - sums[0, 1], *self._rates[[1, 0]] * x[0])
        self._quintics[:, 0] = [area, 0, 0, 0, 0]
        self._limited = np.append(0.0, np.cumsum(self._quintics.sum(axis=0)))

    def _descend(
        self, commonest: float, others: Callable[[FloatArray], FloatArray]
    ) -> tuple[FloatArray, FloatArray]:
        """Knots in a fixed ratio, from the largest possible loss down to well below the smallest answer.

        With them come the three sums of `SpreadEvents.at`, by kind of event and then by knot.
        """
        events = self.events
        ratio, batch = (2.0, 4) if self.is_large else (2**0.25, 64)
        floor = max(_DEEPEST * self.mean / self.frequency, events.low.min() / 2, 1e-200)
        x, sums = np.array([events.high.max()]), np.zeros((3, len(self._kinds), 1))
        while x[0] > floor:
            reached, count = x[sums[1].sum(axis=0) + others(x) > commonest], batch
            if len(reached):
                if x[0] <= reached[-1] / _MARGIN:
                    break
                count = min(batch, int(np.log(x[0] * _MARGIN / reached[-1]) / np.log(ratio)) + 1)
            more = x[0] * ratio ** np.arange(-count, 0.0)
            found = np.stack([kind.at(more) for kind in self._kinds], axis=1)
            x, sums = np.append(more, x), np.concatenate([found, sums], axis=2)
        return x, sums

    def _refine(
        self, x: FloatArray, sums: FloatArray, rarest: float, commonest: float
    ) -> tuple[FloatArray, FloatArray]:
        """More knots, and the sums of all kinds at each. A kind is summed anew only where it is rough."""
        tolerance, parts = (_LOOSE, 2) if self.is_large else (_TIGHT, 4)
        t = np.arange(1, parts)[:, None, None] / parts
        # Below the smallest answer, the first knots are enough for events with no sharp bend.
        matters = sums[1].sum(axis=0)[1:] <= commonest
        rough = np.array([matters | (not self.is_large or kind.sharpness.any()) for kind in self._kinds])
        gaps = np.arange(len(x) - 1)
        # Each round at least halves the gaps, and one narrower than the tolerance is left alone.
        while len(gaps):
            start, width, left, right = x[gaps], x[gaps + 1] - x[gaps], sums[..., gaps], sums[..., gaps + 1]
            inner, c = start + t[:, 0] * width, _quintics(width, left, right)
            foretold = np.array([left[0] - _integral(c, t), _slope(c, t) / width, -_bend(c, t) / width**2])
            found = foretold.copy()
            for at, (kind, where) in enumerate(zip(self._kinds, rough, strict=True)):
                if where.any():
                    found[:, :, at, where] = kind.at(inner[:, where].ravel()).reshape(3, parts - 1, -1)
            # A quintic's slope errs by at most 3.4 times its value in the middle, over the width.
            miss = np.maximum(3.4 * abs(foretold[0] - found[0]), abs(foretold[1] - found[1]) * width)
            # Where the curve is flat, a small error in frequency is a large one in loss.
            high, low = left[1].sum(axis=0), right[1].sum(axis=0)
            scale = np.minimum(low, (high - low) * start / width) + (low + rarest) / 20
            rough = miss.max(axis=0) > tolerance * scale * width + 1e-14 * self.mean
            fails = rough.any(axis=0) & (width > tolerance * start)
            starts, rough = np.append(start[fails], inner[:, fails]), np.tile(rough[:, fails], parts)
            x, order = np.unique(np.append(x, inner), return_index=True)
            sums = np.concatenate([sums, *found.swapaxes(0, 1)], axis=2)[..., order]
            gaps = np.searchsorted(x, starts)
        return x, sums.sum(axis=1)

    def _locate(self, x: FloatArray) -> tuple[Integers, FloatArray]:
        gap = np.minimum(np.searchsorted(self.knots, x, "right") - 1, len(self._width) - 1)
        return gap, np.minimum((x - self.knots[gap]) / self._width[gap], 1)

    def rate(self, x: FloatArray) -> FloatArray:
        """The frequency of losses above x."""
        gap, t = self._locate(x)
        # A quintic overshoots at a corner, but the truth stays between its values at the gap's ends.
        rate = np.clip(
            _slope(self._quintics[:, gap], t) / self._width[gap], self._rates[gap + 1], self._rates[gap]
        )
        return np.where(x > 0, rate * (x < self.knots[-1]), self.frequency)

    def limited(self, x: FloatArray) -> FloatArray:
        """The annual mean with each loss limited to x."""
        gap, t = self._locate(x)
        return self._limited[gap] + _integral(self._quintics[:, gap], t)
