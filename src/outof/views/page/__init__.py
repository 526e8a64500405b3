"""A summary as one HTML file that needs no network: the answer, pictures, a table, and how it was made."""

from typing import TYPE_CHECKING

from outof.extras import require

if TYPE_CHECKING:
    from outof.views.summary import Summary


def check_available() -> None:
    """Refuse, with the command to install it, where the `plot` extra is missing."""
    for module in ("vl_convert", "platformdirs"):
        require(module, "plot", "An HTML page")


def render(summary: "Summary") -> str:
    # The explorer and saved charts are pages too, and need none of this.
    from outof.views.page.report import assemble

    return assemble(summary)
