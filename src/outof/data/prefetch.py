"""Running jobs on several threads, a little ahead of whoever takes their results."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextvars import copy_context
from itertools import chain, islice
from typing import TypeVar

from outof.kernels.compiler.jobs import thread_count

Result = TypeVar("Result")

# More would only wait for the one thread that hands out the jobs, and each holds a job's memory.
_MOST_THREADS = 8


def reader_count() -> int:
    return min(thread_count(), _MOST_THREADS)


def in_order(jobs: Iterable[Callable[[], Result]]) -> Iterator[Result]:
    """Each job's result. Few are under way at once, so a slow taker does not make them pile up."""
    waiting, threads = iter(jobs), reader_count()
    first = list(islice(waiting, 2))
    if threads == 1 or len(first) < 2:
        yield from (job() for job in chain(first, waiting))
        return
    from concurrent.futures import Future, ThreadPoolExecutor

    pool = ThreadPoolExecutor(threads)
    running: deque[Future[Result]] = deque()
    try:
        for job in chain(first, waiting):
            running.append(pool.submit(copy_context().run, job))
            if len(running) > threads:
                yield running.popleft().result()
        while running:
            yield running.popleft().result()
    finally:
        pool.shutdown(wait=False, cancel_futures=True)
