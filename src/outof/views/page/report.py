"""The parts of a report, put in order and kept within its size."""

from importlib.metadata import version

import numpy as np

from outof.checks import Integers
from outof.views.columns import ESSENTIAL, EXTRA, Column
from outof.views.formatting import shortened
from outof.views.page.densities import density_data
from outof.views.page.figures import figures
from outof.views.page.markup import Html, as_script, bullets, tag, whole_page
from outof.views.page.methods_section import methods_section, option_text, set_aside_section
from outof.views.result import how_many
from outof.views.summary import Summary
from outof.wording import counted

# Small enough for any mail server. The rows of the table get the bytes that the rest leaves.
_MOST_BYTES, _MOST_ROWS = 4_800_000, 20_000


def assemble(summary: Summary) -> str:
    pictures, specs = figures(summary.charts.on_page() if summary.result.known.any() else [])
    rows = summary.order.first(_MOST_ROWS)
    columns, (detail, beliefs) = summary.cells(rows), density_data(summary, rows)
    cells = zip(*(texts for _, texts in columns), strict=True)
    places = zip(*(_sorted_places(column, rows) for column, _ in columns), strict=True)
    flagged = summary.result.flagged[rows].astype(int).tolist()
    entries = list(map(as_script, zip(rows.tolist(), cells, places, beliefs, flagged, strict=True)))
    data: dict[str, object] = {"figures": specs, "columns": [_heading(column) for column, _ in columns]}
    data |= {"detail": detail, "size": len(summary.result), "flags": how_many(summary.result.flagged)}
    source = option_text(summary.options.get("file"))
    opening = tag(
        "header",
        tag("p", f"A report on {source}" if source else "A report from outof", class_="quiet"),
        *[tag("p", summary.subject, id="subject")] * bool(summary.subject),
        tag("h1", summary.headline),
        tag("p", summary.answer.meaning, class_="lead"),
        bullets(summary.answer.findings),
        *(tag("p", tag("strong", lead), f" {text}") for lead, text in summary.warnings),
        tag("p", tag("a", "Find a row in the table", href="#table", id="to-search"), class_="on-screen"),
    )
    closing = [
        set_aside_section(summary),
        methods_section(summary),
        tag("footer", f"Made by outof {version('outof')}. This file needs no network.", class_="quiet"),
    ]
    title = shortened(" · ".join(filter(None, (summary.headline, summary.subject))))

    def page(kept: int) -> str:
        body = tag("main", opening, _NO_SCRIPTS, *pictures, _table(summary, rows[:kept]), *closing, _DIALOG)
        given = data | {"noMatch": _no_match(summary, kept)}
        return whole_page(title, body, "report.js", given, entries[:kept])

    # The sentences on how many rows were kept vary a little in length.
    room = _MOST_BYTES - len(page(0).encode()) - 100
    sizes = np.cumsum([len(entry.encode(errors="replace")) + 1 for entry in entries])
    return page(int(np.searchsorted(sizes, room)))


def _heading(column: Column) -> dict[str, object]:
    seen = "always" if column.spare == ESSENTIAL else "wide" if column.spare < EXTRA else "chosen"
    return {"title": column.title, "seen": seen, "key": column.is_key, "number": column.values is not None}


def _sorted_places(column: Column, rows: Integers) -> list[int]:
    """Each number's place among the others, from 1. Text, and no value, have 0."""
    if column.values is None or column.spare >= EXTRA:
        return [0] * len(rows)
    values = column.values[rows]
    return list(np.where(np.isnan(values), 0, np.unique(values, return_inverse=True)[1] + 1).tolist())


def _no_match(summary: Summary, kept: int) -> str:
    size = len(summary.result)
    if kept < size:
        return (
            f"No row matches among the {kept:,} that this page holds. It may be one of the other "
            f"{size - kept:,}: to see them all, write the result to a .csv file."
        )
    is_limited = any(summary.options.get(name) for name in ("drop", "keep"))
    return "No row matches." + " Some rows were left out on request, as listed below." * is_limited


def _table(summary: Summary, rows: Integers) -> Html:
    result = summary.result
    flags, hint = how_many(result.flagged), ""
    if len(rows) < len(result):
        hint = f" To keep this file small, the table holds {len(rows):,} of them."
        if flags:
            kept = how_many(result.flagged[rows])
            hint += (
                f" It has {'every flagged row' if kept == flags else f'{kept:,} of the {flags:,} flagged'}."
            )
        hint += " Search and sort see only these. For all of them, write the result to a .csv file."
    hint += " Choose a heading to sort, or a row to see more of it."
    about = f"{counted(len(result), 'row')}, {summary.order.words}."
    return tag(
        "section",
        tag("h2", "The table", id="table"),
        tag("p", about, tag("span", hint, class_="on-screen"), id="kept"),
        tag("input", id="search", type="search", placeholder="Search", aria_label="Search the table"),
        tag("div", tag("table", tag("thead"), tag("tbody"), id="rows"), class_="scroll"),
        tag(
            "p", tag("span", id="shown", role="status"), tag("button", "Show more", id="more"), class_="quiet"
        ),
    )


_NO_SCRIPTS = tag("noscript", tag("p", "To see the pictures and the table, open this file in a web browser."))
_DIALOG = tag(
    "dialog",
    tag("form", tag("h3", id="chosen"), tag("button", "Close"), method="dialog"),
    tag("p", id="about", class_="quiet"),
    tag("div", id="density", class_="chart"),
    tag("dl", id="facts"),
    aria_labelledby="chosen",
)
