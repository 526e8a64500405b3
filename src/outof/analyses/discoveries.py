"""Flags at a false discovery rate: the note on them, and q-values across the parts of a table."""

from collections.abc import Callable, Sequence
from typing import TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from outof.checks import FloatArray, Integers, Mask
from outof.inference.testing.fdr import q_values
from outof.notes import note

# For the groups below their standard and those above: each distinct p-value, and how many have it.
Tests: TypeAlias = list[tuple[FloatArray, Integers]]

SIDES = ("below", "above")
_PLAIN_TEST = 0.05


def note_flags(p_value: FloatArray, flagged: Mask, above: Mask, fdr: float) -> None:
    if not len(p_value):
        return
    flags, high = int(np.count_nonzero(flagged)), int(np.count_nonzero(flagged & above))
    luck = _PLAIN_TEST * len(p_value)
    note(
        "flags",
        "Flagged {flags:,} of {groups:group|groups}"
        + " ({above:,} above, {below:,} below)" * bool(flags)
        + " at a false discovery rate of {percent:.12g}%. A plain 5% test would flag {plain:,}, and up to "
        + ("{luck:,.0f}" if luck >= 10 else "{luck:.2g}")
        + " on average by luck alone.",
        **{
            "flags": flags,
            "groups": len(p_value),
            "above": high,
            "below": flags - high,
            "percent": 100 * fdr,
        },
        **{"plain": int(np.count_nonzero(p_value < _PLAIN_TEST)), "luck": luck},
    )


def tally_tests(result: pa.Table) -> Tests:
    sides = (result["p_value"].filter(pc.equal(result["flag"], side)) for side in SIDES)
    return [np.unique(p_values.to_numpy(), return_counts=True) for p_values in sides]


def with_discoveries(parts: Sequence[Tests], fdr: float) -> Callable[[pa.Table], pa.Table]:
    """What fills in a part's q-values, and clears its flags that do not stand."""
    below, above = (np.concatenate([np.repeat(*tests[side]) for tests in parts]) for side in (0, 1))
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
