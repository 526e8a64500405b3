"""Comparisons among arms that are not all plain: mixtures, and Betas on ranges of their own.

Every arm is a weighted sum of stretched Betas. The axis is cut at the ends of all their ranges, where a
density may be infinite. Each piece is integrated in its own logit, in which those ends are smooth tails.
"""

import functools
from collections.abc import Callable, Sequence
from typing import NamedTuple, TypeAlias

import numpy as np

from outof.checks import FloatArray, Floats, Integers, Mask, Numbers, common_shape
from outof.distributions.batch import plain
from outof.distributions.beta import Beta, RangedBeta
from outof.distributions.gamma import Gamma
from outof.distributions.mixture import Mixture
from outof.errors import InputError
from outof.kernels.beta.logit_tails import logit_tails
from outof.kernels.comparisons.gauss_legendre import NODES, integrate, logit_range
from outof.kernels.comparisons.probability_best import by_chunks_of_tests, gamma_unit, require_wide_enough

Arm: TypeAlias = Beta | Gamma | RangedBeta | Mixture
# A part that is lighter than this cannot show in an integral that is right to 1e-10.
LIGHT = 1e-14
# A bell gets edges of its own if this many like it would fit in half of a piece.
NARROW = 3
# The tails that are worked out at once, which bounds the memory.
MOST_POINTS = 2**20


class Blends(NamedTuple):
    """Each field has an axis for the arms and one for the tests. The first three end in one for the parts."""

    weight: FloatArray
    alpha: FloatArray
    beta: FloatArray
    lower: FloatArray
    upper: FloatArray

    def of(self, tests: slice | Integers) -> "Blends":
        return Blends(*(values[:, tests] for values in self))

    def negated(self) -> "Blends":
        return Blends(self.weight, self.beta, self.alpha, -self.upper, -self.lower)


class Point(NamedTuple):
    """At each node: the value and its speed; and for each arm its tails, and its density times the speed."""

    value: FloatArray
    speed: FloatArray
    below: FloatArray
    above: FloatArray
    density: FloatArray


def is_per_exposure(arm: Arm) -> bool:
    return isinstance(arm.parts if isinstance(arm, Mixture) else arm, Gamma)


def shape_of(arms: Sequence[Arm]) -> tuple[int, ...]:
    """That of the tests, for arms that are checked to be comparable."""
    if not arms or not all(isinstance(arm, Arm) for arm in arms) or len(set(map(is_per_exposure, arms))) > 1:
        raise InputError(
            "Rates are compared all of one kind: as shares (Beta, RangedBeta) or per exposure (Gamma), under "
            "any prior. Give several arms as a list, as a dict by name, or as one distribution with the arms "
            "along its last axis. For a fixed number, use sf(number)."
        )
    return common_shape(**{f"arm {at}": np.broadcast_to(0.0, arm.shape) for at, arm in enumerate(arms)})


def as_blends(arms: Sequence[Arm], shape: tuple[int, ...]) -> Blends:
    """A Gamma is the limit of a Beta at tiny rates, and so a Beta on a vast range."""

    def flat(values: Numbers, parts: int) -> FloatArray:
        return np.broadcast_to(values, (*shape, parts)).reshape(-1, parts)

    found = []
    for arm in arms:
        weight, parts = arm.padded() if isinstance(arm, Mixture) else (np.ones(1), arm[None])
        own = [np.moveaxis(np.asarray(values), 0, -1) for values in (weight, parts.alpha, parts.beta)]
        found.append(np.array([flat(values, len(weight)) for values in own]))
    most = max(own.shape[-1] for own in found)
    padded = [own[..., np.minimum(np.arange(most), own.shape[-1] - 1)] for own in found]
    weight, alpha, beta = np.stack(padded, axis=1)
    weight *= np.array([np.arange(most) < own.shape[-1] for own in found])[:, None]
    if is_per_exposure(arms[0]):
        unit = functools.reduce(np.maximum, map(gamma_unit, alpha, beta))
        upper = np.broadcast_to(unit, alpha.shape[:2])
        beta, lower = beta * unit[:, None], np.zeros(upper.shape)
    else:
        ends = ([np.broadcast_to(end, shape).ravel() for end in arm.support()] for arm in arms)
        lower, upper = np.stack(list(ends), axis=1)
    require_wide_enough(np.minimum(alpha, beta).max(initial=0), "an arm")
    # The heaviest parts come first, so that the light ones of all can be dropped.
    order = np.argsort(-weight, axis=-1)[..., : (weight > LIGHT).sum(axis=-1).max(initial=1)]
    weight, alpha, beta = (np.take_along_axis(values, order, -1) for values in (weight, alpha, beta))
    return Blends(weight, alpha, beta, lower, upper)


def integrals(blends: Blends, integrands: Callable[[Point], FloatArray], floors: FloatArray) -> FloatArray:
    """Each integrand's integral for each test, over all the ranges: to about 1e-10 of itself or its floor."""
    arms, tests, parts = blends.weight.shape
    if not tests:
        return floors
    return by_chunks_of_tests(
        lambda rows: _integrals(blends.of(rows), integrands, floors[:, rows]),
        tests,
        arms * parts,
        len(floors),
    )


def _integrals(blends: Blends, integrands: Callable[[Point], FloatArray], floors: FloatArray) -> FloatArray:
    cuts = np.sort(np.concatenate([blends.lower, blends.upper]).T, axis=1)
    test, place = np.nonzero(np.diff(cuts, axis=1))
    start, stop, own = cuts[test, place], cuts[test, place + 1], blends.of(test)
    within, passed = (own.lower <= start) & (own.upper >= stop), own.upper <= start
    length = np.log(stop - start)
    with np.errstate(divide="ignore"):
        # The logs of how far each arm's range reaches before the piece and after it, in the piece's lengths.
        before, after = (np.log(np.abs(gap)) - length for gap in (start - own.lower, own.upper - stop))

    def at(pieces: Integers, logits: FloatArray) -> FloatArray:
        up, down = -np.logaddexp(0, -logits), -np.logaddexp(0, logits)
        rise, rest = np.logaddexp(before[:, pieces, None], up), np.logaddexp(after[:, pieces, None], down)
        shapes = (values[:, pieces, :, None] for values in (own.alpha, own.beta))
        tails = logit_tails(*shapes, (rise - rest)[:, :, None])
        weight = own.weight[:, pieces] * within[:, pieces, None]
        below, above, density = (np.einsum("apc,apcn->apn", weight, values) for values in tails)
        below += passed[:, pieces, None]
        above += ~(passed | within)[:, pieces, None]
        density *= np.exp(up - rise + down) + np.exp(down - rest + up)
        value = start[pieces, None] + np.exp(length[pieces, None] + up)
        return integrands(Point(value, np.exp(length[pieces, None] + up + down), below, above, density))

    def in_pieces(pieces: Integers, logits: FloatArray) -> FloatArray:
        step = MOST_POINTS // (NODES * own.weight[:, 0].size) + 1
        found = [at(pieces[i : i + step], logits[i : i + step]) for i in range(0, len(pieces), step)]
        return np.concatenate(found, axis=1)

    found = integrate(in_pieces, _edges(own, before, after, within), floors[:, test])
    return np.array([np.bincount(test, row, len(cuts)) for row in found])


def _edges(own: Blends, before: FloatArray, after: FloatArray, within: Mask) -> FloatArray:
    """For each piece, logits that mark out every part's bell."""
    logits = np.array(logit_range(own.alpha, own.beta))
    whole = np.logaddexp(np.logaddexp(before, after), 0)[..., None]
    with np.errstate(all="ignore"):
        up, down = (
            log + np.log(np.maximum(-np.expm1(gap[..., None] - log), 0))
            for log, gap in (
                (whole - np.logaddexp(0, -logits), before),
                (whole - np.logaddexp(0, logits), after),
            )
        )
        # A part that runs on past an end of the piece is followed until the piece's own tail is negligible.
        reach = 50 + np.abs(logits).max(axis=(0, 1, 3))[:, None] + np.abs(whole).max(axis=0)
        ends = np.arcsinh(np.clip(np.where(np.isneginf(up), up, up - down), -reach, reach))
    # Rounded outward to powers of two, the edges of similar bells coincide.
    width = ends[1] - ends[0]
    grain = 2.0 ** np.floor(np.log2(np.maximum(width, 1e-15)))
    edges = np.sinh(np.array([np.floor(ends[0] / grain), np.ceil(ends[1] / grain)]) * grain)
    # Halving finds a bell that is not much narrower than the whole piece.
    is_narrow = (width > 0) & (NARROW * width < np.arcsinh(reach)) & within[..., None] & (own.weight > LIGHT)
    edges = np.moveaxis(edges * is_narrow, 2, 0).reshape(len(reach), -1)
    return np.sort(np.hstack([edges, -reach, reach]), axis=1)


def chances_and_losses(arms: Sequence[Arm], highest: bool) -> tuple[FloatArray, FloatArray]:
    """Along the last axis: each arm's chance of being highest, or lowest, and its expected shortfall."""
    shape = shape_of(arms)
    blends = as_blends(arms, shape) if highest else as_blends(arms, shape).negated()
    spread = np.array([np.broadcast_to(arm.std(), shape).ravel() for arm in arms])

    def integrands(point: Point) -> FloatArray:
        below = np.maximum(point.below, 1e-300)
        logs = np.where(below < 0.5, np.log(below), np.log1p(-np.minimum(point.above, 0.5)))
        # Sums from each end, since taking an arm's own term from the total would lose the others' digits.
        others = np.zeros_like(logs)
        others[1:] += np.cumsum(logs[:-1], axis=0)
        others[:-1] += np.cumsum(logs[:0:-1], axis=0)[::-1]
        return np.concatenate([point.density * np.exp(others), -point.below * np.expm1(others) * point.speed])

    floors = np.concatenate([np.full(spread.shape, 0.1), 1e-3 * spread])
    chances, losses = (
        own.T.reshape(*shape, len(arms)) for own in np.split(integrals(blends, integrands, floors), 2)
    )
    return chances / chances.sum(axis=-1, keepdims=True), losses


def chance_greater(x: Arm, y: Arm) -> Floats:
    blends = as_blends([x, y], shape := shape_of([x, y]))
    floors = np.full(blends.lower.shape, 1e-290)
    found = integrals(blends, lambda at: at.density[0] * np.array([at.below[1], at.above[1]]), floors)
    return plain((found[0] / found.sum(axis=0)).reshape(shape))


def contrast_at(blends: Blends, gap: FloatArray, relative: bool, spread: FloatArray) -> FloatArray:
    """The chance that x - y, or x / y - 1, is below `gap`; the chance that it is above; and the density.

    That is a comparison of x with y moved or stretched by the gap.
    """
    lower, upper = blends.lower.copy(), blends.upper.copy()
    for ends in (lower, upper):
        ends[1] = ends[1] * (1 + gap) if relative else ends[1] + gap

    def integrands(at: Point) -> FloatArray:
        with np.errstate(all="ignore"):
            both = at.density[0] * (at.density[1] / at.speed) * (at.value if relative else 1)
        both = np.minimum(np.nan_to_num(both, posinf=0), 1e250)
        return np.array([at.density[1] * at.below[0], at.density[1] * at.above[0], both])

    floors = np.array([*np.full((2, len(gap)), 1e-8), 1e-3 / spread])
    below, above, density = integrals(blends._replace(lower=lower, upper=upper), integrands, floors)
    return np.array([below / (below + above), above / (below + above), density / (1 + gap * relative)])
