"""A result as one HTML file that needs no network: the finding, pictures, a table, and how it was made."""

from collections.abc import Mapping, Sequence

import pyarrow as pa

from outof.plot.pages import converter


def check_available() -> None:
    """Refuse, with the command to install it, where the `plot` extra is missing."""
    converter("An HTML page")


def render(table: pa.Table, *, options: Mapping[str, object], notes: Sequence[str]) -> str:
    """The page for a result of any of the five tables. It lists `options` and `notes` as they are given."""
    from outof.report.assembly import assemble

    return assemble(table, options, [notes] if isinstance(notes, str) else notes)
