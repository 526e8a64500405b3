"""Each arm's chance of being best and its expected loss, beside 20,000 draws an arm."""

from collections.abc import Iterator
from functools import partial

import numpy as np
import workloads
from harness import Case

import outof
from outof.inference.experiments.best_arm import best_and_loss

DRAWS, SAMPLE = 20_000, 100


def _by_draws(arms: outof.Beta, rng: np.random.Generator) -> None:
    for test in arms:
        rates = rng.beta(test.alpha[:, None], test.beta[:, None], (len(test), DRAWS))
        best = rates.max(axis=0)
        (rates == best).mean(axis=1), (best - rates).mean(axis=1)


def cases(groups: int, seed: int) -> Iterator[Case]:
    rng, tests = np.random.default_rng(seed), groups // 100
    for name in ("clicks", "rare"):
        count, total = workloads.counts(name, tests, seed)
        for size, target in ((2, 100), (5, 20)):
            totals = rng.binomial(2 * total[:, None], 0.5, (tests, size))
            rates = ((count + 0.5) / (total + 25))[:, None] * rng.uniform(0.9, 1.1, totals.shape)
            arms = outof.posterior(rng.binomial(totals, rates), totals)
            ours, peer = partial(best_and_loss, arms), partial(_by_draws, arms[:SAMPLE], rng)
            yield Case(
                f"{tests:,} tests of {size} arms, {name}", "NumPy's draws", ours, peer, target, tests / SAMPLE
            )
