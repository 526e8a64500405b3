"""Control of the false discovery rate among many tests."""

import numpy as np

from outof.checks import FloatArray


def q_values(p_values: FloatArray) -> FloatArray:
    """Benjamini and Hochberg's adjustment: the least false discovery rate at which each test is flagged."""
    # SciPy's `false_discovery_control` takes twice as long, and most of a second to import.
    # No adjusted value is above 1, so p-values of 1, which are many among rare events, need no sorting.
    below_one = np.flatnonzero(p_values < 1)
    order = below_one[np.argsort(p_values[below_one])]
    scaled = p_values[order] * len(p_values) / np.arange(1, len(order) + 1)
    result = np.ones(len(p_values))
    result[order] = np.minimum(np.minimum.accumulate(scaled[::-1])[::-1], 1)
    return result
