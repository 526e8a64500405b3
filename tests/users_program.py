"""What a user's type checker should know. test_types.py checks this file with mypy, and also runs it."""

from typing import assert_type

import duckdb
import numpy as np
import pandas as pd
import polars as pl
from numpy.typing import NDArray

import outof
from outof import Beta, BetaBinomial, Contrast, Gamma, Mixture, RangedBeta

Array = NDArray[np.floating]
counts, totals = np.array([3, 9, 4]), np.array([10, 20, 30])

one = assert_type(outof.posterior(3, 10), Beta[float])
many = assert_type(outof.posterior(counts, totals, prior="jeffreys"), Beta[Array])
assert_type(outof.posterior(3, exposure=2.5), Gamma[float])
assert_type(outof.posterior([3, 4], exposure=2.5), Gamma[Array])
learned = assert_type(outof.posterior(counts, totals, prior="learn"), Mixture)
assert_type(outof.posterior(counts, totals, prior=outof.learn_prior(counts, totals)), Mixture)
assert_type(one.update(1, 2), Beta[float])
assert_type(one.predict(20), BetaBinomial[float])
assert_type(many[0], Beta)
assert_type(Beta(counts, 2), Beta[Array])
arms = {"old": one, "new": Beta(5, 7)}
assert_type(outof.lift(arms, "old"), dict[str, Contrast[float]])
assert_type(outof.next_arm(arms), str)

floats = [
    assert_type(one.mean(), float),
    assert_type(one.alpha, float),
    assert_type(one.cdf(0.5), float),
    assert_type(one.rvs(), float),
    assert_type(Beta.from_mean_std(0.3, 0.1).ppf(0.5), float),
    assert_type(one.on_range(2, 5).median(), float),
    assert_type(RangedBeta.pert(2, 5, 14).sf(10), float),
    assert_type(one.predict(20).pmf(3), float),
    assert_type(outof.Loss(3, 1, 10).std(), float),
    assert_type(outof.p_greater(one, Beta(2, 2)), float),
    assert_type(outof.p_best(arms)["new"], float),
    assert_type(outof.difference(one, Beta(2, 2)).sf(0), float),
    assert_type(outof.coverage(0.2, 10), float),
    *assert_type(one.interval(confidence=0.9), tuple[float, float]),
    *assert_type(outof.interval(3, 10, level=0.9), tuple[float, float]),
]
arrays = [
    assert_type(many.mean(), Array),
    assert_type(many.sf(0.5), Array),
    assert_type(one.cdf([0.1, 0.2]), Array),
    assert_type(one.ppf(np.linspace(0, 1, 3)), Array),
    assert_type(one.rvs(5, random_state=0), Array),
    assert_type(outof.p_best(learned), Array),
    assert_type(outof.p_greater(many, one), Array),
    assert_type(outof.p_greater(one, many), Array),
    *assert_type(outof.interval(counts, totals), tuple[Array, Array]),
]

pandas, polars = pd.DataFrame({"k": counts, "n": totals}), pl.DataFrame({"k": counts, "n": totals})
assert_type(outof.interval(pd.Series([1, 2]), 10)[0], "pd.Series[float]")
assert_type(outof.interval(polars["k"], polars["n"])[0], pl.Series)
assert_type(outof.polars.interval("k", "n"), pl.Expr)
assert_type(outof.rates(pandas, count="k", total="n"), pd.DataFrame)
assert_type(outof.rates(polars.lazy(), count="k", total="n"), pl.LazyFrame)
assert_type(outof.rates(duckdb.from_df(pandas), count="k", total="n"), duckdb.DuckDBPyRelation)


def untyped(frame) -> None:  # type: ignore[no-untyped-def]
    """Where the input's type is not known, nothing wrong is claimed of the result."""
    Beta(frame.a, frame.b).mean()[0]
    outof.posterior(frame.k, frame.n).mean()[0]
    outof.interval(frame.k, frame.n)[0][0]
    one.cdf(frame.x)[0]


def mistakes() -> None:
    """Under `--strict`, an ignore that is not needed is itself an error."""
    outof.posterior(3, 10).meen()  # type: ignore[attr-defined]
    outof.posterior(3, 10).mean().upper()  # type: ignore[attr-defined]
    outof.compare(polars, arm="n").iloc[0]  # type: ignore[attr-defined]
    outof.interval(3, 10, method="wilsen")  # type: ignore[call-overload]
    one.cdf()  # type: ignore[call-overload]
