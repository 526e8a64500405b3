"""What a table does not state: its levels, and the standard that its groups were tested against.

A table may come without its options, or with some rows taken out. So a guess counts only if the library,
given that guess, returns the table's own figures. Where none does, the pictures claim less.
"""

from collections.abc import Iterator
from functools import cached_property
from itertools import combinations
from typing import Any, Literal

import numpy as np

from outof.checks import Integers
from outof.data.names import as_names, find_column
from outof.inference.testing import exact_tests
from outof.plot.marks import shortened
from outof.plot.posteriors import Posteriors, agree, some_of
from outof.plot.results import Result, first_rows
from outof.plot.votes import Votes
from outof.views.formatting import interval_title

_MOST_KEYS_TRIED, _MOST_KEYS_IN_LEVEL = 8, 3


class Model:
    """How a result was made."""

    def __init__(self, result: Result) -> None:
        self.result = result

    @cached_property
    def within(self) -> list[str]:
        """The keys whose levels were each judged alone."""
        result = self.result
        if "within" in result.options:
            named = as_names(result.options["within"])
            return [find_column(name, result.keys, "The result") for name in named]
        signs = [
            (self._is_against_rest, "p_value" in result and self._fixed_standard is None),
            (self._has_one_prior_each, "prior_strength" in result and result.kind == "rates"),
            (self._has_ranks_each, "rank" in result and result.kind == "rates"),
        ]
        found = (
            keys
            for fits, applies in signs
            if applies
            for keys in self._candidates()
            if fits(result.codes(keys))
        )
        return next(found, [])

    @cached_property
    def levels(self) -> Integers:
        return self.result.codes(self.within)

    @cached_property
    def standard(self) -> float | Literal["rest", "expected"] | None:
        """What the flags were tested against, or None if there are none or that cannot be told."""
        if "p_value" not in self.result:
            return None
        stated = self.result.options.get("threshold")
        if isinstance(stated, int | float):
            return float(stated)
        if stated == "rest":
            return "rest"
        if self._fixed_standard is not None:
            return self._fixed_standard
        return "rest" if self._is_against_rest(self.levels) else None

    @cached_property
    def flag_cutoff(self) -> float:
        """The p-value that divides the flagged groups from the others."""
        p_value, flagged = self.result["p_value"], self.result.flagged
        fdr: Any = self.result.options.get("fdr", 0.05)
        usual = fdr * max(np.count_nonzero(flagged), 1) / max(np.count_nonzero(p_value >= 0), 1)
        others = p_value[~flagged & (p_value >= 0)]
        return float(np.clip(usual, p_value[flagged].max(initial=1e-300), max(others.min(initial=1), 1e-300)))

    @cached_property
    def centres(self) -> Any:
        """For each level, the rate or ratio that its groups are set against."""
        result, standard = self.result, self.standard
        if isinstance(standard, float) or standard == "expected":
            return np.full(self.levels.max(initial=0) + 1, 1.0 if standard == "expected" else standard)
        size = np.nan_to_num(result["expected" if "expected" in result else result.size.name])
        events = np.nan_to_num(result["observed"]) * result[result.size.name] * (size > 0)
        sizes = np.bincount(self.levels, size)
        return np.bincount(self.levels, events) / np.where(sizes > 0, sizes, np.nan)

    @property
    def centre_name(self) -> str:
        if isinstance(self.standard, float):
            return "the threshold"
        if self.standard == "expected":
            return "what was expected"
        what = "ratio" if "ratio" in self.result else "rate"
        return f"the overall {what} " + (f"for that {self.level_name}" if self.within else "of these groups")

    @property
    def level_name(self) -> str:
        return shortened(" and ".join(self.within))

    @cached_property
    def posteriors(self) -> Posteriors:
        return Posteriors(self.result, self.levels)

    @cached_property
    def votes(self) -> Votes:
        return Votes(self.result)

    @property
    def interval_title(self) -> str:
        level = self.posteriors.level
        if level is None and self.result.kind == "ratings" and self.votes.found:
            level = self.votes.found.level
        return "interval" if level is None else interval_title(level)

    def _candidates(self) -> Iterator[list[str]]:
        keys = self.result.keys[-_MOST_KEYS_TRIED:]
        for number in range(min(len(keys), _MOST_KEYS_IN_LEVEL) + 1):
            yield from map(list, reversed(list(combinations(keys, number))))

    @cached_property
    def _tested(self) -> Any:
        """A few rows whose p-values say something about what they were tested against."""
        return some_of((self.result["p_value"] > 1e-200) & (self.result["p_value"] < 1))

    @cached_property
    def _exposed(self) -> tuple[Any, Any, bool]:
        """Counts, sizes and whether the test is binomial. Expected counts serve as exposures."""
        result, (count, size) = self.result, self.result.evidence
        if "expected" not in result:
            return count, size, result.size.whole
        return count, size * result.expected_rate, False

    @cached_property
    def _fixed_standard(self) -> float | Literal["expected"] | None:
        rows, (count, size, whole) = self._tested, self._exposed
        k, n, p_value = count[rows], size[rows], self.result["p_value"][rows]
        if "expected" in self.result:
            return "expected" if agree(exact_tests.poisson_test(k, n).p_value, p_value) else None
        if not len(rows):
            return None
        # The first row's p-value is twice one of two tails, and each has one rate that gives it.
        events, cases, tail = float(k[0]), float(n[0]), float(p_value[0]) / 2
        rates = []
        if events > 0:
            rates.append(self.result.family(events, cases - events + 1 if whole else cases).ppf(tail))
        if events < cases or not whole:
            rates.append(self.result.family(events + 1, cases - events if whole else cases).isf(tail))
        for rate in sorted(rates, key=lambda rate: len(f"{rate:.9g}")):
            tested = exact_tests.binomial_test(k, n, rate) if whole else exact_tests.poisson_test(k, n * rate)
            is_round = len(f"{rate:.9g}") < 8
            if agree(tested.p_value, p_value) and (is_round or len(np.unique(p_value)) > 1):
                return float(f"{rate:.9g}")
        return None

    def _is_against_rest(self, levels: Integers) -> bool:
        rows, (count, size, whole) = self._tested, self._exposed
        tested = ~np.isnan(self.result["p_value"])
        rest = [np.bincount(levels, np.where(tested, v, 0))[levels[rows]] - v[rows] for v in (count, size)]
        if not len(rows) or not (rest[1] > 0).all():
            return False
        test = exact_tests.fisher_test if whole else exact_tests.conditional_test
        return agree(test(count[rows], size[rows], *rest).p_value, self.result["p_value"][rows])

    def _has_one_prior_each(self, levels: Integers) -> bool:
        known = self.result.known
        strength, levels = self.result["prior_strength"][known], levels[known]
        return bool(np.array_equal(strength, strength[first_rows(levels)[levels]]))

    def _has_ranks_each(self, levels: Integers) -> bool:
        rank, ranked = self.result["rank"], ~np.isnan(self.result["rank"])
        leaders = np.bincount(levels[ranked], rank[ranked] == 1)
        return bool(leaders.max(initial=0) == 1 and (leaders[levels[ranked]] == 1).all())
