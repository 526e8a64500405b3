"""How well a risk model tells cases apart, and whether its risks come true."""

from typing import NamedTuple

import numpy as np

from outof.checks import FloatArray
from outof.inference.adjustment.regression import Outcomes
from outof.kernels.special.arithmetic import sums_by

# Risks are ranked on a grid of their logs, in one pass. That moves the c-statistic by about a millionth.
_GRID, _BANDS = 2**16, 10


class Diagnostics(NamedTuple):
    """The c-statistic, and the cases, events and expected events in up to ten bands of rising risk."""

    discrimination: float
    size: FloatArray
    events: FloatArray
    expected: FloatArray


def diagnose(outcomes: Outcomes, rate: FloatArray) -> Diagnostics:
    """For exposures, the c-statistic sets an event against a moment of exposure."""
    logs = np.log(np.maximum(rate, max(rate.max() * 1e-15, 1e-300)))
    logs -= logs.min()
    place = (logs * (_GRID / max(logs.max(), 1e-6))).astype(np.intp)
    filled = np.flatnonzero(np.bincount(place) > 0)
    events, size, expected = (
        sums_by(place, values)[filled] for values in (outcomes.events, outcomes.size, outcomes.size * rate)
    )
    others = size if outcomes.exposure else size - events
    pairs = events.sum() * others.sum()
    concordant = events @ (np.cumsum(others) - others / 2)
    band = np.minimum((np.cumsum(size) - size / 2) * (_BANDS / size.sum()), _BANDS - 1).astype(np.intp)
    size, events, expected = (sums_by(band, values) for values in (size, events, expected))
    used = size > 0
    return Diagnostics(
        float(concordant / pairs) if pairs else np.nan, size[used], events[used], expected[used]
    )
