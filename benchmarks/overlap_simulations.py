"""How often clean tables are refused as overlapping, and how often tables with totals are.

python benchmarks/overlap_simulations.py [TABLES]
"""

import sys
import warnings
from collections.abc import Callable

import numpy as np
import pyarrow as pa

from outof import InputError, Note, rates

Random = np.random.Generator
# Each gives the sizes of so many groups of so many rows.
SIZES: dict[str, Callable[[Random, int, int], np.ndarray]] = {
    "tiny counts": lambda rng, groups, rows: rng.integers(1, 8, (groups, rows)),
    "dozens": lambda rng, groups, rows: rng.integers(10, 100, (groups, rows)),
    "skewed": lambda rng, groups, rows: np.ceil(rng.lognormal(4, 2, (groups, rows))).astype(int),
    "round sizes": lambda rng, groups, rows: rng.integers(1, 20, (groups, rows)) * 10 ** rng.integers(1, 4),
    "balanced": lambda rng, groups, rows: np.full((groups, rows), rng.choice([10, 100, 1000, 1237, 10_000])),
    "filled in turn": lambda rng, groups, rows: rng.integers(20, 5000) + rng.integers(0, 2, (groups, rows)),
    "randomised": lambda rng, groups, rows: rng.multinomial(
        rng.integers(20, 5000), [1 / rows] * rows, groups
    ),
    "half to control": lambda rng, groups, rows: (
        np.tile([rows - 1] + [1] * (rows - 1), (groups, 1)) * rng.integers(5, 5000)
    ),
    "half, at random": lambda rng, groups, rows: rng.multinomial(
        rng.integers(20, 2000), [0.5] + [0.5 / (rows - 1)] * (rows - 1), groups
    ),
    "same subjects": lambda rng, groups, rows: np.tile(rng.integers(5, 500, (groups, rows)), 2),
}


def draw(rng: Random, design: str, *, with_totals: bool = False) -> pa.Table:
    """Every row has the same rate, which is when sums agree most readily. No label gives a hint."""
    n = SIZES[design](rng, rng.choice([1, 1, 2, 5, 20]), rng.choice([3, 3, 4, 6, 12]))
    k = rng.binomial(n, rng.choice([0.01, 0.1, 0.5]))
    if with_totals:
        k, n = (np.column_stack([values, values.sum(axis=1)]) for values in (k, n))
    group, row = np.indices(n.shape).reshape(2, -1)
    labels = {"row": [f"r{at}" for at in row], "half": (2 * row >= n.shape[1]).astype(int)}
    return pa.table({"group": group, **labels, "k": k.ravel(), "n": n.ravel()})


def is_refused(table: pa.Table, *, compared: bool) -> bool:
    options = {"by": ["group", "row"], "threshold": "rest"} if compared else {"by": "group"}
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", Note)
        try:
            rates(table, count="k", total="n", **options)
        except InputError as error:
            if "count twice" not in str(error):
                raise
            return True
    return False


def main(tables: int) -> None:
    rng = np.random.default_rng(0)
    print(f"{'design':16} {'clean, refused':>16} {'totals, refused':>16}")
    for design in SIZES:
        false = sum(is_refused(draw(rng, design), compared=at % 4 == 0) for at in range(tables))
        found = [is_refused(draw(rng, design, with_totals=True), compared=False) for _ in range(tables // 10)]
        print(f"{design:16} {f'{false} of {tables:,}':>16} {np.mean(found):16.0%}", flush=True)


if __name__ == "__main__":
    main(int(sys.argv[1]) if len(sys.argv) > 1 else 2000)
