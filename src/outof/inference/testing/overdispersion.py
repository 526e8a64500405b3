"""Groups beyond the ordinary spread of their stratum (overdispersion; Spiegelhalter 2005).

The spread is fitted without the groups that look far out, which are then let back in unless they are still
far from the others. So an outlier is judged by the others alone, and several cannot mask each other.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from outof.checks import FloatArray, Integers, Mask
from outof.inference.grouping import sort_codes
from outof.inference.testing.exact_tests import Tested
from outof.inference.testing.random_effects import (
    Fit,
    Groups,
    beta_saddle,
    logit_normal_saddle,
    normal_score,
    rate_and_rest,
    refit_beta,
    refit_logit_normal,
)
from outof.kernels.compiler.jobs import in_chunks
from outof.kernels.compiler.lanes import CHUNK
from outof.kernels.roots import bisect
from outof.kernels.special.arithmetic import sums_by
from outof.kernels.special.normal import normal_cdf, normal_quantile

# Among n groups no t statistic exceeds the root of n - 1, so fewer than this show no outlier.
FEWEST_GROUPS = 5
# A larger stratum is fitted on this many groups, which give the spread's deviation to about 1%.
SAMPLE = 5000
# The t statistics beyond which a group is set aside on trial, in the first two rounds of trimming.
_SUSPECT = (1.7, 2.3)
# Groups stay aside at a false discovery rate that rises from the first of these to the second with the
# stratum's size, and is halfway at so many groups. Higher rates find more, but in simulations they gave more
# than 5% of tables a false finding.
_STRICTEST, _MOST_LENIENT, _HALFWAY = 0.025, 0.28, 170
_MOST_ROUNDS, _SETTLED = 10, 0.02
_HALVINGS = 24
# Events per exposure are handled as proportions, with the pooled rate brought down to 1 in this many.
_DILUTION = 2.0**80


@dataclass(frozen=True, eq=False)
class Spread:
    """The ordinary spread of the strata that were fitted. `places` numbers those, with -1 for others."""

    places: Integers
    groups: Groups
    # Cases per unit of exposure, or None for proportions.
    dilution: float | None

    @classmethod
    def of(
        cls,
        count: FloatArray,
        size: FloatArray,
        strata: Integers,
        expected_rate: FloatArray | None,
        *,
        exposure: bool,
        needed: Mask | None = None,
    ) -> "Spread | None":
        """Every group needs a size. It is None if no stratum is fitted.

        In a large table, only the strata of the `needed` groups are.
        """
        fitted = np.bincount(strata) >= FEWEST_GROUPS
        if needed is not None and len(strata) > SAMPLE and len(fitted) > 1:
            fitted &= np.bincount(strata, needed) > 0
        if not fitted.any():
            return None
        places = np.append(np.where(fitted, np.cumsum(fitted) - 1, -1), -1)
        dilution = None
        if exposure:
            dilution = _DILUTION * (count.sum() + 1) / size.sum()
        groups = _groups(count, size, places[strata], expected_rate, dilution)
        groups = groups if fitted.all() else groups.of(fitted[strata])
        return cls(places, _sampled(groups), dilution)

    @cached_property
    def fits(self) -> tuple[Fit, Fit]:
        """The logit-normal's and the Beta's. A table without a flag needs them only for its summary."""
        return _fits(self.groups)

    def covers(self, strata: Integers) -> Mask:
        return self.places[np.minimum(strata, len(self.places) - 1)] >= 0

    def test(
        self,
        count: FloatArray,
        size: FloatArray,
        strata: Integers,
        expected_rate: FloatArray | None,
        most: float = 1,
    ) -> Tested:
        """The larger two-sided p-value of the two families, for groups of fitted strata.

        A p-value above `most` may be given as 1.
        """
        groups = _groups(count, size, self.places[strata], expected_rate, self.dilution)
        p_value, above, least = np.ones(len(count)), np.empty(len(count), bool), normal_quantile(most / 2)
        logit_normal, beta = self.fits

        def chunk(part: slice) -> None:
            p_value[part], above[part] = _test(groups.of(part), logit_normal, beta, least)

        in_chunks(chunk, len(count))
        return Tested(p_value, above)

    def limits(
        self, size: FloatArray, strata: Integers, expected_rate: FloatArray | None, p_value: float
    ) -> FloatArray:
        """The rates below the centre, and those above, at which `test` has this p-value. NaN for none."""
        centre, found = size * self.ordinary_range(strata, expected_rate, 0)[0], []
        for above, outer in (
            (False, 0 * size),
            (True, size if self.dilution is None else 1e4 * (centre + 1)),
        ):

            def is_beyond(count: FloatArray, above: bool = above) -> Mask:
                tested = self.test(count, size, strata, expected_rate)
                return (tested.p_value < p_value) & (tested.above == above)

            found.append(np.where(is_beyond(outer), bisect(is_beyond, centre, outer, _HALVINGS)[1], np.nan))
        return np.array(found) / size

    def ordinary_range(
        self, strata: Integers, expected_rate: FloatArray | None, share: float
    ) -> tuple[FloatArray, FloatArray]:
        """The true rates between which this share of a fitted stratum's ordinary groups lie."""
        fit = self.fits[0].of(self.places[strata])
        centre = fit.centre + _offset(expected_rate, self.dilution, len(strata))
        reach = normal_quantile((1 - share) / 2) * np.sqrt(fit.variance)
        lower, upper = (rate_and_rest(centre + gap)[0] * (self.dilution or 1) for gap in (-reach, reach))
        return lower, upper


def _offset(expected_rate: FloatArray | None, dilution: float | None, size: int) -> FloatArray:
    if expected_rate is None:
        return np.zeros(size)
    rate = np.clip(expected_rate / (dilution or 1), 1e-60, 1 - 1e-12)
    return np.log(rate / (1 - rate))


def _groups(
    count: FloatArray,
    size: FloatArray,
    strata: Integers,
    expected_rate: FloatArray | None,
    dilution: float | None,
) -> Groups:
    failures = np.maximum(size - count, 0) if dilution is None else size * dilution
    return Groups(count, failures, _offset(expected_rate, dilution, len(count)), strata)


def _sampled(groups: Groups) -> Groups:
    """Evenly spaced groups in order of rate, which is a closer likeness than any in the table's own order."""
    members = np.bincount(groups.stratum)
    if members.max() <= SAMPLE:
        return groups
    order = np.argsort(
        np.log((groups.events + 0.5) / (groups.failures + 0.5)) - groups.offset + 512 * groups.stratum
    )
    taken = np.minimum(members, SAMPLE)
    stratum = np.repeat(np.arange(len(members)), taken)
    steps = np.arange(len(stratum)) - (np.cumsum(taken) - taken)[stratum] + 0.5
    places = (np.cumsum(members) - members)[stratum] + steps * (members / taken)[stratum]
    return groups.of(order[places.astype(np.intp)])


def _test(groups: Groups, logit_normal: Fit, beta: Fit, least: float) -> Tested:
    """A group whose normal score under the Beta is below `least` gets a p-value of 1."""
    mean, rest = rate_and_rest(beta.of(groups.stratum).centre + groups.offset)
    above, p_value = groups.events * rest > groups.failures * mean, np.ones(len(groups.events))
    z = normal_score(groups, above, beta, beta_saddle)
    far = np.flatnonzero(z > least)
    z = np.minimum(z[far], normal_score(groups.of(far), above[far], logit_normal, logit_normal_saddle))
    p_value[far] = np.minimum(2 * normal_cdf(-z), 1)
    return Tested(p_value, above)


def _fits(groups: Groups) -> tuple[Fit, Fit]:
    """The logit-normal's and the Beta's, for a few strata at a time, so that arrays stay in the cache."""
    members = np.bincount(groups.stratum)
    starts, found = np.append(0, np.cumsum(members)), np.empty((2, len(Fit._fields), len(members)))
    groups = groups.of(sort_codes(groups.stratum)[0])

    def block(part: slice) -> None:
        some = groups.of(slice(starts[part.start], starts[part.stop]))
        found[:, :, part] = _trimmed_fits(some._replace(stratum=some.stratum - part.start), members[part])

    in_chunks(block, len(members), max(CHUNK * len(members) // int(starts[-1]), 1))
    return Fit(*found[0]), Fit(*found[1])


def _trimmed_fits(groups: Groups, members: Integers) -> FloatArray:
    """Both families' fits. Each stratum stops once its own have settled."""
    logit_normal = beta = _start(groups, members)
    kept: FloatArray = np.ones(len(groups.stratum))
    for limit in _SUSPECT:
        logit_normal, t = refit_logit_normal(groups, kept, logit_normal)
        fewer = kept * (np.abs(t) < limit)
        # Most of a stratum is never suspect, whatever the weights.
        kept = np.where((2 * sums_by(groups.stratum, fewer) > members + 1)[groups.stratum], fewer, kept)
    found, live = np.array([logit_normal, beta := refit_beta(groups, kept, beta)]), np.arange(len(members))
    for _ in range(_MOST_ROUNDS):
        before, stratum, aside = (logit_normal, beta), groups.stratum, np.flatnonzero(kept == 0)
        logit_normal, beta = refit_logit_normal(groups, kept, logit_normal)[0], refit_beta(groups, kept, beta)
        p_value = _test(groups.of(aside), logit_normal, beta, 1.0).p_value
        cutoff = _cutoff(p_value, stratum[aside], members[live])
        found[:, :, live] = _untrimmed(logit_normal, cutoff), _untrimmed(beta, cutoff)
        back = aside[p_value > cutoff[stratum[aside]]]
        kept[back] = 1
        going = _has_moved(before[0], logit_normal) | _has_moved(before[1], beta)
        going[stratum[back]] = True
        if not going.any():
            break
        if not going.all():
            rows, live = going[stratum], live[going]
            groups, kept = groups._replace(stratum=(np.cumsum(going) - 1)[stratum]).of(rows), kept[rows]
            logit_normal, beta = (fit.of(np.flatnonzero(going)) for fit in (logit_normal, beta))
    return found


def _start(groups: Groups, members: Integers) -> Fit:
    """The pooled odds over those expected, and a spread wide enough that no one group sets the centre."""
    mean, rest = rate_and_rest(groups.offset)
    events, failures = (sums_by(groups.stratum, values) for values in groups[:2])
    size = groups.events + groups.failures
    expected = sums_by(groups.stratum, size * mean) / sums_by(groups.stratum, size * rest)
    centre = np.log((events + 0.5) / (failures + 0.5) / expected)
    wide = np.full(len(members), 0.25)
    return Fit(centre, wide, wide, wide, members - 1.0)


def _cutoff(p_value: FloatArray, stratum: Integers, members: Integers) -> FloatArray:
    """Benjamini and Hochberg's limit in each stratum, where the groups that are not given count as p = 1."""
    step = (_STRICTEST + (_MOST_LENIENT - _STRICTEST) / (1 + (_HALFWAY / members) ** 2)) / members
    found = np.ones(len(p_value), bool)
    while True:
        cutoff = step * sums_by(stratum, found, len(members))
        before, found = found, p_value <= cutoff[stratum]
        if np.array_equal(found, before):
            return cutoff


def _untrimmed(fit: Fit, cutoff: FloatArray) -> Fit:
    """With the variance that was lost with the ordinary groups whose p-values are below the `cutoff`."""
    depth = -np.log(np.clip(cutoff, 1e-300, 0.1))
    # A normal's tails of chance p beyond z hold about p (1 + z^2) of its variance.
    lost = np.exp(-depth) * (1 + 2 * depth - np.log(np.pi * depth))
    return fit._replace(variance=fit.variance / (1 - lost))


def _has_moved(before: Fit, after: Fit) -> Mask:
    moved = np.abs(after.variance - before.variance) + 10 * (after.centre - before.centre) ** 2
    return moved > _SETTLED * after.scale
