"""Logistic or Poisson regression with an effect for each group, by Newton's method.

The groups' effects are fixed, not drawn from a distribution, so the coefficients rest only on comparisons
within groups. In a logistic model that inflates them, by a quarter in groups of five. Cox and Reid's
adjustment of the profile likelihood takes out nearly all of that. Weak normal priors keep the coefficients
finite and unique under separation and collinearity.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from outof.checks import FloatArray, Integers, unconverged
from outof.errors import InputError
from outof.inference.adjustment.design import Design
from outof.kernels.roots import safeguard
from outof.kernels.special.arithmetic import sums_by

# The prior deviation of a slope, in log odds per deviation of its number, and the first guess at that of a
# category's levels. Real risk factors are far weaker, so the data outweigh these from a few events on.
SLOPE_DEVIATION, LEVEL_DEVIATION = 5.0, 2.5
# The last step is shorter than the root of this many standard errors, and leaves a far smaller error.
_TOLERANCE = 1e-2
_MOST_ROUNDS, _MOST_HALVINGS, _LONGEST_STEP = 300, 40, 3.0
# The levels' spread is learned in the first rounds, and then held so that the search must end.
_LEARNING_ROUNDS = 12


@dataclass(frozen=True, slots=True)
class Outcomes:
    """Each row's events, out of its cases or in its exposure."""

    events: FloatArray
    size: FloatArray
    exposure: bool

    def rate(self, score: FloatArray) -> FloatArray:
        """From log odds, or for exposures from the log of the rate."""
        odds = np.exp(np.clip(score, -300, 300))
        return odds if self.exposure else np.divide(odds, 1 + odds, out=odds)

    def score(self, events: FloatArray, size: FloatArray) -> FloatArray:
        """The inverse of `rate`. It is finite even without events."""
        others = size if self.exposure else size - events
        return np.log(np.maximum(events, 1e-300)) - np.log(np.maximum(others, 1e-300))

    def variance(self, rate: FloatArray) -> FloatArray:
        return self.size * rate if self.exposure else self.size * rate * (1 - rate)

    def log_likelihood(self, score: FloatArray) -> float:
        if self.exposure:
            return float(self.events @ score - self.size @ self.rate(score))
        softplus = np.maximum(np.log1p(np.exp(np.minimum(score, 300))), score)
        return float(self.events @ score - self.size @ softplus)

    def intercepts(self, score: FloatArray, strata: Integers) -> FloatArray:
        """What to add to the scores in each stratum, so that its expected events add up to the observed."""
        events, size = sums_by(strata, self.events), sums_by(strata, self.size)
        target = self.score(events, size)
        live = (events > 0) & (self.exposure | (events < size))
        reach = np.abs(score).max() + 1
        shift, low, high = (
            np.where(live, target, (1e3 + reach) * np.sign(target - 1e-9)),
            target - reach,
            target + reach,
        )
        for attempt in range(_MOST_ROUNDS):
            rate = self.rate(score + shift[strata])
            expected, slope = sums_by(strata, self.size * rate), sums_by(strata, self.variance(rate))
            gap = np.where(live, target - self.score(expected, size), 0)
            is_done = (np.abs(gap) < 1e-11) | (high - low < 1e-14 * (reach + 100))
            if is_done.all():
                return shift
            with np.errstate(all="ignore"):
                proposed = shift + gap * expected * (1 if self.exposure else 1 - expected / size) / slope
            low, high, trusted = safeguard(shift, proposed, gap > 0, low, high, attempt)
            shift = np.where(is_done, shift, np.where(trusted, proposed, (low + high) / 2))
        raise unconverged("Scaling the expected counts")


class Fit(NamedTuple):
    """The coefficients with their covariance and prior precisions, and each case's score with its group's."""

    coefficients: FloatArray
    covariance: FloatArray
    precision: FloatArray
    score: FloatArray


def informative(design: Design, outcomes: Outcomes) -> Outcomes:
    """Without the groups in which no case, or every case, had the event. Their own effects explain them."""
    events, size = design.by_group(outcomes.events), design.by_group(outcomes.size)
    mixed = (events > 0) & (outcomes.exposure | (events < size))
    if mixed.all():
        return outcomes
    kept = design.each_case(mixed)
    return Outcomes(outcomes.events * kept, outcomes.size * kept, outcomes.exposure)


def fit(design: Design, outcomes: Outcomes, start: Fit | None = None) -> Fit:
    """The outcomes are `informative`. `start` is the fit of a design that lacked the last hinges."""
    coefficients, precision = np.zeros(design.width), np.full(design.width, SLOPE_DEVIATION**-2)
    if start is None:
        precision[: design.dense.start] = LEVEL_DEVIATION**-2
        score = design.each_case(outcomes.score(*map(design.by_group, (outcomes.events, outcomes.size))))
    else:
        known, score = len(start.precision), start.score
        coefficients[:known], precision[:known] = start.coefficients, start.precision
    height = outcomes.log_likelihood(score)
    # With billions of events, rounding hides smaller gains than this.
    tolerance = _TOLERANCE + 1e-9 * outcomes.events.sum()
    for attempt in range(_MOST_ROUNDS):
        weight, group_steps, information, slope, tilt = _derivatives(design, outcomes, score)
        covariance = _inverse(information, precision)
        # Where the adjustment is too small to matter, the fit is the one that any other program gives.
        tilt *= tilt @ covariance @ tilt > _TOLERANCE / 2
        slope += tilt - precision * coefficients
        step, group_weight = covariance @ slope, np.maximum(design.by_group(weight), 1e-300)
        gain = step @ slope + (group_weight * group_steps**2).max()
        change = design.times(step)
        group_steps = np.clip(group_steps, -_LONGEST_STEP, _LONGEST_STEP)
        change += design.each_case(group_steps - design.by_group(weight * change) / group_weight)
        del weight
        if gain < tolerance:
            return Fit(coefficients + step, covariance, precision, score + change)
        for _ in range(_MOST_HALVINGS):
            reached = outcomes.log_likelihood(score + change)
            if (rise := reached - height + step @ (tilt - precision * (coefficients + step / 2))) > 0:
                break
            step, change = step / 2, change / 2
        else:
            # Rounding hides whatever is left to gain.
            return Fit(coefficients, covariance, precision, score)
        coefficients, score, height = coefficients + step, score + change, reached
        if attempt > _LEARNING_ROUNDS and rise < tolerance * (attempt - _LEARNING_ROUNDS) ** 2 / 100:
            # Under separation with huge counts, the likelihood creeps up long after the risks have settled.
            return Fit(coefficients, covariance, precision, score)
        for levels in design.categories if attempt < _LEARNING_ROUNDS else ():
            # MacKay's update, with the first guess counting as one level.
            determined = (1 - precision[levels] * covariance.diagonal()[levels]).sum()
            precision[levels] = (determined + 1) / ((coefficients[levels] ** 2).sum() + LEVEL_DEVIATION**2)
    raise InputError(
        "Rounding hides the effects in this risk model. Leave out any column that nearly repeats another, or "
        "that hardly varies within the groups."
    )


def score_tests(wider: Design, outcomes: Outcomes, found: Fit) -> FloatArray:
    """For each number, Rao's chi-squared for the hinges that `wider` adds to the design that was fitted."""
    *_, information, slope, tilt = _derivatives(wider, outcomes, found.score)
    known = len(found.coefficients)
    slope = (slope + tilt)[known:]
    shared = information[known:, :known]
    left = (
        information[known:, known:]
        - shared @ _inverse(information[:known, :known], found.precision) @ shared.T
    )
    bent, statistics = wider.bent[len(wider.bent) - len(slope) :], np.zeros(len(wider.numbers))
    for number in np.unique(bent):
        own = np.flatnonzero(bent == number)
        prior = np.full(len(own), SLOPE_DEVIATION**-2)
        statistics[number] = slope[own] @ _inverse(left[np.ix_(own, own)], prior) @ slope[own]
    return statistics


def _derivatives(design: Design, outcomes: Outcomes, score: FloatArray) -> tuple[FloatArray, ...]:
    """The weights, the groups' own steps, the information, and the slopes of the profile and adjustment."""
    rate = outcomes.rate(score)
    weight = outcomes.variance(rate)
    group_weight = np.maximum(design.by_group(weight), 1e-300)
    residual = outcomes.events - outcomes.size * rate
    steps = design.by_group(residual) / group_weight
    residual -= weight * design.each_case(steps)
    if outcomes.exposure:
        information, (slope,) = design.products(weight, [residual])
        return weight, steps, information, slope, np.zeros(len(slope))
    # The adjustment is half the log of each group's weight.
    tilt = np.subtract(design.each_case(design.by_group(weight * rate) / group_weight), rate, out=rate)
    tilt *= weight
    tilt /= design.each_case(group_weight)
    information, slopes = design.products(weight, [residual, tilt])
    return weight, steps, information, *slopes


def _inverse(information: FloatArray, precision: FloatArray) -> FloatArray:
    scale = np.outer(*[(np.abs(information.diagonal()) + precision) ** -0.5] * 2)
    values, vectors = np.linalg.eigh((information + np.diag(precision)) * scale)
    # With billions of events, rounding can leave a direction that only the prior settles at 0 or below.
    return (vectors / np.maximum(np.abs(values), 1e-14)) @ vectors.T * scale
