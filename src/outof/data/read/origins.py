"""What a table remembers of each of its files: their own cells, and whether two are copies."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from io import BufferedReader
from typing import cast

import pyarrow as pa

from outof.data.arrays import as_text, contiguous
from outof.data.read.contents import Content
from outof.data.read.parts import Part
from outof.data.read.paths import Found
from outof.data.sources import File
from outof.errors import InputError

# Two days' files of a few zeros and ones may well be the same. With so many rows or values they are not.
_TELLING_ROWS, _TELLING_VALUES = 30, 3


def remembered(
    found: Found, content: Content, part: Part, tables: Callable[[Sequence[str]], Iterator[pa.Table]]
) -> File:
    """`tables` gives the file's rows, with at least the named columns of the whole table."""
    fingerprint = hash((content.start(), *found.labels.items()))
    return File(
        part.name, part.separator, partial(_labels, tables), fingerprint, partial(_digest, content, part)
    )


def _labels(tables: Callable[[Sequence[str]], Iterator[pa.Table]], name: str) -> pa.Array:
    parts = [as_text(contiguous(table[name])).unique() for table in tables([name])]
    return pa.chunked_array(parts, pa.large_string()).unique()


def _digest(content: Content, part: Part) -> bytes | None:
    import hashlib

    try:
        job = next(part.jobs(part.schema.names), None)
        rows = job().table[:_TELLING_ROWS] if job else pa.table({})
        values = {cell for column in rows.columns for cell in as_text(contiguous(column)).to_pylist()}
        if len(values) < (2 if len(rows) == _TELLING_ROWS else _TELLING_VALUES):
            return None
        with content.open() as stream:
            return hashlib.file_digest(cast(BufferedReader, stream), "sha256").digest()
    except InputError:
        # The file is gone since it was read.
        return None
