"""Each model's mean score, with limits for its mean on all questions of the kind.

The question is the unit, however many attempts it had. The limits are Gaffke's: quantiles of the Bayesian
bootstrap after one more question that scored 0, for the lower limit, or 1, for the upper. Each is read off
the Beta with that mean and variance, and for passes and fails they are exactly Clopper and Pearson's.
"""

from typing import NamedTuple

import numpy as np

from outof.checks import FloatArray, Integers, Mask
from outof.distributions.beta import Beta
from outof.inference.rates.effective_counts import ClusterMoments, Moments, effective_counts
from outof.inference.slices.metrics import share


class Scores(NamedTuple):
    """A row for each model and a column for each question. `values` are 0 where there is no answer."""

    values: FloatArray
    answered: Mask
    # With a cluster's questions side by side, the first column of each cluster.
    starts: Integers | None = None

    def means(self) -> FloatArray:
        return share(self.values.sum(axis=1), self.answered.sum(axis=1))


def all_pass(passed: FloatArray, attempts: FloatArray, k: int) -> FloatArray:
    """The share of the ways to choose k of a question's attempts in which all passed, which is unbiased."""
    chance = np.ones(passed.shape)
    for drawn in range(k):
        chance *= share(np.maximum(passed - drawn, 0), attempts - drawn, 0)
    return chance


def any_pass(passed: FloatArray, attempts: FloatArray, k: int) -> FloatArray:
    return np.where(attempts > 0, 1 - all_pass(attempts - passed, attempts, k), 0.0)


def score_limits(scores: Scores, level: float) -> tuple[FloatArray, FloatArray]:
    """For models that each answered some question."""
    questions, mean = scores.answered.sum(axis=1).astype(float), scores.means()
    squares = np.einsum("ij,ij->i", scores.values, scores.values)
    variance = np.maximum(squares / questions - mean**2, 0)
    if scores.starts is not None:
        questions = _effective_questions(scores, scores.starts, questions, variance, level)

    def lower(mean: FloatArray) -> FloatArray:
        centre = mean * questions / (questions + 1)
        spread = (questions * (variance + (mean - centre) ** 2) + centre**2) / (questions + 1)
        return beta_lower_limit(centre, spread / (questions + 2), level)

    return lower(mean), 1 - lower(1 - mean)


def beta_lower_limit(mean: FloatArray, variance: FloatArray, level: float) -> FloatArray:
    """That of the Beta with these moments, or 0 where there is none."""
    strength = share(mean * (1 - mean), variance, 0) - 1
    # A smaller first shape puts any usual limit below 1e-1000.
    exists = (mean * strength > 1e-3) & (strength > 0)
    limits = np.zeros(mean.shape)
    limits[exists] = Beta((mean * strength)[exists], ((1 - mean) * strength)[exists]).ppf((1 - level) / 2)
    return limits


def _effective_questions(
    scores: Scores, starts: Integers, questions: FloatArray, variance: FloatArray, level: float
) -> FloatArray:
    """How many independent questions say as much, by the design effect that `rates` finds for clusters."""
    sums, sizes = (np.add.reduceat(each, starts, axis=1, dtype=float) for each in scores[:2])
    clusters = ClusterMoments(*(each.sum(axis=1) for each in ClusterMoments.of_clusters(sums, sizes)))
    mean = scores.means()
    # A score between 0 and 1 varies less than a pass or a fail, so it is worth more than one case.
    worth = np.where(variance > 1e-12, share(mean * (1 - mean), variance), 1)
    events, cases = mean * questions, worth * questions
    moments = Moments(events, questions, events / worth, questions / worth, cases)
    size = effective_counts(moments, clusters, level=max(level, 0.95)).size
    largest = clusters.size_by_size / questions
    effect = np.minimum(cases / size, largest)
    # Near 0 or 1 few clusters hold the rarer result, and they cannot show how it clusters. The effect then
    # moves towards that of whole clusters, as if one more had been seen that was all alike.
    holding = np.minimum(np.count_nonzero(sums, axis=1), np.count_nonzero(sizes - sums, axis=1))
    return questions / (effect + (largest - effect) * (1 - holding / clusters.clusters) / (1 + holding))
