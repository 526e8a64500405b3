"""From the learned settings to each group's posterior: a part for each node, and one as an outlier."""

from typing import NamedTuple

import numpy as np

from outof.checks import FloatArray, Integers, Numbers
from outof.distributions.mixture_parts import runs
from outof.inference.empirical_bayes.population import ORDINARY, STEP, Population, expit
from outof.inference.empirical_bayes.quadrature import Nodes, SizeGap
from outof.kernels.beta_binomial.marginal_likelihood import evidence
from outof.kernels.special.arithmetic import sums_by

# A group whose own count moves its prior mean by less than this share is not worth taking out of the fit.
LEVERAGE = 1e-3
# Widening stops at this shape, where the upper 95% limit is seven times the mean. A smaller one would raise
# that limit little, and pile most of the belief up at a rate of 0.
_LEAST_SHAPE = 0.25
# Nor does a shape fall below this share of the group's own events, so that eight rule out such a pile.
_LEAST_SHARE = 1 / 8


class Components(NamedTuple):
    """How many parts each row has, the parts' weights and shapes, and each row's prior mean."""

    lengths: Integers
    weight: FloatArray
    alpha: FloatArray
    beta: FloatArray
    prior_mean: FloatArray


class _NodePrior(NamedTuple):
    """A row's counts, and one node's prior for them. `variance` is that of `logit`, the logit of m."""

    counts: FloatArray
    total: FloatArray
    logit: FloatArray
    variance: FloatArray
    strength: FloatArray

    def evidence(self, shift: Numbers = 0.0) -> FloatArray:
        return evidence(self.counts, self.total, self.logit + shift, self.strength)[0]

    def shapes(self) -> tuple[FloatArray, FloatArray, FloatArray]:
        """The prior's shapes, and the variance of m over m (1 - m), taking m to be Beta with that peak."""
        mean, rest = expit(self.logit), expit(-self.logit)
        doubt = mean * rest * self.variance
        return mean * self.strength, rest * self.strength, doubt / (1 + doubt)


def components(
    groups: Population,
    rows: slice,
    nodes: Nodes,
    gap: SizeGap | None,
    members: FloatArray | None,
    outlier_shape: float,
) -> Components:
    """`members` is how many groups each stratum learned from, or None if these counts were not among them.

    With a `gap`, the nodes have no trend, and a group's size widens its posterior without moving its mean.
    """
    stratum, k, n = groups.stratum[rows], groups.count[rows], groups.total[rows]
    starts = np.searchsorted(nodes.stratum, np.arange(groups.strata + 1))
    owner, node = runs(starts, stratum)
    size, as_outlier = groups.size[rows][owner], groups.as_outlier[rows][owner]
    (centre, trend, log_strength), spread = nodes.settings.T, nodes.spread.T
    logit, variance = centre[node] + groups.offset[rows][owner], spread[0][node]
    if gap is None:
        logit, variance = (
            logit + trend[node] * size,
            variance + size * (2 * spread[1][node] + size * spread[2][node]),
        )
    prior = _NodePrior(k[owner], n[owner], logit, np.maximum(variance, 1e-300), np.exp(log_strength)[node])
    weight, share = nodes.weight[node], nodes.share[node]
    mean = expit(logit)
    prior_mean = sums_by(owner, weight * mean)
    doubt = 0.0 if gap is None else _doubt_from_size(mean, gap, stratum[owner], size)

    if members is None:
        alpha, beta, ordinary, outlying = _update_as_new(prior, doubt, as_outlier, share, owner)
        weight = weight / sums_by(owner, weight * (ordinary + outlying))[owner]
    else:
        outlying = np.zeros(len(owner))
        if groups.outliers:
            prior, outlying = _leave_one_out(
                prior, as_outlier, share, (members[stratum] + 1 + ORDINARY)[owner]
            )
        (alpha, beta), ordinary = _update_as_seen(prior, doubt), 1 - outlying

    lengths, parts = np.diff(starts)[stratum], np.array([weight * ordinary, alpha, beta])
    if groups.outliers:
        outlier_weight = sums_by(owner, weight * outlying)
        if gap is not None and members is not None:
            # The nodes' different shares of outliers must not tilt a group at 0% or 100% past the centre.
            ends = np.flatnonzero((prior.counts == 0) | (prior.counts == prior.total))
            parts[0, ends] = weight[ends] * np.maximum(1 - outlier_weight[owner[ends]], 0)
        lengths, ordinary_parts, parts = lengths + 1, parts, np.empty((3, len(owner) + len(stratum)))
        parts[:, np.arange(len(owner)) + owner] = ordinary_parts
        shapes = (0.5, outlier_shape) if gap is None else _outlier_shapes(k, n, prior_mean, outlier_shape)
        parts[:, np.cumsum(lengths) - 1] = outlier_weight, k + shapes[0], (n - k) + shapes[1]
    return Components(
        lengths, parts[0], np.maximum(parts[1], 1e-100), np.maximum(parts[2], 1e-100), prior_mean
    )


def _doubt_from_size(mean: FloatArray, gap: SizeGap, stratum: Integers, size: FloatArray) -> FloatArray:
    """The mean squared gap between m and the trend, over m (1 - m)."""
    level, slope, variance, pivot, steeper = (
        gap if len(gap.level) == 1 else (values[stratum] for values in gap)
    )
    rise = np.expm1(np.clip(level + slope * size + steeper * np.minimum(size, 0), -30, 30))
    return mean * (1 - mean) * ((rise / (1 + mean * rise)) ** 2 + variance * (size - pivot) ** 2)


def _outlier_shapes(
    k: FloatArray, n: FloatArray, prior_mean: FloatArray, second: float
) -> tuple[FloatArray, FloatArray]:
    """The outliers' prior, kept from lifting a group with no event above m, or lowering one with no other."""
    odds = np.maximum(prior_mean, 1e-100) / np.maximum(1 - prior_mean, 1e-16)
    alpha = np.where(k == n, np.maximum(second * odds, 0.5), 0.5)
    return alpha, np.where(k == 0, np.maximum(0.5 / odds, second), second)


def _kept(strength: FloatArray, doubt: FloatArray) -> FloatArray:
    """The share of a Beta's strength that is left when its mean m has the variance `doubt` m (1 - m)."""
    return (1 - doubt) / (1 + strength * doubt)


def _update_as_new(
    prior: _NodePrior, from_size: Numbers, as_outlier: FloatArray, share: FloatArray, owner: Integers
) -> tuple[FloatArray, FloatArray, FloatArray, FloatArray]:
    """The doubt about m weakens the prior, which is then updated. Also each kind's relative evidence."""
    alpha, beta, doubt = prior.shapes()
    kept = _kept(prior.strength, doubt)
    logs = prior._replace(strength=prior.strength * kept).evidence()
    top = np.maximum.reduceat(np.maximum(logs, as_outlier), np.flatnonzero(np.diff(owner, prepend=-1)))[owner]
    shapes = _updated(prior, alpha * kept, beta * kept, from_size)
    return *shapes, (1 - share) * np.exp(logs - top), share * np.exp(as_outlier - top)


def _update_as_seen(prior: _NodePrior, from_size: Numbers) -> tuple[FloatArray, FloatArray]:
    """The counts have already informed m, so the doubt that is left about it widens the posterior."""
    alpha, beta, doubt = prior.shapes()
    return _updated(prior, alpha, beta, doubt + from_size)


def _updated(
    prior: _NodePrior, alpha: FloatArray, beta: FloatArray, doubt: Numbers
) -> tuple[FloatArray, FloatArray]:
    """The posterior's shapes, with the same mean but the variance that this `doubt` about m adds."""
    a, b = alpha + prior.counts, beta + (prior.total - prior.counts)
    kept = _kept(a + b, np.minimum(doubt * (alpha / a) * (beta / b), 0.99))
    for shape, own in ((a, prior.counts), (b, prior.total - prior.counts)):
        kept = np.maximum(kept, np.minimum(np.maximum(_LEAST_SHAPE, _LEAST_SHARE * own) / shape, 1))
    return a * kept, b * kept


def _leave_one_out(
    prior: _NodePrior, as_outlier: FloatArray, share: FloatArray, cases: FloatArray
) -> tuple[_NodePrior, FloatArray]:
    """The prior if the group is ordinary, and the chance that it is not.

    The fit has bent toward the group's own count, so that count must be judged by the others alone: their
    share of outliers, and their m.
    """
    logs = prior.evidence()
    own = expit(as_outlier - logs + np.log(share / (1 - share)))
    share = np.maximum(share * cases - own, 1) / (cases - 1)
    information = 1 + np.minimum(prior.total, prior.strength) * expit(-np.abs(prior.logit))
    pulling = np.flatnonzero(prior.variance * information > LEVERAGE)
    some, here, included = _NodePrior(*(values[pulling] for values in prior)), logs[pulling], 1 - own[pulling]
    above, below = some.evidence(STEP), some.evidence(-STEP)
    slope, bend = (above - below) / (2 * STEP), np.maximum((2 * here - above - below) / STEP**2, 0)
    # The others' precision about logit m, and the peaks without this group and with all of it.
    precision = np.maximum(1 / some.variance - included * bend, 1 / 16)
    without = np.clip(-included * slope / precision, -4, 4)
    newton = (1 - included) * slope / (precision + bend)
    with_all = np.sign(newton) * np.log1p(np.abs(newton))
    logs[pulling] = (
        some.evidence(with_all) - (precision * (with_all - without) ** 2 + np.log1p(bend / precision)) / 2
    )
    prior.logit[pulling] += with_all
    prior.variance[pulling] = np.where(included > 0.5, some.variance, 1 / (precision + bend))
    return prior, expit(as_outlier - logs + np.log(share / (1 - share)))
