"""`read`: one table from files, standard input or a database."""

import os
from bisect import bisect_right
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import accumulate
from typing import Any, TypeAlias

import narwhals as nw
import pyarrow as pa

from outof.data.read.addresses import is_database, public_address, public_query, refuse_connection_string
from outof.data.read.contents import open_content
from outof.data.read.formats import open_part
from outof.data.read.joining import Joined
from outof.data.read.origins import remembered
from outof.data.read.parts import Batch
from outof.data.read.paths import STANDARD_INPUT, find_files
from outof.data.sources import ORIGINS, Origin, Source
from outof.errors import InputError
from outof.notes import note, recording
from outof.wording import counted, option, printable, public

Paths: TypeAlias = str | os.PathLike[str] | Sequence[str | os.PathLike[str]]

# Most smaller files are faster to load than to stream, by up to a third.
STREAMED_FROM = 2**26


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
    native, source = _read(path, wanted, encoding, sheet, table, query, bool(stream), None)
    ORIGINS.add(native, source.origin)
    return native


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
    return _read(path, columns, encoding, sheet, table, query, stream, progress)[1]


def _read(
    path: Paths,
    columns: Sequence[str],
    encoding: str | None,
    sheet: str | None,
    table: str | None,
    query: str | None,
    stream: bool | None,
    progress: Callable[[float], None] | None,
) -> tuple[object, Source]:
    paths = _as_paths(path)
    with recording() as notes:
        if any(map(is_database, paths)):
            from outof.data.read.databases import read_database

            if len(paths) > 1:
                raise InputError("A database must be the only input. Name it alone.")
            (native, source), file = (
                read_database(paths[0], table=table, query=query),
                public_address(paths[0]),
            )
        elif table is not None or query is not None:
            raise InputError(
                f"{option('table')} and {option('query')} are for databases, and this is not one."
            )
        else:
            native, source = _from_files(paths, columns, encoding, sheet, stream, progress)
            file = "standard input" if paths == [STANDARD_INPUT] else public(source.name)
    given = {
        "file": file,
        "encoding": encoding,
        "sheet": sheet,
        "table": table,
        "query": query and public_query(query),
    }
    return native, replace(
        source,
        origin=Origin({name: value for name, value in given.items() if value}, notes, source.origin.files),
    )


def _as_paths(given: Paths) -> list[str]:
    paths: list[Any] = list(given) if isinstance(given, list | tuple) else [given]
    if not paths or not all(isinstance(path, str | os.PathLike) for path in paths):
        raise InputError(f"Give a file's path or a list of them, and not {printable(repr(given)[:60])}.")
    texts = [os.fspath(path) for path in paths]
    for text in texts:
        refuse_connection_string(text)
    return texts


def _from_files(
    paths: Sequence[str],
    columns: Sequence[str],
    encoding: str | None,
    sheet: str | None,
    stream: bool | None,
    progress: Callable[[float], None] | None,
) -> tuple[object, Source]:
    found = find_files(paths)
    contents = [open_content(each.path) for each in found]
    parts = [open_part(content, columns, encoding, sheet, len(found) == 1) for content in contents]
    more = f" and {counted(len(paths) - 1, 'more file')}" if len(paths) > 1 else ""
    name = parts[0].name if len(parts) == 1 else printable(paths[0]) + more
    joined = Joined(name, list(zip(found, parts, strict=True)), columns)
    native: object
    if (batches := _loaded(joined, stream)) is None:
        from outof.data.read.streams import streamed

        native, source = streamed(joined, progress)
    else:
        native, source = _in_memory(joined, batches)

    def tables(file: int, names: Sequence[str]) -> Iterator[pa.Table]:
        if batches is None:
            return joined.tables_of(file, names)
        return (batch.table for batch in batches if batch.file == file)

    files = [remembered(found[at], contents[at], part, partial(tables, at)) for at, part in enumerate(parts)]
    return native, replace(source, origin=Origin({}, (), files))


def _loaded(joined: Joined, stream: bool | None) -> list[Batch] | None:
    """All the rows, or None if they are to be streamed."""
    if stream or (stream is None and joined.size >= STREAMED_FROM):
        return None if _can_stream(joined) else _loaded(joined, False)
    batches, size = [], 0
    for batch in joined.batches(joined.schema.names):
        # The size of a compressed file was only an estimate.
        if stream is None and (size := size + batch.size) >= 2 * STREAMED_FROM:
            return _loaded(joined, True)
        batches.append(batch)
    return batches


def _in_memory(joined: Joined, batches: Sequence[Batch]) -> tuple[object, Source]:
    starts = [0, *accumulate(len(batch.table) for batch in batches)]
    table = pa.concat_tables([batch.table for batch in batches] or [joined.schema.empty_table()])

    def place(row: int) -> str:
        at = bisect_right(starts, row) - 1
        return batches[at].place(row - starts[at])

    return table, Source(nw.from_native(table), joined.name, place)


def _can_stream(joined: Joined) -> bool:
    """DuckDB takes names that differ in case for one."""
    names = joined.schema.names
    if len({name.lower() for name in names}) == len(names):
        return True
    template = "{table} is loaded whole, as two names differ only in case. To stream it, rename one."
    note("not_streamed", template, table=joined.name)
    return False
