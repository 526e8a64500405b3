"""Catching rows that are totals of others, where they would be pooled or compared with those.

If a table has total rows, its largest row is one. So that row's labels are the only suspects. One is guilty
if its rows add up to just what the others do, in most of the groups or strata that hold it.
"""

import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

import narwhals as nw
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from narwhals.dtypes import DType

from outof.checks import FloatArray, Integers, Mask
from outof.data.aggregate.aggregates import number_groups
from outof.data.arrays import as_mask, as_text, decoded, is_text, sums_by, without_nan
from outof.data.clean.counts import Counts, count_rows, counts_request
from outof.data.clean.numbers import read_numbers
from outof.data.engines.lazy import Lazy, LazyTable
from outof.data.frames import Frame, column_of, subset
from outof.data.options import CountColumns
from outof.data.rows import Rows, load_rows
from outof.errors import InputError
from outof.notes import note, quietly
from outof.wording import option, quoted, selection

_WORDS = r"(sub-?)?totals?|totale|totaal|(ins)?gesamt|summe|sum|all|overall|(state|nation)wide|national"
HINTS_AT_TOTAL = re.compile(rf"\b({_WORDS})\b", re.IGNORECASE)
_SAYS_TOTAL = re.compile(rf"\W*(grand )?({_WORDS})\W*|.*\ball (?!saints|souls)\w+s\W*", re.IGNORECASE)
# Published exposures are rounded, so their totals may be off by this share.
_ROUNDING = 1e-3
# A label that gives no hint is accused only on a coincidence rarer than 1 in 2 to this power.
_BITS_OF_PROOF = 10
_WORDED = (nw.String, nw.Categorical, nw.Enum, nw.Object)


@dataclass(frozen=True, slots=True)
class TotalCheck:
    """For rows of these counts. `strata` are the columns within which groups are compared, if they are."""

    options: CountColumns
    strata: Sequence[str] | None = None

    @property
    def _size(self) -> str:
        return list(self.options.counts.values())[-1]

    def run(self, rows: Rows, counts: Counts, groups: int) -> None:
        """Refuse total rows that would be added to those that they sum, or compared with them."""
        # A total and the rows that it sums are at least three rows in one group.
        if rows.source_rows >= groups + 2:
            self._check(rows, counts, None)
        if self.strata is not None and rows.source_rows >= 3:
            self._check(rows, counts, self.strata)

    def largest_group(self, rows: Rows) -> Integers:
        """Of pooled rows, those that `run_on_largest` needs."""
        with quietly():
            top = self._largest(rows, count_rows(rows, self.options))[0]
        return np.array([top]) if rows.largest is None else np.flatnonzero(_beside(rows, rows.keys, top))

    def run_on_largest(self, rows: Rows) -> None:
        """As `run`, given the `largest_group` of each part. Rows that were only tallied come alone."""
        with quietly():
            counts = count_rows(rows, self.options)
        for strata in (None, self.strata)[: 1 + (self.strata is not None)]:
            self._check(rows, counts, strata, has_whole_groups=rows.largest is not None)

    def run_on_groups(self, name: str, labels: Frame, strata: Integers, counts: Counts) -> None:
        """Refuse groups that would be compared with the groups that they sum."""
        if self.strata is None or len(strata) < 3:
            return
        top = np.argmax(counts.total, keepdims=True)
        suspects = self._suspects(subset(labels, top), self.strata)
        if any(map(_hints, suspects.values())) or self._is_even(counts, strata == strata[top]):
            marks = {key: _same(column_of(labels, key), label) for key, label in suspects.items()}
            self._judge(name, suspects, marks, strata, counts, None, "compared")

    def _check(
        self, rows: Rows, counts: Counts, strata: Sequence[str] | None, *, has_whole_groups: bool = True
    ) -> None:
        """With `strata`, it finds totals that are several groups, where another column names them."""
        if not counts.total.any():
            return
        table, keys = rows.source.frame, rows.keys if strata is None else strata
        (at, size), kinds = self._largest(rows, counts), self._label_kinds(table.schema, rows.keys)
        beside = _beside(rows, keys, at)
        adds_up = strata is None and (not has_whole_groups or self._is_even(counts, beside))
        # With no label to go by, the totals are the rows of the largest size, and they are half of the sum.
        if adds_up and has_whole_groups and not kinds and self.options.total is not None:
            adds_up = counts.total[beside].sum() % (2 * size) == 0
        if not adds_up and not any(kind in _WORDED for kind in kinds.values()):
            return
        top = (
            self._fetched(rows, table, at, size)
            if isinstance(table, LazyTable)
            else subset(table, np.array([at]))
        )
        suspects = self._suspects(top, rows.keys) if len(top) else {}
        hinting = {name: label for name, label in suspects.items() if _hints(label)}
        if not (suspects := suspects if strata is None and (adds_up or hinting) else hinting):
            return
        if isinstance(table, LazyTable):
            rows, counts, marks = self._marked(rows, table.near(keys, top), keys, suspects)
        else:
            marks = {name: _same(rows.column(name), label) for name, label in suspects.items()}
        cells, verb = number_groups(rows.frame, keys), "pooled" if strata is None else "compared"
        self._judge(rows.source.name, suspects, marks, cells, counts, rows.members, verb)

    def _largest(self, rows: Rows, counts: Counts) -> tuple[int, float]:
        """The row that is, or that stands for, the largest of the source's, and the size of that."""
        sizes = counts.total
        if rows.repeats is not None:
            with quietly():
                sizes = read_numbers(
                    rows, self._size, self.options.decimal, whole=self.options.size.whole
                ).values
            sizes = sizes if rows.largest is None else np.where(np.isnan(rows.largest), sizes, rows.largest)
            sizes = np.where(counts.total > 0, np.nan_to_num(sizes), -1)
        return (at := int(np.argmax(sizes))), float(sizes[at])

    def _fetched(self, rows: Rows, table: Lazy, at: int, size: float) -> Frame:
        """A row of that largest size, with its labels."""
        names = [*rows.keys, *self._label_kinds(table.schema, rows.keys), self._size]
        if rows.largest is None or np.isnan(rows.largest[at]):
            table = table.where(self._size, rows.column(self._size)[at : at + 1])
        else:
            table = table.where_number(self._size, size)
        return table.select(list(dict.fromkeys(names))).collect(1)

    def _label_kinds(self, schema: Mapping[str, DType], keys: Sequence[str]) -> dict[str, DType]:
        """The other columns, of a type that could mark a row as a total."""
        return {
            name: kind
            for name, kind in schema.items()
            if name not in (*keys, *self.options.counts.values())
            and (kind.is_integer() or kind.is_float() or kind in (*_WORDED, nw.Boolean, nw.Date))
        }

    def _suspects(self, top: Frame, keys: Sequence[str]) -> dict[str, pa.Array]:
        """The largest row's labels, the likeliest for a total first. Its size names a row without any."""
        labels = {
            name: without_nan(decoded(column_of(top, name))) for name in self._label_kinds(top.schema, keys)
        }
        order = sorted(labels, key=lambda name: (not _hints(labels[name]), not is_text(labels[name])))
        last = {self._size: decoded(column_of(top, self._size))} if self._size in top.columns else {}
        return {name: labels[name] for name in order} | last

    def _is_even(self, counts: Counts, beside: Mask) -> bool:
        """Rows with their own totals among them add up to even numbers."""
        return all(values[beside].sum() % 2 == 0 for values in counts[: 1 + self.options.size.whole])

    def _marked(
        self, rows: Rows, table: Lazy, keys: Sequence[str], suspects: Mapping[str, pa.Array]
    ) -> tuple[Rows, Counts, dict[str, Mask]]:
        """A lazy table pooled again, with each suspect's rows kept apart."""
        marks = {name: f"_outof_mark_{at}" for at, name in enumerate(suspects)}
        for name, label in suspects.items():
            table = table.with_mark(marks[name], name, label)
        request = counts_request(self.options, [*keys, *marks.values()])
        apart = replace(load_rows(replace(rows.source, frame=table), request), decimals=rows.decimals)
        with quietly():
            counts = count_rows(apart, self.options)
        return apart, counts, {name: as_mask(apart.column(mark)) for name, mark in marks.items()}

    def _judge(
        self,
        table_name: str,
        suspects: Mapping[str, pa.Array],
        marks: Mapping[str, Mask],
        cells: Integers,
        counts: Counts,
        members: Integers | None,
        verb: str,
    ) -> None:
        """`cells` numbers the sets of rows that would meet."""
        amounts = counts.count, counts.total, (counts.total > 0) * (1.0 if members is None else members)
        sums, size = np.array([sums_by(cells, values) for values in amounts]), self.options.size
        doubted = []
        for name, label in suspects.items():
            chosen, text = np.flatnonzero(marks[name]), _text(label)
            own = np.array([sums_by(cells[chosen], values[chosen], sums.shape[1]) for values in amounts])
            meets = (own[2] > 0) & (sums[2] > own[2])
            own, rest = own[:, meets], sums[:, meets] - own[:, meets]
            equal = (own[0] == rest[0]) & (abs(own[1] - rest[1]) <= _ROUNDING * own[1] * (not size.whole))
            if 2 * equal.sum() > len(equal) and _is_no_accident(label, own[:, equal], rest[:, equal]):
                largest = size.describe(*own[:2, equal][:, np.argmax(own[1, equal])])
                raise InputError(
                    f"{table_name}: where {quoted(name)} is {quoted(text) if text else 'blank'}, the counts "
                    f"({largest}) equal the sum of the other rows that they would be {verb} with, so every "
                    f"case would count twice.\nPass {selection('drop', name, text)} to leave these totals "
                    f"out, or {option('allow_totals', True)} if they are not totals."
                )
            if _SAYS_TOTAL.fullmatch(text) and rest[2].sum() > own[2].sum():
                doubted.append((name, text))
        for name, text in doubted[:1]:
            template = (
                "{table}: where {column:q} is {label:q}, the rows look like totals, though they do not equal "
                "the sum of those that they are {verb} with. If they are totals, pass {remedy:drop}; if not, "
                "{@allow_totals=True}."
            )
            note(
                "likely_totals",
                template,
                table=table_name,
                column=name,
                label=text,
                verb=verb,
                remedy=(name, text),
            )


def _beside(rows: Rows, keys: Sequence[str], row: int) -> Mask:
    beside = np.ones(len(rows.frame), bool)
    for column in map(rows.column, keys):
        beside &= _same(column, column[row : row + 1])
    return beside


def _text(label: pa.Array) -> str:
    return str(as_text(label)[0].as_py() or "").strip()


def _hints(label: pa.Array) -> bool:
    return bool(HINTS_AT_TOTAL.search(_text(label)))


def _same(column: pa.Array, label: pa.Array) -> Mask:
    column, label = without_nan(decoded(column)), without_nan(decoded(label))
    if label.null_count:
        return as_mask(column.is_null())
    with suppress(pa.ArrowNotImplementedError):
        if column.type == label.type:
            return as_mask(pc.equal(column, label[0]))
    return as_mask(pc.equal(as_text(column), as_text(label)[0]))


def _is_no_accident(label: pa.Array, own: FloatArray, rest: FloatArray) -> bool:
    """Two arms of a test may well tie, and a planned 1,000 is 500 and 500 by design."""
    if _hints(label):
        return bool(rest[2].sum() > own[2].sum())
    sizes = np.where(own[1] % 1 == 0, np.minimum(own[1], 2.0**53), 1 / _ROUNDING - 1).astype(np.int64)
    unround = sizes // np.gcd(sizes, 10**18)
    # Two counts of about k agree with a chance of 1 / sqrt(4 pi k).
    bits = np.log2(unround).sum() + np.log2(1 + 4 * np.pi * own[0]).sum() / 2
    return bool(rest[2].sum() >= 2 * own[2].sum() and bits >= _BITS_OF_PROOF)
