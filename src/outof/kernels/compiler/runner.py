"""Runs a routine as a function of arrays: through NumPy, or compiled once compiling pays."""

import os
import time
from collections.abc import Callable
from types import SimpleNamespace
from typing import Any

import numpy as np

from outof.checks import FloatArray, Floats, Numbers, unconverged
from outof.kernels.compiler.jobs import (
    ANNOUNCE,
    COLD_PATIENCE_SECONDS,
    JOB_SIZE,
    LARGE_JOB,
    MEDIUM_JOB,
    PATIENCE_SECONDS,
    PATIENT,
    flatten,
    in_chunks,
)
from outof.kernels.compiler.lanes import BLOCK, CHUNK, Work

_POSITIONS = np.arange(CHUNK, dtype=float)


def _namespace(layout: np.dtype[np.void], length: int) -> Work:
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

    def __init__(self, layout: np.dtype[np.void]) -> None:
        self.array = np.zeros(1, layout)
        self.rows = {name: self.array[name][0] for name in layout.names or ()}
        self.numbers: Any = self.array.view(float).data
        self.settings: np.record | None = None


class _Routine:
    """A routine with its workspaces, and its machine code once it has some."""

    def __init__(self, function: Callable[..., int], layout: np.dtype[np.void]) -> None:
        self.function, self.layout = function, layout
        self._compiled: Callable[..., int] | None = None
        self._seconds_uncompiled, self._in_medium_jobs, self._may_be_cached = 0.0, 0, True
        # Workspaces not in use. Popping one is atomic, so callers' threads never share one.
        self._idle: list[_Record] = []

    def _compile_if_repaid(self, size: int, matrices: int = 0) -> None:
        if size >= MEDIUM_JOB:
            size = self._in_medium_jobs = self._in_medium_jobs + size
        size, spent = max(size, JOB_SIZE.get()), self._seconds_uncompiled
        if size < MEDIUM_JOB and spent < PATIENCE_SECONDS:
            return
        if PATIENT.get() or os.environ.get("NUMBA_DISABLE_JIT", "0") != "0":
            return
        from outof.kernels.compiler.build import LOCK, compile_routine, from_cache

        with LOCK:
            if self._compiled is None and (size >= LARGE_JOB or spent >= COLD_PATIENCE_SECONDS):
                self._compiled = compile_routine(self.function, self.layout, matrices, ANNOUNCE.get())
            elif self._compiled is None and self._may_be_cached:
                self._compiled, self._may_be_cached = from_cache(self.function, self.layout, matrices), False

    def _run_uncompiled(self, work: Work, *arguments: int | tuple[FloatArray, ...]) -> int:
        start = time.thread_time()
        # Sweeps work out both sides of every `where`, and the side not taken may overflow.
        with np.errstate(all="ignore"):
            failures = self.function(work, *arguments)
        self._seconds_uncompiled += time.thread_time() - start
        return failures

    def _take_record(self, settings: np.record | None) -> _Record:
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
        self, function: Callable[..., int], layout: np.dtype[np.void], inputs: str, outputs: str
    ) -> None:
        super().__init__(function, layout)
        self.inputs, self.outputs = inputs.split(), outputs.split()
        fields = dict(layout.fields or {})
        self._input_places = [fields[name][1] // 8 for name in self.inputs]
        self._output_places = [fields[name][1] // 8 for name in self.outputs]
        self._numbered = "position" in fields

    def __call__(self, *arrays: Numbers, settings: np.record | None = None) -> list[Floats]:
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

    def _on_arrays(self, arrays: tuple[Numbers, ...], settings: np.record | None) -> list[FloatArray]:
        shape, inputs = flatten(arrays)
        size = len(inputs[0])
        results: list[FloatArray] = [np.empty(size) for _ in self.outputs]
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

    def _run(
        self, inputs: list[FloatArray], results: list[FloatArray], settings: np.record | None, start: int
    ) -> None:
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

    def __call__(self, *matrices: FloatArray, settings: np.record | None = None) -> None:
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


def _aligned(matrix: FloatArray) -> FloatArray:
    return matrix if matrix.dtype == float and matrix.flags.aligned else matrix.astype(float)
