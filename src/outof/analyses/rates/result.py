"""A result of `rates` as a summary reads it: plain rates whatever `per` was, and hidden counts in words."""

import math
from dataclasses import dataclass, fields
from functools import cached_property

import numpy as np

from outof.analyses.rates.columns import RATES
from outof.checks import FloatArray, Integers, Mask
from outof.views.formatting import Scale, exact
from outof.views.result import Result


@dataclass(frozen=True, eq=False)
class RatesResult(Result):
    @classmethod
    def of(cls, result: Result) -> "RatesResult":
        return cls(**{each.name: getattr(result, each.name) for each in fields(result) if each.init})

    def __getitem__(self, name: str) -> FloatArray:
        values = super().__getitem__(name)
        return values / self.unit if name in RATES and "per" in self else values

    def stated(self, option: str) -> float | None:
        value = super().stated(option)
        return value / self.unit if value is not None and option == "threshold" else value

    @cached_property
    def unit(self) -> float:
        return float(self["per"][0]) if "per" in self and len(self) else 1.0

    @cached_property
    def scale(self) -> Scale:
        usual = super().scale
        if "per" not in self:
            return usual
        return Scale(max(usual.decimals - math.floor(math.log10(self.unit / usual.per)), 1), self.unit, False)

    @property
    def per(self) -> str:
        return f" per {exact(self.unit)}" if "per" in self else super().per

    @cached_property
    def is_hidden(self) -> Mask:
        return self["count_upper"] > self["count"] if "count_upper" in self else np.zeros(len(self), bool)

    @property
    def likely_rates(self) -> FloatArray:
        """The observed rates, with the estimate where a count is hidden."""
        return np.where(self.is_hidden, self["mean"], self["observed"])

    def count_texts(self, rows: Integers) -> list[str]:
        least, most = self["count"][rows], self["count_upper" if "count_upper" in self else "count"][rows]
        pairs = zip(least.tolist(), most.tolist(), strict=True)
        return [exact(low) + f" to {exact(high)}" * (high > low) for low, high in pairs]

    def counts(self, rows: Integers) -> list[str]:
        sizes = (text.partition(" ")[2] for text in super().counts(rows))
        return [f"{count} {size}" for count, size in zip(self.count_texts(rows), sizes, strict=True)]
