"""Columns of the input that are named like those of the result."""

from collections.abc import Sequence

from outof.data.clean.counts import Counting
from outof.data.frames import Frame, select
from outof.data.names import folded
from outof.data.sources import Source
from outof.errors import InputError
from outof.wording import quoted


def refuse_clashes(source: Source, keys: Sequence[str], outputs: Sequence[str]) -> None:
    for key in keys:
        # DuckDB, and any reader of the result as `previous`, would take "Total" for "total".
        if folded(key) in outputs:
            raise InputError(
                f"{source.name}: the key {quoted(key)} is named like a column of the result "
                f"({', '.join(outputs)}). Rename it."
            )


def other_columns(frame: Frame, counting: Counting, outputs: Sequence[str]) -> tuple[Frame, dict[str, str]]:
    """The columns without counts, renamed where they clash with `outputs`, and each new name's old one."""
    others = [name for name in frame.columns if name not in counting.columns.values()]
    taken = {*outputs, *map(folded, others)}
    kept = {}
    for name in others:
        new_name = name
        if folded(name) in outputs:
            while folded(new_name) in taken:
                new_name += "_input"
            taken.add(folded(new_name))
        kept[new_name] = name
    return select(frame, others).rename({old: new for new, old in kept.items() if new != old}), kept
