import duckdb
import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats

import outof
from outof import InputError


@pytest.fixture
def connection():
    with duckdb.connect() as own:
        outof.register(own)
        yield own


def test_each_function_matches_scipy_over_several_batches(connection):
    query = """
        SELECT k, n, outof_lower(k, n), outof_upper(k, n), beta_cdf(0.3, k, n), beta_ppf(0.9, k, n)
        FROM (SELECT sum(1 + i % 7) AS k, 10 * count(*) + i // 2 AS n FROM range(10000) t(i) GROUP BY i // 2)
    """
    k, n, *found = np.array(connection.sql(query).fetchall(), float).T
    limits = stats.beta(k + 1, n - k + 1).interval(0.95)
    assert_allclose(found, [*limits, stats.beta.cdf(0.3, k, n), stats.beta.ppf(0.9, k, n)], rtol=1e-9)


def test_null_gives_null(connection):
    rows = connection.sql("SELECT outof_upper(k, 1), beta_cdf(k, 1, 1) FROM (VALUES (NULL), (1)) t(k)")
    assert rows.fetchall() == [(None, None), (1, 1)]


def test_registering_again_changes_the_options(connection):
    outof.register(connection, level=0.9, method="clopper-pearson", side="upper", exposure=True)
    assert connection.sql("SELECT outof_upper(0, 2.5)").fetchall()[0][0] == pytest.approx(-np.log(0.1) / 2.5)
    prior = outof.learn_prior([1, 5, 9], 20)
    outof.register(connection, prior=prior)
    assert connection.sql("SELECT outof_lower(3, 9)").fetchall()[0][0] == outof.interval(3, 9, prior=prior)[0]


def test_a_database_that_is_read_only_takes_them(tmp_path):
    duckdb.connect(tmp_path / "wards.duckdb").close()
    with duckdb.connect(tmp_path / "wards.duckdb", read_only=True) as own:
        outof.register(own)
        assert own.sql("SELECT beta_cdf(0.5, 2, 1)").fetchall()[0][0] == pytest.approx(0.25)


def test_bad_input_is_refused(connection):
    with pytest.raises(duckdb.Error, match="In one row, count is 11 but total is 10"):
        connection.sql("SELECT outof_lower(i, 10) FROM range(12) t(i)").fetchall()
    for given, options, message in (
        (connection, {"prior": "learn"}, "learn_prior"),
        (connection, {"level": 95}, "give 0.95"),
        (connection.cursor(), {}, "another connection"),
        (duckdb, {}, "default_connection"),
    ):
        with pytest.raises(InputError, match=message):
            outof.register(given, **options)
