"""A table as an Excel workbook, in which text is always text and never a formula or a link."""

from collections.abc import Callable
from contextlib import suppress
from datetime import date
from tempfile import TemporaryDirectory
from typing import BinaryIO

import pyarrow as pa
import pyarrow.compute as pc
import xlsxwriter
from xlsxwriter.exceptions import FileCreateError
from xlsxwriter.format import Format
from xlsxwriter.worksheet import Worksheet

from outof.data.arrays import as_text, contiguous, decoded, without_nan
from outof.errors import InputError
from outof.wording import quoted

# Excel's own limits.
_MOST_ROWS, _MOST_COLUMNS, _LONGEST_CELL = 2**20 - 1, 2**14, 2**15 - 1
# Excel keeps 15 digits of a number, and its calendar is right only from this day.
_LARGEST_INTEGER, _FIRST_DAY = 10**15, date(1900, 3, 1)
_BATCH = 4096
_INSTEAD = "Write a .csv or .parquet file instead."


def write_sheet(table: pa.Table, sink: BinaryIO, progress: Callable[[float], None]) -> None:
    if len(table) > _MOST_ROWS or table.num_columns > _MOST_COLUMNS:
        raise InputError(
            f"The table has {len(table):,} rows and {table.num_columns:,} columns, and Excel holds at most "
            f"{_MOST_ROWS:,} and {_MOST_COLUMNS:,}. {_INSTEAD}"
        )
    columns = [_storable(name, decoded(contiguous(table[at]))) for at, name in enumerate(table.column_names)]
    with TemporaryDirectory(prefix="outof-") as scratch:
        settings = {"constant_memory": True, "tmpdir": scratch, "default_date_format": "yyyy-mm-dd"}
        book = xlsxwriter.Workbook(sink, settings | {"use_zip64": True})
        sheet = book.add_worksheet()
        try:
            _write_header(sheet, table.column_names, columns, book.add_format({"bold": True}))
            _write_rows(sheet, columns, progress)
            book.close()
        except FileCreateError as error:
            raise error.args[0] from None
        finally:
            with suppress(OSError):
                sheet.row_data_fh.close()


def _storable(name: str, column: pa.Array) -> pa.Array:
    """The column as it is if Excel can hold its values, and otherwise as text."""
    kind = column.type
    if pa.types.is_floating(kind) or pa.types.is_boolean(kind):
        return without_nan(column)
    if column.null_count < len(column) and (pa.types.is_integer(kind) or pa.types.is_date(kind)):
        low, high = (end.as_py() for end in pc.min_max(column).values())
        if low >= _FIRST_DAY if pa.types.is_date(kind) else max(-low, high) < _LARGEST_INTEGER:
            return column
    text = as_text(column)
    if (longest := max(pc.max(pc.utf8_length(text)).as_py() or 0, len(name))) > _LONGEST_CELL:
        raise InputError(
            f"{quoted(name)} has a cell of {longest:,} characters, and Excel holds at most "
            f"{_LONGEST_CELL:,}. {_INSTEAD}"
        )
    return text


def _write_header(sheet: Worksheet, names: list[str], columns: list[pa.Array], style: Format) -> None:
    for at, (name, column) in enumerate(zip(names, columns, strict=True)):
        widest = pc.max(pc.utf8_length(as_text(column[:_BATCH]))).as_py() or 0
        most = 11 if pa.types.is_floating(column.type) else 50
        sheet.set_column(at, at, 2 + max(len(name[:50]), min(widest, most)))
        sheet.write_string(0, at, name, style)
    sheet.freeze_panes(1, 0)


def _write_rows(sheet: Worksheet, columns: list[pa.Array], progress: Callable[[float], None]) -> None:
    writers = [_writer(sheet, column) for column in columns]
    for start in range(0, size := len(columns[0]), _BATCH):
        rows = zip(*(column[start : start + _BATCH].to_pylist() for column in columns), strict=True)
        for row, cells in enumerate(rows, start + 1):
            for at, cell in enumerate(cells):
                if cell is not None:
                    writers[at](row, at, cell)
        progress(min((start + _BATCH) / size, 1))


def _writer(sheet: Worksheet, column: pa.Array) -> Callable[..., object]:
    """The library's plain `write` would take some text for a formula or a link."""

    def number_or_infinity(row: int, at: int, cell: float) -> None:
        if abs(cell) == float("inf"):
            sheet.write_string(row, at, str(cell))
        else:
            sheet.write_number(row, at, cell)

    writer: Callable[..., object] = sheet.write_string
    if pa.types.is_floating(column.type) and pc.any(pc.is_inf(column)).as_py():
        writer = number_or_infinity
    elif pa.types.is_floating(column.type) or pa.types.is_integer(column.type):
        writer = sheet.write_number
    elif pa.types.is_boolean(column.type):
        writer = sheet.write_boolean
    elif pa.types.is_date(column.type):
        writer = sheet.write_datetime
    return writer
