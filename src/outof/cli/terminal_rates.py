"""Rates drawn for a person: rounded, with a bar for each interval, and only the ends of a long table."""

from typing import Any

import narwhals as nw
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from outof.analyses.rates.estimates import Estimating
from outof.cli.terminal_columns import Column, Values, amounts, chances, fixed, limit_cells, significance
from outof.cli.terminal_table import (
    MOST_ROWS,
    bars_in_room,
    fit,
    label_columns,
    more_rows,
    new_console,
    print_footer,
    print_table,
    print_unit,
)
from outof.data.frames import take
from outof.views.formatting import Scale, count_range, interval_title, scale_for

_ROWS_AT_EACH_END = 10


def show_rates(result: pa.Table, estimating: Estimating, *, has_keys: bool, unit: str | None) -> None:
    console = new_console()
    first_number = result.column_names.index("count")
    order, flagged = _order(result.select(range(first_number, result.num_columns)))
    head = min(max(flagged, _ROWS_AT_EACH_END), MOST_ROWS - _ROWS_AT_EACH_END)
    hidden = len(result) - head - _ROWS_AT_EACH_END if len(result) > MOST_ROWS else 0
    rows = np.append(order[:head], order[-_ROWS_AT_EACH_END:]) if hidden else order
    shown = take(nw.from_native(result), rows).to_native()
    labels = label_columns(shown, result.column_names[:first_number])
    values = shown.select(range(first_number, result.num_columns)).to_pydict()
    scale = _scale(values, estimating)
    numbers = _number_columns(values, estimating, scale)
    left_out = fit(labels, numbers, console.width, has_keys=has_keys)
    columns = labels + numbers
    columns += bars_in_room(values, scale, columns, console.width)

    more_flags = f", {flagged - head:,} of them flagged" if hidden and flagged > head else ""
    print_table(console, columns, more_rows(hidden) + more_flags, head)
    print_unit(console, scale, unit)
    if estimating.method != "equal-tailed":
        console.print(f"Limits are by the {estimating.method} method.", style="dim")
    print_footer(console, len(result), hidden, left_out, "rates.csv")


def _order(numbers: pa.Table) -> tuple[Any, int]:
    """The rows' order, and how many are flagged. Flags lead, the surest first; then any ranks."""
    order, flagged = np.arange(len(numbers)), 0
    if "rank" in numbers.column_names:
        order = np.argsort(numbers["rank"].fill_null(len(order) + 1).to_numpy(), kind="stable")
    if "flag" in numbers.column_names:
        marked = np.flatnonzero(numbers["flag"].is_valid().to_numpy())
        below = pc.equal(numbers["flag"].take(marked), "below").to_numpy()
        first = marked[np.lexsort((numbers["p_value"].take(marked).to_numpy(), below))]
        order, flagged = np.append(first, order[~np.isin(order, marked)]), len(marked)
    return order, flagged


def _scale(values: Values, estimating: Estimating) -> Scale:
    # A one-sided interval, or Wald's at a count of 0, says little about the digits that matter.
    widths = [4 * std for std in values["std"] if std is not None]
    return scale_for(estimating.size, [mean for mean in values["mean"] if mean is not None], widths)


def _number_columns(values: Values, estimating: Estimating, scale: Scale) -> list[Column]:
    size, side, has_ratio = estimating.size.name, estimating.side, "ratio" in values
    title = interval_title(estimating.level, side)
    is_wide = not {"flag", "rank", "effective_count"}.isdisjoint(values)
    shown = {name: list(map(scale.show, values[name])) for name in ("observed", "mean", "lower", "upper")}
    counts = ("count", size, "missing") if any(values["missing"]) else ("count", size)
    columns = [Column(name, amounts(values[name])) for name in counts]
    if "effective_count" in values:
        columns.append(Column("effective", amounts(values[f"effective_{size}"]), spare=2))
    columns += [
        Column("observed", shown["observed"], spare=4 * is_wide),
        Column("mean", shown["mean"], spare=3 * has_ratio),
        Column(title, limit_cells(shown["lower"], shown["upper"], side), spare=7 * has_ratio),
    ]
    if has_ratio:
        ratio, *limits = (fixed(values[name], 2) for name in ("ratio", "ratio_lower", "ratio_upper"))
        columns.append(Column("expected", fixed(values["expected"], 1), spare=2))
        columns += [Column("ratio", ratio), Column(title, limit_cells(limits[0], limits[1], side))]
    if "rank" in values:
        rank, *limits = (fixed(values[name], 0) for name in ("rank", "rank_lower", "rank_upper"))
        columns += [
            Column("rank", rank),
            Column("rank range", limit_cells(limits[0], limits[1], "both"), spare=1),
        ]
    if "p_above" in values:
        columns.append(Column("p_above", chances(values["p_above"]), spare=6))
    if "flag" in values:
        columns.append(Column("q_value", list(map(significance, values["q_value"])), spare=5))
        columns.append(Column("flag", [flag or "" for flag in values["flag"]], is_label=True))
    if "next_lower" in values:
        pairs = zip(values["next_lower"], values["next_upper"], strict=True)
        columns.append(Column("next count", [count_range(lower, upper, side) for lower, upper in pairs]))
    return columns
