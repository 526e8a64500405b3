"""A mixture of Betas or of Gammas for each group, as a learned prior gives, and the counts it predicts."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from outof.checks import (
    FloatArray,
    Floats,
    Index,
    Integers,
    Numbers,
    as_count,
    as_counts,
    as_events,
    as_exposure,
    as_floats,
    as_level,
    common_shape,
)
from outof.distributions.batch import Integrand, Quantiles, Seed, Size, draw_shape, plain
from outof.distributions.beta import Beta
from outof.distributions.counts import CountDistribution, first_count
from outof.distributions.gamma import Gamma
from outof.distributions.mixture_parts import Parts, runs, tail_quantile
from outof.distributions.result_types import Value, drawing, pointwise
from outof.kernels.beta_binomial.draws import binomial_draws, poisson_draws
from outof.kernels.compiler.jobs import elementwise, job_of
from outof.kernels.roots import bisect

# The relative error in the tail probability to which a quantile is found.
TOLERANCE = 1e-4
# The steps of the search for a shortest interval, which ends within 1e-8 of the best split of the tails.
SCAN, HALVINGS = 16, 24


@dataclass(frozen=True, slots=True, eq=False, repr=False)
class Mixture(Quantiles[Value]):
    """The posterior of a rate under a learned prior. Each method means what `Beta`'s does.

    Blend i is the `parts` from `starts[i]` to `starts[i + 1]`, with `weights` that add up to 1. `blends` says
    which one each group has, since groups with the same counts share one.
    """

    blends: Integers
    starts: Integers
    weights: FloatArray
    parts: Beta | Gamma

    @classmethod
    def of(cls, belief: Beta | Gamma) -> "Mixture":
        """A one-dimensional array of plain beliefs, as blends of one part each."""
        size = len(belief)
        return cls(np.arange(size), np.arange(size + 1), np.ones(size), belief)

    @property
    def shape(self) -> tuple[int, ...]:
        """The shape of the array that it holds; `()` for one."""
        return tuple(np.shape(self.blends))

    def __len__(self) -> int:
        return len(self.blends)

    def __bool__(self) -> bool:
        return True

    def __getitem__(self, index: Index | tuple[Index, ...]) -> "Mixture":
        return replace(self, blends=self.blends[index])

    def __iter__(self) -> Iterator["Mixture"]:
        return (self[position] for position in range(len(self)))

    def __repr__(self) -> str:
        return f"Mixture(about {self.matched()!r})"

    def mean(self) -> Value:
        """The expected rate."""
        return self._each(lambda blend: blend.total(blend.parts.mean()))

    def var(self) -> Value:
        """The variance."""

        def variance(blend: Parts[Beta | Gamma]) -> FloatArray:
            means = blend.parts.mean()
            return blend.total(blend.parts.var() + (means - blend.total(means)[blend.owners]) ** 2)

        return self._each(variance)

    def matched(self) -> Beta | Gamma:
        """The `Beta` or `Gamma` with the same mean and variance. Its far tails can be much too thin."""
        mean, variance = self.mean(), self.var()
        if isinstance(self.parts, Gamma):
            return Gamma(mean * (mean / variance), mean / variance)
        rest = self._each(
            lambda blend: blend.total(blend.parts.beta / (blend.parts.alpha + blend.parts.beta))
        )
        strength = np.maximum(mean * rest / variance - 1, 1e-15)
        return Beta(mean * strength, rest * strength)

    def padded(self) -> tuple[FloatArray, Beta | Gamma]:
        """The weights and the parts along a new first axis. A short blend is filled with weights of 0."""
        first, after = self.starts[self.blends], self.starts[self.blends + 1]
        places = np.add.outer(np.arange(np.max(after - first, initial=1)), first)
        inside = np.minimum(places, after - 1)
        return self.weights[inside] * (places < after), self.parts[inside]

    def support(self) -> tuple[Value, Value]:
        """The smallest and largest possible values."""
        zeros = np.zeros(self.shape)
        return plain(zeros), plain(zeros + (np.inf if isinstance(self.parts, Gamma) else 1.0))

    def _standardised(self, order: int) -> Floats:
        weights, parts = self.padded()
        gap, deviation = (parts.mean() - self.mean()) / self.std(), parts.std() / self.std()
        own = (1, 0, 1, parts.skewness(), parts.kurtosis() + 3)
        terms = (math.comb(order, k) * own[k] * deviation**k * gap ** (order - k) for k in range(order + 1))
        return plain((weights * sum(terms)).sum(axis=0))

    def skewness(self) -> Value:
        """Positive where the longer tail is the upper one."""
        return self._standardised(3)

    def kurtosis(self) -> Value:
        """The excess kurtosis."""
        return self._standardised(4) - 3

    def moment(self, order: int) -> Value:
        """The mean of the rate to the power `order`."""
        return self._each(lambda blend: blend.total(blend.parts.moment(order)))

    def expect(
        self,
        function: Integrand | None = None,
        lower: ArrayLike | None = None,
        upper: ArrayLike | None = None,
        conditional: bool = False,
    ) -> Floats:
        """As `Beta.expect`. The function is called on an array with two new axes."""
        bounds = [as_floats("a limit", end) for end in (lower, upper) if end is not None]
        weights, parts = replace(self, blends=np.broadcast_arrays(self.blends, *bounds)[0]).padded()
        total = (weights * parts.expect(function, lower, upper)).sum(axis=0)
        return plain(total / self.expect(np.ones_like, lower, upper) if conditional else total)

    def entropy(self) -> Value:
        """The differential entropy, in nats."""
        return self.expect(lambda x: -self.logpdf(x))

    def shortest(self, level: float = 0.95) -> tuple[Value, Value]:
        """The shortest interval that holds the rate with probability `level`."""
        outside = 1 - as_level(level)

        def limits(share: FloatArray) -> FloatArray:
            """With this share of the probability outside them lying below."""
            tails = (outside * share, False), (outside * (1 - share), True)
            return np.array([self._quantile(tail, upper, 1e-12) for tail, upper in tails])

        # With several peaks, several intervals are shorter than their neighbours. A scan finds the best one.
        scan = np.linspace(0, 1, SCAN + 1).reshape(-1, *[1] * len(self.shape))
        best = np.diff(limits(scan), axis=0)[0].argmin(axis=0) / SCAN
        ends = bisect(
            lambda share: np.greater(*self.logpdf(limits(share))),
            np.maximum(best - 1 / SCAN, 0),
            np.minimum(best + 1 / SCAN, 1),
            HALVINGS,
        )
        lower, upper = limits(np.where(ends[0] == 0, 0.0, ends[1]))
        return plain(lower), plain(upper)

    def update(self, count: ArrayLike, total: ArrayLike, *, fractional: bool = False) -> "Mixture":
        """The belief after `count` more out of `total`, or in that much exposure."""
        is_gamma = isinstance(self.parts, Gamma)
        k, n = (as_events if is_gamma else as_counts)(count, total, fractional)
        shape = common_shape(**{"the Mixture": self.blends}, count=k, total=n)
        blends, k, n = (np.broadcast_to(values, shape).ravel() for values in (self.blends, k, n))
        owners, places = runs(self.starts, blends)
        before, starts = self.parts[places], np.searchsorted(owners, np.arange(len(blends) + 1))
        after = before.update(k[owners], n[owners], fractional=True)
        # By Bayes' rule a part's evidence is its prior over its posterior, times a likelihood that all share.
        x = Parts(owners, self.weights[places], after, len(blends)).total(after.mean())
        x = np.clip(x, 1e-300, np.inf if is_gamma else 1 - 2.0**-53)[owners]
        with np.errstate(divide="ignore"):
            logs = np.log(self.weights[places]) + (before.logpdf(x) - after.logpdf(x))
        weights = np.exp(logs - np.logaddexp.reduceat(logs, starts[:-1])[owners])
        return Mixture(np.arange(len(blends)).reshape(shape), starts, weights, after)

    def _log_of(self, method: str, x: ArrayLike) -> Numbers:
        def log_sum(blend: Parts[Beta | Gamma], x: FloatArray) -> FloatArray:
            with np.errstate(divide="ignore", invalid="ignore"):
                logs = getattr(blend.parts, method)(x[blend.owners])
                logs, top = np.where(blend.weights > 0, logs, -np.inf), np.full(blend.size, -np.inf)
                np.maximum.at(top, blend.owners, logs)
                total = blend.total(np.exp(logs - top[blend.owners]))
                return np.where(np.isinf(top), top, top + np.log(total))

        return self._each(log_sum, as_floats("x", x))

    @pointwise
    def logpdf(self, x: ArrayLike) -> Floats:
        """The density's logarithm."""
        return self._log_of("logpdf", x)

    @pointwise
    def logcdf(self, x: ArrayLike) -> Floats:
        """The logarithm of `cdf`, finite even where that underflows."""
        return plain(np.minimum(self._log_of("logcdf", x), 0))

    @pointwise
    def logsf(self, x: ArrayLike) -> Floats:
        """The logarithm of `sf`, finite even where that underflows."""
        return plain(np.minimum(self._log_of("logsf", x), 0))

    @pointwise
    def pdf(self, x: ArrayLike) -> Floats:
        """The density."""
        return self._each(lambda blend, x: blend.at("pdf", x), as_floats("x", x))

    @pointwise
    def cdf(self, x: ArrayLike) -> Floats:
        """The chance of a rate at or below `x`."""
        return self._each(lambda blend, x: np.minimum(blend.at("cdf", x), 1), as_floats("x", x))

    @pointwise
    def sf(self, x: ArrayLike) -> Floats:
        """The chance of a rate above `x`."""
        return self._each(lambda blend, x: np.minimum(blend.at("sf", x), 1), as_floats("x", x))

    @drawing
    def rvs(self, size: Size = None, rng: Seed = None) -> Floats:
        """Random draws, of the shape `size`. `rng` is a seed or a `Generator`."""
        generator, shape = np.random.default_rng(rng), draw_shape(size, self.shape)
        blends = self.blends
        # Each blend's weights add up to 1, so blend i spans the running sum from i to i + 1.
        chosen = self.weights.cumsum().searchsorted(blends + generator.random(shape))
        chosen = np.minimum(np.maximum(chosen, self.starts[blends]), self.starts[blends + 1] - 1)
        return self.parts[chosen].rvs(rng=generator)

    def predict(self, total: ArrayLike) -> "MixtureForecast":
        """The count among the next `total` cases, or in that much exposure."""
        amount = as_exposure(total) if isinstance(self.parts, Gamma) else as_count("total", total)
        return MixtureForecast(self, amount)

    def _each(self, function: Callable[..., FloatArray], *arguments: Numbers) -> Floats:
        """`function(parts, *arguments)` by chunks; once per blend, if the arguments are the same for all."""
        common_shape(
            **{"the Mixture": self.blends}, **{f"argument {i + 1}": x for i, x in enumerate(arguments)}
        )

        def chunk(blends: Integers, *values: FloatArray) -> tuple[FloatArray]:
            owners, places = runs(self.starts, blends)
            return (function(Parts(owners, self.weights[places], self.parts[places], len(blends)), *values),)

        distinct = len(self.starts) - 1
        with job_of(len(self.weights) * np.size(self.blends) // max(distinct, np.size(self.blends), 1)):
            if distinct < np.size(self.blends) and all(type(value) is float for value in arguments):
                return elementwise(chunk, np.arange(distinct), *arguments, outputs=1)[0][self.blends]
            return plain(elementwise(chunk, self.blends, *arguments, outputs=1)[0])

    def _quantile(self, p: Numbers, upper: bool, tolerance: float = TOLERANCE) -> Numbers:
        def either_side(blend: Parts[Beta | Gamma], p: FloatArray) -> FloatArray:
            result = np.empty(blend.size)
            for flipped, chosen in ((False, ~(p > 0.5)), (True, p > 0.5)):
                if chosen.any():
                    tail = 1 - p[chosen] if flipped else p[chosen]
                    some = blend if chosen.all() else blend.of(chosen)
                    result[chosen] = tail_quantile(some, tail, upper != flipped, tolerance)
            return result

        return self._each(either_side, p)


@dataclass(frozen=True, slots=True, eq=False)
class MixtureForecast(Quantiles):
    """The count in the next `total` cases, or that much exposure. Methods are as `BetaBinomial`'s."""

    rate: Mixture
    total: Numbers

    @property
    def shape(self) -> tuple[int, ...]:
        return np.broadcast(self.rate.blends, self.total).shape

    def __getitem__(self, index: Index | tuple[Index, ...]) -> "MixtureForecast":
        blends, total = np.broadcast_arrays(self.rate.blends, self.total)
        return MixtureForecast(replace(self.rate, blends=blends[index]), plain(total[index]))

    def mean(self) -> Floats:
        return self.rate.mean() * self.total

    def var(self) -> Floats:
        mean, spread = self.rate.mean(), self.rate.var()
        chance = mean if isinstance(self.rate.parts, Gamma) else mean * (1 - mean) - spread
        return self.total * (chance + self.total * spread)

    def rvs(self, size: Size = None, rng: Seed = None) -> int | Integers:
        generator = np.random.default_rng(rng)
        rates = self.rate.rvs(draw_shape(size, self.shape), generator)
        if isinstance(self.rate.parts, Gamma):
            return poisson_draws(rates * self.total, generator)
        return binomial_draws(self.total, rates, generator)

    @pointwise
    def pmf(self, count: ArrayLike) -> Floats:
        return self._at("pmf", count)

    @pointwise
    def cdf(self, count: ArrayLike) -> Floats:
        return self._at("cdf", count)

    @pointwise
    def sf(self, count: ArrayLike) -> Floats:
        return self._at("sf", count)

    @staticmethod
    def _counts(blend: Parts[Beta | Gamma], total: FloatArray) -> Parts[CountDistribution]:
        return Parts(blend.owners, blend.weights, blend.parts.predict(total[blend.owners]), blend.size)

    def _at(self, method: str, count: ArrayLike) -> Numbers:
        def chance(blend: Parts[Beta | Gamma], total: FloatArray, k: FloatArray) -> FloatArray:
            return np.minimum(self._counts(blend, total).at(method, k), 1)

        return self.rate._each(chance, self.total, as_floats("count", count))

    def _quantile(self, p: Numbers, upper: bool) -> Numbers:
        def search(blend: Parts[Beta | Gamma], total: FloatArray, p: FloatArray) -> FloatArray:
            counts = self._counts(blend, total)
            last = np.empty(blend.size)
            last[counts.owners] = counts.parts.support()[1]
            return first_count(
                p,
                upper,
                last,
                guess=lambda p: np.round(counts.total(counts.parts._rough_quantile(p[counts.owners], upper))),
                tail=lambda live, k: counts.of(live).at("sf" if upper else "cdf", k),
            )

        return self.rate._each(search, self.total, p)


# A posterior, under a fixed prior or a learned one.
Belief: TypeAlias = Beta | Gamma | Mixture
