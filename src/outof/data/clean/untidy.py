"""What every table function says of the rows that it refuses or sets aside."""

from collections.abc import Callable, Sequence
from typing import NoReturn

import numpy as np

from outof.checks import Mask
from outof.data.arrays import as_text
from outof.data.clean.numbers import Numbers
from outof.data.rows import Rows
from outof.data.sizes import Size
from outof.errors import InputError
from outof.notes import is_quiet, note
from outof.wording import option, quoted, quoted_list

COUNTED_AS_MISSING = 'The column "missing" counts such rows.'
_ROWS_NAMED = 5


def note_set_aside(rows: Rows, chosen: Mask, reason: str, effect: str) -> None:
    """Say that some rows `with` a reason had an effect, and on a second line which they are."""
    number = rows.how_many(chosen)
    if not number or is_quiet():
        return
    places = rows.places(chosen, _ROWS_NAMED)
    template = "{table}: {rows:row|rows} with {reason} {effect}"
    template += f"\nSee {{places:;}}{', among others' * (number > _ROWS_NAMED)}." * bool(places)
    note(
        "rows_set_aside",
        template,
        table=rows.source.name,
        rows=number,
        reason=reason,
        effect=effect,
        places=places,
    )


def note_zeroed(rows: Rows, zeroed: Mask) -> None:
    if number := rows.how_many(zeroed):
        template = "{table}: a blank or text was taken for 0 in {rows:row|rows}."
        note("blanks_as_zero", template, table=rows.source.name, rows=number)


def refuse_ambiguous(rows: Rows, columns: dict[str, Numbers], ambiguous: Mask, more: str = "") -> NoReturn:
    def fault(row: int) -> str:
        return " and ".join(
            f"{quoted(name)} is {rows.cell(name, row, number=not np.isnan(numbers.values[row]))}"
            for name, numbers in columns.items()
        )

    texts = {
        text: None
        for name, numbers in columns.items()
        for text in as_text(rows.column(name).filter(numbers.text)).unique().to_pylist()
    }
    examples = f" ({quoted_list(list(texts), most=4)})" if texts else ""
    raise InputError(
        f"{rows.report(ambiguous, fault)}\nA blank or text{examples} may mean zero or hide a count. Pass "
        f"{option('missing', 'skip')} to leave such rows out, "
        f"or {option('missing', 'zero')} to count them as 0.{more}"
    )


def refuse_invalid(rows: Rows, invalid: Mask, fault: Callable[[int], str], more: str = "") -> NoReturn:
    advice = f"Correct them, or pass {option('skip_invalid', True)} to set them aside."
    raise InputError(f"{rows.report(invalid, fault)}\n{advice}{more}")


def describe_fault(rows: Rows, row: int, amounts: Sequence[tuple[str, Size, float]]) -> str:
    """Why a row's numbers, each given with its column and kind, cannot be so."""
    cells = [f"{quoted(name)} is {rows.cell(name, row, number=True)}" for name, _, _ in amounts]
    for cell, (_, size, value) in zip(cells, amounts, strict=True):
        if np.isnan(value):
            return f"{cell}, which does not fit the column's decimal mark (see {option('decimal')})"
        if not size.holds(value):
            return f"{cell}, which is {size.fault(value)}"
    return " but ".join(cells)
