import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose
from scipy import stats

import outof
from outof import InputError
from outof.polars import interval, posterior

TABLE = pl.DataFrame({"ward": list("abac"), "k": [3, None, 8, 1], "n": [10, 20, 30, 12]})


def test_with_columns_gives_structs_and_nulls():
    found = TABLE.with_columns(interval("k", "n", level=0.9), posterior("k", 40, prior="jeffreys"))
    k, n = TABLE.drop_nulls().select("k", "n").to_numpy().T
    limits, belief = (found[name].struct.unnest() for name in ("interval", "posterior"))
    assert (limits.row(1), belief.row(1)) == ((None,) * 2, (None,) * 4)
    assert_allclose(limits.drop_nulls().to_numpy().T, stats.beta(k + 1, n - k + 1).interval(0.9))
    peer = stats.beta(k + 0.5, 40.5 - k)
    assert_allclose(belief.drop_nulls().to_numpy().T, [peer.mean(), peer.std(), *peer.args])


@pytest.mark.parametrize("engine", ["in-memory", "streaming"])
def test_agg_in_a_lazy_query_over_a_file(tmp_path, engine):
    rng = np.random.default_rng(0)
    ward, died = rng.integers(500, size=50_000), rng.random(50_000) < 0.3
    pl.DataFrame({"ward": ward, "died": died}).write_parquet(tmp_path / "rows.parquet", row_group_size=5000)
    query = pl.scan_parquet(tmp_path / "rows.parquet").group_by("ward")
    query = query.agg(interval(pl.col("died").sum(), pl.len())).unnest("interval").sort("ward")
    assert query.collect_schema().names() == ["ward", "lower", "upper"]
    k, n = np.bincount(ward, died), np.bincount(ward)
    found = query.collect(engine=engine).drop("ward").to_numpy().T
    assert_allclose(found, stats.beta(k + 1, n - k + 1).interval(0.95))


def test_a_learned_prior_sees_the_whole_column_even_when_streamed(tmp_path):
    pl.concat([TABLE] * 3).write_parquet(tmp_path / "rows.parquet", row_group_size=2)
    query = pl.scan_parquet(tmp_path / "rows.parquet").select(posterior("k", "n", prior="learn"))
    found = query.collect(engine="streaming").unnest("posterior")["mean"].drop_nulls()
    assert_allclose(found, outof.posterior([3, 8, 1] * 3, [10, 30, 12] * 3, prior="learn").mean(), rtol=1e-4)


def test_exposures_fractions_and_no_rows():
    found = TABLE.select(interval(pl.col("k") / 2, exposure="n", fractional=True)).row(0)[0]
    assert_allclose(list(found.values()), stats.gamma(2.5, scale=0.1).interval(0.95))
    assert TABLE.clear().select(interval("k", "n", prior="learn")).unnest("interval").shape == (0, 2)


@pytest.mark.parametrize(
    ("query", "message"),
    [
        (lambda: interval("k"), "either a total"),
        (lambda: interval("k", "n", level=95), "give 0.95"),
        (lambda: posterior("k", "n", prior=([1, 2], [3, 4])), "share one prior"),
        (lambda: TABLE.select(interval("n", "k")), "In one row, count is 10 but total is 3"),
        (lambda: TABLE.select(interval("ward", "n")), "holds String"),
        (lambda: TABLE.group_by("ward").agg(interval(pl.sum("k"), pl.sum("n"), prior="learn")), "Inside agg"),
    ],
)
def test_bad_input_is_refused(query, message):
    # Older versions of Polars wrap the error in one of their own.
    with pytest.raises((InputError, pl.exceptions.ComputeError), match=message):
        query()
