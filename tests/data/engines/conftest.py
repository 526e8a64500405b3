"""A real PostgreSQL server and a real Spark, each started once."""

import os

import duckdb
import pyarrow as pa
import pytest
import servers
from click.testing import CliRunner

from outof.cli import commands


def _require(is_there, reason):
    if not is_there:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)


@pytest.fixture(scope="session")
def postgres():
    _require(servers.INITDB, "PostgreSQL's initdb is not installed")
    with servers.running_postgres() as server:
        yield server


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
            servers.store_in_sqlite(table, path)
        return str(path), "rows"

    return store


@pytest.fixture(scope="session")
def spark():
    _require(servers.HAS_JAVA, "Spark needs Java")
    settings = {
        # Even a small table is to be worked on in several parts.
        "spark.sql.shuffle.partitions": "2",
        "spark.sql.adaptive.enabled": "false",
        # Compiling pays only on large tables.
        "spark.sql.codegen.wholeStage": "false",
        "spark.driver.extraJavaOptions": "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC",
    }
    with servers.running_spark(settings) as session:
        yield session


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
