"""The options of `slices`."""

from dataclasses import dataclass
from numbers import Integral
from typing import Literal

from outof.analyses.options import FalseDiscoveryRate, Level
from outof.data.options import TableOptions, columns
from outof.errors import InputError
from outof.options import COLUMNS, ESTIMATES, GROUPS, column, declare

MOST_BINS = 100


def _depth(given: object) -> int:
    if not isinstance(given, Integral) or int(given) < 0:
        raise InputError(
            f"depth is {given!r}. Give 1 for single features, 2 for pairs too, or 0 for no search."
        )
    return int(given)


def _bins(given: object) -> int:
    if not isinstance(given, Integral) or not 2 <= int(given) <= MOST_BINS:
        raise InputError(f"bins is {given!r}. Give a whole number from 2 to {MOST_BINS}.")
    return int(given)


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class SlicesOptions(FalseDiscoveryRate, Level, TableOptions):
    """Where a classifier fails, from one row per prediction.

    On a terminal the result is the slices on which it is really worse than on the rest. Piped, it is CSV
    with every slice.

      outof slices test.csv --truth label --predicted guess
      outof slices test.csv --truth label --predicted guess --by sex --metric fpr
      outof slices test.csv --truth label --predicted new --versus old
    """

    by: list[str] = columns(
        "The features to search, with any `period`. Left out, they are the other columns, but for ids and "
        "scores."
    )
    depth: int = declare(GROUPS, "How many features a slice may combine.", 2, check=_depth)
    bins: int = declare(
        GROUPS, "How many ranges a feature of many numbers or times is cut into.", 5, check=_bins
    )
    categorical: list[str] = columns("Features whose numbers are labels, and must not be cut into ranges.")
    cluster: str | None = column(
        "The column that names rows which are not independent, such as one user's or one patient's.", GROUPS
    )
    truth: str = column("The column of true labels.", required=True)
    predicted: str = column("The column of predicted labels.", required=True)
    versus: str | None = column("The column of another model's predictions, to compare with row by row.")
    event: object = declare(
        COLUMNS,
        "The positive class, unless the labels are 1/0 or yes/no. Without one, a metric other than the error "
        "is given for each class against the others.",
        metavar="LABEL",
    )
    metric: Literal["error", "precision", "recall", "fpr", "fnr", "f1"] = declare(
        ESTIMATES, 'What is measured. `"fpr"` is the false-positive rate.', "error"
    )

    @property
    def answers(self) -> list[str]:
        """The columns of the truth and of each model."""
        return [self.truth, self.predicted, *([] if self.versus is None else [self.versus])]
