"""Refusing rows that overlap others which they would be pooled or compared with.

A small table is searched whole. Of a large one, the first rows and the group of the largest row are searched,
since a total is larger than its parts. Only if those look wrong is the rest read again.
"""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple, TypeAlias

import narwhals as nw
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from narwhals.dtypes import DType

from outof.checks import FloatArray, Integers, Mask
from outof.data.aggregate.aggregates import number_groups
from outof.data.arrays import as_mask, as_text, decoded, distinct, is_text, without_nan
from outof.data.clean.coincidence import Amounts
from outof.data.clean.counts import Counts, count_rows
from outof.data.clean.labels import label_texts, tidy_any
from outof.data.clean.numbers import read_numbers
from outof.data.clean.overlaps import PROOF, SUSPICION, Finding, Labels, Meeting, find_overlaps
from outof.data.clean.total_labels import Claim, claims, year_spans
from outof.data.engines.lazy import Lazy, LazyTable
from outof.data.frames import Frame, column_of, select, subset
from outof.data.names import matches
from outof.data.options import CountColumns
from outof.data.rows import Rows
from outof.data.sources import Source
from outof.errors import InputError
from outof.notes import quietly
from outof.wording import option, quoted, selections

# A search of so many rows takes about a millisecond for each column.
FIRST_ROWS = 4096
# The most rows that are fetched from an engine, once its first rows or its largest look wrong.
MOST_ROWS = 1_000_000
# In a group of more than FIRST_ROWS, a total without a label is looked for if it would be one of so many.
_MOST_TOTALS = 250
_MOST_LABELS_SHOWN, _EXAMPLES = 200, 8
_WORDED = (nw.String, nw.Categorical, nw.Enum, nw.Object)
_NUMBER, _FRACTION = re.compile(r"[-+\d.,% ]*"), re.compile(r"-?\d*[.,](?!0+$)\d+ ?%?")
# Searches some rows, given the evidence that it takes.
Search: TypeAlias = Callable[[float], str | None]


class _Way(NamedTuple):
    """Rows that agree in `keys` meet. A label alone is ground in the `trusted` columns, or else in any."""

    verb: str
    keys: Sequence[str]
    trusted: Sequence[str] | None = None
    least_claim: Claim = Claim.ALL
    tries_sums: bool = True


@dataclass(frozen=True, slots=True)
class TotalCheck:
    """For rows of these counts. `strata` are the columns within which groups are compared, if they are."""

    options: CountColumns
    strata: Sequence[str] | None = None
    # For amounts that are not counts, such as losses, whose sums agree by other laws of chance.
    by_labels_alone: bool = False
    # Whether the groups share only an estimate of their spread. A total narrows that, but overlapping years
    # or breakdowns do not, so only a label that hints at a total is refused.
    shares_spread_alone: bool = False

    @property
    def _size(self) -> str:
        return list(self.options.counts.values())[-1]

    def run(self, rows: Rows, counts: Counts, groups: int) -> None:
        """Refuse rows that would be added to those that they overlap, or compared with them."""
        ways = self._ways(rows, pools=rows.source_rows > groups)
        if ways and (not self.by_labels_alone or self._label_names(rows.source.frame.schema, rows.keys)):
            self._check(rows, counts, ways)

    def largest_group(self, rows: Rows) -> Integers:
        """Of pooled rows, those that `run_on_largest` needs."""
        with quietly():
            top = self._largest(rows, count_rows(rows, self.options))[0]
        return (
            np.array([top]) if rows.largest is None else np.flatnonzero(_beside(rows.frame, rows.keys, top))
        )

    def run_on_largest(self, rows: Rows) -> None:
        """As `run`, given the `largest_group` of each part."""
        with quietly():
            counts = count_rows(rows, self.options)
        self._check(rows, counts, self._ways(rows, pools=True))

    def run_on_groups(self, name: str, labels: Frame, strata: Integers, counts: Counts) -> None:
        """Refuse groups that would be compared with the groups that they sum."""
        if self.strata is None or len(strata) < 2:
            return

        def search(rows: Integers | None, bar: float) -> str | None:
            frame, chosen = (labels, slice(None)) if rows is None else (subset(labels, rows), rows)
            ways = [self._compared(None)]
            return self._refusal(Source(frame, name), counts.count[chosen], counts.total[chosen], ways, bar)

        top = int(np.argmax(counts.total))
        self._in_memory(search, labels, counts, top, lambda: strata == strata[top])

    def _ways(self, rows: Rows, *, pools: bool) -> list[_Way]:
        ways = [_Way("pooled", rows.keys)] if pools else []
        if rows.categories:
            groups = [key for key in rows.keys if key not in rows.categories]
            ways.append(_Way("added up", groups, rows.keys, Claim.TOTAL))
        return ways if self.strata is None else [*ways, self._compared(rows.keys)]

    def _compared(self, trusted: Sequence[str] | None) -> _Way:
        return _Way("compared", self.strata or [], trusted, tries_sums=not self.shares_spread_alone)

    def _check(self, rows: Rows, counts: Counts, ways: Sequence[_Way]) -> None:
        if not counts.total.any():
            return
        table, keys = rows.source.frame, ways[0].keys
        names = [*rows.keys, *self._label_names(table.schema, rows.keys), *self.options.counts.values()]
        names, is_in_order = list(dict.fromkeys(names)), True
        if rows.is_fetched and isinstance(table, LazyTable):
            is_in_order = set(names) <= set(rows.frame.columns)
            table = select(rows.frame, names) if is_in_order else table.select(names).collect()
            rows = replace(rows, source=Source(table, rows.source.name, origin=rows.source.origin))
        if not isinstance(table, LazyTable) and not (is_in_order and len(table) == len(rows.frame)):
            # Tallying equal rows loses their other labels and their order, which an engine need not repeat.
            with quietly():
                counts = count_rows(rows := Rows(rows.source, table, rows.keys), self.options)
        top, size = self._largest(rows, counts)
        if isinstance(table, LazyTable):
            return self._in_engine(rows, table.select(names), counts, ways, top, size)

        def search(chosen: Integers | None, bar: float) -> str | None:
            frame = table if chosen is None else subset(select(table, names), chosen)
            return self._search(rows, frame, ways, bar)

        def beside() -> Mask:
            codes = rows.key_codes if keys == rows.keys else None
            return _beside(table, keys, top) if codes is None else np.equal(codes, codes[top])

        self._in_memory(search, table, counts, top, beside)

    def _in_memory(
        self,
        search: Callable[[Integers | None, float], str | None],
        table: Frame,
        counts: Counts,
        top: int,
        beside: Callable[[], Mask],
    ) -> None:
        def samples() -> Iterator[Search]:
            yield partial(search, np.append(np.arange(FIRST_ROWS), np.full(int(top >= FIRST_ROWS), top)))
            group = np.flatnonzero(beside())
            sums = counts.count[group].sum(), counts.total[group].sum()
            if self._may_hold_totals(sums, counts.total[top], len(group)) or self._hints(
                subset(table, np.array([top]))
            ):
                yield partial(search, group)

        is_small = len(counts.total) <= FIRST_ROWS
        if (is_small or any(sample(SUSPICION) for sample in samples())) and (refusal := search(None, PROOF)):
            raise InputError(refusal)

    def _in_engine(
        self, rows: Rows, table: Lazy, counts: Counts, ways: Sequence[_Way], at: int, size: float
    ) -> None:
        keys, first = ways[0].keys, table.collect(FIRST_ROWS + 1)
        samples = [first]
        if len(first) > FIRST_ROWS:
            beside = _beside(rows.frame, keys, at)
            members = len(beside) if rows.members is None else rows.members[beside].sum()
            sums = counts.count[beside].sum(), counts.total[beside].sum()
            has_words = any(table.schema[name] in _WORDED for name in self._label_names(table.schema, keys))
            top = self._fetched(rows, table, at, size) if has_words else first.head(0)
            samples = [_stacked(first.head(FIRST_ROWS), top)]
            if self._may_hold_totals(sums, size, int(members)) or self._hints(top):
                group = table
                for key in keys:
                    group = group.where(key, rows.column(key)[at : at + 1])
                samples.append(group.collect(MOST_ROWS))
            if not any(self._search(rows, sample, ways, SUSPICION) for sample in samples):
                return
            samples.insert(0, table.near(keys, subset(rows.frame, np.array([at]))).collect(MOST_ROWS))
        for sample in samples:
            if refusal := self._search(rows, sample, ways, PROOF):
                raise InputError(refusal)

    def _may_hold_totals(self, sums: tuple[float, float], largest: float, rows: int) -> bool:
        """Rows whose cases all count twice, or three times, add up to multiples of that."""
        whole = sums[: 1 + self.options.size.whole]
        is_multiple = any(all(value % times == 0 for value in whole) for times in (2, 3))
        return (
            is_multiple
            and not self.by_labels_alone
            and rows > 2
            and (rows <= FIRST_ROWS or 2 * _MOST_TOTALS * largest >= sums[1])
        )

    def _hints(self, top: Frame) -> bool:
        schema = top.schema
        worded = [name for name in self._label_names(schema, []) if schema[name] in _WORDED]
        columns = [label_texts(column_of(top, name)) for name in worded]
        return any(claims(texts) or year_spans(texts) for texts in columns)

    def _largest(self, rows: Rows, counts: Counts) -> tuple[int, float]:
        """The row that is, or that stands for, the largest of the source's, and the size of that."""
        sizes = counts.total
        if rows.repeats is not None:
            sizes = self._numbers(rows, self._size)
            sizes = sizes if rows.largest is None else np.where(np.isnan(rows.largest), sizes, rows.largest)
            sizes = np.where(counts.total > 0, np.nan_to_num(sizes), -1)
        return (at := int(np.argmax(sizes))), float(sizes[at])

    def _fetched(self, rows: Rows, table: Lazy, at: int, size: float) -> Frame:
        """A row of that largest size, with its labels."""
        if rows.largest is None or np.isnan(rows.largest[at]):
            return table.where(self._size, rows.column(self._size)[at : at + 1]).collect(1)
        return table.where_number(self._size, size).collect(1)

    def _label_names(self, schema: Mapping[str, DType], keys: Sequence[str]) -> list[str]:
        """The other columns, of a type that could mark a row as a total."""
        return [
            name
            for name, kind in schema.items()
            if name not in (*keys, *self.options.counts.values())
            and (kind.is_integer() or kind.is_float() or kind in (*_WORDED, nw.Boolean, nw.Date))
        ]

    def _numbers(self, rows: Rows, name: str) -> FloatArray:
        """A sample may lack the cell that settled the decimal mark, but sums agree under either."""
        whole = name != self.options.exposure
        with quietly():
            with suppress(InputError):
                return read_numbers(rows, name, self.options.decimal, whole=whole).values
            return read_numbers(rows, name, ".", whole=whole).values

    def _search(self, rows: Rows, frame: Frame, ways: Sequence[_Way], bar: float) -> str | None:
        source = (
            rows.source
            if frame is rows.source.frame
            else Source(frame, rows.source.name, origin=rows.source.origin)
        )
        sample = Rows(source, frame, [], decimals=rows.decimals)
        count, size = (self._numbers(sample, name) for name in self.options.counts.values())
        size = size if self.options.failures is None else count + size
        return self._refusal(source, count, size, ways, bar)

    def _refusal(
        self, source: Source, count: FloatArray, size: FloatArray, ways: Sequence[_Way], bar: float
    ) -> str | None:
        frame = source.collect()
        shared = [key for key in ways[0].keys if all(key in way.keys for way in ways)]
        found = {name: _labels(column_of(frame, name)) for name in self._label_names(frame.schema, shared)}
        labels = {name: column for name, column in found.items() if column is not None}
        meetings = [
            Meeting(
                way.verb,
                number_groups(frame, way.keys),
                [name for name in labels if name not in way.keys],
                labels if way.trusted is None else way.trusted,
                Claim.TOTAL if self.by_labels_alone else way.least_claim,
                way.tries_sums and not self.by_labels_alone,
            )
            for way in ways
        ]
        amounts = Amounts.of(count, size, is_bounded=self.options.size.whole)
        if not (findings := find_overlaps(amounts, labels, meetings, self._size, bar)):
            return None
        if findings[-1].column is None and self._size in frame.columns:
            labels[self._size] = _coded(column_of(frame, self._size))
            findings = find_overlaps(amounts, labels, meetings, self._size, bar)
        return self._message(Rows(replace(source, frame=frame), frame, []), findings, labels)

    def _message(self, rows: Rows, findings: Sequence[Finding], labels: Mapping[str, Labels]) -> str:
        first, last = findings[0], findings[-1]
        chosen: dict[str, dict[str, list[str]]] = {"keep": {}, "drop": {}}
        for found in findings:
            if found.column is not None:
                texts, choice = labels[found.column].texts, found.choice
                named = [texts[at] for at in found.labels]
                # One more label to keep would be added to those that are kept already.
                if choice == "keep" and matches(found.column, [*self.options.keep, *chosen["keep"]]):
                    choice, named = "drop", [text for text in texts if text not in named]
                chosen[choice].setdefault(found.column, []).extend(named)
        steps = [
            selections(choice, columns, _MOST_LABELS_SHOWN) for choice, columns in chosen.items() if columns
        ]
        remedy = f"Pass {' and '.join(steps)}" if steps else ""
        if last.column is None:
            totals = np.isin(np.arange(len(rows.frame)), last.rows)
            places = "; ".join(rows.places(totals, _EXAMPLES))
            remedy = (
                f"{remedy + ', and delete' if remedy else 'Delete'} {len(last.rows):,} such rows ({places})"
            )
        apart = ""
        if (
            first.column is not None
            and first.column != self._size
            and first.verb == "pooled"
            and not self.by_labels_alone
        ):
            apart = f" To see them apart, add {quoted(first.column)} to {option('by')}."
        return (
            f"{rows.source.name}: {first.fault}. Cases would count twice if these rows were "
            f"{first.verb} with the rest.\n"
            f"{remedy} to leave out what overlaps, or {option('allow_totals', True)} if nothing does.{apart}"
        )


def _coded(column: pa.Array) -> Labels:
    values, codes = distinct(tidy_any(column))
    texts = [text or "" for text in as_text(values).to_pylist()]
    return Labels(texts, codes, is_text(values) and not all(map(_NUMBER.fullmatch, texts)))


def _labels(column: pa.Array) -> Labels | None:
    """None for a column of fractions, which are measurements."""
    examples = [text for text in as_text(column[:_EXAMPLES]).to_pylist() if text]
    return (
        None
        if 2 * sum(bool(_FRACTION.fullmatch(text)) for text in examples) > len(examples)
        else _coded(column)
    )


def _stacked(first: Frame, top: Frame) -> Frame:
    """With the largest row below, as text: SQLite gives each answer the types of the values in it."""
    both = {name: [as_text(column_of(rows, name)) for rows in (first, top)] for name in first.columns}
    return nw.from_native(pa.table({name: pa.concat_arrays(parts) for name, parts in both.items()}))


def _beside(frame: Frame, keys: Sequence[str], row: int) -> Mask:
    beside = np.ones(len(frame), bool)
    for column in (without_nan(decoded(column_of(frame, key))) for key in keys):
        beside &= _same(column, column[row : row + 1])
    return beside


def _same(column: pa.Array, label: pa.Array) -> Mask:
    if label.null_count:
        return as_mask(column.is_null())
    with suppress(pa.ArrowNotImplementedError):
        return as_mask(pc.equal(column, label[0]))
    return as_mask(pc.equal(as_text(column), as_text(label)[0]))
