"""The files that paths stand for: each may be a file, a folder or a pattern."""

import glob
import os
import re
from collections.abc import Iterator, Sequence
from itertools import count, takewhile
from pathlib import Path
from typing import NamedTuple
from urllib.parse import unquote

from outof.errors import InputError
from outof.notes import note
from outof.wording import Private, printable

STANDARD_INPUT = "-"
# A column that holds the name of each row's file, if it is asked for and the file has none of its own.
FILE = "file"

_PACKED = r"(\.(gz|bz2|xz|zst|zip))?"
_ENDING = rf"\.(csv|tsv|parquet|parq|pq|json|jsonl|ndjson|xls[xmb]?|ods){_PACKED}"
# Hive gives its files no extension.
_TABLE = re.compile(rf"[^.]+|.*{_ENDING}", re.I)
# Hidden files, markers such as _SUCCESS, and the lock that Excel keeps beside an open workbook.
_HIDDEN = (".", "_", "~$")
_NO_VALUE = "__HIVE_DEFAULT_PARTITION__"


class Found(NamedTuple):
    """A file, and the labels that folders named `column=label` give all its rows."""

    path: str
    labels: dict[str, str | None]
    # The same for folders that every file lies in. Their names may be chance, so they count only on request.
    outer_labels: dict[str, str | None]


def find_files(given: Sequence[str]) -> list[Found]:
    expanded = [list(_expanded(path)) for path in given]
    paths = [path for some in expanded for path in some]
    _refuse_repeats(paths)
    roots = [*paths, *(path for path in map(os.path.expanduser, given) if Path(path).is_dir())]
    levels = zip(*(Path(path).absolute().parts for path in roots), strict=False)
    depth = len(list(takewhile(lambda names: len(set(names)) == 1, levels)))
    folders = (Path(path).absolute().parent.parts for path in paths)
    return [
        Found(path, _labels(names[depth:]), {FILE: own} | _labels(names[:depth]))
        for path, names, own in zip(paths, folders, _short_names(paths), strict=True)
    ]


def _short_names(paths: Sequence[str]) -> list[str]:
    """Each file's name without its ending, after as many of its folders as tell the files apart."""
    parts = [Path(path).absolute().parts for path in paths]
    bare = [(*each[:-1], re.sub(f"{_ENDING}$", "", each[-1], flags=re.I)) for each in parts]
    # Two files in one folder may differ by their endings alone.
    parts = bare if len(set(bare)) == len(bare) else parts
    depth = next(depth for depth in count(1) if len({each[-depth:] for each in parts}) == len(set(parts)))
    return ["/".join(each[-depth:]) for each in parts]


def file_name(path: str) -> Private:
    """A file as messages name it. A page shows it without its folders."""
    return Private(printable(path), printable(Path(path).name))


def is_hidden(name: str) -> bool:
    return name.startswith(_HIDDEN) and "=" not in name


def _expanded(given: str) -> Iterator[str]:
    path = os.path.expanduser(given)  # noqa: PTH111, since Path would also respell the rest.
    # A path that exists is never a pattern, whatever it holds.
    if os.path.lexists(path) or not re.search(r"[*?[]", path):
        matches = [path]
    else:
        found = glob.glob(path, recursive=True)  # noqa: PTH207, since Path.glob takes no absolute pattern.
        matches = sorted(match for match in found if not is_hidden(Path(match).name))
        # ** matches both the folders and the files in them.
        matches = [match for match in matches if not (path.endswith("**") and Path(match).is_dir())]
        if not matches:
            raise InputError(f"No file matches {printable(given)}. Check the pattern.")
    for match in matches:
        yield from (
            _in_folder(match) if match and match != STANDARD_INPUT and Path(match).is_dir() else [match]
        )


def _in_folder(folder: str) -> list[str]:
    def refuse(error: OSError) -> None:
        raise InputError(f"Cannot read {printable(str(error.filename))}: {error.strerror}.")

    tables: list[str] = []
    others: list[str] = []
    for parent, folders, names in os.walk(folder, onerror=refuse, followlinks=True):
        if {"_delta_log", ".hoodie"} & {*folders} or any(name.endswith(".metadata.json") for name in names):
            raise InputError(
                f"{printable(folder)} is a Delta, Iceberg or Hudi table, whose files also hold deleted "
                "rows. Read it with its own library, or export it as Parquet."
            )
        folders[:] = [name for name in folders if not is_hidden(name)]
        for name in names:
            if not is_hidden(name):
                is_table = _TABLE.fullmatch(name) and name.upper() not in ("README", "LICENSE")
                (tables if is_table else others).append(str(Path(parent, name)))
    if not tables:
        raise InputError(
            f"Cannot read {printable(folder)}: it is a folder with no CSV, TSV, Parquet, JSON or Excel file. "
            "Name a file, or a pattern such as *.txt."
        )
    if others:
        files = list(map(file_name, sorted(others)))
        note("files_not_read", "Not read, since not named like a table: {files:list}.", files=files)
    return sorted(tables)


def _refuse_repeats(paths: Sequence[str]) -> None:
    seen = set()
    for path in paths:
        if (real := os.path.realpath(path)) in seen:
            raise InputError(
                f"{printable(path)} is named twice, so its rows would count twice. Name it once."
            )
        seen.add(real)


def _labels(folders: Sequence[str]) -> dict[str, str | None]:
    pairs = (folder.partition("=") for folder in folders)
    return {
        unquote(column): None if label in ("", _NO_VALUE) else unquote(label)
        for column, equals, label in pairs
        if column and equals
    }
