"""Counts that a publisher hid for being small, told apart from those that are just missing."""

import re
from typing import NamedTuple

import numpy as np

from outof.checks import FloatArray, Mask
from outof.data.arrays import as_text, distinct
from outof.data.clean.numbers import BLANKS, Numbers, plain
from outof.data.rows import Rows

_BELOW = re.compile(r"(?:<|(?:less|fewer) than|under) ?(\d+)")
_AT_MOST = re.compile(r"(?:<=|\u2264|[01] ?(?:-|\u2013|to)) ?(\d+)|(\d+) or (?:less|fewer)")
_SMALL = re.compile(
    r"|\*+|[\[(]?[cs][\])]?|\D*(too few|too small|suppress|redact|mask|withheld|confidential)\D*"
)
_ABSENT = re.compile(r"n\.a\.?|not (available|applicable|reported)|missing|unknown|no data")


class Hidden(NamedTuple):
    """The most that each row's hidden count can be, or NaN, and the rows that say that they have no count."""

    most: FloatArray
    absent: Mask


def find_hidden(rows: Rows, name: str, numbers: Numbers, below: int) -> Hidden:
    """A cell that states its own bound, such as `<5`, keeps it. Other text is neither hidden nor absent."""
    unknown = np.flatnonzero(numbers.blank | numbers.text)
    labels, positions = distinct(as_text(rows.column(name).take(unknown)))
    cells = [plain(cell) for cell in labels.to_pylist()]
    most, absent = np.full(len(numbers.values), np.nan), np.zeros(len(numbers.values), bool)
    most[unknown] = np.array([_most(cell, below) for cell in cells], float)[positions]
    absent[unknown] = np.array([cell in BLANKS or _ABSENT.fullmatch(cell) for cell in cells], bool)[positions]
    return Hidden(most, absent & np.isnan(most))


def _most(cell: str, below: int) -> float:
    if found := _BELOW.fullmatch(cell):
        return max(float(found[1]) - 1, 0)
    if found := _AT_MOST.fullmatch(cell):
        return float(found[1] or found[2])
    return below - 1 if _SMALL.fullmatch(cell) else np.nan
