"""Exact two-sided tests of counts: twice the smaller tail, and at most 1.

A count at or above its mean is at or above its median too, so the tail on its other side is at least one half
and need not be worked out. All arguments are checked already, and broadcast to one dimension. Counts may be
fractional, as effective counts are: a tail is then the Beta or Gamma integral that it equals at whole ones.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from outof.checks import FloatArray, Integers, Mask, Numbers
from outof.distributions.beta import Beta, BetaBinomial
from outof.kernels.compiler.jobs import elementwise
from outof.kernels.gamma import probabilities as gamma


class Tested(NamedTuple):
    """Each group's p-value, and whether its count lies above what it was tested against."""

    p_value: FloatArray
    above: Mask


def binomial_test(count: FloatArray, total: Numbers, rate: Numbers) -> Tested:
    """`count` out of `total` against a rate."""
    return _two_sided(
        count - total * rate,
        lambda k, n, p: Beta._of(k, n - k + 1).cdf(p),
        lambda k, n, p: Beta._of(k + 1, n - k).sf(p),
        (count, total, rate),
    )


def poisson_test(count: FloatArray, expected: FloatArray) -> Tested:
    """A count of events against the count expected."""
    return _two_sided(
        count - expected,
        lambda k, mean: gamma.tail(k, 1.0, mean, upper=False, log=False),
        lambda k, mean: gamma.tail(k + 1, 1.0, mean, upper=True, log=False),
        (count, expected),
    )


def fisher_test(count: FloatArray, total: FloatArray, other_count: Numbers, other_total: Numbers) -> Tested:
    """Fisher's test of `count` out of `total` against `other_count` out of `other_total`.

    The first group's fractional events and failures are rounded towards the other group's rate.
    """
    return _two_sided(
        count * other_total - other_count * total,
        lambda k, n, j, m: _at_most(n - k, k, m - j, j),
        lambda k, n, j, m: _at_most(k, n - k, j, m - j),
        (count, total, other_count, other_total),
    )


def conditional_test(
    count: FloatArray, exposure: FloatArray, other_count: FloatArray, other_exposure: FloatArray
) -> Tested:
    """Events in one exposure against those in another: given their sum, the first count is binomial."""
    # The smaller share is tested, since the larger one may round to 1.
    swap = exposure > other_exposure
    share = np.minimum(exposure, other_exposure) / (exposure + other_exposure)
    p_value, _ = binomial_test(np.where(swap, other_count, count), count + other_count, share)
    return Tested(p_value, count * other_exposure > other_count * exposure)


def sum_of_rest(values: FloatArray, strata: Integers) -> FloatArray:
    """For each group, the sum over the other groups of its stratum."""
    sums = np.bincount(strata, values)[strata]
    # Taking a group that is nearly all of its stratum from the sum would leave only rounding error.
    most = values > 0.75 * sums
    if not most.any():
        return sums - values
    return np.where(most, np.bincount(strata, np.where(most, 0.0, values))[strata], sums - values)


def _at_most(
    events: FloatArray, failures: FloatArray, other_events: FloatArray, other_failures: FloatArray
) -> FloatArray:
    """The hypergeometric chance of so few events or fewer, where the other group has some."""
    k = np.ceil(events)
    total, alpha = k + np.floor(failures), np.maximum(other_events, 1e-100)
    return BetaBinomial._of(total, alpha, other_failures + 1).cdf(k)


def _two_sided(
    excess: FloatArray,
    at_least: Callable[..., Numbers],
    at_most: Callable[..., Numbers],
    arguments: tuple[Numbers, ...],
) -> Tested:
    def chunk(excess: FloatArray, *values: FloatArray) -> tuple[FloatArray]:
        tails = np.full(len(excess), 0.5)
        for tail, chosen in ((at_least, np.flatnonzero(excess > 0)), (at_most, np.flatnonzero(excess < 0))):
            if len(chosen):
                tails[chosen] = tail(*(array[chosen].astype(float, copy=False) for array in values))
        return (np.minimum(2 * tails, 1),)

    return Tested(elementwise(chunk, excess, *arguments, outputs=1)[0], excess > 0)
