"""Both tails when a < 1 and x is small, where the lower tail may be too near 1 to give the upper.

The lower tail is L (1 + a S), with L = x^a / (a B(a, b)) and S the sum over j >= 1 of
(1 - b)_j x^j / (j! (a + j)) (DLMF 8.17.7). The upper tail, -expm1(log L) - a L S, keeps its digits for any
small a because each part of log L is found to its own precision. Valid for x <= 2/3 and (a + b) x <= 2.
"""

from outof.checks import Mask, Numbers
from outof.kernels.beta.prefactor import reciprocal_gamma_excess
from outof.kernels.compiler.lanes import Lane, Work, routine, sweep
from outof.kernels.special.arithmetic import flag, smaller
from outof.kernels.special.coefficients import STIRLING_SERIES
from outof.kernels.special.elementary import exp, expm1, log, log1p

# From 9 up, nine terms of Stirling's series are right to 1e-18.
SHIFT = 9
TERMS_PER_ROUND = 4
# (2/3)^100 is below 1e-17.
MOST_TERMS = 120


def _log_gamma_ratios(a: Lane, b: Lane) -> Lane:
    """log of Gamma(a + b) Gamma(b + 9) / (Gamma(a + b + 9) Gamma(b) Gamma(1 + a))."""
    # Each excess is a ratio less 1, and (1 + u)(1 + v) - 1 = u + v + u v.
    excess = a / b
    for k in range(1, SHIFT):
        step = a / (b + k)
        excess = excess + (step + step * excess)
    return log1p(reciprocal_gamma_excess(a)) - log1p(excess)


def _log_shifted_lead(a: Lane, b: Lane, x: Lane) -> Lane:
    """log of x^a Gamma(a + b + 9) / Gamma(b + 9), by Stirling's series with each difference taken exactly."""
    start = b + SHIFT
    u, v = 1.0 / start, 1.0 / (start + a)
    # Horner's rule for the series P at u^2, and beside it for the divided difference between u^2 and v^2.
    value: Numbers = STIRLING_SERIES[-1]
    divided: Numbers = 0.0
    for coefficient in STIRLING_SERIES[-2::-1]:
        value, divided = value * (u * u) + coefficient, divided * (v * v) + value
    remainder = -a * u * v * (value + v * (u + v) * divided)
    return a * log(x * (start + a)) + (((start - 0.5) * log1p(a * u) - a) + remainder)


@sweep
def _begin(point: Work) -> None:
    """`inverse` holds log L, `value` the sum S so far, and `carry` its last term."""
    a, b = point.alpha, point.beta
    point.inverse = _log_gamma_ratios(a, b) + _log_shifted_lead(a, b, point.x)
    point.value, point.carry = 0.0, 1.0


@sweep
def _advance(point: Work, j: Lane) -> Mask:
    term, total = point.carry, point.value
    for _ in range(TERMS_PER_ROUND):
        term = term * ((j - point.beta) * (point.x * (1.0 / j)))
        total, j = total + term / (point.alpha + j), j + 1.0
    going = abs(term) > 2.0**-56
    point.carry, point.value = term * flag(going), total
    return going


@sweep
def _finish(point: Work) -> None:
    lead, rest = exp(point.inverse), point.alpha * point.value
    lower, upper = lead + lead * rest, -expm1(point.inverse) - lead * rest
    point.ratio = smaller(lower, upper) / point.scale
    point.upper = abs(point.upper - flag(upper < lower))


@routine
def ratios_of_small_shape(queue: Work, n: int) -> None:
    """The smaller tail over the prefactor, given as `scale`. Flips `upper` if it is not the lower."""
    _begin(queue, n)
    for j in range(1, MOST_TERMS, TERMS_PER_ROUND):
        if _advance(queue, n, j) == 0:
            break
    _finish(queue, n)
