"""What every distribution shares: parameters that broadcast, and behave together like one array."""

import math
from collections.abc import Callable, Iterator
from functools import wraps
from types import ModuleType
from typing import TYPE_CHECKING, Generic, Self, TypeAlias, TypeVar, cast

import numpy as np
from numpy.typing import ArrayLike

from outof.checks import (
    FloatArray,
    Floats,
    Index,
    Numbers,
    Side,
    as_floats,
    as_probability,
    common_shape,
    require,
    tail_of,
)
from outof.distributions.result_types import Seed as Seed
from outof.distributions.result_types import Size as Size
from outof.distributions.result_types import Value, limiting, pointwise
from outof.distributions.scipy_calls import SciPyCalls
from outof.errors import InputError
from outof.kernels.compiler.jobs import elementwise, repeated
from outof.kernels.compiler.lanes import CHUNK

Integrand: TypeAlias = Callable[[FloatArray], ArrayLike]


def plain(values: Numbers) -> Floats:
    """A float for one group, and the array itself for many."""
    return values if type(values) is np.ndarray and values.ndim else float(values)


def frozen(values: Numbers, shape: tuple[int, ...]) -> FloatArray:
    """A read-only view with this shape. `np.broadcast_to` is slow, so it is the last resort."""
    if type(values) is float:
        return repeated(np.float64(values), shape)
    if not isinstance(values, np.ndarray) or values.shape != shape:
        return np.broadcast_to(values, shape)
    view = values.view()
    view.setflags(write=False)
    return view


def draw_shape(size: Size, own: tuple[int, ...]) -> tuple[int, ...]:
    """The shape of the draws that `size` asks for, from distributions with the shape `own`."""
    if size is None:
        return own
    if type(size) is int and size >= 0 and own in ((), (size,)):
        return (size,)
    try:
        shape = np.broadcast_shapes(size)
        if np.broadcast_shapes(shape, own) == shape:
            return shape
    except (TypeError, ValueError):
        pass
    example = (1000, *own) if own else 1000
    raise InputError(f"size is {size!r}. Give the whole result's shape: {example} for a thousand draws.")


class Distribution(SciPyCalls):
    """What every distribution takes and shows."""

    __slots__ = ()

    def _repr_html_(self) -> str:
        from outof.distributions.pictured import as_html

        return as_html(self)


class Parameters(Distribution):
    """The base of frozen dataclasses whose fields are floats, or read-only arrays of one shape."""

    __slots__ = ()
    __match_args__: tuple[str, ...]

    def _set(self, *values: Numbers) -> Self:
        for value in values:
            if type(value) is not float:
                shape = common_shape(**dict(zip(self.__match_args__, values, strict=True)))
                values = tuple(frozen(value, shape) if shape else float(value) for value in values)
                break
        for name, value in zip(self.__match_args__, values):  # noqa: B905 (`strict` is slow)
            object.__setattr__(self, name, value)
        return self

    @classmethod
    def _of(cls, *values: Numbers) -> Self:
        """From parameters known to be valid, in arrays that nothing else will change."""
        return object.__new__(cls)._set(*values)

    def _values(self) -> tuple[Numbers, ...]:
        return tuple([getattr(self, name) for name in self.__match_args__])

    @property
    def shape(self) -> tuple[int, ...]:
        """The shape of the array of distributions: `()` for a single one."""
        return getattr(getattr(self, self.__match_args__[0]), "shape", ())

    def __len__(self) -> int:
        if not self.shape:
            raise TypeError(f"A single {type(self).__name__} has no length, and cannot be indexed.")
        return self.shape[0]

    def __bool__(self) -> bool:
        return True

    def __getitem__(self, index: Index | tuple[Index, ...]) -> Self:
        return self._of(*(np.asarray(value)[index] for value in self._values()))

    def __iter__(self) -> Iterator[Self]:
        return (self[position] for position in range(len(self)))

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, type(self)):
            return NotImplemented
        return all(map(np.array_equal, self._values(), other._values()))

    def __hash__(self) -> int:
        return hash((type(self), self._values()))

    def __reduce__(self) -> tuple[Callable[..., Self], tuple[Numbers, ...]]:
        return type(self), self._values()

    def __repr__(self) -> str:
        def shown(value: Numbers) -> str:
            if isinstance(value, float):
                return repr(value).removesuffix(".0")
            return np.array2string(value, threshold=8, separator=", ", formatter={"all": "{:.6g}".format})

        parts = [f"{name}={shown(getattr(self, name))}" for name in self.__match_args__]
        if self.shape and np.size(self._values()[-1]) > 8:
            parts.append(f"shape={self.shape}")
        return f"{type(self).__name__}({', '.join(parts)})"


Many = TypeVar("Many", bound=Parameters)
Found = TypeVar("Found")


def by_chunks(method: Callable[[Many], Found]) -> Callable[[Many], Found]:
    """For a formula of several steps, whose temporaries would be too large for the processor's cache."""

    @wraps(method)
    def of_all(self: Many) -> Found:
        if math.prod(self.shape) <= CHUNK:
            return method(self)
        found = elementwise(lambda *some: [np.asarray(method(self._of(*some)))], *self._values(), outputs=1)
        return cast(Found, found[0])

    return of_all


class Quantiles(Distribution, Generic[Value]):
    """The methods that follow from a distribution's `_quantile(p, upper)`, which is given a checked `p`."""

    __slots__ = ()
    _quantile: Callable[[Numbers, bool], Floats]

    def _argument(self, name: str, values: ArrayLike) -> Floats:
        return as_floats(name, values)

    @pointwise
    def ppf(self, p: ArrayLike) -> Floats:
        """The least value with at least the probability `p` at or below it."""
        return self._quantile(as_probability("p", self._argument("p", p)), False)

    @pointwise
    def isf(self, p: ArrayLike) -> Floats:
        """The least value with at most the probability `p` above it: for 1 / 200, the 1-in-200 value."""
        return self._quantile(as_probability("p", self._argument("p", p)), True)

    # Each distribution defines these, and the rest follow.
    if TYPE_CHECKING:

        def mean(self) -> Value: ...
        def var(self) -> Value: ...
        @pointwise
        def cdf(self, x: ArrayLike, /) -> Floats: ...
        @pointwise
        def sf(self, x: ArrayLike, /) -> Floats: ...

    def std(self) -> Value:
        """The standard deviation."""
        return plain(np.sqrt(self.var()))

    def stats(self, moments: str = "mv") -> Floats:
        """As in SciPy: those of the mean, variance, skewness and kurtosis whose initials are in `moments`."""
        methods = {"m": "mean", "v": "var", "s": "skewness", "k": "kurtosis"}
        if not moments or set(moments) - set(methods):
            raise InputError(f'moments is {moments!r}. Give letters from "mvsk".')
        values = tuple(getattr(self, name)() for initial, name in methods.items() if initial in moments)
        return values if len(values) > 1 else values[0]

    def support(self) -> tuple[Value, Value]:
        """The smallest and largest possible values."""
        return self.ppf(0.0), self.isf(0.0)

    def median(self) -> Value:
        """The value with half the probability on each side."""
        return self.ppf(0.5)

    @limiting
    def interval(self, level: ArrayLike = 0.95, *, side: Side = "both") -> tuple[Floats, Floats]:
        """Equal-tailed limits that, both included, hold the value with a probability of at least `level`.

        With `side` there is one limit, and the other leaves nothing beyond it.
        """
        tail = tail_of(as_floats("level", level), side)
        return self.ppf(tail * (side != "upper")), self.isf(tail * (side != "lower"))


class Batch(Parameters, Quantiles[Value]):
    """Distributions of one number."""

    __slots__ = ()

    def _argument(self, name: str, values: ArrayLike) -> Floats:
        """A method's argument, checked to be numbers that line up with the parameters."""
        numbers = values if type(values) is float else as_floats(name, values)
        if type(numbers) is not float and self.shape not in ((), numbers.shape):
            common_shape(**{f"the {type(self).__name__}": self._values()[0], name: numbers})
        return numbers


def scipy_stats() -> ModuleType:
    """It takes most of a second to import, and only `to_scipy` needs it."""
    from scipy import stats

    return stats


class Integrable(Batch[Value]):
    """Distributions over which the mean of a function can be taken."""

    __slots__ = ()

    def expect(
        self,
        function: Integrand | None = None,
        lower: ArrayLike | None = None,
        upper: ArrayLike | None = None,
        conditional: bool = False,
    ) -> Floats:
        """The mean of a smooth function of the value. It is called once, on an array with a new first axis.

        Values outside `lower` to `upper` count as 0, or with `conditional` are left out.
        """
        start = -np.inf if lower is None else self._argument("lower", lower)
        stop = np.inf if upper is None else self._argument("upper", upper)
        require(start <= stop, "lower is {start} and upper is {stop}. Swap them.", start=start, stop=stop)
        values, weights = self._nodes(start, stop, np.broadcast(self._values()[0], start, stop).ndim)
        try:
            heights = values if function is None else function(values)
        except (TypeError, ValueError) as error:
            raise InputError(
                f"The function failed on an array: {error}. Write it with NumPy, as np.log for math.log, "
                "and give lower= or upper= in place of a condition."
            ) from error
        with np.errstate(invalid="ignore"):
            total = np.where(weights > 0, weights * np.asarray(heights), 0.0).sum(axis=0)
            return plain(total / weights.sum(axis=0) if conditional else total)

    def _nodes(self, start: Numbers, stop: Numbers, axes: int) -> tuple[FloatArray, FloatArray]:
        """Values and their weights: the tanh-sinh rule over the probability, which copes with steep ends."""
        step = 1 / 32
        t = (step * (np.arange(160) + 0.5)).reshape(-1, *[1] * axes)
        tail = 1 / (1 + np.exp(np.pi * np.sinh(t)))
        weights = np.concatenate([step * np.pi * np.cosh(t) * tail * (1 - tail)] * 2)
        if np.ndim(start) == np.ndim(stop) == 0 and -start == stop == np.inf:
            values: FloatArray = np.concatenate([self.ppf(tail), self.isf(tail)])
        else:
            before, after = self.cdf(start), self.sf(stop)
            inside = np.where(before < after, self.cdf(stop) - before, self.sf(start) - after)
            below: FloatArray = np.minimum(before + inside * np.concatenate([tail, 1 - tail]), 1)
            above = np.minimum(after + inside * np.concatenate([1 - tail, tail]), 1)
            values, weights = np.where(below < above, self.ppf(below), self.isf(above)), weights * inside
        # Far nodes round to an end of the range, where the function may be infinite though its mean is not.
        low, high = self.support()
        values = np.clip(values, np.nextafter(low + 1e-300, high), np.nextafter(high - 1e-300, low))
        return values, np.broadcast_to(weights, values.shape)
