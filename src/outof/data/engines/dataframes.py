"""Lazy dataframes, through Narwhals. Polars needs no more than this; DuckDB and Spark add to it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import narwhals as nw
import pyarrow as pa
from narwhals.dtypes import DType

from outof.data.arrays import is_text
from outof.data.engines.lazy import (
    CLOCK,
    MEMBERS,
    PLAIN_NUMBER,
    UNIX_DAY,
    UNIX_TIME,
    Aggregate,
    Column,
    LazyTable,
)
from outof.data.frames import Frame

_TRUNCATIONS = {"day": "1d", "month": "1mo", "quarter": "1q", "year": "1y"}


def without_time(text: nw.Expr, *, clock: bool, unix: bool) -> nw.Expr:
    day = text.str.replace_all(CLOCK, " ") if clock else text
    if not unix:
        return day
    number = nw.when(text.str.contains(UNIX_TIME)).then(text).cast(nw.Float64)
    days = (number / nw.when(number < 1e12).then(86_400.0).otherwise(86_400_000.0)).floor().cast(nw.Int64)
    return (
        nw.when(number.is_null()).then(day).otherwise(nw.concat_str(nw.lit(UNIX_DAY), days.cast(nw.String)))
    )


def inner(position: int) -> str:
    """What the engine calls a column."""
    return f"c{position}"


@dataclass(frozen=True, eq=False)
class DataFrameTable(LazyTable[nw.Expr]):
    # Its columns are named by position, and each step adds its own at the end.
    frame: nw.LazyFrame[Any]
    width: int

    @classmethod
    def of(cls, frame: nw.LazyFrame[Any]) -> Self:
        schema = frame.collect_schema()
        return cls(_by_position(schema), cls._numbered(frame, schema.names()), len(schema))

    @classmethod
    def _numbered(cls, frame: nw.LazyFrame[Any], names: Sequence[str]) -> nw.LazyFrame[Any]:
        return frame.rename({name: inner(at) for at, name in enumerate(names)})

    def selected(self) -> nw.LazyFrame[Any]:
        """Just the table's columns, named by their positions among those."""
        return self.frame.select(
            each.expression.alias(inner(at)) for at, each in enumerate(self.columns.values())
        )

    def collect(self, most: int | None = None) -> Frame:
        rows = self._collected(self.selected() if most is None else self.selected().head(most))
        return rows.rename({inner(at): name for at, name in enumerate(self.columns)})

    def _collected(self, frame: nw.LazyFrame[Any]) -> Frame:
        return frame.collect()

    def hand_back(self, result: Frame, kept: Mapping[str, str]) -> object:
        return result.lazy(backend=self.frame.implementation).to_native()

    def with_period(self, new: str, name: str, period: str) -> Self:
        column, kind = self.columns[name]
        # A cast in Polars would give the day in UTC.
        days = column.dt.date() if kind == nw.Datetime else column
        if period != "week":
            return self._with(new, days.dt.truncate(_TRUNCATIONS[period]).cast(nw.Date), nw.Date())
        # Narwhals has no weeks, though every engine does.
        table = self._with(new, days, nw.Date())
        return table._then(new, table._with_monday(inner(self.width), inner(table.width)))

    def _with_monday(self, days: str, new: str) -> object:
        monday = self.frame.implementation.to_native_namespace().col(days).dt.truncate("1w")
        return self.frame.to_native().with_columns(monday.alias(new))

    def without_time(self, name: str, *, clock: bool, unix: bool) -> Self:
        return self._with(
            name, without_time(self.columns[name].expression, clock=clock, unix=unix), nw.String()
        )

    def with_days(self, name: str, texts: pa.Array, days: pa.Array) -> Self:
        if not len(texts):
            return self._with(name, nw.lit(None, nw.Date), nw.Date())
        table = self._with(name, *self.columns[name])
        return table._then(name, table._with_looked_up(inner(self.width), inner(table.width), texts, days))

    def with_labels(self, name: str, labels: Mapping[str, str]) -> Self:
        text = self.columns[name].expression.cast(nw.String)
        return self._with(
            name, text.replace_strict(labels, default=text, return_dtype=nw.String), nw.String()
        )

    def _with_looked_up(self, name: str, new: str, texts: pa.Array, days: pa.Array) -> object:
        found = nw.col(name).replace_strict(
            texts.to_pylist(), days.to_pylist(), default=None, return_dtype=nw.Date
        )
        return self.frame.with_columns(found.alias(new))

    def _then(self, name: str, frame: object, kind: DType | None = None) -> Self:
        """Given this frame with one more column, which holds dates unless `kind` says otherwise."""
        columns = {**self.columns, name: Column(nw.col(inner(self.width)), kind or nw.Date())}
        return replace(self, columns=columns, frame=nw.from_native(frame), width=self.width + 1)

    def _with(self, name: str, expression: nw.Expr, kind: DType) -> Self:
        return self._then(name, self.frame.with_columns(expression.alias(inner(self.width))), kind)

    def _filtered(self, test: nw.Expr) -> Self:
        return replace(self, frame=self.frame.filter(test))

    def _grouped(self, keys: Sequence[str], aggregates: Mapping[str, Aggregate]) -> Self:
        used = list(dict.fromkeys([*keys, *(name for _, name in aggregates.values())]))
        found = [getattr(nw.col(inner(used.index(name))), how)() for how, name in aggregates.values()]
        named = [each.alias(inner(len(keys) + at)) for at, each in enumerate([*found, nw.len()])]
        frame = self.select(used).selected().group_by(*map(inner, range(len(keys)))).agg(named)
        kinds = {key: self.columns[key].kind for key in keys} | dict.fromkeys(aggregates, nw.Float64())
        kinds[MEMBERS] = nw.Int64()
        return replace(self, columns=_by_position(kinds), frame=frame, width=len(kinds))

    def _holds(self, column: Column[nw.Expr], labels: pa.Array) -> nw.Expr:
        cell, values = column.expression, labels.drop_null().to_pylist()
        if column.kind.is_float():
            cell = cell.fill_nan(None)
        if not values:
            return cell.is_null() & bool(labels.null_count)
        # DuckDB looks only in a list of the column's very type, and it gives a UUID to Arrow as text.
        if is_text(labels):
            found = cell.cast(nw.String).is_in(values)
        elif pa.types.is_signed_integer(labels.type):
            found = cell.cast(nw.Int64).is_in(values)
        else:
            found = _any_of([cell == value for value in values])
        return found.fill_null(bool(labels.null_count))

    def _number(self, column: Column[nw.Expr]) -> nw.Expr:
        cell, kind = column
        return (self._when(cell.str.contains(PLAIN_NUMBER), cell) if kind == nw.String else cell).cast(
            nw.Float64
        )

    def _text(self, column: Column[nw.Expr]) -> nw.Expr:
        cell, kind = column
        return (cell.fill_nan(None).floor().cast(nw.Int64) if kind.is_float() else cell).cast(nw.String)

    def _when(self, test: nw.Expr, value: nw.Expr) -> nw.Expr:
        return nw.when(test).then(value)

    def _or_false(self, test: nw.Expr) -> nw.Expr:
        return test.fill_null(False)


def _by_position(schema: Mapping[str, DType]) -> dict[str, Column[nw.Expr]]:
    return {name: Column(nw.col(inner(at)), kind) for at, (name, kind) in enumerate(schema.items())}


def _any_of(tests: Sequence[nw.Expr]) -> nw.Expr:
    """In halves, since a chain of a thousand would be too deep for an engine's parser."""
    half = len(tests) // 2
    return _any_of(tests[:half]) | _any_of(tests[half:]) if half else tests[0]
