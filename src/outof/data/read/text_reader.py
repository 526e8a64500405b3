"""Delimited text into a table whose every cell is text, as it was typed.

Arrow does the parsing, a block at a time, with nothing left for it to guess. Python's `csv` module, which
reads quotes the same way, goes over a block only to check it or to find a row's line for a message.
"""

import csv
import io
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain, islice

import numpy as np
import pyarrow as pa
import pyarrow.csv

from outof.checks import Mask
from outof.data.arrays import contiguous, holds_any
from outof.data.clean.labels import tidy
from outof.data.formulas import unguarded
from outof.data.read import headers
from outof.data.read.blocks import LONGEST_ROW, Block, Quoting, count_lines, cut_blocks, ends_open, too_long
from outof.data.read.decoding import Text
from outof.data.read.footers import FOOTER_SEARCH, NOTES_BELOW, footer_length, is_data
from outof.data.read.headers import HEADER_SEARCH, Record, find_layout
from outof.data.read.parts import Batch, Job, Part, Remark, check_width
from outof.errors import InputError
from outof.wording import counted, quoted

_TEXT = pa.large_string()
_LINE = re.compile(rb"[^\r\n]*(?:\r\n?|\n)|[^\r\n]+")
# The bytes at a file's end that are searched for notes.
_TAIL = 2**17
_UNNAMED = Remark(
    "unnamed_column",
    "{file}: a column that has no name and starts out empty is not read, "
    "though it has a value in {rows:row|rows}.",
)


def text_part(text: Text, wanted: Sequence[str]) -> Part:
    name, head = text.content.name, _head(text)
    lines = [line.decode() for line in head]
    separator, header = find_layout(lines, wanted)
    if "\0" in lines[header.line - 1].strip().strip("\0"):
        raise text.not_text()
    check_width(name, len(header.cells))
    above = (line.strip(f'{separator}" \t\r\n') for line in lines[: header.line - 1])
    headers.note_skipped(name, above, header.line)
    quoting = Quoting(separator, spaced=f"{separator} " in lines[header.line - 1])

    def blocks() -> Iterator[Block]:
        body = _after(text.pieces(), sum(map(len, head[: header.last_line])))
        return _above_notes(cut_blocks(body, name, header.last_line, quoting), quoting, header.filled)

    first = next(blocks(), None)
    parser = _Parser(
        name, quoting, header, len(header.cells), _cleaned(pa.array(header.cells, _TEXT)).to_pylist()
    )
    if first:
        parser = parser.fitted(first)
    places = {title: at for at, title in enumerate(headers.column_names(name, parser.titles, wanted))}
    if None in parser.titles:
        columns = parser.parse(first) if first else [pa.nulls(0)] * len(places)
        rows = len(columns[0])
        unused = [
            at for at, title in enumerate(parser.titles) if not title and columns[at].null_count == rows
        ]
        places = {title: at for title, at in places.items() if at not in unused}
        parser = replace(parser, unused=unused)

    def jobs(columns: Sequence[str]) -> Iterator[Job]:
        chosen = {column: places[column] for column in columns}
        return (partial(parser.batch, block, chosen) for block in blocks())

    return Part(name, pa.schema(dict.fromkeys(places, _TEXT)), text.content.size, jobs, separator)


def _head(text: Text) -> list[bytes]:
    """The lines that are searched for the header."""
    data, name = b"", text.content.name
    for piece in text.pieces():
        data += piece
        if len(data) > LONGEST_ROW or count_lines(data) > HEADER_SEARCH:
            break
    if not data.decode().strip():
        raise InputError(f"{name} is empty. It needs a header line, and rows below that.")
    head = [match[0] for match in islice(_LINE.finditer(data), HEADER_SEARCH)]
    if len(head[0]) > LONGEST_ROW:
        raise too_long(name, 1)
    return head


def _after(pieces: Iterator[bytes], skipped: int) -> Iterator[bytes]:
    for piece in pieces:
        if skipped < len(piece):
            return chain([piece[skipped:]], pieces)
        skipped -= len(piece)
    return pieces


def _above_notes(blocks: Iterator[Block], quoting: Quoting, width: int) -> Iterator[Block]:
    if (last := next(blocks, None)) is None:
        return
    for block in blocks:
        # Notes may start in the block before a short last one.
        if len(block.data) < min(_TAIL, len(last.data) // 8):
            last = Block(last.data + block.data, last.lines_above, last.lines + block.lines)
        else:
            yield last
            last = block
    lines, rows = last.data[-_TAIL:].splitlines(keepends=True)[: -FOOTER_SEARCH - 1 : -1], []
    for line in lines:
        text = line.decode(errors="replace").rstrip("\r\n")[: csv.field_size_limit()]
        rows.append(next(csv.reader([text], delimiter=quoting.separator), []))
        if is_data(rows[-1], width):
            break
    if notes := footer_length(rows, width):
        data = last.data[: -sum(map(len, lines[:notes]))]
        above = Block(data, last.lines_above, last.lines - notes, sum(any(row) for row in rows[:notes]))
        # The last lines of a cell in quotes may look like notes.
        last = last if ends_open(above, quoting) else above
    if last.data.strip():
        yield last


def _cleaned(column: pa.Array) -> pa.Array:
    return unguarded(tidy(column))


@dataclass(frozen=True, slots=True)
class _Parser:
    name: str
    quoting: Quoting
    header: Record
    # The number of cells in a row.
    width: int
    titles: list[str | None]
    # The places of columns that have no name and, in the first block, no value.
    unused: Sequence[int] = ()

    def fitted(self, block: Block) -> "_Parser":
        """Either the header or the rows may end in a spare separator."""
        first = next((record for record in self._records(block) if record.filled), self.header).cells
        shorter, longer = sorted((self.header.cells, first), key=len)
        if "".join(longer[len(shorter) :]).strip():
            return self
        return replace(self, width=len(first), titles=self.titles + [None] * (len(first) - len(self.titles)))

    def batch(self, block: Block, chosen: dict[str, int]) -> Batch:
        places = list(chosen.values())
        # In most blocks the chosen columns suffice to see that every line is a row of data.
        if len(places) + len(self.unused) < len(self.titles):
            columns = self.parse(block, [*places, *self.unused])
            empty, again = self._not_data(columns, [*places, *self.unused])
            if len(empty) == block.lines and not (empty | again).any():
                return self._batch(block, chosen, columns, empty, again)
        columns = self.parse(block)
        empty, again = self._not_data(columns, range(len(columns)))
        return self._batch(block, chosen, [columns[at] for at in (*places, *self.unused)], empty, again)

    def _not_data(self, columns: Sequence[pa.Array], places: Sequence[int]) -> tuple[Mask, Mask]:
        none = np.zeros(len(columns[0]), bool)
        titles = [self.titles[at] for at in places]
        return (
            # In a file of one column, an empty line is a blank value.
            headers.empty_rows(columns) if len(self.titles) > 1 else none,
            headers.header_rows(columns, titles) if headers.can_repeat(self.titles) else none,
        )

    def _batch(
        self, block: Block, chosen: dict[str, int], columns: Sequence[pa.Array], empty: Mask, again: Mask
    ) -> Batch:
        """`columns` are the chosen ones and then the unused."""
        is_row = ~(empty | again)
        table, unused = pa.table(columns[: len(chosen)], list(chosen)), columns[len(chosen) :]
        remarks = {headers.HEADER_AGAIN: int(np.count_nonzero(again)), NOTES_BELOW: block.notes}
        if unused:
            remarks[_UNNAMED] = int(np.count_nonzero(~headers.empty_rows(unused)))

        def place(row: int) -> str:
            at = int(np.flatnonzero(is_row)[row])
            if len(is_row) == block.lines:
                return f"row {block.lines_above + at + 1}"
            parsed = (record for record in self._records(block) if len(record.cells) == self.width)
            return f"row {next(islice(parsed, at, None)).line}"

        return Batch(table if is_row.all() else table.filter(is_row), place, remarks, len(block.data))

    def parse(self, block: Block, places: Sequence[int] | None = None) -> list[pa.Array]:
        """A block's columns, cleaned: all of them, or those at the given places."""
        separator, data = self.quoting.separator, block.data
        has_quotes = b'"' in data
        if self._has_spaces_before_quotes(block):
            rewritten = io.StringIO()
            csv.writer(rewritten, delimiter=separator).writerows(r.cells for r in self._records(block))
            data = rewritten.getvalue().encode()
        chosen = range(len(self.titles)) if places is None else places
        names = [str(at) for at in chosen if at < self.width] or ["0"]
        try:
            table = pyarrow.csv.read_csv(
                pa.BufferReader(data),
                pyarrow.csv.ReadOptions(
                    column_names=list(map(str, range(self.width))),
                    block_size=len(data) + 1,
                    use_threads=False,
                ),
                pyarrow.csv.ParseOptions(
                    delimiter=separator,
                    newlines_in_values=has_quotes,
                    ignore_empty_lines=self.width > 1,
                    invalid_row_handler=lambda row: "error" if row.text.strip(separator + '" \t') else "skip",
                ),
                pyarrow.csv.ConvertOptions(
                    column_types=dict.fromkeys(names, _TEXT),
                    include_columns=names,
                    null_values=[""],
                    strings_can_be_null=True,
                    check_utf8=False,
                ),
            )
        except pa.ArrowInvalid:
            raise self._ragged_row(block) from None
        parsed = {int(name): contiguous(column) for name, column in zip(names, table.columns, strict=True)}
        if has_quotes and (
            any(holds_any(column, "\r\n") for column in parsed.values()) or ends_open(block, self.quoting)
        ):
            # Arrow lets an unclosed quote swallow the rows below it.
            self._refuse_stray_quotes(block)
        return [_cleaned(parsed[at]) if at < self.width else pa.nulls(len(table), _TEXT) for at in chosen]

    def _refuse_stray_quotes(self, block: Block) -> None:
        """Two ditto marks, or inch marks that start their cells, would make one cell of the rows between."""
        lines, separator = block.data.splitlines(), self.quoting.separator.encode()
        for record in self._records(block, strict=True):
            if record.last_line > record.line:
                ends = [
                    lines[at - block.lines_above - 1].split(separator)
                    for at in (record.line, record.last_line)
                ]
                if all(len(cells) == self.width > 1 and b'"' in map(bytes.strip, cells) for cells in ends):
                    raise InputError(
                        f"{self.name}, row {record.line}: a cell holds just a quote, as does one in row "
                        f"{record.last_line}, which would join the rows. If these are ditto marks, write out "
                        "what they stand for."
                    )

    def _has_spaces_before_quotes(self, block: Block) -> bool:
        """In `a, "b, c"`, Arrow would take the quotes for part of the text."""
        return self.quoting.spaced and b' "' in block.data

    def _records(self, block: Block, *, strict: bool = False) -> Iterator[Record]:
        reader = csv.reader(
            io.StringIO(block.data.decode(), newline=""),
            delimiter=self.quoting.separator,
            strict=strict,
            skipinitialspace=self._has_spaces_before_quotes(block),
        )
        line = block.lines_above + 1
        try:
            for cells in reader:
                yield Record(cells or [""], line, block.lines_above + reader.line_num)
                line = block.lines_above + reader.line_num + 1
        except csv.Error as error:
            if "field limit" in str(error):
                raise InputError(
                    f"{self.name}, row {line}: a cell runs on for more than {csv.field_size_limit():,} "
                    "characters. Look for a quote that is opened there and never closed."
                ) from None
            raise InputError(
                f"{self.name}, row {line}: a quote is opened but not closed at the end of its cell. "
                'Close it, or put the whole cell in quotes and double those inside it ("").'
            ) from None

    def _ragged_row(self, block: Block) -> InputError:
        separator = self.quoting.separator
        for record in self._records(block):
            if len(record.cells) != self.width and record.filled:
                if record.last_line > record.line or record.cells[-1].endswith("\n"):
                    advice = "Look for a quote that is opened there and never closed."
                elif len(record.cells) > self.width:
                    advice = (
                        f"If a cell holds {quoted(separator)}, put it in quotes. "
                        "If another table starts here, give it its own file."
                    )
                else:
                    advice = (
                        "Complete the row, or remove it if it is not data. The file may have been cut short."
                    )
                return InputError(
                    f"{self.name}, row {record.line}: {quoted(separator.join(record.cells))} has "
                    f"{counted(len(record.cells), 'cell')}, but the header in row {self.header.line} has "
                    f"{self.width}.\n{advice}"
                )
        return InputError(f"{self.name} has a quote that is never closed, below row {block.lines_above}.")
