"""The lower tail of the gap between two Betas, X - Y or log X - log Y, and its quantiles.

Shapes come as rows (X, Y). The tail is the integral of Y's density times X's cdf. It runs along the part of
the line of equal gap that lies inside the unit square, in the logit of that stretch, so that the corners of
the integrand at its two ends become smooth tails.
"""

import numpy as np

from outof.checks import FloatArray, Integers, Numbers, unconverged
from outof.kernels.beta.limits import find_quantile
from outof.kernels.beta.logit_tails import logit_tails
from outof.kernels.comparisons.gauss_legendre import integrate, logit_range
from outof.kernels.roots import safeguard

MOST_ROUNDS = 400


def difference_tail(a: FloatArray, b: FloatArray, gap: FloatArray, relative: bool) -> FloatArray:
    """The chance of a gap below this one, and the density there."""
    inside = np.abs(gap) < (np.inf if relative else 1)
    size, positive = np.where(inside, np.abs(gap), 0.0)[:, None], np.array([gap > 0, gap < 0]).T
    # Along the stretch a rate is `before` + `length` t, and its complement `after` + `length` (1 - t).
    with np.errstate(divide="ignore"):
        if relative:
            length, before = -size * positive[:, ::-1], np.full(a.shape, -np.inf)
            after = np.where(length < -1, np.log1p(-np.exp(length)), np.log(-np.expm1(length)))
        else:
            length = np.log1p(-size) + np.zeros(a.shape)
            before, after = np.log(size * positive), np.log(size * positive[:, ::-1])

    def along(logit: FloatArray) -> FloatArray:
        """Where on the stretch each rate has the given logit."""
        with np.errstate(all="ignore"):
            logs = -np.logaddexp(0, -logit), -np.logaddexp(0, logit)
            up, down = (
                log + np.log(np.maximum(-np.expm1(end - log), 0))
                for log, end in zip(logs, (before, after), strict=True)
            )
            return np.where(np.isneginf(up), -np.inf, up - down)

    def rates(owners: Integers, logits: FloatArray) -> tuple[FloatArray, FloatArray, FloatArray, FloatArray]:
        """Each rate's logit, the speed of Y's along the stretch, and the logs of rates and complements."""
        near = -np.log1p(np.exp(-np.abs(logits)))
        up, down = (length.T[:, owners, None] + (near + np.minimum(way, 0)) for way in (logits, -logits))
        rate, rest = (_log_sum(end.T[:, owners, None], part) for end, part in ((before, up), (after, down)))
        return rate - rest, np.exp(up[1] + down[1] - length[owners, 1, None] - rate[1] - rest[1]), rate, rest

    def integrands(owners: Integers, logits: FloatArray) -> FloatArray:
        logit, speed, rate, rest = rates(owners, logits)
        below, _, density = logit_tails(a.T[:, owners, None], b.T[:, owners, None], logit)
        with np.errstate(divide="ignore"):
            of_gap = np.log(density[0] * density[1] * speed) - rest[0] - (0 if relative else rate[0])
        return np.array([density[1] * speed * below[0], np.exp(np.minimum(of_gap, 600))])

    # Only where both ranges meet is there anything to integrate. Elsewhere X's cdf is 0 or 1, or Y absent.
    low, high = logit_range(a, b)
    reach = 50 + np.maximum(np.abs(low), np.abs(high)).max(axis=1) + 37 / np.minimum(a, b).min(axis=1)
    start = np.clip(along(low).max(axis=1), -reach, reach)
    stop = np.clip(along(high).min(axis=1), -reach, reach)
    edges = np.sinh(np.linspace(np.arcsinh(start), np.arcsinh(np.maximum(start, stop)), 3).T)
    variances = a * b / ((a + b) ** 2 * (a + b + 1))
    spread = np.sqrt((variances * ((a + b) / a) ** (2 * relative)).sum(axis=1))
    tail, density = integrate(integrands, edges, np.array([np.full(len(a), 1e-5), 1e-3 / spread]))
    end = rates(np.arange(len(a)), stop[:, None])[0][1, :, 0]
    tail = np.minimum(tail + logit_tails(a[:, 1], b[:, 1], end)[1], 1)
    return np.where(np.isnan(gap), np.nan, [np.where(inside, tail, gap > 0), density * inside])


def _log_sum(constant: FloatArray, values: FloatArray) -> FloatArray:
    """`np.logaddexp`, several times quicker, for finite `values`."""
    return np.maximum(constant, values) + np.log1p(np.exp(-np.abs(constant - values)))


def difference_quantile(a: FloatArray, b: FloatArray, p: FloatArray, relative: bool) -> FloatArray:
    """For p up to 1/2: Newton's method on the log of the tail, bracketed by each rate's own quantiles."""
    result, live = np.where(p == 0, -np.inf if relative else -1.0, np.nan), np.flatnonzero(p > 0)
    a, b, p = a[live], b[live], p[live]

    def own(tail: Numbers) -> FloatArray:
        """The low quantile of X and the high one of Y, on the gap's scale."""
        found = [find_quantile(a[:, side], b[:, side], tail, upper=bool(side)) for side in (0, 1)]
        return np.log(np.maximum(found, 5e-324)) if relative else np.array(found)

    centre, limits = own(0.5), own(p)
    gap = centre[0] - centre[1] - np.hypot(*(limits - centre))
    low, high = -np.diff(own(p / 2), axis=0)[0], -np.diff(own(np.sqrt(p)), axis=0)[0]
    if relative:  # The quantiles of a tiny shape may have underflowed.
        margin = np.where(a.min(axis=1) < 0.1, 750 / a.min(axis=1), 0)
        low, high = low - margin, high + margin
    for attempt in range(MOST_ROUNDS):
        if not len(live):
            return result
        tail, density = difference_tail(a, b, gap, relative)
        with np.errstate(all="ignore"):
            miss = np.log(p / tail)
            proposed = gap + miss * tail / density
        low, high, trusted = safeguard(gap, proposed, miss > 0, low, high, attempt)
        result[live] = gap = np.where(miss == 0, gap, np.where(trusted, proposed, (low + high) / 2))
        # A Newton step squares the miss, or nearly.
        going = (np.abs(miss) > np.where(trusted, 1e-5, 1e-11)) & (high - low > 1e-14 * np.abs(gap) + 1e-50)
        a, b, p, live, gap, low, high = (values[going] for values in (a, b, p, live, gap, low, high))
    raise unconverged("A quantile")
