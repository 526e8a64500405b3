"""A column that names things, such as models or clusters, as numbers."""

from typing import NamedTuple

import numpy as np
import pyarrow as pa

from outof.analyses.slices.features import values_of
from outof.checks import Integers
from outof.data.aggregate.sorting import group_rows
from outof.data.arrays import as_text
from outof.data.clean.labels import note_look_alikes, tidy_any
from outof.data.rows import Rows
from outof.errors import InputError
from outof.wording import quoted, selection


class Labels(NamedTuple):
    """The distinct labels as text, in sorted order, and each row's position among them."""

    texts: pa.Array
    codes: Integers


def read_labels(rows: Rows, name: str) -> Labels:
    """Refuses a row that has none."""
    values, positions = values_of(rows.column(name))
    values = tidy_any(values)
    if values.null_count:
        blank = np.asarray(values.is_null())[positions]
        report = rows.report(blank, lambda row: f"{quoted(name)} is blank")
        raise InputError(
            f"{report}\nFill it in, or pass {selection('drop', name, '')} to leave such rows out."
        )
    codes, firsts = group_rows([values])
    note_look_alikes(name, values.take(firsts), all_distinct=True)
    return Labels(as_text(values.take(firsts)), codes[positions])
