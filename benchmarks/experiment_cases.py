"""`compare` beside tea-tasting: on a row for each user, and on an archive of many tests."""

import warnings
from collections.abc import Iterator
from functools import partial

import numpy as np
import polars as pl
import tea_tasting as tt
from harness import Case

import outof

# tea-tasting takes one experiment at a time, so it is timed on this many.
SAMPLE = 50


def users(size: int, seed: int) -> pl.DataFrame:
    rng = np.random.default_rng(seed)
    views = np.ceil(rng.lognormal(1, 1, size)).astype(np.int64)
    clicks = rng.binomial(views, rng.beta(0.5, 9.5, size))
    arm = pl.Series(["control", "new"]).gather(rng.integers(2, size=size))
    return pl.DataFrame({"arm": arm, "views": views, "clicks": clicks, "bought": (clicks > 0).astype(int)})


def archive(tests: int, seed: int) -> pl.DataFrame:
    """Four arms a test, of about the size and rate of a news site's headline tests."""
    rng, test = np.random.default_rng(seed), np.arange(tests).repeat(4)
    views = rng.poisson(rng.uniform(2000, 6000, tests)[test])
    clicks = rng.binomial(views, rng.beta(2.5, 150, tests)[test] * rng.lognormal(0, 0.2, len(test)))
    return pl.DataFrame({"test": test, "arm": np.tile(np.arange(4), tests), "views": views, "clicks": clicks})


def _quietly(table: object, **options: object) -> object:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", outof.Note)
        return outof.compare(table, arm="arm", **options)


def _each_test(table: pl.DataFrame) -> object:
    """From sums that are ready, which is the peer's quickest way."""
    experiment, results = tt.Experiment(rate=tt.Mean("y")), {}
    for (test,), arms in table.group_by("test"):
        sums = {
            arm: tt.aggr.Aggregates(n, {"y": k / n}, {"y": k * (n - k) / n / (n - 1)})
            for _, arm, n, k in arms.iter_rows()
        }
        for arm in set(sums) - {0}:
            results[test, arm] = experiment.analyze({0: sums[0], arm: sums[arm]})
    return tt.adjust_fdr(results)


def cases(groups: int, seed: int) -> Iterator[Case]:
    rows = users(10 * groups, seed)
    jobs = {
        "clicks of views": ({"count": "clicks", "total": "views"}, tt.RatioOfMeans("clicks", "views")),
        "an outcome": ({"outcome": "bought"}, tt.Mean("bought")),
    }
    for engine, table in (("Polars", rows), ("pandas", rows.to_pandas())):
        for name, (options, metric) in jobs.items():
            peer = partial(tt.Experiment({"rate": metric}, variant="arm").analyze, table)
            yield Case(
                f"{len(rows):,} users, {name}, {engine}",
                "tea-tasting",
                partial(_quietly, table, **options),
                peer,
                2,
            )
    tests = archive(number := max(groups // 400, SAMPLE), seed)
    ours = partial(_quietly, tests, by="test", count="clicks", total="views", final=True, fdr=0.05)
    peer = partial(_each_test, tests[: 4 * SAMPLE])
    yield Case(f"{number:,} tests of 4 arms", "tea-tasting", ours, peer, 20, number / SAMPLE)
