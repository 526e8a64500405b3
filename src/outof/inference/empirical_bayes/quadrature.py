"""Integrates over what the population model leaves unknown, for every stratum at once.

The strength is the doubtful part: with few groups its posterior is skewed, and flat toward "no differences at
all". It gets the trapezoid rule in log s. At each of those nodes the centre, the trend and the share of
outliers are near Gaussian, and get Laplace's method. A stratum that pins the strength down has one node.
"""

from typing import NamedTuple

import numpy as np

from outof.checks import FloatArray, Integers, unconverged
from outof.inference.empirical_bayes.population import Expansion, Population, expand, expit

# With log s known to this deviation, integrating over it moves a limit by under 1% of the interval's width.
SHARP = 0.05
# The first steps, which are the long ones, are taken on a sample of this many groups per stratum.
SAMPLE = 20_000
SCAN, MOST_NODES, MOST_ROUNDS = 8, 12, 200
# Nodes end where their weight has fallen by this much, in logarithms.
DEPTH = 7.5
# The standard errors by which the small groups must miss the line, which one table in twenty does by luck.
CLEAR = 2


class Nodes(NamedTuple):
    """Settings of the model with their posterior weights, in order of stratum."""

    stratum: Integers
    weight: FloatArray
    settings: FloatArray
    share: FloatArray
    # The variances of b0 and b1 given the strength, with their covariance between them.
    spread: FloatArray


class SizeGap(NamedTuple):
    """For each stratum, how far the line in size lies from the one centre, in log odds.

    The gap is `level + slope * size`. The slope has this `variance`, and turns about the size `pivot`.
    Below the mean size, the small groups may show that the slope is `steeper` by so much.
    """

    level: FloatArray
    slope: FloatArray
    variance: FloatArray
    pivot: FloatArray
    steeper: FloatArray


class _Mode(NamedTuple):
    settings: FloatArray
    found: Expansion


def integrate(groups: Population) -> Nodes:
    sample = groups.sampled(SAMPLE)
    mode = _find_mode(sample, *_scan(sample), free_strength=True)
    if sample is not groups:
        mode = _find_mode(groups, mode.settings, mode.found.share, free_strength=True)
    deviation = np.sqrt(_inverse(mode.found.curvature, mode.found.firm_curvature)[:, 2, 2])
    spacing, everyone = 1.2 * np.minimum(deviation, 0.7), np.arange(groups.strata)
    nodes = [_node(everyone, mode, 0)]
    best = nodes[0].weight.copy()
    # Each doubtful stratum is followed both ways at once, toward the weaker and the stronger.
    live = np.flatnonzero(deviation > SHARP).repeat(2)
    settings, share = mode.settings[live], mode.found.share[live]
    stride = spacing[live] * np.resize([-4, 4], len(live))
    for position in range(1, MOST_NODES):
        if not len(live):
            break
        # Nodes spread out with distance, as the posterior's features do.
        settings[:, 2] = mode.settings[live, 2] + stride * np.sinh(position / 4)
        here = _find_mode(groups.of_strata(live), settings, share, free_strength=False)
        nodes.append(node := _node(live, here, position))
        np.maximum.at(best, live, node.weight)
        going = node.weight > best[live] - DEPTH
        live, stride = live[going], stride[going]
        settings, share = here.settings[going], here.found.share[going]
    stratum, log_weight, *rest = map(np.concatenate, zip(*nodes, strict=True))
    order = np.argsort(stratum, kind="stable")
    order = order[log_weight[order] > best[stratum[order]] - DEPTH]
    stratum, weight = stratum[order], np.exp(log_weight[order] - best[stratum[order]])
    return Nodes(stratum, weight / np.bincount(stratum, weight)[stratum], *(values[order] for values in rest))


def size_gap(groups: Population, flat: Nodes) -> SizeGap:
    """Fit the trend to `groups`, starting from the likeliest of the nodes that were found without it."""
    order = np.lexsort((-flat.weight, flat.stratum))
    best = order[np.searchsorted(flat.stratum, np.arange(groups.strata))]
    sample = groups.sampled(SAMPLE)
    mode = _find_mode(sample, flat.settings[best], flat.share[best], free_strength=True)
    _, covariance, variance = _node(best, mode, 0).spread.T
    level = mode.settings[:, 0] - flat.settings[best, 0]
    steeper = _small_groups_slope(sample, mode.settings)
    return SizeGap(level, mode.settings[:, 1], variance, -covariance / variance, steeper)


def _small_groups_slope(groups: Population, line: FloatArray) -> FloatArray:
    """The further slope below the mean size, where the small groups clearly lie off the line, or else 0.

    The large groups hold most of the cases, so they set the line. Here each group counts alike.
    """
    mean, total = expit(groups.logits(line)), np.maximum(groups.total, 1)
    lever, scale = np.minimum(groups.size, 0), mean * (1 - mean)
    score = groups.sums(groups.repeats, lever, groups.count / total - mean)
    scatter = scale * (1 / total + groups.each_row(np.exp(-line[:, 2])))
    is_clear = score**2 > CLEAR**2 * groups.sums(groups.repeats, lever, lever, scatter)
    # The ratio of odds is found at the small groups' typical size, and then spread over that distance.
    expected = np.maximum(-groups.sums(groups.repeats, lever, scale), 1e-300)
    distance = np.maximum(groups.sums(groups.repeats, lever, lever, scale) / expected, 1e-3)
    return np.where(is_clear, -np.log(np.maximum(1 - score / expected, 0.05)) / distance, 0)


def at_strength(groups: Population, log_strength: FloatArray, near: Nodes | None = None) -> Nodes:
    """A node for each stratum at this strength, with the log of its weight. The search starts from `near`."""
    settings, share = _start(groups) if near is None else (near.settings.copy(), near.share)
    settings[:, 2] = log_strength
    return _node(np.arange(groups.strata), _find_mode(groups, settings, share, free_strength=False), 0)


def _node(strata: Integers, mode: _Mode, position: int) -> Nodes:
    """One node per stratum, with the log of its weight."""
    firm = mode.found.firm_curvature[:, :2, :2]
    spread = _inverse(firm, firm)
    log_volume = 0.5 * (np.linalg.slogdet(spread)[1] - np.log(mode.found.share_curvature))
    weight = mode.found.height + log_volume + np.log(np.cosh(position / 4))
    return Nodes(strata, weight, mode.settings, mode.found.share, spread.reshape(-1, 4)[:, [0, 1, 3]])


def _start(groups: Population) -> tuple[FloatArray, FloatArray]:
    """A first guess at the settings, but for the strength, and at the share of outliers."""
    # Each group counts for at most a hundred events, so that no giant sets the start.
    weight = groups.repeats / (1 + np.minimum(groups.count, groups.total - groups.count) / 100)
    events, others = groups.sums(weight * groups.count), groups.sums(weight * (groups.total - groups.count))
    settings, share = np.zeros((groups.strata, 3)), np.full(groups.strata, 0.02 * groups.outliers)
    settings[:, 0] = np.log((events + 1) / (others + groups.scale))
    return settings, share


def _scan(groups: Population) -> tuple[FloatArray, FloatArray]:
    """The best of a grid of strengths. Going from weak to strong follows the bulk of the groups."""
    settings, share = _start(groups)
    weakest = np.log(2 * groups.scale)
    strongest = np.log(100 * np.maximum(np.maximum.reduceat(groups.total, groups.starts[:-1]), groups.scale))
    best, best_settings, best_share = np.full(groups.strata, -np.inf), settings.copy(), share.copy()
    live = np.arange(groups.strata)
    for fraction in np.linspace(0, 1, SCAN):
        settings[:, 2] = weakest + fraction * (strongest[live] - weakest)
        mode = _find_mode(groups.of_strata(live), settings, share, free_strength=False, tolerance=10)
        height = _node(live, mode, 0).weight
        better = height > best[live]
        for kept, values in ((best, height), (best_settings, mode.settings), (best_share, mode.found.share)):
            kept[live[better]] = values[better]
        going = height > best[live] - 50
        live, settings, share = live[going], mode.settings[going], mode.found.share[going]
        if not len(live):
            break
    return best_settings, best_share


def _inverse(curvature: FloatArray, firm: FloatArray) -> FloatArray:
    """The inverse of the nearest safely positive curvature, on the scale that `firm` sets."""
    scale = np.sqrt(np.maximum(np.abs(firm.diagonal(0, 1, 2)), 1e-2))
    scales = scale[:, :, None] * scale[:, None, :]
    values, vectors = np.linalg.eigh(curvature / scales)
    return (vectors / np.maximum(np.abs(values), 1e-14)[:, None]) @ vectors.swapaxes(1, 2) / scales


def _find_mode(
    groups: Population, start: FloatArray, share: FloatArray, free_strength: bool, tolerance: float = 1
) -> _Mode:
    """Newton's method with steps of limited length, shortened until they lead uphill."""
    settings, step, live = start.copy(), np.zeros(start.shape), np.arange(groups.strata)
    members, units = np.maximum(groups.members, 1), np.ones(start.shape)
    units[:, 1] = np.sqrt(groups.sums(groups.repeats, groups.size, groups.size) / members)
    found = tried = expand(groups, settings, share, free_strength)
    uphill = np.ones(len(live), bool)
    for _ in range(MOST_ROUNDS):
        newton = (_inverse(tried.curvature, tried.firm_curvature) @ tried.slope[:, :, None])[:, :, 0]
        step = np.where(uphill[:, None], newton, step / 3)
        length = np.abs(step * units[live]).max(axis=1)
        step /= np.maximum(length / 1.5, 1)[:, None]
        gain = (step * found.slope[live]).sum(axis=1) / 2
        # A step this short for every group is taken on trust: the error that it leaves is its square.
        done = (length < 0.03 * tolerance) & (gain < 1e-3 * tolerance * members[live])
        settings[live[done]] += step[done]
        found.height[live[done]] += gain[done]
        if done.all():
            return _Mode(settings, found)
        live, step = live[~done], step[~done]
        tried = expand(groups.of_strata(live), settings[live] + step, found.share[live], free_strength)
        uphill = tried.height > found.height[live]
        accepted = live[uphill]
        settings[accepted] += step[uphill]
        for kept, values in zip(found, tried, strict=True):
            kept[accepted] = values[uphill]
    raise unconverged("Learning the prior")
