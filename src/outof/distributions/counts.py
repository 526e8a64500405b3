"""What the distributions of a future count share: their edges, and the search for a quantile."""

import functools
from collections.abc import Callable
from typing import Literal, Self

import numpy as np
from numpy.typing import ArrayLike

from outof.checks import LARGEST_COUNT, FloatArray, Floats, Mask, Numbers, as_order, require
from outof.distributions.batch import Integrable, by_chunks, plain
from outof.distributions.result_types import Value, pointwise
from outof.kernels.compiler.jobs import elementwise
from outof.kernels.compiler.lanes import CHUNK
from outof.kernels.special.arithmetic import anywhere, clip, everywhere, larger, smaller, where

# A sum of this many masses takes a few seconds and under a gigabyte.
MOST_TERMS = 20_000_000


class CountDistribution(Integrable[Value]):
    """A distribution on the whole numbers from 0. Counts come back as floats, so that NaN can give NaN."""

    __slots__ = ()

    # Each distribution defines these. They meet only possible counts, and tails never the last of those.
    _log_mass: Callable[[Numbers], Floats]
    _tail: Callable[[Numbers, bool, bool], Floats]
    _rough_quantile: Callable[[Numbers, bool], Floats]
    # The factorial moment of order k + 1 over that of order k.
    _factorial_ratio: Callable[[int], Floats]

    @pointwise
    def logpmf(self, count: ArrayLike) -> Floats:
        """The logarithm of `pmf`, finite even where that underflows."""
        return self._each(CountDistribution._any_log_mass, self._argument("count", count))

    @pointwise
    def pmf(self, count: ArrayLike) -> Floats:
        """The chance of exactly `count`."""
        return plain(np.exp(self.logpmf(count)))

    @pointwise
    def cdf(self, count: ArrayLike) -> Floats:
        """The chance of `count` or fewer."""
        return self._each(CountDistribution._any_tail, self._argument("count", count), False, False)

    @pointwise
    def logcdf(self, count: ArrayLike) -> Floats:
        """The logarithm of `cdf`."""
        return self._each(CountDistribution._any_tail, self._argument("count", count), False, True)

    @pointwise
    def sf(self, count: ArrayLike) -> Floats:
        """The chance of more than `count`."""
        return self._each(CountDistribution._any_tail, self._argument("count", count), True, False)

    @pointwise
    def logsf(self, count: ArrayLike) -> Floats:
        """The logarithm of `sf`."""
        return self._each(CountDistribution._any_tail, self._argument("count", count), True, True)

    def moment(self, order: int) -> Value:
        """The mean of the count to the power `order`."""
        first, *others = _stirling_numbers(as_order(order))

        def of(some: Self) -> Value:
            moment = some.mean() * 0.0
            with np.errstate(all="ignore"):
                for k in reversed(range(len(others))):
                    ratio = some._factorial_ratio(k)
                    moment = where(ratio > 0, ratio * (others[k] + moment), 0.0)
            return plain(first + moment)

        return by_chunks(of)(self)

    def entropy(self) -> Value:
        """The entropy, in nats."""
        first, last = self.ppf(1e-20) - 1, self.isf(1e-20) + 1
        counts = _counts_between(first, last, len(self.shape))
        logs = np.maximum(self.logpmf(counts), -1e300)
        return plain(0.0 - (logs * np.exp(logs) * (counts <= last)).sum(axis=0))

    def _nodes(self, start: Numbers, stop: Numbers, axes: int) -> tuple[FloatArray, FloatArray]:
        """Every count but those in tails too thin to matter, even to a high power."""
        first, last = np.maximum(self.ppf(1e-40), np.ceil(start)), np.minimum(self.isf(1e-40), np.floor(stop))
        counts = _counts_between(first, last, axes)
        return np.minimum(counts, last), self.pmf(counts) * (counts <= last)

    def _quantile(self, p: Numbers, upper: bool) -> Numbers:
        return self._each(CountDistribution._search, p, upper)

    def _each(self, method: Callable[..., Numbers], values: Numbers, *options: bool) -> Numbers:
        """Arrays are worked on in pieces that stay in cache, and that threads can share."""
        if type(values) is float and not self.shape:
            return float(method(self, values, *options))
        if len(shape := self.shape) == 1 and shape == getattr(values, "shape", ()) and shape[0] <= CHUNK:
            return method(self, values, *options)

        def piece(values: FloatArray, *parameters: FloatArray) -> tuple[Numbers]:
            return (method(self._of(*parameters), values, *options),)

        return elementwise(piece, values, *self._values(), outputs=1)[0]

    def _any_log_mass(self, k: Numbers) -> Numbers:
        possible = (k >= 0) & (k <= self.support()[1]) & (k < 1e99) & (np.floor(k) == k)
        if everywhere(possible):
            return self._log_mass(k)
        return where(possible, self._log_mass(where(possible, k, 0.0)), where(k == k, -np.inf, np.nan))

    def _any_tail(self, count: Numbers, upper: bool, log: bool) -> Numbers:
        k = plain(np.floor(count))
        inside = (k >= 0) & (k < self.support()[1]) & (k < 1e99)
        if everywhere(inside):
            return self._tail(k, upper, log)
        nothing, everything = (-np.inf, 0.0) if log else (0.0, 1.0)
        edge = where(k == k, where((k < 0) == upper, everything, nothing), np.nan)
        return plain(where(inside, self._tail(where(inside, k, 0.0), upper, log), edge))

    def _search(self, p: Numbers, upper: bool) -> Numbers:
        def tail(live: Literal[True] | Mask, k: Numbers) -> Numbers:
            return (self if everywhere(live) else self[live])._tail(k, upper, False)

        return first_count(p, upper, self.support()[1], lambda p: self._rough_quantile(p, upper), tail)


@functools.lru_cache(maxsize=16)
def _stirling_numbers(order: int) -> list[float]:
    """Those of the second kind, which weight the factorial moments in a plain one."""
    row = np.ones(1)
    with np.errstate(over="ignore"):
        for _ in range(order):
            row = np.append(row * np.arange(len(row)), 0.0) + np.append(0.0, row)
    return list(row.tolist())


def _counts_between(first: Numbers, last: Numbers, axes: int) -> FloatArray:
    """Along a new first axis. Where the range is shorter than the longest, they run on past `last`."""
    terms = max(np.max(last - first, initial=0) + 1, 1)
    message = "That is a sum of {terms:,.0f} terms. Estimate it from the draws of rvs instead."
    require(terms * np.size(last - first) <= MOST_TERMS, message, terms=terms * np.size(last - first))
    return first + np.arange(terms).reshape(-1, *[1] * axes)


def first_count(
    p: Numbers,
    upper: bool,
    last: Numbers,
    guess: Callable[[Floats], Numbers],
    tail: Callable[[Floats, Floats], Numbers],
) -> Floats:
    """The smallest count up to `last` whose tail passes p, for a float or a one-dimensional array.

    It strides outward from `guess(p)` until the answer is bracketed, and then halves the bracket.
    `tail(live, counts)` gives the tails of the elements that are still `live`.
    """
    inside = (p > 0) & (p < 1)
    edge = where(p == p, where((p == 0) == upper, last, 0.0), np.nan)
    p = where(inside, p, 0.5)
    # The answer is above `low`, and at most `high`.
    low, high, stride = 0 * p - 1, where(inside, smaller(last, LARGEST_COUNT), 0.0), 1.0
    k = plain(guess(p))
    while anywhere(live := high - low > 1):
        k = clip(k, low + 1, high - 1)
        if isinstance(live, np.ndarray):
            found: Floats = np.zeros(len(live))
            found[live] = tail(live, k[live])
        else:
            found = float(tail(True, k))
        enough = found <= p if upper else found >= p
        low, high = where(live & (enough ^ True), k, low), where(live & enough, k, high)
        middle = low + (high - low) // 2
        k = where(enough, larger(k - stride, middle), smaller(k + stride, middle))
        stride *= 2
    require((high < LARGEST_COUNT) | (high == last), "the count is past 2^53, the largest that is exact.")
    return where(inside, high, edge)
