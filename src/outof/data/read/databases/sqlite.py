"""SQLite, where any column may hold any kind of value."""

import re
import sqlite3
import weakref
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from datetime import date
from pathlib import Path
from typing import Any

import narwhals as nw
import pyarrow as pa

from outof.data.engines.relations import identifier
from outof.data.read.databases.expressions import Schema, by_name
from outof.errors import InputError
from outof.wording import printable

# A column's kind is a guess from its first rows. It chooses how to ask, and no answer depends on it.
_FIRST_ROWS = 1000
_ROWS_AT_ONCE, _STEPS_BETWEEN_LOOKS = 2**12, 1_000_000
_TABLES = """
    SELECT 'main', name, 1 FROM sqlite_master
    WHERE type IN ('table', 'view') AND name NOT GLOB 'sqlite_*' ORDER BY name
"""


class Sqlite:
    # SUM fails when whole numbers overflow.
    sum = "TOTAL({})"
    fence = " LIMIT -1 OFFSET 0"

    def __init__(self, file: Path, name: str) -> None:
        self._name, self._functions = name, 0
        with self._asking():
            address = f"{file.resolve().as_uri()}?mode=ro"
            self._connection = connection = sqlite3.connect(address, uri=True, check_same_thread=False)
            weakref.finalize(self, connection.close)
            # Python heeds Ctrl-C only when it runs.
            connection.set_progress_handler(lambda: 0, _STEPS_BETWEEN_LOOKS)
            connection.execute("BEGIN")
            self._encoding = connection.execute("PRAGMA encoding").fetchone()[0]

    @contextmanager
    def _asking(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.Error as error:
            # The driver swallows what is raised in a callback, and ours raise nothing of their own.
            if str(error) in ("interrupted", "user-defined function raised exception"):
                raise KeyboardInterrupt from None
            raise InputError(f"Cannot read {self._name}: {printable(str(error)).rstrip('.')}.") from None

    def tables(self) -> dict[str, str]:
        with self._asking():
            return by_name(self._connection.execute(_TABLES).fetchall())

    def columns(self, source: str) -> list[tuple[str, Any, str]]:
        with self._asking():
            cursor = self._connection.execute(f"SELECT * FROM {source} LIMIT {_FIRST_ROWS}")
            rows, names = cursor.fetchall(), [column[0] for column in cursor.description]
        return [
            # The plus drops the column's affinity, by which the text '01' would equal the number 1.
            (name, _kind([row[at] for row in rows]), f"+{identifier(name)} COLLATE BINARY")
            for at, name in enumerate(names)
        ]

    def fetch(self, sql: str, schema: Schema) -> pa.Table:
        columns: list[list[Any]] = [[] for _ in schema]
        with self._asking():
            cursor = self._connection.execute(sql)
            while rows := cursor.fetchmany(_ROWS_AT_ONCE):
                for column, cells in zip(columns, zip(*rows, strict=True), strict=True):
                    column += cells
        return pa.table(list(map(_typed, columns, schema.values())), list(schema))

    def literal(self, value: object) -> str:
        if value is None:
            return "NULL"
        if isinstance(value, int | float):
            return f"({value + 0!r})".replace("inf", "9e999")
        # A NUL would end the statement.
        quoted = ("'" + part.replace("'", "''") + "'" for part in str(value).split("\0"))
        return f"({' || char(0) || '.join(quoted)})"

    def cast(self, sql: str, old: Any, new: Any) -> str:
        """Text that is no number gives null, where SQLite's own cast would give 0."""
        if new == nw.String:
            return f"CAST({sql} AS TEXT)"
        if new != nw.Float64:
            return sql
        # Every number sorts before any text.
        if old == nw.String:
            return f"CASE WHEN {sql} < '' OR {sql} NOT GLOB '*[^0-9.]*' THEN CAST({sql} AS REAL) END"
        return f"CASE WHEN {sql} < '' THEN {sql} END"

    def without_nan(self, sql: str) -> str:
        return sql

    def floor(self, sql: str) -> str:
        """For numbers from 0 up. SQLite's own floor is not in every build."""
        return f"CAST({sql} AS INTEGER)"

    def _call(self, function: Any, sql: str) -> str:
        self._functions += 1
        name = f"outof_{self._functions}"
        encoding = self._encoding

        def call(content: bytes | None) -> Any:
            return None if content is None else function(content.decode(encoding, "replace"))

        self._connection.create_function(name, 1, call, deterministic=True)
        # As text, a cell with a stray byte would fail before it reached the function.
        return f"{name}(CAST(CAST({sql} AS TEXT) AS BLOB))"

    def matches(self, sql: str, pattern: str) -> str:
        search = re.compile(pattern, re.ASCII).search
        return self._call(lambda text: search(text) is not None, sql)

    def replaced(self, sql: str, pattern: str, by: str) -> str:
        substitute = re.compile(pattern, re.ASCII).sub
        return self._call(lambda text: substitute(by, text), sql)

    def looked_up(self, sql: str, days: Mapping[str, str]) -> str:
        return self._call(days.get, sql)


def _kind(cells: Sequence[object]) -> Any:
    types = set(map(type, cells)) - {type(None)}
    # Never whole numbers, since a later row may hold a fraction.
    return nw.Float64() if types and types <= {int, float} else nw.String()


def _typed(cells: list[Any], kind: Any) -> pa.Array:
    """Numbers if every cell is one, and otherwise text."""
    if kind == nw.Date:
        return pa.array([cell and date.fromisoformat(cell) for cell in cells], pa.date32())
    try:
        column = pa.array(cells)
        if kind == nw.Boolean:
            return column.cast(pa.bool_())
        if pa.types.is_null(column.type):
            return column.cast(nw.Schema({"cell": kind}).to_arrow().types[0])
        if not pa.types.is_binary(column.type):
            return column
    except (pa.ArrowInvalid, pa.ArrowTypeError):
        pass
    texts = (cell.hex() if isinstance(cell, bytes) else None if cell is None else str(cell) for cell in cells)
    return pa.array(texts, pa.large_string())
