"""PostgreSQL, through Psycopg."""

import json
import re
import weakref
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from decimal import Decimal
from urllib.parse import unquote

import narwhals as nw
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
from narwhals.dtypes import DType

from outof.data.engines.lazy import PLAIN_NUMBER
from outof.data.engines.sql import by_name, identifier
from outof.errors import InputError
from outof.extras import require
from outof.wording import printable, quoted

# A server that falls silent is given up after a minute, unless the URL says otherwise.
_PATIENCE = {"connect_timeout": 15, "keepalives_idle": 30, "keepalives_interval": 10, "keepalives_count": 3}
_SETTINGS = "SET LOCAL DateStyle = ISO; SET LOCAL extra_float_digits = 3"
_TABLES = """
    SELECT nspname, relname, pg_table_is_visible(pg_class.oid)
    FROM pg_class JOIN pg_namespace ON pg_namespace.oid = relnamespace
    WHERE relkind IN ('r', 'p', 'v', 'm', 'f') AND nspname !~ '^(pg_|information_schema$)' ORDER BY 1, 2
"""
# Each type's kind, and how it is selected. Any other is text, compared by its bytes.
_TYPES: dict[str, tuple[DType, str]] = {
    **dict.fromkeys(["int2", "int4", "int8"], (nw.Int64(), "{}")),
    "float4": (nw.Float64(), "{}::text::float8"),
    "float8": (nw.Float64(), "{}"),
    "numeric": (nw.Decimal(), "{}"),
    "money": (nw.Decimal(), "{}::numeric"),
    "bool": (nw.Boolean(), "{}"),
    "date": (nw.Date(), "{}"),
    "timestamp": (nw.Datetime(), "{}"),
    "timestamptz": (nw.Datetime(time_zone="UTC"), "{}"),
}
_COLUMNS = """
    SELECT attname, has_column_privilege(attrelid, attnum, 'SELECT') FROM pg_attribute
    WHERE attrelid = %s::regclass AND attnum > 0 AND NOT attisdropped ORDER BY attnum
"""
_FORMS = {
    **{"sum": "COALESCE(SUM({}), 0)", "max": "MAX({})", "all": "bool_and({})", "floor": "floor({})"},
    **{
        "without nan": "NULLIF({}, 'NaN')",
        "period": "CAST(date_trunc('{1}', CAST({0} AS timestamp)) AS date)",
    },
}


class Postgres:
    """`address` is a URL from after its two slashes."""

    def __init__(self, address: str) -> None:
        self.forms = _FORMS
        self._driver = driver = require("psycopg", "databases", "Reading from PostgreSQL")
        settings = _PATIENCE | {"application_name": "outof"} | self._settings(address)
        try:
            self._connection = connection = driver.connect(**settings | {"client_encoding": "utf8"})
        except driver.Error as error:
            reason = re.sub(r"^connection (failed|is bad): ", "", _first_line(error))
            raise InputError(f"Cannot connect to the database: {reason}. Check the URL.") from None
        weakref.finalize(self, connection.close)
        connection.read_only, connection.isolation_level = True, driver.IsolationLevel.REPEATABLE_READ
        with self._asking():
            connection.execute(_SETTINGS)

    def _settings(self, address: str) -> dict[str, str]:
        # The driver would take the rest of a password with an unescaped @ or / for the host, and quote it.
        login = re.match(r"((?:(?!\?\w+=).)*)@", address, re.DOTALL)
        user, _, password = login[1].partition(":") if login else ("", "", "")
        try:
            found = self._driver.conninfo.conninfo_to_dict(
                "postgresql://" + address[login.end() if login else 0 :]
            )
        except (self._driver.Error, UnicodeError) as error:
            found, unknown = None, re.search(r'invalid URI query parameter: "(\w+)"', str(error))
            # What reads as a parameter may be the rest of a password.
            if unknown and not re.search("(?i)@|password", address.partition("?")[2]):
                raise InputError(
                    f"The database's URL has the parameter {quoted(unknown[1])}, which PostgreSQL does not "
                    "know. Take it out, or use one of libpq's, such as sslmode."
                ) from None
        if found is None or not re.fullmatch(r"[\d,]*", found.get("port", "")):
            raise InputError(
                "The database's URL is not understood. Its form is postgresql://user:password@host:5432/name"
                ", with %3F for any ? in the password, %26 for & and %25 for %."
            )
        given = {"user": unquote(user), "password": unquote(password)}
        return {name: value for name, value in given.items() if value} | dict(found)

    @contextmanager
    def _asking(self) -> Iterator[None]:
        try:
            yield
        except self._driver.Error as error:
            reason = printable(error.diag.message_primary or _first_line(error))
            if self._connection.broken or self._connection.closed or (error.sqlstate or "").startswith("57P"):
                raise InputError(
                    f"The connection to the database was lost: {reason}. Run it again."
                ) from None
            raise InputError(f"The database refused the query: {reason}.") from None

    def tables(self) -> dict[str, str]:
        with self._asking():
            return by_name(self._connection.execute(_TABLES).fetchall())

    def columns(self, source: str) -> list[tuple[str, DType, str | None]]:
        """A role may have been granted only some of a table's columns. If none, the server says so."""
        with self._asking():
            granted = (
                {}
                if source.startswith("(")
                else dict(self._connection.execute(_COLUMNS, [source]).fetchall())
            )
            selected = ", ".join(identifier(name) for name, may in granted.items() if may) or "*"
            described = self._connection.execute(f"SELECT {selected} FROM {source} LIMIT 0").description or []
        known = {self._connection.adapters.types[name].oid: reading for name, reading in _TYPES.items()}
        readings = (known.get(each.type_code, (nw.String(), '{}::text COLLATE "C"')) for each in described)
        denied = [(name, nw.Unknown(), None) for name, may in granted.items() if not may]
        found: list[tuple[str, DType, str | None]] = [
            (each.name, kind, form.format(identifier(each.name)))
            for each, (kind, form) in zip(described, readings, strict=True)
        ]
        return [*found, *denied]

    def fetch(self, sql: str, schema: Mapping[str, DType]) -> pa.Table:
        """COPY, which Arrow parses, is several times quicker than a Python object for each cell."""
        content = bytearray()
        with self._asking(), self._connection.cursor().copy(f"COPY ({sql}) TO STDOUT (FORMAT csv)") as rows:
            for row in rows:
                content += row
        texts = pa.schema(dict.fromkeys(schema, pa.large_string())).empty_table()
        if content:
            texts = pyarrow.csv.read_csv(
                pa.py_buffer(content),
                pyarrow.csv.ReadOptions(column_names=list(schema), block_size=2**26),
                pyarrow.csv.ParseOptions(newlines_in_values=True, ignore_empty_lines=False),
                pyarrow.csv.ConvertOptions(
                    column_types=texts.schema,
                    null_values=[""],
                    strings_can_be_null=True,
                    quoted_strings_can_be_null=False,
                ),
            )
        return pa.table({name: _typed(texts[name], kind) for name, kind in schema.items()})

    def literal(self, value: object) -> str:
        return f"({self._driver.sql.Literal(value).as_string(self._connection)})"

    def number(self, sql: str, kind: DType) -> str:
        if kind == nw.String:
            sql = f"CASE WHEN {self.matches(sql, PLAIN_NUMBER)} THEN {sql} END"
        return f"CAST({sql} AS float8)"

    def text(self, sql: str, kind: DType) -> str:
        whole = f"CAST(floor(NULLIF({sql}, 'NaN')) AS int8)"
        return f"CAST({whole if kind.is_float() else sql} AS text)"

    def _pattern(self, pattern: str) -> str:
        # Here \b is a backspace, and \y the edge of a word.
        return self.literal(pattern.replace(r"\b", r"\y"))

    def matches(self, sql: str, pattern: str) -> str:
        return f"({sql} ~ {self._pattern(pattern)})"

    def replaced(self, sql: str, pattern: str, by: str) -> str:
        return f"regexp_replace({sql}, {self._pattern(pattern)}, {self.literal(by)}, 'g')"

    def looked_up(self, sql: str, days: Mapping[str, str]) -> str:
        return f"CAST(CAST({self.literal(json.dumps(days, ensure_ascii=False))} AS jsonb) ->> {sql} AS date)"


def _first_line(error: Exception) -> str:
    return printable(" ".join(str(error).partition("\n")[0].split())).rstrip(".")


def _typed(texts: pa.ChunkedArray, kind: DType) -> pa.Array | pa.ChunkedArray:
    """A column in its type. One with a value that Arrow has no room for, such as `infinity`, stays text."""
    if kind == nw.Boolean:
        return pc.equal(texts, "t")
    if kind == nw.Decimal:
        with suppress(pa.ArrowInvalid):
            return texts.cast(pa.int64())
        with suppress(pa.ArrowException, TypeError):
            return pa.array([cell and Decimal(cell) for cell in texts.to_pylist()], from_pandas=True)
        kind = nw.Float64()
    with suppress(pa.ArrowInvalid):
        return texts if kind == nw.String else texts.cast(nw.Schema({"cell": kind}).to_arrow().types[0])
    return texts
