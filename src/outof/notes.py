"""Notes: warnings with a code and fields, which become words only when they are shown."""

import string
import sys
import warnings
from collections.abc import Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager
from contextvars import ContextVar
from types import FrameType

from outof.wording import counted, isolated, listed, option, public, quoted, quoted_list, selection

# The fields that are added up over the parts of a table, and how many notes of a code the parts then give.
_ADDED, _MOST_OF_A_KIND = ("rows", "groups"), 5


class Note(UserWarning):
    """Something about the input that the reader of a result should know. `str(note)` puts it in words.

    Attributes:
        code: The kind of note, such as `"rows_set_aside"` or `"uneven_split"`.
        fields: Its facts by name, such as the number of `rows`.
    """

    def __init__(self, template: str, code: str = "", fields: Mapping[str, object] | None = None) -> None:
        super().__init__(template, code, fields)
        self.template, self.code, self.fields = template, code, dict(fields or {})

    def __str__(self) -> str:
        return _Wording().vformat(self.template, (), self.fields) if self.code else self.template

    def __repr__(self) -> str:
        return f"<Note {self.code}: {self}>"

    def public(self) -> str:
        """The words for a page that is sent to others: without folders, or lines of the input."""
        fields = {name: _public(value) for name, value in self.fields.items()}
        return str(Note(self.template, self.code, fields))


def _public(value: object) -> object:
    if isinstance(value, list):
        return list(map(_public, value))
    return public(value) if isinstance(value, str) else value


class _Wording(string.Formatter):
    """`str.format`, with these forms added:

    {@missing=skip}    an option, in the library's or the command's spelling; also {@drop}, {@cap=True}
    {name:option}      the option that a field names, or gives as a pair of name and value
    {column:q}         a value in quotes, or the first few of a list
    {files:list}       the first few of a list, as they are
    {places:;}         a list with semicolons
    {rows:row|rows}    a number with its noun
    {label:drop}       the option that leaves out a pair of column and label
    """

    def get_field(
        self, field_name: str, args: Sequence[object], kwargs: Mapping[str, object]
    ) -> tuple[object, str]:
        if not field_name.startswith("@"):
            return kwargs[field_name], field_name
        name, _, value = field_name[1:].partition("=")
        switches: dict[str, str | bool | None] = {"": None, "True": True, "False": False}
        return option(name, switches.get(value, value)), field_name

    def format_field(self, value: object, format_spec: str) -> str:
        match format_spec, value:
            case "q", list():
                return quoted_list(value)
            case "q", _:
                return quoted(value)
            case "list", list():
                return listed(value, len(value), most=3)
            case ";", list():
                return "; ".join(map(isolated, value))
            case "option", str(name):
                return option(name)
            case "option", (str(name), str(setting)):
                return option(name, setting)
            case "drop", (column, str(label)):
                return selection("drop", column, label)
            case _, int() if "|" in format_spec:
                return counted(value, *format_spec.split("|"))
        return isolated(format(value, format_spec))


# The lists that notes are added to, and whether they are also given as warnings.
_RECORDS: ContextVar[tuple[tuple[list[Note], ...], bool]] = ContextVar("notes", default=((), True))


@contextmanager
def _records(lists: tuple[list[Note], ...], warn: bool) -> Iterator[None]:
    token = _RECORDS.set((lists, warn))
    try:
        yield
    finally:
        _RECORDS.reset(token)


@contextmanager
def recording(*, warn: bool = True) -> Iterator[list[Note]]:
    """Collects the notes given in this block. Without `warn`, they go nowhere else."""
    notes: list[Note] = []
    outer, warns = _RECORDS.get() if warn else ((), False)
    with _records((*outer, notes), warns):
        yield notes


def quietly() -> AbstractContextManager[None]:
    """Within this block there are no notes: for a second pass over rows that have had theirs."""
    return _records((), False)


def is_quiet() -> bool:
    return _RECORDS.get() == ((), False)


def note(code: str, template: str, /, **fields: object) -> None:
    """Give a `Note` that points at the user's own line of code. Users' text goes in fields alone."""
    given, (records, warn) = Note(template, code, fields), _RECORDS.get()
    for notes in records:
        notes.append(given)
    if warn:
        frame: FrameType | None = sys._getframe()
        depth = 1
        while frame and frame.f_globals.get("__name__", "").startswith("outof."):
            frame, depth = frame.f_back, depth + 1
        warnings.warn(given, stacklevel=depth)


def give_as_one(notes: Sequence[Note]) -> None:
    """Give the notes of a table's parts as those of one table. The first part's `places` stand for all."""
    kinds: dict[str, dict[str, Note]] = {}
    for given in notes:
        facts = {name: value for name, value in given.fields.items() if name not in (*_ADDED, "places")}
        first = kinds.setdefault(given.code, {}).setdefault(repr(facts), given)
        for name in _ADDED if first is not given else ():
            if isinstance(more := given.fields.get(name), int) and isinstance(
                so_far := first.fields[name], int
            ):
                first.fields[name] = so_far + more
    for alike in (list(kind.values()) for kind in kinds.values()):
        for given in alike[:_MOST_OF_A_KIND]:
            note(given.code, given.template, **given.fields)
        if more := len(alike[_MOST_OF_A_KIND:]):
            note(
                "more_notes",
                "Other parts of the table have {notes:more note|more notes} like that.",
                notes=more,
            )
