"""Quantiles of large shapes by a Cornish-Fisher series, with no evaluation of the tail.

In the notation of scripts/make_coefficients.py, x = m + m (1 - m) eps G, and G is a series in e and r whose
coefficients are polynomials in the normal quantile z. For one tail probability they are plain numbers. The
terms even in e change sign with z and the others do not, so one pass gives the limits of both tails.
"""

import functools

import numpy as np

from outof.checks import FloatArray, Mask
from outof.kernels.compiler.lanes import Lane
from outof.kernels.special.arithmetic import polynomial
from outof.kernels.special.coefficients import QUANTILE_SERIES

SHORT, LONG = 16, len(QUANTILE_SERIES)

# Where the term e^i r^j lies among the coefficients.
_PLACES = {
    (order - 2 * j, j): place
    for place, (order, j) in enumerate((order, j) for order in range(LONG) for j in range(order // 2 + 1))
}
TERMS = len(_PLACES)


@functools.cache
def _table() -> tuple[FloatArray, Mask]:
    """Each term's polynomial in z^2, by power, and whether the term has a further factor z."""
    polynomials = [coefficients for terms in QUANTILE_SERIES for coefficients in terms]
    table = np.zeros((len(polynomials[-1]), TERMS))
    for place, coefficients in enumerate(polynomials):
        table[: len(coefficients), place] = coefficients
    return table, np.array([i % 2 == 0 for i, _ in _PLACES])


def series_at(z: float) -> FloatArray:
    table, odd = _table()
    return polynomial(table, z * z) * np.where(odd, z, 1.0)


def largest_eps_squared(z: float) -> tuple[float, float]:
    """How far the short and the long series stay within about 1e-15, going by arbitrary precision."""
    return 1 / (25 + 3.2 * z * z), 1 / (7 + 0.5 * z * z)


def limits_by_series(a: Lane, b: Lane, series: FloatArray, orders: int) -> tuple[Lane, Lane]:
    r = 1.0 / (a + b)
    mean, rest = a / (a + b), b * r
    eps = np.sqrt((a + b) / (a * b))
    e = eps * ((b - a) * r)

    def part(first: int) -> Lane:
        powers = [range(first, orders - 2 * j, 2) for j in range(orders // 2)]
        return polynomial(
            [polynomial([series[_PLACES[i, j]] for i in row], e * e) for j, row in enumerate(powers)], r
        )

    width, shift, unit = part(0), e * part(1), mean * rest * eps
    return mean + unit * (shift - width), mean + unit * (shift + width)
