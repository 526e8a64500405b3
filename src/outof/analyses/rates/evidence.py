"""What each group's estimates and tests rest on, and the way from some groups' columns back to all."""

from typing import Any, NamedTuple

import numpy as np

from outof.analyses.rates.gathered import Gathered
from outof.checks import Mask
from outof.data.clean.counts import Counting


class Evidence(NamedTuple):
    """An element for each group. With weights or clusters, `count` and `size` are the effective ones."""

    count: Any
    size: Any
    level: Any
    # These are None where they were not asked for.
    expected_rate: Any
    weight: Any

    def of(self, chosen: Mask) -> "Evidence":
        if chosen.all():
            return self
        return Evidence._make(None if values is None else values[chosen] for values in self)


def evidence_of(gathered: Gathered, counting: Counting, level: float) -> Evidence:
    groups = gathered.groups
    count, size, _ = groups.counts
    expected_rate = weight = None
    if counting.expected is not None:
        expected_rate = groups.sums["expected"] / np.where(size > 0, size, np.nan)
    if counting.is_sampled:
        from outof.analyses.rates.sampling import effective_sample

        count, size, weight = effective_sample(groups, counting, level)
    return Evidence(count, size, gathered.levels, expected_rate, weight)


def spread(values: Any, chosen: Mask) -> Any:
    """The chosen groups' values, with NaN for the other groups."""
    if chosen.all():
        return values
    result = np.full(len(chosen), np.nan)
    result[chosen] = values
    return result
