"""Bracketed root searches, many side by side.

SciPy's `find_root` takes half a second to import, and cannot use a first guess, a slope or whole numbers.
"""

from collections.abc import Callable

import numpy as np

from outof.checks import FloatArray, Integers, Mask, unconverged
from outof.kernels.special.arithmetic import anywhere, where

MOST_ROUNDS = 200
# Newton's method nearly always ends within this many rounds. Bisection, which is certain to, then takes over.
NEWTON_ROUNDS = 20


def safeguard(
    x: FloatArray, proposed: FloatArray, is_below: Mask, low: FloatArray, high: FloatArray, attempt: int
) -> tuple[FloatArray, FloatArray, Mask]:
    """The bracket, narrowed by whether x `is_below` the root, and where Newton's `proposed` can be taken."""
    low, high = np.where(is_below, x, low), np.where(is_below, high, x)
    return low, high, (low <= proposed) & (proposed <= high) & (attempt < NEWTON_ROUNDS)


def secant_roots(
    gap: Callable[[FloatArray, Integers], FloatArray],
    start: FloatArray,
    slope: FloatArray,
    reach: float,
    tolerance: float,
) -> tuple[FloatArray, FloatArray]:
    """The roots within `reach` of 0, or else that range's nearer end, and the slopes there, by secants.

    `gap(x, rows)` gives the functions of those rows, and `slope` is a guess. One last step is taken after a
    gap falls below `tolerance`, so the error is far less than that. A jump across 0 is found to a thousandth
    of `tolerance`, as a share of x.
    """
    roots, slopes = np.empty(len(start)), np.empty(len(start))
    rows, x = np.arange(len(start)), np.clip(start, -reach, reach)
    low, high, value = np.full(len(x), -reach), np.full(len(x), reach), gap(x, rows)
    slow = np.zeros(len(x), bool)
    for _ in range(MOST_ROUNDS):
        low, high = np.where(value < 0, x, low), np.where(value > 0, x, high)
        with np.errstate(all="ignore"):
            ahead = x - value / slope
        inside = (ahead >= low) & (ahead <= high)
        done = (abs(value) <= tolerance) | (high - low <= 1e-3 * tolerance * abs(x))
        ahead = np.where(done, np.where(inside, ahead, x), np.where(inside & ~slow, ahead, (low + high) / 2))
        roots[rows], slopes[rows] = ahead, slope
        if done.all():
            return roots, slopes
        if done.any():
            rows, x, ahead, value, low, high = (v[~done] for v in (rows, x, ahead, value, low, high))
        found = gap(ahead, rows)
        with np.errstate(all="ignore"):
            slope = (found - value) / (ahead - x)
        slow = (abs(found) > 0.8 * abs(value)) & ((low > -reach) | (high < reach))
        x, value = ahead, found
    raise unconverged("A search for a limit")


def bisect(
    is_beyond: Callable[[FloatArray], Mask], inner: FloatArray, outer: FloatArray, times: int
) -> tuple[FloatArray, FloatArray]:
    """The brackets of where a test turns true, on the way from `inner` to `outer`, halved so many times."""
    for _ in range(times):
        middle = (inner + outer) / 2
        beyond = is_beyond(middle)
        inner, outer = np.where(beyond, inner, middle), np.where(beyond, middle, outer)
    return inner, outer


def bisect_whole(is_enough: Callable[[FloatArray], Mask], low: FloatArray, high: FloatArray) -> FloatArray:
    """A whole number that is enough where one less is not, given that `high` is enough and `low` is not."""
    while anywhere(high - low > 1):
        middle = high - (high - low) // 2
        enough = is_enough(middle)
        low, high = where(enough, low, middle), where(enough, middle, high)
    return high
