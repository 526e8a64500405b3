"""A mixture of Betas or of Gammas for each group, as a learned prior gives, and the counts it predicts."""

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
    as_exposure,
    as_floats,
    common_shape,
)
from outof.distributions.batch import Quantiles, Seed, Size, draw_shape, plain
from outof.distributions.beta import Beta
from outof.distributions.counts import CountDistribution, first_count
from outof.distributions.gamma import Gamma
from outof.distributions.mixture_parts import Parts, runs, tail_quantile
from outof.kernels.compiler.jobs import elementwise, job_of

# The relative error in the tail probability to which a quantile is found.
TOLERANCE = 1e-4


@dataclass(frozen=True, slots=True, eq=False, repr=False)
class Mixture(Quantiles):
    """The belief about a rate under a learned prior. Each method means what `Beta`'s does.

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

    def mean(self) -> Floats:
        """The expected rate."""
        return self._each(lambda blend: blend.total(blend.parts.mean()))

    def var(self) -> Floats:
        """The variance."""

        def variance(blend: Parts[Beta | Gamma]) -> FloatArray:
            means = blend.parts.mean()
            return blend.total(blend.parts.var() + (means - blend.total(means)[blend.owners]) ** 2)

        return self._each(variance)

    def std(self) -> Floats:
        """The standard deviation."""
        return plain(np.sqrt(self.var()))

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

    def pdf(self, x: ArrayLike) -> Floats:
        """The density."""
        return self._each(lambda blend, x: blend.at("pdf", x), as_floats("x", x))

    def cdf(self, x: ArrayLike) -> Floats:
        """The chance of a rate at or below `x`."""
        return self._each(lambda blend, x: np.minimum(blend.at("cdf", x), 1), as_floats("x", x))

    def sf(self, x: ArrayLike) -> Floats:
        """The chance of a rate above `x`."""
        return self._each(lambda blend, x: np.minimum(blend.at("sf", x), 1), as_floats("x", x))

    def rvs(self, size: Size = None, rng: Seed = None) -> Floats:
        """Random draws, of the shape `size`. `rng` is a seed or a `Generator`."""
        generator, shape = np.random.default_rng(rng), draw_shape(size, self.shape)
        blends = np.broadcast_to(self.blends, shape)
        # Each blend's weights add up to 1, so blend i spans the running sum from i to i + 1.
        chosen = np.searchsorted(np.cumsum(self.weights), blends + generator.random(shape))
        chosen = np.clip(chosen, self.starts[blends], self.starts[blends + 1] - 1)
        return self.parts[chosen].rvs(rng=generator)

    def predict(self, total: ArrayLike) -> "MixtureForecast":
        """The count among the next `total` cases, or in that much exposure."""
        amount = as_exposure(total) if isinstance(self.parts, Gamma) else as_count("total", total)
        return MixtureForecast(self, amount)

    def _each(self, function: Callable[..., FloatArray], *arguments: Numbers) -> Numbers:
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

    def mean(self) -> Floats:
        return self.rate.mean() * self.total

    def pmf(self, count: ArrayLike) -> Floats:
        return self._at("pmf", count)

    def cdf(self, count: ArrayLike) -> Floats:
        return self._at("cdf", count)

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
