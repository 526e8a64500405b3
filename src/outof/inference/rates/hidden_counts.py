"""Counts that are only known to lie in a range (censored), or only seen from some size up (truncated)."""

from typing import NamedTuple

import numpy as np

from outof.checks import FloatArray, Integers, Mask, Numbers
from outof.distributions.beta import Beta
from outof.distributions.gamma import Gamma
from outof.distributions.mixture import Mixture
from outof.distributions.mixture_parts import runs
from outof.kernels.beta_binomial.marginal_likelihood import evidence
from outof.kernels.special.arithmetic import sums_by

# A wider range is summed at even steps. These stay below a Poisson deviation up to 800 hidden rows a group.
_MOST_POINTS = 128
# The chance of being published is one less a sum, so below this it would be mostly rounding.
_LEAST_CHANCE = 1e-6
# Events in an exposure are binomial in so many cases, to a double's precision.
_MANY_CASES = 2.0**80


class Bounds(NamedTuple):
    """Each group's count is from `least` to `most`. Below `floor`, the group would not be in the table."""

    least: FloatArray
    most: FloatArray
    floor: FloatArray

    @property
    def is_hidden(self) -> Mask:
        return self.least < self.most

    def of(self, rows: Integers | Mask | slice) -> "Bounds":
        return Bounds._make(values[rows] for values in self)


def bounded_evidence(bounds: Bounds, total: FloatArray, logit: Numbers, strength: Numbers) -> FloatArray:
    """As `evidence`: a Beta prior's log likelihood, up to a constant, from what is known of the counts."""
    prior = np.broadcast_arrays(total, logit, strength)
    logs = np.array(evidence(bounds.least, *prior)[0])
    if len(rows := np.flatnonzero(bounds.is_hidden)):
        logs[rows] = _log_chance(bounds.least[rows], bounds.most[rows], *(values[rows] for values in prior))
    if len(rows := np.flatnonzero(bounds.floor > 0)):
        unseen = _log_chance(np.zeros(len(rows)), bounds.floor[rows] - 1, *(values[rows] for values in prior))
        logs[rows] -= np.log(np.maximum(-np.expm1(unseen), 0) + _LEAST_CHANCE)
    return logs


def updated_within(belief: Mixture, bounds: Bounds, size: FloatArray) -> Mixture:
    """Takes the belief about each hidden group for its prior, and updates it by the range. The rest stay."""
    hidden, is_beta = np.flatnonzero(bounds.is_hidden), isinstance(belief.parts, Beta)
    if not len(hidden):
        return belief
    group, place = runs(belief.starts, belief.blends[hidden])
    part, count, log_weight = _points(bounds.least[hidden][group], bounds.most[hidden][group])
    group, place = group[part], place[part]
    alpha, beta, amount = (
        *(np.take(shape, place) for shape in (belief.parts.alpha, belief.parts.beta)),
        size[hidden][group],
    )
    total, second = (
        (amount, beta) if is_beta else (np.full(len(part), _MANY_CASES), beta / amount * _MANY_CASES)
    )
    log_weight += np.log(np.maximum(belief.weights[place], 1e-300))
    log_weight += _log_mass(count, total, np.log(alpha / second), alpha + second)
    weight = np.exp(log_weight - _log_sums(log_weight, group)[group])
    shapes = (
        np.append(belief.parts.alpha, alpha + count),
        np.append(belief.parts.beta, beta + (amount - count if is_beta else amount)),
    )
    blends = belief.blends.copy()
    blends[hidden] = len(belief.starts) - 1 + np.arange(len(hidden))
    starts = np.append(belief.starts, belief.starts[-1] + np.cumsum(np.bincount(group)))
    parts = Beta._of(*shapes) if is_beta else Gamma._of(*shapes)
    return Mixture(blends, starts, np.append(belief.weights, weight), parts)


def nearest_counts(bounds: Bounds, expected: FloatArray, strata: Integers | None = None) -> FloatArray:
    """The possible counts that come nearest to the expected, so that no test accuses a group of more.

    With `strata`, the expected counts are first scaled to add up to these very counts in each.
    """
    least, most, _ = bounds
    counts = (least + most) / 2
    if strata is None:
        return np.clip(expected, least, most)
    sizes = np.maximum(sums_by(strata, expected), 1e-300)
    # Each round moves toward the solution, and where most counts are hidden any point on the way will do.
    for _ in range(30):
        counts = np.clip(expected * (sums_by(strata, counts) / sizes)[strata], least, most)
    return counts


def _points(least: FloatArray, most: FloatArray) -> tuple[Integers, FloatArray, FloatArray]:
    """The counts in each range: whose each is, and the log of how many it stands for."""
    span = most - least + 1
    points = np.minimum(np.ceil(span), _MOST_POINTS).astype(np.intp)
    starts = np.append(0, np.cumsum(points))
    owner, place = runs(starts, np.arange(len(points)))
    step = (span / points)[owner]
    return owner, least[owner] + np.maximum((place - starts[owner] + 0.5) * step - 0.5, 0), np.log(step)


def _log_mass(count: FloatArray, total: FloatArray, logit: FloatArray, strength: FloatArray) -> FloatArray:
    """The beta-binomial's. That it is 1 / (total + 1) under the uniform prior gives the constant."""
    return evidence(count, total, logit, strength)[0] - evidence(count, total, 0.0, 2.0)[0] - np.log1p(total)


def _log_chance(least: FloatArray, most: FloatArray, *prior: FloatArray) -> FloatArray:
    owner, count, log_weight = _points(least, most)
    return _log_sums(log_weight + _log_mass(count, *(values[owner] for values in prior)), owner)


def _log_sums(logs: FloatArray, owner: Integers) -> FloatArray:
    top = np.maximum.reduceat(logs, np.flatnonzero(np.diff(owner, prepend=-1)))
    return top + np.log(sums_by(owner, np.exp(logs - top[owner])))
