import subprocess
import sys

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
