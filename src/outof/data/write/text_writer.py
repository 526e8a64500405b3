"""A table as delimited UTF-8 text, with every digit, and quotes only where they are needed.

Arrow's CSV writer quotes all text or none. DuckDB's is slower, and leaves a semicolon unquoted.
"""

from collections.abc import Callable, Sequence
from functools import partial
from typing import BinaryIO

import pyarrow as pa
import pyarrow.compute as pc

from outof.data.arrays import as_text, contiguous, holds_any, text_bytes
from outof.data.formulas import guarded
from outof.data.prefetch import in_order

# Few enough rows for their text to stay in the processor's cache.
_BATCH = 16_384
_SAMPLE = 1024
# A label that holds any usual separator is quoted, whichever one the reader then takes the file to have.
_SPECIAL = '",;\t\r\n'


def write_text(table: pa.Table, sink: BinaryIO, separator: str, progress: Callable[[float], None]) -> None:
    """Write the header and the rows, telling `progress` what share is done."""
    write_all(sink, _lines([pa.array([name], pa.large_string()) for name in table.column_names], separator))
    write_rows(table, sink, partial(_lines, separator=separator), progress)


def write_rows(
    table: pa.Table,
    sink: BinaryIO,
    spell: Callable[[list[pa.Array]], memoryview],
    progress: Callable[[float], None],
) -> None:
    starts = range(0, len(table), _BATCH)
    jobs = (partial(spell, list(map(contiguous, table[at : at + _BATCH].columns))) for at in starts)
    for done, text in enumerate(in_order(jobs), 1):
        write_all(sink, text)
        progress(done / len(starts))


def write_all(sink: BinaryIO, text: memoryview) -> None:
    """An unbuffered stream may take only a part."""
    while text:
        text = text[sink.write(text) :]


def _lines(columns: Sequence[pa.Array], separator: str) -> memoryview:
    cells = [_cells(column) for column in columns]
    if len(cells) == 1:
        # Unquoted, a lone blank would be an empty line, which readers skip.
        cells = [cells[0].fill_null('""')]
    cells[-1] = joined(cells[-1], scalar(""), separator="\n")
    return text_bytes(joined(*cells, separator=separator))[0].data


def number_texts(column: pa.Array) -> pa.Array:
    """Groups with small counts share their estimates, and looking a float up is faster than spelling it."""
    if column.type != pa.float64() or len(column[:_SAMPLE].unique()) > _SAMPLE // 2:
        return as_text(column)
    encoded = column.dictionary_encode()
    return as_text(encoded.dictionary).take(encoded.indices)


def _cells(column: pa.Array) -> pa.Array:
    if pa.types.is_floating(column.type) or pa.types.is_integer(column.type):
        return number_texts(column)
    text = guarded(as_text(column))
    if not holds_any(text, _SPECIAL):
        return text
    needs_quotes = pc.match_substring_regex(text, f"[{_SPECIAL}]")
    in_quotes = joined(scalar('"'), pc.replace_substring(text, '"', '""'), scalar('"'), separator="")
    return pc.if_else(needs_quotes, in_quotes, text)


def scalar(value: str) -> pa.Scalar:
    return pa.scalar(value, pa.large_string())


def joined(*parts: pa.Array | pa.Scalar, separator: str) -> pa.Array:
    return pc.binary_join_element_wise(*parts, scalar(separator), null_handling="replace")
