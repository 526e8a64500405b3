"""Periods, databases and Spark, beside what a user would write with pandas, SQL and SciPy.

Run alone, it prints wall and CPU seconds:
`python benchmarks/engine_cases.py [ROWS] [periods|databases|spark]`.
"""

import sqlite3
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import closing
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import pandas as pd
import pandas_script
import pyarrow as pa
import servers
from harness import Case

import outof

ROWS_IN_GROUP = 20
COUNTS = {"by": "key", "count": "events", "total": "cases"}
GROUP_BY = "SELECT key, SUM(events) AS events, SUM(cases) AS cases FROM {} GROUP BY key"


def cases(rows: int, seed: int) -> Iterator[Case]:
    for section in SECTIONS.values():
        yield from section(rows, seed)


def _table(rows: int, seed: int) -> pa.Table:
    rng = np.random.default_rng(seed)
    total = rng.integers(1, 200, rows)
    keys = rng.integers(0, rows // ROWS_IN_GROUP, rows)
    return pa.table({"key": keys, "events": rng.binomial(total, 0.1), "cases": total})


def period_cases(rows: int, seed: int) -> Iterator[Case]:
    table = _table(rows, seed).to_pandas()
    table["key"] //= 12
    seconds = np.random.default_rng(seed + 1).integers(0, 365 * 86_400, rows)
    times = pd.Series(np.datetime64("2024-01-01") + seconds.astype("m8[s]"))
    spellings = {"timestamps": None, "dates as text": "%d/%m/%Y", "times as text": "%Y-%m-%d %H:%M:%S"}
    for name, form in spellings.items():
        dated = table.assign(when=times.dt.strftime(form) if form else times)
        ours = partial(outof.rates, dated, date="when", period="month", **COUNTS)
        yield Case(f"rates by month, {name}", "pandas and SciPy", ours, partial(_by_month, dated, form), 2)


def _by_month(table: pd.DataFrame, form: str | None) -> pd.DataFrame:
    month = pd.to_datetime(table["when"], format=form).dt.to_period("M")
    groups = table.groupby(["key", month])[["events", "cases"]].sum()
    return groups.assign(**pandas_script.estimates(groups["events"].to_numpy(), groups["cases"].to_numpy()))


def database_cases(rows: int, seed: int) -> Iterator[Case]:
    table = _table(rows, seed)
    with TemporaryDirectory() as folder, servers.running_postgres() as server:
        servers.store_in_sqlite(table, path := Path(folder, "counts.db"))
        for kind, address, name, connect in (
            ("SQLite", path, "rows", partial(sqlite3.connect, path)),
            ("PostgreSQL", server.url(), server.store(table), server.connect),
        ):
            ours = partial(_from_database, address, name)
            every_row = partial(_through_pandas, connect, f'SELECT * FROM "{name}"')
            yield Case(f"rates in {kind}", "every row to pandas, and SciPy", ours, every_row, 2)
            grouped = partial(_through_pandas, connect, GROUP_BY.format(f'"{name}"'))
            yield Case(f"rates in {kind}", "a GROUP BY that checks no row, and SciPy", ours, grouped, 1)


def _from_database(address: Any, name: str) -> pa.Table:
    return outof.rates(outof.read(address, table=name), **COUNTS)


def _through_pandas(connect: Callable[[], Any], query: str) -> pd.DataFrame:
    """As `pandas.read_sql` does."""
    with closing(connect()) as connection:
        rows = connection.execute(query).fetchall()
    return pandas_script.pandas_rates(
        pd.DataFrame.from_records(rows, columns=list(COUNTS.values()), coerce_float=True)
    )


def spark_cases(rows: int, seed: int) -> Iterator[Case]:
    """With five times the rows, since Spark is for larger tables."""
    with TemporaryDirectory() as folder, servers.running_spark({"spark.driver.memory": "4g"}) as spark:
        import pyarrow.parquet

        pyarrow.parquet.write_table(_table(5 * rows, seed), path := f"{folder}/counts.parquet")
        table = spark.read.parquet(path)
        spark.sparkContext.addPyFile(pandas_script.__file__)

        def peer() -> Any:
            def estimated(parts: Iterator[pd.DataFrame]) -> Iterator[pd.DataFrame]:
                return map(pandas_script.pandas_rates, parts)

            example = pandas_script.pandas_rates(_table(100, seed).to_pandas())
            groups = spark.sql(GROUP_BY.format("{table}"), table=table)
            return groups.mapInPandas(estimated, spark.createDataFrame(example).schema).orderBy("key")

        ours, theirs = (partial(_computed, make) for make in (partial(outof.rates, table, **COUNTS), peer))
        yield Case("rates on Spark", "groupBy, mapInPandas and SciPy", ours, theirs, 2)


def _computed(make: Callable[[], Any]) -> None:
    make().write.format("noop").mode("overwrite").save()


SECTIONS = {"periods": period_cases, "databases": database_cases, "spark": spark_cases}


def _seconds(call: Callable[[], object]) -> tuple[float, float]:
    wall, cpu = time.perf_counter(), time.process_time()
    call()
    return time.perf_counter() - wall, time.process_time() - cpu


if __name__ == "__main__":
    for section in sys.argv[2:] or SECTIONS:
        for case in SECTIONS[section](int(sys.argv[1]) if sys.argv[1:] else 2_000_000, 0):
            ours, peer = np.min([[_seconds(case.ours), _seconds(case.peer)] for _ in range(3)], axis=0)
            print(f"{case.name}: {ours.round(2)}; {case.peer_name}: {peer.round(2)}", flush=True)
