"""The size of a forecast: one number for every group, or a column that is summed like the total."""

import numpy as np

from outof.checks import as_floats
from outof.data.aggregate.aggregates import Groups, Sums
from outof.data.clean.counts import Counting
from outof.data.clean.numbers import read_numbers
from outof.data.clean.untidy import describe_fault, note_set_aside, refuse_ambiguous, refuse_invalid
from outof.data.sizes import Size
from outof.data.sources import Rows
from outof.errors import InputError
from outof.wording import quoted


def as_forecast_size(forecast: float, size: Size) -> float:
    """One further total or exposure."""
    value = as_floats("forecast", forecast)
    if type(value) is not float or isinstance(forecast, bool) or np.isnan(value):
        raise InputError(f"forecast must be one number, the next {size.name}, or the name of a column.")
    if not size.holds(value):
        raise InputError(
            f"forecast is {value:.16g}, which is {size.fault(value)}. Give the next {size.name}."
        )
    return value


def forecast_rows(rows: Rows, counting: Counting) -> Sums:
    """What each row adds to its group's forecast. A row that adds nothing still adds its counts."""
    name, size = counting.forecast, counting.size
    if name is None:
        return {}
    values, blank, text = numbers = read_numbers(rows, name, counting.decimal, whole=size.whole)
    if counting.missing not in ("skip", "zero") and text.any():
        refuse_ambiguous(rows, {name: numbers}, text)
    given = size.holds(values)
    invalid = ~(given | blank | text)
    if invalid.any() and not counting.skip_invalid:
        refuse_invalid(rows, invalid, lambda row: describe_fault(rows, row, [(name, size, values[row])]))
    for left_out, reason in ((blank, "no"), (text, "text in"), (invalid, "an impossible")):
        note_set_aside(rows, left_out, f"{reason} {quoted(name)}", "added nothing to the forecast.")
    return {"forecast": rows.repeated(np.where(given, values, 0.0)), "has_forecast": given}


def forecast_sizes(groups: Groups) -> np.ndarray:
    """Each group's sum of the forecast column, or NaN where none of its rows gave one."""
    return np.where(groups.sums["has_forecast"], groups.sums["forecast"], np.nan)
