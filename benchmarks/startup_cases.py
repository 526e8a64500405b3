"""Jobs in a new process: the first run after installing, and later runs, after `outof compile`.

A script times itself, from after NumPy is imported and its counts are made. The command is timed as a whole
process. Both sides have their bytecode, as installed packages do.
"""

import os
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory, mkdtemp

import polars as pl
import workloads

TURNS = 3
SCRIPT = """
import time, workloads
k, n = workloads.counts("untuned", {groups}, {seed})
{setup}
start = time.perf_counter()
{job}
print(time.perf_counter() - start)
"""
INTERVAL = "import outof; outof.interval(k, n)"
SCIPY = "from scipy.special import betaincinv; [betaincinv(k + 1.0, n - k + 1.0, p) for p in (0.025, 0.975)]"
POLARS_STATS = """
import polars as pl, polars_stats
belief = polars_stats.Beta(pl.col("k") + 1.0, pl.col("n") - pl.col("k") + 1.0)
pl.DataFrame({"k": k, "n": n}).select(lower=belief.ppf(0.025), upper=belief.ppf(0.975))
"""
VALUES = "values = list(zip((k + 1.0).tolist(), (n - k + 1.0).tolist(), ((k + 0.5) / (n + 1)).tolist()))"
LOOP = "for a, b, x in values: Beta(a, b).cdf(x)"
POLARS_AND_SCIPY = """
import sys, polars as pl
from scipy.special import betaincinv
table = pl.read_csv(sys.argv[1]).group_by("key").agg(pl.col("count", "total").sum()).sort("key")
k, n = table["count"].to_numpy(), table["total"].to_numpy()
a, b = k + 1.0, n - k + 1.0
table.with_columns(
    missing=0, observed=k / n, mean=a / (a + b), std=(a * b / (a + b + 1)) ** 0.5 / (a + b),
    lower=betaincinv(a, b, 0.025), upper=betaincinv(a, b, 0.975), alpha=a, beta=b,
).write_csv(sys.argv[2])
"""

Timer = Callable[..., float]


def findings(groups: int, seed: int) -> Iterator[tuple[str, float, str, bool]]:
    def script(size: int, job: str, setup: str = "") -> Timer:
        return partial(_seconds, "-c", SCRIPT.format(groups=size, seed=seed, setup=setup, job=job))

    for size, goals in ((3 * groups // 10, (3, 10)), (groups, (3, 20))):
        peers = {"SciPy": script(size, SCIPY), "polars-stats": script(size, POLARS_STATS)}
        yield from _rows(f"import and interval, {size:,} groups", script(size, INTERVAL), peers, goals)
    ours, peer = (
        script(300, LOOP, f"{imports}; {VALUES}")
        for imports in ("from outof import Beta", "from scipy.stats import beta as Beta")
    )
    yield from _rows("Beta(a, b).cdf(x), 300 calls", ours, {"scipy.stats": peer}, (1, 10))
    with TemporaryDirectory() as folder:
        source, result = Path(folder, "groups.csv"), Path(folder, "rates.csv")
        count, total = workloads.counts("clicks", groups, seed)
        table = pl.DataFrame({"key": [f"Ad {at}" for at in range(groups)], "count": count, "total": total})
        table.sample(fraction=1, shuffle=True, seed=seed).write_csv(source)
        columns = "--by", "key", "--count", "count", "--total", "total"
        ours = partial(_seconds, "-m", "outof", "rates", source, *columns, "-o", result)
        peers = {"Polars and SciPy": partial(_seconds, "-c", POLARS_AND_SCIPY, source, result)}
        yield from _rows(f"outof rates, {groups:,} large groups", ours, peers, (2, 4))


def _rows(
    job: str, ours: Timer, peers: dict[str, Timer], goals: tuple[float, float]
) -> Iterator[tuple[str, float, str, bool]]:
    with TemporaryDirectory() as empty:
        timers = [lambda: ours(NUMBA_CACHE_DIR=mkdtemp(dir=empty)), ours, *peers.values()]
        turns = [[timer() for timer in timers] for _ in range(TURNS)]
    first, later, *theirs = map(min, zip(*turns, strict=True))
    for name, peer in zip(peers, theirs, strict=True):
        for run, seconds, goal in zip(("first run", "later runs"), (first, later), goals, strict=True):
            label = f"{job}, {run}: {seconds * 1e3:,.0f} ms beside {name}, {peer * 1e3:,.0f} ms"
            yield label, peer / seconds, f"{goal}x", peer / seconds >= goal


def _seconds(*arguments: object, **settings: str) -> float:
    """The time that a process prints, or else the time that it takes."""
    environment = {**os.environ, "PYTHONDONTWRITEBYTECODE": "", **settings}
    start = time.perf_counter()
    printed = subprocess.check_output(
        [sys.executable, *map(str, arguments)], cwd=Path(__file__).parent, env=environment
    )
    return float(printed or time.perf_counter() - start)
