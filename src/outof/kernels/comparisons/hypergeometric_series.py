"""The chance that one Beta exceeds a higher one, as a hypergeometric series that keeps a small one's digits.

For whole shapes it is the tail of Fisher's exact test (Altham, 1969), summed from its largest term. The same
series holds for any shapes, though it no longer ends.
"""

import numpy as np

from outof.checks import FloatArray
from outof.kernels.special.arithmetic import anywhere

# The terms needed grow as the root of the counts. Past this many, an integral is quicker.
MOST_TERMS, _TERMS_AT_ONCE = 1024, 16
_NEGLIGIBLE = 1e-14


def over_first_term(a: FloatArray, b: FloatArray, c: FloatArray, d: FloatArray) -> FloatArray:
    """For X ~ Beta(a, b) below Y ~ Beta(c, d), the series for P(X > Y) from a first term of 1, or NaN."""
    # Each ratio of terms is less than the one before, and the middle one tells if they fall quickly enough.
    middle = (a - MOST_TERMS / 2) * (d - MOST_TERMS / 2) / ((b + MOST_TERMS / 2) * (c + MOST_TERMS / 2))
    is_slow = (np.minimum(a, d) > MOST_TERMS) & (middle > _NEGLIGIBLE ** (1 / MOST_TERMS))
    result, live = np.full(len(a), np.nan), np.flatnonzero(~is_slow)
    state = np.array([a, b, c, d, np.ones(len(a)), np.ones(len(a))])[:, live]
    for start in range(1, MOST_TERMS, _TERMS_AT_ONCE):
        if not len(live):
            break
        (a, b, c, d, term, total), steps = (
            state,
            np.arange(start, start + _TERMS_AT_ONCE, dtype=float)[:, None],
        )
        ratios = (a - steps) * (d - steps) / ((b + steps) * (c + steps))
        ratios[0] *= term
        np.multiply.accumulate(ratios, out=ratios)
        term[:], sizes = ratios[-1], np.abs(ratios)
        total += ratios.sum(axis=0)
        # Once their signs alternate, the terms may grow again, and would cancel.
        is_growing = (sizes[-1] > sizes[-2]) & (np.minimum(a, d) < steps[-1])
        done = sizes[-1] < _NEGLIGIBLE
        if anywhere(ended := done | is_growing):
            result[live[done]] = total[done]
            live, state = live[~ended], state[:, ~ended]
    return result
