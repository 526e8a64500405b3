"""What a report says of the run that made it. It is sent to others, so it holds no folder and no password."""

import os
import re
from collections.abc import Sequence
from pathlib import Path, PurePath
from typing import Any

import click

from outof.cli.options import further_files, reading_options
from outof.data.read.addresses import is_url, without_secrets
from outof.data.read.paths import STANDARD_INPUT, find_files
from outof.notes import quietly
from outof.wording import listed, printable

# A quoted path in a query, up to its last separator.
_FOLDERS_IN_QUERY = re.compile(r"""(['"])[^'"]*[/\\](?=[^'"/\\]*\.[A-Za-z]\w*\1)""")
_NAMES_A_FILE = re.compile(r"\s*(sqlite|duckdb)", re.IGNORECASE)


def provenance(notes: Sequence[str], **more: object) -> dict[str, Any]:
    """The `options` and `notes` for `write`, from the running command and any `more` options."""
    context = click.get_current_context()
    given = context.params | reading_options()
    order = [parameter.name for parameter in context.command.params]
    options = {name: given[name] for name in order if name in given and name != "output"}
    if "file" in options:
        options["file"] = options["file"] or STANDARD_INPUT
    spellings: dict[str, str] = {}
    for name, others in (("file", further_files()), ("previous", ())):
        if options.get(name):
            found = [_spellings(path) for path in (options[name], *others)]
            options[name] = [next(iter(each.values())) for each in found]
            spellings |= {spelling: shown for each in found for spelling, shown in each.items()}
    if query := options.get("query"):
        options["query"] = _FOLDERS_IN_QUERY.sub(r"\1", without_secrets(query))
    return {"options": options | more, "notes": _respelled(notes, spellings)}


def _spellings(path: str) -> dict[str, str]:
    """The ways in which a note may spell an input or its folders, each with what to say instead."""
    if path == STANDARD_INPUT:
        return {"standard input": "standard input"}
    if is_url(path):
        # Parameters can name a socket's folder or a key's file.
        shown = without_secrets(path).partition("?")[0]
        shown = PurePath(shown).name if _NAMES_A_FILE.match(shown) else shown
        return dict.fromkeys((path, without_secrets(path)), shown)
    with quietly():
        files = [found.path for found in find_files([path])]
    shown = listed((PurePath(file).name for file in files), len(files), most=3)
    folders = {str(folder) for file in files for folder in PurePath(file).parents}
    # A note may also name the files of a folder that were not read.
    folders |= {str(Path(top)) for top, _, _ in os.walk(Path(path).expanduser())}
    names = {path.rstrip(os.sep): shown} | {path + end: shown + end for end in ": "}
    names |= {file: PurePath(file).name for file in files}
    return names | {folder + os.sep: "" for folder in folders if PurePath(folder).name}


def _respelled(notes: Sequence[str], spellings: dict[str, str]) -> list[str]:
    names = {printable(spelling): shown for spelling, shown in spellings.items()}
    choices = "|".join(map(re.escape, sorted(names, key=len, reverse=True)))
    # A path stands after a space, and a column or label that happens to be spelled alike after a quote.
    pattern = re.compile(rf"(?<![^\s(])(?:{choices})(?:(?<=[/\\: ])|(?![\w/\\]))" if names else "(?!)")
    return [pattern.sub(lambda found: names[found[0]], note) for note in notes]
