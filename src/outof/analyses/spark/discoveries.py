"""Q-values across the parts of a table, from a tally of their p-values."""

from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from outof.analyses.rates.flags import note_flags
from outof.analyses.spark.tasks import Parts, Work
from outof.inference.testing.fdr import q_values


def tally_tests(result: pa.Table) -> list[Any]:
    """For the groups below their standard and those above: each distinct p-value, and how many have it."""
    sides = (result["p_value"].filter(pc.equal(result["flag"], side)) for side in ("below", "above"))
    return [np.unique(p_values.to_numpy(), return_counts=True) for p_values in sides]


def with_discoveries(parts: Parts, fdr: float) -> Work:
    """What fills in a part's q-values, and clears its flags that do not stand."""
    below, above = (
        np.concatenate([np.repeat(*report.summary[side]) for report in parts.reports]) for side in (0, 1)
    )
    p_value = np.append(below, above)
    q_value = q_values(p_value)
    note_flags(p_value, q_value <= fdr, np.arange(len(p_value)) >= len(below), fdr)
    # The q-value rises with the p-value, in far fewer steps.
    steps, step_of = np.unique(q_value, return_inverse=True)
    ends = np.zeros(len(steps))
    np.maximum.at(ends, step_of, p_value)
    steps = np.append(steps, np.nan)

    def amend(part: pa.Table) -> pa.Table:
        found = steps[np.searchsorted(ends, part["p_value"].to_numpy())]
        columns = {
            "q_value": pa.array(found, from_pandas=True),
            "flag": pc.if_else(found <= fdr, part["flag"], None),
        }
        return pa.table({name: columns.get(name, part[name]) for name in part.column_names})

    return amend
