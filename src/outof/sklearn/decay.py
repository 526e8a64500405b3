"""Counts that fade with time, and the prior under which they best predict what came next."""

from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize_scalar

from outof.checks import FloatArray, Integers

# The prior's strength is chosen on about this many cells, which find it to within a few percent.
SAMPLE = 100_000


class History(NamedTuple):
    """A cell for each category and time, in that order. Counts have a row for each class."""

    # Each row's cell, and each cell's category.
    cells: Integers
    category: Integers
    counts: FloatArray
    # What the category's earlier cells are worth at the cell's own time.
    earlier: FloatArray
    # What each category's cells are worth at the last time of all.
    latest: FloatArray


def history(codes: Integers, classes: Integers, width: int, moments: Integers, times: FloatArray) -> History:
    """`times` are the distinct times in order, in half-lives, and `moments` each row's place among them."""
    keys, cells = np.unique(codes * len(times) + moments, return_inverse=True)
    category, time = keys // len(times), times[keys % len(times)]
    counts = np.bincount(classes * len(keys) + cells, minlength=width * len(keys)).reshape(width, -1) + 0.0
    goes_on = np.append(category[1:] == category[:-1], False)
    # The share of a cell's running sum that is left at the next cell.
    kept = np.exp2(-np.abs(np.diff(time, append=0.0))) * goes_on
    running = _running_sums(counts, kept[:-1])
    earlier = np.zeros_like(counts)
    earlier[:, 1:] = running[:, :-1] * kept[:-1]
    last = np.flatnonzero(~goes_on)
    return History(cells, category, counts, earlier, running[:, last] * np.exp2(time[last] - times[-1]))


def _running_sums(counts: FloatArray, kept: FloatArray) -> FloatArray:
    """s[i + 1] = counts[i + 1] + kept[i] s[i], by doubling the reach of each sum (Hillis and Steele)."""
    sums, reach = counts.copy(), 1
    while len(kept) and kept.max() > 2.0**-53:
        sums[:, reach:] += kept * sums[:, :-reach]
        kept, reach = kept[reach:] * kept[:-reach], 2 * reach
    return sums


def best_shapes(past: History) -> FloatArray:
    """The shapes with the least log loss, when each cell is predicted from the earlier ones.

    A fit to the faded counts themselves would not do: they vary less than whole counts of their size.
    """
    # As in a fit to whole counts, a category counts for about the logarithm of its size.
    sizes = np.bincount(past.category, past.counts.sum(axis=0))
    shares = past.counts @ (np.log1p(sizes) / sizes)[past.category]
    shares /= shares.sum()
    some = slice(None, None, len(past.category) // SAMPLE + 1)
    counts, earlier = past.counts[:, some].copy(), past.earlier[:, some].copy()
    cases, worth = counts.sum(axis=0), earlier.sum(axis=0)
    if not worth.any():
        return 2 * shares

    def loss(log_strength: float) -> float:
        strength = np.exp(log_strength)
        return cases @ np.log(worth + strength) - np.vdot(
            counts, np.log(earlier + strength * shares[:, None])
        )

    bounds = np.log([0.5 / len(sizes), sizes.sum()])
    return np.exp(minimize_scalar(loss, bounds=bounds, options={"xatol": 0.01}).x) * shares
