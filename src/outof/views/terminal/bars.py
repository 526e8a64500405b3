"""Intervals as bars of text and series as sparklines, in the characters that a terminal can draw."""

import sys
from collections.abc import Sequence

import numpy as np

from outof.checks import FloatArray
from outof.views.formatting import Scale
from outof.views.terminal.layout import TextColumn

NARROWEST_BARS, _WIDEST = 8, 24
# An upper limit over this many times the median one does not set the scale.
_FAR_BEYOND = 2


def glyphs(drawn: str, plain: str) -> list[str]:
    """The first set if the terminal takes more than ASCII, or else the second."""
    return list(drawn if (sys.stdout.encoding or "").lower().startswith("utf") else plain)


def sparklines(series: Sequence[FloatArray]) -> list[TextColumn]:
    """If there is any series, a column of them, each ending at the right. Heights run from 0 to 1."""
    blocks, width = glyphs("▁▂▃▄▅▆▇█", "_.,-=+*#"), max(map(len, series), default=0)
    steps = (np.clip(heights * len(blocks), 0, len(blocks) - 1).astype(int) for heights in series)
    cells = ["".join(blocks[step] for step in own).rjust(width) for own in steps]
    return [TextColumn("Trend", cells, spare=2)] if width > 1 else []


def interval_bars(rows: FloatArray, scale: Scale, room: int) -> list[TextColumn]:
    """If there is room, a column with each interval as a line and a dot, on one scale that holds 0.

    Each row has a lower limit, an estimate, an upper limit, and a reference to mark or NaN.
    Wald's limits may lie below 0, and need not hold the dot. An interval that reaches far beyond the others
    runs off in an arrow, since on its scale theirs would be dots.
    """
    width = min(room, _WIDEST)
    if width < NARROWEST_BARS:
        return []
    is_finite = np.isfinite(rows)
    uppers = rows[:, 2][is_finite[:, 2]]
    is_finite[:, 2] &= rows[:, 2] <= _FAR_BEYOND * np.median(uppers) if len(uppers) else False
    bottom, top = float(rows[is_finite].min(initial=0)), float(rows[is_finite].max(initial=0)) or 1
    if (rows[:, 2] > top).any():
        top = min(1.25 * top, float(np.nanmax(rows[:, 2])))  # Leaves room for the arrows.
    line, dot, arrow, mark, crossing = glyphs("─●→│┼", "-o>|+")
    bars = []
    for row, places in zip(
        rows, np.minimum((rows - bottom) / (top - bottom) * width, width - 1), strict=True
    ):
        cells = [" "] * width
        if not np.isnan(row[:3]).any():
            start, middle, end = places[:3].astype(int)
            cells[start : end + 1] = line * (end + 1 - start)
            if row[2] > top:
                cells[end] = arrow
            if not np.isnan(row[3]):
                cells[int(places[3])] = crossing if row[0] <= row[3] <= row[2] else mark
            cells[middle] = dot
        bars.append("".join(cells))
    first, last = scale.tick(bottom, 2) if bottom else "0", scale.tick(top, 3)
    title = first + last.rjust(width - len(first)) if len(first + last) < width else ""
    return [TextColumn(title, bars, width=width)]
