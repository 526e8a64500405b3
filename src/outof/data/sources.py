"""A table of input, with what a message needs to point at one of its rows."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import narwhals as nw
import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from outof.checks import Integers, Mask
from outof.data.arrays import as_text
from outof.data.frames import Frame, LazyFrame, as_frame, select
from outof.data.series import to_arrow
from outof.wording import counted, quoted

_ROWS_SHOWN = 3


@dataclass(frozen=True, slots=True)
class Source:
    """A dataframe and its name. One read from a file can also say on which line each row stands."""

    frame: Frame | LazyFrame
    name: str
    # Where a row stands, as in "deaths.csv, row 12".
    place: Callable[[int], str] | None = None
    # Once rows have been filtered out: where each of the others stood.
    positions: Integers | None = None
    # For a stream, whose rows are not kept: given its frame, some rows' cells and how many to find, where the
    # first rows with such cells stand, each with the position of the row that it equals.
    search: Callable[[Any, pa.Table, int], list[tuple[int, str]]] | None = None
    # Whether a note is worth such a search, which may read the whole stream again. A refusal always is.
    searched_for_notes: bool = False

    def narrowed(self, names: Sequence[str]) -> "Source":
        """With only these columns. A search still sees all, to tell a row from those that were dropped."""
        narrow, search = replace(self, frame=select(self.frame, names)), self.search
        if search is None:
            return narrow
        return replace(narrow, search=lambda frame, cells, most: search(self.frame, cells, most))


def as_source(table: object, name: str) -> Source:
    return table if isinstance(table, Source) else Source(as_frame(table, name), name)


@dataclass(frozen=True, slots=True)
class Rows:
    """A source's rows in memory. Where its engine has pooled equal rows, `repeats` says how many each was."""

    source: Source
    frame: Frame
    keys: Sequence[str]
    repeats: Integers | None = None
    # The same, but also counting the rows that the engine has added up into one.
    members: Integers | None = None

    def column(self, name: str) -> pa.Array:
        return to_arrow(self.frame.get_column(name))

    @property
    def source_rows(self) -> int:
        """How many rows there were before any were pooled."""
        return len(self.frame) if self.members is None else int(self.members.sum())

    def how_many(self, chosen: Mask) -> int:
        """How many of the source's rows the chosen ones stand for."""
        return int(np.count_nonzero(chosen) if self.repeats is None else self.repeats[chosen].sum())

    def repeated(self, values: NDArray[Any]) -> NDArray[Any]:
        """What the rows add up to, each with all those that it stands for."""
        return values if self.repeats is None else values * self.repeats

    def cell(self, name: str, row: int, *, number: bool = False) -> str:
        """A cell as a message shows it."""
        text = as_text(self.column(name)[row : row + 1])[0].as_py()
        if text is None or not text.strip():
            return "blank"
        return quoted(text)[1:-1].strip() if number else quoted(text)

    def labels(self, row: int) -> str:
        return " and ".join(f"{quoted(key)} is {self.cell(key, row)}" for key in self.keys)

    def place(self, row: int) -> str:
        """Where a row is: by its line in a file, its position in a dataframe, or else its keys."""
        source = self.source
        position = row if source.positions is None else int(source.positions[row])
        if source.place:
            return source.place(position)
        if found := self._searched(np.array([row]), 1):
            return found[0][1]
        if self.repeats is None:
            return f"{source.name}, row {position} (counting from 0)"
        return f"{source.name}, where {self.labels(row)}" if self.keys else source.name

    def places(self, chosen: Mask, most: int) -> str:
        """Where the first of the chosen rows stand in the source, or nothing if that is not known."""
        source, rows = self.source, np.flatnonzero(chosen)
        if self.repeats is not None:
            found = (
                self._searched(rows, min(self.how_many(chosen), most)) if source.searched_for_notes else []
            )
            places = [place for _, place in found]
        elif source.place:
            places = [self.place(row) for row in rows[:most].tolist()]
        elif not isinstance(source.frame, nw.DataFrame):
            places = [place for _, place in self._searched(rows[:most], min(len(rows), most))]
        else:
            positions = rows[:most] if source.positions is None else source.positions[rows[:most]]
            return f"row{'s' * (len(positions) > 1)} {', '.join(map(str, positions))} (counting from 0)"
        return "; ".join(place.removeprefix(f"{source.name}, ") for place in places if place != source.name)

    def report(self, faulty: Mask, fault: Callable[[int], str]) -> str:
        """The first faulty rows, a line each, and how many more there are."""
        rows = np.flatnonzero(faulty)
        shown = self._searched(rows, min(self.how_many(faulty), _ROWS_SHOWN))
        shown = shown or [(row, self.place(row)) for row in rows[:_ROWS_SHOWN].tolist()]
        lines = "\n".join(f"{place}: {fault(row)}." for row, place in shown)
        more = self.how_many(faulty) - len(shown)
        like = "it" if len(shown) == 1 else "them"
        return f"{lines} {counted(more, 'more row is', 'more rows are')} like {like}." if more else lines

    def _searched(self, rows: Integers, most: int) -> list[tuple[int, str]]:
        """The first of a stream's rows that any of these stands for, each with its place."""
        if self.source.search is None or isinstance(self.source.frame, nw.DataFrame):
            return []
        cells = pa.table({name: self.column(name).take(rows) for name in self.frame.columns})
        return [(int(rows[at]), place) for at, place in self.source.search(self.source.frame, cells, most)]
