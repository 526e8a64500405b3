"""The standard normal distribution's tail and quantile."""

import math

import numpy as np

from outof.checks import Floats, Mask, Numbers
from outof.kernels.compiler.lanes import CHUNK, Work, layout, routine, settings, sweep
from outof.kernels.compiler.runner import Kernel
from outof.kernels.special.arithmetic import larger, polynomial, rational, smaller, where
from outof.kernels.special.coefficients import MILLS, NORMAL_GAP
from outof.kernels.special.elementary import log, log_of_normal, times_exp

_SETTINGS = np.dtype([("inverse", float)])
_CDF, _QUANTILE = settings(_SETTINGS, inverse=0), settings(_SETTINGS, inverse=1)
# Past 12, where the fit to Mills' ratio ends, its asymptotic series in 1/z^2 is right to 1e-16.
_FAR_SERIES = [float((-1) ** k * math.prod(range(1, 2 * k, 2))) for k in range(16)]
_PEAK = 1 / math.sqrt(2 * math.pi)


@sweep
def _distance(lane: Work) -> None:
    lane.distance = smaller(abs(lane.given), 40.0)


@sweep
def _guess(lane: Work) -> None:
    lane.result = log(smaller(lane.given, 1.0 - lane.given))
    root = np.sqrt(-2.0 * lane.result)
    lane.distance = root - rational(NORMAL_GAP, root)


@sweep
def _mills_ratio(lane: Work) -> Mask:
    lane.ratio = rational(MILLS, lane.distance)
    return lane.distance >= 12.0


@sweep
def _far_mills_ratio(lane: Work) -> None:
    inverse = 1.0 / larger(lane.distance, 12.0)
    lane.ratio = where(lane.distance < 12.0, lane.ratio, polynomial(_FAR_SERIES, inverse * inverse) * inverse)


@sweep
def _cdf(lane: Work) -> None:
    z, tail = lane.given, times_exp(lane.ratio * _PEAK, -0.5 * lane.distance * lane.distance)
    lane.result = where(z > 0.0, 1.0 - tail, where(z <= 0.0, tail, np.nan))


@sweep
def _quantile(lane: Work) -> None:
    """Three terms of the Taylor series of z in the log of the tail. Its first derivative is Mills' ratio."""
    p, z, ratio = lane.given, lane.distance, lane.ratio
    miss = log_of_normal(ratio * _PEAK) - (0.5 * z * z + lane.result)
    slope = z * ratio - 1.0
    bend = slope * slope + ratio * (ratio + z * slope)
    z = z + miss * ratio * (1.0 + 0.5 * miss * (slope + miss * bend * (1 / 3)))
    inside = where(p < 0.5, z, where(p > 0.5, -z, 0.0))
    lane.result = where((p > 0.0) & (p < 1.0), inside, (0.5 - p) * np.inf)


@routine
def standard_normal(work: Work, size: int) -> int:
    if work.settings.inverse:
        _guess(work, size)
    else:
        _distance(work, size)
    if _mills_ratio(work, size):
        _far_mills_ratio(work, size)
    if work.settings.inverse:
        _quantile(work, size)
    else:
        _cdf(work, size)
    return 0


normal = Kernel(
    standard_normal, layout("given distance ratio result", CHUNK, settings=_SETTINGS), "given", "result"
)


def normal_cdf(z: Numbers) -> Floats:
    return normal(z, settings=_CDF)[0]


def normal_quantiles(tail: Numbers) -> Floats:
    """The z that leaves each `tail` above it."""
    return normal(tail, settings=_QUANTILE)[0]


def normal_quantile(tail: float) -> float:
    """The same for one number, by Newton's method. Every interval needs one, and it loads no kernel."""
    if tail > 0.5:
        return -normal_quantile(1 - tail)
    z = math.sqrt(-2 * math.log(2 * tail))
    for _ in range(8):
        above = 0.5 * math.erfc(z / math.sqrt(2))
        z += math.log(above / tail) * above * math.sqrt(2 * math.pi) * math.exp(z * z / 2)
    return z + 0.0
