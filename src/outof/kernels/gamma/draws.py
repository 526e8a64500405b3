"""Random draws from the Gamma, and from the Dirichlet: a Gamma for each category, over their sum.

A Gamma comes from Marsaglia and Tsang's (2000) rejection from a cubed Gaussian. Below a shape of 1 it is that
of the shape plus 1, times U^(1 / shape). Such powers underflow, so each row's are divided by its largest
while still logarithms. The random bits are those of `beta.draws`, counted by row, category and attempt.
"""

import math

import numpy as np

from outof.checks import FloatArray, Mask, Numbers
from outof.kernels.beta.draws import threefry, uniform
from outof.kernels.compiler.lanes import (
    BLOCK,
    Bits,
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
from outof.kernels.compiler.runner import MatrixKernel
from outof.kernels.special.arithmetic import flag, larger, polynomial, smaller, where
from outof.kernels.special.elementary import exp, log1p, log_of_normal

SETTINGS = np.dtype([("first_key", float), ("second_key", float), ("as_shares", float)])
WORK = layout(
    "alpha exponent top own_top gamma total centre radius angle bar step value going",
    2 * BLOCK,
    indices="row home kept",
    settings=SETTINGS,
)
# At least 95% of trials are accepted. The last attempt's number serves for the power of U.
MOST_TRIALS = 63
# For fewer rows than this, NumPy's own draws are the quicker.
FEWEST_ROWS = 2 * BLOCK
# Taylor's series of sin(pi x) / x, right to 5e-14 for |x| up to 1/2.
SINE = [(-1) ** k * math.pi ** (2 * k + 1) / math.factorial(2 * k + 1) for k in range(9)]


def _bits(lane: Work, row: Lane, first: Lane, counter: Lane) -> tuple[Bits, Bits]:
    place = (first + 2.0**52).view(np.uint64) + row.view(np.uint64)
    keys = [key.view(np.uint64) for key in (lane.settings.first_key, lane.settings.second_key)]
    return threefry(place, counter.view(np.uint64), keys)


@sweep
def _clear(lane: Work) -> None:
    lane.top, lane.total, lane.going = -np.inf, 0.0, 1.0


@sweep
def _mark_small(lane: Work) -> Mask:
    """A shape from 1 up has no power of U, which is as if its exponent were 0, the largest possible."""
    is_small = lane.alpha < 1.0
    lane.going, lane.top = flag(is_small), where(is_small, lane.top, 0.0)
    return is_small


@sweep
def _count_flat(lane: Work) -> Mask:
    return lane.alpha == 1.0


@sweep
def _small_uniform(lane: Work, first: Lane, counter: Lane) -> None:
    lane.exponent = uniform(_bits(lane, lane.home, first, counter)[0])


@sweep
def _power(lane: Work) -> None:
    lane.exponent = log_of_normal(lane.exponent) / lane.value
    lane.own_top = larger(lane.own_top, lane.exponent)


@sweep
def _no_power(lane: Work) -> None:
    lane.top = 0.0


@sweep
def _prepare(lane: Work) -> None:
    lane.centre = lane.alpha + where(lane.alpha < 1.0, 2 / 3, -1 / 3)


@sweep
def _uniforms(lane: Work, first: Lane, counter: Lane) -> None:
    """The radius has 52 bits, which makes the Gaussian continuous. The other two take 32 each."""
    high, low = _bits(lane, lane.home, first, counter)
    lane.radius, lane.angle, lane.bar = uniform(high), uniform(low), uniform(low << 32)


@sweep
def _radius(lane: Work) -> None:
    lane.radius = np.sqrt(log_of_normal(lane.radius) / (-4.5 * lane.centre))


@sweep
def _propose(lane: Work) -> None:
    """Box and Muller's Gaussian. A bound without logarithms accepts nearly all that the full test would."""
    angle = lane.angle - 0.5
    step = lane.radius * angle * polynomial(SINE, angle * angle)
    root, square = 1.0 + step, step * step
    lane.step, lane.value = step, lane.centre * root * (root * root)
    lane.going = flag(0.75 * lane.centre * square * square >= (1.0 - lane.bar) * smaller(root, 1.0))


@sweep
def _test_proposal(lane: Work) -> None:
    t = lane.step
    log_ratio = 3.0 * lane.centre * (log1p(larger(t, -0.999999)) - t * (1.0 - t * (0.5 - t * (1 / 3))))
    lane.going = flag((t <= -0.999999) | (log_of_normal(lane.bar) >= log_ratio))


@sweep
def _flat_uniform(lane: Work, first: Lane, counter: Lane) -> None:
    lane.exponent = uniform(_bits(lane, lane.row, first, counter)[0])


@sweep
def _exponential(lane: Work) -> None:
    lane.gamma = where(lane.alpha == 1.0, -log_of_normal(lane.exponent), lane.gamma)


@sweep
def _lower(lane: Work) -> None:
    lane.value = lane.value * exp(lane.exponent - lane.own_top)


@sweep
def _add(lane: Work) -> None:
    lane.total = lane.total + lane.gamma


@sweep
def _share(lane: Work) -> None:
    lane.gamma = lane.gamma / lane.total


@routine
def _gammas(work: Work, n: int, first: int, counter: int) -> int:
    _prepare(work, n)
    copy(work.row, work.home, n)
    for attempt in range(MOST_TRIALS):
        _uniforms(work, n, first, counter + attempt)
        _radius(work, n)
        _propose(work, n)
        if attempt:
            scatter(work.value, work.home, work.gamma, n)
        else:
            copy(work.value, work.gamma, n)
        n = select(work.going, 1.0, n, work.kept)
        for row in (work.centre, work.step, work.bar):
            gather(row, work.kept, row, n)
        gather(work.home, work.kept, work.home, n)
        _test_proposal(work, n)
        n = select(work.going, 1.0, n, work.kept)
        if n == 0:
            break
        gather(work.centre, work.kept, work.centre, n)
        gather(work.home, work.kept, work.home, n)
    return n


@routine
def _queue_small(work: Work, n: int) -> int:
    """Put in `home` the rows whose shape is below 1, with their tops, and return how many there are."""
    small = select(work.going, 1.0, n, work.home) if _mark_small(work, n) else 0
    gather(work.top, work.home, work.own_top, small)
    return small


@routine
def _block(work: Work, n: int, first: int, alpha: FloatArray, shares: FloatArray) -> int:
    failures, stride = 0, MOST_TRIALS + 1
    _clear(work, n)
    select(work.going, 1.0, n, work.row)
    for k in range(alpha.shape[1]):
        copy(alpha[:, k], work.alpha, n)
        small = _queue_small(work, n)
        if small:
            gather(work.alpha, work.home, work.value, small)
            _small_uniform(work, small, first, k * stride + MOST_TRIALS)
            _power(work, small)
            scatter(work.own_top, work.home, work.top, small)
            copy(work.exponent, shares[:, k], small)
    if not work.settings.as_shares:
        _no_power(work, n)
    for k in range(alpha.shape[1]):
        copy(alpha[:, k], work.alpha, n)
        flat = _count_flat(work, n)
        if flat < n:
            failures += _gammas(work, n, first, k * stride)
        if flat:
            _flat_uniform(work, n, first, k * stride + MOST_TRIALS)
            _exponential(work, n)
        small = _queue_small(work, n) if flat < n else 0
        if small:
            copy(shares[:, k], work.exponent, small)
            gather(work.gamma, work.home, work.value, small)
            _lower(work, small)
            scatter(work.value, work.home, work.gamma, small)
        _add(work, n)
        copy(work.gamma, shares[:, k], n)
    for k in range(alpha.shape[1] if work.settings.as_shares else 0):
        copy(shares[:, k], work.gamma, n)
        _share(work, n)
        copy(work.gamma, shares[:, k], n)
    return failures


@routine
def gamma_rows(work: Work, first: int, matrices: tuple[FloatArray, ...]) -> int:
    alpha, shares = matrices
    failures = 0
    for start in range(0, len(alpha), len(work.alpha)):
        n = min(len(alpha) - start, len(work.alpha))
        failures += _block(work, n, first + start, alpha[start:], shares[start:])
    return failures


fill_with_draws = MatrixKernel(gamma_rows, WORK, matrices=2)


def _rows(
    alpha: FloatArray, shape: tuple[int, ...], rng: "np.random.Generator", as_shares: bool
) -> FloatArray:
    values = np.empty(shape)
    keys = settings(SETTINGS, first_key=rng.random(), second_key=rng.random(), as_shares=as_shares)
    fill_with_draws(alpha, values, settings=keys)
    return values


def gamma_draws(alpha: Numbers, shape: tuple[int, ...], rng: "np.random.Generator") -> FloatArray:
    """Standard Gammas in an array of this shape."""
    if math.prod(shape) < FEWEST_ROWS:
        return rng.standard_gamma(alpha, shape or None)
    return _rows(np.asarray(alpha)[..., None], (*shape, 1), rng, False)[..., 0]


def dirichlet_draws(alpha: FloatArray, shape: tuple[int, ...], rng: "np.random.Generator") -> FloatArray:
    """Shares, with `shape` before the axis of categories."""
    whole = (*shape, alpha.shape[-1])
    if math.prod(shape) >= FEWEST_ROWS:
        return _rows(alpha, whole, rng, True)
    if alpha.ndim == 1 and min(alpha.tolist()) >= 0.1:
        return rng.dirichlet(alpha, shape or None)
    small = alpha < 1
    exponents = rng.standard_exponential(whole) * (small / alpha)
    gammas = rng.standard_gamma(alpha + small, whole) * np.exp(exponents.min(-1, keepdims=True) - exponents)
    return gammas / gammas.sum(axis=-1, keepdims=True)
