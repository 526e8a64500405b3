"""Ranks with intervals, without simulation.

If a group's rate were known to be x, its rank would be 1 plus the number of others above x: a sum of
independent chances, whose mean and variance are smooth curves in x. One sort gives both curves, by drawing
each posterior's tail as a broken line. A group's interval then joins the doubt about its own x to that
variance.
"""

import numpy as np
from numpy.typing import ArrayLike

from outof.checks import FloatArray, Integers, as_level
from outof.distributions.beta import Beta
from outof.distributions.gamma import Gamma
from outof.distributions.mixture import Mixture
from outof.kernels.special.normal import normal_cdf, normal_quantile

# The corners of each broken line, as normal scores. Straight pieces add spacing^2 / 6 to a variance, which
# drawing the corners a little inward takes off again.
SPACING = 0.6
SCORES = SPACING * np.arange(-8, 9)
INWARD = (1 + SPACING**2 / 6) ** -0.5
# Strata lie side by side on one axis of log odds or log rates, this far apart.
ROOM = 256.0


def ranks(
    posterior: Mixture | Beta | Gamma,
    *,
    strata: ArrayLike | None = None,
    expected: FloatArray | None = None,
    level: float = 0.95,
) -> tuple[Integers, Integers, Integers]:
    """Each group's rank within its stratum, 1 for the highest mean, and limits for its true rank.

    `strata` numbers the groups' strata from 0. With `expected` rates, it is the ratio to them that is ranked.
    """
    mixture = posterior if isinstance(posterior, Mixture) else Mixture.of(posterior)
    tail, size = (1 - as_level(level)) / 2, len(mixture)
    if not size:
        return (np.zeros(0, np.int64),) * 3
    stratum = np.zeros(size, np.intp) if strata is None else np.asarray(strata, np.intp)
    rows = np.arange(size)
    repeats: FloatArray | Integers = np.ones(size)
    if expected is None:
        _, rows, repeats = np.unique(stratum * (mixture.blends.max() + 1) + mixture.blends, False, True, True)
    chosen = np.empty(len(repeats), np.intp)
    chosen[rows] = np.arange(size)
    mixture, stratum, divisor = (
        mixture[chosen],
        stratum[chosen],
        1.0 if expected is None else expected[chosen],
    )
    members = np.bincount(stratum, repeats)[stratum]
    odds = isinstance(mixture.parts, Beta) and expected is None

    def place(p: float, upper: bool) -> FloatArray:
        x = np.maximum(mixture._quantile(p, upper, tolerance=1e-2) / divisor, 1e-50)
        return stratum * ROOM + np.clip(np.log(x / np.maximum(1 - x, 1e-17) if odds else x), -120, 120)

    corners = np.array([place(float(normal_cdf(-abs(score) * INWARD)), score > 0) for score in SCORES])
    queries = np.array([place(tail, True), place(0.5, False), place(tail, False)])
    below, variance = _curves(corners, repeats, queries)
    own, z = np.array([[tail], [0.5], [1 - tail]]), normal_quantile(tail)
    centre = 1 + np.cumsum(np.bincount(stratum, repeats))[stratum] - below - own
    noise = z * z * np.maximum(variance - own * (1 - own), 0)
    lower = centre[1] - np.sqrt((centre[1] - centre[0]) ** 2 + noise[0])
    upper = centre[1] + np.sqrt((centre[1] - centre[2]) ** 2 + noise[2])

    rank = _positions(stratum, mixture.mean() / divisor, repeats)
    limits = np.clip(np.round(lower), 1, rank), np.clip(np.round(upper), rank, members)
    return rank.astype(np.int64)[rows], limits[0].astype(np.int64)[rows], limits[1].astype(np.int64)[rows]


def _curves(corners: FloatArray, repeats: FloatArray | Integers, queries: FloatArray) -> list[FloatArray]:
    """At each query, the sums over all groups of the cdf F and of F (1 - F)."""
    # A piece shorter than this would be so steep that its rounding error would reach later groups.
    corners = np.maximum.accumulate(corners, axis=0) + 1e-8 * np.arange(len(SCORES))[:, None]
    heights = normal_cdf(SCORES)
    heights[0], heights[-1] = 0, 1
    order = np.argsort(corners, axis=None)
    axis = corners.ravel()[order]
    # Searching in order keeps the axis in cache, and is ten times quicker.
    asked, after = np.argsort(queries, axis=None), np.empty(queries.shape, np.intp)
    after.flat[asked] = np.clip(np.searchsorted(axis, queries.flat[asked]), 1, len(axis) - 1)
    gaps = np.diff(axis)
    results = []
    for values in (heights, heights * (1 - heights)):
        slopes = np.diff(values)[:, None] * repeats / np.diff(corners, axis=0)
        changes = np.diff(slopes, axis=0, prepend=0, append=0).ravel()[order]
        slope = np.cumsum(changes, dtype=np.longdouble)[:-1]
        curve = np.cumsum(slope.astype(float) * gaps)
        results.append(curve[after - 1] - slope[after - 1].astype(float) * (axis[after] - queries))
    return results


def _positions(stratum: Integers, values: FloatArray, repeats: FloatArray | Integers) -> FloatArray:
    """1 plus the number of groups of the same stratum with a higher value."""
    order = np.lexsort((-values, stratum))
    before = np.cumsum(repeats[order]) - repeats[order]
    new_stratum = np.diff(stratum[order], prepend=-1) != 0
    new_value = new_stratum | (np.diff(values[order], prepend=np.inf) != 0)
    result = np.empty(len(order))
    result[order] = (
        1 + np.maximum.accumulate(before * new_value) - np.maximum.accumulate(before * new_stratum)
    )
    return result
