"""`register`: intervals and the Beta distribution as vectorised functions in DuckDB's SQL."""

import functools
from collections.abc import Callable
from contextlib import suppress

import duckdb
import numpy as np
import pyarrow as pa

from outof.checks import FloatArray, Side
from outof.distributions.beta import Beta
from outof.errors import InputError
from outof.inference.rates.columns import in_batches, require_one_prior
from outof.inference.rates.intervals import Method, interval
from outof.inference.rates.priors import PriorLike, learns


def register(
    connection: duckdb.DuckDBPyConnection,
    *,
    level: float = 0.95,
    method: Method = "equal-tailed",
    prior: "PriorLike | None" = None,
    side: Side = "both",
    exposure: bool = False,
    fractional: bool = False,
) -> None:
    """Give a DuckDB connection four SQL functions. Each gives NULL for a NULL, and a call replaces the last.

    - `outof_lower(count, total)` and `outof_upper(count, total)` are the limits of `outof.interval`, with the
      options given here. With `exposure=True`, their second argument is an exposure.
    - `beta_cdf(x, alpha, beta)` and `beta_ppf(p, alpha, beta)` are the Beta's lower tail and its quantile.
    """
    if not isinstance(connection, duckdb.DuckDBPyConnection):
        raise InputError(
            f"register takes a connection from duckdb.connect(), not a {type(connection).__name__}. For "
            "duckdb.sql, pass duckdb.default_connection()."
        )
    if learns(prior):
        raise InputError("An SQL function sees a few rows at a time. Pass a prior from outof.learn_prior.")
    require_one_prior(prior, for_exposure=exposure)

    def limits(k: FloatArray, n: FloatArray) -> tuple[FloatArray, FloatArray]:
        size, time = (None, n) if exposure else (n, None)
        return interval(
            k, size, exposure=time, level=level, method=method, prior=prior, side=side, fractional=fractional
        )

    # A trial refuses bad options now, and not in the middle of a query.
    limits(np.ones(1), np.full(1, 2.0))
    _create(connection, "outof_lower", lambda k, n: limits(k, n)[0])
    _create(connection, "outof_upper", lambda k, n: limits(k, n)[1])
    _create(connection, "beta_cdf", _cdf)
    _create(connection, "beta_ppf", _ppf)


def _cdf(x: FloatArray, alpha: FloatArray, beta: FloatArray) -> FloatArray:
    return Beta(alpha, beta).cdf(x)


def _ppf(p: FloatArray, alpha: FloatArray, beta: FloatArray) -> FloatArray:
    return Beta(alpha, beta).ppf(p)


def _create(connection: duckdb.DuckDBPyConnection, name: str, function: Callable[..., FloatArray]) -> None:
    # DuckDB reads the number of arguments from the signature.
    @functools.wraps(function, assigned=())
    def on_arrow(*columns: pa.ChunkedArray) -> pa.Array:
        with in_batches():
            return pa.array(function(*(column.to_numpy() for column in columns)))

    with suppress(duckdb.InvalidInputException):
        connection.remove_function(name)
    double, arguments = duckdb.sqltype("DOUBLE"), function.__code__.co_argcount
    try:
        connection.create_function(name, on_arrow, [double] * arguments, double, type="arrow")  # type: ignore[call-overload]
    except duckdb.CatalogException:
        raise InputError(
            f"This database has a function {name} from another connection, and this one can call it. "
            "To change its options, call register on that connection."
        ) from None
