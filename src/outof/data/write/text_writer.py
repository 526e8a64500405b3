"""A table as delimited text, JSON lines or one JSON list, with every digit, and quotes only where needed.

Arrow's CSV writer quotes all text or none. DuckDB's is slower, and leaves a semicolon unquoted. Python's
`json` is six times slower than this. DuckDB's JSON has a bare Infinity, which is not JSON.
Numbers are spelled by orjson, in a third of Arrow's time.
"""

import json
from collections.abc import Callable, Sequence
from functools import partial
from itertools import groupby
from typing import BinaryIO

import numpy as np
import orjson
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from outof.checks import FloatArray, Integers
from outof.data.arrays import as_doubles, as_text, contiguous, decoded, holds_any, text_bytes
from outof.data.formulas import guarded
from outof.data.prefetch import in_order

# Few enough rows for their text to stay in the processor's cache.
_BATCH = 16_384
# Below this, orjson spells a whole float with the digits of the integer.
_LARGEST_WHOLE = 1e15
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
    # Unquoted, a lone blank would be an empty line, which readers skip.
    parts, left, blank = [], len(columns), '""' if len(columns) == 1 else ""
    # Neighbouring numbers of one type are spelled together, which saves joining them afterwards.
    for kind, run in groupby(
        zip(columns, map(_as_numbers, columns), strict=True), lambda pair: _kind(pair[1])
    ):
        if kind:
            numbers = [each for _, each in run if each is not None]
            left -= len(numbers)
            parts.append(_spelled(numbers, separator, separator if left else "\n", blank))
            continue
        for column, _ in run:
            left -= 1
            parts += [_cells(column).fill_null(blank), _scalar(separator if left else "\n")]
    return text_bytes(_joined(*parts))[0].data


def _kind(numbers: FloatArray | Integers | None) -> str:
    return "" if numbers is None else numbers.dtype.name


def _as_numbers(column: pa.Array) -> FloatArray | Integers | None:
    """A column that orjson can spell, with NaN for no value. Whole numbers are the quicker to spell."""
    if pa.types.is_integer(column.type) and not column.null_count:
        return column.to_numpy()
    if column.type != pa.float64():
        return None
    values = as_doubles(column)
    largest = np.fmax.reduce(np.abs(values))
    if largest < _LARGEST_WHOLE and values[0].is_integer() and (values == np.floor(values)).all():
        return values.astype(np.int64)
    return None if largest == np.inf else values


def _spelled(columns: Sequence[FloatArray | Integers], separator: str, end: str, blank: str) -> pa.Array:
    """Each row's numbers as one text, with `separator` between them and `end` after. Both are one byte."""
    values = np.stack(columns, axis=1).ravel()
    data = np.frombuffer(bytearray(orjson.dumps(values, option=orjson.OPT_SERIALIZE_NUMPY)), np.uint8)[1:]
    data[-1] = ord(",")
    commas = np.flatnonzero(data == ord(","))
    if separator != ",":
        data[commas] = ord(separator)
    ends = commas[len(columns) - 1 :: len(columns)]
    data[ends] = ord(end)
    if values.dtype == float and len(odd := np.flatnonzero(~(values > np.floor(values)))):
        data, dropped = _tidied(data, commas[odd], blank)
        ends = ends - np.cumsum(np.bincount(odd // len(columns), dropped, len(ends))).astype(np.int64)
    offsets = np.concatenate([[0], ends + 1], dtype=np.int64)
    return pa.LargeStringArray.from_buffers(len(ends), pa.py_buffer(offsets), pa.py_buffer(data))


def _tidied(data: NDArray[np.uint8], commas: Integers, blank: str) -> tuple[NDArray[np.uint8], Integers]:
    """Before these commas, ".0" goes and "null" gives way to `blank`. Also says how many bytes each loses."""
    kept, last = np.ones(len(data), bool), data[commas - 1]
    is_whole, is_null = (last == ord("0")) & (data[commas - 2] == ord(".")), last == ord("l")
    whole, null = commas[is_whole], commas[is_null]
    kept[whole - 1] = kept[whole - 2] = False
    for at, byte in enumerate(blank.encode().ljust(4, b"\0"), -4):
        data[null + at], kept[null + at] = byte, bool(byte)
    return data[kept], 2 * is_whole + (4 - len(blank)) * is_null


def _cells(column: pa.Array) -> pa.Array:
    if pa.types.is_floating(column.type) or pa.types.is_integer(column.type):
        return as_text(column)
    text = guarded(as_text(column))
    if not holds_any(text, _SPECIAL):
        return text
    needs_quotes = pc.match_substring_regex(text, f"[{_SPECIAL}]")
    in_quotes = _joined(_scalar('"'), pc.replace_substring(text, '"', '""'), _scalar('"'))
    return pc.if_else(needs_quotes, in_quotes, text)


def _scalar(value: str) -> pa.Scalar:
    return pa.scalar(value, pa.large_string())


def _joined(*parts: pa.Array | pa.Scalar) -> pa.Array:
    return pc.binary_join_element_wise(*parts, _scalar(""), null_handling="replace")


def write_json_lines(table: pa.Table, sink: BinaryIO, progress: Callable[[float], None]) -> None:
    _write_rows(table, sink, partial(_objects, table.column_names, "\n"), progress)


def write_json(table: pa.Table, sink: BinaryIO, progress: Callable[[float], None]) -> None:
    _write_all(sink, memoryview(b"[\n"))
    _write_rows(table[:-1], sink, partial(_objects, table.column_names, ",\n"), progress)
    write_json_lines(table[-1:], sink, progress)
    _write_all(sink, memoryview(b"]\n"))


def _objects(names: list[str], end: str, columns: list[pa.Array]) -> memoryview:
    parts = []
    for at, (name, column) in enumerate(zip(names, columns, strict=True)):
        parts.append(_scalar(f"{'' if at else '{'}{_quoted(name)}:"))
        after, values = "," if at < len(names) - 1 else "}", decoded(column)
        if (numbers := _as_numbers(values)) is not None:
            parts.append(_spelled([numbers], ",", after, blank="null"))
        else:
            parts += [_values(values).fill_null("null"), _scalar(after)]
    return text_bytes(_joined(*parts, _scalar(end)))[0].data


def _quoted(text: str) -> str:
    return json.dumps(text, ensure_ascii=False)


def _values(column: pa.Array) -> pa.Array:
    kind, text = column.type, as_text(column)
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
