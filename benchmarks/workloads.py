"""Seeded inputs shaped like real jobs."""

import numpy as np
from numpy.typing import NDArray


def counts(name: str, groups: int, seed: int) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
    """Counts and totals: "rare" events in small groups, "clicks" in large ones, or "untuned" ones in both."""
    rng = np.random.default_rng(seed)
    if name == "untuned":
        totals = np.exp(rng.uniform(np.log(5), np.log(50_000), groups)).astype(np.int64)
        return rng.binomial(totals, rng.beta(0.8, 2.5, groups)), totals
    typical_total, log_spread, alpha, beta = {"rare": (50, 1.5, 1, 50), "clicks": (10_000, 2, 2, 40)}[name]
    totals = np.maximum(np.rint(rng.lognormal(np.log(typical_total), log_spread, groups)), 1).astype(np.int64)
    rates = rng.beta(alpha, beta, groups)
    return rng.binomial(totals, rates), totals


def shapes(groups: int, seed: int) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """Pairs of real shapes, each spread evenly in its logarithm from 0.1 to 10,000."""
    exponents = np.random.default_rng(seed).uniform(-1, 4, (2, groups))
    return 10 ** exponents[0], 10 ** exponents[1]
