"""Beliefs as lines: where to sample them, and where to cut off a spike."""

import math
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, cast

import numpy as np

from outof.checks import FloatArray
from outof.data.sizes import EXPOSURE, TOTAL
from outof.distributions.beta import Beta
from outof.distributions.mixture import Mixture
from outof.errors import InputError
from outof.views.charts import marks
from outof.views.charts.marks import Spec, layer, number, records
from outof.views.formatting import PERCENT, chance, scale_for, shortened

if TYPE_CHECKING:
    from outof.distributions.beta import Gaussian
    from outof.distributions.mixture import Belief

_MOST_CURVES, POINTS = 24, 121
# The probability that may lie beyond each end of a picture.
BEYOND = 0.0005
# A density without limit is cut off at its height this share of its range from the end.
_SLIVER = 0.01


class Curves:
    """Named beliefs on one axis, each sampled over its own range too, so that no narrow peak is missed."""

    def __init__(self, beliefs: object, *also: float) -> None:
        self.beliefs = _named(beliefs)
        self.ranges = [_range(belief) for belief in self.beliefs.values()]
        ends = [*also, *(end for ends in self.ranges for end in ends)]
        self.start, self.stop = min(ends), max(ends)
        is_rate = all(type(getattr(belief, "parts", belief)) is Beta for belief in self.beliefs.values())
        narrowest = min(stop - start for start, stop in self.ranges)
        self.scale = scale_for(TOTAL if is_rate else EXPOSURE, [], [narrowest / 30])
        self.x = number("x", "Rate", self.scale, domain=[self.start, self.stop], nice=False, zero=False)

    def grid(self, at: int) -> FloatArray:
        start, stop = self.ranges[at]
        near = (stop - start) * np.geomspace(1e-6, 0.03, 14)
        # Without points in its tails, a needle would be given a skirt out to the next point of the axis.
        far = (stop - start) * np.geomspace(0.02, 20, 20)
        own = np.linspace(start, stop, POINTS), start + near, stop - near, start - far, stop + far
        x = np.unique(np.concatenate([np.linspace(self.start, self.stop, POINTS // 2), *own]))
        return x[(x >= self.start) & (x <= self.stop)]

    def rows(
        self, name: str, belief: "Belief | Gaussian", x: FloatArray, top: float = math.inf
    ) -> list[Spec]:
        density, below = belief.pdf(x), belief.cdf(x)
        return records(
            kind=[name] * len(x),
            x=x,
            # Far above the picture, a line is cut off just the same.
            y=np.minimum(density, 2 * top),
            below=below,
            rate=map(self.scale.show, x),
            density=[f"{value:,.4g}" if value < math.inf else "infinite" for value in density],
            chance=[chance(p) if 0 < p < 1 else PERCENT.show(p) for p in below],
        )

    def all_rows(self, top: float = math.inf) -> list[Spec]:
        pairs = enumerate(self.beliefs.items())
        return [row for at, (name, belief) in pairs for row in self.rows(name, belief, self.grid(at), top)]

    def height(self) -> tuple[float, str]:
        """The top of the picture, and a sentence on each spike that goes through it."""
        top, remarks = 0.0, []
        for at, (name, belief) in enumerate(self.beliefs.items()):
            x, (start, stop) = self.grid(at), self.ranges[at]
            sliver = _SLIVER * (stop - start)
            for end, side, tail in ((start, 1, belief.cdf), (stop, -1, belief.sf)):
                if belief.pdf(end) == math.inf:
                    edge = end + side * sliver
                    x = np.append(x[side * x > side * edge], edge)
                    remarks.append(
                        f"{name} rises without limit at {self.scale.tick(end, 6)}, with {chance(tail(edge))} "
                        f"of its probability {'below' if side > 0 else 'above'} {self.scale.tick(edge, 6)}."
                    )
            top = max(top, float(belief.pdf(x).max()))
        return 1.08 * top, " ".join(remarks)

    def layers(self, rows: list[Spec], y: Spec, names: Sequence[str] = ()) -> list[Spec]:
        fields = {"kind": "title", "rate": "Rate", "density": "Density", "chance": "Chance of less"}
        return [
            marks.lines(rows, names or list(self.beliefs), self.x, y),
            marks.hover(rows, self.x, y, marks.tips(fields)),
        ]


def _named(beliefs: object) -> dict[str, "Belief"]:
    if isinstance(beliefs, Mapping):
        pairs = [(str(name), belief) for name, belief in beliefs.items()]
    else:
        is_several = isinstance(beliefs, list | tuple) or getattr(beliefs, "shape", ()) != ()
        given = cast(Sequence[object], beliefs)[: _MOST_CURVES + 1] if is_several else [beliefs]
        pairs = [("", belief) for belief in given]
    if not 0 < len(pairs) <= _MOST_CURVES:
        raise InputError(f"Give from 1 to {_MOST_CURVES} beliefs. For a table of many, use plot.intervals.")
    for _, belief in pairs:
        if not (hasattr(belief, "pdf") and hasattr(belief, "isf")) or getattr(belief, "shape", ()) != ():
            kind = shortened(repr(belief), 60)
            raise InputError(f"Each belief must be one Beta, Gamma or Mixture, not {kind}.")
    names = marks.told_apart(name or _name(belief) for name, belief in pairs)
    return dict(zip(names, (belief for _, belief in pairs), strict=True))


def _name(belief: "Belief") -> str:
    if hasattr(belief, "alpha") and hasattr(belief, "beta"):
        return f"{type(belief).__name__}({belief.alpha:.10g}, {belief.beta:.10g})"
    return "Learned"


def _range(belief: "Belief") -> tuple[float, float]:
    """Where nearly all of the probability lies. It reaches an end of the support that is close by."""
    plain = belief.parts if isinstance(belief, Mixture) else belief
    first, last = (float(np.ravel(end)[0]) for end in plain.support())
    mean, reach = belief.mean(), max(3 * belief.std(), 1e-13 * abs(belief.mean()))
    start, stop = min(belief.ppf(BEYOND), mean - reach), max(belief.isf(BEYOND), mean + reach)
    margin = (stop - start) / 4
    return first if start - margin < first else start, last if stop + margin > last else stop


def density_axis(top: float) -> Spec:
    return marks.density_axis("Density", [0, top])


def single(belief: object, *also: float) -> tuple[Curves, str, "Belief"]:
    curves = Curves(belief, *also)
    if len(curves.beliefs) > 1:
        raise InputError("This picture is of one belief. For several, use plot.densities.")
    return curves, *next(iter(curves.beliefs.items()))


def area(rows: list[Spec], colour: str) -> Spec:
    mark = {"type": "area", "color": colour, "opacity": 0.28, "clip": True}
    return layer(rows, mark, x=number("x"), y=number("y") | {"stack": None})
