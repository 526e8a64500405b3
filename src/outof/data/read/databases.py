"""Tables in SQLite, DuckDB and PostgreSQL, which stay there while the database groups them."""

import os
import re
from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path

from outof.data.engines.interrupts import CONNECTIONS
from outof.data.engines.lazy import DatabaseTable
from outof.data.engines.sql import Database, SqlTable, by_name
from outof.data.names import matches, nearest
from outof.data.read.addresses import is_url, without_secrets
from outof.data.sources import Source, as_source
from outof.errors import InputError
from outof.wording import did_you_mean, option, printable, quoted, quoted_list

_SQLITE_MARK, _DUCKDB_MARK = b"SQLite format 3\0", b"DUCK"


def read_database(
    address: str | os.PathLike[str], *, table: str | None, query: str | None
) -> tuple[object, Source]:
    """A table or a query's rows: as a program gets them, and opened. Nothing is ever written."""
    if table is not None and query is not None:
        raise InputError(f"Give {option('table')} or {option('query')}, not both.")
    path = os.fspath(address)
    if is_url(path):
        scheme, rest = re.split(":/{1,2}", path.strip(), maxsplit=1)
        kind = scheme.partition("+")[0].lower()
        if kind in ("postgres", "postgresql"):
            from outof.data.engines.postgres import Postgres

            return _through(partial(Postgres, rest), "The database", table, query)
        if kind not in ("sqlite", "sqlite3", "duckdb"):
            raise InputError(
                f"A {quoted(kind)} database cannot be read. Those that can are postgresql://, sqlite:// and "
                "duckdb://. From any other, export the table or its counts as CSV or Parquet."
            )
        # As in SQLAlchemy, three slashes start a relative path and four an absolute one.
        path = re.sub("^[^:]*:/{1,3}", "", without_secrets(path.strip())).partition("?")[0]
    name, file = printable(path), Path(path).expanduser()
    try:
        with file.open("rb") as opened:
            start = opened.read(16)
    except OSError as error:
        raise InputError(f"Cannot read {name}: {error.strerror}. Check the path.") from None
    if start == _SQLITE_MARK:
        from outof.data.engines.sqlite import Sqlite

        return _through(partial(Sqlite, file, name), name, table, query)
    if start[8:12] == _DUCKDB_MARK:
        return _duckdb(file, name, table, query)
    raise InputError(f"{name} is neither a SQLite nor a DuckDB database. It may be empty or encrypted.")


def _through(
    connect: Callable[[], Database], name: str, table: str | None, query: str | None
) -> tuple[object, Source]:
    database = connect()
    sql, title = _chosen(database.tables, name, table, query)
    handle = DatabaseTable(lambda: SqlTable.of(connect(), sql, title), title)
    return handle, Source(SqlTable.of(database, sql, title), title)


def _duckdb(file: Path, name: str, table: str | None, query: str | None) -> tuple[object, Source]:
    import duckdb

    def tables() -> dict[str, str]:
        found = "SELECT table_schema, table_name, table_schema = 'main' FROM information_schema.tables"
        return by_name(connection.sql(f"{found} ORDER BY ALL").fetchall())

    try:
        connection = duckdb.connect(file, read_only=True)
        CONNECTIONS.add(connection)
        connection.execute("SET enable_progress_bar = false")
        sql, title = _chosen(tables, name, table, query)
        return (relation := connection.sql(f"SELECT * FROM {sql}")), as_source(relation, title)
    except duckdb.Error as error:
        raise InputError(f"Cannot read {name}. {printable(str(error).splitlines()[0])}") from None


def _chosen(
    find_tables: Callable[[], Mapping[str, str]], name: str, table: str | None, query: str | None
) -> tuple[str, str]:
    """What to select from, and its name in messages. A table's name is looked up, and never run as SQL."""
    if query is not None:
        # A query that ends in a comment must not take the bracket with it.
        return "(\n" + query.strip().rstrip("; \t\r\n") + "\n) AS query", "The query"
    tables = find_tables()
    names = list({sql: each for each, sql in reversed(list(tables.items()))}.values())[::-1]
    found = names if table is None else matches(table, list(tables))
    if len(found) == 1:
        return tables[found[0]], f"The table {quoted(found[0])}"
    known = f"Its tables are {quoted_list(names, most=20)}." if names else "It has no table."
    if table is None:
        raise InputError(f"{name} needs {option('table')} or {option('query')}, to say what to read. {known}")
    close = found or nearest(table, names)
    hint = did_you_mean(close)
    raise InputError(f"{name} has no table {quoted(table)}.{hint} {known}")
