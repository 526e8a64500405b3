"""The chance that one Beta variable exceeds another, by the trapezoid rule in logit x.

The integrand is one variable's density times the other's tail. With the density taken from the one whose
shapes have the larger sum, it is a log-concave bell no more than sqrt(2) times narrower than that density,
on which the rule converges geometrically.
"""

import numpy as np

from outof.checks import FloatArray, Integers, unconverged
from outof.kernels.beta.probabilities import LOG, LOG_UPPER, densities, tails
from outof.kernels.special.arithmetic import swapped

NODES_PER_ROUND = 12
# The integrand is followed until it has fallen by this much, in logarithms.
DEPTH = 36.0
MOST_ROUNDS = 60


def log_exceeds(a: FloatArray, b: FloatArray, c: FloatArray, d: FloatArray) -> FloatArray:
    """log P(X > Y) for X ~ Beta(a, b) and Y ~ Beta(c, d), in one-dimensional arrays.

    Needs one of the two to have shapes that sum to 100 or more, and an integrand that falls at least as fast
    as a shape of 1/2 would make it: so it does for the smaller tail when one variable has no shape below 1.
    """
    # X > Y is also 1 - Y > 1 - X, which lets the density be the first variable's.
    other = c + d > a + b
    (a, d), (b, c) = swapped(other, a, d), swapped(other, b, c)
    pooled = (a + c) * b > a * (b + d)
    peak_a, peak_b = np.where(pooled, a + c, a), np.where(pooled, b + d, b)
    result = np.empty(len(a))
    # Doubles are dense near 0 only, so a bell above one half is mirrored, and its tail with it.
    low, high = peak_a <= peak_b, peak_a > peak_b
    result[low] = _integrate(np.array([a, b, c, d, peak_a / peak_b])[:, low], LOG)
    result[high] = _integrate(np.array([b, a, d, c, peak_b / peak_a])[:, high], LOG_UPPER)
    return np.minimum(result, 0.0)


def _integrate(shapes: FloatArray, tail: np.record) -> FloatArray:
    """`shapes` holds those of the density, those of the tail, and the odds near the integrand's peak."""
    a, b, c, d, odds = shapes
    centre, precision = odds / (1 + odds), (a + b) * odds / (1 + odds) ** 2
    # Half a deviation for a Gaussian bell, and less for the skewed one of a small shape.
    step = 0.5 / np.sqrt(precision + 8)
    # A narrow bell would feel the rounding of its nodes, so they are spaced evenly in x, on exact doubles.
    narrow, grain = precision > 400, 2 * np.spacing(centre)
    step = np.where(narrow, np.ceil(step * centre * (1 - centre) / grain) * grain, step)
    centre = np.round(centre / grain) * grain

    def log_heights(live: Integers | slice, nodes: FloatArray | Integers) -> FloatArray:
        even, offsets = narrow[live, None], step[live, None] * nodes
        shifted = odds[live, None] * np.exp(offsets)
        x = np.where(even, centre[live, None] + offsets, shifted / (1 + shifted))
        (density,) = densities(a[live, None], b[live, None], x, settings=LOG)
        (other,) = tails(c[live, None], d[live, None], x, settings=tail)
        return density + other + np.log(np.where(even, 1.0, x / (1 + shifted)))

    top, total = log_heights(slice(None), np.zeros(1))[:, 0], np.ones(len(a))
    for direction in (-1, 1):
        live = np.arange(len(a))
        for start in range(1, MOST_ROUNDS * NODES_PER_ROUND, NODES_PER_ROUND):
            heights = (
                log_heights(live, direction * np.arange(start, start + NODES_PER_ROUND)) - top[live, None]
            )
            # Far out in a tail the logarithms are too large to subtract, and only `top` matters.
            total[live] += np.exp(np.minimum(heights, 50)).sum(axis=1)
            live = live[(heights[:, -1] > -DEPTH) & (top[live] > -1e15)]
            if not len(live):
                break
        else:
            raise unconverged("A comparison")
    # A bell narrower than the doubles can resolve acts as one point.
    return np.where(precision > 1e29, tails(c, d, centre, settings=tail)[0], top + np.log(total * step))
