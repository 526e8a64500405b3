"""Matrices of counts, dense or sparse, with a row for each group and a column for each category."""

from typing import TYPE_CHECKING, NamedTuple, TypeAlias, TypeGuard

import numpy as np
from numpy.typing import ArrayLike

from outof.checks import LARGEST_COUNT, FloatArray, Integers, as_numbers, is_count, is_within
from outof.errors import InputError

if TYPE_CHECKING:
    from scipy.sparse import csr_array, sparray, spmatrix

MatrixLike: TypeAlias = "ArrayLike | sparray | spmatrix"
Matrix: TypeAlias = "FloatArray | csr_array"


class Entries(NamedTuple):
    """The counts other than 0, row after row. Row i runs from `starts[i]` to `starts[i + 1]`."""

    counts: FloatArray
    columns: Integers
    starts: Integers
    categories: int

    def row_totals(self) -> FloatArray:
        totals, filled = np.zeros(len(self.starts) - 1), np.flatnonzero(np.diff(self.starts))
        totals[filled] = np.add.reduceat(self.counts, self.starts[filled], dtype=float)
        return totals

    def rows(self) -> Integers:
        return np.repeat(np.arange(len(self.starts) - 1), np.diff(self.starts))


def is_sparse(counts: object) -> TypeGuard["csr_array"]:
    """Asking SciPy would import it."""
    return hasattr(counts, "tocsr")


def as_matrix(counts: MatrixLike, *, whole: bool) -> Matrix:
    """An array, or a compressed sparse matrix without repeats or zeros, checked to hold counts."""
    matrix = counts.tocsr() if is_sparse(counts) else as_numbers("counts", counts)
    if np.ndim(matrix) != 2 or matrix.shape[1] < 2:
        raise InputError(
            f"counts has shape {np.shape(matrix)}. Give a row for each group, and a column for each of two "
            "or more categories."
        )
    if is_sparse(matrix) and not (matrix.has_canonical_format and matrix.data.all()):
        matrix = matrix.copy()
        matrix.sum_duplicates()
        matrix.eliminate_zeros()
    values = matrix.data if is_sparse(matrix) else matrix
    in_range = is_within(values, 0, LARGEST_COUNT)
    if not in_range or (whole and values.dtype.kind == "f" and not np.array_equal(np.floor(values), values)):
        found = entries(matrix)
        at = np.argmin(is_count(found.counts if whole else np.floor(found.counts)))
        raise InputError(
            f"counts is {found.counts[at]:.15g} in row {found.rows()[at]}, column {found.columns[at]}. "
            f"Give {'whole ' * whole}numbers from 0 to 2^53 - 1."
        )
    return matrix


def entries(matrix: Matrix) -> Entries:
    rows, categories = matrix.shape
    if is_sparse(matrix):
        return Entries(matrix.data, matrix.indices, matrix.indptr, categories)
    places = np.flatnonzero(matrix != 0)
    starts = np.searchsorted(places, categories * np.arange(rows + 1))
    return Entries(matrix.ravel()[places], places % categories, starts, categories)
