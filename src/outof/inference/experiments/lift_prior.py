"""How large real lifts are, learned from many comparisons: empirical Bayes, against the winner's curse.

The log of the ratio of two rates has a prior that mixes normal distributions of several widths around zero,
as in Stephens' adaptive shrinkage. Most changes do little and a few do much, which one normal cannot say.
"""

from typing import NamedTuple

import numpy as np

from outof.checks import FloatArray
from outof.inference.experiments.pairs import Pairs
from outof.kernels.roots import bisect
from outof.kernels.special.normal import normal_cdf, normal_quantile

# Standard deviations of the log ratio, from lifts too small to see to those of several times.
SCALES = 0.0025 * 2.0 ** np.arange(10)
# More rounds only trade weight among scales that the counts cannot tell apart. A sample settles the others.
_ROUNDS, _MOST_FITTED = 500, 20_000
# Halvings that settle a limit to 1e-10 of the widest posterior.
_HALVINGS = 34


class Shrunk(NamedTuple):
    """Each lift's posterior. `kept` is its variance on the log scale, as a share of that of the counts."""

    lift: FloatArray
    lower: FloatArray
    upper: FloatArray
    above: FloatArray
    below: FloatArray
    kept: FloatArray


def _log_ratios(pairs: Pairs) -> tuple[FloatArray, FloatArray]:
    """Each estimate and its variance. One event is shared by size, which leaves equal rates equal."""
    added = pairs.size / pairs.size.sum(axis=0)
    count, size = pairs.count + added, pairs.size + 2 * added * pairs.whole
    wald = (1 / count - pairs.whole / size).sum(axis=0)
    score = (size.sum(axis=0) / count.sum(axis=0) - pairs.whole) * (1 / size).sum(axis=0)
    # Wald's variance grows with the gap, and takes real lifts for noise. The likelihood ratio has a third
    # of it. On halves of the Upworthy archive that still shrank a tenth too much, and a fifth did not.
    return -np.diff(np.log(count / size), axis=0)[0], (wald + 4 * score) / 5


def _likelihoods(estimate: FloatArray, variance: FloatArray, scales: FloatArray) -> FloatArray:
    """A row for each scale, over the largest in each column."""
    spread = variance + scales[:, None] ** 2
    logs = -(np.log(spread) + estimate**2 / spread) / 2
    return np.exp(np.maximum(logs - logs.max(axis=0), -200))


def learn_lifts(pairs: Pairs) -> dict[float, float]:
    """The weight of each scale, by expectation-maximisation, to the three digits with which it is kept."""
    step = -(-pairs.count.shape[1] // _MOST_FITTED)
    estimate, variance = (values[::step] for values in _log_ratios(pairs))
    likelihoods, weights = _likelihoods(estimate, variance, SCALES), np.full(len(SCALES), 1 / len(SCALES))
    for _ in range(_ROUNDS):
        # One more comparison, shared among the scales, rules out none that the archive happens to lack.
        weights = weights * (likelihoods @ (1 / (weights @ likelihoods))) + 1 / len(SCALES)
        weights /= weights.sum()
    return {float(scale): float(f"{weight:.3g}") for scale, weight in zip(SCALES, weights, strict=True)}


def shrink(pairs: Pairs, prior: dict[float, float], level: float) -> Shrunk:
    (estimate, variance), (scales, weights) = _log_ratios(pairs), np.array(list(prior.items())).T
    shares = weights[:, None] * _likelihoods(estimate, variance, scales)
    shares /= shares.sum(axis=0)
    trust = scales[:, None] ** 2 / (variance + scales[:, None] ** 2)
    means, deviations, tail = trust * estimate, np.sqrt(trust * variance), (1 - level) / 2

    def below(x: FloatArray | float, sign: int) -> FloatArray:
        return (shares * normal_cdf((x - sign * means) / deviations)).sum(axis=0)

    def lower_limit(sign: int) -> FloatArray:
        """Of the log ratio times `sign`. A mixture's quantile lies among those of its parts."""
        own = sign * means - normal_quantile(tail) * deviations
        low, high = bisect(lambda x: below(x, sign) > tail, own.min(axis=0), own.max(axis=0), _HALVINGS)
        return (low + high) / 2

    centre = (shares * means).sum(axis=0)
    return Shrunk(
        np.expm1(centre),
        np.expm1(lower_limit(1)),
        np.expm1(-lower_limit(-1)),
        below(0.0, -1),
        below(0.0, 1),
        (shares * (deviations**2 + (means - centre) ** 2)).sum(axis=0) / variance,
    )
