"""The parts of many mixtures side by side: their weighted sums, and the search for a quantile."""

from dataclasses import dataclass
from typing import Generic, Self, TypeVar

import numpy as np

from outof.checks import FloatArray, Integers, Mask, Numbers, unconverged
from outof.distributions.batch import Batch
from outof.distributions.beta import Beta
from outof.kernels.roots import safeguard
from outof.kernels.special.arithmetic import sums_by

MOST_ROUNDS = 200

Component = TypeVar("Component", bound=Batch)


def runs(starts: Integers, chosen: Integers) -> tuple[Integers, Integers]:
    """For runs that begin at `starts`: whose each element of the chosen ones is, and where it lies."""
    ends = starts[1:][chosen]
    lengths = ends - starts[chosen]
    owners = np.arange(len(chosen)).repeat(lengths)
    return owners, np.arange(len(owners)) + (ends - lengths.cumsum())[owners]


@dataclass(frozen=True, slots=True)
class Parts(Generic[Component]):
    """The parts of some blends, side by side."""

    owners: Integers
    weights: FloatArray
    parts: Component
    size: int

    def total(self, values: Numbers) -> FloatArray:
        return sums_by(self.owners, self.weights * values, self.size)

    def at(self, method: str, x: FloatArray) -> FloatArray:
        return self.total(getattr(self.parts, method)(x[self.owners]))

    def of(self, kept: Mask) -> Self:
        """Those of the blends where `kept` is true."""
        chosen = kept[self.owners]
        owners = (np.cumsum(kept) - 1)[self.owners[chosen]]
        return type(self)(owners, self.weights[chosen], self.parts[chosen], int(kept.sum()))


def tail_quantile(blend: Parts[Component], p: FloatArray, upper: bool, tolerance: float) -> FloatArray:
    """Newton's method on the log of the tail, in logit or log x, between the parts' own quantiles."""
    # Parts too light to move the tail are left out, which mostly leaves one.
    is_shared = p.min() == p.max()
    heavy = np.flatnonzero(~(blend.weights < tolerance * (p[0] if is_shared else p[blend.owners])))
    blend = Parts(blend.owners[heavy], blend.weights[heavy], blend.parts[heavy], blend.size)
    own = (blend.parts.isf if upper else blend.parts.ppf)(p[0] if is_shared else p[blend.owners])
    if len(own) == blend.size:
        return own
    firsts = np.flatnonzero(np.diff(blend.owners, prepend=-1))
    result, highest = own[firsts], own[firsts]
    later = np.flatnonzero(blend.owners[1:] == blend.owners[:-1]) + 1
    with np.errstate(invalid="ignore"):
        np.minimum.at(result, blend.owners[later], own[later])
        np.maximum.at(highest, blend.owners[later], own[later])
    going = result < highest
    if not going.any():
        return result

    bounded = isinstance(blend.parts, Beta)

    def stretch(x: FloatArray) -> FloatArray:
        x = np.clip(x, 1e-300, 1 - 2.0**-53 if bounded else 1e300)
        return np.log(x / (1 - x) if bounded else x)

    def shrink(w: FloatArray) -> FloatArray:
        return 1 / (1 + np.exp(-w)) if bounded else np.exp(w)

    own, blend = own[going[blend.owners]], blend.of(going)
    live, p, low, high = np.flatnonzero(going), p[going], stretch(result[going]), stretch(highest[going])
    w = blend.total(stretch(own)) / blend.total(1.0)
    for attempt in range(MOST_ROUNDS):
        x = shrink(w)
        tail = blend.at("sf" if upper else "cdf", x)
        with np.errstate(all="ignore"):
            gap = np.log(p / tail) * (-1 if upper else 1)
            proposed = w + gap * tail / (blend.at("pdf", x) * (x * (1 - x) if bounded else x))
        low, high, trusted = safeguard(w, proposed, gap > 0, low, high, attempt)
        w = np.where(trusted, proposed, (low + high) / 2)
        result[live] = np.where(w < -690, 0.0, shrink(w))
        # A Newton step squares the gap, or nearly.
        going = ~(trusted & (gap * gap < tolerance / 10)) & (high - low > 1e-13 * (1 + np.abs(w)))
        if not going.any():
            return result
        blend, live, p, low, high, w = blend.of(going), *(row[going] for row in (live, p, low, high, w))
    raise unconverged("A quantile")
