"""From the learned settings to each group's posterior: a part for each node, and one as an outlier."""

from typing import NamedTuple

import numpy as np

from outof.checks import FloatArray, Integers, Numbers
from outof.distributions.mixture_parts import runs
from outof.inference.empirical_bayes.population import ORDINARY, STEP, Population, expit
from outof.inference.empirical_bayes.quadrature import Nodes
from outof.kernels.beta_binomial.marginal_likelihood import evidence
from outof.kernels.special.arithmetic import sums_by

# A group whose own count moves its prior mean by less than this share is not worth taking out of the fit.
LEVERAGE = 1e-3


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
    groups: Population, rows: slice, nodes: Nodes, members: FloatArray | None, outlier_shape: float
) -> Components:
    """`members` is how many groups each stratum learned from, or None if these counts were not among them."""
    stratum, k, n = groups.stratum[rows], groups.count[rows], groups.total[rows]
    starts = np.searchsorted(nodes.stratum, np.arange(groups.strata + 1))
    owner, node = runs(starts, stratum)
    size, as_outlier = groups.size[rows][owner], groups.as_outlier[rows][owner]
    (centre, trend, log_strength), spread = nodes.settings.T[:, node], nodes.spread.T[:, node]
    variance = np.maximum(spread[0] + size * (2 * spread[1] + size * spread[2]), 1e-300)
    logit = centre + trend * size + groups.offset[rows][owner]
    prior = _NodePrior(k[owner], n[owner], logit, variance, np.exp(log_strength))
    weight, share = nodes.weight[node], nodes.share[node]
    prior_mean = sums_by(owner, weight * expit(logit))

    if members is None:
        alpha, beta, ordinary, outlying = _update_as_new(prior, as_outlier, share, owner)
        weight = weight / sums_by(owner, weight * (ordinary + outlying))[owner]
    else:
        outlying = np.zeros(len(owner))
        if groups.outliers:
            prior, outlying = _leave_one_out(
                prior, as_outlier, share, (members[stratum] + 1 + ORDINARY)[owner]
            )
        (alpha, beta), ordinary = _update_as_seen(prior), 1 - outlying

    lengths, parts = np.diff(starts)[stratum], np.array([weight * ordinary, alpha, beta])
    if groups.outliers:
        lengths, ordinary_parts, parts = lengths + 1, parts, np.empty((3, len(owner) + len(stratum)))
        parts[:, np.arange(len(owner)) + owner] = ordinary_parts
        outlier_weight = sums_by(owner, weight * outlying)
        parts[:, np.cumsum(lengths) - 1] = outlier_weight, k + 0.5, (n - k) + outlier_shape
    return Components(
        lengths, parts[0], np.maximum(parts[1], 1e-100), np.maximum(parts[2], 1e-100), prior_mean
    )


def _kept(strength: FloatArray, doubt: FloatArray) -> FloatArray:
    """The share of a Beta's strength that is left when its mean m has the variance `doubt` m (1 - m)."""
    return (1 - doubt) / (1 + strength * doubt)


def _update_as_new(
    prior: _NodePrior, as_outlier: FloatArray, share: FloatArray, owner: Integers
) -> tuple[FloatArray, FloatArray, FloatArray, FloatArray]:
    """The doubt about m weakens the prior, which is then updated. Also each kind's relative evidence."""
    alpha, beta, doubt = prior.shapes()
    kept = _kept(prior.strength, doubt)
    logs = prior._replace(strength=prior.strength * kept).evidence()
    top = np.maximum.reduceat(np.maximum(logs, as_outlier), np.flatnonzero(np.diff(owner, prepend=-1)))[owner]
    shapes = alpha * kept + prior.counts, beta * kept + (prior.total - prior.counts)
    return *shapes, (1 - share) * np.exp(logs - top), share * np.exp(as_outlier - top)


def _update_as_seen(prior: _NodePrior) -> tuple[FloatArray, FloatArray]:
    """The counts have already informed m, so the doubt that is left about it widens the posterior."""
    alpha, beta, doubt = prior.shapes()
    a, b = alpha + prior.counts, beta + (prior.total - prior.counts)
    kept = _kept(a + b, np.minimum(doubt * (alpha / a) * (beta / b), 0.99))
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
