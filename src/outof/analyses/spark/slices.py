"""`slices` on Spark: it tallies equal rows, and one task searches them, since any two slices may overlap."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import narwhals as nw
import pyarrow as pa

from outof.analyses.slices.reading import Searching, tallied, untallied
from outof.analyses.spark.frames import brought_together, own_name
from outof.analyses.spark.tasks import on_executors
from outof.data.sources import Rows, Source


def slices_on_spark(
    source: Source, searching: Searching, search: Callable[[Rows, Searching], pa.Table]
) -> Any:
    fields = ("answers", "candidates", "as_codes")
    names: dict[str, Any] = {field: list(map(own_name, getattr(searching, field))) for field in fields}
    name, searching = source.name, replace(searching, **names)

    def task(part: pa.Table) -> pa.Table:
        tallies = nw.from_native(part.rename_columns(list(map(own_name, part.column_names))))
        return search(untallied(Source(tallies, name), tallies), searching)

    whole = brought_together(tallied(source.frame).to_native(), [], tidied=True)
    return on_executors(whole, task).result([])
