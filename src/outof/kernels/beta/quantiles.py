"""The Beta's quantiles, each at a probability of its own."""

import numpy as np

from outof.kernels.beta.solver import SOLVER, solve
from outof.kernels.compiler.lanes import CHUNK, Lane, Work, copy, layout, routine, settings, sweep
from outof.kernels.compiler.runner import Kernel
from outof.kernels.special.arithmetic import where

SETTINGS = np.dtype([("upper", float)])
OF_LOWER_TAIL, OF_UPPER_TAIL = settings(SETTINGS, upper=0), settings(SETTINGS, upper=1)
BLOCK_WORK = layout("alpha beta p result", solver=SOLVER)
WORK = layout("alpha beta p result", CHUNK, block=BLOCK_WORK, settings=SETTINGS)


@sweep
def _pose(lane: Work, upper: Lane) -> None:
    solver, p = lane.solver, lane.p
    solver.points.alpha, solver.points.beta = lane.alpha, lane.beta
    solver.p, solver.upper = where((p > 0.0) & (p < 1.0), p, 0.5), upper


@sweep
def _with_edges(lane: Work, upper: Lane) -> None:
    p = lane.p
    inside = where((lane.alpha == lane.beta) & (p == 0.5), 0.5, lane.solver.result)
    edge = where(p == 0.0, upper, where(p == 1.0, 1.0 - upper, np.nan))
    lane.result = where((p > 0.0) & (p < 1.0), inside, edge)


@routine
def find_quantiles(block: Work, n: int, upper: float) -> int:
    """Returns how many did not converge."""
    _pose(block, n, upper)
    failures = solve(block.solver, n)
    _with_edges(block, n, upper)
    return failures


@routine
def beta_quantiles(work: Work, size: int) -> int:
    block, failures = work.block, 0
    for start in range(0, size, len(block.p)):
        n = min(size - start, len(block.p))
        copy(work.alpha[start:], block.alpha, n)
        copy(work.beta[start:], block.beta, n)
        copy(work.p[start:], block.p, n)
        failures += find_quantiles(block, n, work.settings.upper)
        copy(block.result, work.result[start:], n)
    return failures


quantiles = Kernel(beta_quantiles, WORK, "alpha beta p", "result")
