"""The standard Gamma distribution, on the Beta's kernels: b X tends to it for X ~ Beta(a, b) as b grows.

With b at 2^70 times both the shape and the point, the two differ by less than a double can show.
"""

import numpy as np
from numpy.typing import ArrayLike

from outof.checks import Floats, Numbers, Side, as_shape, require
from outof.kernels.beta.limits import find_limits, find_quantile
from outof.kernels.beta.probabilities import FAR, GAMMA_SETTINGS, NEAR, densities, tails
from outof.kernels.beta.shortest import shortest_limits
from outof.kernels.special.arithmetic import anywhere, where

# Below `NEAR`, the lower tail is a power law. Above `FAR`, the log of the upper tail is -t, to a double's
# precision for any shape up to this.
LARGEST_SHAPE = 1e50
# The second shape for quantiles: 2^70 times the largest, and a power of two, so that scaling by it is exact.
_SECOND = 2.0**238


def as_gamma_shape(values: ArrayLike) -> Floats:
    a = as_shape("alpha", values)
    require(a <= LARGEST_SHAPE, "alpha is {value}. A Gamma's shape can be at most 1e50.", value=a)
    return a


def density(a: Numbers, rate: Numbers, x: Numbers, log: bool) -> Numbers:
    (result,) = densities(a, rate, x, settings=GAMMA_SETTINGS[False][log])
    if not anywhere(extreme := result != result):
        return result
    with np.errstate(all="ignore"):
        t = np.multiply(rate, x)
        logs = where(t > FAR, -t, density(a, 1.0, NEAR, True) + (a - 1) * np.log(t / NEAR)) + np.log(rate)
        return where(extreme, logs if log else np.exp(logs), result)


def tail(a: Numbers, rate: Numbers, x: Numbers, upper: bool, log: bool) -> Numbers:
    (result,) = tails(a, rate, x, settings=GAMMA_SETTINGS[upper][log])
    if not anywhere(extreme := result != result):
        return result
    with np.errstate(all="ignore"):
        t = np.multiply(rate, x)
        logs = where(t > FAR, -t, tail(a, 1.0, NEAR, False, True) + a * np.log(t / NEAR))
        rest = -np.expm1(logs)
        other = where(rest < 0.5, np.log(rest), np.log1p(-np.exp(logs))) if log else rest
        return where(extreme, where((t > FAR) == upper, logs if log else np.exp(logs), other), result)


def _unscaled(a: Numbers, x: Numbers, p: Numbers, upper: bool) -> Numbers:
    """The Gamma's quantile at the tail p, from the Beta's."""
    t = x * _SECOND
    if not anywhere((t < NEAR) | (t == _SECOND)):
        return t
    with np.errstate(all="ignore"):
        log_below = np.log1p(-p) if upper else np.log(p)
        near = NEAR * np.exp((log_below - tail(a, 1.0, NEAR, False, True)) / a)
        return where(t < NEAR, near, where(x == 1, np.inf, t))


def quantile(a: Numbers, p: Numbers, upper: bool) -> Numbers:
    return _unscaled(a, find_quantile(a, _SECOND, p, upper=upper), p, upper)


def limits(a: Numbers, tail: Numbers, side: Side) -> tuple[Numbers, Numbers]:
    lower, upper = find_limits(a, _SECOND, tail, side)
    lower = lower if side == "upper" else _unscaled(a, lower, tail, False)
    return lower, where(upper == 1, np.inf, upper) if side == "lower" else _unscaled(a, upper, tail, True)


def shortest(a: Numbers, level: float) -> tuple[Numbers, Numbers]:
    lower, upper = shortest_limits(a, _SECOND, level)
    return lower * _SECOND, _unscaled(a, upper, level, False)
