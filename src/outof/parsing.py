"""From an option's text on a command line to the value that a program would pass.

A `ValueError` says what is wrong with the text.
"""

import csv
import math
import re
from collections.abc import Sequence

NUMBER = r"(?:(?:\d{1,3}(?:[,_]\d{3})+|\d+)(?:\.\d*)?|\.\d+)(?:e[+-]?\d+)?"


class TypedNumber(float):
    """A number where a column could be named instead. Its `text` may yet turn out to name one."""

    text: str


def number(text: str) -> float:
    """Commas may mark its thousands."""
    if not re.fullmatch(rf"[+-]?{NUMBER}", text.strip(), re.IGNORECASE):
        raise ValueError(f"{text!r} is not a number, such as 200.")
    return float(re.sub("[,_]", "", text))


def number_or_column(text: str) -> float | str:
    try:
        value = TypedNumber(number(text))
    except ValueError:
        return text
    value.text = text
    return value


def names(texts: Sequence[str]) -> list[str]:
    """With commas between them, and quotes round any that holds a comma."""
    rows = csv.reader((" ".join(text.splitlines()) for text in texts), skipinitialspace=True)
    return [name for row in rows for name in row if name.strip()]


def share(text: str) -> float:
    """`0.05` or `5%`."""
    try:
        return float(text[:-1] + "e-2" if text.endswith("%") else text)
    except ValueError:
        raise ValueError(f"{text!r} is not a number. Give one such as 0.05, or 5%.") from None


def rate(text: str) -> float:
    if not 0 <= (value := share(text)) < math.inf:
        raise ValueError(f"{text!r} is not a rate. Give a number such as 0.05, or 5%.")
    return value


def prior(text: str) -> str | tuple[float, float]:
    if text.strip().isalpha():
        return text
    try:
        alpha, beta = map(float, text.strip("()[] ").split(","))
    except ValueError:
        raise ValueError(f"{text!r} is neither a prior's name nor two shapes such as 20,20.") from None
    return alpha, beta
