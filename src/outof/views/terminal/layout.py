"""Columns of text, fitted to a terminal's width and printed."""

import textwrap
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import groupby

from rich.cells import cell_len
from rich.console import Console
from rich.table import Table
from rich.text import Text

from outof.views.columns import ESSENTIAL, Column
from outof.views.summary import Line

GAP = 2
# Before any figure is given up, the keys are squeezed to this share of the width, or each to `_ROOMY_KEY`.
# Before a key is given up, they are squeezed to `_NARROWEST_KEY`.
_KEYS_SHARE, _ROOMY_KEY, _NARROWEST_KEY = 1 / 3, 12, 8
# A title of figures that is longer than this takes two lines.
_LONGEST_TITLE = 12


@dataclass(slots=True, eq=False)
class TextColumn:
    title: str
    cells: list[str]
    spare: int = ESSENTIAL
    is_key: bool = False
    is_number: bool = False
    width: int = 0

    @classmethod
    def of(cls, column: Column, cells: list[str]) -> "TextColumn":
        is_number = column.values is not None and not column.is_key
        if is_number:
            # The limits of intervals are put in line.
            parts = [cell.partition(" to ") for cell in cells]
            longest = max(len(upper) for _, _, upper in parts)
            cells = [f"{lower}{to}{upper:>{longest if to else 0}}" for lower, to, upper in parts]
        return cls(column.title, cells, column.spare, column.is_key, is_number)

    def widest(self) -> int:
        """The width at which only the title is wrapped. A long name such as NUM_OF_DEATHS may be broken."""
        word = self._longest_word()
        return max([word if self.is_key else min(word, _LONGEST_TITLE), *map(cell_len, self.cells)])

    def _longest_word(self) -> int:
        words = self.title.split() if self.is_key else textwrap.wrap(self.title, 1, break_long_words=False)
        return max(map(cell_len, words), default=1)

    def roomy(self) -> int:
        """The width that it takes where there is room."""
        width, title = max(self.widest(), self._longest_word()), cell_len(self.title)
        if self.is_key or title <= _LONGEST_TITLE:
            return max(width, title)
        while len(textwrap.wrap(self.title, width)) > 2:
            width += 1
        return width

    def break_before(self, joint: str) -> None:
        self.cells = [
            cell if cell_len(cell) <= self.width else cell.replace(joint, f"\n   {joint}")
            for cell in self.cells
        ]


def table_width(columns: Sequence[TextColumn]) -> int:
    return sum(column.width + GAP for column in columns) - GAP


def fit(columns: list[TextColumn], width: int) -> list[str]:
    """Set the widths, and remove columns until the rest fit. Returns the titles of those removed."""
    given, widest = list(columns), {column: column.widest() for column in columns}

    def is_crowded(key_width: int) -> bool:
        needs = (min(widest[column], key_width) if column.is_key else widest[column] for column in columns)
        return sum(need + GAP for need in needs) - GAP > width

    lasting = sum(column.is_key and column.spare == ESSENTIAL for column in columns)
    roomy = max(int(_KEYS_SHARE * width) // max(lasting, 1), _ROOMY_KEY)
    while is_crowded(roomy) and (last := max(reversed(columns), key=lambda column: column.spare)).spare:
        # Figures that are as readily given up go together, as a count says little without its total.
        alike = [last] if last.is_key else [c for c in columns if c.spare == last.spare and not c.is_key]
        columns[:] = [column for column in columns if column not in alike]
    while is_crowded(_NARROWEST_KEY) and len(keys := [column for column in columns if column.is_key]) > 1:
        columns.remove(keys[-1])

    def narrow(floor: Callable[[TextColumn], int]) -> None:
        while table_width(columns) > width and (wide := [c for c in columns if c.width > floor(c)]):
            max(wide, key=lambda column: column.width).width -= 1

    for column in columns:
        column.width = column.roomy()
    narrow(widest.__getitem__)
    narrow(lambda column: _NARROWEST_KEY if column.is_key else widest[column])
    narrow(lambda column: _NARROWEST_KEY)
    return [column.title for column in given if column not in columns]


def print_rows(console: Console, columns: Sequence[TextColumn], lines: Sequence[Line | str]) -> None:
    """A long label is wrapped. Cut short, two labels could look the same."""
    rows, has_titles = zip(*(column.cells for column in columns), strict=True), True
    # A line of text spans the columns, so the rows on each side of it are tables of their own.
    for _, run in groupby(lines, type):
        # The gaps are columns, since older versions of Rich count padding at the edges that they do not draw.
        table = Table(box=None, padding=0, show_header=has_titles)
        for at, column in enumerate(columns):
            if at:
                table.add_column(width=GAP)
            table.add_column(
                column.title if column.is_key else textwrap.fill(column.title, column.width),
                width=column.width,
                justify="right" if column.is_number else "left",
                overflow="fold",
            )
        for line in run:
            if isinstance(line, str):
                console.print(line, style="dim")
            else:
                cells = [part for cell in next(rows) for part in (None, Text(cell))]
                table.add_row(*cells[1:], style="dim" if line.lead else None)
        for segments in console.render_lines(table, pad=False) if table.rows else ():
            text = Text.assemble(*((segment.text, segment.style or "") for segment in segments))
            text.rstrip()
            console.print(text, soft_wrap=True)
            has_titles = False
