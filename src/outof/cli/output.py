"""Sending a result where the user wants it: to a file, down a pipe or onto the terminal."""

import sys

import pyarrow as pa

from outof.cli.running import Status
from outof.data.write.text_writer import write_text
from outof.wording import counted
from outof.writing import check_destination, write

STANDARD_OUTPUT = "-"


def check_output(output: str | None) -> None:
    """Refuse, before the work, an output that cannot be written."""
    if output is not None and output != STANDARD_OUTPUT:
        check_destination(output)


def is_report(output: str | None) -> bool:
    return output is not None and output.lower().endswith(".html")


def is_read_by_person(output: str | None) -> bool:
    """Whether the answer is shown on a terminal. It is even if the table goes to a file."""
    return output != STANDARD_OUTPUT and sys.stdout.isatty()


def send(result: pa.Table, output: str | None, status: Status) -> None:
    is_written = output not in (None, STANDARD_OUTPUT)
    if output is not None and is_written:
        status.begin(f"Writing {output}")
        write(result, output, progress=status.advance)
        status.close()
    if is_report(output):
        from outof.analyses.reporting import numbered_note, private_keys

        if private_keys(result):
            status.note(numbered_note())
    if is_read_by_person(output):
        from outof.analyses.summaries import summary_of
        from outof.views.terminal import show

        status.close()
        show(summary_of(result), is_written=is_written)
    elif not is_written:
        print_csv(result, status)
    if is_written and sys.stderr.isatty():
        status.release_notes()
        what = "the report" if is_report(output) else counted(len(result), "row")
        status.say("\n" * is_read_by_person(output) + f"Wrote {what} to {output}.")


def print_csv(result: pa.Table, status: Status) -> None:
    if sys.stdout.isatty():
        from outof.views.terminal import with_printable_text

        status.close()
        result = with_printable_text(result)
    elif sys.stdout.seekable():
        status.begin("Writing")
    else:
        # The next program in the pipe may be drawing on the same terminal.
        status.close()
    write_text(result, sys.stdout.buffer, ",", status.advance)
