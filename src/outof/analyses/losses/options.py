"""The options of `losses`."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass

from outof.data.options import InvalidRows, TableOptions, columns
from outof.errors import InputError
from outof.options import COLUMNS, ESTIMATES, ROWS, UNTIDY, column, declare
from outof.wording import option, quoted

RETURN_PERIODS = (2, 5, 10, 25, 50, 100, 200, 250, 500, 1000)


def _typed_periods(texts: Sequence[str]) -> list[float] | None:
    try:
        return [float(part) for text in texts for part in text.replace(",", " ").split()] or None
    except ValueError:
        raise ValueError("Give years with commas between them, such as 100,250,1000.") from None


def _periods(given: float | Sequence[float] | None) -> list[float]:
    """Distinct return periods, rising."""
    import numpy as np

    from outof.checks import as_floats
    from outof.inference.losses.exceedance import LONGEST_PERIOD

    periods = np.unique(as_floats("return_periods", RETURN_PERIODS if given is None else given))
    wrong = periods[~((periods > 1) & (periods <= LONGEST_PERIOD))]
    if len(wrong) or not len(periods):
        found = f"holds {wrong[0]:.12g}" if len(wrong) else "is empty"
        raise InputError(
            f"{option('return_periods')} {found}. Give years above 1 and up to {LONGEST_PERIOD:.0f}, "
            "such as 250 for the loss that is exceeded in one year out of 250."
        )
    return list(map(float, periods))


def _typed_frequency(text: str) -> float | str:
    """The number that the text spells, as 0.001 or 1/1000, or else a column's name."""
    count, slash, years = text.partition("/")
    try:
        number = float(count) / (float(years) if slash else 1)
    except (ValueError, ZeroDivisionError):
        return text
    return number if math.isfinite(number) else text


def _frequency(given: float | str) -> float | str:
    from outof.checks import as_floats
    from outof.inference.losses.exceedance import LARGEST_FREQUENCY

    if isinstance(given, str):
        return given
    number = as_floats("frequency", given)
    if type(number) is not float or not 0 < number <= LARGEST_FREQUENCY:
        raise InputError(
            f"{option('frequency')} is given {quoted(given)}. Name a column, or give one positive number of "
            "times a year for every event, such as 0.001."
        )
    return number


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class LossesOptions(InvalidRows, TableOptions):
    """Losses at return periods, from an event loss table.

    FILE has one row per event. oep is the loss of a year's largest event, aep that of all its events, and
    each tvar the mean of the years that are at least so bad.

      outof losses events.csv --frequency Rate --mean Loss
      outof losses events.csv --frequency rate --mean mean --std sd --value exposure
      outof losses events.csv --frequency 1/1000 --mean loss --by region --layer 50xs100
    """

    by: list[str] = columns("The columns that name a portfolio. Each `period` is one too.")
    frequency: float | str = declare(
        COLUMNS,
        "The column of how often a year each event happens, or one number for them all.",
        required=True,
        metavar="COLUMN|NUMBER",
        parse=_typed_frequency,
        check=_frequency,
        names="a column, if text",
    )
    mean: str = column("The column of each event's mean loss.", required=True)
    std: str | None = column("The column of its standard deviation. Without it, or at 0, the loss is fixed.")
    value: str | None = column(
        "The column of the most that the event can destroy. The loss is that times a Beta. Without it, a "
        "loss with a deviation has no limit, and follows a Gamma."
    )
    return_periods: list[float] = declare(
        ESTIMATES,
        "Years, above 1 and up to a million. Left out, ten from 2 to 1,000.",
        metavar="YEARS",
        parse=_typed_periods,
        repeatable=True,
        check=_periods,
    )
    layer: str | tuple[float, float] | None = declare(
        ESTIMATES,
        'Price a cover of each event: `"50xs100"` pays up to 50, in excess of 100.',
        metavar="LIMITxsSTART",
    )
    allow_repeats: bool = declare(
        ROWS, "Take rows of a portfolio with one EventId for separate events.", False
    )
    cap: bool = declare(UNTIDY, "Lower a deviation that no Beta has to the largest possible.", False)

    def check(self) -> None:
        self.cover()

    def cover(self) -> tuple[float, float] | None:
        """The layer's limit and deductible, from that pair or from text such as `50 xs 100`."""
        import numpy as np

        from outof.checks import as_floats
        from outof.data.clean.numbers import parse_number, plain
        from outof.distributions.loss_moments import is_amount

        if self.layer is None:
            return None
        if isinstance(self.layer, str):
            parts = re.split("xs", plain(self.layer).replace("unlimited", "inf"))
            numbers = np.array([parse_number(part.strip(), self.decimal or ".") for part in parts])
        else:
            numbers = np.asarray(as_floats("layer", self.layer))
        if numbers.shape != (2,) or not (numbers[0] > 0 and is_amount(numbers[1])):
            raise InputError(
                f"The layer {quoted(self.layer)} is not understood. Give its limit and then the loss at "
                f"which it starts: {option('layer', '50xs100')} pays the part of each event's loss from 100 "
                "to 150."
            )
        return float(numbers[0]), float(numbers[1])
