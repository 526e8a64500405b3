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


class Blends(NamedTuple):
    """How many parts each row has, the parts' weights and shapes, and each row's prior mean."""

    lengths: Integers
    weight: FloatArray
    alpha: FloatArray
    beta: FloatArray
    prior_mean: FloatArray


class _Meeting(NamedTuple):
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


def blends(
    groups: Population, rows: slice, nodes: Nodes, members: FloatArray | None, outlier_shape: float
) -> Blends:
    """`members` is how many groups each level learned from, or None if these counts were not among them."""
    level, k, n = groups.level[rows], groups.count[rows], groups.total[rows]
    starts = np.searchsorted(nodes.level, np.arange(groups.levels + 1))
    owner, node = runs(starts, level)
    size, as_outlier = groups.size[rows][owner], groups.as_outlier[rows][owner]
    (centre, trend, log_strength), spread = nodes.settings.T[:, node], nodes.spread.T[:, node]
    variance = np.maximum(spread[0] + size * (2 * spread[1] + size * spread[2]), 1e-300)
    logit = centre + trend * size + groups.offset[rows][owner]
    meeting = _Meeting(k[owner], n[owner], logit, variance, np.exp(log_strength))
    weight, share = nodes.weight[node], nodes.share[node]
    prior_mean = sums_by(owner, weight * expit(logit))

    if members is None:
        alpha, beta, ordinary, outlying = _as_new(meeting, as_outlier, share, owner)
        weight = weight / sums_by(owner, weight * (ordinary + outlying))[owner]
    else:
        outlying = np.zeros(len(owner))
        if groups.outliers:
            meeting, outlying = _judged(meeting, as_outlier, share, (members[level] + 1 + ORDINARY)[owner])
        (alpha, beta), ordinary = _as_seen(meeting), 1 - outlying

    lengths, parts = np.diff(starts)[level], np.array([weight * ordinary, alpha, beta])
    if groups.outliers:
        lengths, ordinary_parts, parts = lengths + 1, parts, np.empty((3, len(owner) + len(level)))
        parts[:, np.arange(len(owner)) + owner] = ordinary_parts
        parts[:, np.cumsum(lengths) - 1] = (
            sums_by(owner, weight * outlying),
            k + 0.5,
            (n - k) + outlier_shape,
        )
    return Blends(lengths, parts[0], np.maximum(parts[1], 1e-100), np.maximum(parts[2], 1e-100), prior_mean)


def _kept(strength: FloatArray, doubt: FloatArray) -> FloatArray:
    """The share of a Beta's strength that is left when its mean m has the variance `doubt` m (1 - m)."""
    return (1 - doubt) / (1 + strength * doubt)


def _as_new(
    meeting: _Meeting, as_outlier: FloatArray, share: FloatArray, owner: Integers
) -> tuple[FloatArray, FloatArray, FloatArray, FloatArray]:
    """The doubt about m weakens the prior, which is then updated. Also each kind's relative evidence."""
    alpha, beta, doubt = meeting.shapes()
    kept = _kept(meeting.strength, doubt)
    logs = meeting._replace(strength=meeting.strength * kept).evidence()
    top = np.maximum.reduceat(np.maximum(logs, as_outlier), np.flatnonzero(np.diff(owner, prepend=-1)))[owner]
    shapes = alpha * kept + meeting.counts, beta * kept + (meeting.total - meeting.counts)
    return *shapes, (1 - share) * np.exp(logs - top), share * np.exp(as_outlier - top)


def _as_seen(meeting: _Meeting) -> tuple[FloatArray, FloatArray]:
    """The counts have already informed m, so the doubt that is left about it widens the posterior."""
    alpha, beta, doubt = meeting.shapes()
    a, b = alpha + meeting.counts, beta + (meeting.total - meeting.counts)
    kept = _kept(a + b, np.minimum(doubt * (alpha / a) * (beta / b), 0.99))
    return a * kept, b * kept


def _judged(
    meeting: _Meeting, as_outlier: FloatArray, share: FloatArray, cases: FloatArray
) -> tuple[_Meeting, FloatArray]:
    """The prior if the group is ordinary, and the chance that it is not.

    The fit has bent toward the group's own count, so that count must be judged by the others alone: their
    share of outliers, and their m.
    """
    logs = meeting.evidence()
    own = expit(as_outlier - logs + np.log(share / (1 - share)))
    share = np.maximum(share * cases - own, 1) / (cases - 1)
    information = 1 + np.minimum(meeting.total, meeting.strength) * expit(-np.abs(meeting.logit))
    pulling = np.flatnonzero(meeting.variance * information > LEVERAGE)
    some, here, included = _Meeting(*(values[pulling] for values in meeting)), logs[pulling], 1 - own[pulling]
    above, below = some.evidence(STEP), some.evidence(-STEP)
    slope, bend = (above - below) / (2 * STEP), np.maximum((2 * here - above - below) / STEP**2, 0)
    # The others' precision about logit m, and the peaks without this group and with all of it.
    precision = np.maximum(1 / some.variance - included * bend, 1 / 16)
    without, newton = (
        np.clip(-included * slope / precision, -4, 4),
        (1 - included) * slope / (precision + bend),
    )
    with_all = np.sign(newton) * np.log1p(np.abs(newton))
    logs[pulling] = (
        some.evidence(with_all) - (precision * (with_all - without) ** 2 + np.log1p(bend / precision)) / 2
    )
    meeting.logit[pulling] += with_all
    meeting.variance[pulling] = np.where(included > 0.5, some.variance, 1 / (precision + bend))
    return meeting, expit(as_outlier - logs + np.log(share / (1 - share)))
