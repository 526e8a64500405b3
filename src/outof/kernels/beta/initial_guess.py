"""A first guess at the x whose lower tail is p <= 1/2, close enough that one step usually finishes."""

import numpy as np

from outof.kernels.compiler.lanes import Lane, Work, gather, layout, routine, scatter, select, sweep
from outof.kernels.special.arithmetic import clip, flag, larger, polynomial, rational, smaller, swapped, where
from outof.kernels.special.coefficients import LOGIT_SERIES, NORMAL_GAP
from outof.kernels.special.elementary import exp, expm1, log, log1p

POWER_LAW = layout("alpha beta p peaks mirror log_reach log_gap x y", indices="home")


@sweep
def _normal_quantile(lane: Work) -> None:
    root = np.sqrt(-2.0 * log(lane.p))
    lane.step = rational(NORMAL_GAP, root) - root


@sweep
def _logit_shift(lane: Work) -> None:
    """From the normal quantile to logit x less the mean's logit, by a Cornish-Fisher series."""
    a, b, z = lane.points.alpha, lane.points.beta, lane.step
    r = 1.0 / (a + b)
    eps_squared = (a + b) / (a * b)
    eps = np.sqrt(eps_squared)
    e = eps * ((b - a) * r)
    rows: list[list[Lane]] = [[] for _ in LOGIT_SERIES[-1]]
    for order, terms in enumerate(LOGIT_SERIES):
        for row, coefficients in zip(rows, terms, strict=False):
            term = polynomial(coefficients, z * z)
            row.append(term if order % 2 else z * term)
    lane.step = eps * polynomial([polynomial(row, e) for row in rows], r)
    lane.going = flag((smaller(a, b) <= 1.0) | (eps_squared * z * z > 7.0))


@sweep
def _shift_mean(lane: Work) -> None:
    point = lane.points
    weight = point.alpha * exp(lane.step)
    point.x, point.y = 1.0 / (1.0 + point.beta / weight), 1.0 / (1.0 + weight / point.beta)


@sweep
def _choose_end(lane: Work) -> None:
    """Take the power law at 1 where it is the better guide. Tiny shapes put b / (a + b) near 0."""
    a, b, p = lane.alpha, lane.beta, lane.p
    mirror = ((a < 1.0) & (p * (a + b) > b)) | ((a >= 1.0) & (b < a) & (b < 1.5))
    lane.alpha, lane.beta = swapped(mirror, a, b)
    tail = where(mirror, 1.0 - p, p)
    lane.log_gap = (log(tail) + where(mirror, ((1.0 - tail) - p) / tail, 0.0)) / lane.alpha
    lane.mirror = flag(mirror)


@sweep
def _log_gap(lane: Work) -> None:
    """log(1 - p^(1/a)), from log p^(1/a)."""
    power = exp(lane.log_gap)
    gap = where(power < 0.999, 1.0 - power, -lane.log_gap * (1.0 + 0.5 * lane.log_gap))
    lane.log_gap = log(gap) + where(power < 0.5, ((1.0 - gap) - power) / gap, 0.0)


@sweep
def _log_reach(lane: Work) -> None:
    """log (a B(a, b))^(1/a): the x at which the tail's power law would reach 1."""
    a, b = lane.alpha, lane.beta
    first, second = larger(a, 1.0), larger(b, 1.0)
    logs = a * log1p(larger((a - first) + b, 0.0) / first) + b * log1p(larger((b - second) + a, 0.0) / second)
    rest = where(a + b > 1.0, (first - a) + (second - b), 1.0)
    # Dividing by a vanishing shape would leave only rounding error. The limit is -gamma - digamma(b).
    limit = 1.0 / b - log(1.0 + 1.781 * b)
    lane.log_reach = where(a < 1e-9 * smaller(b, 1.0), limit, (log(a / lane.peaks) - logs - rest) / a)


@sweep
def _by_power_law(lane: Work) -> None:
    """Solve (1 - (1 - x)^(1 / reach))^a = p, which is exact as x nears 0, and if either shape is 1."""
    reach = exp(clip(lane.log_reach, -700.0, 300.0))
    # Toward the far end the exact reach tends to 1 / b. The pace, 11, is matched to the exponential integral.
    share = where((lane.alpha < 1.5) & (lane.beta > 1.0), lane.log_gap / (lane.log_gap - 11.0), 0.0)
    log_other = lane.log_gap * (reach + share * (1.0 / lane.beta - reach))
    lane.x, lane.y = swapped(lane.mirror == 1.0, -expm1(log_other), exp(log_other))


@routine
def guess(solver: Work, n: int) -> None:
    """Set each point's x and y, by the series where it holds and else by a power law. Needs the peaks."""
    points, law = solver.points, solver.power_law
    _normal_quantile(solver, n)
    _logit_shift(solver, n)
    _shift_mean(solver, n)

    n = select(solver.going, 1.0, n, law.home)
    gather(points.alpha, law.home, law.alpha, n)
    gather(points.beta, law.home, law.beta, n)
    gather(points.peaks, law.home, law.peaks, n)
    gather(solver.p, law.home, law.p, n)
    _choose_end(law, n)
    _log_gap(law, n)
    _log_reach(law, n)
    _by_power_law(law, n)
    scatter(law.x, law.home, points.x, n)
    scatter(law.y, law.home, points.y, n)
