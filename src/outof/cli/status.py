"""What a command says on stderr while it works: its notes and, on a terminal, a progress bar."""

import shutil
import sys
import textwrap
import threading
from typing import TYPE_CHECKING

from outof.wording import printable

if TYPE_CHECKING:
    from rich.progress import Progress

# Work that ends sooner than this many seconds shows no bar.
_PATIENCE = 0.7


class Status:
    def __init__(self) -> None:
        self._on_terminal = sys.stderr.isatty()
        self._said: set[str] = set()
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
