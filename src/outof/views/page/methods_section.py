"""The end of a report: the rows set aside, the notes, and the method and options used."""

import os
from collections.abc import Mapping
from pathlib import PurePath

import numpy as np

from outof.views.formatting import shortened
from outof.views.page.glossary import option_title, terms_in
from outof.views.page.markup import Html, bullets, tag, terms
from outof.views.result import highest
from outof.views.summary import SetAside, Summary
from outof.wording import counted, listed

_MOST_GROUPS, _MOST_NOTES, _MOST_LINES, _LONGEST = 10, 50, 10, 1000
_NONE = tag("p", "No row was set aside as blank or impossible.")


def set_aside_section(summary: Summary) -> Html:
    notes = summary.notes
    lines = [
        "\n".join(_note_line(line) for line in note.split("\n")[:_MOST_LINES]) for note in notes[:_MOST_NOTES]
    ]
    if len(notes) > _MOST_NOTES:
        lines.append(f"And {counted(len(notes) - _MOST_NOTES, 'more note')}.")
    parts = [tag("h2", "Rows set aside"), *_missing(summary, has_notes=bool(lines))]
    for name, words in (("drop", "Left out on request"), ("keep", "Limited on request to")):
        if chosen := option_text(summary.options.get(name)):
            parts.append(tag("p", f"{words}: {chosen}."))
    return tag("section", *parts, *([tag("h2", "Notes"), bullets(lines)] if lines else []), id="aside")


def _note_line(line: str) -> str:
    """A name in quotes is marked off as a label is, in case it runs from right to left."""
    parts = shortened(line, _LONGEST).lstrip("\N{RIGHT-TO-LEFT MARK}").split('"')
    return '"'.join(shortened(part, _LONGEST + 1) for part in parts)


def _missing(summary: Summary, *, has_notes: bool) -> list[Html]:
    result = summary.result
    if "missing" not in result:
        if result.options.get("skip_invalid") is False:
            return [_NONE]
        return [tag("p", "This kind of table does not count them." + " Any are in the notes." * has_notes)]
    rows, keys = summary.set_aside or SetAside(np.arange(len(result)), result.keys)
    missing = result["missing"]
    rows = rows[missing[rows] > 0]
    if not len(rows):
        return [_NONE if result.is_original else tag("p", "The rows of this table count none.")]
    found = f"{counted(int(missing[rows].sum()), 'row')} of the input added nothing to the figures."
    found += " The notes say why." * has_notes
    if not keys:
        return [tag("p", found)]
    worst = rows[highest(missing[rows], _MOST_GROUPS)]
    found += f" They are in {counted(len(rows), 'group')}"
    if len(worst) < len(rows):
        found += ", such as" if np.ptp(missing[rows]) == 0 else ", and these have the most"
    found += ":"
    pairs = zip(result.labels(worst, keys), missing[worst], strict=True)
    return [tag("p", found), bullets(f"{label}: {counted(int(number), 'row')}" for label, number in pairs)]


def methods_section(summary: Summary) -> Html:
    texts = ((shortened(str(name)), option_text(value)) for name, value in summary.options.items())
    pairs = [(option_title(name), text) for name, text in texts if text]
    used = " ".join([*summary.method, *(column.title for column in summary.columns if not column.is_key)])
    parts = [tag("h2", "Method"), *(tag("p", text) for text in summary.method)]
    if meanings := terms_in(used):
        parts += [
            tag("h3", "Terms"),
            *(tag("p", tag("strong", f"{term}:"), f" {text}") for term, text in meanings),
        ]
    if pairs:
        parts += [tag("h3", "Options"), terms(pairs)]
    return tag("section", *parts, id="method")


def option_text(value: object) -> str:
    """An option's value. A path is shown by its last part, and a table or the like by its kind alone."""
    if value is None:
        return ""
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, os.PathLike):
        return shortened(PurePath(os.fsdecode(value)).name)
    if isinstance(value, Mapping):
        lists = {name: parts if isinstance(parts, list | tuple) else [parts] for name, parts in value.items()}
        pairs = ((name, part) for name, parts in lists.items() for part in parts)
        return option_text([f"{option_text(name)}={option_text(part)}" for name, part in pairs])
    if isinstance(value, list | tuple):
        return listed(map(option_text, value), len(value), most=20)
    if isinstance(value, float):
        return f"{value:.15g}"
    if isinstance(value, str | int) or type(value).__module__.startswith(("outof.", "numpy")):
        return shortened(str(value), _LONGEST)
    return f"a {type(value).__name__}"
