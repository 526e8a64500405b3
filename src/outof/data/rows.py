"""A source's rows in memory, after its engine has pooled what it can, and how a message points at one."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from outof.checks import FloatArray, Integers, Mask
from outof.data.arrays import as_doubles, as_text, decoded, is_text
from outof.data.engines.lazy import GIVEN, IS_SUM, LARGEST, MEMBERS, LazyTable, Request
from outof.data.frames import Frame, column_of, from_arrow, select, take
from outof.data.sources import Source
from outof.errors import InputError
from outof.wording import counted, option, quoted

_ROWS_SHOWN = 3
# Rows times columns, where an engine's tallies are made into rows again. They take about 10 bytes each.
MOST_CELLS = 1_000_000_000
# So many rows are fetched and pooled here in the time that DuckDB or Polars takes to plan their sums.
FEW_ROWS = 2**15


@dataclass(frozen=True, slots=True)
class Rows:
    """Where an engine has pooled equal rows, `repeats` says how many each was."""

    source: Source
    frame: Frame
    keys: Sequence[str]
    repeats: Integers | None = None
    # The same, but also counting the rows that the engine has added up into one.
    members: Integers | None = None
    # For a row that is such a sum, the largest size among its members, and otherwise NaN.
    largest: FloatArray | None = None
    # For a part of a table, what only the whole shows: columns' decimal marks, and their distinct labels.
    decimals: Mapping[str, str | None] = field(default_factory=dict)
    all_labels: Mapping[str, pa.Array] = field(default_factory=dict)
    # The keys whose labels divide a group's cases among them.
    categories: Sequence[str] = ()
    # Once they are known: a number for each row, which it shares with those whose keys are spelled alike.
    key_codes: Integers | None = None
    # Whether these are all the rows of a lazy table, which had too few to be worth pooling in its engine.
    is_fetched: bool = False

    def column(self, name: str) -> pa.Array:
        return column_of(self.frame, name)

    @property
    def source_rows(self) -> int:
        """How many rows there were before any were pooled."""
        return len(self.frame) if self.members is None else int(self.members.sum())

    def how_many(self, chosen: Mask) -> int:
        """How many of the source's rows the chosen ones stand for."""
        return int(np.count_nonzero(chosen) if self.repeats is None else self.repeats[chosen].sum())

    def repeated(self, values: FloatArray | Mask) -> FloatArray:
        """What the rows add up to, each with all those that it stands for."""
        return values if self.repeats is None else values * self.repeats  # type: ignore[return-value]

    def cell(self, name: str, row: int, *, number: bool = False) -> str:
        """A cell as a message shows it."""
        text = as_text(self.column(name)[row : row + 1])[0].as_py()
        if text is None or not text.strip():
            return "blank"
        return quoted(text)[1:-1].strip() if number else quoted(text)

    def labels(self, row: int) -> str:
        return " and ".join(f"{quoted(key)} is {self.cell(key, row)}" for key in self.keys)

    def where(self, row: int) -> str:
        """Where a row is, by its keys."""
        return self.source.name + f", where {self.labels(row)}" if self.keys else self.source.name

    def place(self, row: int) -> str:
        """Where a row is: by its line in a file, its position in a dataframe, or else its keys."""
        source = self.source
        position = row if source.positions is None else int(source.positions[row])
        if source.place:
            return source.place(position)
        if found := self._searched(np.array([row]), 1):
            return found[0][1]
        return (
            source.name + f", row {position} (counting from 0)" if self.repeats is None else self.where(row)
        )

    def places(self, chosen: Mask, most: int) -> list[str]:
        """Where the first of the chosen rows stand within the source, if that is known."""
        source, rows = self.source, np.flatnonzero(chosen)
        if self.repeats is not None:
            found = (
                self._searched(rows, min(self.how_many(chosen), most)) if source.searched_for_notes else []
            )
            places = [place for _, place in found]
        elif source.place:
            places = [self.place(row) for row in rows[:most].tolist()]
        elif isinstance(source.frame, LazyTable):
            places = [place for _, place in self._searched(rows[:most], min(len(rows), most))]
        else:
            positions = rows[:most] if source.positions is None else source.positions[rows[:most]]
            return [f"row{'s' * (len(positions) > 1)} {', '.join(map(str, positions))} (counting from 0)"]
        own = f"{source.name}, "
        return [
            place[len(own) :] if place.startswith(own) else place for place in places if place != source.name
        ]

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
        if self.source.search is None or not isinstance(self.source.frame, LazyTable):
            return []
        cells = pa.table({name: self.column(name).take(rows) for name in self.frame.columns})
        return [(int(rows[at]), place) for at, place in self.source.search(self.source.frame, cells, most)]


def load_rows(source: Source, request: Request) -> Rows:
    """The rows that an analysis asks for. From a lazy engine only a few per group travel, if that will do."""
    table = source.frame
    rows = partial(Rows, source, keys=request.keys, categories=_categories(request))
    if not isinstance(table, LazyTable):
        return rows(table)
    if not is_pooled(request, table.is_remote):
        return rows(source.collect(request.columns))
    # Tallying is quick to plan, so it is not worth a second run of the query.
    if request.pooling == "sums" and (few := table.select(request.columns).if_few(FEW_ROWS)) is not None:
        once = np.ones(len(few), np.int64)
        return rows(few, repeats=once, members=once, is_fetched=True)
    return pooled_rows(source, table.pool(request), request)


def _categories(request: Request) -> list[str]:
    return [name for name in request.labels if name in request.keys]


def is_pooled(request: Request, is_remote: bool) -> bool:
    return is_remote if request.pooling == "cases" else request.pooling != "rows"


def pooled_rows(source: Source, pooled: Frame, request: Request) -> Rows:
    """The rows of what an engine's `pool` gave."""
    members = column_of(pooled, MEMBERS).to_numpy().astype(np.int64)
    if request.pooling == "cases":
        return _each_case(source, select(pooled, request.columns), members)
    rows = partial(Rows, source, keys=request.keys, members=members, categories=_categories(request))
    if IS_SUM not in pooled.columns:
        return rows(select(pooled, request.columns), repeats=members)
    is_sum = column_of(pooled, IS_SUM).cast(pa.bool_())
    for name in dict(request.numbers) if is_sum.false_count else ():
        sums, cells = (decoded(column_of(pooled, each)) for each in (name, GIVEN + name))
        if is_text(cells):
            merged = pc.if_else(is_sum, as_text(sums), cells)
        else:
            exact = as_text(cells) if pa.types.is_decimal(cells.type) else cells
            merged = pc.if_else(is_sum, *(part.cast(pa.float64(), safe=False) for part in (sums, exact)))
        pooled = pooled.with_columns(from_arrow(name, merged, pooled))
    repeats = np.where(is_sum.to_numpy(zero_copy_only=False), 1, members)
    largest = as_doubles(pc.if_else(is_sum, column_of(pooled, LARGEST), None)) if request.size else None
    return rows(select(pooled, request.columns), repeats=repeats, largest=largest)


def _each_case(source: Source, tallies: Frame, repeats: Integers) -> Rows:
    if repeats.sum() * len(tallies.columns) > MOST_CELLS:
        raise InputError(
            f"{source.name} has {repeats.sum():,} rows of {len(tallies.columns):,} columns to search, and "
            f"the limit is {MOST_CELLS:,} cells. Search a sample of the rows, or name fewer features in "
            f"{option('by')}."
        )
    # Such a row has no position to be named by.
    unplaced = replace(source, place=lambda row: source.name)
    return Rows(unplaced, take(tallies, np.repeat(np.arange(len(repeats)), repeats)), [])
