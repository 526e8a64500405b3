"""A look inside an .xlsx file before it is loaded, for what would take memory out of all proportion.

Calamine holds every cell from a sheet's first to its last, so one keystroke in a far corner costs a gigabyte.
"""

import io
import re
import zipfile
import zlib
from itertools import pairwise
from typing import BinaryIO

from outof.errors import InputError
from outof.notes import note

LARGEST_WORKBOOK = 2**30
# Sheets that span fewer cells than this take under 100 MB.
_SPARSE_FROM = 2**21
# A few cells are strays if so many empty rows, or columns, lie between them and the others.
_MOST_STRAYS, _ROW_GAP, _COLUMN_GAP = 10, 1000, 100
_SPAN = re.compile(rb'<dimension ref="(?:\w+:)?([A-Z]{1,3})(\d{1,7})"')
_CELL = re.compile(rb'<c r="([A-Z]{1,3})(\d{1,7})"[^<>]*(?<!/)>(?:[^<]++|<(?!/c>|c ))*+</c>')


def without_strays(stream: BinaryIO, name: str) -> BinaryIO:
    """The workbook, or else a copy without its stray cells. Damage is left for its reader to report."""
    try:
        with zipfile.ZipFile(stream) as archive:
            if sum(member.file_size for member in archive.infolist()) > LARGEST_WORKBOOK:
                raise InputError(
                    f"{name} unpacks to more than the {LARGEST_WORKBOOK:,} bytes that a workbook may have. "
                    "Save the sheet as CSV, which may be of any size."
                )
            sparse = [each.filename for each in archive.infolist() if _is_sparse(archive, each)]
            if sparse:
                with zipfile.ZipFile(copy := io.BytesIO(), "w") as written:
                    for member in dict.fromkeys(archive.namelist()):
                        data = archive.read(member)
                        written.writestr(member, _trimmed(data, name) if member in sparse else data)
                stream = copy
    except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError):
        pass
    stream.seek(0)
    return stream


def _column(letters: bytes) -> int:
    return sum((letter - 64) * 26**place for place, letter in enumerate(reversed(letters)))


def _is_sparse(archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> bool:
    """A cell that holds anything takes twenty bytes or more."""
    if not member.filename.startswith("xl/worksheets/"):
        return False
    with archive.open(member) as sheet:
        span = _SPAN.search(sheet.read(2**12))
    return bool(span and _column(span[1]) * int(span[2]) > max(_SPARSE_FROM, member.file_size))


def _before_gap(places: set[int], gap: int) -> int:
    ordered = sorted(places)
    return next((near for near, far in pairwise(ordered) if far - near > gap), max(places, default=0))


def _trimmed(sheet: bytes, name: str) -> bytes:
    cells = _CELL.findall(sheet)
    columns = {letters: _column(letters) for letters in {letters for letters, _ in cells}}
    last_row = _before_gap({int(row) for _, row in cells}, _ROW_GAP)
    last_column = _before_gap(set(columns.values()), _COLUMN_GAP)
    strays = [cell for cell in cells if int(cell[1]) > last_row or columns[cell[0]] > last_column]
    # Cells side by side are a row of data, however far away.
    if not 0 < len(strays) <= _MOST_STRAYS or len({row for _, row in strays}) < len(strays):
        return sheet
    places = [b"".join(cell).decode() for cell in strays]
    note("stray_cells", "{file}: left out, since far from any table: {cells:list}.", file=name, cells=places)
    return _CELL.sub(lambda cell: b"" if cell.groups() in strays else cell[0], sheet)
