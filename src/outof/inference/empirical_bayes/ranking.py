"""Ranks with intervals, without simulation.

If a group's rate were known to be x, its rank would be 1 plus the number of others above x: a sum of
independent chances, whose mean and variance are smooth curves in x. Drawing each posterior's tail as a
broken line gives both curves, by one sort or on a fine grid. A group's interval then joins the doubt about
its own x to that variance.
"""

from itertools import pairwise

import numpy as np
from numpy.typing import ArrayLike

from outof.checks import FloatArray, Integers, Numbers, as_level
from outof.distributions.beta import Beta
from outof.distributions.gamma import Gamma
from outof.distributions.mixture import Mixture
from outof.inference.grouping import group_codes
from outof.kernels.compiler.lanes import CHUNK
from outof.kernels.special.normal import normal_cdf, normal_quantile

# The corners of each broken line, as normal scores. Straight pieces add spacing^2 / 6 to a variance, which
# drawing the corners a little inward takes off again.
SPACING = 0.6
SCORES = SPACING * np.arange(-8, 9)
INWARD = (1 + SPACING**2 / 6) ** -0.5
# Strata lie side by side on one axis of log odds or log rates, this far apart.
ROOM = 256.0
# A posterior of one part with less deviation than this in log odds has shapes above 16, so its quantiles lie
# on a parabola in the normal score, to about 0.1 deviations at the last corner.
NARROW = 0.25
# A grid has this many cells to the least deviation, and beats the sort up to so many cells a group.
CELLS_PER_DEVIATION, CELLS_PER_GROUP = 8, 4
# A learned posterior among a few hundred groups has about this many parts.
_USUAL_PARTS = 8
_HEIGHTS = np.concatenate([[0], normal_cdf(SCORES[1:-1]), [1]])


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
    rows: Integers = np.arange(size)
    chosen = rows
    if expected is None and np.bincount(mixture.blends).max() > 1:
        rows, chosen = group_codes(stratum * (mixture.blends.max() + 1) + mixture.blends)
    repeats = np.bincount(rows).astype(float)
    mixture, stratum = mixture[chosen], stratum[chosen]
    divisor = np.ones(len(chosen)) if expected is None else expected[chosen]
    members = np.bincount(stratum, repeats)[stratum]
    odds = isinstance(mixture.parts, Beta) and expected is None

    def place(p: Numbers, upper: bool, some: Integers | slice = slice(None)) -> FloatArray:
        x = np.maximum(mixture[some]._quantile(p, upper, tolerance=1e-2) / divisor[some], 1e-50)
        return stratum[some] * ROOM + np.clip(np.log(x / np.maximum(1 - x, 1e-17) if odds else x), -120, 120)

    high, middle, low = queries = np.array([place(tail, True), place(0.5, False), place(tail, False)])
    own, z = np.array([[tail], [0.5], [1 - tail]]), normal_quantile(tail)
    deviation, skew = (high - low) / (2 * z), (high + low - 2 * middle) / (2 * z * z)
    is_single = np.maximum.reduceat(mixture.weights, mixture.starts[:-1])[mixture.blends] > 1 - 1e-4
    others = np.flatnonzero(~(is_single & (deviation < NARROW) & (z > 1)))
    scores = INWARD * SCORES[:, None]
    corners = scores * skew + deviation
    corners *= scores
    corners += middle
    # A search costs much the same for any number of parts up to a chunk, so it takes several corners at once.
    step = max(CHUNK // (_USUAL_PARTS * max(len(others), 1)), 1)
    for side in np.split(np.arange(len(SCORES)), [len(SCORES) // 2 + 1]) if len(others) else ():
        for at in np.split(side, range(step, len(side), step)):
            corners[at[:, None], others] = place(normal_cdf(-abs(scores[at])), SCORES[at[0]] > 0, others)
    for before, corner in pairwise(corners):
        # A shorter piece would be so steep that its rounding error would reach later groups.
        np.maximum(corner, before + 1e-8, out=corner)
    cells = (corners[-1].max() - corners[0].min()) * CELLS_PER_DEVIATION / max(deviation.min(), 1e-100)
    if cells < CELLS_PER_GROUP * len(middle):
        below, variance = _curves_on_grid(corners, repeats, queries, int(cells) + 1)
    else:
        below, variance = _curves(corners, repeats, queries)
    centre = 1 + np.cumsum(np.bincount(stratum, repeats))[stratum] - below - own
    noise = z * z * np.maximum(variance - own * (1 - own), 0)
    lower = centre[1] - np.sqrt((centre[1] - centre[0]) ** 2 + noise[0])
    upper = centre[1] + np.sqrt((centre[1] - centre[2]) ** 2 + noise[2])

    rank = _positions(stratum, mixture.mean() / divisor, repeats)
    limits = np.clip(np.round(lower), 1, rank), np.clip(np.round(upper), rank, members)
    return rank.astype(np.int64)[rows], limits[0].astype(np.int64)[rows], limits[1].astype(np.int64)[rows]


def _curves(corners: FloatArray, repeats: FloatArray, queries: FloatArray) -> list[FloatArray]:
    """At each query, the sums over all groups of the cdf F and of F (1 - F)."""
    order = np.argsort(corners, axis=None)
    axis = corners.ravel()[order]
    # Searching in order keeps the axis in cache, and is ten times quicker.
    asked, after = np.argsort(queries, axis=None), np.empty(queries.shape, np.intp)
    after.flat[asked] = np.clip(np.searchsorted(axis, queries.flat[asked]), 1, len(axis) - 1)
    gaps = np.diff(axis)
    results = []
    for values in (_HEIGHTS, _HEIGHTS * (1 - _HEIGHTS)):
        slopes = np.diff(values)[:, None] * repeats / np.diff(corners, axis=0)
        changes = np.diff(slopes, axis=0, prepend=0, append=0).ravel()[order]
        slope = np.cumsum(changes, dtype=np.longdouble)[:-1]
        curve = np.cumsum(slope.astype(float) * gaps)
        results.append(curve[after - 1] - slope[after - 1].astype(float) * (axis[after] - queries))
    return results


def _curves_on_grid(
    corners: FloatArray, repeats: FloatArray, queries: FloatArray, cells: int
) -> list[FloatArray]:
    """As `_curves`. Sharing each change of slope between its cell's ends leaves the curves exact there."""
    start = corners[0].min()
    scale = cells / (corners[-1].max() - start)
    rises = np.diff([_HEIGHTS, _HEIGHTS * (1 - _HEIGHTS)])
    changes, before = np.zeros((2, cells + 2)), [np.zeros(1)] * 2
    for at, corner in enumerate(corners):
        position = (corner - start) * scale
        cell = position.astype(np.intp)
        position -= cell
        is_last = at == len(corners) - 1
        steepness = 0 * position if is_last else repeats / (scale * (corners[at + 1] - corner))
        slopes = [steepness * rise for rise in rises[:, at - is_last]]
        for change, slope, earlier in zip(changes, slopes, before, strict=True):
            step = slope - earlier
            later = np.bincount(cell, step * position, cells + 2)
            change += np.bincount(cell, step, cells + 2) - later + np.roll(later, 1)
        before = slopes
    curves = np.pad(changes.cumsum(axis=1).cumsum(axis=1), ((0, 0), (1, 0)))
    position = np.clip((queries - start) * scale, 0, cells)
    cell = position.astype(np.intp)
    return [curve[cell] + (position - cell) * np.diff(curve)[cell] for curve in curves]


def _positions(stratum: Integers, values: FloatArray, repeats: FloatArray) -> FloatArray:
    """1 plus the number of groups of the same stratum with a higher value."""
    order = np.lexsort((-values, stratum)) if stratum.any() else np.argsort(-values)
    before = np.cumsum(repeats[order]) - repeats[order]
    new_stratum = np.diff(stratum[order], prepend=-1) != 0
    new_value = new_stratum | (np.diff(values[order], prepend=np.inf) != 0)
    result = np.empty(len(order))
    result[order] = (
        1 + np.maximum.accumulate(before * new_value) - np.maximum.accumulate(before * new_stratum)
    )
    return result
