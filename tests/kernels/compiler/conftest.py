import pytest

from outof.kernels.beta import wald_wilson
from outof.kernels.compiler import loading
from outof.kernels.compiler.runner import Kernel


@pytest.fixture(scope="session")
def wald_code():
    return wald_wilson.score_limits.entry(loading.processors()[0]).find()[0]


@pytest.fixture
def folder(wald_code, tmp_path, monkeypatch):
    """An empty cache."""
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path))
    return tmp_path / "outof"


@pytest.fixture
def new_kernel(folder):
    """Makes the smallest kernel as a new process would find it."""
    return lambda: Kernel(wald_wilson.gaussian_limits, wald_wilson.WORK, "count total", "lower upper")
