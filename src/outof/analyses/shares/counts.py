"""From a long or wide table to each group's count in each category."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from outof.analyses.shares.categories import Categories, categories_in
from outof.checks import is_count
from outof.data.aggregate.aggregates import Groups, add, pool
from outof.data.aggregate.pooling import load_rows
from outof.data.aggregate.sorting import group_rows
from outof.data.clashes import other_columns
from outof.data.clean.counts import Counting, Counts
from outof.data.clean.numbers import read_numbers
from outof.data.clean.untidy import (
    COUNTED_AS_MISSING,
    describe_fault,
    note_set_aside,
    note_zeroed,
    refuse_ambiguous,
    refuse_invalid,
)
from outof.data.frames import Frame, in_memory, select, take, with_numbers
from outof.data.series import to_arrow
from outof.data.sizes import TOTAL
from outof.data.sources import Rows, Source
from outof.errors import InputError
from outof.wording import counted, option, quoted

# A result of this many rows takes about ten gigabytes.
MOST_CELLS, MOST_CATEGORIES = 10**8, 10**5
_NO_CATEGORY = f"added to no category. {COUNTED_AS_MISSING}"


@dataclass(frozen=True, slots=True, kw_only=True)
class Tallying(Counting):
    """Which columns hold the categories and their counts: `category`, with any `count`, or else `parts`."""

    category: str | None = None
    parts: Sequence[str] = ()

    def __post_init__(self) -> None:
        if (self.category is None) == (not self.parts) or (self.parts and self.count is not None):
            raise InputError(
                f"Name the columns in one of these ways: {option('category')} for a row per case; "
                f"{option('category')} and {option('count')} for a row per category; or {option('columns')} "
                "for a column per category."
            )
        if len(self.parts) == 1:
            raise InputError(f"{option('columns')} needs two or more columns, one for each category.")
        self.as_rates()  # Checks the options that the two share.

    @property
    def columns(self) -> dict[str, str]:
        names = self.parts or ([] if self.count is None else [self.count])
        return {f"part {at}": name for at, name in enumerate(names)}

    def as_rates(self) -> Counting:
        """The nearest reading as counts out of totals, for the steps that `rates` has already."""
        names = list(self.columns.values())
        way: dict[str, Any] = {"outcome": self.category}
        if names:
            way = {"count": names[0], "failures" if self.parts else "total": names[-1]}
        return Counting(**way, missing=self.missing, skip_invalid=self.skip_invalid, decimal=self.decimal)

    def loading(self, keys: Sequence[str]) -> tuple[list[str], Counting]:
        """The keys and the counts that an engine is to pool the rows by."""
        cells = list(keys) if self.category is None else [*keys, self.category]
        return cells, (self if self.columns else self.as_rates())

    def resolved(self, find: Callable[[str], str]) -> "Tallying":
        category, count = (None if name is None else find(name) for name in (self.category, self.count))
        parts = list(map(find, self.parts))
        named = [*parts] or [name for name in (category, count) if name is not None]
        if len(set(named)) < len(named):
            raise InputError(
                f"The column {quoted(max(named, key=named.count))} is named twice. Name it once."
            )
        return replace(self, category=category, count=count, parts=parts)


class Tallies(NamedTuple):
    """`counts` has a row for each category and a column for each group. `missing` counts rows left out."""

    keys: Frame
    categories: Categories
    counts: Any
    missing: Any

    def over(self, categories: Categories) -> "Tallies":
        """With these categories, which must include every one that has a count."""
        if categories.labels == self.categories.labels:
            return self._replace(categories=categories)
        counts = _no_counts(len(categories.labels), len(self.missing))
        own = dict(zip(self.categories.labels, self.counts, strict=True))
        for at, label in enumerate(categories.labels):
            counts[at] = own.get(label, 0)
        return self._replace(categories=categories, counts=counts)

    def plus(self, earlier: "Tallies", earlier_name: str) -> "Tallies":
        both = self.categories.after(earlier.categories)
        return _from_groups(
            add(_as_groups(self.over(both)), _as_groups(earlier.over(both)), earlier_name), both
        )


def _as_groups(tallies: Tallies) -> Groups:
    nothing = np.zeros(len(tallies.missing))
    sums = dict(zip(tallies.categories.labels, tallies.counts, strict=True))
    return Groups(tallies.keys, Counts(nothing, nothing, tallies.missing), sums)


def _from_groups(groups: Groups, categories: Categories) -> Tallies:
    missing = groups.counts.missing
    counts = np.array(list(groups.sums.values())).reshape(len(groups.sums), len(missing))
    return Tallies(groups.keys, categories, counts, missing)


def _no_counts(categories: int, groups: int) -> Any:
    if categories > MOST_CATEGORIES or categories * groups > MOST_CELLS:
        raise InputError(
            f"{counted(groups, 'group')} in {categories:,} categories is past the limit of "
            f"{MOST_CATEGORIES:,} categories and {MOST_CELLS:,} rows of shares. Check that the columns are "
            "the right ones, or merge the rare categories."
        )
    return np.zeros((categories, groups))


def tally(source: Source, keys: Sequence[str], tallying: Tallying, *, allow_totals: bool) -> Tallies:
    """The groups in the order of their keys. Without keys there is one."""
    return tally_rows(load_rows(source, *tallying.loading(keys)), keys, tallying, allow_totals=allow_totals)


def tally_rows(rows: Rows, keys: Sequence[str], tallying: Tallying, *, allow_totals: bool) -> Tallies:
    counts, left_out = _read_counts(rows, tallying)
    if tallying.category is None:
        whole = Tallies(select(rows.frame, keys), Categories.of_columns(tallying.parts), counts, left_out)
        found = _from_groups(pool(_as_groups(whole)), whole.categories)
    else:
        found = _from_cells(rows, tallying.category, counts[0], left_out)
    filled = np.count_nonzero(found.counts) if tallying.category else len(found.missing)
    if tallying.columns and not allow_totals and rows.source_rows >= filled + 2:
        from outof.data.clean.totals import check_rows

        sizes = counts[0] + counts[-1] if tallying.parts else counts[0]
        lenient = replace(tallying.as_rates(), missing="skip", skip_invalid=True)
        check_rows(rows, Counts(counts[0], sizes, left_out), lenient)
    return found


def tally_by_row(
    source: Source, tallying: Tallying, outputs: Sequence[str]
) -> tuple[Tallies, dict[str, str]]:
    """Each row of a wide table as its own group, with its other columns and their old names."""
    rows = Rows(source, in_memory(source.frame), [])
    keys, kept = other_columns(rows.frame, tallying, outputs)
    return Tallies(keys, Categories.of_columns(tallying.parts), *_read_counts(rows, tallying)), kept


def _from_cells(rows: Rows, name: str, counts: Any, left_out: Any) -> Tallies:
    categories, codes = categories_in(rows, name)
    size = len(categories.labels)
    if (blank := (codes == size) & (left_out == 0)).any():
        # An engine may have added up such rows, and then only their labels are as they were.
        labelled_rows = replace(rows, frame=select(rows.frame, rows.keys), repeats=rows.members)
        note_set_aside(labelled_rows, blank, f"no {quoted(name)}", _NO_CATEGORY)
        left_out = left_out + labelled_rows.repeated(blank)
    keys = [key for key in rows.keys if key != name]
    if keys:
        # Pooling by both first leaves far fewer keys to tidy and to compare.
        labelled = with_numbers(select(rows.frame, keys), {name: codes})
        cells = pool(Groups(labelled, Counts(counts, np.zeros(len(counts), bool), left_out)))
        codes, (counts, _, left_out) = to_arrow(cells.keys.get_column(name)).to_numpy(), cells.counts
        group, firsts = group_rows([to_arrow(cells.keys.get_column(key)) for key in keys])
        frame, groups = take(select(cells.keys, keys), firsts), len(firsts)
    else:
        frame, group, groups = select(rows.frame, []).head(0), np.zeros(len(codes), np.int64), 1
    table = _no_counts(size, groups)
    table += np.bincount(codes * groups + group, counts, (size + 1) * groups).reshape(size + 1, groups)[:size]
    return Tallies(frame, categories, table, np.bincount(group, left_out, groups))


def _read_counts(rows: Rows, tallying: Tallying) -> tuple[Any, Any]:
    """What the rows add to each column of counts, and how many rows each stands for if it adds to none."""
    columns = {name: read_numbers(rows, name, tallying.decimal) for name in tallying.columns.values()}
    left_out = np.zeros(len(rows.frame), bool)
    if not columns:
        return rows.repeated(np.ones((1, len(left_out)))), left_out
    counts = np.array([numbers.values for numbers in columns.values()])
    if is_count(counts).all():
        return rows.repeated(counts), left_out
    unknown = np.array([numbers.blank | numbers.text for numbers in columns.values()])
    empty = np.all([numbers.blank for numbers in columns.values()], axis=0) & bool(tallying.parts)
    ambiguous = unknown.any(axis=0) & ~empty
    if tallying.missing == "error" and ambiguous.any():
        refuse_ambiguous(rows, {k: v for k, v in columns.items() if (v.blank | v.text).any()}, ambiguous)
    skipped = ambiguous & (tallying.missing == "skip")
    counts[unknown] = 0
    invalid = ~is_count(counts).all(axis=0) & ~skipped
    if invalid.any() and not tallying.skip_invalid:

        def fault(row: int) -> str:
            return describe_fault(
                rows, row, [(name, TOTAL, counts[k, row]) for k, name in enumerate(columns)]
            )

        refuse_invalid(rows, invalid, fault)
    note_set_aside(rows, empty, "no counts", _NO_CATEGORY)
    note_set_aside(rows, skipped, "a blank or text for a count", _NO_CATEGORY)
    note_set_aside(rows, invalid, "impossible counts", _NO_CATEGORY)
    left_out = empty | skipped | invalid
    note_zeroed(rows, ambiguous & ~left_out)
    counts[:, left_out] = 0
    return rows.repeated(counts), rows.repeated(left_out)
