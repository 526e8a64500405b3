"""The lower tail by Temme's uniform expansion (DLMF 8.18.ii), for large shapes near their centre.

The tail is a normal one at z = -sqrt(-2 exponent), plus the prefactor times a series in eps z and eps^2,
where eps^2 = 1/a + 1/b. Its coefficients are derived in scripts/make_coefficients.py.
"""

import numpy as np

from outof.checks import Mask
from outof.kernels.compiler.lanes import Lane, Work, sweep
from outof.kernels.special.arithmetic import larger, polynomial, rational
from outof.kernels.special.coefficients import MILLS, TEMME


def suits_temme(eps_squared: Lane, exponent: Lane) -> Mask:
    """Where 22 orders leave less than 1e-15, and z is within the range of the fit to Mills' ratio."""
    return (eps_squared * (14.0 - 2.6 * exponent) < 1.0) & (exponent > -72.0)


def _series(a: Lane, b: Lane, z: Lane) -> Lane:
    inverse_total = 1.0 / (a + b)
    skew, spread = (b - a) * inverse_total, (a * inverse_total) * (b * inverse_total)
    eps_squared = inverse_total / spread
    eps = np.sqrt(eps_squared)
    # Integrating z^k against the normal density by parts hands each order down to the one two below.
    sums: list[Lane] = []
    for order in range(len(TEMME), 0, -1):
        term = polynomial(TEMME[order - 1], spread)
        sums.append(term + (order + 1) * eps_squared * sums[-2] if len(sums) > 1 else term)
    sums.reverse()
    square = eps_squared * z * z
    return eps * (skew * polynomial(sums[::2], square) + eps * z * polynomial(sums[1::2], square)) * eps


@sweep
def ratios_by_temme(point: Work) -> None:
    """The lower tail over the prefactor, for x below the mean."""
    distance = np.sqrt(larger(-2.0 * point.exponent, 0.0))
    normal = rational(MILLS, distance) / (np.sqrt(2 * np.pi) * point.scale)
    point.ratio = normal - _series(point.alpha, point.beta, -distance)
