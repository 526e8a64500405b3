"""A finished table, recognised by its columns and read for drawing."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from outof.checks import Integers, Mask
from outof.data.arrays import as_doubles, as_mask, as_text, contiguous, decoded, distinct, is_text
from outof.data.frames import as_frame, in_memory, with_index_as_columns
from outof.data.series import to_arrow
from outof.data.sizes import EXPOSURE, TOTAL, Size
from outof.distributions.beta import Beta
from outof.distributions.gamma import Gamma
from outof.errors import InputError
from outof.plot.marks import shortened
from outof.views.formatting import Scale, scale_for
from outof.wording import quoted

# Each kind of result: the column that follows its keys, and others that it always has after that one.
_KINDS = {
    "compare": ("count", "missing observed mean lower upper lift lift_lower lift_upper p_better verdict"),
    "slices": ("count", "total observed lower upper excess q_value flag explained_by"),
    "rates": ("count", "missing observed mean std lower upper alpha beta"),
    "ratings": ("total", "observed rating rating_lower rating_upper rank"),
    "shares": ("count", "total observed mean lower upper"),
    "losses": ("return_period", "oep aep oep_tvar aep_tvar annual_mean"),
}
# The columns that name a row. A table made without `by` may keep many more, which would only clutter a label.
_MOST_IN_LABEL = 4


class Result:
    """The table of one of the five functions, with whichever of its `options` are known."""

    def __init__(self, table: Any, options: Mapping[str, object] | None = None) -> None:
        self.table: pa.Table = table if isinstance(table, pa.Table) else _as_arrow(table)
        self.options = options or {}
        self.kind, self.keys, self.own = _recognise(self.table.column_names)
        self.size: Size = EXPOSURE if "exposure" in self.own else TOTAL
        self.family: Any = Beta if self.size.whole else Gamma
        self._numbers: dict[str, Any] = {}
        if self.kind == "shares" and self.keys == ["category"] and self.groups.any():
            self.table, self.keys = (
                self.table.add_column(0, "row", pa.array(self.groups + 1)),
                ["row", "category"],
            )

    def __len__(self) -> int:
        return len(self.table)

    def __contains__(self, name: str) -> bool:
        return name in self.own

    def __getitem__(self, name: str) -> Any:
        """A column of numbers, with NaN for none. A result read back from a text file holds them as text."""
        if name not in self._numbers:
            column = decoded(contiguous(self.table[name]))
            if is_text(column):
                column = pc.if_else(pc.equal(column, ""), None, column)
            try:
                self._numbers[name] = as_doubles(column)
            except (pa.ArrowInvalid, pa.ArrowNotImplementedError):
                raise InputError(f"The result's column {quoted(name)} must hold numbers.") from None
        return self._numbers[name]

    def require(self, *kinds: str) -> "Result":
        if self.kind not in kinds:
            wanted = " or ".join(dict.fromkeys(kind.replace("ratings", "shares") for kind in kinds))
            raise InputError(f"This picture is of a result of {wanted}, and the table is one of {self.kind}.")
        return self

    def holds(self, name: str, *words: str) -> Mask:
        """Where a column of text, if there is one, has one of these words."""
        if name not in self.table.column_names:
            return np.zeros(len(self), bool)
        text = as_text(contiguous(self.table[name]))
        return as_mask(pc.is_in(text, pa.array(words, text.type)))

    @cached_property
    def flagged(self) -> Mask:
        return self.holds("flag" if "flag" in self else "", "above", "below", "worse", "better")

    @cached_property
    def known(self) -> Mask:
        """The rows that have estimates."""
        known: Mask = ~np.isnan(
            self[next(name for name in ("mean", "lower", "rating", "oep") if name in self)]
        )
        return known

    def texts(self, name: str, rows: Any, blank: str = "") -> list[str]:
        cells = as_text(contiguous(self.table[name]).take(np.asarray(rows, np.int64))).to_pylist()
        return [shortened(cell) if cell else blank for cell in cells]

    def labels(self, rows: Any, keys: Sequence[str] | None = None) -> list[str]:
        """What each row is called."""
        names = (self.keys if keys is None else keys)[:_MOST_IN_LABEL]
        if not names:
            return ["All" if len(self) == 1 or keys is not None else f"Row {row + 1:,}" for row in rows]
        columns = (self.texts(name, rows, "(blank)") for name in names)
        return [" · ".join(cells) for cells in zip(*columns, strict=True)]

    def codes(self, keys: Sequence[str]) -> Integers:
        """The rows numbered from 0 by these keys, in order of appearance."""
        codes = np.zeros(len(self), np.int64)
        for key in keys:
            labels, places = distinct(as_text(contiguous(self.table[key])))
            codes = distinct(pa.array(codes * len(labels) + places))[1].astype(np.int64)
        return codes

    @property
    def group_keys(self) -> list[str]:
        return [key for key in self.keys if key != "category"]

    @cached_property
    def groups(self) -> Integers:
        """The rows of `shares` numbered by group. Those of a wide table may have the same keys, or none."""
        cells = self.codes(self.keys)
        order, repeats = np.argsort(cells, kind="stable"), np.zeros(len(self), np.int64)
        repeats[order] = np.arange(len(self)) - np.searchsorted(cells[order], cells[order])
        return distinct(pa.array(self.codes(self.group_keys) * len(self) + repeats))[1].astype(np.int64)

    @cached_property
    def evidence(self) -> tuple[Any, Any]:
        """The counts and sizes that the limits rest on."""
        prefix = "effective_" if "effective_count" in self else ""
        return self[f"{prefix}count"], self[prefix + self.size.name]

    @cached_property
    def expected_rate(self) -> Any:
        cases = self[self.size.name]
        return self["expected"] / np.where(cases > 0, cases, np.nan)

    @cached_property
    def scale(self) -> Scale:
        """With the decimals that nine in ten of the intervals need, and as many of the flagged ones."""
        if "lower" not in self:
            return Scale(1)
        rates = self["mean" if "mean" in self else "observed"]
        widths = 4 * self["std"] if "std" in self else self["upper"] - self["lower"]
        some = [widths[chosen & (widths > 0)] for chosen in (True, self.flagged)]
        typical = [float(np.median(rates[rates > 0]))] if (rates > 0).any() else []
        return scale_for(self.size, typical, [float(np.quantile(part, 0.1)) for part in some if len(part)])

    @property
    def rate_title(self) -> str:
        if self.size.whole:
            return "Rate"
        unit = self.options.get("exposure")
        return f"Events per {self.scale.per:,.0f} of {shortened(str(unit or 'exposure'))}"

    def figures(self, rows: Any, *names: str) -> list[Any]:
        return [self[name][rows] for name in names]

    def flag_states(self, rows: Any) -> list[str]:
        flags = self.texts("flag", rows, "not flagged") if "flag" in self else []
        return [flag.capitalize() for flag in flags]

    def typical_scale(self, size: Size, name: str) -> Scale:
        """For the column `name`, with the decimals that its middling interval needs."""
        widths = self[f"{name}_upper"] - self[f"{name}_lower"]
        return scale_for(size, [], [np.median(widths[widths > 0])] if (widths > 0).any() else [])

    def counts(self, rows: Any) -> list[str]:
        """`3 out of 10` for each row."""
        return list(map(self.size.describe, self["count"][rows], self[self.size.name][rows]))


def first_rows(codes: Integers) -> Integers:
    """The first row with each code."""
    first = np.zeros(int(codes.max(initial=-1)) + 1, np.int64)
    first[codes[::-1]] = np.arange(len(codes))[::-1]
    return first


def highest(values: Any, most: int, among: Mask | None = None) -> Integers:
    """The rows with the highest values, highest first. NaN is last, and ties keep the table's order."""
    rows = np.arange(len(values)) if among is None else np.flatnonzero(among)
    costs = np.where(np.isnan(values[rows]), np.inf, -values[rows])
    if 0 < most < len(rows):
        kept = costs <= np.partition(costs, most - 1)[most - 1]
        rows, costs = rows[kept], costs[kept]
    return rows[np.argsort(costs, kind="stable")[: max(most, 0)]]


def _as_arrow(table: Any) -> pa.Table:
    frame = in_memory(with_index_as_columns(as_frame(table, "The table")))
    return pa.table([to_arrow(column) for column in frame.iter_columns()], list(map(str, frame.columns)))


def _recognise(names: list[str]) -> tuple[str, list[str], list[str]]:
    for kind, (first, others) in _KINDS.items():
        at = names.index(first) if first in names else len(names)
        keys, own = names[:at], names[at:]
        is_whole = set(others.split()) <= set(own) and (first != "count" or {"total", "exposure"} & set(own))
        if is_whole and {"slices": "slice", "shares": "category"}.get(kind, first) in names:
            return kind, keys, own
    raise InputError(
        "Pictures and reports are of a result of rates, compare, slices, shares or losses, with all of its "
        "columns. This table is none of these. For any other table, write a .csv file."
    )
