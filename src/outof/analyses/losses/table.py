"""`losses`: from an event loss table to losses at return periods."""

from collections.abc import Mapping, Sequence
from typing import TypeVar

import numpy as np

from outof.analyses.job import Job, Output
from outof.analyses.losses.events import Events, id_column, read_events, refuse_repeats, refuse_totals
from outof.analyses.losses.options import Layer, LossesOptions
from outof.analyses.pipeline import run
from outof.checks import FloatArray, Integers
from outof.data.aggregate.aggregates import Aggregates, number_groups
from outof.data.aggregate.results import refuse_clashes
from outof.data.engines.lazy import Request
from outof.data.frames import select, take
from outof.data.options import DateOrder, DecimalMark, Period, Selection
from outof.data.rows import Rows
from outof.data.sizes import EXPOSURE
from outof.data.sources import Source
from outof.errors import InputError
from outof.inference.losses.exceedance import LARGEST_FREQUENCY, Curves, loss_curves
from outof.options import documented
from outof.wording import option, quoted

Table = TypeVar("Table")
OUTPUTS = ("return_period", *Curves._fields, "annual_mean")


@documented(LossesOptions)
def losses(
    table: Table,
    *,
    frequency: str | float,
    mean: str,
    std: str | None = None,
    value: str | None = None,
    by: str | Sequence[str] | None = None,
    date: str | None = None,
    period: Period | None = None,
    date_order: DateOrder | None = None,
    return_periods: float | Sequence[float] | None = None,
    layer: Layer | Sequence[Layer] | None = None,
    cap: bool = False,
    drop: Selection = None,
    keep: Selection = None,
    allow_totals: bool = False,
    allow_repeats: bool = False,
    skip_invalid: bool = False,
    merge_labels: str | Sequence[str] | None = None,
    decimal: DecimalMark | None = None,
) -> Table:
    """The losses that a year exceeds once in so many years, from a table with one row per event.

    A `layer` may also be a pair, such as `(50, 100)`, or a list of layers.

    Args:
        table: A pandas, Polars (eager or lazy), Arrow, DuckDB or Spark table, or a database's from `read`.

    Returns:
        The same kind of dataframe, sorted by its keys and `return_period`. `oep` is the loss that a year's
        largest event exceeds with the chance 1 / `return_period`, and `aep` the same for the year's sum.
        `oep_tvar` and `aep_tvar` are their means over the worst such share of years. `annual_mean` and, with
        a layer, its annual mean `layer_loss` are the same on each of a portfolio's rows. Several
        layers each have a column, such as `layer_loss_50xs100`.

    Raises:
        InputError: The input cannot be used. Anything less is a warning of the class `outof.Note`.
    """
    return run(LossesJob, LossesOptions, locals())


class LossesJob(Job[LossesOptions, tuple[Aggregates, Events, Integers]]):
    """A curve needs each event, so its sums are the portfolios, the events, and each one's portfolio."""

    def __init__(self, options: LossesOptions, source: Source) -> None:
        super().__init__(options, source)
        self.keys = self.together = options.with_period(*options.by)
        self.columns = {
            role: getattr(options, role)
            for role in options.named()
            if role not in ("by", "date", "merge_labels")
        }
        if options.frequency == options.mean:
            raise InputError(
                f"{option('frequency')} and {option('mean')} both name the column {quoted(options.mean)}. "
                "Give each its own."
            )
        refuse_clashes(source.name, self.keys, [*OUTPUTS, *options.covers()])
        self.ids = None if options.allow_repeats else id_column(source.names)
        numbers = [(name, EXPOSURE) for name in self.columns.values()]
        self.request = Request("rows", self.keys, numbers, others=[self.ids] if self.ids else [])

    def aggregate(self, rows: Rows) -> tuple[Aggregates, Events, Integers]:
        if not len(rows.frame):
            raise InputError(f"{self.name} has no rows. It needs one for each event.")
        events = read_events(rows, self.columns, self.options, is_part=self.is_part and bool(self.keys))
        portfolios = number_groups(rows.frame, self.keys)
        if self.ids:
            refuse_repeats(rows, self.ids, portfolios, events.used)
        if not self.options.allow_totals:
            refuse_totals(rows, events, portfolios, self.options)
        _refuse_too_frequent(rows, events, portfolios)
        return Aggregates(select(rows.frame, self.keys), {}).pooled(), events, portfolios

    def analyse(self, sums: tuple[Aggregates, Events, Integers]) -> Output:
        (groups, events, portfolios), periods = sums, np.array(self.options.return_periods)
        figures = _figures(events, portfolios, periods, self.options.covers())
        groups.note_look_alikes()
        repeated = np.repeat(np.arange(len(groups)), len(periods))
        return Output(take(groups.keys, repeated) if self.keys else groups.keys, figures)


def _refuse_too_frequent(rows: Rows, events: Events, portfolios: Integers) -> None:
    totals = np.bincount(portfolios, events.frequency)
    if totals.max() > LARGEST_FREQUENCY:
        where = rows.where(int(np.argmax(portfolios == totals.argmax())))
        raise InputError(
            f"{where}: the frequencies add up to {totals.max():,.0f} events a year, and at "
            f"most {LARGEST_FREQUENCY:,.0f} can be used. Check that {option('frequency')} holds events per "
            "year, and not return periods."
        )


def _figures(
    events: Events, portfolios: Integers, periods: FloatArray, covers: Mapping[str, tuple[float, float]]
) -> dict[str, FloatArray]:
    """The result's columns. A portfolio whose every row was set aside has no figures."""
    sizes = np.bincount(portfolios)
    members: Sequence[slice | Integers] = [slice(None)]
    if len(sizes) > 1:
        members = np.split(np.argsort(portfolios, kind="stable"), np.cumsum(sizes)[:-1])
    names = [*OUTPUTS[1:], *covers]
    figures = np.full((len(names), len(sizes), len(periods)), np.nan)
    for at, chosen in enumerate(members):
        if events.used[chosen].any():
            loss, frequency = events.loss(chosen), events.frequency[chosen]
            figures[:4, at] = loss_curves(loss, frequency, periods)
            figures[4, at] = (frequency * events.mean[chosen]).sum()
            for row, (limit, start) in enumerate(covers.values(), 5):
                figures[row, at] = (frequency * loss.mean_after(start, limit)).sum()
    return {"return_period": np.tile(periods, len(sizes))} | {
        name: values.ravel() for name, values in zip(names, figures, strict=True)
    }
