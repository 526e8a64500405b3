"""Logarithms and exponentials for sweeps. The C library's take one lane at a time, and differ by machine."""

import numpy as np

from outof.checks import Numbers
from outof.kernels.compiler.lanes import Bits, Lane
from outof.kernels.special.arithmetic import clip, polynomial, where
from outof.kernels.special.coefficients import ATANH, EXP

# log 2 in two parts. The first has 32 bits, so that its product with any exponent is exact.
LOG_2_HIGH, LOG_2_LOW = 2977044471 / 2**32, 1.9082149292705877e-10
SMALLEST_DOUBLE = 5e-324

_BITS_OF_2_TO_52 = (1023 + 52) << 52
_BITS_OF_ROOT_HALF = int(np.sqrt(0.5).view(np.uint64))


def doublings(value: Lane, reference: Bits | int, offset: int = 0) -> tuple[Lane, Bits]:
    """About log2(value / reference), as a whole number and as the bits that add it to an exponent.

    The bits of a positive double are a piecewise linear logarithm of it; `offset` sets the rounding.
    """
    biased = (value.view(np.uint64) - reference + (2**63 + offset)) >> 52
    return (biased | _BITS_OF_2_TO_52).view(np.float64) - (2.0**52 + 2048), (biased - 2048) << 52


def _split_normal(x: Lane) -> tuple[Lane, Lane]:
    k, shift = doublings(x, _BITS_OF_ROOT_HALF)
    return (x.view(np.uint64) - shift).view(np.float64), k


def split(x: Lane) -> tuple[Lane, Lane]:
    """(f, k) such that a positive x is f 2^k, with f between sqrt(1/2) and sqrt(2)."""
    subnormal = x < 2.0**-1022
    fraction, k = _split_normal(x * where(subnormal, 2.0**64, 1.0))
    return fraction, k - where(subnormal, 64.0, 0.0)


def _power_of_two(k: Lane) -> Lane:
    return ((k + (2.0**52 + 1023)).view(np.uint64) << 52).view(np.float64)


def scaled(x: Lane, k: Lane) -> Lane:
    """x 2^k for a whole k, overflowing and underflowing as the product should."""
    k = clip(k, -2044.0, 2046.0)
    half = np.floor(0.5 * k)
    return x * _power_of_two(half) * _power_of_two(k - half)


def _log_of_parts(fraction: Lane, k: Lane) -> Lane:
    f = fraction - 1.0
    s = f / (2.0 + f)
    square = s * s
    # log(1 + f) = 2 atanh(s), and 2s = f - s f keeps the leading term exact.
    return k * LOG_2_HIGH + (f - (s * (f - square * polynomial(ATANH, square)) - k * LOG_2_LOW))


def log_scaled(x: Lane, k: Lane) -> Lane:
    """log(x 2^k), for positive and finite x."""
    fraction, exponent = split(x)
    return _log_of_parts(fraction, k + exponent)


def log(x: Lane) -> Lane:
    """For positive and finite x."""
    return _log_of_parts(*split(x))


def log_of_normal(x: Lane) -> Lane:
    """A little quicker, for x that cannot be subnormal."""
    return _log_of_parts(*_split_normal(x))


def log1p(x: Lane) -> Lane:
    """For finite x above -1."""
    rounded = 1.0 + x
    return log_of_normal(rounded) + (x - (rounded - 1.0)) / rounded


def _nearest_doubling(x: Lane) -> Lane:
    return np.floor(x * (1 / (LOG_2_HIGH + LOG_2_LOW)) + 0.5)


def _less_doublings(x: Lane, k: Lane) -> Lane:
    return (x - k * LOG_2_HIGH) - k * LOG_2_LOW


def reduced(x: Lane) -> tuple[Lane, Lane]:
    """(r, k) such that x is r + k log 2. Up to |x| = 2700, past any double's logarithm, |r| < 0.35."""
    k = clip(_nearest_doubling(x), -4000.0, 4000.0)
    return _less_doublings(x, k), k


def _exp_parts(x: Lane, limit: float) -> tuple[Lane, Lane]:
    """(u, k) such that exp(x) is (1 + u) 2^k, for x cut off at the limit."""
    x = clip(x, -limit, limit)
    k = _nearest_doubling(x)
    r = _less_doublings(x, k)
    return r + r * r * polynomial(EXP, r), k


def times_exp(factor: Numbers, x: Lane, k: Numbers = -0.0) -> Lane:
    """factor exp(x) 2^k, also where exp(x) alone is out of range."""
    rest, exponent = _exp_parts(x, 2700.0)
    return scaled(factor + factor * rest, exponent + k)


def exp(x: Lane) -> Lane:
    return times_exp(1.0, x)


def expm1(x: Lane) -> Lane:
    """For x up to 700."""
    rest, k = _exp_parts(x, 700.0)
    power = _power_of_two(k)
    return (power - 1.0) + power * rest
