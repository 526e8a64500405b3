"""`monitor`: which groups' rates have changed."""

from collections.abc import Callable, Sequence
from copy import deepcopy
from dataclasses import replace
from typing import TYPE_CHECKING, TypeVar

import numpy as np

from outof.analyses.job import Job, Output
from outof.analyses.monitor.admission import admitted
from outof.analyses.monitor.columns import (
    ANSWER,
    each_period,
    usual_mix,
)
from outof.analyses.monitor.counting import Counted, count_cells, new_state
from outof.analyses.monitor.options import Direction, MonitorOptions
from outof.analyses.monitor.output import Run, output_of
from outof.analyses.monitor.stored import RECORD, Record, column_names, read_groups, read_whole
from outof.analyses.pipeline import run
from outof.analyses.rates.options import ExpectedUnit
from outof.data.aggregate.aggregates import Aggregates
from outof.data.aggregate.results import refuse_clashes
from outof.data.clean.counts import Counts, count_rows, counts_request, refuse_shared_column
from outof.data.clean.totals import TotalCheck
from outof.data.options import DateOrder, DecimalMark, Missing, Period, Selection
from outof.data.rows import Rows
from outof.data.sizes import EXPOSURE
from outof.data.sources import Source
from outof.errors import InputError
from outof.inference.changes.scan import Totals, Watch
from outof.inference.changes.state import Cells, Conditions, State
from outof.kernels.compiler.jobs import job_of
from outof.notes import note
from outof.options import documented
from outof.wording import option

Table = TypeVar("Table")
if TYPE_CHECKING:
    from pyspark.sql import DataFrame

    from outof.analyses.on_spark import Rounds
    from outof.analyses.rates.case_mix import CaseMix


@documented(MonitorOptions)
def monitor(
    table: Table,
    *,
    date: str,
    by: str | Sequence[str] | None = None,
    period: Period | None = None,
    date_order: DateOrder | None = None,
    count: str | None = None,
    total: str | None = None,
    failures: str | None = None,
    outcome: str | None = None,
    event: object = None,
    exposure: str | None = None,
    expected: str | None = None,
    expected_as: ExpectedUnit | None = None,
    adjust: "str | Sequence[str] | CaseMix | None" = None,
    indirect: bool = False,
    reference: object = None,
    target: float | None = None,
    direction: Direction = "both",
    false_alarms: float | None = None,
    level: float = 0.95,
    history: bool = False,
    previous: object = None,
    drop: Selection = None,
    keep: Selection = None,
    allow_totals: bool = False,
    missing: Missing = "error",
    skip_invalid: bool = False,
    allow_no_event: bool = False,
    merge_labels: str | Sequence[str] | None = None,
    decimal: DecimalMark | None = None,
) -> Table:
    """Which groups' rates have changed, as the same kind of dataframe: a row each, and one for them all.

    Each group is judged against its own past, net of what all the groups share. Pass the result as
    `previous` with the next period's rows, and the answer is that of one run on all of them.

    Args:
        table: A pandas, Polars (eager or lazy), Arrow, DuckDB or Spark table, or a database's from `read`.

    Returns:
        The keys, then `as_of` (the group's latest period), its `baseline`, its rate now as `mean` with the
        limits `lower` and `upper`, `alarm` (`"rising"`, `"falling"` or empty), `since` (about when that
        began), `new` (whether this run raised an alarm), and `whole`, which marks the last row as that of
        the whole table. The other columns are the state. With `history`, there is a row for each period,
        with its `count`, `total` (or `exposure`) and `observed` rate in place of the state.

    Raises:
        InputError: The input cannot be used. Anything less is a warning of the class `outof.Note`.
    """
    return run(MonitorJob, MonitorOptions, locals())


class MonitorJob(Job[MonitorOptions, Counted]):
    def __init__(self, options: MonitorOptions, source: Source) -> None:
        super().__init__(options, source)
        self.keys, time = list(dict.fromkeys(options.by)), options.period or str(options.date)
        if time in self.keys:
            raise InputError(
                f"{option('by')} names the dates, but each group is followed through its periods. Leave them "
                f"out of it. For a row in each period, pass {option('history', True)}."
            )
        refuse_shared_column(options)
        if options.adjust:
            from outof.analyses.rates.reference import with_tables_read
            from outof.analyses.rates.table import fit_reference

            fitted = with_tables_read(options.of_rates(), fit_reference)
            options = options.changed({"adjust": fitted.adjust, "reference": fitted.reference})
        self.options = options = options.changed({"by": self.keys})
        stored = column_names(options.size.name, has_expected=options.has_expected).values()
        own = [name for name in stored if name in self.keys or not name.startswith("state_")]
        refuse_clashes(self.name, self.keys, list(dict.fromkeys([*ANSWER, *own, "observed", RECORD])))
        self.request = counts_request(options, [*self.keys, time])
        if options.expected is not None:
            numbers = [*self.request.numbers, (options.expected, EXPOSURE)]
            self.request = replace(self.request, numbers=numbers, pooling="tallies")
        elif options.adjust:
            self.request = replace(self.request, others=options.adjust, pooling="tallies")
        if options.outcome is None and not options.allow_totals:
            # A total among the groups would count twice in the whole table.
            self.totals = TotalCheck(options, [time] if self.keys else None)
        self.record, self.whole = Record.first(options), new_state(1)

    @property
    def previous_options(self) -> MonitorOptions:
        """A state has no key for the period, and a filter on new rows must not cost groups their state."""
        return self.options.changed({"period": None, "keep": {}, "drop": {}})

    def on_spark(self, rounds: "Rounds", earlier: Source | None) -> "DataFrame | None":
        from outof.analyses.monitor.on_spark import monitor_on_spark

        return monitor_on_spark(self, rounds, earlier) if self.keys else None

    def aggregate(self, rows: Rows) -> Counted:
        options, sums = self.options, {}
        counts = as_given = count_rows(rows, options, continuing=options.previous is not None)
        if options.expected is not None:
            from outof.analyses.rates.expected import expected_rows

            counts, sums["expected"] = expected_rows(rows, options.of_rates(), options.expected, counts)
        elif options.adjust:
            from outof.analyses.rates.adjusting import expected_by_model

            counts, sums["expected"] = expected_by_model(rows, options, counts)
        given = count_cells(rows, options, counts._asdict() | sums)
        if self.totals and not self.is_part:
            replace(self.totals, strata=None).run(rows, as_given, len(given.period))
            if self.keys:
                groups = Counts._make(map(given.by_group, Counts._fields))
                whole = TotalCheck(options, [])
                whole.run_on_groups(self.name, given.keys, np.zeros(given.groups, np.int64), groups)
        return given

    def add(self, sums: Counted, earlier: Source) -> Counted:
        self.record, self.whole = read_whole(earlier, self.options)
        return sums.with_earlier(*read_groups(earlier, self.options), earlier.name)

    def admit(self, given: Counted) -> Counted:
        Aggregates(given.keys, {}).note_look_alikes()
        return admitted(self.name, given, self.options, self.closed)

    @property
    def closed(self) -> float:
        """The last period of the earlier run, or NaN."""
        return float(self.whole["as_of"][0])

    def analyse(self, sums: Counted) -> Output:
        if sums.state and not len(sums.period):
            note("no_rows", "{table} has no rows to count, so the state is as it was.", table=self.name)
        given, record = self.admit(sums), deepcopy(self.record)
        totals = Totals.of(given.cells)
        with job_of(len(given.period)):
            runs = [self.watch_groups(given, record, totals)]
            if self.keys:
                missing = float(given.sums["missing"].sum())
                runs.append(self.watch_whole(record, totals, missing, given.groups))
            return output_of(given.keys, runs, record, self.options, is_part=self.is_part)

    def watch_groups(
        self, given: Counted, record: Record, totals: Totals, known: dict[int, Conditions] | None = None
    ) -> Run:
        """Without `known` conditions, they are learned from these groups. Without keys they are the whole."""
        assert given.state is not None
        shared, state, cells = record.groups if self.keys else record.whole, given.state, given.cells
        watch = Watch(_read_only(state), self.options.rules, shared, known or {})
        periods = totals.cells.period
        for period in periods[periods <= self.closed].tolist() if known is None else ():
            watch.conditions[period] = shared.latest if period == self.closed else shared.for_late_rows()
        watch.state["missing"] = state["missing"] + given.by_group("missing")
        learn = (
            watch.learning(totals, state["lot"])
            if self.keys
            else watch.learning(totals._replace(groups=0 * periods), None)
        )
        return self._run(watch, cells, cells, learn, 0)

    def watch_whole(self, record: Record, totals: Totals, missing: float, row: int) -> Run:
        watch, cells = Watch(_read_only(self.whole), self.options.rules, record.whole), totals.cells
        watch.state["missing"] = self.whole["missing"] + missing
        return self._run(
            watch, cells, cells.of(~(cells.period <= self.closed)), watch.learning(totals, None), row
        )

    def _run(
        self, watch: Watch, tallied: Cells, cells: Cells, learn: Callable[[Cells], Conditions], first: int
    ) -> Run:
        state, began, periods = watch.state, dict(watch.state), []
        for name, values in (
            ("count", tallied.count),
            ("total", tallied.size),
            ("expected", tallied.expected),
        ):
            if values is not None:
                # In the order of the periods, so that one run rounds as several do.
                state[name] = state[name].copy()
                np.add.at(state[name], tallied.group, values)
        mix = usual_mix(state, watch.rules, has_expected=self.options.has_expected)
        if self.options.history:
            periods = each_period(watch, watch.steps(cells, learn), mix, first)
        else:
            for _ in watch.steps(cells, learn):
                pass
        return Run(watch, began, cells, first, periods)


def _read_only(state: State) -> State:
    """A watch copies such an array before it writes, so the caller's earlier result is never changed."""
    return {name: np.broadcast_to(values, values.shape) for name, values in state.items()}
