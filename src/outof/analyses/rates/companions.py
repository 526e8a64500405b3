"""Columns that a row's counts cannot be used without, such as its weight or its expected count."""

from collections.abc import Callable

import numpy as np

from outof.checks import Mask
from outof.data.clean.counts import Counting, Counts, note_left_out
from outof.data.clean.untidy import refuse_invalid
from outof.data.sizes import EXPOSURE
from outof.data.sources import Rows
from outof.errors import InputError
from outof.wording import option, quoted


def without_unknown(rows: Rows, counting: Counting, counts: Counts, name: str, unknown: Mask) -> Counts:
    """Refuse, or leave out, the rows with cases whose cell in the column `name` says nothing."""
    unknown = unknown & (counts.total > 0)
    if unknown.any() and counting.missing not in ("skip", "zero"):
        report = rows.report(unknown, lambda row: f"{quoted(name)} is {rows.cell(name, row)}")
        raise InputError(f"{report}\nFill it in, or pass {option('missing', 'skip')} to leave such rows out.")
    return _without(rows, counting, counts, unknown, f"no {quoted(name)}")


def without_impossible(
    rows: Rows, counting: Counting, counts: Counts, name: str, impossible: Mask, why: Callable[[int], str]
) -> Counts:
    """Refuse, or leave out, the rows with cases whose number in the column `name` cannot be."""
    impossible = impossible & (counts.total > 0)
    if impossible.any() and not counting.skip_invalid:
        refuse_invalid(
            rows,
            impossible,
            lambda row: f"{quoted(name)} is {rows.cell(name, row, number=True)}, which is {why(row)}",
        )
    return _without(rows, counting, counts, impossible, f"an impossible {quoted(name)}")


def only_amounts(rows: Rows, counting: Counting, counts: Counts, name: str, values: np.ndarray) -> Counts:
    """The counts of the rows whose `values` are numbers from 0 up."""
    counts = without_unknown(rows, counting, counts, name, np.isnan(values))
    impossible = ~EXPOSURE.holds(values)
    return without_impossible(
        rows, counting, counts, name, impossible, lambda row: EXPOSURE.fault(values[row])
    )


def _without(rows: Rows, counting: Counting, counts: Counts, left_out: Mask, reason: str) -> Counts:
    if not left_out.any():
        return counts
    note_left_out(rows, counting, left_out, reason)
    missing = counts.missing + rows.repeated(left_out.astype(float))
    return Counts(counts.count * ~left_out, counts.total * ~left_out, missing)
