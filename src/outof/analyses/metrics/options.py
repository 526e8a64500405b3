"""The options of `metrics`."""

from dataclasses import dataclass

from outof.analyses.options import FalseDiscoveryRate, Level
from outof.data.options import UntidyCounts, columns
from outof.errors import InputError
from outof.options import COLUMNS, GROUPS, column, declare
from outof.wording import option


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class MetricsOptions(FalseDiscoveryRate, Level, UntidyCounts):
    """How good a classifier is, from its predictions or its confusion matrix.

    On a terminal the result is a table to read. Piped, it is CSV with every digit. A table with the columns
    tp, fp, fn and tn needs no labels.

      outof metrics test.csv --truth label --predicted guess
      outof metrics test.csv --truth label --predicted guess --by sex
      outof metrics test.csv --truth label --probability score
      outof metrics cells.csv --truth label --predicted guess --count n
      outof metrics matrix.csv --truth label
    """

    by: list[str] = columns("The columns that name a group, each with its own metrics.")
    cluster: str | None = column("The column that names related cases, such as one patient's.", GROUPS)
    truth: str | None = column(
        "The column of true labels. Given alone, each other column counts the predictions of one class."
    )
    predicted: str | None = column("The column of predicted labels.")
    count: str | None = column("The column of cases, where each row is a cell of a confusion matrix.")
    probability: str | None = column(
        "The column of each case's predicted chance of the event, or with no event of its predicted label. "
        "Adds calibration. Without `predicted`, a chance of 0.5 or more predicts the event."
    )
    event: object = declare(
        COLUMNS, "The one class to give metrics for. Left out, each class.", metavar="LABEL"
    )

    def check(self) -> None:
        for name in ("predicted", "probability", "count"):
            if getattr(self, name) is not None and self.truth is None:
                raise InputError(f"{option(name)} needs {option('truth')}, the column of true labels.")
        if self.count is not None and self.is_matrix:
            raise InputError(
                f"{option('count')} needs {option('predicted')}, the column of predicted labels."
            )

    @property
    def is_matrix(self) -> bool:
        """Whether each row holds several cells of a confusion matrix."""
        return self.predicted is None and self.probability is None
