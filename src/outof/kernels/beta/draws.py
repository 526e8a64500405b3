"""Random draws from the Beta, by Cheng's (1978) rejection from a logistic distribution in logit x.

The uniform numbers come from Threefry (Salmon and others, 2011), a keyed function of a counter. Each draw
has its own counter, its position, so it does not depend on its neighbours or on the number of threads.
"""

import numpy as np

from outof.kernels.compiler.lanes import (
    BLOCK,
    CHUNK,
    Bits,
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
from outof.kernels.special.arithmetic import flag, larger, smaller, swapped, where
from outof.kernels.special.elementary import exp, expm1, log1p, log_of_normal

# A block's last few lanes take many trials, each as slow as a full vector, so blocks are long.
LENGTH = 4 * BLOCK
TRIALS = layout("shape total spread position shift bar growth going", LENGTH, indices="home kept")
WORK = layout(
    "alpha beta first_key second_key position result",
    CHUNK,
    block=layout("alpha beta shift shrink", LENGTH, trials=TRIALS),
)

# At least one trial in four is accepted, so no draw ever needs this many.
MOST_TRIALS = 400
# Threefry-2x64's published rotations and key constant. Its authors' tests pass from 13 rounds on.
ROTATIONS, PARITY, ROUNDS = (16, 42, 12, 31, 16, 32, 24, 21), 0x1BD11BDAA9FC1A22, 13


def threefry(first: Bits, second: Bits, key: list[Bits]) -> tuple[Bits, Bits]:
    """128 random bits for a counter and a key of two 64-bit words each."""
    keys = [*key, key[0] ^ key[1] ^ PARITY]
    first, second = first + keys[0], second + keys[1]
    for round_ in range(ROUNDS):
        turn = ROTATIONS[round_ % 8]
        first = first + second
        second = ((second << turn) | (second >> (64 - turn))) ^ first
        if round_ % 4 == 3:
            k = round_ // 4 + 1
            first, second = first + keys[k % 3], second + keys[(k + 1) % 3] + k
    return first, second


def uniform(bits: Bits) -> Lane:
    """Strictly between 0 and 1, and symmetric about one half."""
    return ((bits >> 12) | (1023 << 52)).view(np.float64) - (1.0 - 2.0**-53)


@sweep
def _prepare(lane: Work) -> None:
    """Draw on the side of the smaller shape, where x is the more precise."""
    a, b = swapped(lane.beta < lane.alpha, lane.alpha, lane.beta)
    trial = lane.trials
    trial.shape, trial.total, trial.going = a, a + b, 1.0
    trial.spread = where(
        a <= 1.0, 1.0 / a, np.sqrt(((a - 1.0) + (b - 1.0)) / (a * (b - 1.0) + b * (a - 1.0)))
    )


@sweep
def draw_uniforms(trial: Work, attempt: Lane, first_key: Lane, second_key: Lane) -> None:
    """Two for each `position`, in `shift` and `bar`."""
    words = [value.view(np.uint64) for value in (trial.position, attempt, first_key, second_key)]
    trial.shift, trial.bar = map(uniform, threefry(words[0], words[1], words[2:]))


@sweep
def _propose(trial: Work) -> None:
    u = trial.shift
    trial.shift = trial.spread * log_of_normal(u / (1.0 - u))
    trial.bar = log_of_normal(4.0 * u * (1.0 - u) * trial.bar)


@sweep
def _grow(trial: Work) -> None:
    trial.growth = trial.shape / trial.total * expm1(smaller(trial.shift, 600.0))


@sweep
def _test_proposal(trial: Work) -> None:
    a, total, shift = trial.shape, trial.total, trial.shift
    growth = log1p(trial.growth) + larger(shift - 600.0, 0.0)
    # Past a shape of 1e25 the test is rounding error, and the whole bell spans few doubles.
    trial.going = flag((a * shift - total * growth < trial.bar) & (a < 1e25))


@sweep
def _shrink(lane: Work) -> None:
    lane.shrink = exp(-abs(lane.shift))


@sweep
def _to_rate(lane: Work) -> None:
    shift, shrink = where(lane.beta < lane.alpha, -lane.shift, lane.shift), lane.shrink
    x, y = lane.alpha * where(shift < 0.0, shrink, 1.0), lane.beta * where(shift < 0.0, 1.0, shrink)
    small = smaller(x, y) / (x + y)
    lane.shift = where(x < y, small, 1.0 - small)


@routine
def _accept(block: Work, n: int, first_key: float, second_key: float) -> int:
    trials = block.trials
    _prepare(block, n)
    select(trials.going, 1.0, n, trials.home)
    for attempt in range(MOST_TRIALS):
        draw_uniforms(trials, n, attempt, first_key, second_key)
        _propose(trials, n)
        _grow(trials, n)
        _test_proposal(trials, n)
        scatter(trials.shift, trials.home, block.shift, n)
        n = select(trials.going, 1.0, n, trials.kept)
        if n == 0:
            break
        for row in (trials.shape, trials.total, trials.spread, trials.position):
            gather(row, trials.kept, row, n)
        gather(trials.home, trials.kept, trials.home, n)
    return n


@routine
def beta_draws(work: Work, size: int) -> int:
    block, failures = work.block, 0
    for start in range(0, size, len(block.alpha)):
        n = min(size - start, len(block.alpha))
        copy(work.alpha[start:], block.alpha, n)
        copy(work.beta[start:], block.beta, n)
        copy(work.position[start:], block.trials.position, n)
        failures += _accept(block, n, work.first_key[0], work.second_key[0])
        _shrink(block, n)
        _to_rate(block, n)
        copy(block.shift, work.result[start:], n)
    return failures


# The two keys are the same for every element: any doubles, drawn afresh for each call.
draws = Kernel(beta_draws, WORK, "alpha beta first_key second_key", "result")
