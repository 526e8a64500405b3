import os
import signal
import sqlite3
import subprocess
import sys
import threading
import time
import traceback
from contextlib import closing
from datetime import UTC, date, datetime
from decimal import Decimal
from itertools import product

import pyarrow as pa
import pytest

import outof
from outof import InputError, Note, rates

COUNTS = {"by": "ward", "count": "k", "total": "n"}
OPTIONS = ("--by", "ward", "--count", "k", "--total", "n")
WARDS = pa.table({"ward": ["b", "a", "b"], "k": [1, 0, 2], "n": [4, 50, 6]})


@pytest.fixture(params=["sqlite", "duckdb", "postgres"])
def kind(request):
    return request.param


@pytest.fixture
def stored(kind, stored_in):
    def store(**columns):
        address, name = stored_in(kind, pa.table(columns))
        return outof.read(address, table=name)

    return store


def sqlite_file(path, script):
    with closing(sqlite3.connect(path)) as connection:
        connection.executescript(script)
    return path


def test_the_command_gives_what_it_gives_for_a_file(kind, stored_in, command, tmp_path):
    address, name = stored_in(kind, WARDS)
    outof.write(WARDS, tmp_path / "wards.csv")
    expected = command("rates", tmp_path / "wards.csv", *OPTIONS).stdout
    assert "b,3,10,0,0.3," in expected
    assert command("rates", address, "--table", name.upper(), *OPTIONS).stdout == expected
    for ending in (";\n", " -- 100% of them"):
        assert (
            command("rates", address, "--query", f'SELECT * FROM "{name}"{ending}', *OPTIONS).stdout
            == expected
        )


@pytest.mark.parametrize("kind", ["sqlite", "postgres"])
@pytest.mark.filterwarnings("ignore::outof.Note")
def test_only_groups_leave_the_database(stored, monkeypatch):
    from outof.data.engines.sql import SqlTable

    rows = range(6000)
    table = stored(
        ward=[row % 3 for row in rows],
        k=[row % 7 for row in rows],
        n=[10 + row for row in rows],
        typed=[str(10 + row) for row in rows],
        y=[row % 5 == 0 for row in rows],
        guess=[row % 4 == 0 for row in rows],
        when=[f"{14 + row % 2}/01/2024 {row // 3600}:{row // 60 % 60:02}:{row % 60:02}" for row in rows],
    )
    fetch, sizes = SqlTable.collect, []
    monkeypatch.setattr(
        SqlTable, "collect", lambda *given: sizes.append(len(found := fetch(*given))) or found
    )
    for module in ("analyses.compare.periods", "analyses.slices.feature_choice", "data.clean.periods"):
        monkeypatch.setattr(f"outof.{module}._FIRST_ROWS", 10)
    monkeypatch.setattr("outof.data.clean.totals.FIRST_ROWS", 10)
    total = sum(10 + row for row in rows[::3])
    for column in ("n", "typed"):
        assert rates(table, **COUNTS | {"total": column}, drop={"ward": 2})["total"][0].as_py() == total
    assert rates(table, by="ward", outcome="y", date="when", period="week")["total"].to_pylist() == [1000] * 6
    assert outof.compare(table, arm="ward", outcome="y")["count"].to_pylist() == [400] * 3
    assert outof.slices(table, truth="y", predicted="guess", by="ward")["total"][-1].as_py() == 6000
    assert max(sizes) <= 12


@pytest.mark.filterwarnings("ignore::outof.Note")
def test_names_and_labels_are_never_run_as_sql(stored, cells):
    key, labels = (
        'a"; DROP TABLE rows; -- %s {0}',
        ["O'Neil", "\\", "%s ? :x $1", "'); --", 'two\n"lines"', "\\."],
    )
    table = stored(**{key: labels, "select": [1] * 6, "n of": [2, 3, 5, 7, 11, 13]})
    for dropped in ([], labels[:4]):
        found = cells(rates(table, by=key, count="select", total="n of", drop={key: dropped}))
        assert found[key] == sorted(set(labels) - set(dropped))


def test_a_table_is_looked_up_by_name(kind, stored_in):
    address, name = stored_in(kind, WARDS)
    with pytest.raises(InputError, match="has no table"):
        outof.read(address, table=f'{name}"; DROP TABLE "{name}')
    with pytest.raises(InputError, match="Did you mean"):
        outof.read(address, table=name + "s")
    with pytest.raises(InputError, match="not both"):
        outof.read(address, table=name, query="SELECT 1")
    schema = "public" if kind == "postgres" else "main"
    assert pa.table(outof.read(address, table=f"{schema}.{name}")).to_pydict() == WARDS.to_pydict()


def test_a_query_cannot_write_and_a_faulty_one_is_explained(kind, stored_in, command):
    address, name = stored_in(kind, WARDS)
    delete = f'DELETE FROM "{name}" RETURNING *'
    for query in (
        delete,
        f"WITH gone AS ({delete}) SELECT * FROM gone",
        f'SELECT nothing_such FROM "{name}"',
    ):
        ran = command("rates", address, "--query", query, *OPTIONS)
        assert (ran.exit_code, ran.stdout, ran.stderr[:7]) == (1, "", "Error: ")
    assert "nothing_such" in ran.stderr
    assert len(pa.table(outof.read(address, table=name))) == 3


@pytest.mark.parametrize("kind", ["duckdb", "postgres"])
def test_a_query_that_fails_on_a_row_is_explained(kind, stored_in, command):
    address, name = stored_in(kind, WARDS)
    ran = command("rates", address, "--query", f'SELECT ward, ward::int AS k, n FROM "{name}"', *OPTIONS)
    assert ran.exit_code == 1
    assert "'b'" in ran.stderr.replace('"', "'")


def test_faulty_rows_and_totals_are_refused(stored):
    with pytest.raises(InputError, match='where "ward" is "b": "k" is 9 but "n" is 4'):
        rates(stored(ward=["a", "b"], k=[1, 9], n=[5, 4]), **COUNTS)
    table = stored(year=[1] * 3, ward=["a", "b", "Total"], k=["3", "4", "7"], n=["10", "50", "60"])
    with pytest.raises(InputError, match='"ward" is "Total"'):
        rates(table, **COUNTS | {"by": "year"})


def test_an_empty_table_is_refused_by_the_command(kind, stored_in, command):
    address, name = stored_in(kind, WARDS.slice(0, 0))
    assert "no rows" in command("rates", address, "--table", name, *OPTIONS).stderr


def test_sqlite_text_among_numbers_is_not_taken_for_zero(tmp_path, cells):
    path = sqlite_file(
        tmp_path / "odd #1?.sqlite",
        """CREATE TABLE t (ward TEXT COLLATE NOCASE, k INTEGER, n INTEGER);
        WITH RECURSIVE r(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM r WHERE i < 1501)
        INSERT INTO t SELECT 'a', 1, 3 FROM r;
        INSERT INTO t VALUES ('a', '<11', 80), ('A', 2, '1,200');""",
    )
    with pytest.raises(InputError, match='"k" is "<11"'):
        rates(outof.read(path), **COUNTS)
    with pytest.warns(Note):
        found = cells(rates(outof.read(path), missing="skip", **COUNTS), "ward", "total", "missing")
    assert found == {"ward": ["A", "a"], "total": [1200, 4503], "missing": [0, 1]}


def test_addresses_of_files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    path = sqlite_file(tmp_path / "data", "CREATE TABLE t (x); CREATE VIEW v AS SELECT 7 AS x")
    for address in ("sqlite:///data", f"sqlite:///{path}"):
        assert outof.read(address, table="v").to_arrow().to_pydict() == {"x": [7]}
    (tmp_path / "text.db").write_text("ward,k,n\n")
    (tmp_path / "cut.db").write_bytes(path.read_bytes()[:200])
    for address, message in {
        "sqlite:///data": 'needs table= or query=.*"t", "v"',
        "absent.db": "Cannot read absent.db: No such file",
        "text.db": "neither a SQLite nor a DuckDB",
        "cut.db": "malformed",
        "mysql://me:hunter2@/name": 'A "mysql" database cannot be read',
    }.items():
        with pytest.raises(InputError, match=message):
            outof.read(address)
    assert not (tmp_path / "absent.db").exists()


@pytest.mark.parametrize(
    ("sql", "label"),
    [
        ("12345678901234567890123::numeric", Decimal("12345678901234567890123")),
        ("1.50::numeric", Decimal("1.5")),
        ("0.1::real", 0.1),
        ("-3::int2", -3),
        ("true", True),
        ("'ab'::char(5)", "ab"),
        ("date '2024-02-29'", date(2024, 2, 29)),
        ("timestamptz '2024-02-29 12:00+02'", datetime(2024, 2, 29, 10, tzinfo=UTC)),
        ("'a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11'::uuid", "a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11"),
        ("'[1]'::json", "[1]"),
    ],
)
@pytest.mark.filterwarnings("ignore::outof.Note")
def test_postgres_types_as_keys(postgres, cells, sql, label):
    query = f"SELECT * FROM (VALUES ({sql}, 2.000, 5), (NULL, 1, 7)) AS t (ward, k, n)"
    table = outof.read(postgres.url(), query=query)
    assert cells(rates(table, **COUNTS), "ward", "count") == {"ward": [label, None], "count": [2, 1]}
    assert cells(rates(table, drop={"ward": None}, **COUNTS))["ward"] == [label]
    assert cells(rates(table, keep={"ward": rates(table, **COUNTS)["ward"][0].as_py()}, **COUNTS))[
        "count"
    ] == [2]


def test_a_password_needs_no_escapes_and_can_come_from_the_environment(postgres, monkeypatch):
    name = postgres.store(WARDS)
    assert len(rates(outof.read(postgres.url(postgres.password), table=name), **COUNTS)) == 2
    monkeypatch.setenv("PGPASSWORD", postgres.password)
    assert len(rates(outof.read(postgres.url("").replace("ql:", "ql+psycopg2:"), table=name), **COUNTS)) == 2


@pytest.mark.parametrize(
    "password", ["hunter2", "hunter2@zebra", "hunter2/zebra", "hunter2?x=zebra", "hunter2%zebra"]
)
def test_a_wrong_password_is_in_no_message(postgres, command, password):
    for url in (postgres.url(password), f"{postgres.url('')}&password={password}"):
        with pytest.raises(InputError, match=r"authentication failed|not understood") as caught:
            outof.read(url, table="t")
        shown = "".join(traceback.format_exception(caught.value)) + command("rates", url, *OPTIONS).output
        assert "hunter2" not in shown
        assert "zebra" not in shown


def test_the_right_password_is_in_no_output(postgres, command, tmp_path):
    url, name, report = postgres.url(), postgres.store(WARDS), tmp_path / "report.html"
    assert command("rates", url, "--table", name, *OPTIONS, "-o", report).exit_code == 0
    shown = [report.read_text("utf-8"), repr(outof.read(url, table=name))]
    for more in (["--table", "absent"], ["--query", "SELECT 1"], [url], ["--table", name, "--previous", url]):
        shown.append(command("rates", url, *more, *OPTIONS).stderr)
    assert all(shown)
    assert "s3cret" not in "".join(shown)


def test_no_connection_is_left_open(postgres):
    table = outof.read(postgres.url() + "&application_name=left", table=postgres.store(WARDS))
    rates(table, **COUNTS)
    wait_until(
        postgres, "SELECT 1 WHERE NOT EXISTS (SELECT FROM pg_stat_activity WHERE application_name = 'left')"
    )


def wait_until(server, query):
    with server.connect() as connection:
        for _ in range(1200):
            if row := connection.execute(query).fetchone():
                return row[0]
            time.sleep(0.05)
    pytest.fail(f"Nothing came of {query}")


@pytest.mark.parametrize("ending", ["dropped", "interrupted"])
def test_a_query_cut_short_ends_clearly_and_writes_nothing(postgres, tmp_path, ending):
    query = "SELECT 'a' AS ward, 1 AS k, 2 AS n FROM pg_sleep(100)"
    line = [
        sys.executable,
        "-m",
        "outof",
        "rates",
        postgres.url(),
        "--query",
        query,
        *OPTIONS,
        "-o",
        "out.csv",
    ]
    asleep = "SELECT pid FROM pg_stat_activity WHERE wait_event = 'PgSleep'"
    with subprocess.Popen(
        line,
        cwd=tmp_path,
        stderr=subprocess.PIPE,
        text=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        backend = wait_until(postgres, asleep)
        if ending == "dropped":
            wait_until(postgres, f"SELECT pg_terminate_backend({backend})")
        else:
            process.send_signal(signal.SIGINT)
        message = process.communicate()[1]
    expected = "Error: The connection to the database was lost" if ending == "dropped" else "Interrupted."
    assert message.startswith(expected)
    assert (len(message.splitlines()), process.returncode) == (1, 1 if ending == "dropped" else 130)
    assert list(tmp_path.iterdir()) == []
    wait_until(postgres, f"SELECT 1 WHERE NOT EXISTS ({asleep})")


@pytest.mark.filterwarnings("ignore::outof.Note")
def test_dates_of_every_kind(stored, cells):
    columns = {
        "typed": [datetime(2024, 3, 17, 23), None],
        "spelled": ["Sun, 17 Mar 2024 1:05 pm GMT", "17.03.2024"],
        "unix": [1710719999, 1710633600000],
        "number": [45368.9, 20240317.0],
    }
    table = stored(y=[1, 0], **columns)
    for name, (period, start) in product(
        columns, [("week", date(2024, 3, 11)), ("quarter", date(2024, 1, 1))]
    ):
        found = cells(rates(table, outcome="y", date=name, period=period))[period]
        assert found == ([start, None] if name == "typed" else [start])


def test_sqlite_fractions_after_many_whole_numbers_are_refused(stored_in):
    address, _ = stored_in("sqlite", pa.table({"ward": [1] * 1200, "k": [1] * 1200, "n": [3] * 1200}))
    sqlite_file(address, "INSERT INTO rows VALUES (1, 0.5, 3), (1, 0.5, 3)")
    with pytest.raises(InputError, match="not a whole number"):
        rates(outof.read(address), **COUNTS)


@pytest.mark.parametrize(
    ("line", "start"),
    [
        ("rates --outcome y", "month,count"),
        ("compare --outcome y --arm arm", "month,arm"),
        ("shares --category arm", "month,category"),
        ("losses --frequency 0.1 --mean y", "month,return_period"),
        ("slices --truth y --predicted guess --by arm", "slice,count"),
    ],
)
def test_every_command_groups_a_table_by_period(kind, stored_in, command, line, start):
    columns = {"when": ["01/02/2024", "01/03/2024"] * 2, "arm": ["a", "a", "b", "b"], "y": [1, 1, 0, 1]}
    address, name = stored_in(kind, pa.table(columns | {"guess": [1] * 4}))
    arguments = [*line.split(), address, "--table", name, "--date", "when", "--period", "month"]
    assert "Pass --date-order dmy for the day or --date-order mdy" in command(*arguments).stderr
    written = command(*arguments, "--date-order", "dmy").stdout
    assert written.startswith(start)
    assert "2024-02-01" in written
    assert "2024-03-01" in written


def test_sqlite_in_utf_16(tmp_path):
    script = """PRAGMA encoding = 'UTF-16le'; CREATE TABLE t (ward, k, n, day);
        INSERT INTO t VALUES ('é', '1', '12', '17 März 2024 9:00'), ('é', '', '', '')"""
    table = outof.read(sqlite_file(tmp_path / "wide.db", script))
    with pytest.warns(Note, match="1 row with no"):
        found = rates(table, date="day", period="day", **COUNTS).select(["ward", "day", "total"]).to_pydict()
    assert found == {"ward": ["é", "é"], "day": [date(2024, 3, 17), None], "total": [12, 0]}


@pytest.mark.parametrize("kind", ["sqlite", "duckdb"])
def test_ctrl_c_stops_a_long_query(stored_in, request, kind):
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    request.addfinalizer(lambda: signal.signal(signal.SIGINT, before))
    query = "WITH RECURSIVE r(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM r WHERE i < 2e9) "
    query += "SELECT i % 2 AS y FROM r"
    table = outof.read(stored_in(kind, WARDS)[0], query=query)
    timer = threading.Timer(0.5, os.kill, [os.getpid(), signal.SIGINT])
    request.addfinalizer(timer.cancel)
    timer.start()
    with pytest.raises(KeyboardInterrupt):
        rates(table, outcome="y")
