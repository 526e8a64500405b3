"""Reading a column of numbers, however they were typed."""

import math
import re
import unicodedata
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from outof.checks import FloatArray, Integers, Mask
from outof.data.arrays import as_doubles, as_mask, as_text, decoded, distinct, holds_any
from outof.data.rows import Rows
from outof.errors import InputError
from outof.notes import note
from outof.wording import option, quoted

BLANKS = frozenset({"", "na", "n/a", "#n/a", "nan", "null", "."})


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
    """A cell in lower case, without outer spaces and with ordinary spaces, digits and signs."""
    return unicodedata.normalize("NFKC", cell or "").replace("\u2212", "-").strip(" \t\r\n\0").casefold()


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
        return Numbers(values, np.isnan(values), np.zeros(len(values), bool))
    decimal = "." if pa.types.is_decimal(kind) else decimal or rows.decimals.get(name)
    return _read_text(rows, name, as_text(column), decimal, whole)


def _read_text(rows: Rows, name: str, column: pa.Array, decimal: str | None, whole: bool) -> Numbers:
    digits = as_mask(pc.ascii_is_decimal(column))
    blank, text = np.zeros((2, len(column)), bool)
    # Exposures are mostly distinct, so reading them one by one would take long.
    if not whole and (decimal == "." or (decimal is None and _shows_decimal_point(column))):
        decimal = "."
        digits = as_mask(pc.match_substring_regex(column, r"^\d+(\.\d+)?$"))
    if digits.all():
        return Numbers(column.cast(pa.float64()).to_numpy(), blank, text)
    values = np.empty(len(column))
    values[digits] = column.filter(digits).cast(pa.float64()).to_numpy()
    others = np.flatnonzero(~digits)
    labels, positions = distinct(column.take(others))
    cells = [plain(cell) for cell in labels.to_pylist()]
    readings = {mark: np.array([parse_number(cell, mark) for cell in cells]) for mark in DECIMAL_MARKS}
    if decimal is None:
        first_rows = others[np.unique(positions, return_index=True)[1]]
        decimal = _decimal_mark(rows, name, readings["."], readings[","], first_rows, whole)
    is_blank = np.array([cell in BLANKS for cell in cells])
    values[others] = readings[decimal][positions]
    blank[others] = is_blank[positions]
    text[others] = (np.isnan(readings["."]) & np.isnan(readings[","]) & ~is_blank)[positions]
    return Numbers(values, blank, text)


def _shows_decimal_point(column: pa.Array) -> bool:
    """Whether no cell has a comma, and some cell a point that cannot be marking thousands."""
    plainly = r"^\d+\.(\d\d?|\d{4,})$"
    return not holds_any(column, ",") and bool(pc.any(pc.match_substring_regex(column, plainly)).as_py())


def _decimal_mark(
    rows: Rows,
    name: str,
    point: FloatArray,
    comma: FloatArray,
    first_rows: Integers,
    whole: bool,
) -> str:
    """The one decimal mark that fits a column, given how its distinct cells read with each."""
    only_point, only_comma = ~np.isnan(point) & np.isnan(comma), np.isnan(point) & ~np.isnan(comma)
    in_doubt = np.flatnonzero((point < comma) | (point > comma))
    if only_point.any() != only_comma.any() or not len(in_doubt):
        return "," if only_comma.sum() > only_point.sum() else "."
    row = int(first_rows[in_doubt[0]])
    cell = rows.place(row) + f": {quoted(name)} is {rows.cell(name, row)}"
    point_fits, comma_fits = (bool(np.all(reading[in_doubt] % 1 == 0)) for reading in (point, comma))
    with_point, with_comma = point[in_doubt[0]], comma[in_doubt[0]]
    if not whole or point_fits == comma_fits or only_point.any():
        raise InputError(
            f"{cell}, which is {with_point:.15g} with a decimal point and {with_comma:.15g} with a decimal "
            f"comma.\nPass {option('decimal', '.')} or {option('decimal', ',')} to say which."
        )
    if comma_fits:
        template = (
            "{cell}, which was read as {number:.15g}, since counts are whole numbers. "
            "Pass {@decimal=.} if the point is a decimal point."
        )
        note("thousands_point", template, cell=cell, number=float(with_comma))
    return "," if comma_fits else "."
