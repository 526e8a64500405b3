"""A file's bytes, decompressed, in a form that can be read more than once."""

import io
import os
import re
import sys
import weakref
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from dataclasses import dataclass
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, BinaryIO, TypeAlias

import pyarrow as pa

from outof.data.read.paths import STANDARD_INPUT, file_name, is_hidden
from outof.errors import InputError
from outof.wording import Private, listed, printable, quoted

if TYPE_CHECKING:
    from _typeshed import WriteableBuffer

Opener: TypeAlias = Callable[[], AbstractContextManager[BinaryIO]]

# What can be read only once is kept in memory up to this many bytes, and past that in a temporary file.
_HELD = 2**26
_START, _SAMPLE = 2**12, 2**22
_SIGNATURES = {
    "gzip": rb"\x1f\x8b",
    "bzip2": rb"BZh[1-9](1AY&SY|\x17rE8P)",
    "xz": rb"\xfd7zXZ\x00",
    "Zstandard": rb"\x28\xb5\x2f\xfd",
    "zip": rb"PK(\x03\x04|\x05\x06)",
}
_MODULES = {"gzip": "gzip", "bzip2": "bz2", "xz": "lzma"}
_WORKBOOK_MEMBERS = {"xl/workbook.xml", "xl/workbook.bin", "content.xml"}


@dataclass(frozen=True, slots=True)
class Content:
    name: Private
    # The extension in lower case, less that of any compression.
    suffix: str
    open: Opener
    # In bytes. For a compressed file it is an estimate.
    size: int
    is_compressed: bool = False

    def start(self, size: int = _START) -> bytes:
        with self.open() as stream:
            return stream.read(size)

    def seekable(self) -> "Content":
        if not self.is_compressed:
            return self
        with self.open() as stream:
            return _spooled(self.name, self.suffix, stream)


def open_content(path: str) -> Content:
    name, suffix = file_name(path), Path(path).suffix.lower()
    if path == STANDARD_INPUT:
        content = _spooled(Private("Standard input", "Standard input"), "", sys.stdin.buffer)
    else:
        with _opened(path, name) as stream:
            if Path(path).is_file():
                content = Content(name, suffix, partial(_opened, path, name), Path(path).stat().st_size)
            else:
                content = _spooled(name, suffix, stream)
    start = content.start()
    compression = next((kind for kind, mark in _SIGNATURES.items() if re.match(mark, start)), None)
    if compression is None:
        return content
    if compression != "zip":
        return _decompressed(content, compression, Path(Path(path).stem).suffix)
    member = _member(content)
    return content if member is None else _decompressed(content, compression, Path(member).suffix, member)


@contextmanager
def _opened(path: str, name: str) -> Iterator[BinaryIO]:
    with ExitStack() as stack:
        try:
            stream = stack.enter_context(Path(path).open("rb"))
        except OSError as error:
            raise InputError(f"Cannot read {name}: {error.strerror}. Check the path.") from None
        yield stream


def _spooled(name: Private, suffix: str, stream: BinaryIO) -> Content:
    held = stream.read(_HELD)
    if len(held) < _HELD:
        return Content(name, suffix, partial(io.BytesIO, held), len(held))
    import shutil
    import tempfile

    descriptor, path = tempfile.mkstemp(prefix="outof-")
    opener = partial(_opened, path, name)
    weakref.finalize(opener, Path(path).unlink, missing_ok=True)
    try:
        with os.fdopen(descriptor, "wb") as copy:
            copy.write(held)
            shutil.copyfileobj(stream, copy, _SAMPLE)
    except OSError as error:
        raise InputError(
            f"Cannot keep a copy of {name} in {printable(tempfile.gettempdir())}: {error.strerror}. "
            "Set TMPDIR to a folder with more room."
        ) from None
    return Content(name, suffix, opener, Path(path).stat().st_size)


@contextmanager
def _refusing_damage(name: str, compression: str) -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    # Each library has its own class for a broken stream.
    except Exception as error:
        if isinstance(error, RuntimeError) and compression == "zip":
            raise InputError(f"{name} has a password or an unusual compression. Unzip it first.") from None
        raise InputError(
            f"{name} is not a whole {compression} file, so copy it again. {printable(str(error))}."
        ) from None


def _member(content: Content) -> str | None:
    """The one table in a zip archive, or None if the archive is a workbook."""
    import zipfile

    kind = "Excel" if content.suffix.startswith(".xls") else "zip"
    with _refusing_damage(content.name, kind), content.open() as stream, zipfile.ZipFile(stream) as archive:
        names = [member.filename for member in archive.infolist() if not member.is_dir()]
    if _WORKBOOK_MEMBERS.intersection(names):
        return None
    names = [name for name in names if not any(map(is_hidden, name.split("/")))] or names
    tables = [name for name in names if not re.search(r"(?i)(readme|licen[cs]e)[^/]*$|\.(pdf|md)$", name)]
    if len(tables) != 1:
        held = listed(map(quoted, names), len(names), 4) or "nothing"
        raise InputError(f"{content.name} holds {held}. Unzip it, and name the files that you mean.")
    return tables[0]


class _Checked(io.RawIOBase):
    """A decompressing stream whose failures name the file."""

    def __init__(self, stream: io.BufferedIOBase, name: str, compression: str) -> None:
        self._stream, self._name, self._compression = stream, name, compression

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: "WriteableBuffer") -> int:
        with _refusing_damage(self._name, self._compression):
            return self._stream.readinto(buffer)


@contextmanager
def _decompressing(raw: BinaryIO, name: str, compression: str, member: str) -> Iterator[BinaryIO]:
    with ExitStack() as stack:
        with _refusing_damage(name, compression):
            if compression == "zip":
                stream = stack.enter_context(import_module("zipfile").ZipFile(raw)).open(member)
            elif compression in _MODULES:
                stream = import_module(_MODULES[compression]).open(raw)
            else:
                stream = pa.CompressedInputStream(raw, "zstd")
        yield io.BufferedReader(_Checked(stack.enter_context(stream), name, compression))


def _decompressed(content: Content, compression: str, suffix: str, member: str = "") -> Content:
    @contextmanager
    def opener() -> Iterator[BinaryIO]:
        with content.open() as raw, _decompressing(raw, content.name, compression, member) as stream:
            yield stream

    with content.open() as raw, _decompressing(raw, content.name, compression, member) as stream:
        size = len(stream.read(_SAMPLE))
        if size == _SAMPLE:
            size = size * content.size // raw.tell()
    return Content(content.name, suffix.lower(), opener, size, is_compressed=True)
