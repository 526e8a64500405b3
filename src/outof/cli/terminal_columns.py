"""Figures as columns of text."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

from rich.cells import cell_len

from outof.views.formatting import chance

Values: TypeAlias = Mapping[str, Sequence[Any]]


@dataclass(slots=True)
class Column:
    title: str
    cells: list[str]
    is_label: bool = False
    # Where room is short, the columns with the highest number go first. Those with 0 always stay.
    spare: int = 0
    width: int = 0

    def __post_init__(self) -> None:
        self.width = max(map(cell_len, [self.title, *self.cells]))


def limit_cells(lower: list[str], upper: list[str], side: str) -> list[str]:
    if side != "both":
        return lower if side == "lower" else upper
    pad = max(map(len, upper), default=0)
    return [high and f"{low} to {high:>{pad}}" for low, high in zip(lower, upper, strict=True)]


def fixed(values: Sequence[float | None], decimals: int) -> list[str]:
    return ["" if value is None else f"{value:,.{decimals}f}" for value in values]


def widths(values: Values, prefix: str = "") -> list[float]:
    """Those of the intervals that there are, in the columns `lower` and `upper` with this prefix."""
    limits = zip(values[f"{prefix}lower"], values[f"{prefix}upper"], strict=True)
    return [high - low for low, high in limits if low is not None and high is not None]


def chances(values: Sequence[float | None]) -> list[str]:
    return list(map(chance, values))


def significance(value: float | None) -> str:
    return "" if value is None else "<0.001" if value < 0.001 else f"{value:.3f}"


def amounts(values: Sequence[float]) -> list[str]:
    """Whole numbers in full. Others have their points in line, and three digits for the smallest."""
    fractions = [value for value in values if value % 1]
    if not fractions:
        return [f"{value:,.16g}" for value in values]
    decimals = max(1, 2 - math.floor(math.log10(min(fractions))))
    return [f"{value:,.{decimals}f}" if decimals <= 6 else f"{value:.3g}" for value in values]
