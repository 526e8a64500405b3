"""Each function of arrays at every size, beside the fastest of SciPy, NumPy, statsmodels and R.

The counts and shapes are of other kinds than those that the kernels were tuned on.
"""

import math
import shutil
import subprocess
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import workloads
from array_cases import scipy_interval
from grid import Job
from scipy import special, stats
from statsmodels.stats.proportion import proportion_confint

import outof

DRAWS = 20_000
R_TIMER = """
v <- matrix(readBin("values", "double", {size} * {count}), {size})
for (i in 1:{count}) assign(strsplit("{names}", "")[[1]][i], v[, i])
calls <- 1
repeat {{
  taken <- system.time(for (i in 1:calls) {{ {call} }}, FALSE)[["elapsed"]]
  if (taken > 0.1) break else calls <- 4 * calls
}}
cat(taken / calls)
"""


def jobs(size: int, seed: int) -> Iterator[Job]:
    values = _draw(size, seed)
    for family in (_intervals, _distributions, _forecasts, _categories, _decisions):
        for name, ours, peer, *in_r in family(**values):
            yield Job(name, ours, peer, partial(_seconds_in_r, *in_r, values) if in_r else None)


def _draw(size: int, seed: int) -> dict[str, Any]:
    """Totals spread evenly in their logarithm from 5 to 50,000, and rates from 0 to 1."""
    rng = np.random.default_rng(seed)
    k, n = workloads.counts("untuned", size, seed + 1)
    a, b = k + rng.uniform(0.5, 3, size), n - k + rng.uniform(0.5, 30, size)
    values = {"k": k, "n": n, "a": a, "b": b, "x": rng.beta(a, b), "p": rng.random(size), "t": rng.gamma(a)}
    values["j"] = rng.binomial(100, values["x"])
    return {name: array.item() if size == 1 else array for name, array in values.items()}


def _seconds_in_r(call: str, values: dict[str, Any]) -> float:
    if not shutil.which("Rscript"):
        return math.inf
    script = R_TIMER.format(size=np.size(values["k"]), count=len(values), names="".join(values), call=call)
    with TemporaryDirectory() as folder:
        np.array(list(values.values()), float).tofile(Path(folder, "values"))
        return float(subprocess.check_output(["Rscript", "-"], input=script, cwd=folder, text=True))


def _limits(a: Any, b: Any, level: float) -> object:
    return special.betaincinv(a, b, (1 - level) / 2), special.betaincinv(a, b, (1 + level) / 2)


def _intervals(k: Any, n: Any, a: Any, b: Any, **_: Any) -> Iterator[tuple[Any, ...]]:
    interval, flat = partial(outof.interval, k, n), (k + 1, n - k + 1)
    for level in (0.95, 0.5, 0.999999):
        in_r = "; ".join(f"qbeta({(1 + side * level) / 2}, k + 1, n - k + 1)" for side in (-1, 1))
        yield (
            f"interval, {100 * level:.6g}%",
            partial(interval, level=level),
            partial(_limits, *flat, level),
            in_r,
        )
    own, in_r = (a - k, b - n + k), "qbeta(0.025, a, b); qbeta(0.975, a, b)"
    yield "interval, a prior each", partial(interval, prior=own), partial(_limits, a, b, 0.95), in_r
    if np.ndim(k):
        for name, counts in (("float32", np.float32([k, n])), ("strided", np.stack([k, n], axis=1).T)):
            yield f"interval, {name}", partial(outof.interval, *counts), partial(scipy_interval, k, n)
    for method, theirs in (("clopper-pearson", "beta"), ("wilson", "wilson")):
        peer = partial(proportion_confint, k, n, method=theirs)
        yield f"interval, {method}", partial(interval, method=method), peer
    yield (
        "interval, exposure",
        partial(outof.interval, k, exposure=n),
        lambda: [special.gammaincinv(k + 1, tail) / n for tail in (0.025, 0.975)],
        "qgamma(0.025, k + 1, n); qgamma(0.975, k + 1, n)",
    )


def _distributions(a: Any, b: Any, x: Any, p: Any, t: Any, **_: Any) -> Iterator[tuple[Any, ...]]:
    beta, gamma, rng = outof.Beta(a, b), outof.Gamma(a, 1), np.random.default_rng(0)
    yield "Beta.ppf", partial(beta.ppf, p), partial(special.betaincinv, a, b, p), "qbeta(p, a, b)"
    yield (
        "Beta.ppf, 1e-12",
        partial(beta.ppf, 1e-12),
        partial(special.betaincinv, a, b, 1e-12),
        "qbeta(1e-12, a, b)",
    )
    yield "Beta.cdf", partial(beta.cdf, x), partial(special.betainc, a, b, x), "pbeta(x, a, b)"
    yield (
        "Beta.cdf, far tail",
        partial(beta.cdf, x / 2),
        partial(special.betainc, a, b, x / 2),
        "pbeta(x / 2, a, b)",
    )
    yield (
        "Beta.logcdf",
        partial(beta.logcdf, x),
        partial(stats.beta.logcdf, x, a, b),
        "pbeta(x, a, b, log.p = TRUE)",
    )
    yield "Beta.pdf", partial(beta.pdf, x), partial(stats.beta.pdf, x, a, b), "dbeta(x, a, b)"
    yield "Beta.rvs", partial(beta.rvs, rng=rng), partial(rng.beta, a, b), "rbeta(length(a), a, b)"
    yield "Beta.std", beta.std, partial(stats.beta.std, a, b)
    yield "Beta.entropy", beta.entropy, partial(stats.beta.entropy, a, b)
    yield "Gamma.cdf", partial(gamma.cdf, t), partial(special.gammainc, a, t), "pgamma(t, a)"
    yield "Gamma.ppf", partial(gamma.ppf, p), partial(special.gammaincinv, a, p), "qgamma(p, a)"
    yield "Gamma.pdf", partial(gamma.pdf, t), partial(stats.gamma.pdf, t, a), "dgamma(t, a)"
    yield "Gamma.rvs", partial(gamma.rvs, rng=rng), partial(rng.gamma, a), "rgamma(length(a), a)"


def _forecasts(a: Any, b: Any, p: Any, j: Any, **_: Any) -> Iterator[tuple[Any, ...]]:
    counts, events = outof.Beta(a, b).predict(100), outof.Gamma(a, b).predict(100)
    rng, theirs = np.random.default_rng(0), (a, b / (b + 100))
    yield "BetaBinomial.pmf", partial(counts.pmf, j), partial(stats.betabinom.pmf, j, 100, a, b)
    yield "BetaBinomial.cdf", partial(counts.cdf, j), partial(stats.betabinom.cdf, j, 100, a, b)
    yield "BetaBinomial.rvs", partial(counts.rvs, rng=rng), lambda: rng.binomial(100, rng.beta(a, b))
    for method, value in (("pmf", j), ("cdf", j), ("ppf", p)):
        ours, peer = (
            partial(getattr(events, method), value),
            partial(getattr(stats.nbinom, method), value, *theirs),
        )
        yield f"GammaPoisson.{method}", ours, peer


def _categories(a: Any, **_: Any) -> Iterator[tuple[Any, ...]]:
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


def _decisions(a: Any, b: Any, **_: Any) -> Iterator[tuple[Any, ...]]:
    """The peers simulate, to about two digits. They are too slow to time on more than a few groups."""
    if np.size(a) > 100:
        return
    first, second, rng = outof.Beta(a, b), outof.Beta(a * 1.05, b), np.random.default_rng(0)

    def draws() -> Any:
        return (rng.beta(shape, b, (DRAWS, *np.shape(a))) for shape in (a * 1.05, a))

    yield "p_greater", partial(outof.p_greater, second, first), lambda: np.greater(*draws()).mean(axis=0)
    for function, combine in ((outof.difference, np.subtract), (outof.lift, np.divide)):
        yield (
            f"{function.__name__}().interval",
            lambda function=function: function(second, first).interval(),
            lambda combine=combine: np.quantile(combine(*draws()), [0.025, 0.975], axis=0),
        )
