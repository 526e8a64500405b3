"""Getting exceptions and Ctrl-C through DuckDB, which replaces the first and may not notice the second."""

import os
import threading
import weakref
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, TypeVar

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection

Result = TypeVar("Result")

_CARRIED: dict[str, BaseException] = {}
# The connections that were opened here. A relation does not tell which is its own.
CONNECTIONS: "weakref.WeakSet[DuckDBPyConnection]" = weakref.WeakSet()


def interruptibly(query: Callable[[], Result]) -> Result:
    """DuckDB looks for Ctrl-C only between its tasks, so the query runs aside and this thread waits."""
    if not CONNECTIONS or threading.current_thread() is not threading.main_thread():
        return query()
    from concurrent.futures import ThreadPoolExecutor, wait

    with ThreadPoolExecutor(1) as pool:
        running = pool.submit(query)
        try:
            # A wait without an end would miss a signal that another thread received.
            while not wait([running], 0.1).done:
                pass
        finally:
            while not running.done():
                for connection in list(CONNECTIONS):
                    connection.interrupt()
                wait([running], 0.1)
        return running.result()


@contextmanager
def carried() -> Iterator[None]:
    """For code that an engine calls."""
    try:
        yield
    except GeneratorExit:
        raise
    except BaseException as error:
        ticket = f"[outof {os.urandom(4).hex()}]"
        _CARRIED[ticket] = error
        raise RuntimeError(f"{error} {ticket}") from None


@contextmanager
def restoring() -> Iterator[None]:
    """For code that calls an engine: raises what was `carried`, or the Ctrl-C that stopped the engine."""
    try:
        yield
    except Exception as error:
        for ticket in list(_CARRIED):
            if ticket in str(error):
                raise _CARRIED.pop(ticket) from None
        if isinstance(cause := error.__cause__ or error.__context__, KeyboardInterrupt | SystemExit):
            raise cause from None
        raise
