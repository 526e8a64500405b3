"""Facts about dataframes, kept by each frame's identity for as long as it lives and is not edited.

pandas' `attrs` and Arrow's metadata would not do: they are passed on to a filtered frame, and go stale there.
"""

import weakref
from collections.abc import Callable
from typing import Generic, TypeVar

import narwhals as nw
import pyarrow as pa
from narwhals import dependencies

Fact = TypeVar("Fact")


class Registry(Generic[Fact]):
    def __init__(self) -> None:
        self._entries: dict[int, tuple[Fact, object]] = {}

    def add(self, frame: object, make: Callable[[object], Fact]) -> None:
        """`make` is given a copy of the frame. A fact that held the frame itself would keep it alive."""
        copy = _copy_of(frame)
        self._entries[id(frame)] = make(copy), copy
        weakref.finalize(frame, self._entries.pop, id(frame), None)

    def __contains__(self, frame: object) -> bool:
        return id(frame) in self._entries

    def get(self, frame: object) -> Fact | None:
        entry = self._entries.get(id(frame))
        return entry[0] if entry and _is_unedited(frame, entry[1]) else None


def _copy_of(frame: object) -> object:
    """Another object with the same rows, which shares their memory where no edit can reach it."""
    if isinstance(frame, pa.Table):
        return frame.select(range(frame.num_columns))
    if dependencies.is_pandas_dataframe(frame):
        # From version 3, pandas copies a column before it is written to.
        return frame.copy(deep=dependencies.get_pandas().__version__.startswith("2."))
    if dependencies.is_polars_dataframe(frame) or dependencies.is_polars_lazyframe(frame):
        return frame.clone()
    wrapped = nw.from_native(frame, pass_through=True)
    if isinstance(wrapped, nw.LazyFrame):
        return wrapped.to_native().select("*")
    return wrapped.clone().to_native() if isinstance(wrapped, nw.DataFrame) else None


def _is_unedited(frame: object, copy: object) -> bool:
    """The other kinds cannot be edited in place."""
    if dependencies.is_pandas_dataframe(frame) or dependencies.is_polars_dataframe(frame):
        return bool(frame.equals(copy))  # type: ignore[arg-type]
    return True
