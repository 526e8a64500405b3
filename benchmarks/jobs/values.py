"""The input of the jobs on numbers and arrays. At size 1 these are Python's own numbers."""

from functools import cached_property

import numpy as np

import outof

STRENGTHS = np.array([0.6, 4, 11, 2.5])


class Values:
    """`k` out of `n`, and shapes `a` and `b` near those counts, with a rate `x` and a chance `p` for each.

    Totals are spread evenly in their logarithm from 3 to 200,000, and rates follow a Beta(0.7, 4). `t` is a
    Gamma's value, and `j` a count of the next 100 cases.
    """

    def __init__(self, size: int, seed: int) -> None:
        self.rng = rng = np.random.default_rng(seed)
        self.size = None if size == 1 else size
        self.n = np.exp(rng.uniform(np.log(3), np.log(200_000), size)).astype(np.int64)
        self.k = rng.binomial(self.n, rng.beta(0.7, 4, size))
        self.a, self.b = self.k + rng.uniform(0.5, 3, size), self.n - self.k + rng.uniform(0.5, 30, size)
        self.x, self.p, self.t = rng.beta(self.a, self.b), rng.random(size), rng.gamma(self.a)
        self.j = np.rint(100 * self.x).astype(np.int64)
        self.mean = self.a / (self.a + self.b)
        self.std = np.sqrt(self.mean * (1 - self.mean) / (self.a + self.b + 1))
        self.made: dict[str, object] = {}
        if size == 1:
            vars(self).update({n: v.item() for n, v in vars(self).items() if isinstance(v, np.ndarray)})

    @cached_property
    def pair(self) -> tuple["outof.Beta", "outof.Beta"]:
        return outof.Beta(self.a * 1.05, self.b), outof.Beta(self.a, self.b)


class Shares(Values):
    """Points `x` of four shares, and the `counts` of 50 cases at each."""

    def __init__(self, size: int, seed: int) -> None:
        self.rng, self.size, self.made = np.random.default_rng(seed), None if size == 1 else size, {}
        self.x = self.rng.dirichlet(STRENGTHS, self.size)
        self.counts, self.columns = self.rng.multinomial(50, self.x), self.x.T.copy()
        self.alpha = self.counts + STRENGTHS


def rare(size: int, seed: int) -> Values:
    """Small groups at a low rate, where many have the same counts and SciPy has short cuts."""
    values = Values(size, seed)
    values.n = np.ceil(values.rng.lognormal(np.log(40), 1.3, size)).astype(np.int64)
    values.k = values.rng.binomial(values.n, values.rng.beta(1.2, 70, size))
    values.a, values.b = values.k + 1.0, values.n - values.k + 1.0
    values.x = values.rng.beta(values.a, values.b)
    return values
