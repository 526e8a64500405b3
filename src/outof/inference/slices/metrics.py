"""A classifier's metrics. Each is a share of some rows: every row is good, bad or outside it."""

from dataclasses import dataclass
from typing import Literal, TypeAlias

import numpy as np

from outof.checks import FloatArray, Integers, Mask, Numbers
from outof.distributions.beta import Beta
from outof.inference.rates.intervals import effective_interval

MetricName: TypeAlias = Literal["error", "precision", "recall", "fpr", "fnr", "f1"]
OUTSIDE, GOOD, BAD = range(3)
STATES = 3


@dataclass(frozen=True, slots=True)
class Metric:
    title: str
    # What a true negative, a false positive, a false negative and a true positive each are.
    states: tuple[int, int, int, int]
    higher_is_better: bool
    is_f1: bool = False

    def judge(self, is_event: Mask, is_predicted: Mask) -> Integers:
        """Each row's state."""
        return np.array(self.states, np.uint8).take(2 * is_event.view(np.uint8) + is_predicted)

    def fraction(self, good: FloatArray, bad: FloatArray) -> tuple[FloatArray, FloatArray]:
        """The metric's count and total. F1 counts a true positive twice."""
        good = 2 * good if self.is_f1 else good
        return good if self.higher_is_better else bad, good + bad

    def value(self, good: FloatArray, bad: FloatArray) -> FloatArray:
        return share(*self.fraction(good, bad))

    def limits(self, good: FloatArray, bad: FloatArray, level: float) -> tuple[FloatArray, FloatArray]:
        """As in `rates`, or NaN without rows. F1 is 2J / (1 + J), with J ~ Beta(tp + 1, fp + fn + 2)."""
        lower: Numbers
        upper: Numbers
        if self.is_f1:
            lower, upper = (2 * j / (1 + j) for j in Beta(good + 1, bad + 2).interval(level))
            lower, upper = np.where(good == 0, 0.0, lower), np.where(bad == 0, 1.0, upper)
        else:
            lower, upper = effective_interval(*self.fraction(good, bad), level=level)
        return np.where(good + bad > 0, lower, np.nan), np.where(good + bad > 0, upper, np.nan)


METRICS = {
    "error": Metric("error rate", (GOOD, BAD, BAD, GOOD), False),
    "precision": Metric("precision", (OUTSIDE, BAD, OUTSIDE, GOOD), True),
    "recall": Metric("recall", (OUTSIDE, OUTSIDE, BAD, GOOD), True),
    "fpr": Metric("false-positive rate", (GOOD, BAD, OUTSIDE, OUTSIDE), False),
    "fnr": Metric("false-negative rate", (OUTSIDE, OUTSIDE, BAD, GOOD), False),
    "f1": Metric("F1", (OUTSIDE, BAD, BAD, GOOD), True, is_f1=True),
}


def share(part: Numbers, whole: Numbers, otherwise: float = np.nan) -> FloatArray:
    """`part / whole`, or `otherwise` where the whole is nothing."""
    return np.divide(
        part, whole, out=np.full(np.broadcast(part, whole).shape, otherwise, float), where=whole > 0
    )
