"""The tests keep their kernels in pytest's own cache, and never in the user's."""

import os
from tempfile import TemporaryDirectory

import pytest

from outof.kernels.compiler.catalogue import compile_all
from outof.kernels.compiler.policy import is_switched_off


def pytest_sessionstart(session: pytest.Session) -> None:
    """With all compiled beforehand, no test's output depends on how much time earlier tests have lost."""
    if cache := getattr(session.config, "cache", None):
        os.environ["NUMBA_CACHE_DIR"] = str(cache.mkdir("kernels"))
    else:
        folder = TemporaryDirectory()
        session.config.add_cleanup(folder.cleanup)
        os.environ["NUMBA_CACHE_DIR"] = folder.name
    if not is_switched_off():
        compile_all()
