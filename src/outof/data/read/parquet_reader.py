"""Parquet, a row group at a time."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial

import pyarrow as pa
import pyarrow.parquet

from outof.data.read.contents import Content
from outof.data.read.parts import Batch, Job, Part, check_width
from outof.errors import InputError
from outof.wording import printable, quoted

# A row group with more cells than this in the columns asked for is read in pieces.
_MOST_CELLS = 2**22
# A cell that Parquet packs into a few bits counts as this many bytes.
_CELL_BYTES = 4


def parquet_part(content: Content) -> Part:
    name = content.name

    @contextmanager
    def opened(metadata: object = None) -> Iterator[pyarrow.parquet.ParquetFile]:
        try:
            with content.open() as stream:
                yield pyarrow.parquet.ParquetFile(
                    stream,
                    metadata=metadata,
                    pre_buffer=False,
                    buffer_size=2**20,
                    page_checksum_verification=True,
                )
        except MemoryError:
            raise
        except (pa.ArrowException, OSError) as error:
            raise InputError(
                f"{name} is not a whole Parquet file, so export it again. {printable(str(error))}"
            ) from None

    with opened() as file:
        metadata, schema = file.metadata, file.schema_arrow
    check_width(name, len(schema))
    if len(set(schema.names)) < len(schema):
        twice = max(schema.names, key=schema.names.count)
        raise InputError(f"{name} has two columns named {quoted(twice)}. Rename one of them.")
    groups = [metadata.row_group(at) for at in range(metadata.num_row_groups)]
    size = max(sum(group.total_byte_size for group in groups), _CELL_BYTES * metadata.num_rows * len(schema))

    def batch(table: pa.Table, above: int) -> Batch:
        return Batch(
            table, lambda row: f"row {above + row + 1}", size=size * len(table) // (metadata.num_rows or 1)
        )

    def whole(at: int, columns: Sequence[str], above: int) -> Batch:
        with opened(metadata) as file:
            return batch(file.read_row_group(at, columns, use_threads=False), above)

    def jobs(columns: Sequence[str]) -> Iterator[Job]:
        above, most = 0, max(_MOST_CELLS // len(columns), 1)
        for at, group in enumerate(groups):
            if group.num_rows <= most:
                yield partial(whole, at, columns, above)
                above += group.num_rows
                continue
            with opened(metadata) as file:
                for rows in file.iter_batches(max(most // 4, 1), [at], columns, use_threads=False):
                    yield partial(batch, pa.table(rows), above)
                    above += len(rows)

    return Part(name, schema, size, jobs)
