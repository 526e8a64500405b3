"""Reading a column of numbers, however they were typed."""

import math
import re
import unicodedata
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from outof.checks import FloatArray, Mask
from outof.data.arrays import as_doubles, as_mask, as_text, decoded, distinct, holds_any
from outof.data.rows import Rows
from outof.data.sources import File
from outof.errors import InputError
from outof.notes import note
from outof.wording import option, quoted

BLANKS = frozenset({"", "na", "n/a", "#n/a", "nan", "null", "."})
_RAISED = "\u00b9\u00b2\u00b3\u2070-\u209f\u1d43-\u1d5b"
FOOTNOTE_MARK = rf" ?([{_RAISED}]+(,[{_RAISED}]+)*|[*\u2020\u2021]+|\([a-z]\)|\[([a-z]|(note )?\d\d?)\])"
# 10 with a raised digit may be a power.
_FOOTNOTED = re.compile(rf"(?!10[{_RAISED}])(.*[0-9])({FOOTNOTE_MARK})+\s*")
_HAS_RAISED = re.compile(f"[{_RAISED}]")
_EITHER_MARK = r"^[+-]?[1-9]\d{0,2}[.,]\d{3}$"
# A formula such as 0.07 * 100 misses its whole number by a few parts in 10^16.
_ROUNDING, _MOST_ROUNDING = 1e-14, 1e-6


def _spelling(decimal: str, thousands: str) -> re.Pattern[str]:
    grouped = rf"[1-9]\d{{0,2}}(?P<mark>[{thousands} '\u2019])\d{{3}}(?:(?P=mark)\d{{3}})*"
    if thousands == ",":
        grouped += r"|[1-9]\d?(?:,\d\d)+,\d{3}"  # India's lakhs and crores
    ungrouped = rf"(?:\d+(?:[{decimal}]\d*)?|[{decimal}]\d+)(?:e[+-]?\d+)?"
    return re.compile(rf"[+-]?(?:{ungrouped}|(?:{grouped})(?:[{decimal}]\d*)?)", re.ASCII)


# For each decimal mark, how a number is spelled with it.
_SPELLINGS = {".": _spelling(".", ","), ",": _spelling(",", ".")}
DECIMAL_MARKS = tuple(_SPELLINGS)


class Numbers(NamedTuple):
    """A column's values, NaN where a cell is `blank`, holds other `text` or is a malformed number."""

    values: FloatArray
    blank: Mask
    text: Mask


def plain(cell: str | None) -> str:
    """A cell in lower case, with ordinary spaces, digits and signs, and no footnote mark on a number."""
    cell = marked[1] if (marked := _FOOTNOTED.fullmatch(cell or "")) else cell or ""
    # Normalising would make a raised digit one of the number's own.
    cell = cell if _HAS_RAISED.search(cell) else unicodedata.normalize("NFKC", cell)
    return cell.replace("\u2212", "-").strip(" \t\r\n\0").casefold()


def parse_number(cell: str, decimal: str) -> float:
    """The number that a plain cell spells with the given decimal mark, or NaN."""
    if _SPELLINGS[decimal].fullmatch(cell):
        return float(re.sub(rf"[^-+e0-9{decimal}]", "", cell).replace(",", "."))
    return float(cell) if cell.lstrip("+-") in ("inf", "infinity") else math.nan


def read_numbers(rows: Rows, name: str, decimal: str | None, *, whole: bool = True) -> Numbers:
    """The numbers in a column of any type. That they should be `whole` may settle the decimal mark."""
    column = decoded(rows.column(name))
    kind = column.type
    if pa.types.is_temporal(kind):
        raise InputError(
            f"{rows.source.name}: {quoted(name)} holds times or durations, not numbers. Turn it into a "
            "number of days, years or whichever unit you mean."
        )
    if pa.types.is_integer(kind) or pa.types.is_floating(kind) or pa.types.is_boolean(kind):
        values = as_doubles(column)
        values = _nearest_whole(values) if whole and pa.types.is_floating(kind) else values
        blank, text = np.zeros((2, len(values)), bool)
        return Numbers(
            values, np.isnan(values) if column.null_count or pa.types.is_floating(kind) else blank, text
        )
    decimal = "." if pa.types.is_decimal(kind) else decimal or rows.decimals.get(name)
    return _read_text(rows, name, as_text(column), decimal, whole)


def _nearest_whole(values: FloatArray) -> FloatArray:
    rounded = np.rint(values)
    if (rounded == values).all():
        return values
    with np.errstate(invalid="ignore"):
        is_near = abs(values - rounded) <= np.minimum(_ROUNDING * abs(rounded), _MOST_ROUNDING)
    return np.where(is_near, rounded, values)


def _read_text(rows: Rows, name: str, column: pa.Array, decimal: str | None, whole: bool) -> Numbers:
    digits, files = as_mask(pc.ascii_is_decimal(column)), rows.source.origin.files
    blank, text = np.zeros((2, len(column)), bool)
    # Exposures are mostly distinct, so reading them one by one would take long.
    if not whole and (decimal == "." or (decimal is None and _shows_decimal_point(column))):
        digits = as_mask(pc.match_substring_regex(column, r"^-?\d+(\.\d+)?$"))
        if len(files) > 1:
            digits = digits & ~as_mask(pc.match_substring_regex(column, _EITHER_MARK))
        else:
            decimal = "."
    if digits.all():
        return Numbers(column.cast(pa.float64()).to_numpy(), blank, text)
    values = np.empty(len(column))
    values[digits] = column.filter(digits).cast(pa.float64()).to_numpy()
    others = np.flatnonzero(~digits)
    labels, positions = distinct(column.take(others))
    cells = _Cells.of(labels)

    def describe(label: int) -> str:
        row = int(others[np.argmax(positions == label)])
        return rows.place(row) + f": {quoted(name)} is {rows.cell(name, row)}"

    if len(files) > 1 and not np.array_equal(cells.point, cells.comma, equal_nan=True):
        found = _by_file(files, name, labels, cells, decimal, whole, describe)
    else:
        has_semicolons = any(file.separator == ";" for file in files)
        found = cells.read_with(decimal or _decimal_mark(cells, whole, has_semicolons, describe))
    values[others] = (_nearest_whole(found) if whole else found)[positions]
    blank[others] = cells.is_blank[positions]
    text[others] = (np.isnan(cells.point) & np.isnan(cells.comma) & ~cells.is_blank)[positions]
    is_marked = np.array([bool(_FOOTNOTED.fullmatch(cell or "")) for cell in labels.to_pylist()])
    if (is_marked := is_marked & ~np.isnan(found)).any():
        template = "{cell}, which was read as {number:.15g} with a footnote mark. See what the footnotes say."
        first = int(np.argmax(is_marked))
        note("footnote_marks", template, cell=describe(first), number=float(found[first]))
    return Numbers(values, blank, text)


class _Cells(NamedTuple):
    """Distinct cells, as they read with a decimal point and with a decimal comma."""

    point: FloatArray
    comma: FloatArray
    is_blank: Mask

    @classmethod
    def of(cls, labels: pa.Array) -> "_Cells":
        cells = [plain(cell) for cell in labels.to_pylist()]
        point, comma = (np.array([parse_number(cell, mark) for cell in cells]) for mark in DECIMAL_MARKS)
        return cls(point, comma, np.array([cell in BLANKS for cell in cells], bool))

    def read_with(self, mark: str) -> FloatArray:
        return self.point if mark == "." else self.comma

    @property
    def in_doubt(self) -> Mask:
        return (self.point < self.comma) | (self.point > self.comma)

    @property
    def needing(self) -> dict[str, int]:
        """How many cells are numbers with each mark alone."""
        point, comma = ~np.isnan(self.point), ~np.isnan(self.comma)
        return {".": int((point & ~comma).sum()), ",": int((comma & ~point).sum())}


def _by_file(
    files: Sequence[File],
    name: str,
    labels: pa.Array,
    cells: _Cells,
    decimal: str | None,
    whole: bool,
    describe: Callable[[int], str],
) -> FloatArray:
    """Each file's cells with that file's own mark. `decimal` is for the files that do not show theirs."""
    marks = [mark for mark, needed in cells.needing.items() if needed]
    if not cells.in_doubt.any() and len(marks) == 1 and decimal in (None, *marks):
        return cells.read_with(marks[0])
    found = np.full(len(labels), np.nan)
    for file in files:
        every = file.labels(name)
        own = np.flatnonzero(as_mask(pc.is_in(labels, every)))
        some = _Cells._make(values[own] for values in cells)
        needing = {".": 1, ",": 0} if _shows_decimal_point(every) else some.needing
        shown = [mark for mark, needed in needing.items() if needed]
        mark = shown[0] if len(shown) == 1 else decimal
        values = some.read_with(
            mark or _decimal_mark(some, whole, file.separator == ";", lambda at, own=own: describe(own[at]))  # type: ignore[misc]
        )
        if (differs := (values < found[own]) | (values > found[own])).any():
            raise InputError(
                f"{describe(own[np.argmax(differs)])}, which is another number in {file.name}, since the "
                "files have different decimal marks. Run each alone, and add them up with "
                f"{option('previous')}."
            )
        found[own] = np.fmax(found[own], values)
    # An engine's sums are in no file, and read alike with either mark.
    return np.where(cells.point == cells.comma, cells.point, found)


def _shows_decimal_point(column: pa.Array) -> bool:
    """Whether no cell has a comma, and some cell a point that cannot be marking thousands."""
    plainly = r"^-?\d+\.(\d\d?|\d{4,})$"
    parts = column[:1000], column
    return not holds_any(column, ",") and any(
        pc.any(pc.match_substring_regex(part, plainly)).as_py() for part in parts
    )


def _decimal_mark(cells: _Cells, whole: bool, has_semicolons: bool, describe: Callable[[int], str]) -> str:
    """The one decimal mark that fits a column's distinct cells."""
    needing, in_doubt = cells.needing, np.flatnonzero(cells.in_doubt)
    if bool(needing["."]) != bool(needing[","]) or not len(in_doubt):
        return "," if needing[","] > needing["."] else "."
    # Counts are whole, but 1.125 may be one that was weighted. So the mark must also be the one that goes
    # with the file's separator: spreadsheets save semicolons where the decimal mark is a comma.
    fitting = [mark for mark in DECIMAL_MARKS if (cells.read_with(mark)[in_doubt] % 1 == 0).all()]
    if whole and not needing["."] and fitting == ["," if has_semicolons else "."]:
        return fitting[0]
    first = int(in_doubt[0])
    raise InputError(
        f"{describe(first)}, which is {cells.point[first]:.15g} with a decimal point and "
        f"{cells.comma[first]:.15g} with a decimal comma.\n"
        f"Pass {option('decimal', '.')} or {option('decimal', ',')} to say which."
    )
