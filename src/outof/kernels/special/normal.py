"""The standard normal distribution's tail and quantile."""

import math

import numpy as np

from outof.checks import FloatArray, Numbers
from outof.kernels.special.arithmetic import polynomial, rational
from outof.kernels.special.coefficients import MILLS

# Past 12, where the fit to Mills' ratio ends, its asymptotic series in 1/z^2 is right to 1e-16.
_FAR_SERIES = [(-1) ** k * math.prod(range(1, 2 * k, 2)) for k in range(16)]


def normal_cdf(z: Numbers) -> FloatArray:
    distance = np.minimum(np.abs(z), 40.0)
    far = np.maximum(distance, 12.0)
    ratio = np.where(distance < 12, rational(MILLS, distance), polynomial(_FAR_SERIES, far**-2) / far)
    tail = ratio * np.exp(-0.5 * distance**2) / math.sqrt(2 * math.pi)
    return np.where(z > 0, 1 - tail, tail)


def normal_quantile(tail: float) -> float:
    """The z that leaves `tail` above it, by Newton's method on the concave log of the tail."""
    if tail > 0.5:
        return -normal_quantile(1 - tail)
    z = math.sqrt(-2 * math.log(2 * tail))
    for _ in range(8):
        above = 0.5 * math.erfc(z / math.sqrt(2))
        z += math.log(above / tail) * above * math.sqrt(2 * math.pi) * math.exp(z * z / 2)
    return z + 0.0
