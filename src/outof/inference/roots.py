"""Many searches side by side, each kept inside a bracket."""

from collections.abc import Callable
from typing import Any

import numpy as np

from outof.checks import unconverged

MOST_ROUNDS = 200


def rising_roots(
    gap: Callable[[Any, Any], Any], start: Any, slope: Any, reach: float, tolerance: float
) -> tuple[Any, Any]:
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


def halved(is_beyond: Callable[[Any], Any], inner: Any, outer: Any, times: int) -> tuple[Any, Any]:
    """The brackets of where a test turns true, on the way from `inner` to `outer`, halved so many times."""
    for _ in range(times):
        middle = (inner + outer) / 2
        beyond = is_beyond(middle)
        inner, outer = np.where(beyond, inner, middle), np.where(beyond, middle, outer)
    return inner, outer
