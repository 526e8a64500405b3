"""One sheet of an Excel or OpenDocument workbook."""

import re
from collections.abc import Sequence
from itertools import chain
from typing import cast

import numpy as np
import pyarrow as pa
import python_calamine as calamine

from outof.data.arrays import as_text
from outof.data.names import matches
from outof.data.read import headers
from outof.data.read.cells import as_column
from outof.data.read.contents import Content
from outof.data.read.footers import FOOTER_SEARCH, NOTES_BELOW, footer_length
from outof.data.read.headers import HEADER_SEARCH, Record, find_header
from outof.data.read.parts import Part, Remark, held_part
from outof.data.read.stray_cells import without_strays
from outof.errors import InputError
from outof.wording import Private, listed, option, printable, quoted

_EMPTY = "is empty. It needs a header row, and rows below that."
# The titles of columns whose numbers are names, not amounts.
_NAMING = re.compile(
    r"(.*[ _])?(year|quarter|month|week|day|period|wave|age|grade|id|code|ward|site|unit|group|arm)",
    re.IGNORECASE,
)
_MERGED_NUMBER = Remark(
    "merged_number",
    "{file}: a number in merged cells counts only for the first of them, "
    "which leaves a blank in {rows:row|rows}.",
)


def sheet_part(content: Content, wanted: Sequence[str], sheet_name: str | None) -> Part:
    name = content.name
    try:
        with content.open() as stream:
            book = calamine.CalamineWorkbook.from_filelike(without_strays(stream, name))
        sheet = _named(book, name, sheet_name) if sheet_name is not None else _likeliest(book, name, wanted)
    except calamine.PasswordError:
        raise InputError(f"{name} has a password. Save a copy without one.") from None
    except calamine.CalamineError as error:
        if "limit" in str(error):
            raise InputError(
                f"{name} has a sheet that spans more than 100,000,000 cells. Clear any stray cell far from "
                "the table, or save the sheet as CSV."
            ) from None
        raise InputError(
            f"{name} is not a whole Excel file, so save it again. {printable(str(error))}."
        ) from None
    return _part(name + f", sheet {quoted(sheet.name)}" if len(book.sheet_names) > 1 else name, sheet, wanted)


def _named(book: calamine.CalamineWorkbook, name: str, sheet_name: str) -> calamine.CalamineSheet:
    names = book.sheet_names
    if found := matches(sheet_name, names):
        return _loaded(book, found[0])
    shown = listed(map(quoted, names), len(names), 20)
    raise InputError(f"{name} has no sheet {quoted(sheet_name)}. Its sheets are {shown}.")


def _loaded(book: calamine.CalamineWorkbook, sheet_name: str) -> calamine.CalamineSheet:
    try:
        return book.get_sheet_by_name(sheet_name, load_merged_cells=True)
    except calamine.MergedCellsNotSupported:
        return book.get_sheet_by_name(sheet_name, load_merged_cells=False)


def _likeliest(book: calamine.CalamineWorkbook, name: str, wanted: Sequence[str]) -> calamine.CalamineSheet:
    """The one visible sheet whose header holds the most of the wanted columns."""
    shown = calamine.SheetTypeEnum.WorkSheet, calamine.SheetVisibleEnum.Visible
    visible = [about.name for about in book.sheets_metadata if (about.typ, about.visible) == shown]
    if len(visible) == 1:
        return _loaded(book, visible[0])
    best: list[str] = []
    most, chosen = -1, None
    for sheet_name in visible:
        sheet = _loaded(book, sheet_name)
        if head := _head(sheet):
            titles = find_header(head, wanted).cells
            held = sum(bool(matches(column, titles)) for column in wanted)
            if held > most:
                best, most, chosen = [], held, sheet
            if held == most:
                best.append(sheet_name)
    if chosen is None:
        raise InputError(f"{name} {_EMPTY}")
    if len(best) > 1:
        raise InputError(
            f"{name} has {len(best)} sheets that could be meant: {listed(map(quoted, best), len(best), 20)}. "
            f"Pass {option('sheet', 'NAME')} to say which."
        )
    return chosen


def _rows(sheet: calamine.CalamineSheet, most: int | None = None) -> list[list[object]]:
    """The rows from the first that holds anything. An error such as #DIV/0! is its text, not a blank."""
    rows = cast(list[list[object]], sheet.to_python(nrows=most, preserve_errors=True, empty_as_none=True))
    if calamine.CellError not in set(map(type, chain.from_iterable(rows))):
        return rows
    return [[cell.value if type(cell) is calamine.CellError else cell for cell in row] for row in rows]


def _head(sheet: calamine.CalamineSheet) -> list[Record]:
    top, rows = (sheet.start or (0, 0))[0], _rows(sheet, HEADER_SEARCH)
    texts = iter(as_text(as_column([cell for row in rows for cell in row])).to_pylist())
    return [Record([next(texts) or "" for _ in row], line, line) for line, row in enumerate(rows, top + 1)]


def _part(name: Private, sheet: calamine.CalamineSheet, wanted: Sequence[str]) -> Part:
    if not (head := _head(sheet)):
        raise InputError(f"{name} {_EMPTY}")
    header, rows = find_header(head, wanted), _rows(sheet)
    top, at = header.line - head[0].line, header.last_line - head[0].line
    headers.note_skipped(name, (" ".join(filter(None, record.cells)) for record in head[:top]), header.line)
    titles = [cell or None for cell in header.cells]
    tail = [["" if cell is None else str(cell) for cell in row] for row in rows[:at:-1][:FOOTER_SEARCH]]
    notes = footer_length(tail, header.filled)
    del rows[len(rows) - notes :]
    remarks = {
        NOTES_BELOW: sum(map(any, tail[:notes])),
        _MERGED_NUMBER: _fill_merged(sheet, rows, at + 1, titles),
    }
    repeats = headers.can_repeat(titles)
    kept = [row for row in range(at + 1, len(rows)) if not (repeats and rows[row] == rows[at])]
    remarks[headers.HEADER_AGAIN] = len(rows) - at - 1 - len(kept)
    body = [rows[row] for row in kept]
    columns = [as_column([row[place] for row in body]) for place in range(len(titles))]
    names = headers.column_names(name, titles, wanted)
    named = zip(names, titles, columns, strict=True)
    table = pa.table(
        {name: column for name, title, column in named if title or column.null_count < len(body)}
    )
    lines = np.array(kept, np.int64) + head[0].line
    if len(columns) > 1:
        is_data = ~headers.empty_rows(columns)
        table, lines = table.filter(is_data), lines[is_data]
    return held_part(name, table, lambda row: f"row {lines[row]}", remarks)


def _fill_merged(
    sheet: calamine.CalamineSheet, rows: list[list[object]], first: int, titles: Sequence[str | None]
) -> int:
    """Give a label that spans several rows to each. Returns how many rows a merged number leaves blank."""
    (top, left), blank = sheet.start or (0, 0), 0
    try:
        merged = sheet.merged_cell_ranges
    except calamine.MergedCellsNotSupported:
        merged = []
    for (start, column), (end, _) in merged:
        if first <= start - top < len(rows) and 0 <= column - left < len(rows[0]):
            value, below = rows[start - top][column - left], rows[start - top + 1 : end - top + 1]
            # A count must not be added more than once.
            is_label = column == left or _NAMING.fullmatch(titles[column - left] or "")
            if type(value) in (int, float) and not is_label:
                blank += len(below)
                continue
            for row in below:
                row[column - left] = value
    return blank
