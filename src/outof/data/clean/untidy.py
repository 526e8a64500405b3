"""What every table function says of the rows that it refuses or sets aside."""

from collections.abc import Callable, Sequence
from typing import NoReturn

import numpy as np

from outof.checks import Mask
from outof.data.arrays import as_text
from outof.data.clean.numbers import Numbers
from outof.data.sizes import Size
from outof.data.sources import Rows
from outof.errors import InputError
from outof.notes import is_quiet, tell
from outof.wording import counted, listed, option, quoted

COUNTED_AS_MISSING = 'The column "missing" counts such rows.'
_ROWS_NAMED = 5


def note_set_aside(rows: Rows, chosen: Mask, reason: str, effect: str) -> None:
    """Say that some rows `with` a reason had an effect, and on a second line which they are."""
    number = rows.how_many(chosen)
    if not number or is_quiet():
        return
    message = f"{rows.source.name}: {counted(number, 'row')} with {reason} {effect}"
    if places := rows.places(chosen, _ROWS_NAMED):
        message += f"\nSee {places}{', among others' * (number > _ROWS_NAMED)}."
    tell(message)


def note_zeroed(rows: Rows, zeroed: Mask) -> None:
    if number := rows.how_many(zeroed):
        tell(f"{rows.source.name}: a blank or text was taken for 0 in {counted(number, 'row')}.")


def refuse_ambiguous(rows: Rows, columns: dict[str, Numbers], ambiguous: Mask) -> NoReturn:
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
    examples = f" ({listed(map(quoted, texts), len(texts), most=4)})" if texts else ""
    raise InputError(
        f"{rows.report(ambiguous, fault)}\nA blank or text{examples} may mean zero or hide a count. Pass "
        f"{option('missing', 'skip')} to leave such rows out, "
        f"or {option('missing', 'zero')} to count them as 0."
    )


def refuse_invalid(rows: Rows, invalid: Mask, fault: Callable[[int], str]) -> NoReturn:
    advice = f"Correct them, or pass {option('skip_invalid', True)} to set them aside."
    raise InputError(f"{rows.report(invalid, fault)}\n{advice}")


def describe_fault(rows: Rows, row: int, amounts: Sequence[tuple[str, Size, float]]) -> str:
    """Why a row's numbers, each given with its column and kind, cannot be so."""
    cells = [f"{quoted(name)} is {rows.cell(name, row, number=True)}" for name, _, _ in amounts]
    for cell, (_, size, value) in zip(cells, amounts, strict=True):
        if np.isnan(value):
            return f"{cell}, which does not fit the column's decimal mark (see {option('decimal')})"
        if not size.holds(value):
            return f"{cell}, which is {size.fault(value)}"
    return " but ".join(cells)
