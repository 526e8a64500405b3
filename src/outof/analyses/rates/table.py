"""`rates`: a rate and its interval for every group of a table."""

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Literal, TypeVar

import numpy as np

from outof.analyses.job import Output
from outof.analyses.pipeline import run
from outof.analyses.rates.columns import RATES, output_names, rate_columns
from outof.analyses.rates.counting import CountingJob
from outof.analyses.rates.options import ExpectedUnit, RatesOptions
from outof.analyses.rates.repeats import AS_OF, marked_as_earlier, marked_as_new, span_of, without_repeats
from outof.checks import Side
from outof.data.aggregate.aggregates import Aggregates, number_groups
from outof.data.aggregate.results import refuse_clashes
from outof.data.clean.counts import count_rows
from outof.data.engines.lazy import LazyTable
from outof.data.frames import Columns, select
from outof.data.options import DateOrder, DecimalMark, Missing, Period, Selection
from outof.data.rows import Rows, load_rows
from outof.data.sources import Source
from outof.inference.rates.intervals import Method
from outof.inference.rates.priors import PriorLike
from outof.options import documented

Table = TypeVar("Table")
if TYPE_CHECKING:
    from outof.analyses.rates.case_mix import CaseMix


@documented(RatesOptions)
def rates(
    table: Table,
    *,
    by: str | Sequence[str] | None = None,
    date: str | None = None,
    period: Period | None = None,
    date_order: DateOrder | None = None,
    count: str | None = None,
    total: str | None = None,
    failures: str | None = None,
    outcome: str | None = None,
    event: object = None,
    exposure: str | None = None,
    level: float = 0.95,
    prior: "PriorLike | None" = None,
    method: Method = "equal-tailed",
    side: Side = "both",
    within: str | Sequence[str] | None = None,
    trend: bool | None = None,
    outliers: bool = True,
    threshold: float | Literal["rest"] | None = None,
    fdr: float = 0.05,
    expected: str | None = None,
    expected_as: ExpectedUnit | None = None,
    adjust: "str | Sequence[str] | CaseMix | None" = None,
    indirect: bool = False,
    reference: object = None,
    standard: object = None,
    per: float | None = None,
    rank: bool = False,
    weight: str | None = None,
    cluster: str | None = None,
    forecast: float | str | None = None,
    sensitivity: float | tuple[int, int] | None = None,
    specificity: float | tuple[int, int] | None = None,
    previous: object = None,
    drop: Selection = None,
    keep: Selection = None,
    allow_totals: bool = False,
    allow_repeats: bool = False,
    missing: Missing = "error",
    hidden: int | None = None,
    fractional: bool = False,
    skip_invalid: bool = False,
    allow_no_event: bool = False,
    merge_labels: str | Sequence[str] | None = None,
    decimal: DecimalMark | None = None,
) -> Table:
    """A rate with an interval for each group, as the same kind of dataframe, sorted by its keys.

    Beside the priors listed here, it takes a `Beta`, with `exposure` a `Gamma`, or one from `learn_prior`.
    `drop` and `keep` take `{column: label}` or `{column: [labels]}`. `adjust` also takes the fitted model of
    an earlier result, `about(result).model.case_mix`.

    Args:
        table: A pandas, Polars (eager or lazy), Arrow, DuckDB or Spark table, or a database's from `read`.

    Returns:
        The keys, then `count`, `total` (or `exposure`), `missing` (rows that added to neither), `observed`
        (count / total), the posterior's `mean` and `std`, the limits `lower` and `upper`, and the shapes
        `alpha` and `beta`. With `forecast`, also the limits of the next count, `next_lower` and `next_upper`.
        A learned prior adds `prior_mean` and `prior_strength`. `threshold` and `expected` add `p_value`,
        `q_value`, `flag` and, if a prior was stated or learned, `p_above`. `"rest"` and `expected` add
        `unusual`. `expected` adds itself and `ratio`, and `rank` itself, the last two with `_lower` and
        `_upper`. `weight` and `cluster` add `effective_count` and `effective_total`. `adjust` adds what
        `expected` does, and `adjusted` with its limits. `hidden` adds `count_upper`, the most that a count
        can be, and `per` adds itself. With `previous`, a period longer than a day adds `as_of`, the last day
        counted. `sensitivity` and `specificity` add `corrected`, `corrected_lower` and `corrected_upper`.

    Raises:
        InputError: The input cannot be used. Anything less is a warning of the class `outof.Note`.
    """
    return run(RatesJob, RatesOptions, locals())


class RatesJob(CountingJob):
    case_mix: "CaseMix | None" = None

    def __init__(self, options: RatesOptions, source: Source, *, is_reference: bool = False) -> None:
        if options.adjust and not is_reference:
            from outof.analyses.rates.reference import with_tables_read

            options = with_tables_read(options, fit_reference)
        if options.per and isinstance(options.threshold, float):
            options = options.changed({"threshold": options.threshold / options.per})
        super().__init__(options, source, output_names(options))
        self.fdr = options.fdr if options.tests else None
        self.span = None
        if options.period is not None and options.previous is not None:
            refuse_clashes(self.name, self.keys, [AS_OF] * (options.period != "day"))
            self.span = span_of(source, options)
        if options.adjust or options.hidden is not None:
            self.adds_up, self.together = False, []
        elif options.learns:
            # Strata borrow from each other.
            self.together = []
        if options.adjust:
            # Equal rows are few where the columns hold measurements, so finding them seldom pays.
            is_remote = isinstance(source.frame, LazyTable) and source.frame.is_remote
            has_bands = options.indirect or options.standard is not None
            pooling: Literal["tallies", "rows"] = "tallies" if is_remote or has_bands else "rows"
            self.request = replace(self.request, pooling=pooling, others=options.adjust)

    def aggregate(self, rows: Rows) -> Aggregates:
        if not self.options.adjust:
            sums = super().aggregate(rows)
            return sums if self.span is None else marked_as_new(sums)
        from outof.analyses.rates.adjusted import adjust_rows

        as_given = count_rows(rows, self.options)
        group = number_groups(rows.frame, self.keys)
        if self.totals and not self.is_part:
            self.totals.run(rows, as_given, int(group.max(initial=0)) + 1)
        counts, figures, self.case_mix = adjust_rows(rows, self.options, self.within, as_given, group)
        return Aggregates(select(rows.frame, self.keys), counts._asdict()).pooled().with_sums(figures)

    def earlier_sums(self, earlier: Source) -> Aggregates:
        sums = super().earlier_sums(earlier)
        return sums if self.span is None else marked_as_earlier(sums, earlier, self.keys, self.options)

    def analyse(self, sums: Aggregates) -> Output:
        dates: Columns = {}
        if self.span is not None:
            sums, dates = without_repeats(self.name, sums, self.span, self.options)
        columns, model = rate_columns(self.checked_groups(sums), self.options, is_part=self.is_part)
        if per := self.options.per:
            columns |= {name: columns[name] * per for name in RATES if name in self.outputs}
            columns["per"] = np.full(len(sums), per)
        model = replace(model, case_mix=self.case_mix)
        return Output(sums.keys, {name: columns[name] for name in self.outputs} | dict(dates), model)


def fit_reference(options: RatesOptions, source: Source) -> "CaseMix | None":
    job = RatesJob(options, source, is_reference=True)
    job.aggregate(load_rows(source, job.request))
    return job.case_mix
