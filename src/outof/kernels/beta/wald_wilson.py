"""The two intervals that rest on a Gaussian: Wald's, and Wilson's from the score test."""

import functools

import numpy as np

from outof.checks import Floats, Numbers, Truths, are_counts
from outof.kernels.compiler.lanes import CHUNK, Work, layout, routine, settings, sweep
from outof.kernels.compiler.runner import Kernel
from outof.kernels.special.arithmetic import larger, swapped, where
from outof.kernels.special.normal import normal_quantile

SETTINGS = np.dtype([("z", float), ("wilson", float)])
WORK = layout("count total lower upper", CHUNK, settings=SETTINGS)


@functools.lru_cache(maxsize=64)
def score_settings(tail: float, wilson: bool) -> np.record:
    return settings(SETTINGS, z=normal_quantile(tail), wilson=wilson)


def expected_counts(
    k: Numbers, variance: Numbers, widening: Numbers, z: Numbers, wilson: Truths
) -> tuple[Numbers, Numbers]:
    """The limits, as expected counts. Wilson's smaller root comes from their product, so cannot cancel."""
    reach = z * np.sqrt(variance + where(wilson, z * z / 4.0, 0.0))
    outer = k + z * z / 2.0 + abs(reach)
    lower, upper = swapped(z < 0.0, k * k / larger(outer, 1e-300), outer / widening)
    return where(wilson, lower, k - reach), where(wilson, upper, k + reach)


def reaching_ends(k: Numbers, n: Numbers, lower: Numbers, upper: Numbers) -> tuple[Floats, Floats]:
    return where(k == 0.0, 0.0, lower), where(k == n, 1.0, upper)


def rate_limits(k: Numbers, n: Numbers, z: Numbers, wilson: Truths) -> tuple[Numbers, Numbers]:
    """For counts that may be fractional. With a total of 0 nothing is known, and the limits are 0 and 1."""
    cases = where(n > 0.0, n, 1.0)
    lower, upper = expected_counts(k, k * (n - k) / cases, 1.0 + z * z / cases, z, wilson)
    return reaching_ends(k, n, lower / cases, upper / cases)


@sweep
def _limits(lane: Work) -> Truths:
    """True where the counts are invalid."""
    lane.lower, lane.upper = rate_limits(lane.count, lane.total, lane.settings.z, lane.settings.wilson == 1.0)
    return ~are_counts(lane.count, lane.total)


@routine
def gaussian_limits(work: Work, size: int) -> int:
    return _limits(work, size)


score_limits = Kernel(gaussian_limits, WORK, "count total", "lower upper")
