"""The Dirichlet's log density, as a sum over the categories in which nothing large cancels.

With r = x / mean, and since x sums to 1, it is the sum of (a - 1) log r - a (r - 1), plus its value at the
mean. That is the sum of log(peak(a) / mean), less log peak(total), where peak(a) = a^a exp(-a) / Gamma(a).
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from outof.kernels.arithmetic import where
from outof.kernels.elementary import log
from outof.kernels.lanes import BLOCK, CHUNK, Lane, Work, copy, layout, routine, sweep
from outof.kernels.prefactor import peak_parts
from outof.kernels.runner import Kernel, MatrixKernel, compiles_job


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
    lane.result, lane.total = 0.0, 0.0


def _add(lane: Work, alpha: Lane, scale: Lane) -> None:
    x = lane.x
    lane.result = lane.result + where(x > 0.0, _term(alpha, x * scale, log), np.nan)
    lane.total = lane.total + x


@sweep
def _add_shared(lane: Work, alpha: Lane, scale: Lane) -> None:
    _add(lane, alpha, scale)


@sweep
def _add_own(lane: Work) -> None:
    _add(lane, lane.alpha, lane.scale)


@routine
def dirichlet_terms(work: Work, first: int, matrices: Any) -> int:
    x, alpha, scale, terms, totals = matrices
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
        copy(work.result, terms[start:, 0], n)
        copy(work.total, totals[start:, 0], n)
    return 0


summed_terms = MatrixKernel(dirichlet_terms, layout("x alpha scale result total"))


def terms_and_totals(x: Any, alpha: Any, scale: Any) -> tuple[Any, Any]:
    """From points, shapes and 1 / mean: each row's log density less that at the mean, and its sum."""
    with np.errstate(all="ignore"):
        if len(x) >= BLOCK and compiles_job(x.size):
            terms, totals = np.empty(len(x)), np.empty(len(x))
            summed_terms(x, alpha, scale, terms[:, None], totals[:, None])
        else:
            terms, totals = _term(alpha, x * scale, np.log).sum(axis=1), x.sum(axis=1)
        if not np.isfinite(terms.sum()):
            edge = ~np.isfinite(terms)
            terms[edge] = _at_edge(x[edge], alpha[edge], scale[edge])
    return terms, totals


def _at_edge(x: Any, alpha: Any, scale: Any) -> Any:
    """Where one category makes the density 0 and another makes it infinite, it is taken to be 0."""
    terms = np.where((x == 0) & (alpha == 1), 1.0, _term(alpha, x * scale, np.log))
    nothing = ((x < 0) | (terms == -np.inf)).any(axis=1) & ~np.isnan(x).any(axis=1)
    return np.where(nothing, -np.inf, terms.sum(axis=1))
