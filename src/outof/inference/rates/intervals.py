"""Intervals for a rate, from counts, by each of the usual methods."""

from collections.abc import Sequence
from functools import partial
from typing import TYPE_CHECKING, Literal, TypeAlias, TypedDict, Unpack, get_args, overload

import numpy as np
from numpy.typing import ArrayLike

from outof.checks import (
    FloatArray,
    Floats,
    Numbers,
    Side,
    as_counts,
    as_events,
    as_level,
    common_shape,
    require,
    require_total_or_exposure,
    tail_of,
)
from outof.distributions.batch import plain
from outof.distributions.result_types import One
from outof.errors import InputError, as_choice
from outof.inference.rates.columns import Quotient, Series, like, without_gaps
from outof.inference.rates.priors import (
    NAMED,
    OnePrior,
    Prior,
    PriorLike,
    as_prior,
    is_learned,
    learns,
    posterior,
)
from outof.kernels.beta.distinct import per_distinct_pair
from outof.kernels.beta.limits import find_limits, limit_settings, limits
from outof.kernels.beta.wald_wilson import (
    expected_counts,
    rate_limits,
    reaching_ends,
    score_limits,
    score_settings,
)
from outof.kernels.compiler.jobs import elementwise
from outof.kernels.gamma import probabilities as gamma
from outof.kernels.special.arithmetic import where
from outof.kernels.special.normal import normal_quantile

if TYPE_CHECKING:
    from outof.inference.empirical_bayes.learning import LearnedPrior

Method: TypeAlias = Literal["equal-tailed", "shortest", "wilson", "clopper-pearson", "wald"]
METHODS: tuple[str, ...] = get_args(Method)
METHODS_WITH_PRIOR = ("equal-tailed", "shortest")


class _Options(TypedDict, total=False):
    level: float
    method: Method
    side: Side
    fractional: bool


@overload
def interval(
    count: Series[Quotient],
    total: ArrayLike | None = None,
    *,
    exposure: ArrayLike | None = None,
    prior: "PriorLike | None" = None,
    **options: Unpack[_Options],
) -> tuple[Quotient, Quotient]: ...
@overload
def interval(
    count: One,
    total: One | None = None,
    *,
    exposure: One | None = None,
    prior: "OnePrior | LearnedPrior" = None,
    **options: Unpack[_Options],
) -> tuple[float, float]: ...
@overload
def interval(
    count: ArrayLike,
    total: Series[Quotient],
    *,
    prior: "PriorLike | None" = None,
    **options: Unpack[_Options],
) -> tuple[Quotient, Quotient]: ...
@overload
def interval(
    count: ArrayLike,
    total: ArrayLike | None = None,
    *,
    exposure: ArrayLike | None = None,
    prior: "PriorLike | None" = None,
    **options: Unpack[_Options],
) -> tuple[FloatArray, FloatArray]: ...
def interval(
    count: ArrayLike,
    total: ArrayLike | None = None,
    *,
    exposure: ArrayLike | None = None,
    level: float = 0.95,
    method: Method = "equal-tailed",
    prior: "PriorLike | None" = None,
    side: Side = "both",
    fractional: bool = False,
) -> tuple[Floats, Floats]:
    """The interval `(lower, upper)` for a proportion, `count` out of `total`, or for events per `exposure`.

    `"equal-tailed"` and `"shortest"` are intervals of the posterior. Under the priors `"uniform"` and
    `"jeffreys"`, a count of 0 gives a lower limit of 0, and a count of the whole total an upper limit of 1.
    `"wilson"`, `"clopper-pearson"` and `"wald"` take no prior. Wald's is not clipped, so that its failure
    shows. `side="upper"` or `"lower"` gives one-sided limits. Weighted or decayed counts need `fractional`.

    A pandas or Polars Series gives two of its kind, with its index. A missing count gives missing limits.
    """
    require_total_or_exposure(total, exposure)
    size, size_name = (exposure, "exposure") if total is None else (total, "total")
    k, n, gaps = without_gaps(count, size, size_name, learns(prior))
    lower, upper = _limits(k, n, total is None, as_level(level), method, prior, side, fractional)
    if gaps is not None:
        lower, upper = (plain(np.where(gaps, np.nan, limit)) for limit in (lower, upper))
    if type(lower) is float:
        return lower, upper
    return like(lower, "lower", count, size), like(upper, "upper", count, size)


def _limits(
    k: Numbers,
    n: Numbers,
    exposure: bool,
    level: float,
    method: Method,
    prior: "PriorLike | None",
    side: Side,
    fractional: bool,
) -> tuple[Floats, Floats]:
    if is_learned(prior):
        require_method_of_learned(method)
        total, time = (None, n) if exposure else (n, None)
        return posterior(k, total, exposure=time, prior=prior, fractional=fractional).interval(
            level, side=side
        )
    belief = as_prior(prior, for_exposure=exposure)
    tail = tail_of(level, side)
    if method != "equal-tailed":
        as_choice("method", method, METHODS)
        if method not in METHODS_WITH_PRIOR and belief is not NAMED["uniform"]:
            raise InputError(f'The method "{method}" takes no prior. Leave the prior out, or the method.')
        if method == "shortest" and side != "both":
            raise InputError(
                'The method "shortest" has no one-sided form. Leave the side out, or the method.'
            )
    if fractional:
        k, n = (as_events if exposure else as_counts)(k, n, True)
        return effective_interval(k, n, exposure=exposure, level=level, method=method, prior=prior, side=side)
    if exposure:
        lower, upper = _per_exposure(*as_events(k, n, False), level, method, belief, side, tail)
    else:
        lower, upper = _out_of(k, n, level, method, belief, side, tail)
    return _sided(lower, upper, side, exposure=exposure)


def effective_interval(
    count: Numbers,
    amount: Numbers,
    *,
    exposure: bool = False,
    level: float = 0.95,
    method: Method = "equal-tailed",
    prior: "PriorLike | None" = None,
    side: Side = "both",
) -> tuple[Numbers, Numbers]:
    """As `interval` under a fixed prior, for arrays of checked counts that may be fractional."""
    belief, tail = as_prior(prior, for_exposure=exposure), tail_of(level, side)
    if exposure:
        lower, upper = _per_exposure(count, amount, level, method, belief, side, tail)
    elif method in ("wilson", "wald"):
        lower, upper = rate_limits(count, amount, normal_quantile(tail), method == "wilson")
    else:
        lower, upper = _by_shapes(count, amount, level, method, belief, side, tail)
    if belief.reaches_ends and method in METHODS_WITH_PRIOR:
        # A sliver of an event must not let the prior's own event lift the lower limit above the rate seen.
        lower = np.where(count < 0.5, 0.0, lower)
        upper = upper if exposure else np.where(amount - count < 0.5, 1.0, upper)
    return _sided(lower, upper, side, exposure=exposure)


def _sided(lower: Numbers, upper: Numbers, side: Side, *, exposure: bool) -> tuple[Numbers, Numbers]:
    if side == "upper":
        lower = np.zeros(np.shape(upper))
    elif side == "lower":
        upper = np.full(np.shape(lower), np.inf if exposure else 1.0)
    return plain(lower), plain(upper)


def require_method_of_learned(method: str) -> None:
    as_choice("method", method, METHODS)
    if method != "equal-tailed":
        raise InputError(f'A learned prior gives equal-tailed limits only. Leave out the method "{method}".')


def _by_shapes(
    k: Numbers, n: Numbers, level: float, method: str, prior: Prior, side: Side, tail: float
) -> tuple[Numbers, Numbers]:
    if method == "clopper-pearson":
        lower = find_limits(where(k > 0, k, 1.0), n - k + 1, tail, "lower")[0]
        upper = find_limits(k + 1, where(k < n, n - k, 1.0), tail, "upper")[1]
    else:
        belief = prior.after(k, n)
        lower, upper = belief.shortest(level) if method == "shortest" else belief.interval(level, side=side)
    return reaching_ends(k, n, lower, upper) if prior.reaches_ends else (lower, upper)


def _out_of(
    count: Numbers, total: Numbers, level: float, method: str, prior: Prior, side: Side, tail: float
) -> tuple[Numbers, Numbers]:
    def by_shapes(k: Numbers, n: Numbers) -> tuple[Numbers, Numbers]:
        return _by_shapes(*as_counts(k, n), level, method, prior, side, tail)

    def in_one_pass(k: Numbers, n: Numbers) -> Sequence[Floats]:
        shapes = float(prior.alpha), float(prior.beta), prior.reaches_ends
        return limits(k, n, settings=limit_settings(tail, prior=shapes))

    usual, single = method == "equal-tailed" and side == "both", type(count) is type(total) is float
    if not single:
        common_shape(count=count, total=total)
    if type(prior.alpha) is not float:
        common_shape(prior=prior.alpha, count=count, total=total)
    try:
        if method in ("wilson", "wald"):
            lower, upper = score_limits(count, total, settings=score_settings(tail, method == "wilson"))
        elif type(prior.alpha) is not float:
            lower, upper = by_shapes(count, total)
        elif usual and (single or limits.machine_code()):
            lower, upper = in_one_pass(count, total)
        elif single:
            lower, upper = by_shapes(count, total)
        else:
            in_chunks = partial(elementwise, by_shapes, outputs=2)
            lower, upper = per_distinct_pair(in_one_pass if usual else in_chunks, count, total)
    except (ArithmeticError, InputError) as error:
        failure = error
    else:
        return lower, upper
    # Counts are checked piece by piece as they are used. Checking them whole finds the place to report.
    prior.after(*as_counts(count, total, False))
    raise failure


def _per_exposure(
    k: Numbers, t: Numbers, level: float, method: str, prior: Prior, side: Side, tail: float
) -> tuple[Numbers, Numbers]:
    """Each method's Poisson form. That of Clopper and Pearson is known as Garwood's."""
    if method in METHODS_WITH_PRIOR:
        belief = prior.after_exposure(k, t)
        lower, upper = belief.shortest(level) if method == "shortest" else belief.interval(level, side=side)
    else:
        require(t > 0, "exposure is 0, so there is no rate to give limits for.")
        if method == "clopper-pearson":
            lower = gamma.limits(where(k > 0, k, 1.0), tail, "lower")[0]
            upper = gamma.limits(k + 1, tail, "upper")[1]
        else:
            lower, upper = expected_counts(k, k, 1.0, normal_quantile(tail), method == "wilson")
        lower, upper = lower / t, upper / t
    return where(k == 0, 0.0, lower) if prior.reaches_ends else lower, upper
