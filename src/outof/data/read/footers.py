"""Notes below a table: where they start, in a text file or a sheet."""

import re
from collections.abc import Sequence

from outof.data.read.parts import Remark

# How many rows at the end are searched.
FOOTER_SEARCH = 500
NOTES_BELOW = Remark("notes_below", "{file}: left out below the table, as notes: {rows:line|lines}.")

NUMBER = re.compile(r"[-+]?[\d.,]*\d")
_HEADING = re.compile(
    r"((data )?sources?|(foot)?notes?|quelle|fuente|fonte|bron|generated|exported|copyright)\b[^:]{0,20}:"
    r"|(foot)?notes$|-{3,}|_{3,}|\u00a9",
    re.IGNORECASE,
)
_MARKED = re.compile(
    r"#|[*\u2020\u2021\u00b9\u00b2\u00b3\u2074-\u2079]+ ?\w|[(\[]\w{1,2}[)\]] |\(\d+ rows?\b"
)
# After an empty row, so many words are a sentence, and not the label of a row that was cut short.
_SENTENCE = 4


def footer_length(rows_upwards: Sequence[Sequence[str]], width: int) -> int:
    """How many of a table's last rows, given from the last upwards, are notes.

    Notes start with a mark or a word such as "Source:", or with a sentence after an empty row, and no row of
    data follows. So a row that was cut short is never taken for one.
    """
    length, after_gap = 0, False
    for seen, row in enumerate(rows_upwards, 1):
        filled = [cell.strip() for cell in row if cell.strip()]
        if not filled:
            length = seen if after_gap else length
            continue
        if is_data(row, width):
            break
        after_gap = len(" ".join(filled).split()) >= _SENTENCE
        if _HEADING.match(filled[0]) or _MARKED.match(filled[0]):
            length = seen
    return length if width > 1 else 0


def is_data(row: Sequence[str], width: int) -> bool:
    filled = [cell.strip() for cell in row if cell.strip()]
    if len(filled) == 1:
        return bool(NUMBER.fullmatch(filled[0]))
    has_number, is_full = any(map(NUMBER.fullmatch, filled[1:])), len(row) >= width
    if filled and _HEADING.match(filled[0]):
        return has_number and len(filled) >= width
    return bool(filled) and (has_number or is_full)
