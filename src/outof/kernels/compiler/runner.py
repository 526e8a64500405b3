"""Runs a routine as a function of arrays: by its machine code if it has some, and otherwise through NumPy."""

import math
from collections.abc import Callable, Sequence
from types import SimpleNamespace
from typing import Any

import numpy as np

from outof.checks import FloatArray, Floats, Numbers, unconverged
from outof.kernels.compiler.jobs import flatten, in_chunks
from outof.kernels.compiler.lanes import BLOCK, CHUNK, Work
from outof.kernels.compiler.policy import Compilable

# A vector that straddles two cache lines takes two loads.
_CACHE_LINE = 64
# In bytes: sixty rows of a chunk.
_LARGE_BLOCK = 2**24


def _namespace(layout: np.dtype[np.void], length: int) -> Work:
    """An uncompiled workspace. Every row has the job's length, since NumPy is quickest on long rows."""
    fields = {name: layout[name] for name in layout.names or () if name != "settings"}
    return SimpleNamespace(
        **{
            name: _namespace(kind, length) if kind.names else np.empty(_length(kind, length), kind.base)
            for name, kind in fields.items()
        }
    )


def _length(row: np.dtype[np.void], lanes: int) -> int:
    """A row longer than any chunk is a table, which keeps its length."""
    return row.shape[0] if row.shape[0] > CHUNK else lanes


class _Rows:
    """An uncompiled workspace, with its rows by name."""

    def __init__(self, layout: np.dtype[np.void], length: int, settings: np.record | None) -> None:
        if length > BLOCK:
            # glibc hands freed memory back at once, until it has seen a large block freed. Faulting in each
            # of NumPy's temporaries anew would take up to three quarters of the time.
            np.empty(_LARGE_BLOCK, np.uint8)
        self.work = _namespace(layout, length)
        self.work.settings, self.rows = settings, vars(self.work)


class _Record:
    """A compiled workspace, with quick ways to reach its rows and their first elements."""

    def __init__(self, layout: np.dtype[np.void]) -> None:
        memory = np.zeros(layout.itemsize + _CACHE_LINE, np.uint8)
        self.array = np.frombuffer(memory, layout, 1, -memory.ctypes.data % _CACHE_LINE)
        self.address: int = self.array.ctypes.data
        self.rows = {name: self.array[name][0] for name in layout.names or ()}
        self.numbers: Any = self.array.view(float).data
        self.settings: np.record | None = None
        kind, start = dict(layout.fields or {}).get("settings", (np.dtype([]), 0))[:2]
        self.settings_bytes = self.array.view(np.uint8)[start : start + kind.itemsize].data


class _Routine(Compilable):
    """A routine with its workspaces."""

    def __init__(self, function: Callable[..., int], layout: np.dtype[np.void], matrices: int = 0) -> None:
        super().__init__(function, layout, matrices)
        # Workspaces not in use. Popping one is atomic, so callers' threads never share one.
        self._idle: list[_Record] = []

    def _take_record(self, settings: np.record | None) -> _Record:
        try:
            record = self._idle.pop()
        except IndexError:
            record = _Record(self.layout)
        if record.settings is not settings and settings is not None:
            record.settings_bytes[:], record.settings = settings.tobytes(), settings
        return record


class Kernel(_Routine):
    """A routine `function(workspace, n)` as a function from arrays to arrays, or from floats to floats.

    `inputs` and `outputs` name rows of `layout`. A row named `position` is given each element's place in an
    array. One named `resumed` has 0 first at the start of a job, and the workspace is left as it is between
    that job's chunks. The routine returns how many elements it could not answer.
    """

    def __init__(
        self, function: Callable[..., int], layout: np.dtype[np.void], inputs: str, outputs: str
    ) -> None:
        super().__init__(function, layout)
        self.inputs, self.outputs = inputs.split(), outputs.split()
        self._names = self.inputs + self.outputs
        fields = dict(layout.fields or {})
        self._input_places = [fields[name][1] // 8 for name in self.inputs]
        self._output_places = [fields[name][1] // 8 for name in self.outputs]
        self._numbered, self._resumes = "position" in fields, "resumed" in fields

    def __call__(self, *arrays: Numbers, settings: np.record | None = None) -> list[Floats]:
        """The outputs for inputs that broadcast together. `settings` is a record of `layout["settings"]`."""
        for array in arrays:
            if not isinstance(array, float):
                return self._on_arrays(arrays, settings)
        if not (code := self.code):
            return [float(result) for result in self._on_arrays(arrays, settings)]
        record = self._take_record(settings)
        numbers = record.numbers
        for place, value in zip(self._input_places, arrays):  # noqa: B905 (`strict` costs 0.2 microseconds)
            numbers[place] = value
        if self._numbered:
            record.rows["position"][0] = 0
        if code(record.address, 1, 0):
            raise unconverged(self.function.__name__)
        results = [numbers[place] for place in self._output_places]
        self._idle.append(record)
        return results

    def _on_arrays(self, arrays: tuple[Numbers, ...], settings: np.record | None) -> list[FloatArray]:
        together = np.broadcast(*arrays)
        shape, size = together.shape, together.size
        if not 0 < size <= CHUNK:
            return self._in_chunks(arrays, settings)
        space = self._workspace(size, settings)
        results = [result.copy() for result in self._run(space, arrays, shape, 0, size)]
        if type(space) is _Record:
            self._idle.append(space)
        return results

    def _in_chunks(self, arrays: tuple[Numbers, ...], settings: np.record | None) -> list[FloatArray]:
        shape, inputs = flatten(arrays)
        size = len(inputs[0])
        results: list[FloatArray] = [np.empty(size) for _ in self.outputs]

        # Each thread's workspace, kept from one chunk to the next.
        spaces: list[_Record | _Rows] = []

        def task(part: slice) -> None:
            try:
                space = spaces.pop()
            except IndexError:
                space = None
            if space is None or (type(space) is _Rows and self.machine_code()):
                space = self._workspace(min(size, CHUNK), settings)
            n = part.stop - part.start
            found = self._run(space, [values[part] for values in inputs], (n,), part.start, n)
            for result, values in zip(results, found, strict=True):
                result[part] = values
            spaces.append(space)

        in_chunks(task, size)
        self._idle += [space for space in spaces if type(space) is _Record]
        return [result.reshape(shape) for result in results]

    def _workspace(self, length: int, settings: np.record | None) -> _Record | _Rows:
        is_compiled = self.code or self.machine_code()
        space = self._take_record(settings) if is_compiled else _Rows(self.layout, length, settings)
        if self._resumes:
            space.rows["resumed"][0] = 0
        return space

    def _run(
        self, space: _Record | _Rows, inputs: Sequence[Numbers], shape: tuple[int, ...], start: int, n: int
    ) -> list[FloatArray]:
        """The outputs, as views of the workspace, for the n elements of a job from `start` on."""
        rows, count = space.rows, len(inputs)
        views = [rows[name][:n] for name in self._names]
        if len(shape) != 1:
            views = [view.reshape(shape) for view in views]
        for at in range(count):
            views[at][...] = inputs[at]
        if self._numbered:
            rows["position"][:n] = np.arange(start, start + n, dtype=float)
        if isinstance(space, _Rows):
            failures = self.run_uncompiled(n, space.work, n)
        else:
            assert self.code
            failures = self.code(space.address, n, 0)
        if failures:
            raise unconverged(self.function.__name__)
        return views[count:]


class MatrixKernel(_Routine):
    """A routine `function(workspace, first_row, matrices)` that reads and writes matrices where they lie.

    It is handed a tuple of the same rows of each, and takes a lane for each row, so there should be many.
    Callers give arrays whose last axes are the columns, and whose other axes broadcast to the last array's.
    """

    def __init__(self, function: Callable[..., int], layout: np.dtype[np.void], matrices: int) -> None:
        super().__init__(function, layout, matrices)

    def __call__(self, *arrays: FloatArray, settings: np.record | None = None) -> None:
        matrices = [_as_matrix(array, arrays[-1].shape[:-1]) for array in arrays]
        rows, columns = matrices[0].shape

        def task(part: slice) -> None:
            pieces = tuple([_aligned(matrix[part]) for matrix in matrices])
            if (code := self.machine_code()) is None:
                work = _Rows(self.layout, len(pieces[0]), settings).work
                failures = self.run_uncompiled(pieces[0].size, work, part.start, pieces)
            else:
                record = self._take_record(settings)
                table = np.array(
                    [(each.ctypes.data, *each.shape, *each.strides) for each in pieces], np.int64
                )
                failures = code(record.address, part.start, table.ctypes.data)
                self._idle.append(record)
            if failures:
                raise unconverged(self.function.__name__)

        in_chunks(task, rows, max(4 * CHUNK // (columns * BLOCK), 1) * BLOCK)


def _as_matrix(array: FloatArray, rows: tuple[int, ...]) -> FloatArray:
    columns = array.shape[-1]
    if array.shape[:-1] == rows:
        return array.reshape(-1, columns)
    if array.size == columns:
        # As `np.broadcast_to`, in a fifth of its time.
        return np.ndarray((math.prod(rows), columns), array.dtype, array.tobytes(), 0, (0, array.itemsize))
    return np.broadcast_to(array, (*rows, columns)).reshape(-1, columns)


def _aligned(matrix: FloatArray) -> FloatArray:
    return matrix if matrix.dtype == float and matrix.flags.aligned else matrix.astype(float)
