"""Finds the repeats among small counts, so that each distinct pair is worked out once.

Rare events give few distinct pairs: about one in twenty among a million hospitals and surgeries.
"""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from outof.checks import Floats
from outof.kernels.lanes import CHUNK
from outof.kernels.runner import MEDIUM_JOB, flatten, in_chunks, job_of, machine_code

# The table of pairs seen takes a megabyte, so that it stays in cache.
COUNTS, TOTALS = 64, 4096


def number_pairs(count: Any, total: Any, seen: Any, pairs: Any, found: int, numbers: Any) -> int:
    """Number each element by its pair's place in `pairs`, adding the new ones. Returns how many there are."""
    for i in range(len(count)):
        k, n = count[i], total[i]
        listed = (k >= 0) & (k < COUNTS) & (n >= 0) & (n < TOTALS) & (int(k) == k) & (int(n) == n)
        place = np.uint64(int(k) * TOTALS + int(n) if listed else COUNTS * TOTALS)
        if seen[place] == 0:
            pairs[found, 0], pairs[found, 1] = k, n
            found += 1
            seen[place] = found * listed
            numbers[i] = found - 1
        else:
            numbers[i] = seen[place] - 1
    return found


def spread_limits(numbers: Any, answers: Any, lower: Any, upper: Any) -> None:
    for i in range(len(numbers)):
        lower[i], upper[i] = answers[numbers[i], 0], answers[numbers[i], 1]


def _repeats_likely(counts: Any, totals: Any) -> bool:
    step = len(counts) // 1000 | 1
    return bool(np.mean((counts[::step] < COUNTS) & (totals[::step] < TOTALS)) > 0.6)


def _distinct(counts: Any, totals: Any, kind: str, loop: Callable[..., int]) -> tuple[Any, Any]:
    """The pairs to work out, and each element's place among them."""
    seen, numbers = np.zeros(COUNTS * TOTALS + 1, np.uint32), np.empty(len(counts), np.uint32)
    pairs, found = np.empty((4 * CHUNK, 2)), 0
    for start in range(0, len(counts), CHUNK):
        if found + CHUNK > len(pairs):
            pairs.resize((len(pairs) * 3 // 2, 2), refcheck=False)
        part = slice(start, start + CHUNK)
        count, total = np.require(counts[part], kind, "A"), np.require(totals[part], kind, "A")
        found = loop(count, total, seen, pairs, found, numbers[part])
    return pairs[:found], numbers


def per_distinct_pair(limits: Callable[..., Sequence[Floats]], count: Floats, total: Floats) -> Any:
    """`limits(count, total)`, a lower and an upper one, sparing the repeats of a large job that has many."""
    shape, (counts, totals) = flatten((count, total))
    size = len(counts)
    kind, loop, spread = "i8" if counts.dtype.kind in "bi" and totals.dtype.kind in "bi" else "f8", None, None
    if MEDIUM_JOB <= size < 2**32 and _repeats_likely(counts, totals):
        loop = machine_code(number_pairs, f"{kind}[:], {kind}[:], u4[::1], f8[:, ::1], i8, u4[::1]", size)
        spread = machine_code(spread_limits, "u4[::1], f8[:, ::1], f8[::1], f8[::1]", size)
    if loop is None or spread is None:
        return tuple(result.reshape(shape) for result in limits(counts, totals))
    pairs, numbers = _distinct(counts, totals, kind, loop)
    with job_of(size):
        pairs[:, 0], pairs[:, 1] = limits(pairs[:, 0], pairs[:, 1])
    lower, upper = np.empty(size), np.empty(size)
    in_chunks(lambda part: spread(numbers[part], pairs, lower[part], upper[part]), size)
    return lower.reshape(shape), upper.reshape(shape)
