"""What surrounds every command's work: notes, progress, and a clear end whatever happens."""

import errno
import os
import shutil
import sys
import textwrap
import threading
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING, NoReturn

import pyarrow as pa

from outof.data.engines.interrupts import restoring
from outof.errors import InputError
from outof.kernels.compiler.jobs import announcing_compiles, thread_count
from outof.notes import Note
from outof.wording import command_spelling, printable

if TYPE_CHECKING:
    from rich.progress import Progress

# Work that ends sooner than this many seconds shows no bar.
_PATIENCE = 0.7
_COMPILING = "Compiling the fast routines for this machine. This takes a moment, and only the first time."
# The codes that a shell gives a process ended by SIGINT and SIGPIPE.
_INTERRUPTED, _PIPE_CLOSED = 130, 141


class Status:
    def __init__(self) -> None:
        self._on_terminal = sys.stderr.isatty()
        self._said: set[str] = set()
        self._held: list[str] | None = None
        self._bar: Progress | None = None
        self._timer: threading.Timer | None = None

    def say(self, message: str) -> None:
        lines = [printable(line) for line in message.split("\n")]
        if self._on_terminal:
            width = shutil.get_terminal_size().columns
            lines = [
                textwrap.fill(line, width, break_on_hyphens=False, break_long_words=False) for line in lines
            ]
        # While the bar is showing, it stands in for stderr and keeps these lines above itself.
        print(*lines, sep="\n", file=sys.stderr)

    def hold_notes(self) -> None:
        """Keep them until the command ends, so that a person reads the answer first."""
        self._held = []

    def note(self, message: object) -> None:
        if self._held is None:
            self.say(f"Note: {message}")
        else:
            self._held.append(f"Note: {message}")

    def release_notes(self) -> None:
        held, self._held = self._held, None
        if held:
            # Where both streams go to one place, the answer must have left its buffer first.
            with suppress(OSError):
                sys.stdout.flush()
            self.say("\n" * self._on_terminal + "\n".join(held))

    def say_once(self, message: str) -> None:
        if message not in self._said:
            self._said.add(message)
            self.say(message)

    def begin(self, stage: str) -> None:
        """Name the work now under way. The bar sweeps until `advance` says how far that has come."""
        if not self._on_terminal:
            return
        if self._bar is None:
            self._bar = _new_bar()
            self._timer = threading.Timer(_PATIENCE, self._bar.start)
            self._timer.start()
        for task in self._bar.task_ids:
            self._bar.remove_task(task)
        self._bar.add_task(printable(stage), total=None)

    def advance(self, share: float) -> None:
        if self._bar:
            self._bar.update(self._bar.task_ids[-1], total=1, completed=share)

    def close(self) -> None:
        """Take the bar off the screen."""
        if self._bar and self._timer:
            self._timer.cancel()
            self._timer.join()
            if self._bar.live.is_started:
                self._bar.stop()
        self._bar = self._timer = None


def _new_bar() -> "Progress":
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeElapsedColumn

    return Progress(
        TextColumn("{task.description}", markup=False),
        BarColumn(),
        TaskProgressColumn(),
        TimeElapsedColumn(),
        console=Console(stderr=True, markup=False, emoji=False, highlight=False),
        transient=True,
        redirect_stdout=False,
    )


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
            warnings.showwarning = lambda message, *where, **more: status.note(message)
            try:
                yield status
            finally:
                status.close()
                status.release_notes()
        sys.stdout.flush()
    except InputError as error:
        _end(status, f"Error: {error}", 1)
    except BrokenPipeError:
        _end(status, None, _PIPE_CLOSED)
    except OSError as error:
        # This is how Windows reports a pipe whose reader has gone.
        if sys.platform == "win32" and error.errno == errno.EINVAL and error.filename is None:
            _end(status, None, _PIPE_CLOSED)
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
