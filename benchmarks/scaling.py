"""Print how each command's time and memory grow with ten times the rows, and what a second thread gains."""

import os
import subprocess
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from jobs.commands import arguments
from jobs.tables import MAIN
from jobs.values import Values
from timing import best_seconds

import outof

SEED = 2027


def _save(at: int, size: int, path: Path) -> None:
    MAIN[at].rows(size, SEED).write_csv(path)


def _cost(at: int, size: int) -> tuple[float, float]:
    """The seconds that a command takes, and the most megabytes that it holds, as Linux counts them."""
    with TemporaryDirectory() as folder:
        # A child starts with its parent's peak of memory, so another process makes the file.
        with ProcessPoolExecutor(1) as pool:
            pool.submit(_save, at, size, Path(folder, "rows.csv")).result()
        command, start = [sys.executable, *arguments(MAIN[at], "rows.csv")], time.perf_counter()
        with subprocess.Popen(command, cwd=folder, stderr=subprocess.DEVNULL) as process:
            _, status, usage = os.wait4(process.pid, 0)
        if status:
            raise subprocess.CalledProcessError(os.waitstatus_to_exitcode(status), command)
        return time.perf_counter() - start, usage.ru_maxrss / 1000


def _on_threads(count: int, values: Values) -> None:
    os.environ["OUTOF_THREADS"] = str(count)
    outof.interval(values.k, values.n)


if __name__ == "__main__":
    os.environ["OUTOF_THREADS"] = "1"
    subprocess.run([sys.executable, "-m", "outof", "compile"], check=True, capture_output=True)
    for at, use in enumerate(MAIN):
        costs = [(size, *_cost(at, size)) for size in (use.sizes[-1], 10 * use.sizes[-1])]
        print(
            f"outof {use.name}:", "; ".join("{:,} rows, {:.1f} s, {:,.0f} MB".format(*cost) for cost in costs)
        )
    usual, large = Values(1_000_000, SEED), Values(10_000_000, SEED)
    one, two, longer = best_seconds(
        partial(_on_threads, 1, usual), partial(_on_threads, 2, usual), partial(_on_threads, 1, large)
    )
    print(f"interval: {one / two:.1f} times as fast on two threads as on one")
    print(f"interval: {longer / one:.1f} times as long for ten times the groups")
