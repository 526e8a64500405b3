"""From counts to the model's terms: distinct groups, centred sizes and offsets, and exposure as cases."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from outof.checks import FloatArray, Integers, Mask, Numbers
from outof.errors import InputError
from outof.inference.empirical_bayes.population import Hyperprior, Population, each_row, outlier_evidence
from outof.inference.grouping import group_codes, sort_codes
from outof.inference.rates.hidden_counts import Bounds

# Events per exposure are handled as proportions, with the pooled rate brought down to 1 in this many.
DILUTION = 2.0**80
# Before the counts, the typical rate may then be 10 times the pooled one, and an outlier's 50 times.
EXPOSURE_SCALE, EXPOSURE_OUTLIER_SHAPE = DILUTION / 10, DILUTION / 100
# Events are few until this many have been the second or third of their group, which is what shows how groups
# differ. They are rare below one in this many cases. Both were set by the simulations of few events.
_ENOUGH_REPEATS, _RARE = 10, 10
# The prior's first shape at s0. Simulations set it: less fails tables with no event, and more varied ones.
_LEAST_SHAPE = 0.1


class DistinctGroups(NamedTuple):
    """Distinct groups in order of stratum. Stratum i has the rows from `starts[i]` to `starts[i + 1]`."""

    counts: FloatArray
    amount: FloatArray
    # The logit, or for exposure the log, of the expected rate.
    offset: Numbers
    # How many groups with a case each row stands for.
    repeats: FloatArray
    starts: Integers
    # Each original group's row.
    rows: Integers
    bounds: Bounds | None

    def sums(self, values: Numbers | Mask) -> FloatArray:
        return np.add.reduceat(self.repeats * values, self.starts[:-1])


def distinct(
    count: FloatArray,
    amount: FloatArray,
    strata: Integers | None = None,
    offset: FloatArray | None = None,
    bounds: Bounds | None = None,
) -> DistinctGroups:
    count, amount, size = np.asarray(count, float), np.asarray(amount, float), len(count)
    stratum = np.zeros(size, np.intp) if strata is None else np.asarray(strata, np.intp)
    chosen: Integers | slice = slice(None)
    rows: Integers = np.arange(size)
    repeats: Numbers = 1.0
    if offset is None and bounds is None and _worth_pooling(stratum, count, amount):
        keys = count.astype(np.int64)
        if strata is not None:
            keys += stratum * int(count.max() + 1)
        keys *= int(amount.max() + 1)
        keys += amount.astype(np.int64)
        rows, chosen = group_codes(keys)
        repeats = np.bincount(rows).astype(float)
    elif strata is not None:
        chosen = sort_codes(stratum)[0]
        rows[chosen] = np.arange(size)
    stratum, amount = stratum[chosen], amount[chosen]
    starts = np.searchsorted(stratum, np.arange(stratum[-1] + 2 if size else 2))
    return DistinctGroups(
        count[chosen],
        amount,
        0.0 if offset is None else offset[chosen],
        repeats * (amount > 0),
        starts,
        rows,
        bounds and bounds.of(chosen),
    )


def _worth_pooling(stratum: Integers, count: FloatArray, amount: FloatArray) -> bool:
    # Totals in the thousands seldom repeat, and then the sort costs more than it saves.
    if not len(amount) or np.median(amount[:: len(amount) // 10_000 + 1]) > 2000:
        return False
    packable = (stratum.max() + 1) * (count.max() + 1) * (amount.max() + 1) * len(amount) < 2.0**62
    return bool(packable) and all(np.array_equal(values, np.floor(values)) for values in (count, amount))


@dataclass(frozen=True, slots=True, eq=False)
class Centring:
    """What each stratum's groups were like, which is what sizes and offsets are measured from."""

    # How many groups had a case; the mean and the range of their log totals; and their mean offset.
    members: FloatArray
    centre: FloatArray
    least: FloatArray
    most: FloatArray
    offset: FloatArray
    # Cases per unit of exposure, or None for proportions.
    dilution: FloatArray | None
    outliers: bool
    # As `learn` takes it.
    trend: bool | None

    @classmethod
    def of(cls, groups: DistinctGroups, exposure: bool, trend: bool | None, outliers: bool) -> "Centring":
        members, logs = groups.sums(1.0), np.log(np.where(groups.amount > 0, groups.amount, 1))
        centre, offset = (groups.sums(values) / np.maximum(members, 1) for values in (logs, groups.offset))
        least: FloatArray = centre
        most: FloatArray = centre
        if trend is not False:
            logs = np.where(groups.amount > 0, logs, each_row(centre, groups.starts))
            least, most = _low_end(logs, groups, members), -_low_end(-logs, groups, members)
        dilution = _dilution(groups) if exposure else None
        return cls(members, centre, least, most, offset, dilution, outliers, trend)

    @property
    def outlier_shape(self) -> float:
        return 0.5 if self.dilution is None else EXPOSURE_OUTLIER_SHAPE

    def population(self, groups: DistinctGroups) -> Population:
        """A size beyond the range that was learned from counts as the nearest within it."""
        count, amount, offset, repeats, starts, _, bounds = groups
        least, most, centre = (each_row(values, starts) for values in (self.least, self.most, self.centre))
        size = np.clip(np.log(np.maximum(amount, 1e-300)), least, most) - centre
        # Where size sets the estimate, a group without a case is taken as middling.
        size = size * (amount > 0) if self.trend else size
        offset = np.broadcast_to(offset - each_row(self.offset, starts), count.shape)
        total, scale = amount, 1.0
        if self.dilution is not None:
            total, scale = amount * each_row(self.dilution, starts), EXPOSURE_SCALE
        as_outlier = np.broadcast_to(-np.inf, count.shape)
        if self.outliers:
            as_outlier = outlier_evidence(count, total, self.outlier_shape, bounds)
        stratum = np.repeat(np.arange(len(self.centre)), np.diff(starts))
        weakest = np.maximum(*(_weakest(groups, events, total) for events in (count, total - count)))
        return Population(
            count,
            total,
            size,
            offset,
            repeats,
            as_outlier,
            stratum,
            starts,
            scale,
            self.outliers,
            Hyperprior.vague(scale, weakest),
            bounds,
        )


def _weakest(groups: DistinctGroups, events: FloatArray, total: FloatArray) -> FloatArray:
    """Each stratum's s0, a share of its cases per event, fading to 0 as its events become many or common.

    A group counts only up to its third event, so that one outlier does not hide how few the others have.
    """
    fading = np.maximum(1 - groups.sums(np.clip(events, 1, 3) - 1) / _ENOUGH_REPEATS, 0)
    if not fading.any():
        return fading
    cases = groups.sums(total * (3 / np.maximum(events, 3)))
    return _LEAST_SHAPE * fading * np.maximum(cases / (groups.sums(np.minimum(events, 3)) + 1) - _RARE, 0)


def _dilution(groups: DistinctGroups) -> FloatArray:
    events, exposures = groups.sums(groups.counts), groups.sums(groups.amount)
    if not exposures.any():
        raise InputError("Every exposure is 0, so there is nothing to learn a prior from.")
    pooled = np.full(len(events), (events.sum() + 0.5) / exposures.sum())
    # With no event the pooled rate may well be 3 over the exposure, and the priors must leave room for that.
    return DILUTION * np.divide(np.maximum(events + 0.5, 3), exposures, pooled, where=exposures > 0)


def _low_end(values: FloatArray, groups: DistinctGroups, members: FloatArray) -> FloatArray:
    """Each stratum's least value. Among 100 groups or more, it skips up to two that stand alone.

    A group whose size stands alone would set the trend by itself, which would then explain its rate away.
    """
    firsts = groups.starts[:-1]
    least = np.minimum.reduceat(values, firsts)
    for _ in range(2):
        reached = values <= each_row(least, groups.starts)
        lone = (members >= 100) & (groups.sums(reached) <= 2)
        least = np.where(lone, np.minimum.reduceat(np.where(reached, np.inf, values), firsts), least)
    return least
