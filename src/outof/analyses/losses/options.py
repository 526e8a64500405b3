"""The options of `losses`, checked before any row is read."""

import math
import re
from collections.abc import Sequence
from typing import Any

import numpy as np

from outof.checks import as_floats
from outof.data.clean.numbers import parse_number, plain
from outof.distributions.loss_moments import is_amount
from outof.errors import InputError
from outof.inference.losses.exceedance import LARGEST_FREQUENCY, LONGEST_PERIOD
from outof.wording import option, quoted

RETURN_PERIODS = (2, 5, 10, 25, 50, 100, 200, 250, 500, 1000)


def as_periods(given: float | Sequence[float] | None) -> Any:
    """Distinct return periods, rising."""
    periods = np.unique(as_floats("return_periods", RETURN_PERIODS if given is None else given))
    wrong = periods[~((periods > 1) & (periods <= LONGEST_PERIOD))]
    if len(wrong) or not len(periods):
        found = f"holds {wrong[0]:.12g}" if len(wrong) else "is empty"
        raise InputError(
            f"{option('return_periods')} {found}. Give years above 1 and up to {LONGEST_PERIOD:.0f}, "
            "such as 250 for the loss that is exceeded in one year out of 250."
        )
    return periods


def as_layer(given: object, decimal: str | None) -> tuple[float, float] | None:
    """A layer's limit and deductible, from that pair or from text such as `50 xs 100`."""
    if given is None:
        return None
    if isinstance(given, str):
        parts = [part.strip() for part in re.split("xs", plain(given).replace("unlimited", "inf"))]
        numbers = np.array([parse_number(part, decimal or ".") for part in parts])
    else:
        numbers = np.asarray(as_floats("layer", given))  # type: ignore[arg-type]
    if numbers.shape != (2,) or not (numbers[0] > 0 and is_amount(numbers[1])):
        raise InputError(
            f"The layer {quoted(given)} is not understood. Give its limit and then the loss at which it "
            f"starts: {option('layer', '50xs100')} pays the part of each event's loss from 100 to 150."
        )
    return float(numbers[0]), float(numbers[1])


def as_frequency(given: object) -> float:
    """One frequency for every event."""
    number = as_floats("frequency", given)  # type: ignore[arg-type]
    if type(number) is not float or not 0 < number <= LARGEST_FREQUENCY:
        raise InputError(
            f"{option('frequency')} is given {quoted(given)}. Name a column, or give one positive number of "
            "times a year for every event, such as 0.001."
        )
    return number


def typed_frequency(text: str) -> float | None:
    """The number that a command's option spells, as 0.001 or 1/1000, or None for a column's name."""
    count, slash, years = text.partition("/")
    try:
        number = float(count) / (float(years) if slash else 1)
    except (ValueError, ZeroDivisionError):
        return None
    return as_frequency(number) if math.isfinite(number) else None
