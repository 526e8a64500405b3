"""Reading an earlier result back, so that new rows can be added to it."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from outof.checks import Mask, is_count
from outof.data.aggregate.aggregates import Groups, pool
from outof.data.arrays import as_text, holds_any
from outof.data.clean.counts import Counting, Counts
from outof.data.clean.numbers import read_numbers
from outof.data.frames import column_names, in_memory, select, with_index_as_columns
from outof.data.names import find_column, folded, matches
from outof.data.opening import not_a_result
from outof.data.sizes import EXPOSURE, TOTAL, Size
from outof.data.sources import Rows, Source
from outof.errors import InputError
from outof.wording import option, quoted


def earlier_groups(source: Source, keys: Sequence[str], counting: Counting) -> Groups:
    """The keys, the counts and any expected counts of an earlier result, without its estimates."""
    frame, size = with_index_as_columns(source.frame), counting.size
    names = column_names(frame)
    _require_kind(source, names, size)
    found = [find_column(key, names, source.name) for key in keys]
    wanted = ["count", size.name, "missing"] if matches("missing", names) else ["count", size.name]
    columns = [find_column(name, names, source.name) for name in wanted]
    expected = _expected_columns(source, names, counting)
    rows = Rows(source, in_memory(select(frame, found + columns + expected)), found)
    count, *others = (read_numbers(rows, name, None).values for name in (columns[0], *columns[2:]))
    missing = others[0] if others else np.zeros(len(count))
    total = (
        read_numbers(rows, columns[1], None).values if size.whole else _fractions(rows, columns[1], counting)
    )
    sums = {"expected": _fractions(rows, expected[0], counting)} if expected else {}
    sound = is_count(count) & is_count(missing) & size.holds(total) & size.allows(count, total)
    for values in sums.values():
        sound &= EXPOSURE.holds(values)
    _require_sound(rows, columns + expected, sound)
    groups = pool(Groups(select(rows.frame, found), Counts(count, total, missing), sums))
    # A result's keys are the columns before its count.
    finer = [name for name in names[: names.index(columns[0])] if name not in found]
    if finer and len(groups.counts.count) < len(count):
        raise InputError(
            f"{source.name} is also divided by {', '.join(map(quoted, finer))}, which adding to it would "
            f"lose. Name the same keys in {option('by')}, or first pool it in a run of its own."
        )
    return groups


def _expected_columns(source: Source, names: Sequence[str], counting: Counting) -> list[str]:
    has_expected = matches("expected", names) and matches("ratio", names)
    if counting.expected is None:
        if has_expected:
            raise InputError(
                f"{source.name} was made with {option('expected')}, and adding to it without would lose its "
                'expected counts. Pass that option again, or remove its column "expected".'
            )
        return []
    if not has_expected:
        raise InputError(
            f"{source.name} was made without {option('expected')}, so what was expected of its cases is "
            "unknown. Make it again with that option."
        )
    return [find_column("expected", names, source.name)]


def _require_kind(source: Source, names: Sequence[str], size: Size) -> None:
    other = TOTAL if size is EXPOSURE else EXPOSURE
    plain = [folded(name) for name in names]
    if ("missing", "effective_count") in pairwise(plain):
        raise InputError(
            f"{source.name} was made with {option('weight')} or {option('cluster')}, and effective counts "
            f"cannot be added up. Run on all the rows at once, without {option('previous')}."
        )
    # A key may have the name of the other kind. The result's own column comes straight after its count.
    if other.name in plain and (size.name not in plain or ("count", other.name) in pairwise(plain)):
        raise InputError(
            f"{source.name} has counts with {quoted(other.name)}, but the new rows have counts with "
            f"{quoted(size.name)}, and the two cannot be added. Pass a result of the same kind as "
            f"{option('previous')}."
        )


def _fractions(rows: Rows, name: str, counting: Counting) -> np.ndarray:
    # A result's 1.125 has a decimal point. Only one that a spreadsheet saved again can be in doubt.
    decimal = counting.decimal if holds_any(as_text(rows.column(name)), ",") else "."
    return read_numbers(rows, name, decimal, whole=False).values


def _require_sound(rows: Rows, columns: Sequence[str], sound: Mask) -> None:
    """A result never holds such rows, so the options that forgive them in new rows do not apply."""

    def fault(row: int) -> str:
        return ", ".join(f"{quoted(name)} is {rows.cell(name, row, number=True)}" for name in columns)

    if not sound.all():
        raise not_a_result(rows.report(~sound, fault))
