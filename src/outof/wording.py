"""How messages spell options and quote values."""

import json
import re
import shlex
import sys
import unicodedata
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from itertools import islice

_IN_COMMAND = ContextVar("in_command", default=False)

# What a terminal would obey instead of showing: C0 and C1 controls, line separators, overrides of direction.
_CONTROLS = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]")
_LONGEST_QUOTE, _LEFT_TO_RIGHT = 60, "\u200e"


class Private(str):
    """Text for the user alone, such as a path. A page, which is sent to others, shows `public` instead."""

    public: str

    def __new__(cls, text: str, public: str = "") -> "Private":
        private = super().__new__(cls, text)
        private.public = public
        return private

    def __add__(self, more: str) -> "Private":
        return Private(str(self) + more, self.public + public(more))


def public(text: str) -> str:
    return text.public if isinstance(text, Private) else text


def joined(separator: str, texts: Iterable[str]) -> Private:
    parts = list(texts)
    return Private(separator.join(parts), separator.join(map(public, parts)))


@contextmanager
def command_spelling() -> Iterator[None]:
    """Within this block, messages spell options as the command line does."""
    token = _IN_COMMAND.set(True)
    try:
        yield
    finally:
        _IN_COMMAND.reset(token)


def option(name: str, value: str | bool | None = None) -> str:
    """An option as the user would type it: `--missing zero` or `missing="zero"`."""
    if _IN_COMMAND.get():
        flag = ("--no-" if value is False else "--") + name.replace("_", "-")
        return f"{flag} {_for_shell(value) if ' ' in value else value}" if isinstance(value, str) else flag
    if value is None:
        return f"{name}="
    return f"{name}={json.dumps(value) if isinstance(value, str) else value}"


def selection(name: str, column: object, label: str) -> str:
    """An option that picks rows, ready to paste: `--drop ward=Total` or `drop={"ward": "Total"}`."""
    return selections(name, {str(column): [label]})


def selections(name: str, labels: Mapping[str, Sequence[str]], most: int = 1) -> str:
    """The same for several columns, with up to `most` labels of each."""
    shown = {column: some[:most] for column, some in labels.items()}
    more = sum(len(some[most:]) for some in labels.values())
    if _IN_COMMAND.get():
        pairs = (f"{column}={label}" for column, some in shown.items() for label in some)
        text = " ".join(f"--{name} {_for_shell(pair)}" for pair in pairs)
    else:
        given = {column: some if len(some) > 1 else some[0] for column, some in shown.items()}
        text = f"{name}={json.dumps(given, ensure_ascii=False)}"
    return printable(text) + (f" (and {counted(more, 'more label')} like these)" if more else "")


def _for_shell(word: str) -> str:
    """Windows' prompt takes single quotes for part of the word."""
    safe = shlex.quote(word)
    return '"' + word.replace('"', '""') + '"' if sys.platform == "win32" and safe != word else safe


def printable(text: str) -> str:
    """The text with each control character replaced by its visible escape."""
    return _CONTROLS.sub(lambda match: match[0].encode("unicode_escape").decode(), text)


def isolated(text: str) -> str:
    """Without the mark, a number after a Hebrew or Arabic label is drawn as a part of it, on its left."""
    if text.isascii() or text.endswith(_LEFT_TO_RIGHT):
        return text
    return text + _LEFT_TO_RIGHT * any(unicodedata.bidirectional(each) in ("R", "AL") for each in text)


def quoted(value: object) -> str:
    """A name or a cell in quotes, safe to print and never very long."""
    text = str(value)
    if len(text) > _LONGEST_QUOTE:
        text = text[:_LONGEST_QUOTE] + "..."
    return isolated(f'"{printable(text)}"')


def listed(items: Iterable[str], size: int, most: int = 8) -> str:
    """The first few of `size` items, and how many more there are."""
    shown = ", ".join(map(isolated, islice(items, most)))
    return f"{shown} and {size - most:,} more" if size > most else shown


def quoted_list(values: Sequence[object], most: int = 8) -> str:
    return listed(map(quoted, values), len(values), most)


def did_you_mean(close: Sequence[object]) -> str:
    """A question to follow a sentence, or nothing if no name is close."""
    return f" Did you mean {' or '.join(map(quoted, close))}?" if close else ""


def counted(number: int, one: str, many: str | None = None) -> str:
    """`1 row` or `1,200 rows`."""
    return f"{number:,} {one if number == 1 else many or one + 's'}"
