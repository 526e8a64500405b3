"""SQLite, where any column may hold any kind of value."""

import re
import sqlite3
import weakref
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from datetime import date
from pathlib import Path, PurePath

import narwhals as nw
import pyarrow as pa
from narwhals.dtypes import DType

from outof.data.engines.sql import by_name, identifier
from outof.errors import InputError
from outof.wording import printable

# A column's kind is a guess from its first rows. It chooses how to ask, and no answer depends on it.
_FIRST_ROWS = 1000
_ROWS_AT_ONCE, _STEPS_BETWEEN_LOOKS = 2**12, 1_000_000
_TABLES = """
    SELECT 'main', name, 1 FROM sqlite_master
    WHERE type IN ('table', 'view') AND name NOT GLOB 'sqlite_*' ORDER BY name
"""


def read_only_address(file: PurePath) -> str:
    """SQLite refuses a host's name in a URL, so that of a network share goes at the start of the path."""
    return re.sub("^file://(?!/)", "file:////", file.as_uri()) + "?mode=ro"


class Sqlite:
    def __init__(self, file: Path, name: str) -> None:
        # SUM fails when whole numbers overflow, and floor is not in every build. There is no type for dates.
        self.forms = {"sum": "TOTAL({})", "max": "MAX({})", "all": "MIN({})"}
        self.forms |= {"floor": "CAST({} AS INTEGER)", "without nan": "{}"}
        self._name, self._functions = name, 0
        with self._asking():
            address = read_only_address(file.resolve())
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

    def columns(self, source: str) -> list[tuple[str, DType, str | None]]:
        with self._asking():
            cursor = self._connection.execute(f"SELECT * FROM {source} LIMIT {_FIRST_ROWS}")
            rows, names = cursor.fetchall(), [column[0] for column in cursor.description]
        return [
            # The plus drops the column's affinity, by which the text '01' would equal the number 1.
            (name, _kind([row[at] for row in rows]), f"+{identifier(name)} COLLATE BINARY")
            for at, name in enumerate(names)
        ]

    def fetch(self, sql: str, schema: Mapping[str, DType]) -> pa.Table:
        columns: list[list[object]] = [[] for _ in schema]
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

    def number(self, sql: str, kind: DType) -> str:
        """Every number sorts before any text, so text that is left as it is fails any upper bound."""
        if kind != nw.String:
            return sql
        is_digits = f"length({sql}) BETWEEN 1 AND 15 AND {sql} NOT GLOB '*[^0-9]*'"
        return f"CASE WHEN {sql} < '' THEN {sql} WHEN {is_digits} THEN CAST({sql} AS INTEGER) END"

    def text(self, sql: str, kind: DType) -> str:
        whole = f"CASE WHEN {sql} < '' THEN CAST({sql} AS INTEGER) ELSE {sql} END"
        return f"CAST({whole if kind.is_float() else sql} AS TEXT)"

    def _call(self, function: Callable[[str], str | bool | None], sql: str) -> str:
        self._functions += 1
        name = f"outof_{self._functions}"
        encoding = self._encoding

        def call(content: bytes | None) -> str | bool | None:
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


def _kind(cells: Sequence[object]) -> DType:
    types = set(map(type, cells)) - {type(None)}
    # Never whole numbers, since a later row may hold a fraction.
    return nw.Float64() if types and types <= {int, float} else nw.String()


def _typed(cells: list[object], kind: DType) -> pa.Array:
    """Numbers if every cell is one, and otherwise text."""
    if kind == nw.Date:
        return pa.array([cell and date.fromisoformat(str(cell)) for cell in cells], pa.date32())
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
