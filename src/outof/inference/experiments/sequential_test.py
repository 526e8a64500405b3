"""A test that one rate is higher than another, valid however often it is looked at.

Suppose the arm's rate is no higher than the other's, and let p lie between the two. Raising the log odds of p
by a gives the arm's k out of n the likelihood ratio exp(k a) / (1 + p (exp(a) - 1))^n, and lowering them by b
gives the other arm a like one. Their product is a supermartingale, whichever arm each next case goes to, and
so is M(p), its average over a fixed prior on (a, b). By Ville's inequality M(p) ever reaches 1 / risk with a
chance of at most `risk`. As p is unknown, the test asks that M(p) has reached it for every p.

Each ratio is log-convex in p, hence so is M, and bisection finds its true minimum.
"""

import numpy as np

from outof.checks import FloatArray, Integers, Mask, Numbers

# Shifts of the log odds. A ratio of sqrt(2) is about the precision of a shift at the time it is found.
SHIFTS = 2.0 ** np.arange(-18, 3, 0.5)
# Enough halvings to reach a rate of 1e-25 and then settle it to a double's precision.
_MOST_STEPS = 140
_PAIRS_PER_CHUNK = 1024
# With this many trials for each event, a binomial count is a Poisson one to nine digits.
_TRIALS_PER_EVENT = 1e9


def _prior() -> FloatArray:
    """The weight of each pair of shifts. Any weights give a valid test; these set where it is quickest."""
    up, down = SHIFTS[:, None], SHIFTS[None, :]
    # Log odds ratios from 0.003 to 2 are equally likely on a log scale, and the weight fades outside them.
    gap = up + down
    size = 1 / ((1 + (0.003 / gap) ** 2) * (1 + (gap / 2) ** 2))
    # Equal arms lie equally far from their pooled rate. A small arm takes most of the shift.
    balance = 4 * up * down / gap**2
    weights = size * (balance**0.75 + balance**16)
    return weights / weights.sum()


WEIGHTS = _prior()


def _ratios(
    count: FloatArray, total: FloatArray, rate: FloatArray, shifts: FloatArray
) -> tuple[FloatArray, FloatArray, FloatArray]:
    """Each shift's likelihood ratio over the largest, its derivative in the rate, and the largest's log."""
    growth = np.expm1(shifts)
    step = rate[:, None] * growth
    logs = count[:, None] * shifts - total[:, None] * np.log1p(step)
    largest = logs.max(axis=1)
    # The floor keeps clear of subnormal numbers, which are slow.
    ratios = np.exp(np.maximum(logs - largest[:, None], -200))
    return ratios, ratios * (-total[:, None] * growth / (1 + step)), largest


def _reaches(
    count: FloatArray, total: FloatArray, other_count: FloatArray, other_total: FloatArray, needed: FloatArray
) -> Mask:
    """Whether log M(p) is at least `needed` for every p."""
    reached, active = np.zeros(len(count), bool), np.arange(len(count))
    low, high, rate = np.zeros(len(count)), np.ones(len(count)), (count + other_count) / (total + other_total)
    for _ in range(_MOST_STEPS):
        up, up_slope, up_log = _ratios(count[active], total[active], rate, SHIFTS)
        down, down_slope, down_log = _ratios(other_count[active], other_total[active], rate, -SHIFTS)
        weighted = up @ WEIGHTS
        mixed = (weighted * down).sum(axis=1)
        slope = (weighted * down_slope + (up_slope @ WEIGHTS) * down).sum(axis=1) / mixed
        margin = np.log(mixed) + up_log + down_log - needed[active]
        low, high = np.where(slope < 0, rate, low), np.where(slope < 0, high, rate)
        # A convex function lies above its tangent, all the way to its minimum.
        sure = margin >= np.abs(slope) * (high - low)
        reached[active[sure]] = True
        unsettled = (margin >= 0) & ~sure
        active, low, high = active[unsettled], low[unsettled], high[unsettled]
        if not len(active):
            break
        rate = (low + high) / 2
    return reached


def is_higher(
    count: Numbers, total: Numbers, other_count: Numbers, other_total: Numbers, risk: Numbers
) -> Mask:
    """Whether the first rate is shown to be higher. If it is not higher, the chance of ever so is `risk`."""
    arrays = np.broadcast_arrays(count, total, other_count, other_total, -np.log(risk))
    k, n, j, m, needed = (np.ravel(values).astype(float) for values in arrays)
    # No likelihood ratio against the pooled rate exceeds exp(chi-squared), so most pairs need no search.
    excess, events = k * m - j * n, k + j
    possible = np.flatnonzero(
        (excess > 0) & (excess**2 * (n + m) >= needed * n * m * events * (n + m - events))
    )
    shown = np.zeros(len(k), bool)
    for start in range(0, len(possible), _PAIRS_PER_CHUNK):
        chosen = possible[start : start + _PAIRS_PER_CHUNK]
        shown[chosen] = _reaches(k[chosen], n[chosen], j[chosen], m[chosen], needed[chosen])
    return shown.reshape(arrays[0].shape)


def direction(
    count: Numbers,
    size: Numbers,
    other_count: Numbers,
    other_size: Numbers,
    risk: Numbers,
    *,
    exposure: bool = False,
) -> Integers:
    """1 where the first rate is shown to be higher, -1 where lower, else 0. Each side has half the risk."""
    if exposure:
        trials = _TRIALS_PER_EVENT * (count + other_count + 1) / (size + other_size)
        size, other_size = size * trials, other_size * trials
    higher = is_higher(count, size, other_count, other_size, risk / 2)
    return higher.astype(np.int8) - is_higher(other_count, other_size, count, size, risk / 2)
