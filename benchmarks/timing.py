"""Times a job beside its peers: in a loop, and as the first call of a new process."""

import math
import multiprocessing
import os
import shutil
import subprocess
import time
import warnings
from collections.abc import Callable, Sequence
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from importlib import import_module
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple, TypeVar

import numpy as np
from jobs import AS_A_PROCESS, IN_A_LOOP, Job

Found = TypeVar("Found")

SECTIONS = (
    "arrays",
    "distributions",
    "tables",
    "engines",
    "pipelines",
    "files",
    "commands",
    "pictures",
    "sorting",
)
# A peer that would take more seconds is not run: its time is read off the line through its last two sizes.
LONGEST_PEER = 3
_R_TIMER = """
for (name in list.files()) assign(name, readBin(name, "double", file.size(name) / 8))
calls <- 1
repeat {{
  taken <- system.time(for (i in 1:calls) {{ {call} }}, FALSE)[["elapsed"]]
  if (taken > 0.05) break else calls <- 4 * calls
}}
cat(taken / calls)
"""


class Timing(NamedTuple):
    """Seconds. `run` is "loop", or "empty" or "full" for a new process with its cache of kernels so."""

    run: str
    size: int
    ours: float
    peer: float
    peer_name: str

    @property
    def ratio(self) -> float:
        return self.peer / self.ours


def ratio_text(ratio: float) -> str:
    return f"{float(f'{ratio:.2g}'):,.0f}" if ratio >= 9.95 else f"{ratio:.{1 if ratio >= 0.095 else 2}f}"


def time_text(seconds: float) -> str:
    unit, scale = ("s", 1) if seconds >= 1 else ("ms", 1e3) if seconds >= 1e-3 else ("µs", 1e6)
    return f"{float(f'{seconds * scale:.2g}'):g} {unit}"


class Task(NamedTuple):
    """What a new process needs to find a job, whose functions cannot be sent to it."""

    section: str
    name: str
    seed: int
    clock: Callable[[], float] = time.perf_counter

    def job(self) -> Job:
        return next(job for job in import_module(f"jobs.{self.section}").jobs() if job.name == self.name)


def measure(task: Task, sizes: Sequence[int], *, is_loop_alone: bool = False) -> list[Timing]:
    job = task.job()
    if job.runs == AS_A_PROCESS:
        return _in_new_process(_whole_processes, task, sizes)
    ours, peers = _in_new_process(_loops, task, sizes)
    timings = [_beside_fastest("loop", size, ours[size], peers[size]) for size in sizes]
    if is_loop_alone or job.runs == IN_A_LOOP:
        return timings
    # A peer's first call adds its imports, which take as long at any size.
    imports = {name: _in_new_process(_first_call, task, sizes[0], name) for name in job.peers}
    imports = {name: max(taken - peers[sizes[0]][name], 0) for name, taken in imports.items()}
    for size in sorted({min(sizes, key=lambda size: abs(size - 100)), sizes[-1]}):
        theirs = {name: taken + peers[size][name] for name, taken in imports.items()}
        for cache in AS_A_PROCESS:
            first = _in_new_process(_first_call, task, size, None, cache == "empty")
            timings.append(_beside_fastest(cache, size, first, theirs))
    return timings


def best_seconds(
    *calls: Callable[[], object], clock: Callable[[], float] = time.perf_counter, budget: float = 0.03
) -> list[float]:
    """Each call's best time. They take turns, so that a busy moment falls on all alike."""
    best, spent = [math.inf] * len(calls), [0.0] * len(calls)
    for turn in range(15):
        for at, call in enumerate(calls):
            # The first turn has the imports, so a call that is not very slow gets at least two more.
            if turn < 2 or spent[at] < budget or (turn < 4 and spent[at] < 1):
                times, start = math.ceil(0.001 / best[at]) or 1, clock()
                for _ in range(times):
                    call()
                taken = clock() - start
                best[at], spent[at] = min(best[at], taken / times), spent[at] + taken * bool(turn)
    return best


def _beside_fastest(run: str, size: int, ours: float, peers: dict[str, float]) -> Timing:
    name = min(peers, key=peers.__getitem__, default="")
    return Timing(run, size, ours, peers.get(name, math.nan), name)


def _in_new_process(function: Callable[..., Found], *arguments: object) -> Found:
    """It is forked from one that has imported NumPy and the jobs, and has run nothing."""
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload(["timing", *(f"jobs.{section}" for section in SECTIONS)])
    # Notes would break up the table.
    with ProcessPoolExecutor(1, context, partial(warnings.simplefilter, "ignore")) as pool:
        return pool.submit(function, *arguments).result()


def _loops(task: Task, sizes: Sequence[int]) -> tuple[dict[int, float], dict[int, dict[str, float]]]:
    job, ours, peers = task.job(), {}, {}
    for size in sizes:
        given, slow = job.given(size, task.seed), _too_slow(peers, size)
        names = [name for name in job.peers if name not in slow]
        calls = [partial(call, given) for call in (job.ours, *map(job.peers.__getitem__, names))]
        ours[size], *theirs = best_seconds(*calls, clock=task.clock)
        peers[size] = dict(zip(names, theirs, strict=True)) | slow
        if job.in_r and "R" not in slow and shutil.which("Rscript"):
            peers[size]["R"] = _seconds_in_r(job.in_r, vars(given))
    return ours, peers


def _too_slow(earlier: dict[int, dict[str, float]], size: int) -> dict[str, float]:
    """The peers that would take too long at this size, with their likely times."""
    if len(earlier) < 2:
        return {}
    *_, (small, short), (large, long) = earlier.items()
    steps = (size - large) / (large - small)
    likely = {name: long[name] + (long[name] - short[name]) * steps for name in long}
    # Unless the time had doubled, the slope is mostly noise.
    return {name: t for name, t in likely.items() if t > LONGEST_PEER and long[name] > 2 * short[name]}


def _seconds_in_r(call: str, given: dict[str, object]) -> float:
    with TemporaryDirectory() as folder:
        for name, values in given.items():
            if isinstance(values, np.ndarray | int | float):
                np.asarray(values, float).tofile(Path(folder, name))
        script = _R_TIMER.format(call=call)
        return float(subprocess.check_output(["Rscript", "-"], input=script, cwd=folder, text=True))


def _first_call(task: Task, size: int, peer: str | None, is_empty: bool = False) -> float:
    job = task.job()
    with TemporaryDirectory() as empty:
        if is_empty:
            os.environ["NUMBA_CACHE_DIR"] = empty
        return _once(job.peers[peer] if peer else job.ours, job.given(size, task.seed), task.clock)


def _once(call: Callable[[object], object], given: object, clock: Callable[[], float]) -> float:
    start = clock()
    call(given)
    return clock() - start


def _whole_processes(task: Task, sizes: Sequence[int]) -> list[Timing]:
    job, timings, full = task.job(), [], os.environ["NUMBA_CACHE_DIR"]

    def with_empty_cache(given: object) -> None:
        with TemporaryDirectory() as os.environ["NUMBA_CACHE_DIR"]:
            job.ours(given)
        os.environ["NUMBA_CACHE_DIR"] = full

    for size in sizes:
        given, calls = job.given(size, task.seed), [with_empty_cache, job.ours, *job.peers.values()]
        best = [math.inf] * len(calls)
        for _ in range(3):
            for at, call in enumerate(calls):
                if not LONGEST_PEER < best[at] < math.inf:
                    best[at] = min(best[at], _once(call, given, task.clock))
        theirs = dict(zip(job.peers, best[2:], strict=True))
        timings += [_beside_fastest(cache, size, best[at], theirs) for at, cache in enumerate(AS_A_PROCESS)]
    return timings
