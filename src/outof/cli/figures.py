"""Numbers as a terminal shows them."""

import sys

from outof.tables.figures import Scale as Scale
from outof.tables.figures import interval_title as interval_title
from outof.tables.figures import scale_for as scale_for


def count_range(lower: float | None, upper: float | None, side: str) -> str:
    """The limits of a count to come."""
    if lower is None:
        return ""
    if side == "both":
        return f"{lower:,.0f} to {upper:,.0f}"
    return f"at least {lower:,.0f}" if side == "lower" else f"at most {upper:,.0f}"


def can_draw() -> bool:
    """Whether the terminal takes more than ASCII."""
    return (sys.stdout.encoding or "").lower().startswith("utf")
