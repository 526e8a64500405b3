"""The options that hold other tables: a `standard`, and the `reference` that a model is fitted to."""

from collections.abc import Callable

from outof.analyses.rates.case_mix_options import is_model
from outof.analyses.rates.options import RatesOptions
from outof.analyses.rates.standard import POOLED, as_standard, other_table
from outof.data.names import matches
from outof.data.opening import open_table
from outof.data.sources import Source
from outof.errors import InputError
from outof.wording import option

# The options that say how the reference's rows are read, beside its counts.
_SHARED = "adjust within level event decimal missing fractional skip_invalid allow_totals"


def with_tables_read(options: RatesOptions, fit: Callable[[RatesOptions, Source], object]) -> RatesOptions:
    """With a standard as its figures, and a reference as the model that `fit` makes of it."""
    names = list(dict.fromkeys(options.adjust))
    if options.standard is not None:
        options = options.changed({"standard": as_standard(options.standard, names, options.decimal)})
    elif not is_model(options.reference):
        # Each stratum has its own level of risk already.
        names = [name for name in names if name not in (options.within or ())] or names
    options = options.changed({"adjust": names})
    if options.reference is None:
        if not (options.by or options.period) and options.standard in (None, POOLED):
            raise InputError(f"{option('adjust')} needs {option('by')}, to name the groups to compare.")
    elif not is_model(options.reference):
        other = other_table(options.reference, "The reference", [*options.counts.values(), *names])
        source, own = open_table(other, _options_of(other, options))
        options = options.changed({"reference": fit(own, source)})
    return options


def _options_of(reference: Source, options: RatesOptions) -> RatesOptions:
    """Its rows are chosen and grouped by whichever of the same columns it has."""

    def has(name: object) -> bool:
        return name != options.period and bool(matches(name, reference.names))

    given = {name: getattr(options, name) for name in (*options.counts, *_SHARED.split())}
    for name, chosen in (("keep", options.keep), ("drop", options.drop)):
        given[name] = {key: labels for key, labels in chosen.items() if has(key)}
    given["merge_labels"] = list(filter(has, options.merge_labels))
    is_indirect = options.indirect or options.standard is not None
    return RatesOptions.checked(given | {"by": list(filter(has, options.by)), "indirect": is_indirect})
