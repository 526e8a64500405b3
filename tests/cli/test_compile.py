import pytest

from outof.kernels.beta.wald_wilson import score_limits
from outof.kernels.compiler import catalogue


@pytest.fixture
def one_kernel(folder, monkeypatch):
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(folder))
    monkeypatch.setattr(catalogue, "all_kernels", lambda: [score_limits])


def test_it_compiles_what_is_missing_and_says_where(run, folder, one_kernel):
    place = f"The kernels are in {folder / 'outof'}\n"
    assert run("compile").stdout == f"Compiled 1 kernel. {place}"
    assert run("compile").stdout == f"Nothing was left to compile. {place}"


def test_it_fails_if_nothing_can_be_kept(run, folder, one_kernel):
    (folder / "outof").touch()
    result = run("compile")
    assert (result.exit_code, "Set NUMBA_CACHE_DIR" in result.stderr) == (1, True)


def test_it_fails_if_the_compiler_is_switched_off(run, monkeypatch):
    monkeypatch.setenv("NUMBA_DISABLE_JIT", "1")
    result = run("compile")
    assert (result.exit_code, "NUMBA_DISABLE_JIT is set" in result.stderr) == (1, True)
