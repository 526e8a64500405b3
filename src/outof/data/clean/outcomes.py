"""Reading one outcome per row: did the event happen?"""

import math

import numpy as np

from outof.checks import Mask
from outof.data.arrays import as_text, distinct
from outof.data.clean.numbers import BLANKS, parse_number, plain
from outof.data.names import nearest
from outof.data.sources import Rows
from outof.errors import InputError
from outof.notes import tell
from outof.wording import listed, option, quoted

_TRUTHS = dict.fromkeys(["true", "t", "yes", "y"], 1.0) | dict.fromkeys(["false", "f", "no", "n"], 0.0)


def meaning_of(label: str | None) -> str | float:
    """What a label says, so that `Yes`, `y`, `1` and `1.0` are one outcome."""
    cell = plain(label)
    if cell in _TRUTHS:
        return _TRUTHS[cell]
    number = parse_number(cell.replace(",", "."), ".")
    return cell if math.isnan(number) else number


def read_outcomes(
    rows: Rows, name: str, event: object, *, continuing: bool, allow_no_event: bool
) -> tuple[Mask, Mask]:
    """Which rows hold the event, and which hold no outcome. `continuing` rows add to an earlier result."""
    labels, positions = distinct(rows.column(name))
    texts = as_text(labels).to_pylist()
    meanings = [meaning_of(text) for text in texts]
    wanted = 1.0 if event is None else meaning_of(str(event))
    is_event = np.array([meaning == wanted for meaning in meanings], bool)
    is_blank = np.array([meaning in BLANKS for meaning in meanings], bool) & ~is_event
    seen = {
        meaning: text for meaning, text, blank in zip(meanings, texts, is_blank, strict=True) if not blank
    }
    others = {meaning: text for meaning, text in seen.items() if meaning != wanted}
    column = f"{quoted(name)} holds {_listed(seen)}"

    if event is None and others.keys() - {0.0}:
        unknown = np.array([meaning not in (0.0, 1.0) for meaning in meanings]) & ~is_blank
        row = int(np.argmax(unknown[positions]))
        raise InputError(
            f"{rows.place(row)}: {quoted(name)} is {rows.cell(name, row)}, which is not 1/0, true/false or "
            f"yes/no. {column}.\nPass {option('event', 'LABEL')} to say which label counts."
        )
    if event is not None and others and wanted not in seen and not {wanted, *others} <= {0.0, 1.0}:
        absent = f"{rows.source.name}: no row has the event {quoted(event)}; {column}."
        # One label alone, or one more day's rows, may well lack the event. Otherwise it is a slip.
        is_slip = len(others) > 1 and (not continuing or nearest(event, list(others.values())))
        if is_slip and not allow_no_event:
            raise InputError(
                f"{absent}\nPass one of those as {option('event')}. If the label is right and it has not "
                f"happened yet, pass {option('allow_no_event', True)}."
            )
        tell(f"{absent} Every count is 0.")
    elif len(others) > 1:
        tell(f"{quoted(name)}: {quoted(event)} is the event, and {_listed(others)} all count as no event.")
    return is_event[positions], is_blank[positions]


def _listed(labels: dict[str | float, str]) -> str:
    return listed(map(quoted, sorted(labels.values())), len(labels))
