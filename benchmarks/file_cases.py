"""The command on files, as whole processes: large ones beside DuckDB and pandas, other formats beside pandas.

For a million groups the largest file has a hundred million rows, and takes 1.4 GB in the temporary folder.
Run alone, this prints the most memory that the command holds on those files.
"""

import os
import subprocess
import sys
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

import duckdb
from harness import Case

import outof

OUTCOMES = ("--by", "key", "--outcome", "clicked")
# Reading and grouping and no more: no interval, no sorting and no file written.
BARE_GROUP_BY = """
import os, sys, duckdb
database = duckdb.connect(config={"threads": os.environ.get("OUTOF_THREADS", os.cpu_count())})
database.execute("SET enable_progress_bar = false")
database.sql(f"SELECT key, sum(clicked), count(*) FROM '{sys.argv[1]}' GROUP BY key").to_arrow_table()
"""
PANDAS = """
import sys, pandas as pd
from functools import partial
from pandas_script import estimates
source, result = sys.argv[1:]
readers = {"csv": pd.read_csv, "parquet": pd.read_parquet, "xlsx": partial(pd.read_excel, engine="calamine")}
table = readers.get(source.rpartition(".")[2], lambda path: pd.read_json(path, lines=True))(source)
groups = table.groupby("key", as_index=False)["clicked"].agg(count="sum", total="count")
groups = groups.assign(**estimates(groups["count"].to_numpy(), groups["total"].to_numpy()))
if result.endswith("jsonl"):
    groups.to_json(result, orient="records", lines=True, double_precision=15)
else:
    (groups.to_excel if result.endswith("xlsx") else groups.to_csv)(result, index=False)
"""


def cases(groups: int, seed: int) -> Iterator[Case]:
    for kind in ("parquet", "csv"):
        yield _case(100 * groups, groups, seed, kind, "csv", BARE_GROUP_BY, 0.67)
    for kind in ("parquet", "csv"):
        yield _case(10 * groups, groups, seed, kind, "csv", PANDAS, 3)
    yield _case(10 * groups, max(groups // 1000, 1), seed, "csv", "csv", PANDAS, 2)
    yield _case(groups, max(groups // 10, 1), seed, "jsonl", "jsonl", PANDAS, 2)
    yield _case(max(groups // 10, 1), max(groups // 100, 1), seed, "xlsx", "xlsx", PANDAS, 2)


def _case(rows: int, groups: int, seed: int, kind: str, output: str, script: str, target: float) -> Case:
    """The file is made on first use, in a turn that is never the best, and lasts as long as the case does."""
    folder = TemporaryDirectory()

    @cache
    def paths() -> tuple[Path, Path]:
        source = _outcomes(Path(folder.name, f"rows.{kind}"), rows, groups, seed)
        return source, Path(folder.name, f"rates.{output}")

    return Case(
        f"{rows:,} rows in {groups:,} groups, {kind}",
        "DuckDB's group-by alone" if script is BARE_GROUP_BY else "a pandas and SciPy script",
        lambda: _command(*paths()),
        lambda: _python("-c", script, *paths()),
        target,
    )


def _outcomes(path: Path, rows: int, groups: int, seed: int) -> Path:
    """Shuffled rows, a tenth of them clicks."""
    with duckdb.connect() as database:
        database.execute("SET enable_progress_bar = false")
        table = database.sql(
            f"SELECT 'Ad ' || hash(range + {seed}) % {groups} * 97 AS key, "
            f"(hash(-range - {seed}) % 10 = 0)::INTEGER AS clicked FROM range({rows})"
        )
        if path.suffix == ".xlsx":
            outof.write(table, path)
        else:
            database.execute(f"COPY ({table.sql_query()}) TO '{path}'")
    return path


def _command(source: Path, result: Path) -> int:
    return _python("-m", "outof", "rates", source, *OUTCOMES, "-o", result)


def _python(*arguments: object) -> int:
    """Runs a process, and returns the most memory that it held, in kilobytes on Linux."""
    # Both sides may keep their bytecode, as an installed package does.
    settings = {name: value for name, value in os.environ.items() if name != "PYTHONDONTWRITEBYTECODE"}
    command = [sys.executable, *map(str, arguments)]
    with subprocess.Popen(command, cwd=Path(__file__).parent, env=settings) as process:
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise subprocess.CalledProcessError(os.waitstatus_to_exitcode(status), command)
    return usage.ru_maxrss


if __name__ == "__main__":
    for suffix in ("parquet", "csv"):
        with TemporaryDirectory() as scratch:
            large = _outcomes(Path(scratch, f"rows.{suffix}"), 100_000_000, 1_000_000, 2027)
            print(f"{suffix}: {_command(large, Path(scratch, 'rates.csv')) / 1024:,.0f} MiB")
