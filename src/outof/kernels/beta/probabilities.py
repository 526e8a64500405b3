"""The Beta's density and tail probabilities, and their logarithms, at any x."""

import numpy as np

from outof.checks import Numbers
from outof.kernels.beta.prefactor import (
    LIFT,
    POINTS,
    combine,
    deviance,
    find_peaks,
    find_prefactors,
    peak_parts,
)
from outof.kernels.beta.tails import find_tails
from outof.kernels.compiler.lanes import CHUNK, Lane, Work, copy, layout, routine, settings, sweep
from outof.kernels.compiler.runner import Kernel
from outof.kernels.special.arithmetic import clip, swapped, where
from outof.kernels.special.elementary import log, log1p, log_scaled, reduced, split, times_exp

SETTINGS = np.dtype([("upper", float), ("log", float), ("gamma", float)])
# By `[upper][log]`. With the second set, alpha and beta are a Gamma's shape and rate.
((PLAIN, LOG), (UPPER, LOG_UPPER)), GAMMA_SETTINGS = (
    [[settings(SETTINGS, upper=upper, log=log, gamma=gamma) for log in (0, 1)] for upper in (0, 1)]
    for gamma in (0, 1)
)
WORK = layout("alpha beta x result", CHUNK, block=layout("x unit result", points=POINTS), settings=SETTINGS)

# Between these, a standard Gamma's point has a Beta that stands for it (see `gamma`). Others give NaN.
NEAR, FAR = 1e-230, 1e75


@sweep
def _as_beta(lane: Work) -> None:
    """The second shape is a power of two, so that dividing by it is exact."""
    point = lane.points
    t = point.beta * lane.x
    b = ((((point.alpha + clip(t, 0.0, FAR) + 1.0).view(np.uint64) >> 52) + 71) << 52).view(np.float64)
    known = (t <= 0.0) | ((t >= NEAR) & (t <= FAR))
    lane.x, lane.unit = where(known, t / b, np.nan), point.beta / b
    point.beta = where(known, b, 1.0)


@sweep
def _in_units(lane: Work) -> None:
    lane.result = lane.result * lane.unit


@sweep
def _in_log_units(lane: Work) -> None:
    lane.result = lane.result + log(lane.unit)


@sweep
def keep_inside(lane: Work) -> None:
    """An x that is not strictly between 0 and 1 gets a harmless stand-in."""
    x = where((lane.x > 0.0) & (lane.x < 1.0), lane.x, 0.5)
    lane.points.x, lane.points.y = x, 1.0 - x


@routine
def _load(work: Work, start: int, size: int) -> int:
    """Take the block of points from `start` on, and return its length."""
    block = work.block
    n = min(size - start, len(block.x))
    copy(work.alpha[start:], block.points.alpha, n)
    copy(work.beta[start:], block.points.beta, n)
    copy(work.x[start:], block.x, n)
    if work.settings.gamma:
        _as_beta(block, n)
    keep_inside(block, n)
    return n


def _beyond(x: Lane, inside: Lane, from_zero: Numbers, from_one: Numbers) -> Lane:
    return where(x <= 0.0, from_zero, where(x >= 1.0, from_one, where(x == x, inside, np.nan)))


def _found_tail(point: Work) -> Lane:
    halved = (point.alpha == point.beta) & (point.x == 0.5)
    return where(halved, 0.5, point.prefactor * point.ratio)


@sweep
def _tail(lane: Work, upper: Lane) -> None:
    tail = _found_tail(lane.points)
    lane.result = _beyond(lane.x, where(lane.points.upper == upper, tail, 1.0 - tail), upper, 1.0 - upper)


@sweep
def _log_tail(lane: Work, upper: Lane) -> None:
    point = lane.points
    tail = _found_tail(point)
    direct = where(tail > 1e-300, log(tail), point.exponent + log(point.scale * point.ratio))
    ends = swapped(upper == 1.0, -np.inf, 0.0)
    lane.result = _beyond(lane.x, where(point.upper == upper, direct, log1p(-tail)), *ends)


@routine
def answer_tails(block: Work, n: int, upper: float, as_log: float) -> int:
    """From the block's `points`, which need their peaks, to its `result`. Returns how many failed."""
    failures = find_tails(block.points, n)
    if as_log:
        _log_tail(block, n, upper)
    else:
        _tail(block, n, upper)
    return failures


@routine
def beta_tails(work: Work, size: int) -> int:
    block, failures = work.block, 0
    for start in range(0, size, len(block.x)):
        n = _load(work, start, size)
        find_peaks(block.points, n)
        failures += answer_tails(block, n, work.settings.upper, work.settings.log)
        copy(block.result, work.result[start:], n)
    return failures


def _with_ends(lane: Work, inside: Lane, nothing: float, at_shape_one: Lane) -> Lane:
    """At an end the density is infinite, finite or nothing as that end's shape is below, at or above 1."""
    x = lane.x
    shape = where(x <= 0.0, lane.points.alpha, lane.points.beta)
    end = where(shape < 1.0, np.inf, where(shape == 1.0, at_shape_one, nothing))
    return _beyond(x, inside, where(x == 0.0, end, nothing), where(x == 1.0, end, nothing))


@sweep
def _density(lane: Work) -> None:
    point = lane.points
    fraction, k = split(point.x)
    inside = times_exp(point.scale / (fraction * point.y), point.exponent, -k)
    lane.result = _with_ends(lane, inside, 0.0, point.alpha * point.beta)


@sweep
def _log_density(lane: Work) -> None:
    point = lane.points
    fraction, k = split(point.x)
    rest, doublings = reduced(point.exponent)
    inside = rest + log_scaled(point.scale / (fraction * point.y), doublings - k)
    lane.result = _with_ends(lane, inside, -np.inf, log(point.alpha * point.beta))


@sweep
def _gamma_prefactor(point: Work) -> None:
    """Of the prefactor's three terms, the two with the vast second shape cancel."""
    top, bottom, square = peak_parts(point.alpha)
    lifted = point.x * point.beta * 2.0**LIFT
    nothing = 0.0 * lifted
    point.exponent, correction = combine(*deviance(point.alpha, lifted, nothing), nothing, nothing)
    point.scale = top * np.sqrt(square) / bottom * correction


@routine
def beta_densities(work: Work, size: int) -> int:
    block = work.block
    for start in range(0, size, len(block.x)):
        n = _load(work, start, size)
        if work.settings.gamma:
            _gamma_prefactor(block.points, n)
        else:
            find_peaks(block.points, n)
            find_prefactors(block.points, n)
        if work.settings.log:
            _log_density(block, n)
            if work.settings.gamma:
                _in_log_units(block, n)
        else:
            _density(block, n)
            if work.settings.gamma:
                _in_units(block, n)
        copy(block.result, work.result[start:], n)
    return 0


tails = Kernel(beta_tails, WORK, "alpha beta x", "result")
densities = Kernel(beta_densities, WORK, "alpha beta x", "result")
