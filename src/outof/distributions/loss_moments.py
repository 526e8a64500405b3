"""From a loss's mean, deviation and value to its Beta damage ratio, and the checks on such amounts."""

import numpy as np
from numpy.typing import ArrayLike

from outof.checks import (
    SMALLEST_SHAPE,
    Floats,
    Mask,
    Numbers,
    Truths,
    as_floats,
    common_shape,
    is_within,
    require,
)
from outof.kernels.compiler.jobs import elementwise

# Squares of amounts, and their sums, must stay doubles.
LARGEST_AMOUNT = 1e100
# Moments that were worked out in doubles may miss a bound by this share.
ROUNDING = 1e-12
# A deviation under this share of the mean is far below what any curve resolves, and counts as none.
_NO_SPREAD = 1e-10
# A deviation within rounding of the largest would give a strength of 0.
_WEAKEST, _STRONGEST = 1e-16, 1e100
_OTHERS_SHOWN = 5


def is_amount(value: Numbers) -> Truths:
    return (value >= 0) & (value <= LARGEST_AMOUNT)


def as_amount(name: str, values: ArrayLike) -> Floats:
    amount = as_floats(name, values)
    if not is_within(amount, 0, LARGEST_AMOUNT):
        require(is_amount(amount), name + " is {value}. It must be from 0 to 1e100.", value=amount)
    return amount


def as_chances(p_zero: ArrayLike, p_total: ArrayLike) -> tuple[Floats, Floats]:
    """The chances of no loss and of total loss, in arrays that the caller cannot alter."""
    none, total = as_floats("p_zero", p_zero) + 0.0, as_floats("p_total", p_total) + 0.0
    common_shape(p_zero=none, p_total=total)
    require(
        (none >= 0) & (total >= 0) & (none + total <= 1 + ROUNDING),
        "p_zero is {none} and p_total is {total}. Each must be 0 or more, and their sum at most 1.",
        none=none,
        total=total,
    )
    return none, total


def layer_ends(deductible: ArrayLike, limit: ArrayLike) -> tuple[Numbers, Numbers]:
    """The losses at which payment starts and stops growing."""
    start, width = as_amount("deductible", deductible), as_floats("limit", limit)
    if type(start) is not float:
        common_shape(deductible=start, limit=width)
    require(width >= 0, "limit is {value}. It must be 0 or more.", value=width)
    return start, start + width


def largest_std(mean: Numbers, value: Numbers) -> Numbers:
    """The deviation of a loss that is all or nothing. Every Beta with that mean has less."""
    return (mean * (value - mean)) ** 0.5


def is_too_wide(mean: Numbers, std: Numbers, value: Numbers) -> Truths:
    return (std > 0) & (std >= largest_std(mean, value))


def _shapes(ratio: Numbers, strength: Numbers, has_beta: Truths) -> tuple[Numbers, Numbers]:
    """A damage ratio's two shapes, both infinite where it has no Beta."""
    strength = np.clip(strength, _WEAKEST, _STRONGEST)
    alpha, beta = (np.maximum(share * strength, SMALLEST_SHAPE) for share in (ratio, 1 - ratio))
    return np.where(has_beta, alpha, np.inf), np.where(has_beta, beta, np.inf)


def from_moments(
    m: Numbers, s: Numbers, v: Numbers, none: Numbers, total: Numbers, cap: bool
) -> tuple[Numbers, ...]:
    """`Loss`'s fields after the value, from the mean and deviation of the whole loss."""
    shape = common_shape(mean=m, std=s, value=v, p_zero=none, p_total=total)
    if type(none) is float and type(total) is float and none == total == 0:
        usual = _of_many(m, s, v) if shape else _of_one(float(m), float(s), float(v))
        if usual:
            return *usual, 0.0, 0.0
    m, s, v, none, total = np.broadcast_arrays(m, s, v, none, total)
    require(m <= v, "mean is {m} but value is {v}. A loss cannot exceed the value.", m=m, v=v)
    partial = 1 - none - total
    has_partial = partial > ROUNDING
    too_wide = np.where(has_partial, is_too_wide(m, s, v), s > largest_std(m, v) * (1 + 1e-9))
    if not cap and too_wide.any():
        _refuse_too_wide(too_wide, m, s, v)
    unit, partial = np.where(v > 0, v, 1.0), np.where(has_partial, partial, 1.0)
    share = m / unit
    require(
        (v == 0) | ((share >= total * (1 - ROUNDING)) & (share <= 1 - none + ROUNDING)),
        "mean is {m}, but with that p_zero and p_total it must be from {low:.6g} to {high:.6g}.",
        m=m,
        low=total * v,
        high=(1 - none) * v,
    )
    ratio = np.clip((share - total) / partial, 0, 1) * has_partial
    between = none * share**2 + total * (1 - share) ** 2 + has_partial * partial * (ratio - share) ** 2
    within = ((s / unit) ** 2 - between) / partial
    require(
        (v == 0) | too_wide | (within * partial >= -1e-9 * between),
        "std is {s}, but with that p_zero and p_total it must be at least {least:.6g}.",
        s=s,
        least=np.sqrt(between) * v,
    )
    has_beta = has_partial & ~too_wide & (ratio > 0) & (ratio < 1)
    has_beta &= within > np.maximum((_NO_SPREAD * ratio) ** 2, ROUNDING * between)
    alpha, beta = _shapes(ratio, ratio * (1 - ratio) / np.where(has_beta, within, 1.0) - 1, has_beta)
    return ratio, alpha, beta, np.where(too_wide, 1 - share, none), np.where(too_wide, share, total)


def _matched(m: Numbers, s: Numbers, v: Numbers) -> tuple[Floats, Floats, Floats]:
    ratio = m / v
    strength = m * (v - m) / (s * s) - 1
    alpha = ratio * strength
    return ratio, alpha, (1 - ratio) * strength


def _are_usual(least_ratio: float, most_ratio: float, least_alpha: float, most_alpha: float) -> bool:
    """Whether losses are so far from every special case that `_matched` is all they need."""
    return least_ratio > 1e-50 and most_ratio < 1 - 1e-3 and least_alpha > 1e-12 and most_alpha < 1e16


def _of_one(m: float, s: float, v: float) -> tuple[Numbers, ...] | None:
    if not (v and s * s):
        return None
    ratio, alpha, beta = _matched(m, s, v)
    return (ratio, alpha, beta) if _are_usual(ratio, ratio, alpha, alpha) else None


def _of_many(m: Numbers, s: Numbers, v: Numbers) -> tuple[Numbers, ...] | None:
    with np.errstate(all="ignore"):
        is_large = max(map(np.size, (m, s, v))) > 20_000
        ratio, alpha, beta = elementwise(_matched, m, s, v, outputs=3) if is_large else _matched(m, s, v)
    is_usual = alpha.size and _are_usual(float(np.min(ratio)), float(np.max(ratio)), alpha.min(), alpha.max())
    return (ratio, alpha, beta) if is_usual else None


def _refuse_too_wide(too_wide: Mask, m: Numbers, s: Numbers, v: Numbers) -> None:
    others = [
        str(at[0] if len(at) == 1 else tuple(at)) for at in np.argwhere(too_wide)[1:][:_OTHERS_SHOWN].tolist()
    ]
    require(
        ~too_wide,
        "No Beta with mean {m} and value {v} has std {s}. The largest possible deviation is {widest:.6g}, "
        "that of all or nothing. Correct it, or pass cap=True to lower it to that."
        + (f" The next like it: {', '.join(others)}." if others else ""),
        m=m,
        v=v,
        s=s,
        widest=largest_std(m, v),
    )
