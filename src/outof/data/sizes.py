"""What a count is measured against: a total of cases, or an exposure such as years or miles."""

from dataclasses import dataclass
from operator import eq
from typing import Any, Protocol, Self, TypeVar, cast, overload

import numpy as np

from outof.checks import LARGEST_COUNT, LARGEST_SHAPE, SMALLEST_SHAPE, FloatArray, Mask, Numbers


class Comparable(Protocol):
    """An engine's expression, as far as a test of its numbers needs it."""

    def __le__(self, other: Self | float) -> Self: ...
    def __ge__(self, other: Self | float) -> Self: ...
    def __gt__(self, other: Self | float) -> Self: ...
    def __and__(self, other: Self) -> Self: ...
    def __or__(self, other: Self) -> Self: ...


Values = TypeVar("Values", bound=Comparable)


@dataclass(frozen=True, slots=True)
class Size:
    """A kind of amount. It is 0, or from `smallest` to `largest`. A result's column has its `name`."""

    name: str
    whole: bool
    smallest: float
    largest: float
    # The words between a count and its size.
    link: str

    def __reduce__(self) -> str:
        """In another process it is that process's own constant, so that `is` still tells the two apart."""
        return "FRACTIONAL_TOTAL" if self is FRACTIONAL_TOTAL else self.name.upper()

    def in_range(self, values: Values) -> Values:
        """For arrays too, so that one test serves them and the engines."""
        return eq(values, 0) | ((values >= self.smallest) & (values <= self.largest))

    def holds(self, values: Numbers) -> Mask:
        """Where the values are amounts of this kind."""
        within = cast(Mask, self.in_range(cast(Comparable, values)))
        return within & (np.floor(values) == values) if self.whole else within

    @overload
    def allows(self, count: FloatArray, size: FloatArray) -> Mask: ...
    @overload
    def allows(self, count: Values, size: Values) -> Values: ...
    def allows(self, count: Any, size: Any) -> Any:
        """Where so many events can have happened."""
        return count <= size if self.name == "total" else (size > 0) | eq(count, 0)

    def fault(self, value: float) -> str:
        """Why a value is not an amount of this kind."""
        if value < 0:
            return "negative"
        if self.whole and not float(value).is_integer():
            return "not a whole number"
        return f"above {self.largest:,.16g}" if value > self.largest else f"below {self.smallest:g}"

    def describe(self, count: float, size: float) -> str:
        """`3 out of 10`."""
        return f"{count:,.0f} {self.link} {size:,.{16 if self.whole else 12}g}"


TOTAL = Size("total", whole=True, smallest=1, largest=LARGEST_COUNT, link="out of")
EXPOSURE = Size(
    "exposure", whole=False, smallest=SMALLEST_SHAPE, largest=LARGEST_SHAPE, link="in an exposure of"
)
# Only for reading. Once read, it is a total like any other.
FRACTIONAL_TOTAL = Size("total", whole=False, smallest=SMALLEST_SHAPE, largest=LARGEST_COUNT, link="out of")
