"""The summary for a page, which is sent to others and so holds no column that was not asked for."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
import pyarrow as pa

from outof.analyses.analysis import ANALYSES, find_analysis
from outof.analyses.summaries import result_of, summary_of
from outof.views.summary import Summary
from outof.wording import option

# Without `by`, these give each row of the input its own result, with all its other columns.
_CARRY_COLUMNS = ("rates", "shares")


def private_keys(table: object) -> list[str]:
    """The columns of a result that a page leaves out, since they were only carried over from the input."""
    analysis = find_analysis(table)
    if (
        analysis is None
        or analysis.name not in _CARRY_COLUMNS
        or analysis.options["by"]
        or analysis.options["period"]
    ):
        return []
    result = result_of(analysis)[0]
    return [key for key in result.keys if key not in (*analysis.strata, result.schema.key)]


def numbered_note() -> str:
    return (
        "The input's other columns are not in the page, so its rows are numbered. "
        f"To name them, pass {option('by')}."
    )


def public_summary(table: object, options: Mapping[str, object] | None, notes: Sequence[str]) -> Summary:
    analysis, carried = find_analysis(table), private_keys(table)
    if analysis is None or not carried:
        return summary_of(table, options, notes)
    figures = analysis.table.drop_columns(carried)
    each = len(figures["category"].unique()) if "category" in figures.column_names else 1
    numbers = (f"Row {row:,}" for row in np.arange(len(figures)) // max(each, 1) + 1)
    figures = figures.add_column(0, "row", pa.array(numbers, pa.large_string()))
    ANALYSES.add(figures, replace(analysis, _figures=figures.slice(0)))
    return summary_of(figures, options, [*([notes] if isinstance(notes, str) else notes), numbered_note()])
