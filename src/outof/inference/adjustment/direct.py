"""Direct standardisation: each group's own rates, weighted by a standard population."""

from typing import NamedTuple

import numpy as np

from outof.checks import FloatArray, Integers, Side, tail_of
from outof.kernels.gamma import probabilities as gamma
from outof.kernels.special.arithmetic import sums_by

# A group has no rate if the bands that it lacks hold more than this share of the standard's events. Up to
# here, rates in those bands that were off by a half would move the result by a tenth.
MOST_LACKING = 0.2


class Cells(NamedTuple):
    """The events and cases of each pair of a group and a band that has any cases."""

    group: Integers
    band: Integers
    events: FloatArray
    size: FloatArray


class Standardised(NamedTuple):
    """For each group. `lacking` is the share of the standard's events in bands where it has no case."""

    rate: FloatArray
    lower: FloatArray
    upper: FloatArray
    lacking: FloatArray


def standardise(
    cells: Cells,
    standard: FloatArray,
    groups: int,
    *,
    exposure: bool,
    level: float = 0.95,
    side: Side = "both",
) -> Standardised:
    """With Fay and Feuer's (1997) gamma limits. `standard` is the population of each band, in any unit.

    In a band that it lacks, a group is taken to stand to the whole table as it does in its other bands.
    """
    group, band, events, size = cells
    if not exposure and 2 * events.sum() > size.sum():
        # The limits take events to be Poisson, which is nearer the truth for the rarer outcome.
        others = cells._replace(events=size - events)
        other_side: Side = "lower" if side == "upper" else "upper" if side == "lower" else side
        found = standardise(others, standard, groups, exposure=False, level=level, side=other_side)
        return Standardised(1 - found.rate, 1 - found.upper, 1 - found.lower, found.lacking)
    share = standard / standard.sum()
    pooled = sums_by(band, events, len(share)) / np.maximum(sums_by(band, size, len(share)), 1e-300)
    burden = share * pooled if (share * pooled).any() else share
    lacking = np.round(1 - sums_by(group, burden[band], groups) / burden.sum(), 12)
    known = lacking <= MOST_LACKING
    weight = share[band] / size
    # Weights are taken relative to the group's largest, so that no unit of exposure makes a square overflow.
    largest = np.full(groups, 1e-300)
    np.maximum.at(largest, group, weight)
    weight /= largest[group]
    largest /= np.where(known, 1 - lacking, 1)
    weighted = weight * events
    mean, variance = sums_by(group, weighted, groups), sums_by(group, weight * weighted, groups)

    tail, some = tail_of(level, side), variance > 0
    lower, upper = np.zeros(groups), np.full(groups, np.inf)
    if side != "upper" and some.any():
        scale = variance[some] / mean[some]
        lower[some] = scale * gamma.limits(mean[some] / scale, tail, "lower")[0]
    if side != "lower":
        scale = (variance + 1) / (mean + 1)
        upper = scale * gamma.limits((mean + 1) / scale, tail, "upper")[1]
    most = np.inf if exposure else 1.0
    rate, lower, upper = (
        np.where(known, np.minimum(values * largest, most), np.nan) for values in (mean, lower, upper)
    )
    return Standardised(rate, lower, upper, lacking)
