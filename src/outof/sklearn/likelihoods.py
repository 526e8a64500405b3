"""How likely a row of counts is under each class's Dirichlet, less the terms that all classes share."""

import numpy as np
from scipy import sparse
from scipy.special import gammaln

from outof.checks import FloatArray, Integers
from outof.inference.shares.count_matrices import Entries, Matrix, entries, is_sparse


def class_counts(matrix: Matrix, classes: Integers, weights: FloatArray, size: int) -> FloatArray:
    """The weighted sums of each class's rows, with a row for each class."""
    rows, features = matrix.shape
    if not isinstance(matrix, np.ndarray) and size > 3:
        # Laid end to end, the classes are one long sparse row, whose repeats add up.
        lengths = np.diff(matrix.indptr)
        kind = np.int32 if max(size * features, matrix.nnz) < 2**31 else np.int64
        places = np.repeat(np.multiply(classes, features, dtype=kind), lengths) + matrix.indices
        values = matrix.data if (weights == 1).all() else matrix.data * np.repeat(weights, lengths)
        # Narrower whole numbers could overflow.
        values = values if values.dtype == np.int64 else values.astype(float, copy=False)
        sums = sparse.csr_array((values, places, np.array([0, len(places)], kind)), (1, size * features))
        return sums.toarray().astype(float, copy=False).reshape(size, features)
    members = np.zeros((rows, size))
    members[np.arange(rows), classes] = weights
    return np.ascontiguousarray((matrix.T @ members).T) if is_sparse(matrix) else members.T @ matrix


def _log_chance(alpha: FloatArray, count: FloatArray, predictive: bool) -> FloatArray:
    """Each sighting has the weight alpha, or under the full predictive one more than the last."""
    return gammaln(alpha + count) - gammaln(alpha) if predictive else count * np.log(alpha)


def burstiness(matrix: Matrix, alpha: FloatArray) -> FloatArray:
    """What the full predictive adds to each row's log likelihood under each class's mean shares."""
    found = entries(matrix)
    totals, strengths = found.row_totals()[:, None], alpha.sum(axis=1)
    added = _log_chance(strengths, totals, False) - _log_chance(strengths, totals, True)
    repeated = np.flatnonzero(found.counts != 1)
    rows, columns, counts = found.rows()[repeated], found.columns[repeated], found.counts[repeated]
    for at, shapes in enumerate(alpha):
        own = shapes[columns]
        gains = _log_chance(own, counts, True) - _log_chance(own, counts, False)
        added[:, at] += np.bincount(rows, gains, len(added))
    return added


def left_out(
    found: Entries,
    classes: Integers,
    weights: FloatArray,
    counts: FloatArray,
    prior: FloatArray,
    predictive: bool,
) -> FloatArray:
    """Each row's log likelihood under its own class, had that class been counted without it."""
    rows, totals, share = found.rows(), found.row_totals(), np.minimum(weights, 1)
    places = classes[rows], found.columns
    shapes = np.maximum(counts[places] - share[rows] * found.counts, 0) + prior[places]
    strengths = np.maximum(counts.sum(axis=1)[classes] - share * totals, 0) + prior.sum(axis=1)[classes]
    own = np.bincount(rows, _log_chance(shapes, found.counts, predictive), len(totals))
    return own - _log_chance(strengths, totals, predictive)
