"""The checks on counts, shapes and levels that every layer shares."""

from collections.abc import Sequence
from itertools import pairwise
from types import EllipsisType
from typing import Any, Literal, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from outof.errors import InputError, as_choice

Floats: TypeAlias = Any
"""A result that is a float for floats and an array for arrays. Parameters are `Numbers`."""
FloatArray: TypeAlias = NDArray[np.floating]
Integers: TypeAlias = NDArray[np.integer]
Mask: TypeAlias = NDArray[np.bool_]
Numbers: TypeAlias = float | FloatArray
"""A float for one group, or an array of floats for many."""
Truths: TypeAlias = bool | np.bool_ | Mask
Index: TypeAlias = int | slice | EllipsisType | Sequence[int] | Integers | Mask | None
"""What may index one axis of an array."""
Side: TypeAlias = Literal["both", "lower", "upper"]
"""Which limits of an interval are wanted. One that is not wanted lies at its end of the range."""

# Past 2^53 a double no longer holds every whole number.
LARGEST_COUNT = 2.0**53 - 1
# The kernels multiply up to three shapes together, and the product must stay a double.
SMALLEST_SHAPE, LARGEST_SHAPE = 1e-100, 1e100
# How far from 1 a point's shares may sum. Single-precision ones pass.
SUM_TOLERANCE = 1e-6
# `argmin` starts in a third of the time of `min`. It may copy the array, which costs more past this size.
_SHORT = 2000


def unconverged(what: str) -> ArithmeticError:
    """The error for a bounded loop that ran out, which is our fault and not the input's."""
    return ArithmeticError(f"{what} did not converge. Please report the input as a bug.")


def as_numbers(name: str, values: object) -> Floats:
    """One number as a float, or many as an array of a real type, without copying where possible."""
    if type(values) is float:
        return values
    if type(values) is int and abs(values) <= LARGEST_COUNT:
        return float(values)
    # `np.ma` takes longer to import than most jobs take, so it is asked only about what may be its own.
    if hasattr(values, "mask") and isinstance(values, np.ma.MaskedArray):
        values = np.ma.filled(values.astype(float), np.nan)
    try:
        array = np.asarray(values)
        if array.dtype.kind == "O" and not any(isinstance(item, str | bytes) for item in array.flat):
            array = array.astype(float)
    except (TypeError, ValueError, OverflowError) as error:
        raise InputError(f"{name} must be a number or an array of numbers: {error}.") from None
    if array.dtype.kind not in "biuf":
        items = array.ravel().tolist()
        example = next((item for item in items if not isinstance(item, int | float)), items)
        raise InputError(f"{name} must be a number or an array of numbers, not {example!r}.")
    return float(array) if array.ndim == 0 else array


def as_floats(name: str, values: object) -> Floats:
    """One number as a float, or many as an array of doubles."""
    numbers = as_numbers(name, values)
    return numbers if type(numbers) is float else numbers.astype(float, copy=False)


def common_shape(**arrays: Numbers | Integers) -> tuple[int, ...]:
    """The shape that the arrays broadcast to."""
    shapes = {getattr(array, "shape", ()) for array in arrays.values()}
    shapes.discard(())
    try:
        return np.broadcast_shapes(*shapes) if len(shapes) > 1 else shapes.pop() if shapes else ()
    except ValueError:
        listed = ", ".join(f"{name} has shape {np.shape(array)}" for name, array in arrays.items())
        raise InputError(f"The arrays do not line up: {listed}. Give one value per group in each.") from None


def require_aligned(**given: object) -> None:
    """pandas pairs Series by label, and NumPy by position. Where those differ, neither is safe."""
    series = [(name, value.index) for name, value in given.items() if hasattr(value, "iloc")]  # type: ignore[attr-defined]
    for (first, index), (second, other) in pairwise(series):
        if not index.equals(other):
            raise InputError(
                f"{first} and {second} are pandas objects with different indexes. To pair them by label, "
                f"pass {second}.reindex({first}.index); to pair them by position, {second}.to_numpy()."
            )


class _Shown(float):
    """A number in a message: in full unless the message says otherwise, and whole numbers without a point."""

    def __format__(self, spec: str) -> str:
        return float.__format__(self, spec) if spec else repr(float(self)).removesuffix(".0")


def require(valid: Truths, message: str, **values: Numbers) -> None:
    """Refuse unless `valid` holds everywhere, with `message` filled from the first element that fails."""
    if valid is True or np.count_nonzero(valid) == getattr(valid, "size", 1):
        return
    failing = np.argwhere(np.logical_not(valid))
    first = tuple(failing[0].tolist())
    shown = {name: _Shown(np.broadcast_to(v, np.shape(valid))[first]) for name, v in values.items()}
    place = ""
    if first:
        others = f" (and {len(failing) - 1:,} more)" if len(failing) > 1 else ""
        place = f"At index {first[0] if len(first) == 1 else first}{others}: "
    raise InputError(place + message.format(**shown))


def is_within(array: Numbers, low: float, high: float) -> bool:
    """False if any is NaN. It is quicker than comparing element by element."""
    if isinstance(array, float):
        return low <= array <= high
    if array.size > _SHORT:
        return low <= float(array.min()) and float(array.max()) <= high
    return not array.size or (low <= array.item(array.argmin()) and array.item(array.argmax()) <= high)


def is_count(value: Numbers) -> np.bool_ | Mask:
    """Whether a value is a whole number from 0 to `LARGEST_COUNT`."""
    return (value >= 0) & (value <= LARGEST_COUNT) & (np.floor(value) == value)


def are_counts(count: Numbers, total: Numbers) -> np.bool_ | Mask:
    """Whether a count out of a total is possible."""
    return is_count(count) & is_count(total) & (count <= total)


def as_count(name: str, values: ArrayLike | None, fractional: bool | None = None) -> Floats:
    """Whole numbers from 0 up, as doubles. `fractional` is None where the caller has no such option."""
    count = as_numbers(name, values)
    if type(count) is float:
        if 0 <= count <= LARGEST_COUNT and count.is_integer():
            return count
    elif is_within(count, 0, LARGEST_COUNT) and (
        fractional or count.dtype.kind != "f" or not np.count_nonzero(np.floor(count) != count)
    ):
        return count.astype(float, copy=False)
    count = as_floats(name, count)
    in_range, kind = (count >= 0) & (count <= LARGEST_COUNT), "number" if fractional else "whole number"
    message = name + " is {value}. Give a " + kind + " from 0 to 2^53 - 1."
    if fractional is False and np.all(in_range):
        message += " If these are weighted or decayed counts, and not rates, pass fractional=True."
    require(in_range if fractional else is_count(count), message, value=count)
    return count


def as_counts(
    count: ArrayLike, total: ArrayLike | None, fractional: bool | None = None
) -> tuple[Floats, Floats]:
    """Counts out of totals, as doubles."""
    k, n = as_count("count", count, fractional), as_count("total", total, fractional)
    if type(k) is not float or type(n) is not float or k > n:
        require_aligned(count=count, total=total)
        common_shape(count=k, total=n)
        message = "count is {k} but total is {n}. A count cannot exceed its total; are they swapped?"
        require(k <= n, message, k=k, n=n)
    return k, n


def as_exposure(values: ArrayLike | None) -> Floats:
    """Amounts of time, distance or the like, in which events could happen."""
    t = as_floats("exposure", values)
    if not is_within(t, SMALLEST_SHAPE, LARGEST_SHAPE):
        valid = (t == 0) | ((t >= SMALLEST_SHAPE) & (t <= LARGEST_SHAPE))
        require(valid, "exposure is {value}. It must be 0, or from 1e-100 to 1e100.", value=t)
    return t


def as_events(
    count: ArrayLike, exposure: ArrayLike | None, fractional: bool | None = None
) -> tuple[Floats, Floats]:
    """Counts of events and their exposures, as doubles."""
    k, t = as_count("count", count, fractional), as_exposure(exposure)
    if type(k) is not float or type(t) is not float or not t:
        require_aligned(count=count, exposure=exposure)
        common_shape(count=k, exposure=t)
        require((t > 0) | (k == 0), "count is {k} but exposure is 0. Events need some exposure.", k=k)
    return k, t


def require_total_or_exposure(total: object, exposure: object) -> None:
    """Counts come with one or the other."""
    if (total is None) == (exposure is None):
        raise InputError(
            "Give either a total, for so many out of so many, or an exposure, for events per unit."
        )


def as_shape(name: str, values: object) -> Floats:
    """A distribution's positive parameter: a float, or an array of its own that the caller cannot alter."""
    shape = as_numbers(name, values)
    if type(shape) is float:
        if SMALLEST_SHAPE <= shape <= LARGEST_SHAPE:
            return shape
    elif is_within(shape := shape.astype(float), SMALLEST_SHAPE, LARGEST_SHAPE):
        return shape
    require(
        (shape >= SMALLEST_SHAPE) & (shape <= LARGEST_SHAPE),
        name + " is {value}. It must be positive, from 1e-100 to 1e100.",
        value=shape,
    )


def as_probability(name: str, p: Numbers) -> Floats:
    """Doubles from 0 to 1, or NaN."""
    if not is_within(p, 0, 1):
        message = name + " is {value}. It must be from 0 to 1: for 5%, give 0.05."
        require(np.logical_not((p < 0) | (p > 1)), message, value=p)
    return p


def as_order(order: int) -> int:
    """The order of a moment."""
    value = as_count("order", order)
    if type(value) is not float or value > 10_000:
        raise InputError(f"order is {order!r}. Give one whole number up to 10,000.")
    return int(value)


def as_level(level: float) -> float:
    """The probability that an interval should hold."""
    value = as_floats("level", level)
    if type(value) is not float:
        raise InputError("level must be one number, such as 0.95.")
    if 0 < 1 - value < 1:
        return value
    hint = f"For {value:.12g}%, give {value / 100:.12g}." if 1 < value < 100 else "For 95%, give 0.95."
    raise InputError(f"level is {value:.12g}, but it must lie between 0 and 1. {hint}")


def tail_of(level: Numbers, side: Side) -> Floats:
    """The probability beyond each wanted limit of an interval, for one level or an array of them."""
    if isinstance(level, float):
        outside: Numbers = 1 - as_level(level)
    else:
        outside = 1 - level
        for bad in level[~((outside > 0) & (outside < 1))][:1]:
            as_level(bad)
    if side == "both":
        return outside / 2
    as_choice("side", side, ("both", "lower", "upper"))
    return outside
