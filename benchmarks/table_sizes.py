"""The table functions and their commands at every size, beside each engine's own group-by and SciPy.

Keys are long texts, such as a page's address. The size is that of the result, or for `slices` the
number of rows.
"""

import os
import subprocess
import sys
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import duckdb
import numpy as np
import pandas_script
import polars as pl
import pyarrow as pa
from array_cases import scipy_interval
from grid import Job
from scipy import stats
from slice_cases import FEATURES, pandas_slices, predictions

import outof

DRAWS = 4000


def _duckdb_sums(table: Any, names: list[str]) -> pa.Table:
    sums = ", ".join(f"sum({name})::BIGINT AS {name}" for name in names)
    return table.aggregate(f"key, {sums}", "key").order("key").to_arrow_table()


def _arrow_sums(table: pa.Table, names: list[str]) -> pa.Table:
    sums = table.group_by("key").aggregate([(name, "sum") for name in names])
    return sums.rename_columns({f"{name}_sum": name for name in names}).sort_by("key")


# How each engine is given a table, and how it adds up columns by key.
ENGINES: dict[str, tuple[Callable[[pl.DataFrame], Any], Callable[[Any, list[str]], Any]]] = {
    "pandas": (pl.DataFrame.to_pandas, lambda table, names: table.groupby("key")[names].sum()),
    "Polars": (
        pl.DataFrame.clone,
        lambda table, names: table.group_by("key").agg(pl.sum(*names)).sort("key"),
    ),
    "Arrow": (lambda table: table.to_arrow(compat_level=pl.CompatLevel.oldest()), _arrow_sums),
    "DuckDB": (lambda table: _in_duckdb(table.to_arrow()), _duckdb_sums),
}


def _in_duckdb(rows: pa.Table) -> Any:
    connection = duckdb.connect(config={"threads": 1})
    connection.from_arrow(rows).create("counts")
    return connection.table("counts")


def _counts(size: int, seed: int) -> pl.DataFrame:
    rng = np.random.default_rng(seed)
    cases = np.exp(rng.uniform(np.log(5), np.log(50_000), size)).astype(np.int64)
    parts = rng.multinomial(cases, rng.dirichlet([0.8, 1.5, 1], size))
    table = pl.DataFrame({"key": rng.permutation(size) * 7, "cases": cases})
    table = table.with_columns(events=parts[:, 0], others=parts[:, 1], rest=parts[:, 2])
    return table.with_columns(key=pl.format("/catalogue/garden-and-outdoor/item-{}/reviews", "key"))


def _finished(result: Any) -> Any:
    return result.to_arrow_table() if isinstance(result, duckdb.DuckDBPyRelation) else result


def _with(groups: Any, columns: dict[str, Any]) -> Any:
    if isinstance(groups, pa.Table):
        return pa.table({"key": groups["key"]} | columns)
    return groups.with_columns(**columns) if isinstance(groups, pl.DataFrame) else groups.assign(**columns)


def _rates(sums: Callable[..., Any], table: Any) -> object:
    groups = sums(table, ["events", "cases"])
    return _with(groups, pandas_script.estimates(groups["events"].to_numpy(), groups["cases"].to_numpy()))


def _shares(sums: Callable[..., Any], table: Any) -> object:
    groups = sums(table, names := ["events", "others", "rest"])
    counts = np.column_stack([groups[name].to_numpy() for name in names])
    count, total = counts.ravel(), np.repeat(counts.sum(axis=1), 3)
    rows, (lower, upper) = np.repeat(np.arange(len(counts)), 3), scipy_interval(count, total)
    columns = {
        "count": count,
        "total": total,
        "mean": (count + 2 / 3) / (total + 2),
        "lower": lower,
        "upper": upper,
    }
    return _with(groups[rows] if isinstance(groups, pl.DataFrame) else groups.take(rows), columns)


def _flags(table: Any) -> object:
    groups = pandas_script.pandas_rates(table)
    count, chance = groups["count"], stats.binom(groups["total"], 0.25)
    return stats.false_discovery_control(
        np.minimum(2 * np.minimum(chance.cdf(count), chance.sf(count - 1)), 1)
    )


def _comparisons(table: Any) -> object:
    rng, results = np.random.default_rng(0), []
    for k, n in table.groupby(["key", "arm"])[["events", "cases"]].sum().to_numpy().reshape(-1, 2, 2).mT:
        old, new = rng.beta(k + 1, n - k + 1, (DRAWS, 2)).T
        results.append(
            [np.quantile([old, new, new - old, new / old], [0.025, 0.975], axis=1), np.mean(new > old)]
        )
    return results


def _command(folder: str, *arguments: object) -> None:
    # Both sides may keep their bytecode, as an installed package does.
    settings = {name: value for name, value in os.environ.items() if name != "PYTHONDONTWRITEBYTECODE"}
    subprocess.run([sys.executable, *map(str, arguments)], check=True, cwd=folder, env=settings)


def jobs(size: int, seed: int) -> Iterator[Job]:
    counts, of_rates = _counts(size, seed), {"by": "key", "count": "events", "total": "cases"}
    rates = partial(outof.rates, **of_rates)
    shares = partial(outof.shares, by="key", columns=["events", "others", "rest"])
    for engine, (convert, sums) in ENGINES.items():
        for function, peer, rows in ((rates, _rates, size), (shares, _shares, -(-size // 3))):
            table = convert(counts[:rows])
            name = f"{function.func.__name__}, {engine}"
            yield Job(name, lambda f=function, t=table: _finished(f(t)), partial(peer, sums, table))
    table = counts.to_pandas()
    yield Job("rates with flags, pandas", partial(rates, table, threshold=0.25), partial(_flags, table))
    tests = counts[: -(-size // 2)]
    arms = pl.concat([tests.with_columns(arm=0), tests.with_columns(arm=1, events="others")]).to_pandas()
    yield Job(
        "compare, pandas", partial(outof.compare, arms, arm="arm", **of_rates), partial(_comparisons, arms)
    )
    if size > 1:
        rows = predictions(size, seed)
        search = partial(outof.slices, rows, truth="truth", predicted="predicted", by=FEATURES)
        yield Job("slices, pandas", search, partial(pandas_slices, rows))
    with TemporaryDirectory() as folder:
        counts.write_csv(Path(folder, "in.csv"))
        options = "--by key --count events --total cases -o out.csv"
        yield Job(
            "outof rates, CSV to CSV",
            partial(_command, folder, "-m", "outof", "rates", "in.csv", *options.split()),
            partial(_command, folder, Path(pandas_script.__file__).resolve(), "in.csv", "out.csv"),
        )
