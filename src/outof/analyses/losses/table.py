"""`losses`: from an event loss table to losses at return periods."""

from collections.abc import Sequence
from typing import Any, Literal

import numpy as np

from outof.analyses.losses.events import Events, id_column, read_events, refuse_repeats, refuse_totals
from outof.analyses.losses.options import as_frequency, as_layer, as_periods
from outof.analyses.remembering import remembered
from outof.checks import as_choice
from outof.data.aggregate.aggregates import Groups, number_groups, pool
from outof.data.clashes import refuse_clashes
from outof.data.clean.counts import Counts
from outof.data.clean.filters import Selection, as_labels
from outof.data.clean.labels import note_look_alikes
from outof.data.clean.numbers import DECIMAL_MARKS
from outof.data.clean.periods import DateOrder, Dating, Period
from outof.data.frames import column_names, hand_back, in_memory, in_spark, select, take, with_numbers
from outof.data.opening import Choosing, find_keys, open_table
from outof.data.series import to_arrow
from outof.data.sources import Rows, Source
from outof.errors import InputError
from outof.inference.losses.exceedance import LARGEST_FREQUENCY, Curves, loss_curves
from outof.wording import option, quoted

OUTPUTS = ("return_period", *Curves._fields, "annual_mean", "layer_loss")


@remembered
def losses(
    table: Any,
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
    layer: str | tuple[float, float] | None = None,
    cap: bool = False,
    drop: Selection = None,
    keep: Selection = None,
    allow_totals: bool = False,
    allow_repeats: bool = False,
    skip_invalid: bool = False,
    decimal: Literal[".", ","] | None = None,
) -> Any:
    """The losses that a year exceeds once in so many years, from a table with one row per event.

    Args:
        table: A pandas, Polars (eager or lazy), Arrow, DuckDB or Spark table, or a database's from `read`.
        frequency: The column of how often a year each event happens, or one number for them all.
        mean: The column of each event's mean loss.
        std: The column of its standard deviation. Without it, or where it is 0, the loss is fixed.
        value: The column of the most that the event can destroy. The loss is that times a Beta. Without
            it, a loss with a deviation has no limit, and follows a Gamma.
        by: The column or columns that name a portfolio.
        date: A column of dates, such as those of valuations. Each `period` is a portfolio of its own. These
            and `date_order` are as in `rates`.
        return_periods: Years, above 1 and up to a million. Left out, ten from 2 to 1,000.
        layer: A cover of each event's loss, as `"50 xs 100"` or `(50, 100)`: up to 50, in excess of 100.
        cap: Lower a deviation that no Beta has to the largest possible, instead of refusing it.
        drop: Rows to leave out, as `{column: label}` or `{column: [labels]}`.
        keep: The only rows to use, in the same form.
        allow_totals: Accept a last row that looks like the total of the others.
        allow_repeats: Take rows of a portfolio that share an `EventId` for separate events.
        skip_invalid: Set rows with blank or impossible numbers aside, instead of refusing them.
        decimal: The decimal mark of numbers held as text, for a column that fits both.

    Returns:
        The same kind of dataframe, sorted by its keys and `return_period`. `oep` is the loss that a year's
        largest event exceeds with the chance 1 / `return_period`, and `aep` the same for the year's sum.
        `oep_tvar` and `aep_tvar` are their means over the worst such share of years. `annual_mean` and, with
        a layer, its annual mean `layer_loss` are the same on each of a portfolio's rows.

    Raises:
        InputError: The input cannot be used. Anything less is a warning of the class `outof.Note`.
    """
    if decimal is not None:
        as_choice("decimal", decimal, DECIMAL_MARKS)
    periods, cover = as_periods(return_periods), as_layer(layer, decimal)
    for_all = None if isinstance(frequency, str) else as_frequency(frequency)
    named = {"frequency": frequency if for_all is None else None, "mean": mean, "std": std, "value": value}
    roles = {role: name for role, name in named.items() if name is not None or role == "mean"}
    dating = Dating(date, period, date_order)
    choosing = Choosing(drop=as_labels("drop", drop), keep=as_labels("keep", keep), dating=dating)
    source = open_table(table, choosing, [*dating.keys(by), *roles.values()])
    keys = find_keys(source, dating.keys(by))
    columns = {role: find_keys(source, [name])[0] for role, name in roles.items()}
    if columns.get("frequency") == columns["mean"]:
        raise InputError(
            f"{option('frequency')} and {option('mean')} both name the column {quoted(columns['mean'])}. "
            "Give each its own."
        )
    refuse_clashes(source, keys, OUTPUTS)
    ids = None if allow_repeats else id_column(column_names(source.frame))
    needed = list(dict.fromkeys([*keys, *columns.values(), *([ids] if ids else [])]))

    def curves(source: Source, decimal: str | None, is_part: bool) -> Any:
        rows = Rows(source, in_memory(source.frame), keys)
        if not len(rows.frame):
            raise InputError(f"{source.name} has no rows. It needs one for each event.")

        events = read_events(
            rows, columns, for_all, decimal, cap=cap, skip_invalid=skip_invalid, is_part=is_part
        )
        portfolios = number_groups(rows.frame, keys)
        if ids:
            refuse_repeats(rows, ids, portfolios, events.used)
        if not allow_totals:
            refuse_totals(rows, events, portfolios)
        _refuse_too_frequent(rows, events, portfolios)
        figures = _figures(events, portfolios, periods, cover)
        labels = pool(Groups(select(rows.frame, keys), Counts(*[events.used] * 3))).keys
        for key in labels.iter_columns():
            note_look_alikes(key.name, to_arrow(key), all_distinct=len(keys) == 1)
        if keys:
            labels = take(labels, np.repeat(np.arange(len(labels)), len(periods)))
        return hand_back(with_numbers(labels, figures), source.frame, {key: key for key in keys})

    source = source.narrowed(needed)
    if in_spark(source.frame):
        from outof.analyses.spark.rows import key_by_key
        from outof.analyses.spark.settling import decimal_mark

        numbers = {name: (name, False) for name in columns.values()}
        mark = decimal or decimal_mark(source, source.frame.to_native(), numbers)
        return key_by_key(source, lambda part: curves(part, mark, bool(keys)), keys)
    return curves(source, decimal, False)


def _refuse_too_frequent(rows: Rows, events: Events, portfolios: Any) -> None:
    totals = np.bincount(portfolios, events.frequency)
    if totals.max() > LARGEST_FREQUENCY:
        where = f", where {rows.labels(int(np.argmax(portfolios == totals.argmax())))}" if rows.keys else ""
        raise InputError(
            f"{rows.source.name}{where}: the frequencies add up to {totals.max():,.0f} events a year, and at "
            f"most {LARGEST_FREQUENCY:,.0f} can be used. Check that {option('frequency')} holds events per "
            "year, and not return periods."
        )


def _figures(
    events: Events, portfolios: Any, periods: Any, cover: tuple[float, float] | None
) -> dict[str, Any]:
    """The result's columns. A portfolio whose every row was set aside has no figures."""
    sizes = np.bincount(portfolios)
    members: Any = [slice(None)]
    if len(sizes) > 1:
        members = np.split(np.argsort(portfolios, kind="stable"), np.cumsum(sizes)[:-1])
    names = OUTPUTS[1:] if cover else OUTPUTS[1:-1]
    figures = np.full((len(names), len(sizes), len(periods)), np.nan)
    for at, chosen in enumerate(members):
        if events.used[chosen].any():
            loss, frequency = events.loss(chosen), events.frequency[chosen]
            figures[:4, at] = loss_curves(loss, frequency, periods)
            figures[4, at] = (frequency * events.mean[chosen]).sum()
            if cover:
                figures[5, at] = (frequency * loss.mean_after(cover[1], cover[0])).sum()
    return {"return_period": np.tile(periods, len(sizes))} | {
        name: values.ravel() for name, values in zip(names, figures, strict=True)
    }
