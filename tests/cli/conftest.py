import contextlib
import os
import re
import subprocess
import sys

import pytest
from click.testing import CliRunner

from outof.cli import commands


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    """A working folder that holds a small deaths.csv."""
    monkeypatch.chdir(tmp_path)
    (tmp_path / "deaths.csv").write_text("ward,deaths,cases\nb,3,10\na,0,50\n")
    return tmp_path


@pytest.fixture
def run():
    """Runs a command line in this process, with its output piped."""
    return lambda line, stdin=None: CliRunner().invoke(commands, line, stdin, catch_exceptions=False)


@pytest.fixture
def on_terminal():
    """Runs a command line on a terminal of the given width, and returns what it drew, less the styles."""
    pty = pytest.importorskip("pty")

    def draw(line, width=80):
        ours, theirs = pty.openpty()
        settings = os.environ | {"COLUMNS": str(width), "TERM": "xterm", "PYTHONUTF8": "1"}
        command = [sys.executable, "-m", "outof", *line.split()]
        with subprocess.Popen(
            command, stdin=subprocess.DEVNULL, stdout=theirs, stderr=subprocess.DEVNULL, env=settings
        ):
            os.close(theirs)
            drawn = b""
            with contextlib.suppress(OSError):
                while part := os.read(ours, 65536):
                    drawn += part
        os.close(ours)
        return re.sub("\x1b\\[[012]m", "", drawn.decode()).replace("\r\n", "\n")

    return draw


@pytest.fixture
def table_on_terminal(on_terminal):
    """The same, for the lines of the table alone: those between the answer and the captions."""
    return lambda line, width=80: on_terminal(line, width).split("\n\n")[1].splitlines()
