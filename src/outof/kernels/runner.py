"""Runs a kernel over arrays: in chunks, on threads, and compiled once compiling pays."""

import os
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from contextvars import ContextVar, copy_context
from types import SimpleNamespace
from typing import Any

import numpy as np

from outof.checks import Floats, InputError, unconverged
from outof.kernels.lanes import BLOCK, CHUNK, Work

# Importing Numba and loading a kernel from its cache is repaid by a job of this size, or once the kernel has
# spent this long uncompiled.
MEDIUM_JOB, PATIENCE_SECONDS = 200_000, 0.6
# A kernel that is not in the cache takes several seconds to compile, and so waits for more.
LARGE_JOB, COLD_PATIENCE_SECONDS = 1_000_000, 3.0

_POSITIONS = np.arange(CHUNK, dtype=float)

_job_size: ContextVar[int] = ContextVar("job_size", default=0)
_patient: ContextVar[bool] = ContextVar("patient", default=False)
_announce: ContextVar[Callable[[], object]] = ContextVar("announce", default=lambda: None)


def thread_count() -> int:
    """The processors that this process may use, capped by `OUTOF_THREADS`."""
    available = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    cap = os.environ.get("OUTOF_THREADS", "").strip()
    if cap and not (cap.isdecimal() and int(cap) > 0):
        raise InputError(f"OUTOF_THREADS is {cap!r}. Set it to a whole number from 1 up, or unset it.")
    return min(available, int(cap)) if cap else available


@contextmanager
def _setting(variable: ContextVar[Any], value: object) -> Iterator[None]:
    token = variable.set(value)
    try:
        yield
    finally:
        variable.reset(token)


def announcing_compiles(callback: Callable[[], object]) -> AbstractContextManager[None]:
    """Within this block, call `callback` before each compile that the cache cannot spare."""
    return _setting(_announce, callback)


def without_compiling() -> AbstractContextManager[None]:
    """Within this block, no kernel waits for the compiler, however long it takes without."""
    return _setting(_patient, True)


def job_of(size: int) -> AbstractContextManager[None]:
    """Tell the kernels called within that they serve a job of this size, however small their share."""
    return _setting(_job_size, max(size, _job_size.get()))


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


def flatten(arrays: tuple[Floats, ...]) -> tuple[tuple[int, ...], list[Any]]:
    """The shape that the arrays broadcast to, and each as one dimension of that size, a view if possible."""
    together = np.broadcast(*arrays)
    shape, full = together.shape, list(map(np.asarray, arrays))
    for at, array in enumerate(full):
        if array.shape != shape:
            full[at] = _repeated(array, together.size) if array.size == 1 else np.broadcast_to(array, shape)
    return shape, [array if array.ndim == 1 else array.reshape(-1) for array in full]


def _repeated(one: Any, size: int) -> Any:
    """As `np.broadcast_to`, in a fifth of its time."""
    return np.ndarray(size, one.dtype, one.tobytes(), strides=(0,))


def elementwise(
    function: Callable[..., tuple[Floats, ...]], *arrays: Floats, outputs: int
) -> tuple[Floats, ...]:
    """Apply a function of arrays chunk by chunk, so that its temporaries stay small and threads share it."""
    shape, inputs = flatten(arrays)
    results = [np.empty(len(inputs[0])) for _ in range(outputs)]

    def task(part: slice) -> None:
        for result, values in zip(results, function(*(array[part] for array in inputs)), strict=True):
            result[part] = values

    in_chunks(task, len(inputs[0]))
    return tuple(result.reshape(shape) for result in results)


def _namespace(layout: np.dtype[Any], length: int) -> Work:
    """An uncompiled workspace. Every row has the job's length, since NumPy is quickest on long rows."""
    fields = {name: layout[name] for name in layout.names or () if name != "settings"}
    return SimpleNamespace(
        **{
            name: _namespace(kind, length) if kind.names else np.empty(length, kind.base)
            for name, kind in fields.items()
        }
    )


class _Record:
    """A compiled workspace, with quick ways to reach its rows and their first elements."""

    def __init__(self, layout: np.dtype[Any]) -> None:
        self.array = np.zeros(1, layout)
        self.rows = {name: self.array[name][0] for name in layout.names or ()}
        self.numbers = self.array.view(float).data
        self.settings: object = None


class _Routine:
    """A routine with its workspaces, and its machine code once it has some."""

    def __init__(self, function: Callable[..., int], layout: np.dtype[Any]) -> None:
        self.function, self.layout = function, layout
        self._compiled: Callable[..., int] | None = None
        self._seconds_uncompiled, self._in_medium_jobs, self._may_be_cached = 0.0, 0, True
        # Workspaces not in use. Popping one is atomic, so callers' threads never share one.
        self._idle: list[_Record] = []

    def _compile_if_repaid(self, size: int, matrices: int = 0) -> None:
        if size >= MEDIUM_JOB:
            size = self._in_medium_jobs = self._in_medium_jobs + size
        size, spent = max(size, _job_size.get()), self._seconds_uncompiled
        if size < MEDIUM_JOB and spent < PATIENCE_SECONDS:
            return
        if _patient.get() or os.environ.get("NUMBA_DISABLE_JIT", "0") != "0":
            return
        from outof.kernels.compiler import LOCK, compile_routine, from_cache

        with LOCK:
            if self._compiled is None and (size >= LARGE_JOB or spent >= COLD_PATIENCE_SECONDS):
                self._compiled = compile_routine(self.function, self.layout, matrices, _announce.get())
            elif self._compiled is None and self._may_be_cached:
                self._compiled, self._may_be_cached = from_cache(self.function, self.layout, matrices), False

    def _run_uncompiled(self, work: Work, *arguments: Any) -> int:
        start = time.thread_time()
        # Sweeps work out both sides of every `where`, and the side not taken may overflow.
        with np.errstate(all="ignore"):
            failures = self.function(work, *arguments)
        self._seconds_uncompiled += time.thread_time() - start
        return failures

    def _take_record(self, settings: object) -> _Record:
        try:
            record = self._idle.pop()
        except IndexError:
            record = _Record(self.layout)
        if record.settings is not settings:
            record.array["settings"], record.settings = settings, settings
        return record


class Kernel(_Routine):
    """A routine `function(workspace, n)` as a function from arrays to arrays, or from floats to floats.

    `inputs` and `outputs` name rows of `layout`. A row named `position` is given each element's place in an
    array. The routine returns how many elements it could not answer.
    """

    def __init__(
        self, function: Callable[..., int], layout: np.dtype[Any], inputs: str, outputs: str
    ) -> None:
        super().__init__(function, layout)
        self.inputs, self.outputs = inputs.split(), outputs.split()
        fields: Any = layout.fields
        self._input_places = [fields[name][1] // 8 for name in self.inputs]
        self._output_places = [fields[name][1] // 8 for name in self.outputs]
        self._numbered = "position" in fields

    def __call__(self, *arrays: Floats, settings: object = None) -> Any:
        """The outputs for inputs that broadcast together. `settings` is a record of `layout["settings"]`."""
        for array in arrays:
            if not isinstance(array, float):
                return self._on_arrays(arrays, settings)
        if self._compiled is None:
            return [float(result) for result in self._on_arrays(arrays, settings)]
        record = self._take_record(settings)
        numbers = record.numbers
        for place, value in zip(self._input_places, arrays):  # noqa: B905 (`strict` costs 0.2 microseconds)
            numbers[place] = value
        if self._numbered:
            record.rows["position"][0] = 0
        if self._compiled(record.array, 1):
            raise unconverged(self.function.__name__)
        results = [numbers[place] for place in self._output_places]
        self._idle.append(record)
        return results

    def _on_arrays(self, arrays: tuple[Floats, ...], settings: object) -> list[Any]:
        shape, inputs = flatten(arrays)
        size = len(inputs[0])
        results = [np.empty(size) for _ in self.outputs]
        if self._compiled is None:
            self._compile_if_repaid(size)

        def task(part: slice) -> None:
            pieces = [array[part] for array in inputs]
            self._run(pieces, [result[part] for result in results], settings, part.start)

        if size > CHUNK:
            in_chunks(task, size)
        elif size:
            self._run(inputs, results, settings, 0)
        return results if len(shape) == 1 else [result.reshape(shape) for result in results]

    def _run(self, inputs: list[Any], results: list[Any], settings: object, start: int) -> None:
        n, code = len(inputs[0]), self._compiled
        if code is None:
            work = _namespace(self.layout, n)
            work.settings, rows = settings, dict(vars(work))
        else:
            record = self._take_record(settings)
            rows = record.rows
        for at, name in enumerate(self.inputs):
            rows[name][:n] = inputs[at]
        if self._numbered:
            np.add(_POSITIONS[:n], start, out=rows["position"][:n])
        if self._run_uncompiled(work, n) if code is None else code(record.array, n):
            raise unconverged(self.function.__name__)
        for at, name in enumerate(self.outputs):
            results[at][:] = rows[name][:n]
        if code is not None:
            self._idle.append(record)


class MatrixKernel(_Routine):
    """A routine `function(workspace, first_row, matrices)` that reads and writes matrices where they lie.

    It is handed a tuple of the same rows of each, and takes a lane for each row, so there should be many.
    """

    def __call__(self, *matrices: Any, settings: object = None) -> None:
        rows, columns = matrices[0].shape
        if self._compiled is None:
            self._compile_if_repaid(rows * columns, len(matrices))
        code = self._compiled

        def task(part: slice) -> None:
            pieces = tuple(_aligned(matrix[part]) for matrix in matrices)
            if code is None:
                work = _namespace(self.layout, len(pieces[0]))
                work.settings = settings
                failures = self._run_uncompiled(work, part.start, pieces)
            else:
                record = self._take_record(settings)
                failures = code(record.array, part.start, pieces)
                self._idle.append(record)
            if failures:
                raise unconverged(self.function.__name__)

        in_chunks(task, rows, max(4 * CHUNK // (columns * BLOCK), 1) * BLOCK)


def _aligned(matrix: Any) -> Any:
    return matrix if matrix.dtype == float and matrix.flags.aligned else matrix.astype(float)
