"""The first step of every table function: the caller's table, its chosen rows and their periods."""

from collections import Counter
from collections.abc import Hashable, Mapping, Sequence
from typing import TypeVar

from outof.data.clean.filters import filtered
from outof.data.clean.merging import merged
from outof.data.engines.lazy import LazyTable
from outof.data.names import find_column, matches
from outof.data.options import InvalidRows, TableOptions
from outof.data.sources import File, Source, as_source
from outof.errors import InputError
from outof.notes import note
from outof.options import declarations
from outof.parsing import TypedNumber
from outof.wording import option, quoted

AnyOptions = TypeVar("AnyOptions", bound=TableOptions)


def open_table(table: object, options: AnyOptions) -> tuple[Source, AnyOptions]:
    """The chosen rows, with any period as a column, and the options with each column spelled as there."""
    source = as_source(table, "The table")
    options = options.changed(_numbers_that_are_names(source, options))
    needed = options.input_columns()
    if not all(matches(name, source.names) for name in needed):
        source = source.with_index()
        # A slip in a name is refused before any row is read.
        for name in needed:
            _find(source, name)
    _refuse_copies(source.origin.files, options)
    for name in options.merge_labels:
        source = merged(source, _find(source, name), {})
    # A row that is dropped needs no date. The period can be chosen only once it is there.
    made = [] if options.period is None or matches(options.period, source.names) else [options.period]
    source = filtered(source, _chosen(options, made, others=True))
    source = filtered(_with_periods(source, options.date, options), _chosen(options, made))
    spelled: dict[str, object] = {}
    for name, given in options.named().items():
        declared = declarations(type(options))[name]
        found = [_find(source, options.as_key(each) if declared.names == "keys" else each) for each in given]
        spelled[name] = found if declared.repeatable else found[0]
    return source, options.changed(spelled)


def open_previous(
    previous: Source, options: TableOptions, keys: Sequence[str], today: Source | None = None
) -> Source:
    """The chosen rows of an earlier result, whose periods a spreadsheet may have spelled anew."""
    source = previous.with_index()
    # Periods that were strata are no key of a result.
    if options.period in keys:
        source = _with_periods(source, options.period, options)
    if today is not None:
        _refuse_copies([*today.origin.files, *previous.origin.files], options)
        for name, spellings in today.spellings.items():
            for column in matches(name, source.names):
                source = merged(source, column, spellings)
    return filtered(source, _chosen(options, keys), may_lack=True)


def refuse_same_table(table: object, previous: object, options: TableOptions) -> None:
    if table is previous and not _allows_overlap(options):
        raise InputError(
            f"The table is also given as {option('previous')}, so its cases would count twice. Give the new "
            "rows as the table, and the result of the earlier ones as that."
        )


def _allows_overlap(options: TableOptions) -> bool:
    return isinstance(options, InvalidRows) and options.allow_totals


def _refuse_copies(files: Sequence[File], options: TableOptions) -> None:
    alike = Counter(file.fingerprint for file in files)
    seen: dict[Hashable, File] = {}
    for file in () if _allows_overlap(options) else files:
        digest = file.digest() if alike[file.fingerprint] > 1 else None
        if digest and (first := seen.setdefault((file.fingerprint, digest), file)) is not file:
            fault = "is given twice" if first.name == file.name else f"holds the same rows as {first.name}"
            way_out = f", or pass {option('allow_totals', True)} if the cases differ"
            raise InputError(
                f"{file.name} {fault}, so its cases would count twice. "
                f"Give it once{way_out * isinstance(options, InvalidRows)}."
            )


def _numbers_that_are_names(source: Source, options: TableOptions) -> dict[str, str]:
    found = {
        name: value.text
        for name, value in options.to_dict().items()
        if isinstance(value, TypedNumber) and value.text in source.names
    }
    for name, text in found.items():
        template = "{option:option} was taken for a column's name. For the number, give +{text}."
        note("number_as_column", template, option=(name, text), text=text)
    return found


def _find(source: Source, name: Hashable) -> str:
    denied = matches(name, source.frame.denied) if isinstance(source.frame, LazyTable) else []
    if denied and not matches(name, source.names):
        raise InputError(f"{source.name}: this role may not read {quoted(denied[0])}. Grant it that column.")
    return find_column(name, source.names, source.name)


def _chosen(
    options: TableOptions, names: Sequence[str], *, others: bool = False
) -> Mapping[str, Mapping[str, Sequence[str]]]:
    """The labels of `keep` and `drop` in the named columns alone, or else in the `others`."""
    return {
        choice: {name: labels for name, labels in given.items() if bool(matches(name, names)) != others}
        for choice, given in (("keep", options.keep), ("drop", options.drop))
    }


def _with_periods(source: Source, date: str | None, options: TableOptions) -> Source:
    if options.period is None:
        return source
    from outof.data.clean.periods import with_periods

    return with_periods(source, _find(source, date), options.period, options.date_order)
