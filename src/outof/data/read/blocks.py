"""Cutting text into blocks of whole rows, each of which can be parsed alone."""

from collections.abc import Iterable, Iterator
from itertools import chain, pairwise
from typing import NamedTuple

import numpy as np

from outof.errors import InputError

LONGEST_ROW = 2**24

_QUOTE, _LINE_ENDS = ord('"'), b"\r\n"


class Block(NamedTuple):
    """Whole rows, the last with its line end."""

    data: bytes
    lines_above: int
    lines: int
    # How many lines of notes were taken off its end.
    notes: int = 0


class Quoting(NamedTuple):
    """A quote opens a cell only at its start: after the separator and, if `spaced`, any spaces."""

    separator: str
    spaced: bool


def cut_blocks(
    pieces: Iterable[bytes], name: str, lines_above: int = 0, quoting: Quoting | None = None
) -> Iterator[Block]:
    """The blocks of a text, less the empty lines at its end."""
    rest = b""
    for piece, following in pairwise(chain(filter(None, pieces), [None])):
        assert piece is not None
        data = rest + piece
        if following is None:
            rows = data.rstrip(_LINE_ENDS)
            rows, rest = rows and rows + b"\n", b""
        else:
            end = _last_row_start(data, quoting)
            rows, rest = data[:end], data[end:]
        if rows:
            yield (block := Block(rows, lines_above, count_lines(rows)))
            lines_above += block.lines
        if len(rest) > LONGEST_ROW:
            raise too_long(name, lines_above + 1)


def too_long(name: str, line: int) -> InputError:
    return InputError(
        f"{name}, row {line}: a row can have at most {LONGEST_ROW:,} bytes. Look for a quote that is opened "
        "there and never closed, and check that this file is a table."
    )


def count_lines(data: bytes) -> int:
    """The line ends, of all three kinds."""
    codes = np.frombuffer(data, np.uint8)
    feeds = codes == ord("\n")
    if b"\r" not in data:
        return int(np.count_nonzero(feeds))
    returns = codes == ord("\r")
    return int(np.count_nonzero(feeds | returns) - np.count_nonzero(returns[:-1] & feeds[1:]))


def _last_row_start(data: bytes, quoting: Quoting | None) -> int:
    """Where the last row starts that is not empty. More of it may be still to come."""
    end = len(data.rstrip(_LINE_ENDS))
    while end > 0:
        feed = data.rfind(b"\n", 0, end)
        start = max(feed, data.rfind(b"\r", feed + 1, end)) + 1
        end = _open_quote(data, start, quoting) if quoting else -1
        if end < 0:
            return start
    return 0


def _open_quote(data: bytes, end: int, quoting: Quoting) -> int:
    """Where the quoted cell starts that is still open at `end`, or -1.

    An even run of quotes changes nothing. An odd one at the start of a cell opens or closes. Any other either
    closes or is plain text, so that no cell is open after it, and the search backwards can stop there.
    """
    marks, opening, is_open = quoting.separator.encode() + _LINE_ENDS, -1, False
    while (last := data.rfind(b'"', 0, end)) >= 0:
        end = last
        while end and data[end - 1] == _QUOTE:
            end -= 1
        if (last - end) % 2 == 0:
            before = end
            while quoting.spaced and before and data[before - 1] == ord(" "):
                before -= 1
            if before and data[before - 1] not in marks:
                break
            opening, is_open = max(opening, end), not is_open
    return opening if is_open else -1


def ends_open(block: Block, quoting: Quoting) -> bool:
    """Whether the block ends inside quotes, as only a file's last one can."""
    return _open_quote(block.data, len(block.data), quoting) >= 0
