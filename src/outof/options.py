"""Declaring an option once. The command, the checks and the library's docstring all follow from that.

Declarations load nothing heavy, so that `--help` is instant. A check that needs NumPy imports it itself.
"""

import inspect
from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass, field, fields, replace
from typing import Any, Literal, Self, TypeAlias, TypeVar, get_args, get_origin

from outof.errors import as_choice

Function = TypeVar("Function", bound=Callable[..., object])
# What an option's value names in the table. Keys are the columns that a result shares with its input.
Names: TypeAlias = Literal["", "columns", "keys", "a column, if text"]

# The sections of a command's help, in order.
GROUPS, COLUMNS, ESTIMATES, COMPARISONS, DATES, ROWS, UNTIDY, FILES = SECTIONS = (
    *("Groups", "Columns", "Estimates", "Comparisons"),
    *("Dates", "Choosing rows", "Untidy input", "Files"),
)


@dataclass(frozen=True, slots=True)
class Option:
    section: str
    # In whole sentences, with other options and literal values in backticks.
    help: str
    default: object
    required: bool
    metavar: str
    # From the command's text, or all its texts if it may be repeated, to what a program would pass.
    parse: Callable[..., object] | None
    repeatable: bool
    # Refuses a bad value, and returns a good one in the form that the field's type states.
    check: Callable[..., object] | None
    names: Names
    # The values of a field whose type is a Literal.
    choices: Sequence[str] = ()
    # Whether it is a switch that may also be left out, which then means neither on nor off.
    has_three_states: bool = False


def declare(
    section: str,
    help: str,
    default: object = None,
    *,
    required: bool = False,
    metavar: str = "",
    parse: Callable[..., object] | None = None,
    repeatable: bool = False,
    check: Callable[..., object] | None = None,
    names: Names = "",
) -> Any:
    """A field of `Options`. As with `dataclasses.field`, it passes for a value of the field's type."""
    declaration = Option(section, help, default, required, metavar, parse, repeatable, check, names)
    return field(default=default, metadata={Option: declaration})


def column(help: str, section: str = COLUMNS, *, required: bool = False) -> Any:
    """An option that names one column."""
    return declare(section, help, required=required, metavar="COLUMN", names="columns")


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Options:
    """A group of options. An analysis's own class lists the shared groups as its bases."""

    @classmethod
    def checked(cls, given: Mapping[str, object]) -> Self:
        """Each option checked alone, and then each group's together. This happens before any row is read."""
        values = {
            name: _checked(name, declaration, given.get(name, declaration.default))
            for name, declaration in declarations(cls).items()
        }
        options = cls(**values)
        for group in reversed(cls.__mro__):
            if "check" in vars(group):
                vars(group)["check"](options)
        return options

    def check(self) -> None:
        """Refuse values of this group's own options that do not go together."""

    def named(self, *roles: Names) -> dict[str, list[Hashable]]:
        """Each option that names columns, or just those of these roles, with the names that it gives."""
        found = {}
        for name, declaration in declarations(type(self)).items():
            value, role = getattr(self, name), declaration.names
            is_given = value is not None or declaration.required
            is_named = isinstance(value, str) if role == "a column, if text" else role and is_given
            if is_named and (not roles or role in roles):
                found[name] = value if declaration.repeatable else [value]
        return found

    def changed(self, values: Mapping[str, Any]) -> Self:
        is_new = any(getattr(self, name) is not value for name, value in values.items())
        return replace(self, **values) if is_new else self

    @classmethod
    def analysis(cls) -> str:
        """The name of the analysis in whose folder the class is."""
        return cls.__module__.split(".")[-2]

    def to_dict(self) -> dict[str, object]:
        return {name: getattr(self, name) for name in declarations(type(self))}


_DECLARED: dict[type, dict[str, Option]] = {}


def declarations(group: type[Options]) -> dict[str, Option]:
    """A group's options by name, in the order of their sections."""
    if group not in _DECLARED:
        found = {
            each.name: replace(
                each.metadata[Option], choices=_choices(each.type), has_three_states=each.type == bool | None
            )
            for each in fields(group)
        }
        _DECLARED[group] = dict(sorted(found.items(), key=lambda item: SECTIONS.index(item[1].section)))
    return _DECLARED[group]


def _choices(kind: object) -> tuple[str, ...]:
    """Those of a Literal, or of a Literal or None."""
    literal, *others = [kind] if get_origin(kind) is Literal else get_args(kind) or [kind]
    return get_args(literal) if get_origin(literal) is Literal and others in ([], [type(None)]) else ()


def _checked(name: str, declaration: Option, value: object) -> object:
    if declaration.choices and (value is not None or declaration.default is not None):
        as_choice(name, value, declaration.choices)
    return value if declaration.check is None else declaration.check(value)


def documented(group: type[Options]) -> Callable[[Function], Function]:
    """Adds the options' help to a table function's docstring, after the line on its table."""

    def decorate(function: Function) -> Function:
        lines = "".join(f"\n    {name}: {each.help}" for name, each in declarations(group).items())
        function.__doc__ = (inspect.getdoc(function) or "").replace("\n\nReturns:", f"{lines}\n\nReturns:")
        return function

    return decorate
