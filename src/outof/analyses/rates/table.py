"""`rates`: a rate and its interval for every group of a table."""

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Literal, TypeVar

import numpy as np

from outof.analyses.job import Job, Output
from outof.analyses.pipeline import run
from outof.analyses.rates.columns import RATES, output_names, rate_columns
from outof.analyses.rates.group_counts import GroupCounts
from outof.analyses.rates.options import ExpectedUnit, RatesOptions
from outof.analyses.rates.repeats import AS_OF, marked_as_earlier, marked_as_new, span_of, without_repeats
from outof.checks import FloatArray, Side
from outof.data.aggregate.aggregates import Aggregates
from outof.data.aggregate.keys import groups_of
from outof.data.aggregate.results import kept_columns, kept_names, refuse_clashes
from outof.data.clean.counts import count_rows, counts_request, refuse_shared_column
from outof.data.clean.numbers import read_numbers
from outof.data.clean.totals import TotalCheck
from outof.data.clean.untidy import describe_fault, note_set_aside, refuse_ambiguous, refuse_invalid
from outof.data.engines.lazy import LazyTable, Request
from outof.data.frames import Columns, select
from outof.data.options import DateOrder, DecimalMark, Missing, Period, Selection
from outof.data.rows import Rows, load_rows
from outof.data.sizes import EXPOSURE
from outof.data.sources import Source
from outof.errors import InputError
from outof.inference.rates.intervals import Method
from outof.inference.rates.priors import PriorLike
from outof.kernels.special.arithmetic import sums_by
from outof.options import documented
from outof.wording import option, quoted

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


class RatesJob(Job[RatesOptions, Aggregates]):
    case_mix: "CaseMix | None" = None

    def __init__(self, options: RatesOptions, source: Source, *, is_reference: bool = False) -> None:
        if options.adjust and not is_reference:
            from outof.analyses.rates.reference import with_tables_read

            options = with_tables_read(options, fit_reference)
        if options.per and isinstance(options.threshold, float):
            options = options.changed({"threshold": options.threshold / options.per})
        super().__init__(options, source)
        self.outputs = output_names(options)
        refuse_shared_column(options)
        keys, self.within = options.with_period(*options.by), list(dict.fromkeys(options.within))
        self.by_row = not keys and options.outcome is None and not (options.is_sampled or options.adjust)
        if self.by_row:
            self.kept = kept_names(source.names, list(options.counts.values()), self.outputs)
            self.strata = [new for new, old in self.kept.items() if old in self.within]
        else:
            self.keys, self.strata = list(dict.fromkeys([*keys, *self.within])), self.within
            self._check_keys()
        self.request = self._request(source)
        if options.outcome is None and not options.allow_totals:
            strata = self.within if options.compares or options.finds_unusual else None
            self.totals = TotalCheck(options, strata, shares_spread_alone=not options.compares)
        self.fdr = options.fdr if options.tests else None
        self.span = None
        if options.period is not None and options.previous is not None:
            refuse_clashes(self.name, self.keys, [AS_OF] * (options.period != "day"))
            self.span = span_of(source, options)
        self.adds_up = not options.adjust and options.hidden is None
        # Strata borrow from each other, and all the groups' clusters show how alike a cluster's rows are.
        if options.learns or options.cluster or not self.adds_up:
            self.together = []
        elif options.compares or options.finds_unusual:
            self.together = self.within
        else:
            self.together = None if self.by_row else self.keys

    def _check_keys(self) -> None:
        if self.within and set(self.keys) <= set(self.within):
            raise InputError(
                f"Each level of {option('within')} would hold one group. Name the groups to compare in "
                f"{option('by')}."
            )
        refuse_clashes(self.name, self.keys, self.outputs)
        if (cluster := self.options.cluster) in self.keys:
            raise InputError(
                f"{quoted(cluster)} names both the groups and the clusters, so each group would be one "
                f"cluster. Give {option('cluster')} a column that divides the groups."
            )

    def _request(self, source: Source) -> Request:
        options = self.options
        request = counts_request(options, self.keys)
        expected = None if options.expected_is_exposure else options.expected
        amounts = [(name, EXPOSURE) for name in (expected, options.weight) if name is not None]
        ahead = [(options.forecast, options.size)] if isinstance(options.forecast, str) else []
        request = replace(request, numbers=[*request.numbers, *ahead, *amounts])
        if self.by_row:
            # The columns keep their order.
            return replace(request, pooling="rows", order=source.names)
        if options.adjust:
            # Equal rows are few where the columns hold measurements, so finding them seldom pays.
            is_remote = isinstance(source.frame, LazyTable) and source.frame.is_remote
            is_tallied = is_remote or options.indirect or options.standard is not None
            return replace(request, pooling="tallies" if is_tallied else "rows", others=options.adjust)
        if amounts or options.cluster is not None or options.hidden is not None:
            return replace(
                request, pooling="tallies", others=[] if options.cluster is None else [options.cluster]
            )
        return request

    def aggregate(self, rows: Rows) -> Aggregates:
        if self.options.adjust:
            return self._adjusted(rows)
        sums = self._counted(rows)
        return sums if self.span is None else marked_as_new(sums)

    def _counted(self, rows: Rows) -> Aggregates:
        options = self.options
        counts = as_given = count_rows(rows, options, continuing=options.previous is not None)
        sums = _forecasts(rows, options, options.forecast) if isinstance(options.forecast, str) else {}
        if options.hidden is not None:
            from outof.analyses.rates.hidden import hidden_amounts, hidden_sums

            most = hidden_amounts(rows, options, counts)
            # The unit of `expected` is checked against the likely counts.
            counts = counts._replace(count=counts.count + np.nan_to_num(most) / 2)
        if options.expected is not None:
            from outof.analyses.rates.expected import expected_rows

            counts, sums["expected"] = expected_rows(rows, options, options.expected, counts)
        if options.hidden is not None:
            counts = counts._replace(count=as_given.count * (counts.total > 0))
            sums |= hidden_sums(rows, most, as_given, counts)
        if self.kept is not None:
            sums |= {name: values.astype(float, copy=False) for name, values in counts._asdict().items()}
            return Aggregates(kept_columns(rows.frame, self.kept), sums, rows)
        if options.is_sampled:
            from outof.analyses.rates.sampling import pool_sample

            groups = pool_sample(rows, options, counts, sums.get("expected"), is_part=self.is_part)
        else:
            groups = Aggregates(select(rows.frame, self.keys), counts._asdict() | sums).pooled()
            rows = replace(rows, key_codes=groups.key_codes)
        if self.totals and not self.is_part:
            self.totals.run(rows, as_given, len(groups))
        return groups

    def _adjusted(self, rows: Rows) -> Aggregates:
        from outof.analyses.rates.adjusted import adjust_rows

        as_given, (group, keys) = count_rows(rows, self.options), groups_of(rows.frame, self.keys)
        size = len(keys) if self.keys else 1
        if self.totals and not self.is_part:
            self.totals.run(rows, as_given, size)
        counts, figures, self.case_mix = adjust_rows(rows, self.options, self.within, as_given, group)
        return Aggregates(
            keys, {name: sums_by(group, each, size) for name, each in counts._asdict().items()} | figures
        )

    def add(self, sums: Aggregates, earlier: Source) -> Aggregates:
        from outof.analyses.rates.previous import earlier_sums

        before = earlier_sums(earlier, self.keys, self.options)
        if self.span is not None:
            before = marked_as_earlier(before, earlier, self.keys, self.options)
        return sums.plus(before, earlier.name)

    def analyse(self, sums: Aggregates) -> Output:
        dates: Columns = {}
        if self.span is not None:
            sums, dates = without_repeats(self.name, sums, self.span, self.options)
        groups = GroupCounts(self.name, sums, self.options.size, self.within)
        groups.check(self.totals, by_row=self.by_row)
        columns, model = rate_columns(groups, self.options, is_part=self.is_part)
        if per := self.options.per:
            columns |= {name: columns[name] * per for name in RATES if name in self.outputs}
            columns["per"] = np.full(len(sums), per)
        model = replace(model, case_mix=self.case_mix)
        return Output(sums.keys, {name: columns[name] for name in self.outputs} | dict(dates), model)


def fit_reference(options: RatesOptions, source: Source) -> "CaseMix | None":
    job = RatesJob(options, source, is_reference=True)
    job.aggregate(load_rows(source, job.request))
    return job.case_mix


def _forecasts(rows: Rows, options: RatesOptions, name: str) -> dict[str, FloatArray]:
    """What each row adds to its group's forecast. A row that adds nothing still adds its counts."""
    size = options.size
    values, blank, text = numbers = read_numbers(rows, name, options.decimal, whole=size.whole)
    if options.missing == "error" and text.any():
        refuse_ambiguous(rows, {name: numbers}, text)
    given = size.holds(values)
    invalid = ~(given | blank | text)
    if invalid.any() and not options.skip_invalid:
        refuse_invalid(rows, invalid, lambda row: describe_fault(rows, row, [(name, size, values[row])]))
    for left_out, reason in ((blank, "no"), (text, "text in"), (invalid, "an impossible")):
        note_set_aside(rows, left_out, f"{reason} {quoted(name)}", "added nothing to the forecast.")
    return {"forecast": rows.repeated(np.where(given, values, 0.0)), "has_forecast": given.astype(float)}
