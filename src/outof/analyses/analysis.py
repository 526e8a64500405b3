"""`about`: how a result was made, found by the identity of the table that was returned."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING

import pyarrow as pa

from outof.checks import FloatArray
from outof.data.registry import Registry
from outof.data.sources import arrow_table
from outof.errors import InputError
from outof.notes import Note

if TYPE_CHECKING:
    from outof.distributions.mixture import Belief
    from outof.inference.empirical_bayes.learning import Summary


@dataclass(frozen=True, slots=True, eq=False)
class Model:
    """What was fitted to the counts. A part that the analysis does not have is None.

    Attributes:
        posterior: A belief for each row that has estimates, in the result's order. For a learned rating, it
            is on a scale from 0 to 1.
        learned: The `groups`, `typical_rate`, `strength`, `trend` and `outlier_share` of a learned prior,
            each with an element per stratum.
        shapes: What a fixed prior of `shares` adds to each category's count.
        scores: What each category of a rating is worth.
    """

    posterior: "Belief | None" = None
    learned: "Summary | None" = None
    shapes: FloatArray | None = None
    scores: FloatArray | None = None


@dataclass(frozen=True, eq=False)
class Analysis:
    """How a result was made. `outof.about` gives it.

    Attributes:
        name: The table function, such as `"rates"`.
        options: Every option by name, as it was used. A file or an earlier result is only named.
        notes: The notes that were given, from reading the input on.
        strata: The result's columns whose levels were each judged alone, as with `within`.
        model: What was fitted. On Spark it stays on the executors, and this one is empty.
    """

    name: str
    options: Mapping[str, object]
    notes: Sequence[Note]
    strata: Sequence[str]
    model: Model = field(repr=False)
    _figures: object = field(repr=False)

    @cached_property
    def table(self) -> pa.Table:
        """Its own copy of the figures, which no edit of the result changes."""
        return arrow_table(self._figures)

    def _repr_html_(self) -> str:
        from outof.analyses.summaries import summary_of
        from outof.views.notebook import as_html

        return as_html(summary_of(self))


ANALYSES: Registry[Analysis] = Registry()


def find_analysis(result: object) -> Analysis | None:
    return ANALYSES.get(result)


def about(result: object) -> Analysis:
    """The options, notes and fitted model that made a result.

    Args:
        result: The very table that a table function, such as `rates`, returned, unedited.

    Raises:
        InputError: The table was edited in place, or is another one, such as a sorted copy.
    """
    if analysis := find_analysis(result):
        return analysis
    if result in ANALYSES:
        raise InputError(
            "This result has been edited since it was returned, so its analysis no longer describes it. "
            "Call outof.about before editing, or edit a copy."
        )
    raise InputError(
        f"This {type(result).__name__} is not one that a table function returned. Sorting, filtering, "
        "copying, collecting and reading back each make a new table. Pass the result itself."
    )
