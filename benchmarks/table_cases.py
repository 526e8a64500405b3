"""`rates` and the command, beside each library's own group-by followed by SciPy.

Each group has one row, and the rows come shuffled, so both sides must sort them.
"""

import os
import subprocess
import sys
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import pandas_script
import polars as pl
import workloads
from harness import Case
from scipy import stats

import outof
from outof.inference.testing.exact_tests import Tested, binomial_test, fisher_test, poisson_test
from outof.inference.testing.fdr import q_values

TARGETS = {"clicks": 10, "rare": 3}
FEW_GROUPS = 200


def cases(groups: int, seed: int) -> Iterator[Case]:
    rates = partial(outof.rates, by="key", count="events", total="cases")
    for workload, target in TARGETS.items():
        for keys in ("integer", "text"):
            table = _table(workload, keys, groups, seed)
            for library, frame, peer in (
                ("pandas", table.to_pandas(), pandas_script.pandas_rates),
                ("Polars", table, _polars_rates),
            ):
                name = f"rates on {library}, {workload}, {keys} keys"
                yield Case(name, f"{library} and SciPy", partial(rates, frame), partial(peer, frame), target)
    for keys in ("integer", "text"):
        yield _command_case(f"command, clicks, {keys} keys", _table("clicks", keys, groups, seed), 4)
    yield _command_case(f"command, {FEW_GROUPS} groups", _table("clicks", "text", FEW_GROUPS, seed), 2)
    for workload in TARGETS:
        yield from _flag_cases(workload, *workloads.counts(workload, groups, seed))


def _flag_cases(workload: str, k: np.ndarray, n: np.ndarray) -> Iterator[Case]:
    """Exact tests with their q-values. The rate tested is the pooled one."""
    rate = k.sum() / n.sum()
    count, total = k.astype(float), n.astype(float)
    tests = {
        "binomial": (partial(binomial_test, count, total, rate), stats.binom(n, rate)),
        "Poisson": (partial(poisson_test, count, total * rate), stats.poisson(n * rate)),
        "Fisher": (
            partial(fisher_test, count, total, count.sum() - count, total.sum() - total),
            stats.hypergeom(n.sum(), k.sum(), n),
        ),
    }
    for name, (test, distribution) in tests.items():
        ours, peer = partial(_our_q_values, test), partial(_scipy_q_values, distribution, k)
        yield Case(f"{name} tests, {workload}", "scipy.stats", ours, peer, 2)


def _our_q_values(test: Callable[[], Tested]) -> np.ndarray:
    return q_values(test().p_value)


def _scipy_q_values(distribution: Any, count: np.ndarray) -> np.ndarray:
    smaller = np.minimum(distribution.cdf(count), distribution.sf(count - 1))
    return stats.false_discovery_control(np.minimum(2 * smaller, 1))


def _table(workload: str, keys: str, groups: int, seed: int) -> pl.DataFrame:
    count, total = workloads.counts(workload, groups, seed)
    # Ids with gaps between them, as real ones have.
    ids = np.random.default_rng(seed).choice(100 * groups, groups, replace=False)
    table = pl.DataFrame({"key": ids, "events": count, "cases": total})
    return table.with_columns(key=pl.format("Ad {}", "key")) if keys == "text" else table


def _polars_rates(table: pl.DataFrame) -> pl.DataFrame:
    # Sorting first is the faster order here: Polars then groups by runs instead of by hashing.
    groups = (
        table.sort("key")
        .group_by("key", maintain_order=True)
        .agg(count=pl.sum("events"), total=pl.sum("cases"))
    )
    return groups.with_columns(
        **pandas_script.estimates(groups["count"].to_numpy(), groups["total"].to_numpy())
    )


def _command_case(name: str, table: pl.DataFrame, target: float) -> Case:
    """Whole processes, from CSV to CSV. The folder lasts as long as the case does."""
    folder = TemporaryDirectory()
    source, result = Path(folder.name, "counts.csv"), Path(folder.name, "rates.csv")
    table.write_csv(source)
    # Both sides may keep their bytecode, as an installed package does.
    settings = {name: value for name, value in os.environ.items() if name != "PYTHONDONTWRITEBYTECODE"}
    settings["OPENBLAS_NUM_THREADS"] = "1"

    def run(*arguments: object) -> None:
        subprocess.run([sys.executable, *map(str, arguments)], check=True, cwd=folder.name, env=settings)

    options = ("--by", "key", "--count", "events", "--total", "cases")
    ours = partial(run, "-m", "outof", "rates", source, *options, "-o", result)
    peer = partial(run, Path(pandas_script.__file__).resolve(), source, result)
    return Case(name, "a pandas and SciPy script", ours, peer, target)
