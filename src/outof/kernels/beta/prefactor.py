"""The factor x^a y^b / B(a, b), with y = 1 - x, that the density and both tails share.

Following Loader (2000), it is three Poisson-like terms t^a exp(-t) / Gamma(a), each split into a smooth
peak and the exponential of a `deviance`. The deviances are kept in two doubles each, since an exponent of
-700 that is right to one double's last place still leaves the result wrong by 1e-13.
"""

import numpy as np

from outof.kernels.compiler.lanes import Lane, Work, layout, routine, sweep
from outof.kernels.special.arithmetic import larger, polynomial, product_error, two_sum, where
from outof.kernels.special.coefficients import ATANH, GAMMA, ROUGH_STIRLING, STIRLING
from outof.kernels.special.elementary import LOG_2_HIGH, LOG_2_LOW, doublings

# Points are lifted by 2^256, which keeps even the rounding error of a subnormal x's products a double.
LIFT = 256


def reciprocal_gamma_excess(a: Lane) -> Lane:
    """1 / Gamma(1 + a) - 1, for a up to 1."""
    return a * (1.0 - a) * polynomial(GAMMA, a)


def peak_parts(a: Lane, rough: bool = False) -> tuple[Lane, Lane, Lane]:
    """(n, d, c) such that the peak, t^a exp(-t) / Gamma(a) at t = max(a, 1), is n sqrt(c) / d."""
    small, inverse = a < 1.0, 1.0 / a
    if rough:
        return polynomial(ROUGH_STIRLING[0], inverse), polynomial(ROUGH_STIRLING[1], inverse), a
    top = where(small, (a + a * reciprocal_gamma_excess(a)) * (1 / np.e), polynomial(STIRLING[0], inverse))
    return top, where(small, 1.0, polynomial(STIRLING[1], inverse)), larger(a, 1.0)


def peaks(a: Lane, b: Lane, rough: bool = False) -> Lane:
    """peak(a) peak(b) / peak(a + b), sharing the slow square root and divisions.

    `rough` takes a third of the time, for ten digits and no shape below 1.
    """
    (top_a, bottom_a, square_a), (top_b, bottom_b, square_b) = peak_parts(a, rough), peak_parts(b, rough)
    top, bottom, square = peak_parts(a + b, rough)
    return top_a * top_b * bottom / (bottom_a * bottom_b * top) * np.sqrt(square_a * square_b / square)


def deviance(a: Lane, t: Lane, t_low: Lane) -> tuple[Lane, Lane]:
    """a log(t / c) - (t - c) with c = max(a, 1), in two parts. `t` comes lifted, and in two parts."""
    centre = larger(a, 1.0)
    k, shift = doublings(t, centre.view(np.uint64), offset=1 << 51)
    near = (centre.view(np.uint64) + shift).view(np.float64)
    k = k - LIFT

    # log(t / near) = 2 atanh(s), with s = (t - near) / (t + near) and |s| <= 0.2.
    top, top_low = two_sum(t - near, t_low)
    bottom = 2.0 * near + top
    bottom_low = (top - (bottom - 2.0 * near)) + top_low
    inverse = 1.0 / bottom
    s = top * inverse
    s_low = (((top - s * bottom) - product_error(s, bottom)) + (top_low - s * bottom_low)) * inverse
    square = s * s
    log, log_low = two_sum(k * LOG_2_HIGH, 2.0 * s)
    rest = s * square * polynomial(ATANH, square) + (2.0 * s_low * (1.0 + square) + k * LOG_2_LOW)

    gap, gap_low = two_sum(t * 2.0**-LIFT, -centre)
    gap, gap_low = two_sum(gap, gap_low + t_low * 2.0**-LIFT)
    high, low = two_sum(a * log, -gap)
    return high, a * (log_low + rest) + ((low + product_error(a, log)) - gap_low)


def _remainder(x: Lane, y: Lane) -> Lane:
    """What x lacks of 1 - y. Of the pair, the smaller is exact and the larger is rounded."""
    return where(x > y, (1.0 - x) - y, 0.0)


def share(a: Lane, b: Lane, x: Lane, y: Lane) -> tuple[Lane, Lane]:
    """max(a + b, 1) x, lifted and in two parts."""
    total, total_low = two_sum(a, b)
    total_low = where(total < 1.0, 0.0, total_low)
    total, lifted = larger(total, 1.0), x * 2.0**LIFT
    low = product_error(total, lifted) + (total_low * lifted + total * (_remainder(x, y) * 2.0**LIFT))
    return total * lifted, low


def combine(first: Lane, first_low: Lane, second: Lane, second_low: Lane) -> tuple[Lane, Lane]:
    """(exponent, correction): exp of the sum of two deviances is exp(exponent) times the correction."""
    high, low = two_sum(first, second)
    exponent, low = two_sum(high, low + (first_low + second_low))
    return exponent, where(exponent > -1e4, 1.0 + low, 1.0)


def slope(a: Lane, b: Lane, x: Lane, y: Lane) -> Lane:
    """a y - b x, the slope of the prefactor's logarithm in logit x. It is zero at the mean."""
    errors = product_error(a, y) - product_error(b, x)
    return (a * y - b * x) + (errors + (a * _remainder(y, x) - b * _remainder(x, y)))


# Where a method works on the points that fall to it: their places and values, and rows for its state.
QUEUE = layout(
    "alpha beta x y slope exponent scale ratio upper value inverse carry going", indices="home kept"
)

# A block of points (a, b, x) on Beta distributions.
# Given: alpha, beta, x and y = 1 - x, of which the smaller is exact. Found: `prefactor`, which is also
# `scale` exp(`exponent`), and one tail as `ratio` times it; `upper` says which tail.
POINTS = layout(
    "alpha beta x y peaks exponent scale prefactor slope ratio upper method "
    "first first_low second second_low",
    mirrored=layout("alpha beta x y slope"),
    queue=QUEUE,
)


@sweep
def find_peaks(point: Work) -> None:
    """The part of the prefactor that depends on the shapes alone."""
    point.peaks = peaks(point.alpha, point.beta)


@sweep
def _shares(point: Work) -> None:
    point.first, point.first_low = share(point.alpha, point.beta, point.x, point.y)
    point.second, point.second_low = share(point.alpha, point.beta, point.y, point.x)


@sweep
def _first_deviance(point: Work) -> None:
    point.first, point.first_low = deviance(point.alpha, point.first, point.first_low)


@sweep
def _second_deviance(point: Work) -> None:
    point.second, point.second_low = deviance(point.beta, point.second, point.second_low)


@sweep
def _combine(point: Work) -> None:
    point.exponent, correction = combine(point.first, point.first_low, point.second, point.second_low)
    point.scale = point.peaks * correction


@routine
def find_prefactors(points: Work, n: int) -> None:
    """Needs the peaks. Short sweeps are quicker than one long one, which would run out of registers."""
    _shares(points, n)
    _first_deviance(points, n)
    _second_deviance(points, n)
    _combine(points, n)
