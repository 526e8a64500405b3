"""A real PostgreSQL server and a real Spark, each started once."""

import os
import shutil
import sqlite3
import subprocess
import sys
import tempfile
from contextlib import closing
from itertools import count
from pathlib import Path
from typing import NamedTuple
from urllib.parse import quote

import duckdb
import psycopg
import pyarrow as pa
import pytest
from click.testing import CliRunner

from outof.cli import commands
from outof.tables.engines import identifier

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
            with connection.cursor().copy(f'COPY "{name}" FROM STDIN') as rows:
                for row in table.to_pylist():
                    rows.write_row(list(row.values()))
        return name


@pytest.fixture(scope="session")
def postgres():
    found = shutil.which("initdb") or max(Path("/usr/lib/postgresql").glob("*/bin/initdb"), default=None)
    if found is None:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("PostgreSQL's initdb is not installed")
    # The server will not run as root, and another user cannot enter pytest's folders.
    user = "nobody" if os.geteuid() == 0 else None
    with tempfile.TemporaryDirectory() as folder:
        server = Server(Path(folder))
        Path(folder, "password").write_text(server.password)
        if user:
            shutil.chown(folder, user)

        def run(program, *arguments):
            command = [Path(found).resolve().with_name(program), "-D", "data", *arguments]
            subprocess.run(command, cwd=folder, user=user, check=True, stdout=subprocess.DEVNULL)

        run(
            "initdb",
            "-U",
            "tester",
            "--pwfile=password",
            "-A",
            "scram-sha-256",
            "-E",
            "UTF8",
            "--no-locale",
            "-N",
        )
        run("pg_ctl", "-l", "log", "-o", f"-F -k {folder} -h ''", "start")
        try:
            yield server
        finally:
            run("pg_ctl", "-m", "immediate", "stop")


@pytest.fixture(scope="session")
def stored_in(request, tmp_path_factory):
    """Puts an Arrow table into a kind of database, and returns the address and the table's name."""

    def store(kind, table):
        if kind == "postgres":
            server = request.getfixturevalue("postgres")
            return server.url(), server.store(table)
        path = tmp_path_factory.mktemp(kind) / "data.db"
        if kind == "duckdb":
            with duckdb.connect(path) as connection:
                connection.from_arrow(table).create("rows")
        else:
            with closing(sqlite3.connect(path)) as connection, connection:
                connection.execute(f"CREATE TABLE rows ({', '.join(map(identifier, table.column_names))})")
                columns = (c.cast(pa.string()) if pa.types.is_temporal(c.type) else c for c in table.columns)
                rows = zip(*(column.to_pylist() for column in columns), strict=True)
                connection.executemany(
                    f"INSERT INTO rows VALUES ({', '.join('?' * table.num_columns)})", rows
                )
        return str(path), "rows"

    return store


@pytest.fixture(scope="session")
def spark(tmp_path_factory):
    if shutil.which("java") is None and "JAVA_HOME" not in os.environ:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("Spark needs Java")
    from pyspark.sql import SparkSession

    settings = {
        "spark.driver.host": "127.0.0.1",
        "spark.driver.bindAddress": "127.0.0.1",
        "spark.ui.enabled": "false",
        "spark.ui.showConsoleProgress": "false",
        "spark.sql.warehouse.dir": str(tmp_path_factory.mktemp("spark")),
        "spark.sql.session.timeZone": "UTC",
        # Even a small table is to be worked on in several parts.
        "spark.sql.shuffle.partitions": "3",
        "spark.sql.adaptive.enabled": "false",
        # Compiling pays only on large tables.
        "spark.sql.codegen.wholeStage": "false",
        "spark.driver.extraJavaOptions": "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC",
    }
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PYSPARK_PYTHON", sys.executable)
        patch.setenv("SPARK_LOCAL_IP", "127.0.0.1")
        session = SparkSession.builder.master("local[2]").config(map=settings).getOrCreate()
    session.sparkContext.setLogLevel("OFF")
    yield session
    session.stop()


@pytest.fixture
def command():
    """Runs the command in this process."""
    return lambda *arguments: CliRunner().invoke(commands, list(map(str, arguments)), catch_exceptions=False)


@pytest.fixture(scope="session")
def assert_same():
    """Checks that two Arrow tables have the same columns and cells. Sums may be added in another order."""

    def check(found, expected):
        assert found.column_names == expected.column_names
        for name, cells in expected.to_pydict().items():
            is_float = pa.types.is_floating(expected[name].type)
            assert pa.types.is_floating(found[name].type) == is_float, name
            close = [cell and pytest.approx(cell, rel=1e-9) for cell in cells] if is_float else cells
            assert found[name].to_pylist() == close, name

    return check
