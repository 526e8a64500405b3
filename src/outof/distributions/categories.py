"""What the distributions over several categories share. The categories lie along the last axis."""

from collections.abc import Callable, Sequence
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from outof.checks import FloatArray, Index, Numbers, as_floats, as_shape, common_shape
from outof.distributions.batch import Batch, Parameters, frozen
from outof.errors import InputError
from outof.kernels.special.arithmetic import anywhere

# Up to this many categories, adding whole columns is several times quicker than NumPy's sum along rows.
FEW = 8


def as_category_shapes(alpha: ArrayLike) -> FloatArray:
    shapes = as_shape("alpha", alpha)
    if np.ndim(shapes) == 0 or shapes.shape[-1] < 2:
        raise InputError("alpha needs a shape for each of two or more categories, along its last axis.")
    return shapes


def total_of(values: FloatArray) -> FloatArray:
    """The sum over the categories, kept as an axis of length 1."""
    if values.shape[-1] > FEW or values.size < 1000:
        return np.add.reduce(values, axis=-1, keepdims=True)
    return sum((values[..., k] for k in range(1, values.shape[-1])), values[..., 0])[..., None]


def others_of(values: FloatArray) -> FloatArray:
    """For each category the sum of the others, which keeps its digits beside one that dwarfs them."""
    if values.shape[-1] == 2:
        return values[..., ::-1]
    total = total_of(values)
    dominant, others = values > 0.75 * total, total - values
    return np.where(dominant, total_of(values * ~dominant), others) if anywhere(dominant) else others


def merged(values: FloatArray, groups: Sequence[ArrayLike]) -> FloatArray:
    """The categories of each group added up, in the place of the group's first."""
    count = values.shape[-1]
    if len(groups) == 1 and np.iterable(groups[0]) and all(map(np.iterable, groups[0])):
        groups = list(groups[0])
    home, named = np.arange(count), np.zeros(count, int)
    for group in groups:
        members = np.asarray(group)
        if (
            members.ndim != 1
            or members.dtype.kind not in "iu"
            or np.any((members < -count) | (members >= count))
        ):
            raise InputError(
                f"Cannot merge {group!r}. Give lists of the categories' positions, from 0 to {count - 1}, "
                "as in merge([0, 1])."
            )
        home[members] = (members % count).min()
        np.add.at(named, members, 1)
    if named.max() > 1:
        raise InputError(f"Category {named.argmax()} is named twice. Each can be merged once.")
    order = np.argsort(home, kind="stable")
    starts = np.flatnonzero(np.diff(home[order], prepend=-1))
    if len(starts) < 2:
        raise InputError("Merging must leave at least two categories.")
    return np.add.reduceat(values[..., order], starts, axis=-1)


class Categories(Parameters):
    """The base of distributions whose last field, `alpha`, has one more axis than the array of them."""

    __slots__ = ()
    alpha: FloatArray

    def _set(self, *values: Numbers) -> Self:
        *others, last = values
        alpha = np.asarray(last)
        shape = common_shape(**dict(zip(self.__match_args__, [*others, alpha[..., 0]], strict=True)))
        fields = [frozen(value, shape) if shape else float(value) for value in others]
        fields.append(frozen(alpha, (*shape, alpha.shape[-1])))
        for name, value in zip(self.__match_args__, fields, strict=True):
            object.__setattr__(self, name, value)
        return self

    @property
    def shape(self) -> tuple[int, ...]:
        """The shape of the array of distributions, without the categories: `()` for a single one."""
        return self.alpha.shape[:-1]

    @property
    def categories(self) -> int:
        """How many categories there are."""
        return int(self.alpha.shape[-1])

    def __getitem__(self, index: Index | tuple[Index, ...]) -> Self:
        if not self.shape:
            raise TypeError(
                f"A single {type(self).__name__} cannot be indexed. For a category, use marginals()."
            )
        others = map(np.asarray, self._values()[:-1])
        leading = index if isinstance(index, tuple) else (index,)
        return self._of(*(value[index] for value in others), self.alpha[(*leading, slice(None))])

    def __hash__(self) -> int:
        return hash(
            (type(self), self.alpha.shape, *(np.asarray(value).tobytes() for value in self._values()))
        )

    def _per_category(self, name: str, values: ArrayLike) -> FloatArray:
        """A method's argument, checked to have a number for each category and to line up with the array."""
        numbers = as_floats(name, values)
        if np.shape(numbers)[-1:] != (self.categories,):
            raise InputError(
                f"{name} has shape {np.shape(numbers)}, but there are {self.categories} categories. "
                "Give a value for each, along the last axis."
            )
        if self.alpha.ndim > 1:
            common_shape(**{f"the {type(self).__name__}": self.alpha, name: numbers})
        return numbers

    # Each distribution defines these, and the rest follow.
    marginals: Callable[[], Batch]
    # From the sum of the shapes: the factor between a variance and m (1 - m), where m is the mean share.
    _dispersion: Callable[[FloatArray], FloatArray]

    def var(self) -> FloatArray:
        """Each category's variance."""
        strength = total_of(self.alpha)
        return self.alpha / strength * others_of(self.alpha) * (self._dispersion(strength) / strength)

    def std(self) -> FloatArray:
        """Each category's standard deviation."""
        return np.sqrt(self.var())

    def cov(self) -> FloatArray:
        """The categories' covariances, along the last two axes. What one gains, the others lose."""
        strength, count = total_of(self.alpha), self.categories
        means = self.alpha / strength
        matrix = np.einsum("...i,...j->...ij", means, means)
        cells = matrix.reshape(*self.shape, count * count)
        cells *= -self._dispersion(strength)
        cells[..., :: count + 1] = self.var()
        return cells.reshape(matrix.shape)

    def interval(self, level: ArrayLike = 0.95) -> tuple[FloatArray, FloatArray]:
        """Equal-tailed limits for each category, each of which holds with probability `level`."""
        return self.marginals().interval(level)
