"""JSON lines, a block at a time, and JSON documents."""

import json
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import accumulate, chain, islice
from typing import TypeGuard, TypeVar

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.json

from outof.data.prefetch import in_order
from outof.data.read.blocks import Block, cut_blocks
from outof.data.read.cells import EXACT_UP_TO, as_column, common_type, normalized
from outof.data.read.decoding import Text
from outof.data.read.parts import Batch, Job, Part, check_width, held_part
from outof.errors import InputError
from outof.wording import quoted

Item = TypeVar("Item")

# A document is parsed whole, into about ten times as many bytes.
LARGEST_DOCUMENT = 2**29
# JSON lines of up to this many bytes are parsed only once, unless other files need the memory too.
_HELD = 2**27
_PLAIN_TYPES = {pa.int64(), pa.float64(), pa.bool_(), pa.string(), pa.null()}
_SHAPE = 'Give a list of objects, as in [{"ward": "North", "deaths": 3}], or one object on each line.'


def json_part(text: Text, is_alone: bool) -> Part:
    start = next(text.pieces(), b"").lstrip()
    named_so = text.content.suffix in (".jsonl", ".ndjson") and not start.startswith(b"[")
    return _lines_part(text, is_alone) if named_so or _starts_with_lines(start) else _document_part(text)


def _starts_with_lines(piece: bytes) -> bool:
    first, _, rest = piece.partition(b"\n")
    return first.startswith(b"{") and first.rstrip().endswith(b"}") and rest.lstrip().startswith(b"{")


def _lines_part(text: Text, is_alone: bool) -> Part:
    name, size = text.content.name, text.content.size

    def jobs(columns: Sequence[str] = ()) -> Iterator[Job]:
        return (partial(_batch, name, block) for block in cut_blocks(text.pieces(), name))

    # Any line may bring a new key or a new type, so all are read before the columns are known.
    kinds, held, seen = defaultdict(set), [], 0
    for batch in in_order(jobs()):
        for field in batch.table.schema:
            kinds[field.name].add(field.type)
        check_width(name, len(kinds))
        seen += batch.size
        held.append(batch)
        if not is_alone or max(size, seen) > _HELD:
            held.clear()
    if not kinds:
        raise InputError(f"{name} is empty. {_SHAPE}")
    schema = pa.schema({key: common_type(some) for key, some in kinds.items()})
    return Part(name, schema, seen, (lambda columns: map(_done, held)) if held else jobs)


def _done(batch: Batch) -> Job:
    return lambda: batch


def _lines(block: Block) -> Iterator[tuple[int, bytes]]:
    numbered = enumerate(block.data.splitlines(), block.lines_above + 1)
    return ((number, line) for number, line in numbered if line.strip())


def _batch(name: str, block: Block) -> Batch:
    table = _flat_table(block)
    if table is None:
        table = _table(name, [_record(name, *line) for line in _lines(block)])
    return Batch(table, lambda row: f"row {next(islice(_lines(block), row, None))[0]}", size=len(block.data))


def _flat_table(block: Block) -> pa.Table | None:
    """What `_table` would give, several times faster, if each line is flat and each key has one type."""

    def parse(schema: pa.Schema | None) -> pa.Table:
        reading = pyarrow.json.ReadOptions(use_threads=False, block_size=len(block.data) + 1)
        return pyarrow.json.read_json(pa.BufferReader(block.data), reading, pyarrow.json.ParseOptions(schema))

    # Arrow is not safe on a line that is not an object.
    joint = b"}\r\n{" if b"\r" in block.data else b"}\n{"
    if not block.data.startswith(b"{") or block.data.count(joint) + 1 != block.lines:
        return None
    try:
        table = parse(None)
        # It also takes some labels for times, and respells them.
        if dated := {field.name: pa.string() for field in table.schema if pa.types.is_timestamp(field.type)}:
            table = parse(pa.schema(dated)).select(table.column_names)
    except pa.ArrowException:
        return None
    floats = (column for column in table.columns if column.type == pa.float64())
    if (
        len(table) != block.lines
        or not table.num_columns
        or not _PLAIN_TYPES.issuperset(table.schema.types)
        or not all(pc.all(pc.less(pc.abs(column), float(EXACT_UP_TO))).as_py() for column in floats)
    ):
        return None
    return pa.table([normalized(column) for column in table.columns], table.column_names)


def _parsed(name: str, data: bytes, lines_above: int = 0) -> object:
    try:
        return json.loads(data)
    except json.JSONDecodeError as error:
        at_end = error.pos >= len(error.doc.rstrip()) or error.msg.startswith("Unterminated")
        advice = "The file may have been cut short." if at_end else "Correct it, or export the file again."
        raise InputError(
            f"{name}, row {lines_above + error.lineno}: the JSON breaks off at character {error.colno}, near "
            f"{quoted(error.doc[max(error.pos - 20, 0) : error.pos + 20])}. {advice}"
        ) from None
    except (RecursionError, ValueError):
        raise InputError(
            f"{name}, row {lines_above + 1}: the JSON is nested too deeply, or a number is too long. {_SHAPE}"
        ) from None


def _record(name: str, number: int, line: bytes) -> dict[str, object]:
    record = _parsed(name, line, number - 1)
    if not isinstance(record, dict):
        raise InputError(f"{name}, row {number}: {quoted(line.decode())} is not an object. {_SHAPE}")
    return record


def _table(name: str, records: Sequence[dict[str, object]]) -> pa.Table:
    try:
        pairs = list(_columns(name, records))
    except UnicodeError:
        raise InputError(f"{name} has an escape that is half of a character. Export it again.") from None
    except RecursionError:
        raise InputError(f"{name} is nested too deeply. {_SHAPE}") from None
    names = [key for key, _ in pairs]
    if len(set(names)) < len(names):
        raise InputError(
            f"{name} has two keys that read as {quoted(max(names, key=names.count))}. Rename one."
        )
    # Empty objects are rows too.
    return pa.table(dict(pairs)) if pairs else pa.table([pa.nulls(len(records))], [""]).select([])


def _columns(
    name: str, records: Sequence[dict[str, object]], prefix: str = ""
) -> Iterator[tuple[str, pa.Array]]:
    """Each key's column. The key b of an object under the key a is the column a.b."""
    keys = dict.fromkeys(chain.from_iterable(records))
    check_width(name, len(keys))
    for key in keys:
        key.encode()
        cells = [record.get(key) for record in records]
        if dict in map(type, cells):
            yield from _columns(
                name, [cell if type(cell) is dict else {} for cell in cells], f"{prefix}{key}."
            )
            cells = [None if type(cell) is dict else cell for cell in cells]
            if cells.count(None) == len(cells):
                continue
        yield prefix + key, as_column(cells)


def _document_part(text: Text) -> Part:
    name = text.content.name
    # The size of a compressed file is an estimate, so it is measured first, without being held.
    sizes = accumulate(map(len, text.pieces())) if text.content.is_compressed else [text.content.size]
    if any(size > LARGEST_DOCUMENT for size in sizes):
        raise InputError(
            f"{name} is one JSON document, which can have at most {LARGEST_DOCUMENT:,} bytes. "
            "Export it as JSON lines, which may be of any size."
        )
    data = b"".join(text.pieces())
    records = _records(_parsed(name, data)) if data.strip() else []
    if records is None:
        raise InputError(f"{name} does not hold one table. {_SHAPE}")
    if not any(records):
        raise InputError(f"{name} is empty. {_SHAPE}")
    return held_part(name, _table(name, records), lambda row: f"record {row + 1}", {})


def _is_list_of(value: object, kind: type[Item]) -> TypeGuard[list[Item]]:
    return isinstance(value, list) and set(map(type, value)) <= {kind}


def _records(document: object) -> list[dict[str, object]] | None:
    """The rows of a document in one of the shapes that pandas, R and web services give a table."""
    if not isinstance(document, dict):
        return document if _is_list_of(document, dict) else None
    values, names, rows = list(document.values()), document.get("columns"), document.get("data")
    if _is_list_of(names, str) and _is_list_of(rows, list):
        fits = {*map(len, rows), len(set(names))} == {len(names)}
        return [dict(zip(names, row, strict=True)) for row in rows] if fits else None
    if lists := [value for value in values if value and _is_list_of(value, dict)]:
        return lists[0] if len(lists) == 1 else None
    if _is_list_of(values, list) and len(set(map(len, values))) == 1:
        return [dict(zip(document, row, strict=True)) for row in zip(*values, strict=True)]
    if _is_list_of(values, dict):
        # pandas numbers the rows, either outside the columns or inside them.
        inner = dict.fromkeys(chain.from_iterable(values))
        if all(map(str.isdecimal, inner)):
            return [{key: column.get(row) for key, column in document.items()} for row in inner]
        return values if all(map(str.isdecimal, document)) else None
    return None if any(isinstance(value, list) for value in values) else [document]
