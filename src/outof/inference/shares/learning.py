"""The Dirichlet under which rows of counts are likeliest.

With s the sum of the shapes, the maximum has pull(alpha_k; column k's counts) = pull(s; the rows' totals) for
every k, where pull(a; counts) is the sum of digamma(a + count) - digamma(a). The logarithm of a pull is
nearly a straight line in log a, so Newton's method takes few steps there. Each costs one pass over the
distinct counts of each column.
"""

from typing import NamedTuple

import numpy as np

from outof.checks import FloatArray, Integers, unconverged
from outof.distributions.dirichlet import Dirichlet
from outof.errors import InputError
from outof.inference.shares.count_matrices import Entries, MatrixLike, as_matrix, entries
from outof.kernels.special.arithmetic import sums_by
from outof.kernels.special.gamma_functions import rests
from outof.notes import note

MOST_ROUNDS = 300
# Newton's method doubles the digits, so a step this small leaves about 1e-12.
TOLERANCE = 1e-6
# The longest step in the logarithm of the strength.
STRIDE = 2.0


class _Tallies(NamedTuple):
    """Distinct counts, the column that each is in, and how many rows have it."""

    column: Integers
    counts: FloatArray
    rows: FloatArray


def learn_shares(counts: MatrixLike) -> Dirichlet:
    """Fit a Dirichlet-multinomial by maximum likelihood, for a `Dirichlet` to pass as `prior=` or `update`.

    `counts` has a row for each group and a column for each category, and may be SciPy sparse. Where the
    likelihood has no finite maximum, as with a category never seen or rows that differ only by chance, the
    answer is finite and a `Note` explains it.
    """
    return Dirichlet(fit_to_counts(entries(as_matrix(counts, whole=True))))


def fit_to_counts(found: Entries) -> FloatArray:
    """The shapes, for counts that are checked already and may be fractional."""
    if not len(found.counts):
        raise InputError("Every count is 0, so there is nothing to learn a prior from.")
    totals = found.row_totals()
    totals = totals[totals > 0]
    own = _tally(found.columns, found.counts, found.categories)
    sums = sums_by(own.column, own.counts * own.rows, found.categories)
    seen = sums > 0
    own, sums = own._replace(column=(np.cumsum(seen) - 1)[own.column]), sums[seen]
    sizes = _tally(np.zeros(len(totals), np.intp), totals, 1)
    tallies = _Tallies(
        np.append(own.column, sizes.column + len(sums)),
        np.append(own.counts, sizes.counts),
        np.append(own.rows, sizes.rows),
    )
    cases = totals.sum()
    weakest, strongest = min(0.5 / len(totals), cases), max(cases, 2.0)
    if totals.max() <= 1:
        shapes = 2 * sums / cases
        message = "No row has two cases, so nothing shows how rows differ. The prior's strength was set to 2."
        note("strength_unknown", message)
    else:
        shapes, strength = sums, strongest
        if len(sums) > 1:
            guess = np.clip(_by_moments(own, sums, totals), weakest, strongest)
            shapes, strength = _maximise(tallies, sums / cases, guess, weakest, strongest)
        if strength == strongest:
            note(
                "strength_capped",
                "The rows differ no more than chance would make them, so the likelihood hardly limits the "
                "prior's strength. It was set to the number of cases, {strength:,.12g}, which is what their "
                "shares rest on.",
                strength=float(strength),
            )
        elif strength == weakest:
            note(
                "strength_floored",
                "The rows hardly ever mix categories, which points to a prior of no strength. It was set to "
                "{strength:.3g}, as if half a row had mixed them.",
                strength=float(strength),
            )
    alpha = np.empty(found.categories)
    alpha[seen] = shapes
    if unseen := np.count_nonzero(~seen):
        # A category seen once has the shape 1 / pull. Good and Turing's rule caps the unseen ones' sum.
        sightings = min(0.5, max(int(np.count_nonzero(sums <= 1)), 1) / int(unseen))
        alpha[~seen] = sightings / _digamma_sums(sizes, shapes.sum(keepdims=True))[0][0]
        note(
            "unseen_categories",
            "{unseen:,} of {categories:,} categories never occur, so the likelihood would give them shapes "
            "of 0. Each was given {share:.3g} of the shape of a category seen once.",
            unseen=int(unseen),
            categories=len(seen),
            share=sightings,
        )
    return alpha


def _tally(columns: Integers, counts: FloatArray, categories: int) -> _Tallies:
    whole = counts.astype(np.int64, copy=False)
    span = int(whole.max()) + 1
    if span * categories >= 2**62 or not (counts.dtype.kind != "f" or np.array_equal(whole, counts)):
        return _Tallies(columns, counts.astype(float), np.ones(len(counts)))
    keys = np.multiply(whole, categories)
    keys += columns
    if span * categories <= 4 * len(keys):
        rows = np.bincount(keys)
        keys = np.flatnonzero(rows)
        rows = rows[keys]
    else:
        keys, rows = np.unique(keys, return_counts=True)
    return _Tallies(keys % categories, (keys // categories).astype(float), rows.astype(float))


def _by_moments(own: _Tallies, sums: FloatArray, totals: FloatArray) -> float:
    """The strength, from how often two cases of one row are of one category."""
    pairs = (totals * np.maximum(totals - 1, 0)).sum()
    alike = (own.rows * own.counts * np.maximum(own.counts - 1, 0)).sum() / pairs
    by_chance = ((sums / sums.sum()) ** 2).sum()
    return float((1 - alike) / max(alike - by_chance, 1e-4 * by_chance))


def _digamma_sums(tallies: _Tallies, shapes: FloatArray) -> tuple[FloatArray, FloatArray]:
    """Each column's pull, and minus the slope of its logarithm in the logarithm of the shape."""
    column, count, rows = tallies
    a, size = shapes[column], len(shapes)
    first, second = rests(np.concatenate([shapes, a + count]))[1:]
    pull = sums_by(column, rows * (np.log1p(count / a) + (first[column] - first[size:])), size)
    bend = sums_by(column, rows * (count / (a + count) + a * (second[column] - second[size:])), size)
    return pull, bend / pull


def _maximise(
    tallies: _Tallies, means: FloatArray, strength: float, weakest: float, strongest: float
) -> tuple[FloatArray, float]:
    """The last column of `tallies` holds the rows' totals."""
    stride, last = STRIDE, 0.0
    for _ in range(MOST_ROUNDS):
        pull, slope = _digamma_sums(tallies, strength * np.append(means, 1.0))
        gaps, weights = np.log(pull[:-1] / pull[-1]), means / slope[:-1]
        gap = weights @ gaps / weights.sum()
        moves = (gaps - gap) / slope[:-1]
        bend = 1 / weights.sum() - slope[-1]
        # The pull on the strength can be trusted only once it stands clear of the means' own error.
        if abs(gap) < means @ moves**2:
            step = 0.0
        elif abs(gap) < bend * stride:
            step = gap / bend
        else:
            stride /= 2 if gap * last < 0 else 1
            step = np.copysign(stride, gap)
        stronger = float(np.clip(strength * np.exp(step), weakest, strongest))
        step, strength, last = np.log(stronger / strength), stronger, step or last
        moves += step * (weights / (means * weights.sum()) - 1)
        means = means * np.exp(np.clip(moves, -STRIDE, STRIDE))
        means /= means.sum()
        # With huge counts and a strong prior, the likelihood is flat to within rounding.
        settled = abs(step) < TOLERANCE or abs(gap) < 1e-15
        if settled and abs(moves).max() < TOLERANCE:
            return strength * means, strength
    raise unconverged("The fit")
