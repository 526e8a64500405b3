"""A small picture of a posterior, in text.

A column's height is the probability that lies in it, not the density at its middle. So a spike at an end,
where the density is infinite, is as tall as it should be, and nothing can hide between two columns.
"""

import math

import numpy as np

from outof.checks import FloatArray
from outof.distributions.beta import Beta
from outof.distributions.gamma import Gamma
from outof.views.formatting import Scale
from outof.views.terminal.bars import glyphs

_HEIGHT = 6
# The probability that may lie beyond each end of the picture.
_BEYOND = 0.0005
# A column that holds more than this gets a word, since it makes all the others look empty.
_SPIKE = 0.25


def draw_density(
    belief: Beta | Gamma, limits: tuple[float, float], title: str, scale: Scale, width: int
) -> list[str]:
    """The lines of the picture, with an axis, and below that the interval `limits` and its `title`."""
    start, stop = _span(belief, limits)
    if stop - start < 100 * width * math.ulp(stop):
        return [f"Too narrow to draw: nearly all of it lies at {scale.tick(stop, 12)}."]
    edges = np.linspace(start, stop, width + 1)
    masses = np.maximum(np.diff(belief.cdf(edges)), 0)
    lines = [*_columns(masses), *_axis(start, stop, scale, width)]
    if not math.isnan(limits[0]):
        lines += _interval(limits, title, start, stop, width)
    lines += [
        f"The {name} column alone holds {Scale(1).show(mass)} of the probability."
        for name, mass in (("first", masses[0]), ("last", masses[-1]))
        if mass > _SPIKE
    ]
    return [line.rstrip() for line in lines]


def _span(belief: Beta | Gamma, limits: tuple[float, float]) -> tuple[float, float]:
    """A range with round ends that holds nearly all of the probability, and the limits that lie inside."""
    first, last = belief.support()
    points = [belief.ppf(_BEYOND), belief.isf(_BEYOND), *(limit for limit in limits if first < limit < last)]
    start, stop = min(points), max(points)
    if stop - start < 1e-300:
        return start, start
    # An even number of steps, so that the middle is round too.
    step = 10.0 ** math.floor(math.log10((stop - start) / 3))
    low, high = math.floor(start / step), math.ceil(stop / step)
    if (high - low) % 2:
        low, high = (low - 1, high) if high * step >= last else (low, high + 1)
    return max(low * step, first), min(high * step, last)


def _columns(masses: FloatArray) -> list[str]:
    blocks = glyphs(" ▁▂▃▄▅▆▇█", " .:#")
    parts = len(blocks) - 1
    heights = np.rint(masses / masses.max() * _HEIGHT * parts).astype(int)
    # Beside a spike, a column that matters must not round to nothing.
    heights = np.maximum(heights, masses > 2 * _BEYOND)
    return [
        "".join(blocks[part] for part in np.clip(heights - row * parts, 0, parts))
        for row in reversed(range(_HEIGHT))
    ]


def _axis(start: float, stop: float, scale: Scale, width: int) -> list[str]:
    line, tick = glyphs("─┬", "-+")
    digits = min(3 + math.ceil(math.log10(stop / (stop - start))), 15)
    first, middle, last = (scale.tick(rate, digits) for rate in (start, (start + stop) / 2, stop))
    half = width // 2
    before = half - len(middle) // 2
    if len(first) >= before or before + len(middle + last) >= width:
        before, middle = len(first) + 1, ""
    labels = first.ljust(before) + middle
    return [
        tick + line * (half - 1) + tick + line * (width - half - 2) + tick,
        labels + last.rjust(width - len(labels)),
    ]


def _interval(limits: tuple[float, float], title: str, start: float, stop: float, width: int) -> list[str]:
    """A bracket under the columns that the interval covers. An arrow marks an end beyond the picture."""
    left, line, right, off_left, off_right = glyphs("├─┤←→", "[-]<>")
    first, last = (int(min(max((limit - start) / (stop - start) * width, 0), width - 1)) for limit in limits)
    bracket = [line] * (last - first + 1)
    bracket[-1] = off_right if limits[1] > stop else right
    bracket[0] = off_left if limits[0] < start else left
    if len(title) + 4 <= len(bracket):
        at = (len(bracket) - len(title)) // 2
        bracket[at - 1 : at + len(title) + 1] = f" {title} "
        return [" " * first + "".join(bracket)]
    return [" " * first + "".join(bracket), " " * min(first, max(width - len(title), 0)) + title]
