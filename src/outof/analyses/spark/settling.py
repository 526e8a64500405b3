"""What depends on a whole column, settled on the driver from a summary before the parts go their ways."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, TypeVar

import narwhals as nw
import numpy as np
from pyspark.sql import functions as sql

from outof.analyses.spark.frames import lazy
from outof.data.clean.counts import Counting
from outof.data.clean.numbers import DECIMAL_MARKS, read_numbers
from outof.data.clean.outcomes import read_outcomes
from outof.data.frames import holds_one_of, in_memory
from outof.data.series import to_arrow
from outof.data.sources import Rows, Source
from outof.errors import InputError
from outof.wording import option, quoted

AnyCounting = TypeVar("AnyCounting", bound=Counting)

MOST_LABELS = 100_000
# Totals are looked for among about this many groups.
_GROUPS_CHECKED = 10_000


def label_rows(source: Source, pooled: Any, name: str, members: str) -> Rows:
    """A column's distinct labels, each with its number of rows."""
    found = in_memory(lazy(pooled.groupBy(name).agg(sql.sum(members).alias(members)).limit(MOST_LABELS + 1)))
    if len(found) > MOST_LABELS:
        raise InputError(
            f"{source.name}: {quoted(name)} has more than {MOST_LABELS:,} different labels. "
            "Check that this is the right column."
        )
    return Rows(source, found, [], to_arrow(found.get_column(members)).to_numpy())


def with_events(rows: Rows, pooled: Any, counting: Counting, name: str, *, continuing: bool) -> Any:
    """The pooled rows with a column `name` of true, false or null. A part may well lack the event."""
    outcome = str(counting.outcome)
    event, blank = read_outcomes(
        rows, outcome, counting.event, continuing=continuing, allow_no_event=counting.allow_no_event
    )
    is_event, is_blank = (holds_one_of(outcome, rows.column(outcome).filter(some)) for some in (event, blank))
    return lazy(pooled).with_columns(nw.when(~is_blank).then(is_event).alias(name)).to_native()


def with_decimal(source: Source, frame: Any, counting: AnyCounting, given: Mapping[str, str]) -> AnyCounting:
    """`given` has the names in `frame` of the columns whose cells are there under another."""
    if counting.decimal is not None:
        return counting
    whole = {"count": True, "expected": False, "weight": False}
    columns = {
        name: (given.get(name, name), whole.get(role, counting.size.whole))
        for role, name in counting.all_columns.items()
        if role not in ("outcome", "cluster")
    }
    return replace(counting, decimal=decimal_mark(source, frame, columns))


def decimal_mark(source: Source, frame: Any, columns: Mapping[str, tuple[str, bool]]) -> str | None:
    """The mark of the numbers held as text. Each column has its name in `frame` and whether it is whole."""
    marks, types = {}, dict(frame.dtypes)
    for name, (column, whole) in columns.items():
        if types[column] != "string":
            continue
        cell = sql.regexp_replace(column, r"\s*%\s*$", "")
        # Only a cell's shape bears on the mark, and whether its last digits are zeros.
        shape = sql.regexp_replace(sql.regexp_replace(cell, r"\d{4,}", "1111"), "[1-9]", "1")
        examples = frame.filter(cell.rlike(r"\d[.,]|[.,]\d")).groupBy(shape).agg(sql.min(cell).alias(name))
        found = in_memory(lazy(examples.select(name).limit(MOST_LABELS)))
        rows = Rows(source, found, [], np.ones(len(found), np.int64))
        values = read_numbers(rows, name, None, whole=whole).values
        fits = [
            mark
            for mark in DECIMAL_MARKS
            if np.array_equal(values, read_numbers(rows, name, mark, whole=whole).values, equal_nan=True)
        ]
        if len(fits) == 1:
            marks[fits[0]] = name
    if len(marks) > 1:
        raise InputError(
            f"{source.name}: {quoted(marks['.'])} has a decimal point, but {quoted(marks[','])} a decimal "
            f"comma. Turn one of them into numbers first, or pass {option('decimal')} if they are alike."
        )
    return next(iter(marks), None)


def some_groups(source: Source, keys: Sequence[str], groups: Any, number: int, size: str) -> Source:
    """The rows of the largest of `groups` and of a sample of the others, of which there are `number`."""
    if number <= _GROUPS_CHECKED or not keys:
        return source
    lot = sql.pmod(sql.xxhash64(*keys), sql.lit(math.ceil(number / _GROUPS_CHECKED)))
    largest = groups.agg(sql.max_by(lot, size)).first()[0]
    return replace(source, frame=lazy(source.frame.to_native().filter(lot == largest)))
