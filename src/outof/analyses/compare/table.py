"""`compare`: the arms of one or many experiments, against a control and each other."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from typing import TypeVar

import numpy as np

from outof.analyses.compare.columns import EXPERIMENT, OUTPUTS, contrasts
from outof.analyses.compare.counting import Tally, tally_rows
from outof.analyses.compare.estimates import estimates
from outof.analyses.compare.evidence import STATE, weigh
from outof.analyses.compare.experiments import Experiments, find_experiments
from outof.analyses.compare.options import METRIC, CompareOptions, Split
from outof.analyses.compare.periods import period_column
from outof.analyses.compare.pooling import pooled_alike
from outof.analyses.compare.previous import with_earlier
from outof.analyses.compare.split import check_split
from outof.analyses.compare.verdicts import verdict_columns
from outof.analyses.job import Job, Output
from outof.analyses.pipeline import run
from outof.analyses.rates.group_counts import GroupCounts
from outof.checks import FloatArray
from outof.data.aggregate.aggregates import Aggregates
from outof.data.aggregate.results import refuse_clashes
from outof.data.clean.counts import counts_request, refuse_shared_column
from outof.data.clean.labels import refuse_look_alikes
from outof.data.clean.totals import TotalCheck
from outof.data.frames import column_of, select, take
from outof.data.options import DateOrder, DecimalMark, Missing, Period, Selection
from outof.data.rows import Rows
from outof.data.sources import Source
from outof.errors import InputError
from outof.inference.experiments.best_arm import Better
from outof.notes import note, recording
from outof.options import documented

Table = TypeVar("Table")


@documented(CompareOptions)
def compare(
    table: Table,
    *,
    arm: str,
    control: object = None,
    by: str | Sequence[str] | None = None,
    within: str | Sequence[str] | None = None,
    cluster: str | None = None,
    date: str | None = None,
    period: Period | None = None,
    date_order: DateOrder | None = None,
    count: str | None = None,
    total: str | None = None,
    failures: str | None = None,
    outcome: str | Sequence[str] | None = None,
    event: object = None,
    exposure: str | None = None,
    better: Better = "higher",
    final: bool = False,
    fdr: float | None = None,
    split: Split | None = None,
    level: float = 0.95,
    prior: object = None,
    previous: object = None,
    new_units: bool = False,
    drop: Selection = None,
    keep: Selection = None,
    allow_totals: bool = False,
    missing: Missing = "error",
    skip_invalid: bool = False,
    allow_no_event: bool = False,
    merge_labels: str | Sequence[str] | None = None,
    decimal: DecimalMark | None = None,
) -> Table:
    """A row for each arm of each experiment, as the same kind of dataframe, sorted by `by` and `arm`.

    Args:
        table: A pandas, Polars (eager or lazy), Arrow, DuckDB or Spark table, or a database's from `read`.

    Returns:
        The keys, with `metric` for several outcomes; each arm's `count`, `total` (or `exposure`), `missing`,
        `observed`, `mean`, `lower` and `upper`; against the control, `difference` and `lift`, each with
        `_lower` and `_upper`, and `p_better`; among all arms, `p_best` and `expected_loss`; `p_value`,
        `q_value` and `verdict`. Only the verdict allows for repeated looks. With units or strata,
        `design_effect`, `units` and the sums that `previous` needs follow.

    Raises:
        InputError: The input cannot be used. Anything less is a warning of the class `outof.Note`.
    """
    return run(CompareJob, CompareOptions, locals())


class CompareJob(Job[CompareOptions, Tally]):
    def __init__(self, options: CompareOptions, source: Source) -> None:
        super().__init__(options, source)
        counting, segments, metric = options.of_arms(), options.segments, [METRIC] * options.has_metrics
        refuse_shared_column(counting)
        refuse_clashes(self.name, counting.by, [*metric, "count", options.size.name, *OUTPUTS, *STATE])
        self.strata = self.together = [*segments, *metric]
        self.keys, self.kept = [*self.strata, options.arm], {key: key for key in counting.by}
        self.within = period_column(source, options) if options.within is None else options.within
        # An engine sends equal rows once, with their number. Their sum would hide how much they vary.
        self.request = replace(
            counts_request(counting, counting.by),
            pooling="tallies",
            labels=options.outcome or (),
            others=[*self.within, *([] if options.cluster is None else [options.cluster])],
        )
        if options.outcome is None and not options.allow_totals:
            self.totals = TotalCheck(counting, segments)

    def aggregate(self, rows: Rows) -> Tally:
        totals = None if self.is_part else self.totals
        if alike := pooled_alike(rows, self.request.columns):
            # A refusal is made again from the rows as they came, which it can then name.
            with suppress(InputError):
                with recording(warn=False) as notes:
                    tally = tally_rows(alike, self.options, self.within, totals)
                for given in notes:
                    note(given.code, given.template, **given.fields)
                return tally
        return tally_rows(rows, self.options, self.within, totals)

    def add(self, sums: Tally, earlier: Source) -> Tally:
        return with_earlier(sums, earlier, self.keys, self.options)

    def overall(self, sums: Tally) -> Tally:
        """What rests on the whole table: the design, the verdicts, which share their risk, and any prior."""
        options, groups = self.options, GroupCounts(self.name, sums, self.options.size, self.strata)
        groups.check(self.totals)
        refuse_look_alikes(options.arm, column_of(sums.keys, options.arm))
        experiments = find_experiments(groups)
        template = "{column:q} has only one arm, so there is nothing to compare."
        experiments.note(experiments.sizes == 1, "one_arm", template, column=experiments.arm)
        evidence = weigh(sums, experiments, experiments.controls(options.control), options)
        if options.size.whole:
            self._check_split(experiments, evidence.assigned)
        columns = groups.counts._asdict() | evidence.state | {EXPERIMENT: experiments.owner}
        columns |= estimates(evidence, experiments, options) | verdict_columns(evidence, experiments, options)
        return Tally(sums.keys, {name: each.astype(float) for name, each in columns.items()})

    def analyse(self, sums: Aggregates) -> Output:
        """The integrals, which each experiment has to itself. They need only the sums that `overall` left."""
        return Output(sums.keys, *contrasts(sums.sums, self.options))

    def _check_split(self, experiments: Experiments, assigned: FloatArray) -> None:
        """Several outcomes have the same cases, which are checked once."""
        options, keys = self.options, experiments.groups.sums.keys
        if options.has_metrics and len(keys):
            metrics = column_of(keys, METRIC).to_numpy(zero_copy_only=False)
            rows = np.flatnonzero(metrics == metrics[0])
            keys, assigned = take(select(keys, [*options.segments, options.arm]), rows), assigned[rows]
            groups = GroupCounts(self.name, Aggregates(keys, {}), options.size, options.segments)
            experiments = find_experiments(groups)
        check_split(experiments, options.split, assigned)
