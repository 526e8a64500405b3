"""Every method of every distribution, beside the same method in `scipy.stats` and any quicker function.

The size counts the distributions in one array, or the points at which a lone one is asked. A distribution is
made on first use, so that counts in a new process and not in a loop.
"""

from collections.abc import Callable, Iterator, Mapping
from functools import partial
from typing import NamedTuple

import numpy as np
import scipy

import outof
from jobs import ROWS, VALUES, Job
from jobs.arrays import FEW, pair_draws
from jobs.values import STRENGTHS, Shares, Values, rare

AT_POINT, AT_COUNT = "pdf logpdf cdf logcdf sf logsf", "pmf logpmf cdf logcdf sf logsf"
QUANTILES, MOMENTS = "ppf isf median interval", "mean var std stats support"
SHAPE = "skewness kurtosis moment entropy"
FIXED = {"interval": (0.95,), "moment": (3,)}
# The names in SciPy's newer interface, which alone has mixtures.
NEWER = {"sf": "ccdf", "logsf": "logccdf", "ppf": "icdf", "isf": "iccdf"}
NEWER |= {"var": "variance", "std": "standard_deviation"}


class Family(NamedTuple):
    """`at` names the input's points. `quicker` has, for some methods, a peer besides `theirs`, and R's."""

    name: str
    ours: Callable[[Values], object]
    theirs: Callable[[Values], object]
    methods: str
    at: str = "x"
    quicker: Mapping[str, tuple[Callable[[Values], object] | None, str]] = {}
    given: Callable[[int, int], Values] = Values
    sizes: tuple[int, ...] = VALUES
    their_names: Mapping[str, str] = {}


def jobs() -> Iterator[Job]:
    for family in (*_continuous(), *_forecasts(), *_categories()):
        yield from _methods(family)
    yield from _constructors()
    yield from _searches()
    yield from _losses()
    yield from _contrasts()


def _made(side: str, make: Callable[[Values], object], v: Values):
    if side not in v.made:
        v.made[side] = make(v)
    return v.made[side]


def _call(side: str, family: Family, method: str, v: Values) -> object:
    """Looking up the method and its arguments takes a part of a microsecond, so it too is done once."""
    if side not in v.made:
        is_ours, made = side == "ours", getattr(family, side)(v)
        at = getattr(v, "columns" if not is_ours and family.name == "Dirichlet" else family.at)
        arguments = (at,) if method.endswith(("pdf", "pmf", "cdf", "sf")) else FIXED.get(method, ())
        arguments = (v.p,) if method in ("ppf", "isf") else arguments
        if method == "rvs":
            v.made[side] = partial(made.rvs, v.size, v.rng)
        elif not is_ours and method in ("skewness", "kurtosis") and hasattr(made, "stats"):
            v.made[side] = partial(made.stats, method[0])
        else:
            v.made[side] = partial(
                getattr(made, method if is_ours else family.their_names.get(method, method)), *arguments
            )
    return v.made[side]()


def _methods(family: Family) -> Iterator[Job]:
    for method in family.methods.split():
        quicker, in_r = family.quicker.get(method, (None, ""))
        name = "NumPy's draws" if method == "rvs" else "scipy.special"
        peers = {name: quicker} if quicker else {"scipy.stats": partial(_call, "theirs", family, method)}
        ours = partial(_call, "ours", family, method)
        name, _, remark = family.name.partition(",")
        yield Job(f"{name}.{method}{remark and ',' + remark}", family.given, ours, peers, family.sizes, in_r)


def _continuous() -> Iterator[Family]:
    every = f"{AT_POINT} {QUANTILES} {MOMENTS} {SHAPE} rvs"
    beta = Family(
        "Beta",
        lambda v: outof.Beta(v.a, v.b),
        lambda v: scipy.stats.beta(v.a, v.b),
        every,
        quicker={
            "pdf": (None, "dbeta(x, a, b)"),
            "logpdf": (None, "dbeta(x, a, b, log = TRUE)"),
            "cdf": (lambda v: scipy.special.betainc(v.a, v.b, v.x), "pbeta(x, a, b)"),
            "logcdf": (
                lambda v: np.log(scipy.special.betainc(v.a, v.b, v.x)),
                "pbeta(x, a, b, log.p = TRUE)",
            ),
            "sf": (lambda v: scipy.special.betainc(v.b, v.a, 1 - v.x), "pbeta(x, a, b, lower.tail = FALSE)"),
            "ppf": (lambda v: scipy.special.betaincinv(v.a, v.b, v.p), "qbeta(p, a, b)"),
            "isf": (lambda v: scipy.special.betainccinv(v.a, v.b, v.p), ""),
            "rvs": (lambda v: v.rng.beta(v.a, v.b), "rbeta(length(a), a, b)"),
        },
    )
    yield beta
    yield beta._replace(name="Beta, rare events", methods="pdf cdf ppf rvs", given=rare, sizes=ROWS)
    yield Family(
        "Gamma",
        lambda v: outof.Gamma(v.a, 1),
        lambda v: scipy.stats.gamma(v.a),
        every,
        "t",
        {
            "pdf": (None, "dgamma(t, a)"),
            "cdf": (lambda v: scipy.special.gammainc(v.a, v.t), "pgamma(t, a)"),
            "sf": (lambda v: scipy.special.gammaincc(v.a, v.t), ""),
            "ppf": (lambda v: scipy.special.gammaincinv(v.a, v.p), "qgamma(p, a)"),
            "isf": (lambda v: scipy.special.gammainccinv(v.a, v.p), ""),
            "rvs": (lambda v: v.rng.standard_gamma(v.a), "rgamma(length(a), a)"),
        },
    )
    yield Family(
        "RangedBeta",
        lambda v: outof.Beta(v.a, v.b).on_range(-0.001, 1.001),
        lambda v: scipy.stats.beta(v.a, v.b, -0.001, 1.002),
        every,
    )
    yield Family(
        "Gaussian",
        lambda v: outof.Beta(v.a, v.b).gaussian(),
        lambda v: scipy.stats.norm(v.mean, v.std),
        f"pdf cdf sf {QUANTILES} {MOMENTS}",
    )
    yield Family(
        "Loss",
        lambda v: outof.Loss(v.mean, v.std, 1.001),
        lambda v: scipy.stats.beta(v.a, v.b, scale=1.001),
        f"cdf sf {QUANTILES} {MOMENTS} skewness kurtosis rvs",
    )
    yield Family("LossSum", _loss_sum, _histogram, "cdf sf ppf isf rvs")
    mixture = Family("Mixture", _mixture, _their_mixture, f"{AT_POINT} ppf isf", their_names=NEWER)
    yield mixture
    yield mixture._replace(methods="mean var std median skewness kurtosis moment", sizes=(1,))
    yield mixture._replace(
        methods="rvs",
        quicker={"rvs": (lambda v: v.rng.beta(*PARTS[:, v.rng.choice(3, v.size, p=WEIGHTS)]), "")},
    )


PARTS, WEIGHTS = np.array([[3, 12, 2.5], [40, 60, 6]]), np.array([0.6, 0.3, 0.1])


def _mixture(v):
    return outof.Mixture(np.int64(0), np.array([0, 3]), WEIGHTS, outof.Beta(*PARTS))


def _their_mixture(v):
    beta = scipy.stats.make_distribution(scipy.stats.beta)
    return scipy.stats.Mixture([beta(a=a, b=b) for a, b in PARTS.T], weights=WEIGHTS)


def _loss_sum(v):
    return outof.sum_losses(outof.Loss([0.1, 0.05, 0.02], [0.05, 0.05, 0.03], 1 / 3), correlation=0)


def _histogram(v):
    """The same sum, from draws."""
    draws = v.rng.beta([2.5, 0.7, 0.36], [5.8, 4, 5.6], (100_000, 3)).sum(axis=1) / 3
    return scipy.stats.rv_histogram(np.histogram(draws, 1000), density=False)()


def _forecasts() -> Iterator[Family]:
    every = f"{AT_COUNT} {QUANTILES} {MOMENTS} {SHAPE} rvs"
    yield Family(
        "BetaBinomial",
        lambda v: outof.Beta(v.a, v.b).predict(100),
        lambda v: scipy.stats.betabinom(100, v.a, v.b),
        every,
        "j",
        {"rvs": (lambda v: v.rng.binomial(100, v.rng.beta(v.a, v.b)), "")},
        sizes=(1, 100, 10_000, 100_000),
    )
    events = Family(
        "GammaPoisson",
        lambda v: outof.Gamma(v.a, v.a + v.b).predict(100),
        lambda v: scipy.stats.nbinom(v.a, (v.a + v.b) / (v.a + v.b + 100)),
        every.replace(" entropy", ""),
        "j",
        {"rvs": (lambda v: v.rng.poisson(v.rng.gamma(v.a, 100 / (v.a + v.b))), "")},
        sizes=(1, 100, 10_000, 100_000),
    )
    yield events
    # Its entropy is a sum over the counts, which is refused past twenty million terms.
    yield events._replace(methods="entropy", sizes=(1, 100, 2000))


def _categories() -> Iterator[Family]:
    lone = Family(
        "Dirichlet",
        lambda v: outof.Dirichlet(STRENGTHS),
        lambda v: scipy.stats.dirichlet(STRENGTHS),
        "pdf logpdf rvs",
        quicker={"rvs": (lambda v: v.rng.dirichlet(STRENGTHS, v.size), "")},
        given=Shares,
    )
    yield lone
    # SciPy's Dirichlet takes one set of shapes at a time.
    yield lone._replace(methods="mean var cov entropy", sizes=(1,))
    flat = {"rvs": (lambda v: v.rng.dirichlet(np.ones(4), v.size), "")}
    yield Family(
        "Dirichlet, flat", lambda v: outof.Dirichlet(np.ones(4)), lone.theirs, "rvs", "x", flat, Shares
    )
    yield Family(
        "DirichletMultinomial",
        lambda v: outof.Dirichlet(v.alpha).predict(50),
        lambda v: scipy.stats.dirichlet_multinomial(v.alpha, 50),
        "pmf logpmf mean var cov rvs",
        "counts",
        {"rvs": (lambda v: v.rng.multinomial(50, _normalised(v.rng.standard_gamma(v.alpha))), "")},
        Shares,
    )


def _normalised(parts):
    return parts / parts.sum(axis=-1, keepdims=True)


def _from_moments(mean, std, value=1.0):
    ratio, strength = mean / value, mean * (value - mean) / std**2 - 1
    return scipy.stats.beta(ratio * strength, (1 - ratio) * strength, scale=value)


def _pert(mode):
    return scipy.stats.beta(1 + 4 * (mode + 1) / 3, 1 + 4 * (2 - mode) / 3, -1, 3)


def _constructors() -> Iterator[Job]:
    """Each is then asked for its support, which is when SciPy checks the shapes."""
    for name, ours, theirs in (
        ("Beta()", lambda v: outof.Beta(v.a, v.b), lambda v: scipy.stats.beta(v.a, v.b)),
        ("Gamma()", lambda v: outof.Gamma(v.a, v.b), lambda v: scipy.stats.gamma(v.a, scale=1 / v.b)),
        ("Loss()", lambda v: outof.Loss(v.mean, v.std, 1.001), lambda v: _from_moments(v.mean, v.std, 1.001)),
        (
            "Beta.from_mean_std",
            lambda v: outof.Beta.from_mean_std(v.mean, v.std),
            lambda v: _from_moments(v.mean, v.std),
        ),
        ("RangedBeta.pert", lambda v: outof.RangedBeta.pert(-1, v.x, 2), lambda v: _pert(v.x)),
        (
            "Beta.update",
            lambda v: outof.Beta(2, 9).update(v.k, v.n),
            lambda v: scipy.stats.beta(2 + v.k, 9 + v.n - v.k),
        ),
        ("Beta.predict", lambda v: v.pair[1].predict(v.n), lambda v: scipy.stats.betabinom(v.n, v.a, v.b)),
    ):
        peers = {"scipy.stats": lambda v, make=theirs: make(v).support()}
        yield Job(name, Values, lambda v, make=ours: make(v).support(), peers)


def _each(function, *arrays):
    return [function(*values) for values in zip(*map(np.ravel, arrays), strict=True)]


def _shortest(a, b):
    def width(below):
        return scipy.special.betaincinv(a, b, below + 0.95) - scipy.special.betaincinv(a, b, below)

    return scipy.optimize.minimize_scalar(width, bounds=(0, 0.05), method="bounded", options={"xatol": 1e-10})


def _from_interval(lower, upper):
    def errors(logs):
        return scipy.special.betainc(*np.exp(logs), [lower, upper]) - [0.025, 0.975]

    return scipy.optimize.root(errors, np.log(_from_moments((lower + upper) / 2, (upper - lower) / 4).args))


def _searches() -> Iterator[Job]:
    """SciPy does these for one distribution at a time."""
    yield Job(
        "Beta.shortest",
        Values,
        lambda v: v.pair[1].shortest(),
        {"SciPy": lambda v: _each(_shortest, v.a, v.b)},
    )
    yield Job(
        "Beta.from_interval",
        Values,
        lambda v: outof.Beta.from_interval(v.mean / 3, v.mean / 2),
        {"SciPy": lambda v: _each(_from_interval, v.mean / 3, v.mean / 2)},
        FEW,
    )
    peers = {"scipy.stats": lambda v: _each(lambda a, b: scipy.stats.beta.expect(np.sqrt, (a, b)), v.a, v.b)}
    yield Job("Beta.expect", Values, lambda v: v.pair[1].expect(np.sqrt), peers, FEW[:2])
    peers = {"scipy.stats": lambda v: scipy.stats.beta.fit(v.mean, floc=0, fscale=1)}
    yield Job("Beta.fit", Values, lambda v: outof.Beta.fit(v.mean), peers, ROWS)
    yield Job("Dirichlet.fit", Shares, lambda v: outof.Dirichlet.fit(v.x), {"SciPy's optimiser": _fit}, ROWS)
    peers = {"NumPy's draws": lambda v: [_largest(v.rng, alpha) for alpha in v.alpha.reshape(-1, 4)]}
    yield Job("Dirichlet.p_largest", Shares, lambda v: outof.Dirichlet(v.alpha).p_largest(), peers, FEW)
    peers = {
        "SciPy": lambda v: [scipy.special.betaincinv(v.alpha, 68.1 - v.alpha, p) for p in (0.025, 0.975)]
    }
    yield Job("Dirichlet.interval", Shares, lambda v: outof.Dirichlet(v.alpha).interval(), peers)


def _largest(rng, alpha):
    return np.bincount(rng.standard_gamma(alpha, (20_000, 4)).argmax(axis=1)) / 20_000


def _fit(v):
    def loss(logs):
        alpha = np.exp(logs)
        return scipy.special.gammaln(alpha).sum() - scipy.special.gammaln(alpha.sum()) - (alpha - 1) @ means

    means = np.log(v.x).mean(axis=0)
    return scipy.optimize.minimize(loss, np.zeros(4), method="L-BFGS-B")


def _losses() -> Iterator[Job]:
    def layer_mean(v):
        import loss_peers

        return loss_peers.layer_mean(v.a, v.b, 1.0, v.mean, v.std)

    def tail_mean(v):
        start = scipy.special.betaincinv(v.a, v.b, 0.99)
        return v.mean * (1 - scipy.special.betainc(v.a + 1, v.b, start)) / 0.01

    loss = partial(_made, "loss", lambda v: outof.Loss(v.mean, v.std, 1.0))
    yield Job("Loss.tail_mean", Values, lambda v: loss(v).tail_mean(0.99), {"scipy.special": tail_mean})
    yield Job(
        "Loss.mean_after", Values, lambda v: loss(v).mean_after(v.mean, v.std), {"scipy.special": layer_mean}
    )


def _contrasts() -> Iterator[Job]:
    contrast = partial(_made, "contrast", lambda v: outof.difference(*v.pair))
    for method, arguments, figure in (
        ("cdf", (0.001,), lambda draws: np.mean(draws <= 0.001)),
        ("pdf", (0.001,), lambda draws: np.mean(abs(draws - 0.001) < 1e-4) / 2e-4),
        ("ppf", (0.9,), partial(np.quantile, q=0.9)),
        ("std", (), np.std),
    ):
        yield Job(
            f"Contrast.{method}",
            Values,
            lambda v, method=method, arguments=arguments: getattr(contrast(v), method)(*arguments),
            {"NumPy's draws": partial(pair_draws, np.subtract, figure)},
            FEW,
        )
