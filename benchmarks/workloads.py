"""Seeded counts shaped like real jobs, for the simulations."""

import numpy as np
from numpy.typing import NDArray


def counts(name: str, groups: int, seed: int) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
    """Counts and totals: "rare" events in small groups, or "clicks" in large ones."""
    rng = np.random.default_rng(seed)
    typical_total, log_spread, alpha, beta = {"rare": (50, 1.5, 1, 50), "clicks": (10_000, 2, 2, 40)}[name]
    totals = np.maximum(np.rint(rng.lognormal(np.log(typical_total), log_spread, groups)), 1).astype(np.int64)
    rates = rng.beta(alpha, beta, groups)
    return rng.binomial(totals, rates), totals
