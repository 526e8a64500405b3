"""The rules that turn each row, of counts or of one outcome, into a count and a total or exposure."""

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from outof.checks import LARGEST_COUNT, FloatArray, Integers, Mask
from outof.data.arrays import as_text, distinct
from outof.data.clean.hidden import find_hidden
from outof.data.clean.numbers import BLANKS, Numbers, parse_number, plain, read_numbers
from outof.data.clean.untidy import (
    COUNTED_AS_MISSING,
    describe_fault,
    note_set_aside,
    note_zeroed,
    refuse_ambiguous,
    refuse_invalid,
)
from outof.data.engines.lazy import Request
from outof.data.names import nearest
from outof.data.options import CountColumns, PublishedCounts
from outof.data.rows import Rows
from outof.data.sizes import EXPOSURE, FRACTIONAL_TOTAL, TOTAL, Size
from outof.errors import InputError
from outof.notes import note
from outof.wording import option, quoted, quoted_list

_TRUTHS = dict.fromkeys(["true", "t", "yes", "y"], 1.0) | dict.fromkeys(["false", "f", "no", "n"], 0.0)
# The rows that are tested at once: few enough to stay in the processor's cache through all the tests.
_BLOCK = 2**15


class Counts(NamedTuple):
    """For each row or group: the events, the cases or exposure, and the rows that added to neither."""

    count: FloatArray  # type: ignore[assignment]
    total: FloatArray
    missing: FloatArray


def refuse_shared_column(options: CountColumns) -> None:
    """The options must spell their columns as the table does."""
    if len(set(names := list(options.counts.values()))) < len(names):
        both = " and ".join(map(option, options.counts))
        raise InputError(f"{both} both name the column {quoted(names[0])}. Give each its own.")


def counts_request(options: CountColumns, keys: Sequence[str]) -> Request:
    """What to ask of an engine, for these counts alone."""
    if options.outcome is not None:
        return Request("tallies", keys, labels=[options.outcome])
    count, size = options.counts.values()
    numbers = list(zip((count, size), _kinds(options), strict=True))
    return Request("sums", keys, numbers, is_bounded=options.failures is None, size=size)


def _kinds(options: CountColumns) -> tuple[Size, Size]:
    """What the two columns of numbers may hold. The second also says which counts it allows."""
    if isinstance(options, PublishedCounts) and options.fractional:
        return EXPOSURE, FRACTIONAL_TOTAL if options.size.whole else EXPOSURE
    return TOTAL, options.size


def count_rows(rows: Rows, options: CountColumns, *, continuing: bool = False) -> Counts:
    """What each row adds to its group. Every row adds to the total or to `missing`, or is refused."""
    if options.outcome is None:
        count, total, missing = _from_numbers(rows, options)
        return Counts(rows.repeated(count), rows.repeated(total), rows.repeated(missing))
    event, blank = _read_outcomes(rows, options.outcome, options, continuing)
    note_left_out(rows, options, blank, f"no {quoted(options.outcome)}")
    return Counts(*map(rows.repeated, (event, ~blank, blank)))


def _from_numbers(rows: Rows, options: CountColumns) -> tuple[FloatArray, FloatArray, Mask]:
    first, second = options.counts.values()
    (kind, size), has_total = _kinds(options), options.failures is None
    count = read_numbers(rows, first, options.decimal, whole=kind.whole)
    other = read_numbers(rows, second, options.decimal, whole=size.whole)
    columns = {first: count, second: other}

    def possible(k: FloatArray, m: FloatArray) -> Mask:
        amounts = kind.holds(k) & size.holds(m)
        return amounts & size.allows(k, m) if has_total else amounts

    none, starts = np.zeros(len(count.values), bool), range(0, len(count.values), _BLOCK)
    if all(possible(count.values[at : at + _BLOCK], other.values[at : at + _BLOCK]).all() for at in starts):
        return count.values, other.values if has_total else count.values + other.values, none

    _refuse_too_large(rows, columns if size.whole else {first: count})
    absent = unsized = none
    if isinstance(options, PublishedCounts) and options.hidden is not None:
        # A hidden count adds only its cases here. What it may add to the count is the analysis's to work out.
        most, absent = find_hidden(rows, first, count, options.hidden)
        is_hidden, has_size = ~np.isnan(most), ~(other.blank | other.text)
        count = Numbers(
            np.where(is_hidden, 0, count.values), count.blank & ~is_hidden, count.text & ~is_hidden
        )
        unsized = is_hidden & ~has_size
    unknown = count.blank | count.text, other.blank | other.text
    no_total = other.blank if has_total else count.blank & other.blank
    ambiguous = count.text | other.text | ((count.blank | other.blank) & ~no_total)
    ambiguous &= ~(absent | unsized)
    if options.missing == "error" and ambiguous.any():
        may_hide = isinstance(options, PublishedCounts) and options.hidden is None and has_total
        advice = f" In rates, {option('hidden')} says below which number counts were hidden." * may_hide
        refuse_ambiguous(rows, columns, ambiguous, advice)
    # A hidden count may stand for zero, but a hidden total cannot.
    skipped = unknown[1] if has_total else unknown[0] & unknown[1]
    if options.missing != "zero":
        skipped = unknown[0] | unknown[1]
    skipped = skipped | absent
    k, m = np.where(unknown[0], 0.0, count.values), np.where(unknown[1], 0.0, other.values)
    invalid = ~skipped & ~possible(k, m)
    if invalid.any() and not options.skip_invalid:
        refuse_invalid(
            rows,
            invalid,
            lambda row: describe_fault(rows, row, [(first, kind, k[row]), (second, size, m[row])]),
            _advice_on_fractions(options, k[invalid], m[invalid]),
        )

    note_left_out(rows, options, absent & ~no_total, f"no {quoted(first)}")
    note_left_out(rows, options, unsized, f"a hidden count and no {quoted(second)}")
    note_left_out(rows, options, skipped & no_total & ~unsized, f"no {quoted(second)}")
    note_left_out(
        rows,
        options,
        skipped & ~(no_total | unsized | absent),
        f"a blank or text in {quoted(first)} or {quoted(second)}",
    )
    note_left_out(rows, options, invalid, "impossible counts")
    left_out = skipped | invalid
    note_zeroed(rows, ambiguous & ~left_out)
    k[left_out] = m[left_out] = 0
    return k, m if has_total else k + m, left_out


def _advice_on_fractions(options: CountColumns, count: FloatArray, other: FloatArray) -> str:
    has_fractions = (count != np.floor(count)) | ((other != np.floor(other)) & options.size.whole)
    if isinstance(options, PublishedCounts) and not options.fractional and has_fractions.any():
        return f" If they need not be whole, rates accepts them with {option('fractional', True)}."
    return ""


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
    effect = f"did not add to the count or the {options.size.name}. {COUNTED_AS_MISSING}"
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


def meaning_of(label: str | None) -> str | float:
    """What a label says, so that `Yes`, `y`, `1` and `1.0` are one outcome."""
    cell = plain(label)
    if cell in _TRUTHS:
        return _TRUTHS[cell]
    number = parse_number(cell.replace(",", "."), ".")
    return cell if math.isnan(number) else number


def _read_outcomes(rows: Rows, name: str, options: CountColumns, continuing: bool) -> tuple[Mask, Mask]:
    """Which rows hold the event, and which hold no outcome. `continuing` rows add to an earlier result."""
    (labels, positions), event = _outcomes(rows.column(name)), options.event
    # The labels of a table's other parts come after those of these rows.
    texts = [
        text for each in (labels, rows.all_labels.get(name, labels[:0])) for text in as_text(each).to_pylist()
    ]
    meanings = [meaning_of(text) for text in texts]
    wanted = 1.0 if event is None else meaning_of(str(event))
    is_event = np.array([meaning == wanted for meaning in meanings], bool)
    is_blank = np.array([meaning in BLANKS for meaning in meanings], bool) & ~is_event
    seen = {
        meaning: text for meaning, text, blank in zip(meanings, texts, is_blank, strict=True) if not blank
    }
    others = {meaning: text for meaning, text in seen.items() if meaning != wanted}
    column = f"{quoted(name)} holds {quoted_list(sorted(seen.values()))}"

    unknown = np.array([meaning not in (0.0, 1.0) for meaning in meanings], bool) & ~is_blank
    if event is None and unknown[: len(labels)].any():
        row = int(np.argmax(unknown[positions]))
        raise InputError(
            f"{rows.place(row)}: {quoted(name)} is {rows.cell(name, row)}, which is not 1/0, true/false or "
            f"yes/no. {column}.\nPass {option('event', 'LABEL')} to say which label counts."
        )
    if event is not None and others and wanted not in seen and not {wanted, *others} <= {0.0, 1.0}:
        absent = rows.source.name + f": no row has the event {quoted(event)}; {column}."
        # One more day's rows may well lack the event. Otherwise it is a slip.
        is_slip = not continuing or nearest(event, list(others.values()))
        if is_slip and not options.allow_no_event:
            raise InputError(
                f"{absent}\nPass one of those as {option('event')}. If the label is right and it has not "
                f"happened yet, pass {option('allow_no_event', True)}."
            )
        note("no_event", "{absent} Every count is 0.", absent=absent, event=str(event))
    elif event is not None and len(others) > 1:
        template = "{column:q}: {event:q} is the event, and {others:q} all count as no event."
        note("other_outcomes", template, column=name, event=str(event), others=sorted(others.values()))
    blank = is_blank.take(positions) if is_blank.any() else np.zeros(len(positions), bool)
    return is_event.take(positions), blank


def _outcomes(column: pa.Array) -> tuple[pa.Array, Integers]:
    """As `distinct`. Two neighbouring whole numbers, as 0 and 1 are, need no hashing."""
    is_whole = pa.types.is_integer(column.type) or pa.types.is_boolean(column.type)
    if is_whole and len(column) and not column.null_count:
        values = column.to_numpy(zero_copy_only=False)
        if int(high := values.max()) - int(low := values.min()) == 1:
            return pa.array(np.array([low, high])), (values == high).view(np.uint8)
    return distinct(column)
