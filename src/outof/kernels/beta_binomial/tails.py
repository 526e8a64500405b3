"""The beta-binomial's tails: the smaller one by a sum or an integral, and the other from it."""

import numpy as np

from outof.checks import Floats, Numbers, Truths
from outof.kernels.beta_binomial.mass import LONGEST_SUM, LOWER_TAIL, logs
from outof.kernels.comparisons.probability_greater import log_exceeds
from outof.kernels.compiler.jobs import elementwise
from outof.kernels.special.arithmetic import anywhere, swapped, where

# Above this a tail is too near 1 to give the other to full precision.
LOG_LARGEST = -0.1
# The ratio of masses that reaches 2^-60, where a sum stops, within the longest sum.
SLOWEST_FALL = 2.0 ** (-60 / LONGEST_SUM)


def tail(total: Numbers, alpha: Numbers, beta: Numbers, count: Numbers, upper: bool, log: bool) -> Numbers:
    """P(X <= count), or with `upper` P(X > count), for whole counts from 0 to total - 1."""

    def either(n: Numbers, a: Numbers, b: Numbers, k: Numbers) -> tuple[Numbers]:
        mirror = (k + 0.5) * b > (n - k - 0.5) * a
        found = _log_tail(n, a, b, k, mirror)
        # The mean is a poor guide to the smaller tail when a tiny shape piles the counts at one end.
        wrong = found > LOG_LARGEST
        if isinstance(wrong, np.ndarray):
            found[wrong] = _log_tail(*(np.asarray(values)[wrong] for values in (n, a, b, k, mirror ^ True)))
        elif wrong:
            found = _log_tail(n, a, b, k, not mirror)
        direct = (mirror != wrong) == upper
        if log:
            return (where(direct, found, np.log1p(-np.exp(found))),)
        return (where(direct, np.exp(found), -np.expm1(found)),)

    if isinstance(total, float) and isinstance(count, float):
        return either(total, alpha, beta, count)[0]
    return elementwise(either, total, alpha, beta, count, outputs=1)[0]


def _log_tail(n: Numbers, a: Numbers, b: Numbers, k: Numbers, upper: Truths) -> Floats:
    (a, b), k = swapped(upper, a, b), where(upper, n - 1 - k, k)
    variance = n * (a / (a + b)) * (b / (a + b)) * ((a + b + n) / (a + b + 1))
    # Log-concave masses are spent within 45 deviations, even where they fall only exponentially. And they
    # fall ever faster, so out in a tail the first ratio bounds the rest.
    falling = k * (b + (n - k)) < SLOWEST_FALL * (a + (k - 1)) * (n - k + 1)
    short = (k < LONGEST_SUM) | ((a >= 1) & (b >= 1) & (falling | (variance < (LONGEST_SUM / 45) ** 2)))
    (found,) = logs(n, a, b, where(short, k, 0.0), settings=LOWER_TAIL)
    long = short ^ True
    if not anywhere(long):
        return found
    # X <= k just when the (k + 1)-th smallest of n uniform numbers lies above the rate.
    result = np.array(found)
    n, a, b, k = (np.asarray(values)[long] for values in (n, a, b, k))
    result[long] = log_exceeds(k + 1, n - k, a, b)
    return result[()]
