"""How a job is cut into chunks and shared among threads, and what the kernels are told about it."""

import os
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from contextvars import ContextVar, copy_context
from typing import TypeVar

import numpy as np

from outof.checks import FloatArray, Integers, Numbers
from outof.errors import InputError
from outof.kernels.compiler.lanes import CHUNK

# From this size on, a job is worth a look for repeats.
MEDIUM_JOB = 200_000
# A job's pace is judged once this share of it is done. So many of its first chunks are spread over the whole,
# since in a sorted table all the slow groups may come first.
SAMPLE_SHARE, SAMPLE_CHUNKS = 0.05, 8

Value = TypeVar("Value")


class Job:
    """Work of a known size, from which an uncompiled kernel can tell how much time it has yet to lose."""

    def __init__(self, size: int, chunked: bool) -> None:
        self.size, self.chunked, self.done = size, chunked, 0
        self._spent: dict[object, tuple[float, int]] = {}

    def record(self, kernel: object, seconds: float, elements: int) -> None:
        before = self._spent.get(kernel, (0.0, 0))
        self._spent[kernel] = before[0] + seconds, before[1] + elements

    def seconds_ahead(self, kernel: object) -> float:
        seconds, elements = self._spent.get(kernel, (0.0, 0))
        done = self.done if self.chunked else elements
        return seconds * (self.size / done - 1) if 0 < SAMPLE_SHARE * self.size <= done < self.size else 0.0


def _log_compile() -> None:
    """A warning would end a program that treats warnings as errors."""
    import logging

    logging.getLogger("outof").warning(
        "outof is compiling a kernel, which takes some seconds and makes this work much faster from now on. "
        "To compile them all ahead of time, run: outof compile"
    )


# The jobs under way, outermost first.
JOBS: ContextVar[tuple[Job, ...]] = ContextVar("jobs", default=())
PATIENT: ContextVar[bool] = ContextVar("patient", default=False)
ANNOUNCE: ContextVar[Callable[[], object]] = ContextVar("announce", default=_log_compile)


def thread_count() -> int:
    """The processors that this process may use, capped by `OUTOF_THREADS`."""
    available = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    cap = os.environ.get("OUTOF_THREADS", "").strip()
    if cap and not (cap.isdecimal() and int(cap) > 0):
        raise InputError(f"OUTOF_THREADS is {cap!r}. Set it to a whole number from 1 up, or unset it.")
    return min(available, int(cap)) if cap else available


@contextmanager
def _setting(variable: ContextVar[Value], value: Value) -> Iterator[None]:
    token = variable.set(value)
    try:
        yield
    finally:
        variable.reset(token)


def announcing_compiles(callback: Callable[[], object]) -> AbstractContextManager[None]:
    """Within this block, call `callback` before each compile, in place of the logger."""
    return _setting(ANNOUNCE, callback)


def without_compiling() -> AbstractContextManager[None]:
    """Within this block, no kernel waits for the compiler, however long it takes without."""
    return _setting(PATIENT, True)


def job_of(size: int) -> AbstractContextManager[None]:
    """Tell the busiest kernel called within that it is to get at least this many elements in all."""
    return _setting(JOBS, (*JOBS.get(), Job(size, chunked=False)))


def in_chunks(task: Callable[[slice], object], size: int, chunk: int = CHUNK) -> None:
    """Call `task` on slices that cover `size` elements, on several threads if there are many."""
    if size <= chunk:
        if size:
            task(slice(0, size))
        return
    workers = min(thread_count(), size // chunk) if size >= 2 * chunk else 1
    # Threads take turns from parts far apart. Side by side, they would wait on the same fresh memory pages.
    stretch = -(-size // (workers * chunk)) * chunk
    starts = sorted(range(0, size, chunk), key=lambda start: start % stretch)
    sample = range(0, size, chunk * -(-len(starts) // SAMPLE_CHUNKS))
    parts = iter([slice(start, min(start + chunk, size)) for start in dict.fromkeys([*sample, *starts])])
    job = Job(size, chunked=True)
    errors: list[BaseException] = []

    def drain() -> None:
        try:
            for part in parts:
                if not errors:
                    task(part)
                    job.done += part.stop - part.start
        except BaseException as error:
            errors.append(error)

    with _setting(JOBS, (*JOBS.get(), job)):
        # Threads of our own, started per job, leave nothing behind for a fork to inherit.
        threads = [threading.Thread(target=copy_context().run, args=(drain,)) for _ in range(workers - 1)]
        for thread in threads:
            thread.start()
        drain()
        for thread in threads:
            thread.join()
    if errors:
        raise errors[0]


def flatten(arrays: tuple[Numbers | Integers, ...]) -> tuple[tuple[int, ...], list[FloatArray]]:
    """The shape that the arrays broadcast to, and each as one dimension of that size, a view if possible."""
    together = np.broadcast(*arrays)
    shape, flat = together.shape, []
    for array in map(np.asarray, arrays):
        if array.shape != shape:
            array = repeated(array, (together.size,)) if array.size == 1 else np.broadcast_to(array, shape)
        flat.append(array if array.ndim == 1 else array.reshape(-1))
    return shape, flat


def repeated(one: FloatArray | np.floating, shape: tuple[int, ...]) -> FloatArray:
    """As `np.broadcast_to`, in a fifth of its time."""
    return np.ndarray(shape, one.dtype, one.tobytes(), 0, (0,) * len(shape))


def elementwise(
    function: Callable[..., Sequence[Numbers]], *arrays: Numbers | Integers, outputs: int
) -> tuple[FloatArray, ...]:
    """Apply a function of arrays chunk by chunk, so that its temporaries stay small and threads share it."""
    shape, inputs = flatten(arrays)
    results = [np.empty(len(inputs[0])) for _ in range(outputs)]

    def task(part: slice) -> None:
        for result, values in zip(results, function(*(array[part] for array in inputs)), strict=True):
            result[part] = values

    in_chunks(task, len(inputs[0]))
    return tuple(result.reshape(shape) for result in results)
