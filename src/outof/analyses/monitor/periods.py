"""Periods as consecutive numbers, and those as dates again. A period of None is its own number."""

import numpy as np
import pyarrow as pa

from outof.checks import FloatArray
from outof.data.arrays import as_doubles, as_text, whole_numbers

_MONTHS = {"month": 1, "quarter": 3, "year": 12}


def period_numbers(dates: pa.Array, period: str) -> FloatArray:
    """Counted from 1970, with NaN for no date."""
    if pa.types.is_timestamp(dates.type) and dates.type.tz is None and not dates.null_count:
        # Arrow's own cast to dates takes several times as long.
        ticks = np.timedelta64(1, "D") // np.timedelta64(1, dates.type.unit)
        days = (dates.view(pa.int64()).to_numpy() // ticks).astype(float)
    else:
        days = as_doubles(dates.cast(pa.date32()).cast(pa.int32()))
    if period == "day":
        return days
    if period == "week":
        # Day 0 was a Thursday.
        return np.floor((days + 3) / 7)
    months = np.nan_to_num(days).astype("M8[D]").astype("M8[M]").astype(np.int64)
    return np.where(np.isnan(days), np.nan, months // _MONTHS[period])


def period_starts(numbers: FloatArray, period: str | None) -> pa.Array:
    if period is None:
        return whole_numbers(numbers)
    lacking = np.isnan(numbers)
    if lacking.all():
        return pa.nulls(len(numbers), pa.date32())
    days = np.where(lacking, 0, numbers).astype(np.int32)
    if period == "week":
        days = 7 * days - 3
    elif period != "day":
        days = (days * _MONTHS[period]).astype("M8[M]").astype("M8[D]").astype(np.int32)
    return pa.array(days, mask=lacking if lacking.any() else None).cast(pa.date32())


def period_name(number: float, period: str | None) -> str:
    text: str = as_text(period_starts(np.array([number], float), period))[0].as_py()
    return text if period else f"period {text}"
