"""Loss curves drawn for a person: for each portfolio its annual figures, then a line per return period."""

import math
from collections.abc import Callable, Sequence

import pyarrow as pa
import pyarrow.compute as pc
from rich.console import Console

from outof.cli.terminal_columns import Column
from outof.cli.terminal_table import (
    MOST_ROWS,
    label_columns,
    new_console,
    print_table,
    table_width,
)
from outof.inference.losses.exceedance import Curves
from outof.wording import counted

# The curves are right to about this many digits.
_DIGITS = 4


def show_losses(result: pa.Table, layer: tuple[float, float] | None) -> None:
    console = new_console()
    keys = result.column_names[: result.column_names.index("return_period")]
    periods = pc.count_distinct(result["return_period"]).as_py()
    portfolios = len(result) // periods
    shown = min(portfolios, max(MOST_ROWS // periods, 1))
    for at in range(shown):
        rows = result.slice(at * periods, periods)
        if keys:
            labels = label_columns(rows[:1], keys)
            console.print(", ".join(f"{label.title}: {label.cells[0]}" for label in labels), style="bold")
        _show_portfolio(console, rows, layer)
        console.print()
    console.print("oep: a year's largest event. aep: the sum of its events.", style="dim")
    console.print("tvar: the mean of the years that are at least so bad.", style="dim")
    if shown < portfolios:
        more = counted(portfolios - shown, "more portfolio")
        console.print(f"Not shown: {more}. For all {len(result):,} rows, add -o losses.csv", style="dim")


def _show_portfolio(console: Console, rows: pa.Table, layer: tuple[float, float] | None) -> None:
    values = rows.to_pydict()
    mean = values["annual_mean"][0]
    if mean is None:
        console.print("Every row was set aside.")
        return
    console.print(f"Annual mean: {_rounder([mean], 7)(mean)}")
    if layer:
        limit, cost = f"{layer[0]:,.15g}" if math.isfinite(layer[0]) else "unlimited", values["layer_loss"][0]
        console.print(f"Layer {limit} xs {layer[1]:,.15g}: {_rounder([cost], 7)(cost)} a year")
    columns = [Column("years", [f"{period:,.7g}" for period in values["return_period"]])]
    columns += [
        Column(name, list(map(_rounder(values[name], _DIGITS), values[name]))) for name in Curves._fields
    ]
    # On a narrow terminal the tail means go below the losses.
    for part in (
        [columns] if table_width(columns) <= console.width else [columns[:3], columns[:1] + columns[3:]]
    ):
        print_table(console, part)


def _rounder(amounts: Sequence[float], digits: int) -> Callable[[float], str]:
    """Shows amounts to at least so many digits, with their points in line as far as is sensible."""

    def places(amount: float) -> int:
        return digits - 1 - math.floor(math.log10(amount)) if amount > 0 else 0

    if len(amounts) == 1:
        return lambda amount: f"{round(amount, max(places(amount), 0)):,.15g}"
    decimals = max(min(max(map(places, amounts)), places(max(amounts)) + 3), 0)

    def show(amount: float) -> str:
        rounded = round(amount, decimals or min(places(amount), 0))
        return f"{rounded:,.{decimals}f}" if rounded or not amount else f"{amount:.2g}"

    return show
