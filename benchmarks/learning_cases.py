"""Learned priors, beside SciPy's flat intervals and its optimiser."""

from collections.abc import Iterator
from functools import partial

import numpy as np
import workloads
from array_cases import scipy_interval
from harness import Case
from scipy import optimize, stats

import outof
from outof.inference.empirical_bayes.learning import learn
from outof.inference.empirical_bayes.ranking import ranks

SAMPLE = 50_000


def _scipy_fit(count, total):
    def loss(logs):
        return -stats.betabinom.logpmf(count, total, *np.exp(logs)).mean()

    return optimize.minimize(loss, np.log([1.0, 20.0]), method="L-BFGS-B")


def _within_levels(count, total):
    return learn(count, total, strata=np.arange(len(count)) // 100).posterior.interval()


def cases(groups: int, seed: int) -> Iterator[Case]:
    for name, target in (("rare", 4), ("clicks", 4)):
        count, total = workloads.counts(name, groups, seed)
        ours, flat = (
            partial(outof.interval, count, total, prior="learn"),
            partial(scipy_interval, count, total),
        )
        yield Case(f"learning and intervals, {name}", "flat intervals by betaincinv", ours, flat, target)
        peer = partial(_scipy_fit, count[:SAMPLE], total[:SAMPLE])
        ours = partial(outof.learn_prior, count, total)
        yield Case(f"learn_prior, {name}", "optimize.minimize", ours, peer, 20, max(groups / SAMPLE, 1))
        belief = outof.posterior(count, total, prior="learn")

        def simulated(belief=belief.matched()):  # noqa: B008
            return np.random.default_rng(seed).beta(belief.alpha, belief.beta).argsort().argsort()

        yield Case(f"ranks, {name}", "1,000 simulated rankings", partial(ranks, belief), simulated, 2, 1000)
    count, total = workloads.counts("rare", groups, seed)
    tenth = partial(_within_levels, count[: groups // 10], total[: groups // 10])
    whole = partial(_within_levels, count, total)
    yield Case(f"{groups // 100:,} levels of 100", "ten times a tenth of them", whole, tenth, 0.8, 10)
