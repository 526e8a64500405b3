"""Each function of arrays at sizes from one to ten million, beside the fastest of its peers.

The workloads are of other shapes than those that the kernels were tuned on.
"""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np
from array_cases import scipy_interval
from scipy import special, stats
from statsmodels.stats.proportion import proportion_confint

import outof

# A job is a call of ours and the peers' calls, made for a size. A slow peer is timed on a sample.
Job = tuple[Callable[[], object], list[Callable[[], object]]]
Maker = Callable[[int], Job]


def draw(size: int, seed: int) -> dict[str, Any]:
    """Survey-like groups: totals spread evenly in their logarithm from 5 to 50,000, and rates from 0 to 1."""
    rng = np.random.default_rng(seed)
    n = np.exp(rng.uniform(np.log(5), np.log(50_000), size)).astype(np.int64)
    k = rng.binomial(n, rng.beta(0.8, 2.5, size))
    a, b = k + rng.uniform(0.5, 3, size), n - k + rng.uniform(0.5, 30, size)
    values = {"k": k, "n": n, "a": a, "b": b, "x": rng.beta(a, b), "p": rng.random(size), "t": rng.gamma(a)}
    values["j"] = rng.binomial(100, values["x"])
    return {name: array.item() if size == 1 else array for name, array in values.items()}


def _limits(a: Any, b: Any, level: float) -> object:
    return special.betaincinv(a, b, (1 - level) / 2), special.betaincinv(a, b, (1 + level) / 2)


def intervals(k: Any, n: Any, a: Any, b: Any, **_: Any) -> Iterator[tuple[str, Any, Any]]:
    interval = partial(outof.interval, k, n)
    yield "interval", interval, partial(scipy_interval, k, n)
    for level in (0.5, 0.999999):
        yield (
            f"interval, {level:.6g}",
            partial(interval, level=level),
            partial(_limits, k + 1, n - k + 1, level),
        )
    own = (a - k, b - n + k)
    yield "interval, a prior each", partial(interval, prior=own), partial(_limits, a, b, 0.95)
    if np.ndim(k):
        for name, counts in (("float32", np.float32([k, n])), ("strided", np.stack([k, n], axis=1).T)):
            yield f"interval, {name}", partial(outof.interval, *counts), partial(scipy_interval, k, n)
    for method, theirs in (("clopper-pearson", "beta"), ("wilson", "wilson")):
        yield (
            f"interval, {method}",
            partial(interval, method=method),
            partial(proportion_confint, k, n, method=theirs),
        )
    yield (
        "interval, exposure",
        partial(outof.interval, k, exposure=n),
        lambda: [special.gammaincinv(k + 1, tail) / n for tail in (0.025, 0.975)],
    )


def distributions(a: Any, b: Any, x: Any, p: Any, t: Any, j: Any, **_: Any) -> Iterator[tuple[str, Any, Any]]:
    beta, gamma, rng = outof.Beta(a, b), outof.Gamma(a, 1), np.random.default_rng(0)
    yield "Beta.ppf", partial(beta.ppf, p), partial(special.betaincinv, a, b, p)
    yield "Beta.ppf, 1e-12", partial(beta.ppf, 1e-12), partial(special.betaincinv, a, b, 1e-12)
    yield "Beta.cdf", partial(beta.cdf, x), partial(special.betainc, a, b, x)
    yield "Beta.sf", partial(beta.sf, x), partial(special.betainc, b, a, 1 - x)
    yield "Beta.cdf, far tail", partial(beta.cdf, x / 2), partial(special.betainc, a, b, x / 2)
    yield "Beta.logcdf", partial(beta.logcdf, x), partial(stats.beta.logcdf, x, a, b)
    yield "Beta.pdf", partial(beta.pdf, x), partial(stats.beta.pdf, x, a, b)
    yield "Beta.logpdf", partial(beta.logpdf, x), partial(stats.beta.logpdf, x, a, b)
    yield "Beta.rvs", partial(beta.rvs, rng=rng), partial(rng.beta, a, b)
    yield "Beta.std", beta.std, partial(stats.beta.std, a, b)
    yield "Beta.entropy", beta.entropy, partial(stats.beta.entropy, a, b)
    yield "Gamma.cdf", partial(gamma.cdf, t), partial(special.gammainc, a, t)
    yield "Gamma.ppf", partial(gamma.ppf, p), partial(special.gammaincinv, a, p)
    yield "Gamma.pdf", partial(gamma.pdf, t), partial(stats.gamma.pdf, t, a)
    yield "Gamma.rvs", partial(gamma.rvs, rng=rng), partial(rng.gamma, a)
    counts, events = beta.predict(100), outof.Gamma(a, b).predict(100)
    yield "BetaBinomial.pmf", partial(counts.pmf, j), partial(stats.betabinom.pmf, j, 100, a, b)
    yield "BetaBinomial.cdf", partial(counts.cdf, j), partial(stats.betabinom.cdf, j, 100, a, b)
    yield "BetaBinomial.rvs", partial(counts.rvs, rng=rng), lambda: rng.binomial(100, rng.beta(a, b))
    yield "GammaPoisson.pmf", partial(events.pmf, j), partial(stats.nbinom.pmf, j, a, b / (b + 100))
    yield "GammaPoisson.cdf", partial(events.cdf, j), partial(stats.nbinom.cdf, j, a, b / (b + 100))
    yield "GammaPoisson.ppf", partial(events.ppf, p), partial(stats.nbinom.ppf, p, a, b / (b + 100))


def categories(a: Any, **_: Any) -> Iterator[tuple[str, Any, Any]]:
    alpha, size, rng = np.array([0.6, 4, 11, 2.5]), np.shape(a) or None, np.random.default_rng(0)
    belief, x = outof.Dirichlet(alpha), rng.dirichlet(alpha, size)
    yield "Dirichlet.logpdf", partial(belief.logpdf, x), partial(stats.dirichlet.logpdf, x.T.copy(), alpha)
    yield "Dirichlet.rvs", partial(belief.rvs, size, rng), partial(rng.dirichlet, alpha, size)
    counts = rng.multinomial(50, x)
    peer = partial(stats.dirichlet_multinomial.logpmf, counts, alpha, 50)
    yield "DirichletMultinomial.logpmf", partial(belief.predict(50).logpmf, counts), peer
    yield (
        "smooth",
        partial(outof.smooth, counts),
        lambda: (counts + 0.5) / (counts.sum(-1, keepdims=True) + 2),
    )
