"""Limits for a mean rating: the sum of score times share, where the shares are Dirichlet.

The rating is below t just when the sum of (score - t) G is below 0, for independent Gammas G with the
categories' shapes. That sum has the cumulant function K(x) = -sum of shape log(1 - x (score - t)). With
scores from 0 to 1, the weights shape / (1 - score + score exp(-y)) give a t and its saddlepoint together, so
a limit is a root in y of Barndorff-Nielsen's normal score r*. Where few cases decide a tail, r* is too rough,
and the tail is integrated along a path from the saddlepoint instead.
"""

from typing import NamedTuple

import numpy as np

from outof.checks import FloatArray, Integers
from outof.distributions.beta import Beta
from outof.kernels.compiler.jobs import in_chunks
from outof.kernels.compiler.lanes import CHUNK
from outof.kernels.roots import secant_roots
from outof.kernels.special.normal import normal_quantile

# The tilted sum's excess kurtosis up to which r* was measured to be within 0.01 of the true normal score.
MILD = 0.6
# Past this y, a limit is an end of the scale to within rounding.
REACH = 45.0
# The path is made of straight legs, each this many times as long as the last, with Gauss's rule on each.
GROWTH, MOST_LEGS = 2.0, 80
_NODES, _WEIGHTS = np.polynomial.legendre.leggauss(3)
_NODES, _WEIGHTS = (_NODES + 1) / 2, _WEIGHTS / 2


class _Tilt(NamedTuple):
    """A rating t, and for each category (the first axis) the tilted share over the mean share, less 1."""

    rating: FloatArray
    excess: FloatArray
    # The signed root of -2 K at the saddlepoint, and the saddlepoint in the tilted sum's standard units.
    w: FloatArray
    u: FloatArray

    def normal_score(self) -> FloatArray:
        return self.w + np.log(self.u / self.w) / self.w


def rating_limits(alpha: FloatArray, scores: FloatArray, tail: float) -> tuple[FloatArray, FloatArray]:
    """For each column of shapes, the ratings that leave `tail` below and above. Some scores must differ."""
    distinct, positions = np.unique(scores, return_inverse=True)
    low, span = distinct[0], distinct[-1] - distinct[0]
    shapes = np.equal.outer(np.arange(len(distinct)), positions) @ alpha
    if len(distinct) == 2:
        lower, upper = Beta._of(shapes[1], shapes[0]).interval(1 - 2 * tail)
    else:
        shapes, kinds = _distinct_columns(shapes)
        scale = ((distinct - low) / span)[:, None]
        lower = _lower_limits(shapes, scale, tail)[kinds]
        upper = np.maximum(1 - _lower_limits(shapes, 1 - scale, tail)[kinds], lower)
    return low + span * lower, low + span * upper


def _distinct_columns(shapes: FloatArray) -> tuple[FloatArray, Integers | slice]:
    """Small groups often have the same counts. A weighted sum tells them apart, and is then checked."""
    marks = np.random.default_rng(0).random(len(shapes)) @ shapes
    unique, kinds = np.unique(marks, return_inverse=True)
    chosen = np.empty(len(unique), np.intp)
    chosen[kinds] = np.arange(len(kinds))
    if 2 * len(chosen) < len(kinds) and np.array_equal(shapes[:, chosen[kinds]], shapes):
        return shapes.take(chosen, axis=1), kinds
    return shapes, slice(None)


def _lower_limits(shapes: FloatArray, scores: FloatArray, tail: float) -> FloatArray:
    limits, z = np.empty(shapes.shape[1]), -normal_quantile(tail)
    # How fast the tail's logarithm grows with the normal score.
    hazard = np.exp(-z * z / 2) / np.sqrt(2 * np.pi) / tail

    def solve(part: slice) -> None:
        a = shapes[:, part]
        mean = (a * scores).sum(axis=0) / a.sum(axis=0)
        slope = np.sqrt((a * (scores - mean) ** 2).sum(axis=0))

        def rough(y: FloatArray, rows: Integers) -> FloatArray:
            return _tilt(a.take(rows, axis=1), scores, y).normal_score() - z

        y, slope = secant_roots(rough, z / np.maximum(slope, 0.3), slope, REACH, 1e-3)
        tilt = _tilt(a, scores, y)
        limits[part] = tilt.rating
        squares = (tilt.excess / tilt.u) ** 2
        hard = np.flatnonzero(6 * (a * squares * squares).sum(axis=0) > MILD)

        def exact(y: FloatArray, rows: Integers) -> FloatArray:
            some = a.take(hard[rows], axis=1)
            return (_log_tail(some, _tilt(some, scores, y)) - np.log(tail)) / hazard

        if len(hard):
            y = secant_roots(exact, y[hard], slope[hard], REACH, 0.04)[0]
            limits[part][hard] = _tilt(a.take(hard, axis=1), scores, y).rating

    in_chunks(solve, len(limits), max(2 * CHUNK // len(shapes), 1))
    return limits


def _tilt(shapes: FloatArray, scores: FloatArray, y: FloatArray) -> _Tilt:
    # At the mean itself, both w and u are 0.
    y = np.where(y == 0, 1e-9, y)
    factors = 1 / ((1 - scores) + scores * np.exp(-y))
    weights = shapes * factors
    total = weights.sum(axis=0)
    rating = (weights * scores).sum(axis=0) / total
    excess = (scores - rating) * (factors * -np.expm1(-y))
    logs = np.log1p(np.maximum(excess, -0.999))
    if (far := excess < -0.999).any():
        logs[far] = np.log((factors * (shapes.sum(axis=0) / total))[far])
    w, u = 2 * (shapes * (excess - logs)).sum(axis=0), (shapes * excess * excess).sum(axis=0)
    return _Tilt(rating, excess, *(np.copysign(np.sqrt(np.maximum(v, 1e-300)), y) for v in (w, u)))


def _log_tail(shapes: FloatArray, tilt: _Tilt) -> FloatArray:
    """The log chance of a lower rating, from the integral of exp(K(x)) / x up from the saddlepoint.

    With x at `point` standard units from the saddlepoint, K(x) is -w^2 / 2 less the sum of
    shape log(1 - point rate). Each leg heads downhill, as far as it can within 45 degrees of straight up,
    which keeps the integrand from oscillating and the path from the poles on the real axis.
    """
    rates, u = tilt.excess / tilt.u, tilt.u
    totals, rows = np.zeros(len(u)), np.arange(len(u))
    point, heading = np.zeros(len(u), complex), np.full(len(u), 1j)
    length = 0.7 * np.minimum(np.minimum(abs(u), 1.0), 1 / abs(rates).max(axis=0))
    for leg in range(MOST_LEGS):
        nodes = point + np.append(_NODES, 1.0)[:, None] * (length * heading)
        real, imaginary = 1 - nodes.real[:, None] * rates, nodes.imag[:, None] * rates
        size = np.exp(-0.5 * (shapes * np.log(real * real + imaginary * imaginary)).sum(axis=1))
        values = size * np.exp(1j * (shapes * np.arctan2(imaginary, real)).sum(axis=1)) / (u + nodes)
        totals[rows] += (_WEIGHTS @ values[:-1] * length * heading).imag
        point = nodes[-1]
        slope = (shapes * rates / (1 - point * rates)).sum(axis=0)
        # What is left, if the integrand falls from here on as a power of x.
        rest = values[-1] / -np.where(slope == 0, 1e-150, slope)
        done = (abs(rest) < 2e-3 * abs(totals[rows])) | (leg == MOST_LEGS - 1)
        totals[rows[done]] += rest[done].imag
        if done.all():
            break
        rows, u, point, slope, length = (v[~done] for v in (rows, u, point, slope, length))
        shapes, rates = shapes[:, ~done], rates[:, ~done]
        turn = np.angle(1j * np.conj(slope - 1 / (u + point)))
        heading = 1j * np.exp(1j * np.clip(turn, -np.pi / 4, np.pi / 4))
        length = np.minimum(GROWTH * length, np.maximum(point.imag, length))
    beyond = np.log(np.maximum(totals * np.sign(tilt.u) / np.pi, 1e-300)) - tilt.w**2 / 2
    return np.where(tilt.u < 0, beyond, np.log1p(-np.exp(np.minimum(beyond, -1e-12))))
