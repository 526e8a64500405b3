"""Settings for a process that runs one command and nothing else."""

import atexit
import gc
import io
import os
import signal
import sys
from types import FrameType

# From glibc's malloc.h.
_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD, _M_ARENA_MAX = -1, -3, -8


class _NoPandas:
    """An import hook that hides pandas.

    Where pandas is installed, Arrow imports it just to ask whether a value is one of its types. That takes
    longer than all the rest of a small job.
    """

    @staticmethod
    def find_spec(name: str, path: object = None, target: object = None) -> None:
        if name == "pandas":
            raise ModuleNotFoundError("The outof command does not use pandas.", name=name)


def _stop(number: int, frame: FrameType | None) -> None:
    """End by unwinding, as Ctrl-C does, so that an unfinished output file is removed."""
    raise SystemExit(128 + number)


def _tune_allocators() -> None:
    import ctypes
    import resource

    set_option = getattr(ctypes.CDLL(None), "mallopt", lambda option, value: None)
    if resource.getrlimit(resource.RLIMIT_AS)[0] != resource.RLIM_INFINITY:
        # Under `ulimit -v`, as on many clusters, memory that is only reserved counts as used. Arrow's
        # allocator reserves a gigabyte at once, and glibc's 64 MB for each thread.
        os.environ.setdefault("MIMALLOC_ARENA_RESERVE", "32MiB")
        set_option(_M_ARENA_MAX, 1)
    else:
        # A fresh page costs more than the arithmetic done on it, so freed arrays are kept for the next.
        # With one allocator, NumPy can also reuse what Arrow frees.
        os.environ.setdefault("ARROW_DEFAULT_MEMORY_POOL", "system")
        set_option(_M_MMAP_THRESHOLD, 32 << 20)
        set_option(_M_TRIM_THRESHOLD, 128 << 20)


def prepare_process() -> None:
    if sys.platform == "linux":
        _tune_allocators()
    sys.meta_path.insert(0, _NoPandas)
    # Nothing here multiplies matrices, and OpenBLAS would start a thread for every core.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # Imports make many objects and little garbage; at the usual threshold, looking for it slows them down.
    gc.set_threshold(200_000)
    # Nor is it worth a last search as the process ends.
    atexit.register(gc.freeze)
    for name in ("SIGTERM", "SIGHUP"):
        number = getattr(signal, name, None)
        if number and signal.getsignal(number) is signal.SIG_DFL:
            signal.signal(number, _stop)
    # A scheduler may start the process with a standard stream closed.
    for name, mode in (("stdin", "r"), ("stdout", "w"), ("stderr", "w")):
        if getattr(sys, name) is None:
            setattr(sys, name, open(os.devnull, mode))  # noqa: PTH123, SIM115
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
