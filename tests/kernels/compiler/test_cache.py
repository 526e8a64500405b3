import errno
import os
import shutil
import subprocess
import sys
from importlib.metadata import version
from pathlib import Path

import pytest

import outof
from outof.kernels.beta.wald_wilson import score_settings
from outof.kernels.compiler import cache, loading

# 0.5 -+ 1.96 * 0.05
WALD = pytest.approx([0.402, 0.598], abs=1e-5)
COMPILE_AND_USE = """
import sys, outof
from outof.kernels.beta.wald_wilson import score_limits as kernel
from outof.kernels.compiler.loading import processors
if sys.argv[1:]: kernel.entry(processors()[0]).keep(open(sys.argv[1], "rb").read())
print(round(outof.interval(50, 100, method="wald")[0], 3), bool(kernel.code), outof.__file__)
"""


def wald(kernel):
    return kernel(50.0, 100.0, settings=score_settings(0.025, False))


@pytest.fixture
def stored(new_kernel, wald_code, folder):
    new_kernel().entry(loading.processors()[0]).keep(wald_code)
    (path,) = folder.iterdir()
    return path


def test_a_kernel_compiled_by_one_run_serves_the_next_from_its_first_value(new_kernel):
    new_kernel().compile(loading.processors()[0])
    kernel = new_kernel()
    assert wald(kernel) == WALD
    assert kernel.code


@pytest.mark.parametrize(
    "damage",
    [
        lambda whole: b"",
        lambda whole: whole[:10],
        lambda whole: whole[:-1],
        lambda whole: whole + b"\0",
        lambda whole: whole[:200] + bytes(512) + whole[712:],
        lambda whole: whole[:300] + bytes([whole[300] ^ 1]) + whole[301:],
    ],
)
def test_a_damaged_file_is_passed_over_and_replaced(stored, new_kernel, wald_code, damage):
    whole = stored.read_bytes()
    stored.write_bytes(damage(whole))
    kernel = new_kernel()
    assert wald(kernel) == WALD
    assert not kernel.code
    kernel.entry(loading.processors()[0]).keep(wald_code)
    assert stored.read_bytes() == whole


def test_another_kernels_file_is_passed_over(stored, new_kernel, folder):
    stored.unlink()
    cache.Entry("elsewhere", "other", loading.processors()[0]).keep(b"other code")
    next(folder.iterdir()).rename(stored)
    assert new_kernel().entry(loading.processors()[0]).find() is None


@pytest.mark.parametrize(("name", "value"), [("_SOURCE", "edited"), ("_versions", lambda: ["newer"])])
def test_code_from_other_source_or_versions_is_not_used(stored, new_kernel, monkeypatch, name, value):
    monkeypatch.setattr(cache, name, value)
    assert new_kernel().machine_code() is None


def test_code_for_another_processor_is_not_used(stored, new_kernel, monkeypatch):
    monkeypatch.setattr(loading, "processors", lambda: ["another"])
    assert new_kernel().machine_code() is None


def test_the_key_holds_the_compilers_versions():
    assert all(f"{name}-{version(name)}.dist-info" in cache._versions() for name in ("numba", "llvmlite"))


def test_a_full_disk_leaves_nothing_behind(new_kernel, wald_code, folder, monkeypatch):
    append = cache._append

    def append_half(path, data):
        append(path, data[: len(data) // 2])
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(cache, "_append", append_half)
    new_kernel().entry("any").keep(wald_code)
    assert list(folder.iterdir()) == []


def test_a_cache_that_cannot_be_made_fails_nothing(new_kernel, wald_code, folder):
    folder.touch()
    entry = new_kernel().entry("any")
    entry.keep(wald_code)
    assert (entry.find(), entry.add_lost(3), entry.add_lost(3), entry.clear_lost()) == (None, 0, 0, False)


def test_a_system_that_forbids_loaded_code_fails_nothing(stored, new_kernel, monkeypatch):
    def refuse(code, processor):
        raise PermissionError

    monkeypatch.setattr(loading, "load", refuse)
    assert wald(new_kernel()) == WALD


def test_llvm_can_load_the_same_file(stored, new_kernel, monkeypatch):
    monkeypatch.setattr(loading, "_link", lambda code: None)
    kernel = new_kernel()
    assert wald(kernel) == WALD
    assert kernel.code


def test_the_way_taken_on_other_systems_works(new_kernel, monkeypatch):
    monkeypatch.setattr(loading, "_LEVELS", {})
    monkeypatch.setattr(loading, "processors", loading.processors.__wrapped__)
    new_kernel().compile(loading.processors()[0])
    kernel = new_kernel()
    assert wald(kernel) == WALD
    assert kernel.code


def test_a_package_in_a_zip_keeps_its_kernels_in_the_users_folder(wald_code, tmp_path):
    package = Path(outof.__file__).parent
    shutil.copytree(
        package, tmp_path / "copy" / "outof", ignore=shutil.ignore_patterns("__pycache__", "views")
    )
    archive = shutil.make_archive(str(tmp_path / "packed"), "zip", tmp_path / "copy")
    (tmp_path / "code").write_bytes(wald_code)
    environment = os.environ | dict.fromkeys(
        ("HOME", "XDG_CACHE_HOME", "LOCALAPPDATA"), str(tmp_path / "home")
    )
    environment |= {"PYTHONPATH": archive, "NUMBA_CACHE_DIR": ""}
    for arguments in (["code"], []):
        command = [sys.executable, "-c", COMPILE_AND_USE, *arguments]
        printed = subprocess.check_output(command, cwd=tmp_path, env=environment, text=True)
        assert printed.startswith(f"0.402 True {archive}")
    assert len(list((tmp_path / "home").rglob("*.kernel"))) == 1


def test_later_runs_load_no_compiler():
    script = (
        "import sys, outof; from outof.kernels.compiler.catalogue import all_kernels\n"
        "assert all(kernel.machine_code() for kernel in all_kernels())\n"
        "outof.interval(range(10**5), 10**5); print(*sys.modules)"
    )
    loaded = set(subprocess.check_output([sys.executable, "-c", script], text=True).split())
    assert "numba" not in loaded
    assert "llvmlite" not in loaded or loading.processors()[0] not in loading._LEVELS
