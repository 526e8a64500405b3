"""Reading the columns that describe the cases, each as numbers or as labels."""

import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from outof.checks import FloatArray, Integers, Mask
from outof.data.aggregate.sorting import group_rows
from outof.data.arrays import as_mask, as_text, distinct, is_text
from outof.data.clean.labels import note_look_alikes, tidy_any
from outof.data.clean.numbers import BLANKS, DECIMAL_MARKS, parse_number, plain, read_numbers
from outof.data.names import without_point
from outof.data.rows import Rows
from outof.errors import InputError
from outof.wording import quoted

_NAME_OF_CODES = re.compile(r"(?i:(^|[\W_])(id|code|zip|postcode|key|icd\d*|drg))$|[a-z](Id|ID|Code)$")
_ISO_DATE = re.compile(r"\d{4}-\d\d-\d\d")
# A column is judged by so many of its labels. A few words among many numbers leave it one of numbers.
_SAMPLE, _FEW_WORDS, _MANY_NUMBERS = 2000, 5, 20


class Labelled(NamedTuple):
    """Each row's place among the `labels`, in which a blank is empty."""

    codes: Integers
    labels: list[str]


def holds_numbers(rows: Rows, name: str) -> bool:
    """Not if it is categorical, is named as codes are, or has leading zeros as codes do."""
    if _NAME_OF_CODES.search(str(name)):
        return False
    if rows.frame.get_column(name).dtype.is_numeric():
        return True
    column = rows.column(name)
    if pa.types.is_dictionary(column.type) or pa.types.is_boolean(column.type):
        return False
    text = as_text(column)
    # Where the first rows have many labels, those are enough to judge by.
    some = text[:_SAMPLE].unique()
    cells = {
        plain(cell) for cell in (some if len(some) > _SAMPLE / 10 else text.unique()[:_SAMPLE]).to_pylist()
    }
    cells -= BLANKS
    if cells and all(map(_ISO_DATE.match, cells)):
        raise InputError(
            f"{rows.source.name}: {quoted(name)} holds dates. To adjust for time, give a column of years, "
            "months or numbers of days."
        )
    numbers = [
        cell for cell in cells if any(not np.isnan(parse_number(cell, mark)) for mark in DECIMAL_MARKS)
    ]
    words = len(cells) - len(numbers)
    if any(re.match(r"0\d", cell) for cell in numbers):
        return False
    return not words or (words <= _FEW_WORDS and len(numbers) >= _MANY_NUMBERS)


def read_measure(rows: Rows, name: str, decimal: str | None) -> tuple[FloatArray, Mask]:
    """The numbers, with NaN for a blank, and the cells that are neither."""
    values, blank, _ = read_numbers(rows, name, decimal, whole=False)
    return values, ~(np.isfinite(values) | blank)


def read_labels(rows: Rows, name: str) -> Labelled:
    """Tidied and sorted, and spelled alike whatever type an engine gave the column."""
    values, positions = distinct(rows.column(name))
    values = tidy_any(values)
    if is_text(values):
        note_look_alikes(name, values, all_distinct=False)
        if as_mask(pc.match_substring_regex(values, r"\.0+$|^(True|False)$")).any():
            spelled = (
                text and {"True": "true", "False": "false"}.get(text, text) for text in values.to_pylist()
            )
            values = pa.array([text and without_point(text) for text in spelled], values.type)
    code_of_value, value_of_code = group_rows([values])
    labels = [label or "" for label in as_text(values.take(value_of_code)).to_pylist()]
    return Labelled(code_of_value[positions], labels)


def crossed(columns: Sequence[Labelled], rows: int) -> tuple[Integers, list[tuple[str, ...]]]:
    """Each row's place among the combinations of labels that occur, and those."""
    if not columns:
        return np.zeros(rows, np.intp), [()]
    codes, firsts = group_rows([pa.array(column.codes) for column in columns])
    each = ([column.labels[code] for code in column.codes[firsts].tolist()] for column in columns)
    return codes, list(zip(*each, strict=True))
