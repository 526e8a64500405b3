"""The characters that a terminal can draw."""

import sys


def glyphs(drawn: str, plain: str) -> list[str]:
    """The first set if the terminal takes more than ASCII, or else the second."""
    return list(drawn if (sys.stdout.encoding or "").lower().startswith("utf") else plain)
