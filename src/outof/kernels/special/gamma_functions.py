"""Log Gamma and its derivatives less their leading terms, which callers can then cancel exactly."""

import math

import numpy as np

from outof.checks import FloatArray, Floats, Numbers
from outof.kernels.special.arithmetic import anywhere, polynomial, smaller
from outof.kernels.special.coefficients import STIRLING_SERIES

# Stirling's series is right to 1e-17 from here up, and a recurrence brings smaller shapes to it.
SHIFT = 10

_STEPS = np.arange(SHIFT, dtype=float)
_FIRST = [(2 * k + 1) * c for k, c in enumerate(STIRLING_SERIES)]
_SECOND = [(2 * k + 2) * c for k, c in enumerate(_FIRST)]


def entropy_rest(a: Numbers, offset: int) -> Numbers:
    """log Gamma(a) - (a - offset) digamma(a), less its terms in log a and a, and log(2 pi) / 2."""
    shifted = a + SHIFT * (a < SHIFT)
    u = 1 / shifted
    rest = u * polynomial(STIRLING_SERIES, u * u)
    if anywhere(a < SHIFT):
        small, log = smaller(a, float(SHIFT)), math.log if type(a) is float else np.log
        rising = math.prod(small + k for k in range(1, SHIFT))
        steps = (
            (small + (SHIFT - 0.5)) * log(small + SHIFT) - (small + 0.5) * log(small) - log(rising) - SHIFT
        )
        rest = rest + steps * (a < SHIFT)
    return rest + (a - offset) * digamma_rest(a)


def digamma_rest(a: Numbers) -> Floats:
    """log a - digamma(a), about 1 / (2a)."""
    u = 1 / (a + SHIFT * (a < SHIFT))
    rest = u * (0.5 + u * polynomial(_FIRST, u * u))
    if anywhere(a < SHIFT):
        if type(a) is float:
            steps = sum([1 / (a + k) for k in range(SHIFT)]) - math.log(1 + SHIFT / a)
        else:
            steps = (1 / np.add.outer(_STEPS, a)).sum(axis=0) - np.log(1 + SHIFT / a)
        rest = rest + steps * (a < SHIFT)
    return rest


def trigamma_rest(a: FloatArray) -> FloatArray:
    """trigamma(a) - 1 / a, about 1 / (2a^2)."""
    shifted, u = np.add.outer(_STEPS, a), 1 / (a + SHIFT)
    steps = (1 / (shifted * shifted) / (shifted + 1)).sum(axis=0)
    return steps + u * u * (0.5 + u * polynomial(_SECOND, u * u))
