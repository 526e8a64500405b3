"""Counts and odds as they are typed on a command line."""

import math
import re
from collections.abc import Sequence

import click

from outof.parsing import NUMBER, number

_PAIR = rf"({NUMBER})\s*(?:/|of|out of)\s*({NUMBER})"


def as_pairs(words: Sequence[str], *, exposure: bool) -> list[tuple[float, float]]:
    """Each count and its total or exposure, from words such as `3/10 32 of 90`."""
    text = " ".join(words).strip().lower()
    # `3 --exposure 12.5` reads naturally, and leaves these two words.
    if exposure and (match := re.fullmatch(rf"({NUMBER})\s+({NUMBER})", text)):
        return [(number(match[1]), number(match[2]))]
    if not re.fullmatch(rf"{_PAIR}(?:[,;]?\s+{_PAIR})*", text):
        raise click.BadParameter(
            f"{text!r} is not a count out of a total. Give two numbers, as in 3/10.", param_hint="COUNT/TOTAL"
        )
    pairs = [(number(count), number(size)) for count, size in re.findall(_PAIR, text)]
    if not exposure and (odd := [size for _, size in pairs if not size.is_integer()]):
        raise click.BadParameter(
            f"the total {odd[0]:.16g} is not a whole number. For years or the like, add --exposure.",
            param_hint="COUNT/TOTAL",
        )
    return pairs


def as_odds(text: str) -> tuple[float, float]:
    """What a bet wins and what it stakes, from `3:1`, `3/1`, `3 to 1` or `3`."""
    if match := re.fullmatch(rf"({NUMBER})(?:\s*(?::|/|to)\s*({NUMBER}))?", text.strip().lower()):
        win, stake = number(match[1]), number(match[2] or "1")
        if win > 0 and stake > 0 and math.isfinite(win + stake):
            return win, stake
    raise click.BadParameter(
        f"{text!r} is not odds. Give two positive numbers: at 3:1, a bet on above wins 3 or loses 1.",
        param_hint="--odds",
    )
