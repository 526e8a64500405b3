"""Catching rows that are totals of others, where they would be pooled or compared with those.

If a table has total rows, its largest row is one. So that row's labels are the only suspects. One is guilty
if its rows add up to just what the others do, in most of the groups or levels that hold it.
"""

import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

import narwhals as nw
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from outof.checks import Integers, Mask
from outof.data.aggregate.aggregates import number_groups
from outof.data.aggregate.pooling import load_rows
from outof.data.arrays import as_mask, as_text, decoded, is_text, without_nan
from outof.data.clean.counts import Counting, Counts, count_rows
from outof.data.frames import Frame, LazyFrame, column_names, holds_one_of, in_memory, subset
from outof.data.series import to_arrow
from outof.data.sources import Rows
from outof.errors import InputError
from outof.notes import quietly, tell
from outof.wording import option, quoted, selection

_WORDS = r"(sub-?)?totals?|totale|totaal|(ins)?gesamt|summe|sum|all|overall|(state|nation)wide|national"
HINTS_AT_TOTAL = re.compile(rf"\b({_WORDS})\b", re.IGNORECASE)
_SAYS_TOTAL = re.compile(rf"\W*(grand )?({_WORDS})\W*|.*\ball (?!saints|souls)\w+s\W*", re.IGNORECASE)
# Published exposures are rounded, so their totals may be off by this share.
_ROUNDING = 1e-3
# A label that gives no hint is accused only on a coincidence rarer than 1 in 2 to this power.
_BITS_OF_PROOF = 10


def check_rows(rows: Rows, counts: Counts, counting: Counting, within: Sequence[str] | None = None) -> None:
    """Refuse total rows that would be added to those that they sum, or compared with them `within` levels.

    The latter finds totals that a column other than the keys names, though they make several groups.
    """
    keys, rows = rows.keys, rows if within is None else replace(rows, keys=within)
    frame = rows.source.frame
    if isinstance(frame, nw.DataFrame):
        top = subset(frame, np.argmax(counts.total, keepdims=True))
    elif not len(top := _largest_row(frame, rows.keys, _size_column(counting))):
        return
    suspects = _suspects(top, keys, counting)
    if within is not None and not (suspects := {k: label for k, label in suspects.items() if _hints(label)}):
        return
    beside = np.ones(len(counts.total), bool)
    for key in rows.keys:
        beside &= _same(rows.column(key), to_arrow(top.get_column(key)))
    if not _worth_a_look(suspects, counts, beside, counting):
        return
    if isinstance(frame, nw.DataFrame):
        marks = {name: _same(rows.column(name), label) for name, label in suspects.items()}
    else:
        rows, counts, marks = _marked(rows, frame, suspects, counting)
    cells, verb = number_groups(rows.frame, rows.keys), "pooled" if within is None else "compared"
    _judge(rows.source.name, suspects, marks, cells, counts, rows.members, counting, verb)


def check_compared(
    name: str, labels: Frame, within: Sequence[str], levels: Integers, counts: Counts, counting: Counting
) -> None:
    """Refuse groups that would be compared with the groups that they sum."""
    if len(levels) < 3:
        return
    largest = np.argmax(counts.total, keepdims=True)
    suspects = _suspects(subset(labels, largest), within, counting)
    if _worth_a_look(suspects, counts, levels == levels[largest], counting):
        marks = {key: _same(to_arrow(labels.get_column(key)), label) for key, label in suspects.items()}
        _judge(name, suspects, marks, levels, counts, None, counting, "compared")


def _size_column(counting: Counting) -> str:
    return list(counting.columns.values())[-1]


def _largest_row(frame: LazyFrame, keys: Sequence[str], name: str) -> Frame:
    frame = frame.select(list(dict.fromkeys([*keys, *_label_columns(frame), name])))
    schema = frame.collect_schema()
    if schema[name].is_numeric():
        size = nw.col(name).cast(nw.Float64).fill_nan(None)
    else:
        digits = nw.col(name).cast(nw.String).str.replace_all(r"[.,]\d\d?\s*$|\D", "")
        size = nw.when(digits != "").then(digits).cast(nw.Float64)
    order = nw.generate_temporary_column_name(8, schema.names())
    sized = frame.with_columns(size.alias(order)).drop_nulls(order)
    return in_memory(sized.sort(order, descending=True).head(1).drop(order))


def _label_columns(frame: Frame | LazyFrame) -> list[str]:
    """The columns of a type that could mark a row as a total."""
    kinds: list[object] = [nw.String, nw.Categorical, nw.Enum, nw.Boolean, nw.Date]
    if frame.implementation.is_pandas_like():
        kinds.append(nw.Object)
    schema = frame.collect_schema()
    return [name for name, kind in schema.items() if kind.is_integer() or kind.is_float() or kind in kinds]


def _suspects(top: Frame, keys: Sequence[str], counting: Counting) -> dict[str, pa.Array]:
    """The largest row's labels, the likeliest names for a total first. Its size names a row that has none."""
    names = [name for name in _label_columns(top) if name not in (*keys, *counting.columns.values())]
    labels = {name: without_nan(decoded(to_arrow(top.get_column(name)))) for name in names}
    order = sorted(labels, key=lambda name: (not _hints(labels[name]), not is_text(labels[name])))
    size = _size_column(counting)
    last = {size: decoded(to_arrow(top.get_column(size)))} if size in top.columns else {}
    return {name: labels[name] for name in order} | last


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


def _worth_a_look(suspects: Mapping[str, pa.Array], counts: Counts, beside: Mask, counting: Counting) -> bool:
    """Rows with their own totals among them add up to even numbers."""
    halved = counts[:2] if counting.size.whole else counts[:1]
    return any(map(_hints, suspects.values())) or all(values[beside].sum() % 2 == 0 for values in halved)


def _marked(
    rows: Rows, frame: LazyFrame, suspects: Mapping[str, pa.Array], counting: Counting
) -> tuple[Rows, Counts, dict[str, Mask]]:
    """A lazy table pooled again, with each suspect's rows kept apart."""
    stem = nw.generate_temporary_column_name(8, column_names(frame))
    marks = {name: f"{stem}_{at}" for at, name in enumerate(suspects)}
    frame = frame.with_columns(holds_one_of(name, suspects[name]).alias(marks[name]) for name in marks)
    apart = load_rows(replace(rows.source, frame=frame), [*rows.keys, *marks.values()], counting)
    with quietly():
        counts = count_rows(apart, counting)
    return (
        replace(apart, keys=rows.keys),
        counts,
        {name: as_mask(apart.column(marks[name])) for name in marks},
    )


def _judge(
    table_name: str,
    suspects: Mapping[str, pa.Array],
    marks: Mapping[str, Mask],
    cells: Integers,
    counts: Counts,
    members: Integers | None,
    counting: Counting,
    verb: str,
) -> None:
    """`cells` numbers the sets of rows that would meet."""
    amounts = counts.count, counts.total, (counts.total > 0) * (1.0 if members is None else members)
    sums = np.array([np.bincount(cells, values) for values in amounts])
    doubts = []
    for name, label in suspects.items():
        chosen = np.flatnonzero(marks[name])
        own = np.array([np.bincount(cells[chosen], values[chosen], sums.shape[1]) for values in amounts])
        meets = (own[2] > 0) & (sums[2] > own[2])
        own, rest = own[:, meets], sums[:, meets] - own[:, meets]
        equal = (own[0] == rest[0]) & (
            abs(own[1] - rest[1]) <= _ROUNDING * own[1] * (not counting.size.whole)
        )
        where = f"{table_name}: where {quoted(name)} is {quoted(_text(label)) if _text(label) else 'blank'}"
        remedy = selection("drop", name, _text(label))
        if 2 * equal.sum() > len(equal) and _is_no_accident(label, own[:, equal], rest[:, equal]):
            count, size = own[:2, equal][:, np.argmax(own[1, equal])]
            raise InputError(
                f"{where}, the counts ({counting.size.describe(count, size)}) equal the sum of the other "
                f"rows that they would be {verb} with, so every case would count twice.\nPass {remedy} to "
                f"leave these totals out, or {option('allow_totals', True)} if they are not totals."
            )
        if _SAYS_TOTAL.fullmatch(_text(label)) and rest[2].sum() > own[2].sum():
            doubts.append(
                f"{where}, the rows look like totals, though they do not equal the sum of those that they "
                f"are {verb} with. If they are totals, pass {remedy}; if not, {option('allow_totals', True)}."
            )
    if doubts:
        tell(doubts[0])


def _is_no_accident(label: pa.Array, own: Any, rest: Any) -> bool:
    """Two arms of a test may well tie, and a planned 1,000 is 500 and 500 by design."""
    if _hints(label):
        return bool(rest[2].sum() > own[2].sum())
    sizes = np.where(own[1] % 1 == 0, np.minimum(own[1], 2.0**53), 1 / _ROUNDING - 1).astype(np.int64)
    unround = sizes // np.gcd(sizes, 10**18)
    # Two counts of about k agree with a chance of 1 / sqrt(4 pi k).
    bits = np.log2(unround).sum() + np.log2(1 + 4 * np.pi * own[0]).sum() / 2
    return bool(rest[2].sum() >= 2 * own[2].sum() and bits >= _BITS_OF_PROOF)
