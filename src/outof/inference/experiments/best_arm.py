"""Which arm is best, and what choosing another would cost: by quadrature, with no simulation."""

from collections.abc import Callable, Hashable, Mapping, Sequence
from typing import Literal, TypeAlias, TypeVar, overload

import numpy as np
from numpy.typing import NDArray

from outof.checks import FloatArray, Floats, Integers, as_floats, require
from outof.distributions.batch import Quantiles, Seed, Size, draw_shape, plain
from outof.distributions.beta import Beta, RangedBeta
from outof.distributions.gamma import Gamma
from outof.distributions.mixture import Mixture
from outof.distributions.result_types import Value
from outof.errors import InputError, as_choice
from outof.inference.experiments.blended_arms import Arm, chance_greater, chances_and_losses, shape_of
from outof.kernels.beta.logit_tails import logit_tails
from outof.kernels.comparisons.gauss_legendre import integrate, logit_range
from outof.kernels.comparisons.hypergeometric_series import over_first_term
from outof.kernels.comparisons.probability_best import (
    by_chunks_of_tests,
    chances_and_loss,
    edges_around,
    gamma_unit,
    require_wide_enough,
)
from outof.kernels.comparisons.sinc_difference import chance_below, quick_best

Arms: TypeAlias = Arm | Sequence[Arm]
Better: TypeAlias = Literal["higher", "lower"]
Name = TypeVar("Name")


def as_arms(arms: Arms) -> Beta | Gamma | list[Arm]:
    """Plain arms as one array with the arms along its last axis, which is quickest; and others as a list."""
    if isinstance(arms, Beta | Gamma) and arms.shape[-1:] > (0,):
        return arms
    listed: list[Arm] = list(arms) if isinstance(arms, list | tuple) else []
    if isinstance(arms, Mixture | RangedBeta) and arms.shape:
        listed = [arms[..., at] for at in range(arms.shape[-1])]
    plain_arms = [arm for arm in listed if isinstance(arm, Beta | Gamma)]
    shape_of(listed)
    if len(plain_arms) < len(listed):
        return listed
    shapes = zip(*((arm.alpha, arm.beta) for arm in plain_arms), strict=True)
    return plain_arms[0]._of(*(np.stack(np.broadcast_arrays(*values), axis=-1) for values in shapes))


def _by_name(function: Callable[[Arms], FloatArray], arms: Arms | Mapping[Name, Arm]) -> Floats:
    if not isinstance(arms, Mapping):
        return function(arms)
    return dict(zip(arms, map(plain, np.moveaxis(function(list(arms.values())), -1, 0)), strict=True))


def against(function: Callable[[Arm, Arm], object], arms: Mapping[Name, Arm], baseline: Arm | Name) -> Floats:
    """`function(arm, baseline)` by name. A baseline that is one of the names is left out."""
    if isinstance(baseline, Arm):
        return {name: function(arm, baseline) for name, arm in arms.items()}
    if not isinstance(baseline, Hashable) or baseline not in arms:
        raise InputError(f"The baseline is {baseline!r}. Give a belief, or one of the names {list(arms)}.")
    return {name: function(arm, arms[baseline]) for name, arm in arms.items() if name != baseline}


def as_betas(arms: Beta | Gamma) -> tuple[FloatArray, FloatArray, FloatArray]:
    """The shapes, a row per test, and each test's unit. A Gamma is the limit of a Beta at tiny rates."""
    a, b = (np.reshape(values, (-1, arms.shape[-1])) for values in (arms.alpha, arms.beta))
    unit: FloatArray = np.ones(len(a))
    if isinstance(arms, Gamma):
        unit = gamma_unit(a, b)
        b = b * unit[:, None]
    require_wide_enough(np.minimum(a, b).reshape(arms.shape), "an arm")
    return a, b, unit


def best_and_loss(arms: Arms, better: Better = "higher") -> tuple[FloatArray, FloatArray]:
    """`p_best` and `expected_loss`, for the price of one."""
    as_choice("better", better, ("higher", "lower"))
    arms = as_arms(arms)
    if isinstance(arms, list):
        return chances_and_losses(arms, better == "higher")
    a, b, unit = as_betas(arms)
    # The lowest rate is the highest of their complements.
    sign, first, second = (1, a, b) if better == "higher" else (-1, b, a)
    chances, loss, leader = (_of_two if a.shape[1] == 2 else _of_many)(first, second)
    means = sign * arms.mean().reshape(a.shape)
    ahead = means[np.arange(len(a)), leader][:, None] - means
    losses = np.maximum((loss * unit)[:, None] + ahead, 0)
    return chances.reshape(arms.shape), losses.reshape(arms.shape)


@overload
def p_best(arms: Mapping[Name, Quantiles[Value]], *, better: Better = "higher") -> dict[Name, Value]: ...
@overload
def p_best(arms: Arms, *, better: Better = "higher") -> FloatArray: ...
def p_best(arms: Arms | Mapping[Name, Floats], *, better: Better = "higher") -> Floats:
    """Each arm's chance of having the best rate.

    Arms lie along the last axis, or in a list, or in a dict by name, which gives a dict. Each is a `Beta`, a
    `Gamma`, a `RangedBeta` or a learned posterior, and they are taken to be independent.
    """
    return _by_name(lambda arms: best_and_loss(arms, better)[0], arms)


@overload
def expected_loss(
    arms: Mapping[Name, Quantiles[Value]], *, better: Better = "higher"
) -> dict[Name, Value]: ...
@overload
def expected_loss(arms: Arms, *, better: Better = "higher") -> FloatArray: ...
def expected_loss(arms: Arms | Mapping[Name, Floats], *, better: Better = "higher") -> Floats:
    """For each arm, how far its rate is expected to fall short of the best: the cost of choosing it."""
    return _by_name(lambda arms: best_and_loss(arms, better)[1], arms)


@overload
def p_greater(x: Mapping[Name, Quantiles[Value]], y: Quantiles[float] | Name) -> dict[Name, Value]: ...
@overload
def p_greater(x: Quantiles[float], y: Quantiles[float]) -> float: ...
@overload
def p_greater(x: Arm, y: Arm) -> FloatArray: ...
def p_greater(x: Floats, y: Floats) -> Floats:
    """The probability that the rate `x` is greater than the rate `y`, accurate even when it is tiny.

    `x` may be a dict of arms by name, which gives a dict, and `y` then one of the names.
    """
    if isinstance(x, Mapping):
        return against(p_greater, x, y)
    arms = as_arms([x, y])
    if isinstance(arms, list):
        return chance_greater(x, y)
    return plain(_chances_of_two(*as_betas(arms)[:2])[:, 0].reshape(arms.shape[:-1]))


def log_overlap(a: FloatArray, b: FloatArray) -> FloatArray:
    """For rows of two Betas, the log of the integral of x (1 - x) times both densities."""
    is_high = a.sum(axis=1, keepdims=True) > b.sum(axis=1, keepdims=True)
    a, b = np.where(is_high, b, a), np.where(is_high, a, b)
    both = Beta._of(a.sum(axis=1), b.sum(axis=1))
    x = np.maximum(both.mean(), 1e-300)
    return Beta._of(a, b).logpdf(x[:, None]).sum(axis=1) - both.logpdf(x) + np.log(x) + np.log1p(-x)


def first_term(a: FloatArray, b: FloatArray) -> FloatArray:
    """For rows of two Betas, what the hypergeometric series for the first one's chance begins with."""
    return np.exp(log_overlap(a, b)) * ((a + b).sum(axis=1) - 1) / b[:, 0] / a[:, 1]


def _chances_of_two(a: FloatArray, b: FloatArray) -> FloatArray:
    """For rows of two Betas, each one's chance of being the higher: by the quickest way that serves."""
    is_ahead = (a[:, 0] * b[:, 1] > a[:, 1] * b[:, 0])[:, None]
    a, b = np.where(is_ahead, a[:, ::-1], a), np.where(is_ahead, b[:, ::-1], b)
    upset = np.full(len(a), np.nan)
    for way in (_by_series, _by_densities, _by_tails):
        left = np.flatnonzero(np.isnan(upset))
        upset[left] = _in_chunks(way, a[left], b[left])
    both = np.column_stack([upset, 1 - upset])
    return np.where(is_ahead, both[:, ::-1], both)


def _in_chunks(
    way: Callable[[FloatArray, FloatArray], FloatArray], a: FloatArray, b: FloatArray
) -> FloatArray:
    return (
        np.asarray(by_chunks_of_tests(lambda rows: way(a[rows], b[rows]), len(a), 1, 1)[0])
        if len(a)
        else a[:, 0]
    )


def _by_series(a: FloatArray, b: FloatArray) -> FloatArray:
    series = over_first_term(a[:, 0], b[:, 0], a[:, 1], b[:, 1])
    return np.where((a + b).min(axis=1) >= 1, first_term(a, b) * series, np.nan)


def _by_densities(a: FloatArray, b: FloatArray) -> FloatArray:
    return 1 - chance_below(a, b)


def _by_tails(a: FloatArray, b: FloatArray) -> FloatArray:
    def integrands(owners: Integers, logits: FloatArray) -> FloatArray:
        below, above, density = logit_tails(a.T[:, owners, None], b.T[:, owners, None], logits)
        return density[0] * np.array([below[1], above[1]])

    low, high = logit_range(a, b)
    found = integrate(integrands, edges_around(low, high, low.min(axis=1), high.max(axis=1)), 1e-290)
    return np.asarray(found[0] / found.sum(axis=0))


def _of_two(a: FloatArray, b: FloatArray) -> tuple[FloatArray, FloatArray, Integers]:
    """As `chances_and_loss`. By Stein's identity, the loss follows from the chance."""
    chances, sizes = _chances_of_two(a, b), a + b
    lead = np.where(a[:, 0] < b[:, 0], -np.diff(a / sizes)[:, 0], np.diff(b / sizes)[:, 0])
    upset = np.where(lead > 0, chances[:, 1], chances[:, 0])
    loss = np.exp(log_overlap(a, b)) * (1 / sizes).sum(axis=1) - np.abs(lead) * upset
    return chances, loss, (lead <= 0).astype(int)


def _of_many(a: FloatArray, b: FloatArray) -> tuple[FloatArray, FloatArray, Integers]:
    """As `chances_and_loss`, which gets whatever the quick way leaves."""
    arms = a.shape[1]
    found = by_chunks_of_tests(lambda rows: quick_best(a[rows], b[rows]), len(a), arms, arms + 2).T
    if (left := np.isnan(found[:, 0])).any():
        found[left] = np.column_stack(chances_and_loss(a[left], b[left]))
    return found[:, :arms], found[:, -2], found[:, -1].astype(int)


@overload
def next_arm(
    arms: Mapping[Name, Quantiles[float]], size: None = None, rng: Seed = None, *, better: Better = "higher"
) -> Name: ...
@overload
def next_arm(
    arms: Mapping[Name, Arm], size: Size = None, rng: Seed = None, *, better: Better = "higher"
) -> NDArray[np.object_]: ...
@overload
def next_arm(
    arms: Sequence[Quantiles[float]], size: None = None, rng: Seed = None, *, better: Better = "higher"
) -> int: ...
@overload
def next_arm(
    arms: Arms, size: Size = None, rng: Seed = None, *, better: Better = "higher"
) -> int | Integers: ...
def next_arm(arms: Floats, size: Size = None, rng: Seed = None, *, better: Better = "higher") -> object:
    """Thompson sampling: the position of the arm to try next, or its name; or an array of `size` of them."""
    as_choice("better", better, ("higher", "lower"))
    if isinstance(arms, Mapping):
        return np.fromiter(arms, object)[next_arm(list(arms.values()), size, rng, better=better)]
    arms, generator = as_arms(arms), np.random.default_rng(rng)
    if isinstance(arms, list):
        shape = draw_shape(size, shape_of(arms))
        rates = np.stack([arm.rvs(shape, generator) for arm in arms], axis=-1)
    else:
        rates = arms.rvs(
            None if size is None else (*draw_shape(size, arms.shape[:-1]), arms.shape[-1]), generator
        )
    rates = rates if better == "higher" else -rates
    choice = rates.argmax(axis=-1)
    best = (
        rates
        == rates.take(np.arange(0, rates.size, rates.shape[-1]).reshape(choice.shape) + choice)[..., None]
    )
    # Tiny shapes give draws of exactly 0 or 1, and a tie must not always go to the first arm.
    if np.count_nonzero(best) > choice.size:
        choice = (best * (1 + generator.random(best.shape))).argmax(axis=-1)
    return choice if choice.ndim else int(choice)


@overload
def traffic_shares(
    arms: Mapping[Name, Quantiles[Value]], *, least: float = 0.0, better: Better = "higher"
) -> dict[Name, Value]: ...
@overload
def traffic_shares(arms: Arms, *, least: float = 0.0, better: Better = "higher") -> FloatArray: ...
def traffic_shares(
    arms: Arms | Mapping[Name, Floats], *, least: float = 0.0, better: Better = "higher"
) -> Floats:
    """Each arm's share of the traffic under Thompson sampling, after `least` is set aside for each."""
    if isinstance(arms, Mapping):
        return _by_name(lambda arms: traffic_shares(arms, least=least, better=better), arms)
    chances, floor = p_best(arms, better=better), as_floats("least", least)
    count = chances.shape[-1]
    require(
        (floor >= 0) & (floor * count <= 1),
        "least is {value}. Give from 0 to 1 / " + f"{count}.",
        value=floor,
    )
    return floor + (1 - floor * count) * chances
