"""A distribution as a notebook shows it: a few rows of figures, each with a small picture, and no script."""

import html
import math
from typing import TYPE_CHECKING, cast

import numpy as np

from outof.checks import FloatArray

if TYPE_CHECKING:
    from outof.distributions.batch import Distribution, Quantiles

MOST_ROWS, POINTS = 10, 64
WIDTH, HEIGHT = 200, 40
# It stands out on both a light and a dark theme.
BLUE = "#3d84c6"
# The probability that may lie beyond each end of a picture, and of the part that is shaded darker.
BEYOND, TAIL = 0.002, 0.025


def as_html(distribution: "Distribution") -> str:
    """Those over several categories are shown by their marginals."""
    each = cast("Quantiles", distribution.marginals() if hasattr(distribution, "marginals") else distribution)
    shape: tuple[int, ...] = getattr(each, "shape", ())
    places = list(zip(range(MOST_ROWS), np.ndindex(shape), strict=False))
    rows = [_element(each, place) if shape else each for _, place in places]
    ranges = [(float(row.ppf(BEYOND)), float(row.isf(BEYOND))) for row in rows]
    start, stop = _round_ends(np.array(ranges or [(0.0, 1.0)]))
    lines = [_row("th", *[""] * bool(shape), "mean", "median", "95% interval", _axis(start, stop))]
    for (_, place), row, own in zip(places, rows, ranges, strict=True):
        lower, upper = row.interval(1 - 2 * TAIL)
        figures = (_number(value, upper - lower) for value in (row.mean(), row.median(), lower, upper))
        mean, median, low, high = figures
        name = [", ".join(map(str, place))] * bool(shape)
        picture = _picture(row, own, (lower, upper), start, stop)
        lines.append(_row("td", *name, mean, median, f"{low} to {high}", picture))
    more = f"<p>The first {len(rows)} of {math.prod(shape):,}.</p>" if len(rows) < math.prod(shape) else ""
    title = html.escape(repr(distribution))
    return f'<div style="overflow-x:auto"><code>{title}</code><table>{"".join(lines)}</table>{more}</div>'


def _element(each: "Quantiles", place: tuple[int, ...]) -> "Quantiles":
    return each[place]  # type: ignore[index]


def _row(tag: str, *cells: str) -> str:
    return "<tr>" + "".join(f'<{tag} style="white-space:nowrap">{cell}</{tag}>' for cell in cells) + "</tr>"


def _number(value: float, spread: float) -> str:
    """With three digits, or as many as tell apart two values that are `spread` apart."""
    if not value or not math.isfinite(value):
        return f"{value:g}"
    digits = 3 if not 0 < spread < math.inf else math.ceil(math.log10(abs(value)) - math.log10(spread)) + 2
    return f"{float(f'{value:.{min(max(digits, 3), 15)}g}'):,.15g}"


def _round_ends(values: FloatArray) -> tuple[float, float]:
    start, stop = float(values.min()), float(values.max())
    if not 1e-300 < stop - start < math.inf:
        return start, stop
    step = 10.0 ** math.floor(math.log10((stop - start) / 5))
    return math.floor(start / step) * step, math.ceil(stop / step) * step


def _axis(start: float, stop: float) -> str:
    ends = "".join(f"<span>{_number(end, stop - start)}</span>" for end in (start, stop))
    return f'<div style="display:flex;justify-content:space-between;width:{WIDTH}px">{ends}</div>'


def _picture(
    row: "Quantiles", own: tuple[float, float], limits: tuple[float, float], start: float, stop: float
) -> str:
    """A histogram, from the tails: every distribution has those, and they keep a spike's height finite."""
    if not math.isfinite(stop - start):
        return ""
    is_count = hasattr(row, "pmf")
    room = 0.5 if is_count else max((own[1] - own[0]) / POINTS, abs(own[1]) * 1e-12, 1e-300) / 2
    first, last = own[0] - room * is_count, own[1] + room * is_count
    if is_count:
        step = math.ceil((last - first) / POINTS)
        edges = first + step * np.arange(math.ceil((last - first) / step) + 1)
    else:
        edges = np.linspace(first - room, last + room, POINTS + 2)
    chances = np.maximum(np.diff(row.cdf(edges)), 0)
    y = HEIGHT * (1 - chances / max(chances.max(), 1e-300))
    x = np.clip(WIDTH * (edges - (start - room)) / (stop - start + 2 * room), 0, WIDTH)
    inside = (edges[1:] >= limits[0]) & (edges[:-1] <= limits[1])
    paths = _area(x, y, 0.3, is_count) + _area(x, np.where(inside, y, HEIGHT), 0.6, is_count)
    base = f'<path d="M0 {HEIGHT}H{WIDTH}" stroke="currentColor" opacity="0.4"/>'
    return (
        f'<svg width="{WIDTH}" height="{HEIGHT + 1}" style="max-width:none" role="img" '
        f'aria-label="The distribution, darker within its interval">{base}{paths}</svg>'
    )


def _area(x: FloatArray, y: FloatArray, opacity: float, is_stepped: bool) -> str:
    if is_stepped:
        outline = "".join(f"V{top:.1f}H{right:.1f}" for top, right in zip(y, x[1:], strict=True))
    else:
        outline = "".join(f"L{at:.1f} {top:.1f}" for at, top in zip((x[1:] + x[:-1]) / 2, y, strict=True))
    # The stroke keeps a needle in sight.
    paint = f'fill="{BLUE}" stroke="{BLUE}" stroke-width="0.6" opacity="{opacity}"'
    return f'<path d="M{x[0]:.1f} {HEIGHT}{outline}L{x[-1]:.1f} {HEIGHT}Z" {paint}/>'
