"""Telling a file's format, by its first bytes and its extension, and handing it to that format's reader."""

import re
from collections.abc import Sequence

from outof.data.read.contents import Content
from outof.data.read.parts import Part
from outof.errors import InputError
from outof.extras import require
from outof.wording import option

# A zip archive that was not unpacked as one table, or the container of older workbooks.
_WORKBOOK = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_PARQUET = re.compile(rb"PAR1[\0-\x08\x15]")
_JSON = re.compile(rb'\s*(\{\s*"[^"]*"\s*:|\[\s*\{)')


def open_part(
    content: Content, wanted: Sequence[str], encoding: str | None, sheet: str | None, is_alone: bool
) -> Part:
    """Each reader is imported only when it is needed, since imports are most of a small job's time."""
    start = content.start()
    if start.startswith(_WORKBOOK):
        require("python_calamine", "excel", f"Reading {content.name}")
        from outof.data.read.sheet_reader import sheet_part

        return sheet_part(content.seekable(), wanted, sheet)
    if sheet is not None:
        raise InputError(f"{option('sheet')} is for workbooks, and {content.name} is not one.")
    if _PARQUET.match(start) or (start and content.suffix == ".parquet"):
        from outof.data.read.parquet_reader import parquet_part

        return parquet_part(content.seekable())
    from outof.data.read.decoding import Text

    text = Text(content, encoding)
    if content.suffix in (".json", ".jsonl", ".ndjson") or _JSON.match(next(text.pieces(), b"")):
        from outof.data.read.json_reader import json_part

        return json_part(text, is_alone)
    from outof.data.read.text_reader import text_part

    return text_part(text, wanted)
