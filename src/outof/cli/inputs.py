"""Reading a command's file, and any earlier result to add its counts to."""

import sys
from collections.abc import Sequence

from outof.checks import InputError
from outof.cli.options import further_files, reading_options
from outof.cli.status import Status
from outof.files.reading import STANDARD_INPUT, read_source
from outof.tables.counting import Counting
from outof.tables.sources import Source


def read_input(file: str, columns: Sequence[str], status: Status) -> Source:
    if further_files():
        raise InputError("Name one FILE.")
    if file != STANDARD_INPUT or not sys.stdin.isatty():
        status.begin("Reading")
    return read_source(file, columns, **reading_options())


def read_inputs(
    file: str,
    previous: str | None,
    keys: Sequence[str],
    others: Sequence[str],
    counting: Counting,
    status: Status,
) -> tuple[Source, Source | None]:
    """`others` are the columns that the options name beside the keys and the counts."""
    if file == previous == STANDARD_INPUT:
        raise InputError("FILE and --previous cannot both be standard input. Name a file for one of them.")
    source = read_input(file, [*keys, *counting.all_columns.values(), *others], status)
    return source, None if previous is None else read_source(
        previous, [*keys, "count", counting.size.name], None
    )


def require_rows(source: Source, earlier: Source | None) -> None:
    if earlier is None and not len(source.frame.to_native()):
        raise InputError(f"{source.name} has a header but no rows. Check the export that made it.")
