"""How often a method's interval really holds the true rate."""

from functools import partial
from typing import Literal, overload

import numpy as np
from numpy.typing import ArrayLike

from outof.checks import FloatArray, Floats, Mask, Side, as_count, as_floats, as_probability, common_shape
from outof.distributions.batch import plain
from outof.distributions.beta import Beta
from outof.distributions.result_types import One
from outof.errors import InputError
from outof.inference.rates.intervals import Method, interval
from outof.inference.rates.priors import OnePrior, PriorLike, as_prior, is_learned
from outof.kernels.roots import bisect_whole

# The limits of this many counts take about as long as one search among them.
_SHORT_TABLE = 2000


@overload
def coverage(
    rate: One,
    total: One,
    *,
    level: float = 0.95,
    method: Method = "equal-tailed",
    prior: OnePrior = None,
    side: Side = "both",
) -> float: ...
@overload
def coverage(
    rate: ArrayLike,
    total: ArrayLike,
    *,
    level: float = 0.95,
    method: Method = "equal-tailed",
    prior: "PriorLike | None" = None,
    side: Side = "both",
) -> FloatArray: ...
def coverage(
    rate: ArrayLike,
    total: ArrayLike,
    *,
    level: float = 0.95,
    method: Method = "equal-tailed",
    prior: "PriorLike | None" = None,
    side: Side = "both",
) -> Floats:
    """The exact coverage probability: how often `interval(count, total, ...)` contains the true `rate`.

    The counts whose interval holds the rate form one run, so its two ends are searched for, and its
    binomial probability comes from two tails. A huge total takes about as long as any other.
    """
    p, n = as_probability("rate", as_floats("rate", rate)), as_count("total", total)
    if is_learned(prior):
        raise InputError(
            "Exact coverage needs a fixed prior. A learned one depends on the other groups' counts."
        )
    belief = as_prior(prior)
    if not np.all(belief.has_posterior(0.0, 1.0)):
        raise InputError('The "haldane" prior gives no interval at a count of 0, so it has no coverage.')
    shape = common_shape(rate=p, total=n, prior=belief.alpha)
    limits = partial(interval, level=level, method=method, prior=prior, side=side)

    def first_count(end: int, passed: Literal["left", "right"]) -> FloatArray:
        """The smallest count whose limit is at least the rate, or with "right" above it; else total + 1."""
        if np.ndim(n) == np.ndim(belief.alpha) == 0 and n < max(np.size(p), _SHORT_TABLE):
            return np.asarray(np.searchsorted(limits(np.arange(n + 1), n)[end], p, passed), float)
        passes = np.greater_equal if passed == "left" else np.greater

        def is_enough(count: FloatArray) -> Mask:
            return passes(limits(np.minimum(count, n), n)[end], p) | (count > n)

        return bisect_whole(is_enough, np.full(shape, -1.0), np.full(shape, n + 1.0))

    def binomial_tail(count: FloatArray, *, is_upper: bool) -> FloatArray:
        """The chance of `count` or more, or else of fewer."""
        tail = Beta(np.maximum(count, 1), np.maximum(n - count + 1, 1))
        found, at_ends = (tail.cdf(p), count == 0) if is_upper else (tail.sf(p), count > n)
        return np.where((count > 0) & (count <= n), found, at_ends)

    start, stop = first_count(1, "left"), first_count(0, "right")
    below_start, from_stop = binomial_tail(start, is_upper=False), binomial_tail(stop, is_upper=True)
    held = 1 - below_start - from_stop
    if np.any(held < 0.5):
        # A small coverage keeps its digits only as the difference of two tails on one side.
        from_start, below_stop = binomial_tail(start, is_upper=True), binomial_tail(stop, is_upper=False)
        small = np.where(from_start < 0.5, from_start - from_stop, below_stop - below_start)
        held = np.where(held < 0.5, small, held)
    return plain(np.where(np.isnan(p), np.nan, np.maximum(held, 0.0)))
