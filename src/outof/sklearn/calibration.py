"""One factor on every class's score, chosen so that rows left out of the counts get honest probabilities.

Naive Bayes takes a row's words for separate evidence, so it is too sure; add-one smoothing can also make it
too timid. A common factor corrects either, and never changes which class is likeliest.
"""

from typing import NamedTuple

import numpy as np

from outof.checks import FloatArray

# The factor is learned from at most this many rows, which fixes it to within several percent.
ROWS = 1024
# And from about this many of their counts, so that long rows do not make it the larger part of a fit.
ENTRIES, FEWEST_ROWS = 16_384, 256
MOST_ROUNDS, TOLERANCE = 50, 1e-2


class Margins(NamedTuple):
    """For each class and each of some rows, its score less that of the row's own class."""

    gaps: FloatArray
    weights: FloatArray

    def after(self, earlier: "Margins") -> "Margins":
        """With the latest of the earlier rows, which were judged on the most counts."""
        return Margins(
            *(np.concatenate(pair, axis=-1)[..., -ROWS:] for pair in zip(earlier, self, strict=True))
        )


def softmax(scores: FloatArray, *, log: bool = False) -> FloatArray:
    """Probabilities along the first axis, along which NumPy adds and compares quickest."""
    scores = scores - scores.max(axis=0)
    odds = np.exp(scores)
    return scores - np.log(odds.sum(axis=0)) if log else np.divide(odds, odds.sum(axis=0), out=odds)


def sharpness(margins: Margins) -> float:
    """The factor with the least log loss, by Newton's method on its logarithm.

    That has a standard normal prior, so a few rows leave the factor near 1.
    """
    gaps, weights = margins
    logarithm, stride, last = 0.0, 1.0, 0.0
    for _ in range(MOST_ROUNDS):
        scores = gaps * np.exp(logarithm)
        weighted = softmax(scores) * scores
        mean = weighted.sum(axis=0)
        slope = weights @ mean + logarithm
        bend = weights @ ((weighted * scores).sum(axis=0) - mean * mean) + 1
        stride /= 2 if slope * last < 0 else 1
        step, last = float(np.clip(-slope / (bend + max(weights @ mean, 0)), -stride, stride)), slope
        logarithm += step
        if abs(step) < TOLERANCE:
            break
    return float(np.exp(logarithm))
