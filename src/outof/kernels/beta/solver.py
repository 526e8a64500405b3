"""Finds the x whose lower tail is p <= 1/2, for any shapes, by steps in logit x on the log of the tail.

The density of logit x is log-concave for all shapes, so the log of its tail is concave and Newton's method
converges from anywhere. Near the root one step along a Taylor series does the work of several.
"""

import numpy as np

from outof.kernels.beta.initial_guess import POWER_LAW, guess
from outof.kernels.beta.prefactor import POINTS, find_peaks
from outof.kernels.beta.tails import find_tails
from outof.kernels.compiler.lanes import Lane, Work, gather, layout, routine, scatter, select, sweep
from outof.kernels.special.arithmetic import clip, flag, larger, smaller, swapped, where
from outof.kernels.special.elementary import SMALLEST_DOUBLE, exp, expm1, log1p, log_scaled, reduced, split

# Given: `points.alpha`, `points.beta`, `p`, and `upper`, whether p is the upper tail. Found: `result`.
SOLVER = layout(
    "p upper result gap reach step error answer going",
    indices="home kept",
    points=POINTS,
    power_law=POWER_LAW,
)

ORDERS = 9
# Bold steps nearly always arrive within this many rounds. Newton's, slower but certain, take over then.
BOLD_ROUNDS = 12
MOST_ROUNDS = 2000


@sweep
def _orient(lane: Work) -> None:
    """Ask the same question about the smaller tail, mirrored if need be so that it is the lower one."""
    point = lane.points
    lane.upper = where(lane.p > 0.5, 1.0 - lane.upper, lane.upper)
    point.alpha, point.beta = swapped(lane.upper == 1.0, point.alpha, point.beta)
    lane.p, lane.going = smaller(lane.p, 1.0 - lane.p), 1.0


@sweep
def _inside(point: Work) -> None:
    """Keep the smaller of x and y positive, and round the larger from it."""
    small = clip(smaller(point.x, point.y), SMALLEST_DOUBLE, 0.5)
    point.x, point.y = swapped(point.y < point.x, small, 1.0 - small)


@sweep
def _complement(lane: Work) -> None:
    """Make each point describe its lower tail F. `reach`, F over the prefactor, is d logit x / d log F."""
    point = lane.points
    prefactor, flipped = point.prefactor, point.upper == 1.0
    complement = 1.0 - prefactor * point.ratio
    lane.reach = where(flipped, complement / larger(prefactor, 1e-300), point.ratio)
    point.scale = where(flipped, complement, point.scale * point.ratio)
    point.exponent = where(flipped, 0.0, point.exponent)


@sweep
def _gap(lane: Work) -> None:
    """log(p / F), with the powers of two cancelled before any logarithm is rounded."""
    rest, k = reduced(lane.points.exponent)
    fraction, doublings = split(lane.p)
    lane.gap = log_scaled(fraction / lane.points.scale, doublings - k) - rest


def _convolved(first: list[Lane], second: list[Lane]) -> Lane:
    """The newest coefficient of the product of two series."""
    products = [u * v for u, v in zip(first, reversed(second), strict=True)]
    # The two outer products hold the newest terms, so they join last and the rest need not wait for them.
    products = products[1:] + products[:1]
    return sum(products[1:], products[0])


@sweep
def _taylor_step(lane: Work) -> None:
    """The change in logit x that closes the gap, and an estimate of its error.

    As log F moves by gap t, the speed q of logit x obeys q' = q (gap - slope q), with x' = x y q and
    slope' = -(a + b) x'. Matching powers of t gives each series' next term from the earlier ones.
    """
    point, gap = lane.points, lane.gap
    total, lean = point.alpha + point.beta, point.y - point.x
    speeds, slopes, spreads = [gap * lane.reach], [point.slope], [point.x * point.y]
    growths: list[Lane] = []
    moves: list[Lane] = []
    for k in range(1, ORDERS):
        pull = _convolved(slopes, speeds)
        growths.append(-pull if growths else gap - pull)
        move = _convolved(spreads, speeds) * (1.0 / k)
        speeds.append(_convolved(speeds, growths) * (1.0 / k))
        slopes.append(-total * move)
        spreads.append(lean * move - _convolved(moves, moves) if moves else lean * move)
        moves.append(move)
    terms = [speed * (1.0 / (k + 1)) for k, speed in enumerate(speeds)]
    size = larger(abs(gap), abs(speeds[0]))
    lane.step = sum(terms[-2::-1], terms[-1])
    lane.error = where(size < 1.0, size * (abs(terms[-1]) + 0.3 * size * abs(terms[-2])), np.inf)


def _nudged(x: Lane, y: Lane, step: Lane) -> tuple[Lane, Lane]:
    """Move by a short step in logit x, as a correction, so that a tiny step rounds only once."""
    growth = expm1(step)
    change = x * y * (growth / (1.0 + x * growth))
    return x + change, y - change


def _answer(lane: Work, x: Lane, y: Lane) -> Lane:
    """Undo the mirroring. Rounding a value near 1 from the exact one near 0 keeps the answers in order."""
    x, y = swapped(lane.upper == 1.0, x, y)
    return where(x < y, x, 1.0 - y)


@sweep
def _finish(lane: Work) -> None:
    point = lane.points
    # A bell this narrow spans few doubles, and the first guess is already among the nearest.
    narrow = smaller(point.alpha, point.beta) > 1e25
    x, y = _nudged(point.x, point.y, where(narrow, 0.0, lane.step))
    lane.answer, lane.going = _answer(lane, x, y), flag(~(narrow | (lane.error < 1e-15)))


@sweep
def _long_step(lane: Work, attempt: Lane) -> None:
    """Where the series is no guide: Newton's step, at first bent as if log F were exponential in logit x."""
    bold, newton = attempt < BOLD_ROUNDS, lane.gap * lane.reach
    bend = clip((lane.points.slope * lane.reach - 1.0) * lane.gap, -0.95, 1e300)
    bent = where(bold & (abs(bend) > 1e-9), newton * (log1p(bend) / bend), newton)
    step = where(bold & (lane.error < 0.01 * abs(lane.step)), lane.step, clip(bent, -700.0, 700.0))
    # Between two vanishing shapes the tail is flat to within its rounding, and any x there is as good.
    lane.step = where(~bold & (abs(lane.gap) < 1e-13), 0.0, step)


@sweep
def _move(lane: Work) -> None:
    point, step = lane.points, lane.step
    old = smaller(point.x, point.y)
    shrink, short = exp(-abs(step)), abs(step) < 0.5
    top, bottom = point.x * where(step < 0.0, shrink, 1.0), point.y * where(step < 0.0, 1.0, shrink)
    x, y = _nudged(point.x, point.y, step)
    point.x, point.y = where(short, x, top / (top + bottom)), where(short, y, bottom / (top + bottom))

    # A lane is done where doubles are too coarse to show the step, or the root lies below the smallest.
    new = smaller(point.x, point.y)
    stuck = (abs(step) < 1e-15) | ((abs(step) < 1.0) & (abs(new - old) <= SMALLEST_DOUBLE))
    lane.going = flag(~(stuck | ((old == SMALLEST_DOUBLE) & (new == 0.0))))
    lane.answer = _answer(lane, point.x, point.y)


@routine
def _retire(solver: Work, n: int) -> int:
    """Store every lane's answer so far, and keep only the lanes that are still going."""
    points, kept = solver.points, solver.kept
    scatter(solver.answer, solver.home, solver.result, n)
    n = select(solver.going, 1.0, n, kept)
    for row in (points.alpha, points.beta, points.peaks, points.x, points.y, points.slope):
        gather(row, kept, row, n)
    for row in (solver.p, solver.upper, solver.gap, solver.reach, solver.step, solver.error):
        gather(row, kept, row, n)
    gather(solver.home, kept, solver.home, n)
    return n


@routine
def solve(solver: Work, n: int) -> int:
    """For p strictly between 0 and 1. Returns how many lanes did not converge."""
    points = solver.points
    _orient(solver, n)
    select(solver.going, 1.0, n, solver.home)
    find_peaks(points, n)
    guess(solver, n)
    for attempt in range(MOST_ROUNDS):
        _inside(points, n)
        if find_tails(points, n):
            break
        _complement(solver, n)
        _gap(solver, n)
        _taylor_step(solver, n)
        _finish(solver, n)
        n = _retire(solver, n)
        if n:
            _long_step(solver, n, attempt)
            _move(solver, n)
            n = _retire(solver, n)
        if n == 0:
            break
    return n
