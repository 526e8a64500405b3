"""The mean of a Beta's excess over a point, with its upper tail and its density, for the price of a tail."""

from outof.kernels.beta.prefactor import POINTS, find_peaks
from outof.kernels.beta.probabilities import answer_tails, keep_inside
from outof.kernels.compiler.lanes import CHUNK, Work, copy, layout, routine, sweep
from outof.kernels.compiler.runner import Kernel
from outof.kernels.special.arithmetic import where

WORK = layout(
    "alpha beta x excess above density", CHUNK, block=layout("x result excess density", points=POINTS)
)


@sweep
def _excess(lane: Work) -> None:
    """From I(x; a + 1, b) = I(x; a, b) - x^a (1 - x)^b / (a B(a, b)), DLMF 8.17.20."""
    point, above = lane.points, lane.result
    prefactor = where(point.x == lane.x, point.prefactor, 0.0)
    lane.excess = (point.alpha * above + prefactor) / (point.alpha + point.beta) - lane.x * above
    lane.density = prefactor / (point.x * point.y)


@routine
def beta_excesses(work: Work, size: int) -> int:
    block, failures = work.block, 0
    for start in range(0, size, len(block.x)):
        n = min(size - start, len(block.x))
        copy(work.alpha[start:], block.points.alpha, n)
        copy(work.beta[start:], block.points.beta, n)
        copy(work.x[start:], block.x, n)
        keep_inside(block, n)
        find_peaks(block.points, n)
        failures += answer_tails(block, n, 1.0, 0.0)
        _excess(block, n)
        copy(block.excess, work.excess[start:], n)
        copy(block.result, work.above[start:], n)
        copy(block.density, work.density[start:], n)
    return failures


# E max(X - x, 0), the chance above x, and the density at x, which is given as 0 at both ends of the range.
beta_excess = Kernel(beta_excesses, WORK, "alpha beta x", "excess above density")
