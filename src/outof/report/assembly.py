"""The parts of a report, put in order and kept within its size."""

from collections.abc import Mapping, Sequence
from importlib.metadata import version
from typing import Any

import numpy as np
import pyarrow as pa

from outof.analyses.compare.splits import UNEVEN
from outof.plot.listings import is_tested, leading_rows
from outof.plot.marks import shortened
from outof.plot.pages import as_script
from outof.plot.recovering import Model
from outof.plot.results import Result
from outof.report import accounts, details
from outof.report.cells import columns_of
from outof.report.findings import finding_of
from outof.report.gallery import figures_of
from outof.report.markup import Html, bullets, tag, whole_page
from outof.wording import counted

# Small enough for any mail server. The rows of the table get the bytes that the rest leaves.
_MOST_BYTES, _MOST_ROWS = 4_800_000, 20_000
_ORDERS = {
    "compare": "decided experiments first",
    "slices": "findings first",
    "ratings": "by rank",
    "shares": "one for each category of each group",
    "losses": "each curve from its shortest return period",
}


def assemble(table: pa.Table, options: Mapping[str, object], notes: Sequence[str]) -> str:
    model = Model(Result(table, options))
    result = model.result
    finding, (figures, specs) = finding_of(model), figures_of(model)
    rows = leading_rows(result, _MOST_ROWS)
    columns = columns_of(model, rows)
    cells = list(zip(*(column.cells for column in columns), strict=True))
    orders = zip(*(column.order() for column in columns), strict=True)
    entries = list(
        map(as_script, zip(rows.tolist(), cells, orders, details.beliefs(model, rows), strict=True))
    )
    data: dict[str, object] = {
        "figures": specs,
        "columns": [column.heading() for column in columns],
        "detail": details.layout(model),
    }
    source = accounts.source_name(options)
    opening = tag(
        "header",
        tag("p", f"A report on {source}" if source else "A report from outof", class_="quiet"),
        tag("h1", finding.headline),
        tag("p", finding.meaning, class_="lead"),
        bullets(finding.examples),
        *[_BIASED] * any(UNEVEN in str(note) for note in notes),
    )
    closing = [
        accounts.set_aside(result, notes),
        accounts.method(model),
        tag("footer", f"Made by outof {version('outof')}. This file needs no network.", class_="quiet"),
    ]

    def page(kept: int) -> str:
        body = tag("main", opening, _NO_SCRIPTS, *figures, _table(result, rows[:kept]), *closing, _DIALOG)
        return whole_page(shortened(finding.headline), body, "report.js", data, entries[:kept])

    room = _MOST_BYTES - len(page(0).encode())
    sizes = np.cumsum([len(entry.encode(errors="replace")) + 1 for entry in entries])
    return page(int(np.searchsorted(sizes, room)))


def _table(result: Result, rows: Any) -> Html:
    flags = int(np.count_nonzero(result.flagged))
    order = _ORDERS.get(
        result.kind, "flagged first, by p-value" if is_tested(result) else "the highest first"
    )
    about = f"{counted(len(result), 'row')}, {order}."
    if len(rows) < len(result):
        about = f"To keep this file small, the table holds {len(rows):,} of {about}"
        if flags:
            kept = np.count_nonzero(result.flagged[rows])
            about += (
                f" It has {'every flagged row' if kept == flags else f'{kept:,} of the {flags:,} flagged'}."
            )
        about += " Search and sort see only these. For all of them, write the result to a .csv file."
    hint = " Choose a heading to sort, or a row to see more of it."
    return tag(
        "section",
        tag("h2", "The table"),
        tag("p", about, tag("span", hint, class_="on-screen"), id="kept"),
        tag("input", id="search", type="search", placeholder="Search", aria_label="Search the table"),
        tag("div", tag("table", tag("thead"), tag("tbody"), id="rows"), class_="scroll"),
        tag(
            "p", tag("span", id="shown", role="status"), tag("button", "Show more", id="more"), class_="quiet"
        ),
    )


_BIASED = tag(
    "p",
    tag("strong", "Treat this with care."),
    " The arms did not get their planned shares of the cases, which can bias the result. See the notes.",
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
