"""A summary on a terminal: the answer, a brief listing of the rows, and how to get the rest."""

import numpy as np
import pyarrow as pa
from rich.console import Console

from outof.data.arrays import as_text, contiguous
from outof.views.columns import DETAIL
from outof.views.formatting import and_list
from outof.views.summary import Line, Listing, Summary
from outof.views.terminal.bars import NARROWEST_BARS, glyphs, interval_bars, sparklines
from outof.views.terminal.layout import GAP, TextColumn, fit, print_rows, table_width
from outof.wording import counted, printable

_PUNCTUATION, _BARS_SPARE = "“”·…", 4


def show(summary: Summary, *, is_written: bool = False) -> None:
    """`is_written` says that the whole table has gone to a file already."""
    # Users' text is never read as markup.
    console, listing = Console(markup=False, emoji=False, highlight=False), summary.listing()
    spelling = str.maketrans(_PUNCTUATION, "".join(glyphs(_PUNCTUATION, '""/~')))

    def say(text: str, style: str = "") -> None:
        if text.strip():
            console.print(printable(text.strip()).translate(spelling), style=style)

    # The console holds its text until the end of this block, so that no message lands in the middle of it.
    with console:
        say(summary.subject)
        say(summary.headline, "bold")
        say(summary.answer.meaning)
        for warning in summary.warnings:
            say(" ".join(warning), "bold")
        console.print()
        footer = _print_table(console, summary, listing, is_written)
        if listing.sentences or listing.captions or footer:
            console.print()
        for sentence in listing.sentences:
            say(sentence)
        for caption in (*listing.captions, *footer):
            say(caption, "dim")


def _print_table(console: Console, summary: Summary, listing: Listing, is_written: bool) -> list[str]:
    """Returns the sentences on what was not shown."""
    result, lines = summary.result, [line for line in listing.lines if isinstance(line, Line)]
    rows = np.array([line.row for line in lines], np.int64)
    filled = [(column, cells) for column, cells in summary.cells(rows) if column.title not in listing.implied]
    columns = [TextColumn.of(column, cells) for column, cells in filled if column.spare < DETAIL]
    keys = [column for column in columns if column.is_key]
    if keys:
        keys[-1].cells = [line.lead + cell for line, cell in zip(lines, keys[-1].cells, strict=True)]
    trends = sparklines(listing.trends(rows)) if listing.trends else []
    columns += trends
    # Bars take whatever room is left, but those that show a test are worth more than the lesser figures.
    reserved = TextColumn("", [" " * NARROWEST_BARS], _BARS_SPARE)
    columns += [reserved] * bool(listing.reference_name)
    left_out = [title for title in fit(columns, console.width) if title]
    columns, footer = [column for column in columns if column is not reserved], []
    is_whole = len(rows) == len(result) and len(columns) == len(filled) + len(trends)
    for key in keys if listing.joint else ():
        key.break_before(listing.joint)
    if listing.bars and result.known[rows].any():
        figures = listing.figures(result, rows)
        room = console.width - table_width(columns) - GAP
        columns += (bars := interval_bars(figures, listing.scale or result.scale, room))
        if bars and listing.reference_name:
            footer.append(
                f"A bar is the {result.interval_title}, and its upright mark is {listing.reference_name}."
            )
    print_rows(console, columns, listing.lines)
    if left_out:
        footer.append(f"No room for the column{'s' * (len(left_out) > 1)} {and_list(left_out, 4)}.")
    whole = f"{counted(len(result), 'row')}. For the whole table, add -o {summary.name}.csv"
    return footer if is_whole or is_written else [*footer, whole]


def with_printable_text(table: pa.Table) -> pa.Table:
    """The table as text in which nothing can drive a terminal."""
    texts = (as_text(contiguous(column)).to_pylist() for column in table.columns)
    columns = [pa.array([printable(cell or "") for cell in cells], pa.large_string()) for cells in texts]
    return pa.table(columns, [printable(name) for name in table.column_names])
