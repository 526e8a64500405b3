"""`compare`: the arms of one or many experiments, against a control and each other."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from outof.analyses.compare import columns as compared
from outof.analyses.compare.experiments import check_split, find_experiments
from outof.analyses.compare.options import CompareOptions, Split
from outof.analyses.job import Output
from outof.analyses.pipeline import run
from outof.analyses.rates.columns import rate_columns
from outof.analyses.rates.counting import CountingJob
from outof.data.aggregate.aggregates import Aggregates
from outof.data.clean.labels import refuse_look_alikes
from outof.data.frames import column_of
from outof.data.options import DateOrder, DecimalMark, Missing, Period, Selection
from outof.data.rows import Rows
from outof.data.sources import Source
from outof.inference.experiments.best_arm import Better
from outof.inference.rates.priors import PriorLike
from outof.options import documented


@documented(CompareOptions)
def compare(
    table: object,
    *,
    arm: str,
    control: object = None,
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
    better: Better = "higher",
    split: Split | None = None,
    level: float = 0.95,
    prior: "PriorLike | None" = None,
    previous: object = None,
    drop: Selection = None,
    keep: Selection = None,
    allow_totals: bool = False,
    missing: Missing = "error",
    skip_invalid: bool = False,
    allow_no_event: bool = False,
    merge_labels: str | Sequence[str] | None = None,
    decimal: DecimalMark | None = None,
) -> Any:
    """A row for each arm of each experiment, as the same kind of dataframe, sorted by `by` and `arm`.

    Args:
        table: A pandas, Polars (eager or lazy), Arrow, DuckDB or Spark table, or a database's from `read`.

    Returns:
        The keys; each arm's `count`, `total` (or `exposure`), `missing`, `observed`, `mean`, `lower` and
        `upper`; against the control, `difference` and `lift`, each with `_lower` and `_upper`, and
        `p_better`; among all arms, `p_best` and `expected_loss`; and `verdict`. Only the verdict allows for
        repeated looks and for the number of arms and segments.

    Raises:
        InputError: The input cannot be used. Anything less is a warning of the class `outof.Note`.
    """
    return run(CompareJob, CompareOptions, locals())


class CompareJob(CountingJob[CompareOptions]):
    def __init__(self, options: CompareOptions, source: Source) -> None:
        outputs = ["count", options.size.name, "missing", "observed", "mean", "lower", "upper"]
        outputs += [*compared.AGAINST_CONTROL, *compared.AMONG_ARMS, "verdict"]
        super().__init__(options, source, options.of_arms(), outputs, compared=True)

    def aggregate(self, rows: Rows) -> Aggregates:
        sums = super().aggregate(rows)
        refuse_look_alikes(self.options.arm, column_of(sums.keys, self.options.arm))
        return sums

    def overall(self, sums: Aggregates) -> Aggregates:
        """The verdicts, which share their risk over the whole table, and each arm's own estimates."""
        options, groups = self.options, self.checked_groups(sums)
        experiments = find_experiments(groups)
        template = "{column:q} has only one arm, so there is nothing to compare."
        experiments.note(experiments.sizes == 1, "one_arm", template, column=experiments.arm)
        controls = experiments.controls(options.control)
        if options.size.whole:
            # A case without an outcome was still sent to its arm. A row left out is of unknown size.
            check_split(
                experiments, options.split, sums["total"] + sums["missing"] * (options.outcome is not None)
            )
        columns, _ = rate_columns(groups, self.counting)
        usable = ~np.isnan(columns["mean"])
        usable &= options.prior is not None or compared.with_enough_data(experiments)
        judged = {name: columns[name] for name in ("observed", "mean", "lower", "upper", "alpha", "beta")}
        judged |= {"usable": usable, "is_control": controls == np.arange(len(controls))}
        judged["verdict"] = compared.verdicts(experiments, controls, options.level, options.better)
        return sums.with_sums({name: values.astype(float, copy=False) for name, values in judged.items()})

    def analyse(self, sums: Aggregates) -> Output:
        """The integrals, which each experiment has to itself."""
        columns, model = compared.contrasts(self.groups(sums), self.options.level, self.options.better)
        return Output(sums.keys, {name: columns[name] for name in self.outputs}, model)
