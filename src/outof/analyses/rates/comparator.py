"""What the groups of a result of `rates` are set against, as far as that is known."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np

from outof.checks import FloatArray, Integers
from outof.data.names import as_names, find_column
from outof.views.formatting import shortened
from outof.views.result import Result, how_many


@dataclass(frozen=True, eq=False)
class Comparator:
    """`within` names the strata.

    Attributes:
        standard: What the flags were tested against, or None if there are none or that is not known.
        has_all_groups: Whether each stratum is known to hold just the groups that were judged together.
    """

    result: Result
    within: Sequence[str]
    standard: float | Literal["rest", "expected"] | None
    has_all_groups: bool

    @classmethod
    def of(cls, result: Result, within: object) -> "Comparator":
        keys, threshold = _keys(result, within), result.options.get("threshold")
        standard: float | Literal["rest", "expected"] | None = result.stated("threshold")
        if "p_value" not in result:
            standard = None
        elif isinstance(threshold, str) and threshold.strip().lower() == "rest":
            standard = "rest"
        elif "expected" in result and result.options.get("expected") is not None:
            standard = "expected"
        return cls(result, keys, standard, result.is_original)

    def divided(self, within: object) -> "Comparator":
        """For a picture with strata of its own, which need not be those that had a rest."""
        if within is None or set(keys := _keys(self.result, within)) == set(self.within):
            return self
        return Comparator(self.result, keys, None if self.standard == "rest" else self.standard, False)

    @cached_property
    def strata(self) -> Integers:
        return self.result.codes(self.within)

    @property
    def stratum_name(self) -> str:
        return shortened(" and ".join(self.within))

    @property
    def is_fixed(self) -> bool:
        return self.standard not in ("rest", None)

    @cached_property
    def centres(self) -> FloatArray:
        """For each stratum, the rate or ratio that its groups are set against."""
        result = self.result
        if self.is_fixed:
            return np.full(
                self.strata.max(initial=0) + 1, 1.0 if self.standard == "expected" else self.standard
            )
        size = np.nan_to_num(result["expected" if "expected" in result else result.size.name])
        events = np.nan_to_num(result["observed"]) * result[result.size.name] * (size > 0)
        sizes = np.bincount(self.strata, size)
        return np.bincount(self.strata, events) / np.where(sizes > 0, sizes, np.nan)

    @property
    def centre_name(self) -> str:
        if self.is_fixed:
            return "what was expected" if self.standard == "expected" else "the threshold"
        overall = f"the overall {'ratio' if 'ratio' in self.result else 'rate'}"
        if not self.within:
            return f"{overall} of these groups"
        return f"{overall}{'' if self.has_all_groups else ' of these groups'} for that {self.stratum_name}"

    @property
    def flag_cutoff(self) -> float | None:
        """The p-value that divides the flagged groups from the others, if the test can be drawn."""
        if not (self.is_fixed or (self.standard == "rest" and self.has_all_groups)):
            return None
        p_value, flagged = self.result["p_value"], self.result.flagged
        usual = (
            (self.result.stated("fdr") or 0.05) * max(how_many(flagged), 1) / max(how_many(p_value >= 0), 1)
        )
        others = p_value[~flagged & (p_value >= 0)]
        return float(np.clip(usual, p_value[flagged].max(initial=1e-300), max(others.min(initial=1), 1e-300)))

    @cached_property
    def expected_rate(self) -> FloatArray:
        cases = self.result[self.result.size.name]
        return self.result["expected"] / np.where(cases > 0, cases, np.nan)

    @cached_property
    def tested(self) -> int:
        return how_many(self.result["p_value"] >= 0) if "p_value" in self.result else 0

    @property
    def estimate(self) -> str:
        """The column by which the groups are compared."""
        return "ratio" if "ratio" in self.result else "mean"


def _keys(result: Result, names: object) -> list[str]:
    return [find_column(name, result.keys, "The result") for name in as_names(names)]
