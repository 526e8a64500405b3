import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import outof


def modules_after(code):
    script = f"{code}\nimport sys; print(*sys.modules)"
    return set(
        subprocess.run([sys.executable, "-c", script], capture_output=True, check=True)
        .stdout.decode()
        .split()
    )


def test_importing_loads_nothing_heavy():
    assert not modules_after("import outof") & {"numpy", "numba", "pyarrow", "narwhals"}


def test_a_small_job_needs_neither_numba_nor_scipy():
    loaded = modules_after("import outof; outof.interval(range(2000), 5000); outof.Beta(2, 3).cdf(0.1)")
    assert "numpy" in loaded
    assert not loaded & {"numba", "scipy"}


@pytest.mark.parametrize("name", outof.__all__)
def test_each_public_name_is_a_documented_function_or_class(name):
    value = getattr(outof, name)
    assert (value.__name__, callable(value), bool(value.__doc__)) == (name, True, True)


def test_small_and_large_jobs_run_where_no_cache_can_be_written(tmp_path):
    """A file stands where each folder would be made, since permissions would not stop root."""
    package = shutil.copytree(
        Path(outof.__file__).parent, tmp_path / "outof", ignore=shutil.ignore_patterns("__pycache__")
    )
    for blocked in (package / "kernels" / "compiler" / "__pycache__", tmp_path / "home"):
        blocked.touch()
    environment = {name: value for name, value in os.environ.items() if name != "NUMBA_CACHE_DIR"}
    environment |= dict.fromkeys(("HOME", "XDG_CACHE_HOME", "LOCALAPPDATA"), str(tmp_path / "home"))
    script = (
        "import outof; from outof.kernels.compiler.jobs import LARGE_JOB, announcing_compiles\n"
        "with announcing_compiles(lambda: print('compiling')):\n"
        "    for n in 1, LARGE_JOB: print(round(outof.interval([50] * n, 100, method='wald')[0][-1], 3))\n"
        "print(outof.__file__)"
    )
    printed = subprocess.check_output(
        [sys.executable, "-c", script], cwd=tmp_path, env=environment, text=True
    )
    # 0.5 - 1.96 * 0.05
    assert printed.splitlines() == ["0.402", "compiling", "0.402", str(package / "__init__.py")]
    assert not list(tmp_path.rglob("*.nbi"))
