"""Decides when a kernel is compiled, and gives it its machine code.

A kernel in the cache is used from the first call. Any other runs through NumPy until a compile is paid for,
by the sum of three things:

- the time that earlier runs lost without it,
- the time that the rest of the job in hand would lose, and
- a fifth of the time that this run has lost, so that a run which ends just afterwards is only a fifth slower.
"""

import inspect
import os
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

import numpy as np

from outof.kernels.compiler import loading
from outof.kernels.compiler.cache import TICK, Entry
from outof.kernels.compiler.jobs import ANNOUNCE, JOBS, PATIENT

OWN_SHARE = 0.2
# A line that lies above the time of every kernel's compile in a new process, in units of `_probe`.
PROBES_TO_START, PROBES_A_FUNCTION = 1800, 120

# Held during a compile, so that threads which meet one kernel together compile it once.
_LOCK = threading.RLock()
if hasattr(os, "register_at_fork"):
    # A child forked in the middle of another thread's compile would find the lock held for ever.
    os.register_at_fork(before=_LOCK.acquire, after_in_parent=_LOCK.release, after_in_child=_LOCK.release)


def is_switched_off() -> bool:
    return os.environ.get("NUMBA_DISABLE_JIT", "0") not in ("", "0")


def _functions(function: Callable[..., object]) -> set[Callable[..., object]]:
    """A routine, and the routines, sweeps and formulas that it reaches."""
    found, waiting = set(), [function]
    while waiting:
        if (each := inspect.unwrap(waiting.pop())) not in found:
            found.add(each)
            waiting += filter(inspect.isfunction, map(each.__globals__.get, each.__code__.co_names))
    return found


def _probe() -> float:
    """The seconds that this machine takes over a fixed task: about a third of a thousandth."""
    start = time.perf_counter()
    sum(range(20_000))
    return time.perf_counter() - start


def price_of(function: Callable[..., object]) -> float:
    """The seconds that compiling a routine will take here, at most."""
    return min(_probe(), _probe()) * (PROBES_TO_START + PROBES_A_FUNCTION * len(_functions(function)))


class Compilable:
    """A routine that takes a workspace of this layout, a number, and so many matrices."""

    def __init__(self, function: Callable[..., int], layout: np.dtype[np.void], matrices: int = 0) -> None:
        self.function, self.layout, self.matrices = function, layout, matrices
        self.code: loading.Code | None = None
        self._looked = self._given_up = False
        self._lost = self._tallied = self._last_end = 0.0
        # Both are found once this run has lost a tick, so that a tiny job neither writes nor waits.
        self._lost_earlier, self._price = 0.0, np.inf

    def entry(self, processor: str) -> Entry:
        return Entry(self.function.__module__, self.function.__name__, processor)

    def compile(self, processor: str) -> bytes:
        """Compile it now, and keep it if there is anywhere to."""
        from outof.kernels.compiler.build import build

        with _LOCK:
            code = build(self.function, self.layout, self.matrices, processor)
        self.entry(processor).keep(code)
        return code

    def machine_code(self) -> loading.Code | None:
        """The code to run, or None if NumPy is to do the work."""
        if self.code is None and not self._given_up and not is_switched_off():
            if not self._looked:
                self._look()
            if self.code is None and not PATIENT.get() and self._is_paid_for(self._lost_earlier):
                with _LOCK, self._or_giving_up():
                    self._compile_once()
        return self.code

    def _is_paid_for(self, lost_earlier: float) -> bool:
        ahead = max((job.seconds_ahead(self) for job in JOBS.get()), default=0.0)
        return lost_earlier + ahead + OWN_SHARE * self._lost >= self._price

    @contextmanager
    def _or_giving_up(self) -> Iterator[None]:
        """NumPy gives the same results, so no failure to compile or load is the job's concern."""
        try:
            yield
        except Exception:
            self._given_up = True

    def _look(self) -> None:
        with self._or_giving_up():
            for processor in loading.processors():
                if self.code is None and (found := self.entry(processor).find()):
                    self.code = loading.load(found[0], processor)
        self._looked = True

    def _compile_once(self) -> None:
        self._look()
        if self.code or self._given_up:
            return
        # The tally is spent first. If the compile is cut short or cannot be kept, the next run does not pay
        # again.
        processor = loading.processors()[0]
        earlier, self._lost_earlier = self._lost_earlier, 0.0
        if self._is_paid_for(earlier * self.entry(processor).clear_lost()):
            with suppress(OSError):
                ANNOUNCE.get()()
            self.code = loading.load(self.compile(processor), processor)

    def run_uncompiled(self, elements: int, *arguments: object) -> int:
        """Run the routine through NumPy, and count the time as lost."""
        start = time.thread_time()
        # Sweeps work out both sides of every `where`, and the side not taken may overflow.
        with np.errstate(all="ignore"):
            failures = self.function(*arguments)
        # Threads that run side by side lose the same seconds.
        now = time.perf_counter()
        seconds, self._last_end = min(time.thread_time() - start, now - self._last_end), now
        self._lost += seconds
        for job in JOBS.get():
            job.record(self, seconds, elements)
        # A long run writes ever more seldom, since the folder may be on a slow network.
        is_due = self._lost - self._tallied >= max(TICK, self._tallied / 10)
        if is_due and not self._given_up and not is_switched_off():
            self._tally(int((self._lost - self._tallied) / TICK))
        return failures

    def _tally(self, ticks: int) -> None:
        is_first, self._tallied = not self._tallied, self._tallied + ticks * TICK
        earlier = self.entry(loading.processors()[0]).add_lost(ticks)
        if is_first:
            self._lost_earlier, self._price = earlier, price_of(self.function)
        # Another process may have compiled it meanwhile.
        self._looked = False
        # This may be the run's last call, so earlier runs' losses are settled now.
        if earlier and is_first:
            self.machine_code()
