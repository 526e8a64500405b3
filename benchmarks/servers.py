"""A private PostgreSQL server and a local Spark, for the benchmarks and the tests."""

import io
import os
import shutil
import sqlite3
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import closing, contextmanager
from itertools import count
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import quote

import psycopg
import pyarrow as pa
import pyarrow.csv

from outof.data.engines.sql import identifier

INITDB = shutil.which("initdb") or max(Path("/usr/lib/postgresql").glob("*/bin/initdb"), default=None)
HAS_JAVA = shutil.which("java") is not None or "JAVA_HOME" in os.environ

_NUMBERS = count()
_TYPES = {"string": "text", "int64": "bigint", "double": "float8", "bool": "boolean", "date32[day]": "date"}
_TYPES |= {"timestamp[us]": "timestamp", "null": "text"}


class Server(NamedTuple):
    """It listens only on a socket in its own folder."""

    folder: Path
    password: str = "s3cret/w@rd:x"

    def url(self, password=None):
        password = quote(self.password, safe="") if password is None else password
        return f"postgresql://tester:{password}@/postgres?host={self.folder}"

    def connect(self):
        return psycopg.connect(self.url(), autocommit=True)

    def store(self, table):
        """Puts an Arrow table into the database, and returns its name."""
        name = f"table {next(_NUMBERS)}"
        columns = ", ".join(f"{identifier(field.name)} {_TYPES[str(field.type)]}" for field in table.schema)
        with self.connect() as connection:
            connection.execute(f'CREATE TABLE "{name}" ({columns})')
            pyarrow.csv.write_csv(table, text := io.BytesIO())
            with connection.cursor().copy(f'COPY "{name}" FROM STDIN (FORMAT csv, HEADER)') as rows:
                rows.write(text.getvalue())
            connection.execute(f'VACUUM ANALYZE "{name}"')
        return name


@contextmanager
def running_postgres() -> Iterator[Server]:
    # The server will not run as root.
    user = "nobody" if os.geteuid() == 0 else None
    with tempfile.TemporaryDirectory() as folder:
        server = Server(Path(folder))
        Path(folder, "password").write_text(server.password)
        if user:
            shutil.chown(folder, user)

        def run(program: str, *arguments: str) -> None:
            command = [Path(INITDB).resolve().with_name(program), "-D", "data", *arguments]
            subprocess.run(command, cwd=folder, user=user, check=True, stdout=subprocess.DEVNULL)

        login = ("-U", "tester", "--pwfile=password", "-A", "scram-sha-256")
        run("initdb", *login, "-E", "UTF8", "--no-locale", "--no-sync")
        run("pg_ctl", "-l", "log", "-o", f"-F -k {folder} -h ''", "start")
        try:
            yield server
        finally:
            run("pg_ctl", "-m", "immediate", "stop")


def store_in_sqlite(table: pa.Table, path: Path) -> None:
    """As the table `rows`, with dates as text."""
    columns = (each.cast(pa.string()) if pa.types.is_temporal(each.type) else each for each in table.columns)
    rows = zip(*(column.to_pylist() for column in columns), strict=True)
    with closing(sqlite3.connect(path)) as connection, connection:
        connection.execute(f"CREATE TABLE rows ({', '.join(map(identifier, table.column_names))})")
        connection.executemany(f"INSERT INTO rows VALUES ({', '.join('?' * table.num_columns)})", rows)


@contextmanager
def running_spark(settings: dict[str, str]) -> Iterator[Any]:
    """Two workers' threads, with this Python, on the loopback address."""
    from pyspark.sql import SparkSession

    os.environ.update(PYSPARK_PYTHON=sys.executable, SPARK_LOCAL_IP="127.0.0.1")
    with tempfile.TemporaryDirectory() as folder:
        usual = {
            "spark.driver.host": "127.0.0.1",
            "spark.ui.enabled": "false",
            "spark.ui.showConsoleProgress": "false",
            "spark.sql.warehouse.dir": folder,
            "spark.sql.session.timeZone": "UTC",
        }
        with SparkSession.builder.master("local[2]").config(map=usual | settings).getOrCreate() as session:
            session.sparkContext.setLogLevel("OFF")
            yield session
