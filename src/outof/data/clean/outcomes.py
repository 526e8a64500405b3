"""Reading one outcome per row: did the event happen?"""

import math

import numpy as np

from outof.checks import Mask
from outof.data.arrays import as_text, distinct
from outof.data.clean.numbers import BLANKS, parse_number, plain
from outof.data.names import nearest
from outof.data.rows import Rows
from outof.errors import InputError
from outof.notes import note
from outof.wording import option, quoted, quoted_list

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
        # One label alone, or one more day's rows, may well lack the event. Otherwise it is a slip.
        is_slip = len(others) > 1 and (not continuing or nearest(event, list(others.values())))
        if is_slip and not allow_no_event:
            raise InputError(
                f"{absent}\nPass one of those as {option('event')}. If the label is right and it has not "
                f"happened yet, pass {option('allow_no_event', True)}."
            )
        note("no_event", "{absent} Every count is 0.", absent=absent, event=str(event))
    elif event is not None and len(others) > 1:
        template = "{column:q}: {event:q} is the event, and {others:q} all count as no event."
        note("other_outcomes", template, column=name, event=str(event), others=sorted(others.values()))
    return is_event[positions], is_blank[positions]
