"""Losses at return periods: of a year's largest event, and of the sum of its events."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from outof.checks import FloatArray, Mask, unconverged
from outof.distributions.lattice import common_step, first_at_most
from outof.distributions.loss import Loss
from outof.inference.losses.event_curve import EventCurve
from outof.inference.losses.event_rates import FixedEvents, SpreadEvents
from outof.kernels.compiler.jobs import job_of

# Past these the grid cannot resolve single events, or rounding reaches the tail.
LARGEST_FREQUENCY, LONGEST_PERIOD = 1e6, 1e6

# Damping by exp(-16) over the grid leaves 1e-7 of what would wrap around. Undoing it magnifies rounding,
# so the grid's last quarter is not read.
_DAMPING, _READ = 16, 0.75
_FEWEST_CELLS, _MOST_EXACT_CELLS, _MOST_CELLS = 2**11, 2**18, 2**23
# Two grids, one four times finer, must agree to this. The finer then errs by a third of it, or far less.
_AGREEMENT = 3e-4
_POINTS_PER_GAP = 16
# An event is met at several times as many knots, but only so large a job repays loading the compiler.
_KNOTS_EACH = 8


class Curves(NamedTuple):
    """One value for each return period."""

    oep: FloatArray
    aep: FloatArray
    oep_tvar: FloatArray
    aep_tvar: FloatArray


def loss_curves(loss: Loss, frequency: FloatArray, periods: FloatArray) -> Curves:
    """The curves of events that arrive as independent Poisson processes, at rising return periods."""
    fixed, spread = FixedEvents.of(loss, frequency), SpreadEvents.of(loss, frequency)
    # The largest event exceeds x once in T years where exp(-frequency above x) = 1 - 1 / T.
    rates = -np.log1p(-1 / periods)
    has_loss = rates < spread.frequency.sum() + fixed.rate(0.0)
    commonest = rates[has_loss][0] if has_loss.any() else spread.frequency.sum() / 100
    with job_of(_KNOTS_EACH * len(spread)):
        curve = EventCurve(spread, min(rates[-1], commonest), commonest, fixed.rate)
        oep, oep_excess = _occurrence(curve, fixed, rates, has_loss)
    mean = curve.mean + float(fixed.limited(np.inf))
    aep, aep_excess = np.zeros(len(periods)), np.full(len(periods), mean)
    aep[has_loss], aep_excess[has_loss] = _aggregate(curve, fixed, mean, 1 / periods[has_loss], oep[has_loss])
    oep_tvar, aep_tvar = oep + oep_excess * periods, aep + aep_excess * periods
    # Where two figures are equal in truth, the grids' errors could put them in the wrong order.
    aep = np.maximum.accumulate(np.maximum(aep, oep))
    return Curves(oep, aep, oep_tvar, np.maximum.accumulate(np.max([aep_tvar, oep_tvar, aep], axis=0)))


def _occurrence(
    curve: EventCurve, fixed: FixedEvents, rates: FloatArray, has_loss: Mask
) -> tuple[FloatArray, FloatArray]:
    """The losses that events exceed at these rates, and the mean excess of a year's largest over each."""
    knots, steps = curve.knots, np.arange(_POINTS_PER_GAP) / _POINTS_PER_GAP
    fine = np.append((knots[:-1, None] + np.diff(knots)[:, None] * steps), knots[-1])
    fine_rate = np.minimum.accumulate(curve.rate(fine))
    # Below the smallest answer the fixed losses, which may be very many, play no part.
    sizes = fixed.sizes
    if has_loss.all():
        sizes = sizes[max(np.count_nonzero(fixed.rate(sizes) > rates[0]) - 1, 0) :]
    x = np.union1d(fine, sizes)
    spread_rate = np.interp(x, fine, fine_rate)
    before, after = spread_rate + fixed.rate(x, or_at=True), spread_rate + fixed.rate(x)
    line = np.repeat(x, 2), np.minimum.accumulate(np.column_stack([before, after]).ravel())
    loss = first_at_most(*line, rates) * has_loss
    # The line's own error at each answer is measured against the events themselves, and taken off. The line
    # is right at the knots, so the answer stays between the same two.
    gap = np.clip(np.searchsorted(knots, loss), 1, len(knots) - 1)
    least, most = knots[gap - 1], np.maximum(knots[gap], loss)
    for _ in range(0 if not len(curve.events) else 1 if curve.is_large else 3):
        near = loss > 0
        error = np.interp(loss[near], fine, fine_rate) - curve.events.at(loss[near])[1]
        loss[near] = np.clip(first_at_most(*line, rates[near] + error), least[near], most[near])

    def chance(start: FloatArray, stop: FloatArray) -> FloatArray:
        """The integral of 1 - exp(-frequency), by Gauss's rule of two points."""
        middle, half = (start + stop) / 2, (stop - start) / 2
        fixed_rate = fixed.rate(start)
        return -half * sum(
            np.expm1(-fixed_rate - curve.rate(middle + t * half)) for t in (-(3**-0.5), 3**-0.5)
        )

    beyond = np.append(np.cumsum(chance(x[:-1], x[1:])[::-1])[::-1], 0.0)
    following = np.searchsorted(x, loss)
    return loss, beyond[following] + chance(loss, x[following])


def _aggregate(
    curve: EventCurve, fixed: FixedEvents, mean: float, chances: FloatArray, oep: FloatArray
) -> tuple[FloatArray, FloatArray]:
    """The losses that a year's sum exceeds with these falling chances, and its mean excess over each.

    Each grid reaches just past the largest answer still wanted, and serves the others that it resolves.
    """

    def limited(x: FloatArray) -> FloatArray:
        return fixed.limited(x) + curve.limited(x) if len(curve.events) else fixed.limited(x)

    exact_step = 0.0 if len(curve.events) else common_step(fixed.sizes)
    # A fixed loss is a step in the curve, which a grid places only to within a cell.
    fewest = 2000 if len(fixed.sizes) else 200
    found, wanted = np.zeros((2, len(chances))), oep > 0
    found[1] = mean
    while wanted.any():
        last = np.flatnonzero(wanted)[-1]
        top, cells, before = 2 * float(oep[last] + limited(oep[last])), _FEWEST_CELLS, None
        while True:
            is_exact = top <= exact_step * _MOST_EXACT_CELLS
            size = 2 ** int(np.log2(top / exact_step) + 2) if is_exact else cells
            step = exact_step if is_exact else top / cells
            now = _read(_sum_tail(limited, step, size), step, mean, chances, is_exact)
            if np.isnan(now[0, last]):
                top, before = 2 * top, None
                continue
            settled = np.full(len(chances), is_exact)
            if before is not None:
                # The second is the change in the tail mean, in which that in the loss cancels.
                change = now - before
                settled = abs(change[0]) <= _AGREEMENT * now[0]
                settled &= abs(change[0] + change[1] / chances) <= _AGREEMENT * (now[0] + now[1] / chances)
                settled &= now[0] >= fewest * step
                # A sum is at least its largest term. Less is found only far below the curve's first knot,
                # where both are nothing beside the mean.
                settled[last] |= now[0, last] < oep[last] / 2 and oep[last] < 2 * curve.knots[1]
                if cells >= _MOST_CELLS:
                    if abs(change[0, last]) > 10 * _AGREEMENT * top:
                        raise unconverged("The aggregate curve")
                    settled[last] = True
            found[:, wanted & settled] = now[:, wanted & settled]
            wanted &= ~settled
            if settled[last]:
                break
            cells, before = 4 * cells, now
    return found[0], found[1]


def _sum_tail(limited: Callable[[FloatArray], FloatArray], step: float, cells: int) -> FloatArray:
    """The chance that a year's sum exceeds each point, once each loss is shared between its two neighbours.

    Sharing keeps the mean, and makes the frequency above a point the true one's mean over the next cell.
    With R(z) the generating function of those, the sum's is exp((z - 1) R(z)). It is never formed at z = 0,
    where a large frequency would make it underflow.
    """
    points = np.arange(cells + 1.0)
    damping = np.exp(-_DAMPING / cells * points[:-1])
    rates = np.diff(limited(step * points)) / step
    z_less_one = np.expm1((-_DAMPING - 2j * np.pi * points[: cells // 2 + 1]) / cells)
    tail = np.fft.irfft(np.expm1(z_less_one * np.fft.rfft(rates * damping)) / z_less_one) / damping
    return tail[: int(_READ * cells) + 1]


def _read(tail: FloatArray, step: float, mean: float, chances: FloatArray, is_exact: bool) -> FloatArray:
    """The loss exceeded with each chance, or NaN past the grid, and the mean excess over it."""
    points, falling = step * np.arange(len(tail) + 1), np.minimum.accumulate(tail)
    if is_exact:
        loss = points[np.searchsorted(-falling, -chances)]
    else:
        loss = first_at_most(points[:-1] + step / 2, falling, chances)
    # Taken from the exact mean, the excess needs nothing of the tail beyond the grid.
    excess = mean - np.interp(loss, points, np.append(0, np.cumsum(tail)) * step)
    return np.array([np.where(falling[-1] <= chances, loss, np.nan), np.maximum(excess, 0)])
