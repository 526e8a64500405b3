"""Intervals and distributions on arrays, beside the fastest of SciPy, NumPy and statsmodels.

Methods are timed on a distribution that has already been made.
"""

from collections.abc import Iterator
from functools import partial

import numpy as np
import workloads
from harness import Case
from scipy import optimize, special, stats
from statsmodels.stats.proportion import proportion_confint

import outof
from outof import Beta, BetaBinomial, Gamma

SAMPLE = 2000


def cases(groups: int, seed: int) -> Iterator[Case]:
    yield from _intervals(groups, seed)
    yield from _distribution("shapes", *workloads.shapes(groups, seed), seed)
    for name in ("clicks", "rare"):
        count, total = workloads.counts(name, groups, seed)
        yield from _distribution(name, count + 1.0, total - count + 1.0, seed)
    yield from _fits(groups, seed)
    yield from _forecasts(groups, seed)


def _scipy_limits(alpha, beta):
    return special.betaincinv(alpha, beta, 0.025), special.betaincinv(alpha, beta, 0.975)


def scipy_interval(count, total):
    return _scipy_limits(count + 1.0, total - count + 1.0)


def _scipy_on_distinct(count, total):
    pairs, places = np.unique(count << 32 | total, return_inverse=True)
    return [limit[places] for limit in scipy_interval(pairs >> 32, pairs & 0xFFFFFFFF)]


def _intervals(groups: int, seed: int) -> Iterator[Case]:
    clicks, rare, untuned = (workloads.counts(name, groups, seed) for name in ("clicks", "rare", "untuned"))
    for name, counts, peer_name, peer, target in (
        ("clicks", clicks, "betaincinv", scipy_interval, 100),
        ("untuned", untuned, "betaincinv", scipy_interval, 100),
        ("rare", rare, "betaincinv", scipy_interval, 100),
        ("rare", rare, "np.unique, betaincinv", _scipy_on_distinct, 10),
    ):
        yield Case(
            f"interval, {name}", peer_name, partial(outof.interval, *counts), partial(peer, *counts), target
        )
    shapes = workloads.shapes(groups, seed)
    yield Case(
        "Beta.interval, shapes",
        "betaincinv",
        Beta(*shapes).interval,
        partial(_scipy_limits, *shapes),
        12,
    )
    for method, theirs in (("clopper-pearson", "beta"), ("wilson", "wilson"), ("wald", "normal")):
        ours, peer = (
            partial(outof.interval, *clicks, method=method),
            partial(proportion_confint, *clicks, method=theirs),
        )
        yield Case(f"interval, {method}, clicks", "statsmodels", ours, peer, 2)
    count, exposure = clicks
    yield Case(
        "interval, exposure, clicks",
        "gammaincinv",
        partial(outof.interval, count, exposure=exposure),
        lambda: [special.gammaincinv(count + 1.0, p) / exposure for p in (0.025, 0.975)],
        2,
    )


def _scipy_shortest(alpha, beta):
    for a, b in zip(alpha, beta, strict=True):

        def width(below, a=a, b=b):
            return special.betaincinv(a, b, below + 0.95) - special.betaincinv(a, b, below)

        optimize.minimize_scalar(width, bounds=(0, 0.05), method="bounded", options={"xatol": 1e-10})


def _distribution(name: str, a, b, seed: int) -> Iterator[Case]:
    rng = np.random.default_rng(seed)
    belief, gamma, x, p = Beta(a, b), Gamma(a, 1), rng.beta(a, b), rng.random(len(a))
    yield Case(
        f"Beta.ppf, {name}", "betaincinv", lambda: belief.ppf(p), lambda: special.betaincinv(a, b, p), 8
    )
    yield Case(f"Beta.cdf, {name}", "betainc", lambda: belief.cdf(x), lambda: special.betainc(a, b, x), 4)
    yield Case(
        f"Beta.pdf, {name}", "stats.beta.pdf", lambda: belief.pdf(x), lambda: stats.beta.pdf(x, a, b), 4
    )
    yield Case(f"Beta.rvs, {name}", "Generator.beta", lambda: belief.rvs(rng=rng), lambda: rng.beta(a, b), 2)
    peer = partial(_scipy_shortest, a[:SAMPLE], b[:SAMPLE])
    yield Case(
        f"Beta.shortest, {name}", "minimize_scalar", lambda: belief.shortest(), peer, 50, len(a) / SAMPLE
    )
    t = rng.gamma(a)
    yield Case(f"Gamma.cdf, {name}", "gammainc", lambda: gamma.cdf(t), lambda: special.gammainc(a, t), 2)


def _fits(groups: int, seed: int) -> Iterator[Case]:
    rng = np.random.default_rng(seed)
    yield Case(
        "Beta.rvs, one shape",
        "Generator.beta",
        lambda: Beta(4, 8).rvs(groups, rng),
        lambda: rng.beta(4, 8, groups),
        2,
    )
    x = rng.beta(2, 40, groups)
    fit = partial(stats.beta.fit, floc=0, fscale=1)
    yield Case("Beta.fit, one column", "stats.beta.fit", partial(Beta.fit, x), partial(fit, x), 5)
    columns = x[: groups // 100 * 100].reshape(100, -1)
    yield Case(
        "Beta.fit, columns of 100",
        "stats.beta.fit",
        partial(Beta.fit, columns),
        lambda: list(map(fit, columns.T)),
        5,
    )


def _forecasts(groups: int, seed: int) -> Iterator[Case]:
    """The next 200 cases of each group."""
    rng, (a, b) = np.random.default_rng(seed), workloads.shapes(groups, seed)
    for method, values in (("cdf", rng.binomial(200, rng.beta(a, b))), ("ppf", rng.random(groups))):
        yield Case(
            f"BetaBinomial.{method}, shapes",
            "stats.betabinom",
            lambda method=method, values=values: getattr(BetaBinomial(200, a, b), method)(values),
            partial(getattr(stats.betabinom, method), values[:SAMPLE], 200, a[:SAMPLE], b[:SAMPLE]),
            10,
            groups / SAMPLE,
        )
