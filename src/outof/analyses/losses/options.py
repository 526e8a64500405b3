"""The options of `losses`."""

import math
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import TypeAlias, cast

from outof.data.names import as_names
from outof.data.options import InvalidRows, TableOptions, columns
from outof.errors import InputError
from outof.options import COLUMNS, ESTIMATES, ROWS, UNTIDY, column, declare
from outof.wording import option, quoted

RETURN_PERIODS = (2, 5, 10, 25, 50, 100, 200, 250, 500, 1000)
LAYER_LOSS = "layer_loss"
Layer: TypeAlias = str | tuple[float, float]


def _layers(given: Layer | Sequence[Layer] | None) -> list[Layer]:
    """A pair of numbers is one layer."""
    layers = as_names(given)
    is_pair = bool(layers) and not any(isinstance(each, Iterable) for each in layers)
    return cast(list[Layer], [tuple(layers) if len(layers) > 1 else given] if is_pair else layers)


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
    layer: list[Layer] = declare(
        ESTIMATES,
        'Price one or more covers of each event: `"50xs100"` pays up to 50, in excess of 100.',
        metavar="LIMITxsSTART",
        repeatable=True,
        check=_layers,
    )
    allow_repeats: bool = declare(
        ROWS, "Take rows of a portfolio with one EventId for separate events.", False
    )
    cap: bool = declare(UNTIDY, "Lower a deviation that no Beta has to the largest possible.", False)

    def check(self) -> None:
        self.covers()

    def covers(self) -> dict[str, tuple[float, float]]:
        """Each layer's limit and deductible, by the name of its column in the result."""
        covers = list(dict.fromkeys(map(self._cover, self.layer)))
        if len(covers) == 1:
            return {LAYER_LOSS: covers[0]}
        return {
            f"{LAYER_LOSS}_{limit:.15g}xs{start:.15g}".replace("inf", "unlimited"): (limit, start)
            for limit, start in covers
        }

    def _cover(self, layer: Layer) -> tuple[float, float]:
        """From a pair, or from text such as `50 xs 100`."""
        import numpy as np

        from outof.checks import as_floats
        from outof.data.clean.numbers import parse_number, plain
        from outof.distributions.loss_moments import is_amount

        if isinstance(layer, str):
            parts = re.split("xs", plain(layer).replace("unlimited", "inf"))
            numbers = np.array([parse_number(part.strip(), self.decimal or ".") for part in parts])
        else:
            numbers = np.asarray(as_floats("layer", layer))
        if numbers.shape != (2,) or not (numbers[0] > 0 and is_amount(numbers[1])):
            raise InputError(
                f"The layer {quoted(layer)} is not understood. Give its limit and then the loss at "
                f"which it starts: {option('layer', '50xs100')} pays the part of each event's loss from 100 "
                "to 150."
            )
        return float(numbers[0]), float(numbers[1])
