"""What `outof rates FILE` says when no column is named: the file's columns, and a command to try."""

import math
import re
import shlex
from collections.abc import Sequence
from itertools import permutations
from typing import Literal, NamedTuple

import numpy as np

from outof.checks import FloatArray
from outof.data.arrays import as_text
from outof.data.clean.counts import meaning_of
from outof.data.clean.numbers import BLANKS, parse_number, plain
from outof.data.frames import column_of
from outof.data.sources import Source
from outof.wording import counted, printable

_ROWS, _MOST_LISTED = 2000, 40
# Published counts have hidden cells, so this share of a column's distinct values may be text.
_MOST_TEXT = 0.1
_KEY = re.compile(r"(^|\W|_)(id|code|year|date|day|month|week|period|type|number$|i$)s?($|\W|_)")
_TOTAL = re.compile(r"total|cases|trials|visit|views|impress|attend|populat|operations|discharg|denom|^n$")
_COUNT = re.compile(
    r"death|died|event|click|order|error|success|breach|readmi|hits|numerator|^(count|h|k|y)$"
)


class _Column(NamedTuple):
    name: str
    kind: Literal["yes or no", "whole numbers", "numbers", "labels", "empty"]
    values: FloatArray
    labels: int

    def sounds_like(self, words: re.Pattern[str]) -> bool:
        return words.search(re.sub("(?<=[a-z])(?=[A-Z])", " ", self.name).lower()) is not None


def proposal(source: Source, command: Sequence[str]) -> str:
    """`command` has the words that name the input. Only the first rows are looked at."""
    rows = source.collect(most=_ROWS)
    columns = [_described(name, as_text(column_of(rows, name)).to_pylist()) for name in source.names]
    listed = [(printable(column.name), column.kind) for column in columns[:_MOST_LISTED]]
    width = max(len(name) for name, _ in listed)
    lines = [f"  {name:{width}}  {kind}" for name, kind in listed]
    if len(columns) > _MOST_LISTED:
        lines.append(f"  and {counted(len(columns) - _MOST_LISTED, 'more column')}")
    if counts := _counts(columns):
        keys = [column.name for column in columns if column.kind == "labels" and column.labels > 1]
        keys.sort(key=lambda name: re.search("date|period", name.lower()) is not None)
        key = next((name for name in keys if "name" in name.lower()), keys[0] if keys else None)
        by = [] if key is None else ["--by", f'"{key}"' if "," in key else key]
        advice = f"This is a guess to start from:\n  {printable(shlex.join([*command, *by, *counts]))}"
    else:
        advice = "Give --count and --total; or, if each row is one case, --outcome and --event."
    return "\n".join([f"Name the columns to count. {source.name} has these:", *lines, advice])


def _described(name: str, cells: Sequence[str | None]) -> _Column:
    labels = {cell for cell in cells if cell and plain(cell).lower() not in BLANKS}
    numbers = {label: parse_number(plain(label), ".") for label in labels}
    values = np.array([numbers.get(cell or "", math.nan) for cell in cells])
    known = np.array([number for number in numbers.values() if math.isfinite(number)])
    if not labels:
        return _Column(name, "empty", values, 0)
    if {meaning_of(label) for label in labels} <= {0.0, 1.0}:
        return _Column(name, "yes or no", values, len(labels))
    if len(known) < (1 - _MOST_TEXT) * len(labels):
        return _Column(name, "labels", values, len(labels))
    is_whole = bool(np.all((known >= 0) & (known % 1 == 0)))
    return _Column(name, "whole numbers" if is_whole else "numbers", values, len(labels))


def _counts(columns: Sequence[_Column]) -> list[str]:
    """The options for the likeliest count and total, or else for an outcome."""
    outcomes = [column for column in columns if column.kind == "yes or no"]
    whole = [
        column
        for column in columns[:_MOST_LISTED]
        if column.kind in ("whole numbers", "yes or no") and not column.sounds_like(_KEY)
    ]
    pairs = [
        (count, total)
        for count, total in permutations(whole, 2)
        if total.kind == "whole numbers" and not np.any(count.values > total.values)
        # Any whole number is at least a yes or a no, so there only the name says that it is a total.
        if count.kind == "whole numbers" or total.sounds_like(_TOTAL)
    ]
    if pairs:
        count, total = max(pairs, key=lambda pair: pair[0].sounds_like(_COUNT) + pair[1].sounds_like(_TOTAL))
        if len(whole) == 2 or count.sounds_like(_COUNT) or total.sounds_like(_TOTAL):
            return ["--count", count.name, "--total", total.name]
    return (
        ["--outcome", max(outcomes, key=lambda column: column.sounds_like(_COUNT)).name] if outcomes else []
    )
