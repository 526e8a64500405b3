"""Shares drawn for a person: a line for each category of each group, or the groups from best to worst."""

import math
from typing import Any

import narwhals as nw
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from outof.cli.terminal_columns import Column, amounts, fixed, limit_cells, widths
from outof.cli.terminal_table import (
    MOST_ROWS,
    bars_in_room,
    fit,
    label_columns,
    more_rows,
    new_console,
    print_footer,
    print_table,
)
from outof.data.frames import take
from outof.data.sizes import TOTAL
from outof.views.formatting import interval_title, scale_for

_BEST, _WORST = 20, 5


def show_shares(result: pa.Table, level: float, *, has_keys: bool) -> None:
    console = new_console()
    names = result.column_names
    rated = "rating_lower" in names[names.index("total") :]
    rows, head = _best_and_worst(result) if rated else _first_groups(result)
    shown = take(nw.from_native(result), rows).to_native()
    labels = label_columns(shown, names[: names.index("total" if rated else "category")])
    values = shown.select(range(len(labels), len(names))).to_pydict()
    numbers = _ratings(values, level) if rated else _shares(shown, values, level)
    left_out = fit(labels, numbers, console.width, has_keys=has_keys)
    columns = [numbers[0], *labels, *numbers[1:]] if rated else labels + numbers
    if not rated:
        columns += bars_in_room(values, scale_for(TOTAL, [], []), columns, console.width)
    hidden = len(result) - len(rows)
    print_table(console, columns, more_rows(hidden), head)
    if rated:
        console.print("Ranks follow the lower limit.", style="dim")
    print_footer(console, len(result), hidden, left_out, "shares.csv")


def _best_and_worst(result: pa.Table) -> tuple[Any, int]:
    order = np.argsort(result["rank"].fill_null(len(result) + 1).to_numpy(), kind="stable")
    return (order if len(order) <= MOST_ROWS else np.append(order[:_BEST], order[-_WORST:])), _BEST


def _first_groups(result: pa.Table) -> tuple[Any, int]:
    size = max(pc.count_distinct(result["category"]).as_py(), 1)
    head = min(MOST_ROWS // size * size or MOST_ROWS, len(result))
    return np.arange(head), head


def _counts(values: dict[str, Any], *names: str) -> list[Column]:
    return [Column(name, amounts(values[name])) for name in (*names, *["missing"] * any(values["missing"]))]


def _shares(shown: pa.Table, values: dict[str, Any], level: float) -> list[Column]:
    scale = scale_for(TOTAL, [], widths(values))
    observed, mean, lower, upper = (
        list(map(scale.show, values[name])) for name in ("observed", "mean", "lower", "upper")
    )
    (category,) = label_columns(shown, ["category"])
    category.width = min(category.width, 24)
    return [
        category,
        *_counts(values, "count", "total"),
        Column("observed", observed, spare=1),
        Column("mean", mean),
        Column(interval_title(level), limit_cells(lower, upper, "both")),
    ]


def _ratings(values: dict[str, Any], level: float) -> list[Column]:
    narrowest = min(filter(None, widths(values, "rating_")), default=1)
    decimals = min(max(math.ceil(-math.log10(narrowest) + 0.5), 1), 6)
    observed, rating, lower, upper = (
        fixed(values[name], decimals) for name in ("observed", "rating", "rating_lower", "rating_upper")
    )
    return [
        Column("rank", fixed(values["rank"], 0)),
        *_counts(values, "total"),
        Column("observed", observed, spare=1),
        Column("rating", rating),
        Column(interval_title(level), limit_cells(lower, upper, "both")),
    ]
