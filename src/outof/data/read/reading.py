"""`read`: one table from files, standard input or a database."""

import os
from bisect import bisect_right
from collections.abc import Callable, Sequence
from importlib import import_module
from itertools import accumulate
from typing import Any, TypeAlias, cast

import narwhals as nw
import pyarrow as pa

from outof.data.read.addresses import is_database
from outof.data.read.formats import open_part
from outof.data.read.joining import Joined
from outof.data.read.paths import find_files
from outof.data.sources import Source
from outof.errors import InputError
from outof.notes import tell
from outof.wording import counted, option, printable

Paths: TypeAlias = str | os.PathLike[str] | Sequence[str | os.PathLike[str]]

# From about this many bytes, streaming is also the faster way.
STREAMED_FROM = 2**25


def read(
    path: Paths,
    *,
    columns: Sequence[str] = (),
    encoding: str | None = None,
    sheet: str | None = None,
    table: str | None = None,
    query: str | None = None,
    stream: bool = False,
) -> Any:
    """Read CSV, TSV, Parquet, JSON or Excel files, compressed or not, as one Arrow table.

    The cells of a text file stay text, so `0635` keeps its zero; `rates` reads the numbers. The separator and
    the encoding are found from the file, and titles above the header and empty rows are passed over.

    Args:
        path: A file, a folder, a pattern such as `"2024-*.csv"`, or a list of them. `"-"` is standard input.
        columns: Names that the header is known to hold, to tell it from the lines above it. Every column is
            read all the same.
        encoding: The encoding of a text file, if it is found wrongly.
        sheet: The sheet of a workbook, where several could be meant.
        table: The table to read, where `path` is a database or its URL.
        query: A `SELECT` to read instead of a table.
        stream: Return a DuckDB relation that reads the files a block at a time, for those larger than memory.
    """
    wanted = [columns] if isinstance(columns, str) else columns
    source = read_source(path, wanted, encoding, sheet, table, query, stream=bool(stream))
    return source.frame.to_native()


def read_source(
    path: Paths,
    columns: Sequence[str],
    encoding: str | None = None,
    sheet: str | None = None,
    table: str | None = None,
    query: str | None = None,
    *,
    stream: bool | None = False,
    progress: Callable[[float], None] | None = None,
) -> Source:
    """The table, with its name and line numbers for messages. With `stream=None`, its size decides."""
    paths = _as_paths(path)
    if any(map(is_database, paths)):
        if len(paths) > 1:
            raise InputError("A database must be the only input. Name it alone.")
        databases = import_module("outof.data.read.databases")
        return cast(Source, databases.read_database(paths[0], table=table, query=query))
    if table is not None or query is not None:
        raise InputError(f"{option('table')} and {option('query')} are for databases, and this is not one.")
    found = find_files(paths)
    files = [(each, open_part(each.path, columns, encoding, sheet, len(found) == 1)) for each in found]
    name = files[0][1].name
    if len(files) > 1:
        name = printable(paths[0])
        name += f" and {counted(len(paths) - 1, 'more file')}" if len(paths) > 1 else ""
    joined = Joined(name, files, columns)
    if (stream or (stream is None and joined.size >= STREAMED_FROM)) and _can_stream(joined):
        from outof.data.read.streams import streamed

        return streamed(joined, progress)
    return _loaded(joined)


def _as_paths(given: Any) -> list[str]:
    paths = list(given) if isinstance(given, list | tuple) else [given]
    if not paths or not all(isinstance(path, str | os.PathLike) for path in paths):
        raise InputError(f"Give a file's path or a list of them, and not {printable(repr(given)[:60])}.")
    return [os.fspath(path) for path in paths]


def _can_stream(joined: Joined) -> bool:
    """DuckDB takes names that differ in case for one."""
    names = joined.schema.names
    if len({name.lower() for name in names}) == len(names):
        return True
    tell(f"{joined.name} is loaded whole, as two names differ only in case. To stream it, rename one.")
    return False


def _loaded(joined: Joined) -> Source:
    batches = list(joined.batches(joined.schema.names))
    starts = [0, *accumulate(len(batch.table) for batch in batches)]
    table = pa.concat_tables([batch.table for batch in batches] or [joined.schema.empty_table()])

    def place(row: int) -> str:
        at = bisect_right(starts, row) - 1
        return batches[at].place(row - starts[at])

    return Source(nw.from_native(table), joined.name, place)
