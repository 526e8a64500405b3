"""A table of rates drawn for a person: rounded rates, a bar for each interval, the ends of a long one."""

import math
from collections.abc import Callable, Mapping, Sequence
from itertools import zip_longest
from typing import Any

import narwhals as nw
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from rich.cells import cell_len
from rich.console import Console
from rich.text import Text

from outof.cli.figures import Scale, can_draw, scale_for
from outof.cli.terminal_columns import Column, number_columns
from outof.tables.arrays import as_text, contiguous
from outof.tables.engines import take
from outof.tables.estimates import Estimating
from outof.tables.wording import counted, listed, printable, quoted

MOST_ROWS, _ROWS_AT_EACH_END = 40, 10
_GAP = 2
# A key is squeezed before it is left out. Other columns, carried over from the input, are the first to go.
_NARROWEST_KEY, _NARROWEST_OTHER = 8, 24
_ROOMY_KEY, _LONGEST_LABEL = 18, 200
_NARROWEST_BAR, _WIDEST_BAR = 8, 24


def with_printable_text(table: pa.Table) -> pa.Table:
    """The table as text in which nothing can drive a terminal."""
    columns = [pa.array(_printable_cells(column), pa.large_string()) for column in table.columns]
    return pa.table(columns, [printable(name) for name in table.column_names])


def _printable_cells(column: pa.ChunkedArray) -> list[str]:
    return [printable(cell or "") for cell in as_text(contiguous(column)).to_pylist()]


def show_rates(result: pa.Table, estimating: Estimating, *, has_keys: bool, unit: str | None) -> None:
    console = Console(markup=False, emoji=False, highlight=False)
    first_number = result.column_names.index("count")
    order, flagged = _order(result.select(range(first_number, result.num_columns)))
    head = min(max(flagged, _ROWS_AT_EACH_END), MOST_ROWS - _ROWS_AT_EACH_END)
    hidden = len(result) - head - _ROWS_AT_EACH_END if len(result) > MOST_ROWS else 0
    rows = np.append(order[:head], order[-_ROWS_AT_EACH_END:]) if hidden else order
    shown = take(nw.from_native(result), rows).to_native()
    labels = label_columns(shown, result.column_names[:first_number])
    values = shown.select(range(first_number, result.num_columns)).to_pydict()
    scale = _scale(values, estimating)
    numbers = number_columns(values, estimating, scale)
    left_out = fit(labels, numbers, console.width, has_keys=has_keys)
    columns = labels + numbers
    room = console.width - table_width(columns) - _GAP
    if room >= _NARROWEST_BAR and any(upper is not None for upper in values["upper"]):
        columns.append(interval_bars(values, scale, min(room, _WIDEST_BAR)))

    print_row(console, columns, [column.title for column in columns], "bold")
    for row in range(len(shown)):
        if hidden and row == head:
            more_flags = f", {flagged - head:,} of them flagged" if flagged > head else ""
            console.print(f"... {counted(hidden, 'more row')}{more_flags} ...", style="dim")
        print_row(console, columns, [column.cells[row] for column in columns])
    if unit is not None:
        console.print(f"Rates are events per {scale.per:,.0f} of {quoted(unit)}.", style="dim")
    if estimating.method != "equal-tailed":
        console.print(f"Limits are by the {estimating.method} method.", style="dim")
    if left_out:
        console.print(f"No room for {listed(left_out, len(left_out), most=4)}.", style="dim")
    if hidden or left_out:
        console.print(f"{counted(len(result), 'row')}. For the whole table, add -o rates.csv", style="dim")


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


def label_columns(table: pa.Table, names: Sequence[str]) -> list[Column]:
    return [
        Column(printable(name), list(map(shown_label, _printable_cells(table[name]))), is_label=True)
        for name in names
    ]


def shown_label(cell: str) -> str:
    return cell[:_LONGEST_LABEL] + "..." if len(cell) > _LONGEST_LABEL else cell or "(blank)"


def _scale(values: Mapping[str, Sequence[Any]], estimating: Estimating) -> Scale:
    # A one-sided interval, or Wald's at a count of 0, says little about the digits that matter.
    widths = [4 * std for std in values["std"] if std is not None]
    return scale_for(estimating.size, [mean for mean in values["mean"] if mean is not None], widths)


def table_width(columns: Sequence[Column]) -> int:
    return sum(column.width + _GAP for column in columns) - _GAP


def fit(labels: list[Column], numbers: list[Column], width: int, *, has_keys: bool) -> list[str]:
    """Narrow or remove columns until the rest fit. Returns the titles of those left out."""
    spared = _spare(labels if has_keys else labels[:1], numbers, width)
    return _squeeze(labels, numbers, width, _NARROWEST_KEY if has_keys else _NARROWEST_OTHER) + spared


def _widest_cell(column: Column) -> int:
    return max(map(cell_len, [*column.title.split(), *column.cells]), default=1)


def _spare(labels: Sequence[Column], numbers: list[Column], width: int) -> list[str]:
    """Give up the figures that matter least, while they crowd the labels. Returns their titles."""
    wanted = sum(min(_widest_cell(label), _ROOMY_KEY) + _GAP for label in labels)
    spared = []
    while (
        wanted + table_width(numbers) > width
        and (last := max(numbers, key=lambda column: column.spare)).spare
    ):
        numbers.remove(last)
        spared.append(last.title if last.title[0].isalpha() else "the rate's limits")
    return spared[::-1]


def _squeeze(labels: list[Column], numbers: list[Column], width: int, narrowest: int) -> list[str]:
    """Make the columns fit, giving up the least first. Returns the titles of those left out."""

    def narrow(floor_of: Callable[[Column], int]) -> None:
        while table_width(labels + numbers) > width and (
            wide := [c for c in labels if c.width > floor_of(c)]
        ):
            max(wide, key=lambda column: column.width).width -= 1

    left_out: list[str] = []
    tightest = table_width(numbers)
    for at, column in enumerate(labels):
        tightest += min(_widest_cell(column), narrowest) + _GAP
        if tightest > width and at:
            left_out = [column.title for column in labels[at:]]
            del labels[at:]
            break
    narrow(_widest_cell)
    narrow(lambda column: _NARROWEST_KEY)
    return left_out


def interval_bars(values: Mapping[str, Sequence[Any]], scale: Scale, width: int) -> Column:
    """Each interval as a line with a dot at the mean, on one scale that holds 0.

    Wald's limits may lie below 0, and need not hold the mean. An interval without end runs off in an arrow.
    """
    rows = list(zip(values["lower"], values["mean"], values["upper"], strict=True))
    finite = [rate for row in rows for rate in row if rate is not None and math.isfinite(rate)]
    bottom, top = min(0, *finite), max(finite) or 1
    if math.inf in values["upper"]:
        top *= 1.25  # Leaves room for the arrows.
    line, dot, arrow = "─●→" if can_draw() else "-o>"
    bars = []
    for row in rows:
        cells = [" "] * width
        if None not in row:
            start, middle, end = (
                int(min((rate - bottom) / (top - bottom) * width, width - 1)) for rate in row
            )
            cells[start : end + 1] = line * (end + 1 - start)
            if math.isinf(row[2]):
                cells[end] = arrow
            cells[middle] = dot
        bars.append("".join(cells))
    first, last = scale.tick(bottom, 2) if bottom else "0", scale.tick(top, 3)
    title = first + last.rjust(width - len(first)) if len(first + last) < width else ""
    return Column(title, bars, is_label=True)


def print_row(console: Console, columns: Sequence[Column], cells: Sequence[str], style: str = "") -> None:
    """One row, on several lines if a label needs them: cut short, two labels could look the same."""
    wrapped = [Text(cell).wrap(console, column.width) for column, cell in zip(columns, cells, strict=True)]
    for parts in zip_longest(*wrapped):
        texts = [part or Text() for part in parts]
        for column, text in zip(columns, texts, strict=True):
            text.align("left" if column.is_label else "right", column.width)
        line = Text(" " * _GAP).join(texts)
        line.rstrip()
        console.print(line, style=style, soft_wrap=True)
