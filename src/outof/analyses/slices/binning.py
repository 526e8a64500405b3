"""Cutting numbers or times into ranges of about equal size, at edges that read well."""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from outof.checks import FloatArray

_SECONDS_IN = (86_400, 3_600, 60, 1)


def bin_edges(in_order: FloatArray, bins: int, *, times: bool) -> list[float]:
    """The edges between ranges of these sorted, finite values. A range holds its lower edge."""
    # An edge may move past a tenth of a range's rows to reach a rounder number.
    size, slack = len(in_order), len(in_order) // (10 * bins)
    edges = [float(in_order[0])]
    for step in range(1, min(bins, size)):
        at = step * size // min(bins, size)
        low, value, high = in_order[[at - slack, at, at + slack]].tolist()
        if value <= edges[-1]:
            # A value that fills a range, as 0 often does, gets one to itself.
            after = np.searchsorted(in_order, value, side="right")
            if after == size or in_order[after] <= edges[-1]:
                continue
            low = value = high = float(in_order[after])
        near = (edge for edge in _rounded(value, times) if low <= edge <= high and edge > edges[-1])
        edges.append(next(near, value))
    return edges[1:]


def _rounded(value: float, times: bool) -> Iterator[float]:
    """The value, ever less coarsely."""
    if times:
        return (float(round(value / unit) * unit) for unit in _SECONDS_IN)
    return iter([0.0, *(float(f"{value:.{digits}g}") for digits in range(1, 16))])


def bin_codes(values: FloatArray, edges: list[float]) -> NDArray[np.integer]:
    """Each value's range, in a type with room for a hundred more codes."""
    codes = np.zeros(len(values), np.min_scalar_type(len(edges) + 100))
    for edge in edges:
        codes += values >= edge
    return codes


def bin_labels(name: str, edges: list[float], *, times: bool) -> list[str]:
    if not edges:
        return [f"{name} is given"]
    shown = [_time(edge) if times else repr(edge + 0.0).removesuffix(".0") for edge in edges]
    between = (f"{low} <= {name} < {high}" for low, high in pairwise(shown))
    return [f"{name} < {shown[0]}", *between, f"{name} >= {shown[-1]}"]


def _time(seconds: float) -> str:
    return str(np.datetime64(int(seconds), "s")).removesuffix("T00:00:00")
