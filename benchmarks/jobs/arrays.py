"""The functions of numbers and arrays. The size counts groups, tests or losses."""

import math
from collections.abc import Iterator
from functools import partial

import numpy as np
import scipy
from table_peers import fitted_prior

import outof
from jobs import ROWS, VALUES, Job
from jobs.values import Shares, Values, rare

# A simulation of this many draws gives a chance to about two digits.
DRAWS = 20_000
FEW = VALUES[:3]


def jobs() -> Iterator[Job]:
    yield from _intervals()
    yield from _priors()
    yield from _decisions()
    yield from _plans()
    for correlation in (0, 0.3):
        ours, peer = partial(_sum, correlation), partial(_simulated_sum, correlation)
        yield Job(f"sum_losses, correlation {correlation}", _buildings, ours, {"NumPy's draws": peer}, FEW)


def limits(count, total, level=0.95):
    tails = (1 - level) / 2, (1 + level) / 2
    return [scipy.special.betaincinv(count + 1.0, total - count + 1.0, tail) for tail in tails]


def _on_distinct(v):
    pairs, places = np.unique(v.k << 32 | v.n, return_inverse=True)
    return [limit[places] for limit in limits(pairs >> 32, pairs & 0xFFFFFFFF)]


def _confint(method, v):
    from statsmodels.stats.proportion import proportion_confint

    return proportion_confint(v.k, v.n, method=method)


def _intervals() -> Iterator[Job]:
    flat, in_r = (
        {"SciPy": lambda v: limits(v.k, v.n)},
        "qbeta(0.025, k + 1, n - k + 1); qbeta(0.975, k + 1, n - k + 1)",
    )
    yield Job("interval", Values, lambda v: outof.interval(v.k, v.n), flat, in_r=in_r)
    peers = flat | {"SciPy on distinct counts": _on_distinct}
    yield Job("interval, rare events", rare, lambda v: outof.interval(v.k, v.n), peers, ROWS, in_r)
    far = {"SciPy": lambda v: limits(v.k, v.n, 0.999999)}
    yield Job("interval, 99.9999%", Values, lambda v: outof.interval(v.k, v.n, level=0.999999), far)
    for ours, theirs in (("clopper-pearson", "beta"), ("wilson", "wilson"), ("wald", "normal")):
        yield Job(
            f"interval, {ours}",
            Values,
            lambda v, method=ours: outof.interval(v.k, v.n, method=method),
            {"statsmodels": partial(_confint, theirs)},
        )
    yield Job(
        "interval, exposure",
        Values,
        lambda v: outof.interval(v.k, exposure=v.n),
        {"SciPy": lambda v: [scipy.special.gammaincinv(v.k + 1.0, tail) / v.n for tail in (0.025, 0.975)]},
        in_r="qgamma(0.025, k + 1, n); qgamma(0.975, k + 1, n)",
    )
    yield Job(
        "posterior, with its interval",
        Values,
        lambda v: outof.posterior(v.k, v.n).interval(),
        {"SciPy": lambda v: scipy.stats.beta(v.k + 1, v.n - v.k + 1).interval(0.95)},
    )
    yield Job("coverage, of 200 cases", Values, lambda v: outof.coverage(v.p, 200), {"SciPy": _coverage})


def _coverage(v):
    """The chance of the counts whose intervals hold the rate."""
    lower, upper = limits(np.arange(201), 200)
    lower[0], upper[-1] = 0, 1
    first, last = np.searchsorted(upper, v.p), np.searchsorted(lower, v.p, "right") - 1
    return scipy.special.bdtr(last, 200, v.p) - scipy.special.bdtr(first - 1, 200, v.p)


def _learned_limits(v):
    a, b = fitted_prior(v.k, v.n)
    return limits(v.k + a - 1, v.n + a + b - 2)


def _fitted_shares(v):
    def loss(logs):
        alpha, log_gamma = np.exp(logs), scipy.special.gammaln
        whole = log_gamma(alpha.sum()) - log_gamma(totals + alpha.sum()).mean()
        return log_gamma(alpha).sum() - whole - log_gamma(v.counts + alpha).sum() / len(totals)

    totals = v.counts.sum(axis=1)
    return scipy.optimize.minimize(loss, np.log(10 * v.counts.sum(axis=0) / totals.sum()), method="L-BFGS-B")


def _priors() -> Iterator[Job]:
    """The peers fit one plain Beta or Dirichlet, with no trend, no outliers and no doubt about the fit."""
    fit = {"SciPy's optimiser": lambda v: fitted_prior(v.k, v.n)}
    yield Job("learn_prior", Values, lambda v: outof.learn_prior(v.k, v.n), fit, ROWS)
    fit = {"SciPy's optimiser": _learned_limits}
    yield Job("interval, learned prior", Values, lambda v: outof.interval(v.k, v.n, prior="learn"), fit, ROWS)
    fit = {"SciPy's optimiser": _fitted_shares}
    yield Job("learn_shares", Shares, lambda v: outof.learn_shares(v.counts), fit, ROWS)
    by_hand = {"NumPy": lambda v: (v.counts + 0.5) / (v.counts.sum(-1, keepdims=True) + 2)}
    yield Job("smooth", Shares, lambda v: outof.smooth(v.counts), by_hand)


def _tests(size: int, seed: int) -> Values:
    """Three arms for each test."""
    v = Values(size, seed)
    v.a, v.b = np.multiply.outer(v.a, [1, 1.03, 0.98]), np.multiply.outer(v.b, [1, 1, 1])
    return v


def _by_draws(figure, v):
    shapes = zip(v.a.reshape(-1, 3, 1), v.b.reshape(-1, 3, 1), strict=True)
    return [figure(v.rng.beta(a, b, (3, DRAWS))) for a, b in shapes]


def pair_draws(combine, figure, v):
    shapes = zip(np.ravel(v.a), np.ravel(v.b), strict=True)
    return [figure(combine(v.rng.beta(a * 1.05, b, DRAWS), v.rng.beta(a, b, DRAWS))) for a, b in shapes]


def _decisions() -> Iterator[Job]:
    def wins(draws):
        return (draws == draws.max(axis=0)).mean(axis=1)

    for name, figure in (
        ("p_best", wins),
        ("traffic_shares", wins),
        ("expected_loss", lambda draws: (draws.max(axis=0) - draws).mean(axis=1)),
    ):
        peers = {"NumPy's draws": partial(_by_draws, figure)}
        yield Job(name, _tests, lambda v, name=name: getattr(outof, name)(outof.Beta(v.a, v.b)), peers, FEW)
    thompson = {"NumPy's draws": lambda v: v.rng.beta(v.a, v.b).argmax(axis=-1)}
    yield Job("next_arm", _tests, lambda v: outof.next_arm(outof.Beta(v.a, v.b), rng=v.rng), thompson)
    peers = {"NumPy's draws": partial(pair_draws, np.greater, np.mean)}
    yield Job("p_greater", Values, lambda v: outof.p_greater(*v.pair), peers, FEW)
    for name, combine in (("difference", np.subtract), ("lift", np.divide)):
        yield Job(
            f"{name}, with its interval",
            Values,
            lambda v, name=name: getattr(outof, name)(*v.pair).interval(),
            {"NumPy's draws": partial(pair_draws, combine, partial(np.quantile, q=[0.025, 0.975]))},
            FEW,
        )


def _plans() -> Iterator[Job]:
    def rates(size: int, seed: int):
        return np.random.default_rng(seed).uniform(0.02, 0.4, None if size == 1 else size)

    yield Job("plan, a lift", rates, lambda r: outof.plan(rate=r, lift=0.1), {"statsmodels": lift_size}, FEW)
    peers = {"SciPy's root finder": _width_size}
    yield Job("plan, a width", rates, lambda r: outof.plan(rate=r, width=0.03), peers, FEW)


def lift_size(rates):
    from statsmodels.stats.power import NormalIndPower
    from statsmodels.stats.proportion import proportion_effectsize

    effects = proportion_effectsize(1.1 * np.ravel(rates), np.ravel(rates))
    return [NormalIndPower().solve_power(effect, alpha=0.05, power=0.8) for effect in effects]


def _width_size(rates):
    def excess(total, rate):
        lower, upper = limits(rate * total, total)
        return upper - lower - 0.03

    return [math.ceil(scipy.optimize.brentq(excess, 1, 1e5, (rate,), 0.1)) for rate in np.ravel(rates)]


def _buildings(size: int, seed: int):
    import loss_peers

    return loss_peers.buildings(size, seed)


def _sum(correlation, moments):
    return outof.sum_losses(outof.Loss(*moments), correlation=correlation).isf(0.005)


def _simulated_sum(correlation, moments):
    """So many draws put that quantile within a few percent. Ours is within 0.1%."""
    import loss_peers

    return np.quantile(loss_peers.simulated_sums(*moments, correlation, DRAWS, 0), 0.995)
