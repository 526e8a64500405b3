"""The table functions on the other engines. The size counts the input's rows.

For `rates` the peer is the engine's own group-by, which checks no row, and then SciPy. The other peers are
given the table in pandas, unless they take it as it is.
"""

import sqlite3
import weakref
from collections.abc import Iterator
from contextlib import ExitStack, closing
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import table_peers as peers

import outof
from jobs import IN_A_LOOP, Job, rows
from jobs.tables import COUNTS, MAIN

SUMS = "SELECT key, CAST(SUM(events) AS BIGINT), CAST(SUM(cases) AS BIGINT) FROM {} GROUP BY key"


def in_arrow(table):
    import polars as pl

    return table.to_arrow(compat_level=pl.CompatLevel.oldest())


def in_duckdb(table):
    import duckdb

    connection = duckdb.connect(config={"threads": 1})
    connection.execute("SET enable_progress_bar = false")
    connection.from_arrow(in_arrow(table)).create("given")
    return connection.table("given")


def _with_estimates(groups):
    columns = peers.estimates(*(column.to_numpy() for column in groups.columns[1:]))
    return groups.from_pydict(dict(zip(groups.column_names, groups.columns, strict=True)) | columns)


def _arrow_rates(sums, table):
    return _with_estimates(table.group_by("key").aggregate(sums).sort_by("key"))


def _duckdb_rates(sums, table):
    return _with_estimates(table.aggregate(f"key, {sums}", "key").order("key").to_arrow_table())


# How each engine is given a table, how it gives one back, and how it does the two main uses of `rates`.
ENGINES = {
    "Polars": (
        lambda table: table,
        lambda table: table.to_pandas(),
        peers.polars_rates,
        peers.polars_outcomes,
    ),
    "lazy Polars": (lambda table: table.lazy(), None, peers.polars_rates, peers.polars_outcomes),
    "Arrow": (
        in_arrow,
        lambda table: table.to_pandas(),
        partial(_arrow_rates, [("events", "sum"), ("cases", "sum")]),
        partial(_arrow_rates, [("bought", "sum"), ("bought", "count")]),
    ),
    "DuckDB": (
        in_duckdb,
        lambda table: table.df(),
        partial(_duckdb_rates, "sum(events)::BIGINT, sum(cases)::BIGINT"),
        partial(_duckdb_rates, "sum(bought)::BIGINT, count(*)"),
    ),
}


def _finished(use, table):
    result = use(table)
    return getattr(result, "to_arrow_table", getattr(result, "collect", lambda: result))()


def jobs() -> Iterator[Job]:
    for engine, (convert, to_pandas, *own) in ENGINES.items():
        for at, use in enumerate(MAIN):
            if at < len(own):
                theirs = {f"{engine} and SciPy": own[at]}
            elif to_pandas:
                back = (
                    to_pandas
                    if use.peer is not peers.experiment or engine == "DuckDB"
                    else ENGINES["Polars"][0]
                )
                theirs = {use.peer_name: lambda table, peer=use.peer, back=back: peer(back(table))}
            else:
                continue

            def given(size, seed, use=use, convert=convert):
                return convert(use.rows(size, seed))

            yield Job(f"{use.name}, {engine}", given, partial(_finished, use), theirs, use.sizes)
    for kind in ("SQLite", "PostgreSQL"):
        theirs = {"a GROUP BY and SciPy": _by_query}
        yield Job(
            f"rates, {kind}",
            partial(_Stored, kind),
            _in_database,
            theirs,
            (10_000, 1_000_000),
            runs=IN_A_LOOP,
        )
    theirs = {"groupBy, mapInPandas and SciPy": _by_spark}
    yield Job("rates, Spark", partial(_Stored, "Spark"), _on_spark, theirs, (5_000_000,), runs=IN_A_LOOP)


class _Stored:
    """A table of 200 rows a group in a database, or in Spark. Its server lasts as long as this does."""

    def __init__(self, kind: str, size: int, seed: int) -> None:
        import pyarrow as pa
        import servers

        table, stack = rows.days(size, seed).drop("day"), ExitStack()
        weakref.finalize(self, stack.close)
        in_rows = in_arrow(table).cast(pa.schema({"key": "string", "events": "int64", "cases": "int64"}))
        path = Path(stack.enter_context(TemporaryDirectory()), "counts")
        if kind == "SQLite":
            servers.store_in_sqlite(in_rows, path := path.with_suffix(".db"))
            self.address, self.name, self.connect = path, "rows", partial(sqlite3.connect, path)
        elif kind == "PostgreSQL":
            server = stack.enter_context(servers.running_postgres())
            self.address, self.name, self.connect = (
                server.url(),
                server.store(in_rows),
                server.connect,
            )
        else:
            self.spark = stack.enter_context(servers.running_spark({"spark.driver.memory": "4g"}))
            self.spark.sparkContext.addPyFile(peers.__file__)
            table.write_parquet(path)
            self.table, self.example = self.spark.read.parquet(str(path)), peers.rates(table[:9].to_pandas())


def _in_database(stored):
    return outof.rates(outof.read(stored.address, table=stored.name), **COUNTS)


def _by_query(stored):
    import pandas as pd

    with closing(stored.connect()) as connection:
        found = connection.execute(SUMS.format(f'"{stored.name}"')).fetchall()
    return peers.rates(pd.DataFrame.from_records(found, columns=list(COUNTS.values())))


def _on_spark(stored):
    outof.rates(stored.table, **COUNTS).write.format("noop").mode("overwrite").save()


def _by_spark(stored):
    groups = stored.spark.sql(SUMS.format("{table}"), table=stored.table).toDF(*COUNTS.values())
    schema = stored.spark.createDataFrame(stored.example).schema
    found = groups.mapInPandas(lambda parts: map(peers.rates, parts), schema).orderBy("key")
    found.write.format("noop").mode("overwrite").save()
