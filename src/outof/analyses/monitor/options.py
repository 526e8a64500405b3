"""The options of `monitor`."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal, Self, TypeAlias

from outof import parsing
from outof.analyses.options import Level
from outof.analyses.rates.case_mix_options import CaseMixOptions
from outof.analyses.rates.options import ExpectedUnit, RatesOptions
from outof.data.options import columns
from outof.errors import InputError
from outof.options import COLUMNS, COMPARISONS, DATES, FILES, column, declarations, declare
from outof.wording import option

if TYPE_CHECKING:
    from outof.inference.changes.state import Rules

Direction: TypeAlias = Literal["both", "rising", "falling"]
SIDES = {"both": 0, "rising": 1, "falling": -1}
_PERIODS_A_YEAR = {"week": 365.25 / 7, "month": 12, "quarter": 4, "year": 1}
# The periods for which an alarm stands. Days get more, since a daily report is not read every day.
_STANDS_FOR_DAYS, _STANDS_FOR_OTHERS = 60, 30


def _positive(name: str, given: object, example: str) -> float | None:
    from outof.checks import as_floats

    if given is None:
        return None
    number = None if isinstance(given, bool | str) else as_floats(name, given)
    if type(number) is not float or not 0 < number < float("inf"):
        raise InputError(f"{name} is {given!r}. Give one number above 0, such as {example}.")
    return number


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class MonitorOptions(Level, CaseMixOptions):
    """Which groups' rates have changed, period by period.

    Nothing needs tuning. The result is also the state that tomorrow's run goes on from.

      outof monitor calls.csv --by shop --count failed --total calls \\
        --date day --period day -o report.html
      outof monitor today.csv --by shop --count failed --total calls \\
        --date day --period day --previous state.csv -o state.csv --exit-code
    """

    by: list[str] = columns("The columns that name a group. Without it, all the rows are one series.")
    date: str | None = column(
        "The column of dates, however they are spelled. Without `period`, it numbers the periods.",
        DATES,
        required=True,
    )
    period: Literal["day", "week", "month", "quarter", "year"] | None = declare(
        DATES, "The length of a period. Each is counted once, so give only finished ones."
    )
    expected: str | None = column("The column of expected events or risks, to adjust for case mix.")
    expected_as: ExpectedUnit | None = declare(
        COLUMNS, "The unit of `expected`. Left out, it is a count, or with `outcome` each case's risk."
    )
    target: float | None = declare(
        COMPARISONS,
        "Judge every group against this rate, instead of its own past and the other groups.",
        metavar="RATE",
        parse=parsing.rate,
        check=lambda given: _positive("target", given, "0.05"),
    )
    direction: Direction = declare(COMPARISONS, "The changes that raise an alarm.", "both")
    false_alarms: float | None = declare(
        COMPARISONS,
        "The false alarms a year to accept over all groups. Left out, it is one, and at most one in 500 "
        "periods for any group.",
        parse=parsing.number,
        check=lambda given: _positive("false_alarms", given, "1 or 12"),
    )
    history: bool = declare(DATES, "Give a row for every period, instead of each group's state.", False)
    previous: object = declare(
        FILES, "The last run's result, to go on from. No period is counted twice.", metavar="FILE"
    )

    @classmethod
    def checked(cls, given: Mapping[str, object]) -> Self:
        if given.get("date") is None:
            raise InputError(f"Name the column of dates in {option('date')}, and give a {option('period')}.")
        if given.get("period") is None and given.get("date_order") is None:
            # Here alone, the dates may be the periods' numbers.
            return super().checked({**given, "period": "day"}).changed({"period": None})
        return super().checked(given)

    def check(self) -> None:
        if self.expected_as is not None and self.expected is None:
            raise InputError(f"{option('expected_as')} needs {option('expected')}, whose unit it is.")
        if self.adjust and self.reference is None:
            raise InputError(
                f"Every run must judge cases by the same model, so {option('adjust')} needs "
                f"{option('reference')}: the rows to fit it to, such as those of the first run."
            )
        if self.target is not None and self.has_expected:
            raise InputError(
                f"{option('target')} is one rate for all cases, and "
                f"{option('adjust' if self.adjust else 'expected')} gives each its own. "
                "Leave one of them out."
            )
        if self.target is not None and self.target >= 1 and self.exposure is None:
            raise InputError(f"target is {self.target:.12g}, but it must be below 1. For 5%, give 0.05.")

    def of_rates(self) -> RatesOptions:
        """The options with which `rates` reads the same rows."""
        shared = {name: value for name, value in vars(self).items() if name in declarations(RatesOptions)}
        return RatesOptions().changed(shared)

    @property
    def rules(self) -> "Rules":
        from outof.inference.changes.state import Rules

        return Rules(
            is_bounded=self.exposure is None,
            target=self.target,
            false_alarms=self.false_alarms,
            side=SIDES[self.direction],
            periods_a_year=_PERIODS_A_YEAR.get(self.period or "day", 365.25),
            standing=_STANDS_FOR_OTHERS if self.period in _PERIODS_A_YEAR else _STANDS_FOR_DAYS,
        )
