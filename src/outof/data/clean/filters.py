"""`drop` and `keep`: choosing a table's rows by their labels, before anything else is read."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from outof.checks import Mask
from outof.data.arrays import distinct
from outof.data.clean.labels import label_texts
from outof.data.engines.lazy import MEMBERS, LazyTable
from outof.data.frames import column_of, subset
from outof.data.names import find_column, matching_labels, nearest, without_point
from outof.data.sources import Source
from outof.errors import InputError
from outof.notes import note
from outof.wording import did_you_mean, option, quoted


def filtered(
    source: Source, choices: Mapping[str, Mapping[str, Sequence[str]]], *, may_lack: bool = False
) -> Source:
    """The source with the rows that match every column of the choice `keep` and none of `drop`.

    An earlier result `may_lack` the labels.
    """
    for name, labels in choices.items():
        for wanted, values in labels.items():
            source = _by_column(
                source, name, find_column(wanted, source.names, source.name), values, may_lack
            )
    return source


def _by_column(source: Source, name: str, column: str, values: Sequence[str], may_lack: bool) -> Source:
    frame = source.frame
    if isinstance(frame, LazyTable):
        seen = frame.tallied([column]).collect()
        labels, rows = column_of(seen, column), column_of(seen, MEMBERS).to_numpy()
    else:
        labels, positions = distinct(column_of(frame, column))
        rows = np.bincount(positions, minlength=len(labels))
    named = _named(source, name, column, label_texts(labels), values, may_lack)
    stays = named if name == "keep" else ~named
    if stays.all():
        return source
    template = "{table}: {option:option} left out {rows:row|rows} of {all_rows:,}, by {column:q}."
    left_out, all_rows = int(rows[~stays].sum()), int(rows.sum())
    note(
        "rows_left_out",
        template,
        table=source.name,
        option=name,
        rows=left_out,
        all_rows=all_rows,
        column=column,
    )
    if isinstance(frame, LazyTable):
        return replace(source, frame=frame.where(column, labels.filter(named), keep=name == "keep"))
    chosen = np.flatnonzero(stays[positions])
    places = chosen if source.positions is None else source.positions[chosen]
    return replace(source, frame=subset(frame, chosen), positions=places)


def _named(
    source: Source, name: str, column: str, texts: list[str], values: Sequence[str], may_lack: bool
) -> Mask:
    """Which of a column's distinct labels are among `values`: exactly, or else but for their spelling."""
    found, present = set(), set(texts)
    about = {"table": source.name, "column": column, "option": name}
    for value in values:
        same = [value] if value in present else matching_labels(value, texts) or _at_midnight(value, texts)
        found.update(same)
        if not same and not may_lack:
            hint = did_you_mean(nearest(value, texts[:10_000]))
            if name == "keep":
                absent = f"{source.name}: no row has {quoted(value)} in {quoted(column)}, for {option(name)}."
                raise InputError(absent + (hint or " Check the label."))
            template = "{table}: no row has {label:q} in {column:q}, for {option:option}.{hint}"
            note("absent_label", template, label=value, hint=hint, **about)
    numbers = {number.lstrip("0") for number in map(without_point, values) if number.isdecimal()}
    alike = [text for text in texts if text and without_point(text).lstrip("0") in numbers] if numbers else []
    if others := sorted(set(alike) - found):
        template = (
            "{table}: {column:q} also has {labels:q}, which {option:option} does not match, since leading "
            "zeros and decimals count. Name each spelling that you mean, or pass {merge:option}."
        )
        note("unmatched_spellings", template, labels=others, merge=("merge_labels", str(column)), **about)
    return np.array([text in found for text in texts], bool)


def _at_midnight(date: str, texts: list[str]) -> list[str]:
    """A date names the timestamp that starts it, which is how pandas holds dates."""
    return list(filter(re.compile(re.escape(date) + r" 00:00:00(\.0+)?").fullmatch, texts))
