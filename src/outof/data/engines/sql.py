"""A table in SQLite or PostgreSQL. After any steps it is one SELECT, or one over a GROUP BY."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Protocol, Self

import narwhals as nw
import pyarrow as pa
from narwhals.dtypes import DType

from outof.data.arrays import is_text
from outof.data.engines.lazy import (
    CLOCK,
    IS_SUM,
    MEMBERS,
    UNIX_DAY,
    UNIX_TIME,
    Aggregate,
    Column,
    LazyTable,
    Request,
)
from outof.data.frames import Frame
from outof.errors import InputError
from outof.wording import quoted


class Database(Protocol):
    """An open connection that sees one state of its database, and its dialect of SQL."""

    @property
    def forms(self) -> Mapping[str, str]:
        """Those of "sum" (never null), "max", "all", "floor" (from 0 up), "without nan" and "period"."""

    def tables(self) -> dict[str, str]: ...
    def columns(self, source: str) -> list[tuple[str, DType, str | None]]:
        """Each column's name, its type and, if it may be read, SQL that compares it byte by byte."""

    def fetch(self, sql: str, schema: Mapping[str, DType]) -> pa.Table: ...
    def literal(self, value: object) -> str: ...
    def number(self, sql: str, kind: DType) -> str: ...
    def text(self, sql: str, kind: DType) -> str: ...
    def matches(self, sql: str, pattern: str) -> str: ...
    def replaced(self, sql: str, pattern: str, by: str) -> str: ...
    def looked_up(self, sql: str, days: Mapping[str, str]) -> str: ...


def identifier(name: str) -> str:
    """A name as SQL quotes it."""
    return '"' + name.replace('"', '""') + '"'


def by_name(tables: Iterable[tuple[str, str, bool]]) -> dict[str, str]:
    """Each table's SQL by its names, from its schema, its own name and whether that alone finds it."""
    return {
        name: f"{identifier(schema)}.{identifier(table)}"
        for schema, table, is_visible in tables
        for name in ([table] if is_visible else []) + [f"{schema}.{table}"]
    }


@dataclass(frozen=True, slots=True, eq=False)
class Sql:
    """An expression, with the operators of the test for plainly valid counts."""

    text: str
    database: Database

    def __str__(self) -> str:
        return self.text

    def _to(self, symbol: str, other: object) -> Self:
        # SQLite compares two integers sooner than an integer and a double.
        is_whole = isinstance(other, float) and other.is_integer() and abs(other) < 2**53
        return replace(self, text=f"({self} {symbol} {f'{other:.0f}' if is_whole else other})")

    def __eq__(self, other: object) -> Self:  # type: ignore[override]
        return self._to("=", other)

    def __le__(self, other: Self | float) -> Self:
        return self._to("<=", other)

    def __ge__(self, other: Self | float) -> Self:
        return self._to(">=", other)

    def __gt__(self, other: Self | float) -> Self:
        return self._to(">", other)

    def __and__(self, other: Self) -> Self:
        return self._to("AND", other)

    def __or__(self, other: Self) -> Self:
        return self._to("OR", other)

    def __invert__(self) -> Self:
        return replace(self, text=f"(NOT {self})")

    def floor(self) -> Self:
        return replace(self, text=self.database.forms["floor"].format(self))


@dataclass(frozen=True, eq=False)
class SqlTable(LazyTable[Sql]):
    database: Database
    source: str
    conditions: Sequence[Sql] = ()
    unreadable: Sequence[str] = ()
    is_remote = True

    @classmethod
    def of(cls, database: Database, source: str, title: str) -> Self:
        found = database.columns(source)
        if len(set(names := [name for name, _, _ in found])) < len(names):
            twice = quoted(max(names, key=names.count))
            raise InputError(f"{title} has two columns named {twice}. Rename one with AS.")
        columns = {name: Column(Sql(sql, database), kind) for name, kind, sql in found if sql}
        return cls(columns, database, source, unreadable=[name for name in names if name not in columns])

    @property
    def denied(self) -> Sequence[str]:
        return self.unreadable

    def collect(self, most: int | None = None) -> Frame:
        query = self._select(column.expression for column in self.columns.values())
        rows: Frame = nw.from_native(self.database.fetch(query + f" LIMIT {most}" * bool(most), self.schema))
        return rows

    def pool(self, request: Request) -> Frame:
        """Grouping by the keys alone is much quicker here, and is enough unless some row is untidy."""
        if self._can_add(request):
            table, sums = self._with_numbers(request)
            rows = table._grouped(request.keys, {**sums, IS_SUM: ("all", IS_SUM)}).collect()
            if rows.get_column(IS_SUM).all():
                return rows
        return super().pool(request)

    def hand_back(self, result: Frame, kept: Mapping[str, str]) -> pa.Table:
        """A result is not put back into the database."""
        return result.to_native()

    def with_period(self, new: str, name: str, period: str) -> Self:
        first_day = self.database.forms["period"].format(self.columns[name].expression, period)
        return self._with(new, self._sql(first_day), nw.Date())

    def with_labels(self, name: str, labels: Mapping[str, str]) -> Self:
        cell, literal = self.columns[name].expression, self.database.literal
        cases = " ".join(f"WHEN {literal(old)} THEN {literal(new)}" for old, new in labels.items())
        return self._with(name, self._sql(f"CASE CAST({cell} AS text) {cases} ELSE {cell} END"), nw.String())

    def without_time(self, name: str, *, clock: bool, unix: bool) -> Self:
        database, text = self.database, str(self.columns[name].expression)
        day = database.replaced(text, CLOCK, " ") if clock else text
        if unix:
            number = f"CAST({text} AS DOUBLE PRECISION)"
            days = database.text(
                f"{number} / CASE WHEN {number} < 1e12 THEN 864e2 ELSE 864e5 END", nw.Float64()
            )
            day = f"CASE WHEN {database.matches(text, UNIX_TIME)} THEN '{UNIX_DAY}' || {days} ELSE {day} END"
        return self._with(name, self._sql(day), nw.String())

    def with_days(self, name: str, texts: pa.Array, days: pa.Array) -> Self:
        known = dict(zip(texts.to_pylist(), map(str, days.to_pylist()), strict=True))
        found = self.database.looked_up(str(self.columns[name].expression), known)
        return self._with(name, self._sql(found), nw.Date())

    def _sql(self, text: str) -> Sql:
        return Sql(text, self.database)

    def _select(self, expressions: Iterable[object]) -> str:
        selected = ", ".join(f"{expression} AS c{at}" for at, expression in enumerate(expressions))
        where = f" WHERE {' AND '.join(map(str, self.conditions))}" if self.conditions else ""
        return f"SELECT {selected} FROM {self.source}{where}"

    def _filtered(self, test: Sql) -> Self:
        return replace(self, conditions=[*self.conditions, test])

    def _grouped(self, keys: Sequence[str], aggregates: Mapping[str, Aggregate]) -> Self:
        selected = {key: (str(self.columns[key].expression), self.columns[key].kind) for key in keys}
        for new, (how, name) in aggregates.items():
            expression, kind = self.columns[name]
            selected[new] = self.database.forms[how].format(expression), kind
        selected[MEMBERS] = "COUNT(*)", nw.Int64()
        places = ", ".join(str(at + 1) for at in range(len(keys)))
        source = f"({self._select(sql for sql, _ in selected.values())} GROUP BY {places}) AS grouped"
        columns = {
            name: Column(self._sql(f"c{at}"), kind) for at, (name, (_, kind)) in enumerate(selected.items())
        }
        return replace(self, columns=columns, source=source, conditions=())

    def _holds(self, column: Column[Sql], labels: pa.Array) -> Sql:
        cell, values = str(column.expression), labels.drop_null().to_pylist()
        cell = self.database.forms["without nan"].format(cell) if column.kind.is_float() else cell
        cell = f"CAST({cell} AS TEXT)" if is_text(labels) else cell
        # A list is flat, however long. An empty one is not allowed.
        found = (
            f"{cell} IN ({', '.join(map(self.database.literal, values))})" if values else f"{cell} <> {cell}"
        )
        return self._sql(f"COALESCE({found}, 1 = {int(labels.null_count > 0)})")

    def _number(self, column: Column[Sql]) -> Sql:
        return self._sql(self.database.number(str(column.expression), column.kind))

    def _text(self, column: Column[Sql]) -> Sql:
        return self._sql(self.database.text(str(column.expression), column.kind))

    def _when(self, test: Sql, value: Sql) -> Sql:
        return self._sql(f"CASE WHEN {test} THEN {value} END")

    def _or_false(self, test: Sql) -> Sql:
        return self._sql(f"({test} IS TRUE)")
