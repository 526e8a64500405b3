"""The Dirichlet's log density, as a sum over the categories in which nothing large cancels.

With r = x / mean, and since x sums to 1, it is the sum of (a - 1) log r - a (r - 1), plus its value at the
mean. That is the sum of log(peak(a) / mean), less log peak(total), where peak(a) = a^a exp(-a) / Gamma(a).
"""

from collections.abc import Callable

import numpy as np

from outof.checks import SUM_TOLERANCE, FloatArray
from outof.kernels.beta.prefactor import peak_parts
from outof.kernels.compiler.lanes import BLOCK, CHUNK, Lane, Work, copy, layout, routine, sweep
from outof.kernels.compiler.runner import Kernel, MatrixKernel
from outof.kernels.special.arithmetic import where
from outof.kernels.special.elementary import log, log_of_normal


@sweep
def _log_peak(lane: Work) -> None:
    a = lane.alpha
    top, bottom, square = peak_parts(a)
    # Below 1, the parts give the value at 1 and not at the shape.
    lane.result = log(top * np.sqrt(square) / bottom * lane.scale) + where(a < 1.0, a * log(a) - a + 1.0, 0.0)


@routine
def scaled_log_peaks(work: Work, size: int) -> int:
    _log_peak(work, size)
    return 0


log_peaks = Kernel(scaled_log_peaks, layout("alpha scale result", CHUNK), "alpha scale", "result")


def _term(alpha: Lane, ratio: Lane, log: Callable[[Lane], Lane]) -> Lane:
    return (alpha - 1.0) * log(ratio) - alpha * (ratio - 1.0)


@sweep
def _clear(lane: Work) -> None:
    lane.result, lane.total = 0.0, -1.0


def _add(lane: Work, alpha: Lane, scale: Lane) -> None:
    x = lane.x
    lane.result = lane.result + _term(alpha, x * scale, log_of_normal)
    lane.total = lane.total + where(x > 1e-300, x, np.nan)


@sweep
def _add_shared(lane: Work, alpha: Lane, scale: Lane) -> None:
    _add(lane, alpha, scale)


@sweep
def _add_own(lane: Work) -> None:
    _add(lane, lane.alpha, lane.scale)


@sweep
def _finish(lane: Work) -> None:
    lane.result = where(np.abs(lane.total) <= SUM_TOLERANCE, lane.result + lane.x, np.nan)


@routine
def dirichlet_logs(work: Work, first: int, matrices: tuple[FloatArray, ...]) -> int:
    x, alpha, scale, at_mean, logs = matrices
    for start in range(0, len(x), len(work.x)):
        n = min(len(x) - start, len(work.x))
        _clear(work, n)
        for k in range(x.shape[1]):
            copy(x[start:, k], work.x, n)
            if alpha.strides[0] == 0:
                _add_shared(work, n, alpha[0, k], scale[0, k])
            else:
                copy(alpha[start:, k], work.alpha, n)
                copy(scale[start:, k], work.scale, n)
                _add_own(work, n)
        copy(at_mean[start:, 0], work.x, n)
        _finish(work, n)
        copy(work.result, logs[start:, 0], n)
    return 0


fill_with_logs = MatrixKernel(dirichlet_logs, layout("x alpha scale result total"), matrices=5)


def inner_logs(x: FloatArray, alpha: FloatArray, scale: FloatArray, at_mean: FloatArray) -> FloatArray:
    """The log density at points `x`, given 1 / mean and its value at the mean.

    It is not finite on an edge, or where the shares do not sum to 1.
    """
    if x.size // x.shape[-1] >= BLOCK:
        logs = np.empty(np.broadcast(x, alpha).shape[:-1])
        fill_with_logs(x, alpha, scale, at_mean[..., None], logs[..., None])
        return logs
    with np.errstate(all="ignore"):
        ones = np.ones(x.shape[-1])  # A product is the quickest way to add short rows.
        return np.where(
            abs(x @ ones - 1) <= SUM_TOLERANCE, _term(alpha, x * scale, np.log) @ ones + at_mean, np.nan
        )


def edge_logs(x: FloatArray, alpha: FloatArray, scale: FloatArray, at_mean: FloatArray) -> FloatArray:
    """Where one category makes the density 0 and another makes it infinite, it is taken to be 0."""
    with np.errstate(all="ignore"):
        terms = np.where((x == 0) & (alpha == 1), 1.0, _term(alpha, x * scale, np.log))
        nothing = ((x < 0) | (terms == -np.inf)).any(axis=-1) & ~np.isnan(x).any(axis=-1)
        return np.where(nothing, -np.inf, terms.sum(axis=-1) + at_mean)
