"""What every reader makes of a file: its columns, and its rows a batch at a time."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from types import MappingProxyType
from typing import NamedTuple, TypeAlias

import pyarrow as pa

from outof.errors import InputError
from outof.wording import Private

MOST_COLUMNS = 100_000


class Remark(NamedTuple):
    """A note on some of a file's rows, given once all are counted. Its fields are `file` and `rows`."""

    code: str
    template: str


class Batch(NamedTuple):
    table: pa.Table
    # Where in the file a row of the table stands, as in "row 12".
    place: Callable[[int], str]
    # How many rows of this batch each remark applies to.
    remarks: Mapping[Remark, int] = MappingProxyType({})
    # About how much of its part's size it is.
    size: int = 0
    # Which of a table's files it is from.
    file: int = 0


# Reads one batch. Several jobs may run at once.
Job: TypeAlias = Callable[[], Batch]


class Part(NamedTuple):
    name: Private
    schema: pa.Schema
    # About how many bytes its rows would be as text.
    size: int
    # The jobs that read the named columns, of which there is at least one. A batch may hold more or fewer.
    jobs: Callable[[Sequence[str]], Iterator[Job]]
    # Between the cells of a text file.
    separator: str = ""


def held_part(
    name: Private, table: pa.Table, place: Callable[[int], str], remarks: Mapping[Remark, int]
) -> Part:
    """A part that is in memory already, so that streaming would save nothing."""
    return Part(name, table.schema, 0, lambda columns: iter([lambda: Batch(table, place, remarks)]))


def check_width(name: str, columns: int) -> None:
    if columns > MOST_COLUMNS:
        raise InputError(
            f"{name} has {columns:,} columns, and a table can have at most {MOST_COLUMNS:,}. "
            "Give each case or group a row, not a column."
        )
