"""Flags at a false discovery rate: the note on them, and q-values across the parts of a table."""

from collections.abc import Callable, Sequence
from itertools import pairwise
from typing import TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from outof.checks import FloatArray, Integers, Mask
from outof.inference.testing.fdr import q_values
from outof.inference.testing.overdispersion import FEWEST_GROUPS
from outof.notes import note

# For the groups below their standard, those above, and any tests for `unusual`: each distinct p-value, and
# how many have it.
Tests: TypeAlias = list[tuple[FloatArray, Integers]]

SIDES = ("below", "above")
_PLAIN_TEST = 0.05


def note_flags(
    p_value: FloatArray, flagged: Mask, above: Mask, fdr: float, unusual: Mask | None = None
) -> None:
    if not len(p_value):
        return
    flags, high = int(np.count_nonzero(flagged)), int(np.count_nonzero(flagged & above))
    luck = _PLAIN_TEST * len(p_value)
    beyond = ""
    if unusual is not None and flags > 0 and len(p_value) >= FEWEST_GROUPS:
        beyond = " Of those flagged, {unusual:is|are}" if unusual.any() else " None of those flagged is"
        beyond += " unusual, that is, beyond the ordinary spread between groups."
    note(
        "flags",
        "Flagged {flags:,} of {groups:group|groups}"
        + " ({above:,} above, {below:,} below)" * bool(flags)
        + " at a false discovery rate of {percent:.12g}%. Testing each group alone at 5% would flag "
        + "{plain:,}, and luck alone gives up to "
        + ("{luck:,.0f}" if luck >= 10 else "{luck:.2g}")
        + " such flags on average."
        + beyond,
        **{
            "flags": flags,
            "groups": len(p_value),
            "above": high,
            "below": flags - high,
            "percent": 100 * fdr,
        },
        **{"plain": int(np.count_nonzero(p_value < _PLAIN_TEST)), "luck": luck},
        **({} if unusual is None else {"unusual": int(np.count_nonzero(unusual))}),
    )


def _has_unusual(part: pa.Table) -> bool:
    """Then its `q_value` holds the p-values for that. A key of the same name would not follow `flag`."""
    return ("flag", "unusual") in pairwise(part.column_names)


def tally_tests(result: pa.Table) -> Tests:
    tests = [result["p_value"].filter(pc.equal(result["flag"], side)) for side in SIDES]
    tests += [result["q_value"].filter(result["flag"].is_valid())] if _has_unusual(result) else []
    return [np.unique(p_values.to_numpy(), return_counts=True) for p_values in tests]


def with_discoveries(parts: Sequence[Tests], fdr: float) -> Callable[[pa.Table], pa.Table]:
    """What fills in a part's q-values, and clears its flags that do not stand."""
    below, above, *more = (
        np.concatenate([np.repeat(*each) for each in kind]) for kind in zip(*parts, strict=True)
    )
    p_value = np.append(below, above)
    q_value, unusual = q_values(p_value), q_values(more[0]) <= fdr if more else None
    cutoff = more[0][unusual].max(initial=-1.0) if more else -1.0
    note_flags(p_value, q_value <= fdr, np.arange(len(p_value)) >= len(below), fdr, unusual)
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
        if _has_unusual(part):
            columns["unusual"] = pc.if_else(part["q_value"].to_numpy() <= cutoff, part["flag"], None)
        return pa.table({name: columns.get(name, part[name]) for name in part.column_names})

    return amend
