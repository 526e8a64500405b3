"""The Beta's quantiles at one tail probability shared by all, which lets most of them skip the solver."""

import functools
import math

import numpy as np

from outof.checks import Floats, Numbers, Side, Truths, are_counts
from outof.kernels.beta.memo import ASKING, MEMO, is_worth_recalling, keep_unknown, recall
from outof.kernels.beta.quantile_series import (
    LONG,
    SHORT,
    TERMS,
    largest_eps_squared,
    limits_by_series,
    series_at,
)
from outof.kernels.beta.quantiles import BLOCK_WORK, OF_LOWER_TAIL, OF_UPPER_TAIL, find_quantiles, quantiles
from outof.kernels.compiler.lanes import (
    CHUNK,
    Lane,
    Work,
    copy,
    gather,
    layout,
    routine,
    scatter,
    select,
    settings,
    sweep,
)
from outof.kernels.compiler.runner import Kernel
from outof.kernels.special.arithmetic import smaller, where
from outof.kernels.special.elementary import exp, expm1
from outof.kernels.special.normal import normal_quantile

_NUMBERS = "tail log_tail log_rest lower upper short long counts prior_alpha prior_beta reaches_ends"
SETTINGS = np.dtype([("series", float, TERMS), *((name, float) for name in _NUMBERS.split())])
WORK = layout(
    "alpha beta lower upper method resumed",
    CHUNK,
    indices="queued place",
    asking=ASKING,
    memo=MEMO,
    found=layout("lower upper"),
    block=BLOCK_WORK,
    settings=SETTINGS,
)

# Below this the closed form loses digits to the size of its logarithm, and the series serves few shapes.
SMALLEST_TAIL = 1e-17
# Settings for a new tail take as long as solving for this many quantiles.
MANY = 1000

SHORT_SERIES, LONG_SERIES, CLOSED_FORM, SOLVED = 0.0, 1.0, 2.0, 3.0


@functools.lru_cache(maxsize=64)
def limit_settings(
    tail: float, lower: bool = True, upper: bool = True, prior: tuple[float, float, bool] | None = None
) -> np.record:
    """Settings for the limits that leave `tail` outside. One that is not asked for may hold anything.

    With a `prior`, the inputs are counts and totals, which spares a large job several passes over memory.
    It is the two shapes to add, and whether a count of 0 or of the total takes the limit to that end.
    """
    z = normal_quantile(tail)
    short, long = largest_eps_squared(z)
    prior_alpha, prior_beta, reaches_ends = prior or (0, 0, False)
    return settings(
        SETTINGS,
        series=series_at(z),
        tail=tail,
        log_tail=math.log(tail),
        log_rest=math.log1p(-tail),
        lower=lower,
        upper=upper,
        short=short,
        long=long,
        counts=prior is not None,
        prior_alpha=prior_alpha,
        prior_beta=prior_beta,
        reaches_ends=reaches_ends,
    )


@sweep
def _from_counts(lane: Work) -> Truths:
    """Turn counts and totals into shapes. True where they have none."""
    count, total = lane.alpha, lane.beta
    lane.alpha, lane.beta = lane.settings.prior_alpha + count, lane.settings.prior_beta + (total - count)
    return ~(are_counts(count, total) & (smaller(lane.alpha, lane.beta) > 0.0))


@sweep
def _reach_ends(lane: Work) -> None:
    lane.lower = where(lane.alpha == lane.settings.prior_alpha, 0.0, lane.lower)
    lane.upper = where(lane.beta == lane.settings.prior_beta, 1.0, lane.upper)


@sweep
def _by_short_series(lane: Work) -> None:
    lane.lower, lane.upper = limits_by_series(lane.alpha, lane.beta, lane.settings.series, SHORT)


@sweep
def _choose(lane: Work) -> None:
    a, b, given = lane.alpha, lane.beta, lane.settings
    slow = where(smaller(a, b) == 1.0, CLOSED_FORM, SOLVED)
    series = where(a + b <= given.short * (a * b), SHORT_SERIES, LONG_SERIES)
    lane.method = where(a + b <= given.long * (a * b), series, slow)


@sweep
def _by_long_series(lane: Work) -> None:
    block, found = lane.block, lane.found
    found.lower, found.upper = limits_by_series(block.alpha, block.beta, lane.settings.series, LONG)


@sweep
def _by_closed_form(lane: Work) -> None:
    """The lower tail of Beta(a, 1) is x^a, and the upper tail of Beta(1, b) is (1 - x)^b."""
    a, b, given = lane.block.alpha, lane.block.beta, lane.settings

    def quantile(log_below: Lane, log_above: Lane) -> Lane:
        return where(a == 1.0, -expm1(log_above / b), exp(log_below / a))

    lane.found.lower = quantile(given.log_tail, given.log_rest)
    lane.found.upper = quantile(given.log_rest, given.log_tail)


@sweep
def _ask(lane: Work) -> None:
    lane.block.p = lane.settings.tail


@routine
def _by_solver(work: Work, n: int) -> int:
    failures = 0
    _ask(work, n)
    for upper in range(2):
        if work.settings.upper if upper else work.settings.lower:
            failures += find_quantiles(work.block, n, upper)
            copy(work.block.result, work.found.upper if upper else work.found.lower, n)
    return failures


@routine
def _answer(work: Work, size: int) -> int:
    block, failures = work.block, 0
    # The short series costs less than queueing for it would, so every element gets it first.
    _by_short_series(work, size)
    _choose(work, size)
    for method in (LONG_SERIES, CLOSED_FORM, SOLVED):
        queued = select(work.method, method, size, work.queued)
        for start in range(0, queued, len(block.alpha)):
            n, homes = min(queued - start, len(block.alpha)), work.queued[start:]
            gather(work.alpha, homes, block.alpha, n)
            gather(work.beta, homes, block.beta, n)
            if method == LONG_SERIES:
                _by_long_series(work, n)
            elif method == CLOSED_FORM:
                _by_closed_form(work, n)
            else:
                failures += _by_solver(work, n)
            scatter(work.found.lower, homes, work.lower, n)
            scatter(work.found.upper, homes, work.upper, n)
    if work.settings.reaches_ends:
        _reach_ends(work, size)
    return failures


@routine
def beta_limits(work: Work, size: int) -> int:
    if work.settings.counts and _from_counts(work, size):
        return size
    recalling = is_worth_recalling(work, size)
    n = keep_unknown(work, size) if recalling else size
    failures = _answer(work, n)
    if recalling:
        recall(work, size, n)
    return failures


limits = Kernel(beta_limits, WORK, "alpha beta", "lower upper")


def find_quantile(alpha: Numbers, beta: Numbers, p: Numbers, *, upper: bool) -> Floats:
    """The x with probability `p` below it, or with `upper` above it, by whichever kernel is quicker."""
    if isinstance(p, float) and min(p, 1 - p) >= SMALLEST_TAIL and getattr(alpha, "size", 1) >= MANY:
        upper ^= p > 0.5
        return limits(alpha, beta, settings=limit_settings(min(p, 1 - p), not upper, upper))[upper]
    return quantiles(alpha, beta, p, settings=OF_UPPER_TAIL if upper else OF_LOWER_TAIL)[0]


def find_limits(alpha: Numbers, beta: Numbers, tail: Numbers, side: Side = "both") -> tuple[Floats, Floats]:
    """The limits that leave `tail` beyond each. One that is not wanted is 0 or 1."""
    if side == "both" and type(tail) is float:
        lower, upper = limits(alpha, beta, settings=limit_settings(tail))
    elif side == "upper":
        upper = find_quantile(alpha, beta, tail, upper=True)
        lower = 0.0 * upper
    else:
        lower = find_quantile(alpha, beta, tail, upper=False)
        upper = find_quantile(alpha, beta, tail, upper=True) if side == "both" else 0.0 * lower + 1.0
    return lower, upper
