"""`shares`: how each group's cases divide among several categories, or its mean rating."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, TypeVar

import numpy as np

from outof.analyses.job import Job, Output
from outof.analyses.pipeline import run
from outof.analyses.shares.columns import output_names, rating_columns, share_columns
from outof.analyses.shares.counts import Tallies, by_row, tally, total_check
from outof.analyses.shares.options import SharesOptions
from outof.analyses.shares.previous import COUNT_PREFIX, earlier_tallies
from outof.checks import FloatArray, as_floats
from outof.data.aggregate.aggregates import Aggregates
from outof.data.aggregate.results import kept_names, refuse_clashes
from outof.data.clean.total_labels import Claim, claims
from outof.data.engines.lazy import Request
from outof.data.frames import subset, take
from outof.data.names import as_names, folded
from outof.data.options import DateOrder, DecimalMark, Missing, Period, Selection
from outof.data.rows import Rows
from outof.data.sizes import TOTAL
from outof.data.sources import Source
from outof.distributions.dirichlet import Dirichlet
from outof.errors import InputError
from outof.inference.rates.priors import is_learned
from outof.inference.shares.priors import SharePrior, as_shapes
from outof.options import documented
from outof.wording import counted, option, quoted

Table = TypeVar("Table")


@documented(SharesOptions)
def shares(
    table: Table,
    *,
    by: str | Sequence[str] | None = None,
    date: str | None = None,
    period: Period | None = None,
    date_order: DateOrder | None = None,
    category: str | None = None,
    count: str | None = None,
    columns: Sequence[str] | None = None,
    categories: Sequence[object] | None = None,
    scores: Sequence[float] | Mapping[Any, float] | None = None,
    prior: SharePrior = None,
    level: float = 0.95,
    previous: object = None,
    drop: Selection = None,
    keep: Selection = None,
    allow_totals: bool = False,
    missing: Missing = "error",
    skip_invalid: bool = False,
    merge_labels: str | Sequence[str] | None = None,
    decimal: DecimalMark | None = None,
) -> Table:
    """Each category's share of each group, with limits, as the same kind of dataframe, sorted by its keys.

    Beside the priors listed here, it takes a `Dirichlet`.

    Args:
        table: A pandas, Polars (eager or lazy), Arrow, DuckDB or Spark table, or a database's from `read`.

    Returns:
        The keys, then `category`, `count`, the group's `total` and `missing`, `observed`, `mean`, `lower` and
        `upper`. With `scores`: the keys, `total`, `missing`, the `observed` mean score, `rating` with
        `rating_lower` and `rating_upper`, `rank` (1 for the highest lower limit), and `count_` for each
        category. A learned prior adds `prior_mean` and `prior_strength`.

    Raises:
        InputError: The input cannot be used. Anything less is a warning of the class `outof.Note`.
    """
    return run(SharesJob, SharesOptions, locals())


class SharesJob(Job[SharesOptions, Tallies]):
    def __init__(self, options: SharesOptions, source: Source) -> None:
        super().__init__(options, source)
        keys, counts = options.with_period(*options.by), options.counts
        labels = [] if options.category is None else [options.category]
        if len(set(named := [*labels, *counts])) < len(named):
            raise InputError(
                f"The column {quoted(max(named, key=named.count))} is named twice. Name it once."
            )
        if shared := set(keys) & set(named):
            raise InputError(
                f"{quoted(shared.pop())} cannot also name the groups. Take it out of {option('by')}."
            )
        outputs = output_names(options.prior, rated=options.scores is not None)
        refuse_clashes(source.name, keys, outputs)
        self.keys, self.by_row = keys, not keys and bool(options.columns)
        numbers, size = [(name, TOTAL) for name in counts], counts[-1] if counts else None
        self.request = Request("sums" if counts else "tallies", [*keys, *labels], numbers, labels, size=size)
        if self.by_row:
            self.kept = kept_names(source.names, counts, outputs)
            self.request = replace(self.request, pooling="rows", order=source.names)
        self.totals = total_check(options) if counts and not options.allow_totals else None
        # Ranks, a learned prior and an earlier result each bring every group to bear on the others. Rows
        # without another column are numbered, from the table's first.
        is_whole = options.scores is not None or is_learned(options.prior) or options.previous is not None
        self.together = [] if is_whole or self.kept == {} else None if self.by_row else keys

    def aggregate(self, rows: Rows) -> Tallies:
        if self.kept is not None:
            tallies = by_row(rows, self.options, self.kept)
        else:
            tallies = tally(rows, self.options, None if self.is_part else self.totals)
        if self.totals:
            self._refuse_total_category(tallies)
        return tallies

    def add(self, sums: Tallies, earlier: Source) -> Tallies:
        return sums.plus(earlier_tallies(earlier, self.keys), earlier.name)

    def analyse(self, sums: Tallies) -> Output:
        options, kept = self.options, list(sums.keys.columns)
        if not self.by_row:
            Aggregates(sums.keys, {}).note_look_alikes()
        tallies = _with_every_category(sums, options)
        self._require_usable(tallies)
        prior = _in_order(options.prior, tallies)
        if options.scores is not None:
            columns, model = rating_columns(
                tallies, _as_scores(options.scores, tallies), prior, options.level
            )
            refuse_clashes(
                self.name, kept, [folded(name) for name in columns if name.startswith(COUNT_PREFIX)]
            )
            return Output(tallies.keys, columns, model)
        columns, model = share_columns(tallies, prior, options.level)
        repeated = np.repeat(np.arange(len(tallies.missing)), len(tallies.counts))
        if kept:
            return Output((subset if self.by_row else take)(tallies.keys, repeated), columns, model)
        return Output(tallies.keys.head(0), {"row": repeated, **columns} if self.by_row else columns, model)

    def _refuse_total_category(self, tallies: Tallies) -> None:
        """`TotalCheck` judges categories that are labels. These are columns."""
        labels, whole = tallies.categories.labels, tallies.counts.sum(axis=0)
        for at, claim in claims(labels).items() if self.options.columns and len(labels) > 2 else ():
            sums = (2 * tallies.counts[at] == whole)[tallies.counts[at] > 0]
            if claim == Claim.TOTAL or 2 * sums.sum() > len(sums):
                raise InputError(
                    f"{self.name}: {quoted(labels[at])} is the total of the other categories, so every case "
                    f"would count twice. Take it out of {option('columns')}, or pass "
                    f"{option('allow_totals', True)} if it is no total."
                )

    def _require_usable(self, tallies: Tallies) -> None:
        size, groups = tallies.counts.shape
        if size < 2 and groups:
            raise InputError(
                f"{self.name} has {counted(size, 'category', 'categories')}, and shares need two or more. "
                f"List them all in {option('categories')}."
            )
        if (largest := tallies.counts.sum(axis=0).max(initial=0)) > TOTAL.largest:
            raise InputError(
                f"{self.name}: a group's counts come to {largest:,.0f}, but can be at most "
                f"{TOTAL.largest:,.0f}. Check that these are the right columns."
            )


def _with_every_category(tallies: Tallies, options: SharesOptions) -> Tallies:
    """The first option that lists the categories sets their order, and adds those that no row has."""
    own = tallies.categories
    used = [own.labels[at] for at in np.flatnonzero(tallies.counts.any(axis=1))]
    for name in ("categories", "scores", "prior"):
        if isinstance(given := getattr(options, name), Mapping) or (
            name == "categories" and given is not None
        ):
            return tallies.over(own.declared(name, as_names(given), used))
    # Stars from 1 to 5 are their own scores, though nobody gave 2.
    scores = as_names(options.scores)
    if not own.is_declared and len(scores) > len(own.labels) and set(own.labels) <= set(own.find(scores)):
        return tallies.over(own.declared("scores", scores, used))
    return tallies


def _in_order(prior: SharePrior, tallies: Tallies) -> SharePrior:
    given = prior.alpha if isinstance(prior, Dirichlet) and not prior.shape else prior
    if isinstance(given, Mapping | list | tuple) or getattr(given, "ndim", 0) == 1:
        prior = tallies.categories.values("prior", given)  # type: ignore[arg-type]
    if not is_learned(prior):
        as_shapes(prior, max(len(tallies.counts), 2))
    return prior


def _as_scores(scores: Sequence[float] | Mapping[Any, float], tallies: Tallies) -> FloatArray:
    if isinstance(scores, str) or not np.iterable(scores):
        raise InputError(f"{option('scores')} needs a number for each category, such as 1, 2, 3, 4, 5.")
    values = np.asarray(as_floats("scores", tallies.categories.values("scores", scores)))
    if not (abs(values) < 1e100).all() or not np.ptp(values):
        raise InputError(f"{option('scores')} must be finite numbers, and not all the same.")
    return values
