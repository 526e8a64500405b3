"""Times a call of ours beside a peer's."""

import math
import os
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import NamedTuple


class Case(NamedTuple):
    name: str
    peer_name: str
    ours: Callable[[], object]
    peer: Callable[[], object]
    # The least ratio of the peer's time to ours that counts as a success.
    target: float
    # A very slow peer is given a sample of the job, and its time is multiplied by this.
    peer_scale: float = 1


def best_seconds(*calls: Callable[[], object]) -> list[float]:
    """Each call's best time, taking turns so that a busy moment on the machine falls on all alike."""
    best, spent = [math.inf] * len(calls), [0.0] * len(calls)
    for turn in range(12):
        for position, call in enumerate(calls):
            if turn < 3 or spent[position] < 2:
                start = time.perf_counter()
                call()
                seconds = time.perf_counter() - start
                best[position], spent[position] = (
                    min(best[position], seconds),
                    spent[position] + seconds * bool(turn),
                )
    return best


@contextmanager
def threads(count: int) -> Iterator[None]:
    before, os.environ["OUTOF_THREADS"] = os.environ["OUTOF_THREADS"], str(count)
    try:
        yield
    finally:
        os.environ["OUTOF_THREADS"] = before
