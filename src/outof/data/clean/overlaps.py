"""The search for rows that hold the same cases as others, and for the labels that leave them out.

Rows meet if they share a cell: a group that they are pooled in, or a stratum that they are compared in. Each
rule names rows to leave out. The search then goes on among the others, so that its remedy is whole.
"""

import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property
from itertools import combinations
from math import comb, log2
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from outof.checks import FloatArray, Integers, Mask
from outof.data.aggregate.sorting import group_rows
from outof.data.clean.coincidence import RELIABILITY, Amounts, Side, agreement_bits, evidence
from outof.data.clean.total_labels import Claim, claims, year_spans
from outof.inference.grouping import sort_codes
from outof.kernels.special.arithmetic import sums_by
from outof.wording import quoted, quoted_list

# At most one clean table in 1,000 may be refused. benchmarks/overlap_simulations.py measures how many are.
PROOF = log2(1000)
# Enough to read all of a large table, or to believe a label that hints at a total.
SUSPICION = log2(10)
# Enough to name more rows of a table that is refused anyway.
_FURTHER = log2(3)
# With a label that hints at a total, the sums may be off by this share, and by the rounding of each row.
_ROUNDING = 0.005
# An arm named "all" may be a little larger than the others, by chance.
_CLEARLY_MORE = 1.1
# Every subset of this many labels is tried, and every pair of the second many.
_ALL_SUBSETS, _ALL_PAIRS = 12, 60
_MOST_CANDIDATES, _MOST_ROUNDS, _MOST_BREAKDOWNS = 4, 30, 12
_IDENTIFIER = re.compile(r"(?i:(\b|_)(id|code|no|study|site))$|[a-z]I[Dd]$")
_NO_LABEL = ("", "NULL", "null", "NA", "\\N")


@dataclass(frozen=True, eq=False)
class Labels:
    """A column's distinct labels, and each row's position among them."""

    texts: Sequence[str]
    codes: Integers
    has_words: bool

    @cached_property
    def claims(self) -> dict[int, Claim]:
        return claims(self.texts) if self.has_words else {}

    def mask(self, labels: Collection[int]) -> Mask:
        chosen = np.zeros(len(self.texts), bool)
        chosen[list(labels)] = True
        return chosen[self.codes]


class Meeting(NamedTuple):
    """One way in which rows meet: each row's cell, and the columns that differ within one."""

    verb: str
    cells: Integers
    columns: Sequence[str]
    # The columns in which a label alone is ground enough.
    trusted: Collection[str]
    # The least that such a label must say. Among the answers to a question, "All" is one like any other.
    least_claim: Claim = Claim.ALL
    tries_sums: bool = True


class Finding(NamedTuple):
    """Rows that overlap, and the labels to `drop` or `keep`. Without a column, no label marks the `rows`."""

    fault: str
    column: str | None
    labels: Sequence[int]
    choice: str = "drop"
    rows: Sequence[int] = ()
    verb: str = ""


def find_overlaps(
    amounts: Amounts, labels: Mapping[str, Labels], meetings: Sequence[Meeting], size: str, bar: float = PROOF
) -> list[Finding]:
    """`labels` may hold the column `size`, which names a total only where no other column does."""
    live, findings = amounts.size > 0, list[Finding]()
    for meeting in meetings:
        for _ in range(_MOST_ROUNDS):
            search = _Search(amounts, labels, meeting, live, size, _FURTHER if findings else bar)
            if (found := next(search.findings(), None)) is None:
                break
            findings.append(found._replace(verb=meeting.verb))
            if found.column is None:
                return findings
            live = live & (labels[found.column].mask(found.labels) == (found.choice == "keep"))
    return findings


@dataclass(frozen=True, eq=False)
class _Search:
    amounts: Amounts
    labels: Mapping[str, Labels]
    meeting: Meeting
    live: Mask
    size: str
    bar: float

    def findings(self) -> Iterator[Finding]:
        if not self._in_company.any():
            return
        columns = [name for name in self.meeting.columns if len(self.labels[name].texts) > 1]
        # Advice reads best by a column of words.
        columns.sort(key=lambda name: not self.labels[name].has_words)
        for name in columns:
            yield from self._named_totals(name)
        if not self.meeting.tries_sums:
            return
        # Every comparison that is tried raises the bar.
        strict = replace(self, bar=self.bar + log2(len(columns) or 1))
        for name in columns:
            yield from strict._one_label(name)
        yield from self._largest_rows(columns)
        for direction in (1, -1):
            yield from self._runs(columns, direction)
        for name in columns:
            yield from strict._subsets(name)
        for name in columns:
            yield from self._years(name, columns)

    @cached_property
    def _width(self) -> int:
        return int(self.meeting.cells.max(initial=-1)) + 1

    @cached_property
    def _in_company(self) -> Mask:
        return self.live & (self._sums(self.live, self.live) > 1)[self.meeting.cells]

    def _sums(self, chosen: Mask, values: FloatArray | Mask | None = None) -> FloatArray:
        """For each cell, the sum of the chosen rows' values, or else of their sizes."""
        return sums_by(
            self.meeting.cells, (self.amounts.size if values is None else values) * chosen, self._width
        )

    def _where(self, name: str, labels: Sequence[int]) -> str:
        texts = [self.labels[name].texts[at] for at in labels]
        return f"where {quoted(name)} is {'blank' if texts == [''] else quoted_list(texts, 4)}"

    def _named_totals(self, name: str) -> Iterator[Finding]:
        column = self.labels[name]
        if not column.claims:
            return
        sizes = sums_by(column.codes, self.amounts.size * self.live, len(column.texts))
        present = {at: claim for at, claim in column.claims.items() if sizes[at]}
        is_trusted = name in self.meeting.trusted
        plain = [at for at, claim in present.items() if claim == Claim.TOTAL and is_trusted]
        others = self.live & ~column.mask(plain)
        meets = self.live & (self._sums(others) > 0)[self.meeting.cells]
        guilty = np.intersect1d(plain, column.codes[meets]).astype(int).tolist()
        for at in sorted(present.keys() - set(plain), key=lambda at: -sizes[at])[:_MOST_CANDIDATES]:
            own = self.live & (column.codes == at)
            says_all = is_trusted and present[at] >= self.meeting.least_claim
            if (says_all and self._is_largest(column, own, others & ~own)) or self._nearly_adds_up(
                own, others & ~own
            ):
                guilty.append(at)
        if guilty:
            fault = f"{self._where(name, guilty)}, the rows are totals of others"
            yield self._without(fault, name, guilty, max(guilty, key=lambda at: sizes[at]))

    def _is_largest(self, column: Labels, own: Mask, rest: Mask) -> bool:
        """Whether, in most cells, these rows clearly outweigh those of each other label."""
        cells, largest = self.meeting.cells[rest].astype(np.int64), np.zeros(self._width)
        pairs, pair_of_row = np.unique(cells * len(column.texts) + column.codes[rest], return_inverse=True)
        np.maximum.at(largest, pairs // len(column.texts), sums_by(pair_of_row, self.amounts.size[rest]))
        sizes = self._sums(own)
        return _mostly((sizes >= _CLEARLY_MORE * largest)[(sizes > 0) & (largest > 0)])

    def _nearly_adds_up(self, own: Mask, rest: Mask) -> bool:
        amounts, rows = self.amounts, self._sums(rest, rest)
        sizes, others = self._sums(own), self._sums(rest)
        meets = (sizes > 0) & (rows > 0)
        if not meets.any() or rows[meets].sum() <= self._sums(own, own)[meets].sum():
            return False
        counts, rounding = self._sums(own, amounts.count), np.minimum(rows / 2, sizes / 100)
        near = abs(sizes - others) <= _ROUNDING * sizes + rounding
        counts_near = abs(counts - self._sums(rest, amounts.count)) <= _ROUNDING * counts + rounding
        return _mostly((near & (counts_near | (self._sums(own | rest, amounts.hidden) > 0)))[meets])

    def _without(self, fault: str, name: str, totals: Sequence[int], largest: int) -> Finding:
        """Drop the totals. But if the other rows still exceed the largest, they overlap too, so keep that."""
        column = self.labels[name]
        whole, rest = self.live & (column.codes == largest), self.live & ~column.mask(totals)
        sizes = self._sums(whole)
        if (
            self.meeting.verb == "pooled"
            and self._sums(rest).sum() > _CLEARLY_MORE * sizes.sum()
            and ((sizes > 0) == (self._sums(self.live) > 0)).all()
            and self._is_whole(column, largest, whole, rest)
        ):
            return Finding(fault, name, [largest], "keep")
        return Finding(fault, name, totals)

    def _is_whole(self, column: Labels, label: int, own: Mask, rest: Mask) -> bool:
        """Whether it is the total of everything, and not one region's."""
        text = column.texts[label]
        is_named = text in _NO_LABEL or column.claims.get(label, 0) == Claim.ALL or text.lower() == "total"
        ratio = self._sums(rest).sum() / self._sums(own).sum()
        return (is_named or ratio == round(ratio)) and self._is_largest(column, own, rest)

    def _bits(self, own: Mask, rest: Mask, times: int = 1, *, may_be_planned: bool = True) -> float:
        """The evidence that the `rest` hold so many `times` the cases of these rows."""
        amounts, cells = self.amounts, self.meeting.cells
        sizes, others = self._sums(own), self._sums(rest)
        meets, equal = (sizes > 0) & (others > 0), amounts.agree(times * sizes, others)
        if not _mostly(equal[meets]):
            return -np.inf
        first, second = (
            Side.of(amounts, np.flatnonzero(side), cells[side], self._width) for side in (own, rest)
        )
        # Two single rows may well tie.
        meets &= (first.hidden + second.hidden == 0) & ((second.rows > times) | (not may_be_planned))
        equal &= meets & amounts.agree(times * first.count, second.count, counts=True)
        if not _mostly(equal[meets]):
            return -np.inf
        bits = agreement_bits(first.only(equal), second.only(equal), times, may_be_planned=may_be_planned)
        return evidence(bits, int(np.count_nonzero(meets & ~equal)))

    def _one_label(self, name: str) -> Iterator[Finding]:
        """The label of the largest row, whose rows add up to what the others do, or to half or a third."""
        column = self.labels[name]
        label = int(column.codes[np.argmax(self.amounts.size * self._in_company)])
        own = self.live & (column.codes == label)
        rest, is_blank = self.live & ~own, column.texts[label] in _NO_LABEL
        sizes, others = self._sums(own), self._sums(rest)
        cell = np.argmax(sizes * (others > 0))
        times = round(others[cell] / sizes[cell]) if sizes[cell] else 0
        if not 1 <= times <= _MOST_BREAKDOWNS:
            return
        bits = self._bits(own, rest, times, may_be_planned=not is_blank) - 2 * log2(times)
        if bits >= (SUSPICION if label in column.claims else self.bar):
            share = "the sum" if times == 1 else f"1/{times} of the sum"
            fault = f"{self._where(name, [label])}, the counts equal {share} of the other rows"
            yield self._without(fault, name, [label], label)

    def _largest_rows(self, columns: Sequence[str]) -> Iterator[Finding]:
        """Each cell's largest row, whatever its labels and wherever it stands, which is half of the sum."""
        sizes, cells, largest = self.amounts.size * self.live, self.meeting.cells, np.zeros(self._width)
        np.maximum.at(largest, cells, sizes)
        own = self.live & (sizes == largest[cells])
        if self._bits(own, self.live & ~own) >= self.bar:
            is_half = self.amounts.agree(2 * largest, self._sums(self.live)) & (self._sums(own, own) == 1)
            yield self._marked(np.flatnonzero(own & is_half[cells]), columns, "beside")

    def _runs(self, columns: Sequence[str], direction: int) -> Iterator[Finding]:
        """Rows that each add up those just above them or, in the other direction, just below."""
        rows = np.flatnonzero(self.live & ~self.amounts.hidden)[::direction]
        rows = rows[sort_codes(self.meeting.cells[rows], self._width)[0]]
        amounts, cells = self.amounts.take(rows), self.meeting.cells[rows]
        sizes, counts = (np.cumsum(values) - values for values in (amounts.size, amounts.count))
        starts = np.searchsorted(sizes, sizes - amounts.size - amounts.slack)
        is_sum = amounts.agree(sizes - sizes[starts], amounts.size) & (cells[starts] == cells)
        is_sum &= amounts.agree(counts - counts[starts], amounts.count, counts=True)
        lengths = np.arange(len(rows)) - starts
        if not len(ends := np.flatnonzero(is_sum & (lengths > 1))):
            return
        # A run that holds a total is judged in the next round, without it.
        ends = ends[starts[ends] > np.append(-1, ends[:-1])]
        each, length = np.arange(len(ends)), lengths[ends]
        run_of_part = np.repeat(each, length)
        parts = np.arange(len(run_of_part)) + np.repeat(ends - np.cumsum(length), length)
        bits = agreement_bits(
            Side.of(amounts, ends, each, len(ends)), Side.of(amounts, parts, run_of_part, len(ends))
        )
        # Each run pays for the choice of its length and of the gap before it, by chances that sum to 1.
        gaps = starts[ends] - np.append(0, ends[:-1] + 1)
        chances = np.where(gaps, (1 - RELIABILITY) / np.maximum(gaps * (gaps + 1.0), 1), RELIABILITY)
        bits += np.log2(chances / (length * (length - 1.0)))
        if bits.sum() - 1 < self.bar:
            return
        # A region of one district repeats it, just after another region's total or just before its run.
        lone = np.flatnonzero(is_sum & (lengths == 1))
        lone = lone[(np.isin(lone - 2, ends) | np.isin(lone + 1, starts[ends])) & ~np.isin(lone, parts)]
        totals = np.sort(rows[np.append(ends, lone)])
        yield self._marked(totals, columns, "above" if direction == 1 else "below")

    def _marked(self, totals: Integers, columns: Sequence[str], side: str) -> Finding:
        """The fewest labels that these rows have and others, on the whole, do not."""
        found = []
        for name in [*columns, *self.labels.keys() & {self.size}]:
            column = self.labels[name]
            labels, hits = np.unique(column.codes[totals], return_counts=True)
            rows = np.bincount(column.codes[self.live], minlength=len(column.texts))[labels]
            if (hits >= rows * (1 if name == self.size else RELIABILITY)).all():
                found.append((name == self.size, not column.has_words, len(labels), name, labels.tolist()))
        if not found:
            return Finding(f"some rows equal the sum of those {side} them", None, [], rows=totals.tolist())
        *_, name, marks = min(found)
        return Finding(
            f"{self._where(name, marks)}, the counts equal the sum of the rows {side} them", name, marks
        )

    def _subsets(self, name: str) -> Iterator[Finding]:
        """Two sets of labels with the same sums: two breakdowns, or a region and its districts."""
        column, amounts, cells = self.labels[name], self.amounts, self.meeting.cells
        cell = np.argmax(self._sums(self._in_company) * (self._sums(self.live, amounts.hidden) == 0))
        rows = np.flatnonzero(self.live & (cells == cell))
        labels, places = np.unique(column.codes[rows], return_inverse=True)
        if not 3 <= len(labels) <= _ALL_PAIRS:
            return
        members = _subsets_of(len(labels))
        sizes, counts = (members @ sums_by(places, values[rows]) for values in (amounts.size, amounts.count))
        order = np.lexsort((counts, sizes))
        ties = np.flatnonzero((np.diff(sizes[order]) == 0) & (np.diff(counts[order]) == 0))
        first, second = members[order[ties]] > 0, members[order[ties + 1]] > 0
        used = np.count_nonzero(first | second, axis=1)
        apart = np.flatnonzero(~(first & second).any(axis=1) & (used > 2))
        for at in apart[np.argsort(used[apart], kind="stable")][:_MOST_CANDIDATES]:
            few, many = sorted((labels[first[at]].tolist(), labels[second[at]].tolist()), key=len)
            # The ways to choose so many labels and split them in two. Fewer than all also pay for how many.
            size = int(used[at])
            tried = comb(len(labels), size) * (2 ** (size - 1) - 1)
            tried *= 1 if size == len(labels) else (size - 1) * (size - 2)
            if (
                self._bits(self.live & column.mask(few), self.live & column.mask(many)) - log2(tried)
                >= self.bar
            ):
                others = quoted_list([column.texts[label] for label in many], 4)
                fault = f"{self._where(name, few)}, the counts equal the sum of those of {others}"
                if len(few) == 1:
                    yield self._without(fault, name, few, few[0])
                elif ((self._sums(self.live & column.mask(many)) > 0) == (self._sums(self.live) > 0)).all():
                    yield Finding(fault, name, many, "keep")
                else:
                    yield Finding(fault, name, few)

    def _years(self, name: str, columns: Sequence[str]) -> Iterator[Finding]:
        """Rows that are alike but for their years, which share more than the last of one."""
        column = self.labels[name]
        if not (spans := year_spans(column.texts)):
            return
        rows = np.flatnonzero(self.live & column.mask(spans))
        codes, alike = column.codes[rows], [self.meeting.cells[rows]]
        alike += [
            self.labels[other].codes[rows]
            for other in columns
            if other != name and (self.labels[other].has_words or _IDENTIFIER.search(str(other)))
        ]
        series = group_rows(list(map(pa.array, alike))).group_of_row
        in_series, in_cells = (
            {label: set(sets[codes == label].tolist()) for label in spans} for sets in (series, alike[0])
        )

        def clash(one: int, other: int, *, strictly: bool = False) -> bool:
            (first, last), (start, end) = spans[one], spans[other]
            # A range of three years or more is no fiscal year, so advice avoids even a shared end.
            ends = strictly and last - first > 1
            having = in_cells if ends and end > start else in_series
            return first < end + ends and start < last + ends and not having[one].isdisjoint(having[other])

        # Single years are kept before ranges, and the latest before earlier ones.
        order = sorted(spans, key=lambda label: (spans[label][1] - spans[label][0], -spans[label][1]))
        if pair := next((pair for pair in combinations(order, 2) if clash(*pair)), None):
            kept: list[int] = []
            for label in order:
                if not any(clash(label, other, strictly=True) for other in kept):
                    kept.append(label)
            later, earlier = (quoted(column.texts[label]) for label in pair)
            fault = f"in {quoted(name)}, the years {earlier} overlap {later}"
            yield Finding(fault, name, [label for label in reversed(order) if label not in kept])


def _mostly(truths: Mask) -> bool:
    return 2 * int(np.count_nonzero(truths)) > len(truths)


@cache
def _subsets_of(size: int) -> FloatArray:
    """A row for each subset that is tried, with 1 for its members."""
    if size <= _ALL_SUBSETS:
        return (np.arange(1, 2**size)[:, None] >> np.arange(size) & 1).astype(float)
    (first, second), single = np.triu_indices(size), np.eye(size)
    return np.maximum(single[first], single[second])
