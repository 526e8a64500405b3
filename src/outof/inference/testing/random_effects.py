"""Two families for the ordinary spread of true rates, logit-normal and Beta: their fits and their tails.

Both have a centre in log odds, to which a group adds its offset, and a variance. A Beta with the mean m has
the variance `variance` (m (1 - m))^2, which is the same to first order. Each family turns the counts into
working values with known sampling variances, so that one normal random-effects model fits both. All strata
are fitted at once, from groups that are in order of stratum.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from outof.checks import FloatArray, Integers, Mask

# Log odds that spread more than this put nearly every rate at 0 or 1.
_MOST_VARIANCE = 100.0
# The tails of a wide Beta turn more on its moments than a normal's do, which costs degrees of freedom: they
# are divided by 1 plus this times the variance. Simulations of Beta(2, 2) and Beta(2, 40) set it.
_SKEW_COST = 2.0
# A variance fitted without the farthest groups is a little low. Simulations of near-normal rates set this.
_MARGIN = 1.06


class Groups(NamedTuple):
    events: FloatArray
    failures: FloatArray
    offset: FloatArray
    stratum: Integers

    def of(self, rows: Integers | Mask | slice) -> "Groups":
        return Groups._make(values[rows] for values in self)


class Fit(NamedTuple):
    """One family's fit, with an element per stratum."""

    centre: FloatArray
    variance: FloatArray
    centre_variance: FloatArray
    # The sampling variance plus `variance` of the groups that the fit rests on, and its degrees of freedom.
    scale: FloatArray
    freedom: FloatArray

    def of(self, strata: Integers) -> "Fit":
        """In a form that lines up with groups of these strata."""
        return Fit._make(_each(values, strata) for values in self)


def _each(values: FloatArray, strata: Integers) -> FloatArray:
    return values if len(values) == 1 else values.take(strata)


class _Saddle(NamedTuple):
    """The rate that best reconciles a count with a family, and the family's deviance and curvatures."""

    rate: FloatArray
    rest: FloatArray
    # The events beyond those that this rate predicts.
    excess: FloatArray
    deviance: FloatArray
    curvature: FloatArray
    peak_curvature: FloatArray


def rate_and_rest(logit: FloatArray) -> tuple[FloatArray, FloatArray]:
    odds = np.exp(logit.clip(-150, 150))
    rest = 1 / (1 + odds)
    return odds * rest, rest


def refit_logit_normal(groups: Groups, kept: FloatArray, fit: Fit) -> tuple[Fit, FloatArray]:
    """Steps toward the marginal likelihood's peak for the `kept` groups. Also every group's t statistic.

    The working value is the normal observation that would give the group's posterior mean and variance, which
    are taken from Laplace's method to second order.
    """
    k, f, offset, stratum = groups
    variance = _each(np.maximum(fit.variance, 1e-12), stratum)
    logit = _mode(k, f, _each(fit.centre, stratum) + offset, variance, steps=1)
    p, q = rate_and_rest(logit)
    information = (k + f) * p * q
    posterior = 1 / (information + 1 / variance)
    shift = np.clip(information * (p - q) * posterior**2 / 2, -1, 1)
    information *= np.exp(np.clip((0.5 - 3 * p * q) * posterior - 2 * shift * (p - q), -1, 1))
    noise = 1 / information
    values = logit - offset + shift + (k * q - f * p + shift / variance) * noise
    for _ in range(3):
        fit = _scoring_step(values, noise, stratum, kept, fit)
    centre, variance, doubt = (_each(each, stratum) for each in fit[:3])
    spread = noise + variance
    return fit, (values - centre) / np.sqrt(np.maximum(spread - doubt, 1e-9 * spread))


def refit_beta(groups: Groups, kept: FloatArray, fit: Fit) -> Fit:
    """Steps toward Williams' (1982) weighted moments, which hold however rare the events are."""
    k, f, offset, stratum = groups
    per_case, starts = 1 / (k + f), stratum.searchsorted(np.arange(len(fit.centre) + 1))
    for _ in range(2):
        p, q = rate_and_rest(_each(fit.centre, stratum) + offset)
        noise = per_case * np.maximum(1 / (p * q) - _each(fit.variance, stratum), 0.05)
        step = _scoring_step((k / p - f / q) * per_case, noise, stratum, kept, fit)
        # The step was taken on the scale of rates, about the old centre.
        mean = np.add.reduceat(p, starts[:-1]) / (starts[1:] - starts[:-1])
        rate, rest = (np.maximum(1 + step.centre * side, 0.01) for side in (1 - mean, -mean))
        stretch = (rate * rest) ** -2
        variance = np.minimum(step.variance * stretch, _MOST_VARIANCE)
        centre = fit.centre + np.log(rate / rest)
        fit = Fit(centre, variance, step.centre_variance * stretch, step.scale * stretch, step.freedom)
    return fit._replace(freedom=np.maximum(fit.freedom / (1 + _SKEW_COST * np.minimum(fit.variance, 1)), 1))


def _scoring_step(
    values: FloatArray, noise: FloatArray, stratum: Integers, kept: FloatArray, fit: Fit
) -> Fit:
    """One of Fisher's scoring steps for restricted maximum likelihood."""
    starts = stratum.searchsorted(np.arange(len(fit.centre)))
    precision = 1 / (noise + _each(fit.variance, stratum))
    weight = kept * precision
    squared = weight * precision
    total, squares = np.add.reduceat(weight, starts), np.add.reduceat(squared, starts)
    centre = np.add.reduceat(weight * values, starts) / total
    gaps = values - _each(centre, stratum)
    freedom = np.maximum(total * total / squares - 1, 1)
    excess = np.add.reduceat(squared * gaps * gaps, starts) * (1 + 1 / freedom) - total
    variance = (fit.variance + excess / squares).clip(0, _MOST_VARIANCE)
    scale = np.maximum(total / squares + variance - fit.variance, variance + 1e-3 * total / squares)
    return Fit(centre, variance, scale * squares / (total * total), scale, freedom)


def _mode(k: FloatArray, f: FloatArray, centre: FloatArray, variance: FloatArray, steps: int) -> FloatArray:
    """The posterior's peak in log odds, by Newton's method from that under the nearest Beta."""
    p, q = rate_and_rest(centre)
    logit = centre + np.log((1 + k * q * variance) / (1 + f * p * variance))
    for _ in range(steps):
        p, q = rate_and_rest(logit)
        slope = (k * q - f * p) * variance - (logit - centre)
        logit += np.clip(slope / (1 + (k + f) * p * q * variance), -2, 2)
    return logit


def logit_normal_saddle(k: FloatArray, f: FloatArray, centre: FloatArray, variance: FloatArray) -> _Saddle:
    logit = _mode(k, f, centre, variance, steps=3)
    p, q = rate_and_rest(logit)
    return _Saddle(p, q, k * q - f * p, (logit - centre) ** 2 / variance, 1 / variance, 1 / variance)


def beta_saddle(k: FloatArray, f: FloatArray, centre: FloatArray, variance: FloatArray) -> _Saddle:
    mean, rest = rate_and_rest(centre)
    strength = np.maximum(1 / (variance * mean * rest) - 1, 0.05)
    a, b, whole = mean * strength, rest * strength, strength + k + f
    p, q, excess = (k + a) / whole, (f + b) / whole, (k * b - f * a) / whole
    return _Saddle(p, q, excess, _deviance(a, b, p, q, -excess), strength * p * q, a * rest)


def _deviance(k: FloatArray, f: FloatArray, p: FloatArray, q: FloatArray, excess: FloatArray) -> FloatArray:
    share = excess / (k + f)
    return 2 * (
        k * np.log1p(np.maximum(share / p, -1 + 1e-15)) + f * np.log1p(np.maximum(-share / q, -1 + 1e-15))
    )


def normal_score(
    groups: Groups,
    above: Mask,
    fit: Fit,
    saddle: Callable[[FloatArray, FloatArray, FloatArray, FloatArray], _Saddle],
) -> FloatArray:
    """The z of the chance that a further group lies as far out on this side, or 0 if that is not small.

    At least k events occur just when a Beta(k, f + 1) lies below the rate, and the tail of the difference
    between those two is given by Barndorff-Nielsen's r*.
    """
    own = fit.of(groups.stratum)
    k, f = np.maximum(groups.events + ~above, 1e-9), np.maximum(groups.failures + above, 1e-9)
    variance = _MARGIN * own.variance + own.centre_variance
    p, q, excess, deviance, curvature, peak = saddle(k, f, own.centre + groups.offset, variance)
    root = np.sqrt(np.maximum(deviance + _deviance(k, f, p, q, excess), 1e-12))
    information = (k + f) * p * q
    u = np.abs(excess) * np.sqrt((information + curvature) / (peak * k * (f / (k + f))))
    is_far = (root > 1) & ((excess > 0) == above)
    z = np.where(is_far, np.maximum(root + np.log(np.maximum(u / root, 1e-9)) / root, 0), 0.0)
    return _studentised(z, own.scale / (variance + 1 / information), own.freedom)


def _studentised(z: FloatArray, leverage: FloatArray, freedom: FloatArray) -> FloatArray:
    """Allow for the doubt about the variance, by the likeliest rise in it that would explain the score.

    If the fit's `scale` is too low by the share u, the group's own variance is by `leverage` u. Where that is
    1, as among groups of one size, this is Wallace's (1959) normal score for Student's t.
    """
    pull = z * z * leverage / freedom
    u = pull / np.maximum(leverage, 1) ** 2
    for _ in range(4):
        u = np.sqrt(u * pull) * (1 + u) / (1 + leverage * u)
    squared = z * z / (1 + leverage * u) + freedom * (np.log1p(u) - u / (1 + u))
    return np.sqrt(np.maximum(np.minimum(squared, z * z) * (1 - np.minimum(leverage, 1) / (2 * freedom)), 0))
