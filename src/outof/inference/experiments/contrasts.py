"""The distributions of the difference between two rates, and of their ratio."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import overload

import numpy as np
from numpy.typing import ArrayLike

from outof.checks import FloatArray, Floats, Index, Numbers, Side, Truths, as_floats, common_shape, tail_of
from outof.distributions.batch import Quantiles, Seed, Size, draw_shape, plain
from outof.distributions.beta import Beta, RangedBeta
from outof.distributions.gamma import Gamma
from outof.distributions.mixture import Mixture
from outof.distributions.result_types import Value, drawing, limiting, pointwise
from outof.errors import InputError
from outof.inference.experiments.best_arm import Name, against, as_arms, as_betas
from outof.inference.experiments.blended_arms import Arm
from outof.inference.experiments.blended_contrasts import BlendedContrast
from outof.kernels.comparisons.beta_difference import difference_quantile, difference_tail
from outof.kernels.comparisons.probability_best import by_chunks_of_tests
from outof.kernels.comparisons.sinc_difference import quick_quantile


@dataclass(frozen=True, slots=True)
class Contrast(Quantiles[Value]):
    """The distribution of `x - y`, or if `relative` of `x / y - 1`. Each method means what `Beta`'s does."""

    x: Arm
    y: Arm
    relative: bool

    def __post_init__(self) -> None:
        if not isinstance(arms := self._arms(), list):
            as_betas(arms)
        elif self.relative and min(np.min(arm.support()[0], initial=0) for arm in arms) < 0:
            raise InputError("A lift needs ranges that start at 0 or above. For these, use difference.")

    def _arms(self) -> Beta | Gamma | list[Arm]:
        return as_arms([self.x, self.y])

    def __getitem__(self, index: Index | tuple[Index, ...]) -> "Contrast":
        return Contrast(_picked(self.x, self.shape, index), _picked(self.y, self.shape, index), self.relative)

    @property
    def shape(self) -> tuple[int, ...]:
        """The shape of the array that it holds; `()` for one."""
        return np.broadcast_shapes(self.x.shape, self.y.shape)

    def mean(self) -> Value:
        """A lift's is infinite when y has an alpha of 1 or less, as with no events. Prefer its `median`."""
        if self.relative:
            return plain(self.x.mean() * _inverse_moment(self.y, 1) - 1)
        return self.x.mean() - self.y.mean()

    def var(self) -> Value:
        """The variance."""
        x, y = self.x, self.y
        if not self.relative:
            return x.var() + y.var()
        if not isinstance(y, Beta | Gamma):
            first, second = _inverse_moment(y, 1), _inverse_moment(y, 2)
            return plain(x.moment(2) * second - (x.mean() * np.where(second < np.inf, first, 0)) ** 2)
        # The variance of 1 / y over its squared mean, written so that nothing cancels.
        spread = 1 if isinstance(y, Gamma) else y.beta / np.maximum(y.alpha + y.beta - 1, 1)
        spread = np.where(y.alpha > 2, spread / np.maximum(y.alpha - 2, 1e-300), np.inf)
        return plain(
            x.var() * _inverse_moment(self.y, 2) + (x.mean() * _inverse_moment(self.y, 1)) ** 2 * spread
        )

    @pointwise
    def pdf(self, value: ArrayLike) -> Floats:
        """The density."""
        return self._at(value, False)[1]

    @pointwise
    def cdf(self, value: ArrayLike) -> Floats:
        """The chance of a contrast at or below `value`."""
        return self._at(value, False)[0]

    @pointwise
    def sf(self, value: ArrayLike) -> Floats:
        """The chance of a contrast above `value`."""
        return self._at(value, True)[0]

    @drawing
    def rvs(self, size: Size = None, rng: Seed = None) -> Floats:
        """Random draws, of the shape `size`. `rng` is a seed or a `Generator`."""
        generator, shape = np.random.default_rng(rng), draw_shape(size, self.shape)
        x, y = self.x.rvs(shape, generator), self.y.rvs(shape, generator)
        return plain(np.divide(x, y) - 1 if self.relative else x - y)

    def _flat(
        self, arms: Beta | Gamma, name: str, values: Numbers
    ) -> tuple[tuple[int, ...], FloatArray, FloatArray, FloatArray, FloatArray]:
        """The result's shape; then for each element both Betas' shapes, their unit, and the argument."""
        shape = common_shape(**{"the comparison": np.asarray(arms.alpha)[..., 0], name: values})
        full = arms._of(*(np.broadcast_to(shapes, (*shape, 2)) for shapes in (arms.alpha, arms.beta)))
        return shape, *as_betas(full), np.broadcast_to(values, shape).ravel()

    def _at(self, value: ArrayLike, upper: bool) -> tuple[Numbers, Numbers]:
        if isinstance(arms := self._arms(), list):
            return BlendedContrast(self.x, self.y, self.relative, "value", as_floats("value", value)).at(
                upper
            )
        shape, a, b, unit, given = self._flat(arms, "value", as_floats("value", value))
        with np.errstate(divide="ignore"):
            gap = np.log1p(np.maximum(given, -1)) if self.relative else given / unit
        # The upper tail of a gap is the lower tail of the opposite gap.
        a, b, gap = (a[:, ::-1], b[:, ::-1], -gap) if upper else (a, b, gap)
        tail, density = by_chunks_of_tests(
            lambda rows: difference_tail(a[rows], b[rows], gap[rows], self.relative), len(a), 2, 2
        )
        density /= np.where(given > -1, 1 + given, 1) if self.relative else unit
        return plain(tail.reshape(shape)), plain(density.reshape(shape))

    @limiting
    def interval(self, level: ArrayLike = 0.95, *, side: Side = "both") -> tuple[Floats, Floats]:
        """Equal-tailed limits that hold the contrast with probability `level`, or one limit with `side`."""
        if side != "both" or isinstance(arms := self._arms(), list):
            return Quantiles.interval(self, level, side=side)
        # One search for both limits takes hardly longer than that for one.
        tail = tail_of(as_floats("level", level), side)
        shape = common_shape(**{"the comparison": np.asarray(arms.alpha)[..., 0], "level": tail})
        lower, upper = self._of_plain_arms(
            arms, np.full((2, *shape), tail), np.repeat([False, True], math.prod(shape))
        )
        return plain(lower), plain(upper)

    def _quantile(self, p: Numbers, upper: bool) -> Numbers:
        if isinstance(arms := self._arms(), list):
            return BlendedContrast(self.x, self.y, self.relative, "p", p).quantile(upper)
        return self._of_plain_arms(arms, p, upper)

    def _of_plain_arms(self, arms: Beta | Gamma, p: Numbers, upper: Truths) -> Floats:
        shape, a, b, unit, tail = self._flat(arms, "p", p)
        opposite, tail = (tail > 0.5) != upper, np.minimum(tail, 1 - tail)
        a, b = (np.where(opposite[:, None], shapes[:, ::-1], shapes) for shapes in (a, b))
        gap = _gap_at(a, b, tail, self.relative)
        if isinstance(self.x, Gamma):
            gap[tail == 0] = -np.inf
        gap = np.where(opposite, -gap, gap)
        with np.errstate(over="ignore"):
            return plain((np.expm1(gap) if self.relative else gap * unit).reshape(shape))


def _gap_at(a: FloatArray, b: FloatArray, tail: FloatArray, relative: bool) -> FloatArray:
    """The quick way, and then the general one for whatever that left."""
    gap = by_chunks_of_tests(
        lambda rows: quick_quantile(a[rows], b[rows], tail[rows], relative),
        len(a),
        1,
        1,
    )[0]
    if len(left := np.flatnonzero(np.isnan(gap))):
        a, b, tail = a[left], b[left], tail[left]
        gap[left] = by_chunks_of_tests(
            lambda rows: difference_quantile(a[rows], b[rows], tail[rows], relative), len(a), 2, 1
        )[0]
    return np.asarray(gap)


def _picked(arm: Arm, shape: tuple[int, ...], index: Index | tuple[Index, ...]) -> Arm:
    if not arm.shape:
        return arm
    return arm[tuple(np.broadcast_to(places, shape)[index] for places in np.indices(arm.shape, sparse=True))]


def _inverse_moment(y: Arm, order: int) -> Numbers:
    """The mean of y^-order. On a range from 0, it is infinite unless alpha exceeds the order."""
    if isinstance(y, Mixture):
        weights, parts = y.padded()
        return (weights * np.where(weights > 0, _inverse_moment(parts, order), 0)).sum(axis=0)
    if isinstance(y, RangedBeta):
        apart = y.expect(lambda value: np.where(y.lower > 0, value, 1) ** -order)
        return np.where(y.lower > 0, apart, _inverse_moment(y.unit, order) / y.width**order)
    moment: Numbers = 1.0
    for k in range(1, order + 1):
        above = y.beta if isinstance(y, Gamma) else y.alpha + y.beta - k
        moment = moment * np.where(y.alpha > k, above / np.where(y.alpha > k, y.alpha - k, 1), np.inf)
    return moment


@overload
def difference(
    x: Mapping[Name, Quantiles[Value]], y: Quantiles[float] | Name
) -> dict[Name, Contrast[Value]]: ...
@overload
def difference(x: Quantiles[float], y: Quantiles[float]) -> Contrast[float]: ...
@overload
def difference(x: Arm, y: Arm) -> Contrast[FloatArray]: ...
def difference(x: Floats, y: Floats) -> object:
    """The distribution of `x - y`, for independent rates. It takes the same arms as `p_greater`."""
    return against(difference, x, y) if isinstance(x, Mapping) else Contrast(x, y, relative=False)


@overload
def lift(x: Mapping[Name, Quantiles[Value]], y: Quantiles[float] | Name) -> dict[Name, Contrast[Value]]: ...
@overload
def lift(x: Quantiles[float], y: Quantiles[float]) -> Contrast[float]: ...
@overload
def lift(x: Arm, y: Arm) -> Contrast[FloatArray]: ...
def lift(x: Floats, y: Floats) -> object:
    """The distribution of `x / y - 1`: by what share the rate `x` exceeds the baseline `y`.

    `x` may be a dict of arms by name, which gives a dict, and `y` then one of the names.
    """
    return against(lift, x, y) if isinstance(x, Mapping) else Contrast(x, y, relative=True)
