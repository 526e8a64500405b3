"""The header of a text file or a sheet: finding it and its separator, and the rules for the rows below."""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import partial, reduce
from itertools import islice, pairwise
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from outof.checks import Mask
from outof.data.arrays import as_mask
from outof.data.names import folded, matches
from outof.data.read.footers import NUMBER, footer_length
from outof.data.read.parts import Remark
from outof.errors import InputError
from outof.notes import note
from outof.wording import Private, quoted

_SEPARATORS = ",\t;|"
# How many lines are searched for the header.
HEADER_SEARCH = 200

_DECLARED = re.compile(r'"?sep=([^\r\n"])"?[,;\t ]*$', re.IGNORECASE)
_MOST_STACKED = 4
HEADER_AGAIN = Remark(
    "header_repeated", "{file}: the header comes again in {rows:row|rows}, left out of the counts."
)


class Record(NamedTuple):
    """One row of cells, and the first and last of its lines, counted from 1."""

    cells: list[str]
    line: int
    last_line: int

    @property
    def filled(self) -> int:
        return sum(map(bool, map(str.strip, self.cells)))


class Layout(NamedTuple):
    separator: str
    header: Record


def find_layout(head: Sequence[str], wanted: Sequence[str]) -> Layout:
    """The layout whose header is the first line to hold the wanted columns, or else the likeliest one."""
    declared = _DECLARED.match(head[0].rstrip("\r\n"))
    separators = declared[1] if declared and declared[1].isascii() else _SEPARATORS
    first = 1 if declared and len(head) > 1 else 0
    names = {folded(name) for name in wanted}
    top = max(
        (Layout(mark, next(_records(head, first, mark))) for mark in separators), key=partial(_merit, names)
    )
    if names and _merit(names, top)[0] == len(names) and top.header.filled == len(top.header.cells):
        return top
    # Marks that never occur all give the same table, in which the first of them wins every tie.
    text = "".join(head[first:])
    spare = [mark for mark in separators if mark not in text][1:]
    tables = {mark: list(_records(head, first, mark)) for mark in separators if mark not in spare}
    separator, header = top if names and _merit(names, top)[0] == len(names) else _best(tables, names)
    return Layout(separator, _stacked(tables[separator], header))


def find_header(records: Sequence[Record], wanted: Sequence[str]) -> Record:
    """The same for a sheet, whose cells are apart already."""
    return _stacked(records, _best({"": records}, {folded(name) for name in wanted}).header)


def _stacked(records: Sequence[Record], header: Record) -> Record:
    """The header with the rows above and below it that complete its titles, as one record."""
    by_line, rows = {record.line: record for record in records}, [header]
    while len(rows) < _MOST_STACKED and (below := by_line.get(rows[-1].last_line + 1)):
        if not _continues(rows[-1], below, [record for record in records if record.line > below.last_line]):
            break
        rows.append(below)
    by_end = {record.last_line: record for record in reversed(records)}
    while len(rows) < _MOST_STACKED and (above := by_end.get(rows[0].line - 1)):
        titles = _titles(rows)
        if len(above.cells) != len(titles) or not "".join(above.cells[1:]).strip() or _is_comment(above):
            break
        named = [title for title in titles if title]
        names_gap = any(cell.strip() and not title for cell, title in zip(above.cells, titles, strict=True))
        if above.cells[0].strip().endswith(":") or not (names_gap or len(set(named)) < len(named)):
            break
        rows.insert(0, above)
    return Record(_titles(rows), rows[0].line, rows[-1].last_line) if len(rows) > 1 else header


def _continues(header: Record, row: Record, body: Sequence[Record]) -> bool:
    """Whether a row without a label or a number has a word where the header has none, over numbers."""
    cells = [cell.strip() for cell in row.cells]
    if len(cells) != len(header.cells) or cells[0] or any(map(NUMBER.fullmatch, cells)):
        return False
    gaps = [at for at, cell in enumerate(cells) if cell and not header.cells[at].strip()]
    return any(NUMBER.fullmatch(record.cells[at]) for record in body for at in gaps if at < len(record.cells))


def _titles(rows: Sequence[Record]) -> list[str]:
    """Each column's lowest title, after as many of those above it as tell it from the others."""
    paths: list[list[str]] = []
    spanning = [""] * len(rows)
    for column in zip(*(row.cells for row in rows), strict=True):
        cells = [" ".join(cell.split()) for cell in column]
        # A title spans the columns to its right, until one starts on its level or above.
        level = next((at for at, cell in enumerate(cells) if cell), 0)
        spanning[level:] = cells[level:]
        paths.append([title for title in spanning if title])
    titles = [" ".join(path[-1:]) for path in paths]
    for depth in range(2, len(rows) + 1):
        uses = Counter(titles)
        titles = [
            " ".join(path[-depth:]) if uses[title] > 1 else title
            for title, path in zip(titles, paths, strict=True)
        ]
    return titles


def _merit(names: set[str], layout: Layout) -> tuple[int, int, int]:
    header = layout.header
    return len(names.intersection(map(folded, header.cells))), -header.line, len(header.cells)


def _best(tables: Mapping[str, Sequence[Record]], names: set[str]) -> Layout:
    tables = {mark: _above_notes(records) for mark, records in tables.items()}
    separator = max(tables, key=lambda mark: _regularity(tables[mark]))
    likeliest = Layout(separator, _likeliest_header(tables[separator]))
    if not names:
        return likeliest
    # A header that lacks one wanted column is still the header, and the error can then list its columns.
    candidates = [Layout(mark, record) for mark, records in tables.items() for record in records]
    best = max(candidates, key=partial(_merit, names))
    if not _merit(names, best)[0] or _is_data(best.header, likeliest.header, tables[best.separator], names):
        return likeliest
    return best


def _above_notes(records: Sequence[Record]) -> Sequence[Record]:
    """Notes may outnumber the rows."""
    width = max(record.filled for record in records)
    notes = footer_length([record.cells for record in reversed(records)], width)
    return records[: len(records) - notes] or records


def _is_data(found: Record, likeliest: Record, records: Sequence[Record], names: set[str]) -> bool:
    """Whether the names were found in a row of data, as when a label is mistaken for its column's name."""
    if found.line <= likeliest.line:
        return False
    places = [at for at, cell in enumerate(found.cells) if folded(cell) in names]
    return any(
        record.cells != found.cells and all(record.cells[at] == found.cells[at] for at in places)
        for record in records
        if record.line > found.line and len(record.cells) == len(found.cells)
    )


def _records(head: Sequence[str], at: int, separator: str) -> Iterator[Record]:
    """The record that starts on each line, even within another, since a title may hold a stray quote."""
    while (start := at) < len(head):
        reader = csv.reader(islice(head, start, None), delimiter=separator, skipinitialspace=True)
        while at == start + reader.line_num < len(head):
            try:
                cells = next(reader)
            except csv.Error:
                cells = []
            at += 1
            yield Record(cells, at, start + reader.line_num)


def _usual_width(records: Sequence[Record]) -> tuple[int, int]:
    """The commonest number of cells in a row, and how many rows have it."""
    widths = Counter(len(record.cells) for record in records if record.filled and not _is_comment(record))
    return max(widths.items(), key=lambda item: item[::-1], default=(1, 0))


def _regularity(records: Sequence[Record]) -> tuple[bool, int, int]:
    width, rows = _usual_width(records)
    return width > 1, rows, width


def _is_comment(record: Record) -> bool:
    return bool(record.cells) and record.cells[0].startswith("#")


def _likeliest_header(records: Sequence[Record]) -> Record:
    """The first row as wide as most, passing over titles that a spreadsheet has padded to that width."""
    width = _usual_width(records)[0]
    counted = [(record, record.filled) for record in records]
    fullest = max((filled for record, filled in counted if len(record.cells) == width), default=0)
    least = max(min(fullest, max(2, fullest - 1, fullest * 0.6)), 1)
    rows = [
        record
        for record, filled in counted
        if filled >= least and (len(record.cells) >= width or filled == fullest)
    ]
    for record, following in pairwise(rows):
        # "# of deaths" may start a header, but only just above the numbers.
        if not _is_comment(record) or any(map(NUMBER.fullmatch, following.cells)):
            return record
    return rows[-1] if rows else records[0]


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
