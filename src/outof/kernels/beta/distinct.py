"""Finds the repeats among small counts, so that each distinct pair is worked out once.

Unlike `memo`, it serves any function, and calls it only once. That suits NumPy, for which every call of the
solver costs milliseconds.
"""

from collections.abc import Callable, Sequence

import numpy as np

from outof.checks import FloatArray, Integers, Numbers
from outof.kernels.compiler.jobs import MEDIUM_JOB, flatten, in_chunks

# Each pair below these has a place in a table. Its last row and column stand for all other pairs.
COUNTS, TOTALS = 64, 4096


def _repeats_likely(counts: FloatArray, totals: FloatArray) -> bool:
    step = len(counts) // 1000 | 1
    return bool(np.mean((counts[::step] < COUNTS) & (totals[::step] < TOTALS)) > 0.6)


def _capped(values: FloatArray, cap: int) -> Integers:
    """Whole numbers from 0 as they are, up to `cap`, which also stands for anything else."""
    with np.errstate(invalid="ignore"):
        whole = values.astype(np.int64, copy=False)
    capped = np.minimum(whole.view(np.uint64), np.uint64(cap)).view(np.int64)
    if values.dtype.kind == "f":
        capped[whole != values] = cap
    return capped


def per_distinct_pair(
    limits: Callable[..., Sequence[FloatArray]], count: Numbers, total: Numbers
) -> Sequence[FloatArray]:
    """`limits(count, total)`, a lower and an upper one, sparing the repeats of a large job that has many."""
    shape, (counts, totals) = flatten((count, total))
    size = len(counts)
    if size < MEDIUM_JOB or not _repeats_likely(counts, totals):
        return tuple(result.reshape(shape) for result in limits(counts, totals))
    lower, upper = np.empty(size), np.empty(size)
    # The places are kept where the upper limits will go.
    places, seen, others = upper.view(np.int64), np.zeros((COUNTS + 1) * (TOTALS + 1), bool), []

    def mark(part: slice) -> None:
        k, n = _capped(counts[part], COUNTS), _capped(totals[part], TOTALS)
        others.append(part.start + np.flatnonzero((k == COUNTS) | (n == TOTALS)))
        k *= TOTALS + 1
        seen[np.add(k, n, out=places[part])] = True

    in_chunks(mark, size)
    k, n = np.nonzero(seen.reshape(COUNTS + 1, TOTALS + 1)[:COUNTS, :TOTALS])
    rest = np.concatenate(others)
    found = limits(np.append(k, counts[rest]), np.append(n, totals[rest]))
    tables = np.empty((2, len(seen)))
    for table, values in zip(tables, found, strict=True):
        table[k * (TOTALS + 1) + n] = values[: len(k)]

    def spread(part: slice) -> None:
        tables[0].take(places[part], out=lower[part], mode="wrap")
        tables[1].take(places[part].copy(), out=upper[part], mode="wrap")

    in_chunks(spread, size)
    lower[rest], upper[rest] = (values[len(k) :] for values in found)
    return lower.reshape(shape), upper.reshape(shape)
