"""The beta-binomial's mass at a count, and its lower tail where that is a short enough sum."""

import numpy as np

from outof.checks import Mask
from outof.kernels.beta.prefactor import POINTS, find_peaks, find_prefactors
from outof.kernels.compiler.lanes import (
    CHUNK,
    Lane,
    Work,
    copy,
    gather,
    layout,
    routine,
    scatter,
    select,
    settings,
    sweep,
)
from outof.kernels.compiler.runner import Kernel
from outof.kernels.special.arithmetic import flag, smaller, swapped, where
from outof.kernels.special.elementary import log

SETTINGS = np.dtype([("tail", float)])
MASS, LOWER_TAIL = settings(SETTINGS, tail=0), settings(SETTINGS, tail=1)
BLOCK_WORK = layout("total alpha beta count log_mass term sum sums going", indices="home kept", points=POINTS)
WORK = layout("total alpha beta count result", CHUNK, block=BLOCK_WORK, settings=SETTINGS)

TERMS_PER_ROUND = 8
# A sum this long costs about as much as the integral that takes over from it.
LONGEST_SUM = 2000
MOST_TERMS = 2 * LONGEST_SUM


@sweep
def _pose(lane: Work, part: Lane) -> None:
    """Bayes' rule holds at any rate x: mass = binomial(x) prior(x) / posterior(x). Set up one of the three.

    At the posterior mean the posterior is at its peak, so nothing large is left to cancel.
    """
    point, count, failures = lane.points, lane.count, lane.total - lane.count
    a, b = lane.alpha + count, lane.beta + failures
    small = smaller(a, b) / (a + b)
    point.x, point.y = swapped(b < a, small, 1.0 - small)
    point.alpha = where(part == 0.0, a, where(part == 1.0, lane.alpha, count + 1.0))
    point.beta = where(part == 0.0, b, where(part == 1.0, lane.beta, failures + 1.0))


@sweep
def _accumulate(lane: Work, part: Lane) -> None:
    """`term` gathers the scales and `sum` the exponents."""
    point = lane.points
    binomial = point.scale / (point.x * point.y * (lane.total + 1.0))
    lane.term = where(part == 0.0, 1.0 / point.scale, lane.term * where(part == 1.0, point.scale, binomial))
    lane.sum = where(part == 0.0, -point.exponent, lane.sum + point.exponent)


@sweep
def _begin(lane: Work) -> None:
    lane.log_mass = lane.sum + log(lane.term)
    lane.term, lane.sum, lane.sums, lane.going = 1.0, 1.0, 1.0, 1.0


@sweep
def _advance(lane: Work) -> Mask:
    """Add the masses of the next counts down, relative to the first. The term is zero from count 0 on."""
    a, b, k, term, total = lane.alpha, lane.beta, lane.count, lane.term, lane.sum
    for _ in range(TERMS_PER_ROUND):
        failures = lane.total - k
        term = term * where(k > 0.0, k * (b + failures) / ((a + (k - 1.0)) * (failures + 1.0)), 0.0)
        total, k = total + term, k - 1.0
    # With alpha below 1 the masses rise again toward count 0, so the sum cannot stop early.
    going = term > where(a < 1.0, 0.0, 2.0**-60 * total)
    lane.count, lane.term, lane.sum, lane.going = k, term * flag(going), total, flag(going)
    return going


@routine
def _sum_down(block: Work, n: int) -> int:
    select(block.going, 1.0, n, block.home)
    for _ in range(0, MOST_TERMS, TERMS_PER_ROUND):
        left = _advance(block, n)
        if 2 * left <= n:
            scatter(block.sum, block.home, block.sums, n)
            n = select(block.going, 1.0, n, block.kept)
            if n == 0:
                break
            for row in (block.total, block.alpha, block.beta, block.count, block.term, block.sum):
                gather(row, block.kept, row, n)
            gather(block.home, block.kept, block.home, n)
    return n


@sweep
def _finish(lane: Work) -> None:
    lane.log_mass = smaller(lane.log_mass + log(lane.sums), 0.0)


@routine
def beta_binomial_logs(work: Work, size: int) -> int:
    block, failures = work.block, 0
    for start in range(0, size, len(block.count)):
        n = min(size - start, len(block.count))
        copy(work.total[start:], block.total, n)
        copy(work.alpha[start:], block.alpha, n)
        copy(work.beta[start:], block.beta, n)
        copy(work.count[start:], block.count, n)
        for part in range(3):
            _pose(block, n, part)
            find_peaks(block.points, n)
            find_prefactors(block.points, n)
            _accumulate(block, n, part)
        _begin(block, n)
        if work.settings.tail:
            failures += _sum_down(block, n)
        _finish(block, n)
        copy(block.log_mass, work.result[start:], n)
    return failures


logs = Kernel(beta_binomial_logs, WORK, "total alpha beta count", "result")
