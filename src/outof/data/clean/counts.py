"""The ways of giving counts, and the rules that turn each row into a count and a total or exposure."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from outof.checks import LARGEST_COUNT, Mask, is_count
from outof.data.clean.numbers import DECIMAL_MARKS, Numbers, read_numbers
from outof.data.clean.outcomes import read_outcomes
from outof.data.clean.untidy import (
    COUNTED_AS_MISSING,
    describe_fault,
    note_set_aside,
    note_zeroed,
    refuse_ambiguous,
    refuse_invalid,
)
from outof.data.sizes import EXPOSURE, TOTAL, Size
from outof.data.sources import Rows
from outof.errors import InputError
from outof.wording import option, quoted

MISSING_CHOICES = ("error", "skip", "zero")
EXPECTED_UNITS = ("count", "rate", "percent", "risk")
_WAYS = (("count", "total"), ("count", "failures"), ("outcome",), ("count", "exposure"))


class Counts(NamedTuple):
    """For each row or group: the events, the cases or exposure, and the rows that added to neither."""

    count: NDArray[Any]  # type: ignore[assignment]
    total: NDArray[Any]
    missing: NDArray[Any]


@dataclass(frozen=True, slots=True, kw_only=True)
class Counting:
    """Which columns hold the counts, and how to read them."""

    count: str | None = None
    total: str | None = None
    failures: str | None = None
    outcome: str | None = None
    exposure: str | None = None
    forecast: str | None = None
    expected: str | None = None
    expected_as: str | None = None
    weight: str | None = None
    cluster: str | None = None
    event: object = None
    allow_no_event: bool = False
    missing: str = "error"
    skip_invalid: bool = False
    decimal: str | None = None

    def __post_init__(self) -> None:
        if tuple(self.columns) not in _WAYS:
            ways = "; ".join(" and ".join(map(option, way)) for way in _WAYS)
            given = f" You gave {', '.join(map(option, self.columns))}." if self.columns else ""
            raise InputError(f"Name the columns that hold the counts, in one of these ways: {ways}.{given}")
        if self.event is not None and self.outcome is None:
            raise InputError(f"{option('event')} names a label of {option('outcome')}, which was not given.")
        if self.expected_as is not None and self.expected is None:
            raise InputError(
                f"{option('expected_as')} is the unit of {option('expected')}, which was not given."
            )
        limited = {"missing": MISSING_CHOICES, "decimal": DECIMAL_MARKS, "expected_as": EXPECTED_UNITS}
        for name, choices in limited.items():
            value = getattr(self, name)
            if value is not None and value not in choices:
                advice = " or ".join(option(name, choice) for choice in choices)
                raise InputError(f"{option(name, str(value))} is not understood. Pass {advice}.")

    @property
    def columns(self) -> dict[str, str]:
        """The options that name a column of counts, and those columns."""
        roles = ("count", "total", "failures", "outcome", "exposure")
        return {role: name for role in roles if (name := getattr(self, role)) is not None}

    @property
    def all_columns(self) -> dict[str, str]:
        """Those, and the options that name another column to be read with them."""
        roles = ("forecast", "expected", "weight", "cluster")
        return self.columns | {role: name for role in roles if (name := getattr(self, role)) is not None}

    @property
    def is_sampled(self) -> bool:
        """Whether weights or clusters make the cases worth less than their number."""
        return self.weight is not None or self.cluster is not None

    @property
    def size(self) -> Size:
        return TOTAL if self.exposure is None else EXPOSURE

    def resolved(self, find: Callable[[str], str]) -> "Counting":
        """The same options, with each column spelled as in the table."""
        found: dict[str, Any] = {role: find(name) for role, name in self.all_columns.items()}
        if len(self.columns) == 2 and len({found[role] for role in self.columns}) == 1:
            raise InputError(
                f"{' and '.join(map(option, self.columns))} both name the column {quoted(found['count'])}. "
                "Give each its own."
            )
        return replace(self, **found)


def count_rows(rows: Rows, counting: Counting, *, continuing: bool = False) -> Counts:
    """What each row adds to its group. Every row adds to the total or to `missing`, or is refused."""
    if counting.outcome is None:
        counts = _from_numbers(rows, counting)
    else:
        event, blank = read_outcomes(
            rows,
            counting.outcome,
            counting.event,
            continuing=continuing,
            allow_no_event=counting.allow_no_event,
        )
        note_left_out(rows, counting, blank, f"no {quoted(counting.outcome)}")
        counts = Counts(event, ~blank, blank)
    return Counts(*map(rows.repeated, counts))


def _from_numbers(rows: Rows, counting: Counting) -> Counts:
    first, second = counting.columns.values()
    size, has_total = counting.size, counting.failures is None
    count = read_numbers(rows, first, counting.decimal)
    other = read_numbers(rows, second, counting.decimal, whole=size.whole)
    columns = {first: count, second: other}

    def possible(k: NDArray[Any], m: NDArray[Any]) -> Any:
        amounts = is_count(k) & size.holds(m)
        return amounts & size.allows(k, m) if has_total else amounts

    usable = possible(count.values, other.values)
    if usable.all():
        return Counts(count.values, other.values if has_total else count.values + other.values, ~usable)

    _refuse_too_large(rows, columns if size.whole else {first: count})
    unknown = count.blank | count.text, other.blank | other.text
    no_total = other.blank if has_total else count.blank & other.blank
    ambiguous = count.text | other.text | ((count.blank | other.blank) & ~no_total)
    if counting.missing not in ("skip", "zero") and ambiguous.any():
        refuse_ambiguous(rows, columns, ambiguous)
    # A hidden count may stand for zero, but a hidden total cannot.
    skipped = unknown[1] if has_total else unknown[0] & unknown[1]
    if counting.missing != "zero":
        skipped = unknown[0] | unknown[1]
    k, m = np.where(unknown[0], 0.0, count.values), np.where(unknown[1], 0.0, other.values)
    invalid = ~skipped & ~possible(k, m)
    if invalid.any() and not counting.skip_invalid:
        refuse_invalid(
            rows,
            invalid,
            lambda row: describe_fault(rows, row, [(first, TOTAL, k[row]), (second, size, m[row])]),
        )

    note_left_out(rows, counting, skipped & no_total, f"no {quoted(second)}")
    note_left_out(
        rows, counting, skipped & ~no_total, f"a blank or text in {quoted(first)} or {quoted(second)}"
    )
    note_left_out(rows, counting, invalid, "impossible counts")
    left_out = skipped | invalid
    note_zeroed(rows, ambiguous & ~left_out)
    k[left_out] = m[left_out] = 0
    return Counts(k, m if has_total else k + m, left_out)


def _refuse_too_large(rows: Rows, columns: dict[str, Numbers]) -> None:
    for name, numbers in columns.items():
        too_large = (numbers.values > LARGEST_COUNT) & np.isfinite(numbers.values)
        if too_large.any():
            row = int(np.argmax(too_large))
            raise InputError(
                f"{rows.place(row)}: {quoted(name)} comes to {rows.cell(name, row, number=True)}, but "
                f"a count can be at most {LARGEST_COUNT:,.0f}. Check that this is the right column."
            )


def note_left_out(rows: Rows, counting: Counting, left_out: Mask, reason: str) -> None:
    effect = f"added to neither count nor {counting.size.name}. {COUNTED_AS_MISSING}"
    note_set_aside(rows, left_out, reason, effect)
