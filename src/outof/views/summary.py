"""`Summary`: all that the terminal, the page and the charts say of a result.

A part that only one of them needs is a function, so that the others do not compute it.
"""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Literal, NamedTuple

import numpy as np

from outof.checks import FloatArray, Integers, Mask
from outof.notes import Note
from outof.views.charts.marks import Chart, Panels
from outof.views.columns import Column
from outof.views.formatting import Scale
from outof.views.result import Result, how_many, is_tied
from outof.wording import counted

if TYPE_CHECKING:
    from outof.distributions.mixture import Belief

# The findings that an answer names, and the rows that a brief listing may have.
MOST_FINDINGS, MOST_LISTED = 3, 40


class Answer(NamedTuple):
    """What a result says: in a line, in a paragraph, and by its leading findings."""

    headline: str
    meaning: str
    findings: Sequence[str] = ()


def and_more(findings: Sequence[str], size: int, what: str) -> list[str]:
    """The leading findings out of `size`, and a line for the rest: `And 66 more flagged, in the table.`"""
    more = size - len(findings)
    return [*findings, *[f"And {more:,} more {what}, in the table."] * (more > 0)]


def tie(values: FloatArray, row: int) -> str:
    """What follows the label of a row that is singled out by its value, if others have that value too."""
    others = how_many(is_tied(values, values[row])) - 1
    return f" (tied with {counted(others, 'other')})" if others > 0 else ""


NO_ANSWER = Answer("There is nothing to estimate", "No row of this table has figures.")


class Caution(NamedTuple):
    """A warning that stands beside the headline."""

    lead: str
    text: str


_NO_RECORD = Caution(
    "This table came without the record of how it was made.",
    "It may have been read back, sorted, filtered or edited, so this describes only the rows that it holds "
    "and any options that were stated.",
)


class Line(NamedTuple):
    """A row of a listing. With a `lead`, it is a lesser row that belongs under the one before."""

    row: int
    lead: str = ""


@dataclass(frozen=True, slots=True)
class Listing:
    """The few rows that a terminal shows.

    Attributes:
        lines: The rows in order, with text in the place of any that are left out.
        bars: The column to draw as a bar between its limits, on `scale` or else on the result's.
        reference: What the bars are set against, for every row of the result or for each. It is marked.
        reference_name: What a caption calls that.
        barless: The rows of the result whose figures are on another scale, and so get no bar.
        sentences: What to say below the rows.
        captions: How to read the rows.
        implied: The titles of columns that the arrangement of the lines makes needless.
        joint: The text before which a long label is best broken.
        trends: For any rows, their heights in time order, from 0 to 1, to draw as sparklines.
    """

    lines: Sequence[Line | str]
    bars: str | None = None
    sentences: Sequence[str] = ()
    captions: Sequence[str] = ()
    implied: Collection[str] = ()
    joint: str = ""
    scale: Scale | None = None
    reference: FloatArray | float = np.nan
    reference_name: str = ""
    barless: Mask | None = None
    trends: Callable[[Integers], Sequence[FloatArray]] | None = None

    def figures(self, result: Result, rows: Integers) -> FloatArray:
        """For each row, the lower limit, estimate, upper limit and reference of its bar. NaN is for none."""
        if self.bars is None:
            return np.full((len(rows), 4), np.nan)
        lower, upper = result.limits(self.bars)
        parts = np.broadcast_arrays(lower, result[self.bars], upper, self.reference)
        figures = np.column_stack([part[rows] for part in parts])
        return figures if self.barless is None else np.where(self.barless[rows, None], np.nan, figures)


def ends(order: Integers, first: int, last: int = 0, remark: str = "") -> list[Line | str]:
    """All the rows of a short table, or else so many at each end."""
    if len(order) <= max(MOST_LISTED, first + last):
        return [*map(Line, order.tolist())]
    gap = f"... {counted(len(order) - first - last, 'more row')}{remark} ..."
    return [*map(Line, order[:first].tolist()), gap, *map(Line, order[len(order) - last :].tolist())]


class Charts(NamedTuple):
    """Each chart by the name of its function in `outof.plot`, whose options it takes; and those of a page."""

    named: Mapping[str, Callable[..., Chart | Panels]]
    on_page: Callable[[], Sequence[Chart | Panels]]


NO_CHARTS = Charts({}, list)


@dataclass(frozen=True, slots=True, eq=False)
class Densities:
    """What a page needs to draw the density of any row. Each array has an element for each row.

    Attributes:
        beliefs: The posteriors of any rows that have estimates. For the family `"rating"` they are the
            shapes of Dirichlets, with a column for each of the `scores`.
        family: With `"f1"`, the figure is 2J / (1 + J) and the belief is about J.
        estimate: The column whose limits are shaded. A row without a value there has no density.
        remark: What to say of the upright line, which stands at `reference`.
        unit: A belief is drawn as a multiple of this, from the first of any `scores`.
        partners: The row whose density is drawn too, or -1. `names` has a name for each of the curves.
    """

    beliefs: Callable[[Integers], "Belief | FloatArray"]
    family: Literal["beta", "gamma", "f1", "rating"]
    estimate: str
    title: str
    scale: Scale
    remark: str = ""
    reference: FloatArray | float = np.nan
    unit: FloatArray | float = 1.0
    scores: FloatArray | None = None
    partners: Integers | int = -1
    names: Sequence[str] = ("Belief",)


class Order(NamedTuple):
    """The order in which to read the rows: its description, and a function for the first so many."""

    words: str
    first: Callable[[int], Integers]


def table_order(result: Result, words: str) -> Order:
    """`words` describe the order in which the table was returned."""
    words = words if result.is_original else "in the table's order"
    return Order(words, lambda most: np.arange(min(len(result), most)))


class SetAside(NamedTuple):
    """The rows of the result that each count different `missing` rows, and the keys that name them."""

    rows: Integers
    keys: Sequence[str]


@dataclass(frozen=True, slots=True, eq=False, kw_only=True)
class Summary:
    """An analysis makes this from its result, and every view draws it.

    Attributes:
        name: The table function.
        subject: What was counted and for whom, from `subject_of`. It stands above the headline.
        densities: It gives None where the posteriors are not known. Left out, the rows have none.
        set_aside: Left out, each row counts its own, if there is a column `missing`.
        applies: For an option that only sometimes has an effect, whether it had one.
    """

    name: str
    result: Result
    subject: str = ""
    answer: Answer
    columns: Sequence[Column]
    order: Order
    listing: Callable[[], Listing]
    charts: Charts = NO_CHARTS
    densities: Callable[[], Densities | None] | None = None
    cautions: Sequence[Caution] = ()
    method: Sequence[str] = ()
    set_aside: SetAside | None = None
    applies: Mapping[str, bool] = field(default_factory=dict)

    @property
    def headline(self) -> str:
        return self.answer.headline

    @property
    def warnings(self) -> list[Caution]:
        return [*self.cautions, *([] if self.result.is_original else [_NO_RECORD])]

    @property
    def options(self) -> dict[str, object]:
        """Those to list: not the switches that are off, nor the defaults that had no effect."""
        options = self.result.options
        applies = {"missing": options.get("missing") != "error", **self.applies}
        return {name: value for name, value in options.items() if applies.get(name, value is not False)}

    @property
    def notes(self) -> list[str]:
        """In words that can be sent to others."""
        words = (note.public() if isinstance(note, Note) else str(note) for note in self.result.notes)
        return list(dict.fromkeys(words))

    def cells(self, rows: Integers) -> list[tuple[Column, list[str]]]:
        """The columns that say something of these rows, each with its text."""
        texts = ((column, column.cells(rows)) for column in self.columns)
        return [(column, cells) for column, cells in texts if column.is_key or any(cells)]
