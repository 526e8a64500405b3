"""The command of any table function, built from its options: read, call, and send the result on."""

import inspect
import os
import re
import sys
from collections.abc import Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, replace
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, NoReturn

import click

from outof.cli import daily_job
from outof.cli.declared import SectionedCommand, declared
from outof.data.options import TableOptions
from outof.errors import InputError
from outof.options import FILES, Options, declarations, declare
from outof.wording import printable

if TYPE_CHECKING:
    from outof.cli.running import Status
    from outof.data.sources import Source

_COUNTS = ("count", "total", "failures", "outcome", "exposure", "expected")
_INPUT = "FILE is one or more files, folders or patterns, a database or its URL, or - for standard input."


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class FileOptions(Options):
    """Those that a program gives to `read` and `write`."""

    encoding: str | None = declare(FILES, "The file's encoding, if it is found wrongly.", metavar="NAME")
    sheet: str | None = declare(
        FILES, "The sheet of a workbook, where several could be meant.", metavar="NAME"
    )
    table: str | None = declare(FILES, "The table to read, where FILE is a database.", metavar="NAME")
    query: str | None = declare(FILES, "A SELECT to read instead of a table.", metavar="SQL")
    output: str | None = declare(
        FILES,
        "Write the result to a .csv, .tsv, .parquet, .json, .jsonl, .xlsx or .html file.",
        metavar="FILE",
    )


def table_command(name: str) -> click.Command:
    """Its help is the docstring of the analysis's options: a title, more words, and examples."""
    kind: type[TableOptions] = getattr(
        import_module(f"outof.analyses.{name}.options"), f"{name.title()}Options"
    )
    title, _, more = inspect.cleandoc(kind.__doc__ or "").partition("\n\n")
    # Click leaves a paragraph as it is after this mark.
    help = "\n\n".join([title, _INPUT, re.sub("\n\n(?=  outof)", "\n\n\b\n", more)])

    @click.command(name, SectionedCommand, help=help, short_help=title)
    @click.argument("paths", nargs=-1, metavar="[FILE]...")
    @declared(kind)
    @declared(FileOptions)
    @declared(daily_job.ExitCode if name == "monitor" else Options)
    def command(paths: Sequence[str], **given: object) -> None:
        if not paths and sys.stdin.isatty():
            raise click.UsageError("Name a FILE, or pipe a table in. To see an example, run: outof demo")

        from outof.analyses.pipeline import analyse
        from outof.cli.output import check_output, is_read_by_person, send
        from outof.cli.running import running

        with running() as status:
            if name == "rates" and not any(map(given.get, _COUNTS)):
                _propose(paths or ["-"], FileOptions.checked(given))
            # Slips in the options are refused before a long file is read.
            options, files = kind.checked(given), FileOptions.checked(given)
            if is_read_by_person(files.output):
                status.hold_notes()
            with _turn(getattr(options, "previous", None), files.output, status):
                check_output(files.output)
                options = daily_job.prepared(options, files.output)
                source, earlier = _read(paths or ["-"], options, files, status)
                status.begin("Working")
                job = getattr(import_module(f"outof.analyses.{name}.table"), f"{name.title()}Job")
                send(result := analyse(job, options, source, earlier).as_made, files.output, status)
        if given.get("exit_code") and (code := daily_job.exit_code(result)):
            raise SystemExit(code)

    return command


def _propose(paths: Sequence[str], files: FileOptions) -> NoReturn:
    from outof.cli.proposal import proposal
    from outof.data.read.reading import read_source

    reading = {name: getattr(files, name) for name in ("encoding", "sheet", "table", "query")}
    source = read_source(paths, [], **reading, stream=None)
    # A URL may hold a password.
    words = ["URL" if "://" in path else path for path in paths]
    words += [word for name, value in reading.items() if value for word in (f"--{name}", value)]
    raise InputError(proposal(source, ["outof", "rates", *words]))


def _turn(previous: str | None, output: str | None, status: "Status") -> AbstractContextManager[None]:
    """Runs that update one result take turns, since each would otherwise replace what the others added."""
    from outof.data.write.locking import locked

    if previous is None or output is None or not _is_file_at(target := Path(output).expanduser(), previous):
        return nullcontext()
    return locked(target, lambda: status.say_once(f"Waiting for another run that updates {output}."))


def _is_file_at(target: Path, path: str) -> bool:
    """Whether the path, or for - whatever standard input comes from, is that file."""
    try:
        found = os.fstat(sys.stdin.fileno()) if path == "-" else Path(path).expanduser().stat()
        return os.path.samestat(found, target.stat())
    except (OSError, ValueError):
        return False


def _read(
    paths: Sequence[str], options: TableOptions, files: FileOptions, status: "Status"
) -> "tuple[Source, Source | None]":
    """The input, and any earlier result to add its counts to."""
    from outof.cli.output import is_report
    from outof.data.read.reading import read_source

    previous = getattr(options, "previous", None)
    if previous == "-" and previous in paths:
        raise InputError("FILE and --previous cannot both be standard input. Name a file for one of them.")
    _refuse_output_among(paths, files.output)
    for name, declaration in declarations(type(options)).items():
        is_input = "FILE" in declaration.metavar and name != "previous"
        if is_input and isinstance(other := getattr(options, name), str) and Path(other).suffix:
            _refuse_output_among([other], files.output)
    if "-" not in paths or not sys.stdin.isatty():
        status.begin("Reading")
    names, keys = (list(map(str, options.input_columns(*roles))) for roles in ((), ("keys",)))
    reading = files.encoding, files.sheet, files.table, files.query
    source = read_source(paths, names, *reading, stream=None, progress=status.advance)
    source = replace(source, searched_for_notes=is_report(files.output))
    if previous is not None:
        return _with_keys_like(source, earlier := read_source(previous, keys), keys), earlier
    if not len(source.collect(source.names[:1], 1)):
        raise InputError(f"{source.name} has a header but no rows. Check the export that made it.")
    return source, None


def _refuse_output_among(paths: Sequence[str], output: str | None) -> None:
    from outof.data.read.addresses import is_database, refuse_connection_string
    from outof.data.read.paths import find_files
    from outof.notes import quietly

    if (
        output in (None, "-")
        or any(map(is_database, paths))
        or not (target := Path(output).expanduser()).exists()
    ):
        return
    for path in paths:
        refuse_connection_string(path)
    with quietly():
        inputs = [found.path for found in find_files(paths)]
    if any(_is_file_at(target, path) for path in inputs):
        raise InputError(
            f"--output {printable(output)} is one of the input files, whose rows would be lost. "
            "Choose another name, outside any folder or pattern that is read."
        )


def _with_keys_like(source: "Source", earlier: "Source", keys: Sequence[str]) -> "Source":
    """A sheet's labels may all be whole numbers today, though yesterday's had A12 or 0635 among them."""
    import narwhals as nw

    from outof.data.aggregate.sorting import has_words
    from outof.data.engines.lazy import LazyTable
    from outof.data.frames import column_of
    from outof.data.names import matches

    frame = source.frame
    for key in keys:
        for new, old in zip(matches(key, source.names), matches(key, earlier.names), strict=False):
            if frame.schema[new].is_integer() and has_words(column_of(earlier.collect([old]), old)):
                frame = (
                    frame.with_text(new, new)
                    if isinstance(frame, LazyTable)
                    else frame.with_columns(frame[new].cast(nw.String))
                )
    return replace(source, frame=frame)
