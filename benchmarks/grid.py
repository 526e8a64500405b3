"""A table of ratios with a row for each job and a column for each size."""

import math
import time
from collections.abc import Callable, Iterator, Mapping
from typing import NamedTuple

SIZES = (1, 100, 10_000, 1_000_000, 10_000_000)
# Past these seconds, a peer's time is scaled up from the last size, and ours is not taken.
LONGEST_PEER, LONGEST_OURS = 4, 45


class Job(NamedTuple):
    name: str
    ours: Callable[[], object]
    peer: Callable[[], object]
    # The same job in R, and its seconds at this size.
    in_r: Callable[[], float] | None = None


def seconds(call: Callable[[], object], budget: float = 0.25) -> float:
    """The best time of a call. Quick calls are timed in batches."""
    best, spent, calls = math.inf, 0.0, 1
    for turn in range(25):
        start = time.perf_counter()
        for _ in range(calls):
            call()
        taken = time.perf_counter() - start
        best, spent = min(best, taken / calls), spent + taken
        calls = math.ceil(0.002 / best)
        if spent > budget and (turn or spent > 3):
            break
    return best


def print_grid(
    title: str, jobs: Callable[[int, int], Iterator[Job]], seed: int, largest: int, only: str
) -> None:
    sizes = [size for size in SIZES if size <= largest]
    times: dict[str, dict[int, tuple[float, float, float]]] = {}
    for size in sizes:
        for job in jobs(size, seed):
            if only in job.name and (found := _time(job, size, times.setdefault(job.name, {}))):
                times[job.name][size] = found
    print(f"\n| {title} | {' | '.join(f'{size:,}' for size in sizes)} |\n| --- |{' ---: |' * len(sizes)}")
    for name, row in times.items():
        print(
            f"| {name} | {' | '.join(_cell(*row[size]) if size in row else '' for size in sizes)} |",
            flush=True,
        )


def _time(job: Job, size: int, earlier: Mapping[int, tuple[float, float, float]]) -> tuple[float, ...] | None:
    """Our seconds, the peer's and R's."""
    last = max(earlier, default=0)
    ours, peer, in_r = (taken * size / last for taken in earlier[last]) if last >= 100 else (0, 0, 0)
    if ours > LONGEST_OURS * (1 if last > 10_000 else 10):
        return None
    if size <= 10_000:
        job.ours()
    if last < 10_000 or (peer < LONGEST_PEER * (1 if last > 10_000 else 5)):
        peer = seconds(job.peer)
    if last < 10_000:
        in_r = job.in_r() if job.in_r else math.inf
    return seconds(job.ours), peer, in_r


def _cell(ours: float, peer: float, in_r: float) -> str:
    unit, scale = ("s", 1) if ours >= 1 else ("ms", 1e3) if ours >= 1e-3 else ("µs", 1e6)
    ratio = min(peer, in_r) / ours
    shown = f"{ratio:,.0f}x" if ratio >= 10 else f"{ratio:.1f}x"
    marked = (f"*{shown}*" if ratio < 1.95 else shown) + " R" * (in_r < peer)
    return f"{float(f'{ours * scale:.2g}'):g} {unit}, {marked}"
