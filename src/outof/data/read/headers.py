"""The rules for a header and the rows below it, in a text file or a sheet."""

from collections import Counter
from collections.abc import Iterable, Sequence
from functools import reduce

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from outof.checks import Mask
from outof.data.arrays import as_mask
from outof.data.names import matches
from outof.data.read.parts import Remark
from outof.errors import InputError
from outof.notes import note
from outof.wording import Private, quoted

HEADER_AGAIN = Remark(
    "header_repeated", "{file}: the header comes again in {rows:row|rows}, left out of the counts."
)


def note_skipped(name: Private, above: Iterable[str], header_line: int) -> None:
    skipped = [text for text in above if text and not text.lower().startswith(("#", "sep="))]
    if skipped:
        note(
            "lines_above_header",
            "{file}: the header is row {header}. Left out above it: {lines:line|lines}{example}.",
            file=name,
            header=header_line,
            lines=len(skipped),
            example=Private(f", starting {quoted(skipped[0])}"),
        )


def column_names(name: str, titles: Sequence[str | None], wanted: Sequence[str]) -> list[str]:
    """A distinct name for each column. One that is asked for must have been distinct already."""
    given = [title or f"column {at}" for at, title in enumerate(titles, 1)]
    for column in wanted:
        found = matches(column, given)
        if len(found) > len(set(found)):
            raise InputError(f"{name} has {len(found)} columns named {quoted(column)}. Rename all but one.")
    seen: Counter[str] = Counter()
    names, taken = [], set(given)
    for title in given:
        unique = title
        while unique in seen or (unique != title and unique in taken):
            seen[title] += 1
            unique = f"{title} ({seen[title]})"
        seen[unique] += 1
        names.append(unique)
    return names


def empty_rows(columns: Sequence[pa.Array]) -> Mask:
    if not all(column.null_count for column in columns):
        return np.zeros(len(columns[0]), bool)
    return as_mask(reduce(pc.and_, (column.is_null() for column in columns)))


def header_rows(columns: Sequence[pa.Array], titles: Sequence[str | None]) -> Mask:
    """The rows that are the header again, as when files are joined end to end."""
    repeats = np.ones(len(columns[0]), bool)
    for column, title in zip(columns, titles, strict=True):
        if title is not None and repeats.any():
            repeats &= as_mask(pc.equal(column, title))
    return repeats


def can_repeat(titles: Sequence[str | None]) -> bool:
    """With one column, a label may well be the column's name."""
    return sum(title is not None for title in titles) > 1
