"""Compiles routines and sweeps. The only module that imports Numba, and the one home of its options."""

import functools
import hashlib
import inspect
import os
import threading
from collections.abc import Callable, Sequence
from pathlib import Path

import numba
import numpy as np
from llvmlite import ir
from numba import extending, types
from numba.core import cgutils, event
from numba.core.base import BaseContext
from numba.core.typing import Signature
from numpy.typing import NDArray

from outof import checks
from outof.checks import FloatArray
from outof.kernels.compiler import lanes
from outof.kernels.compiler.lanes import Positions, Row
from outof.kernels.compiler.tracing import DOUBLE, WHOLE, TracedWork, repeated

# Routines allocate nothing, so they need no reference counting, and Python calls only the outermost one.
# Fast math stays off: it would undo the exact sums, and the agreement with the uncompiled path.
ENTRY_OPTIONS = {"error_model": "numpy", "no_cfunc_wrapper": True, "nogil": True}
OPTIONS = {**ENTRY_OPTIONS, "_nrt": False, "no_cpython_wrapper": True}

# Callers hold this, so that threads which meet one kernel together compile it once.
LOCK = threading.Lock()
if hasattr(os, "register_at_fork"):
    # A child forked in the middle of another thread's compile would find the lock held for ever.
    os.register_at_fork(before=LOCK.acquire, after_in_parent=LOCK.release, after_in_child=LOCK.release)


def _compiled_form(function: Callable[..., object]) -> Callable[[Callable[..., object]], object]:
    """Have Numba compile the decorated loop wherever a routine calls `function`."""
    overload = extending.overload(function, jit_options=OPTIONS, strict=False)
    return lambda loop: overload(lambda *kinds: loop)


@_compiled_form(lanes.select)
def _select(row: Row, wanted: float, n: int, found: Positions) -> np.int64:
    """Without a branch, which the processor could not predict."""
    count = np.uint64(0)
    for i in range(n):
        found[count] = i
        count += np.uint64(row[i] == wanted)
    return np.int64(count)


@_compiled_form(lanes.copy)
def _copy(source: Row, target: Row, n: int) -> None:
    for i in range(n):
        target[i] = source[i]


@_compiled_form(lanes.gather)
def _gather(source: Row, positions: Positions, target: Row, n: int) -> None:
    for i in range(n):
        target[i] = source[positions[i]]


@_compiled_form(lanes.scatter)
def _scatter(source: Row, positions: Positions, target: Row, n: int) -> None:
    for i in range(n):
        target[positions[i]] = source[i]


def _teach_sweep(sweep: Callable[..., int]) -> None:
    """Have Numba write a loop of vector instructions wherever a routine calls this sweep."""

    def result_type(*arguments: types.Type) -> types.Type:
        return types.int64

    def lower(
        context: BaseContext, builder: ir.IRBuilder, signature: Signature, arguments: Sequence[ir.Value]
    ) -> ir.Value:
        (work, n, *numbers), kinds = arguments, signature.args
        start = builder.bitcast(work, DOUBLE.as_pointer())
        numbers = [
            repeated(builder, context.cast(builder, number, kind, types.float64))
            for number, kind in zip(numbers, kinds[2:], strict=True)
        ]
        total = cgutils.alloca_once_value(builder, WHOLE(0))
        with cgutils.for_range_slice(builder, WHOLE(0), n, WHOLE(lanes.WIDTH)) as (lane, _):
            flags = inspect.unwrap(sweep)(TracedWork(builder, start, kinds[0].dtype, lane), *numbers)
            if flags is not None:
                builder.store(
                    builder.add(builder.load(total), flags.count_below(builder.sub(n, lane))), total
                )
        return builder.load(total)

    work, *numbers = inspect.signature(sweep).parameters.values()
    result_type.__signature__ = inspect.Signature([work, work.replace(name="n"), *numbers])  # type: ignore[attr-defined]
    extending.type_callable(sweep)(lambda context: result_type)
    extending.lower_builtin(sweep, types.VarArg(types.Any))(lower)


@functools.cache
def _fingerprint() -> str:
    """Numba's cache watches one file only, while a kernel draws on the whole folder."""
    sources = [*sorted(Path(__file__).parents[1].rglob("*.py")), Path(checks.__file__)]
    return hashlib.sha256(b"".join(path.read_bytes() for path in sources)).hexdigest()[:12]


class _Announcer(event.Listener):  # type: ignore[misc]
    """Calls back when the first real compile starts. Loading from the cache raises no such event."""

    def __init__(self, callback: Callable[[], object]) -> None:
        self.pending, self.thread = [callback], threading.get_ident()

    def on_start(self, _: event.Event) -> None:
        # Listeners also hear of what the program's other threads compile.
        if self.pending and threading.get_ident() == self.thread:
            self.pending.pop()()

    def on_end(self, _: event.Event) -> None:
        pass


class _NotCachedError(Exception):
    pass


def from_cache(
    function: Callable[..., int], takes: np.dtype[np.void], matrices: int
) -> Callable[..., int] | None:
    """As `compile_routine`, but None where that would have to compile."""

    def refuse() -> None:
        raise _NotCachedError

    try:
        return compile_routine(function, takes, matrices, refuse)
    except _NotCachedError:
        return None


def compile_routine(
    function: Callable[..., int], takes: np.dtype[np.void], matrices: int, announce: Callable[[], object]
) -> Callable[..., int]:
    """Machine code for a routine, which releases the GIL and does not check its arguments' types.

    `takes` is the layout of its workspace. It is called with an array of one such record, then a number, and
    then any `matrices` in a tuple.
    """

    def on_record(records: NDArray[np.void], n: int) -> int:
        return function(records[0], n)

    def on_matrices(records: NDArray[np.void], n: int, arrays: tuple[FloatArray, ...]) -> int:
        return function(records[0], n, arrays)

    entry: Callable[..., int] = on_matrices if matrices else on_record
    entry.__qualname__ = f"{function.__name__}_{_fingerprint()}"
    signature: tuple[types.Type, ...] = (numba.from_dtype(takes)[::1], types.int64)
    if matrices:
        signature = (*signature, types.UniTuple(types.float64[:, :], matrices))
    with event.install_listener("numba:compile", _Announcer(announce)):
        while lanes.SWEEPS:
            _teach_sweep(lanes.SWEEPS.pop())
        while lanes.ROUTINES:
            extending.register_jitable(**OPTIONS)(lanes.ROUTINES.pop())
        try:
            dispatcher = numba.njit(cache=True, **ENTRY_OPTIONS)(entry)
        except RuntimeError:  # No folder for the cache can be written to.
            dispatcher = numba.njit(**ENTRY_OPTIONS)(entry)
        # The entry point itself, since the dispatcher spends microseconds recognising a record's type.
        compiled: Callable[..., int] = dispatcher.compile(signature)
    return compiled
