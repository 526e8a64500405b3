"""The questions that tell two models apart, when both answer each of them so many times."""

import numpy as np

from outof.checks import FloatArray, Numbers
from outof.kernels.special.normal import normal_quantile, normal_quantiles


def questions_needed(
    rate: FloatArray,
    other: FloatArray,
    attempts: Numbers,
    similarity: Numbers,
    consistency: Numbers,
    level: float,
    power: Numbers,
) -> FloatArray:
    """Connor's size for McNemar's test, with Miller's variance for a question's mean over its attempts.

    `similarity` is the correlation between two models' results on a question, and `consistency` that between
    two attempts of one model. More attempts shrink only the part of the variance that neither explains.
    """
    own, theirs = rate * (1 - rate), other * (1 - other)
    # However alike two models are, the weaker passes no more often than it does.
    shared = np.minimum(similarity * np.sqrt(own * theirs), np.minimum(rate, other) - rate * other)
    variance = np.maximum((own + theirs) * (consistency + (1 - consistency) / attempts) - 2 * shared, 0)
    gap, for_power = np.abs(other - rate), -normal_quantiles(power)
    reach = normal_quantile((1 - level) / 2) * np.sqrt(variance + gap**2) + for_power * np.sqrt(variance)
    # Even a model that wins every question needs this many before its mid-p value, 2^-n, is small enough.
    return np.ceil(np.maximum((np.maximum(reach, 0) / gap) ** 2, -np.log2(1 - level)))
