"""How often a method's interval really holds the true rate."""

from collections.abc import Callable
from typing import overload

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
    """The exact chance that `interval(count, total, ...)` holds `rate`, when that is the true rate.

    The counts whose interval holds the rate form one run, so its two ends are found by halving, and its
    binomial probability from two tails. A huge total takes about as long as any other.
    """
    p, n = as_probability("rate", as_floats("rate", rate)), as_count("total", total)
    if is_learned(prior):
        raise InputError(
            "Exact coverage needs a fixed prior. A learned one depends on the other groups' counts."
        )
    belief = as_prior(prior)
    if not np.all(belief.has_posterior(0.0, 1.0)):
        raise InputError('The "haldane" prior gives no interval at a count of 0, so it has no coverage.')
    n = np.broadcast_to(n, common_shape(rate=p, total=n, prior=belief.alpha))

    def first_count(passes: Callable[[FloatArray, FloatArray], Mask]) -> FloatArray:
        """The smallest count whose limits pass, or total + 1 if none does."""

        def is_enough(count: FloatArray) -> Mask:
            limits = interval(np.minimum(count, n), n, level=level, method=method, prior=prior, side=side)
            return passes(*limits) | (count > n)

        return bisect_whole(is_enough, np.full(n.shape, -1.0), n + 1.0)

    def binomial_tails(count: FloatArray) -> tuple[FloatArray, FloatArray]:
        """The chances of fewer than `count`, and of `count` or more."""
        tail = Beta(np.maximum(count, 1), np.maximum(n - count + 1, 1))
        inside = (count > 0) & (count <= n)
        return np.where(inside, tail.sf(p), count > n), np.where(inside, tail.cdf(p), count == 0)

    below_start, from_start = binomial_tails(first_count(lambda _, upper: np.greater_equal(upper, p)))
    below_stop, from_stop = binomial_tails(first_count(lambda lower, _: np.greater(lower, p)))
    held = np.where(from_start < 0.5, from_start - from_stop, below_stop - below_start)
    return plain(np.where(np.isnan(p), np.nan, np.maximum(held, 0.0)))
