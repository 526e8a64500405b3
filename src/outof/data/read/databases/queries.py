"""A database's table as a lazy frame of Narwhals. Each step wraps the query so far in another."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import narwhals as nw
import pyarrow as pa

from outof.data.engines.relations import identifier
from outof.data.read.databases.expressions import Database, Expression, Namespace, Schema
from outof.errors import InputError
from outof.wording import quoted


class DatabaseTable:
    """A table or query in SQLite or PostgreSQL, which the table functions take like a dataframe.

    It holds no connection. Each use opens one, and sees the rows as they are at that moment.
    """

    def __init__(self, connect: Callable[[], Database], source: str, title: str) -> None:
        self._connect, self._source, self._title = connect, source, title

    def __repr__(self) -> str:
        return f"<{self._title}, in its database>"

    def to_arrow(self) -> pa.Table:
        """All its rows, in memory."""
        return self.on(self._connect()).fetch()

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        return self.to_arrow().__arrow_c_stream__(requested_schema)

    def __narwhals_lazyframe__(self) -> Any:
        return self.on(self._connect())

    def on(self, database: Database) -> Any:
        schema, selected = {}, []
        for name, kind, sql in database.columns(self._source):
            if name in schema:
                raise InputError(f"{self._title} has two columns named {quoted(name)}. Rename one with AS.")
            schema[name] = kind
            selected.append(f"{sql} AS {identifier(name)}")
        return Query(database, f"SELECT {', '.join(selected)} FROM {self._source}", schema, self)


@dataclass(frozen=True, eq=False)
class Query:
    """The methods are those of Narwhals' protocol for a lazy frame."""

    database: Database
    sql: str
    schema: Schema
    # What Narwhals gives back as the caller's own table.
    _native_frame: DatabaseTable
    # The ORDER BY of the last step, which a further subquery would be free to forget.
    order: str = ""
    keys: Sequence[str] = ()
    _implementation = nw.Implementation.UNKNOWN

    def __narwhals_lazyframe__(self) -> "Query":
        return self

    def __narwhals_namespace__(self) -> Namespace:
        return Namespace(self.database, self.schema)

    def _with_version(self, version: object) -> "Query":
        return self

    @property
    def columns(self) -> list[str]:
        return list(self.schema)

    def collect_schema(self) -> Schema:
        return self.schema

    def fetch(self) -> pa.Table:
        return self.database.fetch(self.sql + self.order, self.schema)

    def collect(self, backend: None) -> Any:
        return nw.from_native(self.fetch())._compliant_frame

    def _named(self, names: Iterable[str]) -> list[Expression]:
        return list(map(self.__narwhals_namespace__().col, names))

    def _step(self, columns: Sequence[Expression], clause: str = "") -> "Query":
        selected = ", ".join(f"{column.sql} AS {identifier(column.name)}" for column in columns)
        sql = f"SELECT {selected} FROM ({self.sql}) AS step{clause}"
        return Query(self.database, sql, {column.name: column.kind for column in columns}, self._native_frame)

    def select(self, *columns: Expression) -> "Query":
        return self._step(columns)

    def simple_select(self, *names: str) -> "Query":
        return self._step(self._named(names))

    def with_columns(self, *columns: Expression) -> "Query":
        every = {each.name: each for each in (*self._named(self.schema), *columns)}
        is_test = any(column.kind == nw.Boolean for column in columns)
        return self._step(list(every.values()), self.database.fence * is_test)

    def drop(self, names: Sequence[str], strict: bool) -> "Query":
        return self.simple_select(*(name for name in self.schema if name not in names))

    def rename(self, names: Mapping[str, str]) -> "Query":
        return self._step([each.alias(names.get(each.name, each.name)) for each in self._named(self.schema)])

    def filter(self, test: Expression) -> "Query":
        return self._step(self._named(self.schema), f" WHERE {test.sql}")

    def drop_nulls(self, subset: Sequence[str]) -> "Query":
        known = (~column.is_null() for column in self._named(subset))
        return self.filter(self.__narwhals_namespace__().all_horizontal(*known, ignore_nulls=False))

    def sort(self, *names: str, descending: bool, nulls_last: bool) -> "Query":
        way = f"{'DESC' if descending else 'ASC'} NULLS {'LAST' if nulls_last else 'FIRST'}"
        order = ", ".join(f"{identifier(name)} {way}" for name in names)
        return replace(self.simple_select(*self.schema), order=f" ORDER BY {order}")

    def head(self, rows: int) -> "Query":
        return self._step(self._named(self.schema), f"{self.order} LIMIT {rows:d}")

    def group_by(self, keys: Sequence[str], drop_null_keys: bool) -> "Query":
        return replace(self, keys=keys)

    def agg(self, *sums: Expression) -> "Query":
        places = ", ".join(str(place + 1) for place in range(len(self.keys)))
        return self._step([*self._named(self.keys), *sums], f" GROUP BY {places}")
