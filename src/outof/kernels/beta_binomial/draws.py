"""Random counts from the binomial, and through it from the Poisson and the multinomial.

With a mean under 10, masses are added from 0 until they pass a uniform number. From there up it is Hörmann's
(1993) transformed rejection with a squeeze, BTRS. The random bits are those of `beta.draws`.
"""

from itertools import accumulate

import numpy as np

from outof.checks import FloatArray, Integers, Mask, Numbers, require
from outof.kernels.beta.draws import LENGTH, draw_uniforms
from outof.kernels.compiler.lanes import (
    BLOCK,
    CHUNK,
    Lane,
    Work,
    copy,
    gather,
    layout,
    routine,
    scatter,
    select,
    sweep,
)
from outof.kernels.compiler.runner import Kernel
from outof.kernels.special.arithmetic import clip, flag, rational, smaller, where
from outof.kernels.special.coefficients import ROUGH_STIRLING
from outof.kernels.special.elementary import SMALLEST_DOUBLE, exp, log1p, log_of_normal

TRIALS = layout("total chance position count bar shift term going", LENGTH, indices="home kept")
WORK = layout(
    "total chance first_key second_key position result rarer large", CHUNK, indices="queued", trials=TRIALS
)

# Over 70% of trials are accepted, and with a mean under 10 every mass past 60 is under `NO_MASS`.
MOST_ROUNDS, TERMS_PER_ROUND, NO_MASS = 100, 8, 2.0**-60
# Out of so many cases, a binomial with any mean that fits an integer is a Poisson to a double's precision.
ENDLESS = 2.0**128
LARGEST_MEAN = 9e18


@sweep
def _choose(lane: Work) -> None:
    """The rarer outcome is the one that is counted."""
    lane.rarer = smaller(lane.chance, 1.0 - lane.chance)
    lane.large = flag(lane.total * lane.rarer >= 10.0)


@routine
def _keep_going(trials: Work, n: int) -> int:
    n = select(trials.going, 1.0, n, trials.kept)
    for row in (trials.total, trials.chance, trials.position, trials.count, trials.bar):
        gather(row, trials.kept, row, n)
    gather(trials.home, trials.kept, trials.home, n)
    return n


@sweep
def _begin_sum(trial: Work) -> None:
    trial.term = exp(trial.total * log1p(-trial.chance))
    trial.shift, trial.count = trial.chance / (1.0 - trial.chance), 0.0


@sweep
def _add_masses(trial: Work, k: Lane) -> Mask:
    """Take the masses from the k-th on out of the uniform number, and count those that leave some of it."""
    total, odds, left, term, count = trial.total, trial.shift, trial.bar, trial.term, trial.count
    for _ in range(TERMS_PER_ROUND):
        left, term = left - term, term * (odds * (total - k) * (1.0 / (k + 1.0)))
        going = (left > 0.0) & (term > NO_MASS)
        count, k = count + flag(going), k + 1.0
    trial.bar, trial.term, trial.count = left, term * flag(going), count
    return going


@routine
def _by_inversion(work: Work, n: int) -> int:
    trials = work.trials
    draw_uniforms(trials, n, 0, work.first_key[0], work.second_key[0])
    _begin_sum(trials, n)
    for k in range(0, MOST_ROUNDS, TERMS_PER_ROUND):
        if not _add_masses(trials, n, k):
            scatter(trials.count, trials.home, work.result, n)
            return 0
    return n


@sweep
def _propose(trial: Work) -> None:
    """The constants are Hörmann's. `bar` becomes the least mass, over the mode's, that is accepted."""
    mean, u = trial.total * trial.chance, trial.shift - 0.5
    std, edge = np.sqrt(mean * (1.0 - trial.chance)), 0.5 - abs(u)
    b = 1.15 + 2.53 * std
    a = (0.0248 * b + 0.01 * trial.chance - 0.0873) / edge
    count = np.floor((2.0 * a + b) * u + (mean + 0.5))
    trial.count, trial.going = count, flag((edge < 0.07) | (trial.bar * b > 0.92 * b - 4.2))
    trial.bar = trial.bar * (2.83 * b + 5.1) * std * edge / (b * (a + b * edge))


def _sides(trial: Work) -> tuple[Lane, Lane, Lane]:
    """One more than the mode's events and than its failures, and the step from the mode to the count."""
    mode = np.floor((trial.total + 1.0) * trial.chance)
    return mode + 1.0, (trial.total - mode) + 1.0, clip(trial.count, 0.0, trial.total) - mode


@sweep
def _log_ratio(trial: Work) -> None:
    """The log of the count's mass over the mode's, by Stirling's leading terms, so that little cancels."""
    events, failures, step = _sides(trial)
    tilt = step * log_of_normal(trial.chance * failures / ((1.0 - trial.chance) * events))
    trial.term = tilt - (events + step - 0.5) * log1p(step / events)
    trial.term = trial.term - (failures - step - 0.5) * log1p(-step / failures)


@sweep
def _test_proposal(trial: Work) -> None:
    events, failures, step = _sides(trial)
    rests = [rational(ROUGH_STIRLING, 1.0 / z) for z in (events, failures, events + step, failures - step)]
    bar = log_of_normal(trial.bar * rests[0] * rests[1] / (rests[2] * rests[3]))
    trial.going = flag(~((bar <= trial.term) & (trial.count >= 0.0) & (trial.count <= trial.total)))


@routine
def _by_rejection(work: Work, n: int) -> int:
    trials = work.trials
    for attempt in range(MOST_ROUNDS):
        draw_uniforms(trials, n, attempt, work.first_key[0], work.second_key[0])
        _propose(trials, n)
        scatter(trials.count, trials.home, work.result, n)
        n = _keep_going(trials, n)
        _log_ratio(trials, n)
        _test_proposal(trials, n)
        n = _keep_going(trials, n)
        if n == 0:
            break
    return n


@sweep
def _finish(lane: Work) -> None:
    lane.result = where(lane.chance > 0.5, lane.total - lane.result, lane.result)


@routine
def binomial_counts(work: Work, size: int) -> int:
    trials, failures = work.trials, 0
    _choose(work, size)
    for large in range(2):
        queued = select(work.large, large, size, work.queued)
        for start in range(0, queued, len(trials.total)):
            n = min(queued - start, len(trials.total))
            copy(work.queued[start:], trials.home, n)
            gather(work.total, trials.home, trials.total, n)
            gather(work.rarer, trials.home, trials.chance, n)
            gather(work.position, trials.home, trials.position, n)
            failures += _by_rejection(work, n) if large else _by_inversion(work, n)
    _finish(work, size)
    return failures


draws = Kernel(binomial_counts, WORK, "total chance first_key second_key", "result")


def binomial_draws(total: Numbers, chance: Numbers, rng: "np.random.Generator") -> int | Integers:
    if isinstance(chance, float):
        return rng.binomial(int(total), chance)
    return draws(total, chance, rng.random(), rng.random())[0].astype(np.int64)


def poisson_draws(mean: Numbers, rng: "np.random.Generator") -> int | Integers:
    require(mean < LARGEST_MEAN, "a count near {mean:.3g} was drawn, too large for an integer.", mean=mean)
    return rng.poisson(mean) if isinstance(mean, float) else binomial_draws(ENDLESS, mean / ENDLESS, rng)


def multinomial_draws(total: Numbers, shares: FloatArray, rng: "np.random.Generator") -> Integers:
    """Each category in turn takes a binomial part of the cases that are left."""
    if shares.size < BLOCK * shares.shape[-1]:
        return rng.multinomial(np.int64(total), shares)
    counts, left = np.empty(shares.shape, np.int64), total
    # Sums from the last category back lose no small share, and are never less than their own term.
    rests = [*accumulate(np.moveaxis(shares, -1, 0)[::-1], initial=SMALLEST_DOUBLE)][::-1]
    for k in range(shares.shape[-1] - 1):
        counts[..., k] = taken = binomial_draws(left, shares[..., k] / rests[k], rng)
        left = left - taken
    counts[..., -1] = left
    return counts
