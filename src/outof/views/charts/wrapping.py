"""Labels broken into lines. A chart never cuts one short, since its ending often tells it from the next."""

import re
import unicodedata
from collections.abc import Iterator, Sequence

FONT_SIZE, LINE_HEIGHT = 12, 15
# Where a line may end, best first: between keys or conditions, at a space, inside a name, and anywhere.
_BREAKS = ("(?<= [·&] )", r"(?<=\s)(?=\S)", "(?<=[-_/])(?![-_/ ])", "(?=.)")
# Widths in ems, rounded up from DejaVu Sans, the widest of the fonts that stand in for Helvetica.
_EMS = (
    dict.fromkeys("ijlIJ.,:;'| ·", 0.33)
    | dict.fromkeys("frt()[]/-!", 0.41)
    | dict.fromkeys("#&+<=>^~w", 0.84)
    | dict.fromkeys("mMW%@…—", 1.0)
)


def _ems(letter: str) -> float:
    if unicodedata.category(letter) in ("Mn", "Cf"):
        return 0.0
    if unicodedata.east_asian_width(letter) in "WF":
        return 1.1
    return _EMS.get(letter, 0.76 if letter.isupper() else 0.64)


def text_width(words: str, font_size: float = FONT_SIZE) -> float:
    """In pixels, erring on the wide side, since the reader's font is not known."""
    return font_size * sum(map(_ems, words))


def wrapped(words: str, room: float, font_size: float = FONT_SIZE) -> list[str]:
    """Lines of at most `room` pixels. A word is split only if it is wider than that."""

    def fits(line: str) -> bool:
        return text_width(line.rstrip(), font_size) <= room

    def pieces(text: str, breaks: Sequence[str]) -> Iterator[str]:
        if fits(text) or not breaks:
            yield text
        else:
            for part in re.split(breaks[0], text):
                yield from pieces(part, breaks[1:])

    lines = [""]
    for piece in pieces(words, _BREAKS):
        if lines[-1] and not fits(lines[-1] + piece):
            lines.append("")
        lines[-1] += piece
    return [line.rstrip() for line in lines]
