"""A Beta's shapes from the ways in which people describe one."""

import numpy as np
from numpy.typing import ArrayLike

from outof.checks import FloatArray, Numbers, as_floats, as_level, common_shape, require, require_aligned
from outof.kernels.beta.limits import find_limits
from outof.kernels.compiler.jobs import elementwise
from outof.kernels.special.normal import normal_quantile

MOST_ROUNDS = 200


def _inside(name: str, values: ArrayLike) -> Numbers:
    rate = as_floats(name, values)
    message = name + " is {value}. It must lie strictly between 0 and 1: for 5%, give 0.05."
    require((rate > 0) & (rate < 1), message, value=rate)
    return rate


def from_mean_strength(mean: ArrayLike, strength: ArrayLike) -> tuple[Numbers, Numbers]:
    require_aligned(mean=mean, strength=strength)
    m, s = _inside("mean", mean), as_floats("strength", strength)
    common_shape(mean=m, strength=s)
    require((s > 0) & (s < np.inf), "strength is {value}. It must be a positive number.", value=s)
    return m * s, (1 - m) * s


def from_mode_strength(mode: ArrayLike, strength: ArrayLike) -> tuple[Numbers, Numbers]:
    require_aligned(mode=mode, strength=strength)
    m, s = as_floats("mode", mode), as_floats("strength", strength)
    common_shape(mode=m, strength=s)
    require((m >= 0) & (m <= 1), "mode is {value}. It must be from 0 to 1: for 5%, give 0.05.", value=m)
    require((s > 2) & (s < np.inf), "strength is {value}. A Beta has one mode only above 2.", value=s)
    return 1 + m * (s - 2), 1 + (1 - m) * (s - 2)


def from_spread(mean: ArrayLike, name: str, spread: ArrayLike) -> tuple[Numbers, Numbers]:
    """`name` says whether the spread is a "var" or a "std"."""
    require_aligned(**{"mean": mean, name: spread})
    m, given = _inside("mean", mean), as_floats(name, spread)
    common_shape(**{"mean": m, name: given})
    require(given > 0, name + " is {value}. It must be positive.", value=given)
    widest = m * (1 - m)
    strength = (widest / given if name == "var" else widest / given / given) - 1
    require(
        strength > 0,
        "No Beta with mean {mean} has " + name + " {value}. The largest possible deviation is just under "
        "{std:.6g}, a variance of {var:.6g}.",
        mean=m,
        value=given,
        std=widest**0.5,
        var=widest,
    )
    return m * strength, (1 - m) * strength


def from_interval(lower: ArrayLike, upper: ArrayLike, level: float) -> tuple[Numbers, ...]:
    require_aligned(lower=lower, upper=upper)
    low, high, tail = _inside("lower", lower), _inside("upper", upper), (1 - as_level(level)) / 2
    common_shape(lower=low, upper=high)
    require(low < high, "lower is {low} and upper is {high}. lower must be the smaller.", low=low, high=high)
    a, b = elementwise(lambda low, high: _match_limits(low, high, tail), low, high, outputs=2)
    message = "The Beta with the limits {low} and {high} is too extreme to find in double precision."
    require(a > 0, message, low=low, high=high)
    return a, b


def _logit_limits(logs: FloatArray, tail: float) -> FloatArray:
    """The middle and log width of a Beta's interval in logit x."""
    a, b = np.exp(logs)
    (lower, upper), (upper_rest, lower_rest) = find_limits(a, b, tail), find_limits(b, a, tail)
    return _middle_and_width(lower, lower_rest, upper, upper_rest)


def _middle_and_width(
    lower: FloatArray, lower_rest: FloatArray, upper: FloatArray, upper_rest: FloatArray
) -> FloatArray:
    start, stop = np.log(lower / lower_rest), np.log(upper) - np.log(upper_rest)
    gap = np.where(upper < 0.5, upper - lower, lower_rest - upper_rest)
    width = np.where(stop - start < 1, np.log1p(gap / (lower * upper_rest)), stop - start)
    return np.array([(start + stop) / 2, np.log(width)])


def _match_limits(lower: FloatArray, upper: FloatArray, tail: float) -> tuple[FloatArray, FloatArray]:
    """Newton's method on the shapes' logarithms, with differences as slopes. NaN where it fails."""
    with np.errstate(all="ignore"):
        wanted = _middle_and_width(lower, 1 - lower, upper, 1 - upper)
        # Large shapes make logit x Gaussian, with mean log(a / b) and variance 1/a + 1/b.
        precision = np.maximum((2 * normal_quantile(tail)) ** 2 * np.exp(-2 * wanted[1]), 1.0)
        logs = np.minimum(np.log(precision) + np.logaddexp(0, [wanted[0], -wanted[0]]), 230)
        results, live, before = np.full(logs.shape, np.nan), np.arange(len(lower)), logs
        for _ in range(MOST_ROUNDS):
            found = _logit_limits(logs, tail)
            by_a, by_b = (
                (_logit_limits(logs + 1e-4 * unit[:, None], tail) - found) * 1e4 for unit in np.eye(2)
            )
            miss = wanted - found
            step = np.array([miss[0] * by_b[1] - miss[1] * by_b[0], miss[1] * by_a[0] - miss[0] * by_a[1]])
            step /= by_a[0] * by_b[1] - by_a[1] * by_b[0]
            # A step that takes a limit out of the range of doubles is taken back by half.
            lost = ~np.isfinite(step).all(axis=0)
            step = np.where(lost, (before - logs) / 2, step / np.maximum(np.abs(step).max(axis=0) / 2, 1))
            before, logs = np.where(lost, before, logs), np.clip(logs + step, -230, 230)
            width = np.exp(wanted[1])
            done = ~lost & (
                np.abs(miss[0]) + width * np.abs(miss[1]) < 1e-12 * (1 + width + np.abs(wanted[0]))
            )
            results[:, live[done]] = np.exp(logs[:, done])
            live, logs, before, wanted = live[~done], logs[:, ~done], before[:, ~done], wanted[:, ~done]
            if not len(live):
                break
    return results[0], results[1]
