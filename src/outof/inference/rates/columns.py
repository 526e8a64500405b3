"""Counts that come as a dataframe's columns: their gaps, and answers in the same form."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Protocol, TypeVar

import numpy as np
from numpy.typing import ArrayLike, NDArray

from outof.checks import FloatArray, Floats, Mask, Numbers, as_numbers, common_shape, require_aligned
from outof.distributions.batch import plain
from outof.errors import InputError
from outof.inference.rates.priors import PriorLike, as_prior, is_learned

Quotient = TypeVar("Quotient", covariant=True)


class Series(Protocol[Quotient]):
    """One of pandas or Polars. Its quotient is the type of such a Series of floats."""

    def __array__(self) -> NDArray[np.generic]: ...
    def __truediv__(self, other: float, /) -> Quotient: ...
    @property
    def to_frame(self) -> object: ...


def _library(values: object) -> str:
    """Asking the libraries themselves would import them."""
    if type(values) in (int, float, np.ndarray, list):
        return ""
    return "pandas" if hasattr(values, "iloc") else "polars" if hasattr(values, "fill_nan") else ""


def _as_numbers(name: str, values: Floats) -> Numbers:
    """With NaN for each of the ways in which a value can be missing."""
    if _library(values) == "pandas" and np.asarray(values).dtype == object:
        values = values.to_numpy(object, na_value=np.nan)
    return as_numbers(name, values)


def _has_gaps(values: Numbers) -> bool:
    if isinstance(values, float):
        return values != values
    return values.dtype.kind == "f" and bool(np.isnan(values.min(initial=0)))


def without_gaps(
    count: ArrayLike, size: ArrayLike | None, size_name: str, learning: bool
) -> tuple[Numbers, Numbers, Mask | None]:
    """The numbers, and where either is missing. Those places are filled, so errors keep their indexes."""
    k, n = _as_numbers("count", count), _as_numbers(size_name, size)
    if type(k) is not float:
        require_aligned(**{"count": count, size_name: size})
    if not (_has_gaps(k) or _has_gaps(n)):
        return k, n, None
    common_shape(**{"count": k, size_name: n})
    gaps = np.isnan(k) | np.isnan(n)
    # Every method and fixed prior takes 1 of 2, and a prior that is being learned takes nothing from 0 of 0.
    filler = 0.0 if learning else 1.0
    return plain(np.where(gaps, filler, k)), plain(np.where(gaps, 2 * filler, n)), gaps


def like(values: FloatArray, name: str, *given: Floats) -> Floats:
    """The values as a column like the first given one of their shape, if there is any."""
    for model in given:
        if (library := _library(model)) and model.shape == values.shape:
            if library == "polars":
                return type(model)(name, values, nan_to_null=True) if values.ndim == 1 else values
            labels = {"name": name} if values.ndim == 1 else {"columns": model.columns}
            return type(model)(values, index=model.index, copy=False, **labels)
    return values


def require_one_prior(prior: "PriorLike | None", *, for_exposure: bool) -> None:
    """An engine hands over its rows in batches of its own choosing, with which no array could line up."""
    if not is_learned(prior) and np.ndim(as_prior(prior, for_exposure).alpha):
        raise InputError("Inside a query, all rows share one prior. Give two numbers as its shapes.")


@contextmanager
def in_batches() -> Iterator[None]:
    """A place in such a batch would mislead, so within this block an error gives only the values."""
    try:
        yield
    except InputError as error:
        raise InputError(re.sub(r"^At index [^:]*: ", "In one row, ", str(error))) from None
