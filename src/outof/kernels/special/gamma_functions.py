"""Log Gamma and its derivatives less their leading terms, which callers can then cancel exactly."""

import math
from itertools import pairwise

from outof.checks import Floats, Mask, Numbers
from outof.kernels.compiler.lanes import CHUNK, Work, layout, routine, sweep
from outof.kernels.compiler.runner import Kernel
from outof.kernels.special.arithmetic import polynomial, smaller, where
from outof.kernels.special.coefficients import STIRLING_SERIES
from outof.kernels.special.elementary import log

# Stirling's series is right to 1e-17 from here up, and a recurrence brings smaller shapes to it.
SHIFT = 10.0

_FIRST = [(2 * k + 1) * c for k, c in enumerate(STIRLING_SERIES)]
_SECOND = [(2 * k + 2) * c for k, c in enumerate(_FIRST)]


@sweep
def _by_series(lane: Work) -> Mask:
    u = 1.0 / where(lane.shape < SHIFT, lane.shape + SHIFT, lane.shape)
    square = u * u
    lane.log_gamma = u * polynomial(STIRLING_SERIES, square)
    lane.digamma = u * (0.5 + u * polynomial(_FIRST, square))
    lane.trigamma = square * (0.5 + u * polynomial(_SECOND, square))
    return lane.shape < SHIFT


@sweep
def _step_down(lane: Work) -> None:
    a, is_small = smaller(lane.shape, SHIFT), lane.shape < SHIFT
    shifted = [a + k for k in range(int(SHIFT) + 1)]
    inverses, rise = [1.0 / each for each in shifted], log(shifted[-1] / a)
    first, *others = (each * inverses[-1] for each in shifted[1:-1])
    steps = (a + 0.5) * rise - log(math.prod(others, start=first)) - SHIFT
    lane.log_gamma = lane.log_gamma + where(is_small, steps, 0.0)
    lane.digamma = lane.digamma + where(is_small, sum(inverses[:-1]) - rise, 0.0)
    steps = sum(u * u * after for u, after in pairwise(inverses))
    lane.trigamma = lane.trigamma + where(is_small, steps, 0.0)


@routine
def log_gamma_rests(work: Work, size: int) -> int:
    if _by_series(work, size):
        _step_down(work, size)
    return 0


# Log Gamma(a) less Stirling's formula, about 1 / (12a); log a - digamma(a), about 1 / (2a); and
# trigamma(a) - 1 / a, about 1 / (2a^2).
rests = Kernel(
    log_gamma_rests, layout("shape log_gamma digamma trigamma", CHUNK), "shape", "log_gamma digamma trigamma"
)


def entropy_rest(a: Numbers, offset: Numbers) -> Floats:
    """log Gamma(a) - (a - offset) digamma(a), less its terms in log a and a, and log(2 pi) / 2."""
    log_gamma, digamma, _ = rests(a)
    return log_gamma + (a - offset) * digamma
