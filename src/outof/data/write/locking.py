"""Taking turns at a file that several runs read and then replace. A lock ends with its process."""

import os
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

_SECONDS_BETWEEN_TRIES = 0.05


@contextmanager
def locked(path: Path, on_wait: Callable[[], None]) -> Iterator[None]:
    while (descriptor := _try_lock(path.resolve())) is None:
        on_wait()
        time.sleep(_SECONDS_BETWEEN_TRIES)
    try:
        yield
    finally:
        os.close(descriptor)


if sys.platform == "win32":
    import tempfile

    def _try_lock(path: Path) -> int | None:
        """An open file cannot be replaced here, so the lock is another file, which goes when it is closed."""
        lock = path.with_name(f".{path.name}.lock")
        try:
            return os.open(lock, os.O_CREAT | os.O_EXCL | os.O_TEMPORARY)
        except FileExistsError:
            return None
        except PermissionError:
            # That is also the answer for a lock that is just going. A folder that takes no file raises again.
            tempfile.TemporaryFile(dir=path.parent).close()
            return None

else:
    import fcntl

    def _try_lock(path: Path) -> int | None:
        descriptor = os.open(path, os.O_RDWR)
        with suppress(BlockingIOError):
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
            # The run before may have replaced the file since it was opened.
            if os.path.samestat(os.fstat(descriptor), path.stat()):
                return descriptor
        os.close(descriptor)
        return None
