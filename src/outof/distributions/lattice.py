"""Evenly spaced grids of losses."""

import numpy as np

from outof.checks import FloatArray, Integers, Numbers


def common_step(amounts: FloatArray) -> float:
    """The largest step of which every amount is a multiple, to four decimals, or 0 if there is none."""
    scaled = amounts * 1e4
    whole = np.rint(scaled)
    if not len(amounts) or whole.max() > 2.0**62 or (np.abs(scaled - whole) > 1e-14 * scaled).any():
        return 0.0
    return float(np.gcd.reduce(whole.astype(np.int64))) / 1e4


def runs(counts: Integers) -> tuple[Integers, Integers]:
    """For runs of these lengths laid end to end: each element's run, and its place in that run."""
    owners = np.repeat(np.arange(len(counts)), counts)
    return owners, np.arange(len(owners)) - np.repeat(np.cumsum(counts) - counts, counts)


def first_at_most(x: FloatArray, falling: FloatArray, target: Numbers) -> FloatArray:
    """The least x at which a falling line through the points is at or below each target."""
    after = np.clip(np.searchsorted(-falling, -target), 1, len(x) - 1)
    drop = falling[after - 1] - falling[after]
    along = np.where(
        drop > 0, (falling[after - 1] - target) / np.where(drop > 0, drop, 1), target < falling[0]
    )
    return x[after - 1] + np.clip(along, 0, 1) * (x[after] - x[after - 1])
