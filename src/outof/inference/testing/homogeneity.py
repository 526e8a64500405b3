"""Tests of a whole table: whether luck could explain all of its groups' differences together."""

import numpy as np

from outof.checks import FloatArray, Integers
from outof.inference.testing.exact_tests import binomial_test, poisson_test
from outof.kernels.compiler.jobs import without_compiling
from outof.kernels.gamma import probabilities as gamma
from outof.kernels.special.arithmetic import sums_by

_MOST_ROUNDS = 20


def standard_p_value(count: FloatArray, size: FloatArray, rate: FloatArray, *, whole: bool) -> float:
    """The p-value for each group's having its stated `rate`: by their scatter, or by their sum."""
    events, cases, expected = (np.array([values.sum()]) for values in (count, size, size * rate))
    pooled = binomial_test(events, cases, expected / cases) if whole else poisson_test(events, expected)
    return min(2 * min(_pearson(count, size, rate, whole, 1.0), float(pooled.p_value[0])), 1.0)


def homogeneity_p_value(
    count: FloatArray, size: FloatArray, strata: Integers, expected_rate: FloatArray | None, *, whole: bool
) -> float:
    """The p-value for each stratum's groups having one rate, or one multiple of their expected odds."""
    cases, members = sums_by(strata, size)[strata], np.bincount(strata)[strata]
    rate: FloatArray = sums_by(strata, count)[strata] / cases
    if expected_rate is not None and whole:
        rate = recalibrated(count, size, strata, expected_rate)
    elif expected_rate is not None:
        rate *= expected_rate * cases / sums_by(strata, size * expected_rate)[strata]
    # Haldane's (1940) mean of the statistic, given the stratum's sum.
    return _pearson(
        count, size, rate, whole, (1 - 1 / members) * (cases / np.maximum(cases - 1, 1) if whole else 1)
    )


def recalibrated(count: FloatArray, total: FloatArray, strata: Integers, risk: FloatArray) -> FloatArray:
    """The risks with each stratum's odds scaled so that they expect its events. None is quite 0 or 1."""
    events, failures = (np.maximum(sums_by(strata, values), 1e-9) for values in (count, total - count))
    odds = risk / np.maximum(1 - risk, 1e-12)
    # Where the risks are alike one round is enough, and otherwise each closes most of the gap.
    for _ in range(_MOST_ROUNDS):
        spared = total / (1 + odds)
        factor = (
            events * (sums_by(strata, spared) + 1e-300) / (failures * sums_by(strata, spared * odds) + 1e-300)
        )
        odds = np.clip(odds * factor[strata], 1e-100, 1e12)
        if np.abs(factor[strata] - 1).max(initial=0) < 1e-5:
            break
    return odds / (1 + odds)


def _pearson(
    count: FloatArray, size: FloatArray, rate: FloatArray, whole: bool, mean: FloatArray | float
) -> float:
    """Pearson's statistic, against the Gamma with its mean and variance, which holds for small counts too."""
    per_case = rate * (1 - rate) if whole else rate
    means = np.broadcast_to(mean, len(count))
    used = (per_case > 0) & (means > 0)
    if not used.any():
        return 1.0
    variance, means = (size * per_case)[used], means[used]
    statistic = float(((count - size * rate)[used] ** 2 / variance).sum())
    kurtosis = (1 - 6 * per_case[used] * whole) / variance
    centre, spread = float(means.sum()), float((means * np.maximum(2 + kurtosis, 1)).sum())
    # One number is not worth the compiler's time.
    with without_compiling():
        return float(gamma.tail(centre**2 / spread, centre / spread, statistic, upper=True, log=False))
