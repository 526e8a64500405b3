"""A table as delimited text, JSON lines or one JSON list, with every digit, and quotes only where needed.

Arrow's CSV writer quotes all text or none. DuckDB's is slower, and leaves a semicolon unquoted. Python's
`json` is six times slower than this. DuckDB's JSON has a bare Infinity, which is not JSON.
"""

import json
from collections.abc import Callable, Sequence
from functools import partial
from typing import BinaryIO

import pyarrow as pa
import pyarrow.compute as pc

from outof.data.arrays import as_text, contiguous, decoded, holds_any, text_bytes
from outof.data.formulas import guarded
from outof.data.prefetch import in_order

# Few enough rows for their text to stay in the processor's cache.
_BATCH = 16_384
_SAMPLE = 1024
# A label that holds any usual separator is quoted, whichever one the reader then takes the file to have.
_SPECIAL = '",;\t\r\n'
_ESCAPED = '"\\' + "".join(map(chr, range(32)))


def write_text(table: pa.Table, sink: BinaryIO, separator: str, progress: Callable[[float], None]) -> None:
    """Write the header and the rows, telling `progress` what share is done."""
    _write_all(sink, _lines([pa.array([name], pa.large_string()) for name in table.column_names], separator))
    _write_rows(table, sink, partial(_lines, separator=separator), progress)


def _write_rows(
    table: pa.Table,
    sink: BinaryIO,
    spell: Callable[[list[pa.Array]], memoryview],
    progress: Callable[[float], None],
) -> None:
    starts = range(0, len(table), _BATCH)
    jobs = (partial(spell, list(map(contiguous, table[at : at + _BATCH].columns))) for at in starts)
    for done, text in enumerate(in_order(jobs), 1):
        _write_all(sink, text)
        progress(done / len(starts))


def _write_all(sink: BinaryIO, text: memoryview) -> None:
    """An unbuffered stream may take only a part."""
    while text:
        text = text[sink.write(text) :]


def _lines(columns: Sequence[pa.Array], separator: str) -> memoryview:
    cells = [_cells(column) for column in columns]
    if len(cells) == 1:
        # Unquoted, a lone blank would be an empty line, which readers skip.
        cells = [cells[0].fill_null('""')]
    cells[-1] = _joined(cells[-1], _scalar(""), separator="\n")
    return text_bytes(_joined(*cells, separator=separator))[0].data


def _number_texts(column: pa.Array) -> pa.Array:
    """Groups with small counts share their estimates, and looking a float up is faster than spelling it."""
    if column.type != pa.float64() or len(column[:_SAMPLE].unique()) > _SAMPLE // 2:
        return as_text(column)
    encoded = column.dictionary_encode()
    return as_text(encoded.dictionary).take(encoded.indices)


def _cells(column: pa.Array) -> pa.Array:
    if pa.types.is_floating(column.type) or pa.types.is_integer(column.type):
        return _number_texts(column)
    text = guarded(as_text(column))
    if not holds_any(text, _SPECIAL):
        return text
    needs_quotes = pc.match_substring_regex(text, f"[{_SPECIAL}]")
    in_quotes = _joined(_scalar('"'), pc.replace_substring(text, '"', '""'), _scalar('"'), separator="")
    return pc.if_else(needs_quotes, in_quotes, text)


def _scalar(value: str) -> pa.Scalar:
    return pa.scalar(value, pa.large_string())


def _joined(*parts: pa.Array | pa.Scalar, separator: str) -> pa.Array:
    return pc.binary_join_element_wise(*parts, _scalar(separator), null_handling="replace")


def write_json_lines(table: pa.Table, sink: BinaryIO, progress: Callable[[float], None]) -> None:
    _write_rows(table, sink, partial(_objects, table.column_names, "}\n"), progress)


def write_json(table: pa.Table, sink: BinaryIO, progress: Callable[[float], None]) -> None:
    _write_all(sink, memoryview(b"[\n"))
    _write_rows(table[:-1], sink, partial(_objects, table.column_names, "},\n"), progress)
    write_json_lines(table[-1:], sink, progress)
    _write_all(sink, memoryview(b"]\n"))


def _objects(names: list[str], end: str, columns: list[pa.Array]) -> memoryview:
    parts = []
    for at, (name, column) in enumerate(zip(names, columns, strict=True)):
        parts += [
            _scalar(f"{',' if at else '{'}{_quoted(name)}:"),
            _values(decoded(column)).fill_null("null"),
        ]
    return text_bytes(_joined(*parts, _scalar(end), separator=""))[0].data


def _quoted(text: str) -> str:
    return json.dumps(text, ensure_ascii=False)


def _values(column: pa.Array) -> pa.Array:
    kind = column.type
    text = _number_texts(column) if pa.types.is_floating(kind) else as_text(column)
    if pa.types.is_floating(kind):
        # JSON has no number for infinity.
        infinite = pc.is_inf(column)
        return pc.if_else(infinite, _strings(text), text) if pc.any(infinite).as_py() else text
    is_bare = pa.types.is_integer(kind) or pa.types.is_boolean(kind) or pa.types.is_decimal(kind)
    return text if is_bare else _strings(text)


def _strings(text: pa.Array) -> pa.Array:
    if holds_any(text, _ESCAPED):
        return pa.array([cell if cell is None else _quoted(cell) for cell in text.to_pylist()], text.type)
    return pc.binary_join_element_wise(_scalar('"'), text, _scalar('"'), _scalar(""))
