"""Both tails and the density of logit x in one pass, for integrals that run over the logit."""

from outof.kernels.beta.prefactor import POINTS, find_peaks
from outof.kernels.beta.tails import find_tails
from outof.kernels.compiler.lanes import CHUNK, Work, copy, layout, routine, sweep
from outof.kernels.compiler.runner import Kernel
from outof.kernels.special.arithmetic import clip, smaller, swapped, where
from outof.kernels.special.elementary import exp, expm1

ROWS = "alpha beta logit lower upper density"
WORK = layout(ROWS, CHUNK, block=layout("logit lower upper density", points=POINTS))
# Past this logit a double cannot hold x, and the tail goes on as an exact power law.
FARTHEST = 700.0


@sweep
def _place(lane: Work) -> None:
    odds = exp(-smaller(abs(lane.logit), FARTHEST))
    small = odds / (1.0 + odds)
    lane.points.x, lane.points.y = swapped(lane.logit > 0.0, small, 1.0 - small)


@sweep
def _both_tails(lane: Work) -> None:
    point, high = lane.points, lane.logit > 0.0
    found = point.prefactor * point.ratio
    near, far = swapped((point.upper == 1.0) ^ high, found, 1.0 - found)
    lost = expm1(where(high, point.beta, point.alpha) * clip(FARTHEST - abs(lane.logit), -1e200, 0.0))
    lane.lower, lane.upper = swapped(high, near + near * lost, far - near * lost)
    lane.density = point.prefactor + point.prefactor * lost


@routine
def beta_logit_tails(work: Work, size: int) -> int:
    block, failures = work.block, 0
    for start in range(0, size, len(block.logit)):
        n = min(size - start, len(block.logit))
        copy(work.alpha[start:], block.points.alpha, n)
        copy(work.beta[start:], block.points.beta, n)
        copy(work.logit[start:], block.logit, n)
        _place(block, n)
        find_peaks(block.points, n)
        failures += find_tails(block.points, n)
        _both_tails(block, n)
        copy(block.lower, work.lower[start:], n)
        copy(block.upper, work.upper[start:], n)
        copy(block.density, work.density[start:], n)
    return failures


logit_tails = Kernel(beta_logit_tails, WORK, "alpha beta logit", "lower upper density")
