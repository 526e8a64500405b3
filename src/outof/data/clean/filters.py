"""`drop` and `keep`: choosing a table's rows by their labels, before anything else is read."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any, TypeAlias

import narwhals as nw
import numpy as np
import pyarrow as pa

from outof.checks import Mask
from outof.data.arrays import as_text, distinct
from outof.data.clean.labels import tidy
from outof.data.frames import Frame, LazyFrame, column_names, grouped, holds_one_of, in_memory, subset
from outof.data.names import find_column, matching_labels, nearest, without_point
from outof.data.series import to_arrow
from outof.data.sources import Source
from outof.errors import InputError
from outof.notes import tell
from outof.wording import counted, did_you_mean, option, quoted, selection

Selection: TypeAlias = Mapping[str, Any] | str | Sequence[str] | None
Labels: TypeAlias = dict[str, list[str]]


def as_labels(name: str, given: Selection) -> Labels:
    """Each column's labels as text, from a mapping to one or more labels, or from `COLUMN=VALUE` texts."""
    labels: Labels = {}
    if isinstance(given, Mapping):
        for column, values in given.items():
            several = isinstance(values, Iterable) and not isinstance(values, str | bytes)
            labels[column] = [spelled(value) for value in (values if several else [values])]
    elif given is not None:
        for pair in given if isinstance(given, list | tuple) else [given]:
            if not isinstance(pair, str) or "=" not in pair:
                raise InputError(
                    f"{option(name)} is given {quoted(pair)}. Name a column and a label in it, as in "
                    f"{selection(name, 'hospital', 'Total')}."
                )
            column, _, value = pair.partition("=")
            labels.setdefault(column, []).append(spelled(value))
    return labels


def spelled(value: object) -> str:
    """A label that the user gives, as `label_texts` would spell it in a column."""
    try:
        return label_texts(pa.array([value], from_pandas=True))[0]
    except (pa.ArrowException, OverflowError):
        return str(value)


def label_texts(labels: pa.Array) -> list[str]:
    return [text or "" for text in tidy(as_text(labels)).to_pylist()]


def filtered(
    source: Source,
    drop: Mapping[str, Sequence[str]],
    keep: Mapping[str, Sequence[str]],
    *,
    may_lack: bool = False,
) -> Source:
    """The source with the rows that match every column of `keep` and none of `drop`.

    An earlier result `may_lack` the labels.
    """
    for name, labels in (("keep", keep), ("drop", drop)):
        for wanted, values in labels.items():
            names = column_names(source.frame)
            source = _by_column(source, name, find_column(wanted, names, source.name), values, may_lack)
    return source


def _by_column(source: Source, name: str, column: str, values: Sequence[str], may_lack: bool) -> Source:
    frame = source.frame
    if isinstance(frame, nw.DataFrame):
        labels, positions = distinct(to_arrow(frame.get_column(column)))
        rows = np.bincount(positions, minlength=len(labels))
    else:
        tally = nw.generate_temporary_column_name(8, [column])
        seen = in_memory(grouped(frame, [column], nw.len().alias(tally)))
        labels, rows = to_arrow(seen.get_column(column)), seen.get_column(tally).to_numpy()
    named = _named(source, name, column, label_texts(labels), values, may_lack)
    stays = named if name == "keep" else ~named
    if stays.all():
        return source
    tell(
        f"{source.name}: {option(name)} left out {counted(int(rows[~stays].sum()), 'row')} of "
        f"{int(rows.sum()):,}, by {quoted(column)}."
    )
    if isinstance(frame, nw.DataFrame):
        return _with_rows(source, frame, np.flatnonzero(stays[positions]))
    is_named = holds_one_of(column, labels.filter(named))
    rest: LazyFrame = frame.filter(is_named if name == "keep" else ~is_named)
    return replace(source, frame=rest)


def _named(
    source: Source, name: str, column: str, texts: list[str], values: Sequence[str], may_lack: bool
) -> Mask:
    """Which of a column's distinct labels are among `values`: exactly, or else but for their spelling."""
    found, present = set(), set(texts)
    for value in values:
        same = [value] if value in present else matching_labels(value, texts) or _at_midnight(value, texts)
        found.update(same)
        if not same and not may_lack:
            close = nearest(value, texts[:10_000])
            hint = did_you_mean(close)
            absent = f"{source.name}: no row has {quoted(value)} in {quoted(column)}, for {option(name)}."
            if name == "keep":
                raise InputError(absent + (hint or " Check the label."))
            tell(absent + hint)
    numbers = {number.lstrip("0") for number in map(without_point, values) if number.isdecimal()}
    alike = [text for text in texts if text and without_point(text).lstrip("0") in numbers] if numbers else []
    if others := sorted(set(alike) - found):
        tell(
            f"{source.name}: {quoted(column)} also has {', '.join(map(quoted, others))}, which "
            f"{option(name)} does not match, since leading zeros and decimals count. "
            "Name each spelling that you mean."
        )
    return np.array([text in found for text in texts], bool)


def _at_midnight(date: str, texts: list[str]) -> list[str]:
    """A date names the timestamp that starts it, which is how pandas holds dates."""
    return list(filter(re.compile(re.escape(date) + r" 00:00:00(\.0+)?").fullmatch, texts))


def _with_rows(source: Source, frame: Frame, chosen: Any) -> Source:
    positions = chosen if source.positions is None else source.positions[chosen]
    return replace(source, frame=subset(frame, chosen), positions=positions)
