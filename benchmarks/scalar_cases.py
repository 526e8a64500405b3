"""One call at a time in a loop, beside `scipy.stats`. Times are for a thousand calls, once compiled."""

from collections.abc import Callable, Iterator
from functools import partial

import numpy as np
from harness import Case
from scipy import stats

import outof

CALLS = 1000


def cases(groups: int, seed: int) -> Iterator[Case]:
    yield _case(
        "posterior(3, 10).interval()",
        lambda: outof.posterior(3, 10).interval(),
        lambda: stats.beta(4, 8).interval(0.95),
        20,
    )
    belief, frozen, rng = outof.Beta(4, 8), stats.beta(4, 8), np.random.default_rng(seed)
    yield _case("Beta.rvs()", partial(belief.rvs, rng=rng), partial(frozen.rvs, random_state=rng), 10)
    yield _case("Beta.entropy()", belief.entropy, frozen.entropy, 10)
    for ours, peer, calls in (
        (
            outof.Beta(4, 8),
            stats.beta(4, 8),
            {"pdf": 0.3, "cdf": 0.3, "logsf": 0.3, "ppf": 0.3, "interval": 0.95},
        ),
        (outof.Gamma(4, 8), stats.gamma(4, scale=1 / 8), {"cdf": 0.3, "ppf": 0.3}),
        (outof.BetaBinomial(200, 4, 8), stats.betabinom(200, 4, 8), {"pmf": 50, "cdf": 50, "ppf": 0.3}),
    ):
        for method, value in calls.items():
            name = f"{type(ours).__name__}.{method}({value})"
            yield _case(
                name, partial(getattr(ours, method), value), partial(getattr(peer, method), value), 10
            )


def _case(name: str, ours: Callable[[], object], peer: Callable[[], object], target: float) -> Case:
    return Case(
        name, "scipy.stats", partial(_repeat, ours, CALLS), partial(_repeat, peer, CALLS // 10), target, 10
    )


def _repeat(call: Callable[[], object], times: int) -> None:
    for _ in range(times):
        call()
