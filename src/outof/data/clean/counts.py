"""The rules that turn each row into a count and a total or exposure."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from outof.checks import LARGEST_COUNT, FloatArray, Mask, is_count
from outof.data.clean.numbers import Numbers, read_numbers
from outof.data.clean.outcomes import read_outcomes
from outof.data.clean.untidy import (
    COUNTED_AS_MISSING,
    describe_fault,
    note_set_aside,
    note_zeroed,
    refuse_ambiguous,
    refuse_invalid,
)
from outof.data.engines.lazy import Request
from outof.data.options import CountColumns
from outof.data.rows import Rows
from outof.data.sizes import EXPOSURE, TOTAL
from outof.errors import InputError
from outof.wording import option, quoted


class Counts(NamedTuple):
    """For each row or group: the events, the cases or exposure, and the rows that added to neither."""

    count: FloatArray  # type: ignore[assignment]
    total: FloatArray
    missing: FloatArray


def counts_request(options: CountColumns, keys: Sequence[str]) -> Request:
    """What to ask of an engine, for these counts alone."""
    if options.outcome is not None:
        return Request("tallies", keys, labels=[options.outcome])
    count, size = options.counts.values()
    numbers = [(count, TOTAL), (size, options.size)]
    return Request("sums", keys, numbers, is_bounded=options.failures is None, size=size)


def count_rows(rows: Rows, options: CountColumns, *, continuing: bool = False) -> Counts:
    """What each row adds to its group. Every row adds to the total or to `missing`, or is refused."""
    if options.outcome is None:
        counts = _from_numbers(rows, options)
    else:
        event, blank = read_outcomes(
            rows,
            options.outcome,
            options.event,
            continuing=continuing,
            allow_no_event=options.allow_no_event,
        )
        note_left_out(rows, options, blank, f"no {quoted(options.outcome)}")
        counts = Counts(event, ~blank, blank)
    return Counts(*map(rows.repeated, counts))


def _from_numbers(rows: Rows, options: CountColumns) -> Counts:
    first, second = options.counts.values()
    size, has_total = options.size, options.failures is None
    count = read_numbers(rows, first, options.decimal)
    other = read_numbers(rows, second, options.decimal, whole=size.whole)
    columns = {first: count, second: other}

    def possible(k: FloatArray, m: FloatArray) -> Mask:
        amounts = is_count(k) & size.holds(m)
        return amounts & size.allows(k, m) if has_total else amounts

    usable = possible(count.values, other.values)
    if usable.all():
        return Counts(count.values, other.values if has_total else count.values + other.values, ~usable)

    _refuse_too_large(rows, columns if size.whole else {first: count})
    unknown = count.blank | count.text, other.blank | other.text
    no_total = other.blank if has_total else count.blank & other.blank
    ambiguous = count.text | other.text | ((count.blank | other.blank) & ~no_total)
    if options.missing == "error" and ambiguous.any():
        refuse_ambiguous(rows, columns, ambiguous)
    # A hidden count may stand for zero, but a hidden total cannot.
    skipped = unknown[1] if has_total else unknown[0] & unknown[1]
    if options.missing != "zero":
        skipped = unknown[0] | unknown[1]
    k, m = np.where(unknown[0], 0.0, count.values), np.where(unknown[1], 0.0, other.values)
    invalid = ~skipped & ~possible(k, m)
    if invalid.any() and not options.skip_invalid:
        refuse_invalid(
            rows,
            invalid,
            lambda row: describe_fault(rows, row, [(first, TOTAL, k[row]), (second, size, m[row])]),
        )

    note_left_out(rows, options, skipped & no_total, f"no {quoted(second)}")
    note_left_out(
        rows, options, skipped & ~no_total, f"a blank or text in {quoted(first)} or {quoted(second)}"
    )
    note_left_out(rows, options, invalid, "impossible counts")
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


def note_left_out(rows: Rows, options: CountColumns, left_out: Mask, reason: str) -> None:
    effect = f"added to neither count nor {options.size.name}. {COUNTED_AS_MISSING}"
    note_set_aside(rows, left_out, reason, effect)


def without_unknown(rows: Rows, options: CountColumns, counts: Counts, name: str, unknown: Mask) -> Counts:
    """Refuse, or leave out, the rows with cases whose cell in the column `name` says nothing."""
    unknown = unknown & (counts.total > 0)
    if unknown.any() and options.missing == "error":
        report = rows.report(unknown, lambda row: f"{quoted(name)} is {rows.cell(name, row)}")
        raise InputError(f"{report}\nFill it in, or pass {option('missing', 'skip')} to leave such rows out.")
    return _without(rows, options, counts, unknown, f"no {quoted(name)}")


def without_impossible(
    rows: Rows, options: CountColumns, counts: Counts, name: str, impossible: Mask, why: Callable[[int], str]
) -> Counts:
    """Refuse, or leave out, the rows with cases whose number in the column `name` cannot be."""
    impossible = impossible & (counts.total > 0)
    if impossible.any() and not options.skip_invalid:
        refuse_invalid(
            rows,
            impossible,
            lambda row: f"{quoted(name)} is {rows.cell(name, row, number=True)}, which is {why(row)}",
        )
    return _without(rows, options, counts, impossible, f"an impossible {quoted(name)}")


def only_amounts(rows: Rows, options: CountColumns, counts: Counts, name: str, values: FloatArray) -> Counts:
    """The counts of the rows whose `values` are numbers from 0 up."""
    counts = without_unknown(rows, options, counts, name, np.isnan(values))
    impossible = ~EXPOSURE.holds(values)
    return without_impossible(
        rows, options, counts, name, impossible, lambda row: EXPOSURE.fault(values[row])
    )


def _without(rows: Rows, options: CountColumns, counts: Counts, left_out: Mask, reason: str) -> Counts:
    if not left_out.any():
        return counts
    note_left_out(rows, options, left_out, reason)
    missing = counts.missing + rows.repeated(left_out.astype(float))
    return Counts(counts.count * ~left_out, counts.total * ~left_out, missing)
