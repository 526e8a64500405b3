"""What the pipeline asks of a table that stays in its engine, written once over each engine's expressions.

An engine adds up the rows whose counts are plainly valid. It tallies the others by distinct value, and the
rules for untidy values then run on those, in memory.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import reduce
from operator import and_, eq
from typing import Any, ClassVar, Generic, Literal, NamedTuple, Protocol, Self, TypeAlias, TypeVar

import narwhals as nw
import pyarrow as pa
from narwhals.dtypes import DType

from outof.data.arrays import decoded, without_nan
from outof.data.frames import Frame
from outof.data.sizes import Comparable, Size

# The columns that pooling adds: how many rows each stands for, whether it is their sum, and the largest
# size among them. A row that is no sum has its cells in columns that start with GIVEN.
MEMBERS, IS_SUM, LARGEST, GIVEN = "_outof_members", "_outof_is_sum", "_outof_largest", "_outof_given_"
_NUMBER = "_outof_number_"

# Text that is the same number under either decimal mark, and that a double holds exactly.
PLAIN_NUMBER = "^[0-9]{1,15}$"
# A time of day, with what joins it to its date and any zone. Every engine's regular expressions take it.
CLOCK = (
    r"(?i)(T|:|,? +(at +)?)\d\d?:\d\d(:\d\d([.,]\d+)?)?( *[ap]\.?m\b\.?)?"
    r"( *(Z|UTC|GMT|[A-Z]{1,3}[SD]T|[CEW]ET)\b)?( *[+-]\d\d(:?\d\d)?)?"
)
# Seconds from 1973 on, or milliseconds from 2001 to 2033, and the mark of the day since 1970 that they give.
UNIX_TIME, UNIX_DAY = r"^([1-9][0-9]{8,9}|1[0-9]{12})(\.[0-9]+)?$", "unix day "


@dataclass(frozen=True, slots=True)
class Request:
    """The columns that an analysis reads, and how far their rows may be pooled without loss.

    With `"sums"`, plainly valid rows are added up. With `"tallies"`, equal rows come once, with their number.
    With `"cases"` they may travel so, but are made into rows again. With `"rows"`, each comes as it is.
    """

    pooling: Literal["sums", "tallies", "cases", "rows"]
    keys: Sequence[str]
    # Each column of numbers, with the kind of amount that it holds.
    numbers: Sequence[tuple[str, Size]] = ()
    # Columns whose few labels are judged together, as outcomes and categories are.
    labels: Sequence[str] = ()
    others: Sequence[str] = ()
    # Whether the second number limits the first, as a total does its count.
    is_bounded: bool = False
    # The column by which a total row would be the largest.
    size: str | None = None
    # Where every column is kept: their order.
    order: Sequence[str] = ()

    @property
    def columns(self) -> list[str]:
        return list(dict.fromkeys([*self.order, *self.keys, *dict(self.numbers), *self.labels, *self.others]))


class Expression(Comparable, Protocol):
    def __invert__(self) -> Self: ...
    def floor(self) -> Self: ...


E = TypeVar("E", bound=Expression)
Aggregate: TypeAlias = tuple[Literal["sum", "max", "all"], str]


class Column(NamedTuple, Generic[E]):
    expression: E
    kind: DType


@dataclass(frozen=True, eq=False)
class LazyTable(ABC, Generic[E]):
    """Each step gives a new table. The user's names, which might read as syntax, never reach the engine."""

    columns: Mapping[str, Column[E]]
    # Whether it pays to send equal rows once, though they must be made into rows again.
    is_remote: ClassVar[bool] = False
    # Whether even its groups may be too many for one process.
    is_distributed: ClassVar[bool] = False

    @property
    def schema(self) -> dict[str, DType]:
        return {name: column.kind for name, column in self.columns.items()}

    @property
    def denied(self) -> Sequence[str]:
        """The columns that the table has, but that may not be read."""
        return ()

    def select(self, names: Sequence[str]) -> Self:
        return replace(self, columns={name: self.columns[name] for name in names})

    def where(self, name: str, labels: pa.Array, *, keep: bool = True) -> Self:
        """With the rows that hold one of these labels of the column's own, or else without them."""
        found = self._holds(self.columns[name], without_nan(decoded(labels)))
        return self._filtered(found if keep else ~found)

    def where_number(self, name: str, value: float) -> Self:
        return self._filtered(eq(self._number(self.columns[name]), value))

    def near(self, keys: Sequence[str], row: Frame) -> Self:
        """The groups in which to look for totals, with that of this row among them: all, if they fit here."""
        return self

    def with_text(self, new: str, name: str) -> Self:
        """With a column as text. A number loses its fraction."""
        return self._with(new, self._text(self.columns[name]), nw.String())

    def tallied(self, names: Sequence[str]) -> Self:
        """The distinct rows of these columns, with how many there are of each."""
        return self._grouped(names, {})

    def pooled(self, request: Request) -> Self:
        """Each group's plainly valid rows added into one, and its other rows tallied."""
        if not self._can_add(request):
            return self.tallied(request.columns)
        table, sums = self._with_numbers(request)
        given = {GIVEN + name: self.columns[name] for name, _ in request.numbers}
        for name, (cell, kind) in given.items():
            table = table._named(name, self._when(~table.columns[IS_SUM].expression, cell), kind)
        return table._grouped([*request.keys, IS_SUM, *given], sums)

    def pool(self, request: Request) -> Frame:
        return self.pooled(request).collect()

    def if_few(self, most: int) -> Frame | None:
        """All the rows, if there are at most so many and they can as well be pooled in memory."""
        if self.is_remote:
            return None
        return rows if len(rows := self.collect(most + 1)) <= most else None

    def _can_add(self, request: Request) -> bool:
        kinds = [self.columns[name].kind for name, _ in request.numbers]
        are_numbers = all(kind.is_numeric() or kind == nw.String for kind in kinds)
        return (
            request.pooling == "sums" and are_numbers and set(request.keys).isdisjoint(dict(request.numbers))
        )

    def _with_numbers(self, request: Request) -> tuple[Self, dict[str, Aggregate]]:
        """With `IS_SUM`, the one test for plainly valid counts. In any engine, NaN fails a bound."""
        table, tests = self, []
        for name, size in request.numbers:
            add = table._with if self.columns[name].kind == nw.String else table._named
            table = add(_NUMBER + name, self._number(self.columns[name]), nw.Float64())
            number = table.columns[_NUMBER + name].expression
            tests.append((number >= 0) & (number <= size.largest) if size.whole else size.in_range(number))
            if size.whole and not self.columns[name].kind.is_integer():
                tests.append(eq(number.floor(), number))
        if request.is_bounded:
            count, amount = (table.columns[_NUMBER + name].expression for name, _ in request.numbers[:2])
            tests.append(request.numbers[1][1].allows(count, amount))
        sums: dict[str, Aggregate] = {name: ("sum", _NUMBER + name) for name, _ in request.numbers}
        sums |= {} if request.size is None else {LARGEST: ("max", _NUMBER + request.size)}
        return table._with(IS_SUM, self._or_false(reduce(and_, tests)), nw.Boolean()), sums

    def _named(self, name: str, expression: E, kind: DType) -> Self:
        """With a column that is worked out at each use, which spares the engine a step to plan."""
        return replace(self, columns={**self.columns, name: Column(expression, kind)})

    def _with(self, name: str, expression: E, kind: DType) -> Self:
        """With a column that is worked out once, in an engine that has steps."""
        return self._named(name, expression, kind)

    @abstractmethod
    def collect(self, most: int | None = None) -> Frame:
        """The rows, or the first so many, in memory."""

    @abstractmethod
    def hand_back(self, result: Frame, kept: Mapping[str, str]) -> object:
        """A result as the caller's kind of table. `kept` maps its columns to this table's."""

    @abstractmethod
    def with_period(self, new: str, name: str, period: str) -> Self:
        """With the first day of the period of each typed date. A week starts on Monday."""

    @abstractmethod
    def without_time(self, name: str, *, clock: bool, unix: bool) -> Self:
        """With one text for all the moments of a day, where they are spelled in these ways."""

    @abstractmethod
    def with_days(self, name: str, texts: pa.Array, days: pa.Array) -> Self:
        """With the day of each of these texts in its place, and null for any other."""

    @abstractmethod
    def with_labels(self, name: str, labels: Mapping[str, str]) -> Self:
        """With a column as text, in which each of these labels is replaced."""

    @abstractmethod
    def _filtered(self, test: E) -> Self: ...

    @abstractmethod
    def _grouped(self, keys: Sequence[str], aggregates: Mapping[str, Aggregate]) -> Self:
        """The keys, the aggregates of these columns, and `MEMBERS`."""

    @abstractmethod
    def _holds(self, column: Column[E], labels: pa.Array) -> E:
        """True or false, and never null. NaN counts as null, which the labels may include."""

    @abstractmethod
    def _number(self, column: Column[E]) -> E:
        """A number or plain digits as a double, since sums of integers can wrap or become decimals."""

    @abstractmethod
    def _text(self, column: Column[E]) -> E: ...

    @abstractmethod
    def _when(self, test: E, value: E) -> E: ...

    @abstractmethod
    def _or_false(self, test: E) -> E: ...


Lazy: TypeAlias = LazyTable[Any]


class DatabaseTable:
    """A table or query in SQLite or PostgreSQL, which the table functions take like a dataframe.

    It holds no connection. Each use opens one, and sees the rows as they are at that moment.
    """

    def __init__(self, connect: Callable[[], Lazy], title: str) -> None:
        self.connect, self._title = connect, title

    def __repr__(self) -> str:
        return f"<{self._title}, in its database>"

    def to_arrow(self) -> pa.Table:
        """All its rows, in memory."""
        return self.connect().collect().to_native()

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        return self.to_arrow().__arrow_c_stream__(requested_schema)
