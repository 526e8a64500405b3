"""A summary as a notebook shows it: plain HTML in the notebook's own style, with no script and no network."""

import numpy as np

from outof.checks import Integers
from outof.distributions.pictured import BLUE
from outof.views.columns import EXTRA
from outof.views.page.markup import Html, bullets, tag
from outof.views.page.methods_section import option_text
from outof.views.summary import Line, Listing, Summary
from outof.wording import counted

_WIDTH, _HEIGHT, _MARGIN, _MOST_NOTES = 160, 12, 4, 10


def as_html(summary: Summary) -> str:
    listing, notes = summary.listing(), summary.notes
    given = (f"{name}={text}" for name, value in summary.options.items() if (text := option_text(value)))
    more = [f"And {counted(len(notes) - _MOST_NOTES, 'more note')}."] * (len(notes) > _MOST_NOTES)
    return tag(
        "div",
        *[tag("p", summary.subject)] * bool(summary.subject),
        tag("p", tag("strong", summary.headline), style="font-size:1.15em"),
        tag("p", summary.answer.meaning),
        *(tag("p", tag("strong", lead), f" {text}") for lead, text in summary.warnings),
        tag("div", _table(summary), style="overflow-x:auto"),
        *(tag("p", sentence) for sentence in (*listing.sentences, *listing.captions)),
        bullets([*notes[:_MOST_NOTES], *more]),
        tag(
            "details",
            tag("summary", "Method and options"),
            *(tag("p", sentence) for sentence in summary.method),
            tag("p", ", ".join(given)),
        ),
        # Without these, Jupyter reads the text between two dollar signs in users' labels as mathematics.
        class_="tex2jax_ignore mathjax_ignore",
    )


def _table(summary: Summary) -> Html:
    listing = summary.listing()
    rows = np.array([line.row for line in listing.lines if isinstance(line, Line)], np.int64)
    shown = [
        (column, cells)
        for column, cells in summary.cells(rows)
        if column.spare < EXTRA and column.title not in listing.implied
    ]
    columns = [column for column, _ in shown]
    styles = [
        f"text-align:{'left' if column.values is None or column.is_key else 'right'}" for column in columns
    ]
    styles = [
        style + ";white-space:nowrap" * (not column.is_key)
        for style, column in zip(styles, columns, strict=True)
    ]
    last_key = sum(column.is_key for column in columns) - 1
    texts, bars = zip(*(cells for _, cells in shown), strict=True), iter(_bars(summary, rows, listing))
    body = []
    for line in listing.lines:
        if isinstance(line, str):
            body.append(tag("tr", tag("td", line, colspan=len(columns) + 1, style="text-align:center")))
            continue
        cells = (line.lead * (at == last_key) + text for at, text in enumerate(next(texts)))
        own = (tag("td", cell, style=style) for cell, style in zip(cells, styles, strict=True))
        body.append(tag("tr", *own, tag("td", next(bars))))
    titles = (tag("th", column.title, style=style) for column, style in zip(columns, styles, strict=True))
    return tag("table", tag("thead", tag("tr", *titles, tag("th"))), tag("tbody", *body))


def _bars(summary: Summary, rows: Integers, listing: Listing) -> list[Html]:
    """Each row's estimate between its limits, all on one axis."""
    figures = listing.figures(summary.result, rows)[:, :3]
    finite = figures[np.isfinite(figures)]
    if not len(finite) or not np.ptp(finite):
        return [Html()] * len(rows)
    places = _MARGIN + (_WIDTH - 2 * _MARGIN) * np.clip((figures - finite.min()) / np.ptp(finite), 0, 1)
    return [Html() if np.isnan(own).any() else _bar(*own.round(1).tolist()) for own in places]


def _bar(lower: float, estimate: float, upper: float) -> Html:
    line = tag("path", d=f"M{lower} {_HEIGHT / 2}H{upper}", stroke=BLUE, stroke_width=3, opacity=0.5)
    dot = tag("circle", cx=estimate, cy=_HEIGHT / 2, r=3, fill=BLUE)
    return tag("svg", line, dot, width=_WIDTH, height=_HEIGHT, style="max-width:none", aria_hidden="true")
