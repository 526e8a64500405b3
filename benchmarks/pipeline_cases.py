"""Inside Polars, DuckDB and scikit-learn."""

from collections.abc import Iterator
from functools import partial

import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import workloads
from harness import Case
from scipy import special
from sklearn.preprocessing import TargetEncoder

import outof
from outof.sklearn import RateEncoder

# The slow peers are given one group in this many.
SAMPLED = 10


def cases(groups: int, seed: int) -> Iterator[Case]:
    for name in ("clicks", "rare"):
        k, n = workloads.counts(name, groups, seed)
        yield from _in_polars(name, pl.DataFrame({"group": np.arange(groups), "k": k, "n": n}))
        yield from _in_duckdb(name, pa.table({"k": k, "n": n}))
    yield from _encoding(groups, seed)


def _in_polars(name: str, table: pl.DataFrame) -> Iterator[Case]:
    import polars_stats

    def theirs(k: pl.Expr, n: pl.Expr) -> pl.Expr:
        belief = polars_stats.Beta(k + 1.0, n - k + 1.0)
        return pl.struct(lower=belief.ppf(0.025), upper=belief.ppf(0.975))

    k, n = pl.col("k"), pl.col("n")
    queries = {
        "with_columns": lambda rows, limits: rows.with_columns(limits(k, n)),
        "streaming": lambda rows, limits: rows.lazy().with_columns(limits(k, n)).collect(engine="streaming"),
        "agg": lambda rows, limits: rows.group_by("group").agg(limits(k.sum(), n.sum())),
    }
    for job, query in queries.items():
        ours, peer = partial(query, table, outof.polars.interval), partial(query, table[::SAMPLED], theirs)
        yield Case(f"Polars, {job}, {name}", "polars-stats", ours, peer, 20, SAMPLED)


def _in_duckdb(name: str, whole: pa.Table) -> Iterator[Case]:
    connection = duckdb.connect(config={"threads": 1})
    connection.from_arrow(whole).create("whole")
    connection.from_arrow(whole[: len(whole) // SAMPLED]).create("part")
    outof.register(connection)
    for title, function in (("scipy_ppf", special.betaincinv), ("scipy_cdf", special.betainc)):
        connection.create_function(title, _on_arrow(function), ["DOUBLE"] * 3, "DOUBLE", type="arrow")

    def run(expression: str, table: str) -> object:
        return connection.sql(f"SELECT sum({expression}) FROM {table}").fetchall()

    shapes = "k + 1, n - k + 1"
    for ours, peer, target in (
        ("outof_lower(k, n)", f"scipy_ppf({shapes}, 0.025)", 10),
        (f"beta_ppf(0.9, {shapes})", f"scipy_ppf({shapes}, 0.9)", 10),
        (f"beta_cdf(0.04, {shapes})", f"scipy_cdf({shapes}, 0.04)", 10),
    ):
        calls = partial(run, ours, "whole"), partial(run, peer, "part")
        yield Case(
            f"DuckDB, {ours.partition('(')[0]}, {name}", "SciPy, registered alike", *calls, target, SAMPLED
        )


def _on_arrow(function: np.ufunc) -> object:
    return lambda a, b, x: pa.array(function(a.to_numpy(), b.to_numpy(), x.to_numpy()))


def _encoding(rows: int, seed: int) -> Iterator[Case]:
    rng = np.random.default_rng(seed)
    for size, classes, kind in ((100, 2, int), (10_000, 2, int), (10_000, 2, str), (10_000, 5, int)):
        codes = (size * rng.random(rows) ** 2).astype(int)
        shares = rng.dirichlet(np.arange(classes) * 3 + 2, size).cumsum(axis=1)
        table, target = (
            pd.DataFrame({"x": codes}).astype(kind),
            (rng.random((rows, 1)) > shares[codes]).sum(1),
        )
        calls = (partial(own().fit_transform, table, target) for own in (RateEncoder, TargetEncoder))
        name = f"RateEncoder, {size:,} {'numbers' if kind is int else 'names'}, {classes} classes"
        yield Case(name, "TargetEncoder", *calls, 2)
