"""What an analysis gives the pipeline: the columns that it reads, and its steps from rows to a result."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Generic, NamedTuple, TypeVar

from outof.analyses.analysis import Model
from outof.data.engines.lazy import Request
from outof.data.frames import Columns, Frame
from outof.data.opening import AnyOptions
from outof.data.rows import Rows
from outof.data.sources import Source

if TYPE_CHECKING:
    from pyspark.sql import DataFrame

    from outof.analyses.on_spark import Rounds
    from outof.data.clean.totals import TotalCheck

Sums = TypeVar("Sums")


class Output(NamedTuple):
    """A result: the columns that it takes from the input, and its own."""

    keys: Frame
    columns: Columns
    model: Model = Model()


class Job(ABC, Generic[AnyOptions, Sums]):
    """One run of an analysis. Spark sends it to its executors, so it keeps no table."""

    request: Request
    # The columns that the result is sorted by.
    keys: Sequence[str] = ()
    # Whether each row of the input has its own rows in the result instead, in the same order.
    by_row = False
    # The result's columns that come from the input, each with its name there, if they are not just the keys.
    kept: Mapping[str, str] | None = None
    # The result's columns whose levels are each judged alone.
    strata: Sequence[str] = ()
    totals: "TotalCheck | None" = None

    # The rest matters where a table is worked on in parts, of which this job then gets one at a time.
    is_part = False
    # Rows that agree in these columns are analysed in one part. With None, any may be apart.
    together: Sequence[str] | None = ()
    # With a false discovery rate, `flag` gives each test's side, and the parts' `p_value`s are then pooled.
    fdr: float | None = None
    # Whether the sums are `Aggregates`, so that those of any parts can be added up afterwards.
    adds_up = False

    def __init__(self, options: AnyOptions, source: Source) -> None:
        """Refuses columns that cannot be used together. The options spell them as the table does."""
        self.options, self.name = options, source.name

    @abstractmethod
    def aggregate(self, rows: Rows) -> Sums:
        """Apply the rules for untidy values, and add up each group."""

    @property
    def previous_options(self) -> AnyOptions:
        """Those by which an earlier result is opened and filtered."""
        return self.options

    def on_spark(self, rounds: "Rounds", earlier: Source | None) -> "DataFrame | None":
        """The result, from a job that needs rounds of its own on Spark."""
        return None

    def add(self, sums: Sums, earlier: Source) -> Sums:
        """With the counts of an earlier result, for an analysis that takes `previous`."""
        raise NotImplementedError

    def overall(self, sums: Sums) -> Sums:
        """With whatever rests on all the groups at once, if that is little beside what `analyse` does."""
        return sums

    @abstractmethod
    def analyse(self, sums: Sums) -> Output: ...
