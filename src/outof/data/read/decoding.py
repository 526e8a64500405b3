"""A text file in any encoding as pieces of UTF-8."""

import codecs
import io
import re
from collections.abc import Iterator

from outof.data.read.contents import Content
from outof.errors import InputError
from outof.notes import note
from outof.wording import Private, option, printable, quoted

# Few enough characters for a piece and its cells to stay in the processor's cache.
PIECE = 2**20
# The encoding is judged from this many bytes.
SAMPLE = 2**23
# What spreadsheets and editors save. Left to choose among all, the detector takes a lone accent for Maltese.
_ENCODINGS = frozenset(
    {
        *("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"),
        *("cp1250", "cp1251", "cp1252", "cp1253", "cp1254", "cp1255", "cp1256"),
        *("cp932", "cp949", "gb18030", "mac-roman"),
    }
)

_ACCENTED = re.compile(r"[^\n\r,;\t]{0,20}[^\0-\x7f][^\n\r,;\t]{0,20}")


def _detected(sample: bytes) -> str | None:
    """Plain ASCII is the usual case, and is quicker to see than chardet is to import. UTF-16 has zeros."""
    if sample.isascii() and b"\0" not in sample:
        return "ascii"
    import chardet

    return chardet.detect(sample, max_bytes=SAMPLE, include_encodings=_ENCODINGS, compat_names=False)[
        "encoding"
    ]


class Text:
    """A file's content, in the encoding that was given or else the one that chardet finds."""

    def __init__(self, content: Content, encoding: str | None) -> None:
        self.content = content
        found = encoding or _detected(content.start(SAMPLE + 1))
        # The rest of a file that starts as ASCII need not be.
        self._codec = "utf-8" if found in (None, "ascii") else str(found).lower()
        try:
            "\n".encode(self._codec)
        except (LookupError, UnicodeError):
            if encoding is None:
                raise self.not_text() from None
            raise InputError(
                f"{option('encoding', printable(encoding))} is not known. "
                "Usual ones are utf-8, cp1252, utf-16."
            ) from None
        self._is_guess = encoding is None and not self._codec.startswith("utf")

    def pieces(self) -> Iterator[bytes]:
        with self.content.open() as stream, io.TextIOWrapper(stream, self._codec, newline="") as text:
            try:
                piece = text.read(PIECE).removeprefix(codecs.BOM_UTF8.decode())
                while piece:
                    self._note_guess(piece)
                    yield piece.encode()
                    piece = text.read(PIECE)
            except UnicodeDecodeError as error:
                raise self._undecodable(error) from None
            except UnicodeError:
                raise self.not_text() from None

    def not_text(self, detail: str = "") -> InputError:
        return InputError(
            f"{self.content.name} is not {self._codec} text{detail}. Save it as CSV, TSV, Parquet, JSON or "
            f"Excel; if it is text, name its encoding, as in {option('encoding', 'cp1252')} or utf-16-le."
        )

    def _note_guess(self, piece: str) -> None:
        if self._is_guess and not piece.isascii():
            self._is_guess = False
            first = len(piece) - len(piece.lstrip(bytes(range(128)).decode()))
            example = _ACCENTED.findall(piece, max(first - 20, 0), first + 21)[0]
            note(
                "encoding_guessed",
                "{file} was read as {encoding}{example}. "
                "If that is wrong, name its encoding, as in {@encoding=cp1252}.",
                file=self.content.name,
                encoding=self._codec,
                example=Private(f", which gives {quoted(example)}"),
            )

    def _undecodable(self, error: UnicodeDecodeError) -> InputError:
        if re.search("end of data|truncated|incomplete", error.reason):
            return InputError(
                f"{self.content.name} ends in the middle of a {self._codec} character. It may have been cut "
                f"short; if not, name its encoding, as in {option('encoding', 'cp1252')}."
            )
        near = error.object[max(error.start - 20, 0) : error.end + 20].decode(self._codec, "replace")
        return self.not_text(f", near {quoted(near)}")
