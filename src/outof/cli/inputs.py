"""Reading a command's files, and any earlier result to add its counts to."""

import sys
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import narwhals as nw
import pyarrow as pa
import pyarrow.compute as pc

from outof.cli.delivering import is_report
from outof.cli.options import further_files, output_file, reading_options
from outof.cli.status import Status
from outof.data.aggregate.sorting import WHOLE_NUMBER
from outof.data.arrays import is_text
from outof.data.clean.counts import Counting
from outof.data.frames import in_memory
from outof.data.names import matches
from outof.data.read.addresses import is_database
from outof.data.read.paths import STANDARD_INPUT, find_files
from outof.data.read.reading import read_source
from outof.data.series import to_arrow
from outof.data.sources import Source
from outof.errors import InputError
from outof.notes import quietly
from outof.wording import printable


def read_input(file: str, columns: Sequence[str], status: Status) -> Source:
    paths = [file, *further_files()]
    _refuse_output_among(paths)
    if STANDARD_INPUT not in paths or not sys.stdin.isatty():
        status.begin("Reading")
    source = read_source(paths, columns, **reading_options(), stream=None, progress=status.advance)
    return replace(source, searched_for_notes=is_report(output_file()))


def _refuse_output_among(paths: Sequence[str]) -> None:
    output = output_file()
    if output is None or any(map(is_database, paths)) or not (target := Path(output).expanduser()).exists():
        return
    with quietly():
        inputs = [Path(found.path) for found in find_files(paths)]
    if any(path.exists() and path.samefile(target) for path in inputs):
        raise InputError(
            f"--output {printable(output)} is one of the input files, whose rows would be lost. "
            "Choose another name, outside any folder or pattern that is read."
        )


def read_inputs(
    file: str,
    previous: str | None,
    keys: Sequence[str],
    others: Sequence[str],
    counting: Counting,
    status: Status,
) -> tuple[Source, Source | None]:
    """`others` are the columns that the options name beside the keys and the counts."""
    if previous == STANDARD_INPUT and previous in (file, *further_files()):
        raise InputError("FILE and --previous cannot both be standard input. Name a file for one of them.")
    source = read_input(file, [*keys, *counting.all_columns.values(), *others], status)
    if previous is None:
        return source, None
    earlier = read_source(previous, [*keys, counting.size.name])
    return _with_keys_like(source, earlier, keys), earlier


def _with_keys_like(source: Source, earlier: Source, keys: Sequence[str]) -> Source:
    """A sheet's labels may all be whole numbers today, though yesterday's had A12 or 0635 among them."""
    schema, before = source.frame.collect_schema(), in_memory(earlier.frame)
    for key in keys:
        for new, old in zip(matches(key, schema.names()), matches(key, before.columns), strict=False):
            labels: pa.Array = to_arrow(before.get_column(old))
            if not schema[new].is_integer() or not is_text(labels):
                continue
            if pc.all(pc.match_substring_regex(labels, WHOLE_NUMBER)).as_py() is False:
                source = replace(source, frame=source.frame.with_columns(nw.col(new).cast(nw.String)))
    return source


def require_rows(source: Source, earlier: Source | None) -> None:
    if earlier is None and not len(in_memory(source.frame.head(1))):
        raise InputError(f"{source.name} has a header but no rows. Check the export that made it.")
