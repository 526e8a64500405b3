"""Facts about dataframes, kept by each frame's identity for as long as it lives and is not edited.

pandas' `attrs` and Arrow's metadata would not do: they are passed on to a filtered frame, and go stale there.
"""

import weakref
from typing import Generic, TypeVar

import pyarrow as pa
from narwhals.dependencies import (
    get_pandas,
    is_pandas_dataframe,
    is_pandas_like_dataframe,
    is_polars_dataframe,
)

from outof.data.frames import Frame

Fact = TypeVar("Fact")


class Registry(Generic[Fact]):
    def __init__(self) -> None:
        self._entries: dict[int, tuple[Fact, object]] = {}

    def add(self, frame: object, fact: Fact, copy: object = None) -> None:
        """An editable frame comes with its `snapshot`. A fact that held the frame would keep it alive."""
        self._entries[id(frame)] = fact, copy
        weakref.finalize(frame, self._entries.pop, id(frame), None)

    def __contains__(self, frame: object) -> bool:
        return id(frame) in self._entries

    def get(self, frame: object) -> Fact | None:
        fact, copy = self._entries.get(id(frame), (None, None))
        # The other kinds cannot be edited in place.
        if fact is not None and (is_pandas_like_dataframe(frame) or is_polars_dataframe(frame)):
            return fact if frame.equals(copy) else None  # type: ignore[attr-defined]
        return fact


def snapshot(frame: Frame) -> object:
    """The same rows in another object of their kind, which shares their memory where no edit can reach it."""
    native = frame.to_native()
    if isinstance(native, pa.Table):
        return native.select(range(native.num_columns))
    # From version 3, pandas copies a column before it is written to.
    if is_pandas_dataframe(native) and not get_pandas().__version__.startswith("2."):
        return native.copy(deep=False)
    return frame.clone().to_native()
