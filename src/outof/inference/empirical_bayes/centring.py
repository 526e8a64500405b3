"""From counts to the model's terms: distinct groups, centred sizes and offsets, and exposure as cases."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from outof.checks import FloatArray, Integers, Mask, Numbers
from outof.errors import InputError
from outof.inference.empirical_bayes.population import Population, each_row, outlier_evidence

# Events per exposure are handled as proportions, with the pooled rate brought down to 1 in this many.
DILUTION = 2.0**80
# Before the counts, the typical rate may then be 10 times the pooled one, and an outlier's 50 times.
EXPOSURE_SCALE, EXPOSURE_OUTLIER_SHAPE = DILUTION / 10, DILUTION / 100


class Kinds(NamedTuple):
    """Distinct groups in order of level. Level i has the rows from `starts[i]` to `starts[i + 1]`."""

    counts: FloatArray
    amount: FloatArray
    # The logit, or for exposure the log, of the expected rate.
    offset: Numbers
    # How many groups with a case each row stands for.
    repeats: FloatArray
    starts: Integers
    # Each original group's row.
    rows: Integers

    def sums(self, values: Numbers | Mask) -> FloatArray:
        return np.add.reduceat(self.repeats * values, self.starts[:-1])


def distinct(
    count: FloatArray, amount: FloatArray, levels: Integers | None = None, offset: FloatArray | None = None
) -> Kinds:
    count, amount, size = np.asarray(count, float), np.asarray(amount, float), len(count)
    level = np.zeros(size, np.intp) if levels is None else np.asarray(levels, np.intp)
    chosen: Integers | slice = slice(None)
    rows, repeats = np.arange(size), np.ones(size)
    if offset is None and _worth_pooling(level, count, amount):
        keys = (level * int(count.max() + 1) + count.astype(np.int64)) * int(amount.max() + 1)
        _, rows, tally = np.unique(keys + amount.astype(np.int64), return_inverse=True, return_counts=True)
        chosen, repeats = np.empty(len(tally), np.intp), tally.astype(float)
        chosen[rows] = np.arange(size)
    elif levels is not None:
        chosen = np.argsort(level, kind="stable")
        rows[chosen] = np.arange(size)
    level, amount = level[chosen], amount[chosen]
    starts = np.searchsorted(level, np.arange(level[-1] + 2 if size else 2))
    return Kinds(
        count[chosen], amount, 0.0 if offset is None else offset[chosen], repeats * (amount > 0), starts, rows
    )


def _worth_pooling(level: Integers, count: FloatArray, amount: FloatArray) -> bool:
    # Totals in the thousands seldom repeat, and then the sort costs more than it saves.
    if not len(amount) or np.median(amount[:: len(amount) // 10_000 + 1]) > 2000:
        return False
    packable = (level.max() + 1) * (count.max() + 1) * (amount.max() + 1) < 2.0**62
    return bool(packable) and all(np.array_equal(values, np.floor(values)) for values in (count, amount))


@dataclass(frozen=True, slots=True, eq=False)
class Centring:
    """What each level's groups were like, which is what sizes and offsets are measured from."""

    # How many groups had a case; the mean and the range of their log totals; and their mean offset.
    members: FloatArray
    centre: FloatArray
    least: FloatArray
    most: FloatArray
    offset: FloatArray
    # Cases per unit of exposure, or None for proportions.
    dilution: FloatArray | None
    outliers: bool

    @classmethod
    def of(cls, kinds: Kinds, exposure: bool, trend: bool, outliers: bool) -> "Centring":
        members, logs = kinds.sums(1.0), np.log(np.where(kinds.amount > 0, kinds.amount, 1))
        centre, offset = (kinds.sums(values) / np.maximum(members, 1) for values in (logs, kinds.offset))
        least: FloatArray = centre
        most: FloatArray = centre
        if trend:
            logs = np.where(kinds.amount > 0, logs, each_row(centre, kinds.starts))
            least, most = _low_end(logs, kinds, members), -_low_end(-logs, kinds, members)
        return cls(members, centre, least, most, offset, _dilution(kinds) if exposure else None, outliers)

    @property
    def outlier_shape(self) -> float:
        return 0.5 if self.dilution is None else EXPOSURE_OUTLIER_SHAPE

    def population(self, kinds: Kinds) -> Population:
        """A size beyond the range that was learned from counts as the nearest within it."""
        count, amount, offset, repeats, starts, _ = kinds
        least, most, centre = (each_row(values, starts) for values in (self.least, self.most, self.centre))
        size = (np.clip(np.log(np.maximum(amount, 1e-300)), least, most) - centre) * (amount > 0)
        offset = np.broadcast_to(offset - each_row(self.offset, starts), count.shape)
        total, scale = amount, 1.0
        if self.dilution is not None:
            total, scale = amount * each_row(self.dilution, starts), EXPOSURE_SCALE
        as_outlier = np.broadcast_to(-np.inf, count.shape)
        if self.outliers:
            as_outlier = outlier_evidence(count, total, self.outlier_shape)
        level = np.repeat(np.arange(len(self.centre)), np.diff(starts))
        return Population(
            count, total, size, offset, repeats, as_outlier, level, starts, scale, self.outliers
        )


def _dilution(kinds: Kinds) -> FloatArray:
    events, exposures = kinds.sums(kinds.counts), kinds.sums(kinds.amount)
    if not exposures.any():
        raise InputError("Every exposure is 0, so there is nothing to learn a prior from.")
    pooled = np.full(len(events), (events.sum() + 0.5) / exposures.sum())
    return DILUTION * np.divide(events + 0.5, exposures, pooled, where=exposures > 0)


def _low_end(values: FloatArray, kinds: Kinds, members: FloatArray) -> FloatArray:
    """Each level's least value, passing over up to two lone ones where there are a hundred groups or more.

    A group whose size stands alone would set the trend by itself, which would then explain its rate away.
    """
    firsts = kinds.starts[:-1]
    least = np.minimum.reduceat(values, firsts)
    for _ in range(2):
        reached = values <= each_row(least, kinds.starts)
        lone = (members >= 100) & (kinds.sums(reached) <= 2)
        least = np.where(lone, np.minimum.reduceat(np.where(reached, np.inf, values), firsts), least)
    return least
