"""What a report says of the run that made it. It is sent to others, so it holds no folder and no password."""

import glob
import os
import re
from collections.abc import Sequence
from pathlib import Path, PurePath
from typing import Any

import click

from outof.cli.options import further_files, reading_options
from outof.files.addresses import is_url, without_secrets

# A quoted path in a query, up to its last separator.
_FOLDERS_IN_QUERY = re.compile(r"""(['"])[^'"]*[/\\](?=[^'"/\\]*\.[A-Za-z]\w*\1)""")
_NAMES_A_FILE = re.compile(r"\s*(sqlite|duckdb)", re.IGNORECASE)


def provenance(notes: Sequence[str], **more: object) -> dict[str, Any]:
    """The `options` and `notes` for `write`, from the running command and any `more` options."""
    context = click.get_current_context()
    given = context.params | reading_options()
    order = [parameter.name for parameter in context.command.params]
    options = {name: given[name] for name in order if name in given and name != "output"}
    files = [path for path in (options.get("file"), *further_files()) if path]
    earlier = [path for path in [options.get("previous")] if path]
    options |= {"file": list(map(_name, files)), "previous": list(map(_name, earlier))}
    if query := options.get("query"):
        options["query"] = _FOLDERS_IN_QUERY.sub(r"\1", without_secrets(query))
    return {"options": options | more, "notes": _without_folders(notes, [*files, *earlier])}


def _name(path: str) -> str:
    if path == "-":
        return "standard input"
    if not is_url(path):
        return PurePath(path).name or Path(path).resolve().name
    shown = without_secrets(path)
    # Parameters can name a socket's folder or a key's file.
    shown = shown.partition("?")[0]
    return PurePath(shown).name if _NAMES_A_FILE.match(shown) else shown


def _without_folders(notes: Sequence[str], paths: Sequence[str]) -> list[str]:
    """The notes with each way of spelling a file that was read cut to its name."""
    names: dict[str, str] = {}
    for path in paths if notes else ():
        if is_url(path):
            names |= dict.fromkeys((path, without_secrets(path)), _name(path))
        elif path != "-":
            for spelling in (path, str(Path(path)), str(Path(path).expanduser())):
                names[spelling] = _name(path)
            for folder in _folders(path):
                names[folder + os.sep] = ""
    names = {spelling: name for spelling, name in names.items() if spelling != name and len(spelling) > 1}
    if not names:
        return list(notes)
    spellings = "|".join(map(re.escape, sorted(names, key=len, reverse=True)))
    pattern = re.compile(rf"(?<![\w./\\])(?:{spellings})")
    return [pattern.sub(lambda found: names[found[0]], note) for note in notes]


def _folders(path: str) -> set[str]:
    """The folders of the files that a path, a pattern or a folder stands for."""
    expanded = Path(path).expanduser()
    found = {expanded, *map(Path, glob.glob(str(expanded), recursive=True))}  # noqa: PTH207
    folders = {file.parent for file in found} | {Path(top) for file in found for top, _, _ in os.walk(file)}
    return {str(form) for folder in folders for form in (folder, folder.resolve())} - {"."}
