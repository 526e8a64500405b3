"""Case mix: reading the count that each row was expected to have, and checking its unit."""

from dataclasses import replace

import numpy as np
import pyarrow.compute as pc

from outof.analyses.rates.options import RatesOptions
from outof.checks import FloatArray
from outof.data.arrays import decoded, holds_any, is_text
from outof.data.clean.counts import Counts, only_amounts, without_impossible
from outof.data.clean.numbers import read_numbers
from outof.data.frames import from_arrow
from outof.data.rows import Rows
from outof.errors import InputError
from outof.notes import note
from outof.wording import option, quoted

_PLURALS = {"count": "counts", "rate": "rates", "percent": "percentages"}
# By how much another unit's log likelihood must be higher to cast doubt on one assumed, or on one stated.
_DOUBTS_ASSUMED, _DOUBTS_STATED = 2.0, 6.0
# Case mix seldom explains a whole table's being off by more than this factor. A rate per 1,000 does.
_FAR_OFF = 5.0


def expected_rows(rows: Rows, options: RatesOptions, name: str, counts: Counts) -> tuple[Counts, FloatArray]:
    """The counts of the rows that have an expectation, and each row's expected count."""
    if options.expected_is_exposure:
        _check_unit(rows, name, counts.count, {"count": counts.total}, "count", [], False, False)
        return counts, counts.total
    values, has_signs = _read(rows, name, options)
    stated = "rate" if options.expected_as == "risk" else options.expected_as
    unit = stated or ("percent" if has_signs else "count" if options.outcome is None else "rate")
    if has_signs and unit != "percent":
        raise InputError(
            f"{rows.source.name}: {quoted(name)} has percent signs. Pass {option('expected_as', 'percent')}."
        )
    counts = only_amounts(rows, options, counts, name, values)
    values = np.where(counts.total > 0, values, 0.0)
    as_rates: FloatArray = values * counts.total
    readings = {"rate": as_rates, "percent": as_rates / 100, "count": rows.repeated(values)}
    most = counts.total * (1 + 1e-12) if options.size.whole else np.inf
    too_high = readings[unit] > most
    rivals = [other for other in readings if other != unit and (readings[other] <= most).all()]
    if not has_signs:
        _check_unit(rows, name, counts.count, readings, unit, rivals, bool(stated), bool(too_high.any()))
    why = f"more events than there are cases, as {option('expected_as', unit)} reads it"
    counts = without_impossible(rows, options, counts, name, too_high, lambda row: why)
    return counts, np.where(too_high, 0.0, readings[unit])


def _read(rows: Rows, name: str, options: RatesOptions) -> tuple[FloatArray, bool]:
    """The column's numbers, and whether they are written with percent signs."""
    column = decoded(rows.column(name))
    has_signs = is_text(column) and holds_any(column, "%")
    if has_signs:
        bare = pc.replace_substring_regex(column, r"\s*%\s*$", "")
        rows = replace(rows, frame=rows.frame.with_columns(from_arrow(name, bare, rows.frame)))
    return read_numbers(rows, name, options.decimal, whole=False).values, has_signs


def _check_unit(
    rows: Rows,
    name: str,
    count: FloatArray,
    readings: dict[str, FloatArray],
    unit: str,
    rivals: list[str],
    is_stated: bool,
    is_impossible: bool,
) -> None:
    """Compare how well each reading of the column fits the counts."""
    used = readings[unit] > 0
    with_events = np.flatnonzero(used & (count > 0))
    count = count[with_events]
    fits = {
        way: (count * np.log(readings[way][with_events])).sum() - readings[way].sum(where=used)
        for way in (unit, *rivals)
    }
    best, seen, expected = max(rivals, key=fits.__getitem__, default=unit), count.sum(), readings[unit].sum()
    found = rows.source.name + (
        f": read as {_PLURALS[unit]}, {quoted(name)} expects {expected:,.1f} events "
        f"where there were {seen:,.0f}."
    )
    if fits[best] - fits[unit] > (_DOUBTS_STATED if is_stated else _DOUBTS_ASSUMED):
        found += f" It fits the rows better as {_PLURALS[best]}, which expect {readings[best].sum():,.1f}."
        if is_impossible:
            raise InputError(f"{found}\nPass {option('expected_as', best)}, or correct the column.")
        if not is_stated:
            choices = f"{option('expected_as', best)} or {option('expected_as', unit)}"
            raise InputError(f"{found}\nPass {choices} to say which it holds.")
        template = "{found} If that is what it holds, pass {remedy:option}."
        note("expected_unit", template, found=found, remedy=("expected_as", best))
    elif max(seen, expected) > _FAR_OFF * (min(seen, expected) + 2) and not is_impossible:
        note("expected_far_off", "{found} Check its unit, and {@expected_as}.", found=found)
