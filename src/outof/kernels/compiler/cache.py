"""Keeps compiled kernels between runs, and a tally of the time lost for want of each. Nothing here raises.

Every process looks here, so this uses `os.path` and `zlib`: `pathlib` and `hashlib` take several times as
long to import as a kernel takes to load.
"""

# ruff: noqa: PTH100, PTH103, PTH105, PTH107, PTH111, PTH117, PTH118, PTH120, PTH123, PTH208

import functools
import os
import sys
import zlib
from collections.abc import Iterator
from contextlib import suppress
from importlib.machinery import PathFinder

import numpy as np

from outof import checks

# A tally is a file with one byte for each so many seconds. Processes can add to it at once, and it has no
# format that could be damaged.
TICK = 0.01

_HERE = os.path.dirname(os.path.abspath(__file__))


def folders() -> list[str]:
    """Where kernels are looked for. They are kept in the first that can be written to."""
    if chosen := os.environ.get("NUMBA_CACHE_DIR"):
        return [os.path.join(chosen, "outof")]
    variable, usual = {"win32": ("LOCALAPPDATA", "~/AppData/Local"), "darwin": ("", "~/Library/Caches")}.get(
        sys.platform, ("XDG_CACHE_HOME", "~/.cache")
    )
    users = os.path.join(os.environ.get(variable) or os.path.expanduser(usual), "outof")
    # Without a home the path would be relative, and code would be run from wherever the user stands.
    return [folder for folder in (os.path.join(_HERE, "__pycache__"), users) if os.path.isabs(folder)]


def _sources() -> Iterator[str]:
    """The files that kernels are made from, or the zip that holds them."""
    if archive := getattr(__spec__.loader, "archive", None):
        yield archive
        return
    for folder, inner, files in os.walk(os.path.dirname(_HERE)):
        inner[:] = sorted(set(inner) - {"__pycache__"})
        yield from (os.path.join(folder, name) for name in sorted(files) if name.endswith((".py", ".pyc")))
    yield checks.__file__


def _checksum(data: bytes) -> str:
    return f"{zlib.crc32(data):08x}{zlib.adler32(data):08x}"


def _read(path: str) -> bytes:
    with open(path, "rb", buffering=0) as file:
        return file.read()


def _fingerprint() -> str | None:
    """None where the source cannot be read, so that no kernel can be known to match it."""
    try:
        return _checksum(b"".join(map(_read, _sources())))
    except OSError:
        return None


# Taken now, since an upgrade may replace the files while this process runs.
_SOURCE = _fingerprint()


@functools.cache
def _versions() -> list[str]:
    """The compilers' are read from the names of their metadata folders, to spare importing them."""
    found = [sys.platform, sys.version, np.__version__]
    for package in ("numba", "llvmlite"):
        if (spec := PathFinder.find_spec(package)) and spec.origin:
            with suppress(OSError):
                names = os.listdir(os.path.dirname(os.path.dirname(spec.origin)))
                found += sorted(name for name in names if name.startswith(f"{package}-"))
    return found


class Entry:
    """One kernel's place in the cache, for this source, these versions and one kind of processor."""

    def __init__(self, module: str, name: str, processor: str) -> None:
        self._name = f"{name}-{_checksum(repr((_SOURCE, _versions(), module, processor)).encode())}"
        self._paths = [os.path.join(folder, self._name) for folder in folders()] if _SOURCE else []

    def _seal(self, code: bytes) -> bytes:
        """It covers the name too, so that one kernel's file cannot pass for another's."""
        return _checksum(self._name.encode() + code).encode()

    def find(self) -> tuple[bytes, str] | None:
        """The code and its folder, if it is there and whole."""
        for path in self._paths:
            with suppress(OSError):
                stored = _read(path + ".kernel")
                if stored[:16] == self._seal(stored[16:]):
                    return stored[16:], os.path.dirname(path)
        return None

    def keep(self, code: bytes) -> None:
        """The file appears whole or not at all."""
        for path in self._paths if _fingerprint() == _SOURCE else []:
            draft = f"{path}.{os.urandom(8).hex()}"
            try:
                _append(draft, self._seal(code) + code)
                os.replace(draft, path + ".kernel")
                return
            except OSError:
                continue
            finally:
                with suppress(OSError):
                    os.remove(draft)

    def add_lost(self, ticks: int) -> float:
        """Add to the tally, and return the seconds that it held before."""
        for path in self._paths:
            with suppress(OSError):
                return TICK * _append(path + ".lost", b"." * ticks)
        return 0.0

    def clear_lost(self) -> bool:
        """Whether there was a tally to clear. Of processes that try together, it is true for one."""
        for path in self._paths:
            with suppress(OSError):
                os.remove(path + ".lost")
                return True
        return False


def _append(path: str, data: bytes) -> int:
    """Returns the size that the file had. Whatever the umask, only the owner may change what is made."""
    os.makedirs(os.path.dirname(path), 0o755, exist_ok=True)
    with open(path, "ab", opener=lambda name, flags: os.open(name, flags, 0o644)) as file:
        size = file.tell()
        file.write(data)
    return size
