"""Sending a result where the user wants it: to a file, down a pipe or onto the terminal."""

import sys
from collections.abc import Callable

import pyarrow as pa

from outof.analyses.rates.estimates import Estimating
from outof.cli.provenance import provenance
from outof.cli.status import Status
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


def deliver(
    result: pa.Table,
    output: str | None,
    status: Status,
    estimating: Estimating,
    *,
    has_keys: bool,
    unit: str | None = None,
) -> None:
    """Send a result of `rates`. `unit` is the name of the input's column of exposures."""

    def show() -> None:
        from outof.cli.terminal_rates import show_rates

        show_rates(result, estimating, has_keys=has_keys, unit=unit)

    send(result, output, status, show)


def send(result: pa.Table, output: str | None, status: Status, show: Callable[[], None]) -> None:
    """Send any result. `show` draws it on a terminal."""
    if output is not None and output != STANDARD_OUTPUT:
        status.begin(f"Writing {output}")
        about = provenance(status.notes) if is_report(output) else {}
        write(result, output, progress=status.advance, **about)
        status.close()
        if sys.stderr.isatty():
            status.say(f"Wrote {counted(len(result), 'row')} to {output}.")
    elif output is None and sys.stdout.isatty():
        status.close()
        show()
    else:
        print_csv(result, status)


def print_csv(result: pa.Table, status: Status) -> None:
    if sys.stdout.isatty():
        from outof.cli.terminal_table import with_printable_text

        status.close()
        result = with_printable_text(result)
    elif sys.stdout.seekable():
        status.begin("Writing")
    else:
        # The next program in the pipe may be drawing on the same terminal.
        status.close()
    write_text(result, sys.stdout.buffer, ",", status.advance)
