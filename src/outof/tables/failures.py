"""Carrying an exception through an engine, which turns whatever its input raises into an error of its own."""

import os
from collections.abc import Iterator
from contextlib import contextmanager

_CARRIED: dict[str, BaseException] = {}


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
