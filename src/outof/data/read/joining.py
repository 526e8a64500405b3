"""One or more files as one table."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from typing import NamedTuple

import pyarrow as pa

from outof.data.names import find_column, folded, matches
from outof.data.prefetch import in_order
from outof.data.read.cells import as_type, common_type
from outof.data.read.parts import Batch, Job, Part, Remark
from outof.data.read.paths import Found
from outof.errors import InputError
from outof.notes import note
from outof.wording import Private, listed, printable, quoted

_TEXT = pa.large_string()


class _Member(NamedTuple):
    position: int
    part: Part
    # For each column of the whole that the file has: its name there, or else the label that its folder gives.
    columns: Mapping[str, str]
    labels: Mapping[str, str | None]


class Joined:
    """Columns are paired by name, overlooking case and outer spaces."""

    def __init__(self, name: str, files: Sequence[tuple[Found, Part]], wanted: Sequence[str]) -> None:
        # The name may be a folder or a pattern, so a page lists the files instead.
        self.name = Private(name, listed((part.name.public for _, part in files), len(files), most=3))
        self.size = sum(part.size for _, part in files)
        self._members: list[_Member] = []
        self._has_remarked = False
        kinds: defaultdict[str, list[pa.DataType]] = defaultdict(list)
        for found, part in files:
            own, labels = (
                dict(zip(part.schema.names, part.schema.types, strict=True)),
                _labels(found, part, wanted),
            )
            every = own | dict.fromkeys(labels, _TEXT)
            unpaired = {folded(known): known for known in kinds if known not in every}
            paired = {(key if key in kinds else unpaired.pop(folded(key), key)): key for key in every}
            for known, key in paired.items():
                kinds[known].append(every[key])
            columns = {known: key for known, key in paired.items() if key in own}
            self._members.append(
                _Member(
                    len(self._members),
                    part,
                    columns,
                    {known: labels[key] for known, key in paired.items() if key not in own},
                )
            )
        self.schema = pa.schema({column: common_type(some) for column, some in kinds.items()})
        self._check_gaps([column for column, some in kinds.items() if len(some) < len(files)], wanted)

    def _check_gaps(self, partial_columns: Sequence[str], wanted: Sequence[str]) -> None:
        if not partial_columns:
            return
        for member in self._members:
            for column in wanted:
                find_column(column, [*member.columns, *member.labels], member.part.name)
        first = partial_columns[0]
        lacking = next(m.part.name for m in self._members if first not in m.columns and first not in m.labels)
        note(
            "columns_in_some_files",
            "Only some of the files have {columns:q}. The rows of the others are blank there, as those of "
            "{file} are in {column:q}.",
            columns=list(partial_columns),
            file=lacking,
            column=first,
        )

    def batches(
        self, columns: Sequence[str], progress: Callable[[float], None] | None = None
    ) -> Iterator[Batch]:
        """Every row, with just these columns. A batch's places start with the name of its file."""
        schema = pa.schema([self.schema.field(column) for column in columns])
        remarks: Counter[Remark] = Counter()
        done = 0
        for batch in in_order(self._jobs(schema, self._members)):
            remarks.update(batch.remarks)
            done += batch.size
            if progress:
                progress(min(done / (self.size or 1), 1))
            yield batch
        if not self._has_remarked:
            self._has_remarked = True
            for remark, rows in (+remarks).items():
                note(remark.code, remark.template, file=self.name, rows=rows)

    def tables_of(self, file: int, columns: Sequence[str]) -> Iterator[pa.Table]:
        """The rows of one file, read afresh."""
        schema = pa.schema([self.schema.field(column) for column in columns])
        return (batch.table for batch in in_order(self._jobs(schema, self._members[file : file + 1])))

    def _jobs(self, schema: pa.Schema, members: Sequence[_Member]) -> Iterator[Job]:
        for member in members:
            own = [member.columns[column] for column in schema.names if column in member.columns]
            # Some column must be read to know how many rows there are.
            for job in member.part.jobs(own or member.part.schema.names[:1]):
                yield partial(_conformed, job, member, schema)


def _labels(found: Found, part: Part, wanted: Sequence[str]) -> dict[str, str | None]:
    """A folder's name never replaces a column of the file."""
    asked = {key: label for key, label in found.outer_labels.items() if matches(key, wanted)}
    return {
        key: label for key, label in (asked | found.labels).items() if not matches(key, part.schema.names)
    }


def _conformed(job: Job, member: _Member, schema: pa.Schema) -> Batch:
    batch, name = job(), member.part.name
    table, columns = batch.table, []
    held = dict(zip(table.column_names, table.columns, strict=True))
    for field in schema:
        column = held.get(member.columns.get(field.name))
        if column is None:
            column = pa.chunked_array(
                [pa.repeat(pa.scalar(member.labels.get(field.name), _TEXT), len(table))]
            )
        try:
            columns.append(as_type(column, field.type))
        except pa.ArrowException as error:
            raise InputError(
                f"{name}: {quoted(field.name)} cannot take the type {field.type}, which other rows need. "
                f"Give it one type throughout. {printable(str(error))}."
            ) from None
    return batch._replace(
        table=pa.table(columns, schema.names),
        place=lambda row: name + f", {batch.place(row)}",
        file=member.position,
    )
