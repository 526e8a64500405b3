"""What surrounds every command's work: notes, progress, and a clear end whatever happens."""

import os
import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NoReturn

import pyarrow as pa

from outof.cli.status import Status
from outof.data.engines.interrupts import restoring
from outof.errors import InputError
from outof.kernels.compiler.jobs import announcing_compiles, thread_count
from outof.notes import Note
from outof.wording import command_spelling

_COMPILING = "Compiling the fast routines for this machine. This takes a moment, and only the first time."
# The codes that a shell gives a process ended by SIGINT and SIGPIPE.
_INTERRUPTED, _PIPE_CLOSED = 130, 141


@contextmanager
def running() -> Iterator[Status]:
    """Run a command's work, with notes on stderr and failures as a message and an exit code."""
    status = Status()
    try:
        pa.set_cpu_count(thread_count())
        pa.set_io_thread_count(thread_count())
        with (
            warnings.catch_warnings(),
            command_spelling(),
            restoring(),
            announcing_compiles(lambda: status.say_once(_COMPILING)),
        ):
            warnings.simplefilter("always", Note)
            warnings.showwarning = lambda message, *where, **more: status.say(f"Note: {message}")
            try:
                yield status
            finally:
                status.close()
        sys.stdout.flush()
    except InputError as error:
        _end(status, f"Error: {error}", 1)
    except BrokenPipeError:
        _end(status, None, _PIPE_CLOSED)
    except OSError as error:
        _end(status, f"Error: {error.strerror or error}.", 1)
    except MemoryError:
        _end(
            status,
            "Error: Out of memory. Split the file; rates and compare add parts with --previous.",
            1,
        )
    except KeyboardInterrupt:
        _end(status, "Interrupted.", _INTERRUPTED)


def _end(status: Status, message: str | None, code: int) -> NoReturn:
    # Python flushes stdout once more as it exits, and would report the same failure with a traceback.
    try:
        sys.stdout.flush()
    except OSError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    if message:
        status.say(message)
    raise SystemExit(code)
