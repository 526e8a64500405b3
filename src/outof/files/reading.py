"""`read`: a table from a CSV, TSV or Parquet file, or from standard input."""

import os
import sys
import zlib
from collections.abc import Sequence
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from typing import Any, cast

import narwhals as nw
import pyarrow as pa

from outof.checks import InputError
from outof.files.text_reader import read_text
from outof.tables.engines import as_frame
from outof.tables.sources import Source
from outof.tables.wording import note, option, printable

STANDARD_INPUT = "-"

_PARQUET_MARK, _GZIP_MARK = b"PAR1", b"\x1f\x8b"
# What spreadsheets and editors save. Left to choose among all, the detector takes a lone accent for Maltese.
_ENCODINGS = frozenset(
    {
        *("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"),
        *("cp1250", "cp1251", "cp1252", "cp1253", "cp1254", "cp1255", "cp1256"),
        *("cp932", "cp949", "gb18030", "mac-roman"),
    }
)


def read(
    path: str | os.PathLike[str],
    *,
    columns: Sequence[str] = (),
    encoding: str | None = None,
    table: str | None = None,
    query: str | None = None,
) -> Any:
    """Read a CSV, TSV or Parquet file, gzipped or not, as an Arrow table. The path `"-"` is standard input.

    The cells of a text file stay text, so `0635` keeps its zero; `rates` reads the numbers. The separator and
    the encoding are found from the file, and titles above the header and empty rows are passed over.

    Args:
        path: The file.
        columns: Names that the header is known to hold, to tell it from the lines above it. Every column is
            read all the same.
        encoding: The encoding of a text file, if it is found wrongly.
        table: The table to read, where `path` is a database or its URL.
        query: A `SELECT` to read instead of a table.
    """
    wanted = [columns] if isinstance(columns, str) else columns
    return read_source(path, wanted, encoding, table, query).frame.to_native()


def read_source(
    path: str | os.PathLike[str],
    columns: Sequence[str],
    encoding: str | None = None,
    table: str | None = None,
    query: str | None = None,
) -> Source:
    """A file's table, with its name and line numbers for messages."""
    if find_spec("outof.files.addresses") and import_module("outof.files.addresses").is_database(path):
        return cast(
            Source, import_module("outof.files.databases").read_database(path, table=table, query=query)
        )
    if table is not None or query is not None:
        raise InputError(f"{option('table')} and {option('query')} are for databases, and this is not one.")
    from_input = path == STANDARD_INPUT
    name = "Standard input" if from_input else printable(os.fspath(path))
    try:
        content = sys.stdin.buffer.read() if from_input else Path(path).expanduser().read_bytes()
    except OSError as error:
        raise InputError(f"Cannot read {name}: {error.strerror}. Check the path.") from None
    if content.startswith(_GZIP_MARK):
        content = _unpacked(content, name)
    if _is_parquet(content, Path(path)):
        return Source(as_frame(_read_parquet(content, name), name), name, lambda row: row + 1)
    text = _decode(content, name, encoding)
    del content
    if not text or text.isspace():
        raise InputError(f"{name} is empty. It needs a header line, and rows below that.")
    rows, row_number = read_text(text, name, columns)
    return Source(nw.from_native(rows), name, row_number)


def _unpacked(content: bytes, name: str) -> bytes:
    import gzip

    try:
        return gzip.decompress(content)
    except (OSError, EOFError, zlib.error) as error:
        raise InputError(f"{name} is not a whole gzip file, so copy it again. {error}.") from None


def _is_parquet(content: bytes, path: Path) -> bool:
    named = bool(content) and path.suffix.lower() == ".parquet"
    return named or content[:4] == content[-4:] == _PARQUET_MARK


def _read_parquet(content: bytes, name: str) -> pa.Table:
    import pyarrow.parquet

    try:
        return pyarrow.parquet.ParquetFile(pa.BufferReader(content)).read()
    except (pa.ArrowException, OSError) as error:
        raise InputError(
            f"{name} is not a whole Parquet file, so export it again. {printable(str(error))}"
        ) from None


def _decode(content: bytes, name: str, encoding: str | None) -> str:
    codec = encoding or _detected_encoding(content)
    try:
        text = content.decode(codec)
    except LookupError:
        raise InputError(
            f"{option('encoding', printable(codec))} is not known. Usual ones are utf-8, cp1252, utf-16."
        ) from None
    except UnicodeError:
        raise InputError(
            f"{name} is not {codec} text. Save it as CSV, TSV or Parquet, uncompressed; if it is text, "
            f"name its encoding, as in {option('encoding', 'cp1252')}."
        ) from None
    if encoding is None and not text.isascii() and not codec.lower().startswith("utf"):
        note(f"{name} was read as {codec}. If its labels look wrong, pass {option('encoding')}.")
    return text.removeprefix("\ufeff")


def _detected_encoding(content: bytes) -> str:
    # This is `chardet.detect` without its last step, which unpacks 20 MB of models to name a language, even
    # for ASCII. It is not public, so the package's requirements cap chardet's version.
    from chardet.enums import EncodingEra
    from chardet.pipeline.orchestrator import _run_pipeline_core

    # The whole file is searched, since the only accent may come in its last row.
    found = _run_pipeline_core(content, EncodingEra.ALL, len(content) + 1, include_encodings=_ENCODINGS)
    return found[0].encoding or "utf-8"
