"""The posterior behind each row of a result, found again from the row's counts and checked by its figures."""

from collections.abc import Iterator, Mapping
from functools import cached_property
from itertools import product
from typing import Any

import numpy as np

from outof.checks import Integers, Mask
from outof.distributions.beta import Beta
from outof.distributions.mixture import Mixture
from outof.errors import InputError
from outof.plot.results import Result

_SAMPLE = 24


class Posteriors:
    """`levels` numbers the rows that each had a learned prior of their own."""

    def __init__(self, result: Result, levels: Integers) -> None:
        self.result, self.levels, self.known = result, levels, result.known

    def of(self, rows: Any) -> Mixture | None:
        """The beliefs of rows that have estimates, or None if they cannot be found. See also `is_f1`."""
        if self._all is None:
            return None
        blends: Mixture = self._all if isinstance(self._all, Mixture) else Mixture.of(self._all)
        return blends[(np.cumsum(self.known) - 1)[rows]]

    @cached_property
    def level(self) -> float | None:
        """The probability that each interval holds."""
        stated = self.result.options.get("level")
        if isinstance(stated, float):
            return stated
        return None if self._all is None else self._level_of(self._all, self.is_f1)

    @cached_property
    def is_f1(self) -> bool:
        """Whether the figure is 2J / (1 + J), where the belief is about J."""
        result = self.result
        if result.kind != "slices" or not self.known.any():
            return False
        if "metric" in result.options:
            return result.options["metric"] == "f1"
        return self._level_of(self._jaccard(), True) is not None

    def _jaccard(self) -> Beta:
        count, size = (values[self.known] for values in self.result.evidence)
        return Beta(count / 2 + 1, size - count + 2)

    @cached_property
    def _all(self) -> Any:
        result, known = self.result, self.known
        if "lower" not in result or not known.any():
            return None
        if "prior_strength" in result:
            return self._learned()
        if result.kind == "rates":
            return result.family(result["alpha"][known], result["beta"][known])
        if self.is_f1:
            return self._jaccard()
        count, size = (values[known] for values in result.evidence)
        for events, worth in self._priors(count, size):
            try:
                belief = result.family(count + events, size + worth - (count + events) * result.size.whole)
            except InputError:
                continue
            is_arm = result.kind == "compare"
            if agree(belief.mean(), result["mean"][known]) if is_arm else self._level_of(belief):
                return belief
        return None

    def _priors(self, count: Any, size: Any) -> Iterator[tuple[Any, Any]]:
        """The events and the size that the prior may have added to each row."""
        result = self.result
        yield from ((events, 2 * events * result.size.whole) for events in (1.0, 0.5, 0.0))
        if "mean" not in result:
            return
        mean = result["mean"][self.known]
        # For each row, mean (size + worth) = count + events. Each category has events of its own, or all
        # have the same.
        for keys in (["category"], []) if result.kind == "shares" else ([],):
            kind = result.codes(keys)[self.known]
            members = np.maximum(np.bincount(kind), 1)
            x, y = (v - (np.bincount(kind, v) / members)[kind] for v in (mean, count - mean * size))
            worth = x @ y / (x @ x) if x.any() else 0.0
            yield mean * (size + worth) - count, worth
        stated: Any = result.options.get("prior")
        stated = list(stated.values()) if isinstance(stated, Mapping) else stated
        if isinstance(stated, list | tuple) and result.kind == "shares":
            yield mean * (size + sum(stated)) - count, sum(stated)
        elif isinstance(stated, list | tuple):
            yield stated[0], stated[1] + stated[0] * result.size.whole

    def _learned(self) -> Any:
        """The mixtures of a learned prior. The table's `alpha` and `beta` can be far off in the tails."""
        known = self.known
        if self.result.kind == "shares":
            belief, groups = next(self._learnings()), self.result.groups[known]
            mean = belief.mean()
            # Each category was learned against the rest, and the means were then made to add up.
            return (
                belief
                if agree(mean / np.bincount(groups, mean)[groups], self.result["mean"][known])
                else None
            )
        rows = some_of(known[known])
        stated = {name: self.result[name][known][rows] for name in ("mean", "std")}
        for belief in self._learnings():
            if all(agree(getattr(belief[rows], name)(), values) for name, values in stated.items()):
                return belief
        return None

    def _learnings(self) -> Iterator[Mixture]:
        from outof.inference.empirical_bayes.learning import LearnedPrior, learn

        result, known, options = self.result, self.known, self.result.options
        count, size = (values[known] for values in result.evidence)
        if isinstance(prior := options.get("prior"), LearnedPrior):
            yield prior.meet(count, size).posterior
            return
        given: dict[str, Any] = {"exposure": not result.size.whole}
        if "expected" in result:
            given["expected"] = result.expected_rate[known]
        levels = result.codes(["category"]) if result.kind == "shares" else self.levels
        if levels.any():
            given["levels"] = (np.cumsum(np.bincount(levels[known]) > 0) - 1)[levels[known]]
        usual = [True, False] if result.kind == "rates" else [True]
        switches = ([bool(options[name])] if name in options else usual for name in ("trend", "outliers"))
        for trend, outliers in product(*switches):
            yield learn(count, size, trend=trend, outliers=outliers, **given).posterior

    def _level_of(self, belief: Any, is_f1: bool = False) -> float | None:
        """The round level, if there is one, at which the table's limits are those of these beliefs."""
        lower, upper = (self.result[name][self.known] for name in ("lower", "upper"))
        count, size = (values[self.known] for values in self.result.evidence)
        # A limit that was moved to an end of the range holds more than the level.
        moved = ((size - count < 0.5) & (upper == 1)) | ((count < 0.5) & (lower == 0))
        # So may one that doubles cannot tell from an end.
        moved |= ((upper > 1 - 1e-9) & (upper < 1)) | ((lower > 0) & (lower < 1e-290))
        if "mean" in self.result:
            mean = self.result["mean"][self.known]
            moved |= (lower == mean) | (upper == mean)
        rows = some_of(~moved)
        if not len(rows):
            return None
        lower, upper = (end[rows] / (2 - end[rows]) if is_f1 else end[rows] for end in (lower, upper))
        outside = belief[rows].cdf(lower) + belief[rows].sf(upper)
        rounded = float(f"{outside[0]:.2g}")
        tolerance = 1e-3 if isinstance(belief, Mixture) else 1e-6
        return 1 - rounded if 0 < rounded < 1 and agree(outside, rounded, tolerance) else None


def some_of(chosen: Mask) -> Any:
    """A few of the chosen rows, evenly spread."""
    rows = np.flatnonzero(chosen)
    return rows[:: -(-len(rows) // _SAMPLE) or 1]


def agree(ours: Any, theirs: Any, tolerance: float = 1e-6) -> bool:
    return bool(np.allclose(ours, theirs, rtol=tolerance, atol=0))
