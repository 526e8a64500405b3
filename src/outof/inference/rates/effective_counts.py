"""Effective counts: the plain sample that says as much as a weighted or clustered one.

The size is Korn and Graubard's: the one at which a plain sample would have the rate's linearised variance,
reduced by the squared ratio of two t quantiles where few clusters support that variance. It fails for a group
with no event or one cluster, and is too hopeful when the variance is small by luck. So it is capped by the
size that the weights and the table's correlation within clusters imply, which without clusters is Kish's.
"""

from typing import NamedTuple

import numpy as np

from outof.checks import FloatArray, Numbers
from outof.distributions.beta import Beta

# So many degrees of freedom make a t quantile the normal one.
_MANY = 1e12


class Moments(NamedTuple):
    """Sums that add up over a group. `size` is a total or an exposure, and w a case's weight."""

    # Of w over the events and over the cases; of w^2 likewise; and the cases that have any weight.
    events: FloatArray
    size: FloatArray
    events_squared: FloatArray
    size_squared: FloatArray
    cases: FloatArray

    @classmethod
    def of_rows(cls, count: FloatArray, size: FloatArray, weight: FloatArray) -> "Moments":
        return cls(weight * count, weight * size, weight**2 * count, weight**2 * size, (weight > 0) * size)


class ClusterMoments(NamedTuple):
    """Sums over a group's clusters, of 1 and of the products of each one's weighted events and size."""

    clusters: FloatArray
    events_by_events: FloatArray
    events_by_size: FloatArray
    size_by_size: FloatArray

    @classmethod
    def of_clusters(cls, events: FloatArray, size: FloatArray) -> "ClusterMoments":
        return cls(1.0 * (size > 0), events * events, events * size, size * size)


class Effective(NamedTuple):
    """Each group's effective counts. `correlation` is NaN where no group can show one."""

    count: FloatArray  # type: ignore[assignment]
    size: FloatArray
    correlation: float


def effective_counts(
    sums: Moments, clusters: ClusterMoments | None = None, *, exposure: bool = False, level: float = 0.95
) -> Effective:
    """The effective count and total, or exposure, of each group. Their ratio is its weighted rate."""
    with np.errstate(divide="ignore", invalid="ignore"):
        rate = sums.events / sums.size
        rate = rate if exposure else np.minimum(rate, 1)
        spread = rate if exposure else rate * (1 - rate)
        # The rate's variance over `spread`, if the cases are independent.
        apart = sums.size_squared / sums.size**2
        if clusters is None:
            squares = sums.events_squared
            if not exposure:
                squares = squares * (1 - 2 * rate) + rate**2 * sums.size_squared
            size, correlation = _capped(spread, squares / sums.size**2, 1 / apart), np.nan
        else:
            size, correlation = _clustered(sums, clusters, rate, spread, apart, exposure, level)
        size = np.where(sums.size > 0, np.minimum(size, sums.cases), 0.0)
    # Equal weights should change nothing, not even the last digit.
    size = np.where(np.isclose(size, sums.cases, rtol=1e-12, atol=0), sums.cases, size)
    count = np.where(size > 0, rate * size, 0.0)
    count = np.where(np.isclose(count, np.round(count), rtol=1e-12, atol=0), np.round(count), count)
    return Effective(count if exposure else np.where(rate == 1, size, count), size, correlation)


def _capped(spread: FloatArray, variance: FloatArray, most: FloatArray) -> FloatArray:
    return np.where((spread > 0) & (variance > 0), np.minimum(spread / variance, most), most)


def _clustered(
    sums: Moments,
    clusters: ClusterMoments,
    rate: FloatArray,
    spread: FloatArray,
    apart: FloatArray,
    exposure: bool,
    level: float,
) -> tuple[FloatArray, float]:
    number, by_events, crossed, by_size = clusters
    several = number > 1
    squares = np.maximum(by_events - 2 * rate * crossed + rate**2 * by_size, 0)
    # Clusters of unequal size are worth 1 / `together` equal ones, since the large pull the rate their way.
    together = by_size / sums.size**2
    variance = np.where(several, squares / sums.size**2 / np.maximum(1 - together, 1e-12), 0.0)
    # With a correlation r within clusters, the variance is `spread` times (apart + r shared).
    shared = together if exposure else np.maximum(together - apart, 0)
    unbiased, weight = spread if exposure else spread + variance, sums.cases**2
    seen, possible = (
        float((weight * values)[several].sum()) for values in (variance - unbiased * apart, unbiased * shared)
    )
    correlation = float(np.clip(seen / possible, 0, np.inf if exposure else 1)) if possible > 0 else np.nan
    # With nothing to go by, a cluster is worth one case, or at most one event.
    cautious = np.nan_to_num(rate) if exposure else 1.0
    most = 1 / (apart + shared * (cautious if np.isnan(correlation) else correlation))

    plain = _MANY if exposure else sums.cases - 1
    inflation = _t_squared(1 / together - 1, level) / _t_squared(plain, level) * plain / (plain + 1)
    size = _capped(spread, variance * inflation, most)
    # However few they are, clusters are worth no less than if the cases in each all ended alike.
    return size if exposure else np.maximum(size, 1 / together), correlation


def _t_squared(freedom: Numbers, level: float) -> FloatArray:
    """The square of Student's two-sided quantile, for which t^2 / (t^2 + d) is Beta(1/2, d/2)."""
    distinct, places = np.unique(np.clip(np.nan_to_num(freedom), 1, _MANY), return_inverse=True)
    x = Beta(0.5, distinct / 2).ppf(level)
    return (distinct * x / (1 - x))[places]
