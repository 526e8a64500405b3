"""How one source runs two ways: through NumPy, and compiled by Numba.

A kernel works in a workspace: named rows of numbers (see `layout`), with one element of the job in each lane.

A `@sweep` is arithmetic without branches, written for one lane: it reads and sets the workspace's rows as if
they were numbers. Uncompiled it is handed NumPy arrays. To compile it, it is run once on stand-ins that
record each operation as a vector instruction (see `tracing`), so its Python loops, lists and calls unroll.

A `@routine` holds the real loops and branches: it calls sweeps, and moves lanes between rows.

Both ways perform the same IEEE operations in the same order, and so agree to the last bit.
"""

import functools
from collections.abc import Callable
from types import SimpleNamespace
from typing import Any, Protocol, TypeAlias, TypeVar

import numpy as np
from numpy.typing import NDArray

from outof.checks import FloatArray, Integers, Numbers

Lane: TypeAlias = FloatArray
"""A value in a sweep. NumPy's scalars and the compiler's stand-ins behave as this array does."""
Bits: TypeAlias = Integers
"""The same, for the bits of a double, as unsigned 64-bit words."""
Row: TypeAlias = FloatArray
Positions: TypeAlias = NDArray[np.uint64]


class Work(Protocol):
    """A workspace: rows, settings and smaller workspaces, under the names that its `layout` gives them."""

    def __getattribute__(self, name: str, /) -> Any: ...
    def __setattr__(self, name: str, value: object, /) -> None: ...


Function = TypeVar("Function", bound=Callable[..., object])

# Lanes per vector. Two AVX2 registers' worth gives the processor independent work during each wait.
WIDTH = 8
# Lanes worked on together when compiled: a dozen rows of this length fit the first-level cache. It is not a
# power of two, so that neighbouring rows do not fall on the same cache sets.
BLOCK = 272
# Elements handed to a kernel at once: enough to hide Python's overhead, few enough to stay in cache.
CHUNK = 120 * BLOCK

SWEEPS: list[Callable[..., int]] = []
ROUTINES: list[Callable[..., object]] = []


def layout(
    rows: str, length: int = BLOCK, *, indices: str = "", **parts: np.dtype[np.void]
) -> np.dtype[np.void]:
    """The type of a workspace: rows of doubles, rows of positions, and parts with types of their own."""
    fields: list[tuple[object, ...]] = [(name, float, length) for name in rows.split()]
    fields += [(name, np.uint64, length) for name in indices.split()]
    return np.dtype(fields + list(parts.items()), align=True)


def settings(kind: np.dtype[np.void], **values: Numbers) -> np.record:
    """What a kernel is told once for a whole job. A workspace holds it under the name `settings`."""
    record: np.record = np.array([tuple(values[name] for name in kind.names or ())], (np.record, kind))[0]
    return record


class _View:
    """Some lanes of an uncompiled workspace."""

    _work: Work
    _lanes: int | slice

    def __init__(self, work: Work, lanes: int | slice) -> None:
        vars(self).update(_work=work, _lanes=lanes)

    def __getattr__(self, name: str) -> object:
        part = getattr(self._work, name)
        if type(part) is np.ndarray:
            return part[self._lanes].copy()
        return _View(part, self._lanes) if type(part) is SimpleNamespace else part

    def __setattr__(self, name: str, value: object) -> None:
        getattr(self._work, name)[self._lanes] = value


def sweep(function: Callable[..., object]) -> Callable[..., int]:
    """Turn `function(lane, *numbers)` into `function(workspace, n, *numbers)`, over the first n lanes.

    If the function returns a truth value, the sweep returns the number of lanes where it is true. Compiled,
    a sweep may also overwrite the lanes up to the next multiple of `WIDTH`.
    """

    @functools.wraps(function)
    def over(work: Work, n: int, *numbers: float) -> int:
        # NumPy's scalars are about ten times quicker than its shortest arrays.
        parts = range(n) if n < 8 else [slice(n)]
        flags = [function(_View(work, part), *map(np.float64, numbers)) for part in parts]
        return int(np.count_nonzero(np.asarray(flags))) if flags and flags[0] is not None else 0

    SWEEPS.append(over)
    return over


def routine(function: Function) -> Function:
    """Mark a function for Numba to compile when a kernel that calls it is compiled."""
    ROUTINES.append(function)
    return function


# These four move lanes between rows of one type. `loops` gives each a loop in place of NumPy's indexing.


def select(row: Row, wanted: float, n: int, found: Positions) -> int:
    """Put in `found` the positions among the first n where `row` is `wanted`, and return how many.

    Both are rows of a workspace. Compiled, it may overwrite up to `WIDTH` more of `found`.
    """
    positions = np.flatnonzero(row[:n] == wanted)
    found[: len(positions)] = positions
    return len(positions)


def copy(source: Row, target: Row, n: int) -> None:
    target[:n] = source[:n]


def gather(source: Row, positions: Positions, target: Row, n: int) -> None:
    """Also safe in place, for rising positions."""
    target[:n] = source[positions[:n].view(np.int64)]


def scatter(source: Row, positions: Positions, target: Row, n: int) -> None:
    target[positions[:n].view(np.int64)] = source[:n]
