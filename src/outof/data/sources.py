"""A table of input, of any kind, with its name and where it came from."""

import os
from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import narwhals as nw
import pyarrow as pa
from narwhals.exceptions import DuplicateError

from outof.checks import Integers
from outof.data.engines.lazy import DatabaseTable, Lazy, LazyTable
from outof.data.frames import Frame, select, to_arrow, with_index_as_columns
from outof.data.registry import Registry
from outof.errors import InputError
from outof.notes import Note


class File(NamedTuple):
    """One of the files that a table was read from, for the rules that judge each on its own evidence."""

    name: str
    # Between the cells of a text file, and otherwise empty.
    separator: str
    # A column's distinct cells in this file, as text.
    labels: Callable[[str], pa.Array]
    # Equal for any two files that could be copies.
    fingerprint: Hashable
    # A hash of all its content, or None if it holds so little that another may be the same by chance.
    digest: Callable[[], bytes | None]


class Origin(NamedTuple):
    """How a table was read, in words that a page may show. A stream's notes come as its rows do."""

    options: Mapping[str, object]
    notes: Sequence[Note]
    files: Sequence[File] = ()


# Of the tables that `read` returned.
ORIGINS: Registry[Origin] = Registry()


@dataclass(frozen=True, slots=True)
class Source:
    """A table and its name. One read from a file can also say on which line each row stands."""

    frame: Frame | Lazy
    name: str
    # Where a row stands, as in "deaths.csv, row 12".
    place: Callable[[int], str] | None = None
    # Once rows have been filtered out: where each of the others stood.
    positions: Integers | None = None
    # For a stream, whose rows are not kept: given its frame, some rows' cells and how many to find, where the
    # first rows with such cells stand, each with the position of the row that it equals.
    search: Callable[[Any, pa.Table, int], list[tuple[int, str]]] | None = None
    # Whether a note is worth such a search, which may read the whole stream again. A refusal always is.
    searched_for_notes: bool = False
    origin: Origin = field(default=Origin({}, ()))
    # For each column whose look-alike labels were merged: the spelling that each plain form was given.
    spellings: Mapping[str, Mapping[str, str]] = field(default_factory=dict)

    @property
    def names(self) -> list[str]:
        return list(self.frame.columns)

    def with_index(self) -> "Source":
        """With the named levels of a pandas index as columns."""
        return (
            self
            if isinstance(self.frame, LazyTable)
            else replace(self, frame=with_index_as_columns(self.frame))
        )

    def collect(self, names: Sequence[str] | None = None, most: int | None = None) -> Frame:
        """All the columns or just these, and all the rows or the first so many, in memory."""
        frame = self.frame
        if isinstance(frame, LazyTable):
            return (frame if names is None else frame.select(names)).collect(most)
        frame = frame if most is None else frame.head(most)
        return frame if names is None else select(frame, names)


def as_source(table: object, name: str) -> Source:
    if isinstance(table, Source):
        return table
    return Source(as_table(table, name), name, origin=ORIGINS.get(table) or Origin({}, ()))


def as_table(table: object, name: str) -> Frame | Lazy:
    """Any supported table behind one of two interfaces: that of rows in memory, or of rows in an engine."""
    if isinstance(table, DatabaseTable):
        return table.connect()
    try:
        frame = nw.from_native(table, pass_through=True)
    except DuplicateError:
        raise InputError(f"{name} has two columns of the same name. Rename one of them.") from None
    if isinstance(frame, nw.DataFrame):
        return frame
    if not isinstance(frame, nw.LazyFrame):
        hint = " To read a file, call outof.read(path) first." if isinstance(table, str | os.PathLike) else ""
        raise InputError(
            f"{name} must be a pandas, Polars, Arrow, DuckDB or Spark table, not "
            f"{type(table).__name__}.{hint}"
        )
    if frame.implementation.is_duckdb():
        from outof.data.engines.duckdb import DuckDBTable

        return DuckDBTable.of(frame)
    if frame.implementation.is_pyspark() or frame.implementation.is_pyspark_connect():
        from outof.data.engines.spark import SparkTable

        return SparkTable.of_batch(frame, name)
    from outof.data.engines.dataframes import DataFrameTable

    return DataFrameTable.of(frame)


def arrow_table(table: object) -> pa.Table:
    """All the rows of any kind of table, with the named levels of a pandas index as columns."""
    frame = as_source(table, "The table").with_index().collect()
    return pa.table([to_arrow(column) for column in frame.iter_columns()], list(map(str, frame.columns)))
