"""The searches behind `plan`. Arguments are checked already, and are arrays of one shape."""

from collections.abc import Callable
from typing import TypeAlias

import numpy as np

from outof.checks import FloatArray, Mask, Numbers
from outof.distributions.beta import Beta
from outof.errors import InputError
from outof.inference.experiments.sequential_test import direction
from outof.kernels.roots import bisect_whole
from outof.kernels.special.arithmetic import anywhere, everywhere, smaller, where
from outof.kernels.special.normal import normal_quantiles

Limits: TypeAlias = Callable[[FloatArray, FloatArray], tuple[FloatArray, FloatArray]]

_MOST_CASES = 1e15
# Whole counts make power saw up and down, so this many smaller allowances are tried below the one found.
_TEETH = 32
# So many sequential tests take little longer than one, so a lone search tries several totals in each round.
_TESTS_AT_ONCE = 32


def least(is_enough: Callable[[FloatArray], Mask], start: FloatArray) -> FloatArray:
    """A whole number from `start` on that is enough where one less is not, by doubling and then halving."""
    return bisect_whole(is_enough, *_bracket(is_enough, start, start))


def _bracket(
    is_enough: Callable[[FloatArray], Mask], start: FloatArray, guess: Numbers
) -> tuple[FloatArray, FloatArray]:
    """A number that is not enough, or is below `start`, and one that is enough."""
    low, high = start - 1.0, np.clip(guess, start, _MOST_CASES)
    while not everywhere(enough := is_enough(high)):
        if anywhere(np.logical_not(enough) & (high >= _MOST_CASES)):
            raise InputError("That would take more than 1e15 cases. Ask for less.")
        low, high = where(enough, low, high), where(enough, high, smaller(2 * high + 1, _MOST_CASES))
    return low, high


def for_width(width: FloatArray, count_in: Callable[[FloatArray], FloatArray], limits: Limits) -> FloatArray:
    """The total at which the interval of `count_in(total)` is no wider than `width`."""

    def is_narrow(total: FloatArray) -> Mask:
        lower, upper = limits(count_in(total), total)
        return upper - lower <= width

    return least(is_narrow, np.ones_like(width))


def for_allowance(allowed: FloatArray, clears: Callable[[FloatArray, FloatArray], Mask]) -> FloatArray:
    """The least total that clears a limit with `allowed` cases against it."""
    return least(lambda total: clears(allowed, total), allowed + 1)


def chance_of_at_most(count: FloatArray, total: FloatArray, rate: FloatArray) -> FloatArray:
    """The binomial chance, for a count below its total."""
    return Beta(count + 1, total - count).sf(rate)


def allowance_for_power(
    rate: FloatArray, power: Numbers, clears: Callable[[FloatArray, FloatArray], Mask]
) -> FloatArray:
    """The fewest cases to allow against a limit, if they come at `rate`, to clear it with this chance."""

    def is_powerful(allowed: FloatArray) -> Mask:
        return chance_of_at_most(allowed, for_allowance(allowed, clears), rate) >= power

    found = least(is_powerful, np.zeros_like(rate))
    while True:
        fewer = np.maximum(np.add.outer(-np.arange(1, _TEETH + 1), found), 0)
        best = np.where(is_powerful(fewer), fewer, found).min(axis=0)
        if np.all(best == found):
            return found
        found = best


def for_fixed_test(rate: FloatArray, other: FloatArray, risk: Numbers, power: Numbers) -> FloatArray:
    """Each arm's cases for one two-sided z-test of two rates, with the variance pooled if they are equal."""
    pooled = (rate + other) / 2
    reach = normal_quantiles(risk / 2) * np.sqrt(2 * pooled * (1 - pooled))
    reach = reach - normal_quantiles(power) * np.sqrt(rate * (1 - rate) + other * (1 - other))
    return np.maximum(np.ceil((np.maximum(reach, 0) / (other - rate)) ** 2), 1)


def for_verdict(rate: FloatArray, other: FloatArray, risk: Numbers, power: Numbers) -> FloatArray:
    """Each arm's cases at which one look gives the verdict with this chance, by the normal approximation."""
    sign, variances = np.sign(other - rate), (rate * (1 - rate), other * (1 - other))
    bad_luck = -sign * normal_quantiles(power) / np.sqrt(sum(variances))

    def is_decided(total: FloatArray) -> Mask:
        # The likeliest counts among those whose difference is at the unlucky quantile.
        count = np.clip(total * rate + bad_luck * variances[0] * np.sqrt(total), 0, total)
        other_count = np.clip(total * other - bad_luck * variances[1] * np.sqrt(total), 0, total)
        return direction(other_count, total, count, total, risk) == sign

    # A verdict seldom takes over four times the cases of one look.
    low, high = _bracket(is_decided, np.ones_like(bad_luck), 4 * for_fixed_test(rate, other, risk, power))
    ways = max(_TESTS_AT_ONCE // max(high.size, 1), 2)
    while anywhere(high - low > 1):
        totals = np.ceil(low + np.multiply.outer(np.arange(1, ways) / ways, high - low))
        high = np.where(is_decided(totals), totals, high).min(axis=0)
        low = np.where(totals < high, totals, low).max(axis=0)
    return high
