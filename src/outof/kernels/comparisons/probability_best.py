"""Which of several independent Betas is the highest: integrals over the logit, for many sets at once."""

from collections.abc import Callable

import numpy as np

from outof.checks import FloatArray, Integers, Numbers, require
from outof.kernels.beta.logit_tails import logit_tails
from outof.kernels.comparisons.gauss_legendre import NODES, integrate, logit_range
from outof.kernels.compiler.jobs import in_chunks, job_of

# Past this a bell is so narrow that the rounding of the integral's nodes shows in the sixth digit.
LARGEST_SHAPE = 1e18
# Arms worked on at once, which keeps their nodes in cache.
ARMS_PER_CHUNK = 1024


def require_wide_enough(shapes: FloatArray, whose: str) -> None:
    message = whose + " has a shape of {value}. Comparisons take shapes up to 1e18."
    require(shapes <= LARGEST_SHAPE, message, value=shapes)


def gamma_unit(shapes: FloatArray, rates: Numbers) -> FloatArray:
    """For each row, a unit in which its Gammas are so small that each is Beta(shape, rate * unit)."""
    return 2.0**70 * ((shapes + 1000) / rates).max(axis=1)


def by_chunks_of_tests(
    function: Callable[[slice], FloatArray | list[FloatArray]], tests: int, arms: int, outputs: int
) -> FloatArray:
    """`function(rows)` gives its outputs along the first axis."""
    results = np.empty((outputs, tests))

    def task(rows: slice) -> None:
        results[:, rows] = function(rows)

    with job_of(3 * NODES * arms * tests):
        in_chunks(task, tests, max(ARMS_PER_CHUNK // arms, 1))
    return results


def edges_around(low: FloatArray, high: FloatArray, start: FloatArray, stop: FloatArray) -> FloatArray:
    """The range in two halves, with further edges around each arm that is narrow beside it."""
    start, stop = start[:, None], stop[:, None]
    narrow = np.tile(4 * (np.arcsinh(high) - np.arcsinh(low)) < np.arcsinh(stop) - np.arcsinh(start), 3)
    own = np.where(narrow, np.clip(np.hstack([low, (low + high) / 2, high]), start, stop), start)
    return np.sort(np.hstack([start, np.sinh((np.arcsinh(start) + np.arcsinh(stop)) / 2), stop, own]), axis=1)


def _best_integrals(a: FloatArray, b: FloatArray) -> list[FloatArray]:
    """Each arm's chance of being highest, then the expected loss of one of them, then which that is."""
    low, high = logit_range(a, b)
    # Below the highest of the lower ends, some arm is all but sure to be higher.
    leader = low.argmax(axis=1)

    def integrands(owners: Integers, logits: FloatArray) -> FloatArray:
        below, _, density = logit_tails(a.T[:, owners, None], b.T[:, owners, None], logits)
        below = np.maximum(below, 1e-300)
        others, values = below.prod(axis=0) / below, np.empty((len(below) + 1, *logits.shape))
        np.multiply(density, others, out=values[:-1])
        lead, odds = (leader[owners], np.arange(len(owners))), np.exp(-np.abs(logits))
        values[-1] = below[lead] * (1 - others[lead]) * (odds / (1 + odds) ** 2)
        return values

    floors = np.full((a.shape[1] + 1, len(a)), 0.1)
    floors[-1] = 1e-8 * (np.minimum(a, b) / (a + b)).max(axis=1)
    edges = edges_around(low, high, low.max(axis=1), high.max(axis=1))
    return [*integrate(integrands, edges, floors), leader]


def chances_and_loss(a: FloatArray, b: FloatArray) -> tuple[FloatArray, FloatArray, Integers]:
    """`_best_integrals` for any number of rows: the chances, then one arm's expected loss, and that arm."""
    arms = a.shape[1]
    found = by_chunks_of_tests(lambda rows: _best_integrals(a[rows], b[rows]), len(a), arms, arms + 2)
    return (found[:arms] / found[:arms].sum(axis=0)).T, found[-2], found[-1].astype(int)
