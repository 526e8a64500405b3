"""Calibration: whether what was given a chance happens that often."""

from typing import NamedTuple

import numpy as np

from outof.checks import FloatArray, Integers, Mask
from outof.inference.metrics.shares import Figures, Sample
from outof.inference.testing.exact_tests import binomial_test
from outof.inference.testing.fdr import q_values
from outof.kernels.special.arithmetic import sums_by

BINS = 10


class Forecasts(NamedTuple):
    """Each element stands for so many `cases` that were given one chance and ended alike."""

    groups: int
    group: Integers
    chance: FloatArray
    happened: Mask
    cases: FloatArray
    cluster: Integers | None


class Calibration(NamedTuple):
    """An element for each group's bins that have cases. A bin holds its lower edge, and the last 1 too."""

    group: Integers
    bin: Integers
    figures: Figures
    expected: FloatArray
    p_value: FloatArray
    q_value: FloatArray


def calibration(forecasts: Forecasts, level: float) -> Calibration:
    """The test is the binomial one at a bin's mean chance, which Hoeffding showed is safe for unlike ones."""
    groups, group, chance, happened, cases, cluster = forecasts
    # A chance of 0.7 is a little less in single precision, and must not fall into the bin below.
    places = group * BINS + np.minimum((chance * BINS + 1e-6).astype(np.int64), BINS - 1)
    every = Sample.of_rows(places, groups * BINS, cases * happened, cases, cluster, level)
    filled = np.flatnonzero(every.total)
    sample = Sample(*(each[filled] for each in every))
    expected = np.minimum(sums_by(places, cases * chance, groups * BINS)[filled] / sample.total, 1)
    p_value = binomial_test(sample.effective_count, sample.effective_total, expected).p_value
    return Calibration(
        filled // BINS, filled % BINS, sample.figures(level), expected, p_value, q_values(p_value)
    )
