"""Priors for each stratum's centre and strength, learned from all the strata, so that thin ones can borrow.

The strength is compared between strata as s m (1 - m), which is about 1 over the variance of the log odds.
For the centre, each stratum's likelihood is summed up as one count. A prior is learned from those counts as
from any groups, outliers included. A stratum's posterior there, with its own count taken out again, is its
prior: nearly the common one if it is ordinary, and nearly none if it is an outlier.
"""

from dataclasses import replace

import numpy as np

from outof.checks import FloatArray
from outof.inference.empirical_bayes.population import Hyperprior, Population, expit
from outof.inference.empirical_bayes.quadrature import at_strength

# The logs of s m (1 - m) that are tried: log odds that deviate by 4.5 down to 0.01. The likelihood is level
# beyond that, and the last points only hold the prior's mass there.
_TRIED, _GRID = 13, np.arange(-3.0, 21.0)
# Before the counts, that log is about this, so that log odds deviate by 0.04 to 5.
_USUAL, _USUAL_DEVIATION = 1.5, 2.5
# Its spread between strata has the density (x / (1 + x)^2)^power, with a deviation from 3.1 down to 0.75.
_POWERS = np.array([0.5, 1, 2, 4])
# So many strata, and so many groups of each, pin its distribution down.
_MOST_STRATA, _MOST_GROUPS = 400, 500
# A stratum's prior is worth at least half an event, as the outliers' is.
_LEAST_EVENTS = 0.5


def with_common_strength(groups: Population) -> Population:
    """With the prior on each stratum's strength that all the strata suggest."""
    events, cases = groups.sums(groups.repeats, groups.count), groups.sums(groups.repeats, groups.total)
    rate = (events + 0.5) / (cases + groups.scale)
    unit = -np.log(rate * (cases - events + groups.scale / 2) / (cases + groups.scale))
    chosen = np.flatnonzero(groups.members > 1)
    chosen = chosen[:: len(chosen) // _MOST_STRATA + 1]
    logs = np.zeros((len(chosen), len(_GRID)))
    if len(chosen):
        sample, nodes = _without_strength_prior(groups).of_strata(chosen).sampled(_MOST_GROUPS), None
        for at in range(_TRIED):
            nodes = at_strength(sample, unit[chosen] + _GRID[at], nodes)
            logs[:, at:] = nodes.weight[:, None]

    # For each power and middle, the chance of each point of the grid.
    gaps = _GRID - _GRID[:-8, None]
    chances = np.exp(_POWERS[:, None, None] * (gaps - 2 * np.logaddexp(0, gaps)))
    chances /= chances.sum(axis=2, keepdims=True)
    weights = np.log(chances @ np.exp(logs - logs.max(axis=1, keepdims=True)).T).sum(axis=2)
    weights -= ((_GRID[:-8] - _USUAL) / _USUAL_DEVIATION) ** 2 / 2
    predicted = np.einsum("pm,pmg->g", np.exp(weights - weights.max()), chances)
    mean = np.average(_GRID, weights=predicted)
    variance = np.average((_GRID - mean) ** 2, weights=predicted)
    # The variance at a power p is nearly 2 / p + 1 / p^2.
    power = np.full(groups.strata, (1 + np.sqrt(1 + variance)) / variance)
    return replace(groups, prior=groups.prior._replace(middle=unit + mean, rise=power, fall=power))


def strata_as_counts(groups: Population) -> tuple[FloatArray, FloatArray]:
    """For each stratum, the count and total whose binomial likelihood has its centre's peak and width."""
    nodes = at_strength(groups, groups.prior.middle)
    mean, rest = expit(nodes.settings[:, 0]), expit(-nodes.settings[:, 0])
    events, others = 1 / (nodes.spread[:, 0] * rest), 1 / (nodes.spread[:, 0] * mean)
    has_cases = groups.members > 0
    events = np.maximum(events - groups.prior.events, 0) * (groups.sums(groups.repeats, groups.count) > 0)
    return events, events + np.maximum(others - groups.prior.others, 1e-3 * groups.scale) * has_cases


def centre_priors(
    groups: Population, count: FloatArray, total: FloatArray, alpha: FloatArray, beta: FloatArray
) -> Hyperprior:
    """Given the strata's counts, and the shapes of their posteriors under a prior learned from those."""
    mean, rest = alpha / (alpha + beta), beta / (alpha + beta)
    worth = np.maximum(alpha + beta - total, _LEAST_EVENTS / np.minimum(mean, rest))
    events, others = mean * (total + worth) - count, rest * (total + worth) - (total - count)
    least = _LEAST_EVENTS / 2
    return groups.prior._replace(
        events=np.maximum(events, least), others=np.maximum(others, least * groups.scale)
    )


def _without_strength_prior(groups: Population) -> Population:
    none = np.zeros(groups.strata)
    return replace(groups, prior=groups.prior._replace(rise=none, fall=none, weakest=none))
