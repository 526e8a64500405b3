"""What every distribution shares: parameters that broadcast, and behave together like one array."""

from collections.abc import Callable, Iterator
from types import ModuleType
from typing import Self, TypeAlias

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
    tail_of,
)
from outof.errors import InputError

Size: TypeAlias = int | tuple[int, ...] | None
# Quoted, so that `numpy.random` is imported only for a draw.
Seed: TypeAlias = "int | np.random.Generator | np.random.SeedSequence | np.random.BitGenerator | None"


def plain(values: Numbers) -> Floats:
    """A float for one group, and the array itself for many."""
    return values if type(values) is np.ndarray and values.ndim else float(values)


def frozen(values: Numbers, shape: tuple[int, ...]) -> FloatArray:
    """A read-only view with this shape. `np.broadcast_to` is slow for an array that has it already."""
    if not isinstance(values, np.ndarray) or values.shape != shape:
        return np.broadcast_to(values, shape)
    view = values.view()
    view.setflags(write=False)
    return view


def draw_shape(size: Size, own: tuple[int, ...]) -> tuple[int, ...]:
    """The shape of the draws that `size` asks for, from distributions with the shape `own`."""
    if size is None:
        return own
    if type(size) is int and size >= 0 and not own:
        return (size,)
    try:
        shape = np.broadcast_shapes(size)
        if np.broadcast_shapes(shape, own) == shape:
            return shape
    except (TypeError, ValueError):
        pass
    example = (1000, *own) if own else 1000
    raise InputError(f"size is {size!r}. Give the whole result's shape: {example} for a thousand draws.")


class Parameters:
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
        return tuple(getattr(self, name) for name in self.__match_args__)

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


class Quantiles:
    """The methods that follow from a distribution's `_quantile(p, upper)`, which is given a checked `p`."""

    __slots__ = ()
    _quantile: Callable[[Numbers, bool], Floats]

    def _argument(self, name: str, values: ArrayLike) -> Floats:
        return as_floats(name, values)

    def ppf(self, p: ArrayLike) -> Floats:
        """The least value with at least the probability `p` at or below it."""
        return self._quantile(as_probability("p", self._argument("p", p)), False)

    def isf(self, p: ArrayLike) -> Floats:
        """The least value with at most the probability `p` above it: for 1 / 200, the 1-in-200 value."""
        return self._quantile(as_probability("p", self._argument("p", p)), True)

    def median(self) -> Floats:
        """The value with half the probability on each side."""
        return self.ppf(0.5)

    def interval(self, level: ArrayLike = 0.95, *, side: Side = "both") -> tuple[Floats, Floats]:
        """Equal-tailed limits that, both included, hold the value with a probability of at least `level`.

        With `side` there is one limit, and the other leaves nothing beyond it.
        """
        tail = tail_of(as_floats("level", level), side)
        return self.ppf(tail * (side != "upper")), self.isf(tail * (side != "lower"))


class Batch(Parameters, Quantiles):
    """Distributions of one number."""

    __slots__ = ()

    def _argument(self, name: str, values: ArrayLike) -> Floats:
        """A method's argument, checked to be numbers that line up with the parameters."""
        numbers = as_floats(name, values)
        if type(numbers) is not float and self.shape not in ((), numbers.shape):
            common_shape(**{f"the {type(self).__name__}": self._values()[0], name: numbers})
        return numbers

    # Each distribution defines these, and the rest follow.
    support: Callable[[], tuple[Floats, Floats]]
    mean: Callable[[], Floats]
    var: Callable[[], Floats]
    skewness: Callable[[], Floats]
    kurtosis: Callable[[], Floats]

    def std(self) -> Floats:
        """The standard deviation."""
        return plain(np.sqrt(self.var()))

    def stats(self, moments: str = "mv") -> Floats:
        """As in SciPy: those of the mean, variance, skewness and kurtosis whose initials are in `moments`."""
        methods = {"m": self.mean, "v": self.var, "s": self.skewness, "k": self.kurtosis}
        if not moments or set(moments) - set(methods):
            raise InputError(f'moments is {moments!r}. Give letters from "mvsk".')
        values = tuple(method() for initial, method in methods.items() if initial in moments)
        return values if len(values) > 1 else values[0]


def scipy_stats() -> ModuleType:
    """It takes most of a second to import, and only `to_scipy` needs it."""
    from scipy import stats

    return stats


def expectation(distribution: Batch, function: Callable[[FloatArray], ArrayLike]) -> Floats:
    """The mean of a function, by the tanh-sinh rule over the probability, which copes with steep ends."""
    step = 1 / 32
    t = (step * (np.arange(160) + 0.5)).reshape(-1, *[1] * len(distribution.shape))
    tail = 1 / (1 + np.exp(np.pi * np.sinh(t)))
    weights = np.concatenate([step * np.pi * np.cosh(t) * tail * (1 - tail)] * 2)
    values = np.concatenate([distribution.ppf(tail), distribution.isf(tail)])
    # Far nodes round to an end of the range, where the function may be infinite though its mean is not.
    low, high = distribution.support()
    values = np.clip(values, np.nextafter(low + 1e-300, high), np.nextafter(high - 1e-300, low))
    return plain((weights * np.broadcast_to(function(values), values.shape)).sum(axis=0))
