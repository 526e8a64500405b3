"""A sum's tail over all values of the factor that its terms share.

Where the sum is broad for each value, its distributions overlap, and the trapezoid rule mixes them with an
error that falls exponentially. With thousands of terms or a correlation near 1 it is instead a narrow spike
that the factor moves. Mixing would then need a node for every width of the spike, so each of the spike's
quantiles is followed from node to node.
"""

from itertools import pairwise

import numpy as np

from outof.checks import FloatArray
from outof.inference.losses.discretisation import ConditionalSum, Terms
from outof.kernels.special.normal import normal_cdf

# Past this the factor has a probability of 1e-12.
_REACH = 7
# The spike's width, as a distance of the factor, below which it is followed.
_NARROW = 0.12
_FINEST_MIXING, _FINEST_FOLLOWING, _MOST_NODES = 1 / 16, 1 / 512, 400
_TOLERANCE = 1e-3
# The spike is cut into shares with these scores between them.
_EDGES = np.concatenate([[-np.inf], np.linspace(-5.5, 5.5, 221), [np.inf]])


def tail_of_sum(terms: Terms) -> FloatArray:
    """The chance that the sum is above each of the grid's points."""
    if terms.shared == 0:
        return _mixed({0.0: terms.given(0.0)})
    spacing = 1.0
    nodes = {factor: terms.given(factor) for factor in _spaced(spacing)}
    if _narrowest(nodes) >= _NARROW:
        tail = _mixed(nodes)
        while spacing > _FINEST_MIXING:
            spacing /= 2
            nodes |= {factor: terms.given(factor) for factor in _spaced(spacing) if factor not in nodes}
            before, tail = tail, _mixed(nodes)
            before = np.append(before, np.zeros(len(tail) - len(before)))
            # Halving the spacing raises the error to about its fourth power.
            if (abs(tail - before) <= 20 * _TOLERANCE * np.minimum(tail, 1 - tail) + 1e-8).all():
                return tail
    return _followed(terms, nodes)


def _spaced(spacing: float) -> list[float]:
    return list(np.arange(-_REACH, _REACH + spacing / 2, spacing).tolist())


def _narrowest(nodes: dict[float, ConditionalSum]) -> float:
    """The least distance of the factor over which the sum's mean moves by its deviation."""
    means, deviations = [], []
    for start, masses in nodes.values():
        points = np.arange(len(masses))
        mean = (points * masses).sum()
        means.append(start + mean)
        deviations.append((((points - mean) ** 2 * masses).sum() + 0.25) ** 0.5)
    broader = np.maximum(deviations[1:], deviations[:-1])
    return float((broader / np.maximum(np.diff(means), 1e-9)).min())


def _mixed(nodes: dict[float, ConditionalSum]) -> FloatArray:
    weights = np.exp(-0.5 * np.array(list(nodes)) ** 2)
    total = np.zeros(max(start + len(masses) for start, masses in nodes.values()))
    for weight, (start, masses) in zip(weights / weights.sum(), nodes.values(), strict=True):
        total[start : start + len(masses)] += weight * masses
    return np.append(np.cumsum(total[:0:-1])[::-1], 0.0)


def _quantiles(given: ConditionalSum, shares: FloatArray) -> FloatArray:
    """The sum's mean within each of its shares of probability, from the lowest up."""
    start, masses = given
    below = np.append(0.0, np.cumsum(masses / masses.sum()))
    moment = np.append(0.0, np.cumsum(np.diff(below) * np.arange(len(masses))))
    return start + np.maximum.accumulate(np.diff(np.interp(normal_cdf(_EDGES), below, moment)) / shares)


def _followed(terms: Terms, nodes: dict[float, ConditionalSum]) -> FloatArray:
    shares = np.diff(normal_cdf(_EDGES))
    quantiles = {factor: _quantiles(given, shares) for factor, given in nodes.items()}
    gaps = list(pairwise(sorted(quantiles)))
    while gaps and len(quantiles) < _MOST_NODES:
        low, high = gaps.pop(0)
        middle = (low + high) / 2
        found = quantiles[middle] = _quantiles(terms.given(middle), shares)
        start, mean, stop = (shares @ quantiles[factor] for factor in (low, middle, high))
        along = (mean - start) / (stop - start) if stop > start else 0.5
        miss = shares @ abs(quantiles[low] + along * (quantiles[high] - quantiles[low]) - found)
        # With the middle known, the halves miss by a quarter of this. Far out, the low side matters little.
        allowed = 4 * _TOLERANCE * (mean + 500) * (1 if high > -4 else 100)
        if miss > allowed and high - middle > _FINEST_FOLLOWING:
            gaps += [(low, middle), (middle, high)]

    known = sorted(quantiles)
    table = np.maximum.accumulate(np.array([quantiles[factor] for factor in known]), axis=0)
    factors = np.array(_spaced(1 / 128))
    factors = np.union1d(factors, known)
    # Between nodes a quantile moves in proportion to the mean, which is cheap to find at any factor.
    means = np.maximum.accumulate(terms.means(factors)) + 1e-9 * np.arange(len(factors))
    at_nodes = means[np.searchsorted(factors, known)]
    points = np.arange(int(table.max()) + 2) + 0.5
    # The tail is smooth far more widely than a step, so a long grid is read at some points only.
    read = np.append(np.geomspace(1, len(points), 4000), np.linspace(1, len(points), 4000))
    read = np.unique(read.astype(int)) - 0.5
    tail = np.zeros(len(read))
    for share, path in zip(shares, table.T, strict=True):
        tail += share * normal_cdf(
            -np.interp(read, np.interp(means, at_nodes, path), factors, -np.inf, np.inf)
        )
    return np.interp(points, read, tail)
