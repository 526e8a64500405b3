"""Replacing a file in one step, so that no reader and no crash ever meets half of it."""

import errno
import os
import stat
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO


def check_replaceable(path: Path) -> None:
    """Raise the `OSError` that writing would end in, where that can be known beforehand."""
    target = path.resolve()
    if not target.parent.is_dir():
        raise FileNotFoundError(errno.ENOENT, "Its folder does not exist")
    if target.exists() and not target.is_file():
        raise OSError(errno.EINVAL, "It is not an ordinary file")
    if not os.access(target.parent, os.W_OK) or (target.exists() and not os.access(target, os.W_OK)):
        raise PermissionError(errno.EACCES, os.strerror(errno.EACCES))
    if sys.platform == "win32" and target.exists():
        with _unless_in_use():
            target.open("r+b").close()


@contextmanager
def _unless_in_use() -> Iterator[None]:
    """Windows lets nobody replace a file that Excel or another program has open."""
    try:
        yield
    except PermissionError:
        if sys.platform != "win32":
            raise
        raise PermissionError(
            errno.EACCES, "It may be open in a program such as Excel. Close it there"
        ) from None


@contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    """A new file that replaces `path` only if the block ends well. Links and permissions are kept."""
    target = path.resolve()
    draft = target.with_name(f".outof-{os.urandom(6).hex()}.tmp")
    try:
        with draft.open("xb") as sink:
            if target.exists():
                draft.chmod(stat.S_IMODE(target.stat().st_mode))
            yield sink
            sink.flush()
            os.fsync(sink.fileno())
        with _unless_in_use():
            draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)
