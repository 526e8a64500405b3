"""The first step of every table function: the caller's table, its chosen rows and their periods."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from outof.data.clean.filters import filtered
from outof.data.clean.periods import Dating, with_periods
from outof.data.frames import column_names, in_spark, with_index_as_columns
from outof.data.names import find_column, matches
from outof.data.sources import Source, as_source
from outof.errors import InputError
from outof.wording import option


@dataclass(frozen=True, slots=True, kw_only=True)
class Choosing:
    """Which rows are used, and which groups meet. Labels to `drop` and `keep` are listed by column."""

    within: object = None
    compared: bool = False
    drop: Mapping[str, Sequence[str]] = field(default_factory=dict)
    keep: Mapping[str, Sequence[str]] = field(default_factory=dict)
    allow_totals: bool = False
    dating: Dating = field(default_factory=Dating)

    def only(self, names: Sequence[Any], *, others: bool = False) -> "Choosing":
        """With the labels of the named columns alone, or else of the `others`."""
        drop, keep = (
            {name: labels for name, labels in given.items() if bool(matches(name, names)) != others}
            for given in (self.drop, self.keep)
        )
        return replace(self, drop=drop, keep=keep)


def _opened(table: object, name: str) -> Source:
    source = as_source(table, name)
    if not in_spark(source.frame):
        return source
    from outof.analyses.spark.frames import with_plain_names

    return with_plain_names(source)


def open_table(table: object, choosing: Choosing, named: Sequence[Any]) -> Source:
    """The chosen rows, with any period as a column. The `named` columns must be there."""
    source, dating = _opened(table, "The table"), choosing.dating
    needed = dating.columns([*named, *choosing.drop, *choosing.keep])
    if not all(matches(name, column_names(source.frame)) for name in needed):
        source = replace(source, frame=with_index_as_columns(source.frame))
        # A slip in a name is refused before any row is read.
        find_keys(source, needed)
    # A row that is dropped needs no date. The period can be chosen only once it is there.
    is_new = dating.period is not None and not matches(dating.period, column_names(source.frame))
    made = [dating.period] if is_new else []
    before, after = choosing.only(made, others=True), choosing.only(made)
    return filtered(with_periods(filtered(source, before.drop, before.keep), dating), after.drop, after.keep)


def open_previous(previous: object, choosing: Choosing, keys: Sequence[str]) -> Source:
    """The chosen rows of an earlier result, which has no column of the input but its keys."""
    source, chosen = _opened(previous, "The previous result"), choosing.only(keys)
    source = with_periods(
        replace(source, frame=with_index_as_columns(source.frame)), chosen.dating.of_result()
    )
    return filtered(source, chosen.drop, chosen.keep, may_lack=True)


def previous_needs_keys() -> InputError:
    return InputError(f"{option('previous')} needs {option('by')}, to say which rows belong together.")


def not_a_result(faults: str) -> InputError:
    """For an earlier result with rows that no result holds."""
    return InputError(
        f"{faults}\nThese are not the counts of a result. "
        f"Pass an earlier result, unchanged, as {option('previous')}."
    )


def find_keys(source: Source, wanted: Sequence[Any]) -> list[str]:
    """The columns that these names stand for, each once."""
    names = column_names(source.frame)
    return list(dict.fromkeys(find_column(name, names, source.name) for name in wanted))
