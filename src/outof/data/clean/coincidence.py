"""How strongly sums that agree show one set of rows to hold the same cases as another.

The measure is an e-value, in bits: how much likelier the agreement is if the rows overlap than by chance.
Chance is given its best case, in which both sets have the same rate and are meant to be equally large. By
Markov's inequality, separate rows then reach b bits at most once in 2^b tries.
"""

from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np

from outof.checks import FloatArray, Integers, Mask
from outof.kernels.special.arithmetic import sums_by

# True totals are taken to add up in this share of their groups, so that a few misprints do not hide them.
RELIABILITY = 0.9
# Fractions are compared to 12 digits, of which adding them up may spoil the last two.
_DIGITS, _NOISE = 12, 100
# Sizes in a ratio such as 5:3:2, with fewer parts than this on a side, are taken to be planned.
_PLANNED_PARTS = 10
_POWERS = 10 ** np.arange(16)


@dataclass(frozen=True, slots=True)
class Amounts:
    """Each row's count and size as whole numbers, which are 0 where they are hidden."""

    count: FloatArray
    size: FloatArray
    hidden: Mask
    variance: FloatArray
    # How far apart two sums may be, and still agree.
    slack: float
    # What the counts and the sizes were multiplied by.
    scales: tuple[float, float]

    @classmethod
    def of(cls, count: FloatArray, size: FloatArray, *, is_bounded: bool) -> Self:
        known = [np.isfinite(values) & (values >= 0) for values in (count, size)]
        (count, count_scale), (size, size_scale) = (
            _whole(np.where(is_known, values, 0.0))
            for is_known, values in zip(known, (count, size), strict=True)
        )
        variance = count * np.maximum(1 - count / np.maximum(size, 1), 0) if is_bounded else count
        slack = _NOISE * (size_scale != 1)
        return cls(count, size, ~(known[0] & known[1]), variance, slack, (count_scale, size_scale))

    def take(self, rows: Integers) -> Self:
        return replace(
            self,
            count=self.count[rows],
            size=self.size[rows],
            hidden=self.hidden[rows],
            variance=self.variance[rows],
        )

    def agree(self, first: FloatArray, second: FloatArray, *, counts: bool = False) -> Mask:
        return abs(first - second) <= (_NOISE * (self.scales[0] != 1) if counts else self.slack)


def _whole(values: FloatArray) -> tuple[FloatArray, float]:
    total = values.sum()
    if total < 2**53 and (values == np.floor(values)).all():
        return values, 1.0
    scale = 10.0 ** min(_DIGITS - np.ceil(np.log10(total)), 300)
    return np.round(values * scale), scale


class Side(NamedTuple):
    """The sums of one side's rows in each comparison, and the largest numbers that divide them all."""

    rows: FloatArray
    count: FloatArray  # type: ignore[assignment]
    size: FloatArray
    squares: FloatArray
    variance: FloatArray
    hidden: FloatArray
    count_unit: Integers
    size_unit: Integers

    @classmethod
    def of(cls, amounts: Amounts, rows: Integers, comparisons: Integers, width: int) -> "Side":
        own, units = amounts.take(rows), np.zeros((2, width), np.int64)
        for unit, values in zip(units, (own.count, own.size), strict=True):
            np.gcd.at(unit, comparisons, values.astype(np.int64))
        added = np.ones(len(rows)), own.count, own.size, own.size**2, own.variance, own.hidden
        return cls._make([*(sums_by(comparisons, values, width) for values in added), *units])

    def only(self, chosen: Mask) -> "Side":
        return Side._make(values[chosen] for values in self)


def agreement_bits(own: Side, rest: Side, times: int = 1, *, may_be_planned: bool = True) -> FloatArray:
    """For each comparison in which `rest` is so many `times` `own`: how seldom chance does that."""
    # Published counts are rounded to 5 or 10, if at all.
    count_unit = np.gcd(np.gcd(own.count_unit, rest.count_unit), 10)
    size_unit = np.gcd(own.size_unit, rest.size_unit) if may_be_planned else np.ones(len(own.size))
    pattern = own.size / np.maximum(size_unit, 1)
    # Round sizes agree more readily, by the power of ten that they are rounded to.
    parts = own.size / np.where(size_unit[:, None] % _POWERS, 1, _POWERS).max(axis=1)
    # Two sums whose difference has the variance v agree with a chance of 1 / sqrt(2 pi v).
    of_counts = np.log2(np.maximum(2 * np.pi * (own.variance + rest.variance) / count_unit**2, 1)) / 2
    of_sizes = np.log2(np.maximum(4 * np.pi * parts, 1)) / 2
    if not may_be_planned:
        return (of_counts + of_sizes) * _first_of_kind(own.count, own.size)
    # Arms that are filled in turn differ by a case at most.
    spread = sum(side.squares - side.size**2 / side.rows for side in (own, rest))
    is_planned = (parts < _PLANNED_PARTS) | (spread <= own.rows + rest.rows)
    # Rows that pair off in size are the same subjects, measured twice.
    is_paired = (rest.rows == times * own.rows) & np.isclose(rest.squares, times * own.squares, 1e-12, 0)
    of_sizes = of_sizes * (~is_planned & _first_of_kind(pattern, own.rows + rest.rows))
    return (of_counts * _first_of_kind(own.count, own.size) + of_sizes) * ~is_paired


def _first_of_kind(first: FloatArray, second: FloatArray) -> Mask:
    """A pattern that comes again is no new coincidence."""
    is_first = np.zeros(len(first), bool)
    is_first[np.unique(first + 1j * second, return_index=True)[1]] = True
    return is_first


def evidence(bits: FloatArray, failures: int) -> float:
    """Of all the groups together, given the bits of those that agree and the number of those that do not."""
    return float(np.maximum(bits + np.log2(RELIABILITY), 0).sum() + failures * np.log2(1 - RELIABILITY))
