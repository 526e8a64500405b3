"""Risk adjustment from a table of patients, beside GPBoost's mixed model and pandas."""

import subprocess
import sys
import tempfile
import time
import tracemalloc
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from harness import Case
from scipy import special, stats

import outof
from outof.inference.adjustment.regression import Outcomes
from outof.inference.adjustment.risk_model import Cases, fit_risk_model

NUMBERS = [f"x{at}" for at in range(10)]
_SCRIPT = """
import sys, gpboost, pandas as pd
table = pd.read_csv(sys.argv[1])
model = gpboost.GPModel(group_data=table["hospital"], likelihood="bernoulli_logit", num_parallel_threads=1)
model.fit(y=table["died"], X=table.filter(like="x").assign(one=1.0))
"""


def patients(rows: int, seed: int) -> pd.DataFrame:
    """A hundred to a hospital, in no order."""
    rng = np.random.default_rng(seed)
    hospital, numbers = rng.integers(rows // 100, size=rows), rng.normal(size=(len(NUMBERS), rows))
    risk = special.expit(-2.5 + 0.25 * numbers.sum(axis=0) + rng.normal(0, 0.3, rows // 100)[hospital])
    columns = {"hospital": hospital, "died": (rng.random(rows) < risk).astype(int)}
    return pd.DataFrame(columns | dict(zip(NUMBERS, numbers, strict=True)))


def _adjusted(table):
    return outof.rates(table, by="hospital", outcome="died", adjust=NUMBERS)


def _gpboost(table):
    import gpboost

    model = gpboost.GPModel(
        group_data=table["hospital"], likelihood="bernoulli_logit", num_parallel_threads=1
    )
    model.fit(y=table["died"], X=table[NUMBERS].assign(one=1.0))


def _by_pandas(table):
    """Fay and Feuer's limits."""
    weight = table.groupby("age").people.transform("sum") / table.people.sum() / table.people
    sums = table.assign(mean=weight * table.cases, variance=weight**2 * table.cases, weight=weight)
    mean, variance, most = (
        sums.groupby("area").agg({"mean": "sum", "variance": "sum", "weight": "max"}).T.to_numpy()
    )
    scale = (variance + most**2) / (mean + most)
    return stats.gamma.ppf(0.025, mean**2 / variance) * variance / mean, stats.gamma.isf(
        0.025, (mean + most) / scale
    ) * scale


def cases(groups: int, seed: int) -> Iterator[Case]:
    for rows in (groups // 200, groups // 5):
        table = patients(rows, seed)
        yield Case(
            f"adjust, {rows:,} rows", "GPBoost", partial(_adjusted, table), partial(_gpboost, table), 2
        )
    outcomes = Outcomes(table.died.to_numpy(float), np.ones(rows), exposure=False)
    arrays = Cases(
        outcomes,
        [table[name].to_numpy() for name in NUMBERS],
        table.hospital.to_numpy(),
        np.zeros(rows // 100, int),
    )
    yield Case(
        "the model alone, from arrays",
        "GPBoost",
        partial(fit_risk_model, arrays),
        partial(_gpboost, table),
        2,
    )
    with tempfile.TemporaryDirectory() as folder:
        table.round(4).to_csv(path := Path(folder) / "patients.csv", index=False)
        options = ["--by", "hospital", "--outcome", "died", "--adjust", ",".join(NUMBERS)]
        ours, peer = (
            partial(subprocess.run, [sys.executable, *arguments], check=True, capture_output=True)
            for arguments in (["-m", "outof", "rates", path, *options], ["-c", _SCRIPT, path])
        )
        yield Case("the command, from a CSV file", "a script with GPBoost", ours, peer, 2)
    rng, areas = np.random.default_rng(seed), groups // 20
    bands = pd.DataFrame(
        {"area": np.repeat(np.arange(areas), 18), "age": np.tile(np.arange(0, 90, 5), areas)}
    )
    bands["people"] = rng.integers(100, 5000, len(bands))
    bands["cases"] = rng.poisson(bands.people * 1e-4 * np.exp(bands.age / 20))
    ours = partial(
        outof.rates, bands, by="area", count="cases", exposure="people", adjust="age", standard="pooled"
    )
    yield Case(
        f"standard, {areas:,} areas", "pandas and SciPy, limits alone", ours, partial(_by_pandas, bands), 2
    )


def findings(groups: int, seed: int) -> Iterator[tuple[str, float, str, bool]]:
    seconds = []
    for rows in (groups, 10 * groups):
        table = patients(rows, seed)
        tracemalloc.start()
        start = time.process_time()
        _adjusted(table)
        seconds.append(time.process_time() - start)
        memory = tracemalloc.get_traced_memory()[1] / table.memory_usage().sum()
        tracemalloc.stop()
    yield f"seconds for {rows:,} rows in {rows // 100:,} groups", seconds[1], "", True
    yield (
        "over the time of a tenth of them",
        seconds[1] / seconds[0],
        "13 at most",
        seconds[1] < 13 * seconds[0],
    )
    yield "peak memory over that of the columns", memory, "3 at most", memory <= 3
