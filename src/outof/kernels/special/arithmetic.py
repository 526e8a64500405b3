"""Choices, exact sums and polynomials without branches, for use in sweeps."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from outof.checks import FloatArray, Floats, Integers, Numbers, Truths
from outof.kernels.compiler.lanes import Lane


def where(condition: Truths, if_true: Numbers, if_false: Numbers) -> Floats:
    if isinstance(if_true, float) and isinstance(if_false, float):
        if type(condition) is bool:
            return if_true if condition else if_false
        if type(condition) is np.bool_:
            return np.float64(if_true if condition else if_false)
    return np.where(condition, if_true, if_false)


def anywhere(condition: Truths) -> bool:
    """`np.any`, without its microseconds on a few truth values. Not for sweeps."""
    return bool(np.count_nonzero(condition) if type(condition) is np.ndarray else condition)


def everywhere(condition: Truths) -> bool:
    """The same for `np.all`."""
    return bool(np.count_nonzero(condition) == condition.size if type(condition) is np.ndarray else condition)


def sums_by(groups: Integers, values: ArrayLike, size: int = 0) -> FloatArray:
    """Each group's sum. NumPy annotates `bincount` as whole numbers, even with weights. Not for sweeps."""
    return np.bincount(groups, values, size).astype(float, copy=False)


def flag(condition: Truths) -> Lane:
    """1 or 0, since rows hold doubles."""
    return where(condition, 1.0, 0.0)


def swapped(condition: Truths, first: Numbers, second: Numbers) -> tuple[Floats, Floats]:
    return where(condition, second, first), where(condition, first, second)


def larger(first: Numbers, second: Numbers) -> Floats:
    """The larger, or `second` if either is NaN."""
    return where(first > second, first, second)


def smaller(first: Numbers, second: Numbers) -> Floats:
    """The smaller, or `second` if either is NaN."""
    return where(first < second, first, second)


def clip(value: Numbers, low: Numbers, high: Numbers) -> Floats:
    """The nearest value in the range; NaN becomes `low`."""
    return smaller(larger(value, low), high)


def two_sum(first: Lane, second: Lane) -> tuple[Lane, Lane]:
    """The rounded sum, and exactly what rounding took from it (Knuth)."""
    total = first + second
    part = total - first
    return total, (first - (total - part)) + (second - part)


def product_error(first: Lane, second: Lane) -> Lane:
    """Exactly what rounding takes from a product: by fused multiply-add, or else by Dekker's halves."""
    if hasattr(first, "product_error"):
        return first.product_error(second)
    first_high, second_high = _high_half(first), _high_half(second)
    first_low, second_low = first - first_high, second - second_high
    rest = first_high * second_high - first * second + first_high * second_low + first_low * second_high
    return rest + first_low * second_low


def _high_half(value: Lane) -> Lane:
    spread = value * (2.0**27 + 1)
    return spread - (spread - value)


def polynomial(coefficients: Sequence[Numbers] | FloatArray, x: Numbers) -> Floats:
    """Lowest power first. Long ones split into even and odd halves, which the processor overlaps."""
    if len(coefficients) >= 8:
        square = x * x
        return polynomial(coefficients[::2], square) + x * polynomial(coefficients[1::2], square)
    total = coefficients[-1]
    for coefficient in coefficients[-2::-1]:
        total = total * x
        # NumPy is a third quicker where it need not make another array.
        if type(coefficient) is float or type(coefficient) is np.float64:
            total += coefficient
        else:
            total = total + coefficient
    return total


def rational(coefficients: Sequence[Sequence[float]], x: Numbers) -> Floats:
    return polynomial(coefficients[0], x) / polynomial(coefficients[1], x)
