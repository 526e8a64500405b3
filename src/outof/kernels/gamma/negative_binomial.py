"""The negative binomial's mass and tails, from Beta(alpha, count + 1) at beta / (beta + exposure)."""

import numpy as np

from outof.kernels.beta.prefactor import POINTS, find_peaks, find_prefactors
from outof.kernels.beta.probabilities import answer_tails
from outof.kernels.compiler.lanes import CHUNK, Work, copy, layout, routine, settings, sweep
from outof.kernels.compiler.runner import Kernel
from outof.kernels.special.arithmetic import smaller, swapped, where
from outof.kernels.special.elementary import log_scaled, reduced

SETTINGS = np.dtype([("tail", float), ("upper", float), ("log", float)])
LOG_MASS = settings(SETTINGS, tail=0, upper=0, log=1)
# By `[upper][log]`.
TAIL = [[settings(SETTINGS, tail=1, upper=upper, log=log) for log in (0, 1)] for upper in (0, 1)]
BLOCK_WORK = layout("exposure beta count x result", points=POINTS)
WORK = layout("exposure alpha beta count result", CHUNK, block=BLOCK_WORK, settings=SETTINGS)


@sweep
def _pose(lane: Work) -> None:
    """The smaller of x and 1 - x keeps its digits. An exposure of 0 gets a harmless stand-in."""
    point, exposure = lane.points, where(lane.exposure > 0.0, lane.exposure, lane.beta)
    lane.x = small = smaller(exposure, lane.beta) / (exposure + lane.beta)
    point.x, point.y = swapped(exposure < lane.beta, small, 1.0 - small)
    point.beta = lane.count + 1.0


@sweep
def _log_mass(lane: Work) -> None:
    point = lane.points
    rest, doublings = reduced(point.exponent)
    mass = rest + log_scaled(point.scale / (point.y * (point.alpha + lane.count)), doublings)
    lane.result = where(lane.exposure > 0.0, smaller(mass, 0.0), 0.0)


@routine
def negative_binomial_chances(work: Work, size: int) -> int:
    block, failures = work.block, 0
    for start in range(0, size, len(block.count)):
        n = min(size - start, len(block.count))
        copy(work.exposure[start:], block.exposure, n)
        copy(work.alpha[start:], block.points.alpha, n)
        copy(work.beta[start:], block.beta, n)
        copy(work.count[start:], block.count, n)
        _pose(block, n)
        find_peaks(block.points, n)
        if work.settings.tail:
            failures += answer_tails(block, n, work.settings.upper, work.settings.log)
        else:
            find_prefactors(block.points, n)
            _log_mass(block, n)
        copy(block.result, work.result[start:], n)
    return failures


chances = Kernel(negative_binomial_chances, WORK, "exposure alpha beta count", "result")
