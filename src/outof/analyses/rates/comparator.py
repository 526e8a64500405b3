"""What the groups of a result of `rates` are set against, as far as that is known."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np

from outof.analyses.analysis import Analysis
from outof.analyses.rates.group_counts import Evidence
from outof.analyses.rates.result import RatesResult
from outof.analyses.rates.unusual import SpreadModel
from outof.checks import FloatArray, Integers, Mask
from outof.data.names import as_names, find_column
from outof.inference.testing.homogeneity import homogeneity_p_value, standard_p_value
from outof.inference.testing.overdispersion import FEWEST_GROUPS
from outof.notes import Note
from outof.views.formatting import shortened
from outof.views.result import Result, how_many
from outof.views.summary import MOST_LISTED

# The level of the tests of a whole table.
SIGNIFICANT = 0.05
# Up to this share of the groups, flags are left out of the test of whether the groups differ in general.
_FEW_FLAGS = 0.1


@dataclass(frozen=True, eq=False)
class Comparator:
    """`within` names the strata.

    Attributes:
        standard: What the flags were tested against, or None if there are none or that is not known.
        has_all_groups: Whether each stratum is known to hold just the groups that were judged together.
        model: The ordinary spread of those strata, if it was fitted and kept.
    """

    result: RatesResult
    within: Sequence[str]
    standard: float | Literal["rest", "expected"] | None
    has_all_groups: bool
    model: SpreadModel | None = None

    @classmethod
    def of(cls, result: RatesResult, analysis: Analysis | None) -> "Comparator":
        within = analysis.strata if analysis else result.options.get("within")
        model = analysis.model if analysis and isinstance(analysis.model, SpreadModel) else None
        keys, threshold = _keys(result, within), result.options.get("threshold")
        standard: float | Literal["rest", "expected"] | None = result.stated("threshold")
        if "p_value" not in result:
            standard = None
        elif isinstance(threshold, str) and threshold.strip().lower() == "rest":
            standard = "rest"
        elif "expected" in result and (
            result.options.get("expected") is not None or result.options.get("adjust")
        ):
            standard = "expected"
        return cls(result, keys, standard, result.is_original, model)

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
        events = np.nan_to_num(result.likely_rates) * result[result.size.name] * (size > 0)
        sizes = np.bincount(self.strata, size)
        return np.bincount(self.strata, events) / np.where(sizes > 0, sizes, np.nan)

    @property
    def centre_name(self) -> str:
        if self.is_fixed:
            return "what was expected" if self.standard == "expected" else "the threshold"
        overall = f"the overall {'ratio' if 'ratio' in self.result else 'rate'}"
        if not self.within:
            return f"{overall} of these {self.result.noun.many}"
        these = f" of these {self.result.noun.many}" * (not self.has_all_groups)
        return f"{overall}{these} for that {self.stratum_name}"

    def cutoff(self, discoveries: int) -> float:
        """Benjamini and Hochberg's limit for a p-value, where so many are below it."""
        return (self.result.stated("fdr") or 0.05) * max(discoveries, 1) / max(self.tested, 1)

    @property
    def flag_cutoff(self) -> float | None:
        """The p-value that divides the flagged groups from the others, if the test can be drawn."""
        if not (self.is_fixed or (self.standard == "rest" and self.has_all_groups)):
            return None
        p_value, flagged = self.result["p_value"], self.result.flagged
        usual = self.cutoff(how_many(flagged))
        others = p_value[~flagged & (p_value >= 0)]
        return float(np.clip(usual, p_value[flagged].max(initial=1e-300), max(others.min(initial=1), 1e-300)))

    @cached_property
    def expected_rate(self) -> FloatArray:
        cases = self.result[self.result.size.name]
        return self.result["expected"] / np.where(cases > 0, cases, np.nan)

    @cached_property
    def mean_risks(self) -> FloatArray:
        """Each stratum's expected rate."""
        expected = np.nan_to_num(self.result["expected"])
        cases = np.bincount(self.strata, self.result[self.result.size.name] * (expected > 0))
        return np.bincount(self.strata, expected) / np.where(cases > 0, cases, np.nan)

    @cached_property
    def has_no_sizes(self) -> bool:
        """Whether the counts came with only what was expected of them, which then stands as the exposure."""
        result = self.result
        return (
            "expected" in result
            and "exposure" in result
            and np.array_equal(result["expected"], result["exposure"])
        )

    def counts(self, rows: Integers) -> list[str]:
        if self.has_no_sizes:
            return [f"{count} observed" for count in self.result.count_texts(rows)]
        return self.result.counts(rows)

    @cached_property
    def evidence(self) -> Evidence:
        """The counts that the limits and tests rest on."""
        result = self.result
        count, size = (
            result["effective_" * ("effective_count" in result) + name]
            for name in ("count", result.size.name)
        )
        if result.is_hidden.any():
            # As in the tests, a hidden count is taken to be as near to its standard as it can be.
            count = np.clip(np.nan_to_num(self.standards * size), count, result["count_upper"])
        return Evidence(count, size, self.strata, self.expected_rate if "expected" in result else None, None)

    @cached_property
    def standards(self) -> FloatArray:
        """The rate that each group is set against."""
        return self.centres[self.strata] * (self.expected_rate if "expected" in self.result else 1)

    @cached_property
    def _unselected(self) -> Mask:
        """The tested groups, but for any that may only have been published because their counts were high."""
        result, tested = self.result, self.result["p_value"] >= 0
        if not any(isinstance(note, Note) and note.code == "truncated_counts" for note in result.notes):
            return tested
        from outof.analyses.rates.hidden import SURELY_SHOWN, chance_of_showing

        floor = tested * (result.stated("hidden") or 0)
        shown = chance_of_showing(floor, self.evidence.size, self.standards, whole=result.size.whole)
        return tested & (shown > SURELY_SHOWN)

    @cached_property
    def table_p_value(self) -> float | None:
        """For the claim that no group differs from its standard, if that can be tested."""
        if self.standard is None or not (self.is_fixed or self.has_all_groups):
            return None
        if self.tested == 1:
            return 1.0
        if how_many(self._unselected) < 2:
            return None
        count, size, strata, expected_rate, _ = self.evidence.of(self._unselected)
        if self.standard == "rest":
            return homogeneity_p_value(count, size, strata, expected_rate, whole=self.result.size.whole)
        rate = (
            self.centres[strata]
            if expected_rate is None
            else np.minimum(expected_rate, 1 if self.result.size.whole else np.inf)
        )
        return standard_p_value(count, size, rate, whole=self.result.size.whole)

    @cached_property
    def is_overdispersed(self) -> bool:
        """Whether the ordinary groups differ by more than luck explains. A few flags are no spread."""
        if "unusual" not in self.result or not self.has_all_groups:
            return False
        judged = self._unselected
        judged = judged & (np.bincount(self.strata, judged)[self.strata] >= FEWEST_GROUPS)
        flagged = judged & self.result.flagged
        are_few = how_many(flagged) <= max(_FEW_FLAGS * how_many(judged), 1)
        ordinary = self.evidence.of(judged & ~(flagged if are_few else self.result.is_filled("unusual")))
        return (
            bool(judged.any())
            and homogeneity_p_value(*ordinary[:4], whole=self.result.size.whole) < SIGNIFICANT
        )

    @cached_property
    def leading(self) -> Mask:
        """The groups to name first: the flagged, or where the spread is real, the unusual."""
        return self.result.is_filled("unusual") if self.is_overdispersed else self.result.flagged

    def high_to_low(self) -> Integers:
        """The rows flagged above and those flagged below, each by its estimate, with the others between.

        In a long table those others go by their tests, so that the nearest misses lie beside the flags.
        """
        result, height = self.result, self.result[self.estimate]
        if len(result) > MOST_LISTED:
            leaning = np.sign(result.likely_rates - self.standards) * self.sureness
            height = np.where(result.flagged, height, np.nan_to_num(leaning))
        side = result.holds("flag", "below").astype(int) - result.holds("flag", "above")
        return np.lexsort((-height, side))

    @cached_property
    def sureness(self) -> FloatArray:
        """Minus the log of the p-value, and below 1,000. Those too small for a float go by their z-scores."""
        p_value, expected = self.result["p_value"], self.standards * self.evidence.size
        squares = np.nan_to_num((self.evidence.count - expected) ** 2 / np.maximum(expected, 1))
        return np.log1p(squares) * (p_value == 0) - np.log(np.maximum(p_value, 5e-324))

    @cached_property
    def observed_ratio(self) -> FloatArray:
        """It is NaN where nothing was expected, or the count is hidden."""
        return self.result["observed"] / np.where(self.expected_rate > 0, self.expected_rate, np.nan)

    def unflagged_remark(self, rows: Integers) -> str:
        """Why some of these rows have no flag though their intervals miss the standard, if any do."""
        if self.standard is None or self.tested < 2 or self.estimate == "adjusted":
            return ""
        (lower, upper), centres = self.result.limits(self.estimate), self.centres[self.strata[rows]]
        if not np.any(((lower[rows] > centres) | (upper[rows] < centres)) & ~self.result.flagged[rows]):
            return ""
        return (
            f"An interval that excludes {self.centre_name} is not enough for a flag, which allows for "
            f"testing {self.result.noun.counted(self.tested)} at once."
        )

    @cached_property
    def tested(self) -> int:
        return how_many(self.result["p_value"] >= 0) if "p_value" in self.result else 0

    @property
    def estimate(self) -> str:
        """The column by which the groups are compared."""
        if self.result.options.get("standard") is not None and "adjusted" in self.result:
            return "adjusted"
        return "ratio" if "ratio" in self.result else "mean"


def _keys(result: Result, names: object) -> list[str]:
    return [find_column(name, result.keys, "The result") for name in as_names(names)]
