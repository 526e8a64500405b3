"""From a long or wide table to each group's count in each category."""

from collections.abc import Mapping
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from outof.analyses.shares.categories import Categories, categories_in
from outof.analyses.shares.options import SharesOptions
from outof.checks import FloatArray, is_count
from outof.data.aggregate.aggregates import Aggregates
from outof.data.aggregate.results import kept_columns
from outof.data.aggregate.sorting import group_rows
from outof.data.clean.counts import Counts
from outof.data.clean.numbers import read_numbers
from outof.data.clean.totals import TotalCheck
from outof.data.clean.untidy import (
    COUNTED_AS_MISSING,
    describe_fault,
    note_set_aside,
    note_zeroed,
    refuse_ambiguous,
    refuse_invalid,
)
from outof.data.frames import Frame, select, take, to_arrow, with_numbers
from outof.data.options import CountColumns
from outof.data.rows import Rows
from outof.data.sizes import TOTAL
from outof.errors import InputError
from outof.kernels.special.arithmetic import sums_by
from outof.wording import counted, quoted

# A result of this many rows takes about ten gigabytes.
MOST_CELLS, MOST_CATEGORIES = 10**8, 10**5
_NO_CATEGORY = f"added to no category. {COUNTED_AS_MISSING}"


class Tallies(NamedTuple):
    """`counts` has a row for each category and a column for each group. `missing` counts rows left out."""

    keys: Frame
    categories: Categories
    counts: FloatArray
    missing: FloatArray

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
        return Tallies.of(self.over(both).as_sums().plus(earlier.over(both).as_sums(), earlier_name), both)

    def as_sums(self) -> Aggregates:
        return Aggregates(self.keys, {str(at): each for at, each in enumerate([self.missing, *self.counts])})

    @classmethod
    def of(cls, sums: Aggregates, categories: Categories) -> "Tallies":
        missing, *counts = sums.sums.values()
        return cls(sums.keys, categories, np.array(counts).reshape(len(counts), len(missing)), missing)


def _no_counts(categories: int, groups: int) -> FloatArray:
    if categories > MOST_CATEGORIES or categories * groups > MOST_CELLS:
        raise InputError(
            f"{counted(groups, 'group')} in {categories:,} categories is past the limit of "
            f"{MOST_CATEGORIES:,} categories and {MOST_CELLS:,} rows of shares. Check that the columns are "
            "the right ones, or merge the rare categories."
        )
    return np.zeros((categories, groups))


def total_check(options: SharesOptions) -> TotalCheck:
    """Totals are looked for in the nearest reading as counts out of totals."""
    first, last = options.counts[0], options.counts[-1]
    lenient = CountColumns(count=first, missing="skip", skip_invalid=True, decimal=options.decimal)
    return TotalCheck(replace(lenient, failures=last) if options.columns else replace(lenient, total=last))


def tally(rows: Rows, options: SharesOptions, totals: TotalCheck | None = None) -> Tallies:
    """The groups in the order of their keys. Without keys there is one."""
    counts, left_out = _read_counts(rows, options)
    if options.category is None:
        each = Tallies(
            select(rows.frame, rows.keys), Categories.of_columns(options.columns), counts, left_out
        )
        found = Tallies.of(each.as_sums().pooled(), each.categories)
    else:
        found = _from_cells(rows, options.category, counts[0], left_out)
    if totals:
        sizes = counts[0] + counts[-1] if options.columns else counts[0]
        filled = len(found.missing) if options.columns else int(np.count_nonzero(found.counts))
        totals.run(rows, Counts(counts[0], sizes, left_out), filled)
    return found


def by_row(rows: Rows, options: SharesOptions, kept: Mapping[str, str]) -> Tallies:
    """Each row of a wide table as its own group, with its other columns."""
    keys = kept_columns(rows.frame, kept)
    return Tallies(keys, Categories.of_columns(options.columns), *_read_counts(rows, options))


def _from_cells(rows: Rows, name: str, counts: FloatArray, left_out: FloatArray) -> Tallies:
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
        cells = Aggregates(labelled, {"count": counts, "missing": left_out}).pooled()
        codes, counts, left_out = (
            to_arrow(cells.keys.get_column(name)).to_numpy(),
            cells["count"],
            cells["missing"],
        )
        group, firsts = group_rows([to_arrow(cells.keys.get_column(key)) for key in keys])
        frame, groups = take(select(cells.keys, keys), firsts), len(firsts)
    else:
        frame, group, groups = select(rows.frame, []).head(0), np.zeros(len(codes), np.int64), 1
    table = _no_counts(size, groups)
    table += np.bincount(codes * groups + group, counts, (size + 1) * groups).reshape(size + 1, groups)[:size]
    return Tallies(frame, categories, table, sums_by(group, left_out, groups))


def _read_counts(rows: Rows, options: SharesOptions) -> tuple[FloatArray, FloatArray]:
    """What the rows add to each column of counts, and how many rows each stands for if it adds to none."""
    columns = {name: read_numbers(rows, name, options.decimal) for name in options.counts}
    none = np.zeros(len(rows.frame))
    if not columns:
        return rows.repeated(np.ones((1, len(none)))), none
    counts = np.array([numbers.values for numbers in columns.values()])
    if is_count(counts).all():
        return rows.repeated(counts), none
    unknown = np.array([numbers.blank | numbers.text for numbers in columns.values()])
    empty = np.all([numbers.blank for numbers in columns.values()], axis=0) & bool(options.columns)
    ambiguous = unknown.any(axis=0) & ~empty
    if options.missing == "error" and ambiguous.any():
        refuse_ambiguous(rows, {k: v for k, v in columns.items() if (v.blank | v.text).any()}, ambiguous)
    skipped = ambiguous & (options.missing == "skip")
    counts[unknown] = 0
    invalid = ~is_count(counts).all(axis=0) & ~skipped
    if invalid.any() and not options.skip_invalid:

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
