"""What is kept of each group, the rules that it is watched by, and one period's counts."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple, TypeAlias, cast

import numpy as np

from outof.checks import FloatArray, Integers, Mask
from outof.kernels import changes
from outof.kernels.compiler.lanes import settings
from outof.kernels.compiler.runner import Kernel

# An array for each of `FIELDS`, with an element for each group.
State: TypeAlias = dict[str, FloatArray]

LEARNED, WATCH = changes.LEARNED.split(), changes.WATCH.split()
# These hold the number of a period, and NaN for none.
TIMES = ("as_of", "first", "changed", "raised")
FIELDS = (
    *TIMES,
    "side",
    "stage",
    "former_odds",
    "former_information",
    "shared",
    "recent",
    "last_count",
    "last_total",
    *LEARNED,
    *WATCH,
)
# The stages of a group's latest change. One that settled became the baseline, and one that passed did not.
STEADY, STANDING, SETTLED, PASSED = range(4)

# Left out, the budget is one false alarm a year, and one in so many periods for any group.
_FEWEST_QUIET = 500.0
# Whatever the budget, evidence that any few periods give by luck raises no alarm.
_LEAST_QUIET = 20.0
# The whole table's share of the budget, unless an equal share is more.
_WHOLE_SHARE = 0.1
# Evidence overshoots its threshold, so alarms come less often than its bound. With the threshold at this
# share of the bound, the worst case of benchmarks/monitor_simulations.py is still within the budget.
_OVERSHOOT = 0.53


def blank_state(size: int) -> State:
    return {name: np.full(size, np.nan) if name in TIMES else np.zeros(size) for name in FIELDS}


def of_groups(state: State, groups: Integers | Mask | slice, names: Iterable[str] | None = None) -> State:
    return {name: state[name][groups] for name in names or state}


def on_lanes(kernel: Kernel, inputs: Sequence[FloatArray], told: np.record | None = None) -> list[FloatArray]:
    """A kernel's outputs. The whole table is one lane, which a kernel takes much sooner as plain numbers."""
    if len(inputs[0]) == 1:
        return list(np.array(kernel(*(float(each[0]) for each in inputs), settings=told))[:, None])
    return cast(list[FloatArray], kernel(*inputs, settings=told))


@dataclass(frozen=True, slots=True)
class Rules:
    """`is_bounded` is false for exposures. `side` is 1 or -1 where only rises or only falls raise alarms."""

    is_bounded: bool = True
    target: float | None = None
    false_alarms: float | None = None
    side: int = 0
    periods_a_year: float = 365.25
    # The periods for which an alarm stands, before its level becomes the baseline.
    standing: int = 60

    def odds(self, rate: FloatArray) -> FloatArray:
        return rate / (1 - rate) if self.is_bounded else rate

    def rate(self, odds: FloatArray) -> FloatArray:
        return odds / (1 + odds) if self.is_bounded else odds

    @property
    def target_odds(self) -> float:
        return 0.0 if self.target is None else self.target / (1 - self.is_bounded * self.target)

    def quiet_periods(self, groups: int, *, is_whole: bool) -> float:
        """The periods between the false alarms of a group, or of the whole table, under the budget."""
        whole = max(_WHOLE_SHARE, 1 / (groups + 1))
        share = whole if is_whole else (1 - whole) / groups
        periods = self.periods_a_year / (share * (self.false_alarms or 1))
        return max(periods, _LEAST_QUIET if self.false_alarms else _FEWEST_QUIET)

    def threshold(self, quiet_periods: float) -> float:
        """For the sum of one side's evidence."""
        return _OVERSHOOT * quiet_periods * len(changes.SCALES) * (1 if self.side else 2)


class Conditions(NamedTuple):
    """What holds for every group in one period.

    Attributes:
        shift: What the groups share, in log odds, and `doubt` its variance.
        wobble: The variance of the groups' wobble, which is worth `borrowed` periods of a group's own.
        correlation: That of one period's wobble with the next.
    """

    shift: float = 0.0
    doubt: float = 0.0
    wobble: float = 0.0
    borrowed: float = 0.0
    correlation: float = 0.0
    quiet_periods: float = _FEWEST_QUIET

    def settings(self, rules: Rules) -> np.record:
        return settings(
            changes.SETTINGS, bounded=rules.is_bounded, target=rules.target_odds, **self._asdict()
        )


class Cells(NamedTuple):
    """Counts with a positive size, sorted by period and then by group. `expected` is a count too."""

    period: Integers
    group: Integers
    count: FloatArray  # type: ignore[assignment]
    size: FloatArray
    expected: FloatArray | None = None

    def of(self, chosen: Integers | Mask | slice) -> "Cells":
        return Cells._make(None if values is None else values[chosen] for values in self)

    def by_period(self) -> Iterator["Cells"]:
        for start, stop in pairwise([*self.starts().tolist(), len(self.period)]):
            yield self.of(slice(start, stop))

    def starts(self) -> Integers:
        """Where each period's cells begin."""
        return np.flatnonzero(np.append(len(self.period) > 0, self.period[1:] != self.period[:-1]))

    def case_mix(self, rules: Rules) -> FloatArray:
        """The odds that each cell's cases were expected to have, or 1 without such an expectation."""
        return np.ones(len(self.size)) if self.expected is None else case_mix(self.expected, self.size, rules)


def case_mix(expected: FloatArray, size: FloatArray, rules: Rules) -> FloatArray:
    # A model that calls an outcome impossible or certain is taken to mean one in a million.
    rate = np.maximum(expected, 1e-6 * (size if rules.is_bounded else 1)) / size
    return rules.odds(np.minimum(rate, 1 - 1e-6) if rules.is_bounded else rate)
