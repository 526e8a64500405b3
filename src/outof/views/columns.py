"""A summary's columns: plain titles, cells as a person reads them, and how readily each is given up."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from outof.checks import FloatArray, Integers
from outof.views.formatting import Show, amount, exact, shortened, span
from outof.views.result import Result

# Where room is short, the columns with the highest `spare` go first. A phone has those at `ESSENTIAL`, a wide
# page those below `EXTRA`, and a wide terminal those below `DETAIL`. A page's chosen row has them all.
ESSENTIAL, EXTRA, DETAIL = 0, 10, 20


@dataclass(frozen=True, slots=True, eq=False)
class Column:
    """`cells` gives the text of any rows. `values` is what a column of numbers sorts by."""

    title: str
    cells: Callable[[Integers], list[str]]
    values: FloatArray | None = None
    spare: int = ESSENTIAL
    is_key: bool = False


class Columns(list[Column]):
    """It starts with the result's keys. Each method adds a column, if the result has it."""

    def __init__(self, result: Result, *, has_groups: bool = True) -> None:
        """Without groups, the keys are columns that were carried over from the input."""
        self.result = result
        for at, key in enumerate(result.shown_keys):
            if not at or key == result.schema.key:
                self._key(key, ESSENTIAL)
            elif has_groups:
                self._key(key, ESSENTIAL if at == 1 or key == result.shown_keys[-1] else 1)
            else:
                self._key(key, EXTRA - 1)

    def _key(self, key: str, spare: int) -> None:
        result, kind = self.result, self.result.table[key].type
        values = result[key] if pa.types.is_integer(kind) or pa.types.is_floating(kind) else None
        values, title = result.days(key) if result.holds_periods(key) else values, shortened(key, 60)
        self.append(Column(title, lambda rows: result.texts(key, rows, "(blank)"), values, spare, True))

    def positions(self) -> None:
        """Rows that have no keys are called by their places."""
        if not self.result.keys and len(self.result) > 1:
            self.append(
                Column("Row", self.result.labels, np.arange(len(self.result), dtype=float), is_key=True)
            )

    def words(self, name: str, title: str, spare: int = ESSENTIAL) -> None:
        if name in self.result:
            self.append(Column(title, lambda rows: self.result.texts(name, rows), None, spare))

    def number(self, name: str, title: str, show: Show, spare: int = ESSENTIAL) -> None:
        if name in self.result:
            self.values(self.result[name], title, show, spare)

    def values(self, values: FloatArray, title: str, show: Show, spare: int = ESSENTIAL) -> None:
        def cells(rows: Integers) -> list[str]:
            return ["" if math.isnan(value) else show(value) for value in values[rows].tolist()]

        self.append(Column(title, cells, values, spare))

    def limits(self, prefix: str, title: str, show: Show, spare: int = ESSENTIAL, side: str = "both") -> None:
        if f"{prefix}lower" not in self.result:
            return
        lower, upper = self.result[f"{prefix}lower"], self.result[f"{prefix}upper"]

        def cells(rows: Integers) -> list[str]:
            pairs = zip(lower[rows].tolist(), upper[rows].tolist(), strict=True)
            return [span(show, low, high, side) for low, high in pairs]

        self.append(Column(title, cells, upper if side == "upper" else lower, spare))

    def counts(self, spare: int, titles: tuple[str, str] | None = None) -> None:
        for name, title in zip(
            ("count", self.result.size.name), titles or self.result.count_titles, strict=True
        ):
            self.number(name, title, amount, spare)
        self.set_aside()

    def set_aside(self) -> None:
        if "missing" in self.result and self.result["missing"].any():
            self.number("missing", "Rows set aside", exact, EXTRA)
