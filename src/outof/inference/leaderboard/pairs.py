"""Every pair of models, compared on the questions that both answered.

A unit is a question, or a cluster of them. With passes and fails, the units on which one model alone is right
are its wins, and the test is McNemar's with the mid-p value. Other differences are summed into effective wins
and losses of one size, which have the same mean and variance when their signs are flipped at random.
"""

from typing import NamedTuple

import numpy as np

from outof.checks import FloatArray, Mask
from outof.distributions.beta import Beta
from outof.inference.experiments.units import student_inflation
from outof.inference.leaderboard.scores import Scores
from outof.inference.slices.metrics import share
from outof.inference.testing.fdr import q_values
from outof.kernels.special.normal import normal_quantile

# So many differences at a time stay in the processor's cache.
_BLOCK = 2**15
# Single precision holds every whole number up to this, at twice the speed.
_EXACT_IN_SINGLES = 2**24
# Scores that differ by less than this on average differ by rounding alone.
_ROUNDING = 1e-12


class Pairs(NamedTuple):
    """Square arrays, for the row's model against the column's. NaN is for a pair with no shared question."""

    questions: FloatArray
    wins: FloatArray
    losses: FloatArray
    difference: FloatArray
    lower: FloatArray
    upper: FloatArray
    p_better: FloatArray
    p_value: FloatArray
    q_value: FloatArray


class _Sums(NamedTuple):
    """Over each pair's units, with d the difference in a unit's summed scores and n its shared questions."""

    n: FloatArray
    d: FloatArray
    distance: FloatArray
    d_by_d: FloatArray
    d_by_n: FloatArray
    n_by_n: FloatArray


def compare_pairs(scores: Scores, level: float) -> Pairs:
    models = len(scores.values)
    first, second = np.triu_indices(models, 1)
    is_binary = scores.starts is None and bool(((scores.values == 0) | (scores.values == 1)).all())
    squares = _binary_sums(scores) if is_binary else _sums(scores)
    shared = squares.n[first, second] > 0
    first, second = first[shared], second[shared]
    sums = _Sums(*(each[first, second].astype(float) for each in squares))

    differs = sums.distance > _ROUNDING * sums.n
    sums = sums._replace(d=np.where(np.abs(sums.d) > _ROUNDING * sums.n, sums.d, 0.0))
    step = np.where(differs, share(sums.d_by_d, sums.distance), sums.n_by_n / sums.n)
    wins, losses = (differs * np.maximum(sums.distance + sign * sums.d, 0) / (2 * step) for sign in (1, -1))
    # The chance that the model behind is really ahead is also the one-sided mid-p value.
    behind = Beta(np.maximum(wins, losses) + 1, np.minimum(wins, losses) + 1).cdf(0.5)
    behind = np.where(sums.d == 0, 0.5, behind)
    p_value = np.minimum(2 * behind, 1)
    lower, upper = _limits(sums, step, p_value <= 1 - level, level)

    def square(own: FloatArray, mirrored: FloatArray, otherwise: float = np.nan) -> FloatArray:
        both = np.full((models, models), otherwise)
        both[first, second], both[second, first] = own, mirrored + 0.0
        return both

    difference, q_value = sums.d / sums.n, q_values(p_value)
    return Pairs(
        square(sums.n, sums.n, 0.0),
        square(wins, losses),
        square(losses, wins),
        square(difference, -difference),
        square(lower, -upper),
        square(upper, -lower),
        square(np.where(sums.d > 0, 1 - behind, behind), np.where(sums.d < 0, 1 - behind, behind)),
        square(p_value, p_value),
        square(q_value, q_value),
    )


def _limits(
    sums: _Sums, step: FloatArray, is_significant: Mask, level: float
) -> tuple[FloatArray, FloatArray]:
    """Bonett and Price's: the Gaussian limits after one more win and one more loss.

    Small differences may hide a rare large one, so for the limit further from 0 these are larger: a whole
    question, or for a cluster the geometric mean of the usual step and the whole cluster.
    """
    size = sums.n_by_n / sums.n
    total = sums.n + 2 * size
    centre, difference = sums.d / total, sums.d / sums.n
    squares = sums.d_by_d - 2 * centre * sums.d_by_n + centre**2 * (sums.n_by_n + 2 * size**2)
    inflation = np.ones(len(size))
    if (clustered := size > 1).any():
        # One cluster says nothing of how clusters differ.
        freedom = (sums.n / size - 1)[clustered]
        inflation[clustered] = np.where(freedom > 0, student_inflation(np.maximum(freedom, 1), level), np.inf)
    inward, outward = (
        normal_quantile((1 - level) / 2) * np.sqrt(inflation * (squares + 2 * extra)) / total
        for extra in (step**2, np.maximum(step * size, 1))
    )
    near, far = np.abs(centre) - inward, np.clip(np.abs(centre) + outward, np.abs(difference), 1)
    # At the margin the test decides whether 0 is inside, so that the two never disagree.
    near = np.where(is_significant, np.maximum(near, 0), np.clip(near, -1, 0))
    near = np.where(difference == 0, -far, near)
    return np.where(difference < 0, -far, near), np.where(difference < 0, 0.0 - near, far)


def _binary_sums(scores: Scores) -> _Sums:
    kind = np.float32 if scores.values.shape[1] <= _EXACT_IN_SINGLES else np.float64
    passed: FloatArray = scores.values.astype(kind)
    both = passed @ passed.T
    if scores.answered.all():
        shared, own = np.full(both.shape, float(passed.shape[1])), both.diagonal()[:, None]
    else:
        answered: FloatArray = scores.answered.astype(kind)
        shared, own = answered @ answered.T, passed @ answered.T
    wins = own - both
    net, discordant = wins - wins.T, wins + wins.T
    return _Sums(shared, net, discordant, discordant, net, shared)


def _sums(scores: Scores) -> _Sums:
    """Only the upper triangles are filled."""
    values, answered, starts = scores
    sizes, is_complete = np.ones(values.shape[1]), bool(answered.all())
    if is_complete and starts is not None:
        values, sizes = np.add.reduceat(values, starts, axis=1), np.add.reduceat(sizes, starts)
    models, ones = len(values), np.ones(values.shape[1] if starts is None else len(starts))
    sums, rows = np.zeros((len(_Sums._fields), models, models)), max(_BLOCK // values.shape[1], 1)
    if is_complete:
        sums[0], sums[5] = sizes.sum(), sizes @ sizes
    for start in range(1, models, rows):
        others = slice(start, start + rows)
        for model in range(min(start + rows, models) - 1):
            d, found = values[model] - values[others], sums[:, model, others]
            if not is_complete:
                sizes = (answered[model] & answered[others]).astype(float)
                d *= sizes
                if starts is not None:
                    d, sizes = (np.add.reduceat(each, starts, axis=1) for each in (d, sizes))
                found[0], found[5] = sizes @ ones, np.vecdot(sizes, sizes)
            found[1], found[3] = d @ ones, np.vecdot(d, d)
            found[4] = found[1] if starts is None else np.vecdot(d, sizes)
            found[2] = np.abs(d, out=d) @ ones
    return _Sums(*sums)
