"""The Dirichlet, its fit, `shares` and the classifier, beside SciPy, NumPy, pandas and scikit-learn."""

from collections.abc import Iterator
from functools import partial

import numpy as np
import pandas as pd
from array_cases import scipy_interval
from harness import Case
from scipy import optimize, sparse, stats
from sklearn.naive_bayes import MultinomialNB

import outof
from outof.sklearn import NaiveBayes

SHAPES = {
    "3 categories": [2, 3, 5],
    "5 mixed": [0.3, 1.5, 8, 0.7, 40],
    "5 flat": [1] * 5,
    "20 categories": np.linspace(1.5, 30, 20),
}
STARS, SAMPLE, DRAWS = np.arange(1, 6), 500, 10_000


def cases(groups: int, seed: int) -> Iterator[Case]:
    rng = np.random.default_rng(seed)
    for name, alpha in SHAPES.items():
        belief, x = outof.Dirichlet(alpha), rng.dirichlet(alpha, groups)
        peer = partial(stats.dirichlet.logpdf, np.ascontiguousarray(x.T), alpha)
        yield Case(f"Dirichlet.logpdf, {name}", "scipy.stats", partial(belief.logpdf, x), peer, 5)
        ours, peer = partial(belief.rvs, groups, rng), partial(rng.dirichlet, alpha, groups)
        yield Case(f"Dirichlet.rvs, {name}", "Generator.dirichlet", ours, peer, 2)
    yield from _fits(groups, rng)
    yield from _tables(groups, rng)
    yield from _classifiers(groups // 10, rng)


def votes(groups: int, rng: np.random.Generator) -> np.ndarray:
    totals = np.ceil(rng.lognormal(np.log(50), 1.5, groups)).astype(int)
    return rng.multinomial(totals, rng.dirichlet([1, 1.5, 4, 8, 7], groups))


def _words(rows: int, rng: np.random.Generator) -> sparse.csr_array:
    """Fifty sightings a row among 50,000 words, the commonest of which come in bursts."""
    places = np.repeat(np.arange(rows), 50), (50_000 * rng.random(50 * rows) ** 3).astype(int)
    return sparse.csr_array((rng.geometric(0.7, 50 * rows), places), (rows, 50_000))


def _optimised(counts: np.ndarray) -> object:
    totals, logpmf = counts.sum(axis=1), stats.dirichlet_multinomial.logpmf
    start = np.log(10 * counts.sum(axis=0) / counts.sum())
    return optimize.minimize(lambda v: -logpmf(counts, np.exp(v), totals).sum(), start, method="L-BFGS-B")


def _fits(groups: int, rng: np.random.Generator) -> Iterator[Case]:
    for rows in (100, groups // 10):
        counts = votes(rows, rng)
        ours, peer = partial(outof.learn_shares, counts), partial(_optimised, counts)
        yield Case(f"learn_shares, {rows:,} by 5", "optimize.minimize", ours, peer, 10)
    usual, tenth = (partial(outof.learn_shares, _words(groups // part, rng)) for part in (10, 100))
    yield Case(f"learn_shares, {groups // 10:,} by 50,000", "ten times a tenth", usual, tenth, 0.8, 10)


def _pandas_shares(table: pd.DataFrame) -> object:
    long = table.groupby("key").sum().stack().rename("count").reset_index()
    total = long.groupby("key")["count"].transform("sum")
    lower, upper = scipy_interval(long["count"], total)
    return long.assign(total=total, mean=(long["count"] + 0.4) / (total + 2), lower=lower, upper=upper)


def _simulated_ratings(counts: np.ndarray, rng: np.random.Generator) -> object:
    return [np.quantile(rng.dirichlet(row + 0.4, DRAWS) @ STARS, [0.025, 0.975]) for row in counts]


def _tables(groups: int, rng: np.random.Generator) -> Iterator[Case]:
    counts = votes(groups, rng)
    table = pd.DataFrame(counts, columns=list("abcde")).assign(key=rng.permutation(groups))
    ours = partial(outof.shares, table, by="key", columns=list("abcde"))
    yield Case("shares on pandas", "pandas and SciPy", ours, partial(_pandas_shares, table), 2)
    peer = partial(_simulated_ratings, counts[:SAMPLE], rng)
    yield Case("ratings", f"{DRAWS:,} draws a group", partial(ours, scores=STARS), peer, 2, groups / SAMPLE)


def _classifiers(rows: int, rng: np.random.Generator) -> Iterator[Case]:
    for size, classes in ((1000, 2), (rows, 2), (rows, 20)):
        X, y = _words(size, rng), rng.integers(0, classes, size)
        ours, peer, name = (
            NaiveBayes().fit(X, y),
            MultinomialNB().fit(X, y),
            f"{size:,} rows, {classes} classes",
        )
        for method, given in (("fit", (X, y)), ("predict_proba", (X,))):
            calls = (partial(getattr(model, method), *given) for model in (ours, peer))
            yield Case(f"NaiveBayes.{method}, {name}", "MultinomialNB", *calls, 1)
