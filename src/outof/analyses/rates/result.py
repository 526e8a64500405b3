"""A result of `rates` as a summary reads it: plain rates whatever `per` was, and hidden counts in words."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, fields
from functools import cached_property

import numpy as np

from outof.analyses.rates.columns import RATES
from outof.checks import FloatArray, Integers, Mask
from outof.views.formatting import Scale, amount, exact
from outof.views.leaders import called
from outof.views.result import MOST_KEYS, Result
from outof.views.subject import Noun, noun_of

RAW_RATIO = "Observed over expected"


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
    def shown_keys(self) -> list[str]:
        """Not those with one value, which the subject states, unless there are no others."""
        fixed = set(self.chosen_keys) - set(self.varying(self.chosen_keys))
        return ([key for key in self.keys[:MOST_KEYS] if key not in fixed] or self.keys)[:MOST_KEYS]

    @cached_property
    def noun(self) -> Noun:
        return noun_of(self, self.chosen_keys)

    def labels(self, rows: Integers, keys: Sequence[str] | None = None) -> list[str]:
        """A bare number is given its column's name, as in `surgeon 2`."""
        names = self.shown_keys if keys is None else keys
        return called(self._plain, rows, names) if names else super().labels(rows, keys)

    @cached_property
    def _plain(self) -> Result:
        return Result(self.table, self.schema)

    def rate(self, value: float) -> str:
        """With its unit, for a sentence."""
        return self.scale.show(value) + self.rate_unit

    @property
    def rate_unit(self) -> str:
        return "" if self.per == " per 1" else self.per

    @property
    def is_shrunken(self) -> bool:
        return "prior_strength" in self

    @property
    def ratio_title(self) -> str:
        return "Shrunken ratio" if self.is_shrunken else RAW_RATIO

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
        return [amount(low) + f" to {amount(high)}" * (high > low) for low, high in pairs]

    def counts(self, rows: Integers) -> list[str]:
        unit = "" if self.size.whole else self.count_names[1]
        pairs = zip(self.count_texts(rows), map(amount, self[self.size.name][rows].tolist()), strict=True)
        return [
            f"{count} in {size} {unit}" if unit else f"{count} {self.size.link} {size}"
            for count, size in pairs
        ]
