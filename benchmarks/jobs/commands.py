"""Each command as a whole process, from a file to a CSV file, beside a script. The size counts rows."""

import os
import subprocess
import sys
from collections.abc import Iterator
from functools import partial
from tempfile import TemporaryDirectory

import table_peers

from jobs import AS_A_PROCESS, Job, rows
from jobs.files import Saved
from jobs.tables import MAIN, OTHERS, Use

_POSTERIOR = "import scipy.stats as s; b = s.beta(4, 8); print(b.mean(), b.std(), b.interval(0.95))"
_PLAN = """
from statsmodels.stats.power import NormalIndPower
from statsmodels.stats.proportion import proportion_effectsize
print(NormalIndPower().solve_power(proportion_effectsize(0.055, 0.05), alpha=0.05, power=0.8))
"""


def _python(*words: object) -> None:
    with TemporaryDirectory() as folder:
        # Whatever a command leaves in the user's cache or in its folder goes with this one.
        settings = os.environ | {"TMPDIR": folder}
        subprocess.run(
            [sys.executable, *map(str, words)], check=True, capture_output=True, cwd=folder, env=settings
        )


def arguments(use: Use, source: object) -> list[object]:
    """Python's, to run this use as a command."""
    values = {
        name: ",".join(value) if isinstance(value, list) else value for name, value in use.options.items()
    }
    options = [f"--{name}" if value is True else f"--{name}={value}" for name, value in values.items()]
    return ["-m", "outof", use.function, source, *options, "-o", "result.csv"]


def _command(use: Use, saved: Saved) -> None:
    _python(*arguments(use, saved.path))


def _script(name: str, saved: Saved) -> None:
    _python(table_peers.__file__, name, saved.path, "result.csv")


def jobs() -> Iterator[Job]:
    daily = MAIN[0]._replace(name="rates, daily counts", rows=rows.days)
    for use, kind in (*((use, "csv") for use in (*MAIN, *OTHERS[:2], daily)), (MAIN[1], "parquet")):
        name = use.peer.__name__
        peers = {use.peer_name: partial(_script, name)}
        if hasattr(table_peers, f"polars_{name}"):
            peers = {"Polars and SciPy": partial(_script, f"polars_{name}")}
        sizes = (use.sizes[0], use.sizes[-1] * (10 if use in (MAIN[1], daily) else 1))
        given, title = partial(Saved, use.rows, kind), f"outof {use.name}" + ", Parquet" * (kind != "csv")
        yield Job(title, given, partial(_command, use), peers, sizes, runs=AS_A_PROCESS)
    for command, script in (
        ("posterior 3/10", {"SciPy": _POSTERIOR}),
        ("plan --rate 5% --lift 10%", {"statsmodels": _PLAN}),
        ("demo", {}),
        ("explore -o explore.html", {}),
        ("compile", {}),
    ):
        yield Job(
            f"outof {command.split()[0]}",
            lambda size, seed: None,
            lambda _, command=command: _python("-m", "outof", *command.split()),
            {name: lambda _, code=code: _python("-c", code) for name, code in script.items()},
            (1,),
            runs=AS_A_PROCESS,
        )
