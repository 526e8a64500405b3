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

# Importing Numba and loading a kernel from its cache is repaid by a job of this size, or once the kernel has
# spent this long uncompiled.
MEDIUM_JOB, PATIENCE_SECONDS = 200_000, 0.6
# A kernel that is not in the cache takes several seconds to compile, and so waits for more.
LARGE_JOB, COLD_PATIENCE_SECONDS = 1_000_000, 3.0

Value = TypeVar("Value")

JOB_SIZE: ContextVar[int] = ContextVar("job_size", default=0)
PATIENT: ContextVar[bool] = ContextVar("patient", default=False)
ANNOUNCE: ContextVar[Callable[[], object]] = ContextVar("announce", default=lambda: None)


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
    """Within this block, call `callback` before each compile that the cache cannot spare."""
    return _setting(ANNOUNCE, callback)


def without_compiling() -> AbstractContextManager[None]:
    """Within this block, no kernel waits for the compiler, however long it takes without."""
    return _setting(PATIENT, True)


def job_of(size: int) -> AbstractContextManager[None]:
    """Tell the kernels called within that they serve a job of this size, however small their share."""
    return _setting(JOB_SIZE, max(size, JOB_SIZE.get()))


def in_chunks(task: Callable[[slice], object], size: int, chunk: int = CHUNK) -> None:
    """Call `task` on slices that cover `size` elements, on several threads if there are many."""
    if 0 < size <= min(chunk, MEDIUM_JOB - 1):
        task(slice(0, size))
        return
    workers = min(thread_count(), size // chunk) if size >= 2 * chunk else 1
    # Threads take turns from parts far apart. Side by side, they would wait on the same fresh memory pages.
    stretch = -(-size // (workers * chunk)) * chunk
    starts = sorted(range(0, size, chunk), key=lambda start: start % stretch)
    parts = iter([slice(start, min(start + chunk, size)) for start in starts])
    errors: list[BaseException] = []

    def drain() -> None:
        try:
            for part in parts:
                if not errors:
                    task(part)
        except BaseException as error:
            errors.append(error)

    with job_of(size):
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
    shape, full = together.shape, list(map(np.asarray, arrays))
    for at, array in enumerate(full):
        if array.shape != shape:
            full[at] = _repeated(array, together.size) if array.size == 1 else np.broadcast_to(array, shape)
    return shape, [array if array.ndim == 1 else array.reshape(-1) for array in full]


def _repeated(one: FloatArray, size: int) -> FloatArray:
    """As `np.broadcast_to`, in a fifth of its time."""
    return np.ndarray(size, one.dtype, one.tobytes(), strides=(0,))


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
