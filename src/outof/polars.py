"""Polars expressions, for `with_columns`, `agg` and lazy or streamed queries. They need Polars."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import TYPE_CHECKING, TypeAlias

import numpy as np

from outof.checks import Floats, Numbers, Side, require_total_or_exposure
from outof.distributions.mixture import Mixture
from outof.errors import InputError
from outof.extras import require
from outof.inference.rates import intervals, priors
from outof.inference.rates.columns import in_batches, require_one_prior, without_gaps
from outof.inference.rates.intervals import Method
from outof.inference.rates.priors import PriorLike

if TYPE_CHECKING:
    import polars as pl
else:
    pl = require("polars", "polars", "outof.polars")

__all__ = ["interval", "posterior"]

Column: TypeAlias = str | float | pl.Expr
# The fields of a struct, from counts and their totals or exposures.
Fields: TypeAlias = Callable[[Numbers, Numbers], Mapping[str, Floats]]


def interval(
    count: Column,
    total: Column | None = None,
    *,
    exposure: Column | None = None,
    level: float = 0.95,
    method: Method = "equal-tailed",
    prior: "PriorLike | None" = None,
    side: Side = "both",
    fractional: bool = False,
) -> pl.Expr:
    """A struct named `interval`, with the `lower` and `upper` limits that `outof.interval` gives.

    Each of the counts is a column's name, an expression or a number. A missing one gives null limits.
    `prior="learn"` learns from the whole column, so use it after a group-by, and not inside `agg`.
    """

    def limits(k: Numbers, n: Numbers) -> dict[str, Numbers]:
        size, time = (n, None) if exposure is None else (None, n)
        lower, upper = intervals.interval(
            k, size, exposure=time, level=level, method=method, prior=prior, side=side, fractional=fractional
        )
        return {"lower": lower, "upper": upper}

    return _expression(limits, count, total, exposure, prior).alias("interval")


def posterior(
    count: Column,
    total: Column | None = None,
    *,
    exposure: Column | None = None,
    prior: "PriorLike | None" = None,
    fractional: bool = False,
) -> pl.Expr:
    """A struct named `posterior`, with the `mean`, `std`, `alpha` and `beta` of what `outof.posterior` gives.

    The arguments are as in `interval`. Under a learned prior the shapes are those of the Beta or Gamma with
    the same mean and deviation, as in `outof.rates`.
    """

    def figures(k: Numbers, n: Numbers) -> dict[str, Numbers]:
        k, n, gaps = without_gaps(k, n, "total" if exposure is None else "exposure", priors.learns(prior))
        size, time = (n, None) if exposure is None else (None, n)
        belief = priors.posterior(k, size, exposure=time, prior=prior, fractional=fractional)
        plain = belief.matched() if isinstance(belief, Mixture) else belief
        found = {"mean": plain.mean(), "std": plain.std(), "alpha": plain.alpha, "beta": plain.beta}
        return found if gaps is None else {name: np.where(gaps, np.nan, found[name]) for name in found}

    return _expression(figures, count, total, exposure, prior).alias("posterior")


def _expression(
    fields: Fields, count: Column, total: Column | None, exposure: Column | None, prior: "PriorLike | None"
) -> pl.Expr:
    require_total_or_exposure(total, exposure)
    require_one_prior(prior, for_exposure=total is None)
    # A trial refuses bad options now, and not in the middle of a query.
    names, learns = fields(np.ones(2), np.full(2, 2.0)), priors.learns(prior)
    given = (count, exposure if total is None else total)
    return pl.map_batches(
        [each if isinstance(each, str | pl.Expr) else pl.lit(each) for each in given],
        partial(_struct, fields, list(names), learns),
        pl.Struct(dict.fromkeys(names, pl.Float64)),
        is_elementwise=not learns,
    )


def _struct(fields: Fields, names: Sequence[str], learns: bool, columns: Sequence[pl.Series]) -> pl.Series:
    for column in columns:
        if not (column.dtype.is_numeric() or column.dtype in (pl.Boolean, pl.Null)):
            raise InputError(f'"{column.name}" holds {column.dtype}, and counts must be numbers. Cast it.')
    k, n = np.broadcast_arrays(*(column.cast(pl.Float64).to_numpy() for column in columns))
    if learns and len(k) == 1:
        raise InputError(
            "A prior cannot be learned from one row. Inside agg, each group is such a row: sum the counts "
            "there, and learn in a with_columns after it. For strata, use outof.rates with within=."
        )
    with in_batches():
        found = fields(k, n) if len(k) else dict.fromkeys(names, k)
    return pl.DataFrame([pl.Series(name, found[name], nan_to_null=True) for name in names]).to_struct()
