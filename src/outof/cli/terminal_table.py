"""Any table on a terminal: fitted to its width, with bars where there is room, and the lines below it."""

import math
from collections.abc import Callable, Sequence
from itertools import zip_longest

import pyarrow as pa
from rich.cells import cell_len
from rich.console import Console
from rich.text import Text

from outof.cli.glyphs import glyphs
from outof.cli.terminal_columns import Column, Values
from outof.data.arrays import as_text, contiguous
from outof.views.formatting import Scale
from outof.wording import counted, listed, printable, quoted

MOST_ROWS = 40
_GAP = 2
# A key is squeezed before it is left out. Other columns, carried over from the input, are the first to go.
_NARROWEST_KEY, _NARROWEST_OTHER = 8, 24
_ROOMY_KEY, _LONGEST_LABEL = 18, 200
_NARROWEST_BAR, _WIDEST_BAR = 8, 24


def new_console() -> Console:
    """One that leaves the user's text as it is."""
    return Console(markup=False, emoji=False, highlight=False)


def with_printable_text(table: pa.Table) -> pa.Table:
    """The table as text in which nothing can drive a terminal."""
    columns = [pa.array(_printable_cells(column), pa.large_string()) for column in table.columns]
    return pa.table(columns, [printable(name) for name in table.column_names])


def _printable_cells(column: pa.ChunkedArray) -> list[str]:
    return [printable(cell or "") for cell in as_text(contiguous(column)).to_pylist()]


def label_columns(table: pa.Table, names: Sequence[str]) -> list[Column]:
    return [
        Column(printable(name), list(map(shown_label, _printable_cells(table[name]))), is_label=True)
        for name in names
    ]


def shown_label(cell: str) -> str:
    return cell[:_LONGEST_LABEL] + "..." if len(cell) > _LONGEST_LABEL else cell or "(blank)"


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


def bars_in_room(
    values: Values, scale: Scale, columns: Sequence[Column], width: int, narrowest: int = _NARROWEST_BAR
) -> list[Column]:
    """A column of bars, if there are intervals and the other columns leave room for one."""
    room = min(width - table_width(columns) - _GAP, _WIDEST_BAR)
    has_limits = any(upper is not None for upper in values["upper"])
    return [_interval_bars(values, scale, room)] if has_limits and room >= narrowest else []


def _interval_bars(values: Values, scale: Scale, width: int) -> Column:
    """Each interval as a line with a dot at the mean, on one scale that holds 0.

    Wald's limits may lie below 0, and need not hold the mean. An interval without end runs off in an arrow.
    """
    rows = list(zip(values["lower"], values["mean"], values["upper"], strict=True))
    finite = [rate for row in rows for rate in row if rate is not None and math.isfinite(rate)]
    bottom, top = min(0, *finite), max(finite) or 1
    if math.inf in values["upper"]:
        top *= 1.25  # Leaves room for the arrows.
    line, dot, arrow = glyphs("─●→", "-o>")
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


def print_table(console: Console, columns: Sequence[Column], gap: str = "", gap_after: int = 0) -> None:
    """The titles and the rows. `gap` says what is not shown after so many rows."""
    print_row(console, columns, [column.title for column in columns], "bold")
    for shown, cells in enumerate(zip(*(column.cells for column in columns), strict=True), 1):
        print_row(console, columns, cells)
        if gap and shown == gap_after:
            console.print(f"... {gap} ...", style="dim")


def more_rows(hidden: int) -> str:
    return counted(hidden, "more row") if hidden else ""


def print_unit(console: Console, scale: Scale, unit: str | None) -> None:
    """`unit` is the name of the input's column of exposures."""
    if unit is not None:
        console.print(f"Rates are events per {scale.per:,.0f} of {quoted(unit)}.", style="dim")


def no_room_for(left_out: Sequence[str]) -> str:
    return f"No room for {listed(left_out, len(left_out), most=4)}."


def print_footer(console: Console, rows: int, hidden: int, left_out: Sequence[str], name: str) -> None:
    """How to get the rows and columns that were not shown, in a file of this name."""
    if left_out:
        console.print(no_room_for(left_out), style="dim")
    if hidden or left_out:
        console.print(f"{counted(rows, 'row')}. For the whole table, add -o {name}", style="dim")
