"""The options on a table's rows, which the table functions share."""

from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Any, Literal, TypeAlias, get_args

from outof import parsing
from outof.data.names import as_names, matches
from outof.errors import InputError
from outof.options import COLUMNS, DATES, GROUPS, ROWS, UNTIDY, Names, Options, column, declare
from outof.wording import option, quoted, selection

if TYPE_CHECKING:
    from outof.data.sizes import Size

Period: TypeAlias = Literal["day", "week", "month", "quarter", "year"]
DateOrder: TypeAlias = Literal["dmy", "mdy"]
Missing: TypeAlias = Literal["error", "skip", "zero"]
DecimalMark: TypeAlias = Literal[".", ","]
Selection: TypeAlias = Mapping[str, object] | str | Sequence[str] | None

_WAYS = (("count", "total"), ("count", "failures"), ("outcome",), ("count", "exposure"))


def columns(help: str, section: str = GROUPS, names: Names = "keys") -> Any:
    """An option that names any number of columns."""
    return declare(
        section, help, metavar="COLUMNS", parse=parsing.names, repeatable=True, check=as_names, names=names
    )


def _labels(name: str, given: Selection) -> dict[str, list[str]]:
    """Each column's labels as text, from a mapping to one or more labels, or from `COLUMN=VALUE` texts."""
    from outof.data.clean.labels import spelled

    labels: dict[str, list[str]] = {}
    if isinstance(given, Mapping):
        for key, values in given.items():
            several = (
                values if isinstance(values, Iterable) and not isinstance(values, str | bytes) else [values]
            )
            labels[key] = list(map(spelled, several))
    elif given is not None:
        for pair in given if isinstance(given, list | tuple) else [given]:
            if not isinstance(pair, str) or "=" not in pair:
                raise InputError(
                    f"{option(name)} is given {quoted(pair)}. Name a column and a label in it, as in "
                    f"{selection(name, 'hospital', 'Total')}."
                )
            key, _, value = pair.partition("=")
            labels.setdefault(key, []).append(spelled(value))
    return labels


def _hidden(given: float | None) -> int | None:
    from outof.checks import as_floats

    below = None if given is None else as_floats("hidden", given)
    if below is not None and (type(below) is not float or not 2 <= below <= 1e6 or below % 1):
        raise InputError(f"hidden is {given!r}. Give the smallest count that is published, such as 11.")
    return None if below is None else int(below)


def _rows(name: str, help: str) -> Any:
    return declare(ROWS, help, metavar="COLUMN=VALUE", repeatable=True, check=partial(_labels, name))


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class TableOptions(Options):
    """What every table function takes: its rows, their periods and their decimal mark."""

    date: str | None = column(
        "The column of dates, however they are spelled, to group by `period` too.", DATES
    )
    period: Period | None = declare(DATES, "The length of a period. A key of this name holds its first day.")
    date_order: DateOrder | None = declare(DATES, "Day or month first, where 01/02/2024 could be either.")
    drop: Mapping[str, Sequence[str]] = _rows("drop", "The rows to leave out, by one or more labels.")
    keep: Mapping[str, Sequence[str]] = _rows("keep", "The only rows to use, in the form of `drop`.")
    merge_labels: list[str] = columns(
        "The columns in which labels that look alike, such as 0001 and 1 or Hip and hip, are one.",
        UNTIDY,
        "columns",
    )
    decimal: DecimalMark | None = declare(UNTIDY, "The decimal mark of text, where 2.000 could be either.")

    def check(self) -> None:
        if self.date is None and (self.period is not None or self.date_order is not None):
            given = option("date_order" if self.period is None else "period")
            raise InputError(f"{given} needs {option('date')}, the column that holds the dates.")
        if self.date is not None and self.period is None:
            raise InputError(f"{option('date')} needs {option('period')}: {', '.join(get_args(Period))}.")

    def as_key(self, name: Hashable) -> Hashable:
        """Among keys, the dates stand for their period."""
        return self.period if self.date is not None and matches(name, [self.date, self.period]) else name

    def with_period(self, *keys: str) -> list[str]:
        """These keys, each once, with any period last unless it is among them."""
        return list(dict.fromkeys([*keys, *([self.period] if self.period else [])]))

    def input_columns(self, *roles: Names) -> list[Hashable]:
        """The columns that the input must have, or just those of these roles."""
        named = [name for names in self.named(*roles).values() for name in names]
        named += [] if roles else [*self.drop, *self.keep]
        if self.date is None:
            return named
        return [name for name in named if self.as_key(name) != self.period] + [self.date] * (not roles)


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class InvalidRows(Options):
    allow_totals: bool = declare(
        ROWS, "Accept rows that look like totals of others, or otherwise seem to overlap.", False
    )
    skip_invalid: bool = declare(UNTIDY, "Set impossible rows aside, instead of refusing them.", False)


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class UntidyCounts(InvalidRows, TableOptions):
    missing: Missing = declare(
        UNTIDY, 'What a blank count or text such as <11 means: `"skip"` the row, or count `"zero"`.', "error"
    )


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class CountColumns(UntidyCounts):
    """Which columns hold the counts."""

    count: str | None = column("The column of events. Give `total`, `failures` or `exposure` with it.")
    total: str | None = column("The column of cases, events included.")
    failures: str | None = column("The column of cases without the event.")
    outcome: str | None = column("In a table with one row per case, the column that says what happened.")
    event: object = declare(
        COLUMNS, "The label of `outcome` that counts, unless they are 1/0 or yes/no.", metavar="LABEL"
    )
    exposure: str | None = column("The column of years, miles or the like, for events per unit.")
    allow_no_event: bool = declare(UNTIDY, "Accept an `event` that no row holds.", False)

    def check(self) -> None:
        if tuple(self.counts) not in _WAYS:
            ways = "; ".join(" and ".join(map(option, way)) for way in _WAYS)
            given = f" You gave {', '.join(map(option, self.counts))}." if self.counts else ""
            raise InputError(f"Name the columns that hold the counts, in one of these ways: {ways}.{given}")
        if self.event is not None and self.outcome is None:
            raise InputError(f"{option('event')} names a label of {option('outcome')}, which was not given.")

    @property
    def counts(self) -> dict[str, str]:
        """The options that name a column of counts, and those columns."""
        roles = ("count", "total", "failures", "outcome", "exposure")
        return {role: name for role in roles if (name := getattr(self, role)) is not None}

    @property
    def size(self) -> "Size":
        from outof.data.sizes import EXPOSURE, TOTAL

        return TOTAL if self.exposure is None else EXPOSURE


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class PublishedCounts(CountColumns):
    hidden: int | None = declare(
        UNTIDY,
        "The number below which counts were hidden, such as 11. A blank, <11 or * is then such a count.",
        parse=parsing.number,
        check=_hidden,
    )
    fractional: bool = declare(UNTIDY, "Accept counts and totals that are not whole numbers.", False)

    def check(self) -> None:
        if self.hidden is not None and self.total is None and self.exposure is None:
            raise InputError(
                f"{option('hidden')} needs {option('count')} with {option('total')} or {option('exposure')}."
            )
        if self.fractional and self.outcome is not None:
            raise InputError(
                f"{option('fractional')} is for counts. For cases that count in part, use {option('weight')}."
            )
