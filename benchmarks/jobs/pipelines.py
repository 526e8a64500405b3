"""Inside Polars, DuckDB and scikit-learn. The size counts rows."""

from collections.abc import Iterator
from functools import partial
from importlib import import_module

import numpy as np
import scipy

import outof
from jobs import ROWS, Job, rows
from jobs.engines import in_duckdb


def jobs() -> Iterator[Job]:
    for name in ("interval", "posterior"):
        ours = partial(_in_polars, name)
        yield Job(f"polars.{name}", rows.counts, ours, {"polars-stats": partial(_polars_stats, name)}, ROWS)
    shapes = "events + 1, cases - events + 1"
    for ours, theirs in (
        ("outof_lower(events, cases)", f"betaincinv({shapes}, 0.025)"),
        ("outof_upper(events, cases)", f"betaincinv({shapes}, 0.975)"),
        (f"beta_ppf(0.9, {shapes})", f"betaincinv({shapes}, 0.9)"),
        (f"beta_cdf(0.1, {shapes})", f"betainc({shapes}, 0.1)"),
    ):
        peers = {"SciPy, registered alike": partial(_query, _register_scipy, theirs)}
        yield Job(
            f"register, {ours.partition('(')[0]}", _Database, partial(_query, _register, ours), peers, ROWS
        )
    ours, peer = (
        partial(_encode, *names)
        for names in (("outof.sklearn", "RateEncoder"), ("sklearn.preprocessing", "TargetEncoder"))
    )
    yield Job("sklearn.RateEncoder", _categories, ours, {"TargetEncoder": peer}, ROWS)
    for method in ("fit", "predict_proba"):
        ours = partial(_classify, "outof.sklearn", "NaiveBayes", method)
        peers = {"MultinomialNB": partial(_classify, "sklearn.naive_bayes", "MultinomialNB", method)}
        yield Job(f"sklearn.NaiveBayes.{method}", _Documents, ours, peers, (100, 10_000, 100_000))


def _in_polars(name, table):
    return table.with_columns(getattr(outof.polars, name)("events", "cases").alias("found"))


def _polars_stats(name, table):
    import polars as pl
    import polars_stats

    alpha, beta = pl.col("events") + 1.0, pl.col("cases") - pl.col("events") + 1.0
    belief = polars_stats.Beta(alpha, beta)
    if name == "interval":
        return table.with_columns(found=pl.struct(lower=belief.ppf(0.025), upper=belief.ppf(0.975)))
    return table.with_columns(found=pl.struct(alpha=alpha, beta=beta, mean=belief.mean(), std=belief.std()))


class _Database:
    def __init__(self, size: int, seed: int) -> None:
        import duckdb

        self.connection, self.registered = duckdb.connect(config={"threads": 1}), set()
        self.connection.from_arrow(in_duckdb(rows.counts(size, seed)).to_arrow_table()).create("counts")


def _register(connection):
    outof.register(connection)


def _register_scipy(connection):
    import pyarrow as pa

    for name in ("betainc", "betaincinv"):

        def on_arrow(function):
            return lambda a, b, x: pa.array(function(a.to_numpy(), b.to_numpy(), x.to_numpy()))

        function = on_arrow(getattr(scipy.special, name))
        connection.create_function(name, function, ["DOUBLE"] * 3, "DOUBLE", type="arrow")


def _query(register, expression, database):
    if register not in database.registered:
        register(database.connection)
        database.registered.add(register)
    return database.connection.sql(f"SELECT sum({expression}) FROM counts").fetchall()


def _categories(size, seed):
    """A twentieth as many names, some far more common than others."""
    import pandas as pd

    rng = np.random.default_rng(seed)
    codes = (size // 20 * rng.random(size) ** 2).astype(int)
    return pd.DataFrame({"name": codes}).astype(str), rng.binomial(1, rng.beta(3, 7, size // 20)[codes])


def _encode(module, name, given):
    return getattr(import_module(module), name)().fit_transform(*given)


class _Documents:
    """Fifty sightings a row among 50,000 words, the commonest of which come in bursts, and five classes."""

    def __init__(self, size: int, seed: int) -> None:
        rng, self.models = np.random.default_rng(seed), {}
        places = np.repeat(np.arange(size), 50), (50_000 * rng.random(50 * size) ** 3).astype(int)
        self.words = scipy.sparse.csr_array((rng.geometric(0.7, 50 * size), places), (size, 50_000))
        self.classes = rng.integers(5, size=size)


def _classify(module, name, method, documents):
    if method == "fit" or name not in documents.models:
        documents.models[name] = getattr(import_module(module), name)().fit(
            documents.words, documents.classes
        )
    return method == "fit" or documents.models[name].predict_proba(documents.words)
