"""Narwhals' expressions as SQL, so that the code which pools a lazy table is written once for every engine.

Narwhals knows neither SQLite nor PostgreSQL, but drives any object that follows its protocols. The names and
arguments here are those of the protocols, and only what the table functions use is here.
"""

import builtins
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Protocol, TypeAlias

import narwhals as nw
import pyarrow as pa

from outof.data.engines.relations import identifier

Schema: TypeAlias = Mapping[str, Any]
# For the class whose attribute `str` hides the type.
Text: TypeAlias = str


class Database(Protocol):
    """An open connection that sees one state of its database, and its dialect of SQL."""

    # A sum that is never null.
    sum: str
    # Ends a subquery whose tests should be worked out once, and not again at each use.
    fence: str

    def tables(self) -> dict[str, str]: ...
    def columns(self, source: str) -> list[tuple[str, Any, str]]:
        """Each column's name, its type, and how to select it so that only equal labels are equal."""

    def fetch(self, sql: str, schema: Schema) -> pa.Table: ...
    def literal(self, value: object) -> str: ...
    def cast(self, sql: str, old: Any, new: Any) -> str: ...
    def without_nan(self, sql: str) -> str: ...
    def floor(self, sql: str) -> str: ...
    def matches(self, sql: str, pattern: str) -> str: ...
    def replaced(self, sql: str, pattern: str, by: str) -> str: ...
    def looked_up(self, sql: str, days: Mapping[str, str]) -> str: ...


def by_name(tables: Sequence[Any]) -> dict[str, str]:
    """Each table's SQL by its names, from its schema, its own name and whether that alone finds it."""
    return {
        name: f"{identifier(schema)}.{identifier(table)}"
        for schema, table, is_visible in tables
        for name in ([table] if is_visible else []) + [f"{schema}.{table}"]
    }


def _operator(symbol: str, kind: Any = None) -> Any:
    def apply(left: "Expression", right: "Expression") -> "Expression":
        return left.then(f"({left.sql} {symbol} {right.sql})", kind or nw.Boolean())

    return apply


@dataclass(eq=False)
class Expression:
    database: Database
    sql: Text
    kind: Any
    name: Text = "literal"
    # The value of a literal.
    value: Any = None
    # Narwhals keeps its own account of each expression here.
    _opt_metadata: Any = field(default=None, repr=False)

    @property
    def _metadata(self) -> Any:
        return self._opt_metadata

    def then(self, sql: Text, kind: Any = None) -> "Expression":
        return replace(self, sql=sql, kind=kind or self.kind)

    __eq__, __ne__, __lt__, __le__, __gt__, __ge__ = map(_operator, ("=", "<>", "<", "<=", ">", ">="))
    __and__, __or__, __truediv__ = _operator("AND"), _operator("OR"), _operator("/", nw.Float64())

    def __invert__(self) -> "Expression":
        return self.then(f"(NOT {self.sql})")

    def broadcast(self) -> "Expression":
        return replace(self)

    def alias(self, name: Text) -> "Expression":
        return replace(self, name=name)

    def cast(self, dtype: Any) -> "Expression":
        return self.then(self.database.cast(self.sql, self.kind, dtype), dtype.base_type()())

    def floor(self) -> "Expression":
        return self.then(self.database.floor(self.sql))

    def is_null(self) -> "Expression":
        return self.then(f"({self.sql} IS NULL)", nw.Boolean())

    def is_in(self, other: Sequence[object]) -> "Expression":
        return self.then(f"({self.sql} IN ({', '.join(map(self.database.literal, other))}))", nw.Boolean())

    def fill_nan(self, value: None) -> "Expression":
        return self.then(self.database.without_nan(self.sql))

    def fill_null(self, value: "Expression", strategy: None, limit: None) -> "Expression":
        return self.then(f"COALESCE({self.sql}, {value.sql})")

    def sum(self) -> "Expression":
        return self.then(self.database.sum.format(self.sql))

    def replace_strict(
        self, default: "Expression", old: Sequence[Text], new: Sequence[object], return_dtype: Any
    ) -> "Expression":
        days = dict(zip(old, map(builtins.str, new), strict=True))
        return self.then(self.database.looked_up(self.sql, days), nw.Date())

    def contains(self, pattern: "Expression", literal: bool) -> "Expression":
        return self.then(self.database.matches(self.sql, pattern.value), nw.Boolean())

    def replace_all(self, value: "Expression", pattern: Text, literal: bool) -> "Expression":
        return self.then(self.database.replaced(self.sql, pattern, value.value))

    def date(self) -> "Expression":
        return self.cast(nw.Date)

    def truncate(self, every: Text) -> "Expression":
        """SQLite has no type for dates, so this is asked of PostgreSQL alone."""
        unit = {"1d": "day", "1w": "week", "1mo": "month", "1q": "quarter", "1y": "year"}[every]
        return self.then(f"date_trunc('{unit}', CAST({self.sql} AS timestamp))", nw.Datetime())

    @property
    def str(self) -> "Expression":
        return self

    dt = str


@dataclass(frozen=True, slots=True)
class Namespace:
    """The expressions that start from no other, for a table with this schema."""

    database: Database
    schema: Schema

    def col(self, name: str) -> Expression:
        return Expression(self.database, identifier(name), self.schema[name], name)

    def lit(self, value: object, dtype: Any) -> Expression:
        kinds = {bool: nw.Boolean, int: nw.Int64, float: nw.Float64}
        kind = kinds.get(type(value), nw.String)()
        found = Expression(self.database, self.database.literal(value), kind, value=value)
        return found if dtype is None else found.cast(dtype)

    def len(self) -> Expression:
        return Expression(self.database, "COUNT(*)", nw.Int64(), "len")

    def when_then(self, test: Expression, value: Expression, other: Expression | None = None) -> Expression:
        return value.then(f"CASE WHEN {test.sql} THEN {value.sql} ELSE {other.sql if other else 'NULL'} END")

    def all_horizontal(self, *tests: Expression, ignore_nulls: bool) -> Expression:
        return _joined(tests, "AND")

    def any_horizontal(self, *tests: Expression, ignore_nulls: bool) -> Expression:
        return _joined(tests, "OR")

    def concat_str(self, *texts: Expression, separator: str, ignore_nulls: bool) -> Expression:
        return _joined(texts, "||")


def _joined(parts: Sequence[Expression], symbol: str) -> Expression:
    return parts[0].then("(" + f" {symbol} ".join(part.sql for part in parts) + ")")
