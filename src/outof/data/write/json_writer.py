"""A table as JSON lines, or as one JSON list with an object on each line.

Python's `json` is six times slower. DuckDB writes a bare Infinity, which is not JSON, and is slow to start.
"""

import json
from collections.abc import Callable
from functools import partial
from typing import BinaryIO

import pyarrow as pa
import pyarrow.compute as pc

from outof.data.arrays import as_text, decoded, holds_any, text_bytes
from outof.data.write.text_writer import joined, number_texts, scalar, write_all, write_rows

_ESCAPED = '"\\' + "".join(map(chr, range(32)))


def write_json_lines(table: pa.Table, sink: BinaryIO, progress: Callable[[float], None]) -> None:
    write_rows(table, sink, partial(_objects, table.column_names, "}\n"), progress)


def write_json(table: pa.Table, sink: BinaryIO, progress: Callable[[float], None]) -> None:
    write_all(sink, memoryview(b"[\n"))
    write_rows(table[:-1], sink, partial(_objects, table.column_names, "},\n"), progress)
    write_json_lines(table[-1:], sink, progress)
    write_all(sink, memoryview(b"]\n"))


def _objects(names: list[str], end: str, columns: list[pa.Array]) -> memoryview:
    parts = []
    for at, (name, column) in enumerate(zip(names, columns, strict=True)):
        parts += [scalar(f"{',' if at else '{'}{_quoted(name)}:"), _values(decoded(column)).fill_null("null")]
    return text_bytes(joined(*parts, scalar(end), separator=""))[0].data


def _quoted(text: str) -> str:
    return json.dumps(text, ensure_ascii=False)


def _values(column: pa.Array) -> pa.Array:
    kind = column.type
    text = number_texts(column) if pa.types.is_floating(kind) else as_text(column)
    if pa.types.is_floating(kind):
        # JSON has no number for infinity.
        infinite = pc.is_inf(column)
        return pc.if_else(infinite, _strings(text), text) if pc.any(infinite).as_py() else text
    is_bare = pa.types.is_integer(kind) or pa.types.is_boolean(kind) or pa.types.is_decimal(kind)
    return text if is_bare else _strings(text)


def _strings(text: pa.Array) -> pa.Array:
    if holds_any(text, _ESCAPED):
        return pa.array([cell if cell is None else _quoted(cell) for cell in text.to_pylist()], text.type)
    return pc.binary_join_element_wise(scalar('"'), text, scalar('"'), scalar(""))
