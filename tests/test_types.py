import runpy
import subprocess
import sys
from pathlib import Path
from typing import TypeVar

import numpy as np

import outof

PROGRAM = Path(__file__).with_name("users_program.py")


def test_mypy_knows_what_comes_back():
    """It shares the cache of the project's own check."""
    command = [sys.executable, "-m", "mypy", str(PROGRAM)]
    done = subprocess.run(command, cwd=PROGRAM.parents[1], capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stdout + done.stderr


def test_and_it_is_what_does_come_back():
    found = runpy.run_path(str(PROGRAM))
    assert {type(value) for value in found["floats"]} == {float}
    assert {type(value) for value in found["arrays"]} == {np.ndarray}


def test_every_table_function_returns_the_type_that_it_is_given():
    functions = [getattr(outof, name) for name in outof.__all__]
    hints = {own.__name__: own.__annotations__ for own in functions if own.__module__.endswith(".table")}
    assert "rates" in hints
    for name, own in hints.items():
        assert isinstance(own["table"], TypeVar), name
        assert own["return"] is own["table"], name
