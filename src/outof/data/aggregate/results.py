"""The columns that a result shares with its input, and the checks on an earlier result that is added to."""

from collections.abc import Collection, Mapping, Sequence

from outof.data.frames import Frame, select
from outof.data.names import folded
from outof.data.sources import Source
from outof.errors import InputError
from outof.wording import option, quoted


def refuse_clashes(table_name: str, keys: Sequence[str], outputs: Sequence[str]) -> None:
    for key in keys:
        # DuckDB, and any reader of the result as `previous`, would take "Total" for "total".
        if folded(key) in outputs:
            raise InputError(
                f"{table_name}: the key {quoted(key)} is named like a column of the result "
                f"({', '.join(outputs)}). Rename it."
            )


def kept_names(names: Sequence[str], counts: Collection[str], outputs: Sequence[str]) -> dict[str, str]:
    """For a result with a row for each row: the columns without counts, by names that do not clash."""
    others = [name for name in names if name not in counts]
    taken, kept = {*outputs, *map(folded, others)}, {}
    for name in others:
        new_name = name
        if folded(name) in outputs:
            while folded(new_name) in taken:
                new_name += "_input"
            taken.add(folded(new_name))
        kept[new_name] = name
    return kept


def kept_columns(frame: Frame, kept: Mapping[str, str]) -> Frame:
    return select(frame, list(kept.values())).rename({old: new for new, old in kept.items() if new != old})


def not_a_result(faults: str) -> InputError:
    """For an earlier result with rows that no result holds."""
    return InputError(
        f"{faults}\nThese are not the counts of a result. "
        f"Pass an earlier result, unchanged, as {option('previous')}."
    )


def refuse_finer(earlier: Source, first: str, keys: Sequence[str], *, has_merged: bool) -> None:
    """A result's keys are the columns before its `first` own one. Adding to it must not merge its groups."""
    finer = [name for name in earlier.names[: earlier.names.index(first)] if name not in keys]
    if finer and has_merged:
        raise InputError(
            f"{earlier.name} is also divided by {', '.join(map(quoted, finer))}, which adding to it would "
            f"lose. Name the same keys in {option('by')}, or first pool it in a run of its own."
        )
