"""The gap between two Betas from their densities alone: the quick way, for all but extreme shapes and tails.

For a gap from 0 up, X and Y both lie on the stretch that `beta_difference` describes, and X exceeds Y by more
than the gap just if it is further along. The chance of that is a double integral of two densities. On an even
grid, sinc interpolation makes it one product with a fixed matrix, and needs no incomplete Beta function. What
the grid does not resolve shows in the densities' highest frequency, and comes back as NaN.

The same running integrals give each of several Betas' chance of being the highest. Shapes come as rows.
"""

import functools
import math

import numpy as np

from outof.checks import FloatArray, Mask
from outof.kernels.special.gamma_functions import rests
from outof.kernels.special.normal import normal_quantiles

GRIDS = (40, 64, 112, 224, 448)
# The error is near the square of the amplitude at the highest frequency, so about 1e-11.
ROUGHNESS = 1e-5
# A smaller tail would feel that error, and a larger shape the rounding of its log density.
LEAST_TAIL, SHAPES = 1e-3, (0.25, 1e7)
MOST_ROUNDS, _SMALL_SHAPE = 12, 5
# So far from the centre, exp(-logit) is below that error.
_FAR = 35
# So many nodes stay in cache.
_NODES_AT_ONCE = 8192


@functools.cache
def _matrix(nodes: int) -> FloatArray:
    """Rows that give the integral up to each node, and then the cosine and sine of a high frequency."""
    points, weights = np.polynomial.legendre.leggauss(16)
    lobes = np.sinc(np.arange(nodes - 1)[:, None] + (points + 1) / 2) @ weights / 2
    places = np.arange(nodes)
    apart = places - places[:, None]
    running = 0.5 + np.sign(apart) * np.append(0, np.cumsum(lobes))[np.abs(apart)]
    return np.column_stack([running, np.cos(3 * places), np.sin(3 * places)]).T.copy()


def _log_beta(a: FloatArray, b: FloatArray) -> FloatArray:
    """Stirling's leading terms are cancelled by hand, so that a large shape costs no digits."""
    shapes = np.array([a, b, a + b])
    stirling = rests(shapes)[0]
    leading = (a - 0.5) * np.log1p(b / a) + (b - 0.5) * np.log1p(a / b) + np.log((a + b) / (2 * math.pi)) / 2
    return np.asarray(stirling[0] + stirling[1] - stirling[2] - leading)


def _grid(a: FloatArray, b: FloatArray, shift: FloatArray, length: FloatArray) -> FloatArray:
    """The centre, width, first and last v of the logits centre + width sinh(v) that cover both densities."""
    mean, rest = a / (a + b), b / (a + b)
    variance = mean * rest / (a + b + 1)
    before = np.sqrt(np.maximum([mean[0] - shift, mean[1]], 0) ** 2 + variance)
    after = np.sqrt(np.maximum([rest[0], length - mean[1]], 0) ** 2 + variance)
    return _around(a, b, variance, before, after)


def _around(
    a: FloatArray, b: FloatArray, variance: FloatArray, before: FloatArray, after: FloatArray
) -> FloatArray:
    """As `_grid`, for densities that lie so far from the two ends of the stretch."""
    place, ends = np.log(before / after), variance / np.array([before, after]) ** 2
    spread = np.sqrt(ends).sum(axis=0)
    centre = (place / spread**2).sum(axis=0) / (spread**-2).sum(axis=0)
    width = np.minimum(5 * spread.min(axis=0), 1.5 + spread.min(axis=0))
    # A bell ends within 7 deviations. Near an end of the stretch it falls as exp(-shape * logit) instead.
    reach = 7 * spread + 28 * np.minimum(2 * ends, 1) / np.minimum([a, b], 1)
    first, last = (place - reach[0]).min(axis=0), (place + reach[1]).max(axis=0)
    return np.array([centre, width, *np.arcsinh((np.array([first, last]) - centre) / width)])


def _nodes(grid: FloatArray, nodes: int) -> tuple[FloatArray, FloatArray]:
    """The logits, a row for each node, and the distance from one to the next."""
    centre, width, first, last = grid
    step = (last - first) / (nodes - 1)
    grown = np.exp(first + step * np.arange(nodes, dtype=float)[:, None])
    shrunk = 1 / grown
    return centre + width / 2 * (grown - shrunk), width * step / 2 * (grown + shrunk)


def _on_grid(terms: FloatArray, nodes: int, relative: bool) -> FloatArray:
    """The chance that X is further along, the gap's density, and the slope of its log. Nodes lie in rows."""
    a, c, b, d, own, other, gap = terms[:7]
    logit, speed = _nodes(terms[7:], nodes)
    odds = np.exp(logit)
    log_whole, moved = np.log1p(odds), gap * odds
    x = a * logit if relative else (a - 1) * np.log(odds + gap) + logit
    y = c * logit + (d - 1) * np.log1p(moved)
    # The floor keeps clear of subnormal numbers, which are slow.
    x = np.exp(np.maximum(x - (a + b) * log_whole + own, -200))
    y = np.exp(np.maximum(y - (c + d) * log_whole + other, -200)) * speed
    whole = 1 + odds
    joint = x * y * (whole if relative else whole * whole / odds)
    density = joint.sum(axis=0)
    slope = (d - 1) * np.einsum("ij,ij->j", joint, odds / (1 + moved)) / density
    if relative:
        slope = slope * (1 - gap) - c
    else:
        slope += (a - 1) * (joint / (odds + gap)).sum(axis=0) / density - (b + c - 1) / (1 - gap)
    x *= speed
    found, waves = _matrix(nodes) @ y, _matrix(nodes)[-2:] @ x
    roughness = np.abs(waves).sum(axis=0) + np.abs(found[-2:]).sum(axis=0)
    # With a small shape the amplitudes fall more slowly, and the error is further above their square.
    roughness *= np.where(terms[:4].min(axis=0) > _SMALL_SHAPE, 1, 20)
    is_resolved = (roughness < ROUGHNESS) & (y[0] + x[-1] < ROUGHNESS**2)
    return np.array([np.where(is_resolved, np.einsum("ij,ij->j", x, found[:-2]), np.nan), density, slope])


def _tail(
    a: FloatArray, b: FloatArray, log_norm: FloatArray, gap: FloatArray, relative: bool, grid: FloatArray
) -> tuple[FloatArray, FloatArray, FloatArray]:
    """The chance of a lower gap, the density, and its log's slope. `grid` is raised to the nodes needed."""
    is_negative, size = gap < 0, np.abs(gap)
    a, b, log_norm = (np.where(is_negative, each.T[::-1], each.T) for each in (a, b, log_norm))
    found = np.full((3, len(gap)), np.nan)
    with np.errstate(all="ignore"):
        log_length = -size if relative else np.log1p(-size)
        own, other = (0 if relative else b[0] * log_length) - log_norm[0], a[1] * log_length - log_norm[1]
        places = _grid(a, b, size * (not relative), np.exp(log_length))
        terms = np.array([*a, *b, own, other, -np.expm1(log_length), *places])
        for nodes in GRIDS:
            rows, most = np.flatnonzero((grid <= nodes) & np.isnan(found[0])), _NODES_AT_ONCE // nodes
            grid[rows] = nodes
            if nodes == GRIDS[2]:
                # A skewed density may reach an end of the stretch from afar, and fall slowly there.
                far = np.arcsinh(_FAR / terms[-3])
                terms[-2:] = np.minimum(terms[-2], -far), np.maximum(terms[-1], far)
            for start in range(0, len(rows), most):
                some = rows[start : start + most]
                found[:, some] = _on_grid(terms[:, some], nodes, relative)
        tail, slope = np.where(is_negative, [found[0], -found[2]], [1 - found[0], found[2]])
        return tail, found[1] / (1 if relative else 1 - size), slope


def _cumulants(a: FloatArray, b: FloatArray, relative: bool) -> FloatArray:
    """The first four of a Beta, or nearly those of its log."""
    n = a + b
    if relative:
        # The polygamma functions, by one step of their recurrence and two terms of their series.
        own, far = 1 / np.array([a, n]), 1 / (np.array([a, n]) + 0.5)
        own2, far2 = own * own, far * far
        terms = [
            far2 / 24 - np.log(far) - own,
            own2 + far * (1 - far2 / 12),
            -2 * own2 * own - far2 * (1 - far2 / 4),
            6 * own2 * own2 + 2 * far2 * far,
        ]
        return np.array([term[0] - term[1] for term in terms])
    spread, tilt = a / n * (b / n), (b - a) / n
    variance = spread / (n + 1)
    fourth = 6 * variance * (tilt**2 - variance * (n + 2)) / (n + 2) / (n + 3)
    return np.array([a / n, variance, 2 * tilt * variance / (n + 2), fourth])


def _first_guess(
    a: FloatArray, b: FloatArray, p: FloatArray, relative: bool
) -> tuple[FloatArray, FloatArray]:
    """Cornish and Fisher's expansion, and the gap's standard deviation."""
    x, y = (_cumulants(a[:, side], b[:, side], relative) for side in (0, 1))
    variance = x[1] + y[1]
    z, deviation = -normal_quantiles(p), np.sqrt(variance)
    skew, excess = (x[2] - y[2]) / (variance * deviation), (x[3] + y[3]) / variance**2
    z += (z * z - 1) * skew / 6 + z * (z * z - 3) * excess / 24 - z * (2 * z * z - 5) * skew**2 / 36
    return x[0] - y[0] + z * deviation, deviation


def _is_ordinary(a: FloatArray, b: FloatArray) -> Mask:
    return np.asarray(((np.minimum(a, b) >= SHAPES[0]) & (a <= SHAPES[1])).all(axis=1))


def chance_below(a: FloatArray, b: FloatArray) -> FloatArray:
    """The chance that X is below Y. NaN where it does not serve."""
    result, live = np.full(len(a), np.nan), np.flatnonzero(_is_ordinary(a, b))
    x, y = (_cumulants(a[live, side], b[live, side], False) for side in (0, 1))
    # Four deviations apart, the smaller chance is too small for this way.
    live = live[(x[0] - y[0]) ** 2 < 16 * (x[1] + y[1])]
    tail, *_ = _tail(
        a[live], b[live], _log_beta(a[live], b[live]), np.zeros(len(live)), True, np.zeros(len(live))
    )
    result[live] = np.where(np.minimum(tail, 1 - tail) >= LEAST_TAIL, tail, np.nan)
    return result


def quick_quantile(a: FloatArray, b: FloatArray, p: FloatArray, relative: bool) -> FloatArray:
    """For p up to 1/2: Halley's method on the log of the tail. NaN where it does not serve."""
    result, live = np.full(len(p), np.nan), np.flatnonzero((p >= LEAST_TAIL) & _is_ordinary(a, b))
    (gap, deviation), grid = _first_guess(a[live], b[live], p[live], relative), np.zeros(len(live))
    log_norm = _log_beta(a, b)
    # A step cubes the miss, except near the corner that small shapes give the density.
    tolerance = np.where(np.minimum(a, b).min(axis=1) > _SMALL_SHAPE, 1.5e-3, 1e-5)
    for _ in range(MOST_ROUNDS):
        if not len(live):
            break
        tail, density, slope = _tail(a[live], b[live], log_norm[live], gap, relative, grid)
        with np.errstate(all="ignore"):
            miss = np.log(p[live] / tail)
            step = miss * tail / density
            bend = np.clip((step * slope - miss) / 2, -0.5, 0.5)
            gap = gap + np.clip(step / (1 + bend), -deviation, deviation)
        done, going = np.abs(miss) <= tolerance[live], np.abs(miss) > tolerance[live]
        result[live[done]] = gap[done]
        live, gap, deviation, grid = live[going], gap[going], deviation[going], grid[going]
    return result


def quick_best(a: FloatArray, b: FloatArray) -> FloatArray:
    """In rows: each arm's chance of being the highest, the expected loss of one of them, and which that is.

    NaN where it does not serve.
    """
    found, a, b = np.full((a.shape[1] + 2, len(a)), np.nan), a.T, b.T
    mean, rest, live = a / (a + b), b / (a + b), np.flatnonzero(_is_ordinary(a.T, b.T))
    variance, log_norm, leader = mean * rest / (a + b + 1), _log_beta(a, b), mean.argmax(axis=0)
    grid = _around(a, b, variance, np.sqrt(mean**2 + variance), np.sqrt(rest**2 + variance))
    for nodes in GRIDS[1:]:
        logit, speed = _nodes(grid[:, live], nodes)
        log_whole, lead = np.logaddexp(0, logit), (leader[live], slice(None), np.arange(len(live)))
        logs = a[:, None, live] * logit - (a + b)[:, None, live] * log_whole - log_norm[:, None, live]
        mass = np.exp(np.maximum(logs, -200)) * speed
        running = _matrix(nodes) @ mass
        below = np.maximum(running[:, :-2], 1e-100)
        others = below.prod(axis=0) / below
        chances = (mass * others).sum(axis=1)
        loss = ((below[lead] * (1 - others[lead])).T * np.exp(logit - 2 * log_whole) * speed).sum(axis=0)
        # A product of running integrals is rougher than any one. The chances' sum shows by how much.
        done = np.abs(running[:, -2:]).max(axis=(0, 1), initial=0) < ROUGHNESS**1.5
        done &= np.abs(chances.sum(axis=0) - 1) < ROUGHNESS**2
        found[:, live[done]] = np.array([*chances / chances.sum(axis=0), loss, leader[live]])[:, done]
        live = live[~done]
    return found
