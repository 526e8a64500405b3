"""The limits of a funnel plot: how far from a standard luck alone takes the rate of a group of each size."""

import numpy as np

from outof.checks import FloatArray, Mask, Numbers
from outof.inference.testing.exact_tests import binomial_test, poisson_test
from outof.kernels.compiler.jobs import without_compiling
from outof.kernels.roots import bisect

_HALVINGS = 18


def funnel_limits(
    size: Numbers, rate: Numbers, p_value: Numbers, *, whole: bool, share: Numbers = 0.0
) -> tuple[FloatArray, FloatArray]:
    """The rates below and above `rate` at which the exact test has this p-value, or NaN if none has.

    The tests take fractional counts, so the limits are smooth, and a whole count lies beyond them just when
    its p-value is smaller. Where the standard is the rate of all the groups, of which this one is a `share`,
    the limits are narrowed as for a sample without replacement. That is close to the test against the rest.
    """
    size, rate, p_value, share = np.broadcast_arrays(size, rate, p_value, share)
    shape, (size, rate, p_value) = size.shape, (np.tile(a.ravel(), 2) for a in (size, rate, p_value))
    centre, upward = size * rate, np.arange(len(size)) >= len(size) // 2

    def is_beyond(count: FloatArray) -> Mask:
        # A picture needs some thousands of limits, which take less time than the compiler would.
        with without_compiling():
            tested = binomial_test(count, size, rate) if whole else poisson_test(count, centre)
        return tested.p_value < p_value

    # Bernstein's inequality bounds how far away the limit can be.
    depth = np.log(2 / p_value)
    reach = 1 + depth + np.sqrt(2 * depth * centre)
    outer = np.clip(centre + np.where(upward, reach, -reach), 0, size if whole else np.inf)
    exists = is_beyond(outer)
    inner, outer = bisect(is_beyond, centre, outer, _HALVINGS)
    gaps = np.where(exists, ((inner + outer) / 2 - centre) / size, np.nan).reshape(2, *shape)
    lower, upper = rate.reshape(2, *shape) + gaps * np.sqrt(1 - share)
    return lower, upper
