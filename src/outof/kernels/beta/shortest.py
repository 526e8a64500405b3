"""The shortest interval of a Beta: for a bell, the one with the same density at both limits."""

import numpy as np

from outof.checks import FloatArray, Numbers, unconverged
from outof.kernels.beta.limits import find_quantile
from outof.kernels.beta.probabilities import PLAIN, densities
from outof.kernels.compiler.jobs import elementwise
from outof.kernels.special.arithmetic import anywhere

MOST_ROUNDS = 100
# exp(-650) of the outside probability is as good as none.
LEAST_SPLIT = -650.0


def shortest_limits(alpha: Numbers, beta: Numbers, level: float) -> tuple[Numbers, ...]:
    def limits(a: FloatArray, b: FloatArray) -> tuple[FloatArray, FloatArray]:
        # Work on the side of the smaller shape, where doubles are dense.
        mirror, small, large = a > b, np.minimum(a, b), np.maximum(a, b)
        lower, upper, bell = np.zeros(len(a)), np.empty(len(a)), small > 1
        lower[bell], upper[bell] = _of_bells(small[bell], large[bell], 1 - level)
        lower, upper = np.where(mirror, 1 - upper, lower), np.where(mirror, 1 - lower, upper)
        for at_end, limit, above in ((~bell & ~mirror, upper, False), (~bell & mirror, lower, True)):
            if anywhere(at_end):
                limit[at_end] = find_quantile(a[at_end], b[at_end], level, upper=above)
        flat = (a == 1) & (b == 1)
        return np.where(flat, (1 - level) / 2, lower), np.where(flat, (1 + level) / 2, upper)

    return elementwise(limits, alpha, beta, outputs=2)


def _of_bells(a: FloatArray, b: FloatArray, outside: float) -> tuple[FloatArray, FloatArray]:
    """For 1 < a <= b: Newton's method, in a bracket, on the logit of the lower tail's share of `outside`."""
    results = np.empty((2, len(a)))
    # The first term of the Edgeworth series, in which the limits move by a third of the skewness.
    skewness = 2 * (b - a) / np.sqrt((a - 1) * (b - 1) * (a + b - 2))
    split = np.maximum(-2 / 3 * skewness * np.sqrt(0.6 - 1.7 * np.log(outside)), -30.0)
    live, low, high = np.arange(len(a)), np.full(len(a), LEAST_SPLIT - 1), np.zeros(len(a))
    for _ in range(MOST_ROUNDS):
        below, above = outside / (1 + np.exp(-split)), outside / (1 + np.exp(split))
        lower, upper = find_quantile(a, b, below, upper=False), find_quantile(a, b, above, upper=True)
        with np.errstate(all="ignore"):
            width = upper - lower
            gap = (b - 1) * np.log1p(width / (1 - upper)) - (a - 1) * np.log1p(width / lower)
            # How fast each limit, and with them the gap in log density, moves with the split.
            rise = below * above / outside / densities(a, b, upper, settings=PLAIN)[0]
            lower_rate, upper_rate = rise * np.exp(-gap) / lower, rise / upper
            rate = lower_rate * ((a - 1) - (b - 1) * lower / (1 - lower))
            rate -= upper_rate * ((a - 1) - (b - 1) * upper / (1 - upper))
            step = -gap / rate
            low, high = np.where(gap < 0, split, low), np.where(gap < 0, high, split)
            near = np.abs(step) < 1e-7
            limits, last = np.array([lower, upper]), step * np.array([lower_rate, upper_rate])
            results[:, live] = limits + limits * np.where(near & np.isfinite(last), last, 0.0)
            proposed = np.maximum(split + step, LEAST_SPLIT)
            split = np.where((low < proposed) & (proposed < high), proposed, (low + high) / 2)
        results[0, live[high <= LEAST_SPLIT]] = 0.0
        going = ~near & (high > LEAST_SPLIT) & (high - low > 1e-12) & (width > 1e-14 * upper)
        if not anywhere(going):
            return np.minimum(*results), np.maximum(*results)
        a, b, live, split, low, high = (values[going] for values in (a, b, live, split, low, high))
    raise unconverged("The shortest interval")
