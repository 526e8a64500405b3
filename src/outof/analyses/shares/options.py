"""The options of `shares`."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from outof import parsing
from outof.analyses.options import Level, Previous
from outof.data import options as shared
from outof.errors import InputError
from outof.options import COLUMNS, ESTIMATES, column, declare
from outof.wording import option

if TYPE_CHECKING:
    from outof.inference.shares.priors import SharePrior


def _typed_numbers(text: str) -> list[float] | dict[str, float]:
    """Numbers in order, or by label as in `low=1,high=3`."""
    parts = [part.rpartition("=") for part in parsing.names([text])]
    try:
        numbers = [float(number) for _, _, number in parts]
    except ValueError:
        numbers = []
    labels = [label for label, sign, _ in parts if sign]
    if not numbers or len(set(labels)) not in (0, len(numbers)):
        raise ValueError(f"{text!r} is not a list such as 1,2,3 or low=1,middle=2,high=3.")
    return dict(zip(labels, numbers, strict=True)) if labels else numbers


def _typed_prior(text: str) -> object:
    if text.strip().replace("-", "").isalpha():
        return text
    numbers = _typed_numbers(text)
    return numbers[0] if isinstance(numbers, list) and len(numbers) == 1 else numbers


def _by_label(given: object) -> object:
    """A pandas series is a mapping, unless its index is only the positions."""
    if hasattr(given, "to_dict") and hasattr(given, "index") and not hasattr(given.index, "step"):
        return given.to_dict()
    return given


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class SharesOptions(Previous, Level, shared.UntidyCounts):
    """Shares of several categories, or ratings with ranks.

    FILE is long, with a row per case or per category, or wide, with a column per category. With --scores,
    each group gets a mean rating, and is ranked by its lower limit.

      outof shares answers.csv --by region --category answer
      outof shares votes.csv --by ward --category party --count votes --prior learn
      outof shares books.csv --columns one,two,three,four,five --scores 1,2,3,4,5
    """

    by: list[str] = shared.columns(
        "The columns that name a group. Without it, each row of a wide table is a group and keeps its other "
        "columns, or else its position as `row`. A long table is one group."
    )
    category: str | None = column("In a long table, the column of categories.")
    count: str | None = column("In a long table, the column of each row's cases. Left out, a row is one.")
    columns: list[str] = shared.columns("In a wide table, the counts of each category.", COLUMNS, "columns")
    categories: Sequence[object] | None = declare(
        COLUMNS,
        "Every category, in order, including any that no row has. Left out, the order is that of `columns`, "
        "of the labels in `scores` or `prior`, of an ordered categorical, of numbers, or else of the first "
        "rows.",
        metavar="LABELS",
        parse=parsing.names,
        repeatable=True,
    )
    scores: Sequence[float] | Mapping[Hashable, float] | None = declare(
        ESTIMATES,
        "What each category is worth, in their order or by label. Each group then gets a rating and a rank.",
        metavar="1,2,3|low=1,high=3",
        parse=_typed_numbers,
        check=_by_label,
    )
    prior: "SharePrior" = declare(
        ESTIMATES,
        '`"learn"`, `"uniform"`, `"jeffreys"`, a number to add to every count, or one for each category, as '
        "in "
        "`scores`. Left out, means add 2/K to each of K counts, and a category's limits are those of a rate "
        "against the rest.",
        metavar="PRIOR",
        parse=_typed_prior,
        check=_by_label,
    )

    def check(self) -> None:
        if (self.category is None) == (not self.columns) or (self.columns and self.count is not None):
            raise InputError(
                f"Name the columns in one of these ways: {option('category')} for a row per case; "
                f"{option('category')} and {option('count')} for a row per category; or {option('columns')} "
                "for a column per category."
            )
        if len(self.columns) == 1:
            raise InputError(f"{option('columns')} needs two or more columns, one for each category.")

    @property
    def counts(self) -> list[str]:
        """The columns of counts, if any."""
        return self.columns or ([] if self.count is None else [self.count])
