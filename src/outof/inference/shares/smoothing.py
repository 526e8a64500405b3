"""Additive smoothing: counts to shares, none of which is 0."""

from collections.abc import Callable
from typing import Literal

import numpy as np

from outof.checks import FloatArray, as_numbers
from outof.distributions.categories import total_of
from outof.errors import InputError
from outof.inference.rates.priors import is_learned
from outof.inference.shares.count_matrices import Matrix, MatrixLike, as_matrix, entries, is_sparse
from outof.inference.shares.learning import learn_shares
from outof.inference.shares.priors import SharePrior, as_shapes
from outof.kernels.compiler.jobs import in_chunks
from outof.kernels.compiler.lanes import CHUNK

# Eight gigabytes.
MOST_CELLS = 10**9
# Up to this many categories, NumPy's loops are quicker down the columns than along the rows.
_FEW = 5


def smooth(counts: MatrixLike, prior: SharePrior = None, *, log: bool = False) -> FloatArray:
    """Additive (Laplace) smoothing: each row's posterior mean shares, or with `log` their logarithms.

    `counts` is one row or a matrix, dense or SciPy sparse, and may be fractional. The result is an array.
    `prior` is `"add-one"`, `"jeffreys"`, a number to add to every count, a shape for each category, a
    `Dirichlet`, or `"learn"` for `learn_shares(counts)`. Left out, it adds 2/K to each of K categories.
    """
    if not is_sparse(counts) and np.ndim(counts := as_numbers("counts", counts)) == 1:
        return smooth(np.asarray(counts)[None], prior, log=log)[0]
    matrix = as_matrix(counts, whole=False)
    rows, categories = matrix.shape
    if is_sparse(matrix) and rows * categories > MOST_CELLS:
        raise InputError(
            f"Smoothed counts have no zeros, so {rows:,} rows of {categories:,} would take "
            f"{rows * categories * 8e-9:,.0f} GB. Smooth some rows at a time, with one prior for all."
        )
    shapes = as_shapes(learn_shares(matrix) if is_learned(prior) else prior, categories)
    return (_of_sparse if is_sparse(matrix) else _of_dense)(matrix, shapes, log)


def _by_rows(fill: Callable[[slice], object], shares: FloatArray) -> None:
    in_chunks(fill, len(shares), max(2 * CHUNK // shares.shape[1], 1))


def _of_dense(matrix: FloatArray, shapes: FloatArray, log: bool) -> FloatArray:
    shares = np.empty(matrix.shape)

    order: Literal["C", "F"] = "F" if len(shapes) <= _FEW else "C"

    def fill(part: slice) -> None:
        block = np.add(matrix[part], shapes, out=shares[part], order=order)
        np.multiply(block, 1 / total_of(block), out=block, order=order)
        if log:
            np.log(block, out=block)

    _by_rows(fill, shares)
    return shares


def _of_sparse(matrix: Matrix, shapes: FloatArray, log: bool) -> FloatArray:
    """Every cell gets the share of a count of 0, and then those with counts get their own."""
    shares, found = np.empty(matrix.shape), entries(matrix)
    scale, row = 1 / (found.row_totals()[:, None] + shapes.sum()), found.rows()
    combine, of_row, of_column = (
        (np.add, np.log(scale), np.log(shapes)) if log else (np.multiply, scale, shapes)
    )
    _by_rows(lambda part: combine(of_row[part], of_column, out=shares[part]), shares)
    own = (found.counts + shapes[found.columns]) * scale[row, 0]
    shares[row, found.columns] = np.log(own) if log else own
    return shares
