"""`write`: a table to a file, in the format that its extension names."""

import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO, TypeAlias

import pyarrow as pa

from outof.data.arrays import as_text, contiguous
from outof.data.sources import arrow_table
from outof.data.write.replacing import check_replaceable, replacing
from outof.data.write.text_writer import write_json, write_json_lines, write_text
from outof.errors import InputError
from outof.extras import require
from outof.views import page
from outof.wording import printable

Progress: TypeAlias = Callable[[float], None]


def _write_parquet(table: pa.Table, sink: BinaryIO, progress: Progress) -> None:
    import pyarrow.parquet

    # Parquet has no type for pandas' bands or for calendar intervals, so they go as text.
    for at, column in enumerate(table.columns):
        kind = column.type.value_type if pa.types.is_dictionary(column.type) else None
        if isinstance(kind, pa.BaseExtensionType) or pa.types.is_interval(column.type):
            table = table.set_column(at, table.column_names[at], as_text(contiguous(column)))
    # Estimates seldom repeat. Giving up on their dictionaries early halves the time, and adds about a tenth
    # to the size.
    pyarrow.parquet.write_table(table, sink, dictionary_pagesize_limit=2**16)


def _write_sheet(table: pa.Table, sink: BinaryIO, progress: Progress) -> None:
    from outof.data.write.sheet_writer import write_sheet

    write_sheet(table, sink, progress)


_WRITERS: dict[str, Callable[[pa.Table, BinaryIO, Progress], None]] = {
    ".csv": lambda table, sink, progress: write_text(table, sink, ",", progress),
    ".tsv": lambda table, sink, progress: write_text(table, sink, "\t", progress),
    ".parquet": _write_parquet,
    ".json": write_json,
    ".jsonl": write_json_lines,
    ".xlsx": _write_sheet,
}
_REPORT = ".html"


def write(
    table: object,
    path: str | os.PathLike[str],
    *,
    progress: Progress | None = None,
    options: Mapping[str, object] | None = None,
    notes: Sequence[str] = (),
) -> None:
    """Write a pandas, Polars, Arrow or DuckDB table to a file.

    The extension picks the format: `.csv`, `.tsv`, `.parquet`, `.json`, `.jsonl`, `.xlsx` or `.html`.
    The file is replaced in one step: if writing fails or is interrupted, an existing one is untouched.
    `progress`, if given, is called now and then with the share of the rows written.

    A report of the very table that a function returned has that run's options, notes and model. `options`
    adds any that it lacks, such as `file`, and `notes` adds to its notes. A table that was read back, sorted
    or edited has only those given here.
    """
    if not isinstance(path, str | os.PathLike):
        raise InputError(f'The path is a {type(path).__name__}. Give it second: write(table, "result.csv").')
    destination = check_destination(path)
    if destination.suffix.lower() == _REPORT:
        from outof.analyses.reporting import public_summary

        content = page.render(public_summary(table, options, notes)).encode()
        with _reporting(path), replacing(destination) as sink:
            sink.write(content)
        return
    columns = arrow_table(table)
    if not columns.num_columns:
        raise InputError("The table has no columns, so there is nothing to write.")
    with _reporting(path), replacing(destination) as sink:
        _WRITERS[destination.suffix.lower()](columns, sink, progress or (lambda share: None))


def check_destination(path: str | os.PathLike[str]) -> Path:
    """Refuse a path that cannot be written, before any work is spent on it."""
    destination = Path(path).expanduser()
    with _reporting(path):
        known = [*_WRITERS, _REPORT]
        if destination.suffix.lower() not in known:
            raise OSError(0, f"Its extension picks the format, so end it in one of {', '.join(known)}")
        check_replaceable(destination)
    if destination.suffix.lower() == _REPORT:
        page.check_available()
    if destination.suffix.lower() == ".xlsx":
        require("xlsxwriter", "excel", "Writing an Excel file")
    return destination


@contextmanager
def _reporting(path: str | os.PathLike[str]) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(f"Cannot write {printable(os.fspath(path))}. {error.strerror or error}.") from None
