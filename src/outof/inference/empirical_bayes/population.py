"""The model of how rates vary between groups, and how well a setting of it explains the counts.

A group's rate is drawn from Beta(m s, (1 - m) s), or with chance e from the wide Beta(1/2, 1/2), and
logit m = b0 + b1 size + offset, where size is the log of its total less the stratum's mean of those. The
priors are Beta(1, c) for m at the centre, Normal(0, 0.25^2) for b1, (1 + s/c)^(-3/2) for s and Beta(1, 49)
for e. The scale c is 1 for proportions. Events per exposure are the limit of tiny rates and huge totals, in
which c and the outliers' second shape follow the pooled rate, so that the unit of exposure does not matter.

A few events cannot show that most groups have a rate of nearly 0, but that prior on s would assume it. In
such a stratum it is multiplied by (1 + s0/s)^(-3), where s0 is a share of the cases per event.

Strata that borrow from each other have other figures in these priors on m and s, which `Hyperprior` holds.

A setting is a row (b0, b1, log s), with e kept beside it. Everything is done for many strata at once.
"""

import functools
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from outof.checks import FloatArray, Integers, Numbers
from outof.distributions.mixture_parts import runs
from outof.inference.rates.hidden_counts import Bounds, bounded_evidence
from outof.kernels.beta_binomial.marginal_likelihood import evidence
from outof.kernels.roots import safeguard

TREND_PRECISION = 0.25**-2
# The prior on the share of outliers is Beta(1, this).
ORDINARY = 49
# Without events, the likelihood grows as 1/s toward small s. With this power, the posterior falls as s^3.
FEW_EVENTS_POWER = 3

# Differences of the evidence stand in for its derivatives: the steps in logit m and in log s.
STEP = 1e-3
_STENCIL = ((0, 0), (1, 0), (-1, 0), (0, 1), (0, -1), (1, 1), (-1, -1))
# Where the six distinct second derivatives stand in their matrix.
_SYMMETRIC = np.array([[0, 1, 3], [1, 2, 4], [3, 4, 5]])


def expit(logit: FloatArray) -> FloatArray:
    return 1 / (1 + np.exp(-logit.clip(-150, 150)))


def each_row(values: FloatArray, starts: Integers) -> FloatArray:
    """A value per stratum, in a form that lines up with rows that are in order of stratum."""
    return values if len(starts) == 2 else values.repeat(starts[1:] - starts[:-1])


def evidence_of(
    count: FloatArray, total: FloatArray, bounds: Bounds | None, logit: Numbers, strength: Numbers
) -> FloatArray:
    if bounds is None:
        return evidence(count, total, logit, strength)[0]
    return bounded_evidence(bounds, total, logit, strength)


def outlier_evidence(
    count: FloatArray, total: FloatArray, beta: float, bounds: Bounds | None = None
) -> FloatArray:
    """The evidence under Beta(1/2, beta)."""
    return evidence_of(count, total, bounds, np.log(0.5 / beta), 0.5 + beta)


class Hyperprior(NamedTuple):
    """For each stratum: m is Beta(events, others), and s / e^middle is beta prime (rise, fall)."""

    events: FloatArray
    others: FloatArray
    middle: FloatArray
    rise: FloatArray
    fall: FloatArray
    # s0, which is 0 where events are many.
    weakest: FloatArray

    @classmethod
    def vague(cls, scale: float, weakest: FloatArray) -> "Hyperprior":
        return cls._make(
            [*(np.full(len(weakest), each) for each in (1, scale, np.log(scale), 1, 0.5)), weakest]
        )


@dataclass(frozen=True)
class Population:
    """Distinct groups, in order of stratum. Stratum i has the rows from `starts[i]` to `starts[i + 1]`."""

    count: FloatArray
    total: FloatArray
    size: FloatArray
    offset: FloatArray
    # How many groups each row stands for; 0 for those without a case, which teach nothing.
    repeats: FloatArray
    # The evidence of each row as an outlier, or minus infinity if the model has none.
    as_outlier: FloatArray
    stratum: Integers
    starts: Integers
    scale: float
    outliers: bool
    prior: Hyperprior
    # Where counts are hidden, `count` is the middle of their range.
    bounds: Bounds | None

    @property
    def strata(self) -> int:
        return len(self.starts) - 1

    @functools.cached_property
    def members(self) -> FloatArray:
        """How many groups with a case each stratum has."""
        return self.sums(self.repeats)

    def sums(self, *factors: FloatArray) -> FloatArray:
        """Each stratum's sum of the product of the factors, whose last axis is that of the rows."""
        return np.add.reduceat(functools.reduce(np.multiply, factors), self.starts[:-1], axis=-1)

    def each_row(self, values: FloatArray) -> FloatArray:
        return each_row(values, self.starts)

    def logits(self, settings: FloatArray) -> FloatArray:
        return self.each_row(settings[:, 0]) + self.each_row(settings[:, 1]) * self.size + self.offset

    def of_strata(self, chosen: Integers) -> "Population":
        """One that is chosen twice becomes two strata."""
        if len(chosen) == self.strata and (chosen[1:] > chosen[:-1]).all():
            return self
        stratum, rows = runs(self.starts, chosen)
        prior = Hyperprior._make(values[chosen] for values in self.prior)
        return replace(self._of_rows(rows, stratum, self.repeats[rows]), prior=prior)

    def sampled(self, most: int) -> "Population":
        """Evenly spaced groups from each stratum of more than `most` rows, standing in for the rest."""
        large = np.diff(self.starts) > most
        if not large.any():
            return self
        stride = self.each_row(np.where(large, np.maximum(self.members / most, 1), 1))
        after = np.cumsum(self.repeats) / stride
        repeats = stride * (np.floor(after + 1e-6) - np.floor(after + 1e-6 - self.repeats / stride))
        kept = repeats > 0
        kept[self.starts[:-1]] = True
        return self._of_rows(np.flatnonzero(kept), self.stratum[kept], repeats[kept])

    def _of_rows(self, rows: Integers, stratum: Integers, repeats: FloatArray) -> "Population":
        columns = {
            name: getattr(self, name)[rows] for name in ("count", "total", "size", "offset", "as_outlier")
        }
        starts = stratum.searchsorted(np.arange(stratum[-1] + 2))
        bounds = self.bounds and self.bounds.of(rows)
        return replace(self, **columns, repeats=repeats, stratum=stratum, starts=starts, bounds=bounds)


class Expansion(NamedTuple):
    """The log posterior of each stratum's setting, at its best share of outliers, and its local shape."""

    height: FloatArray
    slope: FloatArray
    # Minus the second derivatives; and the same if it were known which groups are outliers.
    curvature: FloatArray
    firm_curvature: FloatArray
    share: FloatArray
    # Minus the second derivative in logit e.
    share_curvature: FloatArray


def expand(groups: Population, settings: FloatArray, share: FloatArray, free_strength: bool) -> Expansion:
    """`share` is a first guess. Without `free_strength`, log s is held where it is."""
    logit, strength = groups.logits(settings), groups.each_row(np.exp(np.minimum(settings[:, 2], 200)))
    logits = {0: logit, 1: logit + STEP, -1: logit - STEP}
    logs = [
        evidence_of(groups.count, groups.total, groups.bounds, logits[across], strength * np.exp(up * STEP))
        for across, up in _STENCIL[: 7 if free_strength else 3]
    ]
    here, size, twice = logs[0], groups.size, 2 * logs[0]
    by_logit, bend = (logs[1] - logs[2]) / (2 * STEP), (twice - logs[1] - logs[2]) / STEP**2
    if not free_strength:
        # A rare convex group must not make the centre seem less certain than the others know it to be.
        bend = np.maximum(bend, 0)
    slopes, bends = [by_logit, by_logit * size], [bend, bend * size, bend * size**2]
    if free_strength:
        strength_bend = (twice - logs[3] - logs[4]) / STEP**2
        cross = ((twice - logs[5] - logs[6]) / STEP**2 - bend - strength_bend) / 2
        slopes.append((logs[3] - logs[4]) / (2 * STEP))
        bends += [cross, cross * size, strength_bend]
    by_settings, free = np.array(slopes), slice(len(slopes))

    height, slope, firm = _log_prior(settings, groups.prior, free_strength)
    lost, share_curvature, ordinary = np.zeros(firm.shape), np.ones(groups.strata), groups.repeats
    share = share.copy()
    if groups.outliers:
        odds = np.exp(np.minimum(here - groups.as_outlier, 300))
        share = _best_share(groups, odds, share)
        mixed = (own := groups.each_row(share)) + (1 - own) * odds
        here, chance = groups.as_outlier + np.log(mixed), own / mixed
        ordinary = groups.repeats * (1 - chance)
        doubt = ordinary * chance
        height += np.log(share) + ORDINARY * np.log1p(-share)
        known = (1 + ORDINARY + groups.members) * share * (1 - share)
        share_curvature = np.maximum(known - groups.sums(doubt), 0.5)
        doubted = doubt * by_settings
        pulls = groups.sums(doubted)
        products = groups.sums(doubted[:, None], by_settings) + pulls[:, None] * pulls / share_curvature
        lost[:, free, free] = products.T
    slope[:, free] += groups.sums(ordinary, by_settings).T
    firm[:, free, free] += groups.sums(ordinary, np.array(bends))[_SYMMETRIC[free, free]].T
    height += groups.sums(groups.repeats, here)
    return Expansion(height, slope, firm - lost, firm, share, share_curvature)


def _log_prior(
    settings: FloatArray, prior: Hyperprior, free_strength: bool
) -> tuple[FloatArray, FloatArray, FloatArray]:
    """Its height, slope and curvature."""
    events, others, middle, rise, fall, weakest = prior
    centre, trend, relative = settings[:, 0], settings[:, 1], settings[:, 2] - middle
    logs = -np.logaddexp(0, [-centre, centre, -relative, relative])
    mean, rest, firmness, looseness = np.exp(logs)
    shortfall = weakest * np.exp(-np.maximum(settings[:, 2], -200))
    height = (logs * [events, others, rise, fall]).sum(axis=0)
    height -= TREND_PRECISION / 2 * trend**2 + FEW_EVENTS_POWER * np.log1p(shortfall)
    slope, curvature = np.zeros((len(settings), 3)), np.zeros((len(settings), 3, 3))
    slope[:, 0], slope[:, 1] = events * rest - others * mean, -TREND_PRECISION * trend
    curvature[:, 0, 0] = np.maximum((events + others) * mean * rest, 1e-2)
    curvature[:, 1, 1], curvature[:, 2, 2] = TREND_PRECISION, 1
    if free_strength:
        lift = FEW_EVENTS_POWER * shortfall / (1 + shortfall)
        slope[:, 2] = rise * looseness - fall * firmness + lift
        curvature[:, 2, 2] = (rise + fall) * firmness * looseness + lift / (1 + shortfall)
    return height, slope, curvature


def _best_share(groups: Population, odds: FloatArray, share: FloatArray) -> FloatArray:
    """Solve e (50 + groups) = 1 + expected outliers by Newton's method, in a bracket that always holds."""
    cases = 1 + ORDINARY + groups.members
    low: FloatArray = 1 / cases
    high: FloatArray = 1 - ORDINARY / cases
    share, going = share.clip(low, high), np.ones(groups.strata, bool)
    for attempt in range(100):
        chance = (own := groups.each_row(share)) / (own + (1 - own) * odds)
        expected = groups.repeats * chance
        excess = 1 + groups.sums(expected) - share * cases
        rate = cases - groups.sums(expected, 1 - chance) / (share * (1 - share))
        proposed = share + excess / np.maximum(rate, 1e-9)
        low, high, trusted = safeguard(share, proposed, excess > 0, low, high, attempt)
        before, share = share, np.where(going, np.where(trusted, proposed, np.sqrt(low * high)), share)
        going &= np.abs(share - before) > np.where(trusted, 3e-3, 1e-6) * share
        if not going.any():
            break
    return share
