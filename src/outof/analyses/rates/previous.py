"""Reading an earlier result back, so that new rows can be added to it."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from outof.analyses.rates.options import RatesOptions
from outof.checks import FloatArray, Mask, is_count
from outof.data.aggregate.aggregates import Aggregates
from outof.data.aggregate.results import not_a_result, refuse_finer
from outof.data.arrays import as_text, holds_any
from outof.data.clean.numbers import read_numbers
from outof.data.frames import select
from outof.data.names import find_column, folded, matches
from outof.data.rows import Rows
from outof.data.sizes import EXPOSURE, TOTAL, Size
from outof.data.sources import Source
from outof.errors import InputError
from outof.wording import option, quoted


def earlier_sums(source: Source, keys: Sequence[str], options: RatesOptions) -> Aggregates:
    """The keys, the counts and any expected counts of an earlier result, without its estimates."""
    names, size = source.names, options.size
    _require_kind(source, names, size)
    found = [find_column(key, names, source.name) for key in keys]
    wanted = ["count", size.name, "missing"] if matches("missing", names) else ["count", size.name]
    columns = [find_column(name, names, source.name) for name in wanted]
    expected = _expected_columns(source, names, options)
    rows = Rows(source, source.collect(found + columns + expected), found)
    count, total = (
        read_numbers(rows, name, None).values
        if whole and not options.fractional
        else _fractions(rows, name, options)
        for name, whole in zip(columns, (True, size.whole), strict=False)
    )
    missing = read_numbers(rows, columns[2], None).values if columns[2:] else np.zeros(len(count))
    sums = {"expected": _fractions(rows, expected[0], options)} if expected else {}
    is_amount = EXPOSURE.holds if options.fractional else is_count
    sound = (
        is_amount(count)
        & is_count(missing)
        & (is_amount if size.whole else size.holds)(total)
        & size.allows(count, total)
    )
    for values in sums.values():
        sound &= EXPOSURE.holds(values)
    _require_sound(rows, columns + expected, sound)
    sums |= {"count": count, "total": total, "missing": missing}
    groups = Aggregates(select(rows.frame, found), sums).pooled()
    refuse_finer(source, columns[0], found, has_merged=len(groups) < len(count))
    return groups


def _expected_columns(source: Source, names: Sequence[str], options: RatesOptions) -> list[str]:
    has_expected = matches("expected", names) and matches("ratio", names)
    if options.expected is None:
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
    for pair, made_with in ((("count", "count_upper"), "hidden"), (("adjusted", "adjusted_lower"), "adjust")):
        if pair in pairwise(plain):
            raise InputError(
                f"{source.name} was made with {option(made_with)}, so it cannot be added to. Run on all the "
                f"rows at once, without {option('previous')}."
            )
    # A key may have the name of the other kind. The result's own column comes straight after its count.
    if other.name in plain and (size.name not in plain or ("count", other.name) in pairwise(plain)):
        raise InputError(
            f"{source.name} has counts with {quoted(other.name)}, but the new rows have counts with "
            f"{quoted(size.name)}, and the two cannot be added. Pass a result of the same kind as "
            f"{option('previous')}."
        )


def _fractions(rows: Rows, name: str, options: RatesOptions) -> FloatArray:
    # A result's 1.125 has a decimal point. Only one that a spreadsheet saved again can be in doubt.
    decimal = options.decimal if holds_any(as_text(rows.column(name)), ",") else "."
    return read_numbers(rows, name, decimal, whole=False).values


def _require_sound(rows: Rows, columns: Sequence[str], sound: Mask) -> None:
    """A result never holds such rows, so the options that forgive them in new rows do not apply."""

    def fault(row: int) -> str:
        return ", ".join(f"{quoted(name)} is {rows.cell(name, row, number=True)}" for name in columns)

    if not sound.all():
        raise not_a_result(rows.report(~sound, fault))
