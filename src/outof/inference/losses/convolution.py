"""The sum of independent whole numbers, from the masses of each."""

import functools
from collections import defaultdict
from collections.abc import Iterable

import numpy as np

from outof.checks import FloatArray

# Ten times the FFT's rounding. Ends with less than this in every cell are cut off.
_NOTHING = 1e-15


@functools.lru_cache(maxsize=1024)
def _quick_length(least: int) -> int:
    """The next length that is a power of two times one of a few small factors, at most an eighth longer."""
    return min(odd << ((least - 1) // odd).bit_length() for odd in (1, 3, 5, 9, 15, 25, 27, 45))


def convolve(tables: Iterable[FloatArray]) -> tuple[int, FloatArray]:
    """The sum's least value and its masses from there up. Each row of each table is one term's masses.

    Terms of like length are added in pairs, a whole table at a time. A sum of k terms is only about the root
    of k times as wide as one, so cutting its empty ends keeps the later rounds cheap.
    """
    waiting: defaultdict[int, list[FloatArray]] = defaultdict(list)
    start = 0

    def put(rows: FloatArray) -> None:
        nonlocal start
        held = (np.maximum.reduce(rows) > _NOTHING).nonzero()[0]
        first, last = held.item(0), held.item(-1)
        start += len(rows) * first
        waiting[(last - first).bit_length()].append(rows[:, first : last + 1])

    for table in tables:
        put(table)
    while True:
        parts = waiting.pop(min(waiting))
        if len(parts) == len(parts[0]) == 1:
            if not waiting:
                return start, np.maximum(parts[0][0], 0)
            waiting[min(waiting)].append(parts[0])
            continue
        count, width = sum(map(len, parts)), max(part.shape[1] for part in parts)
        size = _quick_length(2 * width - 1)
        rows, at = np.zeros((count + count % 2, size)), 0
        for part in parts:
            rows[at : at + len(part), : part.shape[1]] = part
            at += len(part)
        # An odd one out is paired with a sure 0.
        rows[count:, 0] = 1
        spectra = np.fft.rfft(rows)
        put(np.fft.irfft(spectra[::2] * spectra[1::2], size)[:, : 2 * width - 1])
