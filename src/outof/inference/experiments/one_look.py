"""Tests for one look at an experiment that has ended."""

import numpy as np

from outof.checks import FloatArray, Mask
from outof.distributions.beta import Beta
from outof.distributions.gamma import Gamma
from outof.inference.experiments.best_arm import first_term, p_greater
from outof.inference.experiments.pairs import Pairs
from outof.kernels.comparisons.hypergeometric_series import over_first_term


def p_values(pairs: Pairs) -> FloatArray:
    """Two-sided mid-p values: twice the smaller exact tail, with half the chance of the counts as observed.

    Effective counts are fractions, and get the tail of Jeffreys' posterior, which is nearly the same.
    """
    # The lower rate comes first.
    is_higher = pairs.count[0] * pairs.size[1] > pairs.count[1] * pairs.size[0]
    count, size = (np.where(is_higher, values[::-1], values) for values in pairs[:2])
    are_whole = ((count % 1 == 0) & ((size % 1 == 0) | (not pairs.whole))).all(axis=0)
    differ, tail = count[0] * size[1] != count[1] * size[0], np.full(len(is_higher), 0.5)
    if (chosen := differ & are_whole).any():
        tail[chosen] = (_fisher if pairs.whole else _binomial)(count[:, chosen], size[:, chosen])
    if (chosen := differ & ~are_whole).any():
        k, n = count[:, chosen], size[:, chosen]
        beliefs = Beta(k + 0.5, n - k + 0.5) if pairs.whole else Gamma(k + 0.5, n)
        tail[chosen] = p_greater(beliefs[0], beliefs[1])
    return np.clip(2 * np.minimum(tail, 1 - tail), 0, 1)


def _fisher(count: FloatArray, size: FloatArray) -> FloatArray:
    (k, j), (n, m) = count, size
    a, b = np.array([k + 1, j]).T, np.array([n - k, m - j + 1]).T
    observed = first_term(a, b)
    tail = observed * over_first_term(k + 1, n - k, j, m - j + 1)
    if (left := np.isnan(tail)).any():
        tail[left] = p_greater(*(Beta(a[left, side], b[left, side]) for side in (0, 1)))
    return tail - observed / 2


def _binomial(count: FloatArray, exposure: FloatArray) -> FloatArray:
    """Given the sum of both counts, the first is binomial."""
    (k, j), (t, u) = count, exposure
    at_most = p_greater(Gamma(k + 1, t), Gamma(j, u))
    return (at_most + np.where(k > 0, p_greater(Gamma(np.maximum(k, 1), t), Gamma(j + 1, u)), 0)) / 2


def holm(p_value: FloatArray, risk: float) -> Mask:
    """Holm's choice of tests, which has a chance of at most `risk` of holding any false one."""
    ordered = np.sort(p_value[p_value <= risk])
    passed = np.logical_and.accumulate(ordered * (len(p_value) - np.arange(len(ordered))) <= risk)
    return p_value <= ordered[passed].max(initial=-1.0)
